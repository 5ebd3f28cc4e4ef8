//! `throng pack`

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Serialize;
use throng::import::Asset;
use throng::{BankOptions, Character, Clip, Compressed, Compression, ErrorKind, Pack, Place, Preparation};

use crate::files::{self, Cast, Files, Meshes};
use crate::{Result, console, play};

/// What every pack file starts with.
const PACK_START: &[u8] = b"\x89THRONG";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// The pack file to write, such as knight.throng
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Compress, moving no point near a node by more than this: 0.0001 is 0.1 mm if the rig is in metres [default: the document's, or else exact]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tolerance: Option<f32>,
    /// How far from each node those points are [default: 0.03 for a rig of 1.8, and in proportion for others]
    #[arg(long, value_name = "X", allow_negative_numbers = true, requires = "tolerance")]
    shell: Option<f32>,
    /// Pack only this clip of the first character: an index, a name with * for any text, or FILE:NAME; give it again for more
    #[arg(long, value_name = "C")]
    clip: Vec<String>,
    /// Set every clip's mode of root motion: None, CenterOnlyPosition, CenterOnlyRotation or Center
    #[arg(long, value_name = "MODE", value_enum, ignore_case = true)]
    in_place: Option<play::InPlaceMode>,
    /// Leave out the meshes and their images, as for a server
    #[arg(long)]
    no_meshes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    output: String,
    /// The first character's.
    tolerance: Option<f32>,
    shell: Option<f32>,
    rigs: Vec<RigReport>,
    clips: Vec<ClipReport>,
    file_bytes: usize,
    bank_bytes: usize,
    /// Of a bank of the same clips as they were.
    exact_bank_bytes: usize,
    max_error: f32,
}

#[derive(Serialize)]
struct RigReport {
    name: String,
    nodes: usize,
    joints: usize,
    meshes: usize,
    triangles: usize,
    tolerance: Option<f32>,
    shell: Option<f32>,
}

#[derive(Serialize)]
struct ClipReport {
    rig: usize,
    name: String,
    /// What it adds to a bank of its own.
    bytes: usize,
    exact_bytes: usize,
    /// If it was compressed.
    worst: Option<Worst>,
}

#[derive(Serialize)]
struct Worst {
    error: f32,
    node: usize,
    name: String,
    time: f32,
}

impl Arguments {
    fn compression(&self) -> throng::Result<Option<Compression>> {
        let Some(compression) = self.tolerance.map(Compression::new).transpose()? else { return Ok(None) };
        self.shell.map_or(Ok(compression), |shell| compression.with_shell(shell)).map(Some)
    }

    /// The characters to pack, with just the clips that are wanted.
    fn assets(&self) -> Result<Vec<Asset>> {
        let Cast { mut assets, chosen } = self.files.load_all(Meshes::Wanted)?;
        if self.files.picks_one() {
            assets = vec![assets.swap_remove(chosen)];
        }
        assets.iter().for_each(|asset| files::show(asset.warnings()));
        if !self.clip.is_empty() {
            let wanted = self.files.clips(&assets[0], &self.clip)?;
            self.files.named(assets[0].keep_clips(&wanted))?;
        }
        for (index, asset) in assets.iter().enumerate() {
            let is_unbound = |fault: &&throng::Error| fault.kind() == ErrorKind::UnboundClip;
            if let Some(fault) = asset.clips().iter().filter_map(Clip::fault).find(is_unbound) {
                return self.of(asset, Err(fault.clone()));
            }
            let name = asset.name();
            if !name.is_empty() && assets[..index].iter().any(|earlier| earlier.name() == name) {
                return Err(
                    format!("two characters are named {name:?}; give one another \"name\" in its document").into()
                );
            }
        }
        Ok(assets)
    }

    /// Puts the name of a character's file in front of an error.
    fn of<T>(&self, asset: &Asset, result: throng::Result<T>) -> Result<T> {
        let is_given = |path: &&Path| self.files.paths.iter().any(|given| given == path);
        match asset.files().find(is_given) {
            Some(path) => Ok(result.map_err(|error| error.within(Place::File(path.into())))?),
            None => self.files.named(result),
        }
    }

