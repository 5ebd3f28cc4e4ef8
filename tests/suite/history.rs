//! The previous palette: by copying and by swapping, forgotten for one instance, and carried into a larger job.

use throng::playback::{Crowd, Play};
use throng::wgpu_31::{CrowdBuffers, Headless, Job, JobBuilder, wgpu};
use throng::*;

use crate::jobs::*;
use crate::support::*;

#[test]
fn the_previous_palette_is_right_at_first_after_a_spawn_and_after_a_skipped_update() {
    let Some(gpu) = gpu() else { return };
    let (list, count) = (storage(gpu, &[0u32; 3]), storage(gpu, &[0u32]));
    let job = gpu.sampler(&ruler().bank).unwrap().job(3).page_limit(2).visible(list.slice(..), count.slice(..));
    let mut job = job.output(Output::Palette).output(Output::PreviousPalette).build().unwrap();
    let mut step = |time: f32, visible: &[u32], generation: u32| {
        let mut instances = at([time; 3]);
        instances[2] = instances[2].with_generation(generation);
        job.write(&instances).unwrap();
        gpu.queue().write_buffer(&list, 0, bytemuck::cast_slice(visible));
        gpu.queue().write_buffer(&count, 0, bytemuck::bytes_of(&(visible.len() as u32)));
        [readings(&frame(gpu, &job)), readings(&palettes(gpu, &job, Output::PreviousPalette))]
    };
    assert_eq!(step(1.0, &[0, 1, 2], 0), [[1.0, 1.0, 1.0], [1.0, 1.0, 1.0]]);
    assert_eq!(step(2.0, &[2, 1, 0], 0), [[2.0, 2.0, 2.0], [1.0, 1.0, 1.0]]);
    assert_eq!(step(3.0, &[0, 2], 1), [[3.0, 2.0, 3.0], [2.0, 2.0, 3.0]]);
    assert_eq!(step(4.0, &[], 1), [[3.0, 2.0, 3.0], [3.0, 2.0, 3.0]]);
    assert_eq!(step(5.0, &[1, 2], 1), [[3.0, 5.0, 5.0], [3.0, 5.0, 5.0]]);
    assert_eq!(step(6.0, &[0, 1], 1), [[6.0, 6.0, 5.0], [6.0, 5.0, 5.0]]);
}

fn with_history(builder: JobBuilder, swaps: bool) -> JobBuilder {
    let builder = builder.output(Output::Palette).output(Output::PreviousPalette);
    if swaps { builder.swap_palettes() } else { builder }
}

/// Runs a frame, and reads the current and the previous palette.
fn both(gpu: &Headless, job: &Job) -> [Vec<f32>; 2] {
    [readings(&frame(gpu, job)), readings(&palettes(gpu, job, Output::PreviousPalette))]
}

#[test]
fn an_update_period_keeps_the_past_and_a_longer_absence_does_not() {
    let Some(gpu) = gpu() else { return };
    for (swaps, is_placed) in [(false, false), (true, false), (true, true)] {
        let (list, count) = (storage(gpu, &[0u32]), storage(gpu, &[1u32]));
        let builder = gpu.sampler(&ruler().bank).unwrap().job(1).visible(list.slice(..), count.slice(..));
        let builder = if is_placed { builder.placements() } else { builder };
        let mut job = with_history(builder.update_periods([4; 4]), swaps).build().unwrap();
        // It is due in frames 4, 8 and so on, and out of view from 9 to 13.
        let motions = (1..=20u8).map(|number| {
            gpu.queue().write_buffer(&count, 0, bytemuck::bytes_of(&u32::from(!(9..=13).contains(&number))));
            job.write(&at([f32::from(number)])).unwrap();
            let [current, previous] = both(gpu, &job);
            (current[0] - previous[0]) as i32
        });
        assert_eq!(Vec::from_iter(motions), [0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 4]);
    }
}

