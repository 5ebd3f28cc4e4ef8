//! Cutting a rig down to the nodes that matter, and carrying its clips and meshes over.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::error::{Place, Result, Within, ensure, error};
use crate::mesh::{Mesh, Skinning};
use crate::model::rig::PrunedFrom;
use crate::sorting::Order;
use crate::{Bounds, Clip, Effector, InPlace, NodeRef, Rig, Skin, to_mat4};

/// A rig without the nodes that you have no use for, such as controls and helpers, and the way there from the original.
/// What is left moves exactly as it did, and costs less to store, sample and write.
///
/// Indices change, so the pruned rig is drawn with the meshes that [`mesh`](Self::mesh) gives. A clip from a file, or one
/// that names its nodes, can be added to it as it is. One that was made in code with indices is refused until it has been
/// through [`clip`](Self::clip).
///
/// If the rig has [levels of detail](Rig::with_levels), each skin's joints are also put in order of level, coarsest first.
/// A level then writes one unbroken run of the skin's palette, which is much quicker than several, above all on the CPU.
///
/// ```
/// use throng::{Bank, Pruning, mannequin};
///
/// let pruning = Pruning::new(&mannequin::rig(), ["hips", "head", "hand.l", "hand.r"])?;
/// assert_eq!(pruning.rig().joint_count(), 4);
/// let mut bank = Bank::builder();
/// let rig = bank.add_rig(pruning.rig())?;
/// bank.add_clip(rig, &pruning.clip(&mannequin::walk())?)?;
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pruning {
    original: Rig,
    rig: Rig,
    renumbering: Arc<PrunedFrom>,
    /// For each skin, the new index of each joint or of its stand-in.
    joints: Vec<Vec<Option<usize>>>,
}

impl Pruning {
    /// Keeps these nodes, the rig's sockets, the effectors that it was given, and their ancestors, in their order and with their
    /// boxes, properties and levels. Every skin stays, with only those of its joints that you list. A dropped joint's box goes with its vertices.
    ///
    /// # Errors
    /// If a node does not exist.
    pub fn new<N: Into<NodeRef>>(rig: &Rig, nodes: impl IntoIterator<Item = N>) -> Result<Self> {
        let mut is_listed = vec![false; rig.nodes().len()];
        for node in nodes {
            is_listed[rig.find(node)?] = true;
        }
        Self::keeping(rig, &is_listed, |_, node| is_listed[node])
    }

    /// Keeps what these meshes need: the joints that move a vertex, the nodes of meshes that are rigid or have morph
    /// targets, and those of effectors. Give the rig its sockets first, to keep those too.
    ///
    /// # Errors
    /// If there are none, or one does not fit the rig.
    pub fn for_meshes(rig: &Rig, meshes: &[Mesh]) -> Result<Self> {
        Self::for_meshes_and(rig, meshes, vec![false; rig.nodes().len()])
    }

    /// The same, and also the nodes for which `is_needed` holds.
    pub(crate) fn for_meshes_and(rig: &Rig, meshes: &[Mesh], mut is_needed: Vec<bool>) -> Result<Self> {
        ensure!(!meshes.is_empty(), Empty, "there are no meshes to prune to; a loader reads them only `with_meshes`");
        rig.effectors().iter().for_each(|effector| is_needed[effector.end()] = true);
        let mut weighted = std::collections::HashSet::new();
        for (number, mesh) in meshes.iter().enumerate() {
            mesh.check(rig).within(|| Place::item("mesh", number))?;
            is_needed[mesh.node] |= mesh.needs_its_node();
            let Some(skinning) = &mesh.skinning else { continue };
            for (joint, _) in (0..mesh.positions.len()).flat_map(|vertex| skinning.influences(vertex)) {
                let node = rig.skins()[skinning.skin].joints()[usize::from(joint)];
                is_needed[node] = true;
                weighted.insert((skinning.skin, node));
            }
        }
        Self::keeping(rig, &is_needed, |skin, node| weighted.contains(&(skin, node)))
    }

