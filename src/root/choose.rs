//! Choosing the node that carries a clip's root motion.
//!
//! The root is on the *trunk* of a skeleton that the clip animates: the line of nodes that have at least half of a skin's
//! joints at or below them. A node *travels* if it ends the clip elsewhere along the ground. Taken alone, a clip's root is
//! the highest node that travels. If none does, it is the highest node down to the hips that moves along the ground, or else
//! moves at all, or else turns, or else the hips.
//!
//! Clips that lead into each other need the same root, or the character jumps between them. So the clips of an asset
//! *share* one, whichever of its files they come from.
//! It is the highest node on which any of them travels: where the author has moved a root bone, what the hips do under
//! it belongs to the pose. But a *cycle*, which ends in the pose that it starts in, would snap back if its travel were left
//! in the pose. So the shared root is never above a node on which a cycle travels.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use glam::{DVec3, Quat, Vec3};

use crate::model::pose::Poser;
use crate::model::rig::Trunk;
use crate::sorting::Order;
use crate::{Clip, Rig, Target, Track};

/// Movement along the ground of less than this fraction of the skeleton's size is not travel.
const LEAST_TRAVEL: f64 = 0.02;
/// A node or a skeleton is in the running if it has this fraction of what the best has.
const CONTENDING: f64 = 0.25;
/// A cycle's joints end within this many radians of where they start. Some exporters leave out a loop's last frame.
const WIDEST_SEAM: f32 = 0.35;

impl Clip {
    /// The index of the node that carries root motion in `rig`, if it has one.
    ///
    /// Unless the clip [names it](Self::with_root_node), it is the one that it shares with the other clips of its asset. For
    /// a clip that was made in code, it is the highest node that travels, and for one that stays on the spot, the hips or a
    /// moving node above them.
    pub fn root_in(&self, rig: &Rig) -> Option<usize> {
        let clip = self.for_rig(rig);
        match clip.root_node() {
            Some(node) => rig.bound_node(node).first().copied(),
            None => {
                let shared = clip.shared_root.as_ref().and_then(|node| rig.bound_node(node).first().copied());
                shared.or_else(|| clip.own_root(rig))
            }
        }
    }

    /// The root that it would have if it shared none and named none. Its indices must be `rig`'s.
    pub(crate) fn own_root(&self, rig: &Rig) -> Option<usize> {
        Movements::new(self, rig).root().map(|root| root.node(rig))
    }

    fn share_root(&mut self, rig: &Rig, node: usize) {
        // For a clip that remembers no rig, or another one, only a name can hold.
        let has_its_indices = self.origin.as_ref().is_some_and(|origin| Arc::ptr_eq(origin, rig.skeleton()));
        self.shared_root = Some(if has_its_indices { node.into() } else { rig.reference_to(node) });
    }

