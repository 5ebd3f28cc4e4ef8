//! A built-in humanoid of 53 joints, generated in code, for demos and tests.
//!
//! It is 1.8 m tall, with +Y up, and faces +Z. Sides are told by `.l` and `.r`, as in `hand.l`. Walking and running
//! play in place and hand their travel over as root motion; both have `footstep.l` and `footstep.r` events.

#[cfg(feature = "mesh")]
mod body;
mod motion;
mod skeleton;

#[cfg(feature = "mesh")]
pub use body::meshes;
pub use motion::{idle, run, walk, wave};
pub use skeleton::rig;

/// Idle, walk, run and wave, in that order.
pub fn clips() -> Vec<crate::Clip> {
    vec![idle(), walk(), run(), wave()]
}

/// Why the calls that build it cannot fail.
const FIXED: &str = "the mannequin is made of constants that the tests check";
