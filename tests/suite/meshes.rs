//! What a file's meshes give a program. `pictures` holds what the same kinds of file look like.

use serde_json::json;
use throng::import::Asset;
use throng::mesh::{Alpha, Wrap};
use throng::*;

use crate::gltf::{part, warning_kinds};
use crate::squares::*;
use crate::support::*;

fn said(asset: &Asset) -> String {
    asset.warnings().iter().map(|warning| format!("{warning}\n")).collect()
}

#[test]
fn only_the_meshes_that_can_be_seen_are_given_and_they_have_names() {
    let mut squares = Squares::new();
    squares.plain("shown", BLUE);
    squares.plain("nameless", BLUE);
    squares.file.json["meshes"][1]["name"] = json!(null);
    squares.plain("under a hidden node", BLUE);
    squares.adopt_last(json!({"extensions": {"KHR_node_visibility": {"visible": false}}}));
    let names = |asset: Asset| asset.meshes().iter().map(|mesh| mesh.name.clone()).collect::<Vec<_>>();
    assert_eq!(said(&squares.read()), "");
    assert_eq!(names(squares.read()), ["shown mesh", "nameless"]);

    squares.plain("backdrop", BLUE);
    let other_scene = json!({"nodes": [squares.roots().pop()]});
    squares.file.push("scenes", other_scene);
    assert_eq!(warning_kinds(&squares.read()), [WarningKind::IncompleteMeshes]);
    assert!(said(&squares.read()).contains("outside the default scene"));
    assert_eq!(names(squares.read()).len(), 2);
    squares.file.json["scene"] = 1.into();
    assert_eq!(names(squares.read()), ["backdrop mesh"]);
    squares.file.json["scenes"] = json!([]);
    assert_eq!(names(squares.read()).len(), 3);
}

#[test]
fn a_mesh_that_a_clip_can_show_names_its_switch_even_after_pruning() {
    let mut squares = Squares::new();
    squares.plain("lamp", BLUE);
    let parent = squares.adopt_last(json!({}));
    squares.switch_on(parent);
    let asset = squares.read();
    let [switch] = &asset.meshes()[0].visibility[..] else { panic!("{:?}", asset.meshes()) };
    assert_eq!(asset.rig().property(switch).unwrap().rest(), [0.0]);

    let pruning = Pruning::for_meshes(asset.rig(), asset.meshes()).unwrap();
    let pruned = pruning.mesh(&asset.meshes()[0]).unwrap();
    assert!(pruned.visibility[0] != *switch && pruning.rig().property(&pruned.visibility[0]).is_some());
}

#[test]
fn joints_past_the_fourth_are_kept_beside_the_four_and_count_in_boxes_and_pruning() {
    let mut squares = Squares::new();
    squares.with_eight_joints();
    let asset = squares.read();
    let (rig, mesh) = (asset.rig(), &asset.meshes()[0]);
    let skinning = mesh.skinning.as_ref().unwrap();
    assert_eq!(skinning.joints[3], [0, 2, 5, 6]);
    assert_close(&skinning.weights[3], &[0.25; 4], 1e-6);
    let (joints, weights): (Vec<_>, Vec<_>) = skinning.influences(3).unzip();
    assert_eq!(joints, [0, 2, 5, 6, 1, 3, 4, 7]);
    assert_close(&weights, &[0.15, 0.15, 0.15, 0.15, 0.1, 0.1, 0.1, 0.1], 1e-6);
    assert_eq!((skinning.influences(4).count(), mesh.boxes(rig, 0.0..=1.0).unwrap().len()), (0, 8));

    // With a joint that nothing uses in front of them, pruning renumbers all eight.
    squares.file.json["skins"][0]["joints"].as_array_mut().unwrap().insert(0, 1.into());
    for (set, joints) in [("JOINTS_0", [1u8, 2, 3, 4]), ("JOINTS_1", [5, 6, 7, 8])] {
        squares.last_primitive()["attributes"][set] = squares.file.accessor("VEC4", 5121, 4, &[joints; 4]).into();
    }
    let shifted = squares.read();
    let pruning = Pruning::for_meshes(shifted.rig(), shifted.meshes()).unwrap();
    assert_eq!(pruning.mesh(&shifted.meshes()[0]).unwrap().skinning.as_ref(), Some(skinning));
}

