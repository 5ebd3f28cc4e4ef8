//! `throng pack`

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;
use throng::import::Asset;
use throng::{BankOptions, Clip, Compression, ErrorKind, InPlace, Rig, Track};

use crate::files::{self, Files};
use crate::{Result, console, levels, play};

/// What every pack file starts with.
const PACK_START: &[u8] = b"\x89THRONG";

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
    /// Pack only this clip, by name or index; give it again for more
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

    fn chosen(&self, asset: &Asset) -> Result<Vec<Clip>> {
        let by_name = |wanted: &String| Ok(&asset.clips()[self.files.clip(asset, wanted)?.raw() as usize]);
        let clips = match self.clip.is_empty() {
            true => asset.clips().iter().collect(),
            false => self.clip.iter().map(by_name).collect::<Result<Vec<_>>>()?,
        };
        Ok(clips
            .into_iter()
            .map(|clip| clip.clone().with_in_place(self.in_place.map_or(clip.in_place(), InPlace::from)))
            .collect())
    }

    /// A slip of the hand must cost no file but an earlier pack that can be made again.
    fn check_output(&self) -> Result {
        let (Ok(output), name) = (self.output.canonicalize(), self.output.display()) else { return Ok(()) };
        if self.files.paths.iter().any(|path| path.canonicalize().is_ok_and(|path| path == output)) {
            return Err(format!("{name}: the output would replace this input").into());
        }
        let mut start = Vec::new();
        if output.is_file() {
            File::open(&output)?.take(PACK_START.len() as u64).read_to_end(&mut start)?;
        }
        if !PACK_START.starts_with(&start) {
            return Err(format!("{name}: the output would replace this file, which is not a pack").into());
        }
        Ok(())
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let (files, compression) = (&arguments.files, arguments.compression()?);
    arguments.check_output()?;
    let asset = files.load()?;
    let (rig, originals) = (levels::with_boxes(files, asset.rig().clone())?, arguments.chosen(&asset)?);
    let is_unbound = |fault: &&throng::Error| fault.kind() == ErrorKind::UnboundClip;
    if let Some(fault) = originals.iter().filter_map(Clip::fault).find(is_unbound) {
        return files.named(Err(fault.clone()));
    }
    let bank_bytes =
        |clips: &[Clip]| files::bank_of(&rig, clips, BankOptions::default()).map(|bank| bank.size_in_bytes());
    let (rig_bytes, progress) = (files.named(bank_bytes(&[]))?, console::progress(originals.len()));
    let prepare = |original: &Clip| {
        progress.set_message(console::one_line(original.name()));
        let (clip, worst) = compress(compression, &rig, original)?;
        let own_bytes = |clip| bank_bytes(std::slice::from_ref(clip)).map(|bytes| bytes - rig_bytes);
        let report =
            ClipReport { name: clip.name().into(), bytes: own_bytes(&clip)?, exact_bytes: own_bytes(original)?, worst };
        progress.inc(1);
        Ok((clip, report))
    };
    let prepared: Vec<throng::Result<_>> = originals.par_iter().map(prepare).collect();
    progress.finish_and_clear();
    let (clips, reports): (Vec<_>, Vec<_>) = files.named(prepared.into_iter().collect())?;

    let pack = files.named(files::pack_of(&rig, &clips))?;
    let errors = reports.iter().filter_map(|clip| Some(clip.worst.as_ref()?.error));
    let report = Report {
        output: arguments.output.display().to_string(),
        tolerance: arguments.tolerance,
        shell: compression.map(|compression| compression.shell_for(&rig)),
        file_bytes: pack.to_bytes()?.len(),
        bank_bytes: files.named(pack.bank())?.size_in_bytes(),
        exact_bank_bytes: files.named(bank_bytes(&originals))?,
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
    if compression.is_some() && originals.iter().any(is_compressed) {
        console::note(
            "note: clips that were compressed already are kept as they are, since a second time would add error",
        );
    }
    console::report(&report, arguments.json, text)
}

fn is_compressed(clip: &Clip) -> bool {
    clip.tracks().iter().any(Track::is_compressed)
}

/// A faulty clip keeps its place, so that the others keep their indices.
fn compress(compression: Option<Compression>, rig: &Rig, clip: &Clip) -> throng::Result<(Clip, Option<Worst>)> {
    let Some(compression) = compression.filter(|_| clip.fault().is_none() && !is_compressed(clip)) else {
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
