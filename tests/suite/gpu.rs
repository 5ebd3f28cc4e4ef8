//! Jobs: pages, the caller's buffers, raw records, visible lists and growth.

use throng::playback::Crowd;
use throng::wgpu_31::{CrowdBuffers, Headless, Sampler, Shape, wgpu};
use throng::*;

use crate::jobs::*;
use crate::support::*;

const UNTOUCHED: Matrix3x4 = [[-7.0; 4]; 3];

#[test]
fn more_instances_than_one_buffer_holds_are_right_under_default_limits() {
    let Some(gpu) = gpu() else { return };
    let scene = Scene::mannequin();
    let instances: Vec<_> =
        (0..120_000u32).map(|index| Instance::new(RIG, clip(index % 4), index as f32 / 120_000.0)).collect();
    let mut job = gpu.sampler(&scene.bank).unwrap().job(120_000).output(Output::Palette).build().unwrap();
    job.write(&instances).unwrap();
    let (all, layout) = (frame(gpu, &job), job.layout());
    assert_eq!(layout.page_count(), 3);
    let edges = (0..3).flat_map(|page| [layout.page_instances(page).start, layout.page_instances(page).end - 1]);
    for index in edges.chain((0..120_000).step_by(997)) {
        assert_close(flat(&all[53 * index..][..53]), flat(scene.expected(&[instances[index]]).palette(0)), 1e-5);
    }
    assert_eq!(layout.locate(Output::Palette, layout.instances_per_page() + 2), (1, 2 * 53 * 48));
}

#[test]
fn a_dispatch_past_65535_workgroups_reaches_every_instance() {
    let Some(gpu) = gpu() else { return };
    // Room for this many nodes gives each instance a workgroup of its own.
    let (bank, count) = (ruler().bank, 66_000);
    let mut slot = bank.slot_size();
    slot.nodes = 129;
    let mut job = gpu
        .sampler(&bank)
        .unwrap()
        .job(count)
        .slot_size(slot)
        .shape(Shape::Cooperative)
        .output(Output::Palette)
        .build()
        .unwrap();
    let times = (1..=count).map(|index| index as f32);
    job.write(&at(times.clone())).unwrap();
    assert!(readings(&frame(gpu, &job)).into_iter().eq(times));
}

#[test]
fn raw_records_clamp_times_and_never_write_outside_their_slots() {
    let Some(gpu) = gpu() else { return };
    let mut builder = ruler().bank.extend();
    let large = builder.add_rig(&mannequin::rig()).unwrap();
    let foreign = builder.add_clip(large, &mannequin::walk()).unwrap();
    let (bank, layered) = (builder.build().unwrap(), |layers| Instance::new(RIG, CLIP, 8.0).with_layers(layers));
    let layers = [
        Layer::blend(CLIP, 0.0, f32::NAN),
        Layer::blend(CLIP, 0.0, 1.0).with_mask(MaskId::from_raw(77)),
        Layer::additive(clip(77), 0.0, 1.0),
        Layer::blend(clip(77), 0.0, 0.5),
        Layer::blend(CLIP, 2.0, f32::INFINITY),
    ];
    let cases = [
        (Instance::new(RIG, CLIP, f32::NAN.copysign(1.0)), 16_777_216.0),
        (Instance::new(RIG, CLIP, f32::NAN.copysign(-1.0)), 0.0),
        (Instance::new(RIG, CLIP, f32::INFINITY), 16_777_216.0),
        (Instance::new(RIG, clip(77), 5.0), 0.0),
        (Instance::new(RIG, foreign, 5.0), 0.0),
        (Instance::new(large, foreign, 5.0), -7.0),
        (Instance::VACANT, -7.0),
        (Instance::rest(RigId::from_raw(2)), -7.0),
        (layered(0..3), 8.0),
        (layered(3..4), 4.0),
        (layered(4..4_000_000_000), 2.0),
        (layered(4_294_967_290..4_294_967_295), 8.0),
    ];
    let (instances, layers) = (storage(gpu, &cases.map(|(instance, _)| instance)), storage(gpu, &layers));
    for &shape in Shape::ALL {
        let out = storage(gpu, &[UNTOUCHED; 13]);
        let job = gpu.sampler(&bank).unwrap().job(12).slot_size(ruler().bank.slot_size()).shape(shape);
        let job = job
            .instance_buffer(instances.slice(..))
            .layer_buffer(layers.slice(..))
            .output_buffers(Output::Palette, &[out.slice(..)])
            .build()
            .unwrap();
        assert_eq!(readings(&frame(gpu, &job)), cases.map(|(_, expected)| expected), "{shape:?}");
        assert_eq!(gpu.read::<Matrix3x4>(out.slice(12 * 48..)).unwrap(), [UNTOUCHED]);
        assert_error(job.check_fits(large), ErrorKind::TooSmall, &[Place::Rig(1)]);
    }
}

