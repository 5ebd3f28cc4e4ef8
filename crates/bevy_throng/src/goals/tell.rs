//! Telling the crowds their members' goals, in each step.

use std::time::Duration;

use bevy::camera::primitives::Aabb;
use bevy::ecs::query::QueryData;
use bevy::math::Affine3A;
use bevy::prelude::*;
use throng::playback::{Fade, InstanceId};
use throng::{Bounds, Effector, Goal, Rig};

use super::components::{GoalTarget, LookAt, PlantFeet, Ragdoll, Reach, Reaching, Terrain};
use super::feet::{Ankles, Footing};
use super::ragdoll::Harness;
use crate::model::Model;
use crate::pose::Pose;
use crate::problem::Problem;
use crate::seat::Seat;
use crate::troupe::{Troupe, Troupes};

pub(crate) fn init(app: &mut App) {
    app.register_type::<LookAt>().register_type::<Reach>().register_type::<PlantFeet>().register_type::<Ragdoll>();
    app.register_required_components::<LookAt, Steered>()
        .register_required_components::<Reach, Steered>()
        .register_required_components::<PlantFeet, Steered>()
        .register_required_components::<Ragdoll, Steered>();
}

/// What a member's instance has been told. It stays once the other components have gone, to fade their goals out.
#[derive(Component, Default)]
pub(crate) struct Steered {
    /// The troupe and the instance that all the rest is of.
    seat: Option<(usize, InstanceId)>,
    /// By effector.
    told: [Option<Wanted>; Rig::MAX_EFFECTORS],
    harness: Option<Harness>,
    pose_fade: Duration,
    /// Around its given pose, for as long as that counts.
    posed_bounds: Option<Bounds>,
}

impl Steered {
    /// A box that a member never leaves, in its own space.
    pub fn bounds(steered: Option<&Self>, model: &Model, seat: &Seat) -> Aabb {
        let usual = model.bounds[seat.travel as usize];
        let Some(steered) = steered else { return usual };
        let (min, max) = (usual.min() - model.goal_margin, usual.max() + model.goal_margin);
        let posed = steered.posed_bounds.unwrap_or(Bounds::new(min.into(), max.into()));
        Aabb::from_min_max(min.min(posed.min.into()).into(), max.max(posed.max.into()).into())
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Wanted {
    goal: Goal,
    /// The ground has none.
    target: Option<GoalTarget>,
    fade: Duration,
}

#[derive(QueryData)]
#[query_data(mutable)]
pub(crate) struct Member {
    entity: Entity,
    seat: &'static Seat,
    steered: &'static mut Steered,
    look: Option<&'static LookAt>,
    reach: Option<&'static Reach>,
    feet: Option<&'static PlantFeet>,
    ragdoll: Option<&'static Ragdoll>,
}

/// `Steered` counts as changed only when the member's box is another.
pub(crate) fn tell(
    mut troupes: ResMut<Troupes>,
    mut members: Query<Member>,
    (transforms, terrain): (TransformHelper, Option<Res<Terrain>>),
    mut ankles: Local<AnklesByTroupe>,
) {
    ankles.sample(&mut troupes, &members, terrain.is_some());
    let in_world = |entity| transforms.compute_global_transform(entity).ok().map(|transform| transform.affine());
    for mut member in &mut members {
        let (seat, placement) = (*member.seat, in_world(member.entity).unwrap_or_default());
        // A member that is scaled to nothing has no space of its own.
        let Some(troupe) = troupes.get_mut(seat.troupe).filter(|_| placement.inverse().is_finite()) else { continue };
        let scene = Scene { placement, to_own: placement.inverse(), in_world: &in_world };
        let mut wanted = [None; Rig::MAX_EFFECTORS];
        if let Some(feet) = member.feet {
            let (terrain, ankles) = (terrain.as_deref(), &ankles.0[seat.troupe]);
            let footing = Footing { wanted: feet, terrain, ankles, member: seat.id, placement };
            let found = scene.stand(&troupe.model.rig, &footing, &mut wanted);
            troupe.check(found);
        }
        if let Some(reach) = member.reach {
            for limb in &reach.limbs {
                let found = scene.reach(&troupe.model.rig, limb, reach.fade, &mut wanted);
                troupe.check(found);
            }
        }
        if let Some(look) = member.look {
            let found = scene.look(&troupe.model.rig, look, &mut wanted);
            troupe.check(found);
        }

        let steered = member.steered.bypass_change_detection();
        if steered.seat.replace((seat.troupe, seat.id)) != Some((seat.troupe, seat.id)) {
            steered.told = inherited(troupe, seat.id);
            steered.harness.iter_mut().for_each(Harness::loosen);
        }
        tell_goals(troupe, seat.id, &mut steered.told, wanted);
        let was = steered.posed_bounds;
        let posed = tell_pose(troupe, seat.id, steered, member.ragdoll, &scene);
        troupe.check(posed);
        if steered.posed_bounds != was {
            member.steered.set_changed();
        }
    }
}

#[derive(Default)]
pub(crate) struct AnklesByTroupe(Vec<Ankles>);

impl AnklesByTroupe {
    fn sample(&mut self, troupes: &mut Troupes, members: &Query<Member>, has_terrain: bool) {
        self.0.resize_with(troupes.all.len(), default);
        self.0.iter_mut().for_each(|ankles| ankles.members.clear());
        for member in members.iter().filter(|member| has_terrain && member.feet.is_some()) {
            self.0[member.seat.troupe].members.push(member.seat.id);
        }
        for (index, ankles) in self.0.iter_mut().enumerate().filter(|(_, ankles)| !ankles.members.is_empty()) {
            if let Some(troupe) = troupes.get_mut(index) {
                let sampled = ankles.sample(troupe);
                troupe.check(sampled);
            }
        }
    }
}

type ByEffector = [Option<Wanted>; Rig::MAX_EFFECTORS];

/// The world as one member sees it.
struct Scene<'a> {
    placement: Affine3A,
    to_own: Affine3A,
    in_world: &'a dyn Fn(Entity) -> Option<Affine3A>,
}

impl Scene<'_> {
    fn locate(&self, entity: Entity) -> Option<Affine3A> {
        Some(self.to_own * (self.in_world)(entity)?)
    }

