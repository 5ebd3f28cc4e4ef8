//! Effectors: the parts of a rig that goals can move.
//!
//! An *aim* turns a short chain of nodes so that the last faces a point. A *limb* bends two bones so that it ends at one. A user
//! describes either with directions in model space at rest. An [`Effector`] keeps them in its nodes' own spaces, where they hold in
//! any pose.

use glam::{DAffine3, DVec3, Vec3};

use super::Rig;
use crate::NodeRef;
use crate::error::{Place, Result, Within, ensure, error, quoted};
use crate::model::track::check_finite;

/// How much the axes' scales may differ on a chain, relative to the largest. Exporters leave a little noise.
const EVENNESS: f32 = 1e-3;
/// A limb whose middle joint is nearer to its line than this share of its length does not show which way it bends.
const LEAST_BEND: f64 = 0.005;
/// The most nodes that solving one instance may sample. Mesa's software drivers stop an invocation that samples many more.
pub(crate) const MOST_STEPS: usize = 80;

/// Describes an effector that turns to face a point, such as a head or a turret, for [`Rig::with_aim`].
#[derive(Clone, Debug, PartialEq)]
pub struct Aim {
    chain: Vec<(NodeRef, f32)>,
    forward: [f32; 3],
    cone: f32,
}

impl Aim {
    /// The widest [cone](Self::with_cone): 170 degrees.
    pub const MAX_CONE: f32 = 170f32.to_radians();

    /// From one to three nodes, each below the one before, with their shares of the turn. The last is the one that faces the point.
    pub fn new<N: Into<NodeRef>>(chain: impl IntoIterator<Item = (N, f32)>) -> Self {
        let chain = chain.into_iter().map(|(node, share)| (node.into(), share)).collect();
        Self { chain, forward: [0.0, 0.0, 1.0], cone: 80f32.to_radians() }
    }

    /// The way that the last node faces at rest, in model space. It is +Z by default.
    #[must_use]
    pub fn with_forward(self, forward: [f32; 3]) -> Self {
        Self { forward, ..self }
    }

    /// The furthest that it turns from where its clips have it facing, in radians. It is 80 degrees by default.
    #[must_use]
    pub fn with_cone(self, cone: f32) -> Self {
        Self { cone, ..self }
    }
}

/// Describes an effector of two bones, for [`Rig::with_limb`]. Each joint is below the one before, and others may lie between.
#[derive(Clone, Debug, PartialEq)]
pub struct Limb {
    joints: [NodeRef; 3],
    is_leg: bool,
    pole: Option<[f32; 3]>,
}

impl Limb {
    /// A shoulder, an elbow and a hand, or the like. The hand turns with the forearm.
    pub fn arm<N: Into<NodeRef>>(joints: [N; 3]) -> Self {
        Self { joints: joints.map(Into::into), is_leg: false, pole: None }
    }

    /// A hip, a knee and an ankle. A leg can stand on the ground, and its foot keeps its bearing as the leg bends.
    pub fn leg<N: Into<NodeRef>>(joints: [N; 3]) -> Self {
        Self { is_leg: true, ..Self::arm(joints) }
    }

    /// The way that the middle joint moves as the limb bends, in model space at rest. A limb that rests bent needs none.
    #[must_use]
    pub fn with_pole(self, pole: [f32; 3]) -> Self {
        Self { pole: Some(pole), ..self }
    }
}

/// A part of a rig that a [`Goal`](crate::Goal) can move, from [`Rig::effectors`].
#[derive(Clone, Debug, PartialEq)]
pub struct Effector {
    pub(crate) name: String,
    pub(crate) nodes: Vec<usize>,
    pub(crate) mechanism: Mechanism,
}

/// Every direction is a unit vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mechanism {
    Aim {
        /// Those of the nodes before the last, which takes what is left.
        shares: [f32; 2],
        /// In the last node's space.
        forward: [f32; 3],
        cone: f32,
    },
    Limb {
        is_leg: bool,
        /// The axis that it bends about from straight, anticlockwise, in the middle joint's space.
        hinge: [f32; 3],
        /// The middle of the directions that it can point in, in the space of the first joint's parent.
        home: [f32; 3],
    },
}

