//! Applying a layer's samples to a pose, by each lane's weight, mask and mode.

use fearless_simd::prelude::*;

use super::lanes::{Lanes, each};
use super::math::{lerp, multiply_rotations, select, slerp_shortest};
use super::playhead::Playhead;
use crate::bank::layout::{HALF_BITS, source};

/// What tells each additive lane the value to measure from.
#[derive(Clone, Copy)]
pub(super) struct Origins<B> {
    /// The address of the default value, or 0.
    pub defaults: B,
    /// A node's channel, for a clip that has no table of those.
    pub channels: B,
}

impl<const N: usize> Playhead<'_, N> {
    /// Each lane's weight times its mask, raised by what later layers under that mask will take of it.
    #[cfg_attr(optimised, inline(always))]
    pub fn weights_at<S: Simd, V: Lanes<S, N>>(&self, simd: S, position: usize) -> V {
        let mut weights = V::load_array(simd, self.weights);
        if self.has_masks {
            let masks = V::Bits::from_slice(simd, &self.masks);
            let unmasked = masks.simd_eq(0);
            let quad: [V; 4] = self.values.gather(simd, V::select_bits(unmasked, masks, masks + position as u32 / 4));
            let mask = unmasked.select(V::splat(simd, 1.0), quad[position % 4]);
            let left_by_later = V::splat(simd, 1.0) - V::load_array(simd, self.later_weights) * mask;
            weights = weights * mask / left_by_later.max(f32::MIN_POSITIVE);
        }
        weights.max(0.0).min(1.0)
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn has_additive(&self) -> bool {
        self.additive != 0
    }

    /// Applies this layer's sample to a channel. `origins` is read only by additive lanes.
    #[cfg_attr(optimised, inline(always))]
    pub fn blend<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        pose: [V; 4],
        sample: [V; 4],
        weight: V,
        origins: Origins<V::Bits>,
        is_rotation: bool,
    ) -> [V; 4] {
        let mut blended = pose;
        if self.additive != (1 << N) - 1 {
            blended = match is_rotation {
                true => slerp_shortest(simd, pose, sample, weight),
                false => select(weight.simd_eq(1.0), sample, lerp(pose, sample, weight)),
            };
        }
        if self.has_additive() {
            blended = self.add(simd, [pose, sample, blended], weight, origins, is_rotation);
        }
        blended
    }

    /// The additive lanes' result, and `others` in the rest.
    #[inline(never)]
    fn add<S: Simd, V: Lanes<S, N>>(
        &self,
        simd: S,
        [pose, sample, others]: [[V; 4]; 3],
        weight: V,
        origins: Origins<V::Bits>,
        is_rotation: bool,
    ) -> [V; 4] {
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let is_additive = V::Mask::from_bitmask(simd, self.additive);
                let Origins { defaults, channels } = origins;
                let is_keyed = (channels >> HALF_BITS).simd_ge(source::FIRST_TIMELINE);
                let from_first_key = V::Mask::from_bitmask(simd, self.from_first_keys) & is_keyed;
                let changes = (is_additive & defaults.simd_ne(0) | from_first_key) & weight.simd_gt(0.0);
                let mut added = pose;
                if changes.any_true() {
                    let mut origin: [V; 4] = self.values.gather(simd, defaults);
                    if from_first_key.any_true() {
                        let first = self.first_keys(simd, &std::array::from_fn(|lane| channels[lane]), is_rotation);
                        origin = select(from_first_key, first, origin);
                    }
                    let sum = if is_rotation {
                        let difference = multiply_rotations([-origin[0], -origin[1], -origin[2], origin[3]], sample);
                        multiply_rotations(
                            pose,
                            slerp_shortest(simd, V::splat_quad(simd, [0.0, 0.0, 0.0, 1.0]), difference, weight),
                        )
                    } else {
                        each!(4, |i| (sample[i] - origin[i]).mul_add(weight, pose[i]))
                    };
                    added = select(changes, sum, pose);
                }
                select(is_additive, added, others)
            },
        )
    }
}
