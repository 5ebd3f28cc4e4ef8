//! Setting the current leaves' weights and rates from the tree's parameters and speed.
//!
//! Leaves know nothing of their tree, so they must *follow* it whenever a parameter or the speed changes, and whenever
//! a piece of an [ease](super::ease) ends. That takes two steps. Each leaf gets its share in the tree as its weight.
//! Each synchronised group gets the [pace](super::pace) of its blended cycle, and a new [beat](super::beat) if it has
//! markers.

use super::Mix;
use super::beat::Beat;
use super::leap::Leap;
use super::pace::{Pace, pace_evenly};
use crate::error::Result;
use crate::playback::clock::{Clock, check_speed};
use crate::playback::leaf::Leaf;
use crate::playback::tree::compiled::{CompiledTree, Values};

impl Mix {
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

    /// Sets the weights and the synchronised groups' rates.
    pub(super) fn follow_tree(&mut self, now: u64) {
        if !self.follow_next_piece(now) {
            self.follow_fixed_parameters(now);
        }
        if self.has_extras() {
            for number in 0..self.group_count() {
                self.pace_group(number, now);
            }
        }
    }

    /// Sets the weights for the next piece of the eases, and says whether there is one.
    fn follow_next_piece(&mut self, now: u64) -> bool {
        let (Some(tree), Some(extras)) = (&self.tree, self.extras.get_mut()) else { return false };
        let Some([first, last]) = extras.eases.next_piece(tree, &self.parameters, now) else { return false };
        for (index, leaf) in self.current().iter_mut().enumerate() {
            leaf.weights = [first.of[index], last.of[index]];
        }
        true
    }

    /// Sets the weights and the rates where nothing is eased. It takes no notice of markers.
    #[inline]
    pub(super) fn follow_fixed_parameters(&mut self, now: u64) {
        let current = self.current_range();
        let Some(tree) = &self.tree else { return };
        let leaves = &mut self.leaves[current];
        let parameters = &self.parameters[..];
        let values = |index: usize| f64::from(parameters[index]);
        set_weights(tree, values, leaves);
        for group in &tree.groups {
            let members = &mut leaves[group.leaves.clone()];
            pace_evenly(members, f64::from(self.speed) / tree.cycle(group, values), now);
        }
    }

    /// Sets the weights alone, where nothing is eased.
    pub fn follow_shares(&mut self) {
        let current = self.current_range();
        if let Some(tree) = &self.tree {
            set_weights(tree, |index| f64::from(self.parameters[index]), &mut self.leaves[current]);
        }
    }

    pub(super) fn group_count(&self) -> usize {
        self.tree.as_ref().map_or(0, |tree| tree.groups.len())
    }

    /// Sets one group's rates, where the instance has extras.
    pub(super) fn pace_group(&mut self, number: usize, now: u64) {
        let current = self.current_range();
        let (Some(tree), Some(extras)) = (&self.tree, self.extras.get_mut()) else { return };
        let group = &tree.groups[number];
        let members = &mut self.leaves[current][group.leaves.clone()];
        let pace = Pace { tree, group, eases: &extras.eases, targets: &self.parameters, speed: self.speed, now };
        pace_evenly(members, pace.legs_per_second(), now);
        if let Some(markers) = &group.markers {
            extras.beats[number] = Beat::start(markers, members, now, &pace);
        }
    }

    /// Lands a group on the marker that it has reached, and sends it on: by whole cycles, if some fit the leap.
    pub(super) fn pass_marker(&mut self, number: usize, leap: Leap) {
        let current = self.current_range();
        let (Some(tree), Some(extras)) = (&self.tree, self.extras.get_mut()) else { return };
        let group = &tree.groups[number];
        let Some(markers) = &group.markers else { return };
        let members = &mut self.leaves[current][group.leaves.clone()];

        let beat = extras.beats[number];
        beat.arrive(markers, members);
        let now = beat.arrival;
        let pace = Pace { tree, group, eases: &extras.eases, targets: &self.parameters, speed: self.speed, now };
        extras.beats[number] = match beat.leap(markers, members, leap, &pace) {
            Some(leaping) => leaping,
            None => Beat::start(markers, members, now, &pace),
        };
    }
}

#[inline(always)]
fn set_weights(tree: &CompiledTree, values: impl Values, leaves: &mut [Leaf]) {
    for leaf in leaves.iter_mut() {
        leaf.weights = [0.0; 2];
    }
    tree.shares(values, |leaf, share| leaves[leaf].weights = [share as f32; 2]);
}
