//! The storage buffers that a job's kernels can bind.

use crate::Output;

/// A job's bind group opens with two uniforms: its page, and that page's work.
const UNIFORMS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Resource {
    Instances,
    Layers,
    Visible,
    Placements,
    GivenPoses,
    Occupants,
    Out(Output),
}

/// Each resource with its variable and element type in WGSL.
pub(super) const DECLARATIONS: [(Resource, &str, &str); 16] = [
    (Resource::Instances, "instances", "InstanceBits"),
    (Resource::Layers, "layers", "LayerBits"),
    (Resource::Visible, "visible", "u32"),
    (Resource::Placements, "placements", "mat3x4f"),
    (Resource::GivenPoses, "given_poses", "ThrongTransform"),
    (Resource::Occupants, "occupants", "Occupant"),
    (Resource::Out(Output::Local), "local_out", "mat3x4f"),
    (Resource::Out(Output::Model), "model_out", "mat3x4f"),
    (Resource::Out(Output::Palette), "palette_out", "vec4f"),
    (Resource::Out(Output::Palette4x4), "palette_4x4_out", "vec4f"),
    (Resource::Out(Output::Sockets), "sockets_out", "mat3x4f"),
    (Resource::Out(Output::Bounds), "bounds_out", "vec4f"),
    (Resource::Out(Output::Weights), "weights_out", "f32"),
    (Resource::Out(Output::Properties), "properties_out", "f32"),
    (Resource::Out(Output::PreviousPalette), "previous_palette_out", "vec4f"),
    (Resource::Out(Output::PreviousPalette4x4), "previous_palette_4x4_out", "vec4f"),
];

impl Resource {
    fn ordinal(self) -> u32 {
        DECLARATIONS.iter().take_while(|(resource, ..)| *resource != self).count() as u32
    }

    pub fn is_written(self) -> bool {
        matches!(self, Self::Occupants | Self::Out(_))
    }

    /// The output whose pages it is cut like, if it is cut at all.
    pub fn paged_as(self) -> Option<Output> {
        match self {
            Self::GivenPoses => Some(Output::Local),
            Self::Out(output) => Some(output),
            _ => None,
        }
    }
}

impl std::fmt::Display for Resource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Instances => f.write_str("the instance buffer"),
            Self::Layers => f.write_str("the layer buffer"),
            Self::Visible => f.write_str("the visible list"),
            Self::Placements => f.write_str("the placement buffer"),
            Self::GivenPoses => f.write_str("the local poses"),
            Self::Occupants => f.write_str("the previous palette's state"),
            Self::Out(output) => write!(f, "the {output:?} output"),
        }
    }
}

/// Who was last sampled into a slot. The twin of `Occupant` in `shaders/library/history.wgsl`, which explains it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Occupant {
    pub rig: u32,
    pub generation: u32,
    pub ahead: u32,
}

/// A set of resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Resources(u32);

impl Resources {
    pub fn contains(self, resource: Resource) -> bool {
        self.0 >> resource.ordinal() & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = Resource> + Clone {
        DECLARATIONS.iter().map(|(resource, ..)| *resource).filter(move |&resource| self.contains(resource))
    }

    pub fn outputs(self) -> impl Iterator<Item = Output> + Clone {
        self.iter().filter_map(|resource| if let Resource::Out(output) = resource { Some(output) } else { None })
    }

    /// Each with its binding in group 1. They are numbered without gaps, for devices that allow few bindings.
    pub fn bindings(self) -> impl Iterator<Item = (u32, Resource)> {
        (UNIFORMS..).zip(self.iter())
    }

    /// Those of `wanted` that are here, in that order.
    pub fn among(self, wanted: &[Resource]) -> Vec<Resource> {
        wanted.iter().copied().filter(|&each| self.contains(each)).collect()
    }

    /// Each previous palette that is here, with the output whose past it keeps.
    pub fn kept_palettes(self) -> Vec<(Output, Output)> {
        let pairs = [(Output::PreviousPalette, Output::Palette), (Output::PreviousPalette4x4, Output::Palette4x4)];
        pairs.into_iter().filter(|&(previous, _)| self.contains(Resource::Out(previous))).collect()
    }

    pub fn insert(&mut self, resource: Resource) {
        self.0 |= 1 << resource.ordinal();
    }
}

impl FromIterator<Resource> for Resources {
    fn from_iter<I: IntoIterator<Item = Resource>>(resources: I) -> Self {
        let mut set = Self::default();
        resources.into_iter().for_each(|resource| set.insert(resource));
        set
    }
}
