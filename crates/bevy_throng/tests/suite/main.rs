//! The plug-in's tests, in one program because each takes long to link.

mod assets;
mod documents;
mod drawing;
#[path = "../../examples/support/glb.rs"]
mod glb;
mod goals;
mod handover;
mod levels;
mod limits;
mod machines;
mod members;
mod merging;
mod models;
mod picking;
mod pictures;
mod playback;
mod saving;
mod stage;
mod studio;
mod views;
