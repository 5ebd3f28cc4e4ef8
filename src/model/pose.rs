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
        self.tracks[node]
    }

    pub fn at(&self, time: f32) -> Pose {
        Pose::new(self.rig, |node| self.rig.nodes()[node].rest().posed(self.tracks[node], time))
    }
}

impl Pose {
    pub fn at_rest(rig: &Rig) -> Self {
        Self::new(rig, |node| rig.nodes()[node].rest())
    }

    fn new(rig: &Rig, local: impl Fn(usize) -> Transform) -> Self {
        let locals: Vec<_> = (0..rig.nodes().len()).map(local).collect();
        let mut rotations = vec![DQuat::IDENTITY; locals.len()];
        for &node in rig.order() {
            let above = rig.nodes()[node].parent().map_or(DQuat::IDENTITY, |parent| rotations[parent]);
            rotations[node] = above * Quat::from_array(locals[node].rotation).as_dquat().normalize();
        }
        Self { matrices: rig.model_of(|node| locals[node]), rotations }
    }

    pub fn position(&self, node: usize) -> DVec3 {
        self.matrices[node].translation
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
