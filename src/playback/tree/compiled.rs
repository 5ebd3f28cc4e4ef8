//! What the instances that play a blend tree share, and the shares that it gives its leaves.

use std::ops::Range;

use glam::DVec2;
use smallvec::SmallVec;

use super::markers::Markers;
use super::member::Member;
use super::parameter::{Key, Parameter, ParameterKey};
use super::space::{Line, Plane};
use crate::error::{Result, ensure, error};
use crate::playback::{Blend, Play};
use crate::{Bank, ClipId, MaskId};

pub(crate) const MAX_PARAMETERS: usize = 16;
pub(crate) const MAX_CLIPS: usize = 64;
/// The most that a tree in lockstep has room for.
pub(crate) const LOCKSTEP_PARAMETERS: usize = 2;

/// One instance's values. Most trees have few.
pub(crate) type Parameters = SmallVec<[f32; 4]>;

#[derive(Debug)]
pub(crate) struct CompiledTree {
    /// The one that its ids, lengths and markers are of.
    bank: Bank,
    /// What it was compiled from.
    pub description: Blend,
    pub leaves: Vec<TreeLeaf>,
    /// Children come before their parents, and the root is last.
    pub nodes: Vec<Node>,
    pub groups: Vec<Group>,
    /// Of the parameters.
    pub names: Vec<String>,
    pub handles: Vec<Parameter>,
    pub most_layers: usize,
    /// One for each leaf if it can be played in [lockstep](crate::playback::instance::lockstep), and otherwise none.
    pub members: Vec<Member>,
    /// Whether they are all straight.
    pub goes_straight: bool,
    /// Whether those that have events all have the same names for them.
    pub has_like_events: bool,
    /// The most cues that they can fire at once.
    pub most_cues: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TreeLeaf {
    pub play: Play,
    pub mask: Option<MaskId>,
    pub additive: bool,
    /// How many `masked` nodes with its mask it lies on top of.
    pub tier: u8,
    /// Seconds per leg at its own speed.
    pub seconds: f64,
}

#[derive(Debug)]
pub(crate) enum Node {
    Leaf(usize),
    Line { parameter: usize, line: Line, children: Vec<usize> },
    Plane { parameters: [usize; 2], plane: Plane, children: Vec<usize> },
    Layered { base: usize, top: usize, parameter: usize },
}

/// Synchronised leaves.
#[derive(Debug)]
pub(crate) struct Group {
    pub node: usize,
    pub leaves: Range<usize>,
    pub markers: Option<Markers>,
}

/// Gives a parameter's value from its index.
pub(crate) trait Values: Fn(usize) -> f64 + Copy {}

impl<F: Fn(usize) -> f64 + Copy> Values for F {}

impl CompiledTree {
    /// One with no nodes yet.
    pub fn new(bank: &Bank) -> Self {
        Self {
            bank: bank.clone(),
            description: Blend::clip(ClipId(0)),
            leaves: Vec::new(),
            nodes: Vec::new(),
            groups: Vec::new(),
            names: Vec::new(),
            handles: Vec::new(),
            most_layers: 0,
            members: Vec::new(),
            goes_straight: false,
            has_like_events: false,
            most_cues: 0,
        }
    }

    /// Checks that its ids mean the same in a bank, as they do if either bank extends the other.
    pub fn check_bank(&self, bank: &Bank) -> Result<()> {
        let is_related = bank.check_extends(&self.bank).is_ok() || self.bank.check_extends(bank).is_ok();
        ensure!(is_related, WrongBank, "the blend tree was made for another bank, whose ids differ from the crowd's");
        Ok(())
    }

    /// The index of a parameter, if it has it.
    #[inline]
    pub fn parameter_index(&self, parameter: ParameterKey<'_>) -> Option<usize> {
        match parameter.0 {
            Key::Name(name) => self.names.iter().position(|known| known == name),
            Key::Handle(handle) => self.handles.iter().position(|&known| known == handle),
        }
    }

    /// The same, or an error that lists those that it has.
    #[inline]
    pub fn find_parameter(&self, parameter: ParameterKey<'_>) -> Result<usize> {
        let missing = || error!(UnknownParameter, "the blend tree has no such parameter, only {:?}", self.names);
        self.parameter_index(parameter).ok_or_else(|| parameter.locate(missing()))
    }

    /// Gives `visit` each leaf that has a share, in order, and that share.
    #[inline(always)]
    pub fn shares(&self, values: impl Values, mut visit: impl FnMut(usize, f64)) {
        self.descend::<true>(self.nodes.len() - 1, 1.0, values, &mut visit);
    }

    /// The seconds that a synchronised group takes over a leg: its base clips' lengths, blended.
    #[inline(always)]
    pub fn cycle(&self, group: &Group, values: impl Values) -> f64 {
        self.blended_seconds(group, values, |_| 1.0)
    }

    /// The same for a stretch of the leg. `part` gives the fraction of each member that the stretch is.
    #[inline(always)]
    pub fn blended_seconds(&self, group: &Group, values: impl Values, part: impl Fn(usize) -> f64) -> f64 {
        let mut seconds = 0.0;
        let mut add =
            |leaf: usize, share| seconds += share * self.leaves[leaf].seconds * part(leaf - group.leaves.start);
        self.descend::<false>(group.node, 1.0, values, &mut add);
        seconds
    }

    #[inline(never)]
    fn descend_further<const TOPS: bool>(
        &self,
        node: usize,
        share: f64,
        values: impl Values,
        visit: &mut impl FnMut(usize, f64),
    ) {
        self.descend::<TOPS>(node, share, values, visit);
    }

    #[inline(always)]
    fn give<const TOPS: bool>(
        &self,
        child: usize,
        share: f64,
        values: impl Values,
        visit: &mut impl FnMut(usize, f64),
    ) {
        match &self.nodes[child] {
            _ if share <= 0.0 => {}
            Node::Leaf(leaf) => visit(*leaf, share),
            _ => self.descend_further::<TOPS>(child, share, values, visit),
        }
    }

    /// Hands a node's share down to its leaves. `TOPS` says whether to enter what a layered node puts on its base.
    ///
    /// Recursion goes through [`descend_further`](Self::descend_further), so that a tree of one space needs no call.
    #[inline(always)]
    fn descend<const TOPS: bool>(
        &self,
        node: usize,
        share: f64,
        values: impl Values,
        visit: &mut impl FnMut(usize, f64),
    ) {
        match &self.nodes[node] {
            Node::Leaf(leaf) => visit(*leaf, share),
            Node::Line { parameter, line, children } => {
                for (child, part) in line.shares(values(*parameter)) {
                    self.give::<TOPS>(children[child], share * part, values, visit);
                }
            }
            Node::Plane { parameters, plane, children } => {
                for (child, part) in plane.shares(DVec2::from(parameters.map(values))) {
                    self.give::<TOPS>(children[child], share * part, values, visit);
                }
            }
            Node::Layered { base, top, parameter } => {
                self.give::<TOPS>(*base, share, values, visit);
                if TOPS {
                    self.give::<TOPS>(*top, share * values(*parameter).clamp(0.0, 1.0), values, visit);
                }
            }
        }
    }
}