    /// `keeps_joint` is given a skin and a node, which must then be needed.
    fn keeping(original: &Rig, is_needed: &[bool], keeps_joint: impl Fn(usize, usize) -> bool) -> Result<Self> {
        let mut is_kept = is_needed.to_vec();
        original.sockets().iter().for_each(|&node| is_kept[node] = true);
        for effector in &original.declared_effectors().effectors {
            is_kept[effector.end()] = true;
        }
        for &node in original.order().iter().rev() {
            if let Some(parent) = original.nodes()[node].parent() {
                is_kept[parent] |= is_kept[node];
            }
        }
        let mut next = 0..;
        let nodes: Vec<_> = is_kept.into_iter().map(|is_kept| if is_kept { next.next() } else { None }).collect();
        let kept = || nodes.iter().enumerate().filter_map(|(old, &new)| Some((old, new?)));

        let copy = |(old, _): (usize, usize)| {
            let node = &original.nodes()[old];
            node.under(node.parent().and_then(|parent| nodes[parent]))
        };
        let mut rig =
            Rig::new(kept().map(copy))?.with_sockets(original.sockets().iter().filter_map(|&node| nodes[node]))?;
        if original.has_boxes() {
            rig = rig.with_boxes(kept().filter_map(|(old, new)| Some((new, original.node_box(old)?))))?;
        }
        let mut joints = Vec::new();
        for (number, skin) in original.skins().iter().enumerate() {
            let pruned = PrunedSkin::new(original, skin, |node| keeps_joint(number, node));
            let boxes: Vec<_> =
                pruned.boxes_handed_over(original).filter_map(|(node, moved)| Some((nodes[node]?, moved))).collect();
            rig = rig.with_skin(pruned.skin(&nodes)?)?.with_boxes(boxes)?;
            joints.push(pruned.new_joints());
        }
        let level = |level| kept().filter(move |&(old, _)| original.is_in_level(old, level)).map(|(_, new)| new);
        rig = rig.with_levels((1..original.level_count()).map(level))?;
        rig = with_same_effectors(rig, original, &nodes)?;

        let renumbering = Arc::new(PrunedFrom { original: original.skeleton().clone(), nodes });
        for property in original.properties() {
            if let Some(target) = renumbering.target(property.target()) {
                rig.add_property(target, property.kind(), property.rest())?;
            }
        }
        rig.set_pruned_from(renumbering.clone());
        Ok(Self { original: original.clone(), rig, renumbering, joints })
    }

    /// The pruned rig.
    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    /// The index that one of the original's nodes has now, if it was kept.
    pub fn node(&self, node: usize) -> Option<usize> {
        *self.renumbering.nodes.get(node)?
    }

    /// The index that one of a skin's joints has in it now, for remapping vertices. For one that was dropped, it is that
    /// of the nearest joint above it that was kept, if any was.
    pub fn joint(&self, skin: usize, joint: usize) -> Option<usize> {
        *self.joints.get(skin)?.get(joint)?
    }

    /// A clip of the original for the pruned rig, without the tracks of dropped nodes. Its duration and events are the
    /// same, and so is its root motion, unless that was of a dropped node.
    ///
    /// # Errors
    /// If it cannot be fitted to the original, or the root node that it names is not there.
    pub fn clip(&self, clip: &Clip) -> Result<Clip> {
        let mut clip = clip.try_for_rig(&self.original)?.into_owned();
        if let Some(root) = clip.root_node().filter(|root| self.original.bound_node(root).is_empty()) {
            self.original.find(root.clone()).within(|| Place::part("root node")).within(|| clip.place())?;
        }
        // Left to itself, it might choose another root among the nodes that remain.
        clip = match clip.root_in(&self.original) {
            Some(root) => clip.with_root_node(root),
            None => clip.with_in_place(InPlace::None),
        };
        clip.shared_root = None;
        Ok(self.renumbering.clip(&clip).made_for(&self.rig))
    }