    fn point_of(&self, target: GoalTarget) -> Option<[f32; 3]> {
        let point = match target {
            GoalTarget::Point(point) => self.to_own.transform_point3(point),
            GoalTarget::Entity(entity) => self.locate(entity)?.translation.into(),
        };
        Some(point.into())
    }

    fn look(
        &self,
        rig: &Rig,
        &LookAt { target, weight, fade }: &LookAt,
        wanted: &mut ByEffector,
    ) -> Result<(), Problem> {
        let mut aims = rig.effectors().iter().enumerate().filter(|(_, effector)| effector.is_aim()).peekable();
        aims.peek().ok_or(Problem::NoEffectorFor("LookAt"))?;
        for (index, _) in aims {
            let goal = self.point_of(target).map(|point| Goal::look(index, point).with_weight(weight));
            wanted[index] = goal.map(|goal| Wanted { goal, target: Some(target), fade });
        }
        Ok(())
    }

    fn reach(&self, rig: &Rig, reaching: &Reaching, fade: Duration, wanted: &mut ByEffector) -> Result<(), Problem> {
        let index = find(rig, &reaching.limb, |effector| !effector.is_aim(), "limb")?;
        if let Some(point) =
            self.point_of(reaching.target).filter(|_| reaching.weight != 0.0 || wanted[index].is_none())
        {
            let goal = Goal::reach(index, point).with_weight(reaching.weight);
            wanted[index] = Some(Wanted { goal, target: Some(reaching.target), fade });
        }
        Ok(())
    }

