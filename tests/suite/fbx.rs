//! FBX, from files that the tests write.

use glam::{Mat4, Vec3};
use throng::import::{Asset, Limits, Loader};
use throng::*;

use crate::fbx_writer::Value::{Indices, Numbers};
use crate::fbx_writer::{CUBIC, File, Id, LINEAR, STEP, group, leaf, properties, text};
use crate::gltf::warning_kinds;
use crate::support::*;

/// Hips 100 units up, a spine 40 above them, and a head 40 above that.
struct Character {
    file: File,
    hips: Id,
    spine: Id,
}

impl Character {
    fn new() -> Self {
        let mut file = File::new();
        let hips = file.node("hips", 0, &[("Lcl Translation", &[0.0, 100.0, 0.0])]);
        let spine = file.node("spine", hips, &[("Lcl Translation", &[0.0, 40.0, 0.0])]);
        file.node("head", spine, &[("Lcl Translation", &[0.0, 40.0, 0.0])]);
        Self { file, hips, spine }
    }

    /// With a take of a second that turns the spine 90 degrees about Z.
    fn bowing(name: &str) -> Self {
        let mut character = Self::new();
        let layer = character.file.take(name, [0.0, 1.0]);
        character.file.curve(layer, (character.spine, "Lcl Rotation", "Z"), LINEAR, &[(0.0, 0.0), (1.0, 90.0)]);
        character
    }

    /// Adds a square 10 wide that stands on its node's origin, and returns its node and geometry.
    fn square(&mut self, name: &str, given: &[(&str, &[f64])]) -> (Id, Id) {
        self.square_under(name, 0, given)
    }

    fn square_under(&mut self, name: &str, parent: Id, given: &[(&str, &[f64])]) -> (Id, Id) {
        let uvs = vec![
            leaf("MappingInformationType", text("ByPolygonVertex")),
            leaf("ReferenceInformationType", text("Direct")),
            leaf("UV", Numbers(vec![0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0])),
        ];
        let fields = vec![
            leaf("Vertices", Numbers(vec![0.0, 0.0, 0.0, 10.0, 0.0, 0.0, 10.0, 10.0, 0.0, 0.0, 10.0, 0.0])),
            leaf("PolygonVertexIndex", Indices(vec![0, 1, 2, !3])),
            group("LayerElementUV", uvs),
        ];
        let node = self.file.node(name, parent, given);
        (node, self.file.child(node, "Geometry", "", "Mesh", fields))
    }

    /// Adds a square at a height, with these of its corners bound to the spine.
    fn skinned_square(&mut self, name: &str, height: f32, corners: &[i32]) {
        let (_, geometry) = self.square(name, &[("Lcl Translation", &[0.0, height.into(), 0.0])]);
        let raised = |by: f32| Numbers(Mat4::from_translation(Vec3::Y * by).to_cols_array().map(f64::from).into());
        let fields = vec![
            leaf("Indexes", Indices(corners.into())),
            leaf("Weights", Numbers(vec![1.0; corners.len()])),
            leaf("Transform", raised(height - 140.0)),
            leaf("TransformLink", raised(140.0)),
        ];
        let skin = self.file.child(geometry, "Deformer", "", "Skin", Vec::new());
        let cluster = self.file.child(skin, "Deformer", "", "Cluster", fields);
        self.file.connect(self.spine, cluster);
    }
}

/// Reads both forms, which must agree.
fn read(file: &File) -> Asset {
    let read = |bytes: &[u8]| Loader::new().with_meshes().read(bytes).unwrap();
    let (ascii, binary) = (read(file.ascii().as_bytes()), read(&file.binary()));
    assert!(ascii.rig() == binary.rig() && ascii.clips() == binary.clips() && ascii.meshes() == binary.meshes());
    binary
}

fn pose(asset: &Asset, clip: usize, time: f32) -> Poses {
    let clip = asset.clips()[clip].clone().with_in_place(InPlace::None);
    Scene::new(asset.rig(), &[clip], &[]).expected(&[Instance::new(RIG, ClipId::from_raw(0), time)])
}

