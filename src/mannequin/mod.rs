//! A built-in humanoid of 53 joints, generated in code, for demos and tests.
//!
//! It is 1.8 m tall, with +Y up, and faces +Z. Sides are told by `.l` and `.r`, as in `hand.l`. Walking and running
//! play in place and hand their travel over as root motion; both have `footstep.l` and `footstep.r` events.

mod body;
mod motion;
mod skeleton;

use std::sync::LazyLock;

pub use body::meshes;
pub use motion::{idle, run, walk, wave};

use crate::Rig;

/// The mannequin's rig, with one skin over every joint, and boxes around its [meshes].
pub fn rig() -> Rig {
    static RIG: LazyLock<Rig> = LazyLock::new(|| {
        let mut rig = skeleton::skeleton();
        rig.enclose(&meshes(), &[]);
        rig
    });
    RIG.clone()
}

/// Idle, walk, run and wave, in that order.
pub fn clips() -> Vec<crate::Clip> {
    vec![idle(), walk(), run(), wave()]
}

/// Why the calls that build it cannot fail.
const FIXED: &str = "the mannequin is made of constants that the tests check";