    /// A mesh of the original for the pruned rig. A skinned one whose own node was dropped goes to node 0.
    ///
    /// # Errors
    /// If it does not fit the original, or it needs a node that was dropped, or a joint with none kept at or above it.
    pub fn mesh(&self, mesh: &Mesh) -> Result<Mesh> {
        mesh.check(&self.original)?;
        let node = self.node(mesh.node).or((!mesh.needs_its_node()).then_some(0));
        let node =
            node.ok_or_else(|| error!(UnknownNode, "the mesh needs its node {}, which was dropped", mesh.node))?;
        let visibility = mesh.visibility.iter().filter_map(|target| self.renumbering.target(target)).collect();
        let renumbered = |skinning: &Skinning| {
            skinning.renumbered(|old, weight| {
                let skin = skinning.skin;
                let new = self.joint(skin, usize::from(old)).or((weight == 0.0).then_some(0));
                let lost = || {
                    error!(UnknownNode, "the mesh needs joint {old} of skin {skin}, and none at or above it was kept")
                };
                Ok(new.ok_or_else(lost)? as u16)
            })
        };
        let skinning = mesh.skinning.as_ref().map(renumbered).transpose()?;
        Ok(Mesh { node, visibility, skinning, ..mesh.clone() })
    }
}

/// A person's own effectors are found by its skin and its hierarchy, so a pruned rig may find others. It is then given the original's.
fn with_same_effectors(pruned: Rig, original: &Rig, nodes: &[Option<usize>]) -> Result<Rig> {
    let pruned = pruned.with_effectors_of(original, |node| nodes[node])?;
    let renumbered = |effector: &Effector| {
        let nodes = effector.nodes().iter().map(|&node| nodes[node]).collect::<Option<_>>()?;
        Some(Effector { nodes, ..effector.clone() })
    };
    let kept = Vec::from_iter(original.effectors().iter().filter_map(renumbered));
    if kept.iter().map(Effector::nodes).eq(pruned.effectors().iter().map(Effector::nodes)) {
        return Ok(pruned);
    }
    kept.into_iter().try_fold(pruned.without_effectors(), Rig::with_effector)
}

/// What becomes of one skin's joints, which it knows by their old indices.
struct PrunedSkin<'a> {
    skin: &'a Skin,
    /// In their new order.
    kept: Vec<usize>,
    /// For each joint: itself if it is kept, and else the nearest above it that is.
    stand_ins: Vec<Option<usize>>,
}

impl<'a> PrunedSkin<'a> {
    fn new(rig: &Rig, skin: &'a Skin, keeps: impl Fn(usize) -> bool) -> Self {
        let (nodes, nearest) = (skin.joints(), rig.nearest_joints(skin, &keeps));
        // A joint with no other left above it will be in every level.
        let last_level = |node: usize| match rig.nodes()[node].parent().and_then(|parent| nearest[parent]) {
            Some(_) => rig.last_level(node),
            None => Rig::MAX_LEVELS - 1,
        };
        let mut kept: Vec<_> = (0..nodes.len()).filter(|&joint| keeps(nodes[joint])).collect();
        kept.order_by_key(|&joint| Reverse(last_level(nodes[joint])));
        let stand_in = |(joint, &node): (usize, &usize)| if keeps(node) { Some(joint) } else { nearest[node] };
        Self { skin, kept, stand_ins: nodes.iter().enumerate().map(stand_in).collect() }
    }

    /// `nodes` has the new index of each node.
    fn skin(&self, nodes: &[Option<usize>]) -> Result<Skin> {
        let bind = |&joint: &usize| to_mat4(&self.skin.inverse_binds()[joint]).to_cols_array_2d();
        let own = self.kept.iter().filter_map(|&joint| nodes[self.skin.joints()[joint]]);
        Skin::new(own).with_inverse_binds(&self.kept.iter().map(bind).collect::<Vec<_>>())
    }

    /// The new index of each joint's stand-in.
    fn new_joints(&self) -> Vec<Option<usize>> {
        let mut new = vec![None; self.stand_ins.len()];
        self.kept.iter().enumerate().for_each(|(index, &joint)| new[joint] = Some(index));
        self.stand_ins.iter().map(|&stand_in| new[stand_in?]).collect()
    }

    /// The box of each dropped joint as its stand-in would move it, with that one's node.
    fn boxes_handed_over(&self, rig: &Rig) -> impl Iterator<Item = (usize, Bounds)> {
        let (nodes, binds) = (self.skin.joints(), self.skin.inverse_binds());
        self.stand_ins.iter().enumerate().filter_map(move |(joint, &stand_in)| {
            let stand_in = stand_in.filter(|&stand_in| stand_in != joint && rig.has_boxes())?;
            Some((nodes[stand_in], rig.node_box(nodes[joint])?.rebound(&binds[joint], &binds[stand_in])?))
        })
    }
}
