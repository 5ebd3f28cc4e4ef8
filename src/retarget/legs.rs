//! The legs that a rig goes on, for finding its gait.

use glam::DVec3;

use super::body::Limb;
use super::skeleton::Skeleton;
use super::stance::Stance;
use crate::Rig;
use crate::error::{Result, error};
use crate::model::pose::{Pose, Poser};

pub(crate) struct Legs {
    skeleton: Skeleton,
    /// In pairs, each left and then right. A beast's forelegs come second.
    pub feet: Vec<Sole>,
    pub hips: usize,
    /// That of a thigh and a shin.
    pub length: f64,
    pub up: DVec3,
}

/// The joints of one foot.
pub(crate) struct Sole {
    /// The ankle, and the toes if it has any. They are indices into a [pose](Legs::pose).
    pub points: Vec<usize>,
    /// The rig's node that is nearest to the ankle.
    pub node: usize,
}

impl Legs {
    pub fn of(rig: &Rig) -> Result<Self> {
        let skeleton = Skeleton::new(rig);
        let body = skeleton.body.clone();
        let body =
            body.map_err(|lack| error!(NoFeet, "the rig is neither a person nor a four-legged animal: it has {lack}"))?;
        let sole = |limb: &Limb, toes: Option<usize>| {
            let [_, knee, ankle] = limb.joints;
            Sole {
                points: [ankle].into_iter().chain(toes).collect(),
                node: if skeleton.is_real(ankle) { ankle } else { knee },
            }
        };
        let mut feet = Vec::from_iter(body.legs.iter().map(|leg| sole(leg, leg.toes())));
        if body.is_beast {
            feet.extend(body.arms.iter().map(|leg| sole(leg, skeleton.tree.children(leg.joints[2]).first().copied())));
        }
        let (length, up) = (body.leg(&skeleton.base), Stance::of_character(&body, &skeleton.base).up());
        Ok(Self { skeleton, feet, hips: body.hips, length, up })
    }

    pub fn pose(&self, poser: &Poser<'_>, time: f32) -> Pose {
        self.skeleton.pose(poser, time)
    }
}
