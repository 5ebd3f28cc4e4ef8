//! What `scripts/capture` runs: it writes kernels and their buffers to files, for offline compilers and emulators.
//!
//! That takes the private layout of a job, so it is built as a test, which adds nothing to the library's API.

use std::path::{Path, PathBuf};

use bytemuck::{Pod, cast_slice};
use glam::Vec3;
use serde_json::json;

use super::variants::{self, HARDWARE};
use crate::gpu::buckets::LevelSizes;
use crate::gpu::kernel::{HELPER_GROUP, Kernel, Needs, Variant};
use crate::gpu::plan::{EDIT_BYTES, Plan, PlanRequest};
use crate::gpu::work::{LEVEL_SHIFT, TALLIES_HEADER, group_counts};
use crate::gpu::{Directory, Resource, Shape, source};
use crate::{
    Bank, Clip, Goal, Input, Instance, Layer, Output, Poses, Pruning, Rig, Skin, import, mannequin, reference,
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const INSTANCES: usize = 128;
/// With levels, there are enough for each of four buckets to fill whole tiles of any size.
const INSTANCES_WITH_LEVELS: usize = 768;

struct Wanted {
    /// The clips that each instance blends.
    blended: usize,
    shape: Option<Shape>,
    /// The automatic levels that instances cycle through, or none for a rig without levels.
    levels: Vec<usize>,
    output: Output,
    /// Whether every effector of every instance has a goal.
    has_goals: bool,
}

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
    let named = |name: String| Shape::from_name(&name).ok_or("no such shape");
    let shape = std::env::var("CAPTURE_SHAPE").ok().map(named).transpose()?;
    let levels = std::env::var("CAPTURE_LEVELS").unwrap_or_default();
    let levels = levels.split_terminator(',').map(str::parse).collect::<std::result::Result<_, _>>()?;
    let output = if std::env::var_os("CAPTURE_COMPACT").is_some() { Output::CompactPalette } else { Output::Palette };
    let has_goals = std::env::var_os("CAPTURE_GOALS").is_some();
    let asset = import::open(file)?;
    write_job(&folder, asset.rig(), asset.clips(), &Wanted { blended: clips, shape, levels, output, has_goals })
}

/// Writes the palette job that hardware gets for a large crowd, on a few instances.
fn write_job(folder: &Path, rig: &Rig, clips: &[Clip], wanted: &Wanted) -> Result {
    let &Wanted { blended, shape, ref levels, output, has_goals } = wanted;
    if clips.is_empty() || rig.nodes().is_empty() {
        return Err("a capture needs at least one node and one clip".into());
    }
    let every_node = Skin::new(0..rig.nodes().len());
    let rig = if rig.joint_count() == 0 { rig.clone().with_skin(every_node)? } else { rig.clone() };
    let (rig, count) = &if levels.is_empty() {
        (rig, INSTANCES)
    } else {
        let whole = rig.with_automatic_levels(clips)?;
        (Pruning::new(&whole, 0..whole.nodes().len())?.rig().clone(), INSTANCES_WITH_LEVELS)
    };
    let (mut bank, mut reference) = (Bank::builder(), reference::Sampler::new());
    let rig_id = bank.add_rig(rig)?;
    reference.add_rig(rig);
    for clip in clips {
        bank.add_clip(rig_id, clip)?;
        reference.add_clip(rig_id, clip)?;
    }
    let bank = bank.build()?;

    let ids: Vec<_> = bank.clips().collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut any_layer = || {
        let clip = random.usize(..clips.len());
        Layer::blend(ids[clip], random.f32() * clips[clip].duration(), 0.1 + 0.8 * random.f32())
    };
    let (mut instances, mut layers) = (Vec::new(), Vec::new());
    for &level in levels.iter().cycle().chain(std::iter::repeat(&0)).take(*count) {
        let (base, first) = (any_layer(), layers.len());
        layers.extend((1..blended).map(|_| any_layer()));
        instances
            .push(Instance::new(rig_id, base.clip(), base.time()).with_layers(first..layers.len()).with_level(level));
    }
    let mut goals = Vec::new();
    for instance in instances.iter_mut().filter(|_| has_goals) {
        let first = goals.len();
        goals.extend((0..rig.effectors().len()).map(|effector| any_goal(rig, effector, &mut random)));
        *instance = instance.with_goals(first..goals.len());
    }
    let input = Input::new(&instances).with_layers(&layers).with_goals(&goals);
    let mut expected = Poses::new(bank.slot_size(), &[output], *count)?;
    reference.sample(input, &mut expected)?;

    let mut request = PlanRequest { shape, largest_tiles: true, ..PlanRequest::new(*count, bank.slot_size()) };
    request.levels = LevelSizes::of(&bank, request.slot);
    request.resources.insert(Resource::Out(output));
    if blended > 1 {
        request.resources.insert(Resource::Layers);
    }
    if !goals.is_empty() {
        request.resources.insert(Resource::Goals);
    }
    let mut capture = Capture { folder, dispatches: Vec::new() };
    capture.file("palette.bin", &vec![0f32; expected.numbers(output).len()])?;
    capture.job(&bank, &Plan::new(&request, HARDWARE)?, input)?;
    let mut description = json!({
        "instances": count,
        "dispatches": capture.dispatches,
        "output": "palette.bin",
    });
    // Two right compact palettes need not have the same bits.
    if output == Output::Palette {
        description["expected"] = capture.file("expected.bin", expected.numbers(output))?.into();
    }
    Ok(std::fs::write(folder.join("capture.json"), format!("{description:#}\n"))?)
}

