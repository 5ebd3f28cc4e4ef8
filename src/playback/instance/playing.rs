//! The interface to an instance, and the one file that tells its three [forms](super) apart.
//!
//! An `instant` is a time on the crowd's clock. The calls that report cues give `visit` each with its leaf and the
//! share that it carries.

use prefetch_index::prefetch_index;

use super::lockstep::Lockstep;
use super::mix::Mix;
use super::owner::Owner;
use super::parameter_table::ParameterTable;
use super::spares::Spares;
use super::step::Step;
use super::travel_log::{Logged, TravelLog};
use crate::playback::clock::Clock;
use crate::playback::clock::tempo::Tempo;
use crate::playback::fade::Ramp;
use crate::playback::leaf::Leaf;
use crate::playback::leaf::moment::Moment;
use crate::playback::root_motion::Travel;
use crate::playback::tree::compiled::CompiledTree;
use crate::playback::{Cue, Fade, Parameter};
use crate::{Bank, RigId};

/// All that one instance is playing.
#[derive(Clone, Debug)]
pub(crate) struct Playing(Form);

#[derive(Clone, Debug)]
enum Form {
    /// Its clock's epoch is when it was last changed, and its time stands there while it is paused.
    Clip {
        clock: Clock,
        speed: f32,
        is_paused: bool,
    },
    Lockstep(Lockstep),
    Mix(Box<Mix>),
}

impl Form {
    /// The form that a mix has without a box, if it has one.
    #[inline]
    fn unboxed(mix: &Mix) -> Option<Self> {
        match mix.as_alone() {
            Some((clock, is_paused)) => Some(Self::Clip { clock, speed: mix.speed, is_paused }),
            None => Lockstep::of(mix).map(Self::Lockstep),
        }
    }
}

/// What an instance needs from its crowd in order to change.
pub(crate) struct Context<'a> {
    pub step: Step<'a>,
    pub rig: RigId,
    /// The instance's index in the log and the table.
    pub index: usize,
    pub log: &'a mut TravelLog,
    pub table: &'a mut ParameterTable,
    pub spares: &'a mut Spares,
}

/// Queries.
impl Playing {
    /// What a vacant slot plays.
    pub const NOTHING: Self = Self(Form::Clip { clock: Clock::IDLE, speed: 0.0, is_paused: true });

    #[inline]
    fn mix(&self) -> Option<&Mix> {
        match &self.0 {
            Form::Mix(mix) => Some(mix),
            Form::Clip { .. } | Form::Lockstep(_) => None,
        }
    }

    /// Starts fetching the first cache line of whatever it has outside its slot.
    #[inline]
    pub fn prefetch_first_line(&self) {
        if let Some(mix) = self.mix() {
            prefetch_index(std::slice::from_ref(mix), 0);
        }
    }

    /// Starts fetching all that it usually needs from outside its slot.
    #[inline]
    pub fn prefetch(&self) {
        if let Some(mix) = self.mix() {
            mix.prefetch();
        }
    }

    /// The motion's tree, unless it is a single clip.
    #[inline]
    pub fn tree(&self) -> Option<&CompiledTree> {
        match &self.0 {
            Form::Clip { .. } => None,
            Form::Lockstep(lockstep) => Some(&lockstep.tree),
            Form::Mix(mix) => mix.tree.as_deref(),
        }
    }

    /// The value of a parameter, by its index in the [tree](Self::tree).
    pub fn parameter(&self, parameter: usize, instant: u64) -> f32 {
        match &self.0 {
            Form::Clip { .. } => unreachable!("only a tree has parameters"),
            Form::Lockstep(lockstep) => lockstep.parameters[parameter],
            Form::Mix(mix) => mix.parameter(parameter, mix.own_time(instant)),
        }
    }

    /// The value of a parameter, if it is being eased.
    pub fn eased_value(&self, parameter: Parameter, instant: u64) -> Option<f32> {
        let mix = self.mix()?;
        mix.eased_value(parameter, mix.own_time(instant))
    }

    #[inline]
    pub fn ease_of(&self, parameter: Parameter) -> Option<&Ramp> {
        self.mix()?.ease_of(parameter)
    }

    /// The value of any parameter. `index` is the instance's own in the table.
    #[inline]
    pub fn value_of(&self, parameter: Parameter, instant: u64, table: &ParameterTable, index: usize) -> f32 {
        match self.tree().and_then(|tree| tree.parameter_index(parameter.into())) {
            Some(index_in_tree) => self.parameter(index_in_tree, instant),
            None => self.eased_value(parameter, instant).or_else(|| table.get(index, parameter)).unwrap_or(0.0),
        }
    }

