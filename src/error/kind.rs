//! The causes of errors.

/// What went wrong, for programs to branch on. An error's text may change from one version to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    // Files.
    /// A file could not be read or written.
    Io,
    /// A file refers to another outside the folder that may be read.
    OutsideAssetRoot,
    /// A file is in none of the formats that throng reads.
    UnknownFormat,
    /// A file has a version, or uses a part of its format, that this build does not read.
    Unsupported,
    /// Text does not follow its grammar: JSON, BVH or a formula.
    Syntax,
    /// A field is unknown, missing, or of the wrong type.
    Schema,
    /// A file is cut short, fails its checksum, or contradicts itself.
    Damaged,
    /// The clip that was asked for could not be read from its file.
    FaultyClip,

    // Values.
    /// A number is NaN or infinite.
    NotFinite,
    /// A number or an index lies outside the range that it may have.
    OutOfRange,
    /// A rotation or a direction has length 0.
    ZeroLength,
    /// Two counts that must agree do not, such as those of a track's times and values.
    CountMismatch,
    /// There must be at least one of something, and there is none.
    Empty,
    /// Something is given twice that may be given once.
    Duplicate,
    /// A track's key times decrease.
    KeyOrder,
    /// A track's kind or interpolation does not suit its target or what was asked of it, or a goal does not suit its effector.
    WrongKind,
    /// A node is its own ancestor.
    Cycle,
    /// Options were given that do not go together, or one without another that it needs.
    Conflict,
    /// The input is past a documented limit, or past what memory or the device can hold.
    Limit,

    // Names, ids and handles.
    /// There is no such rig.
    UnknownRig,
    /// There is no such clip.
    UnknownClip,
    /// There is no such mask.
    UnknownMask,
    /// There is no such blend tree.
    UnknownTree,
    /// There is no such state machine.
    UnknownMachine,
    /// A machine has no such state.
    UnknownState,
    /// No machine has such a trigger.
    UnknownTrigger,
    /// The rig has no such effector.
    UnknownEffector,
    /// No mesh has the name.
    UnknownMesh,
    /// The rig has no such node, skin or joint.
    UnknownNode,
    /// The rig has no such property.
    UnknownProperty,
    /// No blend tree made for the crowd's bank has such a parameter, or this tree has none.
    UnknownParameter,
    /// No clip of a synchronised group has an event of the marker's name.
    UnknownMarker,
    /// The instance has no overlay on that channel.
    UnknownOverlay,
    /// The job was built without that output.
    UnknownOutput,
    /// The conformance suite has no such case.
    UnknownCase,
    /// Several nodes, rigs or clips have a name that must find one.
    AmbiguousName,
    /// The handle's instance has been despawned.
    StaleInstance,

    // Things that do not belong together.
    /// A clip or a mask belongs to another rig.
    WrongRig,
    /// A bank was not made by extending the one in use, or a blend tree or a sampler is of another bank.
    WrongBank,
    /// A clip's length or events are not what they were when a crowd was saved.
    ChangedClip,
    /// Too few of a clip's tracks find a node of the rig, and it cannot be retargeted without a joint map.
    UnboundClip,
    /// Retargeting finds no joints in common. A [`JointMap`](crate::JointMap) can name them.
    NoMatchingJoints,
    /// The rig has no left and right nodes for mirroring to exchange.
    NoSides,
    /// The rig is neither a person nor a four-legged animal, so it has no gait.
    NoFeet,
    /// A rig or a clip has shear or uneven scale, which the compact palette cannot hold, nor an effector solve.
    UnevenScale,

    // Playback.
    /// The crowd, or the slots reserved for the rig, have no room for another instance.
    CrowdFull,
    /// An instance would need more layers than it may have.
    TooManyLayers,
    /// The clips of a synchronised group cannot share a phase.
    CannotSynchronise,
    /// A motion was queued behind one that loops for ever.
    NeverFinishes,

    // Buffers and devices.
    /// A buffer, a slice, a slot or a job has too little room.
    TooSmall,
    /// An offset or a size is not a multiple of what it must be.
    Misaligned,
    /// Two uses of a buffer cannot share it.
    Overlap,
    /// A buffer lacks a usage that it needs.
    MissingUsage,
    /// There is no usable GPU adapter.
    NoAdapter,
    /// One of the device's limits is below what throng needs.
    DeviceLimit,
    /// The device is lost, is out of memory, or failed.
    Device,
}
