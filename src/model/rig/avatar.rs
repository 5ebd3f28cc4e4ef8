//! What a VRM or a VRM animation says of its nodes, besides which bones they are.
#![cfg_attr(not(feature = "import"), expect(dead_code))]

use glam::DVec3;

#[derive(Clone, Debug, Default)]
pub(crate) struct Avatar {
    pub expressions: Vec<Expression>,
    /// In an animation: each expression's name, and the node whose position along X is its weight.
    pub drivers: Vec<(String, usize)>,
    pub constraints: Vec<Constraint>,
}

/// A face, as a mix of morph targets.
#[derive(Clone, Debug)]
pub(crate) struct Expression {
    /// As VRM 1 has it.
    pub name: String,
    /// Whether it shows wholly or not at all.
    pub is_binary: bool,
    pub morphs: Vec<MorphShare>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct MorphShare {
    pub node: usize,
    pub target: usize,
    pub weight: f32,
}

/// A node whose rotation follows from another's pose.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Constraint {
    pub node: usize,
    pub source: usize,
    pub weight: f64,
    pub rule: Rule,
}

/// Each axis is in the constrained node's own space.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// It takes the source's turn about this axis.
    Roll(DVec3),
    /// It points this axis at the source.
    Aim(DVec3),
    /// It turns from its rest as the source does from its own.
    Rotation,
}