/// It is ahead of the effector's first node, or is a slope of up to 20 degrees.
fn any_goal(rig: &Rig, index: usize, random: &mut fastrand::Rng) -> Goal {
    let (effector, rest) = (&rig.effectors()[index], rig.rest_affines());
    let [start, end] = [effector.nodes()[0], effector.end()].map(|node| rest[node].translation.as_vec3());
    let scatter = Vec3::from_array([(); 3].map(|()| random.f32() - 0.5));
    match (effector.is_aim(), effector.is_leg()) {
        (true, _) => Goal::look(index, (end + (Vec3::Z + 2.0 * scatter) * end.length()).into()),
        (_, true) => Goal::ground(index, [0.0; 3], (0.5 * scatter).with_y(1.0).into()),
        _ => Goal::reach(index, (start + (Vec3::Z + scatter) * 0.6 * start.distance(end)).into()),
    }
}

struct Capture<'a> {
    folder: &'a Path,
    dispatches: Vec<serde_json::Value>,
}

impl Capture<'_> {
    fn file<T: Pod>(&self, name: &str, contents: &[T]) -> Result<String> {
        std::fs::write(self.folder.join(name), cast_slice(contents))?;
        Ok(name.into())
    }

    /// `bindings` has each file with its group and binding.
    fn dispatch(
        &mut self,
        name: &str,
        source: &str,
        entry: &str,
        groups: &[u32],
        bindings: &[(u32, u32, &str)],
    ) -> Result {
        let shader = self.file(&format!("{name}.wgsl"), source.as_bytes())?;
        let named = |&(group, binding, file): &(u32, u32, &str)| (format!("{group}.{binding}"), file.into());
        let bindings: serde_json::Map<_, _> = bindings.iter().map(named).collect();
        self.dispatches.push(json!({"shader": shader, "entry": entry, "groups": groups, "bindings": bindings}));
        Ok(())
    }

    fn job(&mut self, bank: &Bank, plan: &Plan, input: Input) -> Result {
        let (directory, tail) = Directory::of(bank);
        let bank_files = [
            self.file("directory.bin", &[directory])?,
            self.file("keys.bin", &bank.0.storage.keys)?,
            self.file("values.bin", &[&bank.0.storage.values[..], &tail].concat())?,
        ];
        self.file("instances.bin", input.instances)?;
        self.file("layers.bin", input.layers)?;
        self.file("goals.bin", input.goals)?;
        self.file("edits.bin", &vec![0u8; input.instances.len() * EDIT_BYTES])?;
        if plan.sorts {
            self.sort(plan)?;
        }
        let passes = plan.passes.iter().enumerate();
        for (number, pass, bucket) in
            passes.flat_map(|(number, pass)| pass.buckets.iter().map(move |bucket| (number, pass, bucket)))
        {
            let own =
                (0..).zip(input.instances).filter(|(_, instance)| plan.buckets.of_level[instance.level()] == bucket);
            let entries: Vec<u32> =
                own.map(|(index, instance)| index | instance.level_of_detail << LEVEL_SHIFT).collect();
            if entries.is_empty() {
                continue;
            }
            let arguments = plan.arguments(0, entries.len());
            let suffix = if plan.sorts { format!("-{bucket}") } else { String::new() };
            let name = if pass.kernel == Kernel::Solve { "solve" } else { "pose" };
            let page = self.file(&format!("{name}-page{suffix}.bin"), &[plan.page(pass, 0, input.layers.len(), 0)])?;
            let work = self.file(&format!("work{suffix}.bin"), &[arguments.work])?;
            let list = self.file(&format!("entries{suffix}.bin"), &entries)?;
            let file_of = |resource| match resource {
                Resource::Instances => "instances.bin",
                Resource::Layers => "layers.bin",
                Resource::Goals => "goals.bin",
                Resource::Edits => "edits.bin",
                Resource::Visible => &list,
                _ => "palette.bin",
            };
            let mut bindings = vec![(1, 0, &page[..]), (1, 1, &work)];
            bindings.extend((0..).zip(&bank_files).map(|(binding, file)| (0, binding, &file[..])));
            bindings.extend(pass.resources.bindings().map(|(binding, resource)| (1, binding, file_of(resource))));
            let source = source::kernel(Variant::new(pass.kernel, pass.resources, Needs::of(bank)));
            self.dispatch(&format!("{name}{suffix}"), &source, "main", &arguments.dispatches[number][..2], &bindings)?;
        }
        Ok(())
    }

    /// The two steps of the sort whose cost follows the crowd's size. They are there to be counted, and the buckets' lists
    /// are made apart.
    fn sort(&mut self, plan: &Plan) -> Result {
        let count = plan.layout.capacity;
        let mut tallies = vec![0; TALLIES_HEADER + plan.bucket_count()];
        tallies[1] = count as u32;
        let files = [
            self.file("request.bin", &[plan.visible_request(0, count as u32, 0)])?,
            self.file("tallies.bin", &tallies)?,
            self.file("choices.bin", &vec![0u64; count])?,
            self.file("scratch.bin", &vec![0u64; count])?,
        ];
        let shared = [(0, 0, &files[0][..]), (0, 1, &files[1]), (0, 2, &files[2])];
        let records = [3, 4, 5].map(|binding| (0, binding, "instances.bin"));
        let groups = group_counts(count, HELPER_GROUP);
        self.dispatch(
            "tally",
            &source::tally(),
            "main",
            &groups,
            &[&shared[..], &records, &[(0, 6, &files[3])]].concat(),
        )?;
        self.dispatch("place", &source::visible(), "place", &groups, &[&shared[..], &[(0, 5, &files[3])]].concat())
    }
}

#[test]
fn a_capture_has_the_tiled_kernel_in_whole_tiles_and_a_file_for_each_binding() -> Result {
    let folder = std::env::temp_dir().join(format!("throng-capture-{}", std::process::id()));
    std::fs::create_dir_all(&folder)?;
    let wanted = Wanted { blended: 2, shape: None, levels: Vec::new(), output: Output::Palette, has_goals: false };
    write_job(&folder, &mannequin::rig(), &mannequin::clips(), &wanted)?;
    let description: serde_json::Value = serde_json::from_slice(&std::fs::read(folder.join("capture.json"))?)?;
    let (dispatch, source) = (&description["dispatches"][0], std::fs::read_to_string(folder.join("pose.wgsl"))?);
    assert!(source.contains("const MOST_TURNS = 32u;"));
    assert_eq!(dispatch["groups"], json!([INSTANCES / 32, 1]));
    for binding in super::validate(&source).global_variables.iter().filter_map(|(_, global)| global.binding) {
        let file = dispatch["bindings"][format!("{}.{}", binding.group, binding.binding)].as_str().unwrap();
        assert!(std::fs::metadata(folder.join(file))?.len() >= 16, "{file}");
    }
    Ok(std::fs::remove_dir_all(folder)?)
}
