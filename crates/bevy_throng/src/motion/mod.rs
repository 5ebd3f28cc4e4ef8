//! Describing what to play, by name. One description serves every model that has those names.

mod chart;

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use throng::playback::{Fade, Looping};

pub use chart::StateChart;
pub(crate) use chart::{Chart, Content};

/// The name of a clip, node or parameter. A literal costs no allocation.
pub(crate) type Name = Cow<'static, str>;

/// A clip and how to play it: by default all of it, at speed 1, for ever. A name converts to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Play {
    pub(crate) clip: Name,
    pub(crate) speed: f32,
    pub(crate) looping: Looping,
    pub(crate) range: Option<RangeInclusive<f32>>,
}

impl Play {
    /// All of a clip, at speed 1, for ever.
    pub fn new(clip: impl Into<Cow<'static, str>>) -> Self {
        Self { clip: clip.into(), speed: 1.0, looping: Looping::Repeat, range: None }
    }

    /// A clip that plays once, and then holds its last pose.
    pub fn once(clip: impl Into<Cow<'static, str>>) -> Self {
        Self::new(clip).looping(Looping::Once)
    }

    /// Sets the speed, of at most 1,024 either way. A negative one starts at the end, and fires no events.
    pub fn speed(self, speed: f32) -> Self {
        Self { speed, ..self }
    }

    /// Sets what happens at the end.
    pub fn looping(self, looping: Looping) -> Self {
        Self { looping, ..self }
    }

    /// Plays only these seconds of the clip.
    pub fn range(self, seconds: RangeInclusive<f32>) -> Self {
        Self { range: Some(seconds), ..self }
    }
}

impl From<&'static str> for Play {
    fn from(clip: &'static str) -> Self {
        Self::new(clip)
    }
}

impl From<String> for Play {
    fn from(clip: String) -> Self {
        Self::new(clip)
    }
}

/// What a member plays: one clip, a blend tree or a state machine. A clip's name, a [`Play`] and a [`StateChart`] each convert to it.
///
/// A tree's parameters are named where they are used, and each [`Animator`](crate::Animator) has its own values, which
/// start at 0. Clones share the tree, so build it once and clone it for each member. It may have 64 clips and 16
/// parameters, and at most 8 clips may count at once.
///
/// ```
/// # use bevy_throng::prelude::*;
/// let gaits = Motion::space_1d("speed", [(1.25, "Walk"), (3.0, "Run")]).synchronised();
/// let animator = Animator::play(Motion::between("moving", "Idle", gaits)).parameter("moving", 1.0);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Motion(pub(crate) Shape);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Shape {
    Clip(Play),
    Tree(Shared<Branch>),
    Machine(Shared<Chart>),
}

/// Clones are known to be equal without being walked.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Shared<T>(pub Arc<T>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: PartialEq> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Branch {
    Line { parameter: String, children: Vec<(f32, Motion)> },
    Plane { parameters: [String; 2], children: Vec<([f32; 2], Motion)> },
    Layered { base: Motion, parameter: String, top: Motion, mask: Option<Mask> },
    Synchronised { child: Motion, markers: Vec<String> },
    Named(Name),
}

impl Motion {
    fn tree(branch: Branch) -> Self {
        Self(Shape::Tree(Shared(Arc::new(branch))))
    }

    pub(crate) fn is_machine(&self) -> bool {
        matches!(self.0, Shape::Machine(_))
    }

    /// The state machine with this name in one of the model's documents.
    pub fn named_machine(name: impl Into<Cow<'static, str>>) -> Self {
        Self(Shape::Machine(Shared(Arc::new(Chart::Named(name.into())))))
    }

    /// The blend tree with this name in one of the model's documents.
    pub fn named_tree(name: impl Into<Cow<'static, str>>) -> Self {
        Self::tree(Branch::Named(name.into()))
    }

    /// `from` when the parameter is 0 or less, `to` when it is 1 or more, and a blend between.
    pub fn between(parameter: &str, from: impl Into<Self>, to: impl Into<Self>) -> Self {
        Self::space_1d(parameter, [(0.0, from.into()), (1.0, to.into())])
    }

    /// Children at points on a line. The two on either side of the parameter are blended, and the ends hold.
    pub fn space_1d<M: Into<Self>>(parameter: &str, children: impl IntoIterator<Item = (f32, M)>) -> Self {
        let children = children.into_iter().map(|(at, child)| (at, child.into())).collect();
        Self::tree(Branch::Line { parameter: parameter.into(), children })
    }

