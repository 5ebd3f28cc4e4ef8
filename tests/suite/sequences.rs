//! What an instance does by itself: queued motions, one-shot overlays and its own time. And what it tells of that.

use std::time::Duration;

use throng::playback::*;
use throng::*;

use crate::crowd::{layers, one, pass};
use crate::meddling::*;
use crate::support::*;

fn once(clip: ClipId) -> Play {
    Play::new(clip).looping(Looping::Once)
}

#[test]
fn a_queued_motion_starts_at_the_instant_that_the_last_finishes_however_long_the_step() {
    let ((mut crowd, id), mut finishings) = (one(once(RUN), &troupe().bank), Vec::new());
    crowd.queue(id, once(WALK), Fade::NONE).and(crowd.queue(id, WAVE, seconds(1.0))).unwrap();
    assert_error(crowd.queue(id, IDLE, Fade::NONE), ErrorKind::NeverFinishes, &[]);
    assert_eq!(crowd.queued(id).unwrap(), 2);
    let note =
        |notice: Notice| finishings.extend((notice.cue == Cue::Finished).then_some((notice.clip, notice.instant)));
    crowd.advance(seconds(2.0), note).unwrap();
    assert_eq!(finishings, [(RUN, seconds(0.75)), (WALK, seconds(1.75))]);
    assert_eq!(layers(&crowd), [Layer::blend(WALK, 1.0, 1.0), Layer::blend(WAVE, 0.25, 0.25)]);
    assert_eq!((crowd.queued(id).unwrap(), crowd.fade_left(id).unwrap()), (0, Some(seconds(0.75))));
    // The run's 2.25 m and the walk's 1.25 m, though neither is playing any more.
    assert_close(&crowd.root_motion(id).unwrap().translation, &[0.0, 0.0, 3.5], 1e-5);
}

#[test]
fn a_queue_starts_at_once_after_a_finished_motion_and_is_forgotten_by_a_fade() {
    let (mut crowd, id) = one(once(RUN), &troupe().bank);
    pass(&mut crowd, 5.0);
    crowd.queue(id, once(WALK), Fade::NONE).and(crowd.queue(id, WAVE, Fade::NONE)).unwrap();
    assert_eq!((crowd.clip(id).unwrap(), crowd.queued(id).unwrap()), (WALK, 1));
    assert_says(assert_error(crowd.queue(id, clip(77), Fade::NONE), ErrorKind::UnknownClip, &[]), &["77"]);
    crowd.play(id, once(IDLE)).unwrap();
    pass(&mut crowd, 50.0);
    assert_eq!((crowd.clip(id).unwrap(), crowd.is_finished(id).unwrap()), (IDLE, true));
}

#[test]
fn a_parameter_outlasts_a_one_shot_and_can_be_set_during_one() {
    let bank = troupe().bank;
    for (tree, meanwhile) in [(pace_tree(&bank), None), (pace_tree(&bank), Some(0.25)), (marked_tree(&bank), Some(0.5))]
    {
        let (mut crowd, id) = one(&tree, &bank);
        crowd.set_parameter(id, "pace", 0.75).unwrap();
        crowd.fade_to(id, once(WAVE), seconds(0.1)).and(crowd.queue(id, &tree, seconds(0.1))).unwrap();
        pass(&mut crowd, 1.0);
        assert_eq!(crowd.parameter(id, "pace").unwrap(), 0.75);
        if let Some(value) = meanwhile {
            crowd.set_parameters("pace", &[id], &[value], Fade::NONE).unwrap();
        }
        crowd.skip(seconds(4.0)).unwrap();
        let expected = meanwhile.unwrap_or(0.75);
        assert_eq!((crowd.parameter(id, "pace").unwrap(), layers(&crowd)[1].weight()), (expected, expected));
    }
}

#[test]
fn a_starting_value_is_for_an_instance_that_has_none_of_its_own() {
    let bank = troupe().bank;
    let from = |value| pace_tree(&bank).with_parameter("pace", value).unwrap();
    let (mut crowd, id) = one(pace_tree(&bank), &bank);
    let play = |crowd: &mut Crowd, tree| crowd.play(id, tree).and(crowd.parameter(id, "pace")).unwrap();
    assert_eq!([from(0.25), from(0.5), marked_tree(&bank)].map(|tree| play(&mut crowd, tree)), [0.25; 3]);
    crowd.clear_parameters(id).unwrap();
    assert_eq!((layers(&crowd).len(), play(&mut crowd, from(0.5))), (1, 0.5));
    crowd.set_parameter(id, "pace", 0.0).unwrap();
    assert_eq!(play(&mut crowd, from(0.5)), 0.0);

    // The next instance in the slot inherits nothing.
    crowd.set_parameter(id, "pace", 1.0).and(crowd.play(id, IDLE)).and(crowd.despawn(id)).unwrap();
    let next = crowd.spawn(RIG, IDLE).unwrap();
    assert_eq!(crowd.parameter(next, "pace").unwrap(), 0.0);
}

#[test]
fn an_ease_goes_on_in_the_instances_own_time_whatever_plays() {
    let bank = troupe().bank;
    let tree = pace_tree(&bank);
    let ((mut crowd, id), pace) = (one(IDLE, &bank), tree.parameter("pace").unwrap());
    let after = |crowd: &mut Crowd, length| crowd.skip(seconds(length)).and(crowd.parameter(id, pace)).unwrap();
    crowd.ease_parameter(id, pace, 1.0, seconds(8.0)).unwrap();
    assert_eq!(after(&mut crowd, 1.0), 0.125);
    crowd.set_paused(id, true).unwrap();
    assert_eq!(after(&mut crowd, 5.0), 0.125);
    crowd.set_paused(id, false).and(crowd.play(id, &tree)).unwrap();
    assert_eq!(after(&mut crowd, 1.0), 0.25);
    assert_close(&[layers(&crowd)[1].weight()], &[0.25], 1e-6);
    crowd.play(id, WAVE).and(crowd.set_time_scale(id, 2.0)).unwrap();
    assert_eq!(after(&mut crowd, 1.0), 0.5);
    crowd.set_parameter(id, "pace", 0.75).unwrap();
    assert_eq!(after(&mut crowd, 1.0), 0.75);
}

