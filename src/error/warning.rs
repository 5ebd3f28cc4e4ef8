//! Input that was accepted, but deserves a look.

use std::fmt::{self, Display};

use super::{Error, Message, Place};

/// Something that was accepted but deserves a look. It displays as its [places](Self::places) and then its cause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Warning(Message<WarningKind>);

/// What a [`Warning`] is about, for programs to branch on. Its text may change from one version to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A track found nothing to animate, and is left out.
    UnboundTrack,
    /// None of a clip's tracks finds a node of the rig. [Retargeting](crate::Retargeting) may fit it.
    UnboundClip,
    /// A clip was made for a skeleton of other units, axes or proportions, and needs [retargeting](crate::Retargeting).
    SkeletonDiffers,
    /// Several nodes or clips have the name; the first is used.
    AmbiguousName,
    /// Two tracks of a clip share a target; the later is used.
    DuplicateTarget,
    /// An event lies before 0 or past the duration, so playing the whole clip never fires it.
    EventOutOfRange,
    /// A clip could not be read. It keeps its index, with no tracks.
    FaultyClip,
    /// TEMPORARY
    File,
}

impl Warning {
    pub(crate) fn new(kind: WarningKind, cause: impl Display) -> Self {
        Self(Message { kind, places: Vec::new(), cause: cause.to_string() })
    }

    /// An error that was survived, with its places.
    pub(crate) fn from_error(kind: WarningKind, error: &Error, consequence: impl Display) -> Self {
        let cause = format!("{}; {consequence}", error.0.cause);
        Self(Message { kind, places: error.places().to_vec(), cause })
    }

    /// The same warning, with one more place in front of the others.
    pub(crate) fn within(mut self, place: Place) -> Self {
        self.0.places.insert(0, place);
        self
    }

    /// Adds to the end of the cause.
    pub(crate) fn append(&mut self, more: impl Display) {
        self.0.cause += &more.to_string();
    }

    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        self.0.kind
    }

    /// Where it arose, outermost first.
    pub fn places(&self) -> &[Place] {
        &self.0.places
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
