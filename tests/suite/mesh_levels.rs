//! Levels of meshes: how far they stray, what they keep, and merging them for drawing.

use std::f32::consts::TAU;

use meshoptimizer_rs::{LodQualityMesh, Positions, Workspace, measure_lod_quality};
use throng::glam::{Mat4, Quat, Vec3};
use throng::mesh::{Mesh, MeshLevel, Morph, Skinning};
use throng::*;

use crate::support::*;

const JOINTS: usize = 5;
const SIDES: u32 = 12;
const RINGS: u32 = 41;

/// A straight tube up a chain of joints, which at rest needs no ring but its ends. Each half of it is a chart of its own.
fn tube() -> Mesh {
    let (mut mesh, mut skinning) = (Mesh::new(0, Vec::new(), Vec::new()), Skinning::default());
    for half in 0..2 {
        let first = mesh.positions.len() as u32;
        for (ring, side) in (0..RINGS).flat_map(|ring| (0..=SIDES / 2).map(move |side| (ring, side))) {
            let height = JOINTS as f32 * ring as f32 / (RINGS - 1) as f32;
            let (sine, cosine) = (TAU * ((side + half * SIDES / 2) % SIDES) as f32 / SIDES as f32).sin_cos();
            mesh.positions.push([0.3 * cosine, height, 0.3 * sine]);
            mesh.uvs.push([0.8 * half as f32 + 0.01 * side as f32, 0.01 * height]);
            skinning.joints.push([(height as u16).min(JOINTS as u16 - 1), 0, 0, 0]);
            skinning.weights.push([1.0, 0.0, 0.0, 0.0]);
            let (own, row) = (first + ring * (SIDES / 2 + 1) + side, SIDES / 2 + 1);
            if ring > 0 && side > 0 {
                mesh.triangles.extend([[own, own - row, own - 1], [own - 1, own - row, own - row - 1]]);
            }
        }
    }
    (mesh.skinning, mesh.image) = (Some(skinning), Some([0].into()));
    mesh
}

/// Each of its clips bends one joint, and the last swells one ring.
fn worm() -> Character {
    let node = |index: usize| {
        let rest = Transform::from_translation([0.0, index.min(1) as f32, 0.0]);
        Node::new(format!("joint {index}"), index.checked_sub(1), rest).with_weights(vec![0.0; usize::from(index == 0)])
    };
    let binds =
        Vec::from_iter((0..JOINTS).map(|joint| Mat4::from_translation(-Vec3::Y * joint as f32).to_cols_array_2d()));
    let skin = Skin::new(0..JOINTS).with_inverse_binds(&binds).unwrap();
    let mut character = Character::new("worm", Rig::new((0..JOINTS).map(node)).unwrap().with_skin(skin).unwrap());
    let bend = |joint| {
        clip_of([turns(joint, &[0.0, 0.4, 1.0], &[Quat::IDENTITY, Quat::from_rotation_z(2.0), Quat::IDENTITY])])
    };
    character.clips = (1..JOINTS).map(bend).collect();

    let (mut mesh, mut swelling) = (tube(), Morph::default());
    swelling.positions =
        mesh.positions.iter().map(|&[x, y, z]| if y == 2.5 { [2.0 * x, 0.0, 2.0 * z] } else { [0.0; 3] }).collect();
    mesh.morphs.push(swelling);
    character.meshes.push(mesh);
    character
}

fn prepared(character: &Character) -> Character {
    character.prepare(&Preparation::new()).unwrap()
}

fn palette(scene: &Scene, instance: Instance) -> Vec<Matrix3x4> {
    let mut poses = Poses::new(scene.bank.slot_size(), &[Output::Palette], 1).unwrap();
    cpu::Sampler::new(&scene.bank).sample(&[instance], &mut poses).unwrap();
    poses.palette(0).into()
}

/// The greatest distance between a level and the whole in any clip, in pixels, by a measure that is not ours.
fn worst_pixels(character: &Character, level: MeshLevel) -> f32 {
    let (scene, mut worst) = (Scene::new(&character.rig, &character.clips, &[]), 0.0f64);
    let at = |clip| [0.13, 0.4, 0.77].map(|time| (Instance::new(RIG, clip, time), 0.0));
    for (instance, swelling) in scene.bank.clips().flat_map(at).chain([(Instance::rest(RIG), 1.0)]) {
        let posed = [MeshLevel::Whole, level].map(|level| {
            let mut mesh = character.meshes[0].at_level(&character.rig, level).unwrap();
            for (position, by) in mesh.positions.iter_mut().zip(&mesh.morphs[0].positions) {
                *position = (Vec3::from(*position) + swelling * Vec3::from(*by)).into();
            }
            // The joints that the level lacks are left as zeros.
            let points = skinned(&mesh, &palette(&scene, instance.with_level(level.rig_level())), |joint| joint);
            (mesh.triangles, Vec::from_iter(points.iter().map(Vec3::to_array)))
        });
        let [whole, own] = posed
            .each_ref()
            .map(|(triangles, points)| LodQualityMesh::new(triangles.as_flattened(), Positions::from_packed(points)));
        worst = worst.max(
            measure_lod_quality(whole, own, &Default::default(), &mut Workspace::default()).unwrap().symmetric.max,
        );
    }
    worst as f32 * level.pixels() / character.size().unwrap()
}

