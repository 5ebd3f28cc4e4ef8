//! A job follows its crowd and its bank as they change, or a call says that it cannot.

use throng::playback::{Crowd, Play};
use throng::wgpu_31::{CrowdBuffers, Headless, Job, JobBuilder, Sampler};
use throng::*;

use crate::jobs::*;
use crate::support::*;

fn buffers_for(gpu: &Headless, crowd: &Crowd) -> CrowdBuffers {
    CrowdBuffers::new(gpu.device(), gpu.queue(), crowd).unwrap()
}

fn palette_job(sampler: &Sampler, buffers: &CrowdBuffers, capacity: usize) -> JobBuilder {
    sampler.job(capacity).crowd(buffers).output(Output::Palette)
}

/// The ruler's clip, whose reading is the seconds that it has played.
fn counting() -> Play {
    Play::new(CLIP).range(0.0..=64.0)
}

/// Plays a second, and reads the palettes.
fn play(gpu: &Headless, crowd: &mut Crowd, buffers: &mut CrowdBuffers, job: &Job) -> Result<Vec<f32>> {
    crowd.advance(seconds(1.0), |_| {})?;
    buffers.upload(crowd)?;
    gpu.submit(|encoder| buffers.record(encoder));
    Ok(readings(&frame(gpu, job)))
}

fn with_property(bank: &Bank, name: &str, value: f32) -> (Bank, ClipId) {
    let mut builder = bank.extend();
    let tracks = [number(name, Interpolation::Step, &[0.0], &[value]), moves(0, &[0.0], &[[value; 3]])];
    let clip = builder.add_clip(RIG, &clip_of(tracks)).unwrap();
    (builder.build().unwrap(), clip)
}

#[test]
fn a_new_property_is_refused_by_a_crowds_job_until_that_has_grown() {
    let (Some(gpu), bank) = (gpu(), ruler().bank) else { return };
    let (mut sampler, mut crowd) = (gpu.sampler(&bank).unwrap(), Crowd::new(&bank, 1).unwrap());
    let mut buffers = buffers_for(gpu, &crowd);
    let mut job = palette_job(&sampler, &buffers, 1).output(Output::Properties).build().unwrap();
    crowd.spawn(RIG, counting()).unwrap();
    assert_eq!(play(gpu, &mut crowd, &mut buffers, &job).unwrap(), [1.0]);

    let (larger, _) = with_property(&bank, "glow", 5.0);
    sampler.adopt(&larger).and(crowd.adopt(&larger)).unwrap();
    for _ in 0..2 {
        assert_error(buffers.upload(&mut crowd), ErrorKind::TooSmall, &[Place::Instance(0), Place::Rig(0)]);
    }
    job = palette_job(&sampler, &buffers, 1).output(Output::Properties).build().unwrap();
    assert_eq!(play(gpu, &mut crowd, &mut buffers, &job).unwrap(), [2.0]);
}

#[test]
fn a_new_property_freezes_no_unchecked_record_and_spills_into_no_other_slot() {
    let Some(gpu) = gpu() else { return };
    let (bank, old) = with_property(&ruler().bank, "old", 3.0);
    let (larger, new) = with_property(&bank, "new", 5.0);
    let records = storage(gpu, &[Instance::new(RIG, old, 0.0), Instance::new(RIG, new, 0.0), Instance::VACANT]);
    let mut sampler = gpu.sampler(&bank).unwrap();
    let job = sampler.job(3).instance_buffer(records.slice(..)).output(Output::Palette).output(Output::Properties);
    let job = job.build().unwrap();
    let properties = job.page(Output::Properties, 0).unwrap();
    gpu.queue().write_buffer(properties.buffer(), 0, bytemuck::cast_slice(&[-7f32; 3]));
    sampler.adopt(&larger).unwrap();
    assert_eq!(readings(&frame(gpu, &job)), [3.0, 5.0, 0.0]);
    let properties: Vec<f32> = gpu.read(properties).unwrap();
    assert_eq!([properties[0], properties[2]], [3.0, -7.0]);
}

#[test]
fn a_rig_that_is_too_large_is_refused_while_it_is_in_the_jobs_slots() {
    let (Some(gpu), bank) = (gpu(), ruler().bank) else { return };
    let (sampler, mut crowd) = (gpu.sampler(&bank).unwrap(), Crowd::new(&bank, 2).unwrap());
    let mut buffers = buffers_for(gpu, &crowd);
    let first_slot = sampler.job(1).crowd_slots(&buffers, 0..1).output(Output::Palette).build().unwrap();
    let both_slots = palette_job(&sampler, &buffers, 2).build().unwrap();
    let mut builder = bank.extend();
    let snake = builder.add_rig(&chain(3)).unwrap();
    let slither = builder.add_clip(snake, &clip_of([moves(0, &[0.0], &[[1.0; 3]])])).unwrap();
    crowd.adopt(&builder.build().unwrap()).and(crowd.spawn(RIG, counting())).unwrap();

    // The sampler gets the rig in the first round, and already has it in the second.
    for time in [1.0, 2.0] {
        let id = crowd.spawn(snake, slither).unwrap();
        assert_error(buffers.upload(&mut crowd), ErrorKind::TooSmall, &[Place::Instance(1), Place::Rig(1)]);
        crowd.despawn(id).unwrap();
        assert_eq!(play(gpu, &mut crowd, &mut buffers, &both_slots).unwrap(), [time, 0.0]);
    }
    drop(both_slots);
    crowd.spawn(snake, slither).unwrap();
    assert_eq!(play(gpu, &mut crowd, &mut buffers, &first_slot).unwrap(), [3.0]);
}

