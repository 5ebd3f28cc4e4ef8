//! `throng pack`

mod inputs;

use std::io::{self, Write};
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;
use throng::import::Asset;
use throng::{BankOptions, Clip, Compression, ErrorKind, InPlace, Rig, RigId};

use self::inputs::{InputPacks, PACK_START};
use crate::files::{self, Files, RIG};
use crate::{Result, console, play};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// The pack file to write, such as knight.throng
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Compress, moving no point near a node by more than this: 0.0001 is 0.1 mm if the rig is in metres [default: exact]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tolerance: Option<f32>,
    /// How far from each node those points are [default: 0.03 for a rig of 1.8, and in proportion for others]
    #[arg(long, value_name = "X", allow_negative_numbers = true, requires = "tolerance")]
    shell: Option<f32>,
    /// Pack only this clip, by name or index; give it again for more. A pack's further rigs keep all of theirs
    #[arg(long, value_name = "C")]
    clip: Vec<String>,
    /// Set every clip's mode of root motion: None, CenterOnlyPosition, CenterOnlyRotation or Center
    #[arg(long, value_name = "MODE", value_enum, ignore_case = true)]
    in_place: Option<play::InPlaceMode>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    output: String,
    tolerance: Option<f32>,
    shell: Option<f32>,
    clips: Vec<ClipReport>,
    file_bytes: usize,
    bank_bytes: usize,
    /// Of a bank of the same clips as they were.
    exact_bank_bytes: usize,
    max_error: f32,
}

#[derive(Serialize)]
struct ClipReport {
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

    /// The clips to pack, each with its rig and its mode of root motion.
    fn chosen(&self, asset: &Asset, packs: &InputPacks, further: Vec<(RigId, Clip)>) -> Result<Vec<(RigId, Clip)>> {
        let by_name = |wanted: &String| Ok(&asset.clips()[self.files.clip(asset, wanted)?.raw() as usize]);
        let own = match self.clip.is_empty() {
            true => asset.clips().iter().collect(),
            false => self.clip.iter().map(by_name).collect::<Result<Vec<_>>>()?,
        };
        let is_unbound = |fault: &&throng::Error| fault.kind() == ErrorKind::UnboundClip;
        if let Some(fault) = own.iter().filter_map(|clip| clip.fault()).find(is_unbound) {
            return self.files.named(Err(fault.clone()));
        }
        let clips = own.into_iter().map(|clip| (RIG, clip.clone())).chain(further).collect();
        let clips = inputs::in_order_of(&packs.owners_in_first(&self.files.paths), clips);
        let in_mode = |(rig, clip): (RigId, Clip)| {
            let mode = self.in_place.map_or(clip.in_place(), InPlace::from);
            (rig, clip.with_in_place(mode))
        };
        Ok(clips.into_iter().map(in_mode).collect())
    }

    /// A slip of the hand must cost no file but an earlier pack that can be made again.
    fn check_output(&self) -> Result {
        let (Ok(output), name) = (self.output.canonicalize(), self.output.display()) else { return Ok(()) };
        if self.files.paths.iter().any(|path| path.canonicalize().is_ok_and(|path| path == output)) {
            return Err(format!("{name}: the output would replace this input").into());
        }
        if !PACK_START.starts_with(&inputs::start_of(&output)?) {
            return Err(format!("{name}: the output would replace this file, which is not a pack").into());
        }
        Ok(())
    }

