//! Finding a person in a rig.
//!
//! Only five joints need be known: the hands, the feet and the head. They come from a VRM table, or from names, which agree
//! on those five in all the usual conventions, or else from how the skeleton branches. The hierarchy gives the rest: the hips are
//! where the legs meet, the chest is where the arms do, and a limb is the joints on the way down to its end.

use super::branches::{self, Ends};
use super::words::{Side, Words};
use crate::Rig;
use crate::model::pose::Pose;

/// A joint with one of these words is a control or an attachment, and no part of the body.
const CONTROLS: [&str; 12] =
    ["ik", "fk", "control", "ctrl", "target", "pole", "mch", "org", "slot", "end", "nub", "leaf"];
/// One with one of these lies along a bone, or inside the palm.
const HELPERS: [&str; 6] = ["twist", "roll", "helper", "share", "carpal", "metacarpal"];
const FINGERS: [&[&str]; 5] = [&["thumb"], &["index"], &["middle", "mid"], &["ring"], &["little", "pinky", "pinkie"]];
const FINGER_JOINTS: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Limb {
    /// A collar bone, if it has one.
    pub base: Option<usize>,
    /// The shoulder, elbow and wrist, or the hip, knee and ankle.
    pub joints: [usize; 3],
    /// The joints of each finger from the thumb on, or of the toes.
    pub digits: Vec<Vec<usize>>,
}

/// Pairs are left and then right.
#[derive(Clone, Debug)]
pub(super) struct Body {
    pub hips: usize,
    /// A joint below the hips that carries the legs and not the spine, as Daz's rigs have.
    pub pelvis: Option<usize>,
    /// From above the hips to the chest.
    pub spine: Vec<usize>,
    /// From above the chest to the head. It is empty if no head was found.
    pub neck: Vec<usize>,
    pub arms: [Limb; 2],
    pub legs: [Limb; 2],
}

/// A rig, with what is needed to search it.
pub(super) struct Survey<'a> {
    rig: &'a Rig,
    rest: Pose,
    children: Vec<Vec<usize>>,
    words: Vec<Words>,
}

