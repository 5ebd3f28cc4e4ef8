//! Devices that are lost, small or busy. wgpu's own handler panics, so a test without another sees whatever reaches it.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use throng::conformance::Suite;
use throng::playback::{Crowd, Play};
use throng::wgpu_31::{CrowdBuffers, Headless, Sampler, wgpu};
use throng::*;

use crate::jobs::*;
use crate::support::*;

pub fn open(required_limits: wgpu::Limits) -> (wgpu::Device, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}

#[track_caller]
fn assert_device_error<T>(result: Result<T>) {
    assert_error(result, ErrorKind::Device, &[]);
}

#[test]
fn a_lost_device_fails_whatever_makes_or_waits_and_panics_nothing() {
    let Some(_) = gpu() else { return };
    let ((device, queue), bank) = (open(Default::default()), Scene::mannequin().bank);
    device.on_uncaptured_error(Arc::new(|_| {}));
    let (gpu, mut sampler) =
        (Headless::from_device(&device, &queue).unwrap(), Sampler::new(&device, &queue, &bank).unwrap());
    let mut crowd = Crowd::new(&bank, 4).unwrap();
    let mut buffers = CrowdBuffers::new(&device, &queue, &crowd).unwrap();
    let builder = sampler.job(4).placements().output(Output::Palette).output(Output::PreviousPalette);
    let (mut job, mut other) = (builder.clone().build().unwrap(), builder.clone().build().unwrap());
    device.destroy();
    _ = device.poll(wgpu::PollType::wait_indefinitely());

    // A frame's calls cannot know, and leave it to wgpu.
    crowd.spawn(RIG, WALK).and(buffers.upload(&mut crowd)).unwrap();
    job.write(&[Instance::rest(RIG)]).and(job.forget_previous(0)).unwrap();
    gpu.submit(|encoder| {
        buffers.record(encoder);
        job.record(encoder);
    });

    let mut larger = bank.extend();
    larger.add_clip(RIG, &mannequin::run()).unwrap();
    assert_device_error(sampler.adopt(&larger.build().unwrap()));
    assert_device_error(Sampler::new(&device, &queue, &bank));
    assert_device_error(CrowdBuffers::new(&device, &queue, &crowd));
    assert_device_error(builder.build());
    assert_device_error(other.continue_from(&job));
    assert_device_error(job.tune());
    assert_device_error(gpu.read::<u32>(job.instances()));
    assert_device_error(gpu.conform(&Suite::generated(1).only("visible").unwrap()));
    let mut poses = Poses::new(bank.slot_size(), &[Output::Palette], 1).unwrap();
    assert_device_error(gpu.sample(&bank, &[Instance::rest(RIG)], &mut poses));
}

#[test]
fn a_headless_device_says_that_it_was_lost() {
    let Some(_) = gpu() else { return };
    let gpu = Headless::new().unwrap();
    let buffer = storage(&gpu, &[1u32]);
    gpu.device().destroy();
    assert_says(assert_error(gpu.read::<u32>(buffer.slice(..)), ErrorKind::Device, &[]), &["lost"]);
}

/// Plays a crowd through a job with many outputs, a visible list and a history, and reads the palettes.
fn play(limits: wgpu::Limits, count: usize) -> Result<Vec<f32>> {
    let ((device, queue), bank) = (open(limits), ruler().bank);
    let mut crowd = Crowd::new(&bank, count)?;
    let mut buffers = CrowdBuffers::new(&device, &queue, &crowd)?;
    let gpu = Headless::from_device(&device, &queue)?;
    let (list, length) = (storage(&gpu, &Vec::from_iter(0..count as u32)), storage(&gpu, &[count as u32]));
    let outputs = [Output::Palette, Output::PreviousPalette, Output::Bounds, Output::Model, Output::Local];
    let builder = outputs.into_iter().fold(gpu.sampler(&bank)?.job(count), wgpu_31::JobBuilder::output);
    let job = builder.crowd(&buffers).placements().visible(list.slice(..), length.slice(..)).page_limit(128).build()?;
    for _ in 0..count {
        crowd.spawn(RIG, Play::new(CLIP).range(3.0..=3.0))?;
    }
    buffers.upload(&mut crowd)?;
    gpu.submit(|encoder| buffers.record(encoder));
    Ok(readings(&frame(&gpu, &job)))
}

