//! Nothing depends on how time is cut into steps, or on whether anyone listens.

use std::time::Duration;

use fastrand::Rng;
use throng::playback::*;
use throng::*;

use crate::crowd::one;
use crate::meddling::*;
use crate::support::*;

const INSTANCES: usize = 6;
const SCRIPTS: u64 = 100;

#[derive(Default, PartialEq)]
struct History {
    notices: Vec<KeptNotice>,
    /// The records, and the answer to every query, after each span of time.
    states: Vec<(Records, String)>,
}

fn answers(crowd: &Crowd, id: InstanceId) -> String {
    let motion = (crowd.clip(id), crowd.phase(id), crowd.is_finished(id), crowd.speed(id), crowd.time_scale(id));
    let plans = (crowd.fade_left(id), crowd.queued(id), crowd.parameter(id, "pace").ok());
    format!("{motion:?} {plans:?} {:?}\n", Vec::from_iter(crowd.overlays(id).unwrap()))
}

/// Follows a script of changes and spans of time. Each span is cut `cuts` times, and its steps are skipped by a chance.
fn history(bank: &Bank, script: u64, cuts: usize, chance_of_skipping: f32) -> History {
    let (mut meddler, mut cutter, mut history) = (Meddler::new(bank, script), Rng::with_seed(9), History::default());
    let mut crowd = Crowd::new(bank, INSTANCES).unwrap();
    let ids: Vec<_> = (0..INSTANCES).map(|_| crowd.spawn(RIG, WALK).unwrap()).collect();
    for _ in 0..40 {
        for _ in 0..8 {
            let id = ids[meddler.random.usize(..INSTANCES)];
            meddler.meddle(&mut crowd, id);
        }
        let random = &mut meddler.random;
        let mut left = [125_000_000, random.u64(..900_000_000), random.u64(..9_000_000_000)][random.usize(..3)];
        for cuts_left in (0..=cuts).rev() {
            let step = if cuts_left == 0 { left } else { cutter.u64(..=left / 3) };
            left -= step;
            if cutter.f32() < chance_of_skipping {
                crowd.skip(Duration::from_nanos(step)).unwrap();
            } else if cuts_left % 8 == 7 {
                crowd
                    .advance_parallel(Duration::from_nanos(step), |notice| history.notices.push(notice.keep()))
                    .unwrap();
            } else {
                crowd.advance(Duration::from_nanos(step), |notice| history.notices.push(notice.keep())).unwrap();
            }
        }
        let mut records = Records::new();
        crowd.records(&mut records);
        history.states.push((records, ids.iter().map(|&id| answers(&crowd, id)).collect()));
    }
    history
}

#[track_caller]
fn assert_same_states(whole: &History, other: &History, script: u64) {
    for (span, (whole, other)) in whole.states.iter().zip(&other.states).enumerate() {
        assert_eq!(whole, other, "script {script}, span {span}");
    }
}

#[test]
fn however_time_is_cut_the_same_notices_come_in_order_and_the_state_is_the_same() {
    let bank = troupe().bank;
    for script in 0..SCRIPTS {
        let (whole, cut) = (history(&bank, script, 0, 0.0), history(&bank, script, 25, 0.0));
        assert!(whole.notices.len() > 50);
        assert!(whole.notices.is_sorted_by_key(|notice| (notice.instant, notice.instance.slot())));
        assert_same_states(&whole, &cut, script);
        whole.notices.iter().zip(&cut.notices).for_each(|(whole, cut)| assert_eq!(whole, cut, "script {script}"));
        assert_eq!(whole.notices.len(), cut.notices.len(), "script {script}");
    }
}

#[test]
fn skipping_ends_in_the_state_that_listening_does_and_silences_only_its_own_step() {
    let bank = troupe().bank;
    for script in 0..SCRIPTS {
        let whole = history(&bank, script, 0, 0.0);
        assert_same_states(&whole, &history(&bank, script, 0, 1.0), script);
        let mixed = history(&bank, script, 5, 0.5);
        assert_same_states(&whole, &mixed, script);
        let mut all = whole.notices.iter();
        assert!(mixed.notices.iter().all(|heard| all.any(|notice| notice == heard)), "script {script}");
    }
}

/// Hearing these would take hours, so that it ends at all shows that they are not gone through.
#[test]
fn a_century_of_fast_footsteps_can_be_skipped() {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
    let bank = troupe().bank;
    let trees = [pace_tree(&bank), marked_tree(&bank)].map(|tree| tree.with_parameter("pace", 0.3).unwrap().into());
    for motion in trees.into_iter().chain([Motion::from(WALK)]) {
        let ((mut crowd, id), mut heard) = (one(motion, &bank), 0);
        crowd.set_speed(id, 100.0).and(crowd.skip(CENTURY)).unwrap();
        crowd.advance(seconds(0.1), |_| heard += 1).unwrap();
        assert!(heard >= 20, "{heard}");
    }
}

#[test]
fn a_clone_is_a_snapshot_that_replays_the_same() {
    let bank = troupe().bank;
    let (mut crowd, id) = one(WALK, &bank);
    let run = |crowd: &mut Crowd, seed| {
        let (mut meddler, mut notices) = (Meddler::new(&bank, seed), Vec::new());
        for _ in 0..10 {
            meddler.meddle(crowd, id);
            crowd.advance(seconds(0.2), |notice| notices.push(notice.keep())).unwrap();
        }
        (notices, answers(crowd, id), crowd.root_motion(id).unwrap())
    };
    for seed in 0..50 {
        let mut snapshot = crowd.clone();
        assert_eq!(run(&mut crowd, seed), run(&mut snapshot, seed));
    }
}
