//! The mannequin's clips, each a function from its phase to a pose.

use std::f32::consts::{PI, TAU};

use glam::{EulerRot, Quat, Vec2};

use super::FIXED;
use super::skeleton::{FINGERS, HIP_HEIGHT, SHIN, SIDES, THIGH};
use crate::{Clip, Event, InPlace, Interpolation, Kind, Target, Track};

const RATE: f32 = 32.0;

/// Standing and breathing, for 3 s.
pub fn idle() -> Clip {
    bake("idle", 3.0, |pose, phase| {
        stand(pose, phase);
        SIDES.into_iter().for_each(|side| arm(pose, side, 0.04 * (TAU * phase).sin(), 0.2, 0.25));
    })
}

/// Two steps in 1 s, each with its footstep event. Its root motion covers 1.25 m.
pub fn walk() -> Clip {
    gait(
        "walk",
        1.0,
        Gait { stride: 1.25, stance: 0.58, lift: 0.09, crouch: 0.06, bounce: 0.025, lean: 0.04, elbow: 0.3 },
    )
}

/// Two steps in 0.75 s, each with its footstep event. Its root motion covers 2.25 m.
pub fn run() -> Clip {
    gait(
        "run",
        0.75,
        Gait { stride: 2.25, stance: 0.32, lift: 0.3, crouch: 0.075, bounce: -0.03, lean: 0.22, elbow: 1.45 },
    )
}

/// Standing and waving the right hand, for 2 s. A `greet` event marks the top of the wave.
pub fn wave() -> Clip {
    let clip = bake("wave", 2.0, |pose, phase| {
        stand(pose, phase);
        let raised = (5.0 * phase.min(1.0 - phase)).min(1.0);
        let raised = raised * raised * (3.0 - 2.0 * raised);
        arm(pose, SIDES[0], 0.0, 0.2, 0.25);
        pose.turn("upperarm.r", 0.0, 0.0, -0.08 - 1.9 * raised);
        pose.turn("lowerarm.r", -0.2 * (1.0 - raised), 0.0, -raised * (0.85 + 0.45 * (4.0 * TAU * phase).sin()));
        pose.turn("hand.r", 0.0, -1.2 * raised, 0.0);
        curl(pose, SIDES[1], 0.25 * (1.0 - raised));
    });
    clip.with_events([Event::new(1.0, "greet")]).expect(FIXED)
}

/// One frame's values, in the same order every frame.
#[derive(Default)]
struct Pose(Vec<(Target, Vec<f32>)>);

impl Pose {
    /// Positive pitch tips the top of a joint forward, and so swings a hanging limb back.
    fn turn(&mut self, joint: &str, pitch: f32, yaw: f32, roll: f32) {
        let rotation = Quat::from_euler(EulerRot::YXZ, yaw, pitch, roll);
        self.0.push((Target::Rotation(joint.into()), rotation.to_array().into()));
    }

    fn place(&mut self, joint: &str, position: [f32; 3]) {
        self.0.push((Target::Translation(joint.into()), position.into()));
    }
}

fn bake(name: &str, duration: f32, pose_at: impl Fn(&mut Pose, f32)) -> Clip {
    let times: Vec<f32> = (0..=(duration * RATE) as u16).map(|frame| f32::from(frame) / RATE).collect();
    let frame = |&time: &f32| {
        let mut pose = Pose::default();
        pose_at(&mut pose, time / duration);
        pose.0
    };
    let frames: Vec<_> = times.iter().map(frame).collect();
    let tracks = frames[0].iter().enumerate().map(|(index, (target, first))| {
        let kind = if first.len() == 4 { Kind::Quaternion } else { Kind::Vec3 };
        let values: Vec<f32> = frames.iter().flat_map(|frame| frame[index].1.iter().copied()).collect();
        Track::new(target.clone(), kind, Interpolation::Linear, times.clone(), values).expect(FIXED)
    });
    Clip::new(name).with_tracks(tracks).with_frame_rate(RATE).expect(FIXED).with_root_node("root")
}

fn stand(pose: &mut Pose, phase: f32) {
    let (sway, breath) = (TAU * phase).sin_cos();
    let crouch = 0.012 + 0.004 * breath;
    pose.place("hips", [0.0, HIP_HEIGHT - crouch, 0.0]);
    pose.turn("spine", 0.01 * breath, 0.0, 0.02 * sway);
    pose.turn("chest", -0.025 * breath, 0.04 * sway, -0.015 * sway);
    pose.turn("head", 0.02 * breath, 0.18 * sway, 0.0);
    SIDES.into_iter().for_each(|(side, _)| leg(pose, side, Vec2::new(0.0, crouch), 0.0));
}

