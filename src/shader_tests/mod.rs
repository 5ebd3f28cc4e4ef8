//! Checks of the shaders that need no GPU.

#[cfg(feature = "import")]
mod capture;
mod variants;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::mem::offset_of;
use std::path::Path;

use self::variants::{FEWEST_NEEDS, HARDWARE, MOST_NEEDS, request, variants_of};
use crate::bank::layout::{Cell, ClipHeader, RigHeader, Timeline};
use crate::bank::scan::ScanEntry;
use crate::gpu::kernel::{History, Kernel, Variant};
use crate::gpu::plan::{DeviceLimits, Page, Plan, PlanRequest};
use crate::gpu::states::State;
use crate::gpu::tiling::Tiling;
use crate::gpu::work::{Span, VisibleRequest, Work};
use crate::gpu::{Directory, Occupant, Resource, Shape, source};
use crate::{Bounds, Goal, Instance, Layer, Output, Transform, wgsl};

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
    use Resource::{GivenPoses, Goals, Layers, Placements, Visible};
    let inputs: [&[Resource]; 3] =
        [&[], &[Layers, Visible, Placements, Goals], &[Layers, Visible, Placements, GivenPoses]];
    let (kernels, mut requests) = ([Shape::Cooperative, Shape::Serial, Shape::Tiled], Vec::new());
    for (inputs, &shape) in inputs.iter().flat_map(|inputs| kernels.iter().map(move |shape| (inputs, shape))) {
        for previous in [Output::PreviousPalette, Output::PreviousPalette4x4, Output::PreviousCompactPalette] {
            requests.push(request(
                55,
                shape,
                inputs,
                &Vec::from_iter(Output::stateless().chain([previous, Output::PreviousSockets])),
            ));
        }
    }
    for lanes in Tiling::lane_counts() {
        for &shape in [Shape::Tiled].iter().chain(Shape::RIVALS) {
            requests.extend([&[][..], &[Layers]].map(|inputs| request(lanes, shape, inputs, &[Output::Bounds])));
        }
    }
    let with_needs = |request| [FEWEST_NEEDS, MOST_NEEDS].map(|needs| variants_of(request, HARDWARE, needs)).concat();
    let kernels: HashSet<_> = requests.iter().flat_map(with_needs).collect();
    assert!(kernels.len() > 80);
    for source in
        kernels.into_iter().map(source::kernel).chain(variants::helpers().into_iter().map(|(_, source)| source))
    {
        assert_within_default_limits(&validate(&source));
    }
}

#[test]
fn the_listed_variants_have_every_shader_file_and_every_switch_both_ways() {
    let all = variants::all();
    all.iter().for_each(|(_, source)| drop(validate(source)));
    let mut folders = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders")];
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else {
                let text = std::fs::read_to_string(&path).unwrap();
                assert!(all.iter().any(|(_, source)| source.contains(&text)), "{} is in no variant", path.display());
            }
        }
    }

    // A compiler drops a branch whose switch is off, so each kernel must meet both settings of those that it reads.
    let mut settings: BTreeMap<(String, String), BTreeSet<bool>> = BTreeMap::new();
    for variant in variants::job_kernels() {
        let source = source::kernel(variant);
        for (name, value) in source.lines().filter_map(|line| line.strip_prefix("const HAS_")?.split_once(" = ")) {
            let switch = format!("HAS_{name}");
            let words = source.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            if words.filter(|&word| word == switch).count() > 1 {
                settings.entry((variants::kernel_name(variant), switch)).or_default().insert(value == "true;");
            }
        }
    }
    assert!(settings.len() > 40);
    // The kernel that follows always has a sorted list, and uses little of outputs.wgsl.
    let is_fixed = |switch: &str| ["HAS_VISIBLE", "HAS_MODEL", "HAS_COMPACT_PALETTE"].contains(&switch);
    settings.retain(|(kernel, switch), _| !(kernel == "follow" && is_fixed(switch)));
    // These kernels work on whole rigs.
    settings.retain(|(kernel, switch), _| {
        switch != "HAS_LEVELS" || !["solve", "cells", "catchup", "arrivals"].contains(&&kernel[..])
    });
    // Only transforms are compressed.
    settings.retain(|(kernel, switch), _| {
        switch != "HAS_COMPRESSED" || ["solve", "serial", "cooperative", "tiled"].contains(&&kernel[..])
    });
    // This one goes by the kernel.
    settings.retain(|(_, switch), _| switch != "HAS_PAGED_TABLES");
    settings.retain(|_, seen| seen.len() < 2);
    assert!(settings.is_empty(), "{settings:?}");
}

#[test]
fn hardware_gets_the_tiled_shape_where_it_fits_and_software_the_serial() {
    let default = |nodes, is_software| {
        let request =
            PlanRequest { shape: None, ..request(nodes, Shape::Serial, &[Resource::Layers], &[Output::Palette]) };
        Plan::new(&request, DeviceLimits { is_software, ..HARDWARE }).unwrap().shape
    };
    assert_eq!([1, 256, 257].map(|nodes| default(nodes, false)), [Shape::Tiled, Shape::Tiled, Shape::Cooperative]);
    assert_eq!([80, 81].map(|nodes| default(nodes, true)), [Shape::Serial, Shape::Cooperative]);
}

