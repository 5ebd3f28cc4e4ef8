//! A track on its way to being compressed: its keys as points about each segment's centre, and the bits that each axis has.

use std::ops::Range;

use glam::{DQuat, DVec3, DVec4};

use super::measure::Breach;
use super::source::{Source, vector};
use crate::bind::Channel;
use crate::error::Result;
use crate::model::track::quantised::{Axis, Centre, SEGMENT_INTERVALS, Segment, project, segment_keys, unproject};
use crate::model::track::{dot, normalised};
use crate::{Interpolation, Track};

/// Each axis starts with steps so fine that it moves a shell by at most this part of the tolerance.
const FIRST_SHARE: f64 = 1.0 / 24.0;
/// A small change of a rotation's point turns it by at most this many radians for each unit.
const RADIANS_PER_UNIT: f64 = 4.0;
/// How many times a rotation's centre is moved to the middle of its points.
const CENTRING_ROUNDS: usize = 2;

pub(super) struct Draft<'a> {
    pub channel: Channel,
    pub node: usize,
    pub source: &'a Track,
    pub spans: Vec<Span>,
}

/// One segment of a draft.
pub(super) struct Span {
    pub segment: Segment,
    pub points: Vec<DVec3>,
    /// How far they go from 0 on each axis.
    extents: DVec3,
    /// The last round in which each axis was given a bit back.
    widened_in: [usize; 3],
}

impl<'a> Draft<'a> {
    /// None for a track that stays exact: a scale, a spline, or one that goes too far for its codes.
    pub fn new(source: &Source, channel: Channel, track: &'a Track) -> Option<Self> {
        let (Channel::Translation(node) | Channel::Rotation(node)) = channel else { return None };
        if track.interpolation() == Interpolation::Cubic {
            return None;
        }
        let mut draft = Self { channel, node, source: track, spans: Vec::new() };
        let finest =
            2.0 * FIRST_SHARE * source.tolerance / draft.lever(source.stretches_above[node], source.reaches[node]);
        for keys in segment_keys(track.key_count()) {
            let (centre, points) = if draft.is_rotation() { turns(track, keys) } else { offsets(track, keys) };
            let extents = points.iter().fold(DVec3::ZERO, |most, point| most.max(point.abs()));
            let mut segment = Segment { centre, ..Segment::default() };
            for (axis, extent) in segment.axes.iter_mut().zip(extents.to_array()) {
                let bits = (2.0 * extent / finest + 1.0).log2().ceil().clamp(2.0, Axis::MOST_BITS.into());
                *axis = Axis::covering(extent, bits as u8)?;
            }
            // Fewer bits and coarser steps reach up to twice as far.
            let furthest = if draft.is_rotation() { Segment::MOST_TURN } else { Segment::MOST_OFFSET };
            let is_in_range = 2.0 * extents.max_element() <= furthest;
            if !is_in_range || !points.iter().all(|point| point.is_finite()) {
                return None;
            }
            draft.spans.push(Span { segment, points, extents, widened_in: [0; 3] });
        }
        Some(draft)
    }

    pub fn is_rotation(&self) -> bool {
        matches!(self.channel, Channel::Rotation(_))
    }

    /// At most how far a unit change of its point moves something that is `distance` from its node.
    fn lever(&self, stretch_above: f64, distance: f64) -> f64 {
        if self.is_rotation() { RADIANS_PER_UNIT * distance } else { stretch_above }
    }

    /// The span that a time falls in, the key there, and how far it is to the next.
    pub fn locate(&self, time: f32) -> (usize, usize, f64) {
        let (key, fraction) = self.source.locate(time);
        let span = (key / SEGMENT_INTERVALS).min(self.spans.len() - 1);
        (span, key - span * SEGMENT_INTERVALS, fraction)
    }

    /// Gives an axis one more bit, but only once a round. It is false if there are no more to give.
    pub fn widen(&mut self, span: usize, axis: usize, round: usize) -> bool {
        let span = &mut self.spans[span];
        if std::mem::replace(&mut span.widened_in[axis], round) == round {
            return true;
        }
        let bits = (span.segment.axes[axis].bits + 1).max(2);
        let wider = Axis::covering(span.extents[axis], bits).filter(|_| bits <= Axis::MOST_BITS);
        wider.map(|wider| span.segment.axes[axis] = wider).is_some()
    }