#[test]
fn a_callers_pass_can_write_the_records_and_address_the_pages() {
    let Some(gpu) = gpu() else { return };
    let (instances, addresses, out) = (
        storage(gpu, &[Instance::VACANT; 8 + 40]),
        storage(gpu, &[[0u32; 2]; 40]),
        storage(gpu, &[UNTOUCHED; 16 + 40]),
    );
    let source = "@group(0) @binding(0) var<storage, read_write> instances: array<ThrongInstance>;
        @group(0) @binding(1) var<storage, read_write> addresses: array<ThrongAddress>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            instances[8u + id.x] = throng_instance(0u, 0u, f32(id.x));
            addresses[id.x] = throng_address(id.x, 16u, 1u);
        }";
    run_shader(gpu, source, &[&instances, &addresses], 40);
    let job = gpu.sampler(&ruler().bank).unwrap().job(40).page_limit(16).instance_buffer(instances.slice(256..));
    let job = job.output_buffers(Output::Palette, &[out.slice(768..)]).build().unwrap();
    gpu.submit(|encoder| job.record(encoder));
    assert!(
        readings(&gpu.read(out.slice(..)).unwrap())
            .into_iter()
            .eq([-7.0; 16].into_iter().chain((0..40u8).map(f32::from)))
    );
    for (instance, [page, first]) in gpu.read::<[u32; 2]>(addresses.slice(..)).unwrap().into_iter().enumerate() {
        assert_eq!(job.layout().locate(Output::Palette, instance), (page as usize, 48 * u64::from(first)));
    }
}

#[test]
fn wrong_buffers_are_our_errors_with_the_numbers() {
    let Some(gpu) = gpu() else { return };
    let (sampler, buffer) = (gpu.sampler(&ruler().bank).unwrap(), storage(gpu, &[0u8; 1024]));
    let vertices = gpu.device().create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 1024,
        usage: wgpu::BufferUsages::VERTEX,
        mapped_at_creation: false,
    });
    let into = |slice| sampler.job(10).output_buffers(Output::Palette, &[slice]);
    assert_says(
        assert_error(into(buffer.slice(..400)).build(), ErrorKind::TooSmall, &[part("the Palette output")]),
        &["400", "480"],
    );
    assert_says(
        assert_error(into(buffer.slice(16..)).build(), ErrorKind::Misaligned, &[part("the Palette output")]),
        &["offset 16", "256"],
    );
    assert_says(
        assert_error(into(vertices.slice(..)).build(), ErrorKind::MissingUsage, &[part("the Palette output")]),
        &["STORAGE", "VERTEX"],
    );
    assert_says(
        assert_error(into(buffer.slice(..)).instance_buffer(buffer.slice(512..)).build(), ErrorKind::Overlap, &[]),
        &["share a buffer"],
    );
    assert_says(
        assert_error(
            into(buffer.slice(..)).output_buffers(Output::Model, &[buffer.slice(256..)]).build(),
            ErrorKind::Overlap,
            &[],
        ),
        &["overlaps"],
    );
    assert_error(sampler.job(10).build(), ErrorKind::Empty, &[]);
    assert_says(
        assert_error(sampler.job(10).output(Output::PreviousPalette).build(), ErrorKind::Conflict, &[]),
        &["needs the Palette"],
    );
    assert_says(
        assert_error(
            sampler.job(usize::MAX).output(Output::Palette).build(),
            ErrorKind::Limit,
            &[part("the instance buffer")],
        ),
        &["binds at most 134217728"],
    );
    let mut job = sampler.job(1).output(Output::Palette).build().unwrap();
    assert_says(assert_error(job.write(&at([0.0; 2])), ErrorKind::TooSmall, &[]), &["2 instances", "capacity is 1"]);
    assert_says(
        assert_error(
            job.write(Input::new(&at([0.0])).with_layers(&[Layer::blend(CLIP, 0.0, 1.0)])),
            ErrorKind::TooSmall,
            &[part("the layer buffer")],
        ),
        &["room for 0"],
    );
}

