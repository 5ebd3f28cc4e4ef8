//! What the tests of GPU jobs share.

use throng::wgpu_31::{Headless, Job};
use throng::*;

use crate::support::*;

pub fn part(name: &str) -> Place {
    Place::Part(name.into())
}

pub fn palettes(gpu: &Headless, job: &Job, output: Output) -> Vec<Matrix3x4> {
    (0..job.layout().page_count()).flat_map(|page| gpu.read(job.page(output, page).unwrap()).unwrap()).collect()
}

pub fn frame(gpu: &Headless, job: &Job) -> Vec<Matrix3x4> {
    gpu.submit(|encoder| job.record(encoder));
    palettes(gpu, job, Output::Palette)
}

/// One joint whose X is the clip's time, from 0 to 2^24.
pub fn ruler() -> Scene {
    let clip = clip_of([moves(0, &[0.0, 16_777_216.0], &[[0.0; 3], [16_777_216.0, 0.0, 0.0]])]);
    Scene::new(&chain(1).with_skin(Skin::new([0])).unwrap(), &[clip], &[Mask::subtree(&chain(1), 0).unwrap()])
}

pub fn readings(palettes: &[Matrix3x4]) -> Vec<f32> {
    palettes.iter().map(|joint| joint[0][3]).collect()
}

pub fn at(times: impl IntoIterator<Item = f32>) -> Vec<Instance> {
    times.into_iter().map(|time| Instance::new(RIG, CLIP, time)).collect()
}
