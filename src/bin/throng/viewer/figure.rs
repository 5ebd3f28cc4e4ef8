//! Preparing a rig, its clips and its meshes for drawing.

use std::sync::Arc;

use glam::Vec3;
use throng::mesh::{Mesh, MeshLevel};
use throng::playback::{Machine, StateChart};
use throng::{
    Bank, Bounds, Character, Clip, ClipId, Drawable, Goal, InPlace, Input, Instance, Mask, Output, Poses, Preparation,
    Result, Rig, RigId, cpu,
};

use super::bones::{connected_nodes, skeleton, working_joints};
use super::geometry::{Geometry, check_size};

/// Of bones that stand in for meshes, and of those that are drawn over them.
const GREY: [f32; 4] = [0.8; 4];
const GREEN: [f32; 4] = [0.05, 0.9, 0.1, 1.0];

pub struct Figure {
    /// Its clips in place, so that travel moves a crowd across the field, and not away from its places and back.
    pub bank: Bank,
    pub rig: RigId,
    /// As they were given. There is at least one.
    pub clips: Arc<[Clip]>,
    pub geometry: Geometry,
    /// Around its usual pose, for spacing and framing.
    pub body: Bounds,
    /// Its draws, for culling.
    pub drawable: Drawable,
    /// What a crowd runs, in place of playing clips at random.
    pub machine: Option<Machine>,
    /// Everyone has these. They are in model space.
    pub goals: Vec<Goal>,
    /// What cannot be drawn.
    pub warnings: Vec<String>,
    /// How to skin, if that is not to be left to the show.
    pub skinning: Option<Skinning>,
    /// The level of detail of every instance, likewise.
    pub level: Option<MeshLevel>,
    /// Whether the ground is at 0 whatever its height, with all that is under it marked.
    pub has_true_ground: bool,
}

/// Which palette is sampled, and how it is blended. `shaders/viewer/draw.wgsl` has the same numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Skinning {
    Matrices = 0,
    Compact = 1,
    DualQuaternions = 2,
}

impl Figure {
    /// One with no meshes is drawn as its bones. The rig has at least one node.
    pub fn new(rig: &Rig, clips: &[Clip], mut meshes: Vec<Mesh>, shows_skeleton: bool) -> Result<Self> {
        check_size(&meshes)?;
        let mut warnings = Vec::from_iter(undrawn_properties(rig, &meshes).into_iter().chain(undrawn_maps(&meshes)));
        let (mut rig, mut on_top) = (rig.clone(), None);
        meshes.retain(|mesh| !mesh.triangles.is_empty());
        if meshes.is_empty() {
            let (nodes, mut bones) = (connected_nodes(&rig), Mesh::new(0, vec![[0.0; 3]], vec![[0; 3]]));
            if nodes.len() > 1 || clips.iter().any(|clip| !clip.tracks().is_empty()) {
                (rig, bones) = skeleton(rig, &nodes, if shows_skeleton { GREEN } else { GREY })?;
            } else {
                warnings.push("there is nothing to draw: it has no visible mesh, no bones and no motion".into());
            }
            meshes.push(bones);
        } else if shows_skeleton {
            let nodes = working_joints(&rig, &meshes);
            (rig, on_top) = skeleton(rig, &nodes, GREEN).map(|(rig, bones)| (rig, Some(bones)))?;
        }
        let (mut character, mut preparation) = (Character::new("", rig), Preparation::new());
        (character.clips, character.meshes) = (clips.into(), meshes);
        (preparation.skins_props, preparation.adds_mesh_levels) = (true, false);
        let character = character.prepare(&preparation)?;
        let drawable = Drawable::new(character.size()?);
        let Character { rig, clips, meshes, .. } = character;

        let clips: Arc<[_]> = if clips.is_empty() { [Clip::new("rest")].into() } else { clips.into() };
        let mut bank = Bank::builder();
        let id = bank.add_rig(&rig)?;
        for clip in clips.iter() {
            let mode = if clip.in_place() == InPlace::None { InPlace::CenterOnlyPosition } else { clip.in_place() };
            bank.add_clip(id, &clip.clone().with_in_place(mode))?;
        }
        let bank = bank.build()?;
        let geometry = Geometry::new(&rig, &meshes, on_top.as_ref(), &mut warnings)?;
        let drawable =
            geometry.draws.iter().fold(drawable, |drawable, (indices, _)| drawable.with_mesh(indices.clone(), 0));
        let body = extents(&geometry, &bank, Input::new(&[usual_pose(&bank, id)?]))?[0];
        Ok(Self {
            bank,
            rig: id,
            clips,
            geometry,
            body,
            drawable,
            machine: None,
            goals: Vec::new(),
            warnings,
            skinning: None,
            level: None,
            has_true_ground: false,
        })
    }

