//! Walking down an effector's path, and the stages of solving it.

use fearless_simd::prelude::*;

use super::batch::Pose;
use super::lanes::each;
use super::math::{Float, multiply_rotations, select};
use super::turns::{
    Gaze, Limb, Turn, Vector, axis_of, join, no_turn, part_of, rotate, scaled, subtract, undone, unit_turn,
};
use super::wishes::Wish;
use crate::bank::layout::{ROTATION, SCALE, TRANSLATION};
use crate::bank::store_effectors::{EffectorEntry, NO_ROLE, PathStep};
use crate::sampling::goal::kind;

/// A node in its parent's space or in model space. A negative size mirrors it.
#[derive(Clone, Copy)]
pub(super) struct Frame<V> {
    pub position: Vector<V>,
    pub rotation: Turn<V>,
    pub size: V,
}

impl<V> Frame<V> {
    #[cfg_attr(optimised, inline(always))]
    pub fn origin<S: Simd>(simd: S) -> Self
    where
        V: Float<S>,
    {
        Self { position: [V::splat(simd, 0.0); 3], rotation: no_turn(simd), size: V::splat(simd, 1.0) }
    }

    /// The frame, and whether any lane has a negative scale.
    #[cfg_attr(optimised, inline(always))]
    pub fn of<S: Simd>(simd: S, pose: Pose<V>) -> (Self, bool)
    where
        V: Float<S>,
    {
        let [x, y, z, _] = pose[SCALE];
        let size = (x.abs() + y.abs() + z.abs()) * (1.0 / 3.0);
        let mut frame = Self { position: axis_of(pose[TRANSLATION]), rotation: pose[ROTATION], size };
        let [x, y, z] = [x.simd_lt(0.0), y.simd_lt(0.0), z.simd_lt(0.0)];
        let is_mirrored = (x | y | z).any_true();
        if is_mirrored {
            // Two negative axes are half a circle about the third. One is that about itself, with all three negative.
            let is_axis = [(y ^ x) & !(y ^ z), (z ^ y) & !(z ^ x), (x ^ z) & !(x ^ y), !(x ^ y) & !(y ^ z)];
            let half_circle = each!(4, |i| is_axis[i].select(V::splat(simd, 1.0), V::splat(simd, 0.0)));
            frame.rotation = select(is_axis[3], frame.rotation, multiply_rotations(frame.rotation, half_circle));
            frame.size = (x ^ y ^ z).select(-size, size);
        }
        (frame, is_mirrored)
    }

    /// Where a point of its own space is.
    #[cfg_attr(optimised, inline(always))]
    fn place<S: Simd>(&self, point: Vector<V>) -> Vector<V>
    where
        V: Float<S>,
    {
        let offset = rotate(self.rotation, point);
        each!(3, |i| offset[i].mul_add(self.size, self.position[i]))
    }

    /// A size of 0 still has a sign.
    #[cfg_attr(optimised, inline(always))]
    fn direction<S: Simd>(&self, simd: S, own: [f32; 3]) -> Vector<V>
    where
        V: Float<S>,
    {
        scaled(rotate(self.rotation, each!(3, |i| V::splat(simd, own[i]))), V::splat(simd, 1.0).copysign(self.size))
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn then<S: Simd>(&self, child: &Self) -> Self
    where
        V: Float<S>,
    {
        let rotation = multiply_rotations(self.rotation, child.rotation);
        Self { position: self.place(child.position), rotation, size: self.size * child.size }
    }
}

/// One effector on its way to being solved. All is in model space.
#[derive(Clone, Copy)]
pub(super) struct Task<S: Simd, V: Float<S>> {
    pub wish: Wish<S, V>,
    /// The lanes that it leaves as they are. If that is all of them, the rest means nothing.
    is_idle: V::Mask,
    /// By role: its nodes' positions, their parents' rotations, and their turns.
    joints: [Vector<V>; 3],
    parents: [Turn<V>; 3],
    turns: [Turn<V>; 3],
    /// The way that an aim faces.
    forward: Vector<V>,
    limb: Limb<V>,
}

impl<S: Simd, V: Float<S>> Task<S, V> {
    pub fn new(simd: S) -> Self {
        let (zero, turns) = (V::splat(simd, 0.0), [no_turn(simd); 3]);
        let (none, zeros) = (zero.simd_ne(0.0), [zero; 3]);
        Self {
            wish: Wish { point: zeros, normal: zeros, weight: zero, is_ground: none },
            is_idle: none,
            joints: [zeros; 3],
            parents: turns,
            turns,
            forward: zeros,
            limb: Limb { bones: [zeros; 2], hinge: zeros, home: zeros, offset: zeros, weight: zero },
        }
    }

