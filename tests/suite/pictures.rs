//! What `throng view` draws, judged by its pixels.

use std::path::Path;

use image::{ImageFormat, RgbImage};
use serde_json::json;

use crate::command_line::{assert_exit, throng};
use crate::squares::*;
use crate::support::*;

const CLEAR: [u8; 4] = [0, 0, 255, 0];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Seen {
    Red,
    Green,
    Blue,
    /// Blue, with the ground showing through.
    Veiled,
    Nothing,
}

fn seen(picture: &RgbImage, x: u32, y: u32) -> Seen {
    match picture[(x, y)].0.map(i32::from) {
        [red, green, blue] if red > green.max(blue) + 80 => Seen::Red,
        [red, green, blue] if green > red.max(blue) + 80 => Seen::Green,
        // The haze alone gives pure blue a red of about 60.
        [red, _, blue] if blue > red + 80 && red < 90 => Seen::Blue,
        [red, _, blue] if blue > red + 40 => Seen::Veiled,
        _ => Seen::Nothing,
    }
}

/// The left, top, right and bottom of the pixels of one colour.
fn extent(picture: &RgbImage, color: Seen) -> Option<[u32; 4]> {
    let pixels = picture.enumerate_pixels().filter(|&(x, y, _)| seen(picture, x, y) == color);
    pixels.map(|(x, y, _)| [x, y, x, y]).reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
}

/// The picture, and what was said.
fn view(folder: &Path, squares: &Squares, flags: &str) -> (RgbImage, String) {
    std::fs::write(folder.join("squares.glb"), squares.file.glb()).unwrap();
    let output = throng(&format!("view squares.glb --png out.png {flags}")).current_dir(folder).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    (image::open(folder.join("out.png")).unwrap().into_rgb8(), said)
}

/// The middle of each square in a view from the front, where the first and the last are red.
fn middles(picture: &RgbImage, count: usize) -> Vec<Seen> {
    let [left, top, right, bottom] = extent(picture, Seen::Red).unwrap();
    let unit = (right - left) as f32 / (PITCH * (count - 1) as f32 + 1.0);
    (0..count)
        .map(|index| seen(picture, left + (unit * (PITCH * index as f32 + 0.5)) as u32, (top + bottom) / 2))
        .collect()
}

/// One square for each way of colouring, and what it must look like.
fn materials(squares: &mut Squares) -> Vec<Seen> {
    let (blue, clear, halves) = (squares.texture(&[BLUE]), squares.texture(&[CLEAR]), squares.texture(&[RED, BLUE]));
    let source = squares.image(&[BLUE], ImageFormat::WebP);
    let webp = squares.file.push("textures", json!({"extensions": {"EXT_texture_webp": {"source": source}}}));
    let sampler = squares.file.push("samplers", json!({"wrapS": 33071}));
    let source = squares.file.json["textures"][halves]["source"].clone();
    let clamped = squares.file.push("textures", json!({"source": source, "sampler": sampler}));
    let sets = json!({
        "TEXCOORD_0": squares.coordinates(0.25),
        "TEXCOORD_1": squares.coordinates(0.75),
        "TEXCOORD_2": squares.coordinates(1.25),
    });
    let with_alpha = |mut material: serde_json::Value, mode: &str| {
        material["alphaMode"] = mode.into();
        material
    };
    let glossy = json!({"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": blue}}});
    let cases = [
        (textured(json!({"index": halves})), Seen::Red),
        (textured(json!({"index": halves, "texCoord": 1})), Seen::Blue),
        (textured(json!({"index": halves, "extensions": {"KHR_texture_transform": {"texCoord": 1}}})), Seen::Blue),
        (textured(json!({"index": halves, "texCoord": 2})), Seen::Red),
        (textured(json!({"index": clamped, "texCoord": 2})), Seen::Blue),
        (textured(json!({"index": webp})), Seen::Blue),
        (json!({"extensions": glossy}), Seen::Blue),
        (textured(json!({"index": clear})), Seen::Blue),
        (with_alpha(textured(json!({"index": clear})), "MASK"), Seen::Nothing),
        (with_alpha(colored([0, 0, 255, 140]), "MASK"), Seen::Blue),
        (with_alpha(colored([0, 0, 255, 140]), "BLEND"), Seen::Veiled),
    ];
    let mut expected = Vec::new();
    for (material, look) in cases {
        squares.add("material", material, sets.clone());
        expected.push(look);
    }
    let colors = json!({"COLOR_0": squares.file.accessor("VEC3", FLOAT, 4, &[[0f32, 0.0, 1.0]; 4])});
    squares.add("vertex colours", json!({}), colors);
    expected.push(Seen::Blue);
    expected
}

