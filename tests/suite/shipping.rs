//! Whole characters in packs, from the library and from the command line.

use serde_json::{Value, json};
use throng::mesh::{Alpha, Influence, Mesh, MeshLevel, Morph, Skinning, Texture, Wrap};
use throng::playback::{Blend, BlendTree, Looping, Play};
use throng::*;

use crate::characters::{EVERY_FIELD, with_sources};
use crate::command_line::{assert_exit, stdout, throng};
use crate::gltf::part;
use crate::packs::{HEADER_BYTES, KEPT as OF_VERSION_1, assert_same};
use crate::support::*;

/// Written by version 2 of the format, from [`with_every_field`]. It must never be changed.
const KEPT: &[u8] = include_bytes!("../compatibility/every-field-2.throng");

fn meshes() -> Vec<Mesh> {
    let rising = |step: f32| [1.0, 2.0, 3.0].map(|vertex| [vertex * step, 1.0, -step]).to_vec();
    let mut full = Mesh::new(2, rising(1.0), vec![[0, 1, 2], [2, 1, 0]]);
    (full.name, full.normals, full.uvs) = ("visage".into(), rising(0.5), vec![[0.25, 0.75]; 3]);
    (full.tangents, full.colors) = (vec![[1.0, 0.0, 0.0, -1.0]; 3], vec![[0.1, 0.2, 0.3, 0.4]; 3]);
    let mut skinning = Skinning::default();
    (skinning.joints, skinning.weights) = (vec![[2, 1, 0, 0]; 3], vec![[0.75, 0.25, 0.0, 0.0]; 3]);
    skinning.further = vec![Influence { vertex: 1, joint: 2, weight: 0.125 }];
    let mut morph = Morph::default();
    (morph.positions, morph.normals, morph.tangents) = (rising(0.1), rising(0.2), rising(0.3));
    (full.skinning, full.morphs) = (Some(skinning), vec![morph, Morph::default()]);
    full.visibility = vec![Target::property("glow"), Target::new(Some(0.into()), "Cloth", "shown")];
    (full.base_color, full.alpha, full.is_double_sided) = ([0.5, 0.6, 0.7, 0.8], Alpha::Mask(0.3), false);
    (full.image, full.wrap, full.is_pixelated) = (Some(b"one image"[..].into()), [Wrap::Clamp, Wrap::Mirror], true);

    let material = &mut full.material;
    (material.name, material.emissive, material.is_unlit) = ("skin".into(), [1.0, 2.0, 3.0], true);
    (material.metallic, material.roughness, material.normal_scale, material.occlusion_strength) = (0.1, 0.2, 0.3, 0.4);
    let mut bumps = Texture::new(b"another"[..].into());
    (bumps.uvs, bumps.wrap, bumps.is_pixelated) = (vec![[0.5, 0.125]; 3], [Wrap::Mirror, Wrap::Repeat], true);
    material.normal_map = Some(bumps);
    material.metallic_roughness_map = Some(Texture::new(b"one image"[..].into()));
    material.occlusion_map = Some(Texture::new(b"a third"[..].into()));
    material.emissive_map = Some(Texture::new(b"a fourth"[..].into()));

    let mut glass = Mesh::new(3, rising(2.0), vec![[0, 1, 2]]);
    glass.alpha = Alpha::Blend;
    let glass = glass.with_level(MeshLevel::Far, &Mesh::new(3, rising(3.0), vec![[2, 0, 1]])).unwrap();
    vec![full, glass, Mesh::new(0, Vec::new(), Vec::new())]
}

fn tree() -> Blend {
    let play = |looping| Play::new(CLIP).looping(looping);
    let cut =
        Play::new(clip(1)).looping(Looping::Once).speed(-2.0).range(0.25..=1.0).start_at(0.5).reverse_events(true);
    let counted = [play(Looping::RepeatTimes(3)), play(Looping::PingPong), play(Looping::PingPongTimes(u32::MAX >> 8))];
    let plane = Blend::space_2d(["x", "y"], [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]].into_iter().zip(counted));
    let line = Blend::space_1d("pace", [(0.5, CLIP), (1.5, CLIP)]).synchronised_by(["step"]);
    line.additive("more", cut).masked("arm", plane, MASK)
}

