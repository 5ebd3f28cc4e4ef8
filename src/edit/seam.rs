//! Closing the *seam* of a loop: the jump from a clip's last pose back to its first.
//!
//! Each track has a *gap* there, in its value and in its rate of change. Over the last seconds of the clip, the *window*, a
//! correction is added to the track. That is a cubic which starts at 0 with no slope, and ends with both of those gaps. So
//! the clip keeps its length and all that comes before the window, and its own movement goes on inside it.
//!
//! The root must not be pulled back over the ground that it has covered. So its track is not made to end on its first key,
//! but on that key moved and turned by the clip's whole root motion.

use glam::{DAffine3, DQuat, DVec3, Quat, Vec3};

use super::keys::Key;
use crate::error::{Result, Within, ensure};
use crate::model::pose::Poser;
use crate::{Clip, InPlace, Interpolation, Kind, Rig, Target, Track};

/// In seconds: the time over which a rate is measured, and the most between two keys of a window.
const FRAME: f32 = 1.0 / 30.0;
const LONGEST_INTERVAL: f32 = 1.0 / 20.0;
/// However long the window, at most this many keys are added to a track.
const MOST_ADDED: f32 = 256.0;
/// A root that ends within this share of the skeleton's size from where it began, or within this many radians of its heading,
/// has only drifted, and is brought back.
const MOST_DRIFT: f64 = 0.1;
const MOST_TURN: f64 = 0.5;
/// A track whose ends differ by less than this share has no seam.
const CLOSED: f32 = 1e-5;

impl Clip {
    /// The clip with its last `seconds` bent so that it ends as it starts, in its pose and in how fast that is changing. It
    /// keeps its duration and its events, and any track that ends as it starts already.
    ///
    /// A root that has only drifted is brought back. One that has travelled or turned goes on doing so, and the clip then
    /// [plays in place](Self::with_in_place), so that this is root motion and no jump.
    ///
    /// # Errors
    /// If `seconds` is not more than 0 and at most the duration, or the clip cannot be fitted to the rig.
    pub fn looped(&self, rig: &Rig, seconds: f32) -> Result<Self> {
        let duration = self.duration();
        ensure!(
            seconds > 0.0 && seconds <= duration,
            OutOfRange at self.place(),
            "a seam cannot be closed over {seconds} s of a clip of {duration}"
        );
        let clip = self.try_for_rig(rig)?;
        let window = Window { start: duration - seconds, end: duration, step: FRAME.min(seconds / 2.0) };
        let root = RootMotion::of(&clip, rig);

        let mut tracks = Vec::new();
        for track in clip.tracks() {
            let start = [0.0, window.step].map(|time| sample(track, time));
            let goal = root.as_ref().map_or(Some(start.clone()), |root| root.goal(track, start));
            tracks.push(match goal {
                Some(goal) => window.close(track, &goal).within(|| clip.place())?,
                None => track.clone(),
            });
        }
        let mut looped = clip.clone().into_owned().without_tracks().with_tracks(tracks);
        if let Some(root) = root.filter(|root| root.mode != InPlace::None) {
            looped = looped.with_in_place(root.mode);
        }
        looped.is_compressed = false;
        looped.with_duration(duration)
    }
}

fn sample(track: &Track, time: f32) -> Vec<f32> {
    let mut value = vec![0.0; track.kind().width()];
    track.sample(time, &mut value);
    value
}

fn rotation(value: &[f32]) -> DQuat {
    Quat::from_slice(value).as_dquat().normalize()
}

/// The shortest turn from one rotation to another, as an axis times an angle.
fn turn_between(from: DQuat, to: DQuat) -> DVec3 {
    let turn = to * from.inverse();
    if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis()
}

/// Where a track should be at the end of the clip, and a step after that.
type Goal = [Vec<f32>; 2];