    /// The clock that a machine goes by for the motion, or for a channel.
    pub fn track_clock(&self, channel: Option<u8>) -> Option<Clock> {
        match &self.0 {
            Form::Mix(mix) => mix.track_clock(channel).copied(),
            _ if channel.is_some() => None,
            Form::Clip { clock, .. } => Some(*clock),
            Form::Lockstep(lockstep) => Some(lockstep.phase()),
        }
    }

    pub fn speed(&self) -> f32 {
        match &self.0 {
            Form::Clip { speed, .. } => *speed,
            Form::Lockstep(lockstep) => lockstep.speed,
            Form::Mix(mix) => mix.speed,
        }
    }

    #[inline]
    pub fn tempo(&self) -> Tempo {
        match &self.0 {
            Form::Clip { clock, is_paused: true, .. } => Tempo::paused_at(clock.epoch),
            Form::Clip { .. } | Form::Lockstep(_) => Tempo::IN_STEP,
            Form::Mix(mix) => *mix.tempo(),
        }
    }

    /// How far through its cycle the motion is, from 0 to 1.
    pub fn phase(&self, instant: u64) -> f64 {
        let now = self.tempo().own_time(instant);
        let clock = match &self.0 {
            Form::Clip { clock, .. } => *clock,
            Form::Lockstep(lockstep) => lockstep.phase(),
            Form::Mix(mix) => *mix.phase_clock(now),
        };
        clock.phase(clock.progress(now))
    }

    /// How many motions have yet to start.
    pub fn queued(&self) -> usize {
        self.mix().map_or(0, Mix::queued)
    }

    /// Each channel that has an overlay, in order, with its leaf. Those that are fading out are left out.
    pub fn overlays(&self) -> impl Iterator<Item = (u8, &Leaf)> {
        self.mix().into_iter().flat_map(Mix::overlays)
    }

    /// Calls `read` with what it is playing at an instant.
    #[inline]
    pub fn read<T>(&self, instant: u64, read: impl FnOnce(Moment<'_>) -> T) -> T {
        match &self.0 {
            &Form::Clip { clock, is_paused, .. } => {
                let now = if is_paused { clock.epoch } else { instant };
                read(Moment { leaves: &[Leaf::alone(clock)], now, piece: None })
            }
            Form::Lockstep(lockstep) => {
                lockstep.with_leaves(|leaves| read(Moment { leaves, now: instant, piece: None }))
            }
            Form::Mix(mix) => read(mix.moment(mix.own_time(instant))),
        }
    }
}

/// Changes between steps.
impl Playing {
    /// Makes `draft` a copy of it.
    pub fn copy_to(&self, draft: &mut Mix) {
        match &self.0 {
            &Form::Clip { clock, speed, is_paused } => draft.set_alone(clock, speed, is_paused),
            Form::Lockstep(lockstep) => lockstep.expand(draft),
            Form::Mix(mix) => draft.copy_from(mix),
        }
    }

    /// Makes it a copy of `draft`, in the smallest form that can hold that.
    pub fn assign(&mut self, draft: &Mix, spares: &mut Spares) {
        if let Some(form) = Form::unboxed(draft) {
            self.set_form(form, spares);
        } else if let Form::Mix(mix) = &mut self.0 {
            mix.copy_from(draft);
        } else {
            let mut mix = spares.take();
            mix.copy_from(draft);
            self.0 = Form::Mix(mix);
        }
    }

    /// Makes it play [nothing](Self::NOTHING).
    pub fn clear(&mut self, spares: &mut Spares) {
        self.set_form(Self::NOTHING.0, spares);
    }

    /// Sends a parameter to a value, by its index in the [tree](Self::tree). It logs its own travel. Nothing can fail,
    /// so it needs no draft.
    #[inline]
    pub fn set_parameter(&mut self, parameter: usize, value: f32, fade: Fade, context: Context<'_>) {
        let Context { step, index, .. } = context;
        match &self.0 {
            Form::Lockstep(lockstep)
                if fade == Fade::NONE && lockstep.epoch <= step.start && context.log.get(index).is_none() =>
            {
                // It went through the whole step on one course, which is quicker to log than its travel.
                context.log.set(index, Logged::Course(lockstep.course_at(step.start)));
            }
            _ => self.log_travel(step, context.log, index),
        }
        match &mut self.0 {
            Form::Lockstep(lockstep) if fade == Fade::NONE => lockstep.set_parameter(parameter, value, step.end),
            _ => self.change_as_mix(context, |mix, _, now| mix.set_parameter(parameter, value, now, fade)),
        }
    }