    fn stand(&self, rig: &Rig, footing: &Footing, wanted: &mut ByEffector) -> Result<(), Problem> {
        let mut legs = rig.effectors().iter().enumerate().filter(|(_, effector)| effector.is_leg()).peekable();
        legs.peek().ok_or(Problem::NoEffectorFor("PlantFeet"))?;
        for (number, (index, leg)) in legs.enumerate() {
            if let Some((point, normal)) = footing.under(leg, number)? {
                let normal = (self.placement.matrix3.transpose() * normal).normalize_or_zero();
                let goal = Goal::ground(index, self.to_own.transform_point3(point).into(), normal.into());
                wanted[index] = Some(Wanted {
                    goal: goal.with_weight(footing.wanted.weight),
                    target: None,
                    fade: footing.wanted.fade,
                });
            }
        }
        let mut named = footing.wanted.planes.iter().filter_map(|(leg, ..)| leg.as_deref());
        named.try_for_each(|leg| find(rig, leg, Effector::is_leg, "leg").map(drop))
    }
}

fn find(rig: &Rig, name: &str, is_of_kind: fn(&Effector) -> bool, kind: &str) -> Result<usize, Problem> {
    let index = Some(rig.find_effector(name)?).filter(|&index| is_of_kind(&rig.effectors()[index]));
    index.ok_or_else(|| Problem::Other(format!("the effector {name:?} is no {kind}")))
}

/// The goals that came with an instance's playback, from another model or a saved world.
fn inherited(troupe: &Troupe, id: InstanceId) -> ByEffector {
    let mut told = [None; Rig::MAX_EFFECTORS];
    for goal in troupe.crowd.read().goals(id).into_iter().flatten() {
        if let Some(effector) = goal.effector() {
            told[effector] = Some(Wanted { goal, target: None, fade: PlantFeet::default().fade });
        }
    }
    told
}

fn tell_goals(troupe: &mut Troupe, id: InstanceId, told: &mut ByEffector, wanted: ByEffector) {
    for (effector, (told, wanted)) in
        told.iter_mut().zip(wanted).enumerate().filter(|(_, (told, wanted))| **told != *wanted)
    {
        if let Some(Wanted { goal, target, fade }) = wanted {
            // What merely moves is followed exactly.
            let is_moving = told.is_some_and(|before| before.target == target && before.goal.weight() == goal.weight());
            let fade = if is_moving { Fade::NONE } else { Fade::smooth(fade) };
            if troupe.crowd.write().set_goal(id, goal.in_model_space(), fade).is_ok() {
                *told = wanted;
                continue;
            }
            troupe.report(Problem::UnsoundGoal);
        }
        if let Some(before) = told.take() {
            let removed = troupe.crowd.write().remove_goal(id, effector, Fade::smooth(before.fade));
            troupe.check(removed);
        }
    }
}

fn tell_pose(
    troupe: &mut Troupe,
    id: InstanceId,
    steered: &mut Steered,
    ragdoll: Option<&Ragdoll>,
    scene: &Scene,
) -> Result<(), Problem> {
    let locate = |entity| scene.locate(entity);
    steered.harness.take_if(|harness| ragdoll.is_none_or(|ragdoll| !harness.is_for(ragdoll)));
    if let Some(ragdoll) = ragdoll {
        let was_posed = steered.harness.is_some() || troupe.crowd.read().given_pose(id)?.is_some();
        let harness = steered.harness.get_or_insert_with(|| Harness::new(ragdoll));
        let mut fade = Fade::smooth(ragdoll.fade);
        // Its pose is then what is shown already, so to fade to that from the clips would be a jump.
        if harness.fit(troupe, id, locate)? && was_posed {
            troupe.crowd.write().remove_pose(id, Fade::NONE)?;
            fade = Fade::NONE;
        }
        harness.follow(&troupe.model.rig, locate);
        steered.pose_fade = ragdoll.fade;
        troupe.crowd.write().set_pose(id, &harness.locals, fade)?;
    } else if troupe.crowd.read().given_pose(id)?.is_some() {
        troupe.crowd.write().remove_pose(id, Fade::smooth(steered.pose_fade))?;
    }
    let is_posed = troupe.crowd.read().given_pose(id)?.is_some();
    steered.posed_bounds = is_posed.then(|| Pose::of(troupe, id)).transpose()?.map(|pose| pose.bounds());
    Ok(())
}
