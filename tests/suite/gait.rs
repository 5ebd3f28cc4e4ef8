//! Feet that agree: one footstep a step, markers, and phases.

use throng::playback::*;
use throng::*;

use crate::crowd::{layers, one, pass};
use crate::meddling::*;
use crate::support::*;

fn hear(crowd: &mut Crowd, length: f64) -> Vec<KeptNotice> {
    let mut heard = Vec::new();
    crowd.advance(seconds(length), |notice| heard.push(notice.keep())).unwrap();
    heard
}

fn name(notice: &KeptNotice) -> EventId {
    let KeptCue::Event { id, .. } = notice.cue else { panic!("{notice:?}") };
    id
}

#[test]
fn with_leader_events_a_step_is_heard_once_whatever_the_blend_and_the_threshold() {
    let bank = troupe().bank;
    for (pace, leader) in [(0.0, WALK), (0.3, WALK), (0.5, WALK), (0.7, RUN), (1.0, RUN)] {
        let (mut crowd, _) = one(pace_tree(&bank).with_leader_events().with_parameter("pace", pace).unwrap(), &bank);
        crowd.set_event_threshold(0.9).unwrap();
        let heard = hear(&mut crowd, 11.0 * (1.0 - 0.25 * f64::from(pace)));
        assert!(heard.iter().map(name).eq(STEPS.map(EventId::new).into_iter().cycle().take(22)), "{pace}");
        assert!(heard.iter().all(|notice| notice.clip == leader && notice.share > 0.9999), "{heard:?}");
    }
}

#[test]
fn feet_alternate_however_often_the_lead_changes_hands() {
    let (bank, mut random) = (troupe().bank, fastrand::Rng::with_seed(2));
    for (tree, fade) in [pace_tree(&bank), marked_tree(&bank)].iter().flat_map(|tree| [(tree, 0.0), (tree, 0.2)]) {
        let ((mut crowd, id), mut heard) = (one(tree.with_leader_events(), &bank), Vec::new());
        for _ in 0..3000 {
            crowd.ease_parameter(id, "pace", random.f32(), seconds(fade)).unwrap();
            heard.extend(hear(&mut crowd, 0.1 * random.f64()));
        }
        assert!(heard.len() > 300 && heard.windows(2).all(|pair| name(&pair[0]) != name(&pair[1])));
    }
}

#[test]
fn markers_bring_steps_together_that_fall_at_different_phases() {
    let bank = troupe().bank;
    let (mut crowd, _) = one(marked_tree(&bank).with_parameter("pace", 0.5).unwrap(), &bank);
    let heard = hear(&mut crowd, 100.0);
    assert!(heard.len() > 400);
    for pair in heard.chunks_exact(2) {
        assert!(pair[0].clip != pair[1].clip && name(&pair[0]) == name(&pair[1]), "{pair:?}");
        assert!(pair[0].instant.abs_diff(pair[1].instant) < seconds(1e-6), "{pair:?}");
    }
    // From left to right takes the walk 0.5 s and the limp 0.225 s, and back again 0.5 s and 0.525 s.
    let gap = |step: usize| (heard[2 * step + 2].instant - heard[2 * step].instant).as_secs_f32();
    assert_close(&[gap(0), gap(1), gap(100), gap(101)], &[0.3625, 0.5125, 0.3625, 0.5125], 1e-5);
}

#[test]
fn a_marked_clip_with_the_whole_share_plays_at_its_own_speed() {
    let bank = troupe().bank;
    for (pace, length) in [(0.0, 1.0), (1.0, 0.75)] {
        let (mut crowd, id) = one(marked_tree(&bank).with_parameter("pace", pace).unwrap(), &bank);
        for _ in 0..20 {
            let before = crowd.clip_time(id).unwrap();
            pass(&mut crowd, 0.11);
            assert_close(&[(crowd.clip_time(id).unwrap() - before).rem_euclid(length)], &[0.11], 1e-5);
        }
    }
}

#[test]
fn markers_that_cannot_be_matched_are_refused_with_the_clips_names() {
    let mut builder = troupe().bank.extend();
    let hop = Clip::new("hop").with_events([Event::new(0.2, STEPS[0]), Event::new(1.0, "land")]).unwrap();
    let (hop, bank) = (builder.add_clip(RIG, &hop).unwrap(), builder.build().unwrap());
    let once = |clip| Play::new(clip).looping(Looping::Once);
    let refusal = |root: Blend, kind, places: &[Place]| assert_error(BlendTree::new(&bank, root), kind, places);

    let unlike = Blend::between("x", WALK, hop).synchronised_by(STEPS);
    let error = refusal(unlike, ErrorKind::CannotSynchronise, &[Place::Clip("hop".into())]);
    assert_says(error, &["\"walk\"", "footstep.r"]);

    let misspelled = Blend::between("x", WALK, RUN).synchronised_by(["footstep"]);
    assert_says(refusal(misspelled, ErrorKind::UnknownMarker, &[]), &["\"footstep\""]);

    let finite = Blend::between("x", once(WALK), once(RUN)).synchronised_by(STEPS);
    assert_says(refusal(finite, ErrorKind::CannotSynchronise, &[Place::Clip("walk".into())]), &["for ever"]);
}

#[test]
fn a_fade_in_phase_keeps_both_gaits_at_one_phase_throughout() {
    let (mut crowd, id) = one(WALK, &troupe().bank);
    pass(&mut crowd, 0.4);
    crowd.fade_in_phase(id, RUN, seconds(1.0)).unwrap();
    assert_close(&[crowd.phase(id).unwrap()], &[0.4], 1e-6);
    for _ in 0..9 {
        pass(&mut crowd, 0.1);
        let [walk, run] = layers(&crowd)[..] else { panic!("{:?}", layers(&crowd)) };
        assert_close(&[walk.time()], &[run.time() / 0.75], 1e-5);
    }
}

#[test]
fn a_phase_is_a_fraction_of_the_range_and_round_trips_with_seeking() {
    let bank = troupe().bank;
    let (crowd, id) = one(Play::new(WAVE).range(0.5..=1.5).start_at(0.75), &bank);
    assert_eq!((crowd.clip_time(id).unwrap(), crowd.phase(id).unwrap()), (0.75, 0.25));
    assert_says(
        assert_error(
            crowd.clone().play(id, Play::new(WAVE).start_at(f32::NAN)),
            ErrorKind::NotFinite,
            &[Place::Part("start time".into())],
        ),
        &["NaN"],
    );

    let trees = [pace_tree(&bank), marked_tree(&bank)].map(|tree| tree.with_parameter("pace", 0.8).unwrap().into());
    for motion in trees.into_iter().chain([Motion::from(RUN), Play::new(WALK).speed(-0.7).into()]) {
        let (mut crowd, id) = one(motion, &bank);
        for _ in 0..30 {
            pass(&mut crowd, 0.137);
            let (phase, mut copy) = (crowd.phase(id).unwrap(), crowd.clone());
            copy.seek_phase(id, 0.9).and(copy.seek_phase(id, phase)).unwrap();
            let times = |crowd| layers(crowd).iter().map(Layer::time).collect::<Vec<_>>();
            assert_close(&times(&copy), &times(&crowd), 1e-6);
        }
    }
}
