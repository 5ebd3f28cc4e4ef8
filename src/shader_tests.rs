//! Checks of the shaders that need no GPU.

use std::mem::offset_of;

use crate::bank::layout::{Cell, ClipHeader, RigHeader, Timeline};
use crate::gpu::source::{self, Kernel, Needs};
use crate::gpu::{DeviceLimits, Directory, DispatchRequest, Page, Plan, PlanRequest, Resource, Resources, Shape};
use crate::playback::state::{self, State};
use crate::{Bounds, Instance, Layer, Output, SlotSize, Transform, wgsl};

const DEFAULT_LIMITS: DeviceLimits = DeviceLimits { binding_bytes: 128 << 20, storage_buffers: 8, is_software: false };

fn validate(source: &str) -> naga::Module {
    let module =
        naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::empty())
        .validate(&module)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    module
}

fn assert_within_default_limits(module: &naga::Module) {
    let globals = || module.global_variables.iter().map(|(_, global)| global);
    let storage = globals().filter(|global| matches!(global.space, naga::AddressSpace::Storage { .. })).count();
    assert!(storage <= 8, "{storage} storage buffers");
    let shared = globals().filter(|global| global.space == naga::AddressSpace::WorkGroup);
    let bytes: u32 =
        shared.map(|global| module.types[global.ty].inner.size(module.to_ctx()).next_multiple_of(16)).sum();
    assert!(bytes <= 16_384, "{bytes} bytes of workgroup memory");
}

#[test]
fn every_kernel_is_valid_and_within_default_limits() {
    use Resource::{GivenPoses, Instances, Layers, Out, Placements, Visible};
    let slot = SlotSize { nodes: 55, joints: 53, sockets: 2, weights: 3, properties: 5 };
    let inputs: [&[Resource]; 3] = [
        &[Instances],
        &[Instances, Layers, Visible, Placements],
        &[Instances, Layers, Visible, Placements, GivenPoses],
    ];
    let mut kernels = std::collections::HashSet::new();
    for (inputs, &shape) in inputs.iter().flat_map(|inputs| Shape::ALL.iter().map(move |shape| (inputs, shape))) {
        for previous in [Output::PreviousPalette, Output::PreviousPalette4x4] {
            let resources = inputs.iter().copied().chain(Output::STATELESS.map(Out)).chain([Out(previous)]).collect();
            let request = PlanRequest { capacity: 100, slot, resources, shape: Some(shape), page_limit: usize::MAX };
            kernels.extend(
                Plan::new(&request, DEFAULT_LIMITS).unwrap().passes.iter().map(|pass| (pass.kernel, pass.resources)),
            );
        }
    }
    assert!(kernels.len() > 20);
    for (kernel, resources) in kernels {
        for needs in [Needs { splines: false, timelines: 1 }, Needs { splines: true, timelines: 3 }] {
            assert_within_default_limits(&validate(&source::kernel(kernel, resources, needs)));
        }
    }
    for source in [&source::probe(), source::DISPATCH, &state::source(false), &state::source(true)] {
        assert_within_default_limits(&validate(source));
    }
}

#[test]
fn exported_wgsl_is_valid_and_binds_nothing() {
    for source in [wgsl::RECORDS, wgsl::SKINNING] {
        assert!(validate(source).global_variables.is_empty());
    }
}

/// Asserts that a WGSL struct has the size of a Rust one, and exactly these members at the same offsets.
macro_rules! assert_twin {
    ($module:expr, $name:literal, $rust:ty: $($field:ident),+) => {{
        let module = &$module;
        let (_, ty) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some($name)).expect($name);
        let naga::TypeInner::Struct { members, span } = &ty.inner else { panic!("{} is no struct", $name) };
        let wgsl: Vec<_> = members.iter().map(|member| (member.name.clone().unwrap(), member.offset as usize)).collect();
        assert_eq!(wgsl, [$((stringify!($field).to_owned(), offset_of!($rust, $field))),+], $name);
        assert_eq!(*span as usize, size_of::<$rust>(), $name);
    }};
}

#[test]
fn shared_structs_match_their_rust_twins() {
    let resources: Resources = [Resource::Instances, Resource::Occupants].into_iter().collect();
    let module = validate(&source::kernel(Kernel::HistoryAfter, resources, Needs { splines: true, timelines: 3 }));
    assert_twin!(module, "ThrongInstance", Instance:
        rig, clip, time, first_layer, layer_count, generation, level_of_detail, reserved);
    assert_twin!(module, "InstanceBits", Instance:
        rig, clip, time, first_layer, layer_count, generation, level_of_detail, reserved);
    assert_twin!(module, "ThrongLayer", Layer: clip, time, weight, mask, mode, reserved);
    assert_twin!(module, "LayerBits", Layer: clip, time, weight, mask, mode, reserved);
    assert_twin!(module, "ThrongTransform", Transform: translation, rotation, scale);
    assert_twin!(module, "ThrongBounds", Bounds: min, max);
    assert_twin!(module, "Directory", Directory:
        start, rig_count, clips, clip_count, masks, mask_count, hierarchy_rounds, unused);
    assert_twin!(module, "RigHeader", RigHeader: node_count, joint_count, socket_count, weight_count, property_count,
        nodes, rest, joints, boxes, rest_channels, cells, cell_count);
    assert_twin!(module, "ClipHeader", ClipHeader:
        rig, channels, defaults, constants, timelines, timeline_count, cells, cell_count);
    assert_twin!(module, "Timeline", Timeline: keys, key_count, rows, stride, tangents, start, rate, unused);
    assert_twin!(module, "Cell", Cell: offset, form, position, rest);
    assert_twin!(module, "Page", Page: first_instance, end_instance, nodes, joints, sockets, weights, properties,
        joint_room, socket_room, weight_room, property_room, layer_capacity, lanes, instances_per_group, unused);
    assert_twin!(validate(&state::source(false)), "State", State: offset, epoch, rate, fade_start, fade_duration, clip,
        start, end, legs, flags, mask, weight, fade_from, fade_to, rig, generation, leaf_count, block, destination);
    let (_, occupant) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("Occupant")).unwrap();
    assert_eq!(occupant.inner.size(module.to_ctx()) as usize, Resource::OCCUPANT_SIZE);
    assert_twin!(validate(source::DISPATCH), "Request", DispatchRequest:
        word, capacity, kernels, groups_per_row, instances_per_group);
}
