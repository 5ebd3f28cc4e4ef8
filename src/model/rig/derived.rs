//! What a rig knows that makes it no other rig: what is worked out when it is first needed, and where it came from. Its
//! clones share it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::Rig;
use super::avatar::Avatar;
use super::effector::Effector;
use super::names::BareNames;
use super::trunk::Trunks;

#[derive(Clone, Default)]
pub(super) struct Derived {
    /// This follows from the nodes, which never change.
    bare_names: Arc<OnceLock<BareNames>>,
    /// These two go by the skins too.
    skeleton: Arc<OnceLock<Arc<Rig>>>,
    trunks: Arc<OnceLock<Trunks>>,
    /// This goes by those, and by the effectors that were added.
    effectors: Arc<OnceLock<Vec<Effector>>>,
    pruned_from: Option<Arc<PrunedFrom>>,
    avatar: Arc<Avatar>,
}

impl Derived {
    /// Forgets all that goes by more than the nodes.
    pub fn forget(&mut self) {
        self.skeleton = Default::default();
        self.trunks = Default::default();
        self.effectors = Default::default();
    }
}

/// The rig that a pruned one was cut down from.
#[derive(Debug)]
pub(crate) struct PrunedFrom {
    /// Its [skeleton](Rig::skeleton).
    pub original: Arc<Rig>,
    /// The new index of each.
    pub nodes: Vec<Option<usize>>,
}

impl PartialEq for Derived {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Derived {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Rig {
    /// Its nodes, its skins and what a VRM says of it, for clips to remember.
    pub(crate) fn skeleton(&self) -> &Arc<Rig> {
        self.derived.skeleton.get_or_init(|| {
            Arc::new(Rig {
                nodes: self.nodes.clone(),
                skins: self.skins.clone(),
                by_name: self.by_name.clone(),
                indices: self.indices.clone(),
                order: self.order.clone(),
                weight_starts: self.weight_starts.clone(),
                joint_count: self.joint_count,
                humanoid_bones: self.humanoid_bones.clone(),
                derived: Derived { avatar: self.derived.avatar.clone(), ..Derived::default() },
                ..Rig::default()
            })
        })
    }

    pub(crate) fn avatar(&self) -> &Avatar {
        &self.derived.avatar
    }

    #[cfg(feature = "import")]
    pub(crate) fn with_avatar(mut self, avatar: Avatar) -> Self {
        self.derived.avatar = avatar.into();
        self.derived.forget();
        self
    }

    pub(crate) fn pruned_from(&self) -> Option<&PrunedFrom> {
        self.derived.pruned_from.as_deref()
    }

    pub(crate) fn set_pruned_from(&mut self, pruned_from: Arc<PrunedFrom>) {
        self.derived.pruned_from = Some(pruned_from);
    }

    pub(crate) fn bare_names(&self) -> &BareNames {
        self.derived.bare_names.get_or_init(|| BareNames::new(&self.nodes))
    }

    pub(crate) fn effectors_or_find(&self, find: impl FnOnce() -> Vec<Effector>) -> &[Effector] {
        self.derived.effectors.get_or_init(find)
    }

    pub(crate) fn trunks(&self) -> &Trunks {
        self.derived.trunks.get_or_init(|| Trunks::new(self))
    }
}
