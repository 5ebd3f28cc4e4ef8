//! What the CPU back end promises beyond conformance.

use throng::cpu::{Outputs, Sampler, SimdLevel};
use throng::*;

use crate::support::*;

const JOINTS: usize = 53;

/// Mannequins with up to three layers of every sort.
pub fn mixed_records(count: usize) -> (Vec<Instance>, Vec<Layer>) {
    let (mut random, mut layers) = (fastrand::Rng::with_seed(3), Vec::new());
    let instance = |_| {
        let first = layers.len();
        for _ in 0..random.usize(..4) {
            let layer =
                [Layer::blend, Layer::additive][random.usize(..2)](clip(random.u32(..4)), random.f32(), random.f32());
            layers.push(if random.bool() { layer.with_mask(MASK) } else { layer });
        }
        Instance::new(RIG, clip(random.u32(..4)), random.f32()).with_layers(first..layers.len())
    };
    ((0..count).map(instance).collect(), layers)
}

#[test]
fn an_instances_result_does_not_depend_on_its_neighbours_threads_or_alignment() {
    let (bank, (instances, layers)) = (Scene::mannequin().bank, mixed_records(1000));
    let input = Input::new(&instances).with_layers(&layers);
    for level in SimdLevel::available() {
        let mut sampler = Sampler::new(&bank).with_simd_level(level);
        let mut alone = vec![Matrix3x4::default(); 1000 * JOINTS];
        for (instance, palette) in instances.chunks(1).zip(alone.chunks_mut(JOINTS)) {
            sampler
                .sample(Input::new(instance).with_layers(&layers), Outputs::new().with(Output::Palette, palette))
                .unwrap();
        }
        // This many are streamed, which takes another path at each offset from a cache line.
        for offset in [0, 1, 4, 8, 12] {
            let mut numbers = vec![-1f32; offset + flat(&alone).len() + 12];
            let together: &mut [Matrix3x4] = bytemuck::cast_slice_mut(&mut numbers[offset..]);
            if offset < 4 {
                sampler.sample(input, Outputs::new().with(Output::Palette, together))
            } else {
                sampler.sample_parallel(input, Outputs::new().with(Output::Palette, together))
            }
            .unwrap();
            assert!(together[..alone.len()] == alone, "{} at offset {offset}", level.name());
            assert_eq!(together[alone.len()], [[-1.0; 4]; 3]);
        }
    }
}

#[test]
fn single_queries_agree_with_the_whole_pose() {
    let (scene, (instances, layers)) = (Scene::mannequin(), mixed_records(20));
    let (sampler, expected) = (Sampler::new(&scene.bank), scene.expected(Input::new(&instances).with_layers(&layers)));
    for (index, node) in (0..20).flat_map(|index| [0, 1, 10, 52].map(|node| (index, node))) {
        let model = sampler.node_transform(&instances[index], &layers, node).unwrap();
        assert_close(flat(&[model]), flat(&[expected.model(index)[node]]), 3e-6);
        let mut out = [0.0; 4];
        let local = sampler.value(&instances[index], &layers, &Target::Translation(node.into()), &mut out).unwrap();
        assert_close(local, &expected.local(index)[node].translation, 1e-6);
    }
    assert_error(sampler.node_transform(&instances[0], &layers, 53), ErrorKind::UnknownNode, &[]);
}

#[test]
fn chosen_nodes_of_many_instances_are_their_placed_models_at_every_simd_level() {
    const NODES: [usize; 4] = [52, 0, 10, 10];
    let (scene, (mut instances, layers)) = (Scene::mannequin(), mixed_records(37));
    instances[3] = Instance::VACANT;
    let place =
        |index: usize| Transform::new([index as f32 / 9.0, 0.0, 1.0], [0.0, 0.6, 0.0, 0.8], [1.0; 3]).to_matrix();
    let placements: Vec<_> = (0..37).map(place).collect();
    let input = Input::new(&instances).with_layers(&layers).with_placements(&placements);
    let expected = scene.expected(input);
    for level in SimdLevel::available() {
        let (mut sampler, mut out) = (Sampler::new(&scene.bank).with_simd_level(level), [[[7.0; 4]; 3]; 37 * 4]);
        sampler.node_transforms(input, &NODES, &mut out).unwrap();
        for (index, out) in out.chunks(4).enumerate() {
            let placed = |node: usize| from_mat4(to_mat4(&placements[index]) * to_mat4(&expected.model(index)[node]));
            assert_close(flat(out), flat(&if index == 3 { [[[7.0; 4]; 3]; 4] } else { NODES.map(placed) }), 4e-6);
        }
        assert_error(sampler.node_transforms(input, &[53], &mut out), ErrorKind::UnknownNode, &[]);
        assert_says(
            assert_error(sampler.node_transforms(input, &[0; 5], &mut out), ErrorKind::TooSmall, &[]),
            &["148", "185"],
        );
    }
}

#[test]
fn an_output_that_is_too_short_is_an_error_with_the_numbers() {
    let (mut sampler, mut model) = (Sampler::new(&Scene::mannequin().bank), vec![Matrix3x4::default(); 100]);
    assert_says(
        assert_error(
            sampler.sample(&[Instance::rest(RIG); 2], Outputs::new().with(Output::Model, &mut model)),
            ErrorKind::TooSmall,
            &[],
        ),
        &["Model", "100", "106"],
    );
    assert_error(
        sampler.sample(
            &[Instance::rest(RIG)],
            Outputs::new().with(Output::Model, &mut model).slot_size(SlotSize::default()),
        ),
        ErrorKind::TooSmall,
        &[Place::Instance(0)],
    );
}

#[test]
fn streamed_levels_and_compact_palettes_are_those_of_each_instance_alone() {
    let (scene, (mut instances, layers)) = (Scene::distant(), mixed_records(2600));
    let layers: Vec<_> = layers.iter().map(|layer| Layer::blend(layer.clip(), layer.time(), layer.weight())).collect();
    instances.iter_mut().zip(0..).for_each(|(instance, index)| *instance = instance.with_level(index % 5));
    for output in [Output::Palette, Output::CompactPalette] {
        let together = scene.sample(Input::new(&instances).with_layers(&layers), &[output]);
        let alone = instances.chunks(1).map(|one| scene.sample(Input::new(one).with_layers(&layers), &[output]));
        for (index, alone) in alone.enumerate() {
            assert!(together.palette(index) == alone.palette(0), "{index}");
            assert!(together.compact_palette(index) == alone.compact_palette(0), "{index}");
        }
    }
}

#[test]
fn a_slice_of_another_element_or_for_a_previous_palette_is_refused() {
    let mut sampler = Sampler::new(&Scene::mannequin().bank);
    let mut sample = |outputs| sampler.sample(&[Instance::rest(RIG)], outputs);
    let (mut wide, mut narrow) = ([Matrix4x4::default(); JOINTS], [Matrix3x4::default(); JOINTS]);
    let mut numbers = [0f32; 12 * JOINTS];
    assert_error(sample(Outputs::new().with(Output::Palette, &mut wide)), ErrorKind::WrongKind, &[]);
    assert_error(sample(Outputs::new().with(Output::PreviousPalette, &mut narrow)), ErrorKind::UnknownOutput, &[]);
    sample(Outputs::new().with(Output::Palette, &mut numbers)).unwrap();
    assert_close(&numbers[..4], &[1.0, 0.0, 0.0, 0.0], 1e-6);
}