/// Version 1's rigs, clips and masks, with all that version 2 adds.
fn with_every_field() -> Pack {
    let (old, mut pack) = (Pack::from_bytes(OF_VERSION_1).unwrap(), Pack::new());
    let [mut first, mut second] = [0, 1].map(|rig| old.character(RigId::from_raw(rig)).unwrap());
    (first.name, first.meshes, first.trees) = ("première".into(), meshes(), vec![("all".into(), tree())]);
    first.machines = vec![("all".into(), crate::replay::chart([CLIP, clip(1), CLIP], MASK, tree(), "step"))];
    second.name = "second".into();
    pack.add_character(&first).and(pack.add_character(&second)).unwrap();
    pack
}

#[track_caller]
fn assert_same_characters(a: &Pack, b: &Pack) {
    assert_same(a, b);
    assert_eq!(Vec::from_iter(a.trees()), Vec::from_iter(b.trees()));
    assert_eq!(Vec::from_iter(a.machines()), Vec::from_iter(b.machines()));
    for rig in (0..a.rigs().len() as u32).map(RigId::from_raw) {
        assert_eq!((a.rig_name(rig), a.meshes(rig)), (b.rig_name(rig), b.meshes(rig)));
    }
}

pub fn sealed(body: &[u8]) -> Vec<u8> {
    [&KEPT[..12], &crc32fast::hash(body).to_le_bytes(), &(body.len() as u64).to_le_bytes(), body].concat()
}

#[test]
fn the_kept_pack_of_version_2_opens_whole_and_version_1_has_nothing_more() {
    let kept = Pack::from_bytes(KEPT).unwrap();
    assert_same_characters(&kept, &with_every_field());
    assert_same_characters(&Pack::from_bytes(&kept.to_bytes().unwrap()).unwrap(), &kept);
    assert_eq!((kept.meshes(RIG).unwrap(), kept.find_tree(RIG, "all")), (&meshes()[..], Ok(tree())));
    assert_eq!(KEPT.windows(9).filter(|bytes| bytes == b"one image").count(), 1);
    assert_eq!(kept.find_rig("second"), Ok(RigId::from_raw(1)));
    assert_says(assert_error(kept.find_rig("third"), ErrorKind::UnknownRig, &[]), &["\"second\""]);
    assert_error(kept.find_tree(RigId::from_raw(1), "all"), ErrorKind::UnknownTree, &[Place::Rig(1)]);

    let old = Pack::from_bytes(OF_VERSION_1).unwrap();
    assert_same(&old, &kept);
    assert_eq!((old.rig_name(RIG), old.meshes(RIG), old.trees().len()), (Ok(""), Ok(&[][..]), 0));
}

#[test]
fn it_is_refused_if_it_is_cut_anywhere_and_usable_if_a_change_gets_past_its_checksum() {
    for length in 1..KEPT.len() {
        assert_says(assert_error(Pack::from_bytes(&KEPT[..length]), ErrorKind::Damaged, &[]), &["cut short"]);
        assert!(Pack::from_bytes(&sealed(&KEPT[HEADER_BYTES.min(length)..length])).is_err(), "sealed at {length}");
    }
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(2), 0);
    let names = KEPT.windows(4).position(|bytes| bytes == b"name").unwrap();
    for index in (names - HEADER_BYTES..KEPT.len() - HEADER_BYTES).flat_map(|index| [index; 2]) {
        let mut body = KEPT[HEADER_BYTES..].to_vec();
        body[index] = [random.u8(..), random.u8(..8), 0xff][random.usize(..3)];
        let Ok(pack) = Pack::from_bytes(&sealed(&body)) else { continue };
        for mesh in pack.meshes(RIG).unwrap() {
            mesh.boxes(&pack.rigs()[0], 0.0..=1.0).unwrap();
        }
        let bank = pack.bank().unwrap();
        pack.machines().for_each(|(.., chart)| drop(throng::playback::Machine::new(&bank, chart.clone())));
        accepted += pack.trees().filter(|&(.., tree)| BlendTree::new(&bank, tree.clone()).is_ok()).count();
    }
    assert!(accepted > 500, "{accepted}");
}

