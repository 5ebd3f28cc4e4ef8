//! The few poses in which a character's levels are measured.
//!
//! A level is made at rest, and strays most where the skin is deformed most. So every clip is played through, and for each
//! corner of each joint's box, the moment is noted at which the joint has moved it furthest from where the joint above would
//! have it. For a morph target or a prop, it is the moment of its greatest weight or scale. Each one's most extreme moment is
//! taken before any one's second. Clips may be added later, so the joints that none bends are bent about each axis in turn.

use std::collections::BTreeSet;

use glam::{Affine3A, BVec3, Quat, Vec3, Vec3A};

use crate::mesh::Mesh;
use crate::model::pose::Poser;
use crate::sorting::Order;
use crate::{Character, Clip, Rig, Target, Transform, to_mat4};

const MOMENTS_PER_SECOND: f32 = 30.0;
/// These bound the work: the nodes in all the moments that are looked at, and the vertices in all the poses that are kept.
const MOST_NODES: usize = 1 << 18;
const MOST_VERTICES: usize = 1 << 22;
const MOST_POSES: usize = 64;
/// A game may set weights that no clip does, so this many of the largest morph targets get a pose each.
const MORPHS_AT_REST: usize = 8;
/// How many radians a joint is bent by, if no clip bends it.
const TRIAL_BEND: f32 = 1.0;

#[derive(Clone)]
pub(super) struct Pose {
    model: Vec<Affine3A>,
    palette: Vec<Affine3A>,
    weights: Vec<f32>,
}

impl Pose {
    pub fn at_rest(rig: &Rig) -> Self {
        Self::of_locals(rig, |node| rig.nodes()[node].rest())
    }

    /// At rest, but for some nodes that are turned about an axis of their own.
    fn bent(rig: &Rig, nodes: &BTreeSet<usize>, axis: Vec3) -> Self {
        Self::of_locals(rig, |node| {
            let mut local = rig.nodes()[node].rest();
            if nodes.contains(&node) {
                local.rotation = (Quat::from_array(local.rotation) * Quat::from_axis_angle(axis, TRIAL_BEND)).into();
            }
            local
        })
    }

    /// With the morph weights at rest.
    fn of_locals(rig: &Rig, local: impl Fn(usize) -> Transform) -> Self {
        let model = rig.model_of(local);
        let model = Vec::from_iter(model.iter().map(|matrix| matrix.as_affine3a()));
        let palette = rig.joints().map(|(node, bind)| model[node] * Affine3A::from_mat4(to_mat4(bind))).collect();
        Self { model, palette, weights: rig.nodes().iter().flat_map(|node| node.weights()).copied().collect() }
    }

    fn new(rig: &Rig, clip: &Clip, poser: &Poser, time: f32) -> Self {
        let mut pose = Self::of_locals(rig, |node| rig.nodes()[node].rest().posed(poser.tracks_of(node), time));
        for track in clip.tracks() {
            let Target::Weights(node) = track.target() else { continue };
            let ranges = rig.bound_node(node).iter().map(|&node| rig.weight_range(node)).collect::<Vec<_>>();
            for range in ranges.into_iter().filter(|range| range.len() == track.kind().width()) {
                track.sample(time, &mut pose.weights[range]);
            }
        }
        pose
    }

    /// The same pose, with each joint that a level lacks moved as its stand-in is.
    pub fn at_level(&self, stand_ins: &[[u16; Rig::MAX_LEVELS]], level: usize) -> Self {
        let palette = stand_ins.iter().map(|stand_ins| self.palette[usize::from(stand_ins[level])]).collect();
        Self { palette, ..self.clone() }
    }

    pub fn vertices(&self, rig: &Rig, mesh: &Mesh) -> impl Iterator<Item = Vec3A> {
        (0..mesh.positions.len()).map(|vertex| self.vertex(rig, mesh, vertex))
    }

