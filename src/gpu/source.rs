//! Joining the WGSL files into kernels.
//!
//! A stage may bind only eight storage buffers, and an override constant cannot take a binding away. So each
//! kernel gets a short preamble that binds what it uses, stands a private array in for the rest, and says which
//! is which in constants. The layout's constants come from the same place, and so cannot drift from Rust's.

use std::fmt::Write;

use super::resource::DECLARATIONS;
use super::{Resource, Resources, Shape};
use crate::bank::layout::{self, Cell, ClipHeader, JointEntry, RigHeader, Timeline, words};
use crate::{Bank, Instance, wgsl};

pub(crate) const SERIAL_GROUP: usize = 64;
pub(crate) const COOPERATIVE_GROUP: usize = 256;
pub(crate) const HISTORY_GROUP: usize = 64;
pub(crate) const MOST_INSTANCES_PER_GROUP: usize = 32;
pub(crate) const GROUPS_PER_ROW: u32 = 4096;

const COMMON: &str = concat!(include_str!("../../shaders/math.wgsl"), include_str!("../../shaders/bank.wgsl"));
const JOB: &str = include_str!("../../shaders/job.wgsl");
const SAMPLE: &str = include_str!("../../shaders/sample.wgsl");
const OUTPUTS: &str = include_str!("../../shaders/outputs.wgsl");
pub(crate) const DISPATCH: &str = include_str!("../../shaders/dispatch.wgsl");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kernel {
    Pose(Shape),
    Cells,
    HistoryBefore,
    HistoryAfter,
}

/// What a bank holds that a kernel needs code for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Needs {
    pub splines: bool,
    /// The most timelines in a clip, counted no further than it matters.
    pub timelines: u32,
}

impl Needs {
    pub fn of(bank: &Bank) -> Self {
        let timelines = bank.0.clips.iter().map(|clip| clip.timeline_count).max().unwrap_or_default();
        Self { splines: bank.0.has_splines, timelines: timelines.clamp(1, 3) }
    }
}

pub(crate) fn kernel(kernel: Kernel, resources: Resources, needs: Needs) -> String {
    let mut source = constants();
    // One invocation an instance reuses a search for every node. One invocation a node does best to search
    // only the timeline that nearly all nodes use, and any other where it turns up.
    let searched = if kernel == Kernel::Pose(Shape::Serial) { needs.timelines.min(2) } else { 1 };
    let _ = writeln!(source, "const SEARCHED_TIMELINES = {searched}u;");
    let _ = writeln!(source, "const HAS_OTHER_TIMELINES = {};", needs.timelines > searched);
    let _ = writeln!(source, "const HAS_SPLINES = {};", needs.splines);
    let _ = writeln!(source, "const AFTER_SAMPLING = {};", kernel == Kernel::HistoryAfter);
    for (resource, name, element) in DECLARATIONS {
        let (bound, binding) = (resources.contains(resource), resource.binding());
        let access = if resource.is_written() { "read_write" } else { "read" };
        let _ = writeln!(source, "const HAS_{} = {bound};", name.trim_end_matches("_out").to_uppercase());
        if bound {
            let _ = writeln!(source, "@group(1) @binding({binding}) var<storage, {access}> {name}: array<{element}>;");
        } else if resource != Resource::Occupants {
            let _ = writeln!(source, "var<private> {name}: array<{element}, 1>;");
        }
    }
    let body: &[&str] = match kernel {
        Kernel::Pose(Shape::Serial) => &[SAMPLE, OUTPUTS, include_str!("../../shaders/pose_serial.wgsl")],
        Kernel::Pose(Shape::Cooperative) => &[SAMPLE, OUTPUTS, include_str!("../../shaders/pose_cooperative.wgsl")],
        Kernel::Cells => &[SAMPLE, include_str!("../../shaders/cells.wgsl")],
        Kernel::HistoryBefore | Kernel::HistoryAfter => &[include_str!("../../shaders/history.wgsl")],
    };
    [&[&source, wgsl::RECORDS, COMMON, JOB], body].concat().concat()
}

#[cfg(any(test, feature = "conformance"))]
pub(crate) fn probe() -> String {
    [&constants(), wgsl::RECORDS, COMMON, include_str!("../../shaders/probe.wgsl")].concat()
}

fn constants() -> String {
    let integers = [
        ("SERIAL_GROUP", SERIAL_GROUP),
        ("COOPERATIVE_GROUP", COOPERATIVE_GROUP),
        ("HISTORY_GROUP", HISTORY_GROUP),
        ("MOST_INSTANCES_PER_GROUP", MOST_INSTANCES_PER_GROUP),
        ("GROUPS_PER_ROW", GROUPS_PER_ROW as usize),
        ("MAX_LAYERS", Instance::MAX_LAYERS),
        ("STACK_SLOTS", layout::STACK_SLOTS),
        ("NO_LINK", layout::NO_LINK as usize),
        ("SOURCE_REST", layout::source::REST as usize),
        ("FIRST_TIMELINE", layout::source::FIRST_TIMELINE as usize),
        ("RIG_WORDS", words::<RigHeader>()),
        ("CLIP_WORDS", words::<ClipHeader>()),
        ("JOINT_WORDS", words::<JointEntry>()),
        ("TIMELINE_WORDS", words::<Timeline>()),
        ("CELL_WIDTH", Cell::WIDTH as usize),
        ("CELL_ROTATION", Cell::ROTATION as usize),
        ("CELL_PROPERTY", Cell::PROPERTY as usize),
    ];
    let margin = format!("const BOUNDS_MARGIN = {:e};\n", crate::transform::BOUNDS_MARGIN);
    integers.into_iter().map(|(name, value)| format!("const {name} = {value}u;\n")).chain([margin]).collect()
}
