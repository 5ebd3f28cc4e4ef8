//! What one instance plays.

pub(super) mod lockstep;
pub(super) mod mix;
pub(super) mod travel;
