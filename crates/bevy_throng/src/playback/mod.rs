//! A frame of playback: telling the crowds what has changed, stepping them, and acting on where they got to.

mod damping;
mod events;
mod handover;
mod orders;
mod query;
mod restoring;
mod root_motion;
mod socket;

use bevy::ecs::schedule::ScheduleConfigs;
use bevy::ecs::system::ScheduleSystem;
use bevy::prelude::*;

use crate::ThrongSystems;
use crate::animator::Animator;

pub use events::{ClipEvent, ClipFinished, StateEntered};
pub(crate) use handover::Handovers;
pub use query::Crowds;
pub use root_motion::{ApplyRootMotion, PlayInPlace};
pub use socket::Socket;

/// Bulk calls go to the task pool this many members at a time.
const BATCH: usize = 2048;

pub(crate) fn systems() -> ScheduleConfigs<ScheduleSystem> {
    (
        root_motion::change_travel,
        restoring::restore,
        damping::go_on,
        orders::tell,
        events::advance,
        root_motion::apply,
        socket::place.run_if(socket::are_targets),
        crate::goals::tell,
        socket::place,
        events::trigger,
    )
        .chain()
}

pub(crate) fn init(app: &mut App) {
    app.register_type::<Animator>()
        .init_resource::<events::Heard>()
        .init_resource::<damping::Damping>()
        .add_systems(PostUpdate, orders::note_teleports.after(ThrongSystems));
}
