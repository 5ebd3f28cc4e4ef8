//! The component that makes an entity one of a crowd.

use bevy::asset::AsAssetId;
use bevy::prelude::*;

use crate::animator::Animator;
use crate::detail::Detail;
use crate::model::CrowdModel;

/// Makes an entity one of a crowd: an animated character with no joint entities.
///
/// It appears once its model has loaded. Spawn and despawn members at any time, and remove the component to take the
/// character away. Its meshes are [`CrowdPart`](crate::CrowdPart)s.
///
/// Change the handle to give it another model. It shows the old one until the new one has loaded, and then plays on with
/// the clips of the same names: fades, eases, overlays and the queue too. It does the same through a reload, and waits where
/// it is while it is `Disabled`.
#[derive(Component, FromTemplate, Clone, Debug, Default, Deref, DerefMut, PartialEq, Eq, Reflect)]
#[reflect(Component, Default, Clone)]
#[require(Transform, Visibility, Animator, Detail)]
pub struct CrowdMember(pub Handle<CrowdModel>);

impl AsAssetId for CrowdMember {
    type Asset = CrowdModel;

    fn as_asset_id(&self) -> AssetId<CrowdModel> {
        self.0.id()
    }
}
