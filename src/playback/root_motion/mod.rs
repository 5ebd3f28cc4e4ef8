//! How far the root moves between two instants.
//!
//! Nothing is added up as time passes: root motion is worked out from the clocks when it is asked for. `sweep` gives
//! that of one clock. `blend` weighs those of an instance's leaves by their shares, as `twist`s, which is right for a
//! short span. `integrate` cuts a longer span into such, and `period` finds what of it repeats. [`Travel`] is the result
//! in single precision.
//!
//! A root is *straight* if it never rotates. Its motions then simply add, which is much quicker. A leaf *counts* if it
//! has a say in the root's motion, and a blend is *steady* while the shares of those that count stay as they are.

mod blend;
mod integrate;
mod period;
mod sweep;
mod travel;
mod twist;

pub(super) use integrate::LONGEST_EXACT;
pub(super) use travel::Travel;