    /// Children at points in a plane. The three around the parameters are blended, and outside them the nearest point of
    /// their outline holds.
    pub fn space_2d<M: Into<Self>>(parameters: [&str; 2], children: impl IntoIterator<Item = ([f32; 2], M)>) -> Self {
        let children = children.into_iter().map(|(at, child)| (at, child.into())).collect();
        Self::tree(Branch::Plane { parameters: parameters.map(String::from), children })
    }

    /// This, with `other` added by the parameter's weight. What is added is each track's difference from its
    /// `defaultValue`, which a clip document can set.
    pub fn additive(self, parameter: &str, other: impl Into<Self>) -> Self {
        Self::tree(Branch::Layered { base: self, parameter: parameter.into(), top: other.into(), mask: None })
    }

    /// This, overridden by `other` where the mask says, by the parameter's weight.
    pub fn masked(self, parameter: &str, other: impl Into<Self>, mask: impl Into<Mask>) -> Self {
        let (top, mask) = (other.into(), Some(mask.into()));
        Self::tree(Branch::Layered { base: self, parameter: parameter.into(), top, mask })
    }

    /// Keeps all of its clips in step, so that feet agree between a walk and a run. They reach the events that they share
    /// together, and each of those is heard once. The clips must loop alike and play forwards.
    pub fn synchronised(self) -> Self {
        Self::tree(Branch::Synchronised { child: self, markers: Vec::new() })
    }

    /// Like [`synchronised`](Self::synchronised), but only the events with these names keep the clips in step.
    pub fn synchronised_by<S: Into<String>>(self, events: impl IntoIterator<Item = S>) -> Self {
        Self::tree(Branch::Synchronised { child: self, markers: events.into_iter().map(Into::into).collect() })
    }
}

impl<P: Into<Play>> From<P> for Motion {
    fn from(play: P) -> Self {
        Self(Shape::Clip(play.into()))
    }
}

impl From<StateChart> for Motion {
    fn from(chart: StateChart) -> Self {
        Self(Shape::Machine(Shared(Arc::new(Chart::Own(chart)))))
    }
}

/// A weight for each node, which says where a clip counts. A name converts to the mask that one of the model's
/// documents gives that name, or else to the mask [below](Self::below) that node.
/// A model keeps each mask that it is given, and may have 256 different ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Mask(pub(crate) Vec<(Name, f32)>);

impl Mask {
    pub(crate) const EMPTY: Self = Self(Vec::new());

    /// Weight 1 on a node and all below it, and 0 elsewhere.
    pub fn below(node: impl Into<Cow<'static, str>>) -> Self {
        Self(vec![(node.into(), 1.0)])
    }

    /// Then sets the weight, from 0 to 1, of another node and all below it.
    pub fn with(mut self, node: impl Into<Cow<'static, str>>, weight: f32) -> Self {
        self.0.push((node.into(), weight));
        self
    }
}

impl From<&'static str> for Mask {
    fn from(node: &'static str) -> Self {
        Self::below(node)
    }
}

/// A masked or additive clip on top of a member's motion, for [`Animator::set_overlay`](crate::Animator::set_overlay).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Overlay {
    pub(crate) play: Play,
    pub(crate) is_additive: bool,
    pub(crate) mask: Option<Mask>,
    pub(crate) weight: f32,
    pub(crate) fade_out: Option<Fade>,
}

impl Overlay {
    /// A clip that overrides the pose where the mask says.
    pub fn masked(play: impl Into<Play>, mask: impl Into<Mask>) -> Self {
        Self { is_additive: false, ..Self::additive(play).mask(mask) }
    }

    /// A clip that adds to the pose, as in [`Motion::additive`].
    pub fn additive(play: impl Into<Play>) -> Self {
        Self { play: play.into(), is_additive: true, mask: None, weight: 1.0, fade_out: None }
    }

    /// Sets the mask.
    pub fn mask(self, mask: impl Into<Mask>) -> Self {
        Self { mask: Some(mask.into()), ..self }
    }

    /// Sets the weight, which is otherwise 1.
    pub fn weight(self, weight: f32) -> Self {
        Self { weight, ..self }
    }

    /// Makes it play once, and then remove itself by this fade.
    pub fn one_shot(self, fade_out: impl Into<Fade>) -> Self {
        Self { fade_out: Some(fade_out.into()), ..self }
    }
}
