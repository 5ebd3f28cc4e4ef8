//! All that one instance is playing: what it fades from, its motion, and its overlays.

use super::clock::{Clock, check_speed};
use super::fade::Ramp;
use super::{BlendTree, Fade, Motion, Overlay, Play};
use crate::bind::Rigid;
use crate::error::{Result, Within, ensure, error};
use crate::model::track::check_finite;
use crate::sampling::validation::Catalogue;
use crate::{Bank, Instance, Layer, MaskId, RigId};

/// In the order that leaves are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Outgoing,
    Current,
    /// By channel. One that is being removed or replaced comes before the channel's present one.
    Overlay(u8, Stay),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stay {
    Leaving,
    Staying,
}

/// One playing clip of an instance: a leaf of its blend tree, a clip that is fading out, or an overlay. Its share of
/// the pose is its weight times its ramp.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub clock: Clock,
    pub role: Role,
    pub weight: f32,
    pub ramp: Ramp,
    pub mask: Option<MaskId>,
    pub additive: bool,
}

impl Leaf {
    pub fn alone(clock: Clock) -> Self {
        Self { clock, role: Role::Current, weight: 1.0, ramp: Ramp::constant(1.0), mask: None, additive: false }
    }

    pub fn share(&self, now: u64) -> f32 {
        self.weight * self.ramp.at(now)
    }

    /// Whether it has a share now, or will without any change.
    pub fn is_active(&self, now: u64) -> bool {
        self.weight > 0.0 && !self.ramp.is_spent(now)
    }

    pub fn is_plain(&self) -> bool {
        !self.additive && self.mask.is_none()
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self.role, Role::Outgoing | Role::Overlay(_, Stay::Leaving))
    }

    /// Freezes its share, and fades that out.
    fn leave(&mut self, role: Role, now: u64, fade: Fade) {
        (self.role, self.weight, self.ramp) = (role, self.share(now), Ramp::new(1.0, 0.0, now, fade));
    }
}

/// Leaves in the order of their layers: the plain ones first.
pub(crate) fn in_layer_order(leaves: &[Leaf]) -> impl Iterator<Item = &Leaf> {
    leaves.iter().filter(|leaf| leaf.is_plain()).chain(leaves.iter().filter(|leaf| !leaf.is_plain()))
}

/// The layers that leaves flatten to. The first is plain, at weight 1.
pub(super) fn flatten(leaves: &[Leaf], now: u64) -> impl Iterator<Item = Layer> {
    let mut plain_total = 0.0;
    in_layer_order(leaves).map(move |leaf| (leaf, leaf.share(now))).filter(|&(_, share)| share > 0.0).map(
        move |(leaf, share)| {
            let (clip, time) = (leaf.clock.clip, leaf.clock.time_at(now));
            if leaf.is_plain() {
                plain_total += share;
                return Layer::blend(clip, time, share / plain_total);
            }
            let layer =
                if leaf.additive { Layer::additive(clip, time, share) } else { Layer::blend(clip, time, share) };
            leaf.mask.into_iter().fold(layer, Layer::with_mask)
        },
    )
}

/// The root's motion over a step: each layer's own, weighed as its pose is, by its mean share.
pub(super) fn root_motion(bank: &Bank, leaves: &[Leaf], from: u64, to: u64) -> Rigid {
    let path = |leaf: &Leaf| bank.0.infos[leaf.clock.clip.index()].root_path.as_ref();
    let Some(root) = leaves.iter().find_map(path).map(|path| path.node) else { return Rigid::IDENTITY };
    let (mut motion, mut plain_total) = (Rigid::IDENTITY, 0.0);
    for leaf in in_layer_order(leaves).filter(|leaf| !leaf.additive) {
        let mut weight = f64::from(leaf.weight) * leaf.ramp.mean(from, to);
        if weight == 0.0 {
            continue;
        }
        if let Some(mask) = leaf.mask {
            weight *= f64::from(bank.0.mask_weight(mask, path(leaf).map_or(root, |path| path.node)));
        } else {
            plain_total += weight;
            weight /= plain_total;
        }
        let own = path(leaf).map_or(Rigid::IDENTITY, |path| leaf.clock.motion(path, from, to));
        motion = Rigid {
            rotation: motion.rotation.slerp(own.rotation, weight),
            translation: motion.translation.lerp(own.translation, weight),
        };
    }
    motion
}