    /// A slip of the hand must cost no file but an earlier pack that can be made again.
    fn check_output<'a>(&self, mut inputs: impl Iterator<Item = &'a Path>) -> Result {
        let (Ok(output), name) = (self.output.canonicalize(), self.output.display()) else { return Ok(()) };
        if inputs.any(|path| path.canonicalize().is_ok_and(|path| path == output)) {
            return Err(format!("{name}: the output would replace this input").into());
        }
        if !PACK_START.starts_with(&start_of(&output)?) {
            return Err(format!("{name}: the output would replace this file, which is not a pack").into());
        }
        Ok(())
    }

    /// With no input it packs the mannequin, which is more likely a forgotten file than a wish to replace a character.
    fn check_mannequin_replaces_nothing(&self, bytes: &[u8]) -> Result {
        let is_mannequin = self.files.paths.is_empty();
        if is_mannequin && !start_of(&self.output)?.is_empty() && std::fs::read(&self.output)? != bytes {
            let name = self.output.display();
            return Err(format!(
                "{name}: with no input, the mannequin would replace this pack; give a FILE, or delete it"
            )
            .into());
        }
        Ok(())
    }
}

/// As many of a file's first bytes as tell a pack. Anything but a plain file has none.
fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(PACK_START.len() as u64).read_to_end(&mut start)?;
    }
    Ok(start)
}

/// One character as it is to be stored.
struct Prepared {
    shipped: Character,
    /// The same with its clips as they were.
    exact: Character,
    compression: Option<Compression>,
    /// By clip.
    worsts: Vec<Option<Worst>>,
}

impl Prepared {
    fn new(asset: &Asset, arguments: &Arguments) -> throng::Result<Self> {
        // Files that no document describes keep their rig's levels, since a renderer must know of any that are added.
        let mut preparation = asset.preparation().unwrap_or_default();
        preparation.adds_levels &= asset.preparation().is_some();
        preparation.adds_mesh_levels &= !arguments.no_meshes;
        // It is compressed apart, so that the report can compare it with the exact one.
        let of_the_document = preparation.compression.take();
        let compression = arguments.compression()?.or(of_the_document);

        let mut character = asset.character();
        if let Some(mode) = arguments.in_place {
            character.clips = character.clips.into_iter().map(|clip| clip.with_in_place(mode.into())).collect();
        }
        let mut exact = character.prepare(&preparation)?;
        if arguments.no_meshes {
            exact.meshes.clear();
        }

        let progress = console::progress(exact.clips.len());
        let worsts = Vec::from_iter(exact.clips.iter().map(|_| OnceLock::new()));
        let note = |index: usize, compressed: &Compressed| {
            let (error, node, time) = (compressed.error(), compressed.worst_node(), compressed.worst_time());
            let name = exact.rig.nodes().get(node).map_or("", |node| node.name()).into();
            worsts[index].get_or_init(|| Worst { error, node, name, time });
            progress.set_message(console::one_line(compressed.clip().name()));
            progress.inc(1);
        };
        let mut only_compress = Preparation::new();
        (only_compress.adds_levels, only_compress.adds_mesh_levels) = (false, false);
        only_compress.compression = compression;
        let shipped = exact.prepare_with_progress(&only_compress, note)?;
        progress.finish_and_clear();
        Ok(Self { shipped, exact, compression, worsts: worsts.into_iter().map(OnceLock::into_inner).collect() })
    }

    fn rig_report(&self) -> RigReport {
        let Character { name, rig, meshes, .. } = &self.shipped;
        RigReport {
            name: name.clone(),
            nodes: rig.nodes().len(),
            joints: rig.joint_count(),
            meshes: meshes.len(),
            triangles: meshes.iter().map(|mesh| mesh.triangles.len()).sum(),
            tolerance: self.compression.map(|compression| compression.tolerance()),
            shell: self.compression.map(|compression| compression.shell_for(rig)),
        }
    }

    fn clip_reports(self, rig: usize) -> throng::Result<Vec<ClipReport>> {
        let bank_bytes = |clips: &[Clip]| {
            files::bank_of(&self.shipped.rig, clips, BankOptions::default()).map(|bank| bank.size_in_bytes())
        };
        let rig_bytes = bank_bytes(&[])?;
        let own_bytes = |clip| bank_bytes(std::slice::from_ref(clip)).map(|bytes| bytes - rig_bytes);
        let report = |((clip, exact), worst)| {
            Ok(ClipReport {
                rig,
                name: Clip::name(clip).into(),
                bytes: own_bytes(clip)?,
                exact_bytes: own_bytes(exact)?,
                worst,
            })
        };
        self.shipped.clips.iter().zip(&self.exact.clips).zip(self.worsts).map(report).collect()
    }

