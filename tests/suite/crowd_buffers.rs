//! A crowd's copy on the GPU: what it costs to keep, and how much it holds.

use throng::playback::*;
use throng::wgpu_31::{CrowdBuffers, Headless, wgpu};
use throng::*;

use crate::crowd::{one, pass};
use crate::device::open;
use crate::meddling::*;
use crate::support::*;

/// What an upload takes when only the time has changed.
const QUIET_BYTES: usize = 16;

#[track_caller]
fn assert_mirrored(gpu: &Headless, buffers: &CrowdBuffers, crowd: &Crowd) {
    gpu.submit(|encoder| buffers.record(encoder));
    let (instances, layers): (Vec<Instance>, Vec<Layer>) =
        (gpu.read(buffers.instances()).unwrap(), gpu.read(buffers.layers()).unwrap());
    let mut records = Records::new();
    let expected = crowd.records(&mut records);
    for (slot, (actual, wanted)) in instances.iter().zip(expected.instances()).enumerate() {
        let (own, others) = (&layers[actual.layers()], &expected.layers()[wanted.layers()]);
        let exact = |layer: &Layer| (layer.clip(), layer.time(), layer.mask());
        assert_eq!((actual.clip(), actual.time()), (wanted.clip(), wanted.time()), "slot {slot}");
        assert!(own.iter().map(exact).eq(others.iter().map(exact)), "slot {slot}: {own:?} is not {others:?}");
        for (own, other) in own.iter().zip(others) {
            assert_close(&[own.weight(), own.later_weight()], &[other.weight(), other.later_weight()], 3e-6);
        }
    }
}

#[test]
fn an_ease_is_uploaded_a_few_times_and_a_time_scale_once() {
    let Some(gpu) = gpu() else { return };
    let bank = troupe().bank;
    let (mut crowd, id) = one(pace_tree(&bank), &bank);
    let mut buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd).unwrap();
    let mut uploads_in_a_second = |crowd: &mut Crowd| {
        let frames = (0..60).filter(|_| {
            pass(crowd, 1.0 / 60.0);
            let bytes = buffers.upload(crowd).unwrap();
            assert_mirrored(gpu, &buffers, crowd);
            bytes > QUIET_BYTES
        });
        frames.count()
    };
    crowd.ease_parameter(id, "pace", 1.0, Fade::smooth(seconds(0.9))).unwrap();
    let uploads = uploads_in_a_second(&mut crowd);
    assert!((2..=6).contains(&uploads), "{uploads}");
    crowd.set_time_scale(id, 0.37).unwrap();
    assert_eq!(uploads_in_a_second(&mut crowd), 1);
}

/// A binding of this size holds 341 states, and the pool four times as many.
const BINDING_BYTES: u64 = 32 << 10;
const INSTANCES: usize = 341;

#[test]
fn every_instance_can_blend_at_once_and_playing_too_much_does_no_lasting_harm() {
    let Some(_) = gpu() else { return };
    let (device, queue) = open(wgpu::Limits { max_storage_buffer_binding_size: BINDING_BYTES, ..Default::default() });
    let (gpu, mut crowd) =
        (Headless::from_device(&device, &queue).unwrap(), Crowd::new(&troupe().bank, INSTANCES).unwrap());
    let ids: Vec<_> =
        (0..INSTANCES).map(|index| crowd.spawn(RIG, Play::new(WALK).speed(index as f32)).unwrap()).collect();
    let mut buffers = CrowdBuffers::new(&device, &queue, &crowd).unwrap();
    let mut fade_all = |crowd: &mut Crowd, to: u32, length: f64| {
        for &id in &ids {
            crowd.fade_to(id, clip(to), seconds(length)).unwrap();
        }
        pass(crowd, 0.1);
        buffers.upload(crowd).map(|_| assert_mirrored(&gpu, &buffers, crowd))
    };
    // Each fade lengthens every span by one, which leaves gaps that must be closed, until all four pages are full.
    for round in 0..2 {
        for to in 0..4 {
            fade_all(&mut crowd, to, 9.0).unwrap();
        }
        assert_says(
            assert_error(fade_all(&mut crowd, 4, 9.0), ErrorKind::Limit, &[]),
            &["plays 1705 clips", "binds 1364"],
        );
        fade_all(&mut crowd, round, 0.0).unwrap();
    }
}

#[test]
fn a_crowd_that_is_rolled_back_is_sent_again() {
    let Some(gpu) = gpu() else { return };
    let bank = troupe().bank;
    let ((mut crowd, id), mut meddler) = (one(WALK, &bank), Meddler::new(&bank, 1));
    let mut buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd).unwrap();
    for _ in 0..20 {
        let snapshot = crowd.clone();
        for is_rolled_back in [false, true, false] {
            if is_rolled_back {
                crowd = snapshot.clone();
            } else {
                meddler.meddle(&mut crowd, id);
            }
            pass(&mut crowd, 0.05);
            buffers.upload(&mut crowd).unwrap();
            assert_mirrored(gpu, &buffers, &crowd);
        }
    }
}