#[test]
fn small_limits_work_or_are_refused_by_name() {
    let Some(_) = gpu() else { return };
    let usual = wgpu::Limits::default;
    let enough = [
        wgpu::Limits { max_storage_buffer_binding_size: 32 << 10, ..usual() },
        wgpu::Limits { max_buffer_size: 32 << 10, ..usual() },
        wgpu::Limits {
            min_uniform_buffer_offset_alignment: 1024,
            min_storage_buffer_offset_alignment: 1024,
            ..usual()
        },
        wgpu::Limits {
            max_bind_groups: 2,
            max_uniform_buffers_per_shader_stage: 3,
            max_uniform_buffer_binding_size: 272,
            max_bindings_per_bind_group: 8,
            max_buffers_and_acceleration_structures_per_shader_stage: 11,
            ..usual()
        },
    ];
    for limits in enough {
        assert_eq!(play(limits, 300).unwrap(), [3.0; 300]);
    }

    macro_rules! assert_refused {
        ($($limit:ident: $value:expr),+) => {$(
            assert_says(assert_error(play(wgpu::Limits { $limit: $value, ..usual() }, 300), ErrorKind::DeviceLimit, &[]), &[stringify!($limit), stringify!($value)]);
        )+};
    }
    assert_refused!(
        max_bind_groups: 1,
        max_uniform_buffers_per_shader_stage: 2,
        max_uniform_buffer_binding_size: 64,
        max_bindings_per_bind_group: 7,
        max_buffers_and_acceleration_structures_per_shader_stage: 10,
        max_compute_workgroup_storage_size: 8192
    );
    // A device has at least as many in every stage as in these two.
    let few_buffers = wgpu::Limits {
        max_storage_buffers_per_shader_stage: 4,
        max_storage_buffers_in_vertex_stage: 4,
        max_storage_buffers_in_fragment_stage: 4,
        ..usual()
    };
    assert_says(
        assert_error(play(few_buffers, 300), ErrorKind::DeviceLimit, &[]),
        &["max_storage_buffers_per_shader_stage is 4"],
    );
    assert_says(
        assert_error(
            play(wgpu::Limits { max_storage_buffer_binding_size: 4096, ..usual() }, 300),
            ErrorKind::Limit,
            &[part("a crowd of 300")],
        ),
        &["4096"],
    );
    assert_says(
        assert_error(play(wgpu::Limits { max_buffer_size: 512, ..usual() }, 1), ErrorKind::Limit, &[]),
        &["512 bytes"],
    );
}

#[test]
fn a_job_records_while_another_thread_is_in_the_middle_of_a_build() {
    let Some(_) = gpu() else { return };
    let (device, queue) = open(Default::default());
    let gpu = Headless::from_device(&device, &queue).unwrap();
    let sampler = gpu.sampler(&ruler().bank).unwrap();
    let mut job = sampler.job(1).output(Output::Palette).build().unwrap();

    // Binding a destroyed buffer calls the handler from inside `build`, and the handler stays until it is told to go.
    let ((has_stopped, stopped), (go, may_go)) = (mpsc::channel(), mpsc::channel());
    let (may_go, was_told) = (Mutex::new(may_go), Arc::new(Mutex::new(None)));
    let told = was_told.clone();
    device.on_uncaptured_error(Arc::new(move |_| {
        has_stopped.send(()).unwrap();
        told.lock().unwrap().get_or_insert(may_go.lock().unwrap().recv_timeout(Duration::from_secs(60)).is_ok());
    }));
    let destroyed = storage(&gpu, &[0u8; 48]);
    destroyed.destroy();
    let builder = sampler.job(1).output_buffers(Output::Model, &[destroyed.slice(..)]);
    let building = std::thread::spawn(|| drop(builder.build()));

    stopped.recv_timeout(Duration::from_secs(60)).unwrap();
    job.write(&at([5.0])).unwrap();
    let mut encoder = device.create_command_encoder(&Default::default());
    job.record(&mut encoder);
    go.send(()).unwrap();
    building.join().unwrap();
    assert_eq!(*was_told.lock().unwrap(), Some(true), "recording waited for the build");
    queue.submit([encoder.finish()]);
    assert_eq!(readings(&palettes(&gpu, &job, Output::Palette)), [5.0]);
}
