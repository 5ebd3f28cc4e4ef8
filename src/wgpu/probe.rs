//! What only conformance asks of a device, such as which keys the shader's search chooses.

use super::kernels::{WRITE, bind, layout};
use super::region::{Region, STORAGE};
use super::wgpu;
use super::{Headless, Sampler};
use crate::error::Result;
use crate::gpu::kernel::HELPER_GROUP;
use crate::gpu::source;

impl Headless {
    /// A storage buffer of these words.
    pub(super) fn storage(&self, words: &[u32]) -> Result<wgpu::Buffer> {
        Ok(Region::filled(self.device(), "throng conformance", words, STORAGE)?.buffer)
    }

    /// The index found for each timeline address and time.
    pub(super) async fn search(&self, sampler: &Sampler, queries: &[(u32, f32)]) -> Result<Vec<u32>> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        let device = self.device();
        let words: Vec<_> = queries.iter().map(|&(timeline, time)| [timeline, time.to_bits()]).collect();
        let buffer = Region::filled(device, "throng probe", &words, STORAGE)?;
        let layout = layout(device, [(0, WRITE)]);
        let layouts = [Some(&self.kernels.bank_layout), Some(&layout)];
        let pipeline = self.kernels.compile("throng probe", source::probe(), "main", &layouts);
        self.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &sampler.shared.resident().buffers.group, &[]);
            pass.set_bind_group(1, &bind(device, &layout, [(0, &buffer)]), &[]);
            pass.dispatch_workgroups(queries.len().div_ceil(HELPER_GROUP) as u32, 1, 1);
        });
        Ok(self.read_async::<[u32; 2]>(buffer.slice()).await?.into_iter().map(|[index, _]| index).collect())
    }
}
