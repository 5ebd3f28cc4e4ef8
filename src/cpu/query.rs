//! Single values of a single instance.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x4};

use super::Sampler;
use super::batch::{Batch, Locals};
use super::nodes::write_nodes;
use super::walk::Group;
use crate::bank::TableEntry;
use crate::bind::Channel;
use crate::error::{Result, ensure, error};
use crate::sampling::validation::{Catalogue, check_goals};
use crate::{Input, Instance, Layer, Matrix3x4, Target};

impl Sampler {
    /// One node's transform in model space. Only the node and its ancestors are sampled, whatever the level of
    /// detail.
    ///
    /// # Errors
    /// If the records are not valid, the rig has no such node, or the instance has goals, which only
    /// [`node_transforms`](Self::node_transforms) can be given.
    pub fn node_transform(&self, instance: &Instance, layers: &[Layer], node: usize) -> Result<Matrix3x4> {
        self.transform_of_one(Input::new(std::slice::from_ref(instance)).with_layers(layers), node)
    }

    /// The same for an input of one instance. It is premultiplied by any placement.
    pub(crate) fn transform_of_one(&self, input: Input, node: usize) -> Result<Matrix3x4> {
        let (bank, instance) = (&*self.bank.0, &input.instances[0]);
        let rig = bank.check_instance(instance, input.layers)?;
        rig.find(node)?;
        check_goals(rig, instance, input.goals, input.poses)?;
        let has_goals = !instance.goals().is_empty();
        let group = Group { bank, input: &input, rig: instance.rig, level: 0, has_goals, first: 0, order: &[0] };
        let mut out = [Matrix3x4::default()];
        dispatch!(self.level.level, simd => write_nodes::<_, f32x4<_>, 4>(simd, &group, &[node], &mut out));
        Ok(out[0])
    }

    /// Writes the value of one target to the start of `out`, and returns that part of it: a named property, a
    /// node's morph weights, or its local translation, rotation or scale before any goals.
    ///
    /// # Errors
    /// If the records are not valid, the rig has no such target, or `out` is too short.
    pub fn value<'a>(
        &self,
        instance: &Instance,
        layers: &[Layer],
        target: &Target,
        out: &'a mut [f32],
    ) -> Result<&'a [f32]> {
        let rig = self.bank.0.check_instance(instance, layers)?;
        let missing = || match target {
            Target::Property { .. } => error!(UnknownProperty, "the rig has no {target}"),
            _ => error!(UnknownNode, "the rig has no {target}"),
        };
        let node = |node| rig.matches(node).first().copied().ok_or_else(missing);
        let channel = match target {
            Target::Translation(of) => Channel::Translation(node(of)?),
            Target::Rotation(of) => Channel::Rotation(node(of)?),
            Target::Scale(of) => Channel::Scale(node(of)?),
            Target::Weights(of) => Channel::Weights(node(of)?),
            Target::Property { .. } => Channel::Property(
                rig.property_index(target)
                    .or_else(|| rig.property_index(&rig.canonical(target)))
                    .ok_or_else(missing)?,
            ),
        };
        let (width, room) = (channel.kind(rig).width(), out.len());
        ensure!(width <= room, TooSmall, "the {target} has {width} numbers, but there is room for {room}");
        let mut batch = Batch::new(&self.bank.0, instance.rig);
        batch.open([instance; 4], layers);
        dispatch!(self.level.level, simd => value(simd, &batch, batch.rig.table_entry(channel), &mut out[..width]));
        Ok(&out[..width])
    }
}

#[cfg_attr(optimised, inline(always))]
fn value<S: Simd>(simd: S, batch: &Batch<4>, entry: TableEntry, out: &mut [f32]) {
    for (number, out) in out.chunks_mut(4).enumerate() {
        let quad = match entry {
            TableEntry::Cells(first) => batch.sample_cell(simd, first + number),
            TableEntry::Node(position, part) => {
                let (block, mut locals) = (batch.block_of(position), Locals::new(f32x4::splat(simd, 0.0)));
                batch.sample(simd, block, &mut locals);
                batch.pose(simd, &locals, 0, &block[0])[part]
            }
        };
        out.iter_mut().zip(quad).for_each(|(out, lanes)| *out = lanes[0]);
    }
}