#[derive(Clone, Debug, Default)]
pub(super) struct Mix {
    pub leaves: Vec<Leaf>,
    /// The current motion's tree, with this instance's parameters. Its leaves are the current ones, in order.
    pub tree: Option<BlendTree>,
    /// The speed of the tree as a whole.
    pub speed: f32,
}

impl Mix {
    pub fn clear(&mut self) {
        self.leaves.clear();
        self.tree = None;
    }

    /// Like `clone_from`, which a derived `Clone` would do by allocating.
    pub fn copy_from(&mut self, other: &Self) {
        self.leaves.clone_from(&other.leaves);
        (self.tree, self.speed) = (other.tree.clone(), other.speed);
    }

    pub fn current(&mut self) -> &mut [Leaf] {
        let start = self.leaves.partition_point(|leaf| leaf.role < Role::Current);
        let end = self.leaves.partition_point(|leaf| leaf.role <= Role::Current);
        &mut self.leaves[start..end]
    }

    /// Fades from the pose as it is, which is what lets a fade be interrupted without a jump.
    pub fn fade_to(&mut self, bank: &Bank, rig: RigId, motion: Motion, now: u64, fade: Fade) -> Result<()> {
        let outgoing = self.leaves.iter_mut().filter(|leaf| leaf.role <= Role::Current);
        outgoing.for_each(|leaf| leaf.leave(Role::Outgoing, now, fade));
        let ramp = Ramp::new(0.0, 1.0, now, fade);
        match motion {
            Motion::Clip(play) => {
                self.insert(Leaf { ramp, ..start(bank, rig, &play, None, now)? });
                self.tree = None;
            }
            Motion::Tree(tree) => {
                for leaf in &tree.shape.leaves {
                    self.insert(Leaf {
                        ramp,
                        additive: leaf.additive,
                        ..start(bank, rig, &leaf.play, leaf.mask, now)?
                    });
                }
                for (_, leaves) in &tree.shape.groups {
                    self.current()[leaves.clone()]
                        .iter_mut()
                        .for_each(|leaf| leaf.clock.set(Clock::SYNCHRONISED, true));
                }
                (self.tree, self.speed) = (Some(tree), 1.0);
                self.follow_tree(now)?;
            }
        }
        Ok(())
    }

    fn insert(&mut self, leaf: Leaf) {
        self.leaves.insert(self.leaves.partition_point(|other| other.role <= leaf.role), leaf);
    }

    /// Sets the current leaves' weights and rates from the tree's parameters and speed.
    pub fn follow_tree(&mut self, now: u64) -> Result<()> {
        let (Some(tree), speed) = (self.tree.clone(), self.speed) else { return Ok(()) };
        let leaves = self.current();
        for (leaf, source) in leaves.iter_mut().zip(&tree.shape.leaves) {
            check_speed(speed * source.play.speed)?;
            leaf.weight = 0.0;
            if !leaf.clock.has(Clock::SYNCHRONISED) {
                leaf.clock.set_speed(now, f64::from(speed) * f64::from(source.play.speed));
            }
        }
        tree.shares(&mut |leaf, share| leaves[leaf].weight = share as f32);
        for (node, members) in &tree.shape.groups {
            let legs_a_second = f64::from(speed) / tree.cycle(*node);
            leaves[members.clone()].iter_mut().for_each(|leaf| leaf.clock.set_speed(now, legs_a_second));
        }
        Ok(())
    }

