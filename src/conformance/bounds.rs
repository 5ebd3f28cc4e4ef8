//! The bounds that a back end is held to, and where each comes from.
//!
//! Errors here are counted in ε = 2^-23, the most that one unit in an f32's last place is relative to its value. WGSL
//! lets a sum or product round either way (1 ε, where a CPU has ½), an inverse square root be off by 2 ε, and a
//! division by 2½. The counts are first-order worst cases of the kernels' arithmetic under those rules: every error at
//! its limit, and all in one direction.
//!
//! | Step | Its errors | In all |
//! | --- | --- | --- |
//! | The fraction between keys | A difference 1, the stored reciprocal ½, their product 1 | 2½ |
//! | Lerp | The fraction's over a span of twice the values 5; six roundings | 11 |
//! | Spline | At its worst fraction, near ¾: the fraction's 5, the cubic's 4, the lerp's 4, the tangents' 2 | 15 |
//! | Slerp, along the arc | The fraction's over a quarter turn 4, the weights' 4, the keys, sum and scaling 4 | 12 |
//! | Normalising, across the arc | Half the dot product's 2, the inverse root 2, the product 1 | 5 |
//! | Slerp in all | Those two, at right angles | 13 |
//! | An override layer | A lerp or slerp with an exact fraction. It shares out its inputs' errors, and does not add them | 9 |
//! | An additive layer | For a vector 5. For a rotation, two products at 4 and a slerp. It adds its sample's too | 17 |
//! | A cubic rotation | The spline's in four components at once 30, and normalising at right angles | 31 |
//!
//! So a plain layer stays within [`LOCAL_TOLERANCE`], which is 16.8 ε. Adding a layer and normalising a cubic rotation
//! can each take as much again, and on the GPU each counts as a further step. Rounding to nearest halves most of the
//! table, so other back ends get no such allowance.
//!
//! A compressed translation's keys are rounded once as they are decoded, which a lerp has room for. A compressed rotation
//! is also multiplied by its centre, and with every error at its limit could reach 18 ε. It is given no more room than an
//! exact one.

use crate::bank::fold;
use crate::reference::Blended;

/// How far a local value may be from the reference for each layer applied, relative to the larger of 1 and the
/// numbers involved, when constants are not folded.
///
/// On the GPU, where WGSL allows coarser rounding, an additive layer and a cubic rotation each count once more.
pub(crate) const LOCAL_TOLERANCE: f64 = 2e-6;

/// How far a node may be displaced in model space for each layer and each node from the root down to it, relative
/// to the rig's size. It is what [`LOCAL_TOLERANCE`] on a quaternion can do to a matrix.
// That is 67 ε. A quaternion's error shows twice along the arc (24 ε) and up to four times across it (20). The scale's
// adds 11, making the matrix 4, and each of the products, of which a path has one a node, 6.
pub(crate) const MODEL_TOLERANCE: f64 = 4.0 * LOCAL_TOLERANCE;

/// How far a solver's roundings may in effect move a joint or a goal's point, relative to the rig's size, or tilt a normal.
/// `sensitivity.rs` works out what that does to each instance.
// That is 16.8 ε. A joint is its parent's position plus a turned and scaled offset (8 ε) and then is subtracted from another (1), and
// a bone is normalised (5). A point goes through the placement's adjugate (6), is divided by its determinant (6) and is subtracted from
// a joint (1). An error in a frame's rotation is a node's `MODEL_TOLERANCE`, as for a matrix.
pub(super) const GOAL_TOLERANCE: f64 = LOCAL_TOLERANCE;

/// What making a turn and applying it adds to a node, in layers.
// A foot's takes the most: three normalised turns (5 ε each, and 5 for a part of each), three products (4 each) and a change of axes (8),
// which is 50 ε. Three layers have 50.4.
pub(super) const TURN_STEPS: u32 = 3;
/// A given pose is an override layer whose rotations are normalised first (9 ε and 5).
pub(super) const POSE_STEPS: u32 = 1;

/// How much an error in a matrix can grow in its compact form. The row that gives the quaternion q has a diagonal element
/// of at least 1. That is off by up to 4.7 times the error, and the others by twice it, so q is off by 2.4 times it at
/// most, and acts twice. Shear and uneven scale count as errors of the nearest matrix without them.
pub(super) const COMPACT_GAIN: f64 = 6.0;

/// A folded sample and its default are each off by the fold's tolerance, and a product of rotations doubles that.
pub(super) const FOLDED_LOCAL_TOLERANCE: f64 = LOCAL_TOLERANCE + 4.0 * fold::LOCAL_TOLERANCE;

/// A step or linear key's rotation is normalised once, when it is stored, and from there on only copied. The bank's
/// rounding costs ½ ε, and a back end that normalises in f32 on a CPU has room for its own.
pub(super) const KEY_ROTATION_TOLERANCE: f64 = 2.0 * f32::EPSILON as f64;

/// A cubic rotation's error is divided by its length before normalising. Under this length the bound would pass a
/// quarter of a degree, and the rotation has no direction worth the name.
pub(super) const DEGENERATE_LENGTH: f64 = 1e-3;

/// The share of a fade is the one thing in playback that the GPU works out in floats. Two times become floats (2 ε
/// each) and are divided (2½). Easing can double that and adds 3, and weighting adds 3, for 19 ε of the share. A
/// layer's weight w is its share over the sum of up to eight, which is off by 2 · 19 · w (1 - w) + (7 + 2½) w, or 15 ε
/// at most. The CPU's own weight is within 3.
///
/// An eased share is also multiplied by a cubic of another such fraction, and a later weight is a sum of shares. With
/// every error at its limit those could reach 57 ε, but they are given no more room than a fade.
#[cfg(gpu)]
pub(super) const WEIGHT_TOLERANCE: f64 = 18.0 * f32::EPSILON as f64;

/// What a back end's arithmetic is known to keep to.
#[derive(Clone, Copy)]
pub(crate) enum Arithmetic {
    /// Rounding to nearest.
    Nearest,
    /// No more than WGSL promises.
    #[cfg_attr(not(gpu), expect(dead_code))]
    Wgsl,
}

impl Arithmetic {
    /// How many times [`LOCAL_TOLERANCE`] a value may be off.
    pub fn steps(self, blended: &Blended) -> f64 {
        match self {
            Self::Nearest => blended.layers.into(),
            Self::Wgsl => (blended.layers + blended.long_steps).into(),
        }
    }
}
