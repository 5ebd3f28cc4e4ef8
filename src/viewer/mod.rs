//! The renderer behind `throng view` and the web page. It is no part of the library's API, and may change at any time.
//!
//! It uses only what is public elsewhere, so it also shows how to draw a crowd with culling, levels of detail,
//! morphs and props.
#![allow(missing_docs, missing_debug_implementations, clippy::missing_errors_doc)]

mod camera;
mod character;
mod geometry;
mod pipelines;
mod renderer;
mod stage;

pub use camera::Camera;
pub use character::{Character, Skinning};
pub use geometry::Image;
pub use renderer::{Renderer, describe};
pub use stage::Stage;