    /// The compressed track.
    ///
    /// # Errors
    /// If rounding has taken a rotation more than half a turn from the one before it.
    pub fn track(&self) -> Result<Track> {
        let mut codes = Vec::new();
        for Span { segment, points, .. } in &self.spans {
            segment.check(self.is_rotation())?;
            let grids = segment.axes.map(Grid::of);
            codes.extend(points.iter().map(|point| [0, 1, 2].map(|axis| grids[axis].code(point[axis]) as i32)));
        }
        let (track, segments) = (self.source, self.spans.iter().map(|span| span.segment).collect());
        let made = Track::compressed(
            track.target().clone(),
            track.interpolation(),
            track.shared_times().clone(),
            segments,
            codes,
        )?;
        Ok(track.with_keys_of(made))
    }
}

impl Span {
    /// An axis with the next fewer bits. One bit would be of no use, since its codes are 0 and -1.
    pub fn narrower(&self, axis: usize) -> Option<Axis> {
        let bits = self.segment.axes[axis].bits.checked_sub(1)?;
        Axis::covering(self.extents[axis], if bits == 1 { 0 } else { bits })
    }

    /// What a small change of each axis of a rotation's point turns it by, in radians about axes of its parent.
    pub fn turning_at(&self, point: DVec3) -> [DVec3; 3] {
        const NUDGE: f64 = 1e-6;
        let (centre, back) = (self.segment.centre.rotation(), unproject(point).conjugate());
        DVec3::AXES.map(|axis| centre * ((unproject(point + NUDGE * axis) * back).xyz() * (2.0 / NUDGE)))
    }
}

/// The numbers that an axis can hold.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    step: f64,
    codes: [f64; 2],
}

impl Grid {
    pub fn of(axis: Axis) -> Self {
        Self { step: axis.step(), codes: axis.codes().map(f64::from) }
    }

    fn code(self, number: f64) -> f64 {
        (number / self.step).round_ties_even().clamp(self.codes[0], self.codes[1])
    }

    /// What storing a number adds to it.
    pub fn error(self, number: f64) -> f64 {
        self.code(number) * self.step - number
    }
}

fn middle(points: impl Iterator<Item = DVec3>) -> DVec3 {
    let [low, high] = points.fold([DVec3::MAX, DVec3::MIN], |[low, high], point| [low.min(point), high.max(point)]);
    0.5 * (low + high)
}

fn offsets(track: &Track, keys: Range<usize>) -> (Centre, Vec<DVec3>) {
    let values = || keys.clone().map(|key| vector(track.value(key)));
    let centre = Centre::of_vector(middle(values()));
    (centre, values().map(|value| value - centre.vector()).collect())
}

fn turns(track: &Track, keys: Range<usize>) -> (Centre, Vec<DVec3>) {
    // Each arc is chosen here, once, as it is for an exact track.
    let (mut rotations, mut sign) = (Vec::new(), 1.0);
    for key in keys.clone() {
        if key > keys.start && dot(track.value(key - 1), track.value(key)) < 0.0 {
            sign = -sign;
        }
        rotations.push(DQuat::from_vec4(sign * normalised(track.value(key))));
    }
    let points_about = |centre: DQuat| rotations.iter().map(move |&rotation| project(centre.conjugate() * rotation));
    let sum: DVec4 = rotations.iter().map(|&rotation| DVec4::from(rotation)).sum();
    let mut centre = DQuat::from_vec4(sum.normalize_or(DVec4::W));
    for _ in 0..CENTRING_ROUNDS {
        centre *= unproject(middle(points_about(centre)));
    }
    let centre = Centre::of_rotation(centre);
    (centre, points_about(centre.rotation()).collect())
}

/// The draft, span and axis whose rounding can do the most to a node's shell at the time of a breach.
pub(super) fn most_to_blame(drafts: &[Draft], source: &Source, breach: &Breach) -> Option<(usize, usize, usize)> {
    let mut most = (None, 0.0);
    for (index, draft) in drafts.iter().enumerate() {
        let Some(&(_, distance)) = breach.distances.iter().find(|&&(node, _)| node == draft.node) else { continue };
        let ((span, key, _), lever) =
            (draft.locate(breach.time), draft.lever(source.stretches_above[draft.node], distance));
        let Span { segment, points, .. } = &draft.spans[span];
        for (axis, grid) in segment.axes.map(Grid::of).into_iter().enumerate() {
            let blame = points[key..].iter().take(2).map(|point| lever * grid.error(point[axis]).abs()).sum::<f64>();
            if blame > most.1 {
                most = (Some((index, span, axis)), blame);
            }
        }
    }
    most.0
}
