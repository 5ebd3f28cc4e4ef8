//! The game whose frames `--playback` times: mannequins on a synchronised walk/run tree, with footsteps.
//!
//! A few of them have twins in a small crowd that is played by the single calls, to check the bulk ones against.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use throng::glam::{Quat, Vec3};
use throng::playback::{
    Blend, BlendTree, Comparison, Crowd, Fade, InstanceId, KeptNotice, Looping, Machine, Motion, Parameter, Play,
    Records, Spread, StateChart, Transition,
};
use throng::wgpu_31::{CrowdBuffers, Headless, Job};
use throng::{Bank, Instance, Matrix3x4, Output, Transform, from_mat4, to_mat4};

use crate::Result;
use crate::files::RIG;

const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// Of the mannequin's walk and run, in metres a second.
const SPEEDS: [f32; 2] = [1.25, 3.0];
/// One instance in this many gets a new speed each frame.
const STEERED_ONE_IN: usize = 10;
/// Under a machine, one instance in this many is hit each second.
const HIT_ONE_IN: f32 = 100.0;
/// About how many instances have twins.
const TWINS: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Still,
    Steered,
    RootMotion,
    /// Steered, under a machine.
    Machine,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Still, Self::Steered, Self::RootMotion, Self::Machine];

    pub fn name(self) -> &'static str {
        match self {
            Self::Still => "playback-still",
            Self::Steered => "playback-steered",
            Self::RootMotion => "playback-root-motion",
            Self::Machine => "playback-machine",
        }
    }
}

pub struct Battle {
    kind: Kind,
    pub crowd: Crowd,
    ids: Vec<InstanceId>,
    parameter: Parameter,
    speeds: Vec<f32>,
    placements: Vec<Matrix3x4>,
    footsteps: Vec<KeptNotice>,
    /// This frame's orders: who is steered, and to what speed.
    steered: Vec<InstanceId>,
    new_speeds: Vec<f32>,
    /// Who is hit in this frame, and the part of one more that is carried over.
    hit: Vec<InstanceId>,
    hits_due: f32,
    random: fastrand::Rng,
    on_gpu: Option<(CrowdBuffers, Job)>,
    twins: Twins,
}

/// Twin `i` is of the instance in slot `i × spacing`.
struct Twins {
    spacing: usize,
    crowd: Crowd,
    ids: Vec<InstanceId>,
    placements: Vec<Matrix3x4>,
}

