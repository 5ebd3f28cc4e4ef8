//! What `inspect` says of a character's levels of detail.

use std::io::{self, Write};

use serde::Serialize;
use throng::Rig;
use throng::mesh::{Mesh, MeshLevel};

#[derive(Serialize)]
pub struct LevelReport {
    level: usize,
    nodes: Vec<usize>,
    /// Those of the palette that it writes.
    joints: Vec<usize>,
    triangles: usize,
}

impl LevelReport {
    pub fn new(rig: &Rig, meshes: &[Mesh], level: usize) -> Self {
        let kept = |nodes: &mut dyn Iterator<Item = usize>| {
            nodes.enumerate().filter(|&(_, node)| rig.is_in_level(node, level)).map(|(index, _)| index).collect()
        };
        let mut joints = rig.skins().iter().flat_map(|skin| skin.joints().iter().copied());
        let triangles = triangles(meshes, MeshLevel::of_rig_level(level));
        Self { level, nodes: kept(&mut (0..rig.nodes().len())), joints: kept(&mut joints), triangles }
    }
}

#[derive(Serialize)]
pub struct MeshLevelReport {
    name: String,
    /// The size on the screen under which it is drawn. The whole mesh has none.
    pixels: Option<f32>,
    /// The rig's.
    level: usize,
    triangles: usize,
}

impl MeshLevelReport {
    pub fn new(meshes: &[Mesh], level: MeshLevel) -> Self {
        let (name, pixels) =
            (format!("{level:?}").to_lowercase(), Some(level.pixels()).filter(|pixels| pixels.is_finite()));
        Self { name, pixels, level: level.rig_level(), triangles: triangles(meshes, level) }
    }
}

fn triangles(meshes: &[Mesh], level: MeshLevel) -> usize {
    meshes.iter().map(|mesh| mesh.triangles_at(level).len()).sum()
}

pub fn write(out: &mut dyn Write, levels: &[LevelReport], mesh_levels: &[MeshLevelReport]) -> io::Result<()> {
    for LevelReport { level, nodes, joints, .. } in levels {
        write!(out, "level {level}: {} nodes, {} joints", nodes.len(), joints.len())?;
        for MeshLevelReport { pixels, triangles, .. } in mesh_levels.iter().filter(|each| each.level == *level) {
            let size = pixels.map_or(String::new(), |pixels| format!(" under {pixels} pixels"));
            write!(out, ", {triangles} triangles{size}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}
