//! The joints of a person or a four-legged beast, by the parts that they play.

use std::fmt;

use glam::DVec3;

use crate::model::pose::{Pose, Poser};

#[derive(Clone, Debug)]
pub(super) struct Limb {
    /// A collar bone, if it has one.
    pub base: Option<usize>,
    /// The shoulder, elbow and wrist, or the hip, knee and ankle.
    pub joints: [usize; 3],
    /// For each of its two bones, the joints that lie on the way along it.
    pub segments: [Vec<usize>; 2],
    /// For each bone, the twist joints that hang beside it.
    pub twists: [Vec<usize>; 2],
    /// A joint of the hand just below the wrist, in a rig that has both.
    pub hand: Option<usize>,
    /// Each finger from the thumb on, or the toes.
    pub digits: Vec<Digit>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Digit {
    /// The joint of its bone in the palm.
    pub in_palm: Option<usize>,
    /// From the knuckle on.
    pub joints: Vec<usize>,
}

impl Limb {
    /// From the start to the end of its upper bone, which is 0, or its lower one.
    pub fn bone(&self, pose: &Pose, bone: usize) -> DVec3 {
        pose.position(self.joints[bone + 1]) - pose.position(self.joints[bone])
    }

    /// Whether a clip has a track for either of its bones.
    pub fn is_posed(&self, poser: &Poser<'_>) -> bool {
        self.joints[..2].iter().any(|&joint| poser.is_keyed(joint))
    }

    /// The joint whose axes the elbow or the knee bends about.
    pub fn above_middle(&self) -> usize {
        self.segments[0].last().copied().unwrap_or(self.joints[0])
    }

    /// A leg's first joint of the toes.
    pub fn toes(&self) -> Option<usize> {
        self.digits.first()?.joints.first().copied()
    }

    fn all(&self) -> impl Iterator<Item = usize> {
        let digits = self.digits.iter().flat_map(|digit| digit.in_palm.iter().chain(&digit.joints));
        self.base
            .iter()
            .chain(&self.joints)
            .chain(self.segments.iter().flatten())
            .chain(&self.hand)
            .chain(digits)
            .copied()
    }
}

/// Pairs are left and then right.
#[derive(Clone, Debug)]
pub(super) struct Body {
    pub hips: usize,
    /// A joint below the hips that carries the legs and not the spine, as Daz's and MMD's rigs have.
    pub pelvis: Option<usize>,
    /// From above the hips to the chest.
    pub spine: Vec<usize>,
    /// From above the chest to the head. It is empty if no head was found.
    pub neck: Vec<usize>,
    pub arms: [Limb; 2],
    pub legs: [Limb; 2],
    /// Whether a table or names vouch for it, and not just its shape.
    pub is_named: bool,
    /// Whether it goes on all fours, so that its arms are forelegs.
    pub is_beast: bool,
}

impl Body {
    pub fn chest(&self) -> usize {
        self.spine.last().copied().unwrap_or(self.hips)
    }

    pub fn limbs(&self) -> impl Iterator<Item = &Limb> {
        self.arms.iter().chain(&self.legs)
    }

    /// All but its twist joints.
    pub fn joints(&self) -> impl Iterator<Item = usize> {
        let trunk = [self.hips].into_iter().chain(self.pelvis).chain(self.spine.iter().chain(&self.neck).copied());
        trunk.chain(self.limbs().flat_map(Limb::all))
    }
}

/// Why a rig has no person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lack {
    Hands,
    Feet,
    Limbs,
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hands => "no left and right hands or forearms",
            Self::Feet => "no left and right feet or shins",
            Self::Limbs => "no two arms and two legs, of two bones each, on one trunk",
        })
    }
}