fn position(asset: &Asset, clip: usize, time: f32, node: &str) -> [f32; 3] {
    pose(asset, clip, time).model(0)[asset.rig().find(node).unwrap()].map(|row| row[3])
}

fn said(asset: &Asset) -> String {
    asset.warnings().iter().map(ToString::to_string).collect()
}

#[test]
fn a_take_moves_its_nodes_in_metres() {
    let asset = read(&Character::bowing("bow").file);
    let clip = asset.clip("bow").unwrap();
    assert_eq!((clip.duration(), clip.frame_rate(), clip.tracks().len(), &*said(&asset)), (1.0, Some(30.0), 1, ""));
    assert!(asset.rig().nodes().iter().all(|node| node.rest().scale == [1.0; 3]));
    for time in [0.0, 0.31, 1.0] {
        let (sine, cosine) = (time * 90f32.to_radians()).sin_cos();
        assert_close(&position(&asset, 0, time, "head"), &[-0.4 * sine, 1.4 + 0.4 * cosine, 0.0], 1e-6);
    }
}

#[test]
fn other_axes_and_units_become_ours() {
    let mut inches = Character::bowing("bow");
    (inches.file.is_z_up, inches.file.unit_centimetres) = (true, 2.54);
    assert_close(&position(&read(&inches.file), 0, 1.0, "head"), &[-40.0 * 0.0254, 0.0, -140.0 * 0.0254], 1e-6);

    let mut on_a_floor = Character::new();
    on_a_floor.file.node("floor", 0, &[("Lcl Scaling", &[100.0; 3])]);
    assert_eq!(read(&on_a_floor.file).rig().nodes()[0], read(&Character::new().file).rig().nodes()[0]);

    // As Blender writes it: metres, under a node scaled by 100.
    let mut file = File::new();
    let armature = file.node("armature", 0, &[("Lcl Scaling", &[100.0; 3])]);
    file.node("hips", armature, &[("Lcl Translation", &[0.0, 0.9, 0.0])]);
    let rest = Vec::from_iter(read(&file).rig().nodes().iter().map(Node::rest));
    assert_eq!(rest, [Transform::IDENTITY, Transform::from_translation([0.0, 0.9, 0.0])]);
}

#[test]
fn pivots_and_rotation_orders_are_followed() {
    let mut file = File::new();
    // The order 5 is Z, then Y, then X.
    let turned: [(_, &[f64]); 4] = [
        ("RotationActive", &[1.0]),
        ("RotationOrder", &[5.0]),
        ("Lcl Rotation", &[90.0, 0.0, 90.0]),
        ("RotationPivot", &[100.0, 0.0, 0.0]),
    ];
    let arm = file.node("arm", 0, &turned);
    file.node("hand", arm, &[("Lcl Translation", &[200.0, 0.0, 0.0])]);
    let asset = read(&file);
    assert_close(
        &asset.rig().rest_model()[asset.rig().find("hand").unwrap()].map(|row| row[3]),
        &[1.0, 0.0, 1.0],
        1e-6,
    );
}

