//! The one error type, and warnings for input that loads but is probably not what was meant.
//!
//! Both have the same three parts. The *kind* is for programs to branch on. The *places* say where, from the file
//! inwards. The *cause* is a sentence for people, which gives no advice that depends on the front end.

mod kind;
mod place;
mod warning;

use std::fmt::{self, Display};

pub use kind::ErrorKind;
pub use place::Place;
pub(crate) use place::quoted;
pub use warning::{Warning, WarningKind};

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It displays as its [places](Self::places) and then its cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Message<ErrorKind>>);

/// What an error and a warning have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Message<Kind> {
    kind: Kind,
    places: Vec<Place>,
    cause: String,
}

impl<Kind> Display for Message<Kind> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for place in &self.places {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.cause)
    }
}

impl Error {
    /// An error of your own, for a resolver or a back end under test to return.
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl Display) -> Self {
        Self(Box::new(Message { kind, places: Vec::new(), cause: cause.to_string() }))
    }

    /// The same error, with one more place in front of the others.
    #[cold]
    #[must_use]
    pub fn within(mut self, place: Place) -> Self {
        self.0.places.insert(0, place);
        self
    }

    /// The same error without some of its places.
    #[cfg(feature = "import")]
    pub(crate) fn without(mut self, is_unwanted: impl Fn(&Place) -> bool) -> Self {
        self.0.places.retain(|place| !is_unwanted(place));
        self
    }

    /// What asking for a clip gives, when this is why it could not be read.
    pub(crate) fn as_faulty_clip(&self) -> Self {
        Self(Box::new(Message { kind: ErrorKind::FaultyClip, ..(*self.0).clone() }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where it went wrong, outermost first: a file, a clip in it, a track of that, and so on.
    pub fn places(&self) -> &[Place] {
        &self.0.places
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from a kind and a format string. `Kind at place` also gives its innermost place.
macro_rules! error {
    ($kind:ident at $place:expr, $($cause:tt)+) => {
        $crate::error::error!($kind, $($cause)+).within($place)
    };
    ($kind:ident, $($cause:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($cause)+))
    };
}

/// Returns an [`error!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($($error)+));
        }
    };
}

pub(crate) use {ensure, error};

/// Puts a place in front of an error as it travels outwards.
pub(crate) trait Within {
    fn within(self, place: impl FnOnce() -> Place) -> Self;
}

impl<T> Within for Result<T> {
    #[inline]
    fn within(self, place: impl FnOnce() -> Place) -> Self {
        self.map_err(|error| error.within(place()))
    }
}
