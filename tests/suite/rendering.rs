//! Skinning and bounds, against vertices skinned on the CPU from the reference.

use throng::glam::{Mat3, Mat4, Quat, Vec3};
use throng::mesh::{Mesh, Morph};
use throng::*;

use crate::cpu::mixed_records;
use crate::support::*;

fn vertex_matrix(mesh: &Mesh, vertex: usize, palette: &[Matrix3x4]) -> Mat4 {
    let skinning = mesh.skinning.as_ref().unwrap();
    (0..4).map(|i| to_mat4(&palette[usize::from(skinning.joints[vertex][i])]) * skinning.weights[vertex][i]).sum()
}

#[test]
fn the_exported_wgsl_skins_positions_and_normals_under_uneven_and_mirrored_scale() {
    let Some(gpu) = gpu() else { return };
    let mesh = &mannequin::meshes()[0];
    let scale = |node: &str, value: [f32; 3]| {
        Track::new(Target::Scale(node.into()), Kind::Vec3, Interpolation::Step, [0.0], value).unwrap()
    };
    let clip = mannequin::run().with_tracks([scale("root", [-1.0, 1.0, 1.0]), scale("hips", [1.8, 0.7, 1.2])]);
    let (scene, instances) = (Scene::new(&mannequin::rig(), &[clip], &[]), [Instance::new(RIG, CLIP, 0.2)]);
    let mut job = gpu.sampler(&scene.bank).unwrap().job(1).output(Output::Palette).build().unwrap();
    job.write(&instances).unwrap();
    gpu.submit(|encoder| job.record(encoder));

    let skinning = mesh.skinning.as_ref().unwrap();
    let quad = |vector: [f32; 3]| Vec3::from(vector).extend(0.0).to_array();
    let vertex = |i: usize| {
        [quad(mesh.positions[i]), quad(mesh.normals[i]), skinning.joints[i].map(f32::from), skinning.weights[i]]
    };
    let vertices = storage(gpu, &(0..mesh.positions.len()).map(vertex).collect::<Vec<_>>());
    let source = "@group(0) @binding(0) var<storage, read> palette: array<mat3x4f>;
        @group(0) @binding(1) var<storage, read_write> vertices: array<mat4x4f>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            let v = vertices[id.x];
            let j = vec4u(v[2]);
            let skin = throng_skin(palette[j.x], palette[j.y], palette[j.z], palette[j.w], v[3]);
            vertices[id.x] = mat4x4f(vec4f(throng_skin_position(skin, v[0].xyz), 0.0), vec4f(throng_skin_normal(skin, v[1].xyz), 0.0), v[2], v[3]);
        }";
    run_shader(gpu, source, &[job.page(Output::Palette, 0).unwrap().buffer(), &vertices], mesh.positions.len() as u32);

    let expected = scene.expected(&instances);
    for (index, [position, normal, ..]) in
        gpu.read::<[[f32; 4]; 4]>(vertices.slice(..)).unwrap().into_iter().enumerate()
    {
        let matrix = vertex_matrix(mesh, index, expected.palette(0));
        assert_close(&position, &quad(matrix.transform_point3(mesh.positions[index].into()).into()), 1e-5);
        assert_close(
            &normal,
            &quad((Mat3::from_mat4(matrix).inverse().transpose() * Vec3::from(mesh.normals[index])).normalize().into()),
            1e-5,
        );
    }
}

#[test]
fn bounds_hold_every_skinned_and_morphed_vertex_over_all_clips_and_blends() {
    let mut mesh = mannequin::meshes().remove(0);
    let mut swell = Morph::default();
    swell.positions = mesh.normals.iter().map(|&normal| (0.1 * Vec3::from(normal)).into()).collect();
    mesh.morphs.push(swell);
    let rig = mannequin::rig();
    let rig = rig.clone().with_boxes(mesh.boxes(&rig, 0.0..=1.0).unwrap()).unwrap();
    let (scene, (instances, layers)) =
        (Scene::new(&rig, &mannequin::clips(), &[Mask::subtree(&rig, "chest").unwrap()]), mixed_records(300));
    let placement =
        |index: u16| Mat4::from_rotation_translation(Quat::from_rotation_y(index.into()), Vec3::X * f32::from(index));
    let placements: Vec<_> = (0..300).map(placement).map(from_mat4).collect();
    let input = Input::new(&instances).with_layers(&layers).with_placements(&placements);

    let mut all = vec![Poses::new(scene.bank.slot_size(), &[Output::Bounds], 300).unwrap(); 1 + gpu().iter().len()];
    cpu::Sampler::new(&scene.bank).sample(input, &mut all[0]).unwrap();
    gpu().iter().for_each(|gpu| gpu.sample(&scene.bank, input, &mut all[1]).unwrap());
    let expected = scene.expected(input);
    for (poses, instance) in all.iter().flat_map(|poses| (0..300).map(move |instance| (poses, instance))) {
        let (mut lowest, mut highest) = (Vec3::MAX, Vec3::MIN);
        for (vertex, weight) in (0..mesh.positions.len()).flat_map(|vertex| [(vertex, 0.0), (vertex, 1.0)]) {
            let morphed = Vec3::from(mesh.positions[vertex]) + weight * Vec3::from(mesh.morphs[0].positions[vertex]);
            let position = vertex_matrix(&mesh, vertex, expected.palette(instance)).transform_point3(morphed);
            (lowest, highest) = (lowest.min(position), highest.max(position));
        }
        let bounds = poses.bounds(instance).unwrap();
        let slack = [lowest - Vec3::from(bounds.min), Vec3::from(bounds.max) - highest];
        assert!(
            slack.iter().all(|slack| slack.min_element() >= 0.0 && slack.max_element() < 0.4),
            "instance {instance}: {slack:?}"
        );
    }
}
