//! Solving a batch's goals, and applying the edits. `src/sampling/solving.rs` explains the method, and
//! `src/bank/store_effectors.rs` the paths. A lane without a goal keeps its bits.
//!
//! Solving one effector is a long chain of dependent steps, which would leave the processor waiting. So those of one *wave*, which do not
//! depend on each other, go through each stage together.

use fearless_simd::prelude::*;
use prefetch_index::prefetch_index;

use super::batch::{BLOCK, Batch, Locals, Pose};
use super::frames::{Frame, Task};
use super::lanes::{Lanes, Quad, each};
use super::math::{Affine, Float, lerp, multiply_rotations, select, slerp_shortest};
use super::turns::{Turn, axis_of, join, no_turn, rotate, undone, unit_turn};
use super::wishes::{Found, World};
use crate::bank::layout::{NodeEntry, ROTATION, TRANSLATION};
use crate::bank::store_effectors::{EDITS, EffectorEntry, FIRST_TURN, NO_ROLE, SHIFT_EDIT, StoredEffectors};
use crate::model::rig::effector::MOST_STEPS;
use crate::sampling::goal::kind;
use crate::sampling::solving::SHORTEST;
use crate::{Input, Rig, Transform};

/// It is large, so one is kept from batch to batch.
pub(super) struct Solver<'a, S: Simd, V: Lanes<S, N>, const N: usize> {
    simd: S,
    found: Found<'a, N>,
    /// Each node of a path, in its parent's space. Turns are put into these as they are made.
    sampled: [Frame<V>; MOST_STEPS],
    /// Whether each of those has nothing but a rotation of its own in any lane, and so need not be sampled again.
    is_final: [bool; MOST_STEPS],
    /// By effector.
    tasks: [Task<S, V>; Rig::MAX_EFFECTORS],
    edits: [Turn<V>; EDITS],
}

impl<'a, S: Simd, V: Lanes<S, N>, const N: usize> Solver<'a, S, V, N> {
    /// Runs `work` with a solver, or with none. That is out of line, so that instances without goals need no room for one.
    #[inline(always)]
    pub fn lend_if(simd: S, is_wanted: bool, work: impl FnOnce(Option<&mut Self>)) {
        if is_wanted { Self::lend(simd, work) } else { work(None) }
    }

    #[inline(never)]
    fn lend(simd: S, work: impl FnOnce(Option<&mut Self>)) {
        work(Some(&mut Self {
            simd,
            found: Found::NOTHING,
            sampled: [Frame::origin(simd); MOST_STEPS],
            is_final: [false; MOST_STEPS],
            tasks: [Task::new(simd); Rig::MAX_EFFECTORS],
            edits: [no_turn(simd); EDITS],
        }));
    }