    /// Whether every node but `root` and its ancestors ends turned as it started. Its indices must be `rig`'s.
    pub(crate) fn is_cycle(&self, rig: &Rig, root: usize) -> bool {
        let closes = |track: &Track| {
            let [first, last] = [0, track.key_count() - 1].map(|key| Quat::from_slice(track.value(key)).normalize());
            first.angle_between(last) <= WIDEST_SEAM
        };
        let rotations = Movements::new(self, rig).rotations;
        let lineage: HashSet<_> = rig.lineage(root).collect();
        rotations.iter().all(|(node, track)| lineage.contains(node) || closes(track))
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

/// What the clips of an asset so far would choose, by skeleton.
#[derive(Clone, Debug, Default)]
pub(crate) struct SharedRoots(BTreeMap<usize, Votes>);

#[cfg_attr(not(feature = "import"), expect(dead_code))]
impl SharedRoots {
    /// Counts some more clips in, and gives each its skeleton's root, unless it names its own.
    pub fn share(&mut self, rig: &Rig, clips: &mut [Clip]) {
        let vote = |clip: &Clip| {
            let chooses = clip.root_node().is_none() && !clip.tracks().is_empty();
            let clip = chooses.then(|| clip.for_rig(rig))?;
            let own = Movements::new(&clip, rig).root()?;
            let is_travelling_cycle = own.travels && clip.is_cycle(rig, own.node(rig));
            self.0.entry(own.skeleton).or_default().count(&own, is_travelling_cycle);
            Some(own.skeleton)
        };
        let skeletons: Vec<_> = clips.iter().map(vote).collect();
        for (clip, skeleton) in clips.iter_mut().zip(skeletons) {
            if let Some(skeleton) = skeleton {
                clip.share_root(rig, self.node(rig, skeleton));
            }
        }
    }

    /// Gives the present roots to clips that got theirs from `earlier`.
    pub fn revise(&self, earlier: &Self, rig: &Rig, clips: &mut [Clip]) {
        for &skeleton in earlier.0.keys() {
            let (old, new) = (earlier.node(rig, skeleton), self.node(rig, skeleton));
            if old == new {
                continue;
            }
            for clip in clips.iter_mut() {
                if clip.shared_root.as_ref().is_some_and(|root| rig.bound_node(root).first() == Some(&old)) {
                    clip.share_root(rig, new);
                }
            }
        }
    }

    fn node(&self, rig: &Rig, skeleton: usize) -> usize {
        rig.trunks().all[skeleton].nodes[self.0[&skeleton].depth()]
    }
}

/// What a skeleton's clips would each choose, as depths on its trunk.
#[derive(Clone, Debug, Default)]
struct Votes {
    highest_travelling: Option<usize>,
    lowest_travelling_cycle: usize,
    lowest: usize,
}

impl Votes {
    fn count(&mut self, root: &Root, is_travelling_cycle: bool) {
        self.lowest = self.lowest.max(root.depth);
        if root.travels {
            self.highest_travelling = Some(self.highest_travelling.map_or(root.depth, |depth| depth.min(root.depth)));
        }
        if is_travelling_cycle {
            self.lowest_travelling_cycle = self.lowest_travelling_cycle.max(root.depth);
        }
    }

    /// Where nothing travels it is the lowest, whose path has the movement of all above it.
    fn depth(&self) -> usize {
        self.highest_travelling.map_or(self.lowest, |highest| highest.max(self.lowest_travelling_cycle))
    }
}

/// The root of one clip, taken alone.
struct Root {
    skeleton: usize,
    /// How far down the skeleton's trunk it is.
    depth: usize,
    travels: bool,
}

impl Root {
    fn node(&self, rig: &Rig) -> usize {
        rig.trunks().all[self.skeleton].nodes[self.depth]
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

    fn root(&self) -> Option<Root> {
        let trunks = self.rig.trunks();
        let mut counts = BTreeMap::<usize, usize>::new();
        for skeleton in self.translations.keys().chain(self.rotations.keys()).filter_map(|&node| trunks.owners[node]) {
            *counts.entry(skeleton).or_default() += 1;
        }
        // The most animated first. One that is hardly animated, such as a thrown spear's, is not the character.
        let mut animated = Vec::from_iter(counts);
        animated.order_by_key(|&(_, count)| std::cmp::Reverse(count));
        let (main, most) = animated.first().copied().unwrap_or_default();
        let mut contenders = animated.iter().filter(|&&(_, count)| count as f64 >= CONTENDING * most as f64);
        let travelling = contenders.find_map(|&(skeleton, _)| {
            let trunk = &trunks.all[skeleton];
            let depth = self.highest_going(trunk, &trunk.nodes, |track| track.key_count() - 1..track.key_count())?;
            Some(Root { skeleton, depth, travels: true })
        });
        if travelling.is_some() {
            return travelling;
        }

        let trunk = trunks.all.get(main).filter(|trunk| !trunk.nodes.is_empty())?;
        let to_hips = trunk.down_to_hips();
        let highest_of = |tracks: &HashMap<usize, &Track>| to_hips.iter().position(|node| tracks.contains_key(node));
        let depth = self
            .highest_going(trunk, to_hips, |track| 1..track.key_count())
            .or_else(|| highest_of(&self.translations))
            .or_else(|| highest_of(&self.rotations))
            .or(trunk.hips);
        Some(Root { skeleton: main, depth: depth.unwrap_or(0), travels: false })
    }

    /// The depth of the highest of `nodes` that goes a fair way along the ground, from its first key to one of `keys`.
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
        distances.iter().position(|&distance| distance > least)
    }
}
