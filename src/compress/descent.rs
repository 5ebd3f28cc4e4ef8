//! Taking bits away, one at a time, for as long as the tolerance holds.
//!
//! Rounding errors are tiny, so their effects add up. The error of a node at a time is a *twist*: a shift, and a small turn
//! about the node. When one axis of a track is rounded otherwise, every node below it gets a twist that is known without
//! posing anything. So the model keeps each node's twist at each key time, and can try a change in microseconds. It sees the
//! errors that rounding really makes, with all that cancels, and not their worst case.
//!
//! The next bit to go is the one that adds least to the *strain*: the sum of a high power of every error, as a part of the
//! tolerance. That spends the tolerance where it saves the most. Prices only rise as the slack is used up, so they wait in a
//! heap, and one is worked out again only when it comes to the top.
//!
//! A change is tried many times for each time that it is made. So under a node with very many below it, only some *witnesses*
//! are asked. If another breaks the tolerance, measuring the finished clip finds and mends that.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use glam::{DAffine3, DMat3, DVec3, Vec3A};

use super::Replaced;
use super::draft::{Draft, Grid};
use super::source::{Source, without_scale};
use crate::model::search::ordered;
use crate::model::track::quantised::Axis;

/// The part of a node's allowance that the model may use. The rest is for the times between keys.
const SHARE: f64 = 0.99;
/// Steps a little coarser than the finest round differently, and one of them is often luckier. So many are tried.
const REACHES: u16 = 4;
/// A price that has risen by less than this since it was queued is taken as still the lowest.
const PRICE_SLACK: f32 = 1.25;
/// A subtree of up to this many nodes has them all for witnesses.
const MOST_WITNESSES: usize = 64;

/// Lengths are in tolerances.
#[derive(Clone, Copy, Default)]
struct Twist {
    shift: Vec3A,
    turn: Vec3A,
}

/// A node at a time.
#[derive(Clone, Copy, Default)]
struct Place {
    position: Vec3A,
    twist: Twist,
    shell: f32,
    /// 1 over the square of the error that it may have.
    weight: f32,
    /// The square of the most that its twist moves a point of its shell, times that.
    error: f32,
}

impl Place {
    /// With a further twist about `pivot`.
    #[inline]
    fn twisted(self, by: Twist, pivot: Vec3A) -> Self {
        let shift = self.twist.shift + by.shift + by.turn.cross(self.position - pivot);
        let turn = self.twist.turn + by.turn;
        let rim = turn * self.shell;
        let error = self.weight * (shift.length_squared() + rim.length_squared() + 2.0 * rim.cross(shift).length());
        Self { twist: Twist { shift, turn }, error, ..self }
    }

    #[inline]
    fn strain(self) -> f32 {
        (self.error * self.error) * (self.error * self.error)
    }
}

/// A draft at a time.
struct Moment {
    key: usize,
    fraction: f32,
    /// The shift or the turn that a unit of each axis makes.
    effects: [Vec3A; 3],
}

struct Model {
    /// By node, and then by time.
    places: Vec<Vec<Place>>,
    /// For each draft: its node and all below it, its witnesses, its moments, and the times that fall in each of its spans.
    subtrees: Vec<Vec<usize>>,
    witnesses: Vec<Vec<usize>>,
    moments: Vec<Vec<Moment>>,
    span_times: Vec<Vec<Range<usize>>>,
    /// The twist at each time of the change being tried.
    trial: Vec<Twist>,
}

/// One axis of one span of one draft.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Choice {
    draft: usize,
    span: usize,
    axis: usize,
}

pub(super) fn descend(source: &Source, times: &[f32], stills: &Replaced, allowances: &[f64], drafts: &mut [Draft]) {
    let mut model = Model::new(source, times, stills, allowances, drafts);
    let mut heap = BinaryHeap::new();
    for (draft, of) in drafts.iter().enumerate() {
        for (span, axis) in (0..of.spans.len()).flat_map(|span| [(span, 0), (span, 1), (span, 2)]) {
            let choice = Choice { draft, span, axis };
            model.prepare(of, choice, None, of.spans[span].segment.axes[axis]);
            model.apply(of, choice);
            heap.push(Reverse((ordered(0.0), choice)));
        }
    }

    while let Some(Reverse((_, choice))) = heap.pop() {
        let draft = &mut drafts[choice.draft];
        let now = draft.spans[choice.span].segment.axes[choice.axis];
        let Some(finest) = draft.spans[choice.span].narrower(choice.axis) else { continue };
        let tried = (0..if finest.bits == 0 { 1 } else { REACHES }).filter_map(|more| {
            let narrower = Axis { reach: finest.reach + more, ..finest };
            model.prepare(draft, choice, Some(now), narrower);
            Some((model.added_strain(draft, choice)?, narrower))
        });
        let Some((strain, narrower)) = tried.min_by(|a, b| a.0.total_cmp(&b.0)) else { continue };
        let saved = usize::from(now.bits - narrower.bits) * draft.spans[choice.span].points.len();
        let price = strain.max(0.0) / saved as f32;
        if heap.peek().is_none_or(|Reverse((next, _))| ordered(price / PRICE_SLACK) <= *next) {
            model.prepare(draft, choice, Some(now), narrower);
            model.apply(draft, choice);
            draft.spans[choice.span].segment.axes[choice.axis] = narrower;
        }
        heap.push(Reverse((ordered(price), choice)));
    }
}