impl Effector {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The nodes that it turns, from the top down.
    pub fn nodes(&self) -> &[usize] {
        &self.nodes
    }

    /// Whether it is an [`Aim`], and not a [`Limb`].
    #[inline]
    pub fn is_aim(&self) -> bool {
        matches!(self.mechanism, Mechanism::Aim { .. })
    }

    /// Whether it is a [leg](Limb::leg).
    #[inline]
    pub fn is_leg(&self) -> bool {
        matches!(self.mechanism, Mechanism::Limb { is_leg: true, .. })
    }

    pub(crate) fn end(&self) -> usize {
        self.nodes[self.nodes.len() - 1]
    }

    /// `forward` is in the model space of `pose`.
    pub(crate) fn aim(name: &str, chain: &[(usize, f32)], pose: &[DAffine3], forward: DVec3, cone: f32) -> Self {
        let total: f32 = chain.iter().map(|&(_, share)| share).sum();
        let (&(last, _), earlier) = chain.split_last().expect("an aim has a node");
        let shares = [0, 1].map(|index| earlier.get(index).map_or(0.0, |&(_, share)| share / total));
        let mechanism = Mechanism::Aim { shares, forward: in_space_of(pose[last], forward), cone };
        Self { name: name.into(), nodes: chain.iter().map(|&(node, _)| node).collect(), mechanism }
    }

    /// `pole` and `home` are in the model space of `pose`.
    pub(crate) fn limb(
        name: &str,
        rig: &Rig,
        joints: [usize; 3],
        is_leg: bool,
        pose: &[DAffine3],
        [pole, home]: [DVec3; 2],
    ) -> Self {
        let [start, middle, end] = joints.map(|joint| pose[joint]);
        let line = (end.translation - start.translation).normalize_or(pole.normalize_or_zero().any_orthogonal_vector());
        // A mirror reverses the sense of a turn.
        let hinge = pole.cross(line) * middle.matrix3.determinant().signum();
        let above = rig.nodes[joints[0]].parent().map_or(DAffine3::IDENTITY, |parent| pose[parent]);
        let home = in_space_of(above, home.normalize_or(line));
        let mechanism = Mechanism::Limb { is_leg, hinge: in_space_of(middle, hinge), home };
        Self { name: name.into(), nodes: joints.into(), mechanism }
    }

    /// Checks all that holds of an effector by itself.
    pub(crate) fn check(&self, rig: &Rig) -> Result<()> {
        let counts = if self.is_aim() { 1..=3 } else { 3..=3 };
        ensure!(counts.contains(&self.nodes.len()), CountMismatch, "it cannot have {} nodes", self.nodes.len());
        self.nodes.iter().try_for_each(|&node| rig.find(node).map(drop))?;
        let name = |node: usize| quoted(rig.nodes[node].name());
        for (&above, &below) in self.nodes.iter().zip(&self.nodes[1..]) {
            let is_below = rig.lineage(below).skip(1).any(|node| node == above);
            ensure!(is_below, Conflict, "{} is not below {}", name(below), name(above));
        }
        for node in rig.lineage(self.end()) {
            let sizes = Vec3::from(rig.nodes[node].rest().scale).abs();
            let is_even = sizes.min_element() > (1.0 - EVENNESS) * sizes.max_element();
            ensure!(
                is_even,
                UnevenScale,
                "{} has an uneven scale at rest, so nothing below it can be solved",
                name(node)
            );
        }
        let is_unit = |axis: [f32; 3]| (Vec3::from(axis).length() - 1.0).abs() < 1e-6;
        match self.mechanism {
            Mechanism::Aim { shares, forward, cone } => {
                let are_shares = shares.iter().all(|share| (0.0..=1.0).contains(share));
                ensure!(are_shares, OutOfRange, "its shares must be 0 or more, and not all 0");
                ensure!(is_unit(forward), ZeroLength, "its forward direction has no length");
                let degrees = cone.to_degrees();
                ensure!(
                    (0.0..=Aim::MAX_CONE).contains(&cone),
                    OutOfRange,
                    "its cone is {degrees} degrees, not from 0 to 170"
                );
            }
            Mechanism::Limb { hinge, home, .. } => {
                ensure!(is_unit(hinge) && is_unit(home), ZeroLength, "its pole has no length, or lies along the limb");
            }
        }
        Ok(())
    }
}

