//! Meshes: one for each material of each node's polygons.
//!
//! FBX keeps normals and texture coordinates for each *corner* of a polygon, and positions, skin weights and morph
//! offsets for each *point*, which corners share. A vertex here is a point with one normal, coordinate and colour.

use std::collections::HashMap;

use glam::{DAffine3, DMat3, DVec3};
use ufbx::{BlendChannel, MeshPart, Scene};

use super::images::Images;
use super::rig::{morph_channels, nodes};
use super::skin::{Binding, SharedSkin, affine, deformer_of};
use crate::budget::Budget;
use crate::error::{Result, Within};
use crate::import::files::Source;
use crate::mesh::{Alpha, Material, Mesh, Morph, Skinning, Texture, Wrap};
use crate::{Place, Rig, Warning, WarningKind};

/// More than a corner of a triangle takes, with a vertex of its own and that vertex's entry in the table of them.
const BYTES_PER_CORNER: usize = 160;
/// Many nodes can share a mesh of many parts, and each pair leaves a mesh or a warning.
const BYTES_PER_PART: usize = 1024;

/// Without a source for them, no images are read.
pub(super) fn read(
    scene: &Scene,
    skin: &SharedSkin,
    rig: &Rig,
    source: Option<Source>,
    budget: &mut Budget,
    warnings: &mut Vec<Warning>,
) -> Vec<Mesh> {
    let (mut meshes, mut images) = (Vec::new(), Images::new(source));
    let is_shown = shown_nodes(scene);
    for (index, node) in nodes(scene) {
        let Some(polygons) = node.mesh.as_deref().filter(|_| is_shown[node.element.typed_id as usize]) else {
            continue;
        };
        if let Err(cause) = budget.decode(polygons.material_parts.len(), BYTES_PER_PART) {
            warnings.push(Warning::left_out(WarningKind::FaultyMesh, "mesh", &cause));
            break;
        }
        let binding = skin.bindings.get(&index);
        let space = binding.map_or(affine(&node.geometry_to_node), |binding| binding.to_shared_space);
        let normal_space = space.matrix3.inverse().transpose();
        let reader = Reader { index, node, polygons, binding, space, normal_space, scales_uvs: scales_uvs(scene) };
        for part in polygons.material_parts.iter().filter(|part| part.num_triangles > 0) {
            let mesh = reader.mesh(part, &mut images, budget).and_then(|mesh| mesh.check(rig).map(|()| mesh));
            match mesh.within(|| Place::named_node(&node.element.name)) {
                Ok(mesh) => meshes.push(mesh),
                Err(cause) => warnings.push(Warning::left_out(WarningKind::FaultyMesh, "mesh", &cause)),
            }
        }
    }
    warnings.extend(images.warnings());
    warnings.extend(simplifications(scene, &is_shown).map(|cause| Warning::new(WarningKind::IncompleteMeshes, cause)));
    meshes
}

/// For each of ufbx's nodes, whether it can be seen. One that is hidden, in a hidden layer or a coarser level of an LOD group
/// hides all below it. A joint does not, since riggers hide those to see the mesh, and nor does anything in Blender.
fn shown_nodes(scene: &Scene) -> Vec<bool> {
    let is_blenders = matches!(scene.metadata.exporter, ufbx::Exporter::BlenderBinary | ufbx::Exporter::BlenderAscii);
    let mut is_shown = Vec::from_iter(scene.nodes.iter().map(|node| node.visible));
    let in_hidden_layers =
        scene.display_layers.iter().filter(|layer| !layer.visible).flat_map(|layer| layer.nodes.iter());
    let groups = scene.lod_groups.iter().flat_map(|group| group.element.instances.iter());
    for node in in_hidden_layers.chain(groups.flat_map(|group| group.children.iter().skip(1))) {
        is_shown[node.element.typed_id as usize] = false;
    }
    // ufbx lists parents before their children.
    let mut hides_children = vec![false; is_shown.len()];
    for (index, node) in scene.nodes.iter().enumerate() {
        let is_in_hidden =
            node.parent.as_deref().is_some_and(|parent| hides_children[parent.element.typed_id as usize]);
        hides_children[index] = is_in_hidden || (!is_shown[index] && node.bone.is_none() && !is_blenders);
        is_shown[index] &= !is_in_hidden;
    }
    is_shown
}