#[test]
fn further_joints_are_checked_like_the_four_strongest_and_can_be_dropped() {
    let mut squares = Squares::new();
    squares.with_eight_joints();
    let asset = squares.read();
    let (rig, mut mesh) = (asset.rig(), asset.meshes()[0].clone());
    // The skin is cut short after the last of the four.
    let shorter = Skin::new(rig.skins()[0].joints()[..7].to_vec());
    let shorter = Rig::new(rig.nodes().to_vec()).unwrap().with_skin(shorter).unwrap();
    assert_error(mesh.boxes(&shorter, 0.0..=1.0), ErrorKind::OutOfRange, &[]);

    mesh.skinning.as_mut().unwrap().further.reverse();
    assert_says(assert_error(mesh.boxes(rig, 0.0..=1.0), ErrorKind::OutOfRange, &[]), &["out of order"]);

    mesh.skinning.as_mut().unwrap().further.clear();
    assert_eq!(mesh.boxes(&shorter, 0.0..=1.0).unwrap().len(), 4);
    let (joints, weights): (Vec<_>, Vec<_>) = mesh.skinning.unwrap().influences(3).unzip();
    assert_eq!(joints, [0, 2, 5, 6]);
    assert_close(&weights, &[0.25; 4], 1e-6);
}

#[test]
fn a_material_gives_its_alpha_sides_and_sampler_and_what_it_has_besides_is_one_warning() {
    let mut squares = Squares::new();
    let (texture, uvs) = (squares.texture(&[BLUE]), json!({"TEXCOORD_0": squares.coordinates(0.5)}));
    squares.file.json["textures"][texture]["sampler"] = 0.into();
    squares.file.push("samplers", json!({"magFilter": 9728, "wrapS": 33071, "wrapT": 33648}));
    let mut cut_out = textured(json!({"index": texture}));
    (cut_out["alphaMode"], cut_out["alphaCutoff"], cut_out["doubleSided"]) = ("MASK".into(), 0.25.into(), true.into());
    squares.add("leaf", cut_out, uvs.clone());
    squares.add("glass", json!({"alphaMode": "BLEND"}), json!({}));
    let asset = squares.read();
    let [leaf, glass] = asset.meshes() else { panic!("{}", said(&asset)) };
    assert_eq!((leaf.alpha, leaf.is_double_sided), (Alpha::Mask(0.25), true));
    assert_eq!((leaf.wrap, leaf.is_pixelated), ([Wrap::Clamp, Wrap::Mirror], true));
    assert_eq!((glass.alpha, glass.is_double_sided, said(&asset)), (Alpha::Blend, false, String::new()));

    let basis = squares.file.push("textures", json!({"extensions": {"KHR_texture_basisu": {"source": 0}}}));
    squares.add("basis", textured(json!({"index": basis})), uvs);
    squares.add("no coordinates", textured(json!({"index": texture, "texCoord": 1})), json!({}));
    squares.add("lamp", json!({"extensions": {"KHR_materials_transmission": {}}}), json!({}));
    let copied = squares.add("short of colours", json!({}), json!({"COLOR_0": 1}));
    squares.node(copied)["extensions"] = json!({"EXT_mesh_gpu_instancing": {}});
    let asset = squares.read();
    assert_eq!((asset.meshes().len(), warning_kinds(&asset)), (6, vec![WarningKind::IncompleteMeshes]));
    for words in ["KTX2", "coordinates", "let through", "vertex colours", "EXT_mesh_gpu_instancing"] {
        assert!(said(&asset).contains(words), "{words:?} is not in {}", said(&asset));
    }
}

