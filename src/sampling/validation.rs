//! The check that every back end's checked calls make of instance, layer and goal records.

use super::goal::{MOST_GOALS, kind};
use crate::error::{Place, Result, Within, ensure, error};
use crate::model::track::{check_finite, dot};
use crate::{ClipId, Goal, Instance, Layer, MaskId, Rig, RigId, Transform};

/// Who owns which id.
pub(crate) trait Catalogue {
    fn find_rig(&self, rig: RigId) -> Option<&Rig>;
    fn clip_owner(&self, clip: ClipId) -> Option<RigId>;
    fn mask_owner(&self, mask: MaskId) -> Option<RigId>;

    #[inline]
    fn known_rig(&self, rig: RigId) -> Result<&Rig> {
        self.find_rig(rig).ok_or_else(|| error!(UnknownRig, "there is no rig {}", rig.0))
    }

    #[inline]
    fn check_clip(&self, rig: RigId, clip: ClipId) -> Result<()> {
        let owner = self.clip_owner(clip).ok_or_else(|| error!(UnknownClip, "there is no clip {}", clip.0))?;
        ensure!(owner == rig, WrongRig, "clip {} belongs to rig {}, not rig {}", clip.0, owner.0, rig.0);
        Ok(())
    }

    fn check_mask(&self, rig: RigId, mask: MaskId) -> Result<()> {
        let owner = self.mask_owner(mask).ok_or_else(|| error!(UnknownMask, "there is no mask {}", mask.0))?;
        ensure!(owner == rig, WrongRig, "mask {} belongs to rig {}, not rig {}", mask.0, owner.0, rig.0);
        Ok(())
    }

    /// Checks an instance that is not vacant, and returns its rig.
    #[inline]
    fn check_instance(&self, instance: &Instance, layers: &[Layer]) -> Result<&Rig> {
        let rig = self.known_rig(instance.rig)?;
        ensure!(instance.time.is_finite(), NotFinite, "the time {} is not a finite number", instance.time);
        if let Some(clip) = instance.clip() {
            self.check_clip(instance.rig, clip)?;
        }
        let range = instance.layers();
        let most = Instance::MAX_LAYERS;
        ensure!(range.len() <= most, TooManyLayers, "{} layers, and an instance may have {most}", range.len());
        for index in range {
            let layer = layers.get(index).ok_or_else(|| error!(OutOfRange, "only {} layers were given", layers.len()));
            layer.and_then(|layer| self.check_layer(instance.rig, layer)).within(|| Place::Layer(index))?;
        }
        Ok(rig)
    }

    #[inline]
    fn check_layer(&self, rig: RigId, layer: &Layer) -> Result<()> {
        ensure!(layer.time.is_finite(), NotFinite, "the time {} is not a finite number", layer.time);
        ensure!(layer.weight.is_finite(), NotFinite, "the weight {} is not a finite number", layer.weight);
        self.check_clip(rig, layer.clip)?;
        layer.mask().map_or(Ok(()), |mask| self.check_mask(rig, mask))
    }
}

#[inline]
pub(crate) fn check_goals(rig: &Rig, instance: &Instance, goals: &[Goal], poses: &[Transform]) -> Result<()> {
    let range = instance.goals();
    if range.is_empty() {
        return Ok(());
    }
    ensure!(range.len() <= MOST_GOALS, Limit, "it has more than {MOST_GOALS} goals");
    ensure!(range.end <= goals.len(), OutOfRange, "it has the goals {range:?}, and only {} were given", goals.len());
    let effectors = rig.effectors();
    for (goal, index) in goals[range.clone()].iter().zip(range) {
        match goal.kind() {
            _ if effectors.get(goal.index()).is_some_and(|effector| goal.suits(effector)) => continue,
            kind::NONE => continue,
            kind::POSE => check_pose(rig, poses.get(goal.index()..).unwrap_or_default()),
            _ => goal.check_suits(effectors),
        }
        .within(|| Place::item("goal", index))?;
    }
    Ok(())
}

/// Checks the pose that some transforms start with.
pub(crate) fn check_pose(rig: &Rig, transforms: &[Transform]) -> Result<()> {
    let (given, nodes) = (transforms.len(), rig.nodes().len());
    ensure!(given >= nodes, CountMismatch, "its pose has {given} transforms, and the rig has {nodes} nodes");
    let check = |Transform { translation, rotation, scale, .. }: &Transform| {
        [&translation[..], rotation, scale].into_iter().try_for_each(check_finite)?;
        ensure!((0.5..2.0).contains(&dot(rotation, rotation)), OutOfRange, "{rotation:?} is not a unit quaternion");
        Ok(())
    };
    transforms[..nodes].iter().enumerate().try_for_each(|(node, own)| check(own).within(|| Place::Node(node)))
}
