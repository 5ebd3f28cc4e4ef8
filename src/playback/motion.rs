//! What an instance plays: one clip or a tree of them.

use super::{BlendTree, Play};
use crate::error::Result;
use crate::{Bank, MaskId};

/// What an instance plays. A [`ClipId`](crate::ClipId), a [`Play`] and a [`BlendTree`] each convert to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Motion {
    /// One clip.
    Clip(Play),
    /// A blend tree, with its starting values.
    Tree(BlendTree),
}

impl Motion {
    /// Each of its clips, with its mask.
    pub(super) fn plays(&self) -> impl Iterator<Item = (&Play, Option<MaskId>)> {
        let (clip, leaves) = match self {
            Self::Clip(play) => (Some((play, None)), &[][..]),
            Self::Tree(tree) => (None, &tree.compiled.leaves[..]),
        };
        clip.into_iter().chain(leaves.iter().map(|leaf| (&leaf.play, leaf.mask)))
    }

    /// Checks that it was made for a bank. A clip's id alone does not tell.
    pub(super) fn check_bank(&self, bank: &Bank) -> Result<()> {
        match self {
            Self::Clip(_) => Ok(()),
            Self::Tree(tree) => tree.compiled.check_bank(bank),
        }
    }

    pub(super) fn can_finish(&self) -> bool {
        match self {
            Self::Clip(play) => !play.is_endless(),
            Self::Tree(tree) => {
                tree.compiled.leaves.iter().any(|leaf| leaf.mask.is_none() && !leaf.additive && !leaf.play.is_endless())
            }
        }
    }

    pub(super) fn most_layers(&self) -> usize {
        match self {
            Self::Clip(_) => 1,
            Self::Tree(tree) => tree.compiled.most_layers,
        }
    }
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
