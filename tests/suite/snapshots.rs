//! One instance's playback, carried to another crowd and to other clips.

use std::time::Duration;

use throng::playback::*;
use throng::*;

use crate::meddling::*;
use crate::support::*;

/// The instance's notices in a step, each with how far into the step it came.
fn step(crowd: &mut Crowd, length: Duration) -> Vec<(Duration, ClipId, KeptCue)> {
    let (start, mut heard) = (crowd.elapsed(), Vec::new());
    crowd.advance(length, |notice| heard.push((notice.instant - start, notice.clip, notice.keep().cue))).unwrap();
    heard
}

fn pose(scene: &Scene, crowd: &Crowd) -> Vec<Matrix3x4> {
    scene.sample(crowd.records(&mut Records::new()), &[Output::Model]).model(0).to_vec()
}

/// Plays an instance and a copy of it side by side, with the same changes. `carry` makes the snapshot that the copy gets.
fn copies_keep_up(scene: &Scene, bank: &Bank, mut carry: impl FnMut(Snapshot) -> Snapshot) {
    for seed in 0..150 {
        let (mut original, mut meddler) = (Crowd::new(&scene.bank, 1).unwrap(), Meddler::new(&scene.bank, seed));
        let id = original.spawn(RIG, WALK).unwrap();
        for _ in 0..12 {
            meddler.meddle(&mut original, id);
            original.skip(seconds(0.15 * meddler.random.f64())).unwrap();
        }

        // The other crowd's clock is behind for some, and ahead for the rest.
        let mut other = Crowd::new(bank, 1).unwrap();
        other.skip(seconds(2.0 * meddler.random.f64())).unwrap();
        let copy = other.spawn(RIG, pace_tree(bank).with_parameter("pace", 0.9).unwrap()).unwrap();
        other.play(copy, WAVE).unwrap();
        other.restore(copy, &carry(original.snapshot(id).unwrap())).unwrap();

        for _ in 0..20 {
            let length = seconds(0.1 * meddler.random.f64());
            let [expected, heard] = [&mut original, &mut other].map(|crowd| step(crowd, length));
            assert_eq!(expected, heard, "seed {seed}");
            assert_close(flat(&pose(scene, &other)), flat(&pose(scene, &original)), 0.0);
            assert_eq!(other.parameter(copy, "pace").unwrap(), original.parameter(id, "pace").unwrap());
        }
    }
}

#[test]
fn a_restored_instance_goes_on_exactly_as_its_original() {
    let scene = troupe();
    copies_keep_up(&scene, &scene.bank, |snapshot| snapshot);
}

#[test]
fn like_clips_of_another_bank_carry_on_the_same_playback() {
    let (scene, twin) = (troupe(), troupe().bank);
    let mut substitution = Substitution::new(&twin, twin.clips().collect(), vec![MASK, GRADED]);
    copies_keep_up(&scene, &twin, |snapshot| substitution.apply(&snapshot).unwrap());
}

#[test]
fn a_clip_of_another_length_goes_on_from_the_same_phase_and_a_range_stays() {
    let scene = Scene::mannequin();
    let mut crowd = Crowd::new(&scene.bank, 2).unwrap();
    let mut running_for_walking = Substitution::new(&scene.bank, vec![IDLE, RUN], Vec::new());
    let once = Play::new(WALK).looping(Looping::Once);
    let ids = [once, once.range(0.0..=0.625)].map(|play| crowd.spawn(RIG, play).unwrap());
    crowd.skip(seconds(0.5)).unwrap();
    for id in ids {
        let snapshot = running_for_walking.apply(&crowd.snapshot(id).unwrap()).unwrap();
        crowd.restore(id, &snapshot).unwrap();
    }
    assert_eq!(ids.map(|id| (crowd.clip(id).unwrap(), crowd.clip_time(id).unwrap())), [(RUN, 0.375), (RUN, 0.5)]);

    let mut ends = step(&mut crowd, seconds(1.0));
    ends.retain(|(.., cue)| *cue == KeptCue::Finished);
    assert_eq!(ends, [0.125, 0.375].map(|time| (seconds(time), RUN, KeptCue::Finished)));
}

#[test]
fn a_snapshot_that_does_not_fit_is_refused_and_changes_nothing() {
    let scene = Scene::mannequin();
    let mut larger = scene.bank.extend();
    let other_rig = larger.add_rig(&chain(2)).unwrap();
    let still = larger.add_clip(other_rig, &Clip::new("still")).unwrap();
    let mut crowd = Crowd::new(&larger.build().unwrap(), 2).unwrap();
    let (walker, other) = (crowd.spawn(RIG, WALK).unwrap(), crowd.spawn(other_rig, still).unwrap());
    let snapshot = crowd.snapshot(walker).unwrap();

    assert_eq!(crowd.restore(other, &snapshot).unwrap_err().kind(), ErrorKind::WrongRig);
    assert_eq!(crowd.clip(other).unwrap(), still);
    let mut too_few = Substitution::new(&scene.bank, vec![IDLE], Vec::new());
    assert_eq!(too_few.apply(&snapshot).unwrap_err().kind(), ErrorKind::UnknownClip);
    let mut stranger = Crowd::new(&Scene::mannequin().bank, 1).unwrap();
    let id = stranger.spawn(RIG, RUN).unwrap();
    assert_eq!(stranger.restore(id, &snapshot).unwrap_err().kind(), ErrorKind::WrongBank);
}
