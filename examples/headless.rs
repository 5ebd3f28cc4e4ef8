//! Samples a crowd on the GPU with no window, and reads the palettes back.
//!
//!     cargo run --example headless [FILE]

use throng::import::{self, Asset};
use throng::wgpu_31::Headless;
use throng::{Bank, Instance, Output, Poses, mannequin};

fn main() -> throng::Result<()> {
    let asset = match std::env::args().nth(1) {
        Some(path) => import::open(path)?,
        None => Asset::new(mannequin::rig(), [mannequin::walk()]),
    };
    let mut bank = Bank::builder();
    let rig = bank.add_rig(asset.rig())?;
    let clip = bank.add_clip(rig, asset.clip_at(0)?)?;
    let bank = bank.build()?;

    let instances: Vec<_> = (0..1000u16).map(|index| Instance::new(rig, clip, f32::from(index) / 1000.0)).collect();
    let mut poses = Poses::new(bank.slot_size(), &[Output::Palette], instances.len())?;
    let gpu = Headless::new()?;
    gpu.sample(&bank, &instances, &mut poses)?;
    println!("{} sampled {} instances; the last joint of the last is", gpu.adapter(), instances.len());
    println!("{:?}", poses.palette(999).last());
    Ok(())
}