/// The part of the root's movement that a loop keeps.
struct RootMotion<'a> {
    rig: &'a Rig,
    root: usize,
    /// From the space of the root's parent at the start to that at the end, by way of the motion.
    carry: DAffine3,
    turn: DQuat,
    mode: InPlace,
}

impl<'a> RootMotion<'a> {
    fn of(clip: &Clip, rig: &'a Rig) -> Option<Self> {
        let (root, poser) = (clip.root_in(rig)?, Poser::new(rig, clip));
        let (first, last) = (poser.at(0.0), poser.at(clip.duration()));
        let up = Vec3::from(clip.up()).as_dvec3().normalize();
        let travel = (last.position(root) - first.position(root)).reject_from_normalized(up);
        let whole_turn = last.rotations[root] * first.rotations[root].inverse();
        let about_up = whole_turn.xyz().project_onto_normalized(up).extend(whole_turn.w);
        let heading = about_up.try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4);

        let trunks = rig.trunks();
        let size = trunks.owners[root].map_or(0.0, |skeleton| trunks.all[skeleton].size);
        let is_centred = |part: InPlace| [part, InPlace::Center].contains(&clip.in_place());
        let travels = is_centred(InPlace::CenterOnlyPosition) || travel.length() > MOST_DRIFT * size;
        let turns = is_centred(InPlace::CenterOnlyRotation) || heading.angle_between(DQuat::IDENTITY) > MOST_TURN;
        let mode = match (travels, turns) {
            (true, true) => InPlace::Center,
            (true, false) => InPlace::CenterOnlyPosition,
            (false, true) => InPlace::CenterOnlyRotation,
            (false, false) => InPlace::None,
        };

        let heading = if turns { heading } else { DQuat::IDENTITY };
        let arrival = first.position(root) + if travels { travel } else { DVec3::ZERO };
        let motion = DAffine3::from_rotation_translation(heading, arrival - heading * first.position(root));
        let parent = rig.nodes()[root].parent();
        Some(Self {
            rig,
            root,
            carry: last.matrix_of(parent).inverse() * motion * first.matrix_of(parent),
            turn: last.rotation_of(parent).inverse() * heading * first.rotation_of(parent),
            mode,
        })
        .filter(|motion| motion.carry.is_finite())
    }

    /// The goal of a track that starts so. The root's ancestors have none, since the root makes up for them.
    fn goal(&self, track: &Track, start: Goal) -> Option<Goal> {
        let node = self.rig.node_of(track.target());
        let is_above = node.is_some_and(|node| self.rig.lineage(self.root).skip(1).any(|above| above == node));
        match track.target() {
            Target::Translation(_) | Target::Rotation(_) if is_above => None,
            Target::Translation(_) if node == Some(self.root) => Some(start.map(|value| {
                self.carry.transform_point3(Vec3::from_slice(&value).as_dvec3()).as_vec3().to_array().into()
            })),
            Target::Rotation(_) if node == Some(self.root) => {
                Some(start.map(|value| (self.turn * rotation(&value)).as_quat().to_array().into()))
            }
            _ => Some(start),
        }
    }
}

struct Window {
    start: f32,
    end: f32,
    /// The time over which rates are measured.
    step: f32,
}

impl Window {
    fn close(&self, track: &Track, goal: &Goal) -> Result<Track> {
        let ending = [self.end - self.step, self.end].map(|time| sample(track, time));
        let is_closed = match track.kind() {
            Kind::Quaternion => turn_between(rotation(&ending[1]), rotation(&goal[0])).length() < CLOSED.into(),
            _ => ending[1].iter().zip(&goal[0]).all(|(end, goal)| (end - goal).abs() <= CLOSED * goal.abs().max(1.0)),
        };
        // A switch has no values between its own.
        let is_switch = track.interpolation() == Interpolation::Step
            && matches!(track.target(), Target::Property { .. } | Target::Scale(_));
        if is_closed || is_switch {
            return Ok(track.clone());
        }

        let (start, times) = self.key_times(track);
        let correction = Correction { track, goal, ending, start, window: self };
        let untouched = track.times().partition_point(|&time| time < start);
        let mut keys = Vec::from_iter((0..untouched).map(|key| track.key(key)));
        let starts_at_a_key = track.times().get(untouched) == Some(&start);
        keys.push(if starts_at_a_key { track.key(untouched) } else { track.key_at(start) });
        keys.extend(times.into_iter().skip(1).map(|time| correction.key_at(time)));
        track.with_keys(&keys)
    }

