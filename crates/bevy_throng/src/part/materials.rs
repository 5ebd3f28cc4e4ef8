//! Comparing entities' materials. Their types are the app's own, so it goes by reflection, for which `MaterialPlugin` registers each.

use bevy::ecs::component::ComponentId;
use bevy::prelude::*;

/// How to read a component, if it is a `MeshMaterial3d` of any type.
pub(super) fn reflected(world: &World, component: ComponentId) -> Option<ReflectComponent> {
    let type_id = world.components().get_info(component)?.type_id()?;
    let registry = world.get_resource::<AppTypeRegistry>()?.read();
    let registration = registry.get(type_id)?;
    let is_material = registration.type_info().type_path_table().ident() == Some("MeshMaterial3d");
    registration.data::<ReflectComponent>().filter(|_| is_material).cloned()
}

/// Whether two entities exist, and have the same materials.
pub(super) fn are_same(world: &World, entities: [Entity; 2]) -> bool {
    let Ok([a, b]) = world.get_entity(entities) else { return false };
    let components = a.archetype().components().iter().chain(b.archetype().components());
    components.filter_map(|&component| reflected(world, component)).all(|material| {
        material.reflect(a).zip(material.reflect(b)).is_some_and(|(a, b)| a.reflect_partial_eq(b) == Some(true))
    })
}
