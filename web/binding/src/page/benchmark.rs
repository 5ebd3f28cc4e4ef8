//! Every shape of the kernel beside the floor, which only writes the same bytes.
//!
//! It always uses the mannequin, so that reports can be compared. Browsers blur their timestamps, so a time is that of a
//! batch of frames by the page's clock, less that of an empty batch. Contenders take turns, and each shape's palettes are
//! checked against the CPU's.

use throng::wgpu_31::{Headless, Job, Shape, wgpu};
use throng::{Bank, Input, Instance, Layer, Matrix3x4, Output, Poses, RigId, cpu, mannequin};
use wasm_bindgen::prelude::*;
use web_sys::js_sys::Function;

use super::report::{Report, tell};
use crate::Result;

/// The crowd grows by this factor from the least to the most, until a frame takes long enough.
const GROWTH: usize = 10;
const LEAST_INSTANCES: usize = 100;
const MOST_INSTANCES: usize = 100_000;
const LONG_FRAME_MS: f64 = 20.0;
const BATCH_MS: f64 = 100.0;
const MOST_FRAMES: usize = 256;
const ROUNDS: usize = 5;
const CHECKED: usize = 64;
/// Far above rounding, and far below any real fault.
const ALLOWED_ERROR: f32 = 2e-4;

/// The floor's workgroups write this many bytes each, and stand in rows of this many.
const FLOOR_BYTES: u64 = 16 << 10;
const FLOOR_ROW: u32 = 1024;

#[wasm_bindgen]
pub async fn benchmark(progress: Function) -> Result<Report> {
    let bench = Bench::new().await?;
    tell(&progress, 0.0, "choosing the crowd's size").await;
    let count = bench.choose_count().await?;
    let joints = bench.bank.slot_size().joints;
    let mut lines = vec![format!("{count} mannequins of {joints} joints; milliseconds a frame, by the page's clock")];
    let mut verdict = String::new();
    for clips in [1, 2] {
        let (instances, layers) = bench.records(count, clips)?;
        let input = Input::new(&instances).with_layers(&layers);
        let mut contenders = Vec::new();
        for (done, &shape) in Shape::ALL.iter().enumerate() {
            let share = ((clips - 1) as f32 + done as f32 / (Shape::ALL.len() + 1) as f32) / 2.0;
            tell(&progress, share, &format!("the {} kernel", shape.name())).await;
            let job = bench.job(input, Some(shape))?;
            if !bench.is_right(&job, input).await? {
                let verdict = format!("The {} kernel gave wrong poses; please run conformance", shape.name());
                return Ok(Report::new(false, verdict, &bench.gpu.adapter(), &lines));
            }
            contenders.push(job);
        }
        tell(&progress, (clips as f32 - 0.25) / 2.0, "timing").await;
        let (times, floor) = bench.race(&contenders).await?;

        lines.push(if clips == 1 { "One clip each".into() } else { "Two clips each".to_string() });
        let named = Shape::ALL.iter().map(|shape| shape.name()).zip(times);
        lines.extend(named.clone().map(|(name, ms)| format!("  {name:12}{ms:10.3}{:8.1}x the floor", ms / floor)));
        lines.push(format!("  {:12}{floor:10.3}", "floor"));
        if let Some((name, ms)) = named.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| clips == 1) {
            let ratio = ms / floor;
            verdict = format!("{count} characters take {ms:.2} ms in the fastest shape, {name}: {ratio:.1}x the floor");
        }
    }
    if bench.gpu.is_software() {
        verdict += ". This is a software adapter, which says nothing of a GPU";
    }
    Ok(Report::new(true, verdict, &bench.gpu.adapter(), &lines))
}

type Record<'a> = Box<dyn Fn(&mut wgpu::ComputePass) + 'a>;

struct Bench {
    gpu: Headless,
    bank: Bank,
    rig: RigId,
    /// Reading this waits for all that was submitted.
    fence: wgpu::Buffer,
}