/// Whether a texture's transform applies to the coordinates, so that a scale of 4 is four repeats. That is what 3ds Max means
/// by it. For Maya and Blender it places the image, which is the inverse.
fn scales_uvs(scene: &Scene) -> bool {
    scene.metadata.original_application.name.to_ascii_lowercase().contains("3ds max")
}

/// If a material has a map of its opacity, whether that is its colour's image, as exporters say that its alpha counts.
fn opacity_is_in_colour(material: &ufbx::Material) -> Option<bool> {
    let maps = [&material.pbr.opacity, &material.fbx.transparency_color, &material.fbx.transparency_factor];
    let opacity = maps.into_iter().find_map(|map| map.texture.as_deref())?;
    let colour = material.pbr.base_color.texture.as_deref();
    Some(colour.is_some_and(|colour| *colour.filename == *opacity.filename))
}

fn wrap_of(texture: &ufbx::Texture) -> [Wrap; 2] {
    [texture.wrap_u, texture.wrap_v].map(|mode| if mode == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat })
}

/// Its maps take the coordinates of its colour's texture.
fn read_material(
    material: &ufbx::Material,
    has_uvs: bool,
    images: &mut Images,
    budget: &mut Budget,
) -> Result<Material> {
    budget.decode(material.element.name.len(), 1)?;
    let (pbr, plain) = (&material.pbr, Material::default());
    let mut texture = |map: &ufbx::MaterialMap| {
        let texture = map.texture.as_deref().filter(|_| has_uvs)?;
        Some(Texture { wrap: wrap_of(texture), ..Texture::new(images.of(texture, budget)?) })
    };
    let number = |map: &ufbx::MaterialMap| map.has_value.then_some(map.value_vec4.x as f32);
    let emissive_map = texture(&pbr.emission_color);
    let ufbx::Vec4 { x, y, z, .. } = pbr.emission_color.value_vec4;
    let colour = if emissive_map.is_some() { [1.0; 3] } else { [x, y, z].map(|part| part as f32) };
    Ok(Material {
        name: material.element.name.to_string(),
        metallic: number(&pbr.metalness).map_or(plain.metallic, |metallic| metallic.clamp(0.0, 1.0)),
        roughness: number(&pbr.roughness).map_or(plain.roughness, |roughness| roughness.clamp(0.0, 1.0)),
        emissive: colour.map(|part| part * number(&pbr.emission_factor).unwrap_or(1.0)),
        normal_map: texture(&pbr.normal_map),
        occlusion_map: texture(&pbr.ambient_occlusion),
        emissive_map,
        ..plain
    })
}

fn simplifications(scene: &Scene, is_shown: &[bool]) -> impl Iterator<Item = &'static str> + use<> {
    use ufbx::SkinningMethod::{BlendedDqLinear, DualQuaternion};
    let has_dual =
        scene.skin_deformers.iter().any(|skin| matches!(skin.skinning_method, DualQuaternion | BlendedDqLinear));
    let has_several_skins = scene.meshes.iter().any(|mesh| mesh.skin_deformers.len() > 1);
    let has_in_betweens = scene.blend_channels.iter().any(|channel| channel.keyframes.len() > 1);
    let has_hidden = scene.nodes.iter().zip(is_shown).any(|(node, &is_shown)| node.mesh.is_some() && !is_shown);
    let has_opacity_maps = scene.materials.iter().any(|material| opacity_is_in_colour(material) == Some(false));
    let has_finish_maps = scene
        .materials
        .iter()
        .any(|material| material.pbr.metalness.texture.is_some() || material.pbr.roughness.texture.is_some());
    [
        (has_finish_maps, "its maps of metalness and roughness are left out"),
        (has_hidden, "its hidden meshes, and all but the first level of each LOD group, are left out"),
        (has_opacity_maps, "its opacity maps are left out, where they are not the colour's own image"),
        (has_dual, "its dual-quaternion skinning is read as linear"),
        (has_several_skins, "a mesh has several skins, and only its first is read"),
        (has_in_betweens, "the in-between blend shapes of its morph targets are left out"),
        (!scene.cache_deformers.is_empty(), "its vertex caches are left out"),
    ]
    .into_iter()
    .filter_map(|(applies, message)| applies.then_some(message))
}