#[test]
fn every_kind_of_material_has_its_colour() {
    let Some(_) = gpu() else { return };
    let mut squares = Squares::new();
    squares.plain("first", RED);
    let expected = [vec![Seen::Red], materials(&mut squares), vec![Seen::Red]].concat();
    squares.plain("last", RED);
    let (picture, said) = view(&folder("materials"), &squares, "--pose slide:0 --camera front");
    assert_eq!(middles(&picture, squares.count), expected);
    assert!(!said.contains("warning"), "{said}");
}

#[test]
fn what_is_hidden_or_faces_away_is_not_drawn_and_every_joint_counts() {
    let Some(_) = gpu() else { return };
    let mut squares = Squares::new();
    squares.plain("first", RED);
    let hidden = squares.plain("hidden", BLUE);
    squares.node(hidden)["extensions"] = json!({"KHR_node_visibility": {"visible": false}});
    let switched = squares.plain("switched", BLUE);
    squares.switch_on(switched);
    squares.plain("elsewhere", BLUE);
    squares.roots().pop();
    squares.plain("hat", BLUE);
    let mut double = colored(BLUE);
    double["doubleSided"] = true.into();
    for (material, scale) in [(colored(BLUE), [-1, 1, -1]), (double, [-1, 1, -1]), (colored(BLUE), [-1, 1, 1])] {
        let x = PITCH * squares.count as f32 + 1.0;
        let node = squares.add("turned or mirrored", material, json!({}));
        (squares.node(node)["scale"], squares.node(node)["translation"]) = (json!(scale), json!([x, 0, 0]));
    }
    squares.with_eight_joints();
    squares.compressed();
    squares.plain("last", RED);

    use Seen::{Blue, Nothing, Red};
    let folder = folder("presence");
    let (before, _) = view(&folder, &squares, "--pose slide:0.999 --camera front");
    assert_eq!(middles(&before, 11), [Red, Nothing, Nothing, Nothing, Blue, Nothing, Blue, Blue, Blue, Blue, Red]);
    let (after, _) = view(&folder, &squares, "--pose slide:1 --camera front --hide h*t");
    assert_eq!(middles(&after, 11)[..5], [Red, Nothing, Blue, Nothing, Nothing]);
}

#[test]
fn the_camera_frames_a_character_wherever_it_is_and_from_the_side_asked_for() {
    let Some(_) = gpu() else { return };
    let (mut squares, folder) = (Squares::new(), folder("camera"));
    let node = squares.plain("far away", BLUE);
    squares.node(node)["translation"] = json!([300, 40, -200]);
    let (crowd, _) = view(&folder, &squares, "--instances 1");
    let [left, top, right, bottom] = extent(&crowd, Seen::Blue).unwrap();
    assert!(
        left < 640 && right > 640 && top > 0 && bottom < 719 && bottom - top > 300,
        "{left} {top} {right} {bottom}"
    );

    // Three squares that face the three ways, of which each camera sees one.
    let mut squares = Squares::new();
    let half = std::f32::consts::FRAC_1_SQRT_2;
    for (color, rotation) in
        [(BLUE, [0.0, 0.0, 0.0, 1.0]), (RED, [0.0, half, 0.0, half]), ([0, 255, 0, 255], [-half, 0.0, 0.0, half])]
    {
        let node = squares.plain("face", color);
        (squares.node(node)["rotation"], squares.node(node)["translation"]) = (json!(rotation), json!([0, 0, 0]));
    }
    for (camera, color) in [("front", Seen::Blue), ("side", Seen::Red), ("top", Seen::Green)] {
        let (picture, _) = view(&folder, &squares, &format!("--pose 0:0 --camera {camera}"));
        assert_eq!(seen(&picture, 640, 360), color, "{camera}");
    }
}

