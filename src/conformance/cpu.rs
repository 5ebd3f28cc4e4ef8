//! The CPU back end under test.

use super::{Backend, Case};
use crate::cpu::{Sampler, SimdLevel, seek};
use crate::{Output, Poses, Result};

impl Backend for SimdLevel {
    fn name(&self) -> String {
        "cpu".into()
    }

    fn adapter(&self) -> String {
        format!("CPU ({})", SimdLevel::name(*self))
    }

    fn supports(&self, _: Output) -> bool {
        true
    }

    fn supports_levels(&self) -> bool {
        true
    }

    fn supports_goals(&self) -> bool {
        true
    }

    fn sample(&mut self, case: &Case, poses: &mut Poses) -> Result<()> {
        Sampler::new(case.bank()).with_simd_level(*self).allow_shear().sample(case.input(), poses)
    }

    fn key_indices(&mut self, case: &Case) -> Result<Option<Vec<usize>>> {
        let storage = &case.bank().0.storage;
        Ok(Some(
            case.timeline_queries()
                .map(|(timeline, time)| seek::first_after(storage, &storage.table(timeline, 1)[0], time))
                .collect(),
        ))
    }
}
