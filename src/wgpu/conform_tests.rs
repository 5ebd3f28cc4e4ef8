//! Conformance on the GPU, with the shaders watched or changed on their way to the compiler.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::Headless;
use crate::conformance::Suite;
use crate::gpu::Shape;

/// A device on which a case needs one pose kernel, or nothing if the user opted out by name.
fn gpu() -> Option<Headless> {
    let open = || Headless::with_adapter_limits().expect("an adapter, or THRONG_SKIP_GPU_TESTS=1");
    std::env::var_os("THRONG_SKIP_GPU_TESTS").is_none().then(open)
}

/// The kernel that a source is of, and the part of it in which that kernel reads switches.
fn kernel_of(source: &str) -> Option<(&'static str, &str)> {
    let poses = [
        include_str!("../../shaders/library/pose_serial.wgsl"),
        include_str!("../../shaders/library/pose_cooperative.wgsl"),
        include_str!("../../shaders/library/pose_tiled.wgsl"),
    ];
    if poses.iter().any(|file| source.ends_with(file)) {
        return Some(("pose", &source[source.find(crate::wgsl::RECORDS)?..]));
    }
    let others = [
        ("cells", include_str!("../../shaders/library/cells.wgsl")),
        ("history", include_str!("../../shaders/library/history.wgsl")),
    ];
    others.into_iter().find(|(_, file)| source.ends_with(file))
}

