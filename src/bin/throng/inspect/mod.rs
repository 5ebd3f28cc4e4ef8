//! `throng inspect`

mod character;
mod detail;

use std::io::{self, Write};

use serde::Serialize;
use throng::glam::Vec3;
use throng::import::Fitting;
use throng::mesh::MeshLevel;
use throng::{BankOptions, Clip, Retargeting, Rig, Track};

use self::character::CharacterReport;
use self::detail::{LevelReport, MeshLevelReport};
use crate::events::EventReport;
use crate::files::{Cast, Files, Meshes, RIG, bank_of};
use crate::{Result, advice, console, levels};

/// Any less is printed as 0.
const LEAST_TRAVEL: f32 = 5e-4;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print only a state machine, as a Mermaid diagram [default: the first]
    #[arg(long, value_name = "MACHINE", num_args = 0..=1, require_equals = true, conflicts_with = "json")]
    mermaid: Option<Option<String>>,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    character: CharacterReport<'a>,
    nodes: Vec<NodeReport<'a>>,
    skins: Vec<SkinReport<'a>>,
    properties: Vec<PropertyReport<'a>>,
    clips: Vec<ClipReport<'a>>,
    /// For each later file that had clips.
    fittings: Vec<FittingReport>,
    /// For each retargeted file.
    joint_maps: Vec<Vec<PairReport<'a>>>,
    levels: Vec<LevelReport>,
    mesh_levels: Vec<MeshLevelReport>,
    /// Why the compact palette cannot hold it, if it cannot.
    compact_palette_error: Option<String>,
    packed_bytes: usize,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct NodeReport<'a> {
    node: usize,
    name: &'a str,
    parent: Option<usize>,
    morph_targets: usize,
    /// The last automatic level that has it.
    last_level: usize,
}

#[derive(Serialize)]
struct FittingReport {
    clips: Vec<usize>,
    retargeted: bool,
    reason: String,
    #[serde(skip)]
    text: String,
}

impl FittingReport {
    fn new(fitting: &Fitting) -> Self {
        Self {
            clips: fitting.clips().collect(),
            retargeted: fitting.is_retargeted(),
            reason: fitting.reason().into(),
            text: fitting.to_string(),
        }
    }
}

#[derive(Serialize)]
struct PairReport<'a> {
    from: &'a str,
    to: &'a str,
    /// The character's.
    node: usize,
}

impl<'a> PairReport<'a> {
    fn all(retargeting: &'a Retargeting, rig: &'a Rig) -> Vec<Self> {
        let pair = |(from, node): (usize, usize)| Self {
            from: retargeting.source().nodes()[from].name(),
            to: rig.nodes()[node].name(),
            node,
        };
        retargeting.pairs().map(pair).collect()
    }
}

#[derive(Serialize)]
struct SkinReport<'a> {
    skin: usize,
    joints: &'a [usize],
}

#[derive(Serialize)]
struct PropertyReport<'a> {
    name: &'a str,
    kind: String,
    rest: &'a [f32],
}

#[derive(Serialize)]
struct ClipReport<'a> {
    index: usize,
    name: &'a str,
    duration: f32,
    frame_rate: Option<f32>,
    tracks: usize,
    keys: usize,
    events: Vec<EventReport<'a>>,
    root_node: Option<usize>,
    in_place: String,
    /// Of the root along the ground, from the start to the end.
    travel: [f32; 3],
    speed: f32,
    /// That travel as a unit vector, if there is any to speak of.
    direction: Option<[f32; 3]>,
    fault: Option<String>,
}