#[test]
fn a_rollback_keeps_the_past_of_whoever_was_in_the_snapshot_and_of_nobody_else() {
    let (Some(gpu), bank) = (gpu(), ruler().bank) else { return };
    let mut crowd = Crowd::new(&bank, 3).unwrap();
    let mut buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd).unwrap();
    let job = with_history(gpu.sampler(&bank).unwrap().job(3).crowd(&buffers), false).build().unwrap();
    let spawn = |crowd: &mut Crowd, start| crowd.spawn(RIG, Play::new(CLIP).range(0.0..=64.0).start_at(start)).unwrap();
    let mut play = |crowd: &mut Crowd, time| {
        crowd.advance(seconds(time), |_| {}).and(buffers.upload(crowd)).unwrap();
        gpu.submit(|encoder| buffers.record(encoder));
        both(gpu, &job)
    };
    spawn(&mut crowd, 0.0);
    play(&mut crowd, 1.0);
    let snapshot = crowd.clone();
    spawn(&mut crowd, 8.0);
    spawn(&mut crowd, 16.0);
    assert_eq!(play(&mut crowd, 1.0), [[2.0, 9.0, 17.0], [1.0, 9.0, 17.0]]);

    crowd = snapshot;
    spawn(&mut crowd, 32.0);
    assert_eq!(play(&mut crowd, 2.0), [[3.0, 34.0, 0.0], [2.0, 34.0, 0.0]]);
    assert_eq!(play(&mut crowd, 1.0), [[4.0, 35.0, 0.0], [3.0, 34.0, 0.0]]);

    // A game may draw only copies of its confirmed crowd, which is itself never uploaded.
    let mut confirmed = Crowd::new(&bank, 3).unwrap();
    spawn(&mut confirmed, 50.0);
    play(&mut confirmed.clone(), 1.0);
    assert_eq!(play(&mut confirmed.clone(), 2.0), [[52.0, 0.0, 0.0], [51.0, 0.0, 0.0]]);
}

/// The ruler, and a rig of three joints with a clip of its own.
fn two_rigs() -> (Bank, [(RigId, ClipId); 2]) {
    let mut builder = ruler().bank.extend();
    let rig = builder.add_rig(&chain(3).with_skin(Skin::new(0..3)).unwrap()).unwrap();
    let clip = builder.add_clip(rig, &clip_of([moves(0, &[0.0, 100.0], &[[0.0; 3], [7.0, 8.0, 9.0]])])).unwrap();
    (builder.build().unwrap(), [(RIG, CLIP), (rig, clip)])
}

/// A crowd that changes at random in every way that the previous palette knows of.
struct Churn {
    random: fastrand::Rng,
    kinds: [(RigId, ClipId); 2],
    instances: Vec<Instance>,
    list: wgpu::Buffer,
    count: wgpu::Buffer,
}

impl Churn {
    fn new(gpu: &Headless, kinds: [(RigId, ClipId); 2]) -> Self {
        let (list, count) = (storage(gpu, &[0u32; 64]), storage(gpu, &[0u32]));
        Self { random: fastrand::Rng::with_seed(3), kinds, instances: Vec::new(), list, count }
    }

    fn visible(&self, builder: JobBuilder) -> JobBuilder {
        builder.visible(self.list.slice(..), self.count.slice(..))
    }

    /// Gives the same frame of `count` instances to each job.
    fn step(&mut self, gpu: &Headless, count: usize, jobs: &mut [Job]) {
        let random = &mut self.random;
        self.instances.resize(count, Instance::VACANT);
        for instance in &mut self.instances {
            let kept = instance.rig().zip(instance.clip()).filter(|_| random.u8(..8) > 0);
            let (rig, clip) = kept.unwrap_or(self.kinds[random.usize(..2)]);
            let generation = instance.generation() + u32::from(random.u8(..10) == 0);
            let playing = Instance::new(rig, clip, 100.0 * random.f32()).with_generation(generation);
            *instance = if random.u8(..12) == 0 { Instance::VACANT } else { playing };
        }
        // Some are listed twice.
        let listed: Vec<_> = (0..random.usize(..2 * count)).map(|_| random.u32(..count as u32)).collect();
        gpu.queue().write_buffer(&self.list, 0, bytemuck::cast_slice(&listed));
        gpu.queue().write_buffer(&self.count, 0, bytemuck::bytes_of(&(listed.len() as u32)));
        let teleported = random.usize(..count);
        for job in jobs {
            job.write(&self.instances).and(job.forget_previous(teleported)).unwrap();
            gpu.submit(|encoder| job.record(encoder));
        }
    }
}

fn numbers(gpu: &Headless, job: &Job, output: Output) -> Vec<f32> {
    (0..job.layout().page_count()).flat_map(|page| gpu.read(job.page(output, page).unwrap()).unwrap()).collect()
}

