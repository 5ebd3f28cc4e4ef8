//! The characters that the tests generate.

use std::f32::consts::TAU;
use std::io::Cursor;

use bevy::prelude::*;
use throng::mesh::{Morph, Skinning};
use throng::{Clip, Interpolation, Kind, Node, Rig, Skin, Target, Track, mannequin};

use crate::glb::Gltf;

/// The worm is this tall, and has a joint at its foot, its middle and its top.
const HEIGHT: f32 = 1.6;
const KEYS: usize = 33;

/// Several skinned primitives on 53 joints. Its walk and run travel.
pub fn mannequin() -> Gltf {
    Gltf::new(&mannequin::rig(), &mannequin::clips(), &mannequin::meshes())
}

/// One textured primitive, both skinned and morphed. Its clips are `sway` and `nod`, of 1 s each.
pub fn worm() -> Gltf {
    let rig = worm_rig([]);
    Gltf::new(&rig, &worm_clips(&rig), &[worm_body()])
}

/// The worm with three rigid props: a plain one, a mirrored one, and one with a morph target of its own.
pub fn squire() -> Gltf {
    let at = |translation, scale| throng::Transform::new(translation, [0.0, 0.0, 0.0, 1.0], scale);
    let rig = worm_rig([
        Node::new("hat", Some(3), at([0.0, 0.1, 0.0], [1.0; 3])),
        Node::new("shield", Some(2), at([0.45, 0.0, 0.0], [-1.0, 1.5, 1.0])),
        Node::new("pack", Some(2), at([-0.45, 0.0, 0.0], [1.0; 3])).with_weights([0.0]),
    ]);
    let mut pack = shape(6, Cuboid::from_length(0.3).into(), [0.2, 0.8, 0.9, 1.0]);
    pack.morphs.push(morph(&pack, |[_, y, z]| [0.0, 1.5 * y, z]));
    let cone = |radius_bottom| ConicalFrustum { radius_top: 0.02, radius_bottom, height: 0.4 }.into();
    let hat = shape(4, cone(0.35), [0.9, 0.8, 0.1, 1.0]);
    let shield = shape(5, cone(0.25), [0.8, 0.1, 0.6, 1.0]);
    Gltf::new(&rig, &worm_clips(&rig), &[worm_body(), hat, shield, pack])
}

/// The worm with a skinned `sash` and eight props, `box0` to `box7`, all of one material. The first is mirrored.
pub fn porter() -> Gltf {
    let node = |index: usize| {
        let translation = Quat::from_rotation_y(index as f32 * TAU / 8.0) * vec3(0.6, 0.1 * index as f32 - 0.6, 0.0);
        let scale = [if index == 0 { -1.0 } else { 1.0 }, 1.0, 1.0];
        Node::new(
            format!("box{index}"),
            Some(2),
            throng::Transform::new(translation.into(), [0.0, 0.0, 0.0, 1.0], scale),
        )
    };
    let rig = worm_rig((0..8).map(node).chain([Node::new("sash", None, default())]));
    let colour = [0.9, 0.8, 0.1, 1.0];
    let mut sash = shape(12, Mesh::from(Torus::new(0.3, 0.45)).translated_by(Vec3::Y * 1.2), colour);
    sash.skinning = Some(along_the_worm(&sash.positions));
    let boxes = (4..12).map(|node| shape(node, Cuboid::from_length(0.25).into(), colour));
    let mut file = Gltf::new(&rig, &worm_clips(&rig), &Vec::from_iter([worm_body(), sash].into_iter().chain(boxes)));
    for mesh in &mut file.json["meshes"].as_array_mut().unwrap()[1..] {
        mesh["primitives"][0]["material"] = 1.into();
    }
    file
}

fn along_the_worm(positions: &[[f32; 3]]) -> Skinning {
    let mut skinning = Skinning::default();
    for &[_, y, _] in positions {
        let along = 2.0 * y / HEIGHT;
        skinning.joints.push([2, 3, 0, 1]);
        skinning.weights.push([(1.0 - along).max(0.0), 1.0 - (along - 1.0).abs(), (along - 1.0).max(0.0), 0.0]);
    }
    skinning
}

