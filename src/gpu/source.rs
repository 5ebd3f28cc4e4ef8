//! Joining the WGSL files into kernels.
//!
//! A stage may bind only eight storage buffers, and an override constant cannot take a binding away. So each
//! kernel gets a short preamble that binds what it uses, stands a private array in for the rest, and says which
//! is which in constants. The layout's constants come from there too, and so cannot drift from Rust's.

use std::fmt::Write;

use super::kernel::{self, History, Kernel, Variant};
use super::states::{self, State};
use super::{Resource, Resources, work};
use crate::bank::layout::{self, Cell, ClipHeader, JointEntry, RigHeader, Timeline, words};
use crate::bank::store_effectors::{
    EDITS, EffectorEntry, EffectorsHeader, FIRST_TURN, LAST_ROLE, PathStep, SHIFT_EDIT,
};
use crate::bank::{bit_rows, node_table};
use crate::model::track::quantised::{Axis, SEGMENT_INTERVALS};
use crate::sampling::goal::{MOST_GOALS, kind};
use crate::sampling::{slerp, solving};
use crate::{CompactJoint, Goal, Instance, Rig, wgsl};

macro_rules! shader {
    ($name:literal) => {
        include_str!(concat!("../../shaders/library/", $name, ".wgsl"))
    };
}

const BANK: &str = concat!(shader!("math"), shader!("bank"));
const POSES: &str =
    concat!(shader!("decode"), shader!("sample"), shader!("edits"), shader!("compact"), shader!("outputs"));
const NODE_LANES: &str = shader!("lanes");

/// A kernel that runs over a job's pages.
pub(crate) fn kernel(variant: Variant) -> String {
    let Variant { kernel, resources, needs } = variant;
    let mut source = constants() + &bindings(resources);
    let open_timelines = needs.timelines.min(kernel.most_open_timelines());
    declare_integers(&mut source, &[("OPEN_TIMELINES", open_timelines as usize)]);
    declare_flags(
        &mut source,
        &[
            ("HAS_OTHER_TIMELINES", needs.timelines > open_timelines),
            ("HAS_SPLINES", needs.splines),
            ("HAS_COMPRESSED", needs.compressed),
            ("HAS_LEVELS", needs.levels),
            ("HAS_PAGED_TABLES", !matches!(kernel, Kernel::Tiled(_))),
        ],
    );

    let body: &[&str] = match kernel {
        Kernel::Serial => &[POSES, shader!("pose_serial")],
        Kernel::Cooperative => {
            let sizes = [("GROUP", kernel::COOPERATIVE_GROUP), ("MOST_SIDE_BY_SIDE", kernel::MOST_INSTANCES_PER_GROUP)];
            declare_integers(&mut source, &sizes);
            &[POSES, NODE_LANES, shader!("pose_cooperative")]
        }
        Kernel::Tiled(tiling) => {
            let sizes = [
                ("GROUP", tiling.invocations),
                ("MOST_SIDE_BY_SIDE", tiling.side_by_side),
                ("MOST_TURNS", tiling.most_iterations),
                ("LANES", tiling.lanes()),
                ("HEADS", tiling.heads),
                ("ROUNDS", needs.rounds as usize),
            ];
            declare_integers(&mut source, &sizes);
            declare_flags(&mut source, &[("HAS_SHARED_NODES", needs.shared_nodes)]);
            &[POSES, NODE_LANES, shader!("heads"), shader!("tile"), shader!("plain"), shader!("pose_tiled")]
        }
        Kernel::Solve => {
            declare_solving_constants(&mut source);
            &[
                shader!("decode"),
                shader!("sample"),
                shader!("turns"),
                shader!("wishes"),
                shader!("paths"),
                shader!("solve"),
            ]
        }
        Kernel::Cells => &[shader!("decode"), shader!("sample"), shader!("cells")],
        Kernel::Follow => &[shader!("outputs"), shader!("follow")],
        Kernel::CatchUp(history) | Kernel::Arrivals(history) => {
            let catches_up = matches!(kernel, Kernel::CatchUp(_));
            declare_flags(&mut source, &[("CATCHES_UP", catches_up), ("SWAPS", history == History::Swapped)]);
            &[shader!("history")]
        }
    };
    [&[&source, wgsl::RECORDS, BANK, shader!("job")], body].concat().concat()
}

/// The kernels that turn a visible list into each page's work.
pub(crate) fn visible() -> String {
    constants() + wgsl::RECORDS + shader!("sort") + shader!("visible")
}

/// The kernel that chooses each instance's bucket in the sort.
pub(crate) fn tally() -> String {
    constants() + wgsl::RECORDS + shader!("sort") + shader!("tally")
}

/// The kernels that pick one rig's instances from the sorted list.
pub(crate) fn draw_list() -> String {
    constants() + wgsl::RECORDS + shader!("draw_list")
}

/// The kernels that cull a crowd against its views.
pub(crate) fn views() -> String {
    let mut source = constants();
    declare_integers(
        &mut source,
        &[("MOST_VIEWS", super::views::MOST_VIEWS), ("MESH_LEVELS", crate::mesh::MeshLevel::ALL.len())],
    );
    source + wgsl::RECORDS + shader!("views")
}

