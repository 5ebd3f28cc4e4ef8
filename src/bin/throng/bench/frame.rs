//! `throng bench --frame`: whole frames of a field of characters, with and without levels of detail.

use std::io::{self, Write};
use std::time::Duration;

use crate::viewer::{Camera, Figure, Renderer, Show, Stage, describe};
use serde::Serialize;
use throng::glam::Vec3;
use throng::mesh::MeshLevel;
use throng::wgpu_31::{Headless, wgpu};
use wgpu::util::DrawIndexedIndirectArgs;

use super::timing::{self, Timing};
use super::{Arguments, report};
use crate::files::Meshes;
use crate::{Result, console, levels};

const DEFAULT_INSTANCES: u32 = 2000;
const PICTURE: [u32; 2] = [1920, 1080];
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// The camera's height and its distance from the field, in heights of the character.
const EYE_HEIGHT: f32 = 0.95;
const STANDS_BACK: f32 = 2.0;
/// `frame-whole` is only counted if one frame could take longer than this. On hardware that would trip a driver's watchdog.
const LONGEST_FRAME: Duration = Duration::from_secs(2);
const LONGEST_IN_SOFTWARE: Duration = Duration::from_secs(300);
/// Each row's name, and the level that it is held to.
const ROWS: [(&str, Option<MeshLevel>); 2] = [("frame", None), ("frame-whole", Some(MeshLevel::Whole))];

#[derive(Serialize)]
struct Report {
    /// The first of those measured; each result has its own.
    instances: usize,
    joints: usize,
    character: String,
    width: u32,
    height: u32,
    machine: String,
    version: &'static str,
    device: String,
    results: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    adapter: String,
    instances: usize,
    #[serde(flatten)]
    timing: Option<Timing>,
    clock: &'static str,
    /// How many the camera or the shadows' view sees.
    visible: u32,
    /// Those that the camera draws. The shadows take about as many again.
    triangles: u64,
}

pub fn run(arguments: &Arguments) -> Result {
    let (files, asset) = (&arguments.files, arguments.files.load_with(Meshes::Wanted)?);
    if asset.rig().nodes().is_empty() {
        return Err(format!("{}: it has no nodes to draw; give a character first", files.name()).into());
    }
    let (rig, meshes) = levels::rig_and_meshes(files, &asset)?;
    let clips = Vec::from_iter(asset.clips().iter().filter(|clip| clip.fault().is_none()).cloned());
    let mut figure = files.named(Figure::new(&rig, &clips, meshes, false))?;
    let gpu = Headless::with_adapter_limits()?;
    if gpu.is_software() {
        console::note("note: the adapter is a software driver, so the times say nothing of a GPU's speed");
    }

    let counts = if arguments.instances.is_empty() { &[DEFAULT_INSTANCES] } else { &arguments.instances[..] };
    let mut results = Vec::new();
    for &count in counts {
        results.extend(measure(&gpu, &mut figure, count as usize)?);
    }
    let report = Report {
        instances: counts[0] as usize,
        joints: rig.joint_count(),
        character: files.name(),
        width: PICTURE[0],
        height: PICTURE[1],
        machine: report::machine(),
        version: env!("CARGO_PKG_VERSION"),
        device: report::device(&gpu),
        results,
    };
    console::report(&report, arguments.json, text)
}

