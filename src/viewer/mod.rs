//! The renderer behind `throng view` and the web page. It is no part of the library's API, and may change at any time.
//!
//! It uses only what is public elsewhere, so it also shows how to draw a crowd with culling, shadows, levels of detail,
//! morphs and props.
#![allow(missing_docs, missing_debug_implementations, clippy::missing_errors_doc)]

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
mod timer;

pub use crate::wgpu_31::shared::adapter::choose_adapter;
pub use camera::{Camera, Side};
pub use figure::{Figure, Skinning};
pub use renderer::Renderer;
pub use resources::describe;
pub use show::Show;
pub use solo::Solo;
pub use stage::{Order, Stage};
pub use timer::Timer;

/// throng's, for the web page's reports.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
