//! What a job's sort makes possible: levels that change, update periods, draw lists, and a job for each rig.

use throng::playback::{Crowd, Records};
use throng::wgpu_31::{CrowdBuffers, Headless, Job, Shape};
use throng::*;

use crate::jobs::part;
use crate::support::*;

fn frame(gpu: &Headless, job: &Job) {
    gpu.submit(|encoder| job.record(encoder));
}

fn read<T: bytemuck::Pod>(gpu: &Headless, job: &Job, output: Output) -> Vec<T> {
    gpu.read(job.page(output, 0).unwrap()).unwrap()
}

#[test]
fn between_updates_the_pose_stands_while_position_sockets_and_bounds_follow_the_placement() {
    let (Some(gpu), scene) = (gpu(), Scene::distant()) else { return };
    let (count, joints, periods) = (16, scene.rig().joint_count(), [1, 1, 2, 4]);
    let outputs = [Output::Palette, Output::PreviousPalette, Output::Sockets, Output::Bounds];
    let builder = gpu.sampler(&scene.bank).unwrap().job(count).placements().update_periods(periods).swap_palettes();
    let mut job = outputs.into_iter().fold(builder, |builder, output| builder.output(output)).build().unwrap();
    let at = |index: usize, number: u8| Instance::new(RIG, RUN, 0.03 * f32::from(number)).with_level(index % 4);
    let (mut shown, mut updates, mut last) = (vec![0; count], vec![0; count], Vec::<Matrix3x4>::new());
    for number in 0..=8 {
        let placement = [Transform::from_translation([f32::from(number), 0.0, 0.0]).to_matrix()];
        let instances: Vec<_> = (0..count).map(|index| at(index, number)).collect();
        job.write(Input::new(&instances).with_placements(&placement.repeat(count))).unwrap();
        frame(gpu, &job);
        let [palettes, previous, sockets] =
            [outputs[0], outputs[1], outputs[2]].map(|output| read::<Matrix3x4>(gpu, &job, output));
        let bounds: Vec<Bounds> = read(gpu, &job, Output::Bounds);
        for index in 0..count {
            let wanted = [Output::Palette, Output::Sockets, Output::Bounds];
            let as_of = |number| scene.sample(Input::new(&[at(index, number)]).with_placements(&placement), &wanted);
            if (sockets[index][2][3] - as_of(number).sockets(0)[0][2][3]).abs() < 1e-5 {
                (shown[index], updates[index]) = (number, updates[index] + u32::from(number > 0));
            }
            let (expected, own) = (as_of(shown[index]), bounds[index]);
            assert_close(
                flat(&[palettes[index * joints], sockets[index]]),
                flat(&[expected.palette(0)[0], expected.sockets(0)[0]]),
                1e-5,
            );
            assert_close(
                &[own.min, own.max].concat(),
                &[expected.bounds(0).unwrap().min, expected.bounds(0).unwrap().max].concat(),
                1e-4,
            );
            assert!(number == 0 || previous[index * joints] == last[index * joints]);
        }
        last = palettes;
    }
    assert_eq!(updates, periods.map(|period| 8 / period).repeat(4));
    assert_says(
        assert_error(
            gpu.sampler(&scene.bank).unwrap().job(1).output(Output::Bounds).update_periods([1, 0, 1, 1]).build(),
            ErrorKind::OutOfRange,
            &[],
        ),
        &["[1, 0, 1, 1]"],
    );
}

