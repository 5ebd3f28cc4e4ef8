//! How far the root moves between two instants.
//!
//! Nothing is added up as time passes: root motion is worked out from the clocks when it is asked for. `sweep` gives
//! that of one clock, `blend` weighs those of an instance's leaves by their shares, and [`Travel`] is the result in
//! single precision. A root is *straight* if it never rotates. Its motions then simply add, which is much quicker.

mod blend;
mod sweep;
mod travel;

pub(super) use travel::Travel;
