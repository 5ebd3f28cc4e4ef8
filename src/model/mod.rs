//! What animation is made of: transforms, tracks, events, rigs, clips and masks, and the one search.

pub(crate) mod clip;
pub(crate) mod event;
pub(crate) mod formula;
pub(crate) mod mask;
pub mod mesh;
pub(crate) mod pose;
mod rebind;
pub(crate) mod rig;
pub(crate) mod search;
pub(crate) mod track;
pub(crate) mod transform;
pub(crate) mod two_bone;
