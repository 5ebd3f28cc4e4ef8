//! Comparing the records that a GPU makes of a crowd with the CPU's.

use super::bounds::WEIGHT_TOLERANCE;
use super::judge::place;
use super::{Case, Outcome};
use crate::{Instance, Layer};

impl Outcome {
    pub(crate) fn judge_records(&mut self, case: &Case, instances: &[Instance], layers: &[Layer]) {
        let all_layers = |instance: &Instance, layers: &[Layer]| {
            let base = instance.clip().map(|clip| Layer::blend(clip, instance.time, 1.0));
            base.into_iter()
                .chain(layers.get(instance.layers()).unwrap_or_default().iter().copied())
                .collect::<Vec<_>>()
        };
        for (index, (actual, expected)) in instances.iter().zip(&case.instances).enumerate() {
            let (actual_layers, expected_layers) = (all_layers(actual, layers), all_layers(expected, &case.layers));
            self.clip_times += expected_layers.len() as u64;
            let mut record =
                |check, error, allowed| self.record(&case.name, error, allowed, || place(case, index, check, None));
            let identity = |layer: &Layer| (layer.clip, layer.mask, layer.mode);
            let same = (actual.rig, actual.generation, actual.level())
                == (expected.rig, expected.generation, expected.level())
                && actual_layers.iter().map(identity).eq(expected_layers.iter().map(identity));
            record("layers of a crowd's record", f64::from(!same), 0.0);
            for (actual, expected) in actual_layers.iter().zip(&expected_layers) {
                record("bits of a clip time", actual.time.to_bits().abs_diff(expected.time.to_bits()).into(), 0.0);
                let apart = |of: fn(&Layer) -> f32| (f64::from(of(actual)) - f64::from(of(expected))).abs();
                record("weight of a fade", apart(|layer| layer.weight), WEIGHT_TOLERANCE);
                record("later weight under a mask", apart(Layer::later_weight), WEIGHT_TOLERANCE);
            }
        }
    }
}
