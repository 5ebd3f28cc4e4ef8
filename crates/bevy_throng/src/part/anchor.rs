//! Keeping parts near their member, without telling Bevy of every step.
//!
//! Most of what a moving mesh costs Bevy's CPU is extracting and uploading its transform again. A part's vertices come from
//! the palette, in world space, so Bevy needs that transform only to cull and sort it. Parts therefore have no `Transform`
//! for Bevy to propagate. They are *anchored*: given the member's `GlobalTransform` and a box with slack, mostly ahead, and left
//! alone until the member's own box no longer lies within that one. They catch up with a member that has come to rest.

use bevy::camera::primitives::Aabb;
use bevy::math::Affine3A;
use bevy::prelude::*;

/// A member whose volume has shrunk to this fraction is anchored again, which also catches its being mirrored.
const LEAST_VOLUME: f32 = 0.5;
/// How far from even the slack is put ahead of a member, from 0 to 1. What is left behind lets it turn.
const LEAD: f32 = 0.75;
/// A member's first slack is one of so many fractions of the whole.
const SHIFTS: usize = 16;
/// A member has come to rest when it has not moved for this many frames, and up to [`SHIFTS`] more.
const RESTING_FRAMES: usize = 8;

/// On a member. There is none to begin with, and the first has no slack, since many members never move.
#[derive(Component, Default)]
pub(crate) struct Anchor {
    mooring: Option<Mooring>,
    /// For how many frames it has stood still, while its parts are somewhere else.
    still_frames: Option<usize>,
}

struct Mooring {
    from_world: Affine3A,
    bounds: Aabb,
}

impl Mooring {
    /// The way that a member has come, in its own space now. The largest coordinate is 1, unless it has not moved.
    fn heading_of(&self, placement: &Affine3A) -> Vec3A {
        let way = -(self.from_world * *placement).inverse().translation;
        Some(way / way.abs().max_element()).filter(|heading| heading.is_finite()).unwrap_or_default()
    }

    fn holds(&self, placement: &Affine3A, bounds: &Aabb) -> bool {
        let relative = self.from_world * *placement;
        let offset = relative.transform_point3a(bounds.center) - self.bounds.center;
        let reach = offset.abs() + relative.matrix3.abs() * bounds.half_extents;
        reach.cmple(self.bounds.half_extents).all() && relative.matrix3.determinant() > LEAST_VOLUME
    }
}

impl Anchor {
    /// Counts a frame in which a member has not moved, and says whether it must be [anchored again](Self::renew) even so.
    pub fn is_due_at_rest(&mut self, slot: usize) -> bool {
        if let Some(frames) = &mut self.still_frames {
            *frames += 1;
            if *frames > RESTING_FRAMES + slot % SHIFTS {
                *self = Self::default();
            }
        }
        self.mooring.is_none()
    }

    /// Anchors a member again unless its parts' box still holds it, and returns their new box. `bounds` is the member's
    /// own box, `slack` is its model's, and `slot` is its slot in the crowd.
    pub fn renew(&mut self, placement: &Affine3A, mut bounds: Aabb, slack: f32, slot: usize) -> Option<Aabb> {
        self.still_frames = None;
        if let Some(mooring) = &self.mooring {
            if slack > 0.0 && mooring.holds(placement, &bounds) {
                self.still_frames = Some(0);
                return None;
            }
            // Those who set off together would otherwise all be anchored again in the same frames.
            let has_just_set_off = mooring.bounds == bounds;
            let share = if has_just_set_off { (1 + slot % SHIFTS) as f32 / SHIFTS as f32 } else { 1.0 };
            let half_slack = share * slack / 2.0;
            bounds.half_extents += half_slack;
            bounds.center += LEAD * half_slack * mooring.heading_of(placement);
        }
        self.mooring = Some(Mooring { from_world: placement.inverse(), bounds });
        Some(bounds)
    }
}
