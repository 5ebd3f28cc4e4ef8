//! Fitting a later file's clips to the asset's rig. All of one file go the same way, so that they go together.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use super::merge::faulty;
use crate::budget::Budget;
use crate::error::{Result, quoted};
use crate::retarget::{Fitter, Method};
use crate::{Clip, JointMap, Retargeting, Rig, Warning, WarningKind};

/// How the clips of one file were fitted to an asset's rig. It displays as a phrase, such as "retargeted, because its legs are
/// of another length".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fitting {
    clips: Range<usize>,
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
#[derive(Default)]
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
    clips: &[Clip],
    [from, to]: [&Rig; 2],
    first: usize,
    policy: &Policy,
    budget: &mut Budget,
) -> Result<Fitted> {
    const ASKED: &str = "that was asked for";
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

    let mut charge = |tracks, keys| budget.baked_tracks(tracks, keys);
    let mut fitted = Vec::new();
    for (clip, method) in clips.iter().zip(methods) {
        let made = match (policy, &retargeting) {
            (Policy::Never, _) => Ok(clip.bound_by_name(from, to)),
            (_, Some(retargeting)) => method.and_then(|_| retargeting.clip_within(clip, &mut charge)),
            (_, None) => method.and_then(|_| fitter.bind(clip, &mut charge)),
        };
        fitted.push(made.or_else(|cause| faulty(clip.name(), cause))?);
    }

    let warning = match (&retargeting, objection) {
        (Some(retargeting), _) => unfollowed_joints(retargeting, clips),
        (None, Some(objection)) => {
            Some(Warning::new(WarningKind::SkeletonDiffers, format!("it may look wrong, because {objection}")))
        }
        (None, None) => None,
    };
    let fitting = Fitting { clips: first..first + clips.len(), is_retargeted: retargeting.is_some(), reason };
    Ok(Fitted { clips: fitted, fitting, retargeting, warnings: Vec::from_iter(warning) })
}

fn unfollowed_joints(retargeting: &Retargeting, clips: &[Clip]) -> Option<Warning> {
    const NAMED: usize = 6;
    let unmapped = BTreeSet::from_iter(clips.iter().flat_map(|clip| retargeting.unmapped(clip)));
    let name = |&node: &usize| quoted(retargeting.source().nodes()[node].name());
    let names = Vec::from_iter(unmapped.iter().take(NAMED).map(name)).join(", ");
    let more = if unmapped.len() > NAMED { " and others" } else { "" };
    let message =
        format!("the character has nothing to follow {} of the joints that move: {names}{more}", unmapped.len());
    (!unmapped.is_empty()).then(|| Warning::new(WarningKind::UnboundTrack, message))
}