#[test]
fn swapping_gives_the_same_bytes_as_copying_in_both_forms() {
    let Some(gpu) = gpu() else { return };
    let (bank, kinds) = two_rigs();
    let (sampler, mut churn) = (gpu.sampler(&bank).unwrap(), Churn::new(gpu, kinds));
    for outputs in [[Output::Palette, Output::PreviousPalette], [Output::Palette4x4, Output::PreviousPalette4x4]] {
        let builder = churn.visible(sampler.job(20).page_limit(7)).output(outputs[0]).output(outputs[1]);
        let mut jobs = [builder.clone(), builder.swap_palettes()].map(|builder| builder.build().unwrap());
        let mut frames_with_motion = 0;
        for number in 1..=40 {
            churn.step(gpu, 20, &mut jobs);
            let [copied, swapped] = jobs.each_ref().map(|job| outputs.map(|output| numbers(gpu, job, output)));
            assert_eq!(copied, swapped, "frame {number}");
            assert_eq!(jobs.each_ref().map(Job::palette_side), [0, number % 2]);
            frames_with_motion += usize::from(copied[0] != copied[1]);
        }
        assert!(frames_with_motion > 30);
    }
    assert_says(
        assert_error(sampler.job(1).output(Output::Palette).swap_palettes().build(), ErrorKind::Conflict, &[]),
        &["needs a previous palette"],
    );
}

#[test]
fn bind_groups_made_both_ways_round_follow_the_side_even_past_a_dropped_frame() {
    let Some(gpu) = gpu() else { return };
    let mut job = with_history(gpu.sampler(&ruler().bank).unwrap().job(2), true).build().unwrap();
    let on_side = |side| job.page_on_side(Output::Palette, 0, side).map(|page| page.buffer().clone());
    let buffers = [0, 1].map(|side| on_side(side).unwrap());
    assert_says(assert_error(on_side(2), ErrorKind::OutOfRange, &[]), &["no side 2"]);
    let step = |job: &mut Job, times: &[f32]| {
        job.write(&at(times.iter().copied())).unwrap();
        gpu.submit(|encoder| job.record(encoder));
        [job.palette_side(), 1 - job.palette_side()].map(|side| readings(&gpu.read(buffers[side].slice(..)).unwrap()))
    };
    assert_eq!(step(&mut job, &[1.0, 1.0]), [[1.0, 1.0], [1.0, 1.0]]);
    assert_eq!(step(&mut job, &[2.0, 2.0]), [[2.0, 2.0], [1.0, 1.0]]);
    job.record(&mut gpu.device().create_command_encoder(&Default::default()));
    assert_eq!(step(&mut job, &[3.0])[0], [3.0, 2.0]);
    assert_eq!(step(&mut job, &[4.0]), [[4.0, 2.0], [3.0, 2.0]]);
}

#[test]
fn a_forgotten_instance_shows_no_motion_once_and_its_neighbours_keep_theirs() {
    let Some(gpu) = gpu() else { return };
    for swaps in [false, true] {
        let mut job = with_history(gpu.sampler(&ruler().bank).unwrap().job(3).page_limit(2), swaps).build().unwrap();
        let step = |job: &mut Job, time| job.write(&at([time; 3])).map(|()| both(gpu, job)).unwrap();
        step(&mut job, 1.0);
        job.forget_previous(2).unwrap();
        assert_eq!(step(&mut job, 2.0)[1], [1.0, 1.0, 2.0]);
        assert_eq!(step(&mut job, 3.0)[1], [2.0, 2.0, 2.0]);
        assert_says(
            assert_error(job.forget_previous(3), ErrorKind::OutOfRange, &[]),
            &["no instance 3", "capacity is 3"],
        );
    }
}

#[test]
fn a_job_that_grows_twice_matches_one_that_was_large_from_the_start() {
    let Some(gpu) = gpu() else { return };
    let (bank, kinds) = two_rigs();
    let sampler = gpu.sampler(&bank).unwrap();
    for swaps in [false, true] {
        let mut churn = Churn::new(gpu, kinds);
        let build = |churn: &Churn, capacity, page_limit| {
            with_history(churn.visible(sampler.job(capacity).page_limit(page_limit)), swaps).build().unwrap()
        };
        let mut jobs = [build(&churn, 30, 30), build(&churn, 9, 4)];
        for (count, page_limit) in [(9, 4), (17, 7), (30, 30)] {
            let mut larger = build(&churn, count, page_limit);
            larger.continue_from(&jobs[1]).unwrap();
            jobs[1] = larger;
            for _ in 0..5 {
                churn.step(gpu, count, &mut jobs);
                for output in [Output::Palette, Output::PreviousPalette] {
                    let [large, grown] = jobs.each_ref().map(|job| numbers(gpu, job, output));
                    assert_eq!(large[..grown.len()], grown, "{output:?} of {count}");
                }
            }
        }
    }
}