#[test]
fn a_scale_that_is_not_inherited_is_made_up_for_even_if_it_is_uneven_and_changes() {
    let mut file = File::new();
    let thigh = file.node("thigh", 0, &[("Lcl Scaling", &[3.0; 3])]);
    let shin = file.node("shin", thigh, &[("Lcl Translation", &[100.0, 0.0, 0.0]), ("InheritType", &[2.0])]);
    file.node("foot", shin, &[("Lcl Translation", &[100.0, 0.0, 0.0])]);
    let layer = file.take("kick", [0.0, 1.0]);
    file.curve(layer, (shin, "Lcl Rotation", "Z"), LINEAR, &[(0.0, 0.0), (1.0, 90.0)]);
    // The shin moves out with the thigh's scale, and keeps its own length.
    let even = read(&file);
    assert_close(&position(&even, 0, 1.0, "foot"), &[3.0, 1.0, 0.0], 1e-6);
    assert_eq!(said(&even), "");

    let layer = file.take("stretch", [0.0, 1.0]);
    file.curve(layer, (thigh, "Lcl Scaling", "X"), LINEAR, &[(0.0, 3.0), (1.0, 4.0)]);
    let changing = read(&file);
    assert_close(&position(&changing, 1, 1.0, "foot"), &[5.0, 0.0, 0.0], 1e-5);
    assert_eq!(said(&changing), "");
    // The scale goes to a node of its own, and the clip still plays on the character that has no such node.
    assert!(changing.rig().find("thigh (scale)").is_ok() && even.rig().find("thigh (scale)").is_err());
    let foot = crate::retargeting::pose(even.rig(), &changing.clips()[0], 1.0)[even.rig().find("foot").unwrap()];
    assert_close(&foot.w_axis.truncate().to_array(), &[3.0, 1.0, 0.0], 1e-5);
}

#[test]
fn a_curve_that_repeats_goes_on_to_the_end_of_its_take() {
    let Character { mut file, hips, .. } = Character::new();
    let layer = file.take("sway", [0.0, 3.0]);
    file.curve(layer, (hips, "Lcl Translation", "X"), LINEAR, &[(0.0, 0.0), (0.5, 100.0), (1.0, 0.0)]);
    file.repeat_last_curve();
    let asset = read(&file);
    assert_close(&[1.25, 2.5, 2.9].map(|time| position(&asset, 0, time, "head")[0]), &[0.5, 1.0, 0.2], 1e-4);
    assert_eq!(said(&asset), "");
}

#[test]
fn steps_splines_and_many_turns_between_two_keys_keep_their_curves() {
    let Character { mut file, hips, spine } = Character::new();
    for (flags, name) in [(STEP, "step"), (CUBIC, "ease")] {
        let layer = file.take(name, [0.0, 2.0]);
        file.curve(layer, (hips, "Lcl Translation", "X"), flags, &[(0.0, 0.0), (1.0, 100.0), (2.0, 100.0)]);
    }
    let layer = file.take("spin", [0.0, 10.0]);
    file.curve(layer, (spine, "Lcl Rotation", "Z"), LINEAR, &[(0.0, 0.0), (10.0, 36_000.0)]);
    let asset = read(&file);
    let x = |clip, time| position(&asset, clip, time, "head")[0];
    assert_eq!([x(0, 0.9999), x(0, 1.0)], [0.0, 1.0]);
    assert_close(&[x(1, 0.26)], &[0.26 * 0.26 * (3.0 - 2.0 * 0.26)], 2e-4);
    assert_close(&[x(2, 0.025), x(2, 5.075)], &[-0.4, 0.4], 1e-4);
}

#[test]
fn a_take_is_cut_to_its_span_and_starts_at_zero() {
    let Character { mut file, hips, .. } = Character::new();
    for span in [[2.0, 3.0], [-1.0, 0.5], [0.0, 0.0]] {
        let layer = file.take(&format!("{span:?}"), span);
        file.curve(layer, (hips, "Lcl Translation", "X"), LINEAR, &[(-2.0, -200.0), (4.0, 400.0)]);
    }
    let asset = read(&file);
    // One with no span runs over its keys.
    for (clip, (start, duration)) in [(2.0, 1.0), (-1.0, 1.5), (-2.0, 6.0)].into_iter().enumerate() {
        assert_eq!(asset.clips()[clip].duration(), duration);
        let xs = [-9.0, 0.0, duration, 9.0].map(|time| position(&asset, clip, time, "hips")[0]);
        assert_close(&xs, &[start, start, start + duration, start + duration], 1e-6);
    }
}