    pub fn seek(&mut self, now: u64, time: f32) {
        let tree = self.tree.clone();
        let leaves = self.current();
        leaves
            .iter_mut()
            .filter(|leaf| !leaf.clock.has(Clock::SYNCHRONISED))
            .for_each(|leaf| leaf.clock.seek(now, time));
        for (tree, (node, members)) in
            tree.iter().flat_map(|tree| tree.shape.groups.iter().map(move |group| (tree, group)))
        {
            let phase = f64::from(time) / tree.cycle(*node);
            leaves[members.clone()].iter_mut().for_each(|leaf| leaf.clock.seek_phase(now, phase));
        }
    }

    pub fn overlay(&mut self, channel: u8) -> Result<&mut Leaf> {
        let found = self.leaves.iter_mut().find(|leaf| leaf.role == Role::Overlay(channel, Stay::Staying));
        found.ok_or_else(|| error!(NotFound, "the instance has no overlay on channel {channel}"))
    }

    pub fn remove_overlay(&mut self, channel: u8, now: u64, fade: Fade) {
        let role = Role::Overlay(channel, Stay::Staying);
        self.leaves
            .iter_mut()
            .filter(|leaf| leaf.role == role)
            .for_each(|leaf| leaf.leave(Role::Overlay(channel, Stay::Leaving), now, fade));
    }

    pub fn set_overlay(
        &mut self,
        bank: &Bank,
        rig: RigId,
        channel: u8,
        overlay: &Overlay,
        now: u64,
        fade: Fade,
    ) -> Result<()> {
        self.remove_overlay(channel, now, fade);
        let (role, ramp) =
            (Role::Overlay(channel, Stay::Staying), Ramp::new(0.0, checked_weight(overlay.weight)?, now, fade));
        self.insert(Leaf {
            role,
            ramp,
            additive: overlay.additive,
            ..start(bank, rig, &overlay.play, overlay.mask, now)?
        });
        Ok(())
    }

    /// Drops what has faded out, and as much more as the limit on layers asks.
    pub fn settle(&mut self, now: u64) -> Result<()> {
        let overlays = self.leaves.iter().filter(|leaf| matches!(leaf.role, Role::Overlay(_, Stay::Staying))).count();
        let (needed, most) =
            (self.tree.as_ref().map_or(1, |tree| tree.shape.most_layers) + overlays, Instance::MAX_LAYERS);
        ensure!(
            needed <= most,
            Limit,
            "the motion and its overlays could need {needed} layers, and the limit is {most}"
        );
        self.leaves.retain(|leaf| !leaf.is_leaving() || leaf.is_active(now));

        let is_old_base = |leaf: &Leaf| leaf.role == Role::Outgoing && leaf.is_plain();
        let old_total =
            |leaves: &[Leaf]| leaves.iter().filter(|leaf| is_old_base(leaf)).map(|leaf| leaf.weight).sum::<f32>();
        while self.leaves.iter().filter(|leaf| leaf.is_active(now)).count() > most {
            let leaving = self.leaves.iter().enumerate().filter(|(_, leaf)| leaf.is_leaving());
            let Some((smallest, _)) = leaving.min_by(|(_, a), (_, b)| a.share(now).total_cmp(&b.share(now))) else {
                break;
            };
            let before = old_total(&self.leaves);
            self.leaves.remove(smallest);
            // The others take up its share, so that the plain shares still sum to 1.
            let after = old_total(&self.leaves);
            self.leaves
                .iter_mut()
                .filter(|leaf| is_old_base(leaf))
                .for_each(|leaf| leaf.weight = leaf.weight / after * before);
        }
        if !self.leaves.iter().any(is_old_base) {
            self.current().iter_mut().for_each(|leaf| leaf.ramp = Ramp::constant(1.0));
        }
        Ok(())
    }
}

fn start(bank: &Bank, rig: RigId, play: &Play, mask: Option<MaskId>, now: u64) -> Result<Leaf> {
    bank.0.check_clip(rig, play.clip)?;
    mask.map(|mask| bank.0.check_mask(rig, mask)).transpose()?;
    Ok(Leaf { mask, ..Leaf::alone(Clock::new(bank, play, now)?) })
}

pub(super) fn checked_weight(weight: f32) -> Result<f32> {
    check_finite(&[weight]).within(|| "weight").map(|()| weight.clamp(0.0, 1.0))
}
