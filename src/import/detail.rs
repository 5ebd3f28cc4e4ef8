//! How much of a file's meshes is read.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MeshDetail {
    /// Nothing, for a file that gives only clips.
    None,
    /// Enough to put boxes around them. No image is fetched.
    Shapes,
    /// All that is needed to draw them.
    Whole,
}
