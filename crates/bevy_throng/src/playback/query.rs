//! Asking where a member's playback is.

use bevy::camera::primitives::Aabb;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use throng::playback::InstanceId;
use throng::{Bounds, Matrix3x4};

use super::root_motion;
use crate::part::Parts;
use crate::pose::{Pose, decompose, to_affine};
use crate::problem::{Cause, CrowdError, Problem};
use crate::seat::Seat;
use crate::troupe::{Troupe, Troupes};

/// A system parameter that tells where members' playback is, as of the last [`ThrongSystems`](crate::ThrongSystems).
///
/// Every call gives an error for an entity that [is not playing](CrowdError::is_not_playing) yet.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_throng::prelude::*;
/// # #[derive(Component)] struct Archer;
/// fn aim(crowds: Crowds, archers: Query<(Entity, &GlobalTransform), With<Archer>>) {
///     for (archer, placement) in &archers {
///         if let Ok(hand) = crowds.node_transform(archer, "hand.l") {
///             info!("the bow is at {}", placement.transform_point(hand.translation));
///         }
///     }
/// }
/// # bevy::ecs::system::assert_is_system(aim);
/// ```
#[derive(SystemParam)]
pub struct Crowds<'w, 's> {
    troupes: Res<'w, Troupes>,
    seats: Query<'w, 's, &'static Seat>,
    parts: Query<'w, 's, &'static Parts>,
}

impl Crowds<'_, '_> {
    fn ask<'a, T, P: Into<Problem>>(
        &'a self,
        member: Entity,
        question: impl FnOnce(&'a Troupe, InstanceId) -> Result<T, P>,
    ) -> Result<T, CrowdError> {
        let found = self.seats.get(member).ok().and_then(|seat| Some((self.troupes.get(seat.troupe)?, seat.id)));
        let (troupe, id) = found.ok_or(CrowdError(Cause::NotPlaying(member)))?;
        question(troupe, id).map_err(|problem| CrowdError(Cause::In(troupe.model.clone(), problem.into())))
    }

    /// A node's transform relative to the member, which is what a [`Socket`](crate::Socket) on it would have. It samples
    /// that node and its ancestors alone. For many members in every frame, sockets are quicker.
    pub fn node_transform(&self, member: Entity, node: &str) -> Result<Transform, CrowdError> {
        self.ask(member, |troupe, id| {
            let index = troupe.model.rig.find(node).map_err(|_| Problem::NoNode(node.to_owned().into()))?;
            let matrix: Matrix3x4 = troupe.crowd.read().node_transform(id, index)?;
            Ok::<_, Problem>(decompose(&to_affine(&matrix)))
        })
    }

    /// A box around the parts that a member has, as they are posed, in its own space. It is for a health bar or a selection ring.
    /// For a member with no parts, it is around all that its model has.
    pub fn bounds(&self, member: Entity) -> Result<Aabb, CrowdError> {
        self.ask(member, |troupe, id| {
            let pose = Pose::of(troupe, id)?;
            let present = self.parts.get(member).into_iter().flat_map(|parts| &parts.present);
            let parts = present.flat_map(|present| &present.geometry.parts);
            let around = parts.map(|part| pose.bounds_of(part)).reduce(Bounds::union);
            let Bounds { min, max, .. } = around.unwrap_or_else(|| pose.bounds());
            Ok::<_, Problem>(Aabb::from_min_max(min.into(), max.into()))
        })
    }

    /// How far a member that [plays in place](crate::PlayInPlace) would have gone in the last step, in its own space.
    pub fn root_motion(&self, member: Entity) -> Result<Transform, CrowdError> {
        self.ask(member, |troupe, id| troupe.crowd.read().root_motion(id).map(|motion| root_motion::to_bevy(&motion)))
    }

    /// The name of the clip that it is playing or fading to; in a tree, the one with the largest share. It is empty in
    /// the rest pose.
    pub fn clip(&self, member: Entity) -> Result<&str, CrowdError> {
        self.ask(member, |troupe, id| troupe.crowd.read().clip(id).map(|clip| &*troupe.model.clips.names_of(clip).clip))
    }

    /// The time of that [`clip`](Self::clip), in seconds.
    pub fn clip_time(&self, member: Entity) -> Result<f32, CrowdError> {
        self.ask(member, |troupe, id| troupe.crowd.read().clip_time(id))
    }

    /// How far through that [`clip`](Self::clip) it is, from 0 to 1.
    pub fn phase(&self, member: Entity) -> Result<f32, CrowdError> {
        self.ask(member, |troupe, id| troupe.crowd.read().phase(id))
    }

    /// Whether that [`clip`](Self::clip) has played its last cycle.
    pub fn is_finished(&self, member: Entity) -> Result<bool, CrowdError> {
        self.ask(member, |troupe, id| troupe.crowd.read().is_finished(id))
    }

    /// One of its parameters, as far as any ease has brought it. Some tree or machine of its model must have had that name.
    pub fn parameter(&self, member: Entity, name: &str) -> Result<f32, CrowdError> {
        self.ask(member, |troupe, id| match troupe.parameter(name) {
            Some(parameter) => troupe.crowd.read().parameter(id, parameter),
            None => troupe.crowd.read().parameter(id, name),
        })
    }

    /// The state that its machine's motion is in or is fading to, if it is running a machine.
    pub fn state(&self, member: Entity) -> Result<Option<&str>, CrowdError> {
        self.state_of(member, None)
    }

    /// The state that one of its machine's overlay channels is in.
    pub fn overlay_state(&self, member: Entity, channel: u8) -> Result<Option<&str>, CrowdError> {
        self.state_of(member, Some(channel))
    }

    fn state_of(&self, member: Entity, channel: Option<u8>) -> Result<Option<&str>, CrowdError> {
        self.ask(member, |troupe, id| {
            let crowd = troupe.crowd.read();
            let found = crowd.states(id)?.find(|&(its, _)| its == channel);
            Ok::<_, Problem>(found.and_then(|(_, state)| troupe.known.states.get(state)).map(|state| &**state))
        })
    }

    /// Whether it has an overlay on this channel that is not fading out.
    pub fn has_overlay(&self, member: Entity, channel: u8) -> Result<bool, CrowdError> {
        self.ask(member, |troupe, id| {
            troupe.crowd.read().overlays(id).map(|mut all| all.any(|one| one.channel == channel))
        })
    }

    /// Its present [level of detail](crate::Detail).
    pub fn level(&self, member: Entity) -> Result<usize, CrowdError> {
        self.ask(member, |troupe, id| troupe.crowd.read().level(id))
    }
}
