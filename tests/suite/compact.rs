//! The compact palette: its error, what it cannot hold, and skinning from it.

use throng::glam::{Mat4, Quat, Vec3};
use throng::*;

use crate::support::*;

const BOTH: [Output; 2] = [Output::Palette, Output::CompactPalette];

/// Separate roots that rest at these transforms, each a joint.
fn resting_at(transforms: impl IntoIterator<Item = Transform>) -> Scene {
    let rig = Rig::new(transforms.into_iter().map(|rest| Node::new("", None, rest))).unwrap();
    Scene::new(&rig.clone().with_skin(Skin::new(0..rig.nodes().len())).unwrap(), &[], &[])
}

#[test]
fn every_back_end_keeps_to_the_stated_error_at_any_size_and_mirroring() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut vector = || Vec3::from([(); 3].map(|()| 2.0 * random.f32() - 1.0));
    let scales = [[1.0; 3], [0.0; 3], [-1.0; 3], [0.01; 3], [-2.0, 2.0, 2.0], [1e-20; 3], [1e15; 3]];
    let any = |index: usize| {
        let (axis, distance) = (vector(), [0.0, 1e-9, 1.0, 3e4, 2.0][index % 5]);
        // Some are half turns exactly.
        let rotation = Quat::from_axis_angle(axis.normalize(), std::f32::consts::PI * (2.0 * axis.x).min(1.0));
        Transform::new((distance * vector()).into(), rotation.into(), scales[index % scales.len()])
    };
    let (scene, instances) = (resting_at((0..210).map(any)), [Instance::rest(RIG)]);
    scene.bank.check_compact(RIG).unwrap();
    let mut all = vec![scene.sample(&instances, &BOTH); 2];
    scene.reference.sample(&instances, &mut all[1]).unwrap();
    if let Some(gpu) = gpu() {
        all.push(Poses::new(scene.bank.slot_size(), &BOTH, 1).unwrap());
        gpu.sample(&scene.bank, &instances, &mut all[2]).unwrap();
    }
    for (matrix, compact) in all.iter().flat_map(|poses| poses.palette(0).iter().zip(poses.compact_palette(0))) {
        let [exact, unpacked] = [matrix, &compact.to_matrix()].map(|matrix| to_mat4(matrix).as_dmat4());
        for (axis, part) in
            [CompactJoint::ROTATION_ERROR; 3].into_iter().chain([CompactJoint::TRANSLATION_ERROR]).enumerate()
        {
            let (exact, unpacked) = (exact.col(axis).truncate(), unpacked.col(axis).truncate());
            assert!(exact.distance(unpacked) <= f64::from(part) * exact.length() + 1e-36, "{exact} became {unpacked}");
        }
    }
}

#[test]
fn it_is_in_model_space_and_moves_no_vertex_of_the_mannequin_by_half_a_millimetre() {
    let (scene, placements) = (Scene::mannequin(), [Transform::from_translation([500.0, 0.0, 0.0]).to_matrix()]);
    for (clip, time) in [(WALK, 0.3), (RUN, 0.5), (WAVE, 1.1)] {
        let instances = [Instance::new(RIG, clip, time)];
        let exact = scene.sample(&instances, &[Output::Palette]);
        let placed = scene.sample(Input::new(&instances).with_placements(&placements), &[Output::CompactPalette]);
        let unpacked: Vec<_> = placed.compact_palette(0).iter().map(|joint| joint.to_matrix()).collect();
        for mesh in &mannequin::meshes() {
            let [exact, compact] = [exact.palette(0), &unpacked].map(|palette| skinned(mesh, palette, |joint| joint));
            assert!(exact.iter().zip(compact).all(|(exact, compact)| exact.distance(compact) < 5e-4));
        }
    }
}

