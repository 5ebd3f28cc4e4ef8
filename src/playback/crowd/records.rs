//! A crowd's records and poses on the CPU. Clip times have the same bits as on the GPU.

use smallvec::SmallVec;

use super::slot::{Slot, fetch_ahead};
use super::{Crowd, InstanceId};
use crate::error::{Place, Result, ensure};
use crate::sampling::goal::MOST_GOALS;
use crate::sampling::input::Records;
use crate::{Goal, Input, Instance, Layer, Matrix3x4, Output, SlotSize, Transform, cpu};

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
        let Records { instances, layers, goals, poses } = records;
        instances.clear();
        layers.clear();
        goals.clear();
        poses.clear();
        instances.extend((0..count).map(|position| {
            fetch_ahead(position, slot_at);
            let Some((number, slot)) = number_of(position).zip(slot_at(position)) else { return Instance::VACANT };
            self.record(slot, layers.len(), |layer| layers.push(layer)).with_level(self.level_at(number))
        }));
        if self.reserved_poses.is_some() {
            for (instance, number) in instances.iter_mut().zip((0..count).map_while(&number_of)) {
                let (held, first) = (self.held_goals(number), goals.len());
                goals.extend(held.goals(self.now));
                if let Some((locals, weight)) = held.pose(self.now) {
                    goals.push(Goal::pose(poses.len()).with_weight(weight));
                    poses.extend_from_slice(locals);
                }
                *instance = instance.with_goals(first..goals.len());
            }
        }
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

    /// Lends an instance's records to `use_input`, at level 0 and without allocating.
    fn with_input<T>(&self, id: InstanceId, use_input: impl FnOnce(Input<'_>) -> Result<T>) -> Result<T> {
        let mut layers = SmallVec::<[Layer; Instance::MAX_LAYERS]>::new();
        let instance = self.record(self.slot(id)?, 0, |layer| layers.push(layer));
        let held = self.held_goals(id.slot());
        let mut goals = SmallVec::<[Goal; MOST_GOALS]>::from_iter(held.goals(self.now));
        goals.extend(held.pose(self.now).map(|(_, weight)| Goal::pose(0).with_weight(weight)));
        let locals = held.pose(self.now).map_or(&[][..], |(locals, _)| locals);
        use_input(
            Input::new(&[instance.with_goals(0..goals.len())])
                .with_layers(&layers)
                .with_goals(&goals)
                .with_poses(locals),
        )
    }

    /// A node's transform in model space, as it is drawn now. Only the node and its ancestors are sampled, whatever the
    /// level of detail. For many instances, give [`records_of`](Self::records_of) them to
    /// [`cpu::Sampler::node_transforms`](crate::cpu::Sampler::node_transforms).
    ///
    /// # Errors
    /// If the rig has no such node, or the instance has a goal in world space, for which it takes
    /// [`placed_node_transform`](Self::placed_node_transform).
    pub fn node_transform(&self, id: InstanceId, node: usize) -> Result<Matrix3x4> {
        self.with_input(id, |input| {
            let needs_placement = input.goals.iter().any(|goal| goal.effector().is_some() && !goal.is_in_model_space());
            ensure!(
                !needs_placement,
                Conflict at Place::Instance(id.slot()),
                "it has a goal in world space, so its pose depends on its placement; use placed_node_transform"
            );
            self.sampler.transform_of_one(input, node)
        })
    }

    /// Like [`node_transform`](Self::node_transform) but in world space, for an instance with this placement.
    ///
    /// # Errors
    /// If the rig has no such node.
    pub fn placed_node_transform(&self, id: InstanceId, node: usize, placement: &Matrix3x4) -> Result<Matrix3x4> {
        self.with_input(id, |input| self.sampler.transform_of_one(input.with_placements(&[*placement]), node))
    }

    /// Each node's transform in its parent's space, as an instance with this placement is drawn now. It is the pose for a
    /// [ragdoll](Self::set_pose) to start from.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn local_pose(&self, id: InstanceId, placement: &Matrix3x4) -> Result<Vec<Transform>> {
        let slot = SlotSize::of(self.bank.rig(self.slot(id)?.rig)?);
        let mut locals = vec![Transform::IDENTITY; slot.nodes];
        let outputs = cpu::Outputs::new().with(Output::Local, &mut locals).slot_size(slot);
        self.with_input(id, |input| self.sampler.clone().sample(input.with_placements(&[*placement]), outputs))?;
        Ok(locals)
    }
}
