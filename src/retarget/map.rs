//! Which of the source's joints each of the target's follows.

use std::collections::{BTreeMap, HashSet};

use super::body::{Body, Limb};
use crate::error::{Result, Within, ensure};
use crate::model::pose::Pose;
use crate::{NodeRef, Rig};

/// What one of the target's joints follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Link {
    pub source: usize,
    /// In a spine of more joints than the source's: the source's joint before that one, and its share.
    pub blend: Option<(usize, f64)>,
}

/// By the target's node.
#[derive(Clone, Debug, Default)]
pub(super) struct Map(pub BTreeMap<usize, Link>);

impl Map {
    fn link(&mut self, source: usize, target: usize) {
        self.0.insert(target, Link { source, blend: None });
    }

    pub fn of_bodies(rigs: [&Rig; 2], [from, to]: [&Body; 2]) -> Self {
        let (mut map, rests) = (Self::default(), rigs.map(Pose::at_rest));
        map.link(from.hips, to.hips);
        if let Some((source, target)) = from.pelvis.zip(to.pelvis) {
            map.link(source, target);
        }
        let chests = [from, to].map(|body| body.spine.last().copied().unwrap_or(body.hips));
        map.link_chains(&rests, [from.hips, to.hips], [&from.spine, &to.spine]);
        map.link_chains(&rests, chests, [&from.neck, &to.neck]);
        for (from, to) in from.arms.iter().zip(&to.arms).chain(from.legs.iter().zip(&to.legs)) {
            map.link_limbs(from, to);
        }
        map
    }

    fn link_limbs(&mut self, from: &Limb, to: &Limb) {
        let digits = from.digits.iter().zip(&to.digits).flat_map(|(from, to)| from.iter().zip(to));
        for (&source, &target) in from.base.iter().zip(&to.base).chain(from.joints.iter().zip(&to.joints)).chain(digits)
        {
            self.link(source, target);
        }
    }

    /// Links two lines of joints that start after `bases` and end at the same place in the body. With as many joints
    /// each, they go one to one. Otherwise each of the target's turns as the source does that far along.
    fn link_chains(&mut self, rests: &[Pose; 2], bases: [usize; 2], chains: [&[usize]; 2]) {
        let [from, to] = chains;
        if from.len() == to.len() || from.is_empty() {
            from.iter().zip(to).for_each(|(&source, &target)| self.link(source, target));
            return;
        }
        let [from_places, to_places] = [0, 1].map(|side| fractions(&rests[side], bases[side], chains[side]));
        for (&target, place) in to.iter().zip(to_places) {
            let next = from_places.partition_point(|&passed| passed < place).min(from.len() - 1);
            let (before, start) =
                next.checked_sub(1).map_or((bases[0], 0.0), |before| (from[before], from_places[before]));
            let share = (from_places[next] - place) / (from_places[next] - start);
            self.0.insert(target, Link { source: from[next], blend: (share > 0.0).then_some((before, share)) });
        }
    }

    /// Links the joints that are still free and have one name, or one place in the two rigs' VRM tables. `is_wanted`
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

    /// The user's word is last. A source joint leaves whatever it drove before.
    pub fn correct(&mut self, from: &Rig, to: &Rig, corrections: &[(String, Option<String>)]) -> Result<()> {
        let find = |rig: &Rig, name: &str| {
            let found = rig.bound_node(&name.into()).into_owned();
            ensure!(found.len() < 2, Invalid, "{} nodes are named {name:?}; give a path", found.len());
            found.first().map_or_else(|| rig.find(name), |&node| Ok(node))
        };
        let mut pairs = Vec::new();
        for (source, target) in corrections {
            let source = find(from, source).within(|| "the joint map: the clips' rig")?;
            self.0.retain(|_, link| link.source != source);
            pairs.extend(
                target.as_ref().map(|target| Ok((source, find(to, target).within(|| "the joint map: the character")?))),
            );
        }
        pairs.into_iter().try_for_each(|pair: Result<_>| pair.map(|(source, target)| self.link(source, target)))
    }

    pub fn source_of(&self, target: usize) -> Option<usize> {
        self.0.get(&target).map(|link| link.source)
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
