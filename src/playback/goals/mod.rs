//! The goals that one instance of a crowd holds, and how they change over time.
//!
//! Each has two fades on the crowd's clock. Its *weight* goes to the one that it was last given, and its point and normal *glide* from
//! where they were to where they were last put. A goal whose weight has reached 0 is *spent*, and counts as absent.
//!
//! At an even pace, a glide between a far point and a near one would make all of its turn at the near end. So it goes by perspective from
//! the effector's pivot, which turns the effector evenly. Only in model space is that pivot known.
//!
//! No glide leads to a goal of another kind or space. There the glide's time is spent on a *changeover*: the old goal lets go in its
//! first half, and the new one takes hold in its second.

mod saved;
mod table;

use glam::Vec3;
pub(crate) use table::GoalTable;

use super::Fade;
use super::fade::Ramp;
use crate::sampling::solving::SHORTEST;
use crate::{Goal, Rig, Transform};

#[derive(Clone, Copy, Debug)]
struct HeldGoal {
    /// Where it is gliding to.
    goal: Goal,
    /// What it was when the glide began.
    start: Goal,
    /// From 0 to 1.
    glide: Ramp,
    /// How many times as far from the pivot the glide starts as it ends.
    perspective: f32,
    weight: Ramp,
}

impl HeldGoal {
    /// One that stays as it is.
    fn still(goal: Goal) -> Self {
        Self { goal, start: goal, glide: Ramp::constant(1.0), perspective: 1.0, weight: Ramp::constant(goal.weight) }
    }

    fn is_changing_over(&self, now: u64) -> bool {
        now < self.glide.end() && self.start.header != self.goal.header
    }

    fn at(&self, now: u64) -> Goal {
        let mut goal = self.goal.with_weight(self.weight.at(now));
        if self.is_changing_over(now) {
            let share = 2.0 * self.glide.at(now) - 1.0;
            let shown = if share < 0.0 { self.start } else { goal };
            goal = shown.with_weight(shown.weight * share.abs());
        } else if now < self.glide.end() {
            let turned = self.glide.at(now);
            let gone = turned * self.perspective / (turned * self.perspective + (1.0 - turned));
            let between = |start: [f32; 3], end: [f32; 3]| {
                (Vec3::from(start) + (Vec3::from(end) - Vec3::from(start)) * gone).into()
            };
            goal.point = between(self.start.point, goal.point);
            goal.normal = between(self.start.normal, goal.normal);
        }
        goal
    }

    fn send_to(&mut self, goal: Goal, pivot: Vec3, now: u64, fade: Fade) {
        let (present, weight) = (self.at(now), goal.weight.clamp(0.0, 1.0));
        let is_same_kind = goal.header == self.goal.header;
        let glides = !fade.is_none() && (goal.point, goal.normal) != (self.goal.point, self.goal.normal);
        if self.is_changing_over(now) {
            let is_letting_go = present.header != self.goal.header;
            if is_same_kind && weight > 0.0 && (is_letting_go || !glides) {
                self.goal = goal;
                return fade_weight(&mut self.weight, weight, now, fade);
            }
            *self = Self::still(present);
        }
        if present.weight == 0.0 {
            self.glide = Ramp::constant(1.0);
        } else if glides || goal.header != present.header {
            self.start = present;
            self.perspective = perspective(&present, &goal, pivot);
            self.glide = Ramp::new(0.0, 1.0, now, fade.after(&self.glide, now));
        }
        self.goal = goal;
        fade_weight(&mut self.weight, weight, now, fade);
    }

    fn let_go(&mut self, now: u64, fade: Fade) {
        if self.is_changing_over(now) {
            *self = Self::still(self.at(now));
        }
        fade_weight(&mut self.weight, 0.0, now, fade);
    }
}

/// The most that a glide's perspective may be, either way.
const MOST_PERSPECTIVE: f32 = 1e4;

fn perspective(from: &Goal, to: &Goal, pivot: Vec3) -> f32 {
    if !to.is_in_model_space() || to.normal().is_some() {
        return 1.0;
    }
    // Clips move the pivot a little.
    let distance = |goal: &Goal| pivot.distance(goal.point.into()) + 0.1 * pivot.length() + SHORTEST;
    (distance(from) / distance(to)).clamp(MOST_PERSPECTIVE.recip(), MOST_PERSPECTIVE)
}

/// One that is on its way there already is left alone, so that a call in every frame does not hold it up. Letting go can be hurried.
fn fade_weight(weight: &mut Ramp, to: f32, now: u64, fade: Fade) {
    let next = Ramp::new(weight.at(now), to, now, fade.after(weight, now));
    if weight.to != to || (to == 0.0 && next.end() < weight.end()) {
        *weight = next;
    }
}

#[derive(Clone, Debug)]
struct HeldPose {
    locals: Vec<Transform>,
    weight: Ramp,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct HeldGoals {
    /// In the order of their effectors.
    goals: Vec<HeldGoal>,
    pose: Option<Box<HeldPose>>,
}

impl HeldGoals {
    pub const NONE: &Self = &Self { goals: Vec::new(), pose: None };

