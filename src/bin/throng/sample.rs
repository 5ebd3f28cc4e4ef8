//! `throng sample`

use std::io::{self, Write};

use serde::Serialize;
use throng::wgpu_31::Headless;
use throng::{BankOptions, Input, Instance, Layer, Matrix3x4, NodeRef, Output, Poses, Rig, cpu};

use crate::backend::{Backend, simd_level, with_named_shape};
use crate::files::{Files, Meshes, RIG, bank_of, pack_of};
use crate::{Result, console, goals, levels};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// A clip's index or name [default: clip 0, or the rest pose if there are no clips]
    #[arg(long, value_name = "C")]
    clip: Option<String>,
    /// The clip's times, in seconds
    #[arg(long, value_name = "T,...", value_delimiter = ',', default_value = "0", allow_hyphen_values = true)]
    time: Vec<f32>,
    /// Append an override layer: a clip, its time and a weight
    #[arg(long, value_name = "C:T:W", value_parser = layer)]
    blend: Vec<LayerArgument>,
    /// Append an additive layer
    #[arg(long, value_name = "C:T:W", value_parser = layer)]
    add: Vec<LayerArgument>,
    #[command(flatten)]
    goals: goals::Flags,
    /// An automatic level of detail, from 0 to 3; `inspect` shows them. Nodes that it leaves out are not printed, and
    /// their joints get their stand-ins' matrices
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = levels::parser())]
    level: usize,
    /// `auto` takes a hardware GPU if there is one, and else the CPU
    #[arg(long, value_name = "B", value_enum, default_value_t, ignore_case = true)]
    backend: Backend,
    /// Keep the keys of tracks that do not move, for exact values
    #[arg(long)]
    no_fold: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone)]
struct LayerArgument(String, f32, f32);

/// Split from the right, since a clip's name may have colons.
fn layer(text: &str) -> Result<LayerArgument, &'static str> {
    let mut parts = text.rsplitn(3, ':');
    let mut number = || parts.next()?.trim().parse().ok();
    let (weight, time) = number().zip(number()).ok_or("expected CLIP:TIME:WEIGHT, with numbers for the last two")?;
    Ok(LayerArgument(parts.next().ok_or("expected CLIP:TIME:WEIGHT")?.into(), time, weight))
}

pub fn run(arguments: &Arguments, matches: &clap::ArgMatches) -> Result {
    let (files, asset) = (
        &arguments.files,
        arguments.files.load_with(if arguments.level > 0 { Meshes::Wanted } else { Meshes::Unwanted })?,
    );
    let default = (!asset.clips().is_empty()).then_some("0");
    let clip = arguments.clip.as_deref().or(default).map(|wanted| files.clip(&asset, wanted)).transpose()?;
    let mut layers = Vec::new();
    for (flag, given, make) in
        [("blend", &arguments.blend, Layer::blend as fn(_, _, _) -> _), ("add", &arguments.add, Layer::additive)]
    {
        for (position, LayerArgument(clip, time, weight)) in matches.indices_of(flag).into_iter().flatten().zip(given) {
            layers.push((position, make(files.clip(&asset, clip)?, *time, *weight)));
        }
    }
    layers.sort_by_key(|&(position, _)| position);
    let layers: Vec<_> = layers.into_iter().map(|(_, layer)| layer).collect();
    if let Some(time) = arguments.time.iter().find(|time| !time.is_finite()) {
        return Err(format!("the time {time} is not a finite number").into());
    }
    let level = arguments.level;
    let rig = if level > 0 { levels::rig(files, &asset)? } else { asset.rig().clone() };
    let (rig, goals) = files.named(arguments.goals.goals_for(rig))?;
    let at = |&time: &f32| {
        let base = clip.map_or(Instance::rest(RIG), |clip| Instance::new(RIG, clip, time));
        base.with_layers(0..layers.len()).with_goals(0..goals.len()).with_level(level)
    };
    let instances: Vec<_> = arguments.time.iter().map(at).collect();
    let input = Input::new(&instances).with_layers(&layers).with_goals(&goals);

    let mut options = BankOptions::default();
    options.fold_constants = !arguments.no_fold;
    let bank = files.named(bank_of(&rig, asset.clips(), options))?;
    let outputs = [Output::Local, Output::Model, Output::Palette, Output::Weights, Output::Properties];
    let mut poses = Poses::new(bank.slot_size(), &outputs, instances.len())?;
    let gpu = match arguments.backend {
        Backend::Auto => Headless::new().ok().filter(|gpu| !gpu.is_software()),
        named => named.gpu(Headless::new)?,
    };
    let (backend, adapter) = if let Some(gpu) = gpu.map(with_named_shape).transpose()? {
        gpu.sample(&bank, input, &mut poses)?;
        ("gpu", gpu.adapter())
    } else if arguments.backend == Backend::Reference {
        pack_of(&rig, asset.clips())?.reference()?.sample(input, &mut poses)?;
        ("reference", "CPU (f64)".into())
    } else {
        let level = simd_level()?;
        cpu::Sampler::new(&bank).with_simd_level(level).sample(input, &mut poses)?;
        ("cpu", format!("CPU ({})", level.name()))
    };
    if outputs.iter().any(|&output| poses.numbers(output).iter().any(|number| !number.is_finite())) {
        console::note("warning: some values overflow f32, and JSON shows them as null");
    }
    if arguments.backend == Backend::Auto {
        console::note(format_args!("backend: {backend} on {adapter}"));
    }

    let clip = clip.map(|id| {
        bank.clip(id).map(|info| ClipReport { index: id.raw(), name: info.name(), duration: info.duration() })
    });
    let rig = bank.rig(RIG)?;
    let samples =
        arguments.time.iter().enumerate().map(|(index, &time)| Sample::new(rig, level, &poses, index, time)).collect();
    console::report(&Report { backend, adapter, clip: clip.transpose()?, level, samples }, arguments.json, text)
}

