//! Setting the current leaves' weights and rates from the tree's parameters and speed.

use super::Mix;
use super::beat::{Beat, Pace};
use super::ease::Eases;
use crate::Instance;
use crate::error::Result;
use crate::playback::Fade;
use crate::playback::clock::{Clock, check_speed};
use crate::playback::leaf::Leaf;
use crate::playback::tree::compiled::{CompiledTree, Group, Values};

impl Mix {
    pub fn parameter(&self, index: usize, now: u64) -> f32 {
        let eased = self.extras.get().map(|extras| extras.eases.value(&self.parameters, index, now));
        eased.map_or(self.parameters[index], |value| value as f32)
    }

    /// Sends a parameter to a value, and says whether that left it [settled](Self::settle). Steering does this for
    /// much of a crowd in every frame, so it takes the short way when it can.
    #[inline]
    pub fn set_parameter(&mut self, index: usize, value: f32, now: u64, fade: Fade) -> bool {
        if fade == Fade::NONE && self.extras.get().is_none() {
            self.parameters[index] = value;
            self.follow_fixed_parameters(now);
            self.since = now;
            return self.leaves.len() <= Instance::MAX_LAYERS;
        }
        self.extras.claim().eases.start(&mut self.parameters, index, value, now, fade);
        self.follow_tree(now);
        false
    }

    pub fn set_speed(&mut self, speed: f32, now: u64) -> Result<()> {
        self.speed = speed;
        let Some(tree) = self.tree.clone() else {
            self.current()[0].clock.set_speed(now, speed.into());
            return Ok(());
        };
        for (leaf, source) in self.current().iter_mut().zip(&tree.leaves) {
            check_speed(speed * source.play.speed)?;
            if !leaf.clock.has(Clock::SYNCHRONISED) {
                leaf.clock.set_speed(now, f64::from(speed) * f64::from(source.play.speed));
            }
        }
        self.follow_tree(now);
        Ok(())
    }

    /// Sets the weights, and the synchronised groups' rates.
    pub(super) fn follow_tree(&mut self, now: u64) {
        let (Some(tree), Some(extras)) = (&self.tree, self.extras.get_mut()) else {
            return self.follow_fixed_parameters(now);
        };
        match extras.eases.next_piece(tree, &self.parameters, now) {
            Some([first, last]) => {
                for (index, leaf) in self.current().iter_mut().enumerate() {
                    leaf.weights = [first.of[index], last.of[index]];
                }
                self.choose_leaders();
            }
            None => self.follow_fixed_parameters(now),
        }
        (0..self.group_count()).for_each(|group| self.pace_group(group, now));
    }

    /// The same where nothing is eased, and leaving out markers.
    #[inline]
    fn follow_fixed_parameters(&mut self, now: u64) {
        let range = self.current_range();
        let (Some(tree), leaves, parameters) = (&self.tree, &mut self.leaves[range], &self.parameters[..]) else {
            return;
        };
        let values = |index: usize| f64::from(parameters[index]);
        set_weights(tree, values, leaves);
        for group in &tree.groups {
            let members = &mut leaves[group.leaves.clone()];
            pace_evenly(members, f64::from(self.speed) / tree.cycle(group, values), now);
            choose_leader(members);
        }
    }

    /// Sets the weights and the leaders alone, where nothing is eased.
    pub fn follow_shares(&mut self) {
        let range = self.current_range();
        if let Some(tree) = &self.tree {
            set_weights(tree, |index| f64::from(self.parameters[index]), &mut self.leaves[range]);
        }
        self.choose_leaders();
    }

    fn choose_leaders(&mut self) {
        let range = self.current_range();
        for group in self.tree.iter().flat_map(|tree| &tree.groups) {
            choose_leader(&mut self.leaves[range.clone()][group.leaves.clone()]);
        }
    }

    pub(super) fn group_count(&self) -> usize {
        self.tree.as_ref().map_or(0, |tree| tree.groups.len())
    }

    /// Sets one group's rates, where the instance has extras.
    pub(super) fn pace_group(&mut self, number: usize, now: u64) {
        let range = self.current_range();
        let (Some(tree), Some(extras)) = (&self.tree, self.extras.get_mut()) else { return };
        let (group, values) = (&tree.groups[number], pacing_values(&extras.eases, &self.parameters, now));
        let members = &mut self.leaves[range][group.leaves.clone()];
        pace_evenly(members, f64::from(self.speed) / tree.cycle(group, values), now);
        if let Some(markers) = &group.markers {
            extras.beats[number] = Beat::new(markers, members, now, marker_pace(tree, group, values, self.speed));
        }
    }

    /// Lands a group on the marker that it has reached, and sends it on: by whole cycles, if some fit before `horizon`.
    pub(super) fn pass_marker(&mut self, number: usize, horizon: u64) {
        let range = self.current_range();
        let (Some(tree), Some(extras)) = (&self.tree, self.extras.get_mut()) else { return };
        let (group, beat) = (&tree.groups[number], extras.beats[number]);
        let (Some(markers), members) = (&group.markers, &mut self.leaves[range][group.leaves.clone()]) else { return };
        beat.arrive(markers, members);
        let pace = marker_pace(tree, group, pacing_values(&extras.eases, &self.parameters, beat.arrival), self.speed);
        let leap = if horizon > beat.arrival { beat.leap(markers, members, horizon, &pace) } else { None };
        extras.beats[number] = leap.unwrap_or_else(|| Beat::new(markers, members, beat.arrival, &pace));
    }
}

#[inline(always)]
fn set_weights(tree: &CompiledTree, values: impl Values, leaves: &mut [Leaf]) {
    leaves.iter_mut().for_each(|leaf| leaf.weights = [0.0; 2]);
    tree.shares(values, |leaf, share| leaves[leaf].weights = [share as f32; 2]);
}

/// The parameters that rates are set by. Through a piece of an ease, they are those at its middle.
pub(super) fn pacing_values(eases: &Eases, targets: &[f32], now: u64) -> impl Values {
    let middle = eases.piece.map_or(now, |piece| piece.start.midpoint(piece.end()));
    move |index| eases.value(targets, index, middle)
}

fn marker_pace(tree: &CompiledTree, group: &Group, values: impl Values, speed: f32) -> impl Pace {
    move |part: &dyn Fn(usize) -> f64| f64::from(speed.abs()) / tree.blended_seconds(group, values, part)
}

#[inline]
pub(super) fn pace_evenly(members: &mut [Leaf], legs_per_second: f64, now: u64) {
    members.iter_mut().for_each(|leaf| leaf.clock.set_speed(now, legs_per_second));
}

/// Mutes all of a chorus but the first of its heaviest leaves. A plain leaf counts before any other.
#[inline]
fn choose_leader(members: &mut [Leaf]) {
    if members[0].event_group == 0 {
        return;
    }
    let rank = |leaf: &Leaf| (leaf.is_plain(), leaf.weights[0] + leaf.weights[1]);
    let mut leader = 0;
    for (index, leaf) in members.iter().enumerate().skip(1) {
        if rank(leaf) > rank(&members[leader]) {
            leader = index;
        }
    }
    members.iter_mut().enumerate().for_each(|(index, leaf)| leaf.is_muted = index != leader);
}
