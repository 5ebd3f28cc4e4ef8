//! The component that says what a member plays.
//!
//! It holds the state that is wanted, and marks what the crowd has yet to be told. So it can be changed while its model
//! is still loading, and a copy of it can be given to any member.
//!
//! Saved worlds hold its fields by their names, as they do those of motions, and must keep opening.

mod playback;
mod untold;

use std::borrow::Cow;
use std::time::Duration;

use bevy::prelude::*;
use serde::{Deserialize, Serialize};
use throng::playback::{Fade, InstanceId, Spread};

use crate::motion::{Motion, Name, Overlay, Shape};
use crate::shared_crowd::SharedCrowd;

pub(crate) use playback::{Place, Playback, Saved};
pub(crate) use untold::{Approach, Entry, MachineOrder, OverlayChange, OverlayOrder, Seek, Setting};
use untold::{Replaced, Untold};

/// Tells a [`CrowdMember`](crate::CrowdMember) what to play. By default it stands in its rest pose.
///
/// Changes take effect in [`ThrongSystems`](crate::ThrongSystems), or once the model has loaded. Replacing the
/// `Animator` starts afresh. A name that the model lacks is logged once, and the member goes on as it was. To read where
/// playback is, use [`Crowds`](crate::Crowds).
///
/// Saved through reflection or serde, it holds all of its member's playback, which goes on from there when it is loaded.
///
/// ```
/// # use std::time::Duration;
/// # use bevy::prelude::*;
/// # use bevy_throng::prelude::*;
/// # #[derive(Component)] struct Tripped;
/// fn fall_and_get_up(mut members: Query<&mut Animator, Added<Tripped>>) {
///     for mut animator in &mut members {
///         animator.fade_to(Play::once("Fall"), Duration::from_millis(150));
///         animator.queue(Play::once("Rise"), Fade::NONE).queue("Walk", Duration::from_millis(200));
///     }
/// }
/// ```
#[derive(Component, Clone, Debug, Reflect, Serialize, Deserialize)]
#[reflect(opaque, Component, Default, Debug, Clone(saved_copy), Serialize, Deserialize)]
#[serde(default)]
pub struct Animator {
    pub(crate) motion: Option<Motion>,
    pub(crate) queue: Vec<(Motion, Fade)>,
    pub(crate) speed: Option<f32>,
    pub(crate) time_scale: f32,
    pub(crate) is_paused: bool,
    pub(crate) parameters: Vec<Setting>,
    pub(crate) overlays: Vec<OverlayOrder>,
    pub(crate) untold: Untold,
    #[serde(skip)]
    pub(crate) is_teleported: bool,
    pub(crate) playback: Playback,
}

/// What a saved world takes. It keeps this instant, however much later it is written out.
fn saved_copy(animator: &Animator) -> Animator {
    Animator { playback: animator.playback.saved().into(), ..animator.clone() }
}

impl Default for Animator {
    fn default() -> Self {
        Self {
            motion: None,
            queue: Vec::new(),
            speed: None,
            time_scale: 1.0,
            is_paused: false,
            parameters: Vec::new(),
            overlays: Vec::new(),
            untold: Untold::default(),
            is_teleported: false,
            playback: Playback::NotStarted,
        }
    }
}

impl Animator {
    /// Whether it is this instance that has been told its orders so far.
    pub(crate) fn plays_in(&self, crowd: &SharedCrowd, id: InstanceId) -> bool {
        matches!(&self.playback, Playback::Live(link) if link.leads_to(crowd, id))
    }
}

/// Making one.
impl Animator {
    /// An animator that plays a clip, by its name, or any other [`Motion`].
    pub fn play(motion: impl Into<Motion>) -> Self {
        Self { motion: Some(motion.into()), ..default() }
    }

    /// Starts it this far through, from 0 to 1: the way to keep a crowd out of step.
    #[must_use]
    pub fn phase(mut self, phase: f32) -> Self {
        self.seek_phase(phase);
        self
    }

    /// Starts it at [this speed](Self::set_speed).
    #[must_use]
    pub fn speed(mut self, speed: f32) -> Self {
        self.set_speed(speed);
        self
    }

    /// Starts it with [this parameter](Self::set_parameter).
    #[must_use]
    pub fn parameter(mut self, name: impl Into<Cow<'static, str>>, value: f32) -> Self {
        self.set_parameter(name, value);
        self
    }
}

/// Changing the motion.
impl Animator {
    /// Cross-fades to a motion, over a [`Fade`] or a `Duration`; [`Fade::NONE`] switches at once. It forgets the queue,
    /// and starts the motion afresh even if it is playing, which [`ensure`](Self::ensure) does not. Overlays stay.
    pub fn fade_to(&mut self, motion: impl Into<Motion>, fade: impl Into<Fade>) -> &mut Self {
        self.enter(motion.into(), Entry { fade: fade.into(), is_in_phase: false })
    }

