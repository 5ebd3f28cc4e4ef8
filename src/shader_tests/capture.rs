//! What `scripts/capture` runs: it writes kernels and their buffers to files, for offline compilers and emulators.
//!
//! That takes the private layout of a job, so it is built as a test, which adds nothing to the library's API.

use std::path::{Path, PathBuf};

use bytemuck::{bytes_of, cast_slice};
use serde_json::json;

use super::variants::{self, HARDWARE};
use crate::gpu::kernel::{Needs, Variant};
use crate::gpu::plan::{Plan, PlanRequest};
use crate::gpu::{Directory, Resource, Shape, source};
use crate::{Bank, Clip, Input, Instance, Layer, Output, Poses, Rig, Skin, import, mannequin, reference};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const INSTANCES: usize = 128;

#[test]
#[ignore = "scripts/capture runs it, with its arguments in the environment"]
fn write() -> Result {
    let folder = PathBuf::from(std::env::var_os("CAPTURE_FOLDER").ok_or("run this through scripts/capture")?);
    std::fs::create_dir_all(&folder)?;
    let Some(file) = std::env::var_os("CAPTURE_FILE") else {
        for (name, source) in variants::all() {
            std::fs::write(folder.join(format!("{name}.wgsl")), source)?;
        }
        return Ok(());
    };
    let clips =
        std::env::var("CAPTURE_LAYERS")?.parse().ok().filter(|clips| (1..=1 + Instance::MAX_LAYERS).contains(clips));
    let clips = clips.ok_or("LAYERS is the number of clips that an instance blends, from 1 to 9")?;
    let named = |name: String| Shape::ALL.iter().copied().find(|shape| shape.name() == name).ok_or("no such shape");
    let shape = std::env::var("CAPTURE_SHAPE").ok().map(named).transpose()?;
    let asset = import::open(file)?;
    write_job(&folder, asset.rig(), asset.clips(), clips, shape)
}

/// Writes the palette job that hardware gets for a large crowd, on a few instances that each blend `blended` clips.
fn write_job(folder: &Path, rig: &Rig, clips: &[Clip], blended: usize, shape: Option<Shape>) -> Result {
    if clips.is_empty() || rig.nodes().is_empty() {
        return Err("a capture needs at least one node and one clip".into());
    }
    let every_node = Skin::new(0..rig.nodes().len());
    let rig = &if rig.joint_count() == 0 { rig.clone().with_skin(every_node)? } else { rig.clone() };
    let (mut bank, mut reference) = (Bank::builder(), reference::Sampler::new());
    let rig_id = bank.add_rig(rig)?;
    reference.add_rig(rig);
    for clip in clips {
        bank.add_clip(rig_id, clip)?;
        reference.add_clip(rig_id, clip)?;
    }
    let bank = bank.build()?;

    let (ids, mut random): (Vec<_>, _) = (bank.clips().collect(), fastrand::Rng::with_seed(1));
    let mut any_layer = || {
        let clip = random.usize(..clips.len());
        Layer::blend(ids[clip], random.f32() * clips[clip].duration(), 0.1 + 0.8 * random.f32())
    };
    let (mut instances, mut layers) = (Vec::new(), Vec::new());
    for _ in 0..INSTANCES {
        let (base, first) = (any_layer(), layers.len());
        layers.extend((1..blended).map(|_| any_layer()));
        instances.push(Instance::new(rig_id, base.clip(), base.time()).with_layers(first..layers.len()));
    }
    let mut expected = Poses::new(bank.slot_size(), &[Output::Palette], INSTANCES)?;
    reference.sample(Input::new(&instances).with_layers(&layers), &mut expected)?;
    let expected: &[u8] = cast_slice(expected.numbers(Output::Palette));

    let mut request = PlanRequest { shape, largest_tiles: true, ..PlanRequest::new(INSTANCES, bank.slot_size()) };
    request.resources.insert(Resource::Out(Output::Palette));
    if blended > 1 {
        request.resources.insert(Resource::Layers);
    }
    let plan = Plan::new(&request, HARDWARE)?;
    let (pass, block) = (&plan.passes[0], plan.block(0, INSTANCES));
    let (page, (directory, tail)) = (plan.page(pass, 0, layers.len(), 0), Directory::of(&bank));
    let (values, blank) = ([&bank.0.storage.values[..], &tail].concat(), vec![0; expected.len()]);

    let mut buffers: Vec<(String, &str, &[u8])> = vec![
        ("0.0".into(), "directory.bin", bytes_of(&directory)),
        ("0.1".into(), "keys.bin", cast_slice(&bank.0.storage.keys)),
        ("0.2".into(), "values.bin", cast_slice(&values)),
        ("1.0".into(), "page.bin", bytes_of(&page)),
        ("1.1".into(), "work.bin", bytes_of(&block.work)),
    ];
    for (binding, resource) in pass.resources.bindings() {
        let (file, bytes) = match resource {
            Resource::Instances => ("instances.bin", cast_slice(&instances)),
            Resource::Layers => ("layers.bin", cast_slice(&layers)),
            _ => ("palette.bin", &blank[..]),
        };
        buffers.push((format!("1.{binding}"), file, bytes));
    }
    let mut bindings = serde_json::Map::new();
    for (binding, file, bytes) in buffers {
        std::fs::write(folder.join(file), bytes)?;
        bindings.insert(binding, file.into());
    }
    let description = json!({
        "instances": INSTANCES,
        "dispatches": [{"shader": "pose.wgsl", "entry": "main", "groups": block.dispatches[0][..2], "bindings": bindings}],
        "output": "palette.bin",
        "expected": "expected.bin",
    });
    std::fs::write(
        folder.join("pose.wgsl"),
        source::kernel(Variant::new(pass.kernel, pass.resources, Needs::of(&bank))),
    )?;
    std::fs::write(folder.join("expected.bin"), expected)?;
    Ok(std::fs::write(folder.join("capture.json"), format!("{description:#}\n"))?)
}

#[test]
fn a_capture_has_the_tiled_kernel_in_whole_tiles_and_a_file_for_each_binding() -> Result {
    let folder = std::env::temp_dir().join(format!("throng-capture-{}", std::process::id()));
    std::fs::create_dir_all(&folder)?;
    write_job(&folder, &mannequin::rig(), &mannequin::clips(), 2, None)?;
    let description: serde_json::Value = serde_json::from_slice(&std::fs::read(folder.join("capture.json"))?)?;
    let (dispatch, source) = (&description["dispatches"][0], std::fs::read_to_string(folder.join("pose.wgsl"))?);
    assert!(source.contains("const TILE = 16u;"));
    assert_eq!(dispatch["groups"], json!([INSTANCES / 16, 1]));
    for binding in super::validate(&source).global_variables.iter().filter_map(|(_, global)| global.binding) {
        let file = dispatch["bindings"][format!("{}.{}", binding.group, binding.binding)].as_str().unwrap();
        assert!(std::fs::metadata(folder.join(file))?.len() >= 16, "{file}");
    }
    Ok(std::fs::remove_dir_all(folder)?)
}
