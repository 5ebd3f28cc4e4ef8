//! Gives the examples a character to load. A game would have these two files in its `assets` folder.

mod glb;

use std::path::Path;

use bevy::asset::io::embedded::EmbeddedAssetRegistry;
use bevy::prelude::*;
use throng::mannequin;

/// The character's document. It adds what glTF cannot hold: events, and the battle's state machine.
const DOCUMENT: &str = r#"{"version": 2, "model": "mannequin.glb", "animations": [
    {"extends": "walk", "events": [{"time": 0.25, "name": "step"}, {"time": 0.75, "name": "step"}]},
    {"extends": "run", "events": [{"time": 0.1875, "name": "step"}, {"time": 0.5625, "name": "step"}]},
    {"extends": "wave", "name": "strike", "events": [{"time": 0.7, "name": "hit"}]}
], "masks": {"sword arm": "shoulder.r"}, "machines": {"soldier": {
    "states": {
        "advance": {"parameter": "speed", "space": ["idle", {"parameter": "speed", "space": ["walk", "run"], "synchronised": true}]},
        "down": "idle"
    },
    "overlays": {"0": {"lowered": null, "strike": {"clip": "strike", "mask": "sword arm"}}},
    "transitions": [
        {"to": "down", "on": "felled"},
        {"to": "lowered", "during": ["down"]},
        {"to": "strike", "when": [["engaged", "==", 1]]}
    ]
}}}"#;

/// Adds `embedded://mannequin.glb`, with the clips idle, walk, run and wave, and `mannequin.crowd.json` beside it.
pub fn mannequin_files(app: &mut App) {
    let model = glb::Gltf::new(&mannequin::rig(), &mannequin::clips(), &mannequin::meshes());
    let files = app.world().resource::<EmbeddedAssetRegistry>();
    for (name, bytes) in [("mannequin.glb", model.to_glb()), ("mannequin.crowd.json", DOCUMENT.into())] {
        files.insert_asset(name.into(), Path::new(name), bytes);
    }
}
