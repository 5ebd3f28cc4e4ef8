//! Binding the joint matrices for parts that Bevy does not know to be skinned.
//!
//! Bevy picks a mesh's pipeline by whether its vertices have joints, but its bind group by whether the entity has a
//! `SkinnedMesh`, which costs extraction time for every entity in every frame. So each of Bevy's draw functions is
//! registered again, under its own name, with one command changed.

use std::any::TypeId;

use bevy::core_pipeline::core_3d::{AlphaMask3d, Opaque3d, Transparent3d};
use bevy::core_pipeline::deferred::{AlphaMask3dDeferred, Opaque3dDeferred};
use bevy::core_pipeline::prepass::{AlphaMask3dPrepass, MotionVectorPrepass, Opaque3dPrepass};
use bevy::ecs::system::lifetimeless::SRes;
use bevy::ecs::system::{ReadOnlySystemParam, SystemParamItem};
use bevy::pbr::wireframe::{DrawWireframe3dThin, DrawWireframe3dWide, Wireframe3d};
use bevy::pbr::{
    DrawDepthOnlyPrepass, DrawMaterial, DrawPrepass, MeshBindGroups, MeshMorphBindGroupKey, RenderMeshInstances,
    SetMeshBindGroup, Shadow, SkinUniforms, Transmissive3d,
};
use bevy::prelude::*;
use bevy::render::mesh::allocator::MeshAllocator;
use bevy::render::mesh::{MeshMetadataFallbackBuffer, RenderMesh};
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_phase::{
    DrawFunctions, PhaseItem, RenderCommand, RenderCommandResult, RenderCommandState, TrackedRenderPass,
};

const MESH_GROUP: usize = 2;
type Stock = SetMeshBindGroup<MESH_GROUP>;

pub(super) fn replace_draw_functions(world: &mut World) {
    replace::<Opaque3d, DrawMaterial>(world);
    replace::<AlphaMask3d, DrawMaterial>(world);
    replace::<Transparent3d, DrawMaterial>(world);
    replace::<Transmissive3d, DrawMaterial>(world);
    replace::<Shadow, DrawPrepass>(world);
    replace::<Shadow, DrawDepthOnlyPrepass>(world);
    replace::<Opaque3dPrepass, DrawPrepass>(world);
    replace::<Opaque3dPrepass, DrawDepthOnlyPrepass>(world);
    replace::<AlphaMask3dPrepass, DrawPrepass>(world);
    replace::<Opaque3dDeferred, DrawPrepass>(world);
    replace::<AlphaMask3dDeferred, DrawPrepass>(world);
    replace::<Wireframe3d, DrawWireframe3dThin>(world);
    replace::<Wireframe3d, DrawWireframe3dWide>(world);
}

/// A list of Bevy's commands. If Bevy changes one's shape, this stops compiling.
trait Commands: 'static {
    type Mended;
}

impl<A: 'static, B: 'static, C: 'static, E: 'static, F: 'static> Commands for (A, B, C, Stock, E, F) {
    type Mended = (A, B, C, SetSkinnedBindGroup, E, F);
}

impl<A: 'static, B: 'static, C: 'static, E: 'static, F: 'static, G: 'static> Commands for (A, B, C, Stock, E, F, G) {
    type Mended = (A, B, C, SetSkinnedBindGroup, E, F, G);
}

/// It does nothing if the app lacks the plug-in that has this function.
fn replace<P: PhaseItem, Old: Commands>(world: &mut World)
where
    Old::Mended: RenderCommand<P, Param: ReadOnlySystemParam> + Send + Sync + 'static,
{
    if world.get_resource::<DrawFunctions<P>>().is_some_and(|functions| functions.read().get_id::<Old>().is_some()) {
        let mended = RenderCommandState::<P, Old::Mended>::new(world);
        world.resource::<DrawFunctions<P>>().write().add_with::<Old, _>(mended);
    }
}

/// Binds the skinned group for a mesh with joints that Bevy has no skin for, and leaves all else to Bevy's command.
struct SetSkinnedBindGroup;

impl<P: PhaseItem> RenderCommand<P> for SetSkinnedBindGroup {
    type Param = (
        (SRes<RenderMeshInstances>, SRes<RenderAssets<RenderMesh>>, SRes<SkinUniforms>),
        (SRes<MeshBindGroups>, SRes<MeshAllocator>, SRes<MeshMetadataFallbackBuffer>),
        <Stock as RenderCommand<P>>::Param,
    );
    type ViewQuery = Has<MotionVectorPrepass>;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        has_motion_vectors: bool,
        row: Option<()>,
        ((instances, meshes, skins), (groups, allocator, fallback), stock): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let entity = item.main_entity();
        let has_joints = |mesh: &AssetId<Mesh>| {
            let joints = [Mesh::ATTRIBUTE_JOINT_INDEX, Mesh::ATTRIBUTE_JOINT_WEIGHT];
            meshes.get(*mesh).is_some_and(|mesh| joints.into_iter().all(|attribute| mesh.layout.0.contains(attribute)))
        };
        // Bevy's pipelines for wireframes have no morph targets, though its own command would bind them.
        let is_wireframe = TypeId::of::<P>() == TypeId::of::<Wireframe3d>();
        let needs_mending = is_wireframe || skins.skin_index(entity).is_none();
        let mesh = instances.mesh_asset_id(entity).filter(|mesh| needs_mending && has_joints(mesh));
        let (Some(mesh), MeshBindGroups::GpuPreprocessing(phases)) = (mesh, groups.into_inner()) else {
            return <Stock as RenderCommand<P>>::render(item, has_motion_vectors, row, stock, pass);
        };

        let group = allocator.mesh_slabs(&mesh).and_then(|slabs| {
            let metadata = slabs.metadata_slab_id.unwrap_or(fallback.slab_id);
            let morphs = match slabs.morph_target_slab_id.filter(|_| !is_wireframe) {
                Some(slab) => MeshMorphBindGroupKey::Storage((metadata, slab)),
                None => MeshMorphBindGroupKey::NoMorphTargets,
            };
            phases.get(&TypeId::of::<P>())?.get(metadata, None, true, morphs, has_motion_vectors)
        });
        let Some(group) = group else { return RenderCommandResult::Skip };
        pass.set_bind_group(MESH_GROUP, group, &[]);
        RenderCommandResult::Success
    }
}
