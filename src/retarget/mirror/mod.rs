//! Mirroring a clip from left to right.
//!
//! Each node has a [partner](partners). In a pose that is the same on both sides, a reflection takes a partner's axes to the
//! node's own, whatever way the rig's author turned them. A key is carried over by that reflection for the node and for its
//! parent. That is linear in the key, so times, interpolation and tangents all stay as they are.
//!
//! The *symmetric pose* is the rig's base pose, or a person's neutral pose if they were not modelled in that.

mod partners;

use std::collections::HashMap;

use glam::{DMat3, DQuat, DVec3, Quat, Vec3};

use super::axes::{nearest_axis, right_turns};
use super::neutral::{self, Evidence};
use super::people::DOUBT_OF_AXES;
use super::skeleton::Skeleton;
use super::stance::{Stance, glances};
use super::words::other_side;
use crate::error::{Place, Result, Within, error};
use crate::model::pose::{Pose, Poser};
use crate::{Clip, DefaultValue, Event, Interpolation, Kind, Rig, Target, Track};

/// Two sides that rest within this many radians of each other's reflection need no track to make up for it.
const SAME_ROTATION: f32 = 0.01;

impl Clip {
    /// The clip with left and right exchanged, in its poses, its travel, and the names of its events and morph targets:
    /// `footstep.l` becomes `footstep.r`. Nodes are paired by a VRM table, by their names, as `hand.l` is with `hand.r` and
    /// `LeftArm` with `RightArm`, or else by the rig's shape.
    ///
    /// # Errors
    /// If no two of the rig's nodes are such a pair, or the clip cannot be fitted to the rig.
    pub fn mirrored(&self, rig: &Rig) -> Result<Self> {
        let clip = self.try_for_rig(rig)?;
        let poser = Poser::new(rig, &clip);
        let mirror = Mirror::new(rig, &poser, clip.duration()).within(|| Place::clip(clip.name()))?;
        let event = |event: &Event| {
            let mirrored = Event::new(event.time(), other_side(event.name()).as_deref().unwrap_or(event.name()));
            event.payload().map_or(mirrored.clone(), |payload| mirrored.with_payload(payload))
        };
        let mut mirrored = clip.clone().into_owned();
        mirrored.tracks = clip.tracks().iter().map(|track| mirror.track(track)).collect();
        mirrored.tracks.extend(mirror.uneven_rests(&poser)?);
        mirrored.events = Default::default();
        mirrored.made_for(rig).with_events(clip.events().iter().map(event))
    }
}

struct Mirror<'a> {
    rig: &'a Rig,
    partners: Vec<usize>,
    /// Half a turn about the line from right to left. Negated, it is the reflection.
    half_turn: DQuat,
    /// For each node, the reflection from its axes to its partner's, negated so that it is a rotation.
    carries: Vec<DQuat>,
    /// For each node, the translation that mirrors to its partner's.
    origins: Vec<DVec3>,
}

impl<'a> Mirror<'a> {
    fn new(rig: &'a Rig, poser: &Poser<'_>, duration: f32) -> Result<Self> {
        let skeleton = Skeleton::new(rig);
        let partners = partners::find(&skeleton);
        let across = partners::axis_across(&skeleton, &partners);
        let across = across.ok_or_else(|| error!(NoSides, "the rig has no left and right nodes to exchange"))?;
        let nodes = 0..partners.len();
        let mut origins =
            Vec::from_iter(nodes.clone().map(|node| skeleton.base.local(node, rig.nodes()[node].parent()).0));
        let carries_in = |pose: &Pose, half_turn: DQuat| {
            Vec::from_iter(
                nodes.clone().map(|node| pose.rotations[partners[node]].inverse() * half_turn * pose.rotations[node]),
            )
        };

        let Some(body) = skeleton.body.as_ref().ok().filter(|body| !body.is_modelled_in(&skeleton.base)) else {
            let half_turn = DQuat::from_vec4(across.extend(0.0));
            return Ok(Self { rig, carries: carries_in(&skeleton.base, half_turn), partners, half_turn, origins });
        };
        let glances = glances(&skeleton, poser, duration);
        let stance = Stance::of_clip(body, &skeleton, &glances, |_| 0.0);
        let neutral =
            neutral::pose(Evidence { skeleton: &skeleton, body, stance, glances: &glances, compares_knuckles: true });
        let half_turn = DQuat::from_vec4(nearest_axis(stance.frame * DVec3::X).extend(0.0));
        // Such a pose is only roughly symmetric. But nearly every rig's axes are each other's reflection, in some order.
        let squared = |carry: DQuat| {
            let nearest = right_turns().min_by(|a, b| a.angle_between(carry).total_cmp(&b.angle_between(carry)));
            nearest.filter(|nearest| nearest.angle_between(carry) < DOUBT_OF_AXES).unwrap_or(carry)
        };
        let mut carries =
            Vec::from_iter(carries_in(&neutral::turned(&neutral, stance.frame), half_turn).into_iter().map(squared));
        // Nor does it say where the middle is, so that is taken to go through the origin.
        let at_rest = carries_in(&skeleton.base, half_turn);
        for node in rig.lineage(body.hips) {
            origins[node] = DVec3::ZERO;
            if node != body.hips {
                carries[node] = squared(at_rest[node]);
            }
        }
        Ok(Self { rig, partners, half_turn, carries, origins })
    }

    fn carry(&self, node: Option<usize>) -> DQuat {
        node.map_or(self.half_turn, |node| self.carries[node])
    }

    /// A joint with no track shows its rest rotation, so its partner must show the reflection of that. These are the tracks
    /// for those that rest otherwise, among the joints that the clip has a bearing on.
    fn uneven_rests(&self, poser: &Poser<'_>) -> Result<Vec<Track>> {
        let mut tracks = Vec::new();
        for (node, &partner) in self.partners.iter().enumerate().filter(|&(node, _)| poser.tracks_of(node)[1].is_none())
        {
            let rest = self.rig.nodes()[node].rest().rotation;
            let held = self.track(&Track::new(
                Target::Rotation(node.into()),
                Kind::Quaternion,
                Interpolation::Linear,
                [0.0],
                rest,
            )?);
            let is_posed = poser.is_keyed(partner) || self.rig.lineage(node).any(|above| poser.is_keyed(above));
            let partners_rest = Quat::from_array(self.rig.nodes()[partner].rest().rotation);
            if is_posed && Quat::from_slice(held.values()).normalize().angle_between(partners_rest) > SAME_ROTATION {
                tracks.push(held);
            }
        }
        Ok(tracks)
    }

    fn track(&self, track: &Track) -> Track {
        let Some(node) = self.rig.node_of(track.target()) else {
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
                    let (from, to) = (self.origins[node], self.origins[self.partners[node]]);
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