#[test]
fn an_unknown_section_is_skipped_unless_its_tag_starts_with_a_capital() {
    let with_section =
        |tag: &[u8]| sealed(&[&[KEPT[HEADER_BYTES] + 1], tag, &[2, 7, 7], &KEPT[HEADER_BYTES + 1..]].concat());
    let skipped = Pack::from_bytes(&with_section(b"soon")).unwrap();
    assert_same_characters(&skipped, &with_every_field());
    assert_eq!(
        (skipped.warnings()[0].kind(), skipped.warnings()[0].places()),
        (WarningKind::Skipped, &[part("section \"soon\"")][..])
    );
    assert_error(Pack::from_bytes(&with_section(b"SOON")), ErrorKind::Unsupported, &[part("section \"SOON\"")]);
    assert_says(assert_error(Pack::from_bytes(&with_section(b"mesh")), ErrorKind::Damaged, &[]), &["twice"]);
}

#[test]
fn a_trees_ids_follow_its_clips_from_pack_to_pack_and_a_faulty_character_adds_nothing() {
    let mut pack = Scene::mannequin().pack;
    let rigs = pack.append(&with_every_field()).unwrap();
    assert_eq!(pack.find_tree(rigs[0], "all"), tree().with_ids(&[clip(4), clip(5)], &[MaskId::from_raw(1)]));
    let character = pack.character(rigs[0]).unwrap();
    assert_eq!((&character.trees[0].1, &character.meshes, character.clips.len()), (&tree(), &meshes(), 2));

    let before = pack.to_bytes().unwrap();
    type Spoil = fn(&mut Character);
    let faults: [(Spoil, ErrorKind); 3] = [
        (|character| _ = character.meshes[0].uvs.pop(), ErrorKind::CountMismatch),
        (|character| _ = character.clips.pop(), ErrorKind::UnknownClip),
        (|character| character.trees[0].1 = tree().synchronised(), ErrorKind::CannotSynchronise),
    ];
    for (spoil, kind) in faults {
        let mut spoilt = character.clone();
        spoil(&mut spoilt);
        assert_error(pack.add_character(&spoilt), kind, &[]);
    }
    assert_error(pack.add_tree(RIG, "of another rig", &Blend::clip(clip(4))), ErrorKind::UnknownClip, &[]);
    assert!(pack.to_bytes().unwrap() == before);
    pack.add_character(&character).unwrap();
    assert_error(pack.find_rig("première"), ErrorKind::AmbiguousName, &[]);
}

