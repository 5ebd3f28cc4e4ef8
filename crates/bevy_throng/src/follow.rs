//! Moving the parts of the members that have left their [anchors](crate::anchor).

use bevy::camera::primitives::Aabb;
use bevy::pbr::PreviousGlobalTransform;
use bevy::prelude::*;

use crate::anchor::Anchor;
use crate::model::Travel;
use crate::part::CrowdPart;
use crate::playback::PlayInPlace;
use crate::seat::Seat;
use crate::troupe::Troupes;

type Member = (&'static Seat, &'static mut Anchor, &'static GlobalTransform, &'static Children, Has<PlayInPlace>);
type Moved = Or<(Changed<GlobalTransform>, Changed<Anchor>)>;

pub(crate) fn move_parts(
    troupes: Res<Troupes>,
    mut members: Query<Member, (Moved, Without<CrowdPart>)>,
    mut parts: Query<(&mut GlobalTransform, &mut PreviousGlobalTransform, &mut Aabb), With<CrowdPart>>,
) {
    for (seat, mut anchor, placement, children, is_in_place) in &mut members {
        let Some(troupe) = troupes.get(seat.troupe) else { continue };
        let own_bounds = troupe.model.bounds[Travel::new(is_in_place) as usize];
        // Only a change that another system makes to the anchor needs to be seen here.
        let anchor = anchor.bypass_change_detection();
        let renewed = anchor.renew(&placement.affine(), own_bounds, troupe.model.slack, seat.id.slot());
        let Some(new_bounds) = renewed else { continue };
        for &child in children {
            if let Ok((mut transform, mut previous, mut bounds)) = parts.get_mut(child) {
                *transform = *placement;
                // Left to Bevy, the previous one would change in the next frame, and have the part extracted again.
                previous.0 = placement.affine();
                *bounds = new_bounds;
            }
        }
    }
}
