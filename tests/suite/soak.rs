//! A crowd under constant change, on the GPU and the CPU at once.

use throng::playback::*;
use throng::wgpu_31::CrowdBuffers;
use throng::*;

use crate::meddling::*;
use crate::support::*;

const CAPACITY: usize = 48;

/// Every frame's GPU palettes are compared with the CPU's, and one frame in this many with the slow reference too.
const REFERENCE_INTERVAL: usize = 20;

fn compare(scene: &Scene, crowd: &Crowd, placements: &[Matrix3x4], on_gpu: &[Matrix3x4], with_reference: bool) {
    let mut records = Records::new();
    let input = crowd.records(&mut records).with_placements(&placements[..crowd.slot_count()]);
    let mut on_cpu = vec![Matrix3x4::default(); on_gpu.len()];
    cpu::Sampler::new(&scene.bank).sample(input, cpu::Outputs::new().with(Output::Palette, &mut on_cpu)).unwrap();
    let expected = with_reference.then(|| scene.expected(input));
    for slot in crowd.instances().map(InstanceId::slot) {
        let [on_gpu, on_cpu] = [on_gpu, &on_cpu].map(|palettes| flat(&palettes[53 * slot..][..53]));
        assert_close(on_gpu, on_cpu, 5e-5);
        if let Some(expected) = &expected {
            [on_gpu, on_cpu].iter().for_each(|actual| assert_close(actual, flat(expected.palette(slot)), 5e-5));
        }
    }
}

/// Moves everyone by root motion, takes back those who stray, and uploads the placements that changed.
fn move_all(crowd: &Crowd, placements: &mut [Matrix3x4; CAPACITY], job: &mut wgpu_31::Job) {
    let before = *placements;
    crowd.apply_root_motion(0, placements).unwrap();
    let strays = placements.iter_mut().filter(|placement| placement.iter().any(|row| row[3].abs() > 2.0));
    strays.for_each(|placement| *placement = Transform::IDENTITY.to_matrix());
    let moved = (0..CAPACITY).filter(|&slot| placements[slot] != before[slot]);
    let (slots, moved): (Vec<_>, Vec<_>) = moved.map(|slot| (slot, placements[slot])).unzip();
    job.write_placements_at(&slots, &moved).unwrap();
}

fn soak(frames: usize) {
    // A device of its own: on a shared one, other threads free what this one allocated, unseen by its counter.
    let Some(gpu) = &gpu().map(|_| wgpu_31::Headless::new().unwrap()) else { return };
    let (mut scene, mut random) = (troupe(), fastrand::Rng::with_seed(8));
    let (mut crowd, mut meddler) = (Crowd::new(&scene.bank, CAPACITY).unwrap(), Meddler::new(&scene.bank, 8));
    let mut sampler = gpu.sampler(&scene.bank).unwrap();
    let mut buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd).unwrap();
    let mut job = sampler.job(CAPACITY).crowd(&buffers).placements().output(Output::Palette).build().unwrap();
    let mut placements = [Transform::IDENTITY.to_matrix(); CAPACITY];
    let (mut ids, mut growth) = (Vec::new(), Vec::new());
    // It gets the same changes, and is never saved.
    let (mut twin, mut twins_meddler) = (crowd.clone(), Meddler::new(&scene.bank, 8));
    for _ in 0..10 {
        let added =
            Clip::new("added").with_tracks(mannequin::run().tracks()[random.usize(..40)..][..4].iter().cloned());
        scene.add_clip(&added);
        sampler.adopt(&scene.bank).and(crowd.adopt(&scene.bank)).and(twin.adopt(&scene.bank)).unwrap();
        let counted = allocation_counter::measure(|| {
            for frame in 0..frames / 10 {
                if ids.len() < CAPACITY && random.u8(..3) > 0 {
                    ids.push(crowd.spawn(RIG, WALK).unwrap());
                    assert_eq!(twin.spawn(RIG, WALK).ok().as_ref(), ids.last());
                } else if ids.len() > 1 {
                    let id = ids.swap_remove(random.usize(..ids.len()));
                    crowd.despawn(id).and(twin.despawn(id)).unwrap();
                }
                for _ in 0..ids.len().min(4) {
                    let id = ids[random.usize(..ids.len())];
                    meddler.meddle(&mut crowd, id);
                    twins_meddler.meddle(&mut twin, id);
                }
                if random.u8(..20) == 0 {
                    crowd = Crowd::from_bytes(&scene.bank, &crowd.to_bytes().unwrap()).unwrap();
                }
                let (is_skipped, step) = (random.u8(..10) == 0, random.f64());
                let [own, twins] = [&mut crowd, &mut twin].map(|crowd| {
                    let (mut notices, mut records) = (Vec::new(), Records::new());
                    match is_skipped {
                        true => crowd.skip(seconds(step)).unwrap(),
                        false => {
                            crowd.advance_parallel(seconds(step / 30.0), |notice| notices.push(notice.keep())).unwrap()
                        }
                    }
                    let input = crowd.records(&mut records);
                    (notices, input.instances().to_vec(), input.layers().to_vec())
                });
                assert_eq!(own, twins);
                move_all(&crowd, &mut placements, &mut job);
                buffers.upload(&mut crowd).unwrap();
                gpu.submit(|encoder| {
                    buffers.record(encoder);
                    job.record(encoder);
                });
                // Reading back also lets wgpu free what earlier frames used.
                let palettes = gpu.read(job.page(Output::Palette, 0).unwrap()).unwrap();
                compare(&scene, &crowd, &placements, &palettes, frame % REFERENCE_INTERVAL == 0);
            }
        });
        growth.push(counted.bytes_current);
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