#[test]
fn a_job_with_larger_slots_takes_over_the_records_placements_and_past() {
    let Some(gpu) = gpu() else { return };
    let (bank, _) = two_rigs();
    let builder = with_history(gpu.sampler(&bank).unwrap().job(2), false).layers(1).placements();
    let mut small = builder.clone().slot_size(ruler().bank.slot_size()).build().unwrap();
    small.write(&at([1.0, 2.0])).unwrap();
    frame(gpu, &small);
    let (instances, layers) = ([at([3.0])[0], at([4.0])[0].with_layers(0..1)], [Layer::blend(CLIP, 8.0, 0.5)]);
    let placements = [100.0, 200.0].map(|x| Transform::from_translation([x, 0.0, 0.0]).to_matrix());
    small.write(Input::new(&instances).with_layers(&layers).with_placements(&placements)).unwrap();

    let plain = with_history(gpu.sampler(&bank).unwrap().job(2), false);
    assert_says(
        assert_error(plain.clone().placements().build().unwrap().continue_from(&small), ErrorKind::TooSmall, &[]),
        &["room for 1 layers"],
    );
    assert_says(
        assert_error(plain.layers(1).build().unwrap().continue_from(&small), ErrorKind::Conflict, &[]),
        &["has placements"],
    );
    let mut large = builder.build().unwrap();
    large.continue_from(&small).unwrap();
    assert_eq!(both(gpu, &large), [[103.0, 0.0, 0.0, 206.0, 0.0, 0.0], [1.0, 0.0, 0.0, 2.0, 0.0, 0.0]]);
    assert_says(
        assert_error(small.continue_from(&large), ErrorKind::TooSmall, &[]),
        &["room for 3 nodes", "this one for 1"],
    );
}

#[test]
fn a_growing_crowd_keeps_its_motion() {
    let Some(gpu) = gpu() else { return };
    let (bank, device, queue) = (ruler().bank, gpu.device(), gpu.queue());
    let (sampler, mut crowd) = (gpu.sampler(&bank).unwrap(), Crowd::new(&bank, 1).unwrap());
    let mut earlier: Option<Job> = None;
    for (capacity, expected) in [(1, [vec![1.0], vec![1.0]]), (2, [vec![2.0, 1.0], vec![1.0, 1.0]])] {
        crowd.grow(capacity).unwrap();
        crowd.spawn(RIG, Play::new(CLIP).range(0.0..=8.0)).unwrap();
        let mut buffers = CrowdBuffers::new(device, queue, &crowd).unwrap();
        let mut job = with_history(sampler.job(capacity).crowd(&buffers), true).build().unwrap();
        if let Some(earlier) = &earlier {
            job.continue_from(earlier).unwrap();
        }
        crowd.advance(seconds(1.0), |_| {}).unwrap();
        buffers.upload(&mut crowd).unwrap();
        gpu.submit(|encoder| buffers.record(encoder));
        assert_eq!(both(gpu, &job), expected);
        earlier = Some(job);
    }
}

#[test]
fn a_job_grows_in_place_in_the_users_buffer_and_refuses_what_would_lose_something() {
    let Some(gpu) = gpu() else { return };
    let (sampler, buffer) = (gpu.sampler(&ruler().bank).unwrap(), storage(gpu, &[0u8; 2048]));
    let within = |capacity, start: u64| sampler.job(capacity).output_buffers(Output::Palette, &[buffer.slice(start..)]);
    let mut old = within(8, 0).build().unwrap();
    old.write(&at([5.0; 8])).unwrap();
    frame(gpu, &old);
    for start in [0, 1024] {
        let mut new = within(9, start).build().unwrap();
        new.continue_from(&old).unwrap();
        assert_eq!(readings(&palettes(gpu, &new, Output::Palette))[..8], [5.0; 8]);
    }
    let continued = |builder: JobBuilder| builder.build().unwrap().continue_from(&old);
    assert_error(continued(within(9, 256)), ErrorKind::Overlap, &[part("the Palette output")]);
    assert_says(assert_error(continued(within(7, 0)), ErrorKind::TooSmall, &[]), &["capacity is 8", "only 7"]);
    assert_says(
        assert_error(continued(with_history(sampler.job(8), true)), ErrorKind::Conflict, &[]),
        &["previous palette"],
    );
    let pair = |capacity, [palette, model]: [u64; 2]| {
        within(capacity, palette).output_buffers(Output::Model, &[buffer.slice(model..)]).build().unwrap()
    };
    assert_error(
        pair(5, [256, 1024]).continue_from(&pair(4, [0, 256])),
        ErrorKind::Overlap,
        &[part("the Palette output")],
    );
    let elsewhere = Headless::new().unwrap().sampler(&ruler().bank).unwrap();
    assert_says(
        assert_error(continued(elsewhere.job(8).output(Output::Palette)), ErrorKind::Conflict, &[]),
        &["two devices"],
    );
}

