//! Making a pose of a ragdoll's bodies.

use bevy::math::Affine3A;
use bevy::prelude::*;
use throng::Rig;
use throng::playback::InstanceId;

use super::components::{Body, Ragdoll};
use crate::pose::{decompose, to_affine};
use crate::problem::Problem;
use crate::troupe::Troupe;

/// A member's pose, and how it hangs on its bodies.
pub(super) struct Harness {
    /// Those that it was made for, and each one's node in the body's space. The offsets outlast a change of model.
    bodies: Vec<Body>,
    offsets: Vec<Affine3A>,
    /// Each after its ancestors.
    ties: Vec<Tie>,
    /// It is empty until the harness is fitted to an instance.
    pub locals: Vec<throng::Transform>,
}

struct Tie {
    node: usize,
    body: Entity,
    offset: Affine3A,
}

impl Harness {
    pub fn new(ragdoll: &Ragdoll) -> Self {
        Self { bodies: ragdoll.bodies.clone(), offsets: Vec::new(), ties: Vec::new(), locals: Vec::new() }
    }

    /// Has it fitted again, to another instance.
    pub fn loosen(&mut self) {
        self.locals.clear();
    }

    /// Starts it from the pose that the instance has now, if it needs that, and says whether it did. `locate` gives an entity in the
    /// member's space.
    pub fn fit(
        &mut self,
        troupe: &mut Troupe,
        id: InstanceId,
        locate: impl Fn(Entity) -> Option<Affine3A>,
    ) -> Result<bool, Problem> {
        if !self.locals.is_empty() {
            return Ok(false);
        }
        let locals = troupe.crowd.read().local_pose(id, &throng::Transform::IDENTITY.to_matrix())?;
        let mut ties = Vec::new();
        for (index, Body { node, entity }) in self.bodies.iter().enumerate() {
            let node = troupe.node(node)?;
            let present = || Some(locate(*entity)?.inverse() * model_of(&troupe.model.rig, &locals, Some(node)));
            let offset = self.offsets.get(index).copied().or_else(present);
            let offset = offset.ok_or_else(|| Problem::Other("a ragdoll's body has no Transform".into()))?;
            ties.push(Tie { node, body: *entity, offset });
        }
        self.offsets = ties.iter().map(|tie| tie.offset).collect();
        ties.sort_by_key(|tie| lineage(&troupe.model.rig, Some(tie.node)).count());
        (self.ties, self.locals) = (ties, locals);
        Ok(true)
    }

    pub fn is_for(&self, ragdoll: &Ragdoll) -> bool {
        self.bodies == ragdoll.bodies
    }

    /// Moves each node to its body. One whose body has gone stays as it was.
    pub fn follow(&mut self, rig: &Rig, locate: impl Fn(Entity) -> Option<Affine3A>) {
        for &Tie { node, body, offset } in &self.ties {
            let above = model_of(rig, &self.locals, rig.nodes()[node].parent());
            if let Some(local) = locate(body).map(|body| above.inverse() * body * offset).filter(Affine3A::is_finite) {
                let Transform { translation, rotation, scale } = decompose(&local);
                self.locals[node] = throng::Transform::new(translation.into(), rotation.into(), scale.into());
            }
        }
    }
}

fn lineage(rig: &Rig, node: Option<usize>) -> impl Iterator<Item = usize> {
    std::iter::successors(node, |&node| rig.nodes()[node].parent())
}

fn model_of(rig: &Rig, locals: &[throng::Transform], node: Option<usize>) -> Affine3A {
    lineage(rig, node).fold(Affine3A::IDENTITY, |below, node| to_affine(&locals[node].to_matrix()) * below)
}
