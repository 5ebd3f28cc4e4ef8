//! What a rig knows that makes it no other rig: what is worked out when it is first needed, and where it came from. Its
//! clones share it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::Rig;
use super::names::BareNames;
use super::trunk::Trunks;

#[derive(Clone, Default)]
pub(super) struct Derived {
    /// These two follow from the nodes, which never change.
    skeleton: Arc<OnceLock<Arc<Rig>>>,
    bare_names: Arc<OnceLock<BareNames>>,
    /// This goes by the skins too.
    pub trunks: Arc<OnceLock<Trunks>>,
    pruned_from: Option<Arc<PrunedFrom>>,
}

/// The rig that a pruned one was cut down from.
#[derive(Debug)]
pub(crate) struct PrunedFrom {
    /// Its nodes alone.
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
    /// Its nodes alone, for clips to remember.
    pub(crate) fn skeleton(&self) -> &Arc<Rig> {
        self.derived.skeleton.get_or_init(|| {
            let (by_name, indices, order) = (self.by_name.clone(), self.indices.clone(), self.order.clone());
            let (nodes, weight_starts) = (self.nodes.clone(), self.weight_starts.clone());
            Arc::new(Rig { nodes, by_name, indices, order, weight_starts, ..Rig::default() })
        })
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

    pub(crate) fn trunks(&self) -> &Trunks {
        self.derived.trunks.get_or_init(|| Trunks::new(self))
    }
}
