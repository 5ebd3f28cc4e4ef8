//! What only the web page needs, and loads on demand: the conformance kit, a benchmark, and characters as glTF.

mod benchmark;
mod conformance;
mod glb;
mod report;
