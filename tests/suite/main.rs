//! The integration tests, in one binary. Each is named for the rule that it holds.

mod allocation;
mod bank;
mod bvh;
mod clips;
mod command_line;
mod conformance;
mod cpu;
mod crowd;
mod device;
mod documents;
mod formulas;
mod gltf;
mod gpu;
mod history;
mod jobs;
mod layers;
mod layout;
mod playback;
mod playback_model;
mod rendering;
mod root_motion;
mod soak;
mod support;
mod tracks;
mod trees;
