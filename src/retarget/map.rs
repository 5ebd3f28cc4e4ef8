//! Which of the source's joints each of the target's follows.

use std::collections::{BTreeMap, HashSet};

use super::body::{Body, Limb};
use super::skeleton::Skeleton;
use crate::error::{Place, Result, Within, error};
use crate::model::pose::Pose;
use crate::{NodeRef, Rig};

/// What one of the target's joints follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Link {
    pub source: usize,
    /// Another joint of the source's, and the share of the turn that is taken from that one.
    pub blend: Option<(usize, f64)>,
}

/// By the target's node.
#[derive(Clone, Debug, Default)]
pub(super) struct Map(pub BTreeMap<usize, Link>);

impl Map {
    fn link(&mut self, source: usize, target: usize) {
        self.0.insert(target, Link { source, blend: None });
    }

    /// Pairs two people limb by limb, and then whatever else they share by name, such as a tail or a prop. A joint that lies
    /// above one that is paired already is left out.
    pub fn of_people(skeletons: [&Skeleton; 2], [from, to]: &[Body; 2]) -> Self {
        let mut map = Self::default();
        // Hips with no pelvis below them carry the legs, and so turn as the other's pelvis does.
        let blend = from.pelvis.filter(|_| to.pelvis.is_none()).map(|pelvis| (pelvis, 1.0));
        map.0.insert(to.hips, Link { source: from.hips, blend });
        map.link_each(&from.pelvis, &to.pelvis);
        let bases = skeletons.map(|skeleton| &skeleton.base);
        map.link_chains(bases, [from.hips, to.hips], [&from.spine, &to.spine]);
        map.link_chains(bases, [from.chest(), to.chest()], [&from.neck, &to.neck]);
        for (from, to) in from.limbs().zip(to.limbs()) {
            map.link_limbs(from, to);
        }

        let [from, to] = skeletons;
        let inner_from: HashSet<_> = map.0.values().flat_map(|link| from.tree.lineage(link.source)).collect();
        let inner_to: HashSet<_> = map.0.keys().flat_map(|&joint| to.tree.lineage(joint)).collect();
        map.add_namesakes(&from.rig, &to.rig, |own, other| {
            !inner_from.contains(&own) && !inner_to.contains(&other) && !to.twins.contains(&other)
        });
        map
    }

    fn link_each<'a>(&mut self, from: impl IntoIterator<Item = &'a usize>, to: impl IntoIterator<Item = &'a usize>) {
        for (&source, &target) in from.into_iter().zip(to) {
            self.link(source, target);
        }
    }

    fn link_limbs(&mut self, from: &Limb, to: &Limb) {
        self.link_each(&from.base, &to.base);
        self.link_each(&from.joints, &to.joints);
        self.link_each(&from.hand, &to.hand);
        if let (Some(hand), None) = (from.hand, to.hand) {
            self.0.insert(to.joints[2], Link { source: from.joints[2], blend: Some((hand, 1.0)) });
        }
        for (from, to) in from.digits.iter().zip(&to.digits) {
            self.link_each(&from.in_palm, &to.in_palm);
            self.link_each(&from.joints, &to.joints);
        }
        for (from, to) in from.segments.iter().zip(&to.segments).filter(|(from, to)| from.len() == to.len()) {
            self.link_each(from, to);
        }
        // The elbow bends about the axes of the joint just above it, so the upper arm must have all of that one's roll.
        if from.segments[0].len() != to.segments[0].len() {
            self.0.insert(to.joints[0], Link { source: from.joints[0], blend: Some((from.above_middle(), 1.0)) });
        }
    }

    /// Links two lines of joints that start after `bases` and end at the same point of the body. With as many joints
    /// each, they go one to one. Otherwise each of the target's turns as the source does that far along.
    fn link_chains(&mut self, poses: [&Pose; 2], bases: [usize; 2], chains: [&[usize]; 2]) {
        let [from, to] = chains;
        if from.len() == to.len() || from.is_empty() {
            return self.link_each(from, to);
        }
        let [from_fractions, to_fractions] = [0, 1].map(|side| fractions(poses[side], bases[side], chains[side]));
        for (&target, fraction) in to.iter().zip(to_fractions) {
            let next = from_fractions.partition_point(|&passed| passed < fraction).min(from.len() - 1);
            let (before, start) =
                next.checked_sub(1).map_or((bases[0], 0.0), |before| (from[before], from_fractions[before]));
            let share = (from_fractions[next] - fraction) / (from_fractions[next] - start);
            self.0.insert(target, Link { source: from[next], blend: (share > 0.0).then_some((before, share)) });
        }
    }

    /// Links the joints that are still free and have one name, or one bone in the two rigs' VRM tables. `is_wanted`
    /// is given the source's and the target's.
    pub fn add_namesakes(&mut self, from: &Rig, to: &Rig, is_wanted: impl Fn(usize, usize) -> bool) {
        let by_table =
            from.humanoid_bones().iter().filter_map(|(bone, source)| Some((*source, to.humanoid_bone(bone)?)));
        let by_name = (0..from.nodes().len()).filter_map(|source| match to.counterpart(from, source) {
            NodeRef::Index(target) => Some((source, target)),
            _ => None,
        });
        let mut used: HashSet<_> = self.0.values().map(|link| link.source).collect();
        for (source, target) in by_table.chain(by_name) {
            if is_wanted(source, target) && !self.0.contains_key(&target) && used.insert(source) {
                self.link(source, target);
            }
        }
    }

    /// The user's word is last. A source joint leaves whatever it drove before. It returns the joints that are to drive nothing.
    pub fn correct(&mut self, from: &Rig, to: &Rig, corrections: &[(String, Option<String>)]) -> Result<Vec<usize>> {
        let in_source = |name| find_joint(from, name).within(|| Place::part("the clips' rig"));
        let in_target = |name| find_joint(to, name).within(|| Place::part("the character"));
        // Every old link goes before any new one is made, so that one joint of the source can drive several.
        let (mut wanted, mut left_out) = (Vec::new(), Vec::new());
        for (source, target) in corrections {
            let source = in_source(source)?;
            self.0.retain(|_, link| link.source != source);
            match target {
                Some(target) => wanted.push((source, target)),
                None => left_out.push(source),
            }
        }
        for (source, target) in wanted {
            self.link(source, in_target(target)?);
        }
        Ok(left_out)
    }

    pub fn source_of(&self, target: usize) -> Option<usize> {
        self.0.get(&target).map(|link| link.source)
    }
}

/// The one node that a name or a path finds.
fn find_joint(rig: &Rig, name: &str) -> Result<usize> {
    match rig.bound_node(&name.into())[..] {
        // This gives the error, with the nearest names.
        [] => rig.find(name),
        [node] => Ok(node),
        ref several => Err(error!(AmbiguousName, "{} nodes are named {name:?}; give a path", several.len())),
    }
}

/// How far along a line of joints each is, up to 1. Bones of no length count alike.
fn fractions(rest: &Pose, base: usize, chain: &[usize]) -> Vec<f64> {
    let (mut before, mut along) = (base, 0.0);
    let advance = |&joint: &usize| {
        along += rest.position(std::mem::replace(&mut before, joint)).distance(rest.position(joint))
            + f64::from(f32::MIN_POSITIVE);
        along
    };
    let lengths: Vec<_> = chain.iter().map(advance).collect();
    lengths.iter().map(|length| length / along).collect()
}