#[test]
fn shear_and_uneven_scale_are_named_beforehand_unless_they_move_no_joint() {
    let rig = chain(3).with_skin(Skin::new([1])).unwrap();
    let check = |rig: &Rig, node: &str, interpolation, values: &[[f32; 3]]| {
        let track =
            Track::new(Target::Scale(node.into()), Kind::Vec3, interpolation, [0.0, 1.0], values.as_flattened());
        Scene::new(rig, &[clip_of([track.unwrap()])], &[]).bank.check_compact(RIG)
    };
    let (even, squashed, linear) = ([[1.0; 3], [-0.3; 3]], [[1.0; 3], [1.0, 0.99, 1.0]], Interpolation::Linear);
    check(&rig, "n0", linear, &even).and(check(&rig, "n2", linear, &squashed)).unwrap();
    assert_error(
        check(&rig, "n0", linear, &squashed),
        ErrorKind::UnevenScale,
        &[Place::Clip("test".into()), Place::Node(0)],
    );
    assert_error(
        check(&rig, "n1", linear, &[[1.0; 3], [-1.0, 1.0, 1.0]]),
        ErrorKind::UnevenScale,
        &[Place::Clip("test".into()), Place::Node(1)],
    );
    let bulging = [[0.0; 3], [1.0; 3], [1.0, 0.0, 0.0], [0.0; 3], [1.0; 3], [0.0; 3]];
    assert_error(
        check(&rig, "n1", Interpolation::Cubic, &bulging),
        ErrorKind::UnevenScale,
        &[Place::Clip("test".into()), Place::Node(1)],
    );

    let sheared =
        Mat4::from_cols_array_2d(&[[1.0, 0.1, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0; 4]]);
    let skin = Skin::new([2]).with_inverse_binds(&[sheared.to_cols_array_2d()]).unwrap();
    assert_error(check(&rig.with_skin(skin).unwrap(), "n0", linear, &even), ErrorKind::UnevenScale, &[Place::Joint(1)]);
    let flattened = Transform::new([0.0; 3], Quat::IDENTITY.into(), [1.0, 0.5, 1.0]);
    assert_says(
        assert_error(resting_at([flattened]).bank.check_compact(RIG), ErrorKind::UnevenScale, &[Place::Node(0)]),
        &["at rest"],
    );
}

#[test]
fn the_wgsl_blends_linearly_and_by_dual_quaternions_and_applies_the_placement() {
    let Some(gpu) = gpu() else { return };
    // Twists of 80 degrees either way about a vertical line through this point, at twice the size.
    let pivot = Vec3::new(1.0, 0.0, -2.0);
    let twist = |degrees: f32| {
        let turn = Quat::from_rotation_y(degrees.to_radians());
        Transform::new((pivot - turn * pivot).into(), turn.into(), [2.0; 3])
    };
    let mirrored = Transform::new([1.0, 2.0, 3.0], Quat::from_rotation_x(1.0).into(), [-0.5; 3]);
    let hidden = Transform::new([4.0, 5.0, 6.0], Quat::IDENTITY.into(), [0.0; 3]);
    let poses = resting_at([twist(190.0), twist(350.0), mirrored, hidden]).sample(&[Instance::rest(RIG)], &BOTH);
    let placement = Transform::new([7.0, 0.0, 1.0], Quat::from_rotation_z(0.4).into(), [1.0, 2.0, 1.0]);

    let weights = [[0.5f32, 0.5, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]];
    let out = storage(gpu, &[Matrix3x4::default(); 6]);
    let source = "
        @group(0) @binding(0) var<storage, read> p: array<vec4u>;
        @group(0) @binding(1) var<storage, read> weights: array<vec4f>;
        @group(0) @binding(2) var<storage, read> placement: mat3x4f;
        @group(0) @binding(3) var<storage, read_write> out: array<mat3x4f>;
        @compute @workgroup_size(3)
        fn main(@builtin(local_invocation_index) i: u32) {
            out[i] = throng_place(placement, throng_skin_compact(p[0], p[1], p[2], p[3], weights[i]));
            out[3u + i] = throng_place(placement, throng_skin_dual(p[0], p[1], p[2], p[3], weights[i]));
        }";
    let inputs = [storage(gpu, poses.compact_palette(0)), storage(gpu, &weights), storage(gpu, &placement.to_matrix())];
    run_shader(gpu, source, &[&inputs[0], &inputs[1], &inputs[2], &out], 1);
    let averaged = (twist(190.0).to_mat4() + twist(350.0).to_mat4()) * 0.5;
    let [turned, mirrored, hidden] = [twist(270.0), mirrored, hidden].map(|transform| transform.to_mat4());
    let expected =
        [averaged, mirrored, hidden, turned, mirrored, hidden].map(|skin| from_mat4(placement.to_mat4() * skin));
    assert_close(flat(&gpu.read(out.slice(..)).unwrap()), flat(&expected), 1e-3);
}

#[test]
fn the_cpu_refuses_only_the_rigs_that_it_cannot_hold() {
    let flattened = Rig::new([Node::new("", None, Transform::new([0.0; 3], Quat::IDENTITY.into(), [1.0, 0.5, 1.0]))]);
    let mut bank = Scene::mannequin().bank.extend();
    let uneven = bank.add_rig(&flattened.unwrap().with_skin(Skin::new([0])).unwrap()).unwrap();
    let bank = bank.build().unwrap();
    let mut sampler = cpu::Sampler::new(&bank);
    let mut sample = |rigs: [RigId; 2], output| {
        sampler.sample(&rigs.map(Instance::rest), &mut Poses::new(bank.slot_size(), &[output], 2).unwrap())
    };
    sample([RIG; 2], Output::CompactPalette).and(sample([RIG, uneven], Output::Palette)).unwrap();
    let places = [Place::Instance(1), Place::Rig(1), Place::Node(0)];
    assert_error(sample([RIG, uneven], Output::CompactPalette), ErrorKind::UnevenScale, &places);
}
