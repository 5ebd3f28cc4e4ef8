//! A root's positions and twists in model space, worked out once for each interval between its keys.
//!
//! Under ancestors that stand still, a linear track is linear in model space too. So a position is a start and a
//! velocity. A twist is the part of the root's quaternion that lies along up and w, normalised; taking that part is
//! linear, so it can be done to the two keys before they are slerped. Nothing is resampled.

use glam::{DQuat, DVec2, DVec3};

use crate::{Interpolation, Track};

/// Keys nearer than this many seconds make a jump, which is left to the tracks' own sampling.
const SHORTEST_INTERVAL: f64 = 1e-6;

/// Something for each interval of a track, in order of time.
#[derive(Clone, Debug)]
struct Intervals<T> {
    all: Vec<Interval<T>>,
    start: f64,
    end: f64,
    /// Intervals a second, on average.
    rate: f64,
    /// Halfway through the first, if they are even.
    first_middle: f64,
}

#[derive(Clone, Debug)]
struct Interval<T> {
    start: f64,
    end: f64,
    contents: T,
}

impl<T> Intervals<T> {
    /// `make` is given the times of each interval's two keys. It is `None` if the track has steps, jumps or curves.
    fn new(track: Option<&Track>, mut make: impl FnMut(f32, f32) -> T) -> Option<Self> {
        let is_still = |track: &&Track| {
            let mut keys = track.values().chunks(track.kind().width());
            track.interpolation() != Interpolation::Cubic && keys.all(|key| key == track.value(0))
        };
        let times = match track.filter(|track| !is_still(track)) {
            None => &[0.0, 1.0],
            Some(track) if track.interpolation() == Interpolation::Linear => track.times(),
            Some(_) => return None,
        };
        let mut all = Vec::with_capacity(times.len() - 1);
        for pair in times.windows(2) {
            let (start, end) = (f64::from(pair[0]), f64::from(pair[1]));
            if end - start < SHORTEST_INTERVAL {
                return None;
            }
            all.push(Interval { start, end, contents: make(pair[0], pair[1]) });
        }
        let (start, end) = (all.first()?.start, all.last()?.end);
        let rate = all.len() as f64 / (end - start);
        Some(Self { all, start, end, rate, first_middle: start + 0.5 / rate })
    }

    /// The contents of the interval that holds a time, or else the nearest, and how many seconds into it that is.
    #[inline(always)]
    fn at(&self, time: f64) -> (&T, f64) {
        // Evenly spaced keys need no search.
        // Adding this rounds a small number into the low bits, in a third of the time that `as` takes.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let guess = ((time - self.first_middle) * self.rate + ROUNDER).to_bits() as u32;
        match self.all.get(guess as usize) {
            Some(interval) if interval.start <= time && time <= interval.end => {
                (&interval.contents, time - interval.start)
            }
            _ => self.search(time),
        }
    }

    #[inline(never)]
    fn search(&self, time: f64) -> (&T, f64) {
        let time = time.clamp(self.start, self.end);
        let interval = &self.all[self.all.partition_point(|interval| interval.end < time)];
        (&interval.contents, time - interval.start)
    }
}

/// Each interval's first position and its velocity.
#[derive(Clone, Debug)]
pub(crate) struct Positions(Intervals<[DVec3; 2]>);

impl Positions {
    /// Always 0.
    pub fn still() -> Self {
        Self::new(None, |_| DVec3::ZERO).expect("no track has no steps")
    }

    /// `at_key` must be linear in the track's value.
    pub(super) fn new(track: Option<&Track>, at_key: impl Fn(f32) -> DVec3) -> Option<Self> {
        let line = |start: f32, end: f32| {
            let (from, to) = (at_key(start), at_key(end));
            [from, (to - from) / (f64::from(end) - f64::from(start))]
        };
        Intervals::new(track, line).map(Self)
    }

    #[inline(always)]
    pub fn at(&self, time: f64) -> DVec3 {
        let ([start, velocity], seconds) = self.0.at(time);
        *start + *velocity * seconds
    }
}

#[derive(Debug)]
pub(super) struct Twists {
    arcs: Intervals<Arc>,
    up: DVec3,
}

#[derive(Debug)]
struct Arc {
    /// The parts along up and w of the quaternions at either end.
    ends: [DVec2; 2],
    /// Between the whole quaternions.
    angle: f64,
    per_second: f64,
}

impl Twists {
    /// `at_key` gives the root's rotation from rest, in model space.
    pub fn new(track: Option<&Track>, up: DVec3, at_key: impl Fn(f32) -> DQuat) -> Option<Self> {
        let nearer_to = |other: DQuat, turn: DQuat| if turn.dot(other) < 0.0 { -turn } else { turn };
        let mut last = DQuat::IDENTITY;
        let arc = |start: f32, end: f32| {
            let from = nearer_to(last, at_key(start));
            last = nearer_to(from, at_key(end));
            Arc {
                ends: [from, last].map(|turn| DVec2::new(turn.xyz().dot(up), turn.w)),
                angle: 2.0 * (from - last).length().atan2((from + last).length()),
                per_second: (f64::from(end) - f64::from(start)).recip(),
            }
        };
        Intervals::new(track, arc).map(|arcs| Self { arcs, up })
    }

    /// The turn about up. It is `None` where the root is so nearly upside down that it may have no twist.
    #[inline]
    pub fn at(&self, time: f64) -> Option<DQuat> {
        const LEAST_LENGTH: f64 = 1e-3;
        let (Arc { ends, angle, per_second }, seconds) = self.arcs.at(time);
        // Slerp's weights, less a common factor that normalising removes.
        let weight = |fraction: f64| fraction * sine_over_angle(fraction * angle);
        let fraction = seconds * per_second;
        let part = ends[0] * weight(1.0 - fraction) + ends[1] * weight(fraction);
        let length = part.length();
        (length > LEAST_LENGTH).then(|| DQuat::from_vec4((self.up * part.x).extend(part.y) / length))
    }
}

/// sin(x) / x by Taylor's series, within 1e-9 up to a quarter turn.
#[inline]
fn sine_over_angle(angle: f64) -> f64 {
    const FACTORIALS: [f64; 7] = [1.0, 6.0, 120.0, 5040.0, 362_880.0, 39_916_800.0, 6_227_020_800.0];
    FACTORIALS.iter().rev().fold(0.0, |sum, factorial| factorial.recip() - sum * (angle * angle))
}