/// A kernel, and a switch that it reads.
type Switch = (&'static str, String);

/// Each switch that a source declares and reads, and whether it is on.
fn switches(source: &str) -> Vec<(Switch, bool)> {
    let Some((kernel, code)) = kernel_of(source) else { return Vec::new() };
    let words: BTreeSet<_> = code.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').collect();
    let declared = |line: &str| {
        let (name, value) = line.strip_prefix("const ")?.strip_suffix(';')?.split_once(" = ")?;
        words.contains(name).then_some(((kernel, name.to_owned()), value.parse().ok()?))
    };
    source.lines().filter_map(declared).collect()
}

/// Runs the quick suite, which must pass, and gives the settings that each switch had.
fn pass_quick_suite(gpu: &Headless) -> BTreeMap<Switch, BTreeSet<bool>> {
    let settings = Arc::new(Mutex::new(BTreeMap::<_, BTreeSet<_>>::new()));
    let seen = settings.clone();
    let watched = gpu.rewriting(move |source| {
        for (switch, is_on) in switches(&source) {
            seen.lock().unwrap().entry(switch).or_default().insert(is_on);
        }
        source
    });
    let outcome = watched.conform(&Suite::quick(200)).unwrap();
    assert!(outcome.passed() && outcome.key_searches > 1000 && outcome.clip_times > 4000, "{outcome}");
    settings.lock().unwrap().clone()
}

fn conforms_with_each_switch_on_and_off(shape: Shape) {
    let Some(gpu) = gpu() else { return };
    let mut settings = pass_quick_suite(&gpu.with_shape(shape));
    assert!(settings.len() > 20, "{settings:?}");
    // This one goes by the shape alone.
    settings.retain(|(_, switch), seen| seen.len() < 2 && switch != "HAS_PAGED_TABLES");
    assert!(settings.is_empty(), "these had only one setting: {settings:?}");
}

#[test]
fn the_serial_shape_conforms_with_each_switch_on_and_off() {
    conforms_with_each_switch_on_and_off(Shape::Serial);
}

#[test]
fn the_cooperative_shape_conforms_with_each_switch_on_and_off() {
    conforms_with_each_switch_on_and_off(Shape::Cooperative);
}

#[test]
fn the_tiled_shape_conforms_with_each_switch_on_and_off() {
    conforms_with_each_switch_on_and_off(Shape::Tiled);
}

#[test]
fn the_tiled_shapes_rivals_conform() {
    let Some(gpu) = gpu() else { return };
    for &shape in Shape::RIVALS {
        let outcome = gpu.with_shape(shape).conform(&Suite::quick(200).only("pool").unwrap()).unwrap();
        assert!(outcome.passed() && outcome.samples > 100_000, "{outcome}");
    }
}

#[test]
#[ignore = "it takes minutes; `scripts/platforms drivers` runs it on wgpu 30, which the binary does not use"]
fn every_case_conforms_in_every_shape() {
    let Some(gpu) = gpu() else { return };
    for &shape in Shape::ALL {
        let outcome = gpu.with_shape(shape).conform(&Suite::generated(200)).unwrap();
        assert!(outcome.passed() && outcome.samples > 10_000_000 && outcome.clip_times > 10_000, "{outcome}");
    }
}

/// The first of the quick suite's cases that fails.
fn first_failure(gpu: &Headless) -> Option<String> {
    let suite = Suite::quick(200);
    let fails = |case: &&str| gpu.conform(&suite.clone().only(case).unwrap()).unwrap().failures > 0;
    suite.names().find(fails).map(str::to_owned)
}

#[test]
#[ignore = "it compiles each kernel again for each switch; `scripts/platforms faults` runs it"]
fn the_quick_suite_catches_the_loss_of_any_switchs_code() {
    let Some(gpu) = gpu() else { return };
    let mut missed = Vec::new();
    for shape in [Shape::Cooperative, Shape::Serial, Shape::Tiled] {
        let gpu = gpu.with_shape(shape);
        for (switch, settings) in pass_quick_suite(&gpu) {
            // Only the pose kernel differs from shape to shape.
            let is_new = switch.0 == "pose" || shape == Shape::Serial;
            if !is_new || !settings.contains(&true) {
                continue;
            }
            let (kernel, name) = switch.clone();
            let faulty = gpu.rewriting(move |source| match kernel_of(&source) {
                Some((own, _)) if own == kernel => {
                    source.replace(&format!(" {name} = true;"), &format!(" {name} = false;"))
                }
                _ => source,
            });
            match first_failure(&faulty) {
                Some(case) => println!("{shape:?} {switch:?}: caught by {case}"),
                None => missed.push((shape, switch)),
            }
        }
    }
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
fn the_quick_suite_catches_a_fault_in_the_search_or_the_clock() {
    let Some(gpu) = gpu() else { return };
    let faults = [
        ("tracks", "keys[timeline.keys + middle] <= time", "keys[timeline.keys + middle] < time", "key index"),
        ("playback-century", "= clip_time(state, now);", "= clip_time(state, now + vec2u(1000u, 0u));", "clip time"),
        ("playback-century", "(3.0 - 2.0 * linear)", "(2.999 - 1.999 * linear)", "weight"),
    ];
    for (case, right, wrong, check) in faults {
        // The pose kernels are left right, to save compiling them.
        let plant =
            move |source: String| if kernel_of(&source).is_none() { source.replace(right, wrong) } else { source };
        let outcome = gpu.rewriting(plant).conform(&Suite::quick(200).only(case).unwrap()).unwrap();
        assert!(!outcome.passed() && outcome.findings[0].check.contains(check), "{outcome}");
    }
}

#[test]
fn the_quick_suite_catches_a_small_fault_in_solving() {
    let Some(gpu) = gpu() else { return };
    let faults = [
        ("part_of(whole, gaze.settings.x)", "part_of(whole, gaze.settings.x + 0.002)"),
        ("dot(offset, way + upper + lower)", "dot(offset, way + upper + lower) * 1.002"),
        ("hips.own.position.y += rise;", "hips.own.position.y += rise * 1.002;"),
    ];
    for (right, wrong) in faults {
        let faulty = gpu.rewriting(move |source: String| source.replace(right, wrong));
        assert!(!faulty.conform(&Suite::quick(200).only("goals-mirrored").unwrap()).unwrap().passed(), "{wrong}");
    }
}

/// Moves the result of every function that WGSL lets a GPU approximate by this many units in the last place.
fn roughened<const UNITS: i32>(source: String) -> String {
    let rough = format!(
        "fn rough(x: f32) -> f32 {{ return bitcast<f32>(bitcast<i32>(x) + {UNITS}); }}
        fn rough_inverse_root(x: f32) -> f32 {{ return rough(inverseSqrt(x)); }}
        fn rough_unit(q: vec4f) -> vec4f {{ return q * rough_inverse_root(dot(q, q)); }}"
    );
    let source = source.replace("inverseSqrt(", "rough_inverse_root(").replace("normalize(", "rough_unit(");
    source.replace("(1.0 / ", "(rough(1.0) / ") + &rough
}

#[test]
fn a_gpu_at_the_edge_of_wgsls_accuracy_conforms_and_one_far_past_it_does_not() {
    let Some(gpu) = gpu() else { return };
    let run = |gpu: &Headless, case| gpu.conform(&Suite::generated(1).only(case).unwrap()).unwrap();
    for gpu in [gpu.rewriting(roughened::<3>), gpu.rewriting(roughened::<-3>)] {
        for outcome in ["two-stages", "rotations", "goals-straight"].map(|case| run(&gpu, case)) {
            assert!(outcome.passed(), "{outcome}");
        }
    }
    assert!(!run(&gpu.rewriting(roughened::<60>), "two-stages").passed());
}
