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
fn a_step_is_heard_once_whatever_the_blend_and_the_threshold() {
    let bank = troupe().bank;
    for (pace, leader) in [(0.0, WALK), (0.3, WALK), (0.5, WALK), (0.7, RUN), (1.0, RUN)] {
        let (mut crowd, _) = one(pace_tree(&bank).with_parameter("pace", pace).unwrap(), &bank);
        crowd.set_event_threshold(0.9).unwrap();
        let heard = hear(&mut crowd, 11.0 * (1.0 - 0.25 * f64::from(pace)));
        assert!(heard.iter().map(name).eq(STEPS.map(EventId::new).into_iter().cycle().take(22)), "{pace}");
        assert!(heard.iter().all(|notice| notice.clip == leader && notice.share > 0.9999), "{heard:?}");
    }
}

#[test]
fn feet_alternate_however_often_the_lead_changes_hands() {
    let (bank, mut random) = (troupe().bank, fastrand::Rng::with_seed(2));
    let unmarked = BlendTree::new(&bank, Blend::between("pace", WALK, LIMP).synchronised()).unwrap();
    for (tree, fade) in
        [pace_tree(&bank), marked_tree(&bank), unmarked].iter().flat_map(|tree| [(tree, 0.0), (tree, 0.2)])
    {
        let ((mut crowd, id), mut heard) = (one(tree, &bank), Vec::new());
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
    let heard = hear(&mut crowd.clone(), 100.0);
    assert!(heard.len() > 200);
    for (notice, times) in heard.iter().zip([[0.25, 0.6], [0.75, 0.075]].iter().cycle()) {
        crowd.skip(notice.instant - crowd.elapsed()).unwrap();
        assert_close(&Vec::from_iter(layers(&crowd).iter().map(Layer::time)), times, 1e-6);
    }
    // From left to right takes the walk 0.5 s and the limp 0.225 s, and back again 0.5 s and 0.525 s.
    let gap = |step: usize| (heard[step + 1].instant - heard[step].instant).as_secs_f32();
    assert_close(&[gap(0), gap(1), gap(100), gap(101)], &[0.3625, 0.5125, 0.3625, 0.5125], 1e-5);
}

/// Adds a clip of a second with no tracks.
fn add_beats(builder: &mut BankBuilder, events: &[(f32, &str)]) -> Play {
    let events = events.iter().map(|&(time, name)| Event::new(time, name));
    Play::new(builder.add_clip(RIG, &Clip::new("beats").with_events(events).unwrap()).unwrap()).range(0.0..=1.0)
}

#[test]
fn shared_events_are_markers_unasked_as_far_as_they_match() {
    let mut builder = troupe().bank.extend();
    let first = add_beats(&mut builder, &[(0.1, "breath"), (0.2, "left"), (0.7, "right"), (0.8, "clank")]);
    let second = add_beats(&mut builder, &[(0.1, "right"), (0.3, "clank"), (0.4, "clank"), (0.8, "left")]);
    let third = add_beats(&mut builder, &[(0.5, "breath")]);
    let bank = builder.build().unwrap();
    let gaits = Blend::space_1d("x", [(0.0, first), (1.0, second), (2.0, third)]);
    let [found, named] = [gaits.clone().synchronised(), gaits.synchronised_by(["left", "right"])].map(|root| {
        let (mut crowd, _) = one(BlendTree::new(&bank, root).unwrap().with_parameter("x", 0.4).unwrap(), &bank);
        (hear(&mut crowd, 5.3), layers(&crowd))
    });
    assert_eq!(found, named);
}

#[test]
fn an_event_that_one_clip_of_a_group_has_is_heard_whichever_leads_and_a_group_finishes_once() {
    let mut builder = troupe().bank.extend();
    let coughing = add_beats(&mut builder, &[(0.25, STEPS[0]), (0.5, "cough"), (0.75, STEPS[1])]);
    let bank = builder.build().unwrap();
    for (looping, x) in [Looping::Repeat, Looping::Once].into_iter().flat_map(|it| [(it, 0.125), (it, 0.875)]) {
        let root = Blend::between("x", Play::new(WALK).looping(looping), coughing.looping(looping)).synchronised();
        let (mut crowd, _) = one(BlendTree::new(&bank, root).unwrap().with_parameter("x", x).unwrap(), &bank);
        crowd.set_event_threshold(0.9).unwrap();
        let heard = hear(&mut crowd, 1.1);
        let expected = [(STEPS[0], 1.0), ("cough", x), (STEPS[1], 1.0)].map(|(it, share)| (EventId::new(it), share));
        assert!(heard[..3].iter().map(|notice| (name(notice), notice.share)).eq(expected), "{heard:?}");
        assert_eq!(heard.len(), if looping == Looping::Once { 4 } else { 3 });
    }
}

#[test]
fn a_fade_gives_the_new_motions_footfalls_with_the_share_of_both() {
    let (mut crowd, id) = one(WALK, &troupe().bank);
    crowd.set_event_threshold(0.5).and(crowd.fade_to(id, RUN, seconds(1.0))).unwrap();
    let heard = hear(&mut crowd, 1.0);
    assert!(heard.len() == 3 && heard.iter().all(|notice| notice.clip == RUN && notice.share > 0.9999), "{heard:?}");

    // Of two that are fading out, the newer fires.
    crowd.fade_to(id, WALK, seconds(9.0)).unwrap();
    pass(&mut crowd, 1.0);
    crowd.fade_to(id, IDLE, seconds(9.0)).unwrap();
    let heard = hear(&mut crowd, 1.0);
    assert!(heard.len() == 2 && heard.iter().all(|notice| notice.clip == WALK && notice.is_leaving), "{heard:?}");
}

#[test]
fn feet_alternate_through_any_fades_in_phase() {
    let (bank, mut random) = (troupe().bank, fastrand::Rng::with_seed(3));
    let trees = [pace_tree(&bank), marked_tree(&bank)].map(|tree| tree.with_parameter("pace", 0.6).unwrap().into());
    let motions = [&[WALK, RUN, LIMP].map(Motion::from)[..], &trees].concat();
    let ((mut crowd, id), mut heard) = (one(WALK, &bank), Vec::new());
    for _ in 0..1000 {
        crowd.fade_in_phase(id, motions[random.usize(..motions.len())].clone(), seconds(random.f64())).unwrap();
        // Half of the fades start at the very instant of a footfall.
        let mut step = seconds(0.5 * random.f64());
        if let Some(next) = hear(&mut crowd.clone(), 1.0).first().filter(|_| random.bool()) {
            step = next.instant - crowd.elapsed();
        }
        crowd.advance(step, |notice| heard.push(notice.keep())).unwrap();
    }
    assert!(heard.len() > 500 && heard.windows(2).all(|pair| name(&pair[0]) != name(&pair[1])));
}

#[test]
fn no_threshold_drops_a_strike_early_or_late_in_a_fade() {
    let mut builder = troupe().bank.extend();
    let swing = add_beats(&mut builder, &[(0.05, "strike"), (0.95, "sheathe")]);
    let bank = builder.build().unwrap();
    for is_overlay in [false, true] {
        let (mut crowd, id) = one(IDLE, &bank);
        crowd.set_event_threshold(0.5).unwrap();
        let mut heard = Vec::new();
        for play in [swing, IDLE.into()] {
            match is_overlay {
                true => crowd.set_overlay(id, 0, Overlay::masked(play, MASK), seconds(0.5)).unwrap(),
                false => crowd.fade_to(id, play, seconds(0.5)).unwrap(),
            }
            heard.extend(hear(&mut crowd, 0.5));
        }
        assert!(heard.iter().map(name).eq(["strike", "sheathe"].map(EventId::new)), "{heard:?}");
        assert_close(&[heard[0].share, heard[1].share], &[0.1; 2], 1e-5);
    }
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
