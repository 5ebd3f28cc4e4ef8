//! Keeping each view's list of meshes true.
//!
//! Bevy tells a view of a GPU-culled mesh only in the frame that the mesh changes. So a view's list goes wrong when its own
//! layers change, and while a camera is not extracted, as in a minimised window. Such a list is compared with all that there is.

use std::any::TypeId;

use bevy::camera::visibility::RenderLayers;
use bevy::ecs::entity::EntityHashMap;
use bevy::pbr::RenderGpuCulledEntities;
use bevy::prelude::*;
use bevy::render::view::{ExtractedView, RenderShadowMapVisibleEntities, RenderVisibleEntities};

type OfCamera = (Entity, Option<&'static RenderLayers>, &'static mut RenderVisibleEntities);
type OfLight = (Entity, Option<&'static RenderLayers>, &'static mut RenderShadowMapVisibleEntities);

pub(super) fn bring_up_to_date(
    all: Res<RenderGpuCulledEntities>,
    mut cameras: Query<OfCamera, With<ExtractedView>>,
    mut lights: Query<OfLight>,
    // The cameras and lights of the last frame.
    mut known: Local<EntityHashMap<RenderLayers>>,
) {
    let before = std::mem::take(&mut *known);
    let mut changed_layers = |entity: Entity, layers: Option<&RenderLayers>| {
        let layers = layers.cloned().unwrap_or_default();
        known.insert(entity, layers.clone());
        (before.get(&entity) != Some(&layers)).then_some(layers)
    };
    for (camera, layers, mut list) in &mut cameras {
        if let Some(layers) = changed_layers(camera, layers) {
            mend(&mut list, &layers, &all);
        }
    }
    for (light, layers, mut lists) in &mut lights {
        if let Some(layers) = changed_layers(light, layers) {
            lists.subviews.values_mut().for_each(|(_, list)| mend(list, &layers, &all));
        }
    }
}

fn mend(list: &mut RenderVisibleEntities, layers: &RenderLayers, all: &RenderGpuCulledEntities) {
    let list = list.classes.entry(TypeId::of::<Mesh3d>()).or_default();
    let belongs = |entity: &_| all.entities.get(entity).is_some_and(|own| layers.intersects(own));
    for (entity, _) in list.entities_gpu_culling.extract_if(|entity, _| !belongs(entity)) {
        list.removed_entities.push((Entity::PLACEHOLDER, entity));
    }
    for &entity in all.entities.keys().filter(|entity| belongs(entity)) {
        if list.entities_gpu_culling.insert(entity, Entity::PLACEHOLDER).is_none() {
            list.added_entities.push((Entity::PLACEHOLDER, entity));
        }
    }
    list.sort_added_entities();
}
