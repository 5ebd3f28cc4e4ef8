//! Having ufbx load a file, within our limits.

use std::collections::BTreeSet;

use ufbx::{AllocatorOpts, ErrorType, Scene, SceneRoot, SpaceConversion};

use crate::budget::Budget;
use crate::error::{Result, ensure, error};
use crate::{Error, Warning, WarningKind};

/// Holds ufbx to what is left of the budget.
pub(super) fn allocator(budget: &Budget) -> AllocatorOpts {
    // To ufbx, 0 is no limit.
    AllocatorOpts { memory_limit: budget.left_for_ufbx().max(1), ..AllocatorOpts::default() }
}

/// One of ufbx's errors as ours.
pub(super) fn error_of(cause: &ufbx::Error, budget: &Budget) -> Error {
    match cause.type_ {
        ErrorType::MemoryLimit | ErrorType::OutOfMemory => budget.ufbx_exceeded(),
        ErrorType::NodeDepthLimit => {
            error!(Limit, "a node is more than {} deep, which is the limit", budget.limits.depth)
        }
        ErrorType::TruncatedFile => error!(Damaged, "the file is cut short"),
        ErrorType::Unknown => error!(Damaged, "it is FBX, but damaged or cut short"),
        ErrorType::UnsupportedVersion | ErrorType::FeatureDisabled => {
            error!(Unsupported, "it is FBX that cannot be read: {} {:?}", cause.description, cause.info())
        }
        _ => error!(Damaged, "it is FBX that cannot be read: {} {:?}", cause.description, cause.info()),
    }
}

/// The scene in metres with +Y up, and with transforms that each node inherits whole from its parent.
///
/// Lengths are converted where they stand, so that no node is left with a scale of 0.01. But some exporters, Blender
/// among them, keep metres under top nodes that they scale by 100. There it is that scale which is taken away.
pub(super) fn load(bytes: &[u8], images: bool, budget: &mut Budget) -> Result<SceneRoot> {
    let mut scene = load_as(SpaceConversion::ModifyGeometry, bytes, images, budget)?;
    if has_units_in_its_top_nodes(&scene) {
        drop(scene);
        scene = load_as(SpaceConversion::AdjustTransforms, bytes, images, budget)?;
    }
    let unit = scene.settings.unit_meters;
    ensure!(unit.is_normal() && unit > 0.0, OutOfRange, "its unit is {unit} metres");
    budget.ufbx(scene.metadata.result_memory_used)?;
    budget.decode(scene.metadata.result_memory_used, 1)?;
    Ok(scene)
}

/// It goes by the top node with the most under it, since a floor or a prop may have any scale.
fn has_units_in_its_top_nodes(scene: &Scene) -> bool {
    let is_one = |number: f64| (number - 1.0).abs() < 1e-3;
    let unit = scene.settings.unit_meters;
    let main = scene.root_node.children.iter().max_by_key(|top| size_of_tree(top));
    let scale = main.map(|node| node.local_transform.scale);
    !is_one(unit)
        && scale.is_some_and(|scale| [scale.x, scale.y, scale.z].into_iter().all(|along| is_one(along * unit)))
}

fn size_of_tree(top: &ufbx::Node) -> usize {
    let (mut pending, mut size) = (vec![top], 0);
    while let Some(node) = pending.pop() {
        pending.extend(node.children.iter().map(|child| &**child));
        size += 1;
    }
    size
}

fn load_as(space_conversion: SpaceConversion, bytes: &[u8], images: bool, budget: &Budget) -> Result<SceneRoot> {
    let options = ufbx::LoadOpts {
        temp_allocator: allocator(budget),
        result_allocator: allocator(budget),
        file_format: ufbx::FileFormat::Fbx,
        ignore_embedded: !images,
        clean_skin_weights: true,
        use_blender_pbr_material: true,
        node_depth_limit: u32::try_from(budget.limits.depth).unwrap_or(u32::MAX),
        inherit_mode_handling: ufbx::InheritModeHandling::Compensate,
        space_conversion,
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: 1.0,
        // A left-handed file is mirrored, so that no node needs a negative scale.
        handedness_conversion_axis: ufbx::MirrorAxis::X,
        ..Default::default()
    };
    ufbx::load_memory(bytes, options).map_err(|cause| error_of(&cause, budget))
}

/// What ufbx mended, and what the file has that is not read.
pub(super) fn warnings(scene: &Scene) -> Vec<Warning> {
    let mended = scene.metadata.warnings.iter().map(|warning| format!("it is irregular: {:?}", warning.description));
    let mut warnings = Vec::new();
    for cause in BTreeSet::from_iter(mended) {
        warnings.push(Warning::new(WarningKind::Guessed, cause));
    }
    if scene.constraints.iter().any(|constraint| constraint.active) {
        warnings.push(Warning::new(WarningKind::Skipped, "its constraints are not applied; bake them on export"));
    }
    warnings
}
