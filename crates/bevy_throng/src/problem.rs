//! What can go wrong with a member, and saying each thing once.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;

use bevy::prelude::*;

use crate::model::Model;
use crate::motion::Name;

/// It is cheap to make and to compare, since thousands of members may have the same one in every frame.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Problem {
    NoClip(Name),
    NoTree(Name),
    NoMachine(Name),
    NoNode(Name),
    NoParameter(Name),
    NoPart(Name),
    /// The model has no effector for this component.
    NoEffectorFor(&'static str),
    NoGround,
    UnsoundGoal,
    InState(String, Box<Problem>),
    /// Why some or all members cannot be drawn.
    Undrawn(String),
    Other(String),
}

impl From<throng::Error> for Problem {
    fn from(error: throng::Error) -> Self {
        Self::Other(error.to_string())
    }
}

/// Why [`Crowds`](crate::Crowds) has no answer. Its message gives the cause, and the model if that has loaded.
#[derive(Clone)]
pub struct CrowdError(pub(crate) Cause);

#[derive(Clone)]
pub(crate) enum Cause {
    NotPlaying(Entity),
    In(Arc<Model>, Problem),
}

impl CrowdError {
    /// Whether it is only that the entity is not playing: it is no member, or its model has not loaded. The
    /// `AssetServer` tells whether that has failed.
    pub fn is_not_playing(&self) -> bool {
        matches!(self.0, Cause::NotPlaying(_))
    }
}

impl fmt::Display for CrowdError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::NotPlaying(entity) => {
                write!(f, "{entity} is not playing: it is no crowd member, or its model has not loaded")
            }
            Cause::In(model, problem) => {
                write!(f, "{}: ", model.path)?;
                problem.explain(model, f)
            }
        }
    }
}

impl Problem {
    fn explain(&self, model: &Model, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Problem::NoClip(name) if model.clips.machine_names().any(|machine| machine == name) => {
                write!(f, "there is no clip {name:?}, but there is a machine, which `Motion::named_machine` runs")
            }
            Problem::NoClip(name) if model.clips.tree_names().any(|tree| tree == name) => {
                write!(f, "there is no clip {name:?}, but there is a tree, which `Motion::named_tree` plays")
            }
            Problem::NoClip(name) => write!(f, "there is no clip {name:?}; {}", nearest(name, model.clips.names())),
            Problem::NoTree(name) => {
                write!(f, "there is no tree {name:?}; {}", nearest(name, model.clips.tree_names()))
            }
            Problem::NoMachine(name) => {
                write!(f, "there is no machine {name:?}; {}", nearest(name, model.clips.machine_names()))
            }
            Problem::InState(name, problem) => {
                write!(f, "state {name:?}: ")?;
                problem.explain(model, f)
            }
            Problem::NoNode(name) => {
                let names = model.rig.nodes().iter().map(|node| node.name()).filter(|name| !name.is_empty());
                write!(f, "there is no node {name:?} for a socket, mask or query; {}", nearest(name, names))
            }
            Problem::NoParameter(name) => {
                write!(f, "the parameter {name:?} was set, but none of its blend trees or machines so far has it")
            }
            Problem::NoPart(name) => {
                let names = BTreeSet::from_iter(model.parts.iter().map(|part| part.node_name.as_str()));
                write!(f, "there is no part {name:?} to hide; {}", nearest(name, names.into_iter()))
            }
            Problem::NoEffectorFor(component) => {
                write!(
                    f,
                    "it has no effector for a {component}. Only a person has them by itself; a document's \"effectors\" names others'"
                )
            }
            Problem::UnsoundGoal => f.write_str(
                "a goal was let go, since its target, ground or weight is not finite, or its normal has no length",
            ),
            Problem::NoGround => {
                f.write_str("a PlantFeet has no ground: insert a Terrain resource, or give it a plane")
            }
            Problem::Undrawn(cause) | Problem::Other(cause) => f.write_str(cause),
        }
    }
}

/// A few of the names that there are, those most like `wanted` first.
fn nearest<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> String {
    const SHOWN: usize = 6;
    let likeness = |name: &str| strsim::jaro_winkler(&wanted.to_lowercase(), &name.to_lowercase());
    let mut names: Vec<_> = names.collect();
    names.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
    match names.len() {
        0..=SHOWN => format!("it has {names:?}"),
        count => format!("the nearest of its {count} are {:?}", &names[..SHOWN]),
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
            // A parameter may be meant for a tree that is yet to play, and a part for another model.
            let is_doubtful = matches!(problem, Problem::NoParameter(_) | Problem::NoPart(_));
            let message = CrowdError(Cause::In(model.clone(), problem));
            if is_doubtful { warn!("{message}") } else { error!("{message}") }
        }
    }
}
