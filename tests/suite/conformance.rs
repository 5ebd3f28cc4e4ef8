//! The kit passes what is right and catches what is wrong. `src/wgpu/conform_tests.rs` has the same for the GPU.

use throng::conformance::{Backend, Case, Outcome, Suite};
use throng::cpu::{Sampler, SimdLevel};
use throng::glam::Quat;
use throng::*;

use crate::support::RIG;

#[test]
fn the_cpu_conforms_at_every_simd_level() {
    for (mut level, seed) in SimdLevel::available().zip(100..) {
        let outcome = Suite::generated(seed).run(&mut level).unwrap();
        assert!(outcome.passed() && outcome.samples > 10_000_000 && outcome.key_searches > 1_000_000, "{outcome}");
        assert!(outcome.ambiguous_arcs > 0, "{outcome}");
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    SearchUsesGreaterOrEqual,
    Nlerp,
    LastInstanceUnwritten,
    LayersSwapped,
    OneNan,
    OnePaletteNumberOff,
    VacantSlotWritten,
}

/// The CPU sampler with a fault planted in it.
impl Backend for Fault {
    fn name(&self) -> String {
        format!("{self:?}")
    }

    fn supports(&self, output: Output) -> bool {
        matches!(output, Output::Local | Output::Palette)
    }

    fn sample(&mut self, case: &Case, poses: &mut Poses) -> Result<()> {
        let (mut instances, mut layers) = (case.input().instances().to_vec(), case.input().layers().to_vec());
        match self {
            Self::LastInstanceUnwritten => _ = instances.pop(),
            Self::LayersSwapped => instances.iter().for_each(|instance| layers[instance.layers()].reverse()),
            Self::VacantSlotWritten => {
                instances.iter_mut().filter(|each| each.rig().is_none()).for_each(|each| *each = Instance::rest(RIG))
            }
            _ => {}
        }
        Sampler::new(case.bank()).sample(Input::new(&instances).with_layers(&layers), &mut *poses)?;
        let first = instances.iter().position(|instance| instance.rig().is_some()).unwrap();
        let slot = first * poses.slot_size().joints * 12;
        match self {
            Self::OneNan => poses.numbers_mut(Output::Palette)[slot] = f32::NAN,
            Self::OnePaletteNumberOff => poses.numbers_mut(Output::Palette)[slot] += 0.01,
            Self::Nlerp => use_nlerp(case, poses),
            _ => {}
        }
        Ok(())
    }

    fn key_indices(&mut self, case: &Case) -> Result<Option<Vec<usize>>> {
        let search = |query: &conformance::KeyQuery| {
            let times = case.clips()[query.clip.raw() as usize].tracks()[query.track].times();
            times.partition_point(|&time| {
                if *self == Self::SearchUsesGreaterOrEqual { time < query.time } else { time <= query.time }
            })
        };
        Ok(Some(case.key_queries().iter().map(search).collect()))
    }
}

fn use_nlerp(case: &Case, poses: &mut Poses) {
    let nodes = poses.slot_size().nodes;
    let locals: &mut [Transform] = bytemuck::cast_slice_mut(poses.numbers_mut(Output::Local));
    for (instance, local) in case.input().instances().iter().zip(locals.chunks_mut(nodes)) {
        for track in instance.clip().iter().flat_map(|clip| case.clips()[clip.raw() as usize].tracks()) {
            let (times, next) = (track.times(), first_after(track.times(), instance.time()));
            if let (Target::Rotation(node), true) = (track.target(), (1..times.len()).contains(&next)) {
                let [from, to] = [next - 1, next].map(|key| Quat::from_slice(&track.values()[4 * key..]));
                let node = case.bank().rig(RIG).unwrap().find(node.clone()).unwrap();
                local[node].rotation =
                    from.lerp(to, (instance.time() - times[next - 1]) / (times[next] - times[next - 1])).into();
            }
        }
    }
}

fn run(mut fault: Fault, suite: &Suite, case: &str) -> Outcome {
    suite.clone().only(case).unwrap().run(&mut fault).unwrap()
}

#[test]
fn each_planted_fault_is_caught_and_named() {
    let (generated, own) = (Suite::generated(1), Suite::from_clips(&mannequin::rig(), &[mannequin::run()], 1));
    let faults = [
        (Fault::SearchUsesGreaterOrEqual, &generated, "tracks", "key index"),
        (Fault::Nlerp, &own, "keys", "rotation"),
        (Fault::LastInstanceUnwritten, &generated, "instances-65", "unwritten"),
        (Fault::LayersSwapped, &generated, "scales", "translation"),
        (Fault::OneNan, &generated, "instances-1", "NaN"),
        (Fault::OnePaletteNumberOff, &own, "keys", "palette"),
        (Fault::VacantSlotWritten, &generated, "scales", "stray write"),
    ];
    for (fault, suite, case, check) in faults {
        assert!(run(Fault::None, suite, case).passed());
        let outcome = run(fault, suite, case);
        assert!(
            !outcome.passed() && outcome.findings[0].check.contains(check) && outcome.findings[0].case == case,
            "{outcome}"
        );
        assert_eq!(outcome.key_mismatches > 0, fault == Fault::SearchUsesGreaterOrEqual);
    }
}

#[test]
fn a_case_with_none_of_a_back_ends_outputs_is_left_out() {
    assert_eq!(run(Fault::None, &Suite::quick(1), "compact-swapped").cases, 0);
}

#[test]
fn a_case_depends_only_on_its_seed_and_name() {
    let outcome = |seed| run(Fault::LayersSwapped, &Suite::generated(seed), "scales").findings;
    assert_eq!(outcome(5), outcome(5));
    assert_ne!(outcome(5), outcome(6));
}
