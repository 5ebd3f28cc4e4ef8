//! Describing a blend tree.

use crate::MaskId;
use crate::playback::Play;

/// A node of a blend tree, to give to [`BlendTree::new`](crate::playback::BlendTree::new). Parameters are named where
/// they are used, and each instance has its own values. A [`ClipId`](crate::ClipId) or a [`Play`] converts to a leaf.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Blend(pub(crate) Description);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Description {
    Clip(Play),
    Line(String, Vec<(f32, Blend)>),
    Plane([String; 2], Vec<([f32; 2], Blend)>),
    /// A base, what goes on top of it, the parameter that weighs that, and its mask unless it adds.
    Layered(Box<[Blend; 2]>, String, Option<MaskId>),
    /// A child, and the names of the events that are its markers, unless those are to be found.
    Synchronised(Box<Blend>, Vec<String>),
}

impl Blend {
    /// One clip.
    pub fn clip(play: impl Into<Play>) -> Self {
        Self(Description::Clip(play.into()))
    }

    /// `from` when the parameter is 0 or less, `to` when it is 1 or more, and a blend between.
    pub fn between(parameter: &str, from: impl Into<Self>, to: impl Into<Self>) -> Self {
        Self::space_1d(parameter, [(0.0, from.into()), (1.0, to.into())])
    }

    /// Children at points on a line. The two on either side of the parameter are blended, and the ends hold.
    pub fn space_1d<B: Into<Self>>(parameter: &str, children: impl IntoIterator<Item = (f32, B)>) -> Self {
        Self(Description::Line(parameter.into(), children.into_iter().map(|(at, child)| (at, child.into())).collect()))
    }

    /// Children at points in a plane, joined into Delaunay triangles. The three around the parameters are blended,
    /// and outside them the nearest point of the outline holds.
    pub fn space_2d<B: Into<Self>>(parameters: [&str; 2], children: impl IntoIterator<Item = ([f32; 2], B)>) -> Self {
        let children = children.into_iter().map(|(at, child)| (at, child.into())).collect();
        Self(Description::Plane(parameters.map(String::from), children))
    }

    /// This, with `other` added by the parameter's weight.
    pub fn additive(self, parameter: &str, other: impl Into<Self>) -> Self {
        Self(Description::Layered(Box::new([self, other.into()]), parameter.into(), None))
    }

    /// This, overridden by `other` where the mask says, by the parameter's weight.
    pub fn masked(self, parameter: &str, other: impl Into<Self>, mask: MaskId) -> Self {
        Self(Description::Layered(Box::new([self, other.into()]), parameter.into(), Some(mask)))
    }

    /// Keeps every clip below in step, in a cycle that is their lengths blended, so that feet agree between a walk and a
    /// run. The clips must loop alike and have positive speeds.
    ///
    /// An event that several of them have is heard once, from the one with the largest share. If they repeat for ever,
    /// such events are also *markers*, as far as their counts and their order agree: the clips reach each one together,
    /// and take their blended time from one to the next. Without markers they have one phase.
    pub fn synchronised(self) -> Self {
        Self(Description::Synchronised(Box::new(self), Vec::new()))
    }

    /// Like [`synchronised`](Self::synchronised), but the markers are the events with these names and no others.
    ///
    /// The clips must [repeat](crate::playback::Looping::Repeat) for ever and have the same markers in the same order,
    /// though each may start anywhere in that order. One with none keeps the phase of the first that has them.
    pub fn synchronised_by<S: Into<String>>(self, markers: impl IntoIterator<Item = S>) -> Self {
        Self(Description::Synchronised(Box::new(self), markers.into_iter().map(Into::into).collect()))
    }
}

impl<P: Into<Play>> From<P> for Blend {
    fn from(play: P) -> Self {
        Self::clip(play)
    }
}
