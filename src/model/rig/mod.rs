//! A hierarchy of nodes with its skins, sockets, boxes, properties, levels of detail and effectors.

pub(crate) mod avatar;
mod derived;
pub(crate) mod effector;
mod levels;
mod lookup;
mod names;
mod parts;
mod trunk;

use std::collections::HashMap;
use std::ops::Range;

pub(crate) use derived::PrunedFrom;
pub use effector::{Aim, Effector, Limb};
pub use parts::{Node, Property, Skin};
pub(crate) use trunk::Trunk;

use crate::error::{Place, Result, Within, ensure, error};
use crate::model::track::{check_finite, dot, normalised};
use crate::{Bounds, Kind, NodeRef, Target};

/// What clips animate: nodes in any order and any hierarchy, with any number of skins.
///
/// ```
/// use throng::{Node, Rig, Skin, Transform};
///
/// let rig = Rig::new([
///     Node::new("hips", None, Transform::from_translation([0.0, 1.0, 0.0])),
///     Node::new("spine", Some(0), Transform::from_translation([0.0, 0.2, 0.0])),
/// ])?
/// .with_skin(Skin::new([0, 1]))?;
/// assert_eq!(rig.find("hips/spine")?, 1);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rig {
    nodes: Vec<Node>,
    skins: Vec<Skin>,
    sockets: Vec<usize>,
    boxes: Vec<Option<Bounds>>,
    properties: Vec<Property>,
    by_target: HashMap<Target, usize>,
    by_name: HashMap<String, Vec<usize>>,
    /// 0, 1, 2, and so on: lets a lookup by index lend a slice as one by name does.
    indices: Vec<usize>,
    /// Every node, after its parent.
    order: Vec<usize>,
    /// Where each node's morph weights start, and then their total.
    weight_starts: Vec<usize>,
    joint_count: usize,
    levels: levels::Levels,
    declared: effector::Declared,
    /// From a VRM table: the name of each bone there, and its node.
    humanoid_bones: Vec<(String, usize)>,
    derived: derived::Derived,
}

impl Rig {
    /// The most nodes that a rig can have. It holds on every driver with every layer in use.
    pub const MAX_NODES: usize = 4096;
    /// The most joints over all of a rig's skins.
    pub const MAX_JOINTS: usize = 16_384;
    /// The most morph weights in a rig, and the most numbers in its properties.
    pub const MAX_VALUES: usize = 16_384;

    /// A rig of these nodes. Rest rotations are normalised.
    ///
    /// # Errors
    /// If a parent does not exist, the parents form a cycle, a number is not finite, a rotation has length
    /// 0, or a limit is passed.
    pub fn new(nodes: impl IntoIterator<Item = Node>) -> Result<Self> {
        Self::from_nodes(nodes, to_unit)
    }

    /// The same for the nodes of a rig that was stored. To normalise their rotations again could change their last bits.
    pub(crate) fn as_stored(nodes: Vec<Node>) -> Result<Self> {
        Self::from_nodes(nodes, to_unit_unless_it_is)
    }

    fn from_nodes(nodes: impl IntoIterator<Item = Node>, normalise: fn(&[f32]) -> [f32; 4]) -> Result<Self> {
        let mut rig = Self { weight_starts: vec![0], ..Self::default() };
        for (index, mut node) in nodes.into_iter().enumerate() {
            ensure!(index < Self::MAX_NODES, Limit, "a rig may have {} nodes", Self::MAX_NODES);
            check_rest(&node).within(|| Place::named_node(node.name())).within(|| Place::Node(index))?;
            node.rest.rotation = normalise(&node.rest.rotation);
            let weights = rig.weight_count() + node.weights().len();
            ensure!(weights <= Self::MAX_VALUES, Limit, "a rig may have {} morph weights", Self::MAX_VALUES);
            rig.weight_starts.push(weights);
            if !node.name().is_empty() {
                rig.by_name.entry(node.name().into()).or_default().push(index);
            }
            rig.indices.push(index);
            rig.nodes.push(node);
        }
        rig.order = parents_first(&rig.nodes)?;
        Ok(rig)
    }

    /// Appends a skin. The palette holds each skin's joints in turn.
    ///
    /// # Errors
    /// If a joint is not a node, or there are more than [`MAX_JOINTS`](Self::MAX_JOINTS) in all.
    pub fn with_skin(mut self, skin: Skin) -> Result<Self> {
        for (joint, &node) in skin.joints().iter().enumerate() {
            self.find(node).within(|| Place::Joint(joint)).within(|| Place::Skin(self.skins.len()))?;
        }
        self.joint_count += skin.joints().len();
        ensure!(self.joint_count <= Self::MAX_JOINTS, Limit, "a rig's skins may have {} joints", Self::MAX_JOINTS);
        self.skins.push(skin);
        self.derived.forget();
        self.complete_levels(self.skins.len() - 1);
        Ok(self)
    }

