//! A clip's pose in f64, for what is worked out once, while loading.

use glam::{DAffine3, DQuat, DVec3, Quat};

use crate::{Clip, Rig, Target, Track, Transform};

/// A clip's transform tracks, by node.
pub(crate) struct Poser<'a> {
    rig: &'a Rig,
    /// Translation, rotation and scale.
    tracks: Vec<[Option<&'a Track>; 3]>,
}

/// Every node in model space.
#[derive(Clone, Debug)]
pub(crate) struct Pose {
    pub matrices: Vec<DAffine3>,
    /// The product of the local rotations, whatever the scales.
    pub rotations: Vec<DQuat>,
}

impl<'a> Poser<'a> {
    /// The clip's indices must be the rig's.
    pub fn new(rig: &'a Rig, clip: &'a Clip) -> Self {
        let mut tracks = vec![[None; 3]; rig.nodes().len()];
        for track in clip.tracks() {
            let (node, part) = match track.target() {
                Target::Translation(node) => (node, 0),
                Target::Rotation(node) => (node, 1),
                Target::Scale(node) => (node, 2),
                _ => continue,
            };
            if let Some(&node) = rig.bound_node(node).first() {
                tracks[node][part] = Some(track);
            }
        }
        Self { rig, tracks }
    }

    pub fn tracks_of(&self, node: usize) -> [Option<&'a Track>; 3] {
        self.tracks.get(node).copied().unwrap_or_default()
    }

    /// Whether a node has any.
    pub fn is_keyed(&self, node: usize) -> bool {
        self.tracks.get(node).is_some_and(|tracks| tracks.iter().any(Option::is_some))
    }

    /// Whether any of a node's changes.
    pub fn moves(&self, node: usize) -> bool {
        self.tracks.get(node).is_some_and(|tracks| tracks.iter().flatten().any(|track| track.moves()))
    }

    pub fn at(&self, time: f32) -> Pose {
        Pose::new(self.rig, |node| self.rig.nodes()[node].rest().posed(self.tracks[node], time))
    }
}

impl Pose {
    pub fn at_rest(rig: &Rig) -> Self {
        Self::new(rig, |node| rig.nodes()[node].rest())
    }

    pub fn new(rig: &Rig, local: impl Fn(usize) -> Transform) -> Self {
        let locals: Vec<_> = (0..rig.nodes().len()).map(local).collect();
        let mut rotations = vec![DQuat::IDENTITY; locals.len()];
        for &node in rig.order() {
            let above = rig.nodes()[node].parent().map_or(DQuat::IDENTITY, |parent| rotations[parent]);
            rotations[node] = (above * Quat::from_array(locals[node].rotation).as_dquat().normalize()).normalize();
        }
        Self { matrices: rig.model_of(|node| locals[node]), rotations }
    }

    pub fn position(&self, node: usize) -> DVec3 {
        self.matrices[node].translation
    }

    /// The matrix of a node's parent, given as [`Node::parent`](crate::Node::parent) gives it.
    pub fn matrix_of(&self, parent: Option<usize>) -> DAffine3 {
        parent.map_or(DAffine3::IDENTITY, |parent| self.matrices[parent])
    }

    /// Its rotation likewise.
    pub fn rotation_of(&self, parent: Option<usize>) -> DQuat {
        parent.map_or(DQuat::IDENTITY, |parent| self.rotations[parent])
    }

    /// A node's translation and rotation in the space of a parent, which need not be its own.
    pub fn local(&self, node: usize, parent: Option<usize>) -> (DVec3, DQuat) {
        let translation = self.matrix_of(parent).inverse().transform_point3(self.position(node));
        (translation, self.local_rotation(node, parent))
    }

    /// Just the rotation, which needs no matrix inverted.
    pub fn local_rotation(&self, node: usize, parent: Option<usize>) -> DQuat {
        (self.rotation_of(parent).inverse() * self.rotations[node]).normalize()
    }
}

impl Transform {
    /// This, with what tracks of its translation, rotation and scale give in their place.
    pub(crate) fn posed(mut self, tracks: [Option<&Track>; 3], time: f32) -> Self {
        let parts: [&mut [f32]; 3] = [&mut self.translation, &mut self.rotation, &mut self.scale];
        for (track, part) in tracks.into_iter().zip(parts) {
            if let Some(track) = track {
                track.sample(time, part);
            }
        }
        self
    }
}