/// The kernel that copies slots from one job's buffers to another's.
pub(crate) fn carry() -> String {
    constants() + shader!("carry")
}

/// The kernel that turns a crowd's states into records.
pub(crate) fn clock() -> String {
    with_states(concat!(shader!("wide"), shader!("clock")))
}

/// The kernel that puts changed states where they belong.
pub(crate) fn scatter() -> String {
    with_states(shader!("scatter"))
}

/// The kernel that puts changed placements or goals where they belong.
pub(crate) fn place() -> String {
    let mut source = String::new();
    declare_integers(&mut source, &[("GROUP", states::GROUP)]);
    source + shader!("place")
}

/// The kernel that zeroes the outputs of despawned instances.
pub(crate) fn erase() -> String {
    let mut source = String::new();
    declare_integers(&mut source, &[("GROUP", states::GROUP)]);
    source + shader!("erase")
}

fn with_states(body: &str) -> String {
    let mut source = String::new();
    declare_integers(&mut source, &State::CONSTANTS.map(|(name, value)| (name, value as usize)));
    source + wgsl::RECORDS + shader!("state") + body
}

/// The kernel that reports which keys the search chooses.
#[cfg(any(test, feature = "conformance"))]
pub(crate) fn probe() -> String {
    let mut source = constants();
    declare_flags(&mut source, &[("HAS_LEVELS", false), ("HAS_PAGED_TABLES", false), ("HAS_COMPRESSED", false)]);
    source + wgsl::RECORDS + BANK + shader!("probe")
}

fn bindings(resources: Resources) -> String {
    let mut source = String::new();
    for resource in Resource::all() {
        // These share a name, and only a kernel that binds one has code for it.
        if Resource::OCCUPANTS.contains(&resource) && !resources.contains(resource) {
            continue;
        }
        let (name, element) = resource.declaration();
        let flag = format!("HAS_{}", name.to_uppercase());
        let name = format!("{name}{}", if matches!(resource, Resource::Out(_)) { "_out" } else { "" });
        declare_flags(&mut source, &[(&flag, resources.contains(resource))]);
        if let Some((binding, _)) = resources.bindings().find(|&(_, bound)| bound == resource) {
            let access = if resource.is_written() { "read_write" } else { "read" };
            let _ = writeln!(source, "@group(1) @binding({binding}) var<storage, {access}> {name}: array<{element}>;");
        } else {
            let _ = writeln!(source, "var<private> {name}: array<{element}, 1>;");
        }
    }
    source
}

