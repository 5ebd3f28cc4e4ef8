//! Mirroring a clip from left to right.
//!
//! Each node has a partner: the one with the other side's name, or else itself. At rest, a reflection takes a partner's
//! axes to the node's own, whatever way the rig's author turned them. A key is carried over by that reflection for the node
//! and for its parent. That is linear in the key, so times, interpolation and tangents all stay as they are.

use std::collections::HashMap;

use glam::{DMat3, DQuat, DVec3, Quat, Vec3};

use super::stance::nearest_axis;
use super::words::other_side;
use crate::error::{Place, Result, Within, error};
use crate::model::pose::Pose;
use crate::{Clip, DefaultValue, Event, Rig, Target, Track};

impl Clip {
    /// The clip with left and right exchanged, in its poses, its travel, and the names of its events and morph targets:
    /// `footstep.l` becomes `footstep.r`. Nodes are paired by their names, as `hand.l` is with `hand.r` and `LeftArm` with
    /// `RightArm`. The rig should rest in a pose that is the same on both sides.
    ///
    /// # Errors
    /// If no two of the rig's nodes are such a pair.
    pub fn mirrored(&self, rig: &Rig) -> Result<Self> {
        let clip = self.for_rig(rig);
        let mirror = Mirror::new(rig).within(|| Place::clip(clip.name()))?;
        let event = |event: &Event| {
            let mirrored = Event::new(event.time(), other_side(event.name()).as_deref().unwrap_or(event.name()));
            event.payload().map_or(mirrored.clone(), |payload| mirrored.with_payload(payload))
        };
        let mut mirrored = clip.clone().into_owned();
        mirrored.tracks = clip.tracks().iter().map(|track| mirror.track(track)).collect();
        mirrored.events = Default::default();
        mirrored.made_for(rig).with_events(clip.events().iter().map(event))
    }
}

struct Mirror<'a> {
    rig: &'a Rig,
    rest: Pose,
    partners: Vec<usize>,
    /// Half a turn about the line from right to left. Negated, it is the reflection.
    half_turn: DQuat,
}

/// Nodes whose names pair them beyond doubt come first. Then their ancestors are paired, up to where the two lines meet,
/// and then those children of a pair that have one name or the two sides' names.
fn partners(rig: &Rig) -> Vec<usize> {
    let (nodes, mut partners) = (rig.nodes(), Vec::from_iter(0..rig.nodes().len()));
    let bare = |node: usize| rig.bare_names().strip(nodes[node].name());
    // Some exporters number every name.
    let unnumbered = |node: usize| bare(node).trim_end_matches(|c: char| c.is_ascii_digit());
    for name_of in [&bare as &dyn Fn(usize) -> _, &unnumbered] {
        let mut only = HashMap::new();
        for node in 0..nodes.len() {
            only.entry(name_of(node)).and_modify(|only| *only = None).or_insert(Some(node));
        }
        for node in (0..nodes.len()).filter(|&node| only[name_of(node)].is_some()) {
            // The original CMU names join the side to the word, as in `lfemur`.
            let name = name_of(node);
            let other = other_side(name).or_else(|| name.strip_prefix('l').map(|rest| format!("r{rest}")));
            let Some(other) = other.and_then(|other| *only.get(other.as_str())?) else { continue };
            for (left, right) in rig.lineage(node).zip(rig.lineage(other)) {
                if left == right || partners[left] != left || partners[right] != right {
                    break;
                }
                (partners[left], partners[right]) = (right, left);
            }
        }
    }
    for &node in rig.order() {
        let Some(parent) = nodes[node].parent().filter(|_| partners[node] == node) else { continue };
        let name = other_side(bare(node)).unwrap_or_else(|| bare(node).into());
        let is_free = |&&other: &&usize| nodes[other].parent() == Some(partners[parent]) && partners[other] == other;
        if let Some(&other) = rig
            .bare_names()
            .nodes(&name)
            .iter()
            .find(is_free)
            .filter(|_| name != bare(node) || partners[parent] != parent)
        {
            (partners[node], partners[other]) = (other, node);
        }
    }
    partners
}

