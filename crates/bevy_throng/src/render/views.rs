//! Telling who may be seen, or cast a shadow that is.
//!
//! Bevy culls on the CPU by testing every mesh against every view, and sorting a list for each. Parts are left to its GPU
//! culling instead, which tells the CPU nothing. So to know whom to sample, one sphere a member is tested here, and only
//! until some view has it.

use bevy::camera::primitives::{Aabb, CascadesFrusta, Frustum, Sphere};
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy::shape::ViewFrustum;

#[derive(SystemParam)]
pub(super) struct Viewers<'w, 's> {
    cameras: Query<'w, 's, (&'static Camera, &'static Frustum), With<Camera3d>>,
    suns: Query<'w, 's, (&'static DirectionalLight, &'static CascadesFrusta, &'static ViewVisibility)>,
    bulbs: Query<'w, 's, (&'static PointLight, &'static GlobalTransform, &'static ViewVisibility)>,
    spots: Query<'w, 's, (&'static SpotLight, &'static GlobalTransform, &'static ViewVisibility)>,
}

/// One frame's views.
pub(super) struct Views {
    /// Each as the five planes that count, with normals that point inwards.
    frusta: Vec<[Vec4; 5]>,
    /// The reach of each lamp that casts shadows.
    lamps: Vec<Sphere>,
}

impl Viewers<'_, '_> {
    pub fn views(&self) -> Views {
        let without = |frustum: &Frustum, plane: usize| {
            std::array::from_fn(|index| frustum.half_spaces[index + usize::from(index >= plane)].normal_d())
        };
        // A camera sees past its far plane, and a shadow may be cast from behind a cascade's near one.
        let cameras = self.cameras.iter().filter(|(camera, _)| camera.is_active);
        let mut frusta = Vec::from_iter(cameras.map(|(_, frustum)| without(frustum, ViewFrustum::FAR_PLANE_IDX)));
        for (_, cascades, _) in self.suns.iter().filter(|(sun, _, seen)| sun.shadow_maps_enabled && seen.get()) {
            frusta.extend(
                cascades.frusta.values().flatten().map(|frustum| without(frustum, ViewFrustum::NEAR_PLANE_IDX)),
            );
        }

        let bulbs =
            self.bulbs.iter().map(|(bulb, place, seen)| (bulb.shadow_maps_enabled && seen.get(), place, bulb.range));
        let spots =
            self.spots.iter().map(|(spot, place, seen)| (spot.shadow_maps_enabled && seen.get(), place, spot.range));
        let casting = bulbs.chain(spots).filter(|&(casts_shadows, ..)| casts_shadows);
        let lamps = casting.map(|(_, place, radius)| Sphere { center: place.translation_vec3a(), radius }).collect();
        Views { frusta, lamps }
    }
}

impl Views {
    pub fn may_see(&self, transform: &GlobalTransform, bounds: &Aabb) -> bool {
        let centre = transform.affine().transform_point3a(bounds.center);
        // Unlike the transformed diagonal, this holds under shear too.
        let radius = (transform.affine().matrix3.abs() * bounds.half_extents).length();
        self.frusta.iter().any(|planes| planes.iter().all(|plane| plane.dot(centre.extend(1.0)) + radius > 0.0))
            || self.lamps.iter().any(|lamp| lamp.center.distance(centre) < lamp.radius + radius)
    }
}
