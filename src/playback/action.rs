//! One clip or one tree: a motion without a machine, or what one of a machine's states plays.

use super::leaf::Leaf;
use super::{BlendTree, Play};
use crate::error::Result;
use crate::{Bank, MaskId, RigId};

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Clip(Play),
    Tree(BlendTree),
}

impl Action {
    /// Each of its clips, with its mask.
    pub fn plays(&self) -> impl Iterator<Item = (&Play, Option<MaskId>)> {
        let (clip, leaves) = match self {
            Self::Clip(play) => (Some((play, None)), &[][..]),
            Self::Tree(tree) => (None, &tree.compiled.leaves[..]),
        };
        clip.into_iter().chain(leaves.iter().map(|leaf| (&leaf.play, leaf.mask)))
    }

    /// Checks that it was made for a bank. A clip's id alone does not tell.
    pub fn check_bank(&self, bank: &Bank) -> Result<()> {
        match self {
            Self::Clip(_) => Ok(()),
            Self::Tree(tree) => tree.compiled.check_bank(bank),
        }
    }

    /// Checks all that could keep a rig from starting it.
    pub fn check(&self, bank: &Bank, rig: RigId) -> Result<()> {
        self.check_bank(bank)?;
        self.plays().try_for_each(|(play, mask)| Leaf::start(bank, rig, play, mask, 0).map(drop))
    }

    pub fn can_finish(&self) -> bool {
        match self {
            Self::Clip(play) => !play.is_endless(),
            Self::Tree(tree) => {
                tree.compiled.leaves.iter().any(|leaf| leaf.mask.is_none() && !leaf.additive && !leaf.play.is_endless())
            }
        }
    }

    pub fn most_layers(&self) -> usize {
        match self {
            Self::Clip(_) => 1,
            Self::Tree(tree) => tree.compiled.most_layers,
        }
    }
}
