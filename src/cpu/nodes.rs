//! A few nodes of many instances.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x4, f32x8, f32x16};

use super::Sampler;
use super::batch::{Batch, Locals};
use super::lanes::{Lanes, each};
use super::math::{Affine, compose, identity, multiply};
use super::schedule::{Scratch, WINDOW, sort};
use super::solve::Solver;
use super::walk::Group;
use crate::bank::Contents;
use crate::error::{Place, Result, Within, ensure};
use crate::{Input, Matrix3x4};

impl Sampler {
    /// Writes the transforms of some nodes for each instance, with SIMD across instances as [`sample`](Self::sample)
    /// has. Only those nodes and their ancestors are sampled, with any that goals need, whatever the level of detail.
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
        sort(bank, input, window, &mut scratch.starts, &mut scratch.order);
        let kind = |&index: &u32| (window[index as usize].rig, !window[index as usize].goals().is_empty());
        for order in scratch.order.chunk_by(|a, b| kind(a) == kind(b)) {
            let (rig, has_goals) = kind(&order[0]);
            let group = Group { bank, input, rig, level: 0, has_goals, first, order };
            match S::f32s::LEN {
                16 if group.is_wide() => write_nodes::<S, f32x16<S>, 16>(simd, &group, nodes, out),
                8 if group.is_wide() => write_nodes::<S, f32x8<S>, 8>(simd, &group, nodes, out),
                _ => write_nodes::<S, f32x4<S>, 4>(simd, &group, nodes, out),
            }
        }
    }
}

pub(super) fn write_nodes<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    group: &Group,
    nodes: &[usize],
    out: &mut [Matrix3x4],
) {
    Solver::<S, V, N>::lend_if(simd, group.has_goals, |solver| write_nodes_with(simd, group, solver, nodes, out));
}

#[inline(never)]
fn write_nodes_with<'a, S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    group: &Group<'_, 'a>,
    mut solver: Option<&mut Solver<'a, S, V, N>>,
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
                if let Some(solver) = &mut solver {
                    solver.solve(
                        &batch,
                        group.input,
                        (&indices, group.batch::<N>(number + 1)),
                        placement.as_ref(),
                        &mut locals,
                    );
                }
                for (element, &node) in nodes.iter().enumerate() {
                    let mut model = model_of(simd, &batch, solver.as_deref(), node, &mut locals);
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
fn model_of<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    batch: &Batch<N>,
    solver: Option<&Solver<S, V, N>>,
    node: usize,
    locals: &mut Locals<V>,
) -> Affine<V> {
    let mut model = identity(simd);
    for node in batch.rig.rig.lineage(node) {
        let block = batch.block_of(batch.rig.positions[node]);
        match solver {
            Some(solver) => solver.sample_edited(batch, block, locals),
            None => batch.sample(simd, block, locals),
        }
        model = multiply(&compose(batch.pose(simd, locals, 0, &block[0])), &model);
    }
    model
}
