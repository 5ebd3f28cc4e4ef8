//! What turns a show into palettes, and into draws of them.

use bytemuck::{bytes_of, cast_slice};
use throng::mesh::MeshLevel;
use throng::wgpu_31::{CrowdSampler, Job, JobBuilder, Sampler, Views, wgpu};
use throng::{Error, ErrorKind, Input, Output, Result};
use wgpu::util::DrawIndexedIndirectArgs;
use wgpu::{Buffer, BufferSlice, BufferUsages, Device, Queue};

use super::figure::{Figure, Skinning};
use super::resources::filled_buffer;
use super::show::Show;

pub const CAMERA: usize = 0;
pub const SHADOW: usize = 1;
const UPDATE_PERIODS: [u32; 4] = [1, 1, 2, 4];

/// The instances that one view has at one level.
pub struct Draw<'a> {
    pub view: usize,
    pub level: MeshLevel,
    pub list: BufferSlice<'a>,
    pub placements: BufferSlice<'a>,
    /// The palette, the morph weights and the properties.
    pub outputs: [BufferSlice<'a>; 3],
    /// For each material.
    pub arguments: Vec<BufferSlice<'a>>,
}

pub struct Sampling {
    outputs: [Output; 3],
    level: Option<MeshLevel>,
    source: Source,
}

enum Source {
    Crowd(Box<CrowdSampler>),
    Solo(Box<Single>),
}

/// One character is shown at any time of any clip, so its record is written directly. It is never culled.
struct Single {
    job: Job,
    list: Buffer,
    placement: Buffer,
    arguments: Vec<Buffer>,
    count: Buffer,
}

impl Sampling {
    pub fn new(device: &Device, queue: &Queue, character: &Figure, show: &Show) -> Result<Self> {
        let is_compact = show.skinning(character)? != Skinning::Matrices;
        let palette = if is_compact { Output::CompactPalette } else { Output::Palette };
        let outputs = [palette, Output::Weights, Output::Properties];
        let source = match show {
            Show::Crowd(stage) => {
                let describe =
                    move |job| outputs.into_iter().fold(job, JobBuilder::output).update_periods(UPDATE_PERIODS);
                let mut sampler = CrowdSampler::with_culling(device, queue, &stage.crowd, describe)?;
                sampler.set_drawable(character.rig, &character.drawable)?;
                Source::Crowd(sampler.into())
            }
            Show::Solo(solo) => {
                let job = outputs.into_iter().fold(Sampler::new(device, queue, &solo.bank)?.job(1), JobBuilder::output);
                let buffer = |contents: &[u8], usage| filled_buffer(device, queue, contents, usage);
                let arguments = character.geometry.draws.iter().map(|(levels, _)| {
                    let indices = &levels[character.level.unwrap_or_default() as usize];
                    let (index_count, first_index) = (indices.len() as u32, indices.start);
                    let arguments =
                        DrawIndexedIndirectArgs { index_count, first_index, instance_count: 1, ..Default::default() };
                    buffer(arguments.as_bytes(), BufferUsages::INDIRECT | BufferUsages::COPY_SRC)
                });
                Source::Solo(Box::new(Single {
                    job: job.goals(solo.goals.len()).build()?,
                    // A `ThrongBatch` of instance 0 alone, for which the sizes of the outputs do not matter.
                    list: buffer(cast_slice(&[0u32; 7]), BufferUsages::STORAGE),
                    placement: buffer(cast_slice(show.placements()), BufferUsages::STORAGE),
                    arguments: arguments.collect(),
                    count: buffer(bytes_of(&1u32), BufferUsages::COPY_SRC),
                }))
            }
        };
        Ok(Self { outputs, level: character.level, source })
    }

    /// Returns whether the draws have new buffers.
    pub fn record_in(&mut self, pass: &mut wgpu::ComputePass, show: &mut Show, views: Views) -> Result<bool> {
        match (show, &mut self.source) {
            (Show::Crowd(stage), Source::Crowd(sampler)) => {
                sampler.set_views(&self.level.into_iter().fold(views, Views::with_level))?;
                sampler.placements_mut(&stage.crowd).copy_from_slice(&stage.placements);
                sampler.record_in(&mut stage.crowd, pass)
            }
            (Show::Solo(solo), Source::Solo(single)) => {
                let instances = [solo.instance().with_level(self.level.unwrap_or_default().rig_level())];
                single.job.write(Input::new(&instances).with_goals(&solo.goals))?;
                single.job.record_in(pass);
                Ok(false)
            }
            _ => Err(Error::new(ErrorKind::Conflict, "the renderer was made for another show")),
        }
    }

    pub fn draws(&self) -> Result<Vec<Draw<'_>>> {
        let [palette, weights, properties] = self.outputs;
        match &self.source {
            Source::Crowd(sampler) => (sampler.draws())
                .map(|draw| {
                    let outputs = [draw.output(palette)?, draw.output(weights)?, draw.output(properties)?];
                    let (list, placements, arguments) = (draw.list(), sampler.placements(), draw.arguments().collect());
                    Ok(Draw { view: draw.view(), level: draw.level(), list, placements, outputs, arguments })
                })
                .collect(),
            Source::Solo(single) => {
                let outputs =
                    [single.job.page(palette, 0)?, single.job.page(weights, 0)?, single.job.page(properties, 0)?];
                let (list, placements) = (single.list.slice(..), single.placement.slice(..));
                let draw = |view| {
                    let arguments = single.arguments.iter().map(|buffer| buffer.slice(..)).collect();
                    Draw { view, level: self.level.unwrap_or_default(), list, placements, outputs, arguments }
                };
                Ok([CAMERA, SHADOW].map(draw).into())
            }
        }
    }

    pub fn visible_count(&self) -> &Buffer {
        match &self.source {
            Source::Crowd(sampler) => sampler.visible_count().expect("it culls").buffer(),
            Source::Solo(single) => &single.count,
        }
    }
}
