//! A crowd under constant change, on the GPU and the CPU at once.

use throng::playback::*;
use throng::wgpu_31::CrowdBuffers;
use throng::*;

use crate::crowd::{meddle, pace_tree};
use crate::support::*;

const CAPACITY: usize = 48;

fn soak(frames: usize) {
    // A device of its own: on a shared one, other threads free what this one allocated, unseen by its counter.
    let Some(gpu) = &gpu().map(|_| wgpu_31::Headless::new().unwrap()) else { return };
    let (mut scene, mut random) = (Scene::mannequin(), fastrand::Rng::with_seed(8));
    let (tree, mut crowd, mut sampler) =
        (pace_tree(&scene.bank), Crowd::new(&scene.bank, CAPACITY).unwrap(), gpu.sampler(&scene.bank).unwrap());
    let mut buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd).unwrap();
    let job = sampler.job(CAPACITY).crowd(&buffers).output(Output::Palette).build().unwrap();
    let (mut ids, mut growth) = (Vec::new(), Vec::new());
    for _ in 0..10 {
        let mut builder = scene.bank.extend();
        let added =
            Clip::new("added").with_tracks(mannequin::run().tracks()[random.usize(..40)..][..4].iter().cloned());
        builder.add_clip(RIG, &added).and(scene.reference.add_clip(RIG, &added)).unwrap();
        scene.bank = builder.build().unwrap();
        sampler.adopt(&scene.bank).and(crowd.adopt(&scene.bank)).unwrap();
        let counted = allocation_counter::measure(|| {
            for frame in 0..frames / 10 {
                if ids.len() < CAPACITY && random.u8(..3) > 0 {
                    ids.push(crowd.spawn(RIG, WALK).unwrap());
                } else if ids.len() > 1 {
                    crowd.despawn(ids.swap_remove(random.usize(..ids.len()))).unwrap();
                }
                (0..ids.len().min(4))
                    .for_each(|_| meddle(&mut crowd, ids[random.usize(..ids.len())], &tree, &mut random));
                crowd.advance(seconds(random.f64() / 30.0), |_| {}).unwrap();
                buffers.upload(&mut crowd).unwrap();
                gpu.submit(|encoder| {
                    buffers.record(encoder);
                    job.record(encoder);
                });
                if frame % 50 == 49 {
                    gpu.read::<u32>(buffers.instances()).unwrap();
                }
            }
        });
        growth.push(counted.bytes_current);

        let mut records = Records::new();
        let input = crowd.records(&mut records);
        let (expected, palettes) =
            (scene.expected(input), gpu.read::<Matrix3x4>(job.page(Output::Palette, 0).unwrap()).unwrap());
        let mut on_cpu = vec![Matrix3x4::default(); palettes.len()];
        cpu::Sampler::new(&scene.bank).sample(input, &mut on_cpu).unwrap();
        for (id, palettes) in ids.iter().flat_map(|id| [(id, &palettes), (id, &on_cpu)]) {
            assert_close(flat(&palettes[53 * id.slot()..][..53]), flat(expected.palette(id.slot())), 5e-5);
        }
    }
    let late_growth: i64 = growth[5..].iter().sum();
    assert!(late_growth < 64 << 10, "memory grew by {growth:?} bytes in each tenth");
}

#[test]
fn a_short_soak_keeps_memory_flat_and_agrees_with_the_reference() {
    soak(2000);
}

#[test]
#[ignore = "takes minutes"]
fn a_long_soak_keeps_memory_flat_and_agrees_with_the_reference() {
    soak(100_000);
}
