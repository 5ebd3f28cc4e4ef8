//! Solving a batch's goals, and applying the edits. `src/sampling/solving.rs` explains the method, and
//! `src/bank/store_effectors.rs` the paths. A lane without a goal keeps its bits.

use fearless_simd::prelude::*;

use super::batch::{BLOCK, Batch, Locals, Pose};
use super::lanes::{Lanes, Quad, each};
use super::math::{Affine, Float, lerp, multiply_rotations, select, slerp_shortest};
use super::turns::{self, Gaze, Turn, Vector, axis_of, join, no_turn, part_of, rotate, undone, unit_turn};
use super::wishes::{Found, Wish, World};
use crate::bank::layout::{NodeEntry, ROTATION, SCALE, TRANSLATION};
use crate::bank::store_effectors::{EDITS, EffectorEntry, FIRST_TURN, NO_ROLE, PathStep, SHIFT_EDIT};
use crate::model::rig::effector::MOST_STEPS;
use crate::sampling::goal::kind;
use crate::sampling::solving::{SHORTEST, STEEPEST};
use crate::{Input, Transform};

/// A node in its parent's space or in model space. A negative size mirrors it.
#[derive(Clone, Copy)]
struct Frame<V> {
    position: Vector<V>,
    rotation: Turn<V>,
    size: V,
}

/// The nodes of a path that have roles, and their parents.
struct Chain<V> {
    own: [Frame<V>; 3],
    above: [Frame<V>; 3],
}

/// It is large, so one is kept from batch to batch.
pub(super) struct Solver<'a, V, const N: usize> {
    found: Found<'a, N>,
    /// Each node of a path, in its parent's space. Turns are put into these as they are made.
    sampled: [Frame<V>; MOST_STEPS],
    edits: [Turn<V>; EDITS],
}

impl<'a, V, const N: usize> Solver<'a, V, N> {
    /// Runs `work` with a solver, or with none. That is out of line, so that instances without goals need no room for one.
    #[inline(always)]
    pub fn lend_if<S: Simd>(simd: S, is_wanted: bool, work: impl FnOnce(Option<&mut Self>))
    where
        V: Lanes<S, N>,
    {
        if is_wanted { Self::lend(simd, work) } else { work(None) }
    }

    #[inline(never)]
    fn lend<S: Simd>(simd: S, work: impl FnOnce(Option<&mut Self>))
    where
        V: Lanes<S, N>,
    {
        work(Some(&mut Self {
            found: Found::NOTHING,
            sampled: [origin(simd); MOST_STEPS],
            edits: [no_turn(simd); EDITS],
        }));
    }

