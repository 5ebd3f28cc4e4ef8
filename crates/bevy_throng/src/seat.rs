//! Which instance of which crowd a member is.

use bevy::prelude::*;
use throng::playback::InstanceId;

/// A member's instance in its model's crowd. It has one for as long as that model is loaded.
///
/// Removing it despawns the instance and the member's parts, by a hook that `member` registers.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(crate) struct Seat {
    pub troupe: usize,
    pub id: InstanceId,
    pub level: usize,
}