#[test]
fn a_direct_dispatch_covers_every_count_and_only_large_work_from_the_gpu_is_indirect() {
    let plan = |capacity, inputs: &[Resource]| {
        Plan::new(&PlanRequest { capacity, ..request(55, Shape::Tiled, inputs, &[Output::Bounds]) }, HARDWARE).unwrap()
    };
    for capacity in [1, 4095, 8191, 8192, 10_000, 70_000, 1_000_000] {
        let plan = plan(capacity, &[]);
        let [width, height] = plan.direct_dispatch(&plan.passes[0], capacity).unwrap();
        for count in (0..=capacity.min(70_000)).chain([capacity]) {
            let [x, y, ..] = plan.arguments(0, count).dispatches[0];
            assert!(x <= width && y <= height, "{count} of {capacity}");
        }
    }
    let listed = plan(1_000_000, &[Resource::Visible]);
    let is_direct = |entries| listed.direct_dispatch(&listed.passes[0], entries).is_some();
    assert_eq!([10_000, 1_000_000].map(is_direct), [true, false]);
}

#[test]
fn tiles_grow_with_the_count_and_always_cover_it() {
    let request = PlanRequest { capacity: 1_000_000, ..request(55, Shape::Tiled, &[], &[Output::Bounds]) };
    let plan = Plan::new(&request, HARDWARE).unwrap();
    for (count, tile) in [(1usize, 1), (1000, 1), (10_000, 2), (40_000, 9), (1_000_000, 32)] {
        let [x, y, ..] = plan.arguments(0, count).dispatches[0].map(|groups| groups as usize);
        assert_eq!((x, y), (count.div_ceil(tile).min(4096), count.div_ceil(tile).div_ceil(4096)), "{count}");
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
    let resources = [Resource::Instances, Resource::Occupants].into_iter().collect();
    let module = validate(&source::kernel(Variant::new(Kernel::Arrivals(History::Copied), resources, MOST_NEEDS)));
    assert_twin!(module, "ThrongInstance", Instance:
        rig, clip, time, first_layer, layer_count, generation, level_of_detail, goals);
    assert_twin!(module, "InstanceBits", Instance:
        rig, clip, time, first_layer, layer_count, generation, level_of_detail, goals);
    assert_twin!(module, "ThrongLayer", Layer: clip, time, weight, mask, mode, later_weight);
    assert_twin!(module, "LayerBits", Layer: clip, time, weight, mask, mode, later_weight);
    assert_twin!(module, "ThrongTransform", Transform: translation, rotation, scale);
    assert_twin!(module, "ThrongBounds", Bounds: min, max);
    assert_twin!(module, "Directory", Directory:
        start, rig_count, clips, clip_count, masks, mask_count, hierarchy_rounds, unused);
    assert_twin!(module, "RigHeader", RigHeader: node_count, joint_count, socket_count, weight_count, property_count,
        nodes, rest, joints, boxes, blank, cells, cell_count, scan, leading_joints, levels, effectors);
    assert_twin!(module, "ThrongGoal", Goal: point, weight, normal, header);
    assert_twin!(module, "GoalBits", Goal: point, weight, normal, header);
    assert_twin!(module, "ScanEntry", ScanEntry: sources, read_in, joint);
    assert_twin!(module, "ClipHeader", ClipHeader:
        rig, channels, defaults, constants, timelines, timeline_count, cells, cell_count);
    assert_twin!(module, "Timeline", Timeline: keys, key_count, rows, stride, tangents, start, rate, segments);
    assert_twin!(module, "Cell", Cell: offset, form, position, rest);
    assert_twin!(module, "Page", Page: first_instance, end_instance, nodes, joints, sockets, weights, properties,
        joint_room, socket_room, weight_room, layer_capacity, lanes, side_by_side, side, is_sorted, unused, periods);
    assert_twin!(module, "Work", Work: count, first_entry, turns, unused);
    assert_twin!(validate(&source::clock()), "State", State: offset, epoch, rate, fade_start, fade_duration, clip,
        start, end, legs, flags, mask, weights, fade_from, fade_to, rig, generation, run, destination);
    assert_twin!(module, "Occupant", Occupant: rig, generation, ahead, level, frames_left);
    assert_twin!(validate(&source::visible()), "Request", VisibleRequest: count_at, list_capacity, instance_capacity,
        instances_per_page, bucket_count, argument_words, pass_count, buckets_per_page, has_list, has_levels, known_rigs,
        idle_bucket, bucket_of_level, periods, instances_per_iteration, passes);
    assert_twin!(validate(&source::carry()), "Span", Span:
        source_start, source_slot, destination_start, destination_slot, copied, total, unused);
}