#[test]
fn updates_are_staggered_but_an_instance_that_is_new_or_changes_level_or_returns_late_is_sampled_at_once() {
    let (Some(gpu), scene) = (gpu(), Scene::distant()) else { return };
    let (list, length) = (storage(gpu, &(0..8u32).collect::<Vec<_>>()), storage(gpu, &[8u32]));
    let builder =
        gpu.sampler(&scene.bank).unwrap().job(8).visible(list.slice(..), length.slice(..)).update_periods([4; 4]);
    let (mut job, mut time) = (builder.output(Output::Sockets).build().unwrap(), 0.0);
    let mut sampled = |change: fn(Instance) -> Instance| {
        let before = read::<Matrix3x4>(gpu, &job, Output::Sockets);
        time += 0.01;
        job.write(&[change(Instance::new(RIG, RUN, time)); 8]).unwrap();
        frame(gpu, &job);
        read::<Matrix3x4>(gpu, &job, Output::Sockets).iter().zip(&before).filter(|(now, before)| now != before).count()
    };
    assert_eq!([(); 3].map(|()| sampled(|same| same)), [8, 2, 2]);
    assert_eq!([(); 2].map(|()| sampled(|own| own.with_level(1))), [8, 2]);
    assert_eq!([(); 2].map(|()| sampled(|own| own.with_level(1).with_generation(7))), [8, 2]);
    gpu.queue().write_buffer(&length, 0, &[0; 4]);
    assert_eq!([(); 4].map(|()| sampled(|own| own.with_level(1).with_generation(7))), [0; 4]);
    gpu.queue().write_buffer(&length, 0, &8u32.to_le_bytes());
    assert_eq!(sampled(|own| own.with_level(1).with_generation(7)), 8);
}

#[test]
fn a_joint_that_a_finer_level_brings_in_has_no_past_and_the_others_keep_theirs() {
    let (Some(gpu), scene) = (gpu(), Scene::distant()) else { return };
    let builder =
        gpu.sampler(&scene.bank).unwrap().job(1).output(Output::CompactPalette).output(Output::PreviousCompactPalette);
    for mut job in [builder.clone(), builder.swap_palettes()].map(|builder| builder.build().unwrap()) {
        let [_, last, dropped, far, near] = [(0, 0.0), (0, 0.05), (2, 0.1), (2, 0.2), (0, 0.3)].map(|(level, time)| {
            job.write(&[Instance::new(RIG, RUN, time).with_level(level)]).unwrap();
            frame(gpu, &job);
            read::<CompactJoint>(gpu, &job, Output::CompactPalette)
        });
        let previous = read::<CompactJoint>(gpu, &job, Output::PreviousCompactPalette);
        for (joint, &node) in scene.rig().skins()[0].joints().iter().enumerate() {
            assert_eq!(previous[joint], if scene.rig().is_in_level(node, 2) { far[joint] } else { near[joint] });
            assert!(scene.rig().is_in_level(node, 2) || [dropped[joint], far[joint]] == [last[joint]; 2]);
        }
    }
}

#[test]
fn a_job_samples_a_later_rig_whose_levels_are_larger_than_its_buckets_and_only_up_to_its_count() {
    let (Some(gpu), scene) = (gpu(), Scene::distant()) else { return };
    let mut sampler = gpu.sampler(&scene.bank).unwrap();
    let mut job = sampler.job(3).shape(Shape::Cooperative).output(Output::Palette).build().unwrap();
    let mut builder = scene.bank.extend();
    let rig = builder.add_rig(&mannequin::rig().with_levels([0..50, 0..49]).unwrap()).unwrap();
    let (clip, bank) = (builder.add_clip(rig, &mannequin::run()).unwrap(), builder.build().unwrap());
    sampler.adopt(&bank).unwrap();

    let instances =
        [Instance::new(rig, clip, 0.2), Instance::new(RIG, RUN, 0.1), Instance::rest(RIG)].map(|own| own.with_level(3));
    job.write(&instances).and(job.set_count(2)).unwrap();
    frame(gpu, &job);
    let mut expected = Poses::new(bank.slot_size(), &[Output::Palette], 3).unwrap();
    cpu::Sampler::new(&bank).sample(&instances[..2], &mut expected).unwrap();
    assert_close(&read::<f32>(gpu, &job, Output::Palette), expected.numbers(Output::Palette), 1e-5);
}