    /// The same for a parameter that its motion does not use. It says whether more changed than the table.
    pub fn set_unused_parameter(&mut self, parameter: Parameter, value: f32, fade: Fade, context: Context<'_>) -> bool {
        let Context { step, index, .. } = context;
        let eased = self.eased_value(parameter, step.end);
        let from = eased.or(context.table.get(index, parameter)).unwrap_or(0.0);
        context.table.set(index, parameter, value);
        if fade == Fade::NONE && eased.is_none() {
            return false;
        }
        self.log_travel(step, context.log, index);
        self.change_as_mix(context, |mix, _, now| {
            mix.ease_unused_parameter(parameter, Ramp::new(from, value, now, fade));
            false
        });
        true
    }

    /// Makes a change that cannot fail, at an instant of the step to which it has been played.
    pub fn change_at(
        &mut self,
        instant: u64,
        context: Context<'_>,
        change: impl FnOnce(&mut Mix, &mut Owner<'_>, u64),
    ) {
        let step = Step { end: instant, ..context.step };
        self.log_travel(step, context.log, context.index);
        self.change_as_mix(Context { step, ..context }, |mix, owner, now| {
            change(mix, owner, now);
            false
        });
    }

    /// Lets `change` edit it as a mix, at its own present. `change` says whether it left the mix settled.
    fn change_as_mix(&mut self, context: Context<'_>, change: impl FnOnce(&mut Mix, &mut Owner<'_>, u64) -> bool) {
        let Context { step, rig, index, table, spares, .. } = context;
        if self.mix().is_none() {
            let mut mix = spares.take();
            self.copy_to(&mut mix);
            self.0 = Form::Mix(mix);
        }
        let Form::Mix(mix) = &mut self.0 else { return };
        let now = mix.own_time(step.end);
        let mut owner = Owner { bank: step.bank, rig, index, table };
        let is_settled = change(mix, &mut owner, now);
        if !is_settled {
            mix.make_due_changes(&mut owner, now, now);
        }
        self.shrink(now, spares);
    }

    /// Drops what a mix had faded out by a time of its own, and unboxes the rest if that is possible.
    #[inline]
    fn shrink(&mut self, now: u64, spares: &mut Spares) {
        let Form::Mix(mix) = &mut self.0 else { return };
        mix.drop_spent(now);
        if let Some(form) = Form::unboxed(mix) {
            self.set_form(form, spares);
        }
    }

    fn set_form(&mut self, form: Form, spares: &mut Spares) {
        if let Form::Mix(mix) = std::mem::replace(&mut self.0, form) {
            spares.give_back(mix);
        }
    }
}

/// The passing of time.
impl Playing {
    /// The first instant after `instant` at which it may cross a cue or change itself.
    #[inline]
    pub fn next_due(&mut self, bank: &Bank, instant: u64) -> Option<u64> {
        match &mut self.0 {
            Form::Clip { is_paused: true, .. } => None,
            Form::Clip { clock, .. } => clock.next_due(&bank.0.infos[clock.clip.index()].events, instant),
            Form::Lockstep(lockstep) => lockstep.next_due(instant),
            Form::Mix(mix) => mix.next_due(bank, mix.own_time(instant)),
        }
    }

    /// No [wake-up](Self::wake) reports more cues than this.
    #[inline]
    pub fn most_cues(&self, bank: &Bank) -> usize {
        match &self.0 {
            Form::Clip { clock, .. } => clock.most_cues(bank),
            Form::Lockstep(lockstep) => lockstep.tree.most_cues,
            Form::Mix(mix) => mix.most_cues(bank),
        }
    }