#[test]
fn each_level_is_within_three_pixels_however_it_is_bent_or_morphed() {
    let worm = prepared(&worm());
    assert_eq!(worm.size().unwrap(), JOINTS as f32);
    let counts = MeshLevel::ALL.map(|level| worm.meshes[0].triangles_at(level).len());
    assert!(
        counts.is_sorted_by(|a, b| a >= b) && 2 * counts[2] < counts[0] && 10 * counts[4] < counts[0],
        "{counts:?}"
    );
    for level in &MeshLevel::ALL[1..] {
        let pixels = worst_pixels(&worm, *level);
        assert!(pixels <= 3.0, "{level:?} strays {pixels}");
    }

    // The measure can fail: a far level is too coarse to be a near one.
    let (mut misused, far) = (worm.clone(), worm.meshes[0].at_level(&worm.rig, MeshLevel::Far).unwrap());
    misused.meshes[0] = worm.meshes[0].clone().with_level(MeshLevel::Near, &far).unwrap();
    assert!(worst_pixels(&misused, MeshLevel::Near) > 3.0);
}

#[test]
fn no_triangle_of_a_level_spans_two_charts() {
    let mesh = prepared(&worm()).meshes.remove(0);
    for triangle in MeshLevel::ALL.into_iter().flat_map(|level| mesh.triangles_at(level)) {
        let [a, b, c] = triangle.map(|vertex| mesh.uvs[vertex as usize][0] > 0.5);
        assert!(a == b && b == c, "{triangle:?}");
    }
}

#[test]
fn levels_go_through_pruning_and_packs_and_are_made_once() {
    let mut preparation = Preparation::new();
    preparation.prune = Prune::Nodes;
    let (worm, mut pack) = (worm().prepare(&preparation).unwrap(), Pack::new());
    assert!(worm.meshes[0].triangles_at(MeshLevel::Far).len() < worm.meshes[0].triangles.len());
    pack.add_character(&worm).unwrap();
    let read = Pack::from_bytes(&pack.to_bytes().unwrap()).unwrap().character(RIG).unwrap();
    assert_eq!(read.meshes, worm.meshes);
    assert_eq!(prepared(&read).meshes, worm.meshes);

    preparation.adds_mesh_levels = false;
    assert_eq!(
        self::worm().prepare(&preparation).unwrap().meshes[0].triangles_at(MeshLevel::Distant),
        tube().triangles
    );
}

#[test]
fn a_level_of_your_own_is_kept_and_one_that_does_not_fit_is_refused() {
    let mut worm = worm();
    let mut own = worm.meshes[0].clone();
    own.triangles.truncate(2);
    worm.meshes[0] = worm.meshes[0].clone().with_level(MeshLevel::Far, &own).unwrap();
    let worm = prepared(&worm);
    let counts = MeshLevel::ALL.map(|level| worm.meshes[0].triangles_at(level).len());
    assert_eq!(counts[2..], [tube().triangles.len(), 2, 2]);
    assert_eq!(worm.meshes[0].at_level(&worm.rig, MeshLevel::Distant).unwrap().positions.len(), 4);

    assert_error(tube().with_level(MeshLevel::Whole, &tube()), ErrorKind::OutOfRange, &[]);
    let mut with_normals = tube();
    with_normals.normals = with_normals.positions.clone();
    assert_says(tube().with_level(MeshLevel::Mid, &with_normals).unwrap_err(), &["Mid", "normals"]);
    assert_says(tube().with_level(MeshLevel::Mid, &own).unwrap_err(), &["morph targets"]);
}

#[test]
fn meshes_of_one_material_are_merged_with_props_and_nothing_moves() {
    let mut worm = worm();
    let mut prop = tube();
    (prop.skinning, prop.node) = (None, 3);
    let mut red = tube();
    red.base_color = [1.0, 0.0, 0.0, 1.0];
    worm.meshes.extend([tube(), red, prop]);
    let mut preparation = Preparation::new();
    preparation.skins_props = true;
    let worm = worm.prepare(&preparation).unwrap();
    let (drawable, merged) = worm.drawable().unwrap();
    let parts = |mesh: &Mesh| Vec::from_iter(std::collections::BTreeSet::from_iter(mesh.parts.iter().copied()));
    assert_eq!(Vec::from_iter(merged.iter().map(parts)), [vec![0], vec![1, 3], vec![2]]);
    assert_eq!(drawable.mesh_count(), 3);

    let palette = palette(&Scene::new(&worm.rig, &worm.clips, &[]), Instance::new(RIG, CLIP, 0.4));
    let corners = |mesh: &Mesh| {
        let first = worm.rig.joint_range(mesh.skinning.as_ref().unwrap().skin).start;
        let points = skinned(mesh, &palette, |joint| first + joint);
        Vec::from_iter(mesh.triangles.as_flattened().iter().map(|&vertex| points[vertex as usize]))
    };
    let apart = [corners(&worm.meshes[1]), corners(&worm.meshes[3])].concat();
    assert_eq!(corners(&merged[1])[..apart.len()], apart);
}