    fn warn(&self) {
        let Some(compression) = self.compression else { return };
        if self.worsts.iter().flatten().any(|worst| worst.error > compression.tolerance()) {
            console::note(
                "warning: f32 arithmetic alone is past this tolerance in some clips, so their tracks were kept exact",
            );
        }
        if compression.tolerance() > compression.shell_for(&self.shipped.rig) {
            console::note(
                "warning: the tolerance is larger than the shell; both are in the rig's own units, and not millimetres",
            );
        }
        if self.exact.clips.iter().any(Clip::is_compressed) {
            console::note(
                "note: clips that were compressed already are kept as they are, since a second time would add error",
            );
        }
    }
}

pub fn run(arguments: &Arguments) -> Result {
    arguments.compression()?;
    arguments.check_output(arguments.files.paths.iter().map(PathBuf::as_path))?;
    let assets = arguments.assets()?;
    arguments.check_output(assets.iter().flat_map(Asset::files))?;

    let (mut pack, mut exact, mut rigs, mut clips) = (Pack::new(), Pack::new(), Vec::new(), Vec::new());
    for (rig, asset) in assets.iter().enumerate() {
        let prepared = arguments.of(asset, Prepared::new(asset, arguments))?;
        arguments.of(asset, pack.add_character(&prepared.shipped).and(exact.add_character(&prepared.exact)))?;
        prepared.warn();
        rigs.push(prepared.rig_report());
        clips.extend(arguments.of(asset, prepared.clip_reports(rig))?);
    }
    let bytes = pack.to_bytes()?;
    arguments.check_mannequin_replaces_nothing(&bytes)?;
    let report = Report {
        output: arguments.output.display().to_string(),
        tolerance: rigs[0].tolerance,
        shell: rigs[0].shell,
        file_bytes: bytes.len(),
        bank_bytes: arguments.files.named(pack.bank())?.size_in_bytes(),
        exact_bank_bytes: arguments.files.named(exact.bank())?.size_in_bytes(),
        max_error: clips.iter().filter_map(|clip| Some(clip.worst.as_ref()?.error)).fold(0.0, f32::max),
        rigs,
        clips,
    };
    pack.save(&arguments.output)?;
    console::report(&report, arguments.json, text)
}

fn text(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let width = report.clips.iter().map(|clip| clip.name.chars().count()).fold(4, usize::max).min(40);
    for (rig, RigReport { name, nodes, joints, meshes, triangles, tolerance, shell }) in report.rigs.iter().enumerate()
    {
        writeln!(out, "rig {rig} {name:?}: {nodes} nodes, {joints} joints, {meshes} meshes, {triangles} triangles")?;
        let errors = if tolerance.is_some() { "  worst error      at  node" } else { "" };
        writeln!(out, "     {:width$}  exact bytes  packed bytes{errors}", "name")?;
        let clips = || report.clips.iter().filter(|clip| clip.rig == rig);
        for (index, ClipReport { name, bytes, exact_bytes, worst, .. }) in clips().enumerate() {
            write!(out, "{index:4} {:width$} {exact_bytes:12} {bytes:13}", console::one_line(name))?;
            if let Some(Worst { error, node, name, time }) = worst {
                write!(out, " {error:12.3e} {time:7.3}  {node} {name:?}")?;
            }
            writeln!(out)?;
        }
        if let Some((tolerance, shell)) = tolerance.zip(*shell) {
            let worst = clips().filter_map(|clip| Some(clip.worst.as_ref()?.error)).fold(0.0, f32::max);
            writeln!(out, "the worst error is {worst:.3e}, of {tolerance:e} allowed within {shell} of each node")?;
        }
        writeln!(out)?;
    }
    let Report { output, file_bytes, bank_bytes, exact_bank_bytes, .. } = report;
    writeln!(out, "wrote {output}: {file_bytes} bytes, and {bank_bytes} as a bank")?;
    if report.rigs.iter().any(|rig| rig.tolerance.is_some()) {
        writeln!(out, "exact clips take {exact_bank_bytes} as a bank")?;
    }
    Ok(())
}
