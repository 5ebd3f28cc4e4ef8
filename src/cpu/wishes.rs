//! Reading a batch's goals: each effector's in model space, and any given poses.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, Quad, each};
use super::math::{Affine, Float};
use super::turns::{Vector, axis_of, cross, dot, saturate, split};
use crate::sampling::goal::kind;
use crate::sampling::solving::{LARGEST, STEEP, STEEPEST};
use crate::{Goal, Input, Rig, Transform};

/// A goal in model space. One that counts for nothing has a weight of 0, and zeros elsewhere.
#[derive(Clone, Copy)]
pub(super) struct Wish<S: Simd, V: Float<S>> {
    pub point: Vector<V>,
    pub normal: Vector<V>,
    pub weight: V,
    pub is_ground: V::Mask,
}

impl<S: Simd, V: Float<S>> Wish<S, V> {
    /// How far the ground raises an ankle. It is 0 for any other goal, which has no normal.
    #[cfg_attr(optimised, inline(always))]
    pub fn lift(&self, ankle: Vector<V>) -> V {
        let way = [self.point[0] - ankle[0], self.point[1], self.point[2] - ankle[2]];
        dot(self.normal, way) * (self.weight / self.normal[1].max(STEEPEST))
    }
}

/// Each lane's goals.
pub(super) struct Found<'a, const N: usize> {
    /// By effector.
    goals: [[&'a Goal; N]; Rig::MAX_EFFECTORS],
    /// The weight is 0 in a lane with no pose, whose slice is then empty.
    pub pose_weights: [f32; N],
    pub poses: [&'a [Transform]; N],
    pub has_poses: bool,
}

impl<'a, const N: usize> Found<'a, N> {
    pub const NOTHING: Self = Self {
        goals: [[&Goal::NONE; N]; Rig::MAX_EFFECTORS],
        pose_weights: [0.0; N],
        poses: [&[]; N],
        has_poses: false,
    };

    /// The records have been checked.
    #[cfg_attr(optimised, inline(always))]
    pub fn read(&mut self, input: &Input<'a>, indices: &[usize; N]) {
        *self = Self::NOTHING;
        for (lane, &index) in indices.iter().enumerate() {
            for goal in &input.goals[input.instances[index].goals()] {
                match goal.kind() {
                    kind::NONE => {}
                    kind::POSE => {
                        self.pose_weights[lane] = if goal.is_sound() { goal.weight.clamp(0.0, 1.0) } else { 0.0 };
                        self.poses[lane] = &input.poses[goal.index()..];
                        self.has_poses = true;
                    }
                    _ => self.goals[goal.index()][lane] = goal,
                }
            }
        }
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn wish<S: Simd, V: Lanes<S, N>>(&self, simd: S, effector: usize, world: Option<&World<V>>) -> Wish<S, V> {
        let goals = &self.goals[effector];
        let [first, second] = each!(2, |word| V::transpose_in(
            simd,
            #[cfg_attr(optimised, inline(always))]
            |lane| bytemuck::cast_ref::<Goal, [Quad; 2]>(goals[lane])[word]
        ));
        let (mut point, mut normal, weight, header) = (axis_of(first), axis_of(second), first[3], second[3].to_bits());
        let mut counts = is_in_range(point) & is_in_range(normal) & weight.simd_le(LARGEST) & weight.simd_gt(0.0);
        counts &= (header & Goal::KIND_MASK).simd_ne(kind::NONE);
        if let Some(world) = world {
            let is_placed = (header & Goal::IN_MODEL_SPACE).simd_eq(0);
            let (own_point, own_normal) = (world.point(point), world.normal(normal));
            counts &= !is_placed | (is_in_range(own_point) & world.volume.abs().simd_ge(f32::MIN_POSITIVE));
            point = each!(3, |i| is_placed.select(own_point[i], point[i]));
            normal = each!(3, |i| is_placed.select(own_normal[i], normal[i]));
        }

        let zero = V::splat(simd, 0.0);
        let is_ground = counts & (header & Goal::KIND_MASK).simd_eq(kind::GROUND);
        let mut wish = Wish {
            point: each!(3, |i| counts.select(point[i], zero)),
            normal: [zero; 3],
            weight: counts.select(weight.min(1.0), zero),
            is_ground,
        };
        if is_ground.any_true() {
            let (normal, _) = split(simd, normal);
            wish.normal = each!(3, |i| is_ground.select(normal[i], zero));
            let flatness = saturate((wish.normal[1] - STEEPEST) * (1.0 / (STEEP - STEEPEST)));
            wish.weight = is_ground.select(wish.weight * flatness, wish.weight);
        }
        wish
    }
}

#[cfg_attr(optimised, inline(always))]
fn is_in_range<S: Simd, V: Lanes<S, N>, const N: usize>([x, y, z]: Vector<V>) -> V::Mask {
    x.abs().simd_le(LARGEST) & y.abs().simd_le(LARGEST) & z.abs().simd_le(LARGEST)
}

/// The way from world space back into each lane's model space.
pub(super) struct World<V> {
    placement: Affine<V>,
    /// The columns of its inverse, times its determinant, which is the volume.
    adjugate: [Vector<V>; 3],
    volume: V,
}

impl<V> World<V> {
    #[cfg_attr(optimised, inline(always))]
    pub fn new<S: Simd, const N: usize>(placement: &Affine<V>) -> Self
    where
        V: Lanes<S, N>,
    {
        let rows = each!(3, |row| axis_of(placement[row]));
        let adjugate = each!(3, |column| cross(rows[(column + 1) % 3], rows[(column + 2) % 3]));
        Self { placement: *placement, adjugate, volume: dot(rows[0], adjugate[0]) }
    }

    #[cfg_attr(optimised, inline(always))]
    fn point<S: Simd, const N: usize>(&self, point: Vector<V>) -> Vector<V>
    where
        V: Lanes<S, N>,
    {
        let offset = each!(3, |row| point[row] - self.placement[row][3]);
        each!(3, |row| dot(each!(3, |column| self.adjugate[column][row]), offset) / self.volume)
    }

    #[cfg_attr(optimised, inline(always))]
    fn normal<S: Simd, const N: usize>(&self, normal: Vector<V>) -> Vector<V>
    where
        V: Lanes<S, N>,
    {
        each!(3, |column| dot(each!(3, |row| self.placement[row][column]), normal))
    }
}