#[test]
fn a_mixamo_take_is_named_for_its_file_and_binds_to_another() {
    let mut clip = Character::bowing("mixamo.com");
    clip.file.take("Take 001", [0.0, 3.0]);
    let path = folder("fbx-mixamo").join("Formal Bow.fbx");
    std::fs::write(&path, clip.file.binary()).unwrap();
    let mut character = Character::new();
    character.square("body", &[]);
    let mut asset = read(&character.file);
    asset.add_file(&path).unwrap();
    assert_eq!(Vec::from_iter(asset.clips().iter().map(Clip::name)), ["Formal Bow"]);
    assert_close(&position(&asset, 0, 1.0, "head"), &[-0.4, 1.4, 0.0], 1e-6);
}

#[test]
fn meshes_share_one_skin_and_unbound_vertices_stay_with_their_node() {
    let mut character = Character::bowing("bow");
    character.skinned_square("chest", 150.0, &[0, 1, 2, 3]);
    character.skinned_square("collar", 170.0, &[2, 3]);
    let asset = read(&character.file);
    assert_eq!((asset.rig().skins().len(), asset.rig().joint_count()), (1, 2));
    assert_eq!(import::from_bytes(&character.file.binary()).unwrap().rig(), asset.rig());

    let bowed = pose(&asset, 0, 1.0);
    let expected =
        [[[-0.1, 1.4], [-0.1, 1.5], [-0.2, 1.5], [-0.2, 1.4]], [[0.0, 1.7], [0.1, 1.7], [-0.4, 1.5], [-0.4, 1.4]]];
    assert_eq!(asset.meshes().len(), expected.len());
    for (mesh, expected) in asset.meshes().iter().zip(expected) {
        // An image's first row is its top.
        let corners = [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]];
        let vertices = skinned(mesh, bowed.palette(0), |joint| joint);
        for (uv, [x, y]) in corners.into_iter().zip(expected) {
            let vertex = mesh.uvs.iter().position(|&each| each == uv).unwrap();
            assert_close(&vertices[vertex].to_array(), &[x, y, 0.0], 1e-6);
        }
    }
}

#[test]
fn a_rigid_mesh_takes_its_geometric_transform_and_faces_the_same_way_mirrored() {
    let mut character = Character::new();
    character.square("sign", &[("GeometricTranslation", &[0.0, 0.0, 50.0]), ("GeometricScaling", &[-1.0, 1.0, 1.0])]);
    let asset = read(&character.file);
    let [mesh] = asset.meshes() else { panic!("there are {} meshes", asset.meshes().len()) };
    assert!(mesh.skinning.is_none() && mesh.positions.contains(&[-0.1, 0.1, 0.5]) && mesh.triangles.len() == 2);
    for [a, b, c] in mesh.triangles.iter().map(|triangle| triangle.map(|at| Vec3::from(mesh.positions[at as usize]))) {
        assert!((b - a).cross(c - a).z > 0.0);
    }
}

#[test]
fn a_mesh_has_its_name_and_all_its_joints_and_a_hidden_one_is_left_out() {
    let mut character = Character::new();
    character.square("ghost", &[("Visibility", &[0.0])]);
    let (_, geometry) = character.square("cloak", &[]);
    let file = &mut character.file;
    let skin = file.child(geometry, "Deformer", "", "Skin", Vec::new());
    for weight in [1.0, 2.0, 3.0, 4.0, 10.0] {
        let identity = || Numbers(Mat4::IDENTITY.to_cols_array().map(f64::from).into());
        let fields = vec![
            leaf("Indexes", Indices(vec![0, 1, 2, 3])),
            leaf("Weights", Numbers(vec![weight / 20.0; 4])),
            leaf("Transform", identity()),
            leaf("TransformLink", identity()),
        ];
        let (cluster, joint) = (file.child(skin, "Deformer", "", "Cluster", fields), file.node("fold", 0, &[]));
        file.connect(joint, cluster);
    }
    let asset = read(file);
    let [mesh] = asset.meshes() else { panic!("there are {} meshes", asset.meshes().len()) };
    let weights: Vec<_> = mesh.skinning.as_ref().unwrap().influences(2).map(|(_, weight)| weight).collect();
    assert_eq!(warning_kinds(&asset), [WarningKind::IncompleteMeshes]);
    assert_says(said(&asset), &["hidden meshes"]);
    assert_eq!((mesh.name.as_str(), weights.len()), ("cloak", 5));
    assert_close(&weights, &[0.5, 0.2, 0.15, 0.1, 0.05], 1e-6);
}