    /// Where a vertex is drawn. One that is not finite is put at the origin.
    pub fn vertex(&self, rig: &Rig, mesh: &Mesh, vertex: usize) -> Vec3A {
        let mut rest = Vec3A::from(mesh.positions[vertex]);
        for (morph, &weight) in mesh.morphs.iter().zip(&self.weights[rig.weight_range(mesh.node)]) {
            rest += morph.positions.get(vertex).map_or(Vec3A::ZERO, |&by| weight * Vec3A::from(by));
        }
        let mut point = Vec3A::ZERO;
        if let Some(skinning) = &mesh.skinning {
            let palette = &self.palette[rig.joint_range(skinning.skin)];
            for (joint, weight) in skinning.influences(vertex) {
                point += weight * palette[usize::from(joint)].transform_point3a(rest);
            }
        } else {
            point = self.model[mesh.node].transform_point3a(rest);
        }
        if point.is_finite() { point } else { Vec3A::ZERO }
    }
}

/// A number by which one pose is more extreme than another.
enum Gauge {
    /// How far apart a joint and the one above it put a point of the bind pose.
    Bend {
        joint: usize,
        above: usize,
        point: Vec3,
    },
    Scale {
        node: usize,
    },
    Weight {
        index: usize,
    },
}

impl Gauge {
    /// Those of each joint, prop and morph target.
    fn groups(character: &Character) -> Vec<Vec<Self>> {
        let (rig, mut groups) = (&character.rig, Vec::new());
        for (index, skin) in rig.skins().iter().enumerate() {
            let (first, nearest) = (rig.joint_range(index).start, rig.nearest_joints(skin, |_| true));
            for (joint, (&node, bind)) in skin.joints().iter().zip(skin.inverse_binds()).enumerate() {
                let Some(bounds) = rig.node_box(node) else { continue };
                let Some(above) = rig.nodes()[node].parent().and_then(|parent| nearest[parent]) else {
                    groups.push(vec![Self::Scale { node }]);
                    continue;
                };
                let to_bind_pose = to_mat4(bind).inverse();
                let bend = |corner: u8| {
                    let is_max = BVec3::from([1, 2, 4].map(|axis| corner & axis != 0));
                    let point =
                        to_bind_pose.transform_point3(Vec3::select(is_max, bounds.max.into(), bounds.min.into()));
                    Self::Bend { joint: first + joint, above: first + above, point }
                };
                groups.push((0..8).map(bend).collect());
            }
        }
        groups.extend(character.prop_nodes().into_iter().map(|node| vec![Self::Scale { node }]));
        groups.extend((0..rig.weight_count()).map(|index| vec![Self::Weight { index }]));
        groups
    }

    fn read(&self, pose: &Pose) -> f32 {
        match *self {
            Self::Bend { joint, above, point } => {
                pose.palette[joint].transform_point3(point).distance(pose.palette[above].transform_point3(point))
            }
            Self::Scale { node } => pose.model[node].matrix3.determinant().abs(),
            Self::Weight { index } => pose.weights[index].abs(),
        }
    }
}

