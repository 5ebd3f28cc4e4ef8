//! The CPU sampler fits a small stack. That is hardest unoptimised, so `.ci/run` also runs this at `opt-level = 0`, as
//! a dependent's debug build would have it.

use throng::cpu::{Sampler, SimdLevel};
use throng::{Bank, Input, Instance, Layer, Mask, Output, Poses, Target, Transform, mannequin};

const STACK_BYTES: usize = 256 << 10;

fn sample_everything(level: SimdLevel) -> throng::Result<()> {
    let (mut bank, skeleton) = (Bank::builder(), mannequin::rig().with_sockets([5])?);
    let property = Target::property("glow");
    let glow = throng::Track::new(
        property.clone(),
        throng::Kind::Number,
        throng::Interpolation::Cubic,
        [0.0, 1.0],
        [0.5, 1.0, 0.5, 0.5, 2.0, 0.5],
    )?;
    let rig = bank.add_rig(&skeleton)?;
    let (walk, wave) =
        (bank.add_clip(rig, &mannequin::walk())?, bank.add_clip(rig, &mannequin::wave().with_tracks([glow]))?);
    let mask = bank.add_mask(rig, &Mask::subtree(&skeleton, "chest")?)?;
    let bank = bank.build()?;

    let layers = [Layer::blend(wave, 0.4, 0.5).with_mask(mask), Layer::additive(wave, 0.2, 0.5)];
    let instances =
        Vec::from_iter((0..20).map(|index| Instance::new(rig, [walk, wave][index / 17], 0.3).with_layers(0..2)));
    let placements = [Transform::IDENTITY.to_matrix(); 20];
    let outputs = [
        Output::Local,
        Output::Model,
        Output::Palette,
        Output::Palette4x4,
        Output::Sockets,
        Output::Bounds,
        Output::Properties,
    ];
    let (mut sampler, mut poses) =
        (Sampler::new(&bank).with_simd_level(level), Poses::new(bank.slot_size(), &outputs, 20)?);
    sampler.sample(Input::new(&instances).with_layers(&layers).with_placements(&placements), &mut poses)?;

    let alone = sampler.node_transform(&instances[0], &layers, 30)?;
    assert!(throng::to_mat4(&alone).abs_diff_eq(throng::to_mat4(&poses.model(0)[30]), 1e-5));
    assert_eq!(sampler.value(&instances[0], &layers, &property, &mut [0.0])?, poses.properties(0));
    Ok(())
}

#[test]
fn every_output_and_query_runs_on_256_kib_at_every_simd_level() {
    for level in SimdLevel::available() {
        let thread = std::thread::Builder::new().name(level.name().into()).stack_size(STACK_BYTES);
        thread.spawn(move || sample_everything(level)).unwrap().join().unwrap().unwrap();
    }
}
