//! Levels of meshes: how far they stray, what they keep, and merging them for drawing.

use std::f32::consts::TAU;

use meshoptimizer_rs::{LodQualityMesh, Positions, Workspace, measure_lod_quality};
use throng::glam::{Mat4, Quat, Vec3};
use throng::mesh::{Mesh, MeshLevel, Morph, Skinning};
use throng::*;

use crate::support::*;

const PHASES: [f32; 3] = [0.13, 0.4, 0.77];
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
    mesh.skinning = Some(skinning);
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

/// A level's triangles and vertices in a pose. Every mesh must be skinned. The joints that the level lacks are left as zeros.
fn posed(
    character: &Character,
    scene: &Scene,
    instance: Instance,
    swelling: f32,
    level: MeshLevel,
) -> (Vec<u32>, Vec<[f32; 3]>) {
    let palette = palette(scene, instance.with_level(level.rig_level()));
    let (mut corners, mut points) = (Vec::new(), Vec::new());
    for mesh in &character.meshes {
        let mut mesh = mesh.at_level(&character.rig, level).unwrap();
        for (position, by) in mesh.positions.iter_mut().zip(mesh.morphs.iter().flat_map(|morph| &morph.positions)) {
            *position = (Vec3::from(*position) + swelling * Vec3::from(*by)).into();
        }
        let first = character.rig.joint_range(mesh.skinning.as_ref().unwrap().skin).start;
        corners.extend(mesh.triangles.as_flattened().iter().map(|vertex| vertex + points.len() as u32));
        points.extend(skinned(&mesh, &palette, |joint| first + joint).iter().map(Vec3::to_array));
    }
    (corners, points)
}

/// The greatest distance between a level and the whole, in pixels, by a measure that is not ours. It is taken at some phases
/// of every clip, and at rest with the first morph targets.
fn worst_pixels(character: &Character, level: MeshLevel, phases: &[f32]) -> f32 {
    let (scene, mut worst) = (Scene::new(&character.rig, &character.clips, &[]), 0.0f64);
    let at = |clip| {
        let duration = scene.bank.clip(clip).unwrap().duration();
        phases.iter().map(move |phase| (Instance::new(RIG, clip, phase * duration), 0.0))
    };
    for (instance, swelling) in scene.bank.clips().flat_map(at).chain([(Instance::rest(RIG), 1.0)]) {
        let posed = [MeshLevel::Whole, level].map(|level| posed(character, &scene, instance, swelling, level));
        let [whole, own] =
            posed.each_ref().map(|(corners, points)| LodQualityMesh::new(corners, Positions::from_packed(points)));
        let quality = measure_lod_quality(whole, own, &Default::default(), &mut Workspace::default());
        worst = worst.max(quality.unwrap().symmetric.max);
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
        let pixels = worst_pixels(&worm, *level, &PHASES);
        assert!(pixels <= 3.0, "{level:?} strays {pixels}");
    }

    // The measure can fail: a far level is too coarse to be a near one.
    let (mut misused, far) = (worm.clone(), worm.meshes[0].at_level(&worm.rig, MeshLevel::Far).unwrap());
    misused.meshes[0] = worm.meshes[0].clone().with_level(MeshLevel::Near, &far).unwrap();
    assert!(worst_pixels(&misused, MeshLevel::Near, &PHASES) > 3.0);
}

