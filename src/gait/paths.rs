//! Where the feet and the hips are through a clip, at even steps. A *frame* is the time from one such sample to the next.

use std::ops::Range;

use glam::DVec3;

use crate::error::{Result, ensure};
use crate::model::pose::Poser;
use crate::retarget::Legs;
use crate::{Clip, Rig};

const FRAMES_PER_SECOND: f32 = 120.0;
const MOST_SECONDS: f32 = 600.0;
/// The ground is the lowest that a joint gets in a block of this many frames or in those near it, so a capture may drift.
const BLOCK: usize = 60;
const NEAR_BLOCKS: usize = 3;
/// A joint that stays this share of a leg above its partner's ground is held up, and has none of its own.
const HELD_UP: f64 = 0.15;

pub(super) fn frames_in(duration: f32) -> usize {
    ((duration * FRAMES_PER_SECOND).round() as usize).max(1)
}

/// An ankle or toes during one frame.
#[derive(Clone, Copy)]
pub(super) struct Point {
    /// Above where it is when it is on the ground.
    pub height: f64,
    /// Along the ground, with any travel that the clip has.
    pub velocity: DVec3,
}

pub(super) struct Paths {
    duration: f32,
    /// Whether it ends in the pose that it starts in.
    pub is_cycle: bool,
    /// The length of a leg.
    pub leg: f64,
    /// At each sample, along the ground.
    hips: Vec<DVec3>,
    /// By foot, by its point, and by frame.
    feet: Vec<Vec<Vec<Point>>>,
}

impl Paths {
    pub fn new(clip: &Clip, rig: &Rig, legs: &Legs) -> Result<Self> {
        let duration = clip.duration();
        ensure!(
            duration <= MOST_SECONDS,
            Limit,
            "it is {duration} s long, and a gait is found in at most {MOST_SECONDS}"
        );
        let (poser, frames) = (Poser::new(rig, clip), frames_in(duration));
        let mut hips = Vec::new();
        let mut positions = Vec::from_iter(legs.feet.iter().map(|foot| vec![Vec::new(); foot.points.len()]));
        for sample in 0..=frames {
            let pose = legs.pose(&poser, duration * (sample as f32 / frames as f32));
            hips.push(pose.position(legs.hips).reject_from_normalized(legs.up));
            for (foot, paths) in legs.feet.iter().zip(&mut positions) {
                for (&point, path) in foot.points.iter().zip(paths) {
                    path.push(pose.position(point));
                }
            }
        }
        let is_finite = hips.iter().chain(positions.iter().flatten().flatten()).all(|position| position.is_finite());
        ensure!(is_finite, NotFinite, "it moves a foot further than a number can say");

        let is_cycle = clip.is_cycle(rig, clip.root_in(rig).unwrap_or(legs.hips));
        let mut paths = Self { duration, is_cycle, leg: legs.length, hips, feet: Vec::new() };
        for (foot, own) in positions.iter().enumerate() {
            let partner = &positions[foot ^ 1];
            let points =
                |(point, path): (usize, &Vec<DVec3>)| paths.points(path, partner.get(point).unwrap_or(path), legs.up);
            paths.feet.push(own.iter().enumerate().map(points).collect());
        }
        Ok(paths)
    }

    fn points(&self, path: &[DVec3], partner: &[DVec3], up: DVec3) -> Vec<Point> {
        let lows_of = |path: &[DVec3]| {
            let lows = Vec::from_iter(
                path.chunks(BLOCK).map(|block| block.iter().map(|at| at.dot(up)).fold(f64::MAX, f64::min)),
            );
            let near = |block: usize| &lows[block.saturating_sub(NEAR_BLOCKS)..lows.len().min(block + NEAR_BLOCKS + 1)];
            Vec::from_iter((0..lows.len()).map(|block| near(block).iter().copied().fold(f64::MAX, f64::min)))
        };
        let (lows, partners) = (lows_of(path), lows_of(partner));
        let point = |frame: usize| {
            let (own, partners) = (lows[frame / BLOCK], partners[frame / BLOCK]);
            let ground = if own - partners > HELD_UP * self.leg { partners } else { own };
            Point {
                height: path[frame].midpoint(path[frame + 1]).dot(up) - ground,
                velocity: (path[frame + 1] - path[frame]).reject_from_normalized(up) / self.step(),
            }
        };
        (0..self.frames()).map(point).collect()
    }

    pub fn frames(&self) -> usize {
        self.hips.len() - 1
    }

    pub fn foot_count(&self) -> usize {
        self.feet.len()
    }

    /// The duration, which is never 0.
    pub fn seconds(&self) -> f64 {
        f64::from(self.duration.max(f32::MIN_POSITIVE))
    }

    /// The length of a frame.
    pub fn step(&self) -> f64 {
        self.seconds() / self.frames() as f64
    }

    /// When a frame starts.
    pub fn time(&self, frame: usize) -> f32 {
        self.duration * (frame as f32 / self.frames() as f32)
    }

    /// A foot's points during a frame, which goes round if it is past the last.
    pub fn foot(&self, foot: usize, frame: usize) -> impl Iterator<Item = Point> {
        self.feet[foot].iter().map(move |path| path[frame % path.len()])
    }

    /// The lower of them.
    pub fn lowest(&self, foot: usize, frame: usize) -> Point {
        self.foot(foot, frame).min_by(|a, b| a.height.total_cmp(&b.height)).expect("a foot has an ankle")
    }

    /// That of the hips over some frames, of which there is at least one.
    pub fn mean_velocity(&self, frames: Range<usize>) -> DVec3 {
        (self.hips[frames.end] - self.hips[frames.start]) / (frames.len() as f64 * self.step())
    }
}
