//! Moving the parts of the members that have left their [anchors](super::anchor), or have come to rest.

use bevy::camera::primitives::Aabb;
use bevy::pbr::PreviousGlobalTransform;
use bevy::prelude::*;

use super::{Anchor, CrowdPart, Parts};
use crate::goals::Steered;
use crate::seat::Seat;
use crate::troupe::Troupes;

type Member =
    (&'static Seat, &'static mut Anchor, Ref<'static, GlobalTransform>, &'static Parts, Option<Ref<'static, Steered>>);

pub(super) fn move_parts(
    troupes: Res<Troupes>,
    mut members: Query<Member, Without<CrowdPart>>,
    mut parts: Query<(&mut GlobalTransform, &mut PreviousGlobalTransform, &mut Aabb), With<CrowdPart>>,
) {
    for (seat, mut anchor, placement, own_parts, steered) in &mut members {
        let has_new_bounds = steered.as_ref().is_some_and(Ref::is_changed);
        if !placement.is_changed() && !has_new_bounds && !anchor.is_due_at_rest(seat.id.slot()) {
            continue;
        }
        let Some(model) = troupes.get(seat.troupe).map(|troupe| &troupe.model) else { continue };
        let slack = model.settings.movement_slack * model.size;
        let renewed =
            anchor.renew(&placement.affine(), Steered::bounds(steered.as_deref(), model, seat), slack, seat.id.slot());
        let Some(new_bounds) = renewed else { continue };
        for part in own_parts.iter() {
            if let Ok((mut transform, mut previous, mut bounds)) = parts.get_mut(part) {
                *transform = *placement;
                // Left to Bevy, the previous one would change in the next frame, and have the part extracted again.
                previous.0 = placement.affine();
                *bounds = new_bounds;
            }
        }
    }
}
