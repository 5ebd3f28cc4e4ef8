//! Giving instances goals, and poses of the user's own.

use super::{Crowd, InstanceId};
use crate::error::{Place, Result, Within, ensure};
use crate::playback::Fade;
use crate::sampling::validation::check_pose;
use crate::{Goal, Rig, Transform};

impl Crowd {
    /// Gives one of an instance's effectors a goal, in place of any that it has. Over the fade, its weight goes to the goal's, and a
    /// goal that it had glides to the new point. One of another kind or space lets go first. Such fades go
    /// by the crowd's clock, even for a paused instance.
    ///
    /// It is safe to call in every frame, since a weight that is on its way is left alone. A moving point is then trailed by about the
    /// fade's length. With [`Fade::NONE`] it is followed exactly, and any glide that is under way goes on towards it.
    ///
    /// # Errors
    /// If the rig has no such effector, the goal is not of a kind for it, a number is not finite, or a normal has no length.
    pub fn set_goal(&mut self, id: InstanceId, goal: Goal, fade: impl Into<Fade>) -> Result<()> {
        self.set_goals(&[(id, goal)], fade)
    }

    /// Like [`set_goal`](Self::set_goal), for many goals of any instances.
    ///
    /// # Errors
    /// As for that. None is then set.
    pub fn set_goals(&mut self, goals: &[(InstanceId, Goal)], fade: impl Into<Fade>) -> Result<()> {
        for (id, goal) in goals {
            check_goal(self.rig_with(*id)?, goal).within(|| Place::Instance(id.slot()))?;
        }
        let fade = fade.into();
        for &(id, goal) in goals {
            let pivot = self.bank.0.rigs[self.slot(id)?.rig.index()].effectors.pivots[goal.index()];
            self.change_goals(id, |held, now| held.set(goal, pivot, now, fade));
        }
        Ok(())
    }

    /// Fades an effector's goal out, if it has one.
    ///
    /// # Errors
    /// If the rig has no such effector.
    pub fn remove_goal(&mut self, id: InstanceId, effector: usize, fade: impl Into<Fade>) -> Result<()> {
        let exists = effector < self.rig_with(id)?.effectors().len();
        ensure!(exists, UnknownEffector at Place::Instance(id.slot()), "the rig has no effector {effector}");
        if self.goals(id)?.any(|goal| goal.effector() == Some(effector)) {
            self.change_goals(id, |held, now| held.remove(effector, now, fade.into()));
        }
        Ok(())
    }

    /// An instance's goals as they are now, as far as any fades have brought them.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn goals(&self, id: InstanceId) -> Result<impl Iterator<Item = Goal> + '_> {
        self.slot(id)?;
        Ok(self.held_goals(id.slot()).goals(self.now))
    }

    /// Fades an instance to a pose of your own, such as a ragdoll's: a transform for each node, in its parent's space. Its clips and
    /// goals play on beneath, but it has no root motion. Call it again in every frame as the pose moves: the new pose replaces the last at
    /// once, and the first call's fade goes on.
    ///
    /// It is for a few instances. On the GPU all such poses are sent again whenever one changes, and their instances are never culled.
    ///
    /// # Errors
    /// If there is not one transform for each node, a number is not finite, or a rotation is far from unit length.
    pub fn set_pose(&mut self, id: InstanceId, locals: &[Transform], fade: impl Into<Fade>) -> Result<()> {
        let (rig, place) = (self.rig_with(id)?, Place::Instance(id.slot()));
        let (given, nodes) = (locals.len(), rig.nodes().len());
        ensure!(given == nodes, CountMismatch at place, "its pose has {given} transforms, and the rig has {nodes} nodes");
        check_pose(rig, locals).within(|| place)?;
        self.change_goals(id, |held, now| held.set_pose(locals, now, fade.into()));
        Ok(())
    }

    /// Fades an instance's [own pose](Self::set_pose) out, if it has one.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn remove_pose(&mut self, id: InstanceId, fade: impl Into<Fade>) -> Result<()> {
        if self.given_pose(id)?.is_some() {
            self.change_goals(id, |held, now| held.remove_pose(now, fade.into()));
        }
        Ok(())
    }

    /// The pose that an instance was last [given](Self::set_pose) and its weight now, until that has faded out.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn given_pose(&self, id: InstanceId) -> Result<Option<(&[Transform], f32)>> {
        self.slot(id)?;
        Ok(self.held_goals(id.slot()).pose(self.now))
    }

    /// Says that it will have goals, and about so many [given poses](Self::set_pose) at once. GPU buffers that are made for it then have
    /// room for them, so the first goal needs no new buffers and no compiling. It is not saved.
    pub fn reserve_goals(&mut self, poses: usize) {
        self.reserved_poses = Some(self.reserved_poses.unwrap_or_default().max(poses));
    }

    fn rig_with(&self, id: InstanceId) -> Result<&Rig> {
        Ok(&self.bank.0.rigs[self.slot(id)?.rig.index()].rig)
    }
}

fn check_goal(rig: &Rig, goal: &Goal) -> Result<()> {
    ensure!(goal.effector().is_some(), WrongKind, "the goal is for no effector; a pose is given with set_pose");
    goal.check_suits(rig.effectors())?;
    ensure!(goal.is_sound(), NotFinite, "the goal has a number that is not finite, or is past 10^12");
    ensure!(goal.normal() != Some([0.0; 3]), ZeroLength, "the ground's normal has no length");
    Ok(())
}