#[test]
fn an_instance_that_was_waiting_for_its_rig_is_sampled_as_soon_as_that_is_adopted() {
    let (Some(gpu), first) = (gpu(), Scene::mannequin().bank) else { return };
    let mut builder = first.extend();
    let records = storage(gpu, &[Instance::rest(builder.add_rig(&chain(2)).unwrap())]);
    let mut sampler = gpu.sampler(&first).unwrap();
    let job = sampler.job(1).instance_buffer(records.slice(..)).update_periods([1000; 4]).output(Output::Bounds);
    let job = job.build().unwrap();
    frame(gpu, &job);
    sampler.adopt(&builder.build().unwrap()).unwrap();
    frame(gpu, &job);
    assert_close(&read::<Bounds>(gpu, &job, Output::Bounds)[0].max, &[0.0, 2.0, 0.0], 1e-4);
}

/// The mannequin, and a rig of three joints with a clip.
fn two_rigs() -> (Bank, RigId, ClipId) {
    let mut builder = Scene::mannequin().bank.extend();
    let worm = builder.add_rig(&chain(3).with_skin(Skin::new(0..3)).unwrap()).unwrap();
    let crawl = builder.add_clip(worm, &clip_of([moves("n1", &[0.0, 1.0], &[[0.0; 3], [1.0; 3]])])).unwrap();
    (builder.build().unwrap(), worm, crawl)
}

#[test]
fn a_draw_list_has_the_visible_instances_of_its_rig_and_levels_as_far_as_it_has_room() {
    let (Some(gpu), (bank, worm, _)) = (gpu(), two_rigs()) else { return };
    let instances: Vec<_> =
        (0..900).map(|index| [Instance::rest(RIG), Instance::rest(worm), Instance::VACANT][index % 3]).collect();
    let (visible, levels): (Vec<u32>, Vec<u32>) = ((100..900).collect(), (0..900).map(|index| index % 5).collect());
    let [visible, length, levels] = [&visible[..], &[700], &levels].map(|words| storage(gpu, words));
    let (lists, counts) = ([900, 900, 10].map(|room| storage(gpu, &vec![0u32; room])), storage(gpu, &[99u32; 4]));
    let builder = gpu.sampler(&bank).unwrap().job(900).output(Output::Bounds).page_limit(500);
    let builder = builder.visible(visible.slice(..), length.slice(..)).level_buffer(levels.slice(..));
    let job = builder.clone().draw_list(RIG, .., lists[0].slice(..), counts.slice(4..));
    let job = job.draw_list(worm, 2.., lists[1].slice(..), counts.slice(8..));
    let mut job = job.draw_list(worm, .., lists[2].slice(..), counts.slice(12..)).build().unwrap();
    job.write(&instances).unwrap();
    frame(gpu, &job);
    frame(gpu, &job);

    let counted: Vec<u32> = gpu.read(counts.slice(..)).unwrap();
    let listed = |number: usize| {
        let mut list = gpu.read::<u32>(lists[number].slice(..)).unwrap()[..counted[number + 1] as usize].to_vec();
        list.sort_unstable();
        list
    };
    assert_eq!(listed(0), Vec::from_iter((100..800).filter(|index| index % 3 == 0)));
    assert_eq!(listed(1), Vec::from_iter((100..800).filter(|index| index % 3 == 1 && index % 5 >= 2)));
    assert!(counted[0] == 99 && counted[3] == 10 && listed(2).iter().all(|index| index % 3 == 1));

    let draw_list = |index| Place::Item { what: "draw list", index };
    let asking = |rig, count| builder.clone().draw_list(rig, .., lists[0].slice(..), count).build();
    assert_says(
        assert_error(asking(RIG, lists[0].slice(256..)), ErrorKind::Overlap, &[draw_list(0)]),
        &["its list", "overlaps the count"],
    );
    assert_says(
        assert_error(asking(RIG, length.slice(..)), ErrorKind::Overlap, &[draw_list(0)]),
        &["its count", "overlaps the visible count"],
    );
    let with = |levels, list| builder.clone().draw_list(RIG, levels, list, counts.slice(..));
    assert_says(
        assert_error(with(0.., counts.slice(4..)).build(), ErrorKind::Overlap, &[draw_list(0)]),
        &["three buffers"],
    );
    assert_says(
        assert_error(with(0.., levels.slice(..)).build(), ErrorKind::Overlap, &[draw_list(0)]),
        &["the level buffer"],
    );
    assert_error(with(4.., lists[0].slice(..)).build(), ErrorKind::Empty, &[draw_list(0)]);
    let twice = with(0.., lists[0].slice(..)).draw_list(worm, .., lists[1].slice(..), counts.slice(..));
    assert_says(
        assert_error(twice.build(), ErrorKind::Overlap, &[draw_list(1)]),
        &["its count", "the count of draw list 0"],
    );
    assert_says(
        assert_error(asking(RigId::from_raw(5), counts.slice(..)), ErrorKind::UnknownRig, &[draw_list(0)]),
        &["5"],
    );
    assert_says(
        assert_error(builder.level_buffer(length.slice(..)).build(), ErrorKind::TooSmall, &[part("the level buffer")]),
        &["needs 3600"],
    );
}

