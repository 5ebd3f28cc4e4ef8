//! The renderer behind `throng view` and the benchmark of whole frames.
//!
//! It uses only the library's public API, so it also shows how to draw a crowd with culling, shadows, levels of detail,
//! morphs and props.
#![cfg_attr(not(window), allow(dead_code, reason = "only the window orbits, scrubs and steers"))]

mod bones;
mod camera;
mod figure;
mod geometry;
mod materials;
mod pipelines;
mod renderer;
mod resources;
mod sampling;
mod show;
mod solo;
mod stage;
#[cfg(test)]
mod tests;
#[cfg(window)]
mod timer;

pub use camera::{Camera, Side};
pub use figure::{Figure, Skinning};
pub use renderer::Renderer;
pub use resources::describe;
pub use show::Show;
pub use solo::Solo;
pub use stage::{Order, Stage};
#[cfg(window)]
pub use timer::Timer;