#[test]
fn a_callers_pass_can_change_local_poses_before_the_hierarchy() {
    let Some(gpu) = gpu() else { return };
    let sampler = gpu.sampler(&Scene::new(&chain(2).with_skin(Skin::new([1])).unwrap(), &[], &[]).bank).unwrap();
    let mut first = sampler.job(1).output(Output::Local).build().unwrap();
    first.write(&[Instance::rest(RIG)]).unwrap();
    let poses = first.page(Output::Local, 0).unwrap();
    let second = sampler
        .job(1)
        .instance_buffer(first.instances())
        .local_poses(&[poses])
        .output(Output::Palette)
        .build()
        .unwrap();
    gpu.submit(|encoder| first.record(encoder));
    let lean = "@group(0) @binding(0) var<storage, read_write> poses: array<ThrongTransform>;
        @compute @workgroup_size(1) fn main() { poses[0].rotation = vec4f(0.0, 0.0, -1.0, 1.0); }";
    run_shader(gpu, lean, &[poses.buffer()], 1);
    assert_close(&to_mat4(&frame(gpu, &second)[0]).w_axis.to_array(), &[1.0, 1.0, 0.0, 1.0], 1e-6);
}

#[test]
fn adopting_a_larger_bank_uploads_only_what_is_new_and_jobs_follow() {
    let Some(gpu) = gpu() else { return };
    let mut scene = Scene::mannequin();
    let mut sampler = gpu.sampler(&scene.bank).unwrap();
    let mut job = sampler.job(2).output(Output::Palette).build().unwrap();
    // The first spline needs code that the job's kernel did not have, and the property needs no room in it.
    let spline = Track::new(
        Target::Translation(1.into()),
        Kind::Vec3,
        Interpolation::Cubic,
        [0.0, 1.0],
        (0..18u8).map(f32::from).collect::<Vec<_>>(),
    );
    let added = clip_of([spline.unwrap(), number("new", Interpolation::Step, &[0.0], &[1.0])]);
    for _ in 0..2 {
        let id = scene.add_clip(&added);
        assert!(sampler.adopt(&scene.bank).unwrap() < scene.bank.size_in_bytes() / 10);
        let instances = [Instance::new(RIG, WALK, 0.3), Instance::new(RIG, id, 0.3)];
        job.write(&instances).unwrap();
        assert_close(flat(&frame(gpu, &job)), scene.expected(&instances).numbers(Output::Palette), 1e-5);
    }
    assert_error(sampler.adopt(&Scene::mannequin().bank), ErrorKind::WrongBank, &[]);
}