impl Battle {
    pub fn new(kind: Kind, bank: &Bank, count: usize, gpu: Option<&Headless>) -> Result<Self> {
        let gaits = [(SPEEDS[0], bank.find_clip(RIG, "walk")?), (SPEEDS[1], bank.find_clip(RIG, "run")?)];
        let gaits = Blend::space_1d("speed", gaits).synchronised();
        let tree = BlendTree::new(bank, gaits.clone())?;
        let motion: Motion = if kind == Kind::Machine { soldier(bank, gaits)?.into() } else { tree.clone().into() };
        let mut random = fastrand::Rng::with_seed(1);
        let speeds: Vec<_> = (0..count).map(|_| any_speed(&mut random)).collect();
        let phases: Vec<_> = (0..count).map(|_| random.f32()).collect();
        let any_placement = |_| {
            let heading = Quat::from_rotation_y(std::f32::consts::TAU * random.f32());
            Transform::new([random.f32(), 0.0, random.f32()], heading.into(), [1.0; 3]).to_matrix()
        };
        let placements: Vec<_> = (0..count).map(any_placement).collect();
        let muster = |spacing: usize| -> Result<(Crowd, Vec<InstanceId>)> {
            let mut crowd = Crowd::new(bank, count.div_ceil(spacing))?;
            for slot in (0..count).step_by(spacing) {
                let id = crowd.spawn(RIG, motion.clone())?;
                crowd.set_parameter(id, "speed", speeds[slot])?;
                crowd.seek_phase(id, phases[slot])?;
            }
            let ids = crowd.instances().collect();
            Ok((crowd, ids))
        };

        let spacing = count.div_ceil(TWINS);
        let (crowd, ids) = muster(spacing)?;
        let twins = Twins { spacing, crowd, ids, placements: placements.iter().copied().step_by(spacing).collect() };
        let (crowd, ids) = muster(1)?;
        let to_gpu = |gpu: &Headless| -> Result<_> {
            let buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd)?;
            let job = gpu.sampler(bank)?.job(count).crowd(&buffers).placements().output(Output::Bounds).build()?;
            Ok((buffers, job))
        };
        let (on_gpu, parameter) = (gpu.map(to_gpu).transpose()?, tree.parameter("speed")?);
        let (footsteps, steered, new_speeds) = Default::default();
        Ok(Self {
            kind,
            crowd,
            ids,
            parameter,
            speeds,
            placements,
            footsteps,
            steered,
            new_speeds,
            hit: Vec::new(),
            hits_due: 0.0,
            random,
            on_gpu,
            twins,
        })
    }

    /// Plays a frame on the current rayon pool, and says how long it took. Making up the orders and checking the
    /// footsteps are not counted.
    pub fn frame(&mut self) -> Result<Duration> {
        let orders = if self.kind == Kind::Still { 0 } else { self.ids.len().div_ceil(STEERED_ONE_IN) };
        self.steered.clear();
        self.new_speeds.clear();
        for order in 0..orders {
            // The orders come in no order, and no instance gets two.
            let drawn = self.random.usize(order..self.ids.len());
            self.ids.swap(order, drawn);
            self.steered.push(self.ids[order]);
            self.new_speeds.push(any_speed(&mut self.random));
        }
        self.hit.clear();
        if self.kind == Kind::Machine {
            self.hits_due += self.ids.len() as f32 * STEP.as_secs_f32() / HIT_ONE_IN;
            self.hit.extend((0..self.hits_due as usize).map(|_| self.ids[self.random.usize(..self.ids.len())]));
            self.hits_due = self.hits_due.fract();
        }
        let start = Instant::now();
        self.play()?;
        let time = start.elapsed();
        self.play_twins().map(|()| time)
    }

    fn play(&mut self) -> Result {
        self.footsteps.clear();
        self.crowd.advance_parallel(STEP, |notice| self.footsteps.push(notice.keep()))?;
        match self.kind {
            Kind::Still => {}
            Kind::Steered | Kind::Machine => {
                self.placements.par_iter_mut().zip(&self.speeds).for_each(|(placement, speed)| {
                    let forward = speed * STEP.as_secs_f32();
                    placement.iter_mut().for_each(|row| row[3] += row[2] * forward);
                });
                self.steered.iter().zip(&self.new_speeds).for_each(|(id, &speed)| self.speeds[id.slot()] = speed);
            }
            Kind::RootMotion => self.crowd.apply_root_motion_parallel(0, &mut self.placements)?,
        }
        self.crowd.set_parameters_parallel(self.parameter, &self.steered, &self.new_speeds, Fade::NONE)?;
        if !self.hit.is_empty() {
            self.crowd.trigger_many(&self.hit, "hit", Spread::NONE)?;
        }
        if let Some((buffers, job)) = &mut self.on_gpu {
            let moved = if self.kind == Kind::Still { &[] } else { &self.placements[..] };
            let (placements, states) =
                rayon::join(|| job.write_placements(0, moved), || buffers.upload(&mut self.crowd));
            placements.and(states)?;
        }
        Ok(())
    }

    fn play_twins(&mut self) -> Result {
        let Twins { spacing, crowd, ids, placements } = &mut self.twins;
        let has_twin = |id: &InstanceId| id.slot().is_multiple_of(*spacing);
        let mut heard = Vec::new();
        crowd.advance(STEP, |notice| heard.push((notice.instant, notice.instance.slot() * *spacing)))?;
        let originals = self.footsteps.iter().filter(|notice| has_twin(&notice.instance));
        if !originals.map(|notice| (notice.instant, notice.instance.slot())).eq(heard) {
            return Err(format!("{} has other footsteps than the single calls give", self.kind.name()).into());
        }
        for (id, &speed) in self.steered.iter().zip(&self.new_speeds).filter(|(id, _)| has_twin(id)) {
            crowd.set_parameter(ids[id.slot() / *spacing], "speed", speed)?;
        }
        for id in self.hit.iter().filter(|id| has_twin(id)) {
            crowd.trigger(ids[id.slot() / *spacing], "hit")?;
        }
        for (&id, placement) in ids.iter().zip(placements) {
            *placement = from_mat4(to_mat4(placement) * crowd.root_motion(id)?.to_mat4());
        }
        Ok(())
    }

    /// Checks that the twins' records are those of the crowd and of the GPU's copy, and gives the furthest that root
    /// motion has put a twin from its original.
    pub fn check(&self, gpu: Option<&Headless>) -> Result<f32> {
        let (mut all, mut few, spacing) = (Records::new(), Records::new(), self.twins.spacing);
        let (all, few) = (self.crowd.records(&mut all), self.twins.crowd.records(&mut few));
        let base = |instance: &Instance| (instance.clip(), instance.time());
        let mut pairs = all.instances().iter().step_by(spacing).zip(few.instances());
        if !pairs
            .all(|(own, twin)| base(own) == base(twin) && all.layers()[own.layers()] == few.layers()[twin.layers()])
        {
            return Err(format!("{} has other records than the single calls give", self.kind.name()).into());
        }
        if let Some((gpu, (buffers, _))) = gpu.zip(self.on_gpu.as_ref()) {
            gpu.submit(|encoder| buffers.record(encoder));
            if !gpu.read::<Instance>(buffers.instances())?.iter().map(base).eq(all.instances().iter().map(base)) {
                return Err(format!("{} has other records on the GPU than on the CPU", self.kind.name()).into());
            }
        }
        let position = |placement: &Matrix3x4| Vec3::from(placement.map(|row| row[3]));
        let pairs = self.placements.iter().step_by(spacing).zip(&self.twins.placements);
        let distances =
            pairs.filter(|_| self.kind == Kind::RootMotion).map(|(own, twin)| position(own).distance(position(twin)));
        Ok(distances.max_by(f32::total_cmp).unwrap_or(0.0))
    }
}

/// It stands, moves and flinches. The mannequin's flinch is the start of its wave.
fn soldier(bank: &Bank, gaits: Blend) -> throng::Result<Machine> {
    const LEAD: Duration = Duration::from_millis(200);
    let flinch = Play::new(bank.find_clip(RIG, "wave")?).range(0.0..=0.6).looping(Looping::Once);
    let chart = StateChart::new()
        .state("idle", bank.find_clip(RIG, "idle")?)
        .state("move", gaits)
        .state("flinch", flinch)
        .transition(Transition::from_any("flinch").on("hit"))
        .transition(Transition::new("flinch", "idle").before_end(LEAD))
        .transition(Transition::new("idle", "move").when("speed", Comparison::Above, 0.2))
        .transition(Transition::new("move", "idle").when("speed", Comparison::Below, 0.1));
    Machine::new(bank, chart)
}

/// One at which both clips have a share.
fn any_speed(random: &mut fastrand::Rng) -> f32 {
    SPEEDS[0] + (SPEEDS[1] - SPEEDS[0]) * (0.01 + 0.98 * random.f32())
}