    /// With no input it packs the mannequin, which is more likely a forgotten file than a wish to replace a character.
    fn check_mannequin_replaces_nothing(&self, bytes: &[u8]) -> Result {
        let is_mannequin = self.files.paths.is_empty();
        if is_mannequin && !inputs::start_of(&self.output)?.is_empty() && std::fs::read(&self.output)? != bytes {
            let name = self.output.display();
            return Err(format!(
                "{name}: with no input, the mannequin would replace this pack; give a FILE, or delete it"
            )
            .into());
        }
        Ok(())
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let (files, compression) = (&arguments.files, arguments.compression()?);
    arguments.check_output()?;
    let asset = files.load_with(&files.loader()?)?;
    let packs = InputPacks::open(&files.paths)?;
    files::show(&packs.warnings_that_hold(&asset));
    let rig = asset.rig();
    let (mut pack, further_clips) = packs.rigs_and_masks(rig)?;
    let originals = arguments.chosen(&asset, &packs, further_clips)?;

    let progress = console::progress(originals.len());
    let prepare_one = |(id, original): &(RigId, Clip)| {
        progress.set_message(console::one_line(original.name()));
        let prepared = prepare(compression, &pack.rigs()[id.raw() as usize], original);
        progress.inc(1);
        prepared
    };
    let prepared: Vec<throng::Result<_>> = originals.par_iter().map(prepare_one).collect();
    progress.finish_and_clear();
    let (clips, reports): (Vec<_>, Vec<_>) = files.named(prepared.into_iter().collect())?;

    let mut exact = pack.clone();
    for ((id, original), clip) in originals.iter().zip(&clips) {
        files.named(pack.add_clip(*id, clip).and(exact.add_clip(*id, original)))?;
    }
    let bytes = pack.to_bytes()?;
    arguments.check_mannequin_replaces_nothing(&bytes)?;
    let errors = reports.iter().filter_map(|clip| Some(clip.worst.as_ref()?.error));
    let report = Report {
        output: arguments.output.display().to_string(),
        tolerance: arguments.tolerance,
        shell: compression.map(|compression| compression.shell_for(rig)),
        file_bytes: bytes.len(),
        bank_bytes: files.named(pack.bank())?.size_in_bytes(),
        exact_bank_bytes: files.named(exact.bank())?.size_in_bytes(),
        max_error: errors.fold(0.0, f32::max),
        clips: reports,
    };
    pack.save(&arguments.output)?;
    if arguments.tolerance.is_some_and(|tolerance| report.max_error > tolerance) {
        console::note(
            "warning: f32 arithmetic alone is past this tolerance in some clips, so their tracks were kept exact",
        );
    }
    if report.tolerance > report.shell {
        console::note(
            "warning: the tolerance is larger than the shell; both are in the rig's own units, and not millimetres",
        );
    }
    if compression.is_some() && originals.iter().any(|(_, clip)| clip.is_compressed()) {
        console::note(
            "note: clips that were compressed already are kept as they are, since a second time would add error",
        );
    }
    console::report(&report, arguments.json, text)
}

/// The clip as it is to be stored, and its report.
fn prepare(compression: Option<Compression>, rig: &Rig, original: &Clip) -> throng::Result<(Clip, ClipReport)> {
    let (clip, worst) = compress(compression, rig, original)?;
    let bank_bytes =
        |clips: &[Clip]| files::bank_of(rig, clips, BankOptions::default()).map(|bank| bank.size_in_bytes());
    let rig_bytes = bank_bytes(&[])?;
    let own_bytes = |clip| bank_bytes(std::slice::from_ref(clip)).map(|bytes| bytes - rig_bytes);
    let report =
        ClipReport { name: clip.name().into(), bytes: own_bytes(&clip)?, exact_bytes: own_bytes(original)?, worst };
    Ok((clip, report))
}

/// A faulty clip is stored as it is, so that the others keep their indices.
fn compress(compression: Option<Compression>, rig: &Rig, clip: &Clip) -> throng::Result<(Clip, Option<Worst>)> {
    let Some(compression) = compression.filter(|_| clip.fault().is_none() && !clip.is_compressed()) else {
        return Ok((clip.clone(), None));
    };
    let compressed = compression.compress(rig, clip)?;
    let (error, node, time) = (compressed.error(), compressed.worst_node(), compressed.worst_time());
    let name = rig.nodes().get(node).map_or("", |node| node.name()).into();
    Ok((compressed.into_clip(), Some(Worst { error, node, name, time })))
}

fn text(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let width = report.clips.iter().map(|clip| clip.name.chars().count()).fold(4, usize::max).min(40);
    let errors = if report.tolerance.is_some() { "  worst error      at  node" } else { "" };
    writeln!(out, "     {:width$}  exact bytes  packed bytes{errors}", "name")?;
    for (index, ClipReport { name, bytes, exact_bytes, worst }) in report.clips.iter().enumerate() {
        write!(out, "{index:4} {:width$} {exact_bytes:12} {bytes:13}", console::one_line(name))?;
        if let Some(Worst { error, node, name, time }) = worst {
            write!(out, " {error:12.3e} {time:7.3}  {node} {name:?}")?;
        }
        writeln!(out)?;
    }
    let Report { output, file_bytes, bank_bytes, exact_bank_bytes, max_error, .. } = report;
    writeln!(out, "\nwrote {output}: {file_bytes} bytes, and {bank_bytes} as a bank")?;
    if let Some((tolerance, shell)) = report.tolerance.zip(report.shell) {
        writeln!(out, "exact clips take {exact_bank_bytes} as a bank")?;
        writeln!(out, "the worst error is {max_error:.3e}, of {tolerance:e} allowed within {shell} of each node")?;
    }
    Ok(())
}