#[test]
fn a_crowd_uploads_only_its_changes_and_outlives_a_lost_device() {
    let Some(gpu) = gpu() else { return };
    let scene = Scene::mannequin();
    let mut crowd = Crowd::new(&scene.bank, 200).unwrap();
    let ids: Vec<_> = (0..200).map(|_| crowd.spawn(RIG, WALK).unwrap()).collect();
    {
        let doomed = Headless::new().unwrap();
        let mut buffers = CrowdBuffers::new(doomed.device(), doomed.queue(), &crowd).unwrap();
        assert!(buffers.upload(&mut crowd).unwrap() > 200 * 96);
        crowd.advance(seconds(0.9), |_| {}).unwrap();
        assert_eq!(buffers.upload(&mut crowd).unwrap(), 16);
        crowd.fade_to(ids[7], RUN, seconds(1.0)).unwrap();
        assert_eq!(buffers.upload(&mut crowd).unwrap(), 2 * 16 + 2 * 96);
        doomed.device().destroy();
    }
    crowd.advance(seconds(0.4), |_| {}).unwrap();
    let mut buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd).unwrap();
    let job = Sampler::new(gpu.device(), gpu.queue(), crowd.bank())
        .unwrap()
        .job(200)
        .crowd(&buffers)
        .output(Output::Palette)
        .build()
        .unwrap();
    buffers.upload(&mut crowd).unwrap();
    gpu.submit(|encoder| buffers.record(encoder));
    assert_close(
        flat(&frame(gpu, &job)),
        scene.expected(crowd.records(&mut Default::default())).numbers(Output::Palette),
        1e-5,
    );
}

#[test]
fn a_crowds_job_takes_placements_but_no_records_and_no_other_capacity() {
    let Some(gpu) = gpu() else { return };
    let mut crowd = Crowd::new(&ruler().bank, 2).unwrap();
    (0..2).for_each(|_| _ = crowd.spawn(RIG, throng::playback::Play::new(CLIP).range(1.0..=1.0)).unwrap());
    let (sampler, mut buffers) =
        (gpu.sampler(crowd.bank()).unwrap(), CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd).unwrap());
    assert_says(
        assert_error(sampler.job(1).crowd(&buffers).output(Output::Palette).build(), ErrorKind::CountMismatch, &[]),
        &["capacity is 1", "crowd's is 2"],
    );
    let mut job = sampler.job(2).crowd(&buffers).placements().output(Output::Palette).build().unwrap();
    assert_says(assert_error(job.write(&at([])), ErrorKind::Conflict, &[]), &["write_placements"]);
    job.write_placements(1, &[Transform::from_translation([10.0, 0.0, 0.0]).to_matrix()]).unwrap();
    buffers.upload(&mut crowd).unwrap();
    gpu.submit(|encoder| buffers.record(encoder));
    assert_eq!(readings(&frame(gpu, &job)), [1.0, 11.0]);
}

#[test]
fn a_write_counts_for_work_recorded_before_it_and_the_last_write_wins() {
    let Some(gpu) = gpu() else { return };
    for &shape in Shape::ALL {
        let job = gpu.sampler(&ruler().bank).unwrap().job(300).page_limit(128).shape(shape);
        let mut job = job.output(Output::Palette).build().unwrap();
        gpu.submit(|encoder| {
            job.record(encoder);
            job.write(&at([1.0; 10])).unwrap();
            job.write(&at([2.0; 290])).unwrap();
        });
        assert_eq!(readings(&palettes(gpu, &job, Output::Palette)), [&[2.0; 290][..], &[0.0; 10]].concat());
    }
}