impl<'a> Survey<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let mut children = vec![Vec::new(); rig.nodes().len()];
        for (node, parent) in rig.nodes().iter().enumerate().filter_map(|(index, node)| Some((index, node.parent()?))) {
            children[parent].push(node);
        }
        let words = rig.nodes().iter().map(|node| Words::new(rig.bare_names().strip(node.name()))).collect();
        Self { rig, rest: Pose::at_rest(rig), children, words }
    }

    pub fn body(&self) -> Option<Body> {
        self.named_body().or_else(|| self.body_from(branches::ends(self.rig, &self.rest, &self.children)?))
    }

    /// A body that a table or names vouch for.
    pub fn named_body(&self) -> Option<Body> {
        self.ends_in_table().or_else(|| self.ends_by_name()).and_then(|ends| self.body_from(ends))
    }

    fn in_table(&self, side: Side, bone: &str) -> Option<usize> {
        self.rig.humanoid_bone(&format!("{}{bone}", if side == Side::Left { "left" } else { "right" }))
    }

    fn ends_in_table(&self) -> Option<Ends> {
        let pair = |bone| Some([self.in_table(Side::Left, bone)?, self.in_table(Side::Right, bone)?]);
        Some(Ends { hands: pair("Hand")?, feet: pair("Foot")?, head: self.rig.humanoid_bone("head") })
    }

    fn ends_by_name(&self) -> Option<Ends> {
        /// An end hangs from a limb and a trunk, while a control of the same name is near the top.
        const LEAST_DEPTH: usize = 3;
        let highest = |side, wanted: &[&str]| {
            self.rig.order().iter().copied().find(|&node| {
                let words = &self.words[node];
                words.side == side
                    && words.has_any(wanted)
                    && !words.has_any(&CONTROLS)
                    && !words.has_any(&HELPERS)
                    && self.rig.lineage(node).nth(LEAST_DEPTH).is_some()
            })
        };
        let pair = |wanted| Some([highest(Some(Side::Left), wanted)?, highest(Some(Side::Right), wanted)?]);
        Some(Ends { hands: pair(&["hand", "wrist"])?, feet: pair(&["foot", "ankle"])?, head: None })
    }

    /// The joint so named below the chest, or else the end of a short line of joints that is on neither side.
    fn head_below(&self, chest: usize) -> Option<usize> {
        const LONGEST_NECK: usize = 3;
        let is_central = |&node: &usize| self.words[node].side.is_none() && !self.words[node].has_any(&CONTROLS);
        let is_joint = |&node: &usize| self.rig.joint_count() == 0 || self.rig.trunks().owners[node].is_some();
        let named = self
            .descendants(chest)
            .into_iter()
            .filter(is_central)
            .filter(is_joint)
            .find(|&node| self.words[node].has_any(&["head"]));
        // Rigify goes on numbering the spine.
        let next = |&node: &usize| {
            self.children[node]
                .iter()
                .copied()
                .filter(is_central)
                .find(|&child| self.words[child].has_any(&["spine", "neck"]))
        };
        named.or_else(|| std::iter::successors(next(&chest), next).take(LONGEST_NECK).last())
    }

    fn meeting_of(&self, a: usize, b: usize) -> Option<usize> {
        let above: std::collections::HashSet<_> = self.rig.lineage(a).collect();
        self.rig.lineage(b).find(|node| above.contains(node))
    }

    /// The nodes from below `top` down to `end`, if that is below it.
    fn chain(&self, top: usize, end: usize) -> Option<Vec<usize>> {
        let mut chain: Vec<_> = self.rig.lineage(end).collect();
        chain.truncate(chain.iter().position(|&node| node == top)?);
        chain.reverse();
        Some(chain)
    }

    fn body_from(&self, Ends { hands, feet, head }: Ends) -> Option<Body> {
        let (collar, crotch) = (self.meeting_of(hands[0], hands[1])?, self.meeting_of(feet[0], feet[1])?);
        // A Biped's arms hang from its neck, and its legs from the first joint of its spine.
        let parent_if =
            |node: usize, word| self.rig.nodes()[node].parent().filter(|_| self.words[node].has_any(&[word]));
        let is_pelvis = |&node: &usize| self.words[node].has_any(&["pelvis", "hips", "hip"]);
        let (chest, hips) = (parent_if(collar, "neck").unwrap_or(collar), self.meeting_of(collar, crotch)?);
        let hips = parent_if(hips, "spine").filter(is_pelvis).unwrap_or(hips);
        let limb = |top, end, side, is_arm| self.limb(&self.chain(top, end)?, side, is_arm);
        Some(Body {
            hips,
            pelvis: Some(crotch).filter(|&crotch| crotch != hips && self.chain(crotch, collar).is_none()),
            spine: self.chain(hips, chest)?,
            neck: head.or_else(|| self.head_below(chest)).and_then(|head| self.chain(chest, head)).unwrap_or_default(),
            arms: [limb(collar, hands[0], Side::Left, true)?, limb(collar, hands[1], Side::Right, true)?],
            legs: [limb(crotch, feet[0], Side::Left, false)?, limb(crotch, feet[1], Side::Right, false)?],
        })
    }

    fn limb(&self, chain: &[usize], side: Side, is_arm: bool) -> Option<Limb> {
        let (&end, above) = chain.split_last()?;
        let is_segment = |index: usize| index > 0 && self.words[above[index]].is_like(&self.words[above[index - 1]]);
        let own = (0..above.len()).filter(|&index| !is_segment(index) && !self.words[above[index]].has_any(&HELPERS));
        let mut bones: Vec<_> = own.map(|index| above[index]).collect();
        if bones.len() < 2 {
            bones = above.into();
        }
        let kind = if is_arm { "Arm" } else { "Leg" };
        let in_table = self.in_table(side, &format!("Upper{kind}")).zip(self.in_table(side, &format!("Lower{kind}")));
        let (upper, lower) = match (in_table, &bones[..]) {
            (Some(pair), _) if above.contains(&pair.0) && above.contains(&pair.1) => pair,
            (_, &[upper, lower] | &[_, upper, lower]) => (upper, lower),
            _ => self.most_even_pair(&bones, end)?,
        };
        let base = bones.iter().copied().take_while(|&bone| bone != upper).last().filter(|_| is_arm);
        let digits = if is_arm { self.fingers(end, side) } else { vec![self.toes(end, side)] };
        Some(Limb { base, joints: [upper, lower, end], digits })
    }

    /// A limb's two bones are of about one length, and are most of it.
    fn most_even_pair(&self, bones: &[usize], end: usize) -> Option<(usize, usize)> {
        const LEAST_SHARE: f64 = 0.55;
        /// No limb has more joints than this above its end.
        const MOST_JOINTS: usize = 16;
        let bones = &bones[bones.len().saturating_sub(MOST_JOINTS)..];
        let length = |from: usize, to: usize| self.rest.position(from).distance(self.rest.position(to));
        let whole = length(*bones.first()?, end);
        let pairs = bones
            .iter()
            .enumerate()
            .flat_map(|(index, &upper)| bones[index + 1..].iter().map(move |&lower| (upper, lower)));
        let unevenness = |&(upper, lower): &(usize, usize)| (length(upper, lower) / length(lower, end)).ln().abs();
        pairs
            .filter(|&(upper, lower)| length(upper, lower) + length(lower, end) >= LEAST_SHARE * whole)
            .filter(|pair| unevenness(pair).is_finite())
            .min_by(|a, b| unevenness(a).total_cmp(&unevenness(b)))
    }

    /// Parents first.
    fn descendants(&self, node: usize) -> Vec<usize> {
        let (mut all, mut next) = (self.children[node].clone(), 0);
        while let Some(&node) = all.get(next) {
            all.extend(&self.children[node]);
            next += 1;
        }
        all
    }

    fn fingers(&self, hand: usize, side: Side) -> Vec<Vec<usize>> {
        const VRM_FINGERS: [&str; 5] = ["Thumb", "Index", "Middle", "Ring", "Little"];
        const VRM_JOINTS: [&str; 4] = ["Metacarpal", "Proximal", "Intermediate", "Distal"];
        let below = self.descendants(hand);
        let finger = |number: usize| {
            let listed =
                VRM_JOINTS.iter().filter_map(|joint| self.in_table(side, &format!("{}{joint}", VRM_FINGERS[number])));
            let listed: Vec<_> = listed.collect();
            let is_own = |&&node: &&usize| {
                let words = &self.words[node];
                // Biped numbers them, with the joint as a second digit.
                let numbered = words.after("finger").is_some_and(|digits| digits.starts_with(&number.to_string()));
                (words.has_any(FINGERS[number]) || numbered) && !words.has_any(&CONTROLS) && !words.has_any(&HELPERS)
            };
            if listed.is_empty() { below.iter().filter(is_own).copied().take(FINGER_JOINTS).collect() } else { listed }
        };
        (0..FINGERS.len()).map(finger).collect()
    }

    fn toes(&self, foot: usize, side: Side) -> Vec<usize> {
        let is_toes =
            |&node: &usize| self.words[node].has_any(&["toe", "toes", "ball"]) && !self.words[node].has_any(&CONTROLS);
        let only_child = || if let [child] = self.children[foot][..] { Some(child) } else { None };
        self.in_table(side, "Toes")
            .or_else(|| self.descendants(foot).into_iter().find(is_toes))
            .or_else(only_child)
            .into_iter()
            .collect()
    }
}
