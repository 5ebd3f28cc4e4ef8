//! The one error type, and warnings for input that loads but is probably not what was meant.

use std::fmt::{self, Display};

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message names the place (file, clip, track, key) and then the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The class of an [`Error`], for programs that react to some failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Data or an argument breaks a rule.
    Invalid,
    /// A name, id or handle refers to nothing.
    NotFound,
    /// The input is past a documented limit.
    Limit,
    /// A file could not be read.
    Io,
    /// There is no usable GPU adapter, or the device failed.
    Device,
}

impl Error {
    /// An error of your own, for a resolver or a back end under test to return.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl Error {
    #[cold]
    fn within(self, place: &dyn Display) -> Self {
        Self::new(self.kind, format_args!("{place}: {self}"))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($kind, $($message)+));
        }
    };
}

pub(crate) use {ensure, error};

/// A name or a word for a message, cut short: a file can make it any length, and repeat it in many messages.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(100).collect::<String>())
}

/// Puts the place in front of an error as it travels outwards.
pub(crate) trait Within {
    fn within<P: Display>(self, place: impl FnOnce() -> P) -> Self;
}

impl<T> Within for Result<T> {
    #[inline]
    fn within<P: Display>(self, place: impl FnOnce() -> P) -> Self {
        self.map_err(|error| error.within(&place()))
    }
}

/// Something that was accepted but deserves a look.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    kind: WarningKind,
    message: String,
}

/// The class of a [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A track found nothing to animate, and is left out.
    UnboundTrack,
    /// Several nodes or clips have the name; the first is used.
    AmbiguousName,
    /// Two tracks of a clip share a target; the later is used.
    DuplicateTarget,
    /// An event lies before 0 or past the duration, so playing the whole clip never fires it.
    EventOutOfRange,
    /// A file disagrees with itself, or part of it was skipped.
    File,
    /// A clip was made for a skeleton of other units, axes or proportions, and needs [retargeting](crate::Retargeting).
    SkeletonDiffers,
    /// A clip could not be read. It keeps its place, with no tracks.
    FaultyClip,
}

impl Warning {
    pub(crate) fn new(kind: WarningKind, message: String) -> Self {
        Self { kind, message }
    }

    /// The class of this warning.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