/// One node's polygons.
struct Reader<'a> {
    index: usize,
    node: &'a ufbx::Node,
    polygons: &'a ufbx::Mesh,
    binding: Option<&'a Binding>,
    /// From the polygons' space to the mesh's.
    space: DAffine3,
    normal_space: DMat3,
    scales_uvs: bool,
}

fn double(vector: ufbx::Vec3) -> DVec3 {
    DVec3::new(vector.x, vector.y, vector.z)
}

fn bits<const N: usize>(numbers: [f32; N]) -> [u32; N] {
    numbers.map(f32::to_bits)
}

impl Reader<'_> {
    fn mesh(&self, part: &MeshPart, images: &mut Images, budget: &mut Budget) -> Result<Mesh> {
        budget.decode(part.num_triangles, 3 * BYTES_PER_CORNER)?;
        let material = self.node.materials.get(part.index as usize);
        let texture = material.and_then(|material| material.pbr.base_color.texture.as_deref());
        let (mut mesh, points) = self.triangles(part, texture);
        mesh.name = self.node.element.name.to_string();
        budget.decode(mesh.name.len(), 1)?;
        mesh.skinning = self.skinning(&points, budget)?;
        for (_, channel) in morph_channels(self.node) {
            budget.decode(points.len(), size_of::<[f32; 3]>())?;
            mesh.morphs.push(self.morph(channel, &points));
        }
        mesh.image = texture.and_then(|texture| images.of(texture, budget));
        if let Some((material, texture)) = material.zip(texture) {
            mesh.wrap = wrap_of(texture);
            if opacity_is_in_colour(material) == Some(true) {
                mesh.alpha = Alpha::Blend;
            }
        }
        if let Some(material) = material {
            mesh.material = read_material(material, !mesh.uvs.is_empty(), images, budget)?;
        }
        // A texture replaces the colour, where glTF's multiplies it.
        let colour = material.map(|material| &material.pbr.base_color).filter(|colour| colour.has_value);
        if let Some(ufbx::Vec4 { x, y, z, .. }) =
            colour.map(|colour| colour.value_vec4).filter(|_| mesh.image.is_none())
        {
            mesh.base_color = [x as f32, y as f32, z as f32, 1.0];
        }
        Ok(mesh)
    }

    /// A part's triangles and vertices, and each vertex's point.
    fn triangles(&self, part: &MeshPart, texture: Option<&ufbx::Texture>) -> (Mesh, Vec<usize>) {
        let polygons = self.polygons;
        let named = texture.and_then(|texture| polygons.uv_sets.iter().find(|set| set.name == &*texture.uv_set));
        let uvs = named.map_or(&polygons.vertex_uv, |set| &set.vertex_uv);
        let transform =
            texture.map(|texture| if self.scales_uvs { &texture.texture_to_uv } else { &texture.uv_to_texture });
        let uv_space = transform.map_or(DAffine3::IDENTITY, affine);
        let uv_at = |corner: usize| {
            let uv = uv_space.transform_point3(DVec3::new(uvs[corner].x, uvs[corner].y, 0.0));
            // FBX counts rows from the bottom of an image.
            [uv.x as f32, (1.0 - uv.y) as f32]
        };
        let normal_at = |corner: usize| {
            (self.normal_space * double(polygons.vertex_normal[corner])).normalize_or_zero().as_vec3().to_array()
        };

        // Beside a texture, the vertices' colours are mostly masks for some shader.
        let has_colors = polygons.vertex_color.exists && texture.is_none();
        let color_at = |corner: usize| {
            let ufbx::Vec4 { x, y, z, w } = polygons.vertex_color[corner];
            [x, y, z, w].map(|part| (part as f32).clamp(0.0, 1.0))
        };

        let (mut mesh, mut points) = (Mesh::new(self.index, Vec::new(), Vec::new()), Vec::new());
        let mut vertices = HashMap::new();
        let mut vertex_at = |corner: usize| {
            let point = polygons.vertex_indices[corner] as usize;
            let normal = polygons.vertex_normal.exists.then(|| normal_at(corner));
            let uv = uvs.exists.then(|| uv_at(corner));
            let color = has_colors.then(|| color_at(corner));
            let key = (point, normal.map(bits), uv.map(bits), color.map(bits));
            *vertices.entry(key).or_insert_with(|| {
                mesh.positions.push(self.space.transform_point3(double(polygons.vertices[point])).as_vec3().into());
                mesh.normals.extend(normal);
                mesh.uvs.extend(uv);
                mesh.colors.extend(color);
                points.push(point);
                points.len() as u32 - 1
            })
        };
        let is_mirrored = self.space.matrix3.determinant() < 0.0;
        let (mut triangles, mut corners) = (Vec::new(), Vec::new());
        for &face in &part.face_indices {
            let count = ufbx::triangulate_face_vec(&mut corners, polygons, polygons.faces[face as usize]);
            for triangle in corners.as_chunks::<3>().0.iter().take(count as usize) {
                let [a, b, c] = triangle.map(|corner| vertex_at(corner as usize));
                triangles.push(if is_mirrored { [a, c, b] } else { [a, b, c] });
            }
        }
        (Mesh { triangles, ..mesh }, points)
    }

    fn skinning(&self, points: &[usize], budget: &mut Budget) -> Result<Option<Skinning>> {
        let Some((binding, deformer)) = self.binding.zip(deformer_of(self.polygons)) else { return Ok(None) };
        let (mut skinning, mut influences) = (Skinning::of(0), Vec::new());
        for &point in points {
            let range = deformer.vertices.get(point).map_or(0..0, |vertex| {
                vertex.weight_begin as usize..vertex.weight_begin as usize + vertex.num_weights as usize
            });
            let weights = deformer.weights.get(..).and_then(|all| all.get(range)).unwrap_or_default().iter();
            budget.decode(weights.len().saturating_sub(4), Skinning::BYTES_PER_FURTHER_JOINT)?;
            influences.clear();
            influences.extend(
                weights.filter_map(|each| Some((binding.joints[each.cluster_index as usize]?, each.weight as f32))),
            );
            if influences.is_empty() {
                influences.extend(binding.own_joint.map(|joint| (joint, 1.0)));
            }
            skinning.push(&mut influences);
        }
        Ok(Some(skinning))
    }

    fn morph(&self, channel: &BlendChannel, points: &[usize]) -> Morph {
        let Some(shape) = channel.target_shape.as_deref() else { return Morph::default() };
        let offset = |&point: &usize| {
            // A point that the shape does not move has an index past the end. The weights are Blender's vertex group.
            let index = ufbx::get_blend_shape_offset_index(shape, point) as usize;
            let weight = shape.offset_weights.get(index).copied().unwrap_or(1.0);
            shape.position_offsets.get(index).map_or(DVec3::ZERO, |&offset| weight * double(offset))
        };
        let positions = points.iter().map(|point| self.space.transform_vector3(offset(point)).as_vec3().into());
        Morph { positions: positions.collect(), ..Morph::default() }
    }
}
