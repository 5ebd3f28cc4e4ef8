//! One channel of one instance, through its layers.

use super::Sampler;
use super::formulas::{IDENTITY, conjugate, dot, largest, multiply, sample, slerp, unit, widen};
use crate::bind::Channel;
use crate::{Instance, Interpolation, Kind, Layer};

/// Two rotations whose dot product is under this are so nearly opposite that rounding may pick either arc.
pub(crate) const AMBIGUOUS_DOT: f64 = 1e-5;

/// A channel's value, with what a conformance bound needs to know of how it came about.
pub(crate) struct Blended {
    pub value: Vec<f64>,
    /// The largest number that went into it.
    pub magnitude: f64,
    /// The shortest that a cubic rotation was before normalising; otherwise 1.
    pub length: f64,
    /// How many layers had a part in it, the base included.
    pub layers: u32,
    /// How many of those were additive, and how many gave a cubic rotation. Each has twice a plain layer's arithmetic.
    pub long_steps: u32,
    /// A bit for each layer that could have taken either arc.
    pub ambiguous: u32,
    /// Whether it is one key's value or the rest value, with no arithmetic.
    pub is_key: bool,
}

impl Sampler {
    /// `other_arcs` has a bit for each layer that should go the long way round, where that is a near tie.
    pub(crate) fn blend(&self, instance: &Instance, layers: &[Layer], channel: Channel, other_arcs: u32) -> Blended {
        let rig = &self.rigs[instance.rig.index()];
        let rotation = channel.kind(rig) == Kind::Quaternion;
        let rest = widen(channel.rest(rig));
        let magnitude = largest(&rest);
        let mut pose = Blended {
            value: rest.clone(),
            magnitude,
            length: 1.0,
            layers: 0,
            long_steps: 0,
            ambiguous: 0,
            is_key: true,
        };

        let base = instance.clip().map(|clip| Layer::blend(clip, instance.time, 1.0));
        for (index, layer) in base.iter().chain(layers.get(instance.layers()).unwrap_or_default()).enumerate() {
            let mask = layer.mask().map_or(1.0, |mask| {
                let mask = &self.masks[mask.index()].1;
                channel.node(rig).map_or(mask.unattached(), |node| mask.weights()[node])
            });
            let own = (f64::from(layer.weight) * f64::from(mask)).clamp(0.0, 1.0);
            let left_by_later = 1.0 - f64::from(layer.later_weight()) * f64::from(mask);
            let w = if own > 0.0 { own / left_by_later.max(own) } else { 0.0 };
            let bound = self.clips[layer.clip.index()].1.get(&channel);
            if w == 0.0 || (bound.is_none() && layer.is_additive()) {
                continue;
            }
            let sampled = bound.map(|bound| sample(&bound.track, layer.time));
            if w == 1.0 && !layer.is_additive() {
                (pose.length, pose.ambiguous) = (1.0, 0);
            }
            pose.layers += 1;
            let is_cubic = bound.is_some_and(|bound| bound.track.interpolation() == Interpolation::Cubic);
            pose.long_steps += u32::from(layer.is_additive()) + u32::from(rotation && is_cubic);
            pose.is_key &= w == 1.0 && !layer.is_additive() && layer.mask().is_none();
            if let Some(sampled) = &sampled {
                pose.magnitude = pose.magnitude.max(sampled.magnitude);
                pose.length = pose.length.min(sampled.length);
                pose.is_key &= sampled.is_key;
            }
            let value = sampled.map_or_else(|| rest.clone(), |sampled| sampled.value);

            let mut shortest_arc = |from: &[f64], to: &[f64]| {
                let near_tie = dot(from, to).abs() < AMBIGUOUS_DOT && w < 1.0;
                pose.ambiguous |= u32::from(near_tie) << index;
                slerp(from, to, w, (dot(from, to) < 0.0) != (near_tie && other_arcs >> index & 1 == 1))
            };
            let default = bound.filter(|_| layer.is_additive()).map(|bound| widen(bound.default_value(rig, channel)));
            pose.value = match &default {
                None if w == 1.0 => value,
                None if rotation => shortest_arc(&pose.value, &value),
                None => pose.value.iter().zip(&value).map(|(pose, value)| (1.0 - w) * pose + w * value).collect(),
                Some(default) if rotation => {
                    multiply(&pose.value, &shortest_arc(&IDENTITY, &multiply(&conjugate(&unit(default)), &value)))
                }
                Some(default) => (0..value.len()).map(|i| pose.value[i] + w * (value[i] - default[i])).collect(),
            };
            if !rotation {
                pose.magnitude = pose.magnitude.max(largest(&pose.value)).max(largest(&default.unwrap_or_default()));
            }
        }
        pose
    }
}
