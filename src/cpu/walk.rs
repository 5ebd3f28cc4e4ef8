//! Taking a batch down its hierarchy and writing its outputs.

use std::hint::black_box;

use fearless_simd::prelude::*;
use prefetch_index::prefetch_index;

use super::batch::{BLOCK, Batch, Locals, Pose};
use super::compact;
use super::lanes::{Lanes, Quad, each};
use super::math::{Affine, compose, identity, multiply, multiply_row};
use super::solve::Solver;
use super::staging::{Staging, Streams};
use super::targets::Targets;
use crate::bank::layout::{Cell, JointEntry, NodeEntry, STACK_SLOTS, link};
use crate::bank::{Contents, StoredLevel};
use crate::model::transform::BOUNDS_MARGIN;
use crate::{Input, Output, RigId};

/// Instances of one rig and level, in the order to take them.
pub(super) struct Group<'bank, 'a> {
    pub bank: &'bank Contents,
    pub input: &'a Input<'a>,
    pub rig: RigId,
    pub level: usize,
    /// Whether all have goals. If not, none has.
    pub has_goals: bool,
    /// The index that `order` counts from.
    pub first: usize,
    pub order: &'a [u32],
}

impl Group<'_, '_> {
    /// Whether it is to have more than four lanes. Unoptimised, a solver with more would not fit a small stack.
    #[cfg_attr(optimised, inline(always))]
    pub fn is_wide(&self) -> bool {
        self.order.len() > 4 && (cfg!(optimised) || !self.has_goals)
    }

    /// The instances of the batch with this number, which may be past the last.
    #[cfg_attr(optimised, inline(always))]
    pub fn batch<const N: usize>(&self, number: usize) -> impl Iterator<Item = usize> {
        self.order.get(number * N..).unwrap_or_default().iter().take(N).map(|&index| self.first + index as usize)
    }

    /// Opens the batch with this number, and gives the instance in each lane. Spare lanes repeat the last.
    #[cfg_attr(optimised, inline(always))]
    pub fn open<const N: usize>(&self, number: usize, batch: &mut Batch<N>) -> [usize; N] {
        let Input { instances, layers, .. } = *self.input;
        // Sorting has scattered the records, so they are fetched ahead: instances first, then their layers.
        self.batch::<N>(number + 2).for_each(|index| prefetch_index(instances, index));
        if !layers.is_empty() {
            self.batch::<N>(number + 1).for_each(|index| prefetch_index(layers, instances[index].first_layer as usize));
        }
        let taken = &self.order[number * N..];
        let indices: [usize; N] = std::array::from_fn(|lane| self.first + taken[lane.min(taken.len() - 1)] as usize);
        batch.open(indices.map(|index| &instances[index]), layers);
        indices
    }

    #[cfg_attr(optimised, inline(always))]
    pub fn placements<S: Simd, V: Lanes<S, N>, const N: usize>(
        &self,
        simd: S,
        indices: &[usize; N],
    ) -> Option<Affine<V>> {
        let all = self.input.placements?;
        Some(each!(3, |row| V::transpose_in(
            simd,
            #[cfg_attr(optimised, inline(always))]
            |lane| all[indices[lane]][row]
        )))
    }
}

pub(super) fn walk<'bank, S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    group: &Group<'bank, '_>,
    targets: &mut Targets,
    staging: &mut Staging<'bank, '_>,
) {
    Solver::<S, V, N>::lend_if(simd, group.has_goals, |solver| walk_with(simd, group, solver, targets, staging));
}

#[inline(never)]
fn walk_with<'bank, 'a, S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    group: &Group<'bank, 'a>,
    mut solver: Option<&mut Solver<'a, S, V, N>>,
    targets: &mut Targets,
    staging: &mut Staging<'bank, '_>,
) {
    simd.vectorize(
        #[cfg_attr(optimised, inline(always))]
        || {
            let mut batch = Batch::new(group.bank, group.rig);
            let (level, staged, has_unstaged) =
                (batch.rig.level(group.level), targets.staged(), targets.has_unstaged());
            let zero = [[V::splat(simd, 0.0); 4]; 3];
            let mut workspace = Workspace {
                locals: Locals::new(V::splat(simd, 0.0)),
                stack: [identity(simd); STACK_SLOTS + 1],
                placed: zero,
            };
            for number in 0..group.order.len().div_ceil(N) {
                let indices = group.open(number, &mut batch);
                let mut writer = Writer { simd, indices: &indices, targets, staged, has_unstaged };
                writer.cells::<V>(&batch);
                if staged.is_some() || has_unstaged {
                    let placement = group.placements(simd, &indices);
                    if let Some(solver) = &mut solver {
                        solver.solve(
                            &batch,
                            group.input,
                            (&indices, group.batch::<N>(number + 1)),
                            placement.as_ref(),
                            &mut workspace.locals,
                        );
                    }
                    writer.nodes::<V>(&batch, level, placement.as_ref(), solver.as_deref(), &mut workspace, staging);
                }
            }
        },
    );
}

