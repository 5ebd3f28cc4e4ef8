//! Where an error or a warning arose.

use std::fmt::{self, Display};
use std::path::PathBuf;

/// One step on the way to a fault. Indices count from 0, and lines and columns from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// A file, by the path that it was opened with.
    File(PathBuf),
    /// A line of a text file.
    Line(usize),
    /// A column of a line, or of a formula.
    Column(usize),
    /// A rig, by its raw id.
    Rig(u32),
    /// A node, by its index in the rig.
    Node(usize),
    /// A node, by its name.
    NamedNode(String),
    /// A skin, by its index in the rig.
    Skin(usize),
    /// A joint, by its index in the skin, or among all of the rig's where no skin is given.
    Joint(usize),
    /// A clip, by its name.
    Clip(String),
    /// A clip, by its index among its file's animations.
    Animation(usize),
    /// A track of a clip.
    Track {
        /// Its index in the clip.
        index: usize,
        /// What it animates, as a [`Target`](crate::Target) displays it, if that is known.
        target: Option<String>,
    },
    /// A key, by its index in the track.
    Key(usize),
    /// An event, by its index in the clip.
    Event(usize),
    /// An instance, by its index among the records, which is its slot in a crowd.
    Instance(usize),
    /// A layer, by its index among the instance's.
    Layer(usize),
    /// A parameter of a blend tree, by its name.
    Parameter(String),
    /// One of a list of anything else, such as a glTF's accessors.
    Item {
        /// What the list holds, such as `accessor`.
        what: &'static str,
        /// Its index in the list.
        index: usize,
    },
    /// A field, an argument or a section, such as `rootNode` or `speed`.
    Part(String),
}

impl Place {
    pub(crate) fn part(name: impl Display) -> Self {
        Self::Part(name.to_string())
    }

    pub(crate) fn item(what: &'static str, index: usize) -> Self {
        Self::Item { what, index }
    }

    pub(crate) fn clip(name: &str) -> Self {
        Self::Clip(shortened(name))
    }

    pub(crate) fn named_node(name: &str) -> Self {
        Self::NamedNode(shortened(name))
    }

    pub(crate) fn track(index: usize, target: impl Display) -> Self {
        Self::Track { index, target: Some(target.to_string()) }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "{}", path.display()),
            Self::Line(line) => write!(f, "line {line}"),
            Self::Column(column) => write!(f, "column {column}"),
            Self::Rig(id) => write!(f, "rig {id}"),
            Self::Node(index) => write!(f, "node {index}"),
            Self::NamedNode(name) => write!(f, "node {name:?}"),
            Self::Skin(index) => write!(f, "skin {index}"),
            Self::Joint(index) => write!(f, "joint {index}"),
            Self::Clip(name) => write!(f, "clip {name:?}"),
            Self::Animation(index) => write!(f, "animation {index}"),
            Self::Track { index, target: Some(target) } => write!(f, "track {index} ({target})"),
            Self::Track { index, target: None } => write!(f, "track {index}"),
            Self::Key(index) => write!(f, "key {index}"),
            Self::Event(index) => write!(f, "event {index}"),
            Self::Instance(index) => write!(f, "instance {index}"),
            Self::Layer(index) => write!(f, "layer {index}"),
            Self::Parameter(name) => write!(f, "parameter {name:?}"),
            Self::Item { what, index } => write!(f, "{what} {index}"),
            Self::Part(name) => f.write_str(name),
        }
    }
}

/// The first 100 characters of a name. A file can make it any length, and repeat it in many messages.
fn shortened(name: &str) -> String {
    name.chars().take(100).collect()
}

/// A name or a word from a file, as a cause gives it.
pub(crate) fn quoted(name: &str) -> String {
    format!("{:?}", shortened(name))
}
