//! How much of a root's twist about up is the character's *heading*, which root motion takes out of the pose.
//!
//! A root that only ever turns one way is followed exactly. But hips *sway* to and fro with each step, and that belongs to
//! the pose: taken out, it would wag the placement and aim each stride askew. So the heading of a root that turns both ways is
//! a line of few corners, each on the twist, from which the twist never strays further than a sway. For a straight walk that
//! line is level, and nothing is taken out.
//!
//! A clip that starts facing roughly ahead keeps its own axes, so that a walk or a sidestep goes just where its author sent
//! it, however its hips are held. Any other, such as a raw capture, is turned to face ahead.

use std::f64::consts::{PI, TAU};

const DEGREE: f64 = PI / 180.0;
/// The twist strays from the heading by at most this.
const WIDEST_SWAY: f64 = 30.0 * DEGREE;
/// A root that goes back by no more than this in all still turns one way.
const NOISE: f64 = 0.5 * DEGREE;
/// A swaying root that ends within this of its start goes straight. The difference is a seam in its loop.
const WIDEST_SEAM: f64 = 5.0 * DEGREE;
/// A root that starts within this of its rest faces roughly ahead.
const AHEAD: f64 = 60.0 * DEGREE;

#[derive(Clone, Copy, Debug)]
pub(super) struct Corner {
    time: f64,
    angle: f64,
}

#[derive(Debug)]
pub(super) enum Heading {
    /// The twist, less this much, which stays in the pose.
    Followed { kept: f64 },
    /// Straight lines between these corners, of which there is at least one.
    Smoothed(Vec<Corner>),
}

impl Heading {
    /// From the twist in radians at each of the root's key times, of which there is at least one.
    pub fn new(times: &[f32], twists: &[f64]) -> Self {
        let points = unwrapped(times, twists);
        let (first, last) = (points[0], points[points.len() - 1]);
        let kept = if first.angle.abs() <= AHEAD { first.angle } else { 0.0 };

        let net = (last.angle - first.angle).abs();
        let to_and_fro: f64 = points.windows(2).map(|pair| (pair[1].angle - pair[0].angle).abs()).sum();
        let goes_back = (to_and_fro - net) / 2.0;
        if net > NOISE && goes_back <= NOISE {
            return Self::Followed { kept };
        }

        let stays_near = |point: &Corner| (point.angle - first.angle).abs() <= WIDEST_SWAY;
        let mut corners =
            if net <= WIDEST_SEAM && points.iter().all(stays_near) { vec![first] } else { corners(&points) };
        for corner in &mut corners {
            corner.angle -= kept;
        }
        Self::Smoothed(corners)
    }

    /// Whether nothing is taken out.
    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Smoothed(corners) if corners.iter().all(|corner| corner.angle == 0.0))
    }

    /// In radians. `twist` gives the root's at that time.
    pub fn at(&self, time: f64, twist: impl FnOnce() -> f64) -> f64 {
        match self {
            Self::Followed { kept } => twist() - kept,
            Self::Smoothed(corners) => {
                let next = corners.partition_point(|corner| corner.time <= time);
                let start = corners[next.saturating_sub(1)];
                start.angle + slope_before(corners, next) * (time - start.time)
            }
        }
    }

    /// In radians per second, just before a time and just after it, apart from any change in the twist that it follows.
    pub fn slopes(&self, time: f64) -> [f64; 2] {
        let Self::Smoothed(corners) = self else { return [0.0; 2] };
        let before = corners.partition_point(|corner| corner.time < time);
        let after = corners.partition_point(|corner| corner.time <= time);
        [slope_before(corners, before), slope_before(corners, after)]
    }
}

/// The slope of the line that ends at a corner. It is level before the first corner and after the last.
fn slope_before(corners: &[Corner], index: usize) -> f64 {
    if (1..corners.len()).contains(&index) {
        slope(corners[index - 1], corners[index].time, corners[index].angle)
    } else {
        0.0
    }
}

fn slope(from: Corner, time: f64, angle: f64) -> f64 {
    (angle - from.angle) / (time - from.time).max(f64::MIN_POSITIVE)
}

/// The twists with whole turns added, so that the first is within half a turn of 0 and each other of the one before.
fn unwrapped(times: &[f32], twists: &[f64]) -> Vec<Corner> {
    let mut before = 0.0;
    let mut points = Vec::with_capacity(times.len());
    for (&time, &twist) in times.iter().zip(twists) {
        before = twist + TAU * ((before - twist) / TAU).round();
        points.push(Corner { time: time.into(), angle: before });
    }
    points
}

/// The first point, the last, and enough between for a line through them to pass within a sway of every point.
///
/// It is one pass. Each point allows a line from the last corner a range of slopes. A line reaches on to the next point for
/// as long as its slope lies in the ranges of all the points that it passes.
fn corners(points: &[Corner]) -> Vec<Corner> {
    let mut corners = vec![points[0]];
    let mut allowed = f64::NEG_INFINITY..=f64::INFINITY;
    for pair in points.windows(2) {
        let (before, point) = (pair[0], pair[1]);
        if !allowed.contains(&slope(corners[corners.len() - 1], point.time, point.angle)) {
            corners.push(before);
            allowed = f64::NEG_INFINITY..=f64::INFINITY;
        }
        let corner = corners[corners.len() - 1];
        let least = slope(corner, point.time, point.angle - WIDEST_SWAY);
        let most = slope(corner, point.time, point.angle + WIDEST_SWAY);
        allowed = allowed.start().max(least)..=allowed.end().min(most);
    }
    corners.push(points[points.len() - 1]);
    corners
}