/// What a walk keeps between nodes: a block's local poses, and the model matrices of the ancestors still needed.
struct Workspace<V> {
    locals: Locals<V>,
    /// The last is the identity, which is the parent of every root.
    stack: [Affine<V>; STACK_SLOTS + 1],
    placed: Affine<V>,
}

/// Up to [`BLOCK`] nodes with their boxes, and what goes with them.
struct Block<'a, V> {
    nodes: &'a [NodeEntry],
    boxes: &'a [[Quad; 2]],
    joints: &'a [JointEntry],
    placement: Option<&'a Affine<V>>,
    /// Its first step, of so many in the level.
    start: usize,
    total: usize,
}

struct Writer<'a, 'out, S, const N: usize> {
    simd: S,
    indices: &'a [usize; N],
    targets: &'a mut Targets<'out>,
    staged: Option<Output>,
    has_unstaged: bool,
}

impl<S: Simd, const N: usize> Writer<'_, '_, S, N> {
    #[cfg_attr(optimised, inline(always))]
    fn nodes<'bank, V: Lanes<S, N>>(
        &mut self,
        batch: &Batch<N>,
        level: &'bank StoredLevel,
        placement: Option<&Affine<V>>,
        solver: Option<&Solver<S, V, N>>,
        workspace: &mut Workspace<V>,
        staging: &mut Staging<'bank, '_>,
    ) {
        let (simd, storage, header) = (self.simd, &batch.bank.storage, &level.header);
        let nodes: &[NodeEntry] = storage.table(header.nodes, header.node_count as usize);
        let joints: &[JointEntry] = storage.table(header.joints, header.joint_count as usize);
        let boxes: &[[Quad; 2]] = storage.table(header.boxes, nodes.len());
        let mut bounds = [V::splat_quad(simd, [f32::MAX; 4]), V::splat_quad(simd, [f32::MIN; 4])];
        let joint_rows = self.staged.map_or(0, |output| output.element_size() / size_of::<Quad>());
        staging.begin(self.indices, joint_rows, &level.runs);

        for ((nodes_here, boxes), start) in nodes.chunks(BLOCK).zip(boxes.chunks(BLOCK)).zip((0..).step_by(BLOCK)) {
            match solver {
                Some(solver) => solver.sample_edited(batch, nodes_here, &mut workspace.locals),
                None => batch.sample(simd, nodes_here, &mut workspace.locals),
            }
            let block = Block { nodes: nodes_here, boxes, joints, placement, start, total: nodes.len() };
            self.block(batch, &block, workspace, staging, &mut bounds);
        }
        staging.end(simd);
        if self.targets.has(Output::Bounds) {
            self.bounds(if nodes.is_empty() { [V::splat_quad(simd, [0.0; 4]); 2] } else { bounds });
        }
    }

    /// Takes a block from its local poses to its outputs.
    ///
    /// Two matrices are 24 vectors, and AVX2 has 16 registers. So each product goes a row at a time, from memory to
    /// memory, and `black_box` keeps the compiler from carrying one over to the next, which it would only spill.
    #[inline(never)]
    fn block<V: Lanes<S, N>>(
        &mut self,
        batch: &Batch<N>,
        &Block { nodes, boxes, joints, placement, start, total }: &Block<V>,
        Workspace { locals, stack, placed }: &mut Workspace<V>,
        staging: &mut Staging,
        bounds: &mut [[V; 4]; 2],
    ) {
        let simd = self.simd;
        simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let (mut streams, outflow) = staging.split();
                for (number, node) in (0..BLOCK).zip(nodes) {
                    outflow.drain(simd, start + number + 1, total);
                    let (local, slot) = (compose(batch.pose(simd, locals, number, node)), node.slot());
                    let parent = if node.parent().is_some() { node.parent_slot() } else { STACK_SLOTS };
                    each!(3, |row| stack[slot][row] = multiply_row(&stack[parent][row], &local));
                    let model = black_box(&stack[slot]);
                    let placed = match placement {
                        Some(placement) => {
                            each!(3, |row| placed[row] = multiply_row(&placement[row], model));
                            black_box(&*placed)
                        }
                        None => model,
                    };
                    if self.has_unstaged {
                        self.unstaged_outputs(
                            node,
                            joints,
                            [&batch.pose(simd, locals, number, node), model, placed],
                            &boxes[number],
                            bounds,
                        );
                    }
                    match self.staged {
                        Some(Output::Palette) => joints_of(
                            node,
                            joints,
                            #[cfg_attr(optimised, inline(always))]
                            |joint| {
                                stage_matrix(simd, &mut streams, placed, joint);
                            },
                        ),
                        Some(_) => joints_of(
                            node,
                            joints,
                            #[cfg_attr(optimised, inline(always))]
                            |joint| {
                                let vectors = V::transpose(simd, compact_joint(simd, model, joint));
                                each!(4, |stream| streams[stream][joint.index as usize] = vectors[stream].to_array());
                            },
                        ),
                        None => {}
                    }
                }
            },
        );
    }

    /// Every output of a node but the staged one, out of line so that the usual path stays short.
    #[inline(never)]
    fn unstaged_outputs<V: Lanes<S, N>>(
        &mut self,
        node: &NodeEntry,
        joints: &[JointEntry],
        [&pose, &model, &placed]: [&Pose<V>; 3],
        node_box: &[Quad; 2],
        bounds: &mut [[V; 4]; 2],
    ) {
        self.simd.vectorize(
            #[cfg_attr(optimised, inline(always))]
            || {
                let zero = V::splat(self.simd, 0.0);
                let [t, rotation, s] = pose;
                for output in Output::ALL {
                    if !self.targets.has(output) || Some(output) == self.staged {
                        continue;
                    }
                    match output {
                        Output::Local => self.scatter(
                            output,
                            node.index(),
                            &[[t[0], t[1], t[2], zero], rotation, [s[0], s[1], s[2], zero]],
                        ),
                        Output::Model => self.scatter(output, node.index(), &model),
                        Output::Sockets => {
                            if let Some(socket) = node.socket() {
                                self.scatter(output, socket, &placed);
                            }
                        }
                        Output::Palette4x4 => self.palette_4x4(node, joints, &placed),
                        Output::Bounds => grow(bounds, node_box, placed),
                        Output::CompactPalette => joints_of(
                            node,
                            joints,
                            #[cfg_attr(optimised, inline(always))]
                            |joint| {
                                self.scatter(output, joint.index as usize, &[compact_joint(self.simd, &model, joint)]);
                            },
                        ),
                        // These are staged, or are not made node by node.
                        Output::Palette | Output::Weights | Output::Properties => {}
                        Output::PreviousPalette
                        | Output::PreviousPalette4x4
                        | Output::PreviousCompactPalette
                        | Output::PreviousSockets => {}
                    }
                }
            },
        );
    }

    #[cfg_attr(optimised, inline(always))]
    fn palette_4x4<V: Lanes<S, N>>(&mut self, node: &NodeEntry, joints: &[JointEntry], placed: &Affine<V>) {
        joints_of(
            node,
            joints,
            #[cfg_attr(optimised, inline(always))]
            |joint| {
                let m = multiply(placed, &inverse_bind(self.simd, joint));
                let columns = each!(4, |i| [m[0][i], m[1][i], m[2][i], V::splat(self.simd, f32::from(i == 3))]);
                self.scatter(Output::Palette4x4, joint.index as usize, &columns);
            },
        );
    }

    #[cfg_attr(optimised, inline(always))]
    fn bounds<V: Lanes<S, N>>(&mut self, [min, max]: [[V; 4]; 2]) {
        let [x, y, z] = each!(3, |axis| min[axis].abs().max(max[axis].abs()));
        let (margin, zero) = (x.max(y).max(z) * BOUNDS_MARGIN, V::splat(self.simd, 0.0));
        let corners = [
            each!(4, |i| if i < 3 { min[i] - margin } else { zero }),
            each!(4, |i| if i < 3 { max[i] + margin } else { zero }),
        ];
        self.scatter(Output::Bounds, 0, &corners);
    }

    #[cfg_attr(optimised, inline(always))]
    fn cells<V: Lanes<S, N>>(&mut self, batch: &Batch<N>) {
        for (index, cell) in batch.rig.cells.iter().enumerate() {
            let output = if cell.form & Cell::PROPERTY == 0 { Output::Weights } else { Output::Properties };
            let Some((out, stride)) = self.targets.get(output) else { continue };
            let (value, width) =
                (V::transpose(self.simd, batch.sample_cell(self.simd, index)), (cell.form & Cell::WIDTH) as usize);
            for (lane, &instance) in self.indices.iter().enumerate() {
                out[instance * stride + cell.offset as usize..][..width]
                    .copy_from_slice(&V::lane_of(&value, lane)[..width]);
            }
        }
    }

    /// Writes one element of an output, if it is wanted.
    #[cfg_attr(optimised, inline(always))]
    fn scatter<V: Lanes<S, N>, const QUADS: usize>(&mut self, output: Output, element: usize, quads: &[[V; 4]; QUADS]) {
        let Some((out, stride)) = self.targets.get(output) else { return };
        for (number, &quad) in quads.iter().enumerate() {
            let transposed = V::transpose(self.simd, quad);
            for (lane, &instance) in self.indices.iter().enumerate() {
                out[instance * stride + 4 * (QUADS * element + number)..][..4]
                    .copy_from_slice(&V::lane_of(&transposed, lane));
            }
        }
    }
}

