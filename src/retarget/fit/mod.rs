//! Fitting one skeleton's motion to another's.
//!
//! The *source* is the skeleton that a clip was made for, and the *target* is the one that it is fitted to. All is done in
//! model space, so bone axes never matter. The idea is to find one pose that both skeletons can take. In the source it is
//! the *reference pose*, and in the target the *matched pose*. From then on, each of the target's joints turns from the
//! matched pose as the joint that it follows turns from the reference.
//!
//! These stages run once per clip. Each is a function of the ones above it, and a *creature* is whatever is no person.
//!
//! | Stage | What it gives | For people | For creatures |
//! | --- | --- | --- | --- |
//! | Reference | The source's reference pose | `person::reference_pose` | Its rest pose |
//! | Alignment | The rotation and scale from the source's space to the target's | `person::align` | `creature::align` |
//! | Aims | The target's bones that must point as the source's do | `person::aims` | `creature::aims` |
//! | Matching | The target's matched pose | `matching::swing_bones`, `matching::level_feet` | `matching::swing_bones` |
//! | Travel | The joints that move as well as turn, and how | `person::floor`, `Carrier::find` | `creature::divide` |
//!
//! The first four make a [`Transfer`], which gives the rotations of any key. `Person::key` and `Creature::key` add the
//! travel to those.

mod carrier;
mod creature;
mod key;
mod matching;
mod person;
mod skeletons;
mod transfer;

use creature::Creature;
use glam::DVec3;
use key::Key;
use person::Person;
pub(super) use skeletons::{Motion, Pair};
use transfer::Transfer;

use super::body::Body;
use crate::model::pose::Pose;

/// All that is needed to turn any pose of one clip into a key of the target.
pub(super) struct Fit<'a> {
    transfer: Transfer<'a>,
    travel: Travel<'a>,
}

enum Travel<'a> {
    Person(Person<'a>),
    Creature(Creature),
}

impl<'a> Fit<'a> {
    /// `bodies` are the source's and the target's, if both are people.
    pub fn new(pair: Pair<'a>, bodies: Option<&'a [Body; 2]>, motion: Motion<'_>) -> Self {
        if let Some([from, to]) = bodies {
            let (transfer, person) = person::fit(pair, from, to, motion);
            Self { transfer, travel: Travel::Person(person) }
        } else {
            let (transfer, creature) = creature::fit(pair, motion);
            Self { transfer, travel: Travel::Creature(creature) }
        }
    }

    /// The target's key for one pose of the source.
    pub fn key(&self, source: &Pose) -> Key {
        match &self.travel {
            Travel::Person(person) => person.key(&self.transfer, source),
            Travel::Creature(creature) => creature.key(&self.transfer, source),
        }
    }

    /// The target's joints that are moved as well as turned, from the top down.
    pub fn movers(&self) -> Vec<usize> {
        match &self.travel {
            Travel::Person(person) => self.carrier().into_iter().chain([person.hips()]).collect(),
            Travel::Creature(creature) => creature.movers.clone(),
        }
    }

    /// The target's node above the hips that takes the clip's root motion, if there is one.
    pub fn carrier(&self) -> Option<usize> {
        match &self.travel {
            Travel::Person(person) => person.carrier(),
            Travel::Creature(_) => None,
        }
    }

    /// The target's up.
    pub fn up(&self) -> DVec3 {
        self.transfer.alignment.up
    }
}