fn constants() -> String {
    let mut source = format!("const BOUNDS_MARGIN = {:e};\n", crate::model::transform::BOUNDS_MARGIN);
    let _ = writeln!(source, "const NEAR = {:e};", slerp::NEAR);
    let _ = writeln!(source, "const NEAR_THIRD_FACTOR = {:e};", slerp::NEAR_THIRD_FACTOR);
    let polynomials = [
        ("ANGLE_SQUARED", &slerp::ANGLE_SQUARED[..]),
        ("SINE_OVER_ANGLE", &slerp::SINE_OVER_ANGLE),
        ("NEAR_WHOLE", &slerp::NEAR_FACTORS.map(|[whole, _]| whole)),
        ("NEAR_LESS", &slerp::NEAR_FACTORS.map(|[_, less]| less)),
    ];
    for (name, coefficients) in polynomials {
        for (power, coefficient) in coefficients.iter().enumerate() {
            let _ = writeln!(source, "const {name}_{power} = {coefficient:e};");
        }
    }
    let integers = [
        ("SERIAL_GROUP", kernel::SERIAL_GROUP),
        ("COOPERATIVE_GROUP", kernel::COOPERATIVE_GROUP),
        ("HISTORY_GROUP", kernel::HISTORY_GROUP),
        ("HELPER_GROUP", kernel::HELPER_GROUP),
        ("GROUPS_PER_ROW", kernel::GROUPS_PER_ROW as usize),
        ("MOST_PASSES", work::MOST_PASSES),
        ("MAX_LAYERS", Instance::MAX_LAYERS),
        ("LAST_LEVEL", Rig::MAX_LEVELS - 1),
        ("LEVEL_SHIFT", work::LEVEL_SHIFT as usize),
        ("UNDER_LEVEL", (1 << work::LEVEL_SHIFT) - 1),
        ("LEAST_ROTATION_EXPONENT", CompactJoint::ROTATION_EXPONENTS[0] as usize),
        ("MOST_ROTATION_EXPONENT", CompactJoint::ROTATION_EXPONENTS[1] as usize),
        ("LEAST_TRANSLATION_EXPONENT", CompactJoint::TRANSLATION_EXPONENTS[0] as usize),
        ("MOST_TRANSLATION_EXPONENT", CompactJoint::TRANSLATION_EXPONENTS[1] as usize),
        ("TRANSLATION_SHIFT", CompactJoint::TRANSLATION_SHIFT as usize),
        ("ROTATION_SHIFT", CompactJoint::ROTATION_SHIFT as usize),
        ("MIRRORED", CompactJoint::MIRRORED as usize),
        ("STACK_SLOTS", layout::STACK_SLOTS),
        ("HALF_BITS", layout::HALF_BITS as usize),
        ("HALF_MASK", layout::HALF_MASK as usize),
        ("SLOT_BITS", layout::SLOT_BITS as usize),
        ("SLOT_MASK", layout::SLOT_MASK as usize),
        ("NO_LINK", layout::NO_LINK as usize),
        ("SOURCE_REST", layout::source::REST as usize),
        ("SOURCE_CONSTANT", layout::source::CONSTANT as usize),
        ("FIRST_TIMELINE", layout::source::FIRST_TIMELINE as usize),
        ("PAGED", node_table::PAGED as usize),
        ("PAGE_WORDS", node_table::PAGE_WORDS),
        ("NARROW", node_table::NARROW as usize),
        ("NARROW_BITS", node_table::NARROW_BITS as usize),
        ("NARROW_COLUMN_BITS", node_table::NARROW_COLUMN_BITS as usize),
        ("NARROW_COLUMNS", node_table::NARROW_COLUMNS as usize),
        ("NARROW_SOURCES", node_table::NARROW_SOURCES as usize),
        ("FIRST_KEYS", node_table::FIRST_KEYS as usize),
        ("SEGMENT_INTERVALS", SEGMENT_INTERVALS),
        ("WIDTH_BITS", Axis::WIDTH_BITS as usize),
        ("REACH_BITS", Axis::REACH_BITS as usize),
        ("WIDTH_MASK", bit_rows::WIDTH_MASK as usize),
        ("START_SHIFT", bit_rows::START_SHIFT as usize),
        ("NUMBER_SHIFT", bit_rows::NUMBER_SHIFT as usize),
        ("REACH_MASK", bit_rows::REACH_MASK as usize),
        ("SCALE_BITS", bit_rows::SCALE_BITS as usize),
        ("RIG_WORDS", words::<RigHeader>()),
        ("CLIP_WORDS", words::<ClipHeader>()),
        ("JOINT_WORDS", words::<JointEntry>()),
        ("TIMELINE_WORDS", words::<Timeline>()),
        ("GOAL_COUNT_BITS", Instance::GOAL_COUNT_BITS as usize),
        ("MOST_GOALS", MOST_GOALS),
        ("EFFECTORS_WORDS", words::<EffectorsHeader>()),
        ("EDITS", EDITS),
        ("SHIFT_EDIT", SHIFT_EDIT as usize),
        ("FIRST_TURN", FIRST_TURN as usize),
        ("CELL_WIDTH", Cell::WIDTH as usize),
        ("CELL_ROTATION", Cell::ROTATION as usize),
        ("CELL_PROPERTY", Cell::PROPERTY as usize),
    ];
    declare_integers(&mut source, &integers);
    source
}

fn declare_solving_constants(source: &mut String) {
    let integers = [
        ("MAX_EFFECTORS", Rig::MAX_EFFECTORS),
        ("ENTRY_WORDS", words::<EffectorEntry>()),
        ("LARGEST_BITS", solving::LARGEST.to_bits() as usize),
        ("GOAL_KIND_MASK", Goal::KIND_MASK as usize),
        ("IN_MODEL_SPACE", Goal::IN_MODEL_SPACE as usize),
        ("GOAL_INDEX_SHIFT", Goal::INDEX_SHIFT as usize),
        ("STEP_WORDS", words::<PathStep>()),
        ("LAST_ROLE", LAST_ROLE as usize),
        ("LOOK_GOAL", kind::LOOK as usize),
        ("REACH_GOAL", kind::REACH as usize),
        ("GROUND_GOAL", kind::GROUND as usize),
        ("POSE_GOAL", kind::POSE as usize),
    ];
    declare_integers(source, &integers);
    let floats = [
        ("LARGEST", solving::LARGEST),
        ("SHORTEST", solving::SHORTEST),
        ("STRAIGHT", solving::STRAIGHT),
        ("MEANT", solving::MEANT),
        ("GOING_OVER", solving::GOING_OVER),
        ("SHORT_BONE", solving::SHORT_BONE),
        ("NEAR_THE_PIVOT", solving::NEAR_THE_PIVOT),
        ("NEAREST_FOOT", solving::NEAREST_FOOT),
        ("SHORT_OF_FOLDED", solving::SHORT_OF_FOLDED),
        ("AWAY_FROM_HOME", solving::AWAY_FROM_HOME),
        ("STEEP", solving::STEEP),
        ("STEEPEST", solving::STEEPEST),
    ];
    for (name, value) in floats {
        let _ = writeln!(source, "const {name} = {value:e}f;");
    }
}

fn declare_integers(source: &mut String, constants: &[(&str, usize)]) {
    for (name, value) in constants {
        let _ = writeln!(source, "const {name} = {value}u;");
    }
}

fn declare_flags(source: &mut String, constants: &[(&str, bool)]) {
    for (name, value) in constants {
        let _ = writeln!(source, "const {name} = {value};");
    }
}
