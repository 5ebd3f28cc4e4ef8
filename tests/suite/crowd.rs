//! Handles, fades, overlays and the order of notices.

use throng::playback::*;
use throng::*;

use crate::meddling::*;
use crate::support::*;

pub fn one(motion: impl Into<Motion>, bank: &Bank) -> (Crowd, InstanceId) {
    let mut crowd = Crowd::new(bank, 1).unwrap();
    let id = crowd.spawn(RIG, motion).unwrap();
    (crowd, id)
}

pub fn pass(crowd: &mut Crowd, length: f64) {
    crowd.advance(seconds(length), |_| {}).unwrap();
}

/// The first instance's layers, its base included.
pub fn layers(crowd: &Crowd) -> Vec<Layer> {
    let mut records = Records::new();
    let input = crowd.records(&mut records);
    let instance = input.instances()[0];
    [&[Layer::blend(instance.clip().unwrap(), instance.time(), 1.0)], &input.layers()[instance.layers()]].concat()
}

pub fn palette(crowd: &Crowd) -> Vec<f32> {
    let mut palette = vec![Matrix3x4::default(); crowd.slot_count() * crowd.bank().slot_size().joints];
    cpu::Sampler::new(crowd.bank())
        .sample(crowd.records(&mut Records::new()), cpu::Outputs::new().with(Output::Palette, &mut palette))
        .unwrap();
    flat(&palette).into()
}

#[test]
fn slots_stay_put_and_a_stale_handle_is_an_error() {
    let mut crowd = Crowd::new(&Scene::mannequin().bank, 2).unwrap();
    let [first, second] = [WALK, RUN].map(|clip| crowd.spawn(RIG, clip).unwrap());
    assert_error(crowd.spawn(RIG, WALK), ErrorKind::CrowdFull, &[]);
    crowd.despawn(first).unwrap();
    assert_eq!(crowd.records(&mut Records::new()).instances()[0], Instance::VACANT);
    crowd.advance(seconds(1.0), |notice| assert_eq!(notice.instance, second)).unwrap();
    let third = crowd.spawn(RIG, IDLE).unwrap();
    assert_eq!((third.slot(), second.slot(), crowd.instances().any(|id| id == first)), (0, 1, false));
    for result in [crowd.despawn(first), crowd.seek(first, 0.0), crowd.clip_time(first).map(drop)] {
        assert_error(result, ErrorKind::StaleInstance, &[Place::Instance(0)]);
    }
    crowd.grow(3).unwrap();
    assert_eq!(crowd.spawn(RIG, WALK).unwrap().slot(), 2);
}

#[test]
fn a_call_that_fails_leaves_the_crowd_unchanged() {
    let mut builder = Scene::mannequin().bank.extend();
    let foreign = builder.add_rig(&chain(1)).and_then(|rig| builder.add_clip(rig, &Clip::new("foreign"))).unwrap();
    let (mut crowd, id) = one(WALK, &builder.build().unwrap());
    crowd.fade_to(id, RUN, seconds(1.0)).unwrap();
    let mut untouched = crowd.clone();
    assert_says(
        assert_error(crowd.fade_to(id, foreign, seconds(1.0)), ErrorKind::WrongRig, &[]),
        &["belongs to rig 1"],
    );
    assert_says(
        assert_error(
            crowd.fade_to(id, Play::new(WALK).speed(f32::INFINITY), seconds(1.0)),
            ErrorKind::NotFinite,
            &[Place::Part("speed".into())],
        ),
        &["inf"],
    );
    assert_says(
        assert_error(crowd.set_speed(id, f32::NAN), ErrorKind::NotFinite, &[Place::Part("speed".into())]),
        &["NaN"],
    );
    assert_says(
        assert_error(
            crowd.set_overlay(id, 0, Overlay::additive(WAVE).weight(f32::NAN), Fade::NONE),
            ErrorKind::NotFinite,
            &[Place::Part("weight".into())],
        ),
        &["NaN"],
    );
    assert_says(
        assert_error(
            crowd.set_parameter(id, "pace", 1.0),
            ErrorKind::UnknownParameter,
            &[Place::Parameter("pace".into())],
        ),
        &["no such parameter"],
    );
    [&mut crowd, &mut untouched].into_iter().for_each(|crowd| pass(crowd, 0.3));
    assert_eq!(layers(&crowd), layers(&untouched));
}

#[test]
fn a_fade_is_linear_or_smooth_and_leaves_one_layer() {
    for (fade, weight) in [(Fade::linear(seconds(1.0)), 0.25), (Fade::smooth(seconds(1.0)), 0.15625)] {
        let (mut crowd, id) = one(IDLE, &Scene::mannequin().bank);
        crowd.fade_to(id, WAVE, fade).unwrap();
        pass(&mut crowd, 0.25);
        assert_eq!(layers(&crowd), [Layer::blend(IDLE, 0.25, 1.0), Layer::blend(WAVE, 0.25, weight)]);
        pass(&mut crowd, 0.75);
        assert_eq!(layers(&crowd), [Layer::blend(WAVE, 1.0, 1.0)]);
    }
}