    /// Plays the nanosecond up to an instant at which it is due, and says whether it changed itself. `threshold` is
    /// the crowd's for events.
    #[inline]
    pub fn wake(
        &mut self,
        instant: u64,
        threshold: f32,
        context: Context<'_>,
        mut visit: impl FnMut(&Leaf, f32, Cue<'_>),
    ) -> bool {
        match &self.0 {
            &Form::Clip { clock, .. } => {
                let events = &context.step.bank.0.infos[clock.clip.index()].events;
                clock.cross(events, instant - 1, instant, |cue| visit(&Leaf::alone(clock), 1.0, cue));
                false
            }
            Form::Lockstep(lockstep) => {
                lockstep.cross(context.step.bank, instant - 1, instant, visit);
                false
            }
            Form::Mix(_) => self.play_mix(instant - 1, instant, threshold, context, Some(visit)),
        }
    }

    /// Plays from one instant of the step to another with nothing reported, and says whether it changed itself.
    #[inline]
    pub fn skip(&mut self, first: u64, last: u64, context: Context<'_>) -> bool {
        self.play_mix(first, last, 0.0, context, None::<fn(&Leaf, f32, Cue<'_>)>)
    }

    /// Takes a mix from one instant of the step to another, stopping at each change that it makes to itself, and says
    /// whether there was any. The other forms are functions of the time alone, and need nothing.
    #[inline]
    fn play_mix(
        &mut self,
        first: u64,
        last: u64,
        threshold: f32,
        context: Context<'_>,
        mut visit: Option<impl FnMut(&Leaf, f32, Cue<'_>)>,
    ) -> bool {
        let Form::Mix(mix) = &mut self.0 else { return false };
        let Context { step, rig, index, log, table, spares } = context;
        let mut owner = Owner { bank: step.bank, rig, index, table };
        let (mut from, to) = (mix.own_time(first), mix.own_time(last));
        let mut has_changed = false;
        loop {
            let change = mix.next_change(from).filter(|&change| change <= to);
            match &mut visit {
                Some(visit) => mix.cross(step.bank, from, change.unwrap_or(to), threshold, visit),
                None => mix.forget_cues(),
            }
            let Some(change) = change else { break };

            let before = log.get(index).map(|logged| logged_travel(logged, None, step));
            log.set(index, join(before, mix.travel(step, change)).into());
            let silent_until = if visit.is_some() { change } else { to };
            mix.make_due_changes(&mut owner, change, silent_until);
            has_changed = true;
            from = change;
        }
        // What faded out within this step still counts in its root motion.
        let counts_from = mix.travel_start(step);
        self.shrink(counts_from, spares);
        has_changed
    }
}

/// Root motion.
impl Playing {
    /// Its root motion in the last step. `index` is its own in the log.
    #[inline(always)]
    pub fn travel(&self, step: Step<'_>, log: &TravelLog, index: usize) -> Travel {
        let since_change = self.travel_since_change(step);
        match log.get(index) {
            None => since_change.unwrap_or(Travel::NONE),
            Some(logged) => join(Some(logged_travel(logged, self.lockstep(), step)), since_change),
        }
    }

    /// To be called before it is [assigned](Self::assign) to, so that its root motion in the last step stays the same.
    #[inline]
    pub fn log_travel(&self, step: Step<'_>, log: &mut TravelLog, index: usize) {
        let travel = self.travel(step, log, index);
        log.set(index, travel.into());
    }

    /// Its root motion in the part of the step that came after its last change, if any part did.
    #[inline(always)]
    fn travel_since_change(&self, step: Step<'_>) -> Option<Travel> {
        match &self.0 {
            Form::Clip { clock, is_paused: false, .. } if step.start.max(clock.epoch) < step.end => {
                let moment = Moment { leaves: &[Leaf::alone(*clock)], now: step.end, piece: None };
                Some(Travel::of(&moment, step.bank, clock.epoch, step.start.max(clock.epoch)))
            }
            Form::Lockstep(lockstep) if step.start.max(lockstep.epoch) < step.end => {
                Some(lockstep.travel(step.bank, step.start.max(lockstep.epoch), step.end))
            }
            Form::Clip { .. } | Form::Lockstep(_) => None,
            Form::Mix(mix) => mix.travel(step, mix.own_time(step.end)),
        }
    }

    #[inline]
    fn lockstep(&self) -> Option<&Lockstep> {
        match &self.0 {
            Form::Lockstep(lockstep) => Some(lockstep),
            Form::Clip { .. } | Form::Mix(_) => None,
        }
    }
}

/// The travel that an entry of the log stands for. A course needs the tree that took it.
fn logged_travel(logged: &Logged, lockstep: Option<&Lockstep>, step: Step<'_>) -> Travel {
    match *logged {
        Logged::Travel { rotation, translation } => Travel { rotation, translation },
        Logged::Course(course) => {
            let lockstep = lockstep.expect("any change but steering logs the travel itself");
            lockstep.on_course(course, step.start).travel(step.bank, step.start, step.end)
        }
    }
}

/// The travel before a change, and then the travel since. Either may be missing.
#[inline(always)]
fn join(before: Option<Travel>, since: Option<Travel>) -> Travel {
    match (before, since) {
        (Some(before), Some(since)) => before.then(since),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => Travel::NONE,
    }
}