#[test]
fn new_buffers_refuse_to_leave_a_job_on_the_old_ones() {
    let Some(gpu) = gpu() else { return };
    for (was_uploaded, is_dropped) in [(true, true), (true, false), (false, true)] {
        let bank = ruler().bank;
        let (sampler, mut crowd) = (gpu.sampler(&bank).unwrap(), Crowd::new(&bank, 1).unwrap());
        let mut old_buffers = buffers_for(gpu, &crowd);
        let [continued, forgotten] = [(); 2].map(|()| palette_job(&sampler, &old_buffers, 1).build().unwrap());
        crowd.spawn(RIG, counting()).unwrap();
        if was_uploaded {
            old_buffers.upload(&mut crowd).unwrap();
        }
        crowd.grow(2).unwrap();
        let _kept = (!is_dropped).then_some(old_buffers);

        let mut buffers = buffers_for(gpu, &crowd);
        assert_error(buffers.upload(&mut crowd), ErrorKind::Conflict, &[]);
        let mut job = palette_job(&sampler, &buffers, 2).build().unwrap();
        job.continue_from(&continued).unwrap();
        assert_error(buffers.upload(&mut crowd), ErrorKind::Conflict, &[]);
        drop(forgotten);
        assert_eq!(play(gpu, &mut crowd, &mut buffers, &job).unwrap(), [1.0, 0.0]);
    }
}

#[test]
fn a_crowd_may_have_two_sets_of_buffers_and_a_bank_two_crowds() {
    let (Some(gpu), bank) = (gpu(), ruler().bank) else { return };
    let sampler = gpu.sampler(&bank).unwrap();
    let mut crowds = [2, 1].map(|capacity| Crowd::new(&bank, capacity).unwrap());
    let mut copies = [0, 0, 1].map(|which| {
        let buffers = buffers_for(gpu, &crowds[which]);
        let job = palette_job(&sampler, &buffers, crowds[which].capacity()).build().unwrap();
        (which, buffers, job)
    });
    for crowd in &mut crowds {
        crowd.spawn(RIG, counting()).unwrap();
    }
    let times = copies.each_mut().map(|(which, buffers, job)| play(gpu, &mut crowds[*which], buffers, job).unwrap()[0]);
    assert_eq!(times, [1.0, 2.0, 1.0]);
}

#[test]
fn a_sampler_of_another_bank_is_refused_at_first_or_when_the_two_part() {
    let (Some(gpu), bank) = (gpu(), ruler().bank) else { return };
    let (mut sampler, mut crowd) = (gpu.sampler(&bank).unwrap(), Crowd::new(&bank, 1).unwrap());
    let mut buffers = buffers_for(gpu, &crowd);
    let stranger = gpu.sampler(&ruler().bank).unwrap();
    assert_error(palette_job(&stranger, &buffers, 1).build(), ErrorKind::WrongBank, &[]);

    let job = palette_job(&sampler, &buffers, 1).build().unwrap();
    sampler.adopt(&with_property(&bank, "one", 1.0).0).and(crowd.spawn(RIG, counting())).unwrap();
    assert_eq!(play(gpu, &mut crowd, &mut buffers, &job).unwrap(), [1.0]);
    crowd.adopt(&with_property(&bank, "another", 2.0).0).unwrap();
    assert_error(buffers.upload(&mut crowd), ErrorKind::WrongBank, &[part("a job that reads the crowd")]);
}