    /// The track's own times within the window, and more where they are far apart. The first is where its correction starts,
    /// which is at a key if one is near, so that evenly spaced keys stay so.
    fn key_times(&self, track: &Track) -> (f32, Vec<f32>) {
        let is_inside = |&time: &f32| time >= self.start && time < self.end - self.step / 8.0;
        let mut own = Vec::from_iter(track.times().iter().copied().filter(is_inside));
        if own.first().is_none_or(|&first| first - self.start > self.step) {
            own.insert(0, self.start);
        }
        own.push(self.end);
        own.dedup();
        let interval = LONGEST_INTERVAL.max((self.end - self.start) / MOST_ADDED);
        let between = |pair: &[f32]| {
            let (from, length) = (pair[0], pair[1] - pair[0]);
            let steps = (length / interval).ceil().max(1.0);
            (0..steps as usize).map(move |step| from + length * step as f32 / steps)
        };
        (own[0], own.windows(2).flat_map(between).chain([self.end]).collect())
    }
}

/// What takes one track to its goal.
struct Correction<'a> {
    track: &'a Track,
    goal: &'a Goal,
    /// Its values a step before the end, and at the end.
    ending: [Vec<f32>; 2],
    start: f32,
    window: &'a Window,
}

impl Correction<'_> {
    fn key_at(&self, time: f32) -> Key {
        /// In seconds: how far to either side a spline's tangents are measured.
        const NUDGE: f32 = 1.0 / 1024.0;
        let mut key = self.track.key_at(time);
        key.value = self.value_at(time);
        if self.track.interpolation() == Interpolation::Cubic {
            let slope = |by: f32| {
                Vec::from_iter(self.value_at(time + by).iter().zip(&key.value).map(|(near, here)| (near - here) / by))
            };
            key.tangents = [slope(-NUDGE), slope(NUDGE)];
        }
        key
    }

    fn value_at(&self, time: f32) -> Vec<f32> {
        let length = f64::from(self.window.end - self.start);
        let share = (f64::from(time - self.start) / length).clamp(0.0, 1.0);
        let of_gap = share * share * (3.0 - 2.0 * share);
        let of_rate_gap = share * share * (share - 1.0) * length / f64::from(self.window.step);

        let ([goal, after], [before, end]) = (self.goal, &self.ending);
        let value = sample(self.track, time);
        if self.track.kind() == Kind::Quaternion {
            let [goal, after, before, end] = [goal, after, before, end].map(|value| rotation(value));
            let gap = turn_between(end, goal);
            let rate_gap = turn_between(goal, after) - DQuat::from_scaled_axis(gap) * turn_between(before, end);
            let turn = DQuat::from_scaled_axis(of_rate_gap * rate_gap) * DQuat::from_scaled_axis(of_gap * gap);
            return (turn * rotation(&value)).as_quat().to_array().into();
        }
        let corrected = |index: usize| {
            let [value, goal, after, before, end] = [&value, goal, after, before, end].map(|all| f64::from(all[index]));
            match self.track.target() {
                Target::Translation(_) => {
                    (value + of_gap * (goal - end) + of_rate_gap * ((after - goal) - (end - before))) as f32
                }
                // A weight or a scale must stay within the values that it had, so it fades to its goal.
                _ => (value + of_gap * (goal - value)) as f32,
            }
        };
        (0..value.len()).map(corrected).collect()
    }
}