    /// The goal has been checked. `pivot` is its effector's.
    pub fn set(&mut self, goal: Goal, pivot: Vec3, now: u64, fade: Fade) {
        let index = self.goals.partition_point(|held| held.goal.index() < goal.index());
        if self.goals.get(index).is_none_or(|held| held.goal.index() != goal.index()) {
            self.goals.reserve_exact(1);
            self.goals.insert(index, HeldGoal::still(goal.with_weight(0.0)));
        }
        let held = &mut self.goals[index];
        if held.weight.is_spent(now) {
            *held = HeldGoal::still(goal.with_weight(0.0));
        }
        held.send_to(goal, pivot, now, fade);
    }

    pub fn remove(&mut self, effector: usize, now: u64, fade: Fade) {
        if let Some(held) = self.goals.iter_mut().find(|held| held.goal.index() == effector) {
            held.let_go(now, fade);
        }
    }

    pub fn set_pose(&mut self, locals: &[Transform], now: u64, fade: Fade) {
        let pose =
            self.pose.get_or_insert_with(|| Box::new(HeldPose { locals: Vec::new(), weight: Ramp::constant(0.0) }));
        pose.locals.clear();
        pose.locals.extend_from_slice(locals);
        fade_weight(&mut pose.weight, 1.0, now, fade);
    }

    pub fn remove_pose(&mut self, now: u64, fade: Fade) {
        if let Some(pose) = &mut self.pose {
            fade_weight(&mut pose.weight, 0.0, now, fade);
        }
    }

    /// It keeps the memory of its goals.
    fn clear(&mut self) {
        self.goals.clear();
        self.pose = None;
    }

    fn unspent(&self, now: u64) -> impl Iterator<Item = &HeldGoal> + Clone {
        self.goals.iter().filter(move |held| !held.weight.is_spent(now))
    }

    fn unspent_pose(&self, now: u64) -> Option<&HeldPose> {
        self.pose.as_deref().filter(|pose| !pose.weight.is_spent(now))
    }

    /// The effectors' goals as they are now.
    pub fn goals(&self, now: u64) -> impl Iterator<Item = Goal> {
        self.unspent(now).map(move |held| held.at(now))
    }

    /// Any given pose, and its weight now.
    pub fn pose(&self, now: u64) -> Option<(&[Transform], f32)> {
        self.unspent_pose(now).map(|pose| (&pose.locals[..], pose.weight.at(now)))
    }

    /// Whether it has a given pose that is not fading out.
    #[inline]
    pub fn is_taken_over(&self) -> bool {
        self.pose.as_ref().is_some_and(|pose| pose.weight.to > 0.0)
    }

    pub fn is_empty(&self, now: u64) -> bool {
        self.unspent(now).next().is_none() && self.unspent_pose(now).is_none()
    }

    /// The same goals, as far into their fades at `now` as they were at `then`. A fade that would have begun before the clock did
    /// goes on from where it is, at an even rate.
    pub fn resumed(&self, then: u64, now: u64) -> Self {
        let resume = |ramp: Ramp| match now.checked_sub(then - ramp.start) {
            _ if then >= ramp.end() => Ramp::constant(ramp.to),
            Some(start) => Ramp { start, ..ramp },
            None => Ramp { from: ramp.at(then), start: now, duration: ramp.end() - then, smooth: false, ..ramp },
        };
        let goal = |held: &HeldGoal| HeldGoal { glide: resume(held.glide), weight: resume(held.weight), ..*held };
        let pose = |pose: &HeldPose| Box::new(HeldPose { locals: pose.locals.clone(), weight: resume(pose.weight) });
        Self { goals: self.unspent(then).map(goal).collect(), pose: self.unspent_pose(then).map(pose) }
    }

    /// The same for another rig. It keeps each goal that suits that rig's effector of the same name, and a pose if the two rigs' nodes
    /// are the same.
    pub fn carried_over(&self, from: &Rig, to: &Rig) -> Self {
        let carry = |held: &HeldGoal| {
            let index = to.find_effector(from.effectors()[held.goal.index()].name()).ok()?;
            let suited = |goal: Goal| Some(goal.for_effector(index)).filter(|goal| goal.suits(&to.effectors()[index]));
            let goal = suited(held.goal)?;
            Some(HeldGoal { goal, start: suited(held.start).unwrap_or(goal), ..*held })
        };
        let mut goals = Vec::from_iter(self.goals.iter().filter_map(carry));
        goals.sort_by_key(|held| held.goal.index());
        Self { goals, pose: self.pose.clone().filter(|_| from.nodes() == to.nodes()) }
    }
}

/// What a GPU's copy needs. It has a record for each effector of a slot at that effector's index, and any pose's after the most that
/// a rig can have.
#[cfg(gpu)]
impl HeldGoals {
    /// How many of the slot's records count.
    pub fn record_count(&self, now: u64) -> usize {
        match self.unspent_pose(now) {
            Some(_) => Rig::MAX_EFFECTORS + 1,
            None => self.unspent(now).last().map_or(0, |held| held.goal.index() + 1),
        }
    }

    fn is_fading(&self, now: u64) -> bool {
        let is_pose_fading = self.pose.as_ref().is_some_and(|pose| now < pose.weight.end());
        is_pose_fading || self.goals.iter().any(|held| now < held.weight.end().max(held.glide.end()))
    }
}