#[test]
fn a_one_shot_plays_one_cycle_and_fades_itself_out() {
    let (mut crowd, id) = one(IDLE, &troupe().bank);
    crowd.set_overlay(id, 3, Overlay::masked(WAVE, MASK).one_shot(seconds(1.0)), seconds(0.5)).unwrap();
    pass(&mut crowd, 0.25);
    let [overlay] = Vec::from_iter(crowd.overlays(id).unwrap())[..] else { panic!() };
    assert_eq!((overlay.channel, overlay.clip, overlay.time, overlay.weight), (3, WAVE, 0.25, 0.5));
    pass(&mut crowd, 2.0);
    assert_eq!(layers(&crowd)[1..], [Layer::blend(WAVE, 2.0, 0.75).with_mask(MASK)]);
    assert_eq!(crowd.overlays(id).unwrap().count(), 0);
    pass(&mut crowd, 0.75);
    assert_eq!(layers(&crowd).len(), 1);
}

#[test]
fn an_overlay_that_replaces_a_one_shot_stays() {
    let (mut crowd, id) = one(IDLE, &troupe().bank);
    crowd.set_overlay(id, 0, Overlay::additive(WAVE).one_shot(Fade::NONE), Fade::NONE).unwrap();
    crowd.set_overlay(id, 0, Overlay::additive(once(RUN)), Fade::NONE).unwrap();
    pass(&mut crowd, 9.0);
    assert!(crowd.overlays(id).unwrap().map(|overlay| (overlay.clip, overlay.is_finished)).eq([(RUN, true)]));
}

#[test]
fn a_time_scale_does_to_all_of_an_instance_what_a_longer_or_shorter_step_does() {
    let bank = troupe().bank;
    for scale in [0.25, 2.0] {
        let [(mut scaled, id), (mut plain, _)] = [(); 2].map(|()| one(marked_tree(&bank), &bank));
        scaled.set_time_scale(id, scale as f32).unwrap();
        for crowd in [&mut scaled, &mut plain] {
            crowd.fade_to(id, pace_tree(&bank), seconds(1.5)).unwrap();
            crowd.ease_parameter(id, "pace", 1.0, seconds(2.0)).unwrap();
            crowd.set_overlay(id, 0, Overlay::masked(RUN, MASK).one_shot(seconds(0.5)), seconds(0.3)).unwrap();
        }
        for _ in 0..12 {
            let [mut own, mut others] = [Vec::new(), Vec::new()];
            scaled.advance(seconds(0.25 / scale), |notice| own.push((notice.clip, notice.share))).unwrap();
            plain.advance(seconds(0.25), |notice| others.push((notice.clip, notice.share))).unwrap();
            assert_eq!((own.len(), layers(&scaled)), (others.len(), layers(&plain)));
            let [own, other] = [&scaled, &plain].map(|crowd| crowd.root_motion(id).unwrap().to_matrix());
            assert_close(flat(&[own]), flat(&[other]), 1e-6);
        }
        assert_eq!((scaled.time_scale(id).unwrap(), scaled.speed(id).unwrap()), (scale as f32, 1.0));
        for scale in [-1.0, f32::NAN, 2000.0] {
            assert_says(assert_error(scaled.set_time_scale(id, scale), ErrorKind::OutOfRange, &[]), &["time scale"]);
        }
    }
}

#[test]
fn a_pause_keeps_the_time_scale_and_going_back_to_1_makes_no_jump() {
    let (mut crowd, id) = one(Play::new(WAVE).speed(0.5), &troupe().bank);
    crowd.set_time_scale(id, 4.0).and(crowd.set_paused(id, true)).unwrap();
    pass(&mut crowd, 3.0);
    crowd.set_paused(id, false).unwrap();
    pass(&mut crowd, 0.25);
    crowd.set_time_scale(id, 1.0).unwrap();
    pass(&mut crowd, 0.5);
    assert_eq!((crowd.clip_time(id).unwrap(), crowd.speed(id).unwrap()), (0.75, 0.5));
}

#[test]
fn a_notice_tells_whether_its_clip_is_leaving_and_keeps_its_events_id() {
    let ((mut crowd, id), mut kept) = (one(WALK, &troupe().bank), Vec::new());
    crowd.fade_to(id, Play::new(WAVE).start_at(0.875), seconds(1.0)).unwrap();
    let keep = |notice: Notice| {
        let (Cue::Event { event, index, .. }, KeptCue::Event { id, index: kept_index, .. }) =
            (notice.cue, notice.keep().cue)
        else {
            panic!("{notice:?}")
        };
        assert_eq!((id, event.id(), index), (EventId::new(event.name()), id, kept_index));
        kept.push(notice.keep());
    };
    crowd.advance(seconds(0.3), keep).unwrap();
    let heard: Vec<_> = kept.iter().map(|notice| (notice.clip, notice.is_leaving)).collect();
    assert_eq!(heard, [(WAVE, false), (WALK, true)]);
    assert!(kept[1].instant.abs_diff(seconds(0.25)) < Duration::from_nanos(20));
    assert_ne!(EventId::new(STEPS[0]), EventId::new(STEPS[1]));
}
