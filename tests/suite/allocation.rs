//! Promises about memory, held by a counting allocator.

use std::hint::black_box;

use allocation_counter::measure;
use throng::playback::*;
use throng::*;

use crate::clips::Numbers;
use crate::cpu::mixed_records;
use crate::meddling::*;
use crate::support::*;

#[test]
fn the_counter_sees_an_allocation() {
    assert_eq!(measure(|| drop(black_box(vec![0u8; 10]))).count_total, 1);
}

#[test]
fn event_ranges_and_sink_sampling_allocate_nothing() {
    let (walk, mut sink) = (mannequin::walk(), Numbers([[0.0; 4]; 64], 0));
    let counted = measure(|| {
        assert_eq!(walk.events_in_range(0.0, 1.0, |_, event| _ = black_box(event)), 2);
        walk.sample(0.3, &mut sink).unwrap();
    });
    assert_eq!((counted.count_total, sink.1), (0, walk.tracks().len()));
}

#[test]
fn the_cpu_sampler_allocates_nothing_once_warm() {
    let (bank, (instances, layers)) = (Scene::mannequin().bank, mixed_records(300));
    let outputs = [Output::Local, Output::Palette, Output::Palette4x4, Output::Bounds, Output::Weights];
    let (mut sampler, mut poses) = (cpu::Sampler::new(&bank), Poses::new(bank.slot_size(), &outputs, 300).unwrap());
    let mut frame = || {
        sampler.sample(Input::new(&instances).with_layers(&layers), &mut poses).unwrap();
        sampler.node_transform(&instances[0], &layers, 10).unwrap();
    };
    frame();
    assert_eq!(measure(frame).count_total, 0);
}

#[test]
fn machines_allocate_nothing_once_warm() {
    let bank = Scene::mannequin().bank;
    let chart =
        crate::replay::chart([WALK, RUN, WAVE], MASK, Blend::between("pace", WALK, RUN).synchronised(), STEPS[0]);
    let (machine, mut crowd) = (Machine::new(&bank, chart).unwrap(), Crowd::new(&bank, 60).unwrap());
    let ids = Vec::from_iter((0..60).map(|_| crowd.spawn(RIG, &machine).unwrap()));
    let mut entered = 0;
    let mut round = || {
        for (pace, trigger) in [(1.0, "jab"), (0.0, "jab"), (0.0, "spin")] {
            crowd.set_parameters("pace", &ids, &[pace; 60], Fade::NONE).unwrap();
            crowd.trigger_many(&ids, trigger, Spread::NONE).unwrap();
            for _ in 0..40 {
                crowd
                    .advance(seconds(0.1), |notice| entered += usize::from(matches!(notice.cue, Cue::Entered { .. })))
                    .unwrap();
            }
        }
    };
    (0..3).for_each(|_| round());
    assert_eq!(measure(round).count_total, 0);
    assert!(entered >= 4 * 8 * ids.len(), "{entered}");
}

#[test]
fn a_crowd_allocates_nothing_once_warm() {
    let bank = Scene::mannequin().bank;
    let tree = BlendTree::new(&bank, Blend::between("pace", WALK, RUN).synchronised()).unwrap();
    let (mut crowd, mut records) = (Crowd::new(&bank, 100).unwrap(), Records::new());
    let ids: Vec<_> = (0..99).map(|_| crowd.spawn(RIG, WALK).unwrap()).collect();
    let mut round = || {
        let visitor = crowd.spawn(RIG, RUN).unwrap();
        for (frame, motion) in [Motion::from(&tree), Motion::from(WALK)].into_iter().enumerate() {
            ids.iter().for_each(|&id| crowd.fade_to(id, motion.clone(), seconds(0.2)).unwrap());
            if frame == 0 {
                crowd.set_parameter(ids[0], "pace", 0.5).unwrap();
            }
            for _ in 0..30 {
                crowd.advance(seconds(1.0 / 60.0), |notice| _ = black_box(notice)).unwrap();
                black_box((
                    crowd.records(&mut records),
                    crowd.root_motion(ids[0]).unwrap(),
                    crowd.node_transform(ids[0], 10).unwrap(),
                ));
            }
        }
        crowd.despawn(visitor).unwrap();
    };
    (0..3).for_each(|_| round());
    assert_eq!(measure(round).count_total, 0);
}