struct Gait {
    /// Metres a cycle.
    stride: f32,
    /// The share of a cycle that a foot is down.
    stance: f32,
    lift: f32,
    crouch: f32,
    /// How much higher the hips are over the standing foot.
    bounce: f32,
    lean: f32,
    elbow: f32,
}

fn gait(name: &str, duration: f32, gait: Gait) -> Clip {
    let Gait { stride, stance, lift, crouch, bounce, lean, elbow } = gait;
    let clip = bake(name, duration, |pose, phase| {
        // The left foot lands a quarter of the way in, and the right at three quarters.
        let since_landing = |sign: f32| (phase + 0.5 + 0.25 * sign).fract();
        let crouch = crouch - bounce * (2.0 * TAU * (since_landing(1.0) - stance / 2.0)).cos();
        let twist = 0.14 * (TAU * since_landing(1.0)).cos();
        pose.place("root", [0.0, 0.0, stride * phase]);
        pose.place("hips", [0.0, HIP_HEIGHT - crouch, 0.0]);
        pose.turn("spine", lean, 0.4 * twist, 0.0);
        pose.turn("chest", 0.3 * lean, 0.6 * twist, 0.0);
        pose.turn("head", -lean, -twist, 0.0);
        for side @ (suffix, sign) in SIDES {
            let (step, reach) = (since_landing(sign), stride * stance / 2.0);
            // A foot that is down moves back exactly as fast as the root moves forward.
            let swing = ((step - stance) / (1.0 - stance)).max(0.0);
            let forward = if step < stance { reach - stride * step } else { -reach * (PI * swing).cos() };
            let height = lift * (PI * swing.powf(0.8)).sin().max(0.0);
            leg(pose, suffix, Vec2::new(forward, crouch + height), 2.2 * height * (1.0 - swing));
            arm(pose, side, (0.35 + lean) * (TAU * step).cos(), elbow, 0.25 + 0.5 * elbow);
        }
    });
    let steps = [Event::new(0.25 * duration, "footstep.l"), Event::new(0.75 * duration, "footstep.r")];
    clip.with_events(steps).expect(FIXED).with_in_place(InPlace::CenterOnlyPosition)
}

/// Bends a leg to put the ankle forward and up from where it hangs, by the law of cosines.
fn leg(pose: &mut Pose, side: &str, ankle: Vec2, toes_down: f32) {
    let drop = THIGH + SHIN - ankle.y;
    let span = ankle.x.hypot(drop).min(THIGH + SHIN - 1e-4);
    let opposite = |far: f32, a: f32, b: f32| ((a * a + b * b - far * far) / (2.0 * a * b)).acos();
    let hip = -ankle.x.atan2(drop) - opposite(SHIN, THIGH, span);
    let knee = PI - opposite(span, THIGH, SHIN);
    pose.turn(&format!("upperleg.{side}"), hip, 0.0, 0.0);
    pose.turn(&format!("lowerleg.{side}"), knee, 0.0, 0.0);
    pose.turn(&format!("foot.{side}"), toes_down - hip - knee, 0.0, 0.0);
    pose.turn(&format!("toes.{side}"), -0.5 * toes_down, 0.0, 0.0);
}

fn arm(pose: &mut Pose, side @ (suffix, sign): (&str, f32), back: f32, elbow: f32, grip: f32) {
    pose.turn(&format!("shoulder.{suffix}"), 0.0, 0.12 * sign * back, 0.0);
    pose.turn(&format!("upperarm.{suffix}"), back, 0.0, 0.08 * sign);
    pose.turn(&format!("lowerarm.{suffix}"), 0.4 * back - elbow, 0.0, 0.0);
    pose.turn(&format!("hand.{suffix}"), 0.15 * back, 0.0, 0.0);
    curl(pose, side, grip);
}

fn curl(pose: &mut Pose, (suffix, sign): (&str, f32), angle: f32) {
    for (finger, joint) in FINGERS.into_iter().flat_map(|finger| [(finger, 1), (finger, 2), (finger, 3)]) {
        pose.turn(&format!("{finger}{joint}.{suffix}"), 0.0, 0.0, -sign * angle);
    }
}
