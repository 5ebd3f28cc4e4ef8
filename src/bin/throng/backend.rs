//! Choosing a back end, and comparing one with the reference.

use std::panic::{AssertUnwindSafe, catch_unwind};

use throng::cpu::SimdLevel;
use throng::wgpu_31::{Headless, Job, Shape};
use throng::{CompactJoint, Input, Matrix3x4, Output, Poses, reference};

use crate::Result;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    #[default]
    Auto,
    Gpu,
    Cpu,
    Reference,
}

impl Backend {
    /// The GPU, if this is to use one. Only `gpu` fails without it.
    pub fn gpu(self, open: fn() -> throng::Result<Headless>) -> Result<Option<Headless>> {
        Ok(match self {
            Self::Gpu => Some(open()?),
            Self::Auto => open().inspect_err(|cause| crate::console::note(format_args!("note: {cause}"))).ok(),
            Self::Cpu | Self::Reference => None,
        })
    }
}

/// The instruction set that `THRONG_SIMD` names, or else the best.
pub fn simd_level() -> Result<SimdLevel> {
    let Ok(wanted) = std::env::var("THRONG_SIMD") else { return Ok(SimdLevel::best()) };
    SimdLevel::available().find(|level| level.name().eq_ignore_ascii_case(&wanted)).ok_or_else(|| {
        let names: Vec<_> = SimdLevel::available().map(SimdLevel::name).collect();
        format!("THRONG_SIMD is {wanted:?}, but this machine has {}", names.join(", ")).into()
    })
}

/// The device, sampling in the shape that `THRONG_SHAPE` names wherever that applies.
pub fn with_named_shape(gpu: Headless) -> Result<Headless> {
    let Ok(wanted) = std::env::var("THRONG_SHAPE") else { return Ok(gpu) };
    let shape = Shape::from_name(&wanted.to_ascii_lowercase());
    shape.map(|shape| gpu.with_shape(shape)).ok_or_else(|| {
        let names: Vec<_> = Shape::ALL.iter().map(|shape| shape.name()).collect();
        format!("THRONG_SHAPE is {wanted:?}, but the shapes are {}", names.join(", ")).into()
    })
}

/// The reference's palettes for some instances of a crowd, to check others against.
pub struct Expected {
    pub indices: Vec<usize>,
    poses: Poses,
}

impl Expected {
    /// Takes up to `most` instances evenly, the first and last among them.
    pub fn new(reference: &reference::Sampler, input: Input, most: usize) -> Result<Self> {
        let all = input.instances();
        let count = most.min(all.len());
        let indices: Vec<_> = (0..count).map(|index| index * (all.len() - 1) / (count - 1).max(1)).collect();
        let instances: Vec<_> = indices.iter().map(|&index| all[index]).collect();
        let mut poses = Poses::new(reference.slot_size(), &[Output::Palette], count)?;
        // What a level of detail leaves out stays NaN, and is not compared.
        poses.numbers_mut(Output::Palette).fill(f32::NAN);
        reference.sample(input.with_instances(&instances), &mut poses)?;
        Ok(Self { indices, poses })
    }

    /// The worst difference of any number, relative to the larger of 1 and the pose's size. NaN is infinitely wrong.
    pub fn worst_error<P: AsRef<[Matrix3x4]>>(&self, mut palette_of: impl FnMut(usize) -> Result<P>) -> Result<f32> {
        let mut worst = 0f32;
        for (number, &index) in self.indices.iter().enumerate() {
            let (actual, expected) = (palette_of(index)?, self.poses.palette(number).as_flattened().as_flattened());
            let size = expected.iter().fold(1f32, |size, number| size.max(number.abs()));
            let pairs = actual.as_ref().as_flattened().as_flattened().iter().zip(expected);
            for (actual, expected) in pairs.filter(|(_, expected)| !expected.is_nan()) {
                worst = worst.max(if actual.is_nan() { f32::INFINITY } else { (actual - expected).abs() / size });
            }
        }
        Ok(worst)
    }
}

/// One instance's palette in either form, read back from a job's pages.
pub fn read_palette(gpu: &Headless, job: &Job, output: Output, instance: usize) -> Result<Vec<Matrix3x4>> {
    let (page, offset) = job.layout().locate(output, instance);
    let bytes = job.layout().slot_size().bytes(output) as u64;
    Ok(as_matrices(output, &gpu.read(job.page(output, page)?.slice(offset..offset + bytes))?))
}

pub fn as_matrices(output: Output, numbers: &[f32]) -> Vec<Matrix3x4> {
    match output {
        Output::CompactPalette => bytemuck::cast_slice(numbers).iter().copied().map(CompactJoint::to_matrix).collect(),
        _ => bytemuck::cast_slice(numbers).into(),
    }
}

pub fn wait(gpu: &Headless) -> Result {
    // wgpu has no error for a device that is lost during the wait, and panics.
    let poll = AssertUnwindSafe(|| gpu.device().poll(throng::wgpu_31::wgpu::PollType::wait_indefinitely()));
    catch_unwind(poll).map_err(|_| "the device was lost")??;
    Ok(())
}
