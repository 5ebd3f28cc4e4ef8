//! Where a clip meets a rig. Whatever is given the two calls `for_rig` first, which fits the clip if it was made for another.

use std::borrow::Cow;

use super::choice::Fitter;
use crate::error::Result;
use crate::{Clip, Rig};

impl Clip {
    /// The clip for use on `to`, when it was made for `from`. A clip from a file needs none of this, because it remembers
    /// its own rig.
    ///
    /// Nodes are matched by name, and nodes that share a name by the names of their ancestors. Failing that, namespaces and
    /// prefixes are ignored, if that leaves one node on each side. A renamed copy of a rig keeps its indices. Morph weights
    /// are matched by their targets' names. Binding reports the tracks that found no node.
    ///
    /// If that would not give the right pose, the clip is [retargeted](crate::Retargeting). If neither can be done, it is left
    /// with no tracks, and to add it to a bank or a pack is an error that says why.
    #[must_use]
    pub fn rebind(&self, from: &Rig, to: &Rig) -> Self {
        Fitter::new(from, to).fit(&self.for_rig(from))
    }

    /// The clip with indices that are `rig`'s, and with morph weights in the order of its targets.
    pub(crate) fn for_rig(&self, rig: &Rig) -> Cow<'_, Self> {
        let mut clip = self.with_nodes_of(rig);
        if !rig.nodes().is_empty() && clip.tracks.iter().any(|track| track.morph_names.is_some()) {
            clip.to_mut().match_named_weights(rig);
        }
        clip
    }

    /// The same, unless it cannot be fitted.
    pub(crate) fn try_for_rig(&self, rig: &Rig) -> Result<Cow<'_, Self>> {
        let clip = self.for_rig(rig);
        clip.check_was_fitted().map(|()| clip)
    }

    fn with_nodes_of(&self, rig: &Rig) -> Cow<'_, Self> {
        let Some(origin) = self.origin.as_deref() else { return Cow::Borrowed(self) };
        // A clip document on its own has no nodes yet.
        let is_own_rig = rig.nodes().is_empty() || std::ptr::eq(origin, &**rig.skeleton());
        let means_the_same_in = |rig: &Rig| self.indices().all(|node| rig.has_same_node(origin, node));
        let lacks_constraints = !rig.avatar().constraints.is_empty() && !std::ptr::eq(origin.avatar(), rig.avatar());
        if is_own_rig {
            Cow::Borrowed(self)
        } else if let Some(pruned) = rig.pruned_from().filter(|pruned| means_the_same_in(&pruned.original)) {
            Cow::Owned(pruned.clip(self).made_for(rig))
        } else if means_the_same_in(rig) && !lacks_constraints {
            Cow::Borrowed(self)
        } else if let Some(pruned) = rig.pruned_from() {
            // The dropped nodes may show which joint is which, or how the body stands.
            Cow::Owned(pruned.clip(&Fitter::new(origin, &pruned.original).fit(self)).made_for(rig))
        } else {
            Cow::Owned(Fitter::new(origin, rig).fit(self))
        }
    }
}