impl<'a> ClipReport<'a> {
    fn new(index: usize, clip: &'a Clip, rig: &Rig) -> Self {
        let travel = Vec3::from(clip.travel_in(rig));
        Self {
            travel: travel.into(),
            speed: if clip.duration() > 0.0 { travel.length() / clip.duration() } else { 0.0 },
            direction: (travel.length() >= LEAST_TRAVEL).then(|| travel.normalize().into()),
            fault: clip.fault().map(|fault| advice::on_error(fault)),
            index,
            name: clip.name(),
            duration: clip.duration(),
            frame_rate: clip.frame_rate(),
            tracks: clip.tracks().len(),
            keys: clip.tracks().iter().map(Track::key_count).sum(),
            events: clip.events().iter().enumerate().map(|(index, event)| EventReport::new(index, event)).collect(),
            root_node: clip.root_in(rig),
            in_place: format!("{:?}", clip.in_place()),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let Cast { assets, chosen } = arguments.files.load_all(Meshes::Wanted)?;
    let asset = &assets[chosen];
    let warnings: Vec<_> = asset.warnings().iter().map(advice::on_warning).collect();
    for warning in &warnings {
        console::note(format_args!("warning: {warning}"));
    }
    if let Some(name) = &arguments.mermaid {
        let diagram = arguments.files.machine(asset, name.as_deref())?.to_mermaid();
        return console::report(&diagram, false, |out, diagram| out.write_all(diagram.as_bytes()));
    }
    let bank = arguments.files.named(bank_of(asset.rig(), asset.clips(), BankOptions::default()))?;
    let rig = bank.rig(RIG)?;
    let (with_levels, meshes) = levels::rig_and_meshes(&arguments.files, asset)?;
    let nodes = rig.nodes().iter().enumerate();
    let report = Report {
        character: CharacterReport::new(asset, &assets),
        nodes: nodes
            .map(|(node, of)| NodeReport {
                node,
                name: of.name(),
                parent: of.parent(),
                morph_targets: of.weights().len(),
                last_level: (1..Rig::MAX_LEVELS).take_while(|&level| with_levels.is_in_level(node, level)).count(),
            })
            .collect(),
        skins: rig.skins().iter().enumerate().map(|(skin, of)| SkinReport { skin, joints: of.joints() }).collect(),
        properties: rig
            .properties()
            .iter()
            .map(|of| PropertyReport { name: of.target().name(), kind: of.kind().to_string(), rest: of.rest() })
            .collect(),
        clips: asset.clips().iter().enumerate().map(|(index, clip)| ClipReport::new(index, clip, rig)).collect(),
        fittings: asset.fittings().iter().map(FittingReport::new).collect(),
        joint_maps: asset.retargetings().iter().map(|retargeting| PairReport::all(retargeting, rig)).collect(),
        levels: (0..Rig::MAX_LEVELS).map(|level| LevelReport::new(&with_levels, &meshes, level)).collect(),
        mesh_levels: MeshLevel::ALL.map(|level| MeshLevelReport::new(&meshes, level)).into(),
        compact_palette_error: bank.check_compact(RIG).err().map(|error| error.to_string()),
        packed_bytes: bank.size_in_bytes(),
        warnings,
    };
    console::report(&report, arguments.json, text)
}

fn text(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    report.character.write(out)?;
    writeln!(out, "\nnodes: {}", report.nodes.len())?;
    hierarchy(out, &report.nodes)?;
    for SkinReport { skin, joints } in &report.skins {
        writeln!(out, "skin {skin}: {} joints", joints.len())?;
    }
    for PropertyReport { name, kind, rest } in &report.properties {
        writeln!(out, "property {name:?}: {kind}, at rest {rest:?}")?;
    }
    detail::write(out, &report.levels, &report.mesh_levels)?;
    writeln!(out, "compact palette: {}", report.compact_palette_error.as_deref().unwrap_or("holds every clip"))?;

    for FittingReport { clips, text, .. } in &report.fittings {
        match clips[..] {
            [first, .., last] => writeln!(out, "clips {first} to {last}: {text}")?,
            [only] => writeln!(out, "clip {only}: {text}")?,
            [] => {}
        }
    }
    for (number, pairs) in report.joint_maps.iter().enumerate() {
        writeln!(out, "\njoint map {number}: {} joints", pairs.len())?;
        for PairReport { from, to, node } in pairs {
            writeln!(out, "  {from:?} drives {to:?} (node {node})")?;
        }
    }

    writeln!(out, "\nclips: {}", report.clips.len())?;
    let width = report.clips.iter().map(|clip| clip.name.chars().count()).fold(4, usize::max).min(40);
    if !report.clips.is_empty() {
        writeln!(
            out,
            "     {:width$}   seconds    fps  tracks     keys  events   travel    speed  towards  root",
            "name"
        )?;
    }
    for clip in &report.clips {
        let ClipReport { index, duration, frame_rate, tracks, keys, events, root_node, in_place, speed, .. } = clip;
        let (name, travel) = (console::one_line(clip.name), speed * duration);
        if clip.fault.is_some() {
            writeln!(out, "{index:4} {name:width$} is faulty")?;
            continue;
        }
        let rate = frame_rate.map_or("-".into(), |rate| format!("{}", (rate * 100.0).round() / 100.0));
        let root = root_node.map_or("-".into(), |node| format!("{node} {:?}", report.nodes[node].name));
        let mode = if in_place == "None" { String::new() } else { format!(", {in_place}") };
        writeln!(
            out,
            "{index:4} {name:width$} {duration:9.3} {rate:>6} {tracks:7} {keys:8} {:7} {travel:8.3} {speed:8.3} {:>8}  {root}{mode}",
            events.len(),
            clip.direction.map_or("-".into(), heading)
        )?;
        events.iter().try_for_each(|event| writeln!(out, "       {event}"))?;
    }
    writeln!(out, "\npacked size: {} bytes\nwarnings: {}", report.packed_bytes, report.warnings.len())
}

/// The axis that a direction lies along, or the two that it lies between.
fn heading(direction: [f32; 3]) -> String {
    /// The sine of 22.5 degrees.
    const LEAST_SHARE: f32 = 0.38;
    let parts = direction.into_iter().zip(['X', 'Y', 'Z']).filter(|(along, _)| along.abs() > LEAST_SHARE);
    parts.flat_map(|(along, axis)| [if along < 0.0 { '-' } else { '+' }, axis]).collect()
}

fn hierarchy(out: &mut dyn Write, nodes: &[NodeReport]) -> io::Result<()> {
    let (mut children, mut roots) = (vec![Vec::new(); nodes.len()], Vec::new());
    for node in nodes.iter().rev() {
        match node.parent {
            Some(parent) => children[parent].push(node),
            None => roots.push(node),
        }
    }
    let mut pending: Vec<_> = roots.into_iter().map(|node| (node, 0)).collect();
    while let Some((NodeReport { node, name, morph_targets, last_level, .. }, depth)) = pending.pop() {
        let name = console::one_line(name);
        let morphs = if *morph_targets > 0 { format!(" ({morph_targets} morph targets)") } else { String::new() };
        let level =
            if last_level + 1 < Rig::MAX_LEVELS { format!(" (up to level {last_level})") } else { String::new() };
        writeln!(out, "{node:4} {:indent$}{name}{morphs}{level}", "", indent = 2 * usize::min(depth, 40))?;
        pending.extend(children[*node].iter().map(|&child| (child, depth + 1)));
    }
    Ok(())
}
