//! What every back end reads and writes: records and their validation, and outputs.

pub(crate) mod compact;
pub(crate) mod goal;
pub(crate) mod input;
mod numbers;
pub(crate) mod output;
pub(crate) mod poses;
pub(crate) mod records;
pub(crate) mod slerp;
pub(crate) mod solving;
pub(crate) mod validation;
pub mod wgsl;