#[test]
fn what_is_in_a_hidden_group_or_layer_or_a_coarser_level_is_left_out() {
    let mut character = Character::new();
    let hidden = character.file.node("hidden", 0, &[("Visibility", &[0.0])]);
    let levels = character.file.node("levels", 0, &[]);
    character.file.child(levels, "NodeAttribute", "", "LodGroup", Vec::new());
    let layer =
        character.file.object("CollectionExclusive", "layer", "DisplayLayer", vec![properties(&[("Show", &[0.0])])]);
    for (name, parent) in [("collision", hidden), ("near", levels), ("far", levels), ("layered", 0)] {
        let (node, _) = character.square_under(name, parent, &[]);
        if parent == 0 {
            character.file.connect(node, layer);
        }
    }
    assert!(read(&character.file).meshes().iter().map(|mesh| &mesh.name).eq(["near"]));
}

#[test]
fn a_point_with_two_colours_becomes_two_vertices() {
    let (red, blue) = ([1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 0.5]);
    let colors = vec![
        leaf("MappingInformationType", text("ByPolygonVertex")),
        leaf("ReferenceInformationType", text("Direct")),
        leaf("Colors", Numbers([red, red, red, blue, blue, blue].concat())),
    ];
    let fields = vec![
        leaf("Vertices", Numbers(vec![0.0, 0.0, 0.0, 10.0, 0.0, 0.0, 10.0, 10.0, 0.0, 0.0, 10.0, 0.0])),
        leaf("PolygonVertexIndex", Indices(vec![0, 1, !2, 0, 2, !3])),
        group("LayerElementColor", colors),
    ];
    let mut file = File::new();
    let node = file.node("flag", 0, &[]);
    file.child(node, "Geometry", "", "Mesh", fields);
    let asset = read(&file);
    let mesh = &asset.meshes()[0];
    let of_triangle = |triangle: usize| mesh.triangles[triangle].map(|at| mesh.colors[at as usize].map(f64::from));
    assert_eq!((mesh.positions.len(), of_triangle(0), of_triangle(1)), (6, [red; 3], [blue; 3]));
}

#[test]
fn morph_targets_have_names_offsets_and_curves_of_their_own() {
    let mut character = Character::new();
    let (_, geometry) = character.square("face", &[]);
    let (file, mut channels) = (&mut character.file, Vec::new());
    let deformer = file.child(geometry, "Deformer", "shapes", "BlendShape", Vec::new());
    for (name, percent) in [("shapes.smile", 0.0), ("blink.L", 0.0), ("frown", 25.0)] {
        let fields = vec![properties(&[("DeformPercent", &[percent])]), leaf("FullWeights", Numbers(vec![100.0]))];
        channels.push(file.child(deformer, "Deformer", name, "BlendShapeChannel", fields));
        let offsets = vec![leaf("Indexes", Indices(vec![0])), leaf("Vertices", Numbers(vec![0.0, 0.0, 50.0]))];
        file.child(channels[channels.len() - 1], "Geometry", name, "Shape", offsets);
    }
    let layer = file.take("talk", [0.0, 2.0]);
    file.curve(layer, (channels[0], "DeformPercent", "DeformPercent"), LINEAR, &[(0.0, 0.0), (2.0, 100.0)]);
    file.curve(layer, (channels[1], "DeformPercent", "DeformPercent"), LINEAR, &[(0.5, 100.0), (1.5, 0.0)]);
    let asset = read(file);
    let mesh = &asset.meshes()[0];
    assert_eq!(asset.rig().nodes()[mesh.node].weight_names(), ["smile", "blink.L", "frown"]);
    assert_close(pose(&asset, 0, 0.75).weights(0), &[0.375, 0.75, 0.25], 1e-6);
    for (position, offset) in mesh.positions.iter().zip(&mesh.morphs[2].positions) {
        assert_eq!(*offset, [0.0, 0.0, if *position == [0.0; 3] { 0.5 } else { 0.0 }]);
    }
}