/// A direction of model space as a unit vector in a node's, or zeros if there is none.
fn in_space_of(node: DAffine3, direction: DVec3) -> [f32; 3] {
    (node.matrix3.inverse() * direction).normalize_or_zero().as_vec3().into()
}

/// From a limb's line to its middle joint, in lengths of the limb.
pub(crate) fn bend_of(joints: [usize; 3], pose: &[DAffine3]) -> DVec3 {
    let [start, middle, end] = joints.map(|joint| pose[joint].translation);
    let length = start.distance(middle) + middle.distance(end);
    (middle - start).reject_from_normalized((end - start).normalize_or_zero()) / length.max(f64::MIN_POSITIVE)
}

/// What a rig has been told of its effectors.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Declared {
    pub effectors: Vec<Effector>,
    pub lacks_automatic: bool,
}

impl Rig {
    /// The most effectors that a rig can have.
    pub const MAX_EFFECTORS: usize = 8;

    /// Adds an aim, in place of any effector with that name.
    ///
    /// # Errors
    /// If a node does not exist, is not below the one before, or is turned by another effector that was added. If a scale at or
    /// above it is uneven at rest, a number is out of range, or a limit is passed.
    pub fn with_aim(self, name: &str, aim: &Aim) -> Result<Self> {
        let made = self.aim(name, aim).within(|| place(name))?;
        self.with_effector(made)
    }

    fn aim(&self, name: &str, aim: &Aim) -> Result<Effector> {
        ensure!(
            (1..=3).contains(&aim.chain.len()),
            CountMismatch,
            "an aim has from 1 to 3 nodes, not {}",
            aim.chain.len()
        );
        check_finite(&aim.forward).within(|| Place::part("forward"))?;
        let find = |(node, share): &(NodeRef, f32)| Ok((self.find(node.clone())?, *share));
        let chain = aim.chain.iter().map(find).collect::<Result<Vec<_>>>()?;
        let are_shares = chain.iter().all(|&(_, share)| share >= 0.0 && share.is_finite());
        ensure!(
            are_shares && chain.iter().any(|&(_, share)| share > 0.0),
            OutOfRange,
            "its shares must be 0 or more, and not all 0"
        );
        Ok(Effector::aim(name, &chain, &self.rest_affines(), Vec3::from(aim.forward).as_dvec3(), aim.cone))
    }

    /// Adds a limb, in place of any effector with that name.
    ///
    /// # Errors
    /// As for [`with_aim`](Self::with_aim), or if it rests straight and has no [pole](Limb::with_pole).
    pub fn with_limb(self, name: &str, limb: &Limb) -> Result<Self> {
        let made = self.limb(name, limb).within(|| place(name))?;
        self.with_effector(made)
    }

    fn limb(&self, name: &str, limb: &Limb) -> Result<Effector> {
        let [start, middle, end] = limb.joints.clone().map(|joint| self.find(joint));
        let (joints, rest) = ([start?, middle?, end?], self.rest_affines());
        let pole = match limb.pole {
            Some(pole) => check_finite(&pole).within(|| Place::part("pole")).map(|()| Vec3::from(pole).as_dvec3())?,
            None => Some(bend_of(joints, &rest)).filter(|bend| bend.length() > LEAST_BEND).ok_or_else(|| {
                error!(ZeroLength, "it rests straight, so it needs a pole: the way that its middle joint bends")
            })?,
        };
        Ok(Effector::limb(name, self, joints, limb.is_leg, &rest, [pole, DVec3::ZERO]))
    }

    /// Makes a limb end at another node below its middle joint, such as the socket of a sword or the tip of a finger. Whatever lies between
    /// keeps the pose that its clips give it.
    ///
    /// # Errors
    /// If the effector is an aim, or as for [`with_aim`](Self::with_aim).
    pub fn with_limb_ending_at(self, limb: &Effector, end: impl Into<NodeRef>) -> Result<Self> {
        ensure!(!limb.is_aim(), WrongKind at place(&limb.name), "it is an aim, and not a limb");
        let nodes = vec![limb.nodes[0], limb.nodes[1], self.find(end)?];
        self.with_effector(Effector { nodes, ..limb.clone() })
    }

