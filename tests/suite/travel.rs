//! Root motion in blends, fades and eases does not depend on how time is cut into steps.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::time::Duration;

use throng::glam::{DMat4, DQuat, DVec3, Quat, Vec3};
use throng::playback::*;
use throng::*;

use crate::crowd::one;
use crate::support::*;

/// A second at 1.25 m/s round a quarter of a circle.
const ARC: ClipId = clip(0);
/// Three quarters of a second at 3 m/s.
const DASH: ClipId = clip(1);
/// It lurches and wags as it veers, for 1.1 s, and its steps are at other phases than those of the rest.
const STAGGER: ClipId = clip(2);
/// It lurches, but never turns.
const LURCH: ClipId = clip(3);

/// `pose` gives the root's position and heading at a phase.
fn travelling(length: f32, steps: [f32; 2], mode: InPlace, pose: impl Fn(f32) -> ([f32; 3], f32)) -> Clip {
    let phases = Vec::from_iter((0..=32u8).map(|key| f32::from(key) / 32.0));
    let times = Vec::from_iter(phases.iter().map(|phase| phase * length));
    let positions = Vec::from_iter(phases.iter().map(|&phase| pose(phase).0));
    let rotations = Vec::from_iter(phases.iter().map(|&phase| Quat::from_rotation_y(pose(phase).1)));
    let events = [Event::new(steps[0] * length, "left"), Event::new(steps[1] * length, "right")];
    let clip = clip_of([moves(0, &times, &positions), turns(0, &times, &rotations)]);
    clip.with_events(events).unwrap().with_root_node(0).with_in_place(mode)
}

fn bank() -> Bank {
    let arc = |phase: f32| {
        let angle = FRAC_PI_2 * phase;
        ([1.0 - angle.cos(), 0.0, angle.sin()].map(|x| x * 1.25 / FRAC_PI_2), angle)
    };
    let lurch = |phase: f32| {
        let wave = (TAU * phase).sin();
        ([0.1 * wave, 0.0, 2.0 * phase + 0.25 * wave], 0.25 * wave - 0.1 * phase)
    };
    let clips = [
        travelling(1.0, [0.25, 0.75], InPlace::Center, arc),
        travelling(0.75, [0.25, 0.75], InPlace::CenterOnlyPosition, |phase| ([0.0, 0.0, 2.25 * phase], 0.0)),
        travelling(1.1, [0.6, 0.8], InPlace::Center, lurch),
        travelling(0.9, [0.25, 0.75], InPlace::CenterOnlyPosition, lurch),
    ];
    let half = Mask::empty(&chain(1)).with_node(&chain(1), 0, 0.5).unwrap();
    Scene::new(&chain(1), &clips, &[half]).bank
}

fn blend(bank: &Bank, root: Blend) -> BlendTree {
    BlendTree::new(bank, root).unwrap().with_parameter("x", 0.4).unwrap()
}

/// Where an instance gets to in some seconds, with steps of a length. Long ones are skipped.
fn destination(mut crowd: Crowd, length: f64, step: f64) -> DVec3 {
    let id = crowd.instances().next().unwrap();
    let (mut placement, mut left) = (DMat4::IDENTITY, seconds(length));
    while !left.is_zero() {
        let step = left.min(seconds(step));
        if step > seconds(1.0) { crowd.skip(step) } else { crowd.advance(step, |_| {}) }.unwrap();
        let Transform { translation, rotation, .. } = crowd.root_motion(id).unwrap();
        let rotation: DQuat = Quat::from_array(rotation).as_dquat().normalize();
        placement *= DMat4::from_rotation_translation(rotation, Vec3::from(translation).as_dvec3());
        left -= step;
    }
    placement.w_axis.truncate()
}

#[track_caller]
fn assert_alike_however_cut(crowd: &Crowd, length: f64, case: &str) {
    let finely = destination(crowd.clone(), length, 0.003);
    assert!(finely.length() > 0.1, "{case}");
    for step in [1.0 / 60.0, 0.11, 0.9, 4.0, length] {
        let apart = destination(crowd.clone(), length, step).distance(finely);
        assert!(apart < 0.001 * length, "{case}: steps of {step} s end {apart} m off");
    }
}