    /// Fades to a motion unless that is the one that it has, so it is safe to call in every frame. A clip that differs only
    /// in its speed plays on, at that speed. A queued motion that has started counts as another motion.
    pub fn ensure(&mut self, motion: impl Into<Motion>, fade: impl Into<Fade>) -> &mut Self {
        let motion = motion.into();
        match (&mut self.motion, &motion) {
            (Some(own), _) if *own == motion => self,
            (Some(Motion(Shape::Clip(own))), Motion(Shape::Clip(new))) if own.clone().speed(new.speed) == *new => {
                own.speed = new.speed;
                self.set_speed(new.speed)
            }
            _ => self.fade_to(motion, fade),
        }
    }

    /// Like [`fade_to`](Self::fade_to), but the motion starts at the old one's phase, so that feet agree.
    pub fn fade_in_phase(&mut self, motion: impl Into<Motion>, fade: impl Into<Fade>) -> &mut Self {
        self.enter(motion.into(), Entry { fade: fade.into(), is_in_phase: true })
    }

    fn enter(&mut self, motion: Motion, entry: Entry) -> &mut Self {
        let (old, speed, mut queue) = (self.motion.replace(motion), self.speed.take(), std::mem::take(&mut self.queue));
        if self.untold.entry.is_none() {
            queue.truncate(queue.len().saturating_sub(self.untold.queued));
            self.untold.replaced = old.map(|motion| Box::new(Replaced { motion, queue, speed }));
        }
        (self.untold.entry, self.untold.queued, self.untold.seek) = (Some(entry), 0, None);
        self.untold.for_machine.clear();
        self
    }

    /// Fades to a motion at the instant that the one before it finishes, as a [`Play::once`](crate::Play::once) does.
    /// After one that loops for ever it is an error, which is logged. It stops any machine, and cannot be one.
    pub fn queue(&mut self, motion: impl Into<Motion>, fade: impl Into<Fade>) -> &mut Self {
        self.queue.push((motion.into(), fade.into()));
        self.untold.queued += 1;
        self
    }

    /// Whether this is the motion that it was last given, or has since come to in its queue. A single clip goes by its name,
    /// whatever its speed and looping. To learn what the model is really playing, ask [`Crowds`](crate::Crowds).
    pub fn is_playing(&self, motion: impl Into<Motion>) -> bool {
        match (&self.motion, motion.into()) {
            (Some(Motion(Shape::Clip(own))), Motion(Shape::Clip(other))) => own.clip == other.clip,
            (own, other) => *own == Some(other),
        }
    }

    /// Jumps the motion to a time in seconds, and fires no events.
    pub fn seek(&mut self, seconds: f32) -> &mut Self {
        self.untold.seek = Some(Seek::Time(seconds));
        self
    }

    /// Like [`seek`](Self::seek), to a fraction from 0 to 1.
    pub fn seek_phase(&mut self, phase: f32) -> &mut Self {
        self.untold.seek = Some(Seek::Phase(phase));
        self
    }

    /// Sets the speed of the present motion, which may be negative. The next motion has its own.
    pub fn set_speed(&mut self, speed: f32) -> &mut Self {
        (self.speed, self.untold.speed) = (Some(speed), true);
        self
    }
}

/// Driving a state machine, besides by its parameters.
impl Animator {
    /// Fires one of its machine's triggers. It is lost unless a transition can use it at once, or within its lifetime. A member
    /// that runs no machine takes no notice.
    pub fn trigger(&mut self, trigger: impl Into<Cow<'static, str>>) -> &mut Self {
        self.trigger_spread(trigger, Spread::NONE)
    }

    /// Like [`trigger`](Self::trigger), after a delay and at a phase that differ from member to member. So an order to a whole
    /// crowd does not put it in step.
    pub fn trigger_spread(&mut self, trigger: impl Into<Cow<'static, str>>, spread: Spread) -> &mut Self {
        let trigger = trigger.into();
        // Those for a model that is loading would pile up.
        self.untold.for_machine.retain(|order| !matches!(order, MachineOrder::Trigger(name, _) if *name == trigger));
        self.untold.for_machine.push(MachineOrder::Trigger(trigger, spread));
        self
    }

    /// Puts its machine in a state by no transition, as for a member that is spawned dead.
    pub fn go_to(&mut self, state: impl Into<Cow<'static, str>>, fade: impl Into<Fade>) -> &mut Self {
        let state = state.into();
        self.untold.for_machine.retain(|order| !matches!(order, MachineOrder::GoTo(name, _) if *name == state));
        self.untold.for_machine.push(MachineOrder::GoTo(state, fade.into()));
        self
    }

