//! The arithmetic of `shaders/library/turns.wgsl`, with an instance in each lane. `src/sampling/solving.rs` explains it.

use fearless_simd::prelude::*;

use super::lanes::each;
use super::math::{Float, multiply_rotations, select};
use crate::sampling::solving::{
    AWAY_FROM_HOME, GOING_OVER, MEANT, NEAR_THE_PIVOT, NEAREST_FOOT, SHORT_BONE, SHORT_OF_FOLDED, SHORTEST, STRAIGHT,
};

pub(super) type Vector<V> = [V; 3];
pub(super) type Turn<V> = [V; 4];

#[cfg_attr(optimised, inline(always))]
pub(super) fn no_turn<S: Simd, V: Float<S>>(simd: S) -> Turn<V> {
    each!(4, |i| V::splat(simd, f32::from(i == 3)))
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn add<S: Simd, V: Float<S>>(a: Vector<V>, b: Vector<V>) -> Vector<V> {
    each!(3, |i| a[i] + b[i])
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn subtract<S: Simd, V: Float<S>>(a: Vector<V>, b: Vector<V>) -> Vector<V> {
    each!(3, |i| a[i] - b[i])
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn scaled<S: Simd, V: Float<S>>(a: Vector<V>, by: V) -> Vector<V> {
    each!(3, |i| a[i] * by)
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn dot<S: Simd, V: Float<S>>(a: Vector<V>, b: Vector<V>) -> V {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn cross<S: Simd, V: Float<S>>(a: Vector<V>, b: Vector<V>) -> Vector<V> {
    each!(3, |i| a[(i + 1) % 3].mul_sub(b[(i + 2) % 3], a[(i + 2) % 3] * b[(i + 1) % 3]))
}

#[cfg_attr(optimised, inline(always))]
fn length<S: Simd, V: Float<S>>(a: Vector<V>) -> V {
    dot(a, a).sqrt()
}

/// A vector's direction, and its length.
#[cfg_attr(optimised, inline(always))]
pub(super) fn split<S: Simd, V: Float<S>>(simd: S, a: Vector<V>) -> (Vector<V>, V) {
    let length = length(a);
    (scaled(a, V::splat(simd, 1.0) / length.max(SHORTEST)), length)
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn axis_of<V: Copy>([x, y, z, _]: Turn<V>) -> Vector<V> {
    [x, y, z]
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn join<V>([x, y, z]: Vector<V>, w: V) -> Turn<V> {
    [x, y, z, w]
}

/// Zeros give no turn.
#[cfg_attr(optimised, inline(always))]
pub(super) fn unit_turn<S: Simd, V: Float<S>>(simd: S, turn: Turn<V>) -> Turn<V> {
    let (axis, w) = (axis_of(turn), turn[3] + SHORTEST);
    let factor = V::splat(simd, 1.0) / w.mul_add(w, dot(axis, axis)).sqrt().max(SHORTEST);
    join(scaled(axis, factor), w * factor)
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn saturate<S: Simd, V: Float<S>>(value: V) -> V {
    value.max(0.0).min(1.0)
}

#[cfg_attr(optimised, inline(always))]
fn ramp<S: Simd, V: Float<S>>(value: V, full: V) -> V {
    saturate(value / full.max(SHORTEST))
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn rotate<S: Simd, V: Float<S>>(turn: Turn<V>, vector: Vector<V>) -> Vector<V> {
    let across = cross(axis_of(turn), vector);
    let twice = add(across, across);
    let inward = cross(axis_of(turn), twice);
    each!(3, |i| turn[3].mul_add(twice[i], vector[i]) + inward[i])
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn undone<S: Simd, V: Float<S>>([x, y, z, w]: Turn<V>) -> Turn<V> {
    [-x, -y, -z, w]
}

/// Most weights are 1, and a lane with that keeps its bits.
#[cfg_attr(optimised, inline(always))]
pub(super) fn part_of<S: Simd, V: Float<S>>(simd: S, turn: Turn<V>, weight: V) -> Turn<V> {
    let is_whole = weight.simd_eq(1.0);
    if is_whole.all_true() {
        return turn;
    }
    select(is_whole, turn, unit_turn(simd, join(scaled(axis_of(turn), weight), weight.mul_add(turn[3], -weight + 1.0))))
}

/// The shortest turn between two unit vectors, not yet normalised. Its last number is 1 plus its cosine.
#[cfg_attr(optimised, inline(always))]
fn arc<S: Simd, V: Float<S>>(start: Vector<V>, end: Vector<V>) -> Turn<V> {
    let sum = add(start, end);
    join(cross(start, sum), dot(sum, sum) * 0.5)
}

pub(super) struct Gaze<V> {
    pub forward: Vector<V>,
    pub near: f32,
    pub point: Vector<V>,
    pub weight: V,
    /// As `EffectorEntry` has them.
    pub settings: [f32; 4],
}

impl<V> Gaze<V> {
    /// A turn for each of the aim's nodes, as it is before those above it are made.
    #[cfg_attr(optimised, inline(always))]
    pub fn turns<S: Simd>(&self, simd: S, [top, middle, end]: [Vector<V>; 3]) -> [Turn<V>; 3]
    where
        V: Float<S>,
    {
        let whole = self.turn_at(simd, end);
        let [first, second] = each!(2, |i| part_of(simd, whole, V::splat(simd, self.settings[i])));
        let pivot = add(top, rotate(first, add(subtract(middle, top), rotate(second, subtract(end, middle)))));
        [first, second, multiply_rotations(undone(multiply_rotations(first, second)), self.turn_at(simd, pivot))]
    }

    #[cfg_attr(optimised, inline(always))]
    fn turn_at<S: Simd>(&self, simd: S, pivot: Vector<V>) -> Turn<V>
    where
        V: Float<S>,
    {
        let [_, _, cone, behind] = self.settings;
        let (way, distance) = split(simd, subtract(self.point, pivot));
        let shortest = arc(self.forward, way);
        let (axis, sine) = split(simd, axis_of(unit_turn(simd, shortest)));
        let sine = sine.min(cone);
        let in_cone = join(scaled(axis, sine), (-sine).mul_add(sine, 1.0).sqrt());
        let ramps = ramp(distance, V::splat(simd, self.near)) * ramp(shortest[3], V::splat(simd, behind));
        part_of(simd, in_cone, self.weight * ramps)
    }
}

/// A limb that is to move its end by `offset`.
#[derive(Clone, Copy)]
pub(super) struct Limb<V> {
    pub bones: [Vector<V>; 2],
    pub hinge: Vector<V>,
    pub home: Vector<V>,
    pub offset: Vector<V>,
    pub weight: V,
}

impl<V> Limb<V> {
    /// How far the ground may raise its end towards its start.
    #[cfg_attr(optimised, inline(always))]
    pub fn headroom<S: Simd>(&self) -> V
    where
        V: Float<S>,
    {
        let ([upper, lower], [x, y, z]) =
            (each!(2, |bone| length(self.bones[bone])), add(self.bones[0], self.bones[1]));
        let nearest = ((upper - lower).abs() + (upper + lower) * SHORT_OF_FOLDED).max((upper + lower) * NEAREST_FOOT);
        (x.mul_add(x, z * z) * 0.5 / nearest.max(SHORTEST) - nearest - y).max(0.0)
    }

    /// The whole turn of the lower bone that makes it as long as the way to its target.
    #[cfg_attr(optimised, inline(always))]
    pub fn bend<S: Simd>(&self, simd: S) -> Turn<V>
    where
        V: Float<S>,
    {
        let Self { bones, hinge, offset, .. } = *self;
        let line = add(bones[0], bones[1]);
        let longer = dot(offset, add(add(line, offset), line));
        let [(upper, upper_length), (lower, lower_length)] = each!(2, |bone| split(simd, bones[bone]));
        let across = cross(upper, lower);
        let along_hinge = dot(across, hinge);
        let (axis, _) = split(simd, each!(3, |i| across[i].mul_add(along_hinge, hinge[i] * (STRAIGHT * STRAIGHT))));
        let [(upper, upper_arm), (lower, lower_arm)] =
            each!(2, |bone| split(simd, subtract(bones[bone], scaled(axis, dot(axis, bones[bone])))));

        // Angles go as the cosine and sine of their halves, which keep their precision when the limb is straight or folded.
        let sides = [add(upper, lower), subtract(upper, lower)];
        let squares = each!(2, |i| dot(sides[i], sides[i]) * 0.25);
        let span = upper_arm.max(SHORTEST) * lower_arm.max(SHORTEST) * 4.0;
        let change = longer.max(span * -2.0).min(span * 2.0) / span;
        let now = each!(2, |i| squares[i].sqrt());
        let wanted = [saturate(squares[0] + change).sqrt(), saturate(squares[1] - change).sqrt()];
        let mut turn = between(axis, now, wanted);
        let is_wrong_way = dot(across, axis).simd_lt(0.0);
        if is_wrong_way.any_true() {
            let wanted = [-side(now[0], wanted[0]) * wanted[0], side(now[1], wanted[1]) * wanted[1]];
            turn = select(is_wrong_way, unit_turn(simd, between(axis, [now[0], -now[1]], wanted)), turn);
        }
        part_of(simd, turn, ramp(upper_arm.min(lower_arm), (upper_length + lower_length) * SHORT_BONE))
    }

    /// The swing and the bend that it makes, given the whole [bend](Self::bend).
    #[cfg_attr(optimised, inline(always))]
    pub fn turns<S: Simd>(&self, simd: S, bend: Turn<V>) -> [Turn<V>; 2]
    where
        V: Float<S>,
    {
        let Self { bones: [upper, lower], home, offset, weight, .. } = *self;
        let (line, line_length) = split(simd, add(upper, rotate(bend, lower)));
        let (way, distance) = split(simd, add(add(upper, lower), offset));
        let (to_home, from_home) = (arc(line, home), arc(home, way));
        let swing = unit_turn(simd, multiply_rotations(from_home, to_home));
        let near = (length(upper) + length(lower)) * NEAR_THE_PIVOT;
        let off_pivot = ramp(distance.min(line_length) - near, near * 2.0);
        let share = weight * off_pivot * saturate(to_home[3].min(from_home[3]) * (1.0 / AWAY_FROM_HOME));
        [part_of(simd, swing, share), part_of(simd, bend, share)]
    }
}

/// The turn about an axis from one angle to another, each given by the cosine and sine of its half.
#[cfg_attr(optimised, inline(always))]
fn between<S: Simd, V: Float<S>>(axis: Vector<V>, from: [V; 2], to: [V; 2]) -> Turn<V> {
    join(scaled(axis, to[1] * from[0] - to[0] * from[1]), to[0].mul_add(from[0], to[1] * from[1]))
}

/// From -1 for a joint that stays on the wrong side to 1 for one that has gone over.
#[cfg_attr(optimised, inline(always))]
fn side<S: Simd, V: Float<S>>(now: V, wanted: V) -> V {
    ramp(wanted.min(MEANT) - now, now * GOING_OVER) * 2.0 - 1.0
}