/// The rest pose, and then the most extreme ones. The clips must have the rig's indices.
pub(super) fn extremes(character: &Character) -> Vec<Pose> {
    /// A reading must be this much more than an earlier one to count as more than its rounding.
    const CLEARLY_MORE: f32 = 1.01;
    let Character { rig, clips, meshes, .. } = character;
    let (rest, groups) = (Pose::at_rest(rig), Gauge::groups(character));
    // For each gauge, its highest reading, and the clip and the time of that.
    let at_rest = |group: &Vec<Gauge>| Vec::from_iter(group.iter().map(|gauge| (gauge.read(&rest), None)));
    let mut highest = Vec::from_iter(groups.iter().map(at_rest));

    let most_moments = (MOST_NODES / (rig.nodes().len() + rig.joint_count() + rig.weight_count()).max(1)).max(2);
    let most_steps = (most_moments / clips.len().max(1)).max(1);
    for (index, clip) in clips.iter().enumerate().step_by(clips.len().div_ceil(most_moments).max(1)) {
        let poser = Poser::new(rig, clip);
        let steps = ((clip.duration() * MOMENTS_PER_SECOND).ceil() as usize).clamp(1, most_steps);
        for time in (0..=steps).map(|step| clip.duration() * step as f32 / steps as f32) {
            let pose = Pose::new(rig, clip, &poser, time);
            for (gauge, highest) in groups.iter().flatten().zip(highest.iter_mut().flatten()) {
                let reading = gauge.read(&pose);
                if reading > CLEARLY_MORE * highest.0 {
                    *highest = (reading, Some((index, time)));
                }
            }
        }
    }

    let unbent = unbent_nodes(rig, clips);
    let bent = Vec3::AXES.into_iter().filter(|_| !unbent.is_empty()).map(|axis| Pose::bent(rig, &unbent, axis));

    let vertices: usize = meshes.iter().map(|mesh| mesh.positions.len()).sum();
    let most_poses = (MOST_VERTICES / vertices.max(1)).clamp(2, MOST_POSES);
    highest.iter_mut().for_each(|group| group.order_by(|a, b| b.0.total_cmp(&a.0)));
    highest.order_by(|a, b| b[0].0.total_cmp(&a[0].0));
    let mut moments = Vec::new();
    for moment in (0..8).flat_map(|rank| highest.iter().filter_map(move |group| group.get(rank)?.1)) {
        if moments.len() < most_poses && !moments.contains(&moment) {
            moments.push(moment);
        }
    }
    let pose_at = |(clip, time): (usize, f32)| Pose::new(rig, &clips[clip], &Poser::new(rig, &clips[clip]), time);
    let morphed = largest_morphs(rig, meshes).into_iter().take(MORPHS_AT_REST.min(most_poses)).map(|weight| {
        let mut pose = rest.clone();
        pose.weights[weight] = 1.0;
        pose
    });
    [rest.clone()].into_iter().chain(moments.into_iter().map(pose_at)).chain(morphed).chain(bent).collect()
}

/// The joints under another whose rotation is the same at every key of every clip as it is at rest.
fn unbent_nodes(rig: &Rig, clips: &[Clip]) -> BTreeSet<usize> {
    /// The cosine of half of a degree.
    const SAME: f32 = 0.99996;
    let mut unbent = BTreeSet::new();
    for skin in rig.skins() {
        let nearest = rig.nearest_joints(skin, |_| true);
        let is_under_another =
            |&node: &usize| rig.nodes()[node].parent().is_some_and(|parent| nearest[parent].is_some());
        unbent.extend(
            skin.joints().iter().copied().filter(is_under_another).filter(|&node| rig.node_box(node).is_some()),
        );
    }
    for track in clips.iter().flat_map(Clip::tracks) {
        let Target::Rotation(node) = track.target() else { continue };
        for &node in rig.bound_node(node).iter() {
            let rest = Quat::from_array(rig.nodes()[node].rest().rotation);
            let differs = |key: usize| Quat::from_slice(track.value(key)).dot(rest).abs() < SAME;
            if unbent.contains(&node) && (0..track.key_count()).any(differs) {
                unbent.remove(&node);
            }
        }
    }
    unbent
}

/// The weights that move a vertex, by how far.
fn largest_morphs(rig: &Rig, meshes: &[Mesh]) -> Vec<usize> {
    let mut reaches = vec![0.0f32; rig.weight_count()];
    for mesh in meshes {
        for (morph, reach) in mesh.morphs.iter().zip(&mut reaches[rig.weight_range(mesh.node)]) {
            *reach = morph.positions.iter().map(|&by| Vec3::from(by).length()).fold(*reach, f32::max);
        }
    }
    let mut weights = Vec::from_iter((0..reaches.len()).filter(|&weight| reaches[weight] > 0.0));
    weights.order_by(|&a, &b| reaches[b].total_cmp(&reaches[a]));
    weights
}
