//! Telling each crowd what its members' animators have been asked.

use bevy::prelude::*;
use throng::playback::{self, Fade, InstanceId, Parameter};

use super::damping::{Damping, approach};
use crate::animator::{Animator, Approach, Entry, MachineOrder, OverlayChange, OverlayOrder, Playback, Seek, Setting};
use crate::member::CrowdMember;
use crate::motion::{Motion, Shape};
use crate::problem::Problem;
use crate::seat::Seat;
use crate::troupe::{Troupe, Troupes};

/// The immediate changes to one parameter in one troupe, for one bulk call.
pub(super) struct Steering {
    troupe: usize,
    parameter: Parameter,
    ids: Vec<InstanceId>,
    values: Vec<f32>,
}

/// It runs once a frame, however many steps that has.
pub(super) fn note_teleports(
    mut troupes: ResMut<Troupes>,
    mut members: Query<(&Seat, &mut Animator), Changed<Animator>>,
) {
    troupes.iter_mut().for_each(|troupe| troupe.teleported.clear());
    for (seat, mut animator) in &mut members {
        if std::mem::take(&mut animator.bypass_change_detection().is_teleported)
            && let Some(troupe) = troupes.get_mut(seat.troupe)
        {
            troupe.teleported.push(seat.id.slot());
        }
    }
}

pub(super) fn tell(
    (mut troupes, mut damping, time): (ResMut<Troupes>, ResMut<Damping>, Res<Time>),
    mut members: Query<(Entity, &CrowdMember, &Seat, &mut Animator), Changed<Animator>>,
    server: Res<AssetServer>,
    mut steerings: Local<Vec<Steering>>,
) {
    for (entity, model, seat, mut animator) in &mut members {
        let Some(troupe) = troupes.get_mut(seat.troupe) else { continue };
        let animator = animator.bypass_change_detection();
        if matches!(animator.playback, Playback::Saved(_)) {
            continue;
        }
        let is_new = !animator.plays_in(&troupe.crowd, seat.id);
        let mut member = Member { troupe, seat, animator, is_new };
        // Orders that only a coming model can follow wait for it, and so do those that were given with them.
        if member.troupe.is_stop_gap_for(model, &server) && !member.can_follow_orders() {
            continue;
        }
        if is_new {
            member.start_afresh();
        }
        member.remove_overlays();
        member.tell_motion();
        member.tell_machine();
        member.tell_clocks();
        member.tell_queue();
        member.tell_overlays();
        member.tell_parameters(time.delta_secs(), &mut steerings);
        member.animator.untold = default();
        if member.animator.parameters.iter().any(|setting| setting.untold.is_some()) {
            damping.0.push(entity);
        }
    }

    steerings.retain(|steering| !steering.ids.is_empty());
    for Steering { troupe, parameter, ids, values } in steerings.iter_mut() {
        if let Some(troupe) = troupes.get_mut(*troupe) {
            let told = troupe.crowd.write().set_parameters(*parameter, ids, values, Fade::NONE);
            troupe.check(told);
        }
        ids.clear();
        values.clear();
    }
}

/// Brings an animator up to date with the queued motions that have started.
pub(super) fn follow_queue(animator: &mut Animator, troupe: &Troupe, id: InstanceId) {
    let waiting = troupe.crowd.read().queued(id).unwrap_or_default().saturating_add(animator.untold.queued);
    let started = animator.queue.len().saturating_sub(waiting);
    if let Some((motion, _)) = animator.queue.drain(..started).next_back() {
        (animator.motion, animator.speed) = (Some(motion), None);
    }
}

struct Member<'a> {
    troupe: &'a mut Troupe,
    seat: &'a Seat,
    animator: &'a mut Animator,
    /// Whether its instance knows nothing of this animator.
    is_new: bool,
}

