//! Reading back which keys the shader's search chooses.

use super::kernels::{WRITE, bind, compile, layout, lock};
use super::region::{Region, STORAGE};
use super::{Headless, Sampler};
use crate::error::Result;
use crate::gpu::source::{self, COOPERATIVE_GROUP};

impl Headless {
    /// The index found for each timeline address and time.
    pub(crate) async fn search(&self, sampler: &Sampler, queries: &[(u32, f32)]) -> Result<Vec<u32>> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        let device = self.device();
        let words: Vec<_> = queries.iter().map(|&(timeline, time)| [timeline, time.to_bits()]).collect();
        let buffer = Region::filled(device, "throng probe", &words, STORAGE);
        let layout = layout(device, [(0, WRITE)]);
        let pipeline =
            compile(device, "throng probe", &source::probe(), &[Some(&self.kernels.bank_layout), Some(&layout)]);
        self.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &lock(&sampler.shared.resident).group, &[]);
            pass.set_bind_group(1, &bind(device, &layout, [(0, &buffer)]), &[]);
            pass.dispatch_workgroups(queries.len().div_ceil(COOPERATIVE_GROUP) as u32, 1, 1);
        });
        Ok(self.read_async::<[u32; 2]>(buffer.slice()).await?.into_iter().map(|[index, _]| index).collect())
    }
}
