//! Promises about memory, held by a counting allocator.

use std::hint::black_box;

use allocation_counter::measure;
use throng::playback::*;
use throng::*;

use crate::clips::Numbers;
use crate::cpu::mixed_records;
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
fn a_one_clip_instance_takes_at_most_128_bytes() {
    let bank = Scene::mannequin().bank;
    let counted = measure(|| {
        let mut crowd = Crowd::new(&bank, 20_000).unwrap();
        (0..20_000).for_each(|_| _ = crowd.spawn(RIG, WALK).unwrap());
        crowd.advance(seconds(1.0), |_| {}).unwrap();
    });
    assert!(counted.bytes_max <= 128 * 20_000, "{} bytes each", counted.bytes_max / 20_000);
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