#[test]
fn draw_lists_lose_no_instance_whose_level_is_past_its_rigs_last() {
    let Some(gpu) = gpu() else { return };
    let bank = Scene::new(&chain(3).with_levels([[0, 1]]).unwrap(), &[], &[]).bank;
    let listed = |ranges: &[std::ops::Range<usize>]| {
        let buffers = Vec::from_iter(ranges.iter().map(|_| [storage(gpu, &[0u32; 4]), storage(gpu, &[0u32])]));
        let mut builder = gpu.sampler(&bank).unwrap().job(4).output(Output::Bounds);
        for (levels, [list, count]) in ranges.iter().zip(&buffers) {
            builder = builder.draw_list(RIG, levels.clone(), list.slice(..), count.slice(..));
        }
        let mut job = builder.build().unwrap();
        job.write(&[0, 1, 2, 3].map(|level| Instance::rest(RIG).with_level(level))).unwrap();
        frame(gpu, &job);
        Vec::from_iter(buffers.iter().map(|[list, count]| {
            let mut list: Vec<u32> = gpu.read(list.slice(..)).unwrap();
            list.truncate(gpu.read::<u32>(count.slice(..)).unwrap()[0] as usize);
            list.sort_unstable();
            list
        }))
    };
    assert_eq!(listed(&[0..1, 1..2, 0..4]), [vec![0], vec![1, 2, 3], vec![0, 1, 2, 3]]);
    assert_eq!(listed(&[0..2, 3..4]), [vec![0, 1, 2], vec![3]]);
}

#[test]
fn changes_to_local_poses_do_not_pile_up_between_updates() {
    let Some(gpu) = gpu() else { return };
    let bank = Scene::new(&chain(3).with_levels([[0, 1]]).unwrap(), &[], &[]).bank;
    let mut job = gpu.sampler(&bank).unwrap().job(2).update_periods([4; 4]).output(Output::Local).build().unwrap();
    job.write(&[Instance::rest(RIG), Instance::rest(RIG).with_level(1)]).unwrap();
    let raise = "@group(0) @binding(0) var<storage, read_write> poses: array<ThrongTransform>;
        @compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) { poses[i].translation.y += 1.0; }";
    for _ in 0..3 {
        frame(gpu, &job);
        run_shader(gpu, raise, &[job.page(Output::Local, 0).unwrap().buffer()], 1);
        let heights = read::<Transform>(gpu, &job, Output::Local).into_iter().map(|pose| pose.translation[1]);
        assert_eq!(Vec::from_iter(heights), [2.0, 2.0, 2.0, 2.0, 2.0, 0.0]);
    }
}

