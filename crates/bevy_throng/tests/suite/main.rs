//! The plug-in's tests, in one program because each takes long to link.

mod assets;
mod drawing;
#[path = "../../examples/support/glb.rs"]
mod glb;
mod limits;
mod members;
mod models;
mod pictures;
mod playback;
mod stage;
mod studio;
