//! Having ufbx load a file, within our limits.

use ufbx::{AllocatorOpts, ErrorType, Scene, SceneRoot, SpaceConversion};

use crate::Error;
use crate::error::{Result, ensure, error};
use crate::import::limits::Budget;

/// Arrays are deflated and curves are resampled, so a small file could ask for all that the limits allow. ufbx may keep
/// this much for any file, and this much more for each of its bytes.
const BYTES_FOR_ANY_FILE: usize = 32 << 20;
const BYTES_PER_FILE_BYTE: usize = 256;

/// The memory that ufbx may still take for its results. It checks before each allocation.
pub(super) struct Allowance {
    whole: usize,
    left: usize,
}

impl Allowance {
    pub fn new(bytes: &[u8], budget: &Budget) -> Self {
        let in_proportion = bytes.len().saturating_mul(BYTES_PER_FILE_BYTE).saturating_add(BYTES_FOR_ANY_FILE);
        let whole = in_proportion.min(budget.limits.decoded_bytes);
        Self { whole, left: whole }
    }

    pub fn allocator(&self) -> AllocatorOpts {
        // To ufbx, 0 is no limit.
        AllocatorOpts { memory_limit: self.left.max(1), ..AllocatorOpts::default() }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.left = self.left.checked_sub(bytes).ok_or_else(|| self.exceeded())?;
        Ok(())
    }

    fn exceeded(&self) -> Error {
        error!(Limit, "it decodes to more than {} bytes, which is the limit for an FBX file of its size", self.whole)
    }

    /// One of ufbx's errors as ours.
    pub fn error(&self, cause: &ufbx::Error) -> Error {
        match cause.type_ {
            ErrorType::MemoryLimit | ErrorType::OutOfMemory => self.exceeded(),
            ErrorType::TruncatedFile => error!(Invalid, "the file is cut short"),
            ErrorType::Unknown => error!(Invalid, "it is FBX, but damaged or cut short"),
            _ => error!(Invalid, "it is FBX that cannot be read: {} {:?}", cause.description, cause.info()),
        }
    }
}

/// The scene in metres with +Y up, and with transforms that each node inherits whole from its parent.
///
/// Lengths are converted where they stand, so that no node is left with a scale of 0.01. But some exporters, Blender
/// among them, keep metres under top nodes that they scale by 100. There it is that scale which is taken away.
pub(super) fn load(bytes: &[u8], images: bool, memory: &mut Allowance, budget: &mut Budget) -> Result<SceneRoot> {
    let mut scene = load_as(SpaceConversion::ModifyGeometry, bytes, images, memory, budget)?;
    if has_units_in_its_top_nodes(&scene) {
        drop(scene);
        scene = load_as(SpaceConversion::AdjustTransforms, bytes, images, memory, budget)?;
    }
    let unit = scene.settings.unit_meters;
    ensure!(unit.is_normal() && unit > 0.0, Invalid, "its unit is {unit} metres");
    memory.spend(scene.metadata.result_memory_used)?;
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

fn load_as(
    space_conversion: SpaceConversion,
    bytes: &[u8],
    images: bool,
    memory: &Allowance,
    budget: &Budget,
) -> Result<SceneRoot> {
    let depth = budget.limits.depth;
    let options = ufbx::LoadOpts {
        temp_allocator: memory.allocator(),
        result_allocator: memory.allocator(),
        file_format: ufbx::FileFormat::Fbx,
        ignore_embedded: !images,
        clean_skin_weights: true,
        use_blender_pbr_material: true,
        node_depth_limit: u32::try_from(depth).unwrap_or(u32::MAX),
        // The fallback adds nodes for some takes, so that a character and its clips' files would have unlike skeletons.
        inherit_mode_handling: ufbx::InheritModeHandling::CompensateNoFallback,
        space_conversion,
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: 1.0,
        // A left-handed file is mirrored, so that no node needs a negative scale.
        handedness_conversion_axis: ufbx::MirrorAxis::X,
        ..Default::default()
    };
    ufbx::load_memory(bytes, options).map_err(|cause| match cause.type_ {
        ErrorType::NodeDepthLimit => error!(Limit, "a node is more than {depth} deep, which is the limit"),
        _ => memory.error(&cause),
    })
}

/// What ufbx mended, and what the file has that is not read.
pub(super) fn warnings(scene: &Scene) -> Vec<String> {
    let mended = scene.metadata.warnings.iter().map(|warning| format!("it is irregular: {:?}", warning.description));
    let mut warnings = Vec::from_iter(std::collections::BTreeSet::from_iter(mended));
    let goes_on = |ends: &ufbx::Extrapolation| ends.mode != ufbx::ExtrapolationMode::Constant;
    if scene.anim_curves.iter().any(|curve| goes_on(&curve.pre_extrapolation) || goes_on(&curve.post_extrapolation)) {
        warnings.push("some curves repeat or go on past their keys, and are held there; bake them on export".into());
    }
    if scene.constraints.iter().any(|constraint| constraint.active) {
        warnings.push("its constraints are not applied; bake them on export".into());
    }
    warnings
}