#[test]
fn bones_show_through_the_mesh_and_an_image_that_does_not_decode_is_a_warning() {
    let Some(_) = gpu() else { return };
    let (mut squares, folder) = (Squares::new(), folder("bones"));
    let source = squares.file.push("images", json!({"uri": "data:image/png;base64,AAAA"}));
    let mut material = colored(BLUE);
    material["pbrMetallicRoughness"]["baseColorTexture"] =
        json!({"index": squares.file.push("textures", json!({"source": source}))});
    let uvs = json!({"TEXCOORD_0": squares.coordinates(0.0)});
    let wall = squares.add("wall", material, uvs);
    (squares.node(wall)["translation"], squares.node(wall)["scale"]) = (json!([-1, -1, 1]), json!([4, 4, 4]));
    squares.node(1)["translation"] = json!([0, 2, 0]);
    squares.file.push("skins", json!({"joints": [0, 1]}));

    let (plain, said) = view(&folder, &squares, "--pose slide:0 --camera front");
    assert!(said.contains("the image of mesh \"wall mesh\" is left out"), "{said}");
    assert_eq!((seen(&plain, 640, 360), extent(&plain, Seen::Green)), (Seen::Blue, None));
    let (boned, _) = view(&folder, &squares, "--pose slide:0 --camera front --skeleton");
    assert_eq!((seen(&boned, 640, 360), seen(&boned, 540, 360)), (Seen::Green, Seen::Blue));
}

#[test]
fn a_sheet_has_a_labelled_cell_for_each_time_of_each_clip() {
    let Some(_) = gpu() else { return };
    let (mut squares, folder) = (Squares::new(), folder("sheet"));
    let node = squares.plain("ball", BLUE);
    let rise = squares.file.accessor("VEC3", FLOAT, 2, &[0f32, 0.0, 0.0, 50.0, 2.0, 0.0]);
    let channels = json!([{"sampler": 0, "target": {"node": node, "path": "translation"}}]);
    squares
        .file
        .push("animations", json!({"name": "leap", "channels": channels, "samplers": [{"input": 0, "output": rise}]}));

    let (sheet, _) = view(&folder, &squares, "--sheet 3 --camera front");
    assert_eq!(sheet.dimensions(), (6 * 258 - 2, 276));
    let part = |column: u32, top, height| image::imageops::crop_imm(&sheet, 258 * column, top, 256, height).to_image();
    let squares_at = [0, 1, 2, 3, 4, 5].map(|column| extent(&part(column, 0, 256), Seen::Blue).unwrap());
    assert!(squares_at.iter().all(|[left, _, right, _]| (left + right).abs_diff(255) < 3), "{squares_at:?}");
    let tops = squares_at.map(|[_, top, _, _]| top);
    assert!(tops[0] == tops[2] && tops[3] > tops[4] + 60 && tops[4] > tops[5] + 60, "{tops:?}");
    let labels = [0, 1, 3].map(|column| part(column, 256, 20));
    assert!(labels[0] != labels[1] && labels[0] != labels[2] && labels[0].pixels().any(|pixel| pixel.0 == [255; 3]));

    let (one_clip, _) = view(&folder, &squares, "--sheet 10 --clip leap");
    assert_eq!(one_clip.dimensions(), (5 * 258 - 2, 2 * 278 - 2));
}

#[test]
fn a_lone_hidden_node_leaves_the_ground_empty_and_says_so() {
    let Some(_) = gpu() else { return };
    let mut squares = Squares::new();
    let node = squares.plain("ghost", BLUE);
    squares.node(node)["extensions"] = json!({"KHR_node_visibility": {"visible": false}});
    (squares.file.json["nodes"], squares.file.json["animations"]) = (json!([squares.node(node)]), json!([]));
    let (picture, said) = view(&folder("empty"), &squares, "--instances 1");
    assert!(said.contains("nothing to draw"), "{said}");
    assert!(picture.enumerate_pixels().all(|(x, y, _)| seen(&picture, x, y) == Seen::Nothing));
}

#[test]
fn mistaken_flags_are_named() {
    for (flags, code, words) in [
        ("--hide hat", 1, &["no mesh \"hat\"", "\"visor\""][..]),
        ("--pose crawl:0", 1, &["no clip \"crawl\"", "walk"]),
        ("--pose walk", 2, &["walk:0.5"]),
        ("--pose walk:nan", 2, &["walk:0.5"]),
        ("--pose walk:0 --instances 2", 1, &["one character"]),
        ("--sheet 4", 2, &["--png"]),
        ("--sheet 4 --png out.png --pose walk:0", 2, &["--pose"]),
    ] {
        assert_exit(&mut throng(&format!("view {flags}")), code, words);
    }
}

#[test]
fn an_image_that_is_too_wide_is_left_out() {
    let Some(_) = gpu() else { return };
    let (mut squares, folder) = (Squares::new(), folder("wide-image"));
    let material = textured(json!({"index": squares.texture(&[RED; 8193])}));
    let uvs = json!({"TEXCOORD_0": squares.coordinates(0.0)});
    squares.add("wall", material, uvs);
    let (_, said) = view(&folder, &squares, "--pose slide:0");
    assert!(said.contains("is left out: Image size exceeds limit"), "{said}");
}