#[test]
fn the_compact_palette_refuses_shear_wherever_the_records_come_from() {
    let (Some(gpu), even) = (gpu(), ruler().bank) else { return };
    let squash = Track::new(Target::Scale(0.into()), Kind::Vec3, Interpolation::Step, [0.0], [1.1, 0.8, 1.1]).unwrap();
    let squash = clip_of([squash]);
    let mut builder = even.extend();
    let jelly = builder.add_rig(even.rig(RIG).unwrap()).unwrap();
    let wobble = builder.add_clip(jelly, &squash).unwrap();
    let mixed = builder.build().unwrap();
    let compact = |sampler: &Sampler| sampler.job(1).output(Output::CompactPalette);
    let refused = |result: Result<()>, rig| assert_error(result, ErrorKind::UnevenScale, &[Place::Rig(rig)]);

    let only_uneven = Scene::new(even.rig(RIG).unwrap(), &[squash], &[]).bank;
    refused(compact(&gpu.sampler(&only_uneven).unwrap()).build().map(drop), 0);

    let (mut sampler, mut crowd) = (gpu.sampler(&even).unwrap(), Crowd::new(&mixed, 1).unwrap());
    let (records, mut buffers) = (storage(gpu, &at([0.0])), buffers_for(gpu, &crowd));
    let mut written = compact(&sampler).build().unwrap();
    let _of_crowd = compact(&sampler).crowd(&buffers).build().unwrap();
    let unchecked = compact(&sampler).instance_buffer(records.slice(..)).build().unwrap();
    written.write(&at([0.0])).unwrap();
    refused(sampler.adopt(&mixed).map(drop), 1);
    drop(unchecked);
    sampler.adopt(&mixed).unwrap();
    refused(compact(&sampler).instance_buffer(records.slice(..)).build().map(drop), 1);

    written.write(&at([0.0])).and(buffers.upload(&mut crowd)).unwrap();
    refused(written.write(&[Instance::new(jelly, wobble, 0.0)]), 1);
    refused(written.check_fits(jelly), 1);
    crowd.spawn(jelly, wobble).unwrap();
    refused(buffers.upload(&mut crowd).map(drop), 1);
}

/// Whether each instance's slot in an output has anything but zeros.
fn is_drawn(gpu: &Headless, job: &Job, output: Output) -> Vec<bool> {
    let matrices = palettes(gpu, job, output);
    let slots = matrices.chunks(matrices.len() / job.layout().capacity());
    slots.map(|slot| flat(slot).iter().any(|&number| number != 0.0)).collect()
}

#[test]
fn a_despawned_instance_collapses_in_every_page_and_job_even_off_the_visible_list() {
    let Some(gpu) = gpu() else { return };
    let rig = ruler().rig().clone().with_sockets([0]).unwrap();
    let bank = Scene::new(&rig, &[clip_of([moves(0, &[0.0], &[[1.0; 3]])])], &[]).bank;
    let (sampler, mut crowd) = (gpu.sampler(&bank).unwrap(), Crowd::new(&bank, 64).unwrap());
    let slots = crowd.reserve(RIG, 5).unwrap();
    let ids = [(); 5].map(|()| crowd.spawn(RIG, CLIP).unwrap());
    let mut buffers = buffers_for(gpu, &crowd);
    let (list, count) = (storage(gpu, &[0u32, 1, 2, 3, 4]), storage(gpu, &[5u32]));
    let outputs = [Output::Palette, Output::PreviousPalette, Output::Sockets];
    let builder = sampler.job(5).crowd_slots(&buffers, slots).page_limit(2).visible(list.slice(..), count.slice(..));
    let builder = outputs.into_iter().fold(builder, JobBuilder::output);
    let jobs = [builder.clone(), builder.swap_palettes()].map(|builder| builder.build().unwrap());
    let mut assert_drawn = |crowd: &mut Crowd, expected: [bool; 5]| {
        for job in jobs.iter().cycle().take(4) {
            play(gpu, crowd, &mut buffers, job).unwrap();
            for output in outputs {
                assert_eq!(is_drawn(gpu, job, output), expected, "{output:?}");
            }
        }
    };
    assert_drawn(&mut crowd, [true; 5]);
    crowd.despawn(ids[1]).and(crowd.despawn(ids[4])).unwrap();
    gpu.queue().write_buffer(&count, 0, &3u32.to_le_bytes());
    assert_drawn(&mut crowd, [true, false, true, true, false]);
    // The slot of one in view, and of one out of it, each get a new instance before the next upload.
    for id in [ids[0], ids[3]] {
        crowd.despawn(id).and(crowd.spawn(RIG, CLIP)).unwrap();
    }
    assert_drawn(&mut crowd, [true, false, true, false, false]);
}

#[test]
fn an_instance_that_is_despawned_as_its_crowd_grows_collapses_too() {
    let (Some(gpu), bank) = (gpu(), ruler().bank) else { return };
    let (sampler, mut crowd) = (gpu.sampler(&bank).unwrap(), Crowd::new(&bank, 2).unwrap());
    let ids = [(); 2].map(|()| crowd.spawn(RIG, counting()).unwrap());
    let mut buffers = buffers_for(gpu, &crowd);
    let old = palette_job(&sampler, &buffers, 2).build().unwrap();
    play(gpu, &mut crowd, &mut buffers, &old).unwrap();

    crowd.despawn(ids[0]).and(crowd.grow(3)).unwrap();
    buffers = buffers_for(gpu, &crowd);
    let mut job = palette_job(&sampler, &buffers, 3).build().unwrap();
    job.continue_from(&old).unwrap();
    play(gpu, &mut crowd, &mut buffers, &job).unwrap();
    assert_eq!(is_drawn(gpu, &job, Output::Palette), [false, true, false]);
}
