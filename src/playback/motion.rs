//! What an instance plays: one clip or a tree of them.

use super::{BlendTree, Play};

/// What an instance plays. A [`ClipId`](crate::ClipId), a [`Play`] and a [`BlendTree`] each convert to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Motion {
    /// One clip.
    Clip(Play),
    /// A blend tree, with its starting parameters.
    Tree(BlendTree),
}

impl<P: Into<Play>> From<P> for Motion {
    fn from(play: P) -> Self {
        Self::Clip(play.into())
    }
}

impl From<BlendTree> for Motion {
    fn from(tree: BlendTree) -> Self {
        Self::Tree(tree)
    }
}

impl From<&BlendTree> for Motion {
    fn from(tree: &BlendTree) -> Self {
        Self::Tree(tree.clone())
    }
}