    /// Leaves a person without the effectors that are [found by themselves](Self::effectors). Those that you add stay.
    #[must_use]
    pub fn without_automatic_effectors(mut self) -> Self {
        self.declared.lacks_automatic = true;
        self.derived.forget();
        self
    }

    /// Takes the effectors that were added to another rig, in place of its own. `node` gives the index here of each node there. Each node must
    /// have the same axes in both.
    ///
    /// # Errors
    /// If an effector that was added to the other has a node that this lacks, or cannot be added here.
    pub fn with_effectors_of(mut self, other: &Rig, node: impl Fn(usize) -> Option<usize>) -> Result<Self> {
        self.declared = Declared { effectors: Vec::new(), lacks_automatic: other.declared.lacks_automatic };
        // A VRM's table of bones is what finds its person.
        if self.humanoid_bones.is_empty() {
            self.humanoid_bones =
                other.humanoid_bones.iter().filter_map(|(bone, old)| Some((bone.clone(), node(*old)?))).collect();
            self.humanoid_bones.retain(|&(_, node)| node < self.nodes.len());
        }
        self.derived.forget();
        for effector in &other.declared.effectors {
            let missing = || error!(UnknownNode at place(&effector.name), "the rig lacks one of its nodes");
            let nodes = effector.nodes.iter().map(|&old| node(old).ok_or_else(missing)).collect::<Result<_>>()?;
            self = self.with_effector(Effector { nodes, ..effector.clone() })?;
        }
        Ok(self)
    }

    pub(crate) fn without_effectors(mut self) -> Self {
        self.declared.effectors.clear();
        self.without_automatic_effectors()
    }

    pub(crate) fn with_effector(mut self, effector: Effector) -> Result<Self> {
        let mut effectors = std::mem::take(&mut self.declared.effectors);
        let replaced = effectors.iter().position(|other| other.name == effector.name);
        if let Some(index) = replaced {
            effectors.remove(index);
        }
        self.check_can_add(&effectors, &effector).within(|| place(&effector.name))?;
        effectors.insert(replaced.unwrap_or(effectors.len()), effector);
        self.declared.effectors = effectors;
        self.derived.forget();
        Ok(self)
    }

    pub(crate) fn check_can_add(&self, others: &[Effector], effector: &Effector) -> Result<()> {
        effector.check(self)?;
        ensure!(others.len() < Self::MAX_EFFECTORS, Limit, "a rig may have {} effectors", Self::MAX_EFFECTORS);
        for other in others {
            if let Some(&node) = effector.nodes.iter().find(|node| other.nodes.contains(node)) {
                let (node, other) = (quoted(self.nodes[node].name()), quoted(&other.name));
                return Err(error!(Conflict, "{node} is turned by the effector {other} already"));
            }
        }
        let all = [others, std::slice::from_ref(effector)].concat();
        let trunk = self.hips_of(&all).map_or(0, |hips| self.lineage(hips).count());
        // A leg is sampled once to find how far the hips move, and again to be solved.
        let steps = |each: &Effector| (self.lineage(each.end()).count() - trunk) * if each.is_leg() { 2 } else { 1 };
        let total = trunk + all.iter().map(steps).sum::<usize>();
        ensure!(total <= MOST_STEPS, Limit, "the effectors' chains have {total} nodes, and may have {MOST_STEPS}");
        Ok(())
    }

    /// The lowest node that is above all of some effectors. It is the one that moves for the feet.
    pub(crate) fn hips_of(&self, effectors: &[Effector]) -> Option<usize> {
        let from_the_top = |effector: &Effector| {
            let mut above = Vec::from_iter(self.lineage(effector.nodes[0]).skip(1));
            above.reverse();
            above
        };
        let mut shared = from_the_top(effectors.first()?);
        for above in effectors.iter().map(from_the_top) {
            shared.truncate(shared.iter().zip(&above).take_while(|(one, other)| one == other).count());
        }
        shared.pop()
    }

    pub(crate) fn declared_effectors(&self) -> &Declared {
        &self.declared
    }

    pub(crate) fn rest_affines(&self) -> Vec<DAffine3> {
        self.model_of(|node| self.nodes[node].rest())
    }
}

fn place(name: &str) -> Place {
    Place::part(format_args!("effector {}", quoted(name)))
}
