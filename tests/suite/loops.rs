//! Trimming a clip, and closing its seam.

use throng::glam::{Mat4, Quat, Vec3};
use throng::playback::{Play, Player};
use throng::*;

use crate::retargeting::pose;
use crate::support::*;

/// A few keys at random times within four seconds, in any interpolation.
fn any_track(random: &mut fastrand::Rng, target: Target, kind: Kind) -> Track {
    let interpolation = [Interpolation::Step, Interpolation::Linear, Interpolation::Cubic][random.usize(..3)];
    let mut times = Vec::from_iter((0..random.usize(1..8)).map(|_| random.u8(..40) as f32 / 10.0));
    times.sort_by(f32::total_cmp);
    times.dedup();
    let count = times.len() * kind.width() * if interpolation == Interpolation::Cubic { 3 } else { 1 };
    Track::new(target, kind, interpolation, times, Vec::from_iter((0..count).map(|_| 0.5 + random.f32()))).unwrap()
}

fn any_clip(random: &mut fastrand::Rng) -> Clip {
    let targets = [(Target::Rotation(2.into()), Kind::Quaternion), (Target::Translation(2.into()), Kind::Vec3)];
    clip_of(targets.map(|(target, kind)| any_track(random, target, kind))).with_duration(4.0).unwrap().with_root_node(0)
}

#[test]
fn a_trimmed_clip_has_the_same_curves_and_the_events_within_its_range() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (clip, from) = (any_clip(&mut random), random.u8(..60) as f32 / 20.0);
        let trimmed = clip.trimmed(from..=from + 1.0).unwrap();
        for (time, (given, made)) in [0.013, 0.31, 0.77, 0.99]
            .into_iter()
            .flat_map(|time| std::iter::repeat(time).zip(clip.tracks().iter().zip(trimmed.tracks())))
        {
            assert_close(&value_at(made, time), &value_at(given, from + time), 1e-4);
        }
    }
    let trimmed = mannequin::walk().trimmed(0.5..=1.0).unwrap();
    assert_eq!((trimmed.duration(), trimmed.events()), (0.5, &[Event::new(0.25, "footstep.r")][..]));
    assert!(trimmed.tracks().iter().all(|track| track.key_count() == 17));
    for (from, to) in [(-0.1, 0.5), (0.5, 0.5), (0.6, 0.5), (0.5, 1.1), (f32::NAN, 1.0)] {
        assert_error(mannequin::walk().trimmed(from..=to), ErrorKind::OutOfRange, &[Place::Clip("walk".into())]);
    }
}

#[test]
fn a_loop_ends_as_it_starts_and_is_unchanged_before_its_seam() {
    let rig = chain(3);
    for seed in 0..100 {
        let clip = any_clip(&mut fastrand::Rng::with_seed(seed));
        let looped = clip.looped(&rig, 0.5).unwrap();
        assert_eq!(looped.duration(), 4.0);
        assert!(pose(&rig, &looped, 4.0)[2].abs_diff_eq(pose(&rig, &clip, 0.0)[2], 1e-4), "seed {seed}");
        for time in [0.0, 1.23, 3.47] {
            assert!(
                pose(&rig, &looped, time)[2].abs_diff_eq(pose(&rig, &clip, time)[2], 2e-3),
                "seed {seed} at {time}"
            );
        }
    }
    assert_error(mannequin::walk().looped(&mannequin::rig(), 0.0), ErrorKind::OutOfRange, &[]);
}

#[test]
fn a_loop_goes_through_its_seam_at_one_speed() {
    let times = Vec::from_iter((0..=120).map(|key| key as f32 / 60.0));
    let swings = Vec::from_iter(times.iter().map(|time| Quat::from_rotation_z((2.0 * time).sin())));
    let looped = clip_of([turns(1, &times, &swings)]).with_root_node(0).looped(&chain(2), 0.6).unwrap();
    let angle = |time| Quat::from_slice(&value_at(&looped.tracks()[0], time)).to_scaled_axis().z;
    assert_close(&[(angle(2.0) - angle(2.0 - 1.0 / 60.0)) * 60.0], &[2.0], 0.4);
    assert_eq!(looped.tracks()[0].times(), times);
}

#[test]
fn a_root_that_drifts_is_brought_back_and_one_that_travels_or_turns_goes_on() {
    let rig = mannequin::rig();
    let hips = rig.find("hips").unwrap();
    let going = |distance: f32, turn: f32| {
        let path = moves("hips", &[0.0, 1.0], &[[0.0, 1.0, 0.0], [0.0, 0.8, distance]]);
        let turning =
            turns("hips", &[0.0, 1.0], &[Quat::IDENTITY, Quat::from_rotation_y(turn) * Quat::from_rotation_x(0.3)]);
        clip_of([path, turning]).looped(&rig, 0.3).unwrap()
    };
    let cases = [(0.05, 0.2, InPlace::None), (2.0, 0.2, InPlace::CenterOnlyPosition), (2.0, 1.5, InPlace::Center)];
    for (distance, turn, mode) in cases {
        let looped = going(distance, turn);
        let (travel, turn) =
            (if mode == InPlace::None { 0.0 } else { distance }, if mode == InPlace::Center { turn } else { 0.0 });
        let expected = Mat4::from_rotation_translation(Quat::from_rotation_y(turn), Vec3::new(0.0, 1.0, travel));
        assert!(looped.in_place() == mode && pose(&rig, &looped, 1.0)[hips].abs_diff_eq(expected, 1e-4), "{mode:?}");

        let scene = Scene::new(&rig, &[looped], &[]);
        let ends = scene.sample(&[0.0, 1.0].map(|time| Instance::new(RIG, CLIP, time)), &[Output::Model]);
        assert_close(flat(ends.model(0)), flat(ends.model(1)), 1e-4);
        let mut player = Player::new(&scene.bank, Play::new(CLIP)).unwrap();
        player.advance(seconds(1.0), |_| {}).unwrap();
        assert_close(&[Vec3::from(player.root_motion().translation).length()], &[travel], 1e-3);
    }
}

#[test]
fn a_weight_stays_within_its_own_values_at_a_seam() {
    let blink = clip_of([number("blink", Interpolation::Linear, &[0.0, 0.9, 1.0], &[0.0, 0.0, 1.0])]);
    let looped = blink.looped(&chain(1), 0.3).unwrap();
    let weights = looped.tracks()[0].values();
    assert!(weights.iter().all(|weight| (0.0..=1.0).contains(weight)) && weights.last() == Some(&0.0), "{weights:?}");
}
