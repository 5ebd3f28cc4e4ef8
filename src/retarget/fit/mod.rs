//! Fitting one skeleton's motion to another's.
//!
//! The *source* is the skeleton that a clip was made for, and the *target* is the one that it is fitted to. All is done in
//! model space, so bone axes never matter. The idea is to find one pose that both skeletons can take. In the source it is
//! the *reference pose*, and in the target the *matched pose*. From then on, each of the target's joints turns from the
//! matched pose as the joint that it follows turns from the reference.
//!
//! For two people, that pose is the neutral one. A *creature* is whatever is no person, and its matched pose is made by
//! swinging its bones to point as the source's do. Either way, the result is a [`Transfer`], which gives the rotations of any
//! key. `Carriage::pose` and `Creature::pose` add the travel to those.

mod carrier;
mod creature;
mod extras;
mod feet;
mod goals;
mod person;
mod skeletons;
mod transfer;
mod twist;

use std::collections::BTreeSet;

use creature::Creature;
use glam::DVec3;
use person::Carriage;
pub(super) use skeletons::{Motion, Pair};
use transfer::Transfer;

use super::body::Body;
use crate::Track;
use crate::model::pose::{Pose, Poser};

/// All that is needed to turn any pose of one clip into a pose of the target.
pub(super) struct Fit<'a> {
    transfer: Transfer<'a>,
    travel: Travel<'a>,
}

enum Travel<'a> {
    Person(Box<Carriage<'a>>),
    Creature(Creature),
}

/// The target's nodes that get baked tracks.
pub(super) struct Channels {
    /// Those that travel, from the top down.
    pub movers: Vec<usize>,
    pub turners: BTreeSet<usize>,
}

impl<'a> Fit<'a> {
    /// `bodies` are the source's and the target's, if both are people.
    pub fn new(pair: Pair<'a>, bodies: Option<&'a [Body; 2]>, motion: Motion<'_>) -> Self {
        if let Some(bodies) = bodies {
            let (transfer, carriage) = person::fit(pair, bodies, motion);
            Self { transfer, travel: Travel::Person(Box::new(carriage)) }
        } else {
            let (transfer, creature) = creature::fit(pair, motion);
            Self { transfer, travel: Travel::Creature(creature) }
        }
    }

    pub fn pair(&self) -> Pair<'a> {
        self.transfer.skeletons.pair
    }

    /// The target's pose for one of the source's.
    pub fn pose(&self, source: &Pose) -> Pose {
        match &self.travel {
            Travel::Person(carriage) => carriage.pose(&self.transfer, source),
            Travel::Creature(creature) => creature.pose(&self.transfer, source),
        }
    }

    pub fn channels(&self, poser: &Poser<'_>) -> Channels {
        match &self.travel {
            Travel::Person(carriage) => carriage.channels(self.pair(), poser),
            Travel::Creature(creature) => creature.channels(self.pair(), poser),
        }
    }

    /// The tracks that are [carried over](extras) and not baked. `movers` have their translations already.
    pub fn extra_tracks(&self, poser: &Poser<'_>, movers: &[usize]) -> Vec<Track> {
        let Pair { to, map, .. } = self.pair();
        let of_body = match &self.travel {
            Travel::Person(carriage) => BTreeSet::from_iter(carriage.body().joints()),
            Travel::Creature(_) => BTreeSet::new(),
        };
        let mut tracks = Vec::new();
        for &node in map.0.keys().filter(|&&node| !of_body.contains(&node) && to.is_real(node) && !to.is_loose(node)) {
            let [translation, scale] = extras::tracks(&self.transfer, poser, node);
            tracks.extend(translation.filter(|_| !movers.contains(&node)).into_iter().chain(scale));
        }
        tracks
    }

    /// The target's node above the hips that takes the clip's root motion, if there is one.
    pub fn carrier(&self) -> Option<usize> {
        match &self.travel {
            Travel::Person(carriage) => carriage.carrier(),
            Travel::Creature(_) => None,
        }
    }

    /// The target's up.
    pub fn up(&self) -> DVec3 {
        self.transfer.alignment.up
    }
}
