//! Choosing each member's level of detail.
//!
//! A coarser level has other meshes, with fewer triangles that name fewer joints: a change of level is a change of `Mesh3d`.
//! That costs Bevy some work, so a member keeps its level until it is well past a threshold.

use bevy::prelude::*;
use throng::mesh::MeshLevel;

use crate::part::Parts;
use crate::seat::Seat;
use crate::troupe::Troupes;

/// How far past a threshold, as a fraction of it, a member goes before its level changes.
const SLACK: f32 = 0.05;

/// How a member's level of detail is chosen, from the active 3D cameras.
///
/// Level 0 animates every joint. Each further level has fewer triangles, and leaves those joints stiff whose motion would not
/// show at its size: on a person, the fingertips first. It is made to stay within 3 pixels of the whole character, at the size
/// where [`BySize`](Self::BySize) starts it. Events, root motion, sockets and rays are the same at every level.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default, Clone)]
#[non_exhaustive]
pub enum Detail {
    /// By how large its distance leaves it on screen: levels 1, 2 and 3 under 64, 28 and 12 pixels. Level 0 has fewer
    /// triangles too, under 160 pixels.
    #[default]
    BySize,
    /// Levels 1, 2 and 3 from these distances on, and the whole mesh before that. They look coarse if they are larger on screen than
    /// [`BySize`](Self::BySize) would have them.
    ByDistance([f32; 3]),
    /// Always this level, from 0 to 3.
    Fixed(usize),
}

pub(crate) struct Eye {
    position: Vec3A,
    forward: Vec3A,
    /// The pixels that one unit covers: at a depth of 1, unless it is orthographic.
    pixels: f32,
    /// The depth of a point in a corner of the picture, for each unit of its distance.
    depth_in_corner: f32,
    is_orthographic: bool,
}

impl Eye {
    fn new((camera, transform): (&Camera, &GlobalTransform)) -> Option<Self> {
        let height = camera.physical_viewport_size().filter(|_| camera.is_active)?.y as f32;
        let clip_from_view = camera.clip_from_view();
        let zoom = vec2(clip_from_view.x_axis.x, clip_from_view.y_axis.y).abs();
        Some(Self {
            position: transform.translation_vec3a(),
            forward: transform.forward().as_vec3().into(),
            pixels: zoom.y * height / 2.0,
            depth_in_corner: zoom.recip().extend(1.0).length_recip(),
            is_orthographic: clip_from_view.w_axis.w == 1.0,
        })
    }

    /// The length that one pixel covers, at the nearest point of a sphere. One that is out of the picture may still cast a shadow
    /// into it, and counts as if it were in a corner.
    fn pixel_at(&self, centre: Vec3A, radius: f32) -> f32 {
        let way = centre - self.position;
        let depth = way.dot(self.forward).max(way.length() * self.depth_in_corner) - radius;
        (if self.is_orthographic { 1.0 } else { depth }) / self.pixels
    }
}

/// The level for a measure that grows with distance, staying at `present` within the slack.
fn level_for(measure: f32, thresholds: &[f32], present: usize) -> usize {
    let passed = |factor: f32| thresholds.iter().filter(|&&threshold| measure >= threshold * factor).count();
    present.max(passed(1.0 + SLACK)).min(passed(1.0 - SLACK))
}

pub(crate) fn choose(
    mut troupes: ResMut<Troupes>,
    cameras: Query<(&Camera, &GlobalTransform), With<Camera3d>>,
    mut members: Query<(&mut Seat, &Parts, &Detail, &GlobalTransform)>,
    mut meshes: Query<&mut Mesh3d>,
    mut eyes: Local<Vec<Eye>>,
) {
    eyes.clear();
    eyes.extend(cameras.iter().filter_map(Eye::new));
    for (mut seat, own_parts, detail, transform) in &mut members {
        let Some(troupe) = troupes.get_mut(seat.troupe) else { continue };
        let position = transform.translation_vec3a();
        let level = match *detail {
            Detail::Fixed(level) => MeshLevel::of_rig_level(level),
            _ if eyes.is_empty() => continue,
            Detail::ByDistance(distances) => {
                let distance = eyes.iter().map(|eye| eye.position.distance(position)).fold(f32::MAX, f32::min);
                MeshLevel::of_rig_level(level_for(distance, &distances, seat.level.rig_level()))
            }
            Detail::BySize => {
                let axes = transform.affine().matrix3;
                let scale =
                    axes.x_axis.length_squared().max(axes.y_axis.length_squared()).max(axes.z_axis.length_squared());
                let (scale, bounds) = (scale.sqrt(), troupe.model.bounds[seat.travel as usize]);
                let (size, radius) = (troupe.model.size * scale, bounds.half_extents.max_element() * scale);
                let centre = transform.affine().transform_point3a(bounds.center);
                let pixel = eyes.iter().map(|eye| eye.pixel_at(centre, radius)).fold(f32::MAX, f32::min);
                let thresholds = MeshLevel::ALL.map(|level| size / level.pixels());
                MeshLevel::ALL[level_for(pixel, &thresholds[1..], seat.level as usize)]
            }
        };
        if level == seat.level {
            continue;
        }
        seat.bypass_change_detection().level = level;
        let told = troupe.crowd.write().set_level(seat.id, level.rig_level());
        troupe.check(told);
        for part in &own_parts.present {
            let wanted = &part.geometry.meshes[level as usize];
            if let Ok(mut mesh) = meshes.get_mut(part.entity)
                && mesh.0 != *wanted
            {
                mesh.0 = wanted.clone();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::level_for;

    #[test]
    fn a_level_holds_within_the_slack_and_no_further() {
        let level = |measure, present| level_for(measure, &[10.0, 20.0, 40.0], present);
        assert_eq!([level(10.4, 0), level(10.6, 0), level(9.6, 1), level(9.4, 1)], [0, 1, 1, 0]);
        assert_eq!([level(100.0, 0), level(0.0, 3), level(f32::NAN, 2)], [3, 0, 0]);
    }
}