impl Member<'_> {
    /// Makes a call to the crowd, and returns whether it worked.
    fn call(&mut self, call: impl FnOnce(&mut playback::Crowd, InstanceId) -> throng::Result<()>) -> bool {
        let result = call(&mut self.troupe.crowd.write(), self.seat.id);
        self.troupe.check(result).is_some()
    }

    /// Whether its model has all that the untold orders name.
    fn can_follow_orders(&mut self) -> bool {
        let (Animator { motion, queue, overlays, untold, .. }, travel) = (&*self.animator, self.seat.travel);
        let motion = motion.iter().filter(|_| self.is_new || untold.entry.is_some());
        let queued = queue.iter().rev().take(if self.is_new { queue.len() } else { untold.queued });
        let can_move =
            motion.chain(queued.map(|(motion, _)| motion)).all(|motion| self.troupe.motion(motion, travel).is_ok());
        let can_overlay = |order: &OverlayOrder| match &order.change {
            OverlayChange::Set(overlay) if self.is_new || order.untold.is_some() => {
                self.troupe.overlay(overlay, travel).is_ok()
            }
            _ => true,
        };
        can_move && overlays.iter().all(can_overlay) && self.can_drive_machine()
    }

    fn can_drive_machine(&mut self) -> bool {
        let Animator { motion: Some(motion), untold, .. } = &*self.animator else { return true };
        let Ok(playback::Motion::Machine(machine)) = self.troupe.motion(motion, self.seat.travel) else { return true };
        untold.for_machine.iter().all(|order| match order {
            MachineOrder::Trigger(name, _) => machine.trigger_names().any(|own| own == name),
            MachineOrder::GoTo(name, _) => machine.state_names().any(|own| own == name),
            MachineOrder::Resume(..) => true,
        })
    }

    /// Marks all of the animator as untold, and what another may have left as unwanted.
    fn start_afresh(&mut self) {
        self.animator.playback = Playback::Live(self.troupe.crowd.link(self.seat.id));
        self.call(|crowd, id| crowd.clear_parameters(id));
        self.animator.untold.no_overlays = Some(Fade::NONE);
        let Animator { queue, parameters, overlays, untold, .. } = &mut *self.animator;
        (untold.entry, untold.queued, untold.speed, untold.clock) = (Some(Entry::default()), queue.len(), true, true);
        for untold in overlays.iter_mut().map(|order| &mut order.untold) {
            *untold = untold.or(Some(Fade::NONE));
        }
        for untold in parameters.iter_mut().map(|setting| &mut setting.untold) {
            *untold = untold.or(Some(Approach::AT_ONCE));
        }
    }

    fn remove_overlays(&mut self) {
        let Some(fade) = self.animator.untold.no_overlays else { return };
        let overlays = self.troupe.crowd.read().overlays(self.seat.id).into_iter().flatten().collect::<Vec<_>>();
        for channel in overlays.iter().map(|overlay| overlay.channel) {
            self.call(|crowd, id| crowd.remove_overlay(id, channel, fade));
        }
    }

    /// A tree carries the animator's parameters as its starting values, for those that were set before any tree had them.
    fn resolve(&mut self, motion: &Motion) -> Option<playback::Motion> {
        let resolved = self.troupe.motion(motion, self.seat.travel);
        let mut resolved = self.troupe.check(resolved)?;
        if let playback::Motion::Tree(tree) = &mut resolved {
            for Setting { name, value, told, untold, .. } in &self.animator.parameters {
                let is_to_ease = untold.is_some_and(|approach| approach != Approach::AT_ONCE);
                if let Ok(set) = tree.with_parameter(name, if is_to_ease { *told } else { *value }) {
                    *tree = set;
                }
            }
        }
        Some(resolved)
    }

    fn tell_motion(&mut self) {
        let Some(Entry { fade, is_in_phase }) = self.animator.untold.entry else { return };
        let motion = match self.animator.motion.clone() {
            Some(motion) => self.resolve(&motion),
            None => Some(self.troupe.model.clips.rest.into()),
        };
        let is_told = match motion {
            Some(motion) if is_in_phase => self.call(|crowd, id| crowd.fade_in_phase(id, motion, fade)),
            Some(motion) => self.call(|crowd, id| crowd.fade_to(id, motion, fade)),
            None => false,
        };
        // A first motion is kept, for a reload may bring its clip.
        let animator = &mut *self.animator;
        if let Some(replaced) = animator.untold.replaced.take().filter(|_| !is_told && !self.is_new) {
            (animator.motion, animator.queue, animator.speed) = (Some(replaced.motion), replaced.queue, replaced.speed);
            (animator.untold.queued, animator.untold.seek, animator.untold.speed) = (0, None, false);
            animator.untold.for_machine.clear();
        }
    }

    fn tell_machine(&mut self) {
        if self.animator.untold.for_machine.is_empty() {
            return;
        }
        let machine = self.troupe.crowd.read().machine(self.seat.id).ok().flatten().cloned();
        let has_state = |state: &str| machine.iter().flat_map(|machine| machine.state_names()).any(|own| own == state);
        for order in std::mem::take(&mut self.animator.untold.for_machine) {
            self.call(|crowd, id| match order {
                MachineOrder::Trigger(name, spread) if machine.is_some() => crowd.trigger_many(&[id], &name, spread),
                MachineOrder::GoTo(state, fade) => crowd.go_to(id, &state, fade),
                MachineOrder::Resume(state) if has_state(&state) => crowd.go_to(id, &state, Fade::NONE),
                _ => Ok(()),
            });
        }
    }

    fn tell_clocks(&mut self) {
        let Animator { speed, time_scale, is_paused, ref untold, .. } = *self.animator;
        let (speed, is_clock_untold, seek) = (speed.filter(|_| untold.speed), untold.clock, untold.seek);
        if let Some(speed) = speed {
            self.call(|crowd, id| crowd.set_speed(id, speed));
        }
        if let Some(seek) = seek {
            self.call(|crowd, id| match seek {
                Seek::Time(seconds) => crowd.seek(id, seconds),
                Seek::Phase(phase) => crowd.seek_phase(id, phase),
            });
        }
        if is_clock_untold {
            self.call(|crowd, id| crowd.set_time_scale(id, time_scale));
            self.call(|crowd, id| crowd.set_paused(id, is_paused));
        }
    }

    /// A motion that cannot be played leaves the queue.
    fn tell_queue(&mut self) {
        let untold = std::mem::take(&mut self.animator.untold.queued);
        if untold == 0 {
            return;
        }
        for (motion, fade) in self.animator.queue.split_off(self.animator.queue.len().saturating_sub(untold)) {
            if let Some(resolved) = self.resolve(&motion)
                && self.call(|crowd, id| crowd.queue(id, resolved, fade))
            {
                self.animator.queue.push((motion, fade));
            }
        }
        // The first starts at once if the motion had finished.
        follow_queue(self.animator, self.troupe, self.seat.id);
    }

    /// Keeps only the orders that a reload would have to repeat.
    fn tell_overlays(&mut self) {
        if self.animator.overlays.iter().all(|order| order.untold.is_none()) {
            return;
        }
        for mut order in std::mem::take(&mut self.animator.overlays) {
            let channel = order.channel;
            if let Some(fade) = order.untold.take() {
                self.change_overlay(channel, &order.change, fade);
            }
            let lasts = match &order.change {
                OverlayChange::Set(overlay) => overlay.fade_out.is_none(),
                OverlayChange::Weigh(_) => self.animator.overlays.iter().any(|kept| kept.channel == channel),
                OverlayChange::Remove => false,
            };
            if lasts {
                self.animator.overlays.push(order);
            }
        }
    }

    fn change_overlay(&mut self, channel: u8, change: &OverlayChange, fade: Fade) {
        match change {
            OverlayChange::Set(overlay) => {
                let overlay = self.troupe.overlay(overlay, self.seat.travel);
                if let Some(overlay) = self.troupe.check(overlay) {
                    self.call(|crowd, id| crowd.set_overlay(id, channel, overlay, fade));
                }
            }
            OverlayChange::Weigh(weight) => {
                self.call(|crowd, id| {
                    let is_there = crowd.overlays(id)?.any(|overlay| overlay.channel == channel);
                    if is_there { crowd.set_overlay_weight(id, channel, *weight, fade) } else { Ok(()) }
                });
            }
            OverlayChange::Remove => {
                self.call(|crowd, id| crowd.remove_overlay(id, channel, fade));
            }
        }
    }

    /// `seconds` is the length of the step that follows.
    fn tell_parameters(&mut self, seconds: f32, steerings: &mut Vec<Steering>) {
        let (troupe, id) = (&mut *self.troupe, self.seat.id);
        let needs_parameters = matches!(self.animator.motion, Some(Motion(Shape::Tree(_) | Shape::Machine(_))));
        for Setting { name, value, told, untold, is_jump_untold, is_unheard } in &mut self.animator.parameters {
            if *is_unheard && troupe.parameter(name).is_some() {
                *is_jump_untold |= untold.is_some();
                untold.get_or_insert(Approach::AT_ONCE);
            }
            let Some(way) = untold.take() else { continue };
            if !value.is_finite() {
                troupe.report(Problem::Other(format!("the parameter {name:?} was set to {value}")));
                *value = *told;
                continue;
            }
            let parameter = troupe.parameter(name);
            *is_unheard = parameter.is_none();
            if std::mem::take(is_jump_untold)
                && let Some(parameter) = parameter
            {
                let set = troupe.crowd.write().set_parameter(id, parameter, *told);
                troupe.check(set);
            }
            let fade = match way {
                Approach::Fade(fade) => {
                    *told = *value;
                    fade
                }
                Approach::Damped(time) => {
                    let crowd = troupe.crowd.read();
                    let present = parameter.and_then(|parameter| crowd.parameter(id, parameter).ok()).unwrap_or(*told);
                    let scale = if crowd.is_paused(id) == Ok(true) { 0.0 } else { crowd.time_scale(id).unwrap_or(1.0) };
                    *told = approach(present, *value, time, scale * seconds);
                    *untold = (*told != *value).then_some(way);
                    Fade::NONE
                }
            };
            match parameter {
                Some(parameter) if fade == Fade::NONE => steer(steerings, self.seat, parameter, *told),
                Some(parameter) => {
                    let eased = troupe.crowd.write().ease_parameter(id, parameter, *value, fade);
                    troupe.check(eased);
                }
                None if needs_parameters => troupe.report(Problem::NoParameter(name.clone())),
                // It waits for a tree or a machine that has it.
                None => {}
            }
        }
    }
}

fn steer(steerings: &mut Vec<Steering>, seat: &Seat, parameter: Parameter, value: f32) {
    match steerings.iter_mut().find(|steering| steering.troupe == seat.troupe && steering.parameter == parameter) {
        Some(steering) => {
            steering.ids.push(seat.id);
            steering.values.push(value);
        }
        None => steerings.push(Steering { troupe: seat.troupe, parameter, ids: vec![seat.id], values: vec![value] }),
    }
}
