//! Preparing a rig, its clips and its meshes for drawing.

use crate::mesh::Mesh;
use crate::{Bank, Bounds, Clip, InPlace, Instance, Output, Poses, Result, Rig, RigId, Skin, cpu};
use glam::Vec3;

use super::geometry::{Geometry, Image, bones};

pub struct Character {
    pub bank: Bank,
    pub rig: RigId,
    pub geometry: Geometry,
    /// Around its usual pose, for spacing and framing.
    pub body: Bounds,
    /// A radius about its origin that no pose leaves, for culling.
    pub reach: f32,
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

        let mut bank = Bank::builder();
        let id = bank.add_rig(&rig)?;
        for clip in clips.iter().chain(clips.is_empty().then_some(&Clip::new("rest"))) {
            // Travel moves the character across the field, instead of away from its place and back.
            let mode = if clip.in_place() == InPlace::None { InPlace::CenterOnlyPosition } else { clip.in_place() };
            bank.add_clip(id, &clip.clone().with_in_place(mode))?;
        }
        let bank = bank.build()?;
        let (body, reach) = extent(&bank, id)?;
        Ok(Self { geometry: Geometry::new(&rig, &meshes, decode), bank, rig: id, body, reach })
    }
}

fn extent(bank: &Bank, rig: RigId) -> Result<(Bounds, f32)> {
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
    let furthest = all
        .iter()
        .map(|bounds| Vec3::from(bounds.min).abs().max(Vec3::from(bounds.max).abs()).length())
        .fold(0.0, f32::max);
    let height = |bounds: &Bounds| bounds.max[1] - bounds.min[1];
    all.sort_by(|a, b| height(a).total_cmp(&height(b)));
    // The margin covers what lies between the moments sampled, and the shadow.
    Ok((all[all.len() / 2], 1.5 * furthest.max(1e-6)))
}
