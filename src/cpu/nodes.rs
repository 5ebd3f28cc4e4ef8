//! A few nodes of many instances.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x4, f32x8, f32x16};

use super::Sampler;
use super::batch::{Batch, Locals};
use super::lanes::{Lanes, each};
use super::math::{Affine, compose, identity, multiply};
use super::schedule::{Scratch, WINDOW, sort};
use super::walk::Group;
use crate::bank::Contents;
use crate::error::{Place, Result, Within, ensure};
use crate::{Input, Matrix3x4};

impl Sampler {
    /// Writes the transforms of some nodes for each instance, with SIMD across instances as [`sample`](Self::sample)
    /// has. Only those nodes and their ancestors are sampled, whatever the level of detail.
    ///
    /// Instance `i` starts at `out[i * nodes.len()]`, and a vacant one's part is left as it is. Transforms are in model
    /// space, or premultiplied by the placements if the input has them. For your own jobs, give each a sampler and a
    /// sub-range.
    ///
    /// # Errors
    /// If a record is not valid, its rig lacks one of the nodes, or `out` is too short. Nothing is then written.
    pub fn node_transforms<'a>(
        &mut self,
        input: impl Into<Input<'a>>,
        nodes: &[usize],
        out: &mut [Matrix3x4],
    ) -> Result<()> {
        let (input, bank) = (input.into(), &*self.bank.0);
        let (count, each, has) = (input.instances.len(), nodes.len(), out.len());
        let needs = count.saturating_mul(each);
        ensure!(
            has >= needs,
            TooSmall,
            "there is room for {has} transforms, but {count} instances of {each} need {needs}"
        );
        input.check_with(bank, |rig| {
            nodes.iter().try_for_each(|&node| rig.find(node).map(drop)).within(|| Place::part("its rig"))
        })?;
        if self.scratch.is_empty() {
            self.scratch.push(Scratch::default());
        }
        dispatch!(self.level.level, simd => run(simd, bank, &input, &mut self.scratch[0], nodes, out));
        Ok(())
    }
}

#[cfg_attr(optimised, inline(always))]
fn run<S: Simd>(
    simd: S,
    bank: &Contents,
    input: &Input,
    scratch: &mut Scratch,
    nodes: &[usize],
    out: &mut [Matrix3x4],
) {
    for (window, first) in input.instances.chunks(WINDOW).zip((0..).step_by(WINDOW)) {
        sort(bank, window, &mut scratch.starts, &mut scratch.order);
        let rig = |&index: &u32| window[index as usize].rig;
        for order in scratch.order.chunk_by(|a, b| rig(a) == rig(b)) {
            let group = Group { bank, input, rig: rig(&order[0]), level: 0, first, order };
            match S::f32s::LEN {
                16 => write_nodes::<S, f32x16<S>, 16>(simd, &group, nodes, out),
                8 => write_nodes::<S, f32x8<S>, 8>(simd, &group, nodes, out),
                _ => write_nodes::<S, f32x4<S>, 4>(simd, &group, nodes, out),
            }
        }
    }
}

#[inline(never)]
fn write_nodes<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    group: &Group,
    nodes: &[usize],
    out: &mut [Matrix3x4],
) {
    simd.vectorize(
        #[cfg_attr(optimised, inline(always))]
        || {
            let (mut batch, mut locals) = (Batch::new(group.bank, group.rig), Locals::new(V::splat(simd, 0.0)));
            for number in 0..group.order.len().div_ceil(N) {
                let indices = group.open(number, &mut batch);
                let placement: Option<Affine<V>> = group.placements(simd, &indices);
                for (element, &node) in nodes.iter().enumerate() {
                    let mut model = model_of(simd, &batch, node, &mut locals);
                    if let Some(placement) = &placement {
                        model = multiply(placement, &model);
                    }
                    let rows = each!(3, |row| V::transpose(simd, model[row]));
                    for (lane, &instance) in indices.iter().enumerate() {
                        out[instance * nodes.len() + element] = each!(3, |row| V::lane_of(&rows[row], lane));
                    }
                }
            }
        },
    );
}

/// A node's transform in each lane, from itself up to the top.
#[cfg_attr(optimised, inline(always))]
pub(super) fn model_of<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    batch: &Batch<N>,
    node: usize,
    locals: &mut Locals<V>,
) -> Affine<V> {
    let mut model = identity(simd);
    for node in batch.rig.rig.lineage(node) {
        model = multiply(&compose(batch.sample_one(simd, batch.rig.positions[node], locals)), &model);
    }
    model
}