    /// Chooses the nodes whose transforms make the sockets output, in this order.
    ///
    /// # Errors
    /// If a node does not exist or is listed twice.
    pub fn with_sockets<N: Into<NodeRef>>(mut self, nodes: impl IntoIterator<Item = N>) -> Result<Self> {
        self.sockets.clear();
        for node in nodes {
            let node = self.find(node)?;
            ensure!(!self.sockets.contains(&node), Duplicate at Place::Node(node), "it is listed as a socket twice");
            self.sockets.push(node);
        }
        self.complete_levels(self.skins.len());
        Ok(self)
    }

    /// Gives nodes boxes in their own space, around all that moves with them. Boxes of one node are merged.
    ///
    /// The bounds output holds every box. A rig from a file has those of the file's meshes already. One with none is taken
    /// for a bare skeleton, whose bounds hold every node's origin.
    ///
    /// # Errors
    /// If a node does not exist, or a box is inside out or not finite.
    pub fn with_boxes(mut self, boxes: impl IntoIterator<Item = (usize, Bounds)>) -> Result<Self> {
        for (node, bounds) in boxes {
            self.add_box(node, bounds)?;
        }
        Ok(self)
    }

    #[cfg(feature = "import")]
    pub(crate) fn clear_boxes(&mut self) {
        self.boxes.clear();
    }

    pub(crate) fn add_box(&mut self, node: usize, bounds: Bounds) -> Result<()> {
        self.find(node)?;
        let Bounds { min, max, .. } = bounds;
        let sound = (0..3).all(|axis| min[axis] <= max[axis] && (max[axis] - min[axis]).is_finite());
        ensure!(sound, OutOfRange at Place::Node(node), "{min:?} to {max:?} is not a finite box");
        self.boxes.resize(self.nodes.len(), None);
        self.boxes[node] = Some(self.boxes[node].map_or(bounds, |earlier| earlier.union(bounds)));
        Ok(())
    }

    /// Declares a property with its kind and rest value. One that is not declared gets both from the first
    /// track bound to it.
    ///
    /// # Errors
    /// If the target is built in or already declared, its node does not exist, or the value is not of the kind.
    pub fn with_property(mut self, target: Target, kind: Kind, rest: &[f32]) -> Result<Self> {
        ensure!(matches!(target, Target::Property { .. }), WrongKind, "the {target} is built in, not a property");
        ensure!(self.property(&target).is_none(), Duplicate, "the property {target} is declared twice");
        target.node().map(|node| self.find(node.clone())).transpose()?;
        kind.check(rest).within(|| Place::part(format_args!("property {target}")))?;
        self.add_property(self.canonical(&target), kind, rest)?;
        Ok(self)
    }

    /// The same for a property that was stored, whose rotation is kept to the bit.
    pub(crate) fn with_stored_property(self, target: Target, kind: Kind, rest: &[f32]) -> Result<Self> {
        let mut rig = self.with_property(target, kind, rest)?;
        if let Some(property) = rig.properties.last_mut().filter(|_| kind == Kind::Quaternion) {
            property.rest = to_unit_unless_it_is(rest).into();
        }
        Ok(rig)
    }

    pub(crate) fn add_property(&mut self, target: Target, kind: Kind, rest: &[f32]) -> Result<usize> {
        let offset = self.property_width();
        let fits = offset + rest.len() <= Self::MAX_VALUES;
        ensure!(fits, Limit, "a rig's properties may hold {} numbers", Self::MAX_VALUES);
        let rest = if kind == Kind::Quaternion { to_unit(rest).into() } else { rest.into() };
        self.by_target.insert(target.clone(), self.properties.len());
        self.properties.push(Property { target, kind, rest, offset });
        Ok(self.properties.len() - 1)
    }

    /// Forgets the properties added since there were `count`.
    pub(crate) fn truncate_properties(&mut self, count: usize) {
        for property in self.properties.drain(count..) {
            self.by_target.remove(&property.target);
        }
    }

    /// Its nodes.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Its skins.
    pub fn skins(&self) -> &[Skin] {
        &self.skins
    }

    /// The node of each socket.
    pub fn sockets(&self) -> &[usize] {
        &self.sockets
    }

    /// The box that a node adds to the bounds output, in its own space.
    pub fn node_box(&self, node: usize) -> Option<Bounds> {
        if self.boxes.is_empty() { self.nodes.get(node).map(|_| Bounds::default()) } else { *self.boxes.get(node)? }
    }

    pub(crate) fn has_boxes(&self) -> bool {
        !self.boxes.is_empty()
    }

    /// Its properties, in output order. The rig that a bank returns also has those that its clips added.
    pub fn properties(&self) -> &[Property] {
        &self.properties
    }

    /// The property that a target names.
    pub fn property(&self, target: &Target) -> Option<&Property> {
        self.property_index(&self.canonical(target)).map(|index| &self.properties[index])
    }

    pub(crate) fn property_index(&self, canonical: &Target) -> Option<usize> {
        self.by_target.get(canonical).copied()
    }

    /// The length of its palette: the joints of all skins.
    pub fn joint_count(&self) -> usize {
        self.joint_count
    }

