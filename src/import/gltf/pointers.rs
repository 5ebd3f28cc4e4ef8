//! What the file itself gives the properties that KHR_animation_pointer animates.

use serde_json::Value;

use crate::error::Result;
use crate::import::Asset;
use crate::{Kind, Target};

/// The specification's values for what a file may leave out, by the property's last name. All of its numbers have it.
const DEFAULTS: [(&[&str], f32); 9] = [
    (&["visible", "selectable", "hoverable", "metallicFactor", "roughnessFactor", "strength", "intensity"], 1.0),
    (&["emissiveStrength", "specularFactor", "scale"], 1.0),
    (&["rotation", "transmissionFactor", "thicknessFactor", "clearcoatFactor", "clearcoatRoughnessFactor"], 0.0),
    (
        &[
            "sheenRoughnessFactor",
            "iridescenceFactor",
            "anisotropyStrength",
            "anisotropyRotation",
            "dispersion",
            "innerConeAngle",
        ],
        0.0,
    ),
    (&["alphaCutoff"], 0.5),
    (&["ior"], 1.5),
    (&["outerConeAngle"], std::f32::consts::FRAC_PI_4),
    (&["baseColorFactor", "color", "attenuationColor", "specularColorFactor"], 1.0),
    (&["emissiveFactor", "sheenColorFactor", "offset"], 0.0),
];
const BOOLEANS: [&str; 3] = ["visible", "selectable", "hoverable"];

/// Declares each animated property with the value that the file or the specification gives it, and makes booleans' keys
/// 0 or 1. One that has no such value rests at its first key.
pub(super) fn declare(json: &str, asset: &mut Asset) -> Result<()> {
    let mut file = None;
    for track in asset.clips.iter_mut().flat_map(|clip| &mut clip.tracks) {
        let Target::Property { name: pointer, .. } = track.target() else { continue };
        let file = file.get_or_insert_with(|| serde_json::from_str::<Value>(json).unwrap_or_default());
        let (given, name) = (file.pointer(pointer), pointer.rsplit('/').next().unwrap_or_default());
        let rest = rest_value(given, name, track.kind());
        if given.map_or(BOOLEANS.contains(&name), Value::is_boolean) {
            *track =
                track.with_values(track.kind(), track.values().iter().map(|&value| f32::from(value != 0.0)).collect());
        }
        if asset.rig.property(track.target()).is_none() {
            asset.rig.add_property(track.target().clone(), track.kind(), rest.as_deref().unwrap_or(track.value(0)))?;
        }
    }
    Ok(())
}

fn rest_value(given: Option<&Value>, name: &str, kind: Kind) -> Option<Vec<f32>> {
    let number = |value: &Value| value.as_f64().map(|number| number as f32).or(value.as_bool().map(f32::from));
    let numbers = match given {
        Some(Value::Array(values)) => values.iter().map(number).collect::<Option<_>>()?,
        Some(value) => vec![number(value)?],
        None => vec![DEFAULTS.iter().find(|(names, _)| names.contains(&name))?.1; kind.width()],
    };
    kind.check(&numbers).is_ok().then_some(numbers)
}
