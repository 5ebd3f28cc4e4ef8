//! Doing without some of a rig's nodes: at a distance, by automatic levels of detail, or for good, by pruning.

mod automatic;
mod prune;

pub use prune::Pruning;