#[test]
fn the_count_moves_up_and_down_across_pages() {
    let Some(gpu) = gpu() else { return };
    let instances = storage(gpu, &at([0.0; 10]));
    let job = gpu.sampler(&ruler().bank).unwrap().job(10).page_limit(3).instance_buffer(instances.slice(..));
    let (mut job, mut expected) = (job.output(Output::Palette).build().unwrap(), [0.0; 10]);
    for (count, time) in [(10, 1.0), (4, 2.0), (0, 3.0), (3, 4.0), (9, 5.0), (6, 6.0)] {
        gpu.queue().write_buffer(&instances, 0, bytemuck::cast_slice(&at([time; 10])));
        job.set_count(count).unwrap();
        expected[..count].fill(time);
        assert_eq!(readings(&frame(gpu, &job)), expected);
    }
    assert_says(assert_error(job.set_count(11), ErrorKind::TooSmall, &[]), &["11 instances", "capacity is 10"]);
}

#[test]
fn a_visible_list_may_repeat_one_page_more_often_than_that_has_slots() {
    let Some(gpu) = gpu() else { return };
    let listed = [&[0u32; 700][..], &[1, 5, u32::MAX, 6], &[2]].concat();
    let (list, count) = (storage(gpu, &listed), storage(gpu, &[704u32]));
    let job = gpu.sampler(&ruler().bank).unwrap().job(6).page_limit(2).visible(list.slice(..), count.slice(..));
    let mut job = job.output(Output::Palette).build().unwrap();
    job.write(&at([9.0; 6])).unwrap();
    assert_eq!(readings(&frame(gpu, &job)), [9.0, 9.0, 0.0, 0.0, 0.0, 9.0]);
}

#[test]
fn a_sampler_left_behind_by_its_crowd_catches_up_or_says_that_it_cannot() {
    let Some(gpu) = gpu() else { return };
    let bank = ruler().bank;
    let mut builder = bank.extend();
    // Long enough that the sampler's buffers must grow.
    let times: Vec<_> = (0..1000u16).map(f32::from).collect();
    let added =
        builder.add_clip(RIG, &clip_of([moves(0, &times, &times.iter().map(|x| [x + 42.0; 3]).collect::<Vec<_>>())]));
    let (added, larger) = (added.unwrap(), builder.build().unwrap());
    let mut crowd = Crowd::new(&bank, 1).unwrap();
    let mut buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd).unwrap();
    let follow =
        |buffers: &CrowdBuffers, sampler: &Sampler| sampler.job(1).crowd(buffers).output(Output::Palette).build();
    let (mut sampler, mut stranger) = (gpu.sampler(&bank).unwrap(), gpu.sampler(&bank).unwrap());
    let (job, strangers_job) = (follow(&buffers, &sampler).unwrap(), follow(&buffers, &stranger).unwrap());

    let lagging = || part("a job whose sampler lacks what the crowd plays");
    assert_error(follow(&buffers, &sampler).unwrap().tune(), ErrorKind::Empty, &[]);

    // Nothing is asked of a sampler until the crowd plays what it lacks.
    let id = crowd.spawn(RIG, throng::playback::Play::new(CLIP).range(0.0..=1.0)).unwrap();
    crowd.adopt(&larger).and(buffers.upload(&mut crowd)).unwrap();
    assert_eq!(sampler.bank().clips().len(), 1);

    let mut fork = bank.extend();
    fork.add_rig(&chain(1)).unwrap();
    stranger.adopt(&fork.build().unwrap()).unwrap();
    crowd.fade_to(id, added, throng::playback::Fade::NONE).unwrap();
    assert_error(buffers.upload(&mut crowd), ErrorKind::WrongBank, &[lagging()]);
    drop(strangers_job);
    buffers.upload(&mut crowd).unwrap();
    gpu.submit(|encoder| buffers.record(encoder));
    assert_eq!(readings(&frame(gpu, &job)), [42.0]);
    assert_eq!(readings(&frame(gpu, &follow(&buffers, &gpu.sampler(&bank).unwrap()).unwrap())), [42.0]);
    assert_error(follow(&buffers, &stranger), ErrorKind::WrongBank, &[]);
    // The crowd's bank has overtaken this one, which the sampler would otherwise still have.
    assert_eq!(sampler.adopt(&bank), Ok(0));
}

