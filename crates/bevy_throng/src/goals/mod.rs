//! Looking, reaching, planting feet and ragdolls.
//!
//! The components say what is wanted in world space. In each step [`tell`] turns that into goals in the member's own space, so that the
//! GPU, sockets and rays agree on its pose with no need of its placement.

mod components;
mod feet;
mod ragdoll;
mod tell;

pub use components::{GoalTarget, LookAt, PlantFeet, Ragdoll, Reach, Terrain};
pub(crate) use tell::{Steered, init, tell};
