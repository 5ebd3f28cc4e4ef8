//! What an instance plays: one clip, a tree of them, or a machine that chooses among those.

use super::action::Action;
use super::{BlendTree, Machine, Play};
use crate::error::Result;
use crate::{Bank, RigId};

/// What an instance plays. A [`ClipId`](crate::ClipId), a [`Play`], a [`BlendTree`] and a [`Machine`] each convert to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Motion {
    /// One clip.
    Clip(Play),
    /// A blend tree, with its starting values.
    Tree(BlendTree),
    /// A state machine, from its first state.
    Machine(Machine),
}

impl Motion {
    /// What it plays first.
    pub(super) fn first_action(&self) -> Action {
        match self {
            Self::Clip(play) => Action::Clip(*play),
            Self::Tree(tree) => Action::Tree(tree.clone()),
            Self::Machine(machine) => machine.0.first_action().clone(),
        }
    }

    /// Checks all that could keep a rig from starting it. A machine's other states are of the same rig as its first.
    pub(super) fn check(&self, bank: &Bank, rig: RigId) -> Result<()> {
        if let Some(Machine(machine)) = self.machine() {
            machine.check_bank(bank)?;
        }
        self.first_action().check(bank, rig)
    }

    pub(super) fn machine(&self) -> Option<&Machine> {
        if let Self::Machine(machine) = self { Some(machine) } else { None }
    }
}

impl From<Action> for Motion {
    fn from(action: Action) -> Self {
        match action {
            Action::Clip(play) => Self::Clip(play),
            Action::Tree(tree) => Self::Tree(tree),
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

impl From<Machine> for Motion {
    fn from(machine: Machine) -> Self {
        Self::Machine(machine)
    }
}

impl From<&Machine> for Motion {
    fn from(machine: &Machine) -> Self {
        Self::Machine(machine.clone())
    }
}
