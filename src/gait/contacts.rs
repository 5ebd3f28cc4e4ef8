//! Finding when each foot is planted.
//!
//! A foot is *low* while its ankle or its toes are near the lowest that they get. Under a clip that was made on the spot the
//! ground moves, like a treadmill's belt, and its velocity is taken to be the median of the low feet's. A foot that is low may
//! still be skimming forwards to land, so it is *planted* only while it also goes with that ground. Two spans of being planted
//! are one *contact* unless the foot has made a step between them, by rising or by moving on.

use crate::sorting::Order;
use std::ops::Range;

use glam::DVec3;

use super::paths::{Paths, Point};

/// A foot is low under this share of the highest that it is lifted, kept within these shares of a leg.
const LOW_SHARE: f64 = 0.2;
const LOW_HEIGHTS: [f64; 2] = [0.02, 0.06];
/// A foot has made a step if it has risen to this many times that height, or has moved this share of a leg.
const STEP_HEIGHT: f64 = 2.0;
const STEP_LENGTH: f64 = 0.25;
/// In legs per second: a body that goes slower than this stands, and then so does a foot that goes slower than that.
const STANDING_BODY: f64 = 0.25;
const STANDING_FOOT: f64 = 0.5;
/// Under a body that goes along, a foot is planted unless it goes the same way at this share of its speed.
const MOST_SKIMMING: f64 = 0.75;
/// The body's velocity is the mean over this many frames to either side.
const FRAMES_AROUND: usize = 30;
/// A contact of fewer frames is a scuff.
const LEAST_FRAMES: usize = 4;

pub(super) struct Contacts {
    /// The ground's usual velocity.
    pub ground: DVec3,
    /// By foot: the height under which it is low.
    pub low: Vec<f64>,
    /// By foot: the frames of each contact. In a cycle, the last may go on past the end.
    pub spans: Vec<Vec<Range<usize>>>,
}

impl Contacts {
    pub fn find(paths: &Paths) -> Self {
        let (feet, frames) = (0..paths.foot_count(), 0..paths.frames());
        let low_height = |foot: usize| {
            let lift = frames.clone().map(|frame| paths.lowest(foot, frame).height).fold(0.0, f64::max);
            (LOW_SHARE * lift).clamp(LOW_HEIGHTS[0] * paths.leg, LOW_HEIGHTS[1] * paths.leg)
        };
        let low = Vec::from_iter(feet.clone().map(low_height));

        let mut velocities = Vec::new();
        for foot in feet.clone() {
            let points = frames.clone().map(|frame| paths.lowest(foot, frame));
            velocities.extend(points.filter(|point| point.height < low[foot]).map(|point| point.velocity));
        }
        let mut contacts = Self { ground: median(&velocities), low, spans: Vec::new() };
        contacts.spans = feet.map(|foot| contacts.spans_of(paths, foot)).collect();
        contacts
    }

    fn is_planted(&self, paths: &Paths, foot: usize, frame: usize) -> bool {
        let around = frame.saturating_sub(FRAMES_AROUND)..paths.frames().min(frame + FRAMES_AROUND);
        let body = paths.mean_velocity(if paths.is_cycle && paths.frames() < 8 * FRAMES_AROUND {
            0..paths.frames()
        } else {
            around
        });
        let (ahead, speed) = (body - self.ground).normalize_and_length();
        let goes_with_the_ground = |point: &Point| {
            let slip = point.velocity - self.ground;
            match speed < STANDING_BODY * paths.leg {
                true => slip.length() < STANDING_FOOT * paths.leg,
                false => slip.dot(ahead) < MOST_SKIMMING * speed,
            }
        };
        paths.foot(foot, frame).any(|point| point.height < self.low[foot] && goes_with_the_ground(&point))
    }

    /// Whether a foot makes a step during some frames.
    fn steps(&self, paths: &Paths, foot: usize, frames: Range<usize>) -> bool {
        let points = || frames.clone().map(|frame| paths.lowest(foot, frame));
        let moved: DVec3 = points().map(|point| (point.velocity - self.ground) * paths.step()).sum();
        moved.length() > STEP_LENGTH * paths.leg || points().any(|point| point.height > STEP_HEIGHT * self.low[foot])
    }

    fn spans_of(&self, paths: &Paths, foot: usize) -> Vec<Range<usize>> {
        let frames = paths.frames();
        let mut spans: Vec<Range<usize>> = Vec::new();
        for frame in (0..frames).filter(|&frame| self.is_planted(paths, foot, frame)) {
            match spans.last_mut() {
                Some(last) if !self.steps(paths, foot, last.end..frame) => last.end = frame + 1,
                _ => spans.push(frame..frame + 1),
            }
        }

        let (Some(first), Some(last)) = (spans.first().cloned(), spans.last().cloned()) else { return spans };
        if !paths.is_cycle {
            spans[0].start = if self.steps(paths, foot, 0..first.start) { first.start } else { 0 };
        } else if !self.steps(paths, foot, last.end..frames + first.start) {
            spans.pop();
            match spans.is_empty() {
                true => spans.push(0..frames),
                false => {
                    spans.remove(0);
                    spans.push(last.start..frames + first.end);
                }
            }
        }
        spans.retain(|span| span.len() >= LEAST_FRAMES.min(frames));
        spans
    }
}

/// Along each axis by itself, or 0 if there are none.
pub(super) fn median(vectors: &[DVec3]) -> DVec3 {
    let along = |axis: usize| {
        let mut numbers = Vec::from_iter(vectors.iter().map(|vector| vector[axis]));
        numbers.order_by(f64::total_cmp);
        numbers.get(numbers.len() / 2).copied().unwrap_or_default()
    };
    [0, 1, 2].map(along).into()
}
