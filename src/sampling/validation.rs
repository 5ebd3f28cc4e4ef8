//! The check that every back end's checked calls make of instance and layer records.

use crate::error::{Place, Result, Within, ensure, error};
use crate::{ClipId, Instance, Layer, MaskId, Rig, RigId};

/// Who owns which id.
pub(crate) trait Catalogue {
    fn find_rig(&self, rig: RigId) -> Option<&Rig>;
    fn clip_owner(&self, clip: ClipId) -> Option<RigId>;
    fn mask_owner(&self, mask: MaskId) -> Option<RigId>;

    #[inline]
    fn known_rig(&self, rig: RigId) -> Result<&Rig> {
        self.find_rig(rig).ok_or_else(|| error!(UnknownRig, "there is no rig {}", rig.0))
    }

    #[inline]
    fn check_clip(&self, rig: RigId, clip: ClipId) -> Result<()> {
        let owner = self.clip_owner(clip).ok_or_else(|| error!(UnknownClip, "there is no clip {}", clip.0))?;
        ensure!(owner == rig, WrongRig, "clip {} belongs to rig {}, not rig {}", clip.0, owner.0, rig.0);
        Ok(())
    }

    fn check_mask(&self, rig: RigId, mask: MaskId) -> Result<()> {
        let owner = self.mask_owner(mask).ok_or_else(|| error!(UnknownMask, "there is no mask {}", mask.0))?;
        ensure!(owner == rig, WrongRig, "mask {} belongs to rig {}, not rig {}", mask.0, owner.0, rig.0);
        Ok(())
    }

    /// Checks an instance that is not vacant, and returns its rig.
    #[inline]
    fn check_instance(&self, instance: &Instance, layers: &[Layer]) -> Result<&Rig> {
        let rig = self.known_rig(instance.rig)?;
        ensure!(instance.time.is_finite(), NotFinite, "the time {} is not a finite number", instance.time);
        if let Some(clip) = instance.clip() {
            self.check_clip(instance.rig, clip)?;
        }
        let range = instance.layers();
        let most = Instance::MAX_LAYERS;
        ensure!(range.len() <= most, TooManyLayers, "{} layers, and an instance may have {most}", range.len());
        for index in range {
            let layer = layers.get(index).ok_or_else(|| error!(OutOfRange, "only {} layers were given", layers.len()));
            layer.and_then(|layer| self.check_layer(instance.rig, layer)).within(|| Place::Layer(index))?;
        }
        Ok(rig)
    }

    #[inline]
    fn check_layer(&self, rig: RigId, layer: &Layer) -> Result<()> {
        ensure!(layer.time.is_finite(), NotFinite, "the time {} is not a finite number", layer.time);
        ensure!(layer.weight.is_finite(), NotFinite, "the weight {} is not a finite number", layer.weight);
        self.check_clip(rig, layer.clip)?;
        layer.mask().map_or(Ok(()), |mask| self.check_mask(rig, mask))
    }
}
