//! A crowd's records and poses on the CPU. Clip times have the same bits as on the GPU.

use bytemuck::Zeroable;

use super::slot::{Slot, fetch_ahead};
use super::{Crowd, InstanceId};
use crate::error::Result;
use crate::sampling::input::Records;
use crate::{Input, Instance, Layer, Matrix3x4};

impl Crowd {
    /// Replaces `records` with the present state of every slot, and returns them as a sampler's input.
    pub fn records<'a>(&self, records: &'a mut Records) -> Input<'a> {
        self.fill(records, self.slot_count, Some)
    }

    /// Like [`records`](Self::records), for these instances alone and in their order. Placements that you add to the
    /// input go in that order too, and not by slot.
    ///
    /// # Errors
    /// If a handle is stale. `records` is then as it was.
    pub fn records_of<'a>(&self, ids: &[InstanceId], records: &'a mut Records) -> Result<Input<'a>> {
        for &id in ids {
            self.slot(id)?;
        }
        Ok(self.fill(records, ids.len(), |position| Some(ids.get(position)?.slot())))
    }

    /// `number_of` gives the number of the slot for each of `count` records.
    fn fill<'a>(
        &self,
        records: &'a mut Records,
        count: usize,
        number_of: impl Fn(usize) -> Option<usize>,
    ) -> Input<'a> {
        let slot_at = |position| self.slot_at(number_of(position)?);
        let Records { instances, layers } = records;
        instances.clear();
        layers.clear();
        instances.extend((0..count).map(|position| {
            fetch_ahead(position, slot_at);
            let Some((number, slot)) = number_of(position).zip(slot_at(position)) else { return Instance::VACANT };
            self.record(slot, layers.len(), |layer| layers.push(layer)).with_level(self.level_at(number))
        }));
        records.input()
    }

    /// A slot's record. Its layers go to `push`, and are taken to lie from `first` on.
    fn record(&self, slot: &Slot, first: usize, mut push: impl FnMut(Layer)) -> Instance {
        if slot.is_vacant() {
            return Instance::VACANT;
        }
        let mut instance = Instance::rest(slot.rig).with_generation(slot.generation);
        let add = |layer: Layer| {
            if instance.clip().is_none() {
                (instance.clip, instance.time) = (layer.clip, layer.time);
            } else {
                push(layer);
                instance = instance.with_layers(first..first + instance.layers().len() + 1);
            }
        };
        slot.playing.read(self.now, |moment| moment.flatten(add));
        instance
    }

    fn one_record(&self, id: InstanceId) -> Result<(Instance, [Layer; Instance::MAX_LAYERS])> {
        let (mut layers, mut count) = ([Layer::zeroed(); Instance::MAX_LAYERS], 0);
        let instance = self.record(self.slot(id)?, 0, |layer| {
            layers[count] = layer;
            count += 1;
        });
        Ok((instance, layers))
    }

    /// A node's transform in model space, as it is drawn now. Only the node and its ancestors are sampled, whatever the
    /// level of detail. For many instances, give [`records_of`](Self::records_of) them to
    /// [`cpu::Sampler::node_transforms`](crate::cpu::Sampler::node_transforms).
    ///
    /// # Errors
    /// If the rig has no such node.
    pub fn node_transform(&self, id: InstanceId, node: usize) -> Result<Matrix3x4> {
        let (instance, layers) = self.one_record(id)?;
        self.sampler.node_transform(&instance, &layers, node)
    }
}
