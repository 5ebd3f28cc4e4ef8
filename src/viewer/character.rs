//! Preparing a rig, its clips and its meshes for drawing.

use crate::mesh::Mesh;
use crate::{Bank, Bounds, Clip, InPlace, Instance, Output, Poses, Result, Rig, RigId, Skin, cpu};

use super::geometry::{Geometry, Image, bones};

pub struct Character {
    pub bank: Bank,
    pub rig: RigId,
    pub geometry: Geometry,
    /// Around its usual pose, for spacing and framing.
    pub body: Bounds,
    /// A radius about its origin that no pose leaves, for culling.
    pub reach: f32,
    pub skinning: Skinning,
    /// The level of detail of every instance, if it is not to go by distance.
    pub level: Option<usize>,
}

/// Which palette is sampled, and how it is blended. `shaders/viewer/draw.wgsl` has the same numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Skinning {
    Matrices = 0,
    Compact = 1,
    DualQuaternions = 2,
}

impl Character {
    pub fn new(
        rig: &Rig,
        clips: &[Clip],
        mut meshes: Vec<Mesh>,
        decode: &dyn Fn(&[u8]) -> Option<Image>,
    ) -> Result<Self> {
        meshes.retain(|mesh| !mesh.triangles.is_empty());
        if meshes.is_empty() {
            meshes = bones(rig);
        }
        // A rigid mesh is one skinned to a single joint, so a skin of their nodes lets one shader draw everything.
        let mut props: Vec<_> = meshes.iter().filter(|mesh| mesh.skinning.is_none()).map(|mesh| mesh.node).collect();
        props.sort_unstable();
        props.dedup();
        let mut rig = rig.clone().with_skin(Skin::new(props))?;
        for mesh in &meshes {
            let boxes = mesh.boxes(&rig, 0.0..=1.0)?;
            rig = rig.with_boxes(boxes)?;
        }
        let rig = rig.with_automatic_levels(clips)?;

        let mut bank = Bank::builder();
        let id = bank.add_rig(&rig)?;
        for clip in clips.iter().chain(clips.is_empty().then_some(&Clip::new("rest"))) {
            // Travel moves the character across the field, instead of away from its place and back.
            let mode = if clip.in_place() == InPlace::None { InPlace::CenterOnlyPosition } else { clip.in_place() };
            bank.add_clip(id, &clip.clone().with_in_place(mode))?;
        }
        let bank = bank.build()?;
        // The margin covers fades, and the shadow.
        let reach = 1.5 * bank.rig_bounds(id)?.furthest().max(1e-6) as f32;
        let skinning = if bank.check_compact(id).is_ok() { Skinning::Compact } else { Skinning::Matrices };
        let (body, geometry) = (usual_bounds(&bank, id)?, Geometry::new(&rig, &meshes, decode));
        Ok(Self { geometry, bank, rig: id, body, reach, skinning, level: None })
    }
}

/// Those of the pose of middling height.
fn usual_bounds(bank: &Bank, rig: RigId) -> Result<Bounds> {
    const MOMENTS: u8 = 32;
    let mut instances = Vec::new();
    for clip in bank.clips() {
        let duration = bank.clip(clip)?.duration();
        instances.extend(
            (0..=MOMENTS).map(|moment| Instance::new(rig, clip, duration * f32::from(moment) / f32::from(MOMENTS))),
        );
    }
    let mut poses = Poses::new(bank.slot_size(), &[Output::Bounds], instances.len())?;
    cpu::Sampler::new(bank).sample(&instances, &mut poses)?;
    let mut all: Vec<_> = (0..instances.len()).filter_map(|index| poses.bounds(index)).collect();
    let height = |bounds: &Bounds| bounds.max[1] - bounds.min[1];
    all.sort_by(|a, b| height(a).total_cmp(&height(b)));
    Ok(all[all.len() / 2])
}