    /// Has it start its motion again at a place, unless it has been given another since. Later orders still count.
    pub(crate) fn resume_at(&mut self, place: Place) {
        if self.untold.entry.is_none() {
            self.untold.entry = Some(Entry::default());
            let is_sent_elsewhere = self.untold.for_machine.iter().any(|order| matches!(order, MachineOrder::GoTo(..)));
            self.untold.seek = self.untold.seek.or((!is_sent_elsewhere).then_some(Seek::Phase(place.phase)));
            self.untold.for_machine.splice(..0, place.state.map(MachineOrder::Resume));
        }
    }
}

/// What outlasts a change of motion.
impl Animator {
    /// Makes time pass faster or slower, from 0 to 1,024 times, for all that this member plays now and later.
    pub fn set_time_scale(&mut self, scale: f32) -> &mut Self {
        (self.time_scale, self.untold.clock) = (scale, true);
        self
    }

    /// Stops or resumes all that it plays.
    pub fn set_paused(&mut self, is_paused: bool) -> &mut Self {
        (self.is_paused, self.untold.clock) = (is_paused, true);
        self
    }

    /// Whether it is [paused](Self::set_paused).
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Sets a parameter, for the present blend tree or machine and any later one that has it. If it is playing one, and none of its
    /// model's so far has had that name, there is one warning.
    pub fn set_parameter(&mut self, name: impl Into<Cow<'static, str>>, value: f32) -> &mut Self {
        self.ease_parameter(name, value, Fade::NONE)
    }

    /// Takes a parameter to a value over a time. Asking again for the value that it is going to changes nothing. The ease goes
    /// on through any change of motion. If none of the model's trees so far has had the name, the parameter takes the value at once.
    pub fn ease_parameter(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        value: f32,
        fade: impl Into<Fade>,
    ) -> &mut Self {
        self.send_parameter(name.into(), value, Approach::Fade(fade.into()))
    }

    /// Has a parameter follow a target that may change in every frame, such as a speed. It covers 95% of the way in this time,
    /// at any frame rate, and goes on by itself until it is there.
    pub fn damp_parameter(&mut self, name: impl Into<Cow<'static, str>>, target: f32, time: Duration) -> &mut Self {
        self.send_parameter(name.into(), target, Approach::Damped(time))
    }

    fn send_parameter(&mut self, name: Name, value: f32, approach: Approach) -> &mut Self {
        let Some(setting) = self.parameters.iter_mut().find(|setting| setting.name == name) else {
            let untold = Some(approach);
            self.parameters.push(Setting { name, value, told: 0.0, is_jump_untold: false, is_unheard: false, untold });
            return self;
        };
        if approach != Approach::AT_ONCE {
            let is_damped = matches!(setting.untold, Some(Approach::Damped(_)));
            if setting.value == value && !is_damped {
                return self;
            }
            if setting.untold == Some(Approach::AT_ONCE) && setting.value.is_finite() {
                (setting.told, setting.is_jump_untold) = (setting.value, true);
            }
        }
        (setting.value, setting.untold) = (value, Some(approach));
        self
    }

    /// Fades an overlay in on a channel, and out any that was there. Channels are numbers of your choosing, and are
    /// applied in their order.
    pub fn set_overlay(&mut self, channel: u8, overlay: Overlay, fade: impl Into<Fade>) -> &mut Self {
        self.change_overlay(channel, OverlayChange::Set(overlay), fade.into())
    }

    /// Fades a channel's overlay, if it has one, to another weight from 0 to 1.
    pub fn set_overlay_weight(&mut self, channel: u8, weight: f32, fade: impl Into<Fade>) -> &mut Self {
        self.change_overlay(channel, OverlayChange::Weigh(weight), fade.into())
    }

    /// Fades a channel's overlay out, if it has one.
    pub fn remove_overlay(&mut self, channel: u8, fade: impl Into<Fade>) -> &mut Self {
        self.change_overlay(channel, OverlayChange::Remove, fade.into())
    }

    /// Fades all overlays out, one-shots too.
    pub fn remove_overlays(&mut self, fade: impl Into<Fade>) -> &mut Self {
        self.overlays.clear();
        self.untold.no_overlays = Some(fade.into());
        self
    }

    fn change_overlay(&mut self, channel: u8, change: OverlayChange, fade: Fade) -> &mut Self {
        // A weight replaces only an earlier weight, and anything else replaces all.
        let is_weight = |change: &OverlayChange| matches!(change, OverlayChange::Weigh(_));
        self.overlays.retain(|order| order.channel != channel || (is_weight(&change) && !is_weight(&order.change)));
        self.overlays.push(OverlayOrder { channel, change, untold: Some(fade) });
        self
    }

    /// Gives the member no motion vectors in this frame. Call it when you teleport one.
    pub fn forget_previous_pose(&mut self) -> &mut Self {
        self.is_teleported = true;
        self
    }
}