#[cfg_attr(optimised, inline(always))]
fn joints_of(node: &NodeEntry, joints: &[JointEntry], mut visit: impl FnMut(&JointEntry)) {
    let mut next = node.first_joint();
    while let Some(joint) = next {
        visit(&joints[joint]);
        next = link(joints[joint].next);
    }
}

#[cfg_attr(optimised, inline(always))]
fn stage_matrix<S: Simd, V: Lanes<S, N>, const N: usize>(
    simd: S,
    streams: &mut Streams<N>,
    placed: &Affine<V>,
    joint: &JointEntry,
) {
    let ([a, b, c, d], first) = (streams, 3 * joint.index as usize);
    let rows = [&mut a[first..first + 3], &mut b[first..first + 3], &mut c[first..first + 3], &mut d[first..first + 3]];
    each!(3, |row| {
        let vectors = V::transpose(simd, multiply_row(&placed[row], &inverse_bind(simd, joint)));
        each!(4, |stream| rows[stream][row] = vectors[stream].to_array());
    });
}

#[cfg_attr(optimised, inline(always))]
fn inverse_bind<S: Simd, V: Lanes<S, N>, const N: usize>(simd: S, joint: &JointEntry) -> Affine<V> {
    each!(3, |row| V::splat_quad(simd, joint.inverse_bind[row]))
}

#[inline(never)]
fn compact_joint<S: Simd, V: Lanes<S, N>, const N: usize>(simd: S, model: &Affine<V>, joint: &JointEntry) -> [V; 4] {
    simd.vectorize(
        #[cfg_attr(optimised, inline(always))]
        || compact::encode(simd, &multiply(model, &inverse_bind(simd, joint))),
    )
}

/// Grows bounds to hold a node's box, if it has one.
#[cfg_attr(optimised, inline(always))]
fn grow<S: Simd, V: Lanes<S, N>, const N: usize>(
    [min, max]: &mut [[V; 4]; 2],
    [centre, half]: &[Quad; 2],
    placed: Affine<V>,
) {
    if half[0] >= 0.0 {
        for (axis, [x, y, z, w]) in placed.into_iter().enumerate() {
            let middle = x.mul_add(centre[0], y.mul_add(centre[1], z.mul_add(centre[2], w)));
            let extent = x.abs().mul_add(half[0], y.abs().mul_add(half[1], z.abs() * half[2]));
            (min[axis], max[axis]) = (min[axis].min(middle - extent), max[axis].max(middle + extent));
        }
    }
}
