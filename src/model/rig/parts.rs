//! The nodes, skins and properties that a rig is made of.

use std::sync::Arc;

use crate::error::{Place, Result, ensure};
use crate::model::track::check_finite;
use crate::{Kind, Matrix3x4, Matrix4x4, Target, Transform};

/// One node of a hierarchy, joint or not.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    name: String,
    parent: Option<usize>,
    pub(crate) rest: Transform,
    weights: Vec<f32>,
    weight_names: Arc<[String]>,
}

impl Node {
    /// A node with its parent's index, if it has one, and its pose at rest.
    pub fn new(name: impl Into<String>, parent: Option<usize>, rest: Transform) -> Self {
        Self { name: name.into(), parent, rest, weights: Vec::new(), weight_names: Arc::default() }
    }

    /// Gives the node morph targets, with these weights at rest.
    #[must_use]
    pub fn with_weights(mut self, weights: impl Into<Vec<f32>>) -> Self {
        self.weights = weights.into();
        self
    }

    /// Names its morph targets, one a weight, so that another rig's clips can find them.
    #[must_use]
    pub fn with_weight_names(mut self, names: impl Into<Arc<[String]>>) -> Self {
        self.weight_names = names.into();
        self
    }

    /// The same node under another parent.
    pub(crate) fn under(&self, parent: Option<usize>) -> Self {
        Self { parent, ..self.clone() }
    }

    /// The names of its morph targets, or none.
    pub fn weight_names(&self) -> &[String] {
        &self.weight_names
    }

    /// Its name, which may be empty or shared.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its parent's index.
    pub fn parent(&self) -> Option<usize> {
        self.parent
    }

    /// Its pose at rest.
    pub fn rest(&self) -> Transform {
        self.rest
    }

    /// Its morph weights at rest.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }
}

/// The nodes that deform a mesh, in the order of its palette.
#[derive(Clone, Debug, PartialEq)]
pub struct Skin {
    joints: Vec<usize>,
    inverse_binds: Vec<Matrix3x4>,
}

impl Skin {
    /// A skin over these nodes. Every inverse bind matrix is the identity until set.
    pub fn new(joints: impl IntoIterator<Item = usize>) -> Self {
        let joints: Vec<_> = joints.into_iter().collect();
        Self { inverse_binds: vec![Transform::IDENTITY.to_matrix(); joints.len()], joints }
    }

    /// Sets the inverse bind matrices, one a joint. Their last rows are ignored.
    ///
    /// # Errors
    /// If the count differs from the joints', or a number is not finite.
    pub fn with_inverse_binds(mut self, matrices: &[Matrix4x4]) -> Result<Self> {
        use crate::error::Within;
        let (given, joints) = (matrices.len(), self.joints.len());
        ensure!(given == joints, CountMismatch, "{given} inverse bind matrices for {joints} joints");
        for (joint, (rows, matrix)) in self.inverse_binds.iter_mut().zip(matrices).enumerate() {
            check_finite(matrix.as_flattened()).within(|| Place::item("inverse bind matrix", joint))?;
            *rows = crate::from_mat4(glam::Mat4::from_cols_array_2d(matrix));
        }
        Ok(self)
    }

    /// Each joint's node index.
    pub fn joints(&self) -> &[usize] {
        &self.joints
    }

    /// Each joint's inverse bind matrix.
    pub fn inverse_binds(&self) -> &[Matrix3x4] {
        &self.inverse_binds
    }
}

/// A named value of a rig, and its place in the properties output.
#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub(super) target: Target,
    pub(super) kind: Kind,
    pub(super) rest: Vec<f32>,
    pub(super) offset: usize,
}

impl Property {
    /// Its node (by index), component and name.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The type of its value.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its value when no track animates it.
    pub fn rest(&self) -> &[f32] {
        &self.rest
    }

    /// Where its numbers lie in an instance's properties output.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.kind.width()
    }

    pub(crate) fn node(&self) -> Option<usize> {
        match self.target.node() {
            Some(crate::NodeRef::Index(index)) => Some(*index),
            _ => None,
        }
    }
}