    /// Makes the edits of the batch that is open. `locals` is only room to work in.
    #[inline(never)]
    pub fn solve<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch<N>,
        (input, indices): (&Input<'a>, &[usize; N]),
        placement: Option<&Affine<V>>,
        locals: &mut Locals<V>,
    ) where
        V: Lanes<S, N>,
    {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                self.found.read(input, indices);
                self.sample(simd, batch, locals);
                let stored = &batch.rig.effectors;
                let world = match placement {
                    Some(placement) => Some(World::new(placement)),
                    None => None,
                };
                let trunk = self.walk(simd, origin(simd), &stored.steps[..stored.header.trunk_length as usize]);
                let (mut hips, above) = (trunk.own[2], trunk.above[2]);
                let path = |entry: &EffectorEntry| &stored.steps[entry.first_step as usize..entry.end_step as usize];

                let mut lowest = V::splat(simd, f32::MAX);
                for leg in stored.entries.iter().filter(|entry| entry.kind == kind::GROUND) {
                    let wish = self.found.wish(simd, leg.index as usize, world.as_ref());
                    lowest = lowest.min(lift_of(&wish, self.walk(simd, hips, path(leg)).own[2].position));
                }
                let rise = lowest.max(-stored.header.hips_travel).min(stored.header.hips_travel);
                hips.position[1] += rise;
                let zero = V::splat(simd, 0.0);
                let own_rise = rise * above.size / (above.size * above.size).max(SHORTEST * SHORTEST);
                self.edits[SHIFT_EDIT as usize] = join(rotate(undone(above.rotation), [zero, own_rise, zero]), rise);

                for entry in &stored.entries {
                    let wish = self.found.wish(simd, entry.index as usize, world.as_ref());
                    self.solve_effector(simd, entry, path(entry), &hips, &wish, rise);
                }
            },
        );
    }

    #[cfg_attr(optimised, inline(always))]
    fn sample<S: Simd>(&mut self, simd: S, batch: &Batch<N>, locals: &mut Locals<V>)
    where
        V: Lanes<S, N>,
    {
        for (nodes, sampled) in batch.rig.effectors.nodes.chunks(BLOCK).zip(self.sampled.chunks_mut(BLOCK)) {
            batch.sample(simd, nodes, locals);
            for (number, (node, sampled)) in nodes.iter().zip(sampled).enumerate() {
                *sampled = frame_of(simd, batch.pose(simd, locals, number, node));
            }
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn walk<S: Simd>(&self, _: S, start: Frame<V>, path: &[PathStep]) -> Chain<V>
    where
        V: Lanes<S, N>,
    {
        let (mut frame, mut chain) = (start, Chain { own: [start; 3], above: [start; 3] });
        for step in path {
            let (above, local) = (frame, &self.sampled[step.sampled as usize]);
            let offset = rotate(above.rotation, local.position);
            frame = Frame {
                position: each!(3, |i| offset[i].mul_add(above.size, above.position[i])),
                rotation: multiply_rotations(above.rotation, local.rotation),
                size: above.size * local.size,
            };
            if step.role != NO_ROLE {
                chain.own[step.role as usize] = frame;
                chain.above[step.role as usize] = above;
            }
        }
        chain
    }

    #[inline(never)]
    fn solve_effector<S: Simd>(
        &mut self,
        simd: S,
        entry: &EffectorEntry,
        path: &[PathStep],
        hips: &Frame<V>,
        wish: &Wish<V, V::Mask>,
        rise: V,
    ) where
        V: Lanes<S, N>,
    {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let first_turn = (FIRST_TURN + 3 * entry.index) as usize;
                // A leg with no goal still keeps its foot in place when the hips move.
                let mut is_idle = wish.weight.simd_eq(0.0);
                if entry.kind == kind::GROUND {
                    is_idle &= rise.simd_eq(0.0);
                }
                if is_idle.all_true() {
                    return self.edits[first_turn..][..3].fill(no_turn(simd));
                }
                let chain = self.walk(simd, *hips, path);
                let turns = turns_of(simd, entry, &chain, wish, rise);
                for step in path.iter().filter(|step| step.role != NO_ROLE) {
                    let role = step.role as usize;
                    let as_its_parent_sees = rotate(undone(chain.above[role].rotation), axis_of(turns[role]));
                    let turn = select(is_idle, no_turn(simd), join(as_its_parent_sees, turns[role][3]));
                    self.edits[first_turn + role] = turn;
                    let local = &mut self.sampled[step.sampled as usize].rotation;
                    *local = turned(turn, *local);
                }
            },
        );
    }

    /// Applies the edits and any given poses to a block that has just been sampled.
    #[inline(never)]
    pub fn apply<S: Simd>(&self, simd: S, batch: &Batch<N>, nodes: &[NodeEntry], locals: &mut Locals<V>)
    where
        V: Lanes<S, N>,
    {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                for (number, node) in nodes.iter().enumerate() {
                    let edit = batch.rig.effectors.edits.get(node.position as usize).copied().unwrap_or_default();
                    if edit >= FIRST_TURN {
                        let rotation = locals.rotation_mut(number);
                        *rotation = turned(self.edits[edit as usize], *rotation);
                    } else if edit == SHIFT_EDIT {
                        let (mut pose, shift) = (batch.pose(simd, locals, number, node), self.edits[edit as usize]);
                        let shifted = each!(4, |i| pose[TRANSLATION][i] + shift[i]);
                        pose[TRANSLATION] = select(shift[3].simd_eq(0.0), pose[TRANSLATION], shifted);
                        locals.set(number, pose);
                    }
                    if self.found.has_poses {
                        locals.set(
                            number,
                            self.towards_given(simd, node.index(), batch.pose(simd, locals, number, node)),
                        );
                    }
                }
            },
        );
    }

    #[cfg_attr(optimised, inline(always))]
    fn towards_given<S: Simd>(&self, simd: S, node: usize, pose: Pose<V>) -> Pose<V>
    where
        V: Lanes<S, N>,
    {
        let weight = V::load_array(simd, self.found.pose_weights);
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
fn origin<S: Simd, V: Float<S>>(simd: S) -> Frame<V> {
    Frame { position: [V::splat(simd, 0.0); 3], rotation: no_turn(simd), size: V::splat(simd, 1.0) }
}

#[cfg_attr(optimised, inline(always))]
fn frame_of<S: Simd, V: Float<S>>(simd: S, pose: Pose<V>) -> Frame<V> {
    let [x, y, z, _] = pose[SCALE];
    let size = (x.abs() + y.abs() + z.abs()) * (1.0 / 3.0);
    let mut frame = Frame { position: axis_of(pose[TRANSLATION]), rotation: pose[ROTATION], size };
    let [x, y, z] = [x.simd_lt(0.0), y.simd_lt(0.0), z.simd_lt(0.0)];
    if (x | y | z).any_true() {
        // Two negative axes are half a circle about the third. One is that about itself, with all three negative.
        let is_axis = [(y ^ x) & !(y ^ z), (z ^ y) & !(z ^ x), (x ^ z) & !(x ^ y), !(x ^ y) & !(y ^ z)];
        let half_circle = each!(4, |i| is_axis[i].select(V::splat(simd, 1.0), V::splat(simd, 0.0)));
        frame.rotation = select(is_axis[3], frame.rotation, multiply_rotations(frame.rotation, half_circle));
        frame.size = (x ^ y ^ z).select(-size, size);
    }
    frame
}

#[cfg_attr(optimised, inline(always))]
fn turned<S: Simd, V: Float<S>>(turn: Turn<V>, rotation: Turn<V>) -> Turn<V> {
    let is_none = turn[0].simd_eq(0.0) & turn[1].simd_eq(0.0) & turn[2].simd_eq(0.0);
    select(is_none, rotation, multiply_rotations(turn, rotation))
}

/// How far the ground raises an ankle. It is 0 for any other goal, which has no normal.
#[cfg_attr(optimised, inline(always))]
fn lift_of<S: Simd, V: Float<S>>(wish: &Wish<V, V::Mask>, ankle: Vector<V>) -> V {
    let way = [wish.point[0] - ankle[0], wish.point[1], wish.point[2] - ankle[2]];
    wish.weight * turns::dot(wish.normal, way) / wish.normal[1].max(STEEPEST)
}

#[cfg_attr(optimised, inline(always))]
fn turns_of<S: Simd, V: Float<S>>(
    simd: S,
    entry: &EffectorEntry,
    chain: &Chain<V>,
    wish: &Wish<V, V::Mask>,
    rise: V,
) -> [Turn<V>; 3] {
    let (zero, one) = (V::splat(simd, 0.0), V::splat(simd, 1.0));
    let joints = each!(3, |role| chain.own[role].position);
    let [axis, home] = [each!(3, |i| V::splat(simd, entry.axis[i])), each!(3, |i| V::splat(simd, entry.settings[i]))];
    if entry.kind == kind::LOOK {
        let forward = turns::scaled(rotate(chain.own[2].rotation, axis), one.copysign(chain.own[2].size));
        let gaze = Gaze { forward, near: entry.near, point: wish.point, weight: wish.weight, settings: entry.settings };
        return gaze.turns(simd, joints);
    }

    // An arm goes a part of the way round, and a leg a part of the way in a line.
    let is_leg = entry.kind == kind::GROUND;
    let mut offset = turns::subtract(wish.point, joints[2]);
    if is_leg {
        let reached = turns::scaled([offset[0], offset[1] + rise, offset[2]], wish.weight);
        let lifted = [zero, lift_of(wish, joints[2]), zero];
        offset = each!(3, |i| wish.is_ground.select(lifted[i], reached[i]));
        offset[1] -= rise;
    }
    let home = turns::scaled(rotate(chain.above[0].rotation, home), one.copysign(chain.above[0].size));
    let axes = [rotate(chain.own[1].rotation, axis), home];
    let [swing, bend] = turns::limb_turns(simd, joints, axes, offset, if is_leg { one } else { wish.weight });
    if !is_leg {
        return [swing, bend, no_turn(simd)];
    }
    let slope = unit_turn(simd, [wish.normal[2], zero, -wish.normal[0], wish.normal[1] + 1.0]);
    [swing, bend, multiply_rotations(undone(multiply_rotations(swing, bend)), part_of(simd, slope, wish.weight))]
}
