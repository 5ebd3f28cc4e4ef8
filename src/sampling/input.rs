//! Everything that one call samples.

use crate::error::{Place, Result, Within, ensure};
use crate::sampling::validation::{Catalogue, check_goals};
use crate::{Goal, Instance, Layer, Matrix3x4, Rig, SlotSize, Transform};

/// Instances with their layers, goals and placements. A slice, array or `Vec` of instances converts to it.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub(crate) instances: &'a [Instance],
    pub(crate) layers: &'a [Layer],
    pub(crate) goals: &'a [Goal],
    pub(crate) poses: &'a [Transform],
    pub(crate) placements: Option<&'a [Matrix3x4]>,
}

impl<'a> Input<'a> {
    /// Instances without layers, goals or placements.
    pub fn new(instances: &'a [Instance]) -> Self {
        Self { instances, layers: &[], goals: &[], poses: &[], placements: None }
    }

    /// Gives the records that [`Instance::with_layers`] refers to.
    #[must_use]
    pub fn with_layers(mut self, layers: &'a [Layer]) -> Self {
        self.layers = layers;
        self
    }

    /// Gives the records that [`Instance::with_goals`] refers to.
    #[must_use]
    pub fn with_goals(mut self, goals: &'a [Goal]) -> Self {
        self.goals = goals;
        self
    }

    /// Gives the local transforms that [`Goal::pose`] refers to.
    #[must_use]
    pub fn with_poses(mut self, poses: &'a [Transform]) -> Self {
        self.poses = poses;
        self
    }

    /// The same with other instances, such as some of these. Any placements go by the new order.
    #[must_use]
    pub fn with_instances(mut self, instances: &'a [Instance]) -> Self {
        self.instances = instances;
        self
    }

    /// Gives a matrix an instance, which premultiplies its palettes, sockets and bounds.
    #[must_use]
    pub fn with_placements(mut self, placements: &'a [Matrix3x4]) -> Self {
        self.placements = Some(placements);
        self
    }

    /// The instances.
    pub fn instances(&self) -> &'a [Instance] {
        self.instances
    }

    /// The layer records.
    pub fn layers(&self) -> &'a [Layer] {
        self.layers
    }

    /// The goal records.
    pub fn goals(&self) -> &'a [Goal] {
        self.goals
    }

    /// The transforms of the given poses.
    pub fn poses(&self) -> &'a [Transform] {
        self.poses
    }

    /// The placements, if there are any.
    pub fn placements(&self) -> Option<&'a [Matrix3x4]> {
        self.placements
    }

    pub(crate) fn check(&self, catalogue: &impl Catalogue, room: SlotSize) -> Result<()> {
        self.check_with(catalogue, |rig| room.check_fits(rig))
    }

    /// Checks every record, and each rig by `check_rig`.
    pub(crate) fn check_with(&self, catalogue: &impl Catalogue, check_rig: impl Fn(&Rig) -> Result<()>) -> Result<()> {
        if let Some(placements) = self.placements {
            let (given, needed) = (placements.len(), self.instances.len());
            ensure!(given >= needed, CountMismatch, "{given} placements for {needed} instances");
        }
        let mut fits = None;
        for (index, instance) in self.instances.iter().enumerate().filter(|(_, instance)| instance.rig().is_some()) {
            let check = |rig| {
                if fits != Some(instance.rig) {
                    check_rig(rig)?;
                }
                check_goals(rig, instance, self.goals, self.poses)
            };
            catalogue.check_instance(instance, self.layers).and_then(check).within(|| Place::Instance(index))?;
            fits = Some(instance.rig);
        }
        Ok(())
    }
}

impl<'a, T: AsRef<[Instance]> + ?Sized> From<&'a T> for Input<'a> {
    fn from(instances: &'a T) -> Self {
        Self::new(instances.as_ref())
    }
}

/// A crowd's instance, layer and goal records at one moment, for a sampler that takes [`Input`]. Keep one and
/// [fill](crate::playback::Crowd::records) it each frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Records {
    pub(crate) instances: Vec<Instance>,
    pub(crate) layers: Vec<Layer>,
    pub(crate) goals: Vec<Goal>,
    pub(crate) poses: Vec<Transform>,
}

impl Records {
    /// Empty records.
    pub fn new() -> Self {
        Self::default()
    }

    /// The records as a sampler's input, with an instance for each [slot](crate::playback::InstanceId::slot).
    pub fn input(&self) -> Input<'_> {
        Input::new(&self.instances).with_layers(&self.layers).with_goals(&self.goals).with_poses(&self.poses)
    }
}