#[test]
fn a_shape_key_moves_only_its_vertex_group() {
    let mut character = Character::new();
    let (_, geometry) = character.square("face", &[]);
    let file = &mut character.file;
    file.creator = "Blender (stable FBX IO) - 4.2.0 - 5.12.0";
    let deformer = file.child(geometry, "Deformer", "shapes", "BlendShape", Vec::new());
    let channel = file.child(
        deformer,
        "Deformer",
        "smile",
        "BlendShapeChannel",
        vec![leaf("FullWeights", Numbers(vec![50.0, 0.0]))],
    );
    let offsets = vec![leaf("Indexes", Indices(vec![0, 1])), leaf("Vertices", Numbers([0.0, 0.0, 100.0].repeat(2)))];
    file.child(channel, "Geometry", "smile", "Shape", offsets);
    let moved: f32 = read(file).meshes()[0].morphs[0].positions.iter().map(|offset| offset[2]).sum();
    assert_close(&[moved], &[0.5], 1e-6);
}

#[test]
fn a_textures_scale_means_what_its_exporter_meant() {
    for (application, repeats) in [("3ds Max", 4.0), ("Maya", 0.25)] {
        let mut character = Character::new();
        let (node, _) = character.square("wall", &[]);
        let file = &mut character.file;
        file.application = application;
        let material = file.child(node, "Material", "", "", Vec::new());
        let texture = file.object("Texture", "", "", vec![properties(&[("Scaling", &[4.0, 4.0, 1.0])])]);
        file.connect_to_property(texture, material, "DiffuseColor");
        assert_eq!(read(file).meshes()[0].uvs.iter().map(|uv| uv[0]).fold(0.0, f32::max), repeats);
    }
}

#[test]
fn a_texture_is_found_beside_the_file_and_never_outside_its_folder() {
    let (mut character, root) = (Character::new(), folder("fbx-texture"));
    let (node, _) = character.square("shirt", &[]);
    let file = &mut character.file;
    let material = file.child(node, "Material", "", "", vec![properties(&[("DiffuseColor", &[0.5, 0.0, 0.25])])]);
    let texture = file.object("Texture", "", "", vec![leaf("RelativeFilename", text("..\\100%25.png"))]);
    file.connect_to_property(texture, material, "DiffuseColor");
    std::fs::create_dir(root.join("model")).unwrap();
    std::fs::write(root.join("model/shirt.fbx"), file.binary()).unwrap();
    std::fs::write(root.join("100%25.png"), b"\x89PNG outside").unwrap();
    let open = || Loader::new().with_meshes().open(root.join("model/shirt.fbx")).unwrap();

    let plain = open();
    assert_eq!(warning_kinds(&plain), [WarningKind::OutsideAssetRoot]);
    assert_eq!((plain.meshes()[0].base_color, &plain.meshes()[0].image), ([0.5, 0.0, 0.25, 1.0], &None));
    std::fs::write(root.join("model/100%25.png"), b"\x89PNG beside").unwrap();
    let textured = open().meshes()[0].clone();
    assert_eq!((textured.base_color, textured.image.as_deref()), ([1.0; 4], Some(&b"\x89PNG beside"[..])));
}

