//! What a track animates.

use std::fmt::{self, Display};

/// A node of a rig.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeRef {
    /// The node at this index.
    Index(usize),
    /// The node with this name or, if there is none, at the end of this path of names, such as `"arm.l/hand"`.
    Name(String),
}

impl From<usize> for NodeRef {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl From<&str> for NodeRef {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<String> for NodeRef {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

impl Display for NodeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "{index}"),
            Self::Name(name) => write!(f, "{name:?}"),
        }
    }
}

/// What a track animates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// A node's translation.
    Translation(NodeRef),
    /// A node's rotation.
    Rotation(NodeRef),
    /// A node's scale.
    Scale(NodeRef),
    /// The morph weights of a node's mesh.
    Weights(NodeRef),
    /// Anything else: a named value, sampled into a slot of the properties output.
    #[non_exhaustive]
    Property {
        /// The node that it belongs to, if any.
        node: Option<NodeRef>,
        /// The type of the component that it belongs to; may be empty.
        component: String,
        /// Its name.
        name: String,
    },
}

impl Target {
    /// A target from a node, a component type and a property name.
    ///
    /// On a node, `translation`, `rotation` and `scale` (also spelled `LocalPosition`, `LocalRotation` and
    /// `LocalScale`) of a `Transform` and `weights` of a `Mesh` are built in. The component may be left
    /// empty for those, and their letter case is free. Anything else is a [`Target::Property`].
    pub fn new(node: Option<NodeRef>, component: &str, property: &str) -> Self {
        let of = |owner: &str| component.is_empty() || component.eq_ignore_ascii_case(owner);
        match (node, property.to_ascii_lowercase().as_str()) {
            (Some(node), "translation" | "localposition") if of("transform") => Self::Translation(node),
            (Some(node), "rotation" | "localrotation") if of("transform") => Self::Rotation(node),
            (Some(node), "scale" | "localscale") if of("transform") => Self::Scale(node),
            (Some(node), "weights") if of("mesh") => Self::Weights(node),
            (node, _) => Self::Property { node, component: component.into(), name: property.into() },
        }
    }

    /// A named property that belongs to no node.
    pub fn property(name: &str) -> Self {
        Self::new(None, "", name)
    }

    /// The node, if there is one.
    pub fn node(&self) -> Option<&NodeRef> {
        match self {
            Self::Translation(node) | Self::Rotation(node) | Self::Scale(node) | Self::Weights(node) => Some(node),
            Self::Property { node, .. } => node.as_ref(),
        }
    }

    /// The component type: `Transform`, `Mesh`, or a property's own.
    pub fn component(&self) -> &str {
        match self {
            Self::Translation(_) | Self::Rotation(_) | Self::Scale(_) => "Transform",
            Self::Weights(_) => "Mesh",
            Self::Property { component, .. } => component,
        }
    }

    /// The property's name: `translation`, `rotation`, `scale`, `weights`, or a property's own.
    pub fn name(&self) -> &str {
        match self {
            Self::Translation(_) => "translation",
            Self::Rotation(_) => "rotation",
            Self::Scale(_) => "scale",
            Self::Weights(_) => "weights",
            Self::Property { name, .. } => name,
        }
    }

    /// The same property of another node.
    pub(crate) fn on(&self, node: NodeRef) -> Self {
        Self::new(Some(node), self.component(), self.name())
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Property { component, name, .. } if !component.is_empty() => write!(f, "{component}.{name}")?,
            _ => f.write_str(self.name())?,
        }
        self.node().map_or(Ok(()), |node| write!(f, " of node {node}"))
    }
}
