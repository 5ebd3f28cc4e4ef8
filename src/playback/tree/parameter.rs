//! The two ways to name a parameter, and the one type that every call takes them as.

use crate::error::{Error, Place, Result};
use crate::model::event::hash_name;
use crate::model::track::check_finite;

/// A handle to a parameter, from [`BlendTree::parameter`](super::BlendTree::parameter). It stands for the name, so it
/// serves for every instance, whatever that plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter(pub(crate) u64);

impl Parameter {
    pub(crate) fn named(name: &str) -> Self {
        Self(hash_name(name))
    }
}

/// A parameter as a call takes it. A name, such as a `&str` or a `&String`, converts to it, and so does a
/// [`Parameter`]. An error can name the parameter only if it was given by name.
#[derive(Clone, Copy, Debug)]
pub struct ParameterKey<'a>(pub(super) Key<'a>);

#[derive(Clone, Copy, Debug)]
pub(super) enum Key<'a> {
    Name(&'a str),
    Handle(Parameter),
}

impl<'a, S: AsRef<str> + ?Sized> From<&'a S> for ParameterKey<'a> {
    #[inline]
    fn from(name: &'a S) -> Self {
        Self(Key::Name(name.as_ref()))
    }
}

impl From<Parameter> for ParameterKey<'_> {
    #[inline]
    fn from(handle: Parameter) -> Self {
        Self(Key::Handle(handle))
    }
}

impl<'a> ParameterKey<'a> {
    pub(crate) fn handle(self) -> Parameter {
        match self.0 {
            Key::Name(name) => Parameter::named(name),
            Key::Handle(handle) => handle,
        }
    }

    /// Its name, unless it was given as a handle.
    pub(crate) fn name(self) -> Option<&'a str> {
        match self.0 {
            Key::Name(name) => Some(name),
            Key::Handle(_) => None,
        }
    }

    /// Gives an error the parameter as its place, if the name is known.
    #[cold]
    pub(crate) fn locate(self, error: Error) -> Error {
        match self.0 {
            Key::Name(name) => error.within(Place::Parameter(name.into())),
            Key::Handle(_) => error,
        }
    }

    /// Checks a value that the parameter is to have.
    #[inline]
    pub(crate) fn check_value(self, value: f32) -> Result<()> {
        check_finite(&[value]).map_err(|error| self.locate(error))
    }
}