#[test]
fn an_interrupted_fade_does_not_jump_until_the_smallest_share_must_go() {
    let (mut crowd, id) = one(IDLE, &Scene::mannequin().bank);
    for count in 1..12 {
        let before = palette(&crowd);
        crowd.fade_to(id, clip(count % 4), seconds(1.0)).unwrap();
        assert_close(&palette(&crowd), &before, if count < 8 { 1e-5 } else { 0.05 });
        pass(&mut crowd, 0.5);
        assert_eq!(layers(&crowd).len(), (count as usize + 1).min(8));
    }
}

#[test]
fn unsynchronised_layers_each_fire_and_a_threshold_silences_all_but_the_largest() {
    let bank = Scene::mannequin().bank;
    let tree = BlendTree::new(&bank, Blend::between("x", WALK, RUN)).unwrap().with_parameter("x", 0.25).unwrap();
    let both = [(RUN, 0.25), (WALK, 0.75)];
    for (threshold, expected) in [(0.0, &both[..]), (0.25, &both), (0.5, &both[1..]), (0.9, &both[1..])] {
        let ((mut crowd, _), mut heard) = (one(&tree, &bank), Vec::new());
        crowd.set_event_threshold(threshold).unwrap();
        crowd.advance(seconds(0.3), |notice| heard.push((notice.clip, notice.share))).unwrap();
        assert_eq!(heard, expected);
    }
}

#[test]
fn overlays_follow_the_plain_layers_and_last_through_fades_until_removed() {
    let ((mut crowd, id), mut finished) = (one(IDLE, &Scene::mannequin().bank), Vec::new());
    crowd.set_overlay(id, 5, Overlay::additive(RUN).weight(0.5), Fade::NONE).unwrap();
    crowd.set_overlay(id, 2, Overlay::masked(Play::new(WAVE).looping(Looping::Once), MASK), seconds(0.5)).unwrap();
    crowd.fade_to(id, WALK, seconds(1.0)).unwrap();
    pass(&mut crowd, 0.25);
    assert_eq!(
        layers(&crowd)[1..],
        [
            Layer::blend(WALK, 0.25, 0.25),
            Layer::blend(WAVE, 0.25, 0.5).with_mask(MASK),
            Layer::additive(RUN, 0.25, 0.5)
        ]
    );
    crowd.remove_overlay(id, 5, seconds(1.0)).unwrap();
    crowd
        .advance(seconds(3.0), |notice| finished.extend((notice.cue == Cue::Finished).then_some(notice.overlay)))
        .unwrap();
    assert_eq!((finished, &layers(&crowd)[1..]), (vec![Some(2)], &[Layer::blend(WAVE, 2.0, 1.0).with_mask(MASK)][..]));
    (10..16).for_each(|channel| crowd.set_overlay(id, channel, Overlay::additive(RUN), Fade::NONE).unwrap());
    assert_says(
        assert_error(crowd.set_overlay(id, 0, Overlay::additive(RUN), Fade::NONE), ErrorKind::TooManyLayers, &[]),
        &["9 layers"],
    );
}

#[test]
fn pausing_holds_the_clips_and_the_fade() {
    let (mut crowd, id) = one(WALK, &Scene::mannequin().bank);
    crowd.fade_to(id, RUN, seconds(1.0)).unwrap();
    pass(&mut crowd, 0.125);
    let mut unpaused = crowd.clone();
    crowd.set_paused(id, true).unwrap();
    crowd.advance(seconds(7.3), |notice| panic!("{notice:?}")).unwrap();
    crowd.set_paused(id, false).unwrap();
    [&mut crowd, &mut unpaused].into_iter().for_each(|crowd| pass(crowd, 0.25));
    assert_eq!(layers(&crowd), layers(&unpaused));
}

#[test]
fn queries_agree_with_the_sampled_pose() {
    let glowing = mannequin::wave().with_tracks([number("glow", Interpolation::Linear, &[0.0, 2.0], &[0.0, 8.0])]);
    let scene = Scene::new(&mannequin::rig(), &[mannequin::run(), glowing], &[]);
    let (mut crowd, id) = one(clip(0), &scene.bank);
    crowd.fade_to(id, clip(1), seconds(1.0)).unwrap();
    pass(&mut crowd, 0.5);
    let hand = mannequin::rig().find("hand.r").unwrap();
    assert_close(
        flat(&[crowd.node_transform(id, hand).unwrap()]),
        flat(&[scene.expected(crowd.records(&mut Records::new())).model(0)[hand]]),
        3e-6,
    );
    let (mut records, mut glow) = (Records::new(), [0.0; 4]);
    let input = crowd.records_of(&[id], &mut records).unwrap();
    let sampler = cpu::Sampler::new(crowd.bank());
    let glow = sampler.value(&input.instances()[0], input.layers(), &Target::property("glow"), &mut glow);
    assert_eq!(glow.unwrap(), [1.0]);
    assert_eq!((crowd.clip(id).unwrap(), crowd.clip_time(id).unwrap()), (clip(1), 0.5));
}

