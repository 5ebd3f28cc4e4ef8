//! What can go wrong with a member, and saying each thing once.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use bevy::prelude::*;

use crate::model::Model;
use crate::motion::Name;

/// It is cheap to make and to compare, since thousands of members may have the same one in every frame.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Problem {
    NoClip(Name),
    NoNode(Name),
    NoParameter(Name),
    /// Why some or all members cannot be drawn.
    Undrawn(String),
    Other(String),
}

impl From<throng::Error> for Problem {
    fn from(error: throng::Error) -> Self {
        Self::Other(error.to_string())
    }
}

/// Why [`Crowds`](crate::Crowds) has no answer. Its message names the model and the cause.
#[derive(Clone)]
pub struct CrowdError(pub(crate) Cause);

#[derive(Clone)]
pub(crate) enum Cause {
    NotPlaying(Entity),
    In(Arc<Model>, Problem),
}

impl CrowdError {
    /// Whether it is only that the entity is not playing: it is no member, or its model has yet to load.
    pub fn is_not_playing(&self) -> bool {
        matches!(self.0, Cause::NotPlaying(_))
    }
}

impl fmt::Display for CrowdError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (model, problem) = match &self.0 {
            Cause::NotPlaying(entity) => return write!(f, "{entity} is no crowd member, or its model has yet to load"),
            Cause::In(model, problem) => (model, problem),
        };
        write!(f, "{}: ", model.path)?;
        match problem {
            Problem::NoClip(name) => {
                write!(f, "there is no clip {name:?}; the clips are {:?}", Vec::from_iter(model.clips.names()))
            }
            Problem::NoNode(name) => {
                let names = model.rig.nodes().iter().map(|node| node.name()).filter(|name| !name.is_empty());
                write!(f, "there is no node {name:?}; the nodes are {:?}", Vec::from_iter(names))
            }
            Problem::NoParameter(name) => write!(f, "no blend tree that it has played has a parameter {name:?}"),
            Problem::Undrawn(cause) | Problem::Other(cause) => f.write_str(cause),
        }
    }
}

impl fmt::Debug for CrowdError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for CrowdError {}

/// The problems that have been logged for one model.
#[derive(Default)]
pub(crate) struct Logged(HashSet<Problem>);

impl Logged {
    /// A message with a number in it can differ for every member, so those stop after this many.
    const MOST: usize = 32;

    pub fn report(&mut self, model: &Arc<Model>, problem: impl Into<Problem>) {
        let problem = problem.into();
        let is_flood = matches!(problem, Problem::Other(_)) && self.0.len() >= Self::MOST;
        if !is_flood && self.0.insert(problem.clone()) {
            // A parameter may be meant for a tree that is yet to play.
            let is_doubtful = matches!(problem, Problem::NoParameter(_));
            let message = CrowdError(Cause::In(model.clone(), problem));
            if is_doubtful { warn!("{message}") } else { error!("{message}") }
        }
    }
}