/// That measure is slow, so it takes one phase of every eighth clip, unless `THRONG_TEST_EVERY_CLIP` is set.
#[test]
#[ignore = "THRONG_TEST_FOLDER names a folder of real files"]
fn the_levels_of_real_files_are_small_and_within_three_pixels() {
    let folder = std::path::PathBuf::from(std::env::var("THRONG_TEST_FOLDER").unwrap());
    let files = [
        ("characters/Quaternius_UAL/AnimationLibrary_Godot_Standard.gltf", [1000, 400, 150]),
        ("characters/KayKit_Knight.glb", [4000, 1000, 300]),
        ("khronos/Fox.glb", [400, 150, 100]),
    ];
    let mut preparation = Preparation::new();
    preparation.skins_props = true;
    for (file, most) in files {
        let asset = import::Loader::new().with_meshes().open(folder.join(file)).unwrap();
        let (mut character, mut phases) = (asset.character().prepare(&preparation).unwrap(), &PHASES[..]);
        if std::env::var_os("THRONG_TEST_EVERY_CLIP").is_none() {
            character.clips = character.clips.into_iter().step_by(8).collect();
            phases = &PHASES[1..2];
        }
        for (&level, most) in MeshLevel::ALL[1..].iter().zip([usize::MAX].into_iter().chain(most)) {
            let triangles: usize = character.meshes.iter().map(|mesh| mesh.triangles_at(level).len()).sum();
            let pixels = worst_pixels(&character, level, phases);
            println!("{file} {level:?}: {triangles} triangles, {pixels} pixels");
            assert!(triangles <= most && pixels <= 3.0, "{file} {level:?}: {triangles} triangles, {pixels} pixels");
        }
    }
}

#[test]
fn limbs_that_are_thinner_than_the_error_do_not_vanish() {
    // A comb of eight teeth. At the last level each is half a pixel wide, and one pixel from the next.
    let (mut comb, tooth) = (worm(), tube());
    let mut mesh = Mesh::new(0, Vec::new(), Vec::new());
    for number in 0..8 {
        let first = mesh.positions.len() as u32;
        mesh.triangles.extend(tooth.triangles.iter().map(|triangle| triangle.map(|vertex| first + vertex)));
        mesh.positions.extend(tooth.positions.iter().map(|&[x, y, z]| [x / 3.0 + 0.4 * number as f32, y, z / 3.0]));
    }
    comb.meshes = vec![mesh];
    let mesh = prepared(&comb).meshes.remove(0);
    let area_from_the_front = |level| -> f32 {
        let corners =
            mesh.triangles_at(level).iter().map(|triangle| triangle.map(|at| Vec3::from(mesh.positions[at as usize])));
        corners.map(|[a, b, c]| (b - a).cross(c - a).z.abs()).sum()
    };
    assert!(5 * mesh.triangles_at(MeshLevel::Distant).len() < mesh.triangles.len());
    assert!(area_from_the_front(MeshLevel::Distant) > 0.45 * area_from_the_front(MeshLevel::Whole));
}

#[test]
fn levels_that_were_made_without_clips_still_bend() {
    let mut worm = worm();
    let mut clips = std::mem::take(&mut worm.clips);
    clips.truncate(2);
    let mut worm = prepared(&worm);
    worm.clips = clips;
    // These bend it twice as far as it was tried.
    assert!(worst_pixels(&worm, MeshLevel::Mid, &[0.2]) <= 3.0);
}

#[test]
fn two_meshes_that_meet_keep_all_of_their_border() {
    let (mut worm, mut lower, mut upper) = (worm(), tube(), tube());
    let is_low =
        |triangle: &[u32; 3]| triangle.iter().all(|&vertex| worm.meshes[0].positions[vertex as usize][1] <= 2.5);
    (lower.triangles, upper.triangles) = tube().triangles.into_iter().partition(is_low);
    upper.node = 1;
    worm.meshes = vec![lower, upper];
    for mesh in prepared(&worm).meshes {
        let corners = mesh.triangles_at(MeshLevel::Mid).as_flattened();
        let points = corners.iter().map(|&vertex| mesh.positions[vertex as usize]);
        let border =
            std::collections::BTreeSet::from_iter(points.filter(|at| at[1] == 2.5).map(|at| at.map(f32::to_bits)));
        assert!(border.len() == SIDES as usize && corners.len() < 3 * mesh.triangles.len());
    }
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
    assert_eq!(read.meshes[0].clone().without_levels().triangles_at(MeshLevel::Far), tube().triangles);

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
