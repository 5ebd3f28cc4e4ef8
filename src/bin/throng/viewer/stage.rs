//! What the crowd does: plays, changes its mind or follows orders, and walks where its root motion takes it.

use std::collections::BTreeMap;
use std::f32::consts::TAU;
use std::time::Duration;

use glam::{Mat4, Quat, Vec3};
use throng::playback::{Crowd, Fade, InstanceId, Looping, Motion, Play, Spread};
use throng::{ClipId, Matrix3x4, Result, from_mat4};

use super::camera::Camera;
use super::figure::Figure;

/// Each character changes clip about this often.
const SECONDS_BETWEEN_CHANGES: f32 = 6.0;
/// A crowd follows a trigger within this time.
const LONGEST_DELAY: Duration = Duration::from_millis(300);

/// Something for everyone's machine.
#[derive(Clone)]
pub enum Order {
    Set(String, f32),
    Trigger(String),
}

pub struct Stage {
    pub crowd: Crowd,
    pub placements: Vec<Matrix3x4>,
    people: Vec<(InstanceId, Vec3, Quat)>,
    /// The side of the square field, which wraps round.
    pub width: f32,
    /// The point of a character that goes on its place in the field.
    pivot: Vec3,
    random: fastrand::Rng,
    changes_due: f32,
    runs_machine: bool,
    /// Those that are still to come, with their times, the next one last.
    orders: Vec<(Duration, Order)>,
}

impl Stage {
    /// A crowd, and a camera that frames it.
    pub fn new(character: &Figure, count: usize) -> Result<(Self, Camera)> {
        let (min, max) = (Vec3::from(character.body.min), Vec3::from(character.body.max));
        let size = character.size();
        // A character that was modelled away from its origin would stand outside the field.
        let is_over_origin = min.x <= 0.0 && 0.0 <= max.x && min.z <= 0.0 && 0.0 <= max.z;
        let pivot = if is_over_origin { Vec3::ZERO } else { min.midpoint(max).with_y(0.0) };
        let (columns, spacing) = ((count as f32).sqrt().ceil(), 1.1 * size);
        let (crowd, random) = (Crowd::new(&character.bank, count)?, fastrand::Rng::with_seed(1));
        let mut stage = Self {
            crowd,
            placements: Vec::new(),
            people: Vec::new(),
            width: columns * spacing,
            pivot,
            random,
            changes_due: 0.0,
            runs_machine: character.machine.is_some(),
            orders: Vec::new(),
        };
        for index in 0..count {
            let play = stage.any_clip()?;
            let id = stage.crowd.spawn(character.rig, character.machine.as_ref().map_or(play.into(), Motion::from))?;
            character.goals.iter().try_for_each(|&goal| stage.crowd.set_goal(id, goal, Fade::NONE))?;
            let phase = stage.random.f32();
            // One character under a machine is there to be checked, so it starts at the start.
            if count > 1 || !stage.runs_machine {
                stage.crowd.seek_phase(id, phase)?;
            }
            let mut scatter = || if count > 1 { stage.random.f32() - 0.5 } else { 0.0 };
            let mut along = |cell: f32| (cell + 0.5 + 0.5 * scatter() - columns / 2.0) * spacing;
            let position = Vec3::new(along(index as f32 % columns), 0.0, along((index as f32 / columns).floor()));
            stage.people.push((id, position, Quat::from_rotation_y(0.3 * TAU * scatter())));
        }
        stage.advance(Duration::ZERO)?;
        let camera = Camera::framing(Vec3::new(0.0, min.y.midpoint(max.y), 0.0), stage.width, size);
        Ok((stage, camera))
    }

    fn any_clip(&mut self) -> Result<Play> {
        let clip = ClipId::from_raw(self.random.u32(..self.crowd.bank().clips().len() as u32));
        let duration = self.crowd.bank().clip(clip)?.duration();
        let looping = if duration < Play::SHORTEST_CYCLE { Looping::Once } else { Looping::Repeat };
        Ok(Play::new(clip)
            .range(0.0..=duration.min(Play::MAX_TIME))
            .looping(looping)
            .speed(0.85 + 0.3 * self.random.f32()))
    }

    /// Gives everyone an order when the crowd's clock gets to a time, or now if it has. A name that the machine lacks is refused now.
    pub fn plan(&mut self, time: Duration, order: Order) -> Result<()> {
        if time <= self.crowd.elapsed() {
            return self.give(&order, &Vec::from_iter(self.crowd.instances()));
        }
        self.give(&order, &[])?;
        self.orders.insert(self.orders.partition_point(|&(other, _)| other > time), (time, order));
        Ok(())
    }

    fn give(&mut self, order: &Order, ids: &[InstanceId]) -> Result<()> {
        match order {
            Order::Set(name, value) => self.crowd.set_parameters(name, ids, &vec![*value; ids.len()], Fade::NONE),
            Order::Trigger(name) if ids.len() > 1 => self.crowd.trigger_many(ids, name, Spread::new(LONGEST_DELAY)),
            Order::Trigger(name) => self.crowd.trigger_many(ids, name, Spread::NONE),
        }
    }

    /// Everyone has the same value.
    pub fn parameter(&self, name: &str) -> Result<f32> {
        self.crowd.parameter(self.people[0].0, name)
    }

    /// Each state that a motion or an overlay is in, and how many are in it.
    pub fn states(&self) -> Result<Vec<(&str, usize)>> {
        let mut counts = BTreeMap::new();
        for id in self.crowd.instances() {
            for (channel, state) in self.crowd.states(id)? {
                *counts.entry((channel, state)).or_default() += 1;
            }
        }
        Ok(counts.into_iter().map(|((_, state), count)| (state, count)).collect())
    }

    pub fn advance(&mut self, step: Duration) -> Result<()> {
        let end = self.crowd.elapsed() + step;
        while let Some((time, order)) = self.orders.pop_if(|(time, _)| *time < end) {
            self.play(time - self.crowd.elapsed())?;
            self.plan(time, order)?;
        }
        self.play(end - self.crowd.elapsed())
    }

    fn play(&mut self, step: Duration) -> Result<()> {
        if !self.runs_machine {
            self.changes_due += self.people.len() as f32 * (step.as_secs_f32() / SECONDS_BETWEEN_CHANGES).min(1.0);
        }
        while self.changes_due >= 1.0 {
            let (id, play) = (self.people[self.random.usize(..self.people.len())].0, self.any_clip()?);
            self.crowd.fade_to(id, play, Fade::smooth(Duration::from_millis(400)))?;
            self.changes_due -= 1.0;
        }
        self.crowd.advance(step, |_| {})?;
        self.placements.clear();
        for (id, position, facing) in &mut self.people {
            let motion = self.crowd.root_motion(*id)?;
            *position += *facing * Vec3::from(motion.translation);
            *position -= (*position / self.width).round() * self.width * Vec3::new(1.0, 0.0, 1.0);
            *facing = (*facing * Quat::from_array(motion.rotation)).normalize();
            self.placements.push(from_mat4(Mat4::from_rotation_translation(*facing, *position - *facing * self.pivot)));
        }
        Ok(())
    }

    /// Plays `seconds` with no frames drawn.
    pub fn skip(&mut self, seconds: f32) -> Result<()> {
        let steps = (10.0 * seconds).ceil().min(100.0);
        (0..steps as u32).try_for_each(|_| self.advance(Duration::from_secs_f32(seconds / steps)))
    }
}