#[test]
fn a_material_gives_its_maps_and_a_normal_map_gets_tangents_that_are_split_at_a_mirrored_seam() {
    let mut squares = Squares::new();
    let (bumps, glow) = (squares.texture(&[BLUE]), squares.texture(&[RED]));
    // The image's top is at the square's. In the second set, the upper triangle shows the lower one's reflection.
    let upright = [[0f32, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]];
    let mirrored = [upright[0], upright[1], upright[2], upright[1]];
    let attributes = json!({
        "NORMAL": squares.file.accessor("VEC3", FLOAT, 4, &[[0f32, 0.0, 1.0]; 4]),
        "TEXCOORD_0": squares.file.accessor("VEC2", FLOAT, 4, &upright),
        "TEXCOORD_1": squares.file.accessor("VEC2", FLOAT, 4, &mirrored),
    });
    let material = json!({
        "name": "brass", "pbrMetallicRoughness": {"roughnessFactor": 0.25}, "normalTexture": {"index": bumps, "scale": 2},
        "emissiveFactor": [1, 0.5, 0], "emissiveTexture": {"index": glow, "texCoord": 1},
        "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 4}},
    });
    squares.add("plate", material, attributes.clone());
    squares.add("seam", json!({"normalTexture": {"index": bumps, "texCoord": 1}}), attributes.clone());
    squares.add("own", json!({"normalTexture": {"index": bumps}}), attributes);
    squares.last_primitive()["attributes"]["TANGENT"] =
        squares.file.accessor("VEC4", FLOAT, 4, &[[0f32, 1.0, 0.0, -1.0]; 4]).into();
    let asset = squares.read();
    let [plate, seam, own] = asset.meshes() else { panic!("{}", said(&asset)) };
    let mesh::Material { name, metallic, roughness, normal_scale, emissive, normal_map, emissive_map, .. } =
        &plate.material;
    assert_eq!(
        (&**name, [*metallic, *roughness, *normal_scale], *emissive),
        ("brass", [1.0, 0.25, 2.0], [4.0, 2.0, 0.0])
    );
    assert_eq!([normal_map, emissive_map].map(|map| map.as_ref().unwrap().uvs.clone()), [Vec::new(), mirrored.into()]);
    assert_eq!((&plate.uvs[..], said(&asset)), (&upright[..], String::new()));
    assert_close(plate.tangents.as_flattened(), [[1.0, 0.0, 0.0, 1.0]; 4].as_flattened(), 1e-5);
    assert_eq!(own.tangents, [[0.0, 1.0, 0.0, -1.0]; 4]);
    assert_eq!([seam.positions.len(), seam.uvs.len(), seam.normals.len()], [6; 3]);
    let signs =
        Vec::from_iter(seam.triangles.iter().map(|triangle| triangle.map(|vertex| seam.tangents[vertex as usize][3])));
    assert_eq!(signs, [[1.0; 3], [-1.0; 3]]);
}

#[test]
fn an_exporters_odd_ways_of_writing_none_cost_no_mesh() {
    let mut squares = Squares::new();
    let node = squares.add(
        "odd",
        json!({"doubleSided": 1, "emissiveFactor": null, "alphaMode": 0, "extensions": []}),
        json!({}),
    );
    (squares.node(node)["extensions"], squares.file.json["scene"]) = (json!(null), json!(-1));
    squares.file.push("textures", json!({"sampler": -1}));
    let asset = squares.read();
    assert!(matches!(asset.meshes(), [mesh] if mesh.is_double_sided), "{}", said(&asset));
}

#[test]
fn a_draco_mesh_takes_its_morph_targets_from_plain_accessors() {
    let mut squares = Squares::new();
    let node = squares.compressed();
    let offsets = [1.0f32, 2.0, 3.0, 4.0].map(|height| [0.0, 0.0, height]);
    squares.last_primitive()["targets"] = json!([{"POSITION": squares.file.accessor("VEC3", 5126, 4, &offsets)}]);
    squares.node(node)["weights"] = json!([0.5]);
    let asset = squares.read();
    let [mesh] = asset.meshes() else { panic!("{}", said(&asset)) };
    assert_eq!((mesh.morphs.len(), &mesh.morphs[0].positions[..]), (1, &offsets[..]));
}

#[test]
fn a_draco_mesh_is_decoded_and_a_damaged_one_is_a_warning() {
    let mut squares = Squares::new();
    squares.compressed();
    let asset = squares.read();
    let [mesh] = asset.meshes() else { panic!("{}", said(&asset)) };
    assert!(CORNERS.iter().all(|corner| mesh.positions.contains(corner)), "{:?}", mesh.positions);
    assert_eq!((mesh.triangles.len(), &mesh.colors[..]), (2, &[[0.0, 0.0, 1.0, 1.0]; 4][..]));

    let view = squares.file.json["bufferViews"].as_array().unwrap().len() - 1;
    let [start, length] =
        ["byteOffset", "byteLength"].map(|key| squares.file.json["bufferViews"][view][key].as_u64().unwrap());
    for at in (start..start + length).map(|at| at as usize) {
        for flipped in [0x01, 0x80, 0xff] {
            squares.file.binary[at] ^= flipped;
            let damaged = squares.read();
            assert!(damaged.meshes().len() == 1 || warning_kinds(&damaged) == [WarningKind::FaultyMesh]);
            squares.file.binary[at] ^= flipped;
        }
    }
    for cut in 0..length {
        squares.file.json["bufferViews"][view]["byteLength"] = cut.into();
        let asset = squares.read();
        assert_eq!(warning_kinds(&asset), [WarningKind::FaultyMesh], "{cut} bytes of {length}");
        assert!(asset.warnings()[0].places().contains(&part("Draco stream")), "{cut} bytes of {length}");
    }
}

