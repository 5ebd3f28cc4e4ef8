//! Input that was accepted, but deserves a look.

use std::fmt::{self, Display};

use super::{Message, Place};

/// Something that was accepted but deserves a look. It displays as its [places](Self::places) and then its cause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Warning(Message<WarningKind>);

/// What a [`Warning`] is about, for programs to branch on. Its text may change from one version to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A track found nothing to animate, and is left out.
    UnboundTrack,
    /// None of a file's clip's tracks finds a node of the rig, so it is left as a faulty clip.
    UnboundClip,
    /// Retargeting was turned off, and a file's clips need it.
    SkeletonDiffers,
    /// Not all of a clip's morph targets are found by name in the mesh that it plays on.
    UnmatchedMorphs,
    /// Several nodes or clips have the name; the first is used.
    AmbiguousName,
    /// Two tracks of a clip share a target; the later is used.
    DuplicateTarget,
    /// An event lies before 0 or past the duration, so playing the whole clip never fires it.
    EventOutOfRange,
    /// A clip could not be read. It keeps its index, with no tracks.
    FaultyClip,
    /// The first file's rig is a person who stands along +Z. `Loader::with_up` turns it upright.
    RigLooksZUp,
    /// A later file's clips are of a person who stands along +Z, and retargeting was turned off.
    ClipsLookZUp,
    /// A pack was given to a loader that turns or scales, and is left as it is.
    PackNotConverted,

    /// A BVH or FBX file has bytes that are not UTF-8, such as Latin-1 letters. They are read as U+FFFD, so the names
    /// that have them may find no node.
    MalformedText,
    /// A file disagrees with itself, as when its header counts more frames than it has. The data is believed.
    Inconsistent,
    /// A file breaks its format's rules, and its likeliest meaning is taken.
    Guessed,
    /// A part of a file that may bear on its animation is not read, such as a constraint, a frame that is cut short, or a
    /// pack's further rigs.
    Skipped,
    /// A part of a file is read as the nearest thing that a clip can hold.
    Approximated,

    /// A mesh breaks its format's rules or passes a limit, and is left out.
    FaultyMesh,
    /// A mesh is of a sort that is not read, such as points or lines, and is left out.
    UnsupportedMesh,
    /// The meshes lack something that the file gives them, such as a KTX2 texture, or hidden ones are left out.
    IncompleteMeshes,
    /// An image could not be read, and its meshes go without it.
    MissingImage,
    /// An image or a mesh is left out because it lies outside the folder that may be read. `Loader::with_asset_root` allows
    /// a wider one.
    OutsideAssetRoot,
}

impl Warning {
    pub(crate) fn new(kind: WarningKind, cause: impl Display) -> Self {
        Self(Message { kind, places: Vec::new(), cause: cause.to_string() })
    }

    /// An error that was survived by leaving something out. It has the error's places.
    #[cfg(feature = "import")]
    pub(crate) fn left_out(kind: WarningKind, what: &str, error: &super::Error) -> Self {
        let is_outside = error.kind() == super::ErrorKind::OutsideAssetRoot;
        let kind = if is_outside { WarningKind::OutsideAssetRoot } else { kind };
        let cause = format!("the {what} is left out: {}", error.0.cause);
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

    pub(crate) fn set_kind(&mut self, kind: WarningKind) {
        self.0.kind = kind;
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