impl Bench {
    async fn new() -> Result<Self> {
        let (gpu, mut bank) = (Headless::new_async().await?, Bank::builder());
        let rig = bank.add_rig(&mannequin::rig())?;
        mannequin::clips().iter().try_for_each(|clip| bank.add_clip(rig, clip).map(drop))?;
        let usage = wgpu::BufferUsages::COPY_SRC;
        let fence = gpu.device().create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 4,
            usage,
            mapped_at_creation: false,
        });
        Ok(Self { gpu, bank: bank.build()?, rig, fence })
    }

    /// Instances that each blend so many random clips, at random times.
    fn records(&self, count: usize, clips: usize) -> Result<(Vec<Instance>, Vec<Layer>)> {
        let (ids, mut random) = (Vec::from_iter(self.bank.clips()), fastrand::Rng::with_seed(1));
        let mut any_layer = || -> Result<Layer> {
            let clip = ids[random.usize(..ids.len())];
            Ok(Layer::blend(clip, random.f32() * self.bank.clip(clip)?.duration(), 0.1 + 0.8 * random.f32()))
        };
        let (mut instances, mut layers) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let (base, first) = (any_layer()?, layers.len());
            for _ in 1..clips {
                layers.push(any_layer()?);
            }
            instances.push(Instance::new(self.rig, base.clip(), base.time()).with_layers(first..layers.len()));
        }
        Ok((instances, layers))
    }

    fn job(&self, input: Input, shape: Option<Shape>) -> Result<Job> {
        let builder = self.gpu.sampler(&self.bank)?.job(input.instances().len());
        let builder = builder.layers(input.layers().len()).output(Output::Palette);
        let mut job = shape.into_iter().fold(builder, |builder, shape| builder.shape(shape)).build()?;
        job.write(input)?;
        Ok(job)
    }

    async fn choose_count(&self) -> Result<usize> {
        let mut count = LEAST_INSTANCES;
        while count < MOST_INSTANCES {
            let job = self.job(Input::new(&self.records(count, 1)?.0), None)?;
            // The first frame compiles.
            self.batch_ms(&|pass| job.record_in(pass), 1).await?;
            let idle = self.batch_ms(&|_| {}, 0).await?;
            if self.batch_ms(&|pass| job.record_in(pass), 1).await? - idle > LONG_FRAME_MS {
                break;
            }
            count *= GROWTH;
        }
        Ok(count)
    }

    async fn is_right(&self, job: &Job, input: Input<'_>) -> Result<bool> {
        self.gpu.submit(|encoder| job.record(encoder));
        let mut expected = Poses::new(self.bank.slot_size(), &[Output::Palette], CHECKED)?;
        let first = Input::new(&input.instances()[..CHECKED]).with_layers(input.layers());
        cpu::Sampler::new(&self.bank).sample(first, &mut expected)?;
        let bytes = CHECKED * self.bank.slot_size().joints * size_of::<Matrix3x4>();
        let found = self.gpu.read_async::<f32>(job.page(Output::Palette, 0)?.slice(..bytes as u64)).await?;
        Ok(found.iter().zip(expected.numbers(Output::Palette)).all(|(a, b)| (a - b).abs() <= ALLOWED_ERROR))
    }

    /// The median time of a frame of each job, and of the floor.
    async fn race(&self, jobs: &[Job]) -> Result<(Vec<f64>, f64)> {
        let mut records: Vec<Record> = Vec::new();
        for job in jobs {
            records.push(Box::new(|pass| job.record_in(pass)));
        }
        records.push(self.floor(&jobs[0])?);

        let (mut frames, mut times) = (Vec::new(), vec![Vec::new(); records.len()]);
        for record in &records {
            self.batch_ms(record, 1).await?;
            let mut count = 1;
            while count < MOST_FRAMES && self.batch_ms(record, count).await? < BATCH_MS {
                count *= 2;
            }
            frames.push(count);
        }
        for _ in 0..ROUNDS {
            let idle = self.batch_ms(&|_| {}, 0).await?;
            for ((record, &count), times) in records.iter().zip(&frames).zip(&mut times) {
                let batch = self.batch_ms(record, count).await?;
                // An empty batch that was held up must not take away most of the time.
                times.push((batch - idle.min(batch / 2.0)) / count as f64);
            }
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let mut medians: Vec<_> = times.iter().map(|times| times[ROUNDS / 2]).collect();
        let floor = medians.pop().unwrap_or_default();
        Ok((medians, floor))
    }

    async fn batch_ms(&self, record: &dyn Fn(&mut wgpu::ComputePass), frames: usize) -> Result<f64> {
        let start = now();
        self.gpu
            .submit(|encoder| (0..frames).for_each(|_| record(&mut encoder.begin_compute_pass(&Default::default()))));
        self.gpu.read_async::<u32>(self.fence.slice(..)).await?;
        Ok(now() - start)
    }

    /// Fills a job's palette.
    fn floor(&self, job: &Job) -> Result<Record<'static>> {
        let device = self.gpu.device();
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("../../../../shaders/bench/floor.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let mut pages = Vec::new();
        for page in 0..job.layout().page_count() {
            let page = job.page(Output::Palette, page)?;
            let entries = &[wgpu::BindGroupEntry { binding: 0, resource: page.buffer().as_entire_binding() }];
            let layout = &pipeline.get_bind_group_layout(0);
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
            pages.push((group, page.size().div_ceil(FLOOR_BYTES) as u32));
        }
        Ok(Box::new(move |pass| {
            pass.set_pipeline(&pipeline);
            for (group, count) in &pages {
                pass.set_bind_group(0, group, &[]);
                pass.dispatch_workgroups(FLOOR_ROW.min(*count), count.div_ceil(FLOOR_ROW), 1);
            }
        }))
    }
}

/// The page's clock, in milliseconds.
fn now() -> f64 {
    web_sys::window().and_then(|window| window.performance()).map_or(0.0, |performance| performance.now())
}