#[test]
fn curves_that_are_not_read_are_named_and_a_faulty_take_keeps_its_index() {
    let Character { mut file, hips, .. } = Character::bowing("bow");
    let layer = file.take("flicker", [0.0, 1.0]);
    file.curve(layer, (hips, "Visibility", "Visibility"), STEP, &[(0.0, 1.0), (0.5, 0.0)]);
    let layer = file.take("broken", [0.0, 1.0]);
    file.curve(layer, (hips, "Lcl Translation", "X"), LINEAR, &[(0.0, 0.0), (1.0, f64::NAN)]);
    let asset = import::from_bytes(&file.binary()).unwrap();
    assert_eq!(warning_kinds(&asset), [WarningKind::Skipped, WarningKind::FaultyClip]);
    assert_says(&asset.warnings()[0], &["\"Visibility\""]);
    assert!(asset.clip("bow").is_ok());
    assert_error(asset.clip_at(2), ErrorKind::FaultyClip, &[]);
    let fault = asset.clips()[2].fault().unwrap().clone();
    assert_error::<()>(
        Err(fault),
        ErrorKind::NotFinite,
        &[Place::Clip("broken".into()), Place::NamedNode("hips".into())],
    );
}

#[test]
fn text_is_read_however_it_was_saved() {
    let text = Character::bowing("bow").file.ascii();
    let expected = import::from_bytes(text.as_bytes()).unwrap();
    let without_comment = text.split_once('\n').unwrap().1.into();
    for (form, bytes) in resaved(&text).into_iter().chain([without_comment]).enumerate() {
        assert_eq!(import::from_bytes(&bytes).unwrap().clips(), expected.clips(), "form {form}");
    }
    let latin_1 = Vec::from_iter(text.replace("head", "tête").chars().map(|letter| letter as u8));
    let asset = import::from_bytes(&latin_1).unwrap();
    assert_eq!((asset.rig().find("t\u{fffd}te"), warning_kinds(&asset)), (Ok(2), vec![WarningKind::MalformedText]));
}

#[test]
fn a_file_cut_anywhere_is_refused_or_whole() {
    let file = Character::bowing("bow").file;
    for bytes in [file.ascii().into_bytes(), file.binary()] {
        let whole = import::from_bytes(&bytes).unwrap();
        for length in 0..bytes.len() {
            let cut = import::from_bytes(&bytes[..length]);
            assert!(cut.iter().all(|cut| cut.rig() == whole.rig() && cut.clips() == whole.clips()), "at {length}");
        }
    }
}

#[test]
fn limits_hold() {
    let bytes = Character::bowing("bow").file.binary();
    type Lower = fn(&mut Limits);
    let lowered: [(Lower, &str); 6] = [
        (|limits| limits.nodes = 2, "nodes"),
        (|limits| limits.depth = 2, "deep"),
        (|limits| limits.clips = 0, "clips"),
        (|limits| limits.tracks = 0, "tracks"),
        (|limits| limits.keys = 10, "keys"),
        (|limits| limits.decoded_bytes = 1000, "1000 bytes"),
    ];
    for (lower, word) in lowered {
        let mut limits = Limits::default();
        lower(&mut limits);
        let refused = Loader::new().with_limits(limits).read(&bytes);
        assert_says(assert_error(refused, ErrorKind::Limit, &[]), &[word]);
    }

    // Each of these keys would be resampled to a thousand.
    let Character { mut file, spine, .. } = Character::new();
    let keys = Vec::from_iter((0..20_000).map(|key| (17.0 * f64::from(key), f64::from(key % 2))));
    let layer = file.take("long", [0.0, 1.0]);
    file.curve(layer, (spine, "Lcl Rotation", "Z"), LINEAR, &keys);
    let refused = import::from_bytes(&file.binary());
    assert_says(assert_error(refused, ErrorKind::Limit, &[Place::Clip("long".into())]), &["of its size"]);
}

#[test]
fn a_rig_has_its_meshes_boxes_unasked() {
    let mut character = Character::new();
    character.square("shield", &[]);
    let asset = import::from_bytes(&character.file.binary()).unwrap();
    let with_meshes = Loader::new().with_meshes().read(&character.file.binary()).unwrap();
    let [mesh] = with_meshes.meshes() else { panic!("{}", said(&with_meshes)) };
    let own = asset.rig().node_box(mesh.node).unwrap();
    assert!(asset.meshes().is_empty() && own.min != own.max);
    assert!(mesh.positions.iter().all(|&position| holds(own, position)));
}