#[test]
fn reserved_slots_go_to_their_rig_alone_and_the_rest_to_any_other() {
    let (bank, worm, crawl) = two_rigs();
    let mut crowd = Crowd::new(&bank, 3).unwrap();
    crowd.spawn(RIG, WALK).unwrap();
    assert_eq!([2, 1].map(|count| crowd.reserve(worm, count).unwrap()), [64..66, 128..129]);
    let worms = [(); 3].map(|()| crowd.spawn(worm, crawl).unwrap());
    assert_eq!(worms.map(|id| id.slot()), [64, 65, 128]);
    assert_says(assert_error(crowd.spawn(worm, crawl), ErrorKind::CrowdFull, &[]), &["3 slots reserved for rig 1"]);
    crowd.despawn(worms[1]).unwrap();
    assert_eq!([(); 2].map(|()| crowd.spawn(RIG, WALK).unwrap().slot()), [1, 2]);
    assert_says(assert_error(crowd.spawn(RIG, WALK), ErrorKind::CrowdFull, &[]), &["reserved"]);
    crowd.grow(130).unwrap();
    assert_eq!([crowd.spawn(RIG, WALK), crowd.spawn(worm, crawl)].map(|id| id.unwrap().slot()), [129, 65]);
    assert_eq!((crowd.len(), crowd.instances().count()), (7, 7));
    assert_error(crowd.reserve(worm, usize::MAX), ErrorKind::Limit, &[]);
    assert_error(crowd.reserve(worm, 0), ErrorKind::Empty, &[]);
}

#[test]
fn one_crowd_feeds_a_job_for_each_rig_with_no_padding() {
    let (Some(gpu), (bank, worm, crawl)) = (gpu(), two_rigs()) else { return };
    let mut crowd = Crowd::new(&bank, 0).unwrap();
    let parts = [(RIG, WALK, 5), (worm, crawl, 70)].map(|(rig, clip, count)| {
        let slots = crowd.reserve(rig, count).unwrap();
        for number in 0..count {
            crowd.spawn(rig, clip).and_then(|id| crowd.fade_to(id, clip, seconds(number as f64))).unwrap();
            crowd.skip(seconds(0.01)).unwrap();
        }
        (SlotSize::of(bank.rig(rig).unwrap()), slots)
    });
    let (sampler, mut buffers) =
        (gpu.sampler(&bank).unwrap(), CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd).unwrap());
    buffers.upload(&mut crowd).unwrap();
    gpu.submit(|encoder| buffers.record(encoder));
    let mut records = Records::new();
    let all = crowd.records(&mut records);
    for (size, slots) in parts {
        let job = sampler.job(slots.len()).crowd_slots(&buffers, slots.clone()).slot_size(size).output(Output::Palette);
        let (job, mut expected) = (job.build().unwrap(), Poses::new(size, &[Output::Palette], slots.len()).unwrap());
        frame(gpu, &job);
        let own = Input::new(&all.instances()[slots]).with_layers(all.layers());
        cpu::Sampler::new(&bank).sample(own, &mut expected).unwrap();
        assert_close(&read::<f32>(gpu, &job, Output::Palette), expected.numbers(Output::Palette), 1e-5);
    }
    let over = |slots: std::ops::Range<usize>| {
        sampler.job(slots.len()).crowd_slots(&buffers, slots).output(Output::Bounds).build()
    };
    assert_says(assert_error(over(128..300), ErrorKind::OutOfRange, &[]), &["128..300", "134"]);
    assert_says(assert_error(over(3..5), ErrorKind::Misaligned, &[]), &["3..5"]);
    let too_small = sampler.job(5).crowd_slots(&buffers, 0..5).slot_size(SlotSize::of(bank.rig(worm).unwrap()));
    assert_says(
        assert_error(
            too_small.output(Output::Palette).build(),
            ErrorKind::TooSmall,
            &[part("the reserved slots"), Place::Rig(0)],
        ),
        &["53 nodes"],
    );
    assert_says(assert_error(over(500..501), ErrorKind::OutOfRange, &[]), &["500..501"]);
}