#[test]
fn a_steady_blend_travels_alike_however_time_is_cut() {
    let bank = bank();
    let ending = Play::new(ARC).looping(Looping::RepeatTimes(5));
    for (case, root) in [
        ("one phase", Blend::between("x", ARC, DASH).synchronised()),
        ("markers", Blend::between("x", STAGGER, DASH).synchronised()),
        ("markers and another clip", Blend::between("x", Blend::between("x", STAGGER, DASH).synchronised(), LURCH)),
        ("a common period", Blend::between("x", ARC, DASH)),
        ("no period", Blend::between("x", STAGGER, Play::new(LURCH).speed(3.21))),
        ("a clip that finishes", Blend::between("x", ending, DASH)),
        ("a mask", Blend::clip(DASH).masked("x", STAGGER, MASK)),
    ] {
        let (mut crowd, id) = one(blend(&bank, root), &bank);
        assert_alike_however_cut(&crowd, 11.0, case);
        crowd.set_speed(id, -1.0).unwrap();
        assert_alike_however_cut(&crowd, 5.0, case);
    }
}

#[test]
fn a_blend_of_an_arc_and_a_line_goes_round_the_circle_of_their_mean_velocities() {
    let bank = bank();
    let (crowd, _) = one(blend(&bank, Blend::between("x", ARC, DASH)), &bank);
    let (speed, turning) = (0.6 * 1.25 + 0.4 * 3.0, 0.6 * std::f64::consts::FRAC_PI_2);
    let angle = 20.0 * turning;
    let expected = DVec3::new(1.0 - angle.cos(), 0.0, angle.sin()) * speed / turning;
    assert!(destination(crowd, 20.0, 20.0).distance(expected) < 0.001);
}

#[test]
fn fades_and_eases_travel_alike_however_time_is_cut() {
    let bank = bank();
    let marked = blend(&bank, Blend::between("x", STAGGER, DASH).synchronised());
    let motions = [ARC.into(), STAGGER.into(), LURCH.into(), Motion::from(&marked)];
    for (number, from) in motions.iter().enumerate() {
        for (to, fade) in
            [(DASH.into(), Fade::linear(seconds(0.2))), (Motion::from(&marked), Fade::smooth(seconds(3.0)))]
        {
            let (mut crowd, id) = one(from.clone(), &bank);
            crowd.skip(seconds(0.31)).and(crowd.fade_to(id, to, fade)).unwrap();
            assert_alike_however_cut(&crowd, 0.25, &format!("the start of a fade from {number}"));
            assert_alike_however_cut(&crowd, 6.0, &format!("a fade from {number}"));
        }
    }
    for tree in [marked, blend(&bank, Blend::between("x", LURCH, DASH)), blend(&bank, Blend::between("x", ARC, DASH))] {
        let (mut crowd, id) = one(tree, &bank);
        crowd.ease_parameter(id, "x", 1.0, Fade::smooth(seconds(5.0))).unwrap();
        assert_alike_however_cut(&crowd, 6.0, "an ease");
    }
}

#[test]
fn a_long_skip_of_a_blend_that_repeats_ends_where_short_ones_do() {
    let bank = bank();
    let gaits = Blend::between("x", STAGGER, DASH);
    for root in [gaits.clone().synchronised(), gaits, Blend::between("x", ARC, DASH).synchronised()] {
        let (crowd, _) = one(blend(&bank, root), &bank);
        let apart = destination(crowd.clone(), 600.0, 600.0).distance(destination(crowd, 600.0, 20.0));
        assert!(apart < 0.06, "{apart}");
    }
}

/// Slicing all of it would take days, so that it ends at all shows that it is not gone through.
#[test]
fn a_century_of_turning_can_be_skipped() {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
    let bank = bank();
    let marked = Blend::between("x", STAGGER, DASH).synchronised();
    for root in [marked.clone(), Blend::between("x", marked, Play::new(ARC).speed(1.2345))] {
        let (mut crowd, id) = one(blend(&bank, root), &bank);
        crowd.skip(CENTURY).unwrap();
        assert!(Vec3::from(crowd.root_motion(id).unwrap().translation).length() < 1000.0);
    }
}
