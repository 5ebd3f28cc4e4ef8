//! The CPU sampler fits a small stack. That is hardest unoptimised, so `.ci/run` also runs this at `opt-level = 0`, as
//! a dependent's debug build would have it.

use throng::cpu::{Sampler, SimdLevel};
use throng::*;

const STACK_BYTES: usize = 256 << 10;
const RIG: RigId = RigId::from_raw(0);
const COUNT: usize = 40;

/// The mannequin with levels, a socket and a face. Its clips are a compressed walk, and a wave with splines for a morph
/// weight and a property. Its mask is of the upper body.
fn bank() -> Result<Bank> {
    let mannequin = mannequin::rig();
    let face = Node::new("face", Some(mannequin.find("head")?), Transform::IDENTITY).with_weights([0.0]);
    let rig = Rig::new(mannequin.nodes().iter().cloned().chain([face]))?.with_skin(mannequin.skins()[0].clone())?;
    let rig = rig.with_sockets([5])?.with_levels([["hand.l", "hand.r"]])?;
    let spline =
        |target, kind| Track::new(target, kind, Interpolation::Cubic, [0.0, 1.0], [0.5, 1.0, 0.5, 0.5, 2.0, 0.5]);
    let splines =
        [spline(Target::property("glow"), Kind::Number)?, spline(Target::Weights("face".into()), Kind::Weights(1))?];

    let mut bank = Bank::builder();
    bank.add_rig(&rig)?;
    let walk = Compression::new(1e-3)?.compress(&rig, &mannequin::walk())?.into_clip();
    assert!(walk.tracks().iter().any(Track::is_compressed));
    bank.add_clip(RIG, &walk)?;
    bank.add_clip(RIG, &mannequin::wave().with_tracks(splines))?;
    bank.add_mask(RIG, &Mask::subtree(&rig, "chest")?)?;
    bank.build()
}

fn sample_everything(bank: &Bank, level: SimdLevel) -> Result<()> {
    let [walk, wave] = [0, 1].map(ClipId::from_raw);
    let layers = [Layer::blend(wave, 0.4, 0.5).with_mask(MaskId::from_raw(0)), Layer::additive(walk, 0.2, 0.5)];
    // Whole batches of one clip, and then mixed ones at another level of detail.
    let instance = |index: usize| match index {
        ..17 => Instance::new(RIG, walk, 0.3),
        _ => Instance::new(RIG, [walk, wave][index % 2], 0.3).with_level(1),
    };
    let instances = Vec::from_iter((0..COUNT).map(|index| instance(index).with_layers(0..2)));
    let placements = [Transform::IDENTITY.to_matrix(); COUNT];
    let input = Input::new(&instances).with_layers(&layers).with_placements(&placements);
    let mut sampler = Sampler::new(bank).with_simd_level(level);

    let outputs = [
        Output::Local,
        Output::Model,
        Output::Palette,
        Output::Palette4x4,
        Output::CompactPalette,
        Output::Sockets,
        Output::Bounds,
        Output::Weights,
        Output::Properties,
    ];
    let mut poses = Poses::new(bank.slot_size(), &outputs, COUNT)?;
    sampler.sample(input, &mut poses)?;
    assert!(poses.weights(0)[0] > 0.5);

    // The compact palette takes another path when it is alone.
    let mut compact = Poses::new(bank.slot_size(), &[Output::CompactPalette], COUNT)?;
    sampler.sample(input, &mut compact)?;
    let is_close = |a: &Matrix3x4, b: &Matrix3x4| to_mat4(a).abs_diff_eq(to_mat4(b), 1e-5);
    assert!(is_close(&compact.compact_palette(0)[30].to_matrix(), &poses.compact_palette(0)[30].to_matrix()));

    let goals = [
        Goal::look(0, [1.0; 3]),
        Goal::reach(1, [1.0; 3]),
        Goal::ground(3, [0.1; 3], [1.0; 3]),
        Goal::pose(0).with_weight(0.5),
    ];
    let (with_goals, given) =
        (Vec::from_iter(instances.iter().map(|each| each.with_goals(0..4))), poses.local(1).to_vec());
    let solving = input.with_instances(&with_goals).with_goals(&goals).with_poses(&given);
    let mut solved = Poses::new(bank.slot_size(), &outputs, COUNT)?;
    sampler.sample(solving, &mut solved)?;
    sampler.sample(solving, &mut compact)?;

    let mut chosen = [Matrix3x4::default(); COUNT];
    sampler.node_transforms(solving, &[10], &mut chosen)?;
    assert!(is_close(&chosen[0], &solved.model(0)[10]) && !is_close(&chosen[0], &poses.model(0)[10]));
    sampler.node_transforms(input, &[30], &mut chosen)?;
    let alone = sampler.node_transform(&instances[0], &layers, 30)?;
    assert!(is_close(&chosen[0], &poses.model(0)[30]) && is_close(&alone, &poses.model(0)[30]));
    assert_eq!(sampler.value(&instances[0], &layers, &Target::property("glow"), &mut [0.0])?, poses.properties(0));
    Ok(())
}

#[test]
fn every_output_and_query_runs_on_256_kib_at_every_simd_level() {
    let bank = bank().unwrap();
    for level in SimdLevel::available() {
        let thread = std::thread::Builder::new().name(level.name().into()).stack_size(STACK_BYTES);
        let bank = bank.clone();
        thread.spawn(move || sample_everything(&bank, level)).unwrap().join().unwrap().unwrap();
    }
}

/// This file is the one that is built with no features at all.
#[test]
fn a_pack_gives_its_meshes_with_no_importer() {
    let pack = Pack::from_bytes(include_bytes!("compatibility/every-field-2.throng")).unwrap();
    let face = &pack.meshes(pack.find_rig("première").unwrap()).unwrap()[0];
    assert_eq!((face.triangles.len(), face.tangents.len(), face.image.as_deref()), (2, 3, Some(&b"one image"[..])));
}
