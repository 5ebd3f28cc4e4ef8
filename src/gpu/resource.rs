//! The storage buffers that a job's kernels can bind.

use crate::Output;
use crate::sampling::output::Stage;

/// A job's bind group opens with two uniforms: its page, and that page's work.
const UNIFORMS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Resource {
    Instances,
    Layers,
    Visible,
    Placements,
    GivenPoses,
    Goals,
    /// What solving the goals leaves for the pose kernel, and after that the poses that goals blend towards. It is cut into pages.
    Edits,
    /// Who was last sampled into each slot of the palette, and of the sockets. With update periods the two may be written
    /// in different frames. A pass binds one of them.
    Occupants,
    SocketOccupants,
    /// The user's level for each instance, which only the sort reads.
    Levels,
    /// An output as it was sampled, before this frame's placements.
    Unplaced,
    Out(Output),
}

impl Resource {
    const INPUTS: [Self; 11] = [
        Self::Instances,
        Self::Layers,
        Self::Visible,
        Self::Placements,
        Self::GivenPoses,
        Self::Goals,
        Self::Edits,
        Self::Occupants,
        Self::SocketOccupants,
        Self::Levels,
        Self::Unplaced,
    ];

    pub const OCCUPANTS: [Self; 2] = [Self::Occupants, Self::SocketOccupants];

    /// Every resource, in the order of their bindings.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::INPUTS.into_iter().chain(Output::ALL.map(Self::Out))
    }

    fn ordinal(self) -> u32 {
        const { assert!(Self::INPUTS.len() + Output::COUNT <= u32::BITS as usize) };
        Self::all().take_while(|&resource| resource != self).count() as u32
    }

    /// Its name and its element's type in WGSL.
    pub fn declaration(self) -> (&'static str, &'static str) {
        match self {
            Self::Instances => ("instances", "InstanceBits"),
            Self::Layers => ("layers", "LayerBits"),
            Self::Visible => ("visible", "u32"),
            Self::Placements => ("placements", "mat3x4f"),
            Self::GivenPoses => ("given_poses", "ThrongTransform"),
            Self::Goals => ("goals", "GoalBits"),
            Self::Edits => ("edits", "vec4u"),
            Self::Occupants | Self::SocketOccupants => ("occupants", "Occupant"),
            Self::Levels => ("given_levels", "u32"),
            Self::Unplaced => ("unplaced", "vec4f"),
            Self::Out(output) => (output.description().name, output.description().wgsl_type),
        }
    }

    pub fn is_written(self) -> bool {
        matches!(self, Self::Edits | Self::Occupants | Self::SocketOccupants | Self::Out(_))
    }

    /// The output whose pages it is cut like, if there is one.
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
            Self::Goals => f.write_str("the goal buffer"),
            Self::Edits => f.write_str("the solved goals and given poses"),
            Self::Occupants => f.write_str("the previous palette's state"),
            Self::SocketOccupants => f.write_str("the previous sockets' state"),
            Self::Levels => f.write_str("the level buffer"),
            Self::Unplaced => f.write_str("the outputs before placement"),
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
    pub level: u32,
    pub frames_left: u32,
}

/// A set of resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Resources(u32);

impl Resources {
    pub fn contains(self, resource: Resource) -> bool {
        self.0 >> resource.ordinal() & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = Resource> + Clone {
        Resource::all().filter(move |&resource| self.contains(resource))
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

    /// Each previous form that is here, with the output whose past it keeps.
    pub fn histories(self) -> Vec<(Output, Output)> {
        let pair = |output: Output| {
            if let Stage::History { of } = output.description().stage { Some((output, of)) } else { None }
        };
        self.outputs().filter_map(pair).collect()
    }

    /// Whether a pose kernel with these blends layers.
    pub fn blends(self) -> bool {
        self.contains(Resource::Layers) && !self.contains(Resource::GivenPoses)
    }

    /// Whether a job with these solves goals. Given local poses have had theirs.
    pub fn solves(self) -> bool {
        let has_poses = self.outputs().any(Output::comes_from_pose);
        has_poses && self.contains(Resource::Goals) && !self.contains(Resource::GivenPoses)
    }

    pub fn remove(&mut self, resource: Resource) {
        self.0 &= !(1 << resource.ordinal());
    }

    pub fn insert(&mut self, resource: Resource) {
        self.0 |= 1 << resource.ordinal();
    }
}

impl FromIterator<Resource> for Resources {
    fn from_iter<I: IntoIterator<Item = Resource>>(resources: I) -> Self {
        let mut set = Self::default();
        for resource in resources {
            set.insert(resource);
        }
        set
    }
}