    /// Makes the edits of the batch that is open. `next` has the instances of the batch after it, and `locals` is only room to work in.
    #[inline(never)]
    pub fn solve(
        &mut self,
        batch: &Batch<N>,
        input: &Input<'a>,
        (indices, mut next): (&[usize; N], impl Iterator<Item = usize>),
        placement: Option<&Affine<V>>,
        locals: &mut Locals<V>,
    ) {
        let (simd, stored) = (self.simd, &batch.rig.effectors);
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                self.sample(batch, locals);
                self.found.read(input, indices);
                let world = placement.map(
                    #[cfg_attr(optimised, inline(always))]
                    |placement| World::new(placement),
                );
                for entry in &stored.entries {
                    self.tasks[entry.index as usize].wish = self.found.wish(simd, entry.index as usize, world.as_ref());
                }
                let (hips, rise) = self.move_hips(stored);
                for wave in stored.entries.chunk_by(|_, later| later.starts_wave == 0) {
                    // A processor drops fetches that come all at once, and solving leaves its memory idle.
                    for index in next.by_ref().take((N * wave.len()).div_ceil(stored.entries.len())) {
                        prefetch_goals(input, index);
                    }
                    self.solve_wave(stored, wave, &hips, rise);
                }
            },
        );
    }

    #[cfg_attr(optimised, inline(always))]
    fn sample(&mut self, batch: &Batch<N>, locals: &mut Locals<V>) {
        for (nodes, first) in batch.rig.effectors.nodes.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            batch.sample(self.simd, nodes, locals);
            for (number, node) in nodes.iter().enumerate() {
                let (frame, is_mirrored) = Frame::of(self.simd, batch.pose(self.simd, locals, number, node));
                self.sampled[first + number] = frame;
                self.is_final[first + number] = !is_mirrored && !locals.is_off_rest(number);
            }
        }
    }

    /// Makes their edit, and returns where they are then and how far they rose.
    #[cfg_attr(optimised, inline(always))]
    fn move_hips(&mut self, stored: &StoredEffectors) -> (Frame<V>, V) {
        let (mut hips, mut above) = (Frame::origin(self.simd), Frame::origin(self.simd));
        for step in &stored.steps[..stored.header.trunk_length as usize] {
            above = hips;
            hips = above.then(&self.sampled[step.sampled as usize]);
        }
        let mut lowest = V::splat(self.simd, f32::MAX);
        for leg in stored.entries.iter().filter(|entry| entry.kind == kind::GROUND) {
            // This rounds as the leg's own walk will, so the lowest leg is asked to change by exactly nothing.
            let mut ankle = hips;
            for step in stored.path(leg) {
                ankle = ankle.then(&self.sampled[step.sampled as usize]);
            }
            lowest = lowest.min(self.tasks[leg.index as usize].wish.lift(ankle.position));
        }
        let (rise, zero) =
            (lowest.max(-stored.header.hips_travel).min(stored.header.hips_travel), V::splat(self.simd, 0.0));
        hips.position[1] += rise;
        let own_rise = rise * above.size / (above.size * above.size).max(SHORTEST * SHORTEST);
        self.edits[SHIFT_EDIT as usize] = join(rotate(undone(above.rotation), [zero, own_rise, zero]), rise);
        (hips, rise)
    }

    #[inline(never)]
    fn solve_wave(&mut self, stored: &StoredEffectors, wave: &[EffectorEntry], hips: &Frame<V>, rise: V) {
        let simd = self.simd;
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                for entry in wave {
                    self.tasks[entry.index as usize].begin(
                        simd,
                        entry,
                        stored.path(entry),
                        (hips, rise),
                        &self.sampled,
                    );
                }
                for entry in wave {
                    self.tasks[entry.index as usize].bend(simd, entry);
                }
                for entry in wave {
                    self.tasks[entry.index as usize].finish(simd, entry);
                }
                for entry in wave {
                    let task = &self.tasks[entry.index as usize];
                    for step in stored.path(entry).iter().filter(|step| step.role != NO_ROLE) {
                        let turn = task.local_turn(simd, step.role as usize);
                        self.edits[(FIRST_TURN + 3 * entry.index + step.role) as usize] = turn;
                        let rotation = &mut self.sampled[step.sampled as usize].rotation;
                        *rotation = turned(turn, *rotation);
                    }
                }
            },
        );
    }

    /// Gives a block's local poses, with the edits and any given poses. It samples only the nodes that solving has not left final.
    #[inline(never)]
    pub fn sample_edited(&self, batch: &Batch<N>, nodes: &[NodeEntry], locals: &mut Locals<V>) {
        let (simd, stored) = (self.simd, &batch.rig.effectors);
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let index_of =
                    |node: &NodeEntry| stored.indices.get(node.position as usize).copied().flatten().map(usize::from);
                if nodes.iter().all(|node| index_of(node).is_none()) {
                    batch.sample(simd, nodes, locals);
                } else {
                    self.sample_with_paths(batch, nodes, index_of, locals);
                }
                if self.found.has_poses {
                    for (number, node) in nodes.iter().enumerate() {
                        locals.set(number, self.towards_given(node.index(), batch.pose(simd, locals, number, node)));
                    }
                }
            },
        );
    }

    /// `index_of` gives a node's index in [`sampled`](Self::sampled), if it is on a path.
    #[cfg_attr(optimised, inline(always))]
    fn sample_with_paths(
        &self,
        batch: &Batch<N>,
        nodes: &[NodeEntry],
        index_of: impl Fn(&NodeEntry) -> Option<usize>,
        locals: &mut Locals<V>,
    ) {
        let final_index = |node: &NodeEntry| index_of(node).filter(|&index| self.is_final[index]);
        let (mut unsampled, mut count) = ([bytemuck::Zeroable::zeroed(); BLOCK], 0);
        for node in nodes.iter().filter(|node| final_index(node).is_none()) {
            unsampled[count] = *node;
            count += 1;
        }
        if count > 0 {
            batch.sample(self.simd, &unsampled[..count], locals);
        }

        // Those lie at the start, so each moves up to its own place, the last first.
        for (number, node) in nodes.iter().enumerate().rev() {
            let edit = batch.rig.effectors.edits[node.position as usize];
            if let Some(index) = final_index(node) {
                locals.set_rotation(number, self.sampled[index].rotation);
            } else {
                count -= 1;
                locals.copy(count, number);
                if edit >= FIRST_TURN {
                    let rotation = locals.rotation_mut(number);
                    *rotation = turned(self.edits[edit as usize], *rotation);
                }
            }
            if edit == SHIFT_EDIT {
                let (mut pose, shift) = (batch.pose(self.simd, locals, number, node), self.edits[edit as usize]);
                let shifted = each!(4, |i| pose[TRANSLATION][i] + shift[i]);
                pose[TRANSLATION] = select(shift[3].simd_eq(0.0), pose[TRANSLATION], shifted);
                locals.set(number, pose);
            }
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn towards_given(&self, node: usize, pose: Pose<V>) -> Pose<V> {
        let (simd, weight) = (self.simd, V::load_array(self.simd, self.found.pose_weights));
        let given = each!(3, |part| V::transpose_in(
            simd,
            #[cfg_attr(optimised, inline(always))]
            |lane| bytemuck::cast_ref::<_, [Quad; 3]>(self.found.poses[lane].get(node).unwrap_or(&Transform::IDENTITY))
                [part]
        ));
        each!(3, |part| {
            let blended = match part {
                ROTATION => slerp_shortest(simd, pose[part], unit_turn(simd, given[part]), weight),
                _ => select(weight.simd_eq(1.0), given[part], lerp(pose[part], given[part], weight)),
            };
            select(weight.simd_eq(0.0), pose[part], blended)
        })
    }
}

#[cfg_attr(optimised, inline(always))]
fn prefetch_goals(input: &Input, instance: usize) {
    // Two goals take a line of the cache, but need not start on one.
    let own = input.instances[instance].goals();
    own.clone().step_by(2).chain([own.end - 1]).for_each(|goal| prefetch_index(input.goals, goal));
}

#[cfg_attr(optimised, inline(always))]
fn turned<S: Simd, V: Float<S>>(turn: Turn<V>, rotation: Turn<V>) -> Turn<V> {
    let [x, y, z] = axis_of(turn);
    select(x.simd_eq(0.0) & y.simd_eq(0.0) & z.simd_eq(0.0), rotation, multiply_rotations(turn, rotation))
}
