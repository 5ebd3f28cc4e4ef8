//! Choosing the node that carries a clip's root motion.

use std::collections::{BTreeMap, HashMap};

use glam::{DVec3, Vec3};

use crate::model::pose::Poser;
use crate::model::rig::Trunk;
use crate::{Clip, Rig, Target, Track};

/// Movement along the ground of less than this fraction of the skeleton's size is not travel.
const LEAST_TRAVEL: f64 = 0.02;
/// A node or a skeleton is in the running if it has this fraction of what the best has.
const CONTENDING: f64 = 0.25;

impl Clip {
    /// The index of the node that carries root motion in `rig`, if it has one.
    ///
    /// Unless the clip [names it](Self::with_root_node), it is on the trunk of a skeleton that the clip animates: the line of
    /// nodes that have at least half of a skin's joints at or below them. It is the highest that ends up elsewhere along the
    /// ground. If none does, it is the hips or a node above them: the highest that moves along the ground, or else moves at
    /// all, or else turns, or else the top.
    pub fn root_in(&self, rig: &Rig) -> Option<usize> {
        let clip = self.for_rig(rig);
        match clip.root_node() {
            Some(node) => rig.bound_node(node).first().copied(),
            None => Movements::new(&clip, rig).root(),
        }
    }

    /// How far the [root](Self::root_in) goes along the ground from the clip's start to its end, in model space.
    pub fn travel_in(&self, rig: &Rig) -> [f32; 3] {
        let Some(root) = self.root_in(rig).filter(|_| !self.tracks().is_empty()) else { return [0.0; 3] };
        let clip = self.for_rig(rig);
        let poser = Poser::new(rig, &clip);
        let position = |time| {
            let local = |node: usize| rig.nodes()[node].rest().posed(poser.tracks_of(node), time).to_affine();
            rig.lineage(root).fold(DVec3::ZERO, |point, node| local(node).transform_point3(point))
        };
        (position(self.duration()) - position(0.0)).reject_from(Vec3::from(self.up()).as_dvec3()).as_vec3().to_array()
    }
}

/// The tracks of a clip that change, by node.
struct Movements<'a> {
    rig: &'a Rig,
    up: DVec3,
    translations: HashMap<usize, &'a Track>,
    rotations: HashMap<usize, &'a Track>,
}

impl<'a> Movements<'a> {
    fn new(clip: &'a Clip, rig: &'a Rig) -> Self {
        let (mut translations, mut rotations) = (HashMap::new(), HashMap::new());
        for track in clip.tracks() {
            let (tracks, node) = match track.target() {
                Target::Translation(node) => (&mut translations, node),
                Target::Rotation(node) => (&mut rotations, node),
                _ => continue,
            };
            tracks.extend(rig.bound_node(node).first().map(|&node| (node, track)));
        }
        translations.retain(|_, track| track.moves());
        rotations.retain(|_, track| track.moves());
        Self { rig, up: Vec3::from(clip.up()).as_dvec3().normalize(), translations, rotations }
    }

    fn root(&self) -> Option<usize> {
        let trunks = self.rig.trunks();
        let mut counts = BTreeMap::<usize, usize>::new();
        for skeleton in self.translations.keys().chain(self.rotations.keys()).filter_map(|&node| trunks.owners[node]) {
            *counts.entry(skeleton).or_default() += 1;
        }
        // The most animated first. One that is hardly animated, such as a thrown spear's, is not the character.
        let mut animated = Vec::from_iter(counts);
        animated.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let (main, most) = animated.first().copied().unwrap_or_default();
        let mut contenders = animated.iter().filter(|&&(_, count)| count as f64 >= CONTENDING * most as f64);
        let travelling = contenders.find_map(|&(skeleton, _)| {
            let trunk = &trunks.all[skeleton];
            self.highest_going(trunk, &trunk.nodes, |track| track.key_count() - 1..track.key_count())
        });

        let trunk = trunks.all.get(main)?;
        let to_hips = &trunk.nodes[..trunk.to_hips];
        let highest_of =
            |tracks: &HashMap<usize, &Track>| to_hips.iter().copied().find(|node| tracks.contains_key(node));
        travelling
            .or_else(|| self.highest_going(trunk, to_hips, |track| 1..track.key_count()))
            .or_else(|| highest_of(&self.translations))
            .or_else(|| highest_of(&self.rotations))
            .or(trunk.nodes.first().copied())
    }

    /// The highest of `nodes` that goes a fair way along the ground, from its first key to one of `keys`.
    fn highest_going(
        &self,
        trunk: &Trunk,
        nodes: &[usize],
        keys: fn(&Track) -> std::ops::Range<usize>,
    ) -> Option<usize> {
        let distance = |node: usize| {
            let Some(track) = self.translations.get(&node) else { return 0.0 };
            let above =
                self.rig.nodes()[node].parent().map(|parent| self.rig.trunks().rest[parent]).unwrap_or_default();
            let position = |key| above.transform_vector3(Vec3::from_slice(track.value(key)).as_dvec3());
            keys(track)
                .map(|key| (position(key) - position(0)).reject_from_normalized(self.up).length())
                .fold(0.0, f64::max)
        };
        let distances: Vec<_> = nodes.iter().map(|&node| distance(node)).collect();
        let least = (CONTENDING * distances.iter().copied().fold(0.0, f64::max)).max(LEAST_TRAVEL * trunk.size);
        distances.iter().position(|&distance| distance > least).map(|index| nodes[index])
    }
}