#[test]
fn documents_are_packed_together_and_any_command_picks_one() {
    let folder = with_sources("shipping");
    std::fs::write(folder.join("guard.json"), EVERY_FIELD).unwrap();
    std::fs::write(folder.join("plain.json"), json!({"version": 2, "model": "models/person.glb"}).to_string()).unwrap();
    let run = |line: &str| {
        let mut command = throng(line);
        command.current_dir(&folder);
        command
    };
    let report = |line: &str| serde_json::from_str::<Value>(&stdout(run(line).arg("--json"))).unwrap();
    let packed = report("pack guard.json plain.json events.json -o all.throng");
    assert_eq!([0, 1].map(|rig| packed["rigs"][rig]["tolerance"].clone()), [json!(0.001), Value::Null]);
    let (pack, guard) =
        (Pack::open(folder.join("all.throng")).unwrap(), import::open(folder.join("guard.json")).unwrap());
    assert_eq!(pack.meshes(pack.find_rig("guard").unwrap()).unwrap(), guard.prepare().unwrap().meshes);
    assert_eq!(pack.rigs()[1].level_count(), 4);

    let shown = report("inspect all.throng");
    assert_eq!(
        [&shown["name"], &shown["rigs"][1]["name"], &shown["masks"][0], &shown["trees"][0]],
        ["guard", "plain", "upper", "move"]
    );
    assert_eq!(
        (&shown["sockets"], &shown["clips"][0]["direction"]),
        (&json!(["head", "hand.l", "sword"]), &Value::Null)
    );
    let sword = shown["meshes"].as_array().unwrap().last().unwrap();
    assert_eq!((&sword["name"], &sword["triangles"]), (&json!("sword"), &json!(2)));
    assert_close(
        &[&shown["size"][1], &shown["clips"][1]["direction"][2]].map(|number| number.as_f64().unwrap() as f32),
        &[3.6, -1.0],
        0.05,
    );
    for files in ["all.throng --rig plain", "all.throng --rig 1", "guard.json plain.json events.json --rig plain"] {
        assert_eq!(
            report(&format!("events {files}"))["events"],
            json!([{"clip": "idle", "index": 0, "time": 1.0, "name": "sigh"}])
        );
    }
    assert_eq!(report("inspect all.throng events.json --rig plain")["clips"][0]["events"].as_array().unwrap().len(), 2);
    assert_exit(&mut run("sample all.throng --rig fox"), 1, &["all.throng", "1 \"plain\""]);
    assert_exit(&mut run("pack plain.json plain.json -o twice.throng"), 1, &["two characters", "\"plain\""]);

    stdout(&mut run("pack all.throng -o again.throng"));
    assert!(std::fs::read(folder.join("again.throng")).unwrap() == pack.to_bytes().unwrap());
    stdout(&mut run("pack guard.json --no-meshes -o server.throng"));
    let server = Pack::open(folder.join("server.throng")).unwrap();
    assert_eq!((&server.rigs()[0], server.meshes(RIG)), (&pack.rigs()[0], Ok(&[][..])));
    std::fs::write(folder.join("of-a-pack.json"), r#"{"version": 2, "model": "server.throng"}"#).unwrap();
    assert_exit(&mut run("pack of-a-pack.json -o server.throng"), 1, &["replace this input"]);

    // A flag can name one file, and a clip its file.
    std::fs::copy(folder.join("models/person.glb"), folder.join("small.glb")).unwrap();
    let chosen = report(
        "pack models/person.glb small.glb --no-retarget --scale small.glb:0.5 --clip small.glb:w* --clip idle -o few.throng",
    );
    assert_eq!(
        [0, 1, 2, 3].map(|clip| chosen["clips"][clip]["name"].as_str()),
        [Some("walk"), Some("wave"), Some("idle"), None]
    );
    let hips = |clip| {
        report(&format!("sample few.throng --backend cpu --clip {clip}"))["samples"][0]["nodes"][1]["translation"][1]
            .as_f64()
            .unwrap()
    };
    assert!((hips("wave") / hips("idle") - 0.5).abs() < 1e-3);
    assert_exit(&mut run("inspect small.glb --up large.glb:z"), 1, &["--up", "large.glb"]);
    assert_exit(&mut run("play small.glb --clip w* --step 1 --steps 1"), 1, &["2 clips"]);
}

#[test]
fn a_pack_is_drawn_as_its_document_is_and_a_sheet_shows_events_and_the_ground() {
    let Some(_) = gpu() else { return };
    let folder = with_sources("shipping-pictures");
    let sunk = json!({"extends": "idle", "name": "sunk", "tracks": [{"method": "vectorTrack", "node": "root", "property": "translation", "times": [0], "values": [[0, -0.6, 0]]}]});
    let walk = json!({"extends": "walk", "travel": "feet", "footsteps": "auto"});
    let document =
        json!({"version": 2, "model": "models/person.glb", "hide": ["hat"], "prune": true, "animations": [sunk, walk]});
    std::fs::write(folder.join("guard.json"), document.to_string()).unwrap();
    stdout(throng("pack guard.json -o guard.throng").current_dir(&folder));
    let view = |flags: &str| {
        stdout(throng(&format!("view {flags} --png out.png")).current_dir(&folder));
        image::open(folder.join("out.png")).unwrap().into_rgb8()
    };
    let picture = view("guard.json --pose wave:1");
    assert!(picture == view("guard.throng --pose wave:1") && picture != view("models/person.glb --pose wave:1"));

    let sheet = view("guard.throng --sheet 1 --camera front --clip idle --clip sunk --clip walk");
    let count = |cell: u32, is_it: fn([i32; 3]) -> bool| {
        sheet.enumerate_pixels().filter(|&(x, _, pixel)| x / 258 == cell && is_it(pixel.0.map(i32::from))).count()
    };
    let (is_buried, is_of_an_event) =
        (|[red, green, blue]: [i32; 3]| red.min(blue) > green + 40, |color| color == [200, 60, 0]);
    assert_eq!(
        [0, 1, 2].map(|cell| (count(cell, is_buried) > 200, count(cell, is_of_an_event) > 50)),
        [(false, false), (true, false), (false, true)]
    );
}
