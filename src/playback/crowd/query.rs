//! Reading a crowd on the CPU. Clip times have the same bits as on the GPU.

use bytemuck::Zeroable;

use super::{Crowd, InstanceId, Slot};
use crate::error::{Result, error};
use crate::playback::mix::{Leaf, Role, flatten};
use crate::sampling::input::Records;
use crate::sampling::records::NONE;
use crate::{ClipId, Input, Instance, Layer, Matrix3x4, RigId, Target, Transform};

impl Crowd {
    /// Replaces `records` with the present state of every slot, and returns them as a sampler's input.
    pub fn records<'a>(&self, records: &'a mut Records) -> Input<'a> {
        let Records { instances, layers } = records;
        instances.clear();
        layers.clear();
        instances.extend(self.slots.iter().map(|slot| self.record(slot, layers.len(), |layer| layers.push(layer))));
        records.input()
    }

    /// A slot's record. Its layers go to `push`, and are taken to lie from `first` on.
    fn record(&self, slot: &Slot, first: usize, push: impl FnMut(Layer)) -> Instance {
        if slot.rig.0 == NONE {
            return Instance::VACANT;
        }
        let instance = self.read(slot, |leaves, now| {
            let mut layers = flatten(leaves, now);
            let base =
                layers.next().map_or(Instance::rest(slot.rig), |base| Instance::new(slot.rig, base.clip, base.time));
            match layers.map(push).count() {
                0 => base,
                count => base.with_layers(first..first + count),
            }
        });
        instance.with_generation(slot.generation)
    }

    fn one_record(&self, id: InstanceId) -> Result<(Instance, [Layer; Instance::MAX_LAYERS])> {
        let (mut layers, mut count) = ([Layer::zeroed(); Instance::MAX_LAYERS], 0);
        let instance = self.record(self.slot(id)?, 0, |layer| (layers[count], count) = (layer, count + 1));
        Ok((instance, layers))
    }

    /// Asks something of the motion's clip or, in a tree, of the one with the largest share.
    fn leading<T>(&self, id: InstanceId, ask: impl FnOnce(&Leaf, u64) -> T) -> Result<T> {
        self.read(self.slot(id)?, |leaves, now| {
            let current = leaves.iter().rev().filter(|leaf| leaf.role == Role::Current && leaf.is_plain());
            let leader = current.max_by(|a, b| a.weight.total_cmp(&b.weight));
            leader.map(|leaf| ask(leaf, now)).ok_or_else(|| error!(NotFound, "the instance is playing nothing"))
        })
    }

    /// An instance's rig.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn rig(&self, id: InstanceId) -> Result<RigId> {
        Ok(self.slot(id)?.rig)
    }

    /// The clip that an instance is playing or fading to; in a tree, the one with the largest share.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn clip(&self, id: InstanceId) -> Result<ClipId> {
        self.leading(id, |leaf, _| leaf.clock.clip)
    }

    /// The time of that [`clip`](Self::clip), in seconds.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn clip_time(&self, id: InstanceId) -> Result<f32> {
        self.leading(id, |leaf, now| leaf.clock.time_at(now))
    }

    /// Whether that [`clip`](Self::clip) has played its last cycle.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn is_finished(&self, id: InstanceId) -> Result<bool> {
        self.leading(id, |leaf, now| leaf.clock.place(now).finished)
    }

    /// Whether an instance is [paused](Self::set_paused).
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn is_paused(&self, id: InstanceId) -> Result<bool> {
        Ok(self.slot(id)?.paused_at != u64::MAX)
    }

    /// The value of one of the instance's blend tree parameters.
    ///
    /// # Errors
    /// If its motion is not a tree with that parameter.
    pub fn parameter(&self, id: InstanceId, name: &str) -> Result<f32> {
        let tree = self.mixes.get(self.slot(id)?.mix as usize).and_then(|mix| mix.tree.as_ref());
        let tree =
            tree.ok_or_else(|| error!(NotFound, "no parameter {name:?}: the instance is not playing a blend tree"))?;
        Ok(tree.parameters[tree.index(name)?])
    }

    /// A node's transform in model space, as it is drawn now. Only the node and its ancestors are sampled.
    ///
    /// # Errors
    /// If the rig has no such node.
    pub fn node_transform(&self, id: InstanceId, node: usize) -> Result<Matrix3x4> {
        let (instance, layers) = self.one_record(id)?;
        self.sampler.node_transform(&instance, &layers, node)
    }

    /// Writes the present value of a property, or of any other target, to the start of `out`, and returns that part.
    ///
    /// # Errors
    /// If the rig has no such target, or `out` is too short.
    pub fn value<'a>(&self, id: InstanceId, target: &Target, out: &'a mut [f32]) -> Result<&'a [f32]> {
        let (instance, layers) = self.one_record(id)?;
        self.sampler.value(&instance, &layers, target, out)
    }

    /// How an instance's root moved in the last step, from where it was and as it faced. Multiply its placement by
    /// this on the right. Layers count by their share and additive ones not at all, and changes made since the step,
    /// seeks included, make no difference.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn root_motion(&self, id: InstanceId) -> Result<Transform> {
        let slot = self.slot(id)?;
        Ok(self.kept_motion(slot).unwrap_or_else(|| self.motion_in_last_step(slot)))
    }
}