fn measure(gpu: &Headless, figure: &mut Figure, count: usize) -> Result<Vec<Row>> {
    let target = gpu.device().create_texture(&describe(PICTURE, FORMAT, wgpu::TextureUsages::RENDER_ATTACHMENT));
    let mut fields = Vec::new();
    for (_, level) in ROWS {
        figure.level = level;
        fields.push(Field::new(gpu, figure, count)?);
    }
    let progress = console::progress(1);
    progress.set_message(format!("{count} instances"));
    let mut rows = Vec::new();
    for ((name, _), field) in ROWS.into_iter().zip(&mut fields) {
        let (visible, triangles) = field.count(gpu, &target)?;
        let adapter = gpu.adapter();
        rows.push(Row { name, adapter, instances: count, timing: None, clock: "wall", visible, triangles });
    }

    // The first frame compiles the shaders, and the second is what whole meshes are reckoned from.
    fields[0].frame(gpu, &target)?;
    let trial = timing::by_wall_clock(|| fields[0].frame(gpu, &target))?;
    let reckoned = trial.mul_f64(rows[1].triangles as f64 / rows[0].triangles.max(1) as f64);
    let is_too_long = reckoned > if gpu.is_software() { LONGEST_IN_SOFTWARE } else { LONGEST_FRAME };
    let timed = if is_too_long { 1 } else { ROWS.len() };
    for field in &mut fields[1..timed] {
        field.frame(gpu, &target)?;
    }
    let timings = timing::in_turn_or_once(timed, |row| timing::by_wall_clock(|| fields[row].frame(gpu, &target)))?;
    progress.finish_and_clear();
    if is_too_long {
        console::note(format!("note: frame-whole is not timed for {count}, since a frame could take {reckoned:.0?}"));
    }
    for (row, timing) in rows.iter_mut().zip(timings) {
        row.timing = Some(timing);
    }
    Ok(rows)
}

/// The viewer's crowd, seen from the middle of one side.
struct Field {
    show: Show,
    camera: Camera,
    renderer: Renderer,
}

impl Field {
    fn new(gpu: &Headless, figure: &Figure, count: usize) -> Result<Self> {
        let (stage, _) = Stage::new(figure, count)?;
        let (feet, height) = (figure.body.min[1], figure.body.max[1] - figure.body.min[1]);
        let eye = Vec3::new(0.0, feet + EYE_HEIGHT * height, 0.5 * stage.width + STANDS_BACK * figure.size());
        let (camera, show) = (Camera::standing(eye, eye.z), Show::Crowd(stage.into()));
        Ok(Self { renderer: Renderer::new(gpu.device(), gpu.queue(), FORMAT, figure, &show)?, show, camera })
    }

    /// Plays, culls, samples and draws, and waits until the picture is done.
    fn frame(&mut self, gpu: &Headless, target: &wgpu::Texture) -> Result {
        if let Show::Crowd(stage) = &mut self.show {
            stage.advance(STEP)?;
        }
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        self.renderer.record(&mut encoder, &mut self.show, &self.camera, target, None)?;
        gpu.queue().submit([encoder.finish()]);
        gpu.device().poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    /// How many are visible, and the triangles of their bodies. Nothing is drawn.
    fn count(&mut self, gpu: &Headless, target: &wgpu::Texture) -> Result<(u32, u64)> {
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        self.renderer.record_sampling(&mut encoder, &mut self.show, &self.camera, target, None)?;
        gpu.queue().submit([encoder.finish()]);
        let mut indices = 0;
        for arguments in self.renderer.body_draws()? {
            let draw = gpu.read::<DrawIndexedIndirectArgs>(arguments)?[0];
            indices += u64::from(draw.index_count) * u64::from(draw.instance_count);
        }
        Ok((gpu.read::<u32>(self.renderer.visible_count().slice(..))?[0], indices / 3))
    }
}

fn text(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let Report { version, character, width, height, machine, device, .. } = report;
    writeln!(out, "throng {version}, {character}: {width} by {height} pixels\nmachine: {machine}\ndevice: {device}")?;
    for rows in report.results.chunks(ROWS.len()) {
        let title = format!("{} instances", rows[0].instances);
        writeln!(out, "\n{title:20} ms a frame           (10% to 90%)  visible    triangles")?;
        for Row { name, timing, visible, triangles, .. } in rows {
            let (median, spread) = timing.map_or(("not timed".into(), String::new()), |timing| {
                (format!("{:.3}", timing.ms_per_frame), format!("({:.3} to {:.3})", timing.ms_low, timing.ms_high))
            });
            writeln!(out, "{name:20} {median:>10} {spread:>22} {visible:8} {triangles:12}")?;
        }
    }
    Ok(())
}
