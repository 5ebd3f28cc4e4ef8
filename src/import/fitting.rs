//! Fitting a later file's clips to the asset's rig. All of one file go the same way, so that they go together.

use std::fmt;
use std::ops::Range;

use crate::budget::Budget;
use crate::error::Result;
use crate::retarget::{Fitter, Method};
use crate::root::SharedRoots;
use crate::{Clip, JointMap, Retargeting, Rig, Warning, WarningKind};

/// How the clips of one file were fitted to an asset's rig. It displays as a phrase, such as "retargeted, because its legs are
/// of another length".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fitting {
    pub(super) clips: Range<usize>,
    is_retargeted: bool,
    reason: &'static str,
}

impl Fitting {
    /// The indices of the file's clips in the asset.
    pub fn clips(&self) -> Range<usize> {
        self.clips.clone()
    }

    /// Whether they were retargeted, and not bound by name.
    pub fn is_retargeted(&self) -> bool {
        self.is_retargeted
    }

    /// Why that way was chosen, in words.
    pub fn reason(&self) -> &str {
        self.reason
    }
}

impl fmt::Display for Fitting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, because {}", if self.is_retargeted { "retargeted" } else { "bound by name" }, self.reason)
    }
}

/// Who decides whether to retarget.
#[derive(Clone, Default)]
pub(super) enum Policy {
    #[default]
    Automatic,
    Always(JointMap),
    Never,
}

pub(super) struct Fitted {
    pub clips: Vec<Clip>,
    pub fitting: Fitting,
    pub retargeting: Option<Retargeting>,
    pub warnings: Vec<Warning>,
}

/// Fits clips of `from` to `to`. `first` is the index that the first will have. One that cannot be fitted is left faulty.
pub(super) fn fit(
    mut clips: Vec<Clip>,
    [from, to]: [&Rig; 2],
    first: usize,
    policy: &Policy,
    budget: &mut Budget,
) -> Result<Fitted> {
    const ASKED: &str = "that was asked for";
    /// Choosing looks at a few poses of each clip.
    const BYTES_PER_NODE_OF_A_CLIP: usize = 64;
    budget.decode(clips.len().saturating_mul(from.nodes().len()), BYTES_PER_NODE_OF_A_CLIP)?;
    let fitter = Fitter::new(from, to);
    let methods = Vec::from_iter(clips.iter().map(|clip| match policy {
        Policy::Always(_) => Ok(Method::Retargeting(ASKED)),
        Policy::Automatic | Policy::Never => fitter.choose(clip),
    }));
    let objection = methods.iter().find_map(|method| match method {
        Ok(Method::Retargeting(objection)) => Some(*objection),
        _ => None,
    });
    let (retargeting, reason) = match (policy, objection) {
        (Policy::Always(map), _) => (Some(Retargeting::with_map(from, to, map)?), ASKED),
        (Policy::Never, _) => (None, ASKED),
        (Policy::Automatic, Some(objection)) => (Some(fitter.retargeting()?.clone()), objection),
        (Policy::Automatic, None) => (None, "its keys mean the same on this skeleton"),
    };

    if retargeting.is_some() {
        // Whether a clip travels on its hips is for its whole file to say.
        share_roots(from, &mut clips);
    }

    let mut charge = |tracks, keys| budget.baked_tracks(tracks, keys);
    let mut fitted = Vec::new();
    for (clip, method) in clips.iter().zip(methods) {
        let made = match (policy, &retargeting) {
            (Policy::Never, _) => Ok(clip.bound_by_name(from, to)),
            (_, Some(retargeting)) => method.and_then(|_| retargeting.clip_within(clip, &mut charge)),
            (_, None) => method.and_then(|_| fitter.bind(clip, &mut charge)),
        };
        fitted.push(made.or_else(|cause| Clip::faulty(clip.name(), cause))?);
    }

    let warning = match (&retargeting, objection) {
        (Some(retargeting), _) => retargeting.unfollowed_joints(&clips),
        (None, Some(objection)) => {
            Some(Warning::new(WarningKind::SkeletonDiffers, format!("it may look wrong, because {objection}")))
        }
        (None, None) => None,
    };
    let fitting = Fitting { clips: first..first + clips.len(), is_retargeted: retargeting.is_some(), reason };
    Ok(Fitted { clips: fitted, fitting, retargeting, warnings: Vec::from_iter(warning) })
}

/// A pack names the root that its clips shared. Where the name says no more than that, it is dropped, so that they are fitted as
/// they would have been from their own file.
fn share_roots(rig: &Rig, clips: &mut [Clip]) {
    let named = Vec::from_iter(clips.iter().map(|clip| (clip.root_node.clone(), clip.root_in(rig))));
    clips.iter_mut().for_each(|clip| clip.root_node = None);
    SharedRoots::default().share(rig, clips);
    for (clip, (name, root)) in clips.iter_mut().zip(named) {
        if clip.root_in(rig) != root {
            clip.root_node = name;
        }
    }
}