    /// Walks its path from the hips, which have risen so far.
    #[cfg_attr(optimised, inline(always))]
    pub fn begin(
        &mut self,
        simd: S,
        entry: &EffectorEntry,
        path: &[PathStep],
        (hips, rise): (&Frame<V>, V),
        sampled: &[Frame<V>],
    ) {
        let (wish, is_leg) = (self.wish, entry.kind == kind::GROUND);
        // A leg with no goal still keeps its foot in place when the hips move.
        self.is_idle = if is_leg { wish.weight.simd_eq(0.0) & rise.simd_eq(0.0) } else { wish.weight.simd_eq(0.0) };
        if self.is_idle.all_true() {
            return;
        }
        let mut frame = *hips;
        self.joints = [frame.position; 3];
        for step in path {
            let above = frame;
            frame = above.then(&sampled[step.sampled as usize]);
            if step.role != NO_ROLE {
                self.joints[step.role as usize] = frame.position;
                self.parents[step.role as usize] = above.rotation;
            }
            match step.role {
                0 => self.limb.home = above.direction(simd, [entry.settings[0], entry.settings[1], entry.settings[2]]),
                1 => self.limb.hinge = rotate(frame.rotation, each!(3, |i| V::splat(simd, entry.axis[i]))),
                _ => {}
            }
        }
        if entry.kind == kind::LOOK {
            self.forward = frame.direction(simd, entry.axis);
            return;
        }

        // An arm goes a part of the way round, and a leg a part of the way in a line.
        let ([start, middle, end], zero) = (self.joints, V::splat(simd, 0.0));
        let mut offset = subtract(wish.point, end);
        self.limb.bones = [subtract(middle, start), subtract(end, middle)];
        if is_leg {
            let standing = [zero, (wish.lift(end) - rise).min(self.limb.headroom()), zero];
            let reaching = wish.is_ground.select(zero, wish.weight);
            offset = each!(3, |i| (offset[i] - standing[i]).mul_add(reaching, standing[i]));
        }
        self.limb.offset = offset;
        self.limb.weight = if is_leg { V::splat(simd, 1.0) } else { wish.weight };
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn bend(&mut self, simd: S, entry: &EffectorEntry) {
        if entry.kind != kind::LOOK && !self.is_idle.all_true() {
            self.turns[1] = self.limb.bend(simd);
        }
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn finish(&mut self, simd: S, entry: &EffectorEntry) {
        let Wish { point, normal, weight, .. } = self.wish;
        if self.is_idle.all_true() {
            return;
        }
        if entry.kind == kind::LOOK {
            let gaze = Gaze { forward: self.forward, near: entry.near, point, weight, settings: entry.settings };
            self.turns = gaze.turns(simd, self.joints);
            return;
        }
        let [swing, bend] = self.limb.turns(simd, self.turns[1]);
        self.turns = [swing, bend, no_turn(simd)];
        if entry.kind == kind::GROUND {
            let slope = unit_turn(simd, [normal[2], V::splat(simd, 0.0), -normal[0], normal[1] + 1.0]);
            self.turns[2] = multiply_rotations(undone(multiply_rotations(swing, bend)), part_of(simd, slope, weight));
        }
    }

    /// A node's turn as its parent sees it.
    #[cfg_attr(optimised, inline(always))]
    pub fn local_turn(&self, simd: S, role: usize) -> Turn<V> {
        let turn = self.turns[role];
        select(self.is_idle, no_turn(simd), join(rotate(undone(self.parents[role]), axis_of(turn)), turn[3]))
    }
}