    /// `clips` has the figure's id at the index of each of the chart's, and `masks` are in the order of the chart's ids.
    pub fn set_machine<'a>(
        &mut self,
        chart: &StateChart,
        clips: &[ClipId],
        masks: impl Iterator<Item = &'a Mask>,
    ) -> Result<()> {
        let mut bank = self.bank.extend();
        let masks = masks.map(|mask| bank.add_mask(self.rig, mask)).collect::<Result<Vec<_>>>()?;
        self.bank = bank.build()?;
        self.machine = Some(Machine::new(&self.bank, chart.with_ids(clips, &masks)?)?);
        Ok(())
    }

    /// `goals` are for the rig that it was made from. Its own has more skins, and so may number its effectors otherwise.
    pub fn set_goals(&mut self, given: &Rig, goals: &[Goal]) -> Result<()> {
        let own = self.bank.rig(self.rig)?;
        let renumbered = |goal: &Goal| match goal.effector() {
            Some(effector) => Ok(goal.for_effector(own.find_effector(given.effectors()[effector].name())?)),
            None => Ok(*goal),
        };
        self.goals = goals.iter().map(renumbered).collect::<Result<_>>()?;
        Ok(())
    }

    /// The longest side of its body.
    pub fn size(&self) -> f32 {
        (Vec3::from(self.body.max) - Vec3::from(self.body.min)).max_element().max(1e-6)
    }
}

/// A box around the vertices in each instance's pose.
pub fn extents(geometry: &Geometry, bank: &Bank, input: Input) -> Result<Vec<Bounds>> {
    let count = input.instances().len();
    let mut poses = Poses::new(bank.slot_size(), &[Output::Palette, Output::Weights, Output::Properties], count)?;
    cpu::Sampler::new(bank).sample(input, &mut poses)?;
    Ok((0..count).map(|index| geometry.extent(&poses, index)).collect())
}

/// The pose of middling height.
fn usual_pose(bank: &Bank, rig: RigId) -> Result<Instance> {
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
    let height = |index: usize| poses.bounds(index).map_or(0.0, |bounds| bounds.max[1] - bounds.min[1]);
    let mut order = Vec::from_iter(0..instances.len());
    order.sort_by(|&a, &b| height(a).total_cmp(&height(b)));
    Ok(instances[order[order.len() / 2]])
}

/// A warning, if clips change a glTF's materials, lights or cameras.
fn undrawn_properties(rig: &Rig, meshes: &[Mesh]) -> Option<String> {
    let names = rig.properties().iter().map(|property| property.target().name());
    let mut pointers = names.filter(|name| name.starts_with('/') && !name.ends_with("/KHR_node_visibility/visible"));
    let first = pointers.next().filter(|_| !meshes.is_empty())?;
    Some(format!("the picture does not follow animated properties such as {first:?}"))
}

/// A warning, if the materials have more than the picture's simple lighting shows.
fn undrawn_maps(meshes: &[Mesh]) -> Option<String> {
    let has_more = |Mesh { material, .. }: &Mesh| {
        let maps =
            [&material.normal_map, &material.metallic_roughness_map, &material.occlusion_map, &material.emissive_map];
        maps.iter().any(|map| map.is_some()) || material.emissive != [0.0; 3]
    };
    meshes
        .iter()
        .any(has_more)
        .then(|| "the picture shows only the base colours, without the materials' other maps or glow".into())
}
