//! What competes on the GPU: `gpu` in each shape, its two yardsticks, and the jobs that a sweep adds. All write the
//! same pages.

use std::fmt;

use throng::Output;
use throng::wgpu_31::{Headless, Job, Shape, wgpu};

use super::baseline::{self, Yardstick};
use super::workload::Workload;
use crate::Result;

/// `gpu-visible` samples one instance in this many.
pub const VISIBLE_STEP: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    Shape(Shape),
    Baseline,
    Floor,
    /// The default shape with a previous palette, by swapping and by copying.
    Previous,
    PreviousCopied,
    /// The default shape over a visible list.
    Visible,
    /// The default shape with a goal for every effector.
    Goals,
}

/// Which entries compete.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// Every shape, and the yardsticks.
    Usual,
    /// Those, and the jobs that a sweep adds.
    Sweep,
    /// The default shape and its rivals, in one row of this name.
    Variation(&'static str),
}

impl Entry {
    /// Those of a field that can run a workload.
    pub fn all(workload: &Workload, field: Field, default: Shape) -> Vec<Self> {
        let slot = workload.character.bank.slot_size();
        let is_variation = matches!(field, Field::Variation(_));
        let is_rival = |shape: &Shape| default == Shape::Tiled && Shape::RIVALS.contains(shape);
        let competes = |shape: &Shape| !is_variation || *shape == default || is_rival(shape);
        let shapes =
            Shape::ALL.iter().filter(|shape| shape.supports(slot, workload.layer_count > 1) && competes(shape));
        let swept = [Self::Previous, Self::PreviousCopied, Self::Visible].into_iter().filter(|_| field == Field::Sweep);
        let baseline = (workload.character.is_in_full() && !is_variation).then_some(Self::Baseline);
        let goals = (!workload.character.rig.effectors().is_empty() && !is_variation).then_some(Self::Goals);
        shapes.copied().map(Self::Shape).chain(baseline).chain([Self::Floor]).chain(goals).chain(swept).collect()
    }

    /// The name of its row.
    pub fn name(self) -> &'static str {
        match self {
            Self::Shape(_) => "gpu",
            Self::Baseline => "gpu-baseline",
            Self::Floor => "gpu-floor",
            Self::Previous => "gpu-previous",
            Self::PreviousCopied => "gpu-previous-copied",
            Self::Visible => "gpu-visible",
            Self::Goals => "gpu-goals",
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shape(shape) => write!(f, "gpu ({})", shape.name()),
            _ => f.write_str(self.name()),
        }
    }
}

pub enum Contender {
    Job(Box<Job>),
    Yardstick(Yardstick),
}

impl Contender {
    pub fn job(&self) -> Option<&Job> {
        if let Self::Job(job) = self { Some(job) } else { None }
    }

    pub fn record_in(&self, pass: &mut wgpu::ComputePass) {
        match self {
            Self::Job(job) => job.record_in(pass),
            Self::Yardstick(yardstick) => yardstick.record_in(pass),
        }
    }
}

/// Makes the contenders for one workload.
pub struct Arena<'a> {
    gpu: &'a Headless,
    workload: &'a Workload<'a>,
    describe: throng::wgpu_31::JobBuilder,
    /// The job that a user gets without asking for a shape. It owns the pages.
    pub default: Job,
    /// The buffers that the jobs with a previous palette share, once there is one.
    previous: Vec<wgpu::Buffer>,
}

impl<'a> Arena<'a> {
    pub fn new(gpu: &'a Headless, workload: &'a Workload<'a>) -> Result<Self> {
        let describe = gpu.sampler(&workload.character.bank)?.job(workload.instances.len());
        let describe = describe.layers(workload.layers.len()).page_limit(baseline::page_limit(gpu, workload));
        let mut default = describe.clone().output(workload.character.palette.output()).build()?;
        default.write(workload.input())?;
        Ok(Self { gpu, workload, describe, default, previous: Vec::new() })
    }

    pub fn contender(&mut self, entry: Entry) -> Result<Contender> {
        let (output, previous) = (self.workload.character.palette.output(), self.workload.character.palette.previous());
        let with_goals = if entry == Entry::Goals { self.workload.with_goals()? } else { None };
        let (gpu, workload, pages) =
            (self.gpu, with_goals.as_ref().unwrap_or(self.workload), pages(&self.default, output)?);
        let builder = self.describe.clone().output_buffers(output, &pages);
        let with_previous = || match &self.previous.iter().map(|buffer| buffer.slice(..)).collect::<Vec<_>>()[..] {
            [] => builder.clone().output(previous),
            shared => builder.clone().output_buffers(previous, shared),
        };
        let builder = match entry {
            Entry::Baseline => {
                return Ok(Contender::Yardstick(Yardstick::baseline(gpu, workload, self.default.layout(), &pages)));
            }
            Entry::Floor => return Ok(Contender::Yardstick(Yardstick::floor(gpu, &pages))),
            Entry::Shape(shape) => builder.shape(shape),
            Entry::Goals => builder.goals(workload.goals.len()),
            Entry::Previous => with_previous().swap_palettes(),
            Entry::PreviousCopied => with_previous(),
            Entry::Visible => {
                // Culling appends in no order.
                let mut list: Vec<_> = (0..workload.instances.len() as u32).step_by(VISIBLE_STEP).collect();
                fastrand::Rng::with_seed(1).shuffle(&mut list);
                let count = baseline::storage(gpu, &[list.len() as u32]);
                builder.visible(baseline::storage(gpu, &list).slice(..), count.slice(..))
            }
        };
        let mut job = builder.build()?;
        job.write(workload.input())?;
        if let Ok(previous) = self::pages(&job, previous) {
            self.previous = previous.iter().map(|page| page.buffer().clone()).collect();
        }
        Ok(Contender::Job(Box::new(job)))
    }
}

pub fn pages(job: &Job, output: Output) -> throng::Result<Vec<wgpu::BufferSlice<'_>>> {
    (0..job.layout().page_count()).map(|page| job.page(output, page)).collect()
}