#[test]
fn previous_sockets_keep_their_past_beside_the_palettes_through_churn_and_growth() {
    let Some(gpu) = gpu() else { return };
    // Each joint is a socket too, and has no inverse bind, so the two outputs must agree.
    let mut builder = Bank::builder();
    let kinds = [1, 3].map(|nodes| {
        let rig = chain(nodes).with_skin(Skin::new(0..nodes)).unwrap().with_sockets(0..nodes).unwrap();
        let rig = builder.add_rig(&rig).unwrap();
        (rig, builder.add_clip(rig, &clip_of([moves(0, &[0.0, 100.0], &[[0.0; 3], [7.0, 8.0, 9.0]])])).unwrap())
    });
    let (sampler, mut churn) = (gpu.sampler(&builder.build().unwrap()).unwrap(), Churn::new(gpu, kinds));
    let build = |churn: &Churn, capacity, swaps| {
        let builder = with_history(churn.visible(sampler.job(capacity).page_limit(7)), swaps);
        builder.output(Output::Sockets).output(Output::PreviousSockets).build().unwrap()
    };
    let mut jobs = [false, true].map(|swaps| build(&churn, 9, swaps));
    let mut frames_with_motion = 0;
    for count in [9, 20] {
        for (job, swaps) in jobs.iter_mut().zip([false, true]) {
            let mut larger = build(&churn, count, swaps);
            larger.continue_from(job).unwrap();
            *job = larger;
        }
        for _ in 0..19 {
            churn.step(gpu, count, &mut jobs);
            let expected = [Output::Palette, Output::PreviousPalette].map(|output| numbers(gpu, &jobs[0], output));
            for job in &jobs {
                assert_eq!(
                    [Output::Sockets, Output::PreviousSockets].map(|output| numbers(gpu, job, output)),
                    expected
                );
            }
            frames_with_motion += usize::from(expected[0] != expected[1]);
        }
    }
    assert!(frames_with_motion > 12);
    let alone = sampler.job(1).output(Output::PreviousSockets).build();
    assert_says(assert_error(alone, ErrorKind::Conflict, &[]), &["needs the Sockets"]);
}

#[test]
fn sockets_move_with_their_placement_while_a_compact_palette_waits_for_its_update() {
    let Some(gpu) = gpu() else { return };
    let rig = ruler().rig().clone().with_sockets([0]).unwrap();
    let bank = Scene::new(&rig, &[clip_of([moves(0, &[0.0, 64.0], &[[0.0; 3], [64.0, 0.0, 0.0]])])], &[]).bank;
    let outputs = [Output::Sockets, Output::PreviousSockets, Output::CompactPalette, Output::PreviousCompactPalette];
    let builder = gpu.sampler(&bank).unwrap().job(1).placements().update_periods([4; 4]).swap_palettes();
    let mut job = outputs.into_iter().fold(builder, JobBuilder::output).build().unwrap();
    let motions = (1..=5u8).map(|number| {
        let placements = [Transform::from_translation([10.0 * f32::from(number), 0.0, 0.0]).to_matrix()];
        job.write(Input::new(&at([f32::from(number)])).with_placements(&placements)).unwrap();
        gpu.submit(|encoder| job.record(encoder));
        let socket = |output| palettes(gpu, &job, output)[0][0][3];
        let joint = |output| gpu.read::<CompactJoint>(job.page(output, 0).unwrap()).unwrap()[0].to_matrix()[0][3];
        [socket(outputs[0]) - socket(outputs[1]), joint(outputs[2]) - joint(outputs[3])].map(|by| by.round() as i32)
    });
    assert_eq!(Vec::from_iter(motions), [[0, 0], [10, 0], [10, 0], [13, 3], [10, 0]]);
}
