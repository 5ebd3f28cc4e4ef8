//! Jobs: pages, the caller's buffers, raw records, visible lists and growth.

use throng::playback::Crowd;
use throng::wgpu_31::{CrowdBuffers, Headless, Job, Sampler, Shape, wgpu};
use throng::*;

use crate::support::*;

const UNTOUCHED: Matrix3x4 = [[-7.0; 4]; 3];

fn palettes(gpu: &Headless, job: &Job, output: Output) -> Vec<Matrix3x4> {
    (0..job.layout().page_count()).flat_map(|page| gpu.read(job.page(output, page).unwrap()).unwrap()).collect()
}

fn frame(gpu: &Headless, job: &Job) -> Vec<Matrix3x4> {
    gpu.submit(|encoder| job.record(encoder));
    palettes(gpu, job, Output::Palette)
}

/// One joint whose X is the clip's time, from 0 to 2^24.
fn ruler() -> Scene {
    let clip = clip_of([moves(0, &[0.0, 16_777_216.0], &[[0.0; 3], [16_777_216.0, 0.0, 0.0]])]);
    Scene::new(&chain(1).with_skin(Skin::new([0])).unwrap(), &[clip], &[Mask::nodes(&chain(1), [0]).unwrap()])
}

fn readings(palettes: &[Matrix3x4]) -> Vec<f32> {
    palettes.iter().map(|joint| joint[0][3]).collect()
}

fn at(times: impl IntoIterator<Item = f32>) -> Vec<Instance> {
    times.into_iter().map(|time| Instance::new(RIG, CLIP, time)).collect()
}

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
        assert_fails(job.check_fits(large), &["rig 1", "room"]);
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
    assert_fails(into(buffer.slice(..400)).build(), &["Palette", "400", "480"]);
    assert_fails(into(buffer.slice(16..)).build(), &["offset 16", "256"]);
    assert_fails(into(vertices.slice(..)).build(), &["STORAGE", "VERTEX"]);
    assert_fails(into(buffer.slice(..)).instance_buffer(buffer.slice(512..)).build(), &["share a buffer"]);
    assert_fails(into(buffer.slice(..)).output_buffers(Output::Model, &[buffer.slice(256..)]).build(), &["overlaps"]);
    assert_fails(sampler.job(10).build(), &["at least one output"]);
    assert_fails(sampler.job(10).output(Output::PreviousPalette).build(), &["needs the Palette"]);
    assert_fails(sampler.job(usize::MAX).output(Output::Palette).build(), &["binds at most 134217728"]);
    let mut job = sampler.job(1).output(Output::Palette).build().unwrap();
    assert_fails(job.write(&at([0.0; 2])), &["2 instances", "capacity is 1"]);
    assert_fails(
        job.write(Input::new(&at([0.0])).with_layers(&[Layer::blend(CLIP, 0.0, 1.0)])),
        &["layer buffer", "room for 0"],
    );
}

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
    assert_eq!(step(5.0, &[1, 2], 1), [[3.0, 5.0, 5.0], [3.0, 2.0, 3.0]]);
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
        let mut builder = scene.bank.extend();
        let id = builder.add_clip(RIG, &added).and(scene.reference.add_clip(RIG, &added)).unwrap();
        scene.bank = builder.build().unwrap();
        assert!(sampler.adopt(&scene.bank).unwrap() < scene.bank.size_in_bytes() / 10);
        let instances = [Instance::new(RIG, WALK, 0.3), Instance::new(RIG, id, 0.3)];
        job.write(&instances).unwrap();
        assert_close(flat(&frame(gpu, &job)), scene.expected(&instances).numbers(Output::Palette), 1e-5);
    }
    assert_fails(sampler.adopt(&Scene::mannequin().bank), &["not made by extending"]);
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
    assert_fails(sampler.job(1).crowd(&buffers).output(Output::Palette).build(), &["capacity is 1", "crowd's is 2"]);
    let mut job = sampler.job(2).crowd(&buffers).placements().output(Output::Palette).build().unwrap();
    assert_fails(job.write(&at([])), &["write_placements"]);
    job.write_placements(1, &[Transform::from_translation([10.0, 0.0, 0.0]).to_matrix()]).unwrap();
    buffers.upload(&mut crowd).unwrap();
    gpu.submit(|encoder| buffers.record(encoder));
    assert_eq!(readings(&frame(gpu, &job)), [1.0, 11.0]);
}
