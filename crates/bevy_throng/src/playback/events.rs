//! Stepping the crowds, and handing what they cross to observers.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bevy::prelude::*;
use throng::playback::{Cue, Notice};

use super::orders::follow_queue;
use crate::animator::Animator;
use crate::model::Model;
use crate::seat::Seat;
use crate::troupe::{Troupe, Troupes};

/// Triggered on a member whose clip has passed one of its events, such as a footstep. glTF has none, so they come from
/// the character's document.
///
/// Each fires once a cycle, whatever the frame rate, and whether or not the member is in view. A frame's events come in
/// the order that they happened, when root motion and sockets have been applied to `Transform`.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ClipEvent {
    /// The member.
    pub entity: Entity,
    /// The event's name. See [`is`](Self::is).
    pub name: Arc<str>,
    /// The event's data, as JSON text.
    pub payload: Option<Arc<str>>,
    /// The clip's name.
    pub clip: Arc<str>,
    /// The clip's share of the pose, from 0 to 1, with those of the clips that would have fired the same.
    pub share: f32,
    /// The overlay's channel, if the clip is one.
    pub overlay: Option<u8>,
    /// Whether the clip is fading out. It then fires only the events that the new motion lacks.
    pub is_leaving: bool,
}

impl ClipEvent {
    /// Whether it has this name.
    pub fn is(&self, name: &str) -> bool {
        *self.name == *name
    }
}

/// Triggered on a member when a clip that does not loop for ever reaches its end, unless it was fading out.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ClipFinished {
    /// The member.
    pub entity: Entity,
    /// The clip's name.
    pub clip: Arc<str>,
    /// The overlay's channel, if the clip is one.
    pub overlay: Option<u8>,
}

/// Triggered on a member whose state machine has entered a state, the first one included.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct StateEntered {
    /// The member.
    pub entity: Entity,
    /// The state's name. See [`is`](Self::is).
    pub state: Arc<str>,
    /// The overlay's channel, if the state is of one.
    pub overlay: Option<u8>,
}

impl StateEntered {
    /// Whether the state has this name.
    pub fn is(&self, state: &str) -> bool {
        *self.state == *state
    }
}

enum Happening {
    Event(ClipEvent),
    Finished(ClipFinished),
    Entered(StateEntered),
}

impl Happening {
    fn new(notice: &Notice<'_>, entity: Entity, model: &Model, states: &HashSet<Arc<str>>) -> Option<Self> {
        let names = model.clips.names_of(notice.clip);
        let (clip, Notice { share, overlay, is_leaving, .. }) = (names.clip.clone(), *notice);
        match notice.cue {
            Cue::Event { index, .. } => {
                let (name, payload) = names.events[index].clone();
                Some(Self::Event(ClipEvent { entity, name, payload, clip, share, overlay, is_leaving }))
            }
            Cue::Finished => Some(Self::Finished(ClipFinished { entity, clip, overlay })),
            Cue::Entered { state, .. } => {
                Some(Self::Entered(StateEntered { entity, state: states.get(state)?.clone(), overlay }))
            }
            _ => None,
        }
    }
}

/// What this frame's step crossed, each with how far into the step.
#[derive(Resource, Default)]
pub(super) struct Heard(Vec<(Duration, Happening)>);

pub(super) fn advance(
    time: Res<Time>,
    mut troupes: ResMut<Troupes>,
    mut heard: ResMut<Heard>,
    mut members: Query<(&Seat, &mut Animator)>,
) {
    troupes.elapsed += time.delta();
    for troupe in troupes.iter_mut() {
        let Troupe { crowd, members, model, known, .. } = troupe;
        let start = crowd.read().elapsed();
        let stepped = crowd.write().advance(time.delta(), |notice| {
            let happening = Happening::new(&notice, members[notice.instance.slot()], model, &known.states);
            heard.0.extend(happening.map(|happening| (notice.instant.saturating_sub(start), happening)));
        });
        troupe.check(stepped);
    }
    // Each troupe's are in order already, which a stable sort keeps and profits from.
    heard.0.sort_by_key(|&(instant, _)| instant);

    for (_, happening) in &heard.0 {
        if let Happening::Finished(ClipFinished { entity, overlay: None, .. }) = happening
            && let Ok((seat, mut animator)) = members.get_mut(*entity)
            && let Some(troupe) = troupes.get(seat.troupe).filter(|_| !animator.queue.is_empty())
        {
            follow_queue(&mut animator, troupe, seat.id);
        }
    }
}

/// An observer's commands are applied before the next event, so one that despawns a member hears no more of it.
pub(super) fn trigger(mut commands: Commands, mut heard: ResMut<Heard>) {
    if heard.0.is_empty() {
        return;
    }
    let room = Vec::with_capacity(heard.0.len());
    let happenings = std::mem::replace(&mut heard.0, room);
    commands.queue(move |world: &mut World| {
        for (_, happening) in happenings {
            match happening {
                Happening::Event(event) if world.get::<Seat>(event.entity).is_some() => world.trigger(event),
                Happening::Finished(event) if world.get::<Seat>(event.entity).is_some() => world.trigger(event),
                Happening::Entered(event) if world.get::<Seat>(event.entity).is_some() => world.trigger(event),
                _ => {}
            }
            world.flush();
        }
    });
}
