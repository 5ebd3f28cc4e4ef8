//! A list of shaders that between them have every line of WGSL, with each switch both on and off.

use crate::gpu::kernel::{History, Needs, Variant};
use crate::gpu::plan::{DeviceLimits, Plan, PlanRequest};
use crate::gpu::{Resource, Shape, source};
use crate::{Output, SlotSize, wgsl};

/// A GPU with WebGPU's default limits.
pub const HARDWARE: DeviceLimits = DeviceLimits { binding_bytes: 128 << 20, storage_buffers: 8, is_software: false };

pub const FEWEST_NEEDS: Needs =
    Needs { splines: false, compressed: false, timelines: 1, rounds: 4, shared_nodes: false, levels: false };
pub const MOST_NEEDS: Needs =
    Needs { splines: true, compressed: true, timelines: 3, rounds: 8, shared_nodes: true, levels: true };

pub fn request(nodes: usize, shape: Shape, inputs: &[Resource], outputs: &[Output]) -> PlanRequest {
    let mut request = PlanRequest::new(100, SlotSize { nodes, joints: nodes, sockets: 2, weights: 3, properties: 5 });
    request.shape = Some(shape);
    for resource in inputs.iter().copied().chain(outputs.iter().copied().map(Resource::Out)) {
        request.resources.insert(resource);
    }
    request
}

pub fn variants_of(request: &PlanRequest, limits: DeviceLimits, needs: Needs) -> Vec<Variant> {
    let plan = Plan::new(request, limits).unwrap();
    plan.passes.iter().map(|pass| Variant::new(pass.kernel, pass.resources, needs)).collect()
}

/// The forms of the kernels that run over a job's pages.
pub fn job_kernels() -> Vec<Variant> {
    use Resource::{GivenPoses, Goals, Layers, Placements, Visible};
    let roomy = DeviceLimits { storage_buffers: 16, ..HARDWARE };
    let mut jobs = Vec::new();
    for shape in [Shape::Cooperative, Shape::Serial, Shape::Tiled] {
        jobs.push((request(55, shape, &[], &[Output::Palette]), FEWEST_NEEDS));
        jobs.push((request(55, shape, &[Layers], &[Output::Palette]), FEWEST_NEEDS));
        jobs.push((
            request(67, shape, &[Layers, Visible, Placements, Goals], &Vec::from_iter(Output::stateless())),
            MOST_NEEDS,
        ));
        jobs.push((request(200, shape, &[GivenPoses], &[Output::Bounds]), MOST_NEEDS));
        jobs.push((request(5, shape, &[], &[Output::Local, Output::Weights]), MOST_NEEDS));
    }
    for needs in [FEWEST_NEEDS, MOST_NEEDS] {
        let placed = request(55, Shape::Serial, &[Placements], &Vec::from_iter(Output::stateless()));
        jobs.push((PlanRequest { periods: [1, 2, 3, 4], ..placed }, needs));
    }
    jobs.push((request(55, Shape::Tiled, &[Goals], &[Output::Palette]), FEWEST_NEEDS));
    jobs.push((request(5, Shape::Serial, &[], &[Output::Properties]), FEWEST_NEEDS));
    let histories = [
        (History::Copied, &[][..], [Output::Palette, Output::PreviousPalette]),
        (History::Swapped, &[Visible], [Output::Palette4x4, Output::PreviousPalette4x4]),
        (History::Copied, &[], [Output::CompactPalette, Output::PreviousCompactPalette]),
        (History::Swapped, &[], [Output::Sockets, Output::PreviousSockets]),
    ];
    for (history, inputs, outputs) in histories {
        jobs.push((PlanRequest { history, ..request(55, Shape::Tiled, inputs, &outputs) }, FEWEST_NEEDS));
    }

    let mut variants = Vec::new();
    for variant in jobs.iter().flat_map(|(request, needs)| variants_of(request, roomy, *needs)) {
        if !variants.contains(&variant) {
            variants.push(variant);
        }
    }
    variants
}

/// The library's other kernels, by name.
pub fn helpers() -> Vec<(&'static str, String)> {
    vec![
        ("visible", source::visible()),
        ("tally", source::tally()),
        ("draw-list", source::draw_list()),
        ("views", source::views()),
        ("carry", source::carry()),
        ("probe", source::probe()),
        ("clock", source::clock()),
        ("scatter", source::scatter()),
        ("place", source::place()),
        ("erase", source::erase()),
    ]
}

/// Every shader with a name for its file: the library's, the viewer's and the benchmark's.
pub fn all() -> Vec<(String, String)> {
    let sizes = "const NODES = 55u; const JOINTS = 53u; const LAYERS = 2u;\n";
    let programs = [
        ("view-draw", [wgsl::SKINNING, include_str!("../../shaders/viewer/draw.wgsl")].concat()),
        ("bench-baseline", [sizes, include_str!("../../shaders/bench/baseline.wgsl")].concat()),
        ("bench-floor", include_str!("../../shaders/bench/floor.wgsl").into()),
    ];
    let mut all: Vec<_> = helpers().into_iter().chain(programs).map(|(name, source)| (name.into(), source)).collect();
    for (number, variant) in job_kernels().into_iter().enumerate() {
        all.push((format!("{}-{number}", kernel_name(variant)), source::kernel(variant)));
    }
    all
}

pub fn kernel_name(variant: Variant) -> String {
    format!("{:?}", variant.kernel).chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}
