//! Rays against posed members, and answering Bevy's pointers with them.
//!
//! Bevy's own rays see a mesh as it was modelled, so parts are hidden from those. Here the library's search tries a ray against
//! the box around all of each member's clips, and takes the members that it may hit nearest first. Each is posed on the CPU, and
//! the same search goes through its primitives' posed boxes. Those are skinned, and their triangles are tested.

use std::convert::Infallible;

use bevy::camera::visibility::{RenderLayers, VisibilityRange};
use bevy::ecs::system::SystemParam;
use bevy::math::Affine3A;
use bevy::picking::backend::prelude::*;
use bevy::picking::mesh_picking::ray_cast::{Backfaces, ray_mesh_intersection};
use bevy::prelude::*;
use throng::Bounds;
use throng::playback::Ray;

use crate::goals::Steered;
use crate::model::Part;
use crate::part::Parts;
use crate::pose::{Pose, to_rows};
use crate::seat::Seat;
use crate::troupe::Troupes;

pub(crate) fn init(app: &mut App) {
    let is_wanted = resource_exists::<MeshPickingSettings>.and_then(resource_exists::<RayMap>);
    app.add_systems(PreUpdate, answer_pointers.in_set(PickingSystems::Backend).run_if(is_wanted));
}

/// Where a ray meets a member. Bevy's pointers have one as the `extra` of their `HitData`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CrowdHit {
    /// The member.
    pub member: Entity,
    /// Its [part](crate::CrowdPart) that is hit first.
    pub part: Entity,
    /// Which primitive of that part it is, as an index into its model's [`part_names`](crate::CrowdModel::part_names).
    pub primitive: usize,
    /// How far along the ray that is.
    pub distance: f32,
    /// The point, in world space.
    pub point: Vec3,
    /// The triangle's normal, on the side that the ray comes from.
    pub normal: Vec3,
}

/// A system parameter that casts rays at the triangles of members, as they are posed. `MeshRayCast` does that for other meshes.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_throng::prelude::*;
/// fn shoot(crowd: CrowdRayCast, gun: Single<&GlobalTransform, With<Camera3d>>) {
///     if let Some(hit) = crowd.cast_ray(Ray3d::new(gun.translation(), gun.forward()), &default()).first() {
///         info!("{} is hit at {}", hit.member, hit.point);
///     }
/// }
/// # bevy::ecs::system::assert_is_system(shoot);
/// ```
#[derive(SystemParam)]
pub struct CrowdRayCast<'w, 's> {
    troupes: Res<'w, Troupes>,
    members: Query<'w, 's, (Entity, &'static Seat, &'static Parts, &'static GlobalTransform)>,
    steered: Query<'w, 's, &'static Steered>,
    visibilities: Query<'w, 's, &'static InheritedVisibility>,
}

impl CrowdRayCast<'_, '_> {
    /// One hit for each member, nearest first, up to one that passes the settings' `early_exit_test`. By default that is the
    /// nearest alone. That test and the `filter` are given members, and hidden parts count only with
    /// `RayCastVisibility::Any`. No camera need see them, so it works on a server.
    pub fn cast_ray(&self, ray: Ray3d, settings: &MeshRayCastSettings) -> Vec<CrowdHit> {
        self.cast_at_parts(ray, settings, &|_, _| true)
    }

    /// `is_wanted` is given a member and one of its parts.
    fn cast_at_parts(
        &self,
        ray: Ray3d,
        settings: &MeshRayCastSettings,
        is_wanted: &dyn Fn(Entity, Entity) -> bool,
    ) -> Vec<CrowdHit> {
        let targets = self.members.iter().filter_map(|(member, seat, _, placement)| {
            let bounds = Steered::bounds(self.steered.get(member).ok(), &self.troupes.get(seat.troupe)?.model, seat);
            Some((member, Bounds::new(bounds.min().into(), bounds.max().into()), to_rows(&placement.affine())))
        });
        let (mut hits, mut furthest) = (Vec::new(), f32::INFINITY);
        let Ok(()) = unending(ray).search(targets, |member, _| {
            let is_tested = |part| self.is_shown(part, settings.visibility) && is_wanted(member, part);
            if (settings.filter)(member)
                && let Some(hit) = self.nearest_hit(ray, member, is_tested)
            {
                if (settings.early_exit_test)(member) {
                    furthest = furthest.min(hit.distance);
                }
                hits.push(hit);
            }
            Ok::<_, Infallible>(Some(furthest))
        });
        hits.retain(|hit| hit.distance <= furthest);
        hits.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        hits
    }