impl Model {
    /// With the errors that holding tracks still has made, and none yet of the drafts.
    fn new(source: &Source, times: &[f32], stills: &Replaced, allowances: &[f64], drafts: &[Draft]) -> Self {
        let (rig, unit, nothing) = (source.rig, source.tolerance, Replaced::new());
        let subtrees = Vec::from_iter(drafts.iter().map(|draft| subtree(source, draft.node)));
        let mut model = Self {
            places: vec![Vec::with_capacity(times.len()); rig.nodes().len()],
            witnesses: subtrees.iter().map(|subtree| witnesses(subtree)).collect(),
            subtrees,
            moments: drafts.iter().map(|_| Vec::with_capacity(times.len())).collect(),
            span_times: drafts.iter().map(|draft| vec![0..0; draft.spans.len()]).collect(),
            trial: Vec::new(),
        };
        let (posers, mut exact, mut held) = ([source.poser(&nothing), source.poser(stills)], Vec::new(), Vec::new());
        for (index, &time) in times.iter().enumerate() {
            posers[0].at(time, &mut exact);
            posers[1].at(time, &mut held);
            for (node, places) in model.places.iter_mut().enumerate() {
                places.push(place(&exact[node], &held[node], source.shells[node], unit, SHARE * allowances[node]));
            }
            for ((draft, moments), span_times) in drafts.iter().zip(&mut model.moments).zip(&mut model.span_times) {
                let (span, key, fraction) = draft.locate(time);
                span_times[span] = if span_times[span].is_empty() { index } else { span_times[span].start }..index + 1;
                let above = rig.nodes()[draft.node].parent().map_or(DMat3::IDENTITY, |parent| exact[parent].matrix3);
                let effects = if draft.is_rotation() {
                    let points = &draft.spans[span].points;
                    let point = points[key].lerp(*points.get(key + 1).unwrap_or(&points[key]), fraction);
                    let axes = without_scale(above);
                    draft.spans[span].turning_at(point).map(|turn| axes * turn)
                } else {
                    DVec3::AXES.map(|axis| above * axis / unit)
                };
                moments.push(Moment { key, fraction: fraction as f32, effects: effects.map(narrow) });
            }
        }
        model
    }

    /// Works out the twists of rounding an axis to `new`, where it was rounded to `old` or not at all.
    fn prepare(&mut self, draft: &Draft, Choice { draft: index, span, axis }: Choice, old: Option<Axis>, new: Axis) {
        let (old, new) = (old.map(Grid::of), Grid::of(new));
        let change = |point: &DVec3| (new.error(point[axis]) - old.map_or(0.0, |old| old.error(point[axis]))) as f32;
        let changes: Vec<f32> = draft.spans[span].points.iter().map(change).chain([0.0]).collect();
        self.trial.clear();
        for Moment { key, fraction, effects } in &self.moments[index][self.span_times[index][span].clone()] {
            let effect = effects[axis] * (changes[*key] + fraction * (changes[key + 1] - changes[*key]));
            let (shift, turn) = if draft.is_rotation() { (Vec3A::ZERO, effect) } else { (effect, Vec3A::ZERO) };
            self.trial.push(Twist { shift, turn });
        }
    }

    /// What the prepared change would add to the strain, unless it would break the tolerance.
    fn added_strain(&self, draft: &Draft, choice: Choice) -> Option<f32> {
        let times = &self.span_times[choice.draft][choice.span];
        let (pivots, mut added) = (&self.places[draft.node][times.clone()], 0.0);
        let witnesses = &self.witnesses[choice.draft];
        for &node in witnesses {
            for ((before, pivot), &by) in self.places[node][times.clone()].iter().zip(pivots).zip(&self.trial) {
                let after = before.twisted(by, pivot.position);
                if after.error > 1.0 || after.error.is_nan() {
                    return None;
                }
                added += after.strain() - before.strain();
            }
        }
        Some(added * (self.subtrees[choice.draft].len() as f32 / witnesses.len() as f32))
    }

    fn apply(&mut self, draft: &Draft, choice: Choice) {
        for &node in &self.subtrees[choice.draft] {
            for (time, &by) in self.span_times[choice.draft][choice.span].clone().zip(&self.trial) {
                self.places[node][time] = self.places[node][time].twisted(by, self.places[draft.node][time].position);
            }
        }
    }
}

fn narrow(vector: DVec3) -> Vec3A {
    vector.as_vec3a()
}

/// A node that should be at `exact`, and is at `held`.
fn place(exact: &DAffine3, held: &DAffine3, shell: DVec3, unit: f64, allowance: f64) -> Place {
    let (from, to) = (without_scale(exact.matrix3), without_scale(held.matrix3));
    let turn = 0.5 * (0..3).map(|axis| from.col(axis).cross(to.col(axis))).sum::<DVec3>();
    let shell = (0..3).map(|axis| exact.matrix3.col(axis).length() * shell[axis]).fold(0.0, f64::max);
    let place = Place {
        position: narrow(exact.translation / unit),
        shell: (shell / unit) as f32,
        weight: (unit / allowance).powi(2) as f32,
        ..Place::default()
    };
    place.twisted(
        Twist { shift: narrow((held.translation - exact.translation) / unit), turn: narrow(turn) },
        place.position,
    )
}

fn subtree(source: &Source, top: usize) -> Vec<usize> {
    let mut is_inside = vec![false; source.rig.nodes().len()];
    for &node in source.rig.order() {
        is_inside[node] = node == top || source.rig.nodes()[node].parent().is_some_and(|parent| is_inside[parent]);
    }
    // The lowest first, where an error is most likely to show.
    source.rig.order().iter().rev().copied().filter(|&node| is_inside[node]).collect()
}

/// Nodes at even steps through a subtree, from its lowest on.
fn witnesses(subtree: &[usize]) -> Vec<usize> {
    let count = subtree.len().min(MOST_WITNESSES);
    (0..count).map(|witness| subtree[witness * subtree.len() / count]).collect()
}
