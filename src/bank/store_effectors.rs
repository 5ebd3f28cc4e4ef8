//! Storing a rig's effectors as the paths that a solver walks. `src/sampling/solving.rs` explains solving.
//!
//! The *trunk* is the path from a root down to the hips, which is sampled once. Each effector has a path from there to its last node. An
//! instance's edits are numbered: first the shift of the hips, and then three turns for each effector. 0 is no edit.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::layout::NodeEntry;
use super::storage::Additions;
use crate::error::Result;
use crate::model::rig::effector::Mechanism;
use crate::sampling::goal::kind;
use crate::sampling::solving::{self, Layout};
use crate::{Effector, Rig, Transform};

pub(crate) const SHIFT_EDIT: u32 = 1;
pub(crate) const FIRST_TURN: u32 = 2;
pub(crate) const EDITS: usize = FIRST_TURN as usize + 3 * Rig::MAX_EFFECTORS;
/// An effector's nodes have the *roles* 0, 1 and 2. The last node of a path always has 2, and one that is not turned has none.
pub(crate) const LAST_ROLE: u32 = 2;
pub(crate) const NO_ROLE: u32 = 3;

/// The number of each position's edit follows it, four to a word.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct EffectorsHeader {
    pub count: u32,
    /// An [`EffectorEntry`] for each, in the order of solving.
    pub entries: u32,
    /// The [`PathStep`]s of the trunk, and then of each effector.
    pub steps: u32,
    pub trunk_length: u32,
    pub hips_travel: f32,
    pub unused: [u32; 3],
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct EffectorEntry {
    /// Its index in the rig.
    pub index: u32,
    /// The last kind of goal that it takes. A leg takes the one before too.
    pub kind: u32,
    pub first_step: u32,
    pub end_step: u32,
    /// An aim's forward direction and how near its ramp starts, or a limb's hinge.
    pub axis: [f32; 3],
    pub near: f32,
    /// An aim's two shares, the sine of half of its cone and where its ramp behind starts. Or a limb's home.
    pub settings: [f32; 4],
    /// 1 if its path has a turn of an effector since the last that has 1, and so must wait for that.
    pub starts_wave: u32,
    pub unused: [u32; 3],
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PathStep {
    pub position: u32,
    pub role: u32,
    /// The turn that an effector which is solved earlier makes here, or 0.
    pub earlier_edit: u32,
    /// Its index in [`StoredEffectors::nodes`].
    pub sampled: u32,
    /// Its translation at rest, and the mean of its scale, or -1 if any of that is negative.
    pub rest: [f32; 4],
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StoredEffectors {
    pub header: EffectorsHeader,
    /// That of the header, or 0 if there are no effectors.
    pub address: u32,
    pub entries: Vec<EffectorEntry>,
    pub steps: Vec<PathStep>,
    /// Every node on a path, once. They have only their positions.
    pub nodes: Vec<NodeEntry>,
    /// By position: its index among those, and the number of its edit.
    pub indices: Vec<Option<u8>>,
    pub edits: Vec<u32>,
    /// See [`Rig::goal_margin`].
    pub slack: f32,
    /// By effector: where the node that it turns about rests, in model space.
    pub pivots: Vec<Vec3>,
}

impl StoredEffectors {
    /// `positions` has each node's.
    pub fn new(rig: &Rig, positions: &[usize], storage: &mut Additions) -> Result<Self> {
        let (effectors, layout) = (rig.effectors(), Layout::of(rig));
        if effectors.is_empty() {
            return Ok(Self::default());
        }
        let rest = rig.rest_affines();
        let pivot = |effector: &Effector| {
            rest[if effector.is_aim() { effector.end() } else { effector.nodes()[0] }].translation.as_vec3()
        };
        let mut stored = Self {
            indices: vec![None; positions.len()],
            edits: vec![0; positions.len()],
            slack: rig.goal_margin(),
            pivots: effectors.iter().map(pivot).collect(),
            ..Self::default()
        };
        let path_to = |node: usize| Vec::from_iter(rig.lineage(node)).into_iter().rev();
        for node in layout.hips.into_iter().flat_map(path_to) {
            stored.add_step(
                positions[node],
                rig.nodes()[node].rest(),
                if Some(node) == layout.hips { LAST_ROLE } else { NO_ROLE },
            );
        }
        let trunk_length = stored.steps.len();
        for &index in &layout.order {
            let (effector, first_step) = (&effectors[index], stored.steps.len());
            for node in path_to(effector.end()).skip(trunk_length) {
                let role = role_of(effector, node);
                stored.add_step(positions[node], rig.nodes()[node].rest(), role);
                if role != NO_ROLE {
                    stored.edits[positions[node]] = FIRST_TURN + 3 * index as u32 + role;
                }
            }
            stored.entries.push(entry(effector, index, first_step..stored.steps.len(), layout.sizes[index]));
        }
        stored.mark_waves();
        if let Some(hips) = layout.hips {
            stored.edits[positions[hips]] = SHIFT_EDIT;
        }

        stored.header = EffectorsHeader {
            count: effectors.len() as u32,
            entries: storage.push(&stored.entries)?,
            steps: storage.push(&stored.steps)?,
            trunk_length: trunk_length as u32,
            hips_travel: layout.hips_travel,
            unused: [0; 3],
        };
        stored.address = storage.push(&[stored.header])?;
        storage.push(&stored.edits)?;
        Ok(stored)
    }

    pub fn path(&self, entry: &EffectorEntry) -> &[PathStep] {
        &self.steps[entry.first_step as usize..entry.end_step as usize]
    }

    fn mark_waves(&mut self) {
        let mut wave = Vec::new();
        for number in 0..self.entries.len() {
            let entry = self.entries[number];
            let turner = |step: &PathStep| step.earlier_edit.checked_sub(FIRST_TURN).map(|turn| turn / 3);
            if self.path(&entry).iter().filter_map(turner).any(|other| wave.contains(&other)) {
                self.entries[number].starts_wave = 1;
                wave.clear();
            }
            wave.push(entry.index);
        }
    }

    fn add_step(&mut self, position: usize, rest: Transform, role: u32) {
        let scale = Vec3::from(rest.scale);
        let size = if scale.min_element() < 0.0 { -1.0 } else { scale.element_sum() / 3.0 };
        let sampled = *self.indices[position].get_or_insert_with(|| {
            self.nodes.push(NodeEntry { position: position as u32, ..NodeEntry::zeroed() });
            self.nodes.len() as u8 - 1
        });
        self.steps.push(PathStep {
            position: position as u32,
            role,
            earlier_edit: self.edits[position],
            sampled: sampled.into(),
            rest: Vec3::from(rest.translation).extend(size).into(),
        });
    }
}

fn role_of(effector: &Effector, node: usize) -> u32 {
    if node == effector.end() {
        return LAST_ROLE;
    }
    effector.nodes().iter().position(|&own| own == node).map_or(NO_ROLE, |role| role as u32)
}

fn entry(effector: &Effector, index: usize, steps: std::ops::Range<usize>, size: f32) -> EffectorEntry {
    let (kind, axis, settings) = match effector.mechanism {
        Mechanism::Aim { shares: [first, second], forward, cone } => {
            (kind::LOOK, forward, [first, second, (0.5 * f64::from(cone)).sin() as f32, solving::behind(cone)])
        }
        Mechanism::Limb { is_leg, hinge, home: [x, y, z] } => {
            (if is_leg { kind::GROUND } else { kind::REACH }, hinge, [x, y, z, 0.0])
        }
    };
    let (first_step, end_step) = (steps.start as u32, steps.end as u32);
    EffectorEntry {
        index: index as u32,
        kind,
        first_step,
        end_step,
        axis,
        near: size,
        settings,
        starts_wave: 0,
        unused: [0; 3],
    }
}