impl<'a> Mirror<'a> {
    fn new(rig: &'a Rig) -> Result<Self> {
        let (rest, partners) = (Pose::at_rest(rig), partners(rig));
        let across: DVec3 =
            (0..partners.len()).map(|node| (rest.position(node) - rest.position(partners[node])).abs()).sum();
        let across =
            across.try_normalize().ok_or_else(|| error!(NoSides, "the rig has no left and right nodes to exchange"))?;
        Ok(Self { rig, rest, partners, half_turn: DQuat::from_vec4(nearest_axis(across).extend(0.0)) })
    }

    /// The reflection from a node's axes to its partner's, negated so that it is a rotation.
    fn carry(&self, node: Option<usize>) -> DQuat {
        node.map_or(self.half_turn, |node| {
            self.rest.rotations[self.partners[node]].inverse() * self.half_turn * self.rest.rotations[node]
        })
    }

    fn track(&self, track: &Track) -> Track {
        let Some(&node) = track.target().node().and_then(|node| self.rig.bound_node(node).first().copied()).as_ref()
        else {
            return track.clone();
        };
        let (own, other) = (&self.rig.nodes()[node], &self.rig.nodes()[self.partners[node]]);
        // A prop in one hand has no counterpart in the other, and stays as it is.
        if self.partners[node] == node && self.rig.lineage(node).any(|above| self.partners[above] != above) {
            return track.clone();
        }
        let (above, carry) = (self.carry(own.parent()), self.carry(Some(node)));
        let columns =
            if let Target::Weights(_) = track.target() { other_sides(own.weight_names()) } else { Vec::new() };
        let vector = |numbers: &[f32]| Vec3::from_slice(numbers).as_dvec3();
        let mirrored = |numbers: &[f32], is_tangent: bool| -> Vec<f32> {
            match track.target() {
                Target::Translation(_) => {
                    let (from, to) = (vector(&own.rest().translation), vector(&other.rest().translation));
                    let moved =
                        if is_tangent { -(above * vector(numbers)) } else { to - above * (vector(numbers) - from) };
                    moved.as_vec3().to_array().into()
                }
                Target::Rotation(_) => {
                    // glam's product would assert that a tangent is of unit length.
                    let rotation = Quat::from_slice(numbers).as_dquat();
                    let length = rotation.length();
                    let unit = if length > 0.0 { rotation / length } else { DQuat::IDENTITY };
                    (above * unit * carry.inverse() * length).as_quat().to_array().into()
                }
                Target::Scale(_) => {
                    let axes = DMat3::from_quat(carry).transpose();
                    [axes.x_axis, axes.y_axis, axes.z_axis].map(|row| numbers[row.abs().max_position()]).into()
                }
                Target::Weights(_) if columns.len() == numbers.len() => {
                    columns.iter().map(|&column| numbers[column]).collect()
                }
                _ => numbers.into(),
            }
        };
        let per_key = track.interpolation().values_per_key();
        let rows = track.values().chunks(track.kind().width()).enumerate();
        let mut made = track.with_values(
            track.kind(),
            rows.flat_map(|(row, numbers)| mirrored(numbers, row % per_key != per_key / 2)).collect(),
        );
        let is_alike = !matches!(track.target(), Target::Weights(_)) || own.weights().len() == other.weights().len();
        made.target = track.target().on(if is_alike { self.partners[node] } else { node }.into());
        if let DefaultValue::Given(base) = track.default_value() {
            made.default = DefaultValue::Given(mirrored(base, false));
        }
        made
    }
}

/// For each name, the index of the other side's, or else its own.
fn other_sides(names: &[String]) -> Vec<usize> {
    let indices: HashMap<_, _> = names.iter().zip(0..).collect();
    names
        .iter()
        .zip(0..)
        .map(|(name, own)| other_side(name).and_then(|other| indices.get(&other).copied()).unwrap_or(own))
        .collect()
}