#[derive(Serialize)]
struct Report<'a> {
    backend: &'static str,
    adapter: String,
    clip: Option<ClipReport<'a>>,
    level: usize,
    samples: Vec<Sample<'a>>,
}

#[derive(Serialize)]
struct ClipReport<'a> {
    index: u32,
    name: &'a str,
    duration: f32,
}

#[derive(Serialize)]
struct Sample<'a> {
    time: f32,
    nodes: Vec<NodePose<'a>>,
    skins: Vec<SkinPose>,
    properties: Vec<PropertyValue<'a>>,
}

#[derive(Serialize)]
struct NodePose<'a> {
    node: usize,
    name: &'a str,
    translation: [f32; 3],
    rotation: [f32; 4],
    scale: [f32; 3],
    #[serde(skip_serializing_if = "<[f32]>::is_empty")]
    weights: &'a [f32],
    world: [f32; 16],
}

#[derive(Serialize)]
struct SkinPose {
    skin: usize,
    joint_matrices: Vec<[f32; 16]>,
}

#[derive(Serialize)]
struct PropertyValue<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<usize>,
    #[serde(skip_serializing_if = "str::is_empty")]
    component: &'a str,
    value: &'a [f32],
}

impl<'a> Sample<'a> {
    fn new(rig: &'a Rig, level: usize, poses: &'a Poses, index: usize, time: f32) -> Self {
        let columns = |matrix: &Matrix3x4| throng::to_mat4(matrix).to_cols_array();
        let nodes = rig.nodes().iter().zip(poses.local(index)).enumerate().map(|(node, (source, local))| NodePose {
            node,
            name: source.name(),
            translation: local.translation,
            rotation: local.rotation,
            scale: local.scale,
            weights: &poses.weights(index)[rig.weight_range(node)],
            world: columns(&poses.model(index)[node]),
        });
        let nodes = nodes.filter(|pose| rig.is_in_level(pose.node, level));
        let stand_ins = rig.stand_ins().into_iter().map(|stand_ins| usize::from(stand_ins[level]));
        let mut palette = stand_ins.map(|joint| columns(&poses.palette(index)[joint]));
        let skins = rig.skins().iter().enumerate().map(|(skin, source)| SkinPose {
            skin,
            joint_matrices: palette.by_ref().take(source.joints().len()).collect(),
        });
        let properties = rig.properties().iter().map(|property| PropertyValue {
            name: property.target().name(),
            node: if let Some(NodeRef::Index(node)) = property.target().node() { Some(*node) } else { None },
            component: property.target().component(),
            value: &poses.properties(index)[property.range()],
        });
        Self { time, nodes: nodes.collect(), skins: skins.collect(), properties: properties.collect() }
    }
}

fn text(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let row = |numbers: &[f32]| numbers.iter().map(|number| format!(" {number:8.4}")).collect::<String>();
    match &report.clip {
        Some(ClipReport { index, name, duration }) => write!(out, "clip {index} {name:?} ({duration} s)")?,
        None => write!(out, "the rest pose")?,
    }
    writeln!(out, ", by {} on {}", report.backend, report.adapter)?;
    for sample in &report.samples {
        writeln!(out, "\nat {} s", sample.time)?;
        let width = sample.nodes.iter().map(|node| node.name.chars().count()).max().unwrap_or_default().min(40);
        if !sample.nodes.is_empty() {
            writeln!(
                out,
                "node {:width$}{:>27} {:>36} {:>27} {:>27}",
                "", "translation", "rotation", "scale", "position in the model"
            )?;
        }
        for NodePose { node, name, translation, rotation, scale, weights, world } in &sample.nodes {
            let name = console::one_line(name);
            writeln!(
                out,
                "{node:4} {name:width$}{} {} {} {}",
                row(translation),
                row(rotation),
                row(scale),
                row(&world[12..15])
            )?;
            if !weights.is_empty() {
                writeln!(out, "     weights {weights:?}")?;
            }
        }
        for PropertyValue { name, node, value, .. } in &sample.properties {
            let name = console::one_line(name);
            writeln!(out, "{name}{} = {value:?}", node.map(|node| format!(" of node {node}")).unwrap_or_default())?;
        }
    }
    Ok(())
}