/// Which shape wins depends on the clock, so src/wgpu/tune.rs tests the switch itself, with given times.
#[test]
fn tuning_leaves_the_job_working_and_its_instances_without_a_past() {
    let Some(gpu) = gpu() else { return };
    let job = gpu.sampler(&ruler().bank).unwrap().job(500).page_limit(200).shape(Shape::Cooperative);
    let mut job = job.output(Output::Palette).output(Output::PreviousPalette).swap_palettes().build().unwrap();
    assert_error(job.tune(), ErrorKind::Empty, &[]);
    job.write(&at([1.0; 450])).unwrap();
    job.tune().unwrap();
    job.write(&at([2.0; 500])).unwrap();
    assert_eq!(readings(&frame(gpu, &job)), [2.0; 500]);
    assert_eq!(readings(&palettes(gpu, &job, Output::PreviousPalette)), [2.0; 500]);
}

#[test]
fn a_rig_with_no_nodes_gets_empty_bounds_and_its_properties_beside_other_rigs() {
    let Some(gpu) = gpu() else { return };
    let timelines =
        [("a", 1.0), ("b", 2.0)].map(|(name, end)| number(name, Interpolation::Linear, &[0.0, end], &[1.0, 3.0]));
    let mut builder = Scene::new(&chain(0), &[clip_of(timelines)], &[]).bank.extend();
    let other = builder.add_rig(&chain(2)).unwrap();
    let (bank, layers) = (builder.build().unwrap(), [Layer::additive(CLIP, 1.0, 1.0)]);
    let instances = [Instance::new(RIG, CLIP, 0.5).with_layers(0..1), Instance::VACANT, Instance::rest(other)];
    for &shape in Shape::ALL {
        let mut poses = Poses::new(bank.slot_size(), &[Output::Model, Output::Bounds, Output::Properties], 3).unwrap();
        poses.numbers_mut(Output::Bounds).fill(7.0);
        gpu.with_shape(shape).sample(&bank, Input::new(&instances).with_layers(&layers), &mut poses).unwrap();
        assert_eq!(poses.bounds(0), Some(Bounds::new([0.0; 3], [0.0; 3])));
        assert_eq!((poses.properties(0), poses.model(2)[1][1][3]), (&[4.0, 2.5][..], 2.0));
    }
}

#[test]
fn scattered_placements_reach_their_instances_alone_and_the_later_of_two_counts() {
    let Some(gpu) = gpu() else { return };
    let sampler = gpu.sampler(&ruler().bank).unwrap();
    let mut job = sampler.job(5).placements().output(Output::Palette).build().unwrap();
    let along = |distances: &[f32]| {
        Vec::from_iter(distances.iter().map(|&x| Transform::from_translation([x, 0.0, 0.0]).to_matrix()))
    };
    job.write(&at([0.0; 5])).and(job.write_placements(0, &along(&[1.0; 5]))).unwrap();
    // More than the job holds, so they go up in two parts.
    job.write_placements_at(&[4, 1, 4, 3, 3, 1, 0], &along(&[2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])).unwrap();
    job.write_placements(0, &along(&[9.0])).and(job.write_placements_at(&[], &[])).unwrap();
    assert_says(
        assert_error(job.write_placements_at(&[2, 5], &along(&[0.0; 2])), ErrorKind::OutOfRange, &[]),
        &["no instance 5"],
    );
    assert_says(
        assert_error(job.write_placements_at(&[2], &[]), ErrorKind::CountMismatch, &[]),
        &["0 placements for 1"],
    );
    assert_eq!(readings(&frame(gpu, &job)), [9.0, 7.0, 1.0, 6.0, 4.0]);
    let mut unplaced = sampler.job(5).output(Output::Palette).build().unwrap();
    assert_error(unplaced.write_placements_at(&[0], &along(&[0.0])), ErrorKind::Conflict, &[]);
}
