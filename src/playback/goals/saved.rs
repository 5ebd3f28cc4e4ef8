//! One instance's goals in a saved crowd. `docs/saved-crowd-format.md` has the format.

use super::{HeldGoal, HeldGoals, HeldPose, MOST_PERSPECTIVE};
use crate::bytes::{Reader, Writer, item};
use crate::error::{Place, Result, Within, ensure};
use crate::playback::fade::Ramp;
use crate::sampling::goal::kind;
use crate::sampling::validation::check_pose;
use crate::{Goal, Rig, Transform};

impl HeldGoals {
    pub fn write(&self, out: &mut Writer, rig: &Rig, now: u64) {
        let name = |held: &HeldGoal| rig.effectors()[held.goal.index()].name();
        let mut goals = smallvec::SmallVec::<[_; Rig::MAX_EFFECTORS]>::from_iter(self.unspent(now));
        goals.sort_by_key(|held| name(held));
        out.list(goals, |out, held| {
            out.text(name(held));
            write_goal(out, &held.goal);
            held.weight.write(out, now);
            out.yes_or_no(now < held.glide.end());
            if now < held.glide.end() {
                write_goal(out, &held.start);
                out.floats(&[held.start.weight, held.perspective]);
                held.glide.write(out, now);
            }
        });

        out.yes_or_no(self.unspent_pose(now).is_some());
        if let Some(pose) = self.unspent_pose(now) {
            pose.weight.write(out, now);
            out.list(&pose.locals, |out, local| {
                out.floats(&local.translation);
                out.floats(&local.rotation);
                out.floats(&local.scale);
            });
        }
    }

    pub fn read(reader: &mut Reader, rig: &Rig, now: u64) -> Result<Self> {
        let mut goals = reader.list(item("goal"), Rig::MAX_EFFECTORS, |reader| read_held(reader, rig, now))?;
        goals.sort_by_key(|held| held.goal.index());
        let are_distinct = goals.windows(2).all(|pair| pair[0].goal.index() != pair[1].goal.index());
        ensure!(are_distinct, Damaged, "it has two goals for one effector");
        let mut pose = None;
        if reader.yes_or_no()? {
            pose = Some(Box::new(read_pose(reader, rig, now).within(|| Place::part("its pose"))?));
        }
        Ok(Self { goals, pose })
    }
}

/// All of it but its effector and its weight. Only the ground has a normal.
fn write_goal(out: &mut Writer, goal: &Goal) {
    out.byte((goal.kind() - kind::LOOK) as u8);
    out.yes_or_no(goal.is_in_model_space());
    out.floats(&goal.point);
    if let Some(normal) = goal.normal() {
        out.floats(&normal);
    }
}

fn read_goal(reader: &mut Reader, rig: &Rig, effector: usize) -> Result<Goal> {
    let zeros = [0.0; 3];
    let kinds = [Goal::look(effector, zeros), Goal::reach(effector, zeros), Goal::ground(effector, zeros, zeros)];
    let mut goal = reader.choice("the kind of goal", &kinds)?;
    goal.check_suits(rig.effectors())?;
    if reader.yes_or_no()? {
        goal = goal.in_model_space();
    }
    goal.point = reader.vector()?;
    if goal.kind() == kind::GROUND {
        goal.normal = reader.vector()?;
    }
    ensure!(goal.is_sound(), Damaged, "its point or its normal is not finite");
    Ok(goal)
}

fn read_held(reader: &mut Reader, rig: &Rig, now: u64) -> Result<HeldGoal> {
    let effector = rig.find_effector(reader.text()?)?;
    let mut held = HeldGoal::still(read_goal(reader, rig, effector)?);
    held.weight = read_share(reader, now)?;
    if reader.yes_or_no()? {
        held.start = read_goal(reader, rig, effector)?.with_weight(reader.float()?);
        ensure!((0.0..=1.0).contains(&held.start.weight), Damaged, "a weight is not from 0 to 1");
        held.perspective = reader.float()?;
        let is_in_range = (MOST_PERSPECTIVE.recip()..=MOST_PERSPECTIVE).contains(&held.perspective);
        ensure!(is_in_range, Damaged, "its glide's perspective is out of range");
        held.glide = read_share(reader, now)?;
    }
    Ok(held)
}

fn read_pose(reader: &mut Reader, rig: &Rig, now: u64) -> Result<HeldPose> {
    let weight = read_share(reader, now)?;
    let read_local = |reader: &mut Reader| Ok(Transform::new(reader.vector()?, reader.vector()?, reader.vector()?));
    let locals = reader.list(Place::Node, rig.nodes().len(), read_local)?;
    check_pose(rig, &locals).map(|()| HeldPose { locals, weight })
}

/// A ramp that stays from 0 to 1.
fn read_share(reader: &mut Reader, now: u64) -> Result<Ramp> {
    let ramp = Ramp::read(reader, now)?;
    ensure!([ramp.from, ramp.to].iter().all(|end| (0.0..=1.0).contains(end)), Damaged, "a weight is not from 0 to 1");
    Ok(ramp)
}