    /// Where a skin's joints lie in an instance's palette; empty if there is no such skin.
    pub fn joint_range(&self, skin: usize) -> Range<usize> {
        let start = self.skins.iter().take(skin).map(|skin| skin.joints().len()).sum();
        start..start + self.skins.get(skin).map_or(0, |skin| skin.joints().len())
    }

    /// Where a node's morph weights lie in an instance's weights output; empty if it has none.
    pub fn weight_range(&self, node: usize) -> Range<usize> {
        if node < self.nodes.len() { self.weight_starts[node]..self.weight_starts[node + 1] } else { 0..0 }
    }

    /// Each node's transform in model space at rest: what [`Output::Model`](crate::Output::Model) holds for
    /// [`Instance::rest`](crate::Instance::rest).
    pub fn rest_model(&self) -> Vec<crate::Matrix3x4> {
        self.rest_affines().into_iter().map(|matrix| crate::from_mat4(glam::DMat4::from(matrix).as_mat4())).collect()
    }

    /// Each node's transform in model space, given each in its parent's.
    pub(crate) fn model_of(&self, local: impl Fn(usize) -> crate::Transform) -> Vec<glam::DAffine3> {
        let mut model = vec![glam::DAffine3::IDENTITY; self.nodes.len()];
        for &node in &self.order {
            let above = self.nodes[node].parent().map_or(glam::DAffine3::IDENTITY, |parent| model[parent]);
            model[node] = above * local(node).to_affine();
        }
        model
    }

    pub(crate) fn with_humanoid_bones(mut self, humanoid_bones: Vec<(String, usize)>) -> Self {
        self.derived.forget();
        Self { humanoid_bones, ..self }
    }

    pub(crate) fn humanoid_bones(&self) -> &[(String, usize)] {
        &self.humanoid_bones
    }

    pub(crate) fn humanoid_bone(&self, name: &str) -> Option<usize> {
        self.humanoid_bones.iter().find(|(bone, _)| bone == name).map(|&(_, node)| node)
    }

    pub(crate) fn weight_count(&self) -> usize {
        self.weight_starts.last().copied().unwrap_or_default()
    }

    pub(crate) fn property_width(&self) -> usize {
        self.properties.last().map_or(0, |property| property.range().end)
    }

    /// Every node, after its parent.
    pub(crate) fn order(&self) -> &[usize] {
        &self.order
    }

    /// The node, its parent, and so on up to its root.
    pub(crate) fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent())
    }

    /// The number of nodes in each node's subtree, itself included.
    pub(crate) fn subtree_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![1; self.nodes.len()];
        for &node in self.order.iter().rev() {
            if let Some(parent) = self.nodes[node].parent() {
                sizes[parent] += sizes[node];
            }
        }
        sizes
    }

    /// Each joint's node and inverse bind matrix, in palette order.
    pub(crate) fn joints(&self) -> impl Iterator<Item = (usize, &crate::Matrix3x4)> {
        self.skins.iter().flat_map(|skin| skin.joints().iter().copied().zip(skin.inverse_binds()))
    }
}

fn to_unit(rotation: &[f32]) -> [f32; 4] {
    normalised(rotation).as_vec4().into()
}

fn to_unit_unless_it_is(rotation: &[f32]) -> [f32; 4] {
    let is_unit = (dot(rotation, rotation).sqrt() - 1.0).abs() <= f32::EPSILON.into();
    if is_unit { glam::Vec4::from_slice(rotation).into() } else { to_unit(rotation) }
}

fn check_rest(node: &Node) -> Result<()> {
    check_finite(&node.rest.translation).within(|| Place::part("translation"))?;
    Kind::Quaternion.check(&node.rest.rotation).within(|| Place::part("rotation"))?;
    check_finite(&node.rest.scale).within(|| Place::part("scale"))?;
    let (names, weights) = (node.weight_names().len(), node.weights().len());
    ensure!(names == 0 || names == weights, CountMismatch, "{names} names for {weights} morph targets");
    check_finite(node.weights()).within(|| Place::part("weights"))
}

fn parents_first(nodes: &[Node]) -> Result<Vec<usize>> {
    let mut children = vec![Vec::new(); nodes.len()];
    let mut order = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        match node.parent() {
            None => order.push(index),
            Some(parent) => children
                .get_mut(parent)
                .ok_or_else(|| error!(UnknownNode at Place::Node(index), "the parent {parent} of {:?} does not exist", node.name()))?
                .push(index),
        }
    }
    let mut visited = 0;
    while let Some(&node) = order.get(visited) {
        order.append(&mut children[node]);
        visited += 1;
    }
    // A node that no root reaches hangs from a cycle, and going up far enough lands on it.
    let Some(stranded) = children.iter().position(|children| !children.is_empty()) else { return Ok(order) };
    let node = (0..nodes.len()).fold(stranded, |node, _| nodes[node].parent().unwrap_or(node));
    Err(error!(Cycle at Place::Node(node), "{:?} is its own ancestor: the hierarchy has a cycle", nodes[node].name()))
}