#[test]
fn restarting_goes_back_with_every_cycle_ahead_and_fires_the_starting_events_again() {
    let clip = Clip::new("beat").with_events([Event::new(0.0, "start"), Event::new(1.0, "end")]).unwrap();
    let mut crowd = Crowd::new(&Scene::new(&chain(1), &[clip], &[]).bank, 1).unwrap();
    let id = crowd.spawn(RIG, Play::new(CLIP).looping(Looping::RepeatTimes(2))).unwrap();
    let play = |crowd: &mut Crowd, time| {
        let mut heard = Vec::new();
        let name =
            |cue: Cue| if let Cue::Event { event, .. } = cue { event.name().to_owned() } else { "finished".into() };
        crowd.advance(seconds(time), |notice| heard.push(name(notice.cue))).unwrap();
        heard
    };
    assert_eq!(play(&mut crowd, 1.5), ["start", "end", "start"]);
    crowd.restart(id).unwrap();
    assert_eq!(crowd.records(&mut Records::new()).instances()[0].time(), 0.0);
    assert_eq!(play(&mut crowd, 9.0), ["start", "end", "start", "end", "finished"]);
}

#[test]
fn an_overlays_weight_fades_from_where_it_is_and_is_clamped() {
    let mut crowd = Crowd::new(&Scene::mannequin().bank, 1).unwrap();
    let id = crowd.spawn(RIG, WALK).unwrap();
    assert_says(
        assert_error(crowd.set_overlay_weight(id, 3, 0.5, Fade::NONE), ErrorKind::UnknownOverlay, &[]),
        &["channel 3"],
    );
    crowd.set_overlay(id, 3, Overlay::masked(WAVE, MASK).weight(0.5), Fade::NONE).unwrap();
    crowd.set_overlay_weight(id, 3, 7.0, Fade::linear(seconds(1.0))).unwrap();
    for expected in [0.75, 1.0, 1.0] {
        crowd.advance(seconds(0.5), |_| {}).unwrap();
        assert_eq!(crowd.records(&mut Records::new()).layers()[0].weight(), expected);
    }
    assert_error(
        crowd.set_overlay_weight(id, 3, f32::NAN, Fade::NONE),
        ErrorKind::NotFinite,
        &[Place::Part("weight".into())],
    );
}

#[test]
fn a_caught_panic_in_the_visitor_costs_only_the_rest_of_that_steps_notices() {
    let mut calm = Crowd::new(&Scene::mannequin().bank, 3).unwrap();
    (0..3).for_each(|_| _ = calm.spawn(RIG, WALK).unwrap());
    let (mut upset, mut heard) = (calm.clone(), 0);
    let panics_at_the_second = |_: Notice| {
        heard += 1;
        assert!(heard < 2);
    };
    let step = std::panic::AssertUnwindSafe(|| upset.advance(seconds(1.0), panics_at_the_second));
    assert!(std::panic::catch_unwind(step).is_err());
    assert_eq!(heard, 2);

    calm.advance(seconds(1.0), |_| {}).unwrap();
    let [calm, upset] = [calm, upset].map(|mut crowd| {
        let mut notices = Vec::new();
        crowd.advance(seconds(5.0), |notice| notices.push((notice.instant, notice.instance))).unwrap();
        notices
    });
    assert_eq!((calm.len(), &calm), (30, &upset));
}

#[test]
fn no_edits_change_the_last_steps_root_motion_even_if_that_was_none() {
    let bank = troupe().bank;
    let ((mut crowd, id), mut meddler) = (one(IDLE, &bank), Meddler::new(&bank, 4));
    crowd.set_overlay(id, 0, Overlay::masked(WALK, GRADED).weight(0.0), Fade::NONE).unwrap();
    crowd.advance(seconds(1.0), |_| {}).unwrap();
    for _ in 0..2 {
        crowd.set_overlay_weight(id, 0, 1.0, Fade::NONE).unwrap();
        assert_eq!(crowd.root_motion(id).unwrap(), Transform::IDENTITY);
    }
    for _ in 0..500 {
        crowd.advance(seconds(meddler.random.f64()), |_| {}).unwrap();
        let before = crowd.root_motion(id).unwrap();
        (0..4).for_each(|_| meddler.meddle(&mut crowd, id));
        assert_eq!(crowd.root_motion(id).unwrap(), before);
    }
}
