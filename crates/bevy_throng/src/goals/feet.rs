//! Finding the ground under members' feet.

use bevy::math::Affine3A;
use bevy::prelude::*;
use throng::playback::{InstanceId, Records};
use throng::{Effector, Instance, Matrix3x4, cpu};

use super::components::{PlantFeet, Terrain};
use crate::pose::to_affine;
use crate::problem::Problem;
use crate::troupe::Troupe;

/// The ankles of some members of one troupe as their clips have them, sampled together with SIMD.
#[derive(Default)]
pub(super) struct Ankles {
    pub members: Vec<InstanceId>,
    legs: usize,
    matrices: Vec<Matrix3x4>,
    records: Records,
    without_goals: Vec<Instance>,
}

impl Ankles {
    pub fn sample(&mut self, troupe: &Troupe) -> throng::Result<()> {
        self.members.sort_unstable();
        let legs = troupe.model.rig.effectors().iter().filter(|effector| effector.is_leg());
        let (nodes, crowd) = (Vec::from_iter(legs.map(|leg| leg.nodes()[2])), troupe.crowd.read());
        self.legs = nodes.len();
        self.matrices.resize(self.members.len() * self.legs, default());
        let input = crowd.records_of(&self.members, &mut self.records)?;
        self.without_goals.clear();
        self.without_goals.extend(input.instances().iter().map(|instance| instance.with_goals(0..0)));
        cpu::Sampler::new(crowd.bank()).node_transforms(
            input.with_instances(&self.without_goals),
            &nodes,
            &mut self.matrices,
        )
    }

    /// In the member's own space. `leg` counts only legs.
    fn of(&self, member: InstanceId, leg: usize) -> Option<Vec3> {
        let index = self.members.binary_search(&member).ok()?;
        Some(to_affine(self.matrices.get(index * self.legs + leg)?).translation.into())
    }
}

/// What one member's feet can stand on.
pub(super) struct Footing<'a> {
    pub wanted: &'a PlantFeet,
    pub terrain: Option<&'a Terrain>,
    pub ankles: &'a Ankles,
    pub member: InstanceId,
    pub placement: Affine3A,
}

impl Footing<'_> {
    /// A point and a normal in world space, if there is ground under a leg. `number` counts only legs.
    pub fn under(&self, leg: &Effector, number: usize) -> Result<Option<(Vec3, Vec3)>, Problem> {
        let is_for_it = |(name, ..): &&(Option<_>, _, _)| name.as_deref().is_none_or(|name: &str| name == leg.name());
        if let Some(&(_, point, normal)) = self.wanted.planes.iter().rfind(is_for_it) {
            return Ok(Some((point, normal)));
        }
        let Some(terrain) = self.terrain else {
            let has_no_ground = self.wanted.planes.is_empty();
            return if has_no_ground { Err(Problem::NoGround) } else { Ok(None) };
        };
        Ok(self.ankles.of(self.member, number).and_then(|ankle| terrain.0(self.placement.transform_point3(ankle))))
    }
}