fn worm_rig(props: impl IntoIterator<Item = Node>) -> Rig {
    let up = throng::Transform::from_translation([0.0, HEIGHT / 2.0, 0.0]);
    let nodes = [
        Node::new("body", None, default()).with_weights([0.0, 0.0]),
        Node::new("foot", Some(0), default()),
        Node::new("middle", Some(1), up),
        Node::new("top", Some(2), up),
    ];
    // The skin lists its joints in an order of its own, and one that no vertex uses.
    let binds =
        [HEIGHT, 0.0, 0.0, HEIGHT / 2.0].map(|height| Mat4::from_translation(Vec3::NEG_Y * height).to_cols_array_2d());
    let skin = Skin::new([3, 0, 1, 2]).with_inverse_binds(&binds).unwrap();
    Rig::new(nodes.into_iter().chain(props)).unwrap().with_skin(skin).unwrap()
}

fn worm_body() -> throng::mesh::Mesh {
    let tube =
        Cylinder::new(0.2, HEIGHT).mesh().resolution(12).segments(8).build().translated_by(Vec3::Y * HEIGHT / 2.0);
    let mut body = shape(0, tube, [1.0; 4]);
    body.skinning = Some(along_the_worm(&body.positions));
    body.uvs = body.positions.iter().map(|&[x, y, _]| [x + 0.5, y / HEIGHT]).collect();
    body.morphs = vec![
        morph(&body, |[x, y, z]| [x * y, 0.0, z * y]),
        morph(&body, |[_, y, _]| [0.0, 0.0, 0.2 * (y * 4.0).sin()]),
    ];

    let stripes =
        image::RgbImage::from_fn(4, 8, |_, row| image::Rgb(if row % 2 == 0 { [240, 120, 30] } else { [40, 40, 120] }));
    let mut png = Cursor::new(Vec::new());
    stripes.write_to(&mut png, image::ImageFormat::Png).unwrap();
    body.image = Some(png.into_inner().into());
    body
}

pub fn shape(node: usize, mesh: Mesh, colour: [f32; 4]) -> throng::mesh::Mesh {
    let vectors = |attribute| mesh.attribute(attribute).unwrap().as_float3().unwrap().to_vec();
    let indices: Vec<_> = mesh.indices().unwrap().iter().map(|index| index as u32).collect();
    let mut shape = throng::mesh::Mesh::new(node, vectors(Mesh::ATTRIBUTE_POSITION), indices.as_chunks().0.to_vec());
    (shape.normals, shape.base_color) = (vectors(Mesh::ATTRIBUTE_NORMAL), colour);
    shape
}

fn morph(mesh: &throng::mesh::Mesh, displace: impl Fn([f32; 3]) -> [f32; 3]) -> Morph {
    let mut morph = Morph::default();
    morph.positions.extend(mesh.positions.iter().copied().map(displace));
    morph
}

/// The angle of the worm's middle joint, about Z in `sway` and about X in `nod`.
pub fn bend(seconds: f32) -> f32 {
    0.8 * (seconds * TAU).sin()
}

fn worm_clips(rig: &Rig) -> [Clip; 2] {
    let times: Vec<f32> = (0..KEYS).map(|key| key as f32 / (KEYS - 1) as f32).collect();
    let track = |target, kind, value: &dyn Fn(f32) -> Vec<f32>| {
        let values: Vec<f32> = times.iter().flat_map(|&time| value(time)).collect();
        Track::new(target, kind, Interpolation::Linear, times.clone(), values).unwrap()
    };
    [("sway", Vec3::Z, 1.0), ("nod", Vec3::X, 2.0)].map(|(name, axis, beats)| {
        let turn = |time| Quat::from_axis_angle(axis, bend(time)).to_array().to_vec();
        let swell = |time: f32| 0.5 + 0.5 * (beats * time * TAU).cos();
        let mut tracks = vec![
            track(Target::Rotation("middle".into()), Kind::Quaternion, &turn),
            track(Target::Weights("body".into()), Kind::Weights(2), &|time| vec![swell(time), 1.0 - swell(time)]),
        ];
        if rig.find("pack").is_ok() {
            tracks.push(track(Target::Weights("pack".into()), Kind::Weights(1), &|time| vec![swell(time + 0.2)]));
        }
        Clip::new(name).with_tracks(tracks)
    })
}
