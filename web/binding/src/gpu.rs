//! Sampling with the compute kernel, on three.js's own device.
//!
//! The job takes the same records as the CPU would, and its outputs are laid out as the table's. wgpu cannot write into another's
//! buffer, so JavaScript copies them into the table's texture.

use throng::wgpu_31::{Job, Sampler};
use throng::{Error, ErrorKind, Instance};
use wasm_bindgen::prelude::*;

use crate::Result;
use crate::crowd::Crowd;

/// wgpu reads `navigator.gpu` when this is made, and never again.
#[wasm_bindgen]
pub struct Entrance(wgpu::Instance);

#[wasm_bindgen]
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

#[wasm_bindgen]
impl Entrance {
    pub fn look_for_gpu() -> Self {
        Self(wgpu::Instance::default())
    }

    pub async fn open(self) -> Result<Gpu> {
        let failed = |cause: &dyn std::fmt::Display| Error::new(ErrorKind::Device, cause);
        let adapter = self.0.request_adapter(&Default::default()).await.map_err(|cause| failed(&cause))?;
        let (device, queue) = adapter.request_device(&Default::default()).await.map_err(|cause| failed(&cause))?;
        Ok(Gpu { device, queue })
    }
}

#[wasm_bindgen]
pub struct Kernel {
    device: wgpu::Device,
    queue: wgpu::Queue,
    job: Job,
    has_goals: bool,
}

/// A page of an output, and where it goes in the table.
#[wasm_bindgen(getter_with_clone)]
pub struct Filled {
    /// A `GPUBuffer`.
    pub buffer: JsValue,
    pub offset: usize,
    pub first_texel: usize,
    pub texel_count: usize,
}

#[wasm_bindgen]
impl Kernel {
    #[wasm_bindgen(constructor)]
    pub fn new(Gpu { device, queue }: &Gpu, crowd: &Crowd) -> Result<Kernel> {
        let (capacity, has_goals) = (crowd.capacity().max(1), crowd.has_had_goals);
        let mut job = Sampler::new(device, queue, &crowd.repertoire.bank)?.job(capacity);
        job = job.slot_size(crowd.table.slot).placements().layers(capacity * Instance::MAX_LAYERS);
        if has_goals {
            job = job.goals(capacity * crowd.rig()?.effectors().len());
        }
        for (output, _) in crowd.table.outputs().into_iter().filter(|&(_, texels)| texels > 0) {
            job = job.output(output);
        }
        Ok(Self { device: device.clone(), queue: queue.clone(), job: job.build()?, has_goals })
    }

    /// A crowd that has grown, or has had its first goal, needs another.
    pub fn suits(&self, crowd: &Crowd) -> bool {
        self.job.layout().capacity() >= crowd.capacity() && self.has_goals == crowd.has_had_goals
    }

    /// Samples the instances that are drawn, and says what to copy.
    pub fn submit(&mut self, crowd: &mut Crowd) -> Result<Vec<Filled>> {
        self.job.write(crowd.frame.input(&crowd.playback)?)?;
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.job.record(&mut encoder);
        self.queue.submit([encoder.finish()]);

        let (count, layout, mut filled) = (crowd.frame.count(), self.job.layout(), Vec::new());
        for page in 0..count.div_ceil(layout.instances_per_page()) {
            let instances = layout.page_instances(page);
            let starts = crowd.table.first_texels(instances.start, count);
            for ((output, texels), first_texel) in crowd.table.outputs().into_iter().zip(starts) {
                if texels > 0 {
                    let slice = self.job.page(output, page)?;
                    let buffer = slice.buffer().as_webgpu().cloned().into();
                    let texel_count = texels * (instances.end.min(count) - instances.start);
                    filled.push(Filled { buffer, offset: slice.offset() as usize, first_texel, texel_count });
                }
            }
        }
        Ok(filled)
    }
}
