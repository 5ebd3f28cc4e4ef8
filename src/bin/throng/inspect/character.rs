//! What `inspect` says of a character as a whole: its meshes, its size, and the others in the same files.

use std::io::{self, Write};

use serde::Serialize;
use throng::glam::Vec3;
use throng::import::Asset;
use throng::mesh::Mesh;
use throng::{Effector, Rig, to_mat4};

use crate::console;

#[derive(Serialize)]
pub struct CharacterReport<'a> {
    name: &'a str,
    /// Of every character in the files.
    rigs: Vec<RigReport<'a>>,
    /// Along X, Y and Z at rest.
    size: [f32; 3],
    meshes: Vec<MeshReport<'a>>,
    sockets: Vec<&'a str>,
    effectors: Vec<EffectorReport<'a>>,
    masks: Vec<&'a str>,
    trees: Vec<&'a str>,
    machines: Vec<&'a str>,
}

#[derive(Serialize)]
struct RigReport<'a> {
    index: usize,
    name: &'a str,
    nodes: usize,
    clips: usize,
    triangles: usize,
}

#[derive(Serialize)]
struct EffectorReport<'a> {
    name: &'a str,
    kind: &'static str,
    nodes: Vec<&'a str>,
}

#[derive(Serialize)]
struct MeshReport<'a> {
    name: &'a str,
    triangles: usize,
    vertices: usize,
    node: usize,
    node_name: &'a str,
    skin: Option<usize>,
    material: &'a str,
}

impl<'a> CharacterReport<'a> {
    pub fn new(asset: &'a Asset, all: &'a [Asset]) -> Self {
        let name_of = |node: usize| asset.rig().nodes()[node].name();
        let mesh = |mesh: &'a Mesh| MeshReport {
            name: &mesh.name,
            triangles: mesh.triangles.len(),
            vertices: mesh.positions.len(),
            node: mesh.node,
            node_name: name_of(mesh.node),
            skin: mesh.skinning.as_ref().map(|skinning| skinning.skin),
            material: &mesh.material.name,
        };
        let rig = |(index, asset): (usize, &'a Asset)| RigReport {
            index,
            name: asset.name(),
            nodes: asset.rig().nodes().len(),
            clips: asset.clips().len(),
            triangles: asset.meshes().iter().map(|mesh| mesh.triangles.len()).sum(),
        };
        let effector = |effector: &'a Effector| EffectorReport {
            name: effector.name(),
            kind: match (effector.is_aim(), effector.is_leg()) {
                (true, _) => "aim",
                (_, true) => "leg",
                _ => "arm",
            },
            nodes: effector.nodes().iter().map(|&node| name_of(node)).collect(),
        };
        Self {
            name: asset.name(),
            effectors: asset.rig().effectors().iter().map(effector).collect(),
            rigs: all.iter().enumerate().map(rig).collect(),
            size: size(asset.rig(), asset.meshes()).into(),
            meshes: asset.meshes().iter().map(mesh).collect(),
            sockets: asset.rig().sockets().iter().map(|&node| name_of(node)).collect(),
            masks: asset.masks().iter().map(|(name, _)| name.as_str()).collect(),
            trees: asset.trees().iter().map(|(name, _)| name.as_str()).collect(),
            machines: asset.machines().iter().map(|(name, _)| name.as_str()).collect(),
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.rigs.len() > 1 {
            for RigReport { index, name, nodes, clips, triangles } in &self.rigs {
                writeln!(out, "rig {index} {name:?}: {nodes} nodes, {clips} clips, {triangles} triangles")?;
            }
        }
        let [x, y, z] = self.size;
        writeln!(out, "name: {:?}\nsize: {x:.3} wide, {y:.3} tall, {z:.3} deep", self.name)?;
        for (what, names) in
            [("sockets", &self.sockets), ("masks", &self.masks), ("trees", &self.trees), ("machines", &self.machines)]
        {
            if !names.is_empty() {
                writeln!(out, "{what}: {}", Vec::from_iter(names.iter().map(|name| format!("{name:?}"))).join(", "))?;
            }
        }
        for EffectorReport { name, kind, nodes } in &self.effectors {
            writeln!(out, "effector {name:?}: the {kind} {nodes:?}")?;
        }
        let triangles: usize = self.meshes.iter().map(|mesh| mesh.triangles).sum();
        writeln!(out, "meshes: {}, with {triangles} triangles", self.meshes.len())?;
        for MeshReport { name, triangles, node_name, skin, .. } in &self.meshes {
            let holder =
                if node_name == name { String::new() } else { format!(" on {:?}", console::one_line(node_name)) };
            let kind = if skin.is_some() { "skinned" } else { "rigid" };
            writeln!(out, "{triangles:8} {:?}{holder}, {kind}", console::one_line(name))?;
        }
        Ok(())
    }
}

/// The sides of the box around the vertices at rest. With none, it is around the nodes, but for those that stand alone, as
/// cameras and lights do.
fn size(rig: &Rig, meshes: &[Mesh]) -> Vec3 {
    let model = Vec::from_iter(rig.rest_model().iter().map(to_mat4));
    let mut points = Vec::new();
    for mesh in meshes {
        let positions = mesh.positions.iter().map(|&position| Vec3::from(position));
        let Some(skinning) = &mesh.skinning else {
            points.extend(positions.map(|position| model[mesh.node].transform_point3(position)));
            continue;
        };
        let skin = &rig.skins()[skinning.skin];
        let palette = Vec::from_iter(
            skin.joints().iter().zip(skin.inverse_binds()).map(|(&node, bind)| model[node] * to_mat4(bind)),
        );
        points.extend(positions.enumerate().map(|(vertex, position)| {
            let moved = |(joint, weight): (u16, f32)| weight * palette[usize::from(joint)].transform_point3(position);
            skinning.influences(vertex).map(moved).sum::<Vec3>()
        }));
    }
    if points.is_empty() {
        let bones = rig.nodes().iter().enumerate().filter_map(|(index, node)| Some([index, node.parent()?]));
        points.extend(bones.flatten().map(|node| model[node].w_axis.truncate()));
    }
    let corners = points.iter().copied().reduce(Vec3::max).zip(points.iter().copied().reduce(Vec3::min));
    corners.map_or(Vec3::ZERO, |(most, least)| most - least)
}
