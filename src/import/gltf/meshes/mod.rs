//! The meshes of the default scene. They are parsed apart from the rest, so nothing wrong here stops an animation.

mod draco;
mod materials;
mod scene;
mod schema;
mod vertices;

use std::collections::BTreeSet;

use self::materials::Materials;
use self::scene::{Presence, Scene};
use self::schema::{Primitive, Root};
use self::vertices::Vertices;
use super::buffers::Buffers;
use super::schema::{item, parse};
use crate::budget::Budget;
use crate::error::{Result, Within};
use crate::import::detail::MeshDetail;
use crate::mesh::{Mesh, Morph};
use crate::model::track::check_finite;
use crate::{Error, ErrorKind, Place, Rig, Warning, WarningKind};

/// Many nodes can share a mesh of many primitives, and each pair leaves a mesh or a warning.
const BYTES_PER_PRIMITIVE: usize = 1024;
/// For each property that can hide a mesh.
const BYTES_PER_SWITCH: usize = 160;

/// What the file has that its meshes are read without.
type Omissions = BTreeSet<&'static str>;

pub(super) fn read(
    json: &str,
    buffers: &Buffers,
    rig: &Rig,
    detail: MeshDetail,
    budget: &mut Budget,
    warnings: &mut Vec<Warning>,
) -> Vec<Mesh> {
    let mut meshes = Vec::new();
    // A fault is placed by the file's own lines.
    let sound = buffers.root.of_meshes.as_deref().and_then(|json| serde_json::from_str(json).ok());
    let root: Root = match sound.map_or_else(|| parse(json), Ok) {
        Ok(root) => root,
        Err(cause) => {
            warnings.push(left_out(&cause));
            return meshes;
        }
    };
    let materials = Materials::new(&root, buffers);
    let mut reader = Reader { root: &root, buffers, rig, detail, budget, materials, omissions: Omissions::new() };
    let scene = Scene::new(&root, rig);
    for (index, node) in root.nodes.iter().enumerate().take(rig.nodes().len()) {
        let Some(json) = node.mesh.and_then(|mesh| root.meshes.get(mesh.0)) else { continue };
        let name = json.name.as_str().filter(|name| !name.is_empty()).unwrap_or(rig.nodes()[index].name());
        let presence = scene.presence(index);
        for (number, primitive) in json.primitives.iter().enumerate() {
            if let Err(cause) = reader.budget.decode(1, BYTES_PER_PRIMITIVE + name.len()) {
                warnings.push(left_out(&cause));
                return meshes;
            }
            if detail == MeshDetail::Shapes && !primitive.attributes.contains_key("POSITION") {
                continue;
            }
            let mesh = reader.mesh(index, primitive, &presence);
            match mesh.within(|| Place::item("primitive", number)).within(|| Place::Node(index)) {
                Ok(mesh) => meshes.extend(mesh.map(|mesh| Mesh { name: name.into(), ..mesh })),
                Err(cause) => warnings.push(left_out(&cause)),
            }
        }
    }
    warnings.extend(reader.materials.missing_images());
    if !reader.omissions.is_empty() {
        let cause = format!("its meshes lack {}", Vec::from_iter(reader.omissions).join("; "));
        warnings.push(Warning::new(WarningKind::IncompleteMeshes, cause));
    }
    meshes
}

fn left_out(cause: &Error) -> Warning {
    let kind = match cause.kind() {
        ErrorKind::Unsupported => WarningKind::UnsupportedMesh,
        _ => WarningKind::FaultyMesh,
    };
    Warning::left_out(kind, "mesh", cause)
}

struct Reader<'a, 'file> {
    root: &'a Root,
    buffers: &'a Buffers<'file>,
    rig: &'a Rig,
    detail: MeshDetail,
    budget: &'a mut Budget,
    materials: Materials<'a, 'file>,
    omissions: Omissions,
}

impl Reader<'_, '_> {
    /// A primitive on a node, if it can ever be seen. The others are still checked, for the sake of programs that go on to
    /// read the file with a less careful loader.
    fn mesh(&mut self, node: usize, primitive: &Primitive, presence: &Presence) -> Result<Option<Mesh>> {
        let mut vertices = Vertices::new(self.buffers, primitive, self.budget)?;
        let mut mesh = Mesh { is_double_sided: false, ..self.geometry(node, primitive, &mut vertices)? };
        mesh.check(self.rig)?;
        let mut omissions = Omissions::new();
        if let Some(material) = primitive.material
            && self.detail == MeshDetail::Whole
        {
            let material = item(&self.root.materials, "material", material)?;
            self.materials.apply(material, &vertices, &mut mesh, self.budget, &mut omissions)?;
        }
        if self.detail == MeshDetail::Whole
            && self.add_coordinates_and_tangents(&mut mesh, primitive, &vertices).is_err()
        {
            omissions.insert("texture coordinates or tangents that cannot be read");
        }
        match vertices.colors(self.budget) {
            Ok(colors) => mesh.colors = colors,
            Err(_) => _ = omissions.insert("vertex colours that cannot be read"),
        }
        if self.root.nodes[node].extensions.instancing.is_some() {
            omissions.insert("the copies that EXT_mesh_gpu_instancing makes");
        }

        match presence {
            Presence::Shown(switches) => {
                self.budget.decode(switches.len(), BYTES_PER_SWITCH)?;
                self.omissions.append(&mut omissions);
                Ok(Some(Mesh { visibility: switches.clone(), ..mesh }))
            }
            Presence::Hidden => Ok(None),
            Presence::Elsewhere => {
                self.omissions.insert("those outside the default scene");
                Ok(None)
            }
        }
    }

    /// A mesh with no texture gets the first set of coordinates, for a game's own.
    fn add_coordinates_and_tangents(
        &mut self,
        mesh: &mut Mesh,
        primitive: &Primitive,
        vertices: &Vertices,
    ) -> Result<()> {
        if mesh.uvs.is_empty() && mesh.image.is_none() {
            mesh.uvs = vertices.attribute("TEXCOORD_0", self.budget)?;
        }
        let tangents = vertices.attribute("TANGENT", self.budget)?;
        check_finite(tangents.as_flattened())?;
        for (morph, target) in mesh.morphs.iter_mut().zip(&primitive.targets) {
            morph.tangents = vertices.morph_target(target).attribute("TANGENT", self.budget)?;
        }
        mesh.tangents = tangents;
        Ok(())
    }

    /// The triangles, and what moves them.
    fn geometry(&mut self, node: usize, primitive: &Primitive, vertices: &mut Vertices) -> Result<Mesh> {
        let budget = &mut *self.budget;
        let triangles = vertices.narrow_to_triangles(budget)?;
        let mut mesh = Mesh::new(node, vertices.attribute("POSITION", budget)?, triangles);
        mesh.normals = vertices.attribute("NORMAL", budget)?;
        for target in primitive.targets.iter().take(self.rig.nodes()[node].weights().len()) {
            budget.decode(1, size_of::<Morph>())?;
            let target = vertices.morph_target(target);
            let (positions, normals) = (target.attribute("POSITION", budget)?, target.attribute("NORMAL", budget)?);
            mesh.morphs.push(Morph { positions, normals, tangents: Vec::new() });
        }
        if let Some(skin) = self.root.nodes[node].skin.filter(|_| vertices.has("JOINTS_0")) {
            item(self.rig.skins(), "skin", skin)?;
            mesh.skinning = Some(vertices.skinning(skin.0, budget)?);
        }
        Ok(mesh)
    }
}
