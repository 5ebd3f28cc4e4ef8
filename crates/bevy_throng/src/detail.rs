//! Choosing each member's level of detail.
//!
//! A coarser level samples fewer joints, so its meshes must name only those: a change of level is also a change of
//! `Mesh3d`. That costs Bevy some work, so a member keeps its level until it is well past a threshold.

use bevy::prelude::*;
use throng::Rig;

use crate::part::{CrowdPart, Parts};
use crate::seat::Seat;
use crate::troupe::Troupes;

/// [`Detail::BySize`] goes to levels 1, 2 and 3 under so many pixels.
const LEVEL_PIXELS: [f32; 3] = [64.0, 28.0, 12.0];
/// How far past a threshold, as a fraction of it, a member goes before its level changes.
const SLACK: f32 = 0.05;

/// How a member's level of detail is chosen, from the active 3D cameras.
///
/// Level 0 animates every joint. Each further level leaves those stiff whose motion would not show at its size: on a
/// person, the fingertips first. The triangles, events, root motion and sockets are the same at every level.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default, Clone)]
#[non_exhaustive]
pub enum Detail {
    /// By how large its distance leaves it on screen: levels 1, 2 and 3 under 64, 28 and 12 pixels.
    #[default]
    BySize,
    /// Levels 1, 2 and 3 from these distances on.
    ByDistance([f32; 3]),
    /// Always this level, from 0 to 3.
    Fixed(usize),
}

pub(crate) struct Eye {
    position: Vec3A,
    /// The pixels that one unit covers: at a distance of 1, unless it is orthographic.
    pixels: f32,
    is_orthographic: bool,
}

impl Eye {
    fn new((camera, transform): (&Camera, &GlobalTransform)) -> Option<Self> {
        let height = camera.physical_viewport_size().filter(|_| camera.is_active)?.y as f32;
        let clip_from_view = camera.clip_from_view();
        let pixels = clip_from_view.y_axis.y.abs() * height / 2.0;
        Some(Self { position: transform.translation_vec3a(), pixels, is_orthographic: clip_from_view.w_axis.w == 1.0 })
    }

    /// The length that one pixel covers at a point.
    fn pixel_at(&self, point: Vec3A) -> f32 {
        let distance = if self.is_orthographic { 1.0 } else { self.position.distance(point) };
        distance / self.pixels
    }
}

/// The level for a measure that grows with distance, staying at `present` within the slack.
fn level_for(measure: f32, thresholds: [f32; 3], present: usize) -> usize {
    let passed = |factor: f32| thresholds.iter().filter(|&&threshold| measure >= threshold * factor).count();
    present.max(passed(1.0 + SLACK)).min(passed(1.0 - SLACK))
}

pub(crate) fn choose(
    mut troupes: ResMut<Troupes>,
    cameras: Query<(&Camera, &GlobalTransform), With<Camera3d>>,
    mut members: Query<(&mut Seat, &Parts, &Detail, &GlobalTransform)>,
    mut parts: Query<(&CrowdPart, &mut Mesh3d)>,
    mut eyes: Local<Vec<Eye>>,
) {
    eyes.clear();
    eyes.extend(cameras.iter().filter_map(Eye::new));
    for (mut seat, own_parts, detail, transform) in &mut members {
        let Some(troupe) = troupes.get_mut(seat.troupe) else { continue };
        let position = transform.translation_vec3a();
        let level = match *detail {
            Detail::Fixed(level) => level.min(Rig::MAX_LEVELS - 1),
            _ if eyes.is_empty() => continue,
            Detail::ByDistance(distances) => {
                let distance = eyes.iter().map(|eye| eye.position.distance(position)).fold(f32::MAX, f32::min);
                level_for(distance, distances, seat.level)
            }
            Detail::BySize => {
                let axes = transform.affine().matrix3;
                let scale =
                    axes.x_axis.length_squared().max(axes.y_axis.length_squared()).max(axes.z_axis.length_squared());
                let size = troupe.model.size * scale.sqrt();
                let pixel = eyes.iter().map(|eye| eye.pixel_at(position)).fold(f32::MAX, f32::min);
                level_for(pixel, LEVEL_PIXELS.map(|pixels| size / pixels), seat.level)
            }
        };
        if level == seat.level {
            continue;
        }
        seat.bypass_change_detection().level = level;
        let told = troupe.crowd.set_level(seat.id, level);
        troupe.check(told);
        for entity in own_parts.iter() {
            if let Ok((part, mut mesh)) = parts.get_mut(entity)
                && mesh.0 != part.part.meshes[level]
            {
                mesh.0 = part.part.meshes[level].clone();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::level_for;

    #[test]
    fn a_level_holds_within_the_slack_and_no_further() {
        let level = |measure, present| level_for(measure, [10.0, 20.0, 40.0], present);
        assert_eq!([level(10.4, 0), level(10.6, 0), level(9.6, 1), level(9.4, 1)], [0, 1, 1, 0]);
        assert_eq!([level(100.0, 0), level(0.0, 3), level(f32::NAN, 2)], [3, 0, 0]);
    }
}