fn bounds_at_rest(rig: &Rig) -> [[f32; 3]; 2] {
    let poses = Scene::new(rig, &[], &[]).sample(&[Instance::rest(RIG)], &[Output::Bounds]);
    let bounds = poses.bounds(0).unwrap();
    [bounds.min, bounds.max]
}

/// Bounds have a margin for rounding, of a few millionths of their size.
fn assert_bounds_at_rest(rig: &Rig, highest: [f32; 3]) {
    assert_close(&bounds_at_rest(rig).concat(), &[[0.0; 3], highest].concat(), 1e-4);
}

#[test]
fn bounds_hold_a_files_meshes_unasked_however_far_they_are_morphed_and_in_any_units() {
    let mut squares = Squares::new();
    squares.add("textured", textured(json!({"index": 0})), json!({}));
    squares.file.push("images", json!({"uri": "never-read.png"}));
    squares.file.push("textures", json!({"source": 0}));
    let node = squares.compressed();
    let offsets = squares.file.accessor("VEC3", FLOAT, 4, &[[0.0f32, 0.0, 1.0]; 4]);
    squares.last_primitive()["targets"] = json!([{"POSITION": offsets}]);
    squares.node(node)["weights"] = json!([3.0]);

    let loader = import::Loader::new().with_resolver(|uri| panic!("{uri} is of no use for boxes"));
    let asset = loader.read(&squares.file.glb()).unwrap();
    assert!(asset.meshes().is_empty() && asset.warnings().is_empty(), "{}", said(&asset));
    assert_bounds_at_rest(asset.rig(), [PITCH + 1.0, 1.0, 3.0]);
    assert_eq!(asset.rig(), squares.read().rig());
    let doubled = loader.with_scale(2.0).read(&squares.file.glb()).unwrap();
    assert_bounds_at_rest(doubled.rig(), [2.0 * PITCH + 2.0, 2.0, 6.0]);
}

#[test]
fn bounds_hold_the_mannequins_meshes() {
    let poses = Scene::mannequin().sample(&[Instance::new(RIG, RUN, 0.2)], &[Output::Palette, Output::Bounds]);
    for mesh in &mannequin::meshes() {
        let vertices = skinned(mesh, poses.palette(0), |joint| joint);
        assert!(vertices.into_iter().all(|vertex| holds(poses.bounds(0).unwrap(), vertex)));
    }
}

#[test]
fn a_mesh_that_cannot_be_measured_is_a_warning_and_leaves_every_node_in_the_bounds() {
    let mut squares = Squares::new();
    squares.plain("sound", RED);
    squares.plain("damaged", RED);
    squares.last_primitive()["attributes"]["POSITION"] = 99.into();
    let asset = import::from_bytes(&squares.file.glb()).unwrap();
    assert_eq!(warning_kinds(&asset), [WarningKind::FaultyMesh]);
    assert!(bounds_at_rest(asset.rig())[1][0] >= PITCH);
}

#[test]
fn a_primitive_that_shares_its_vertices_gets_only_those_that_it_uses() {
    let mut squares = Squares::new();
    squares.plain("part", RED);
    let shared = Vec::from_iter((0..100).map(|vertex| [vertex as f32, 0.0, 0.0]));
    let positions = squares.file.accessor("VEC3", FLOAT, 100, &shared);
    let indices = squares.file.accessor("SCALAR", 5121, 3, &[70u8, 20, 50]);
    let (moved, offsets) = (squares.file.view(&[10u8, 50]), squares.file.view(&[[1f32; 3], [2.0; 3]]));
    let sparse =
        json!({"count": 2, "indices": {"bufferView": moved, "componentType": 5121}, "values": {"bufferView": offsets}});
    let morph =
        squares.file.push("accessors", json!({"type": "VEC3", "componentType": FLOAT, "count": 100, "sparse": sparse}));
    *squares.last_primitive() =
        json!({"attributes": {"POSITION": positions}, "indices": indices, "targets": [{"POSITION": morph}]});
    let asset = squares.read();
    let mesh = &asset.meshes()[0];
    assert_eq!(
        (&mesh.positions[..], &mesh.triangles[..]),
        (&[shared[20], shared[50], shared[70]][..], &[[2, 0, 1]][..])
    );
    assert_eq!(mesh.morphs[0].positions, [[0.0; 3], [2.0; 3], [0.0; 3]]);
}