#[test]
fn a_steady_frame_of_a_moving_crowd_allocates_nothing() {
    const COUNT: usize = 100;
    let bank = troupe().bank;
    let (trees, mut crowd) = ([pace_tree(&bank), marked_tree(&bank)], Crowd::new(&bank, COUNT).unwrap());
    let ids: Vec<_> = (0..COUNT).map(|index| crowd.spawn(RIG, &trees[index % 2]).unwrap()).collect();
    let (pace, mut sampler, mut records) =
        (trees[0].parameter("pace").unwrap(), cpu::Sampler::new(&bank), Records::new());
    let (mut notices, mut placements) = (Vec::with_capacity(10 * COUNT), [Transform::IDENTITY.to_matrix(); COUNT]);
    let (mut motions, mut hands) = ([Transform::IDENTITY; COUNT], [Matrix3x4::default(); COUNT]);
    let (steered, [actor]) = ids.split_at(COUNT - 1) else { panic!() };
    let mut round = || {
        crowd.fade_in_phase(*actor, Play::new(RUN).looping(Looping::Once), seconds(0.1)).unwrap();
        crowd.queue(*actor, &trees[1], seconds(0.1)).and(crowd.set_time_scale(*actor, 1.5)).unwrap();
        crowd.set_overlay(*actor, 0, Overlay::masked(RUN, MASK).one_shot(seconds(0.1)), Fade::NONE).unwrap();
        for frame in 0..60 {
            notices.clear();
            crowd.advance(seconds(1.0 / 60.0), |notice| notices.push(notice.keep())).unwrap();
            let (values, fade) = ([frame as f32 / 60.0; 9], seconds(0.2 * (frame % 3) as f64));
            crowd.set_parameters(pace, &steered[frame % 11 * 9..][..9], &values, fade).unwrap();
            crowd.root_motions(0, &mut motions).and(crowd.apply_root_motion(0, &mut placements)).unwrap();
            sampler.node_transforms(crowd.records_of(&ids, &mut records).unwrap(), &[10], &mut hands).unwrap();
        }
        crowd.skip(seconds(5.0)).unwrap();
    };
    (0..3).for_each(|_| round());
    assert_eq!(measure(round).count_total, 0);
}

#[test]
fn many_notices_at_once_allocate_nothing() {
    let volley = Clip::new("volley").with_events((0..7).map(|shot| Event::new(0.5, format!("shot {shot}")))).unwrap();
    let bank = Scene::new(&chain(1), &[volley.with_duration(1.0).unwrap()], &[]).bank;
    let pair = Blend::between("x", CLIP, CLIP);
    let trees = [pair.clone().synchronised(), pair].map(|root| BlendTree::new(&bank, root).unwrap());
    let trees = trees.map(|tree| Motion::from(tree.with_parameter("x", 0.5).unwrap()));
    for (motion, each) in [Motion::from(CLIP)].into_iter().chain(trees).zip([7, 7, 14]) {
        let (mut crowd, mut heard) = (Crowd::new(&bank, 600).unwrap(), 0);
        (0..600).for_each(|_| _ = crowd.spawn(RIG, motion.clone()).unwrap());
        let counted = measure(|| crowd.advance(seconds(1.0), |_| heard += 1).unwrap());
        assert_eq!((counted.count_total, heard), (0, 600 * each));
    }
}

#[test]
fn one_clip_or_one_synchronised_tree_takes_at_most_128_bytes() {
    let bank = Scene::mannequin().bank;
    let marked = BlendTree::new(&bank, Blend::between("pace", WALK, RUN).synchronised_by(STEPS)).unwrap();
    for motion in [Motion::from(WALK), pace_tree(&bank).with_parameter("pace", 0.5).unwrap().into(), marked.into()] {
        let counted = measure(|| {
            let mut crowd = Crowd::new(&bank, 20_000).unwrap();
            (0..20_000).for_each(|_| _ = crowd.spawn(RIG, motion.clone()).unwrap());
            crowd.advance(seconds(1.0), |_| {}).unwrap();
        });
        assert!(counted.bytes_max <= 128 * 20_000, "{} bytes each", counted.bytes_max / 20_000);
    }
}

#[test]
fn adding_clips_one_at_a_time_allocates_a_few_times_the_bank_and_not_a_bank_for_each() {
    let (mut bank, walk) = (Scene::mannequin().bank, mannequin::walk());
    let add = |bank: &Bank, count| {
        let mut builder = bank.extend();
        (0..count).for_each(|_| _ = builder.add_clip(RIG, &walk).unwrap());
        builder.build().unwrap()
    };
    let at_once = measure(|| drop(add(&bank, 300))).bytes_total;
    // Each earlier bank stays in use, as by a sampler that has yet to adopt the next.
    let mut earlier = Vec::new();
    let singly = measure(|| {
        for _ in 0..300 {
            earlier.push(bank.clone());
            bank = add(&bank, 1);
        }
    });
    assert!(singly.bytes_total < 3 * at_once, "{} bytes against {at_once}", singly.bytes_total);
    let sample = |bank: &Bank| {
        let instance = Instance::new(RIG, bank.clips().last().unwrap(), 0.3);
        cpu::Sampler::new(bank).node_transform(&instance, &[], 30).unwrap()
    };
    assert!(earlier[1..].iter().all(|earlier| sample(earlier) == sample(&bank)));
}