    fn is_shown(&self, part: Entity, wanted: RayCastVisibility) -> bool {
        matches!(wanted, RayCastVisibility::Any) || self.visibilities.get(part).is_ok_and(|inherited| inherited.get())
    }

    fn nearest_hit(&self, ray: Ray3d, member: Entity, is_tested: impl Fn(Entity) -> bool) -> Option<CrowdHit> {
        let (_, seat, parts, placement) = self.members.get(member).ok()?;
        let mut tested = parts.present.iter().filter(|present| is_tested(present.entity)).peekable();
        tested.peek()?;
        let (pose, placement) = (Pose::of(self.troupes.get(seat.troupe)?, seat.id).ok()?, placement.affine());
        let primitives = tested.flat_map(|present| present.geometry.parts.iter().map(|part| (present.entity, part)));
        let targets = primitives.map(|(entity, part)| ((entity, part), pose.bounds_of(part), to_rows(&placement)));

        let mut nearest: Option<CrowdHit> = None;
        let Ok(()) = unending(ray).search(targets, |(entity, part), _| {
            if let Some((distance, normal)) = intersect(ray, part, &pose, &placement)
                && nearest.is_none_or(|nearest| distance < nearest.distance)
            {
                let point = ray.get_point(distance);
                nearest = Some(CrowdHit { member, part: entity, primitive: part.index, distance, point, normal });
            }
            Ok::<_, Infallible>(nearest.map(|nearest| nearest.distance))
        });
        nearest
    }
}

fn unending(ray: Ray3d) -> Ray {
    Ray::new(ray.origin.into(), ray.direction.to_array())
}

/// The distance to a primitive's nearest triangle, and that triangle's normal.
fn intersect(ray: Ray3d, part: &Part, pose: &Pose, placement: &Affine3A) -> Option<(f32, Vec3)> {
    let corners = part.outline.triangles.as_flattened();
    let hit =
        ray_mesh_intersection(ray, placement, &pose.vertices(part), None, Some(corners), None, Backfaces::Include)?;
    let [a, b, c] = hit.triangle?;
    let normal = (b - a).cross(c - a).normalize_or(-*ray.direction);
    Some((hit.distance, if normal.dot(*ray.direction) > 0.0 { -normal } else { normal }))
}

type Viewer = (&'static Camera, &'static GlobalTransform, Has<MeshPickingCamera>);

/// It follows the settings of Bevy's back end for meshes, and reports members and not their parts.
fn answer_pointers(
    (crowd, rays, settings): (CrowdRayCast, Res<RayMap>, Res<MeshPickingSettings>),
    cameras: Query<Viewer>,
    (pickables, layers): (Query<&Pickable>, Query<&RenderLayers>),
    ranges: Query<(&VisibilityRange, &GlobalTransform)>,
    mut answers: MessageWriter<PointerHits>,
) {
    let layers_of = |entity| layers.get(entity).unwrap_or_default();
    let is_hoverable = |entity| pickables.get(entity).ok().is_none_or(|pickable| pickable.is_hoverable);
    let blocks = |member| pickables.get(member).ok().is_none_or(|pickable| pickable.should_block_lower);
    for (id, &ray) in rays.iter() {
        let Ok((camera, eye, is_marked)) = cameras.get(id.camera) else { continue };
        if settings.require_markers && !is_marked {
            continue;
        }
        let is_wanted = |member, part| {
            let is_marked = !settings.require_markers || pickables.contains(member) || pickables.contains(part);
            let is_in_range = ranges
                .get(part)
                .ok()
                .is_none_or(|(range, place)| range.is_visible_at_all(place.translation().distance(eye.translation())));
            is_marked && is_in_range && is_hoverable(part) && layers_of(id.camera).intersects(layers_of(part))
        };
        let visibility = settings.ray_cast_visibility;
        let hits = crowd.cast_at_parts(
            ray,
            &MeshRayCastSettings { visibility, filter: &is_hoverable, early_exit_test: &blocks },
            &is_wanted,
        );
        let data =
            |hit: &CrowdHit| HitData::new_with_extra(id.camera, hit.distance, Some(hit.point), Some(hit.normal), *hit);
        if !hits.is_empty() {
            let picks = hits.iter().map(|hit| (hit.member, data(hit))).collect();
            answers.write(PointerHits::new(id.pointer, picks, camera.order as f32));
        }
    }
}
