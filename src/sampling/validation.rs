//! The check that every back end's checked calls make of instance and layer records.

use crate::error::{Result, Within, ensure, error};
use crate::{ClipId, Instance, Layer, MaskId, Rig, RigId};

/// Who owns which id.
pub(crate) trait Catalogue {
    fn find_rig(&self, rig: RigId) -> Option<&Rig>;
    fn clip_owner(&self, clip: ClipId) -> Option<RigId>;
    fn mask_owner(&self, mask: MaskId) -> Option<RigId>;

    #[inline]
    fn known_rig(&self, rig: RigId) -> Result<&Rig> {
        self.find_rig(rig).ok_or_else(|| error!(NotFound, "there is no rig {}", rig.0))
    }

    #[inline]
    fn check_clip(&self, rig: RigId, clip: ClipId) -> Result<()> {
        check_owner("clip", clip.0, self.clip_owner(clip), rig)
    }

    fn check_mask(&self, rig: RigId, mask: MaskId) -> Result<()> {
        check_owner("mask", mask.0, self.mask_owner(mask), rig)
    }

    /// Checks an instance that is not vacant, and returns its rig.
    #[inline]
    fn check_instance(&self, instance: &Instance, layers: &[Layer]) -> Result<&Rig> {
        let rig = self.known_rig(instance.rig)?;
        ensure!(instance.time.is_finite(), Invalid, "the time {} is not a finite number", instance.time);
        if let Some(clip) = instance.clip() {
            self.check_clip(instance.rig, clip)?;
        }
        let range = instance.layers();
        let most = Instance::MAX_LAYERS;
        ensure!(range.len() <= most, Limit, "{} layers, and an instance may have {most}", range.len());
        for index in range {
            let layer = layers.get(index).ok_or_else(|| error!(NotFound, "only {} layers were given", layers.len()));
            layer.and_then(|layer| self.check_layer(instance.rig, layer)).within(|| format!("layer {index}"))?;
        }
        Ok(rig)
    }

    #[inline]
    fn check_layer(&self, rig: RigId, layer: &Layer) -> Result<()> {
        ensure!(layer.time.is_finite(), Invalid, "the time {} is not a finite number", layer.time);
        ensure!(layer.weight.is_finite(), Invalid, "the weight {} is not a finite number", layer.weight);
        self.check_clip(rig, layer.clip)?;
        layer.mask().map_or(Ok(()), |mask| self.check_mask(rig, mask))
    }
}

#[inline]
fn check_owner(what: &str, id: u32, owner: Option<RigId>, rig: RigId) -> Result<()> {
    let owner = owner.ok_or_else(|| error!(NotFound, "there is no {what} {id}"))?;
    ensure!(owner == rig, Invalid, "{what} {id} belongs to rig {}, not rig {}", owner.0, rig.0);
    Ok(())
}
