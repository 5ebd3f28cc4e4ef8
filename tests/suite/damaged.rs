//! Files that break their format's rules, but whose meaning is plain.

use serde_json::json;
use throng::import::Loader;
use throng::*;

use crate::gltf::{File, item, part, warning_kinds};
use crate::support::*;

#[test]
fn a_faulty_clip_keeps_its_index_and_is_an_error_when_asked_for() {
    for (input, kind, cause) in [
        (json!(9), ErrorKind::OutOfRange, "accessor 9"),
        (json!("x"), ErrorKind::Schema, "invalid type"),
        (json!(2), ErrorKind::KeyOrder, "decreases"),
    ] {
        let mut file = File::new();
        file.accessor("SCALAR", 5126, 2, &[2f32, 1.0]);
        let (sound, mut faulty) = (file.json["animations"][0].clone(), file.json["animations"][0].clone());
        (faulty["name"], faulty["samplers"][0]["input"]) = (json!("broken"), input);
        let file = file.with("/animations", json!([faulty, sound]));
        let asset = import::from_bytes(&file.glb()).unwrap();
        assert_eq!(warning_kinds(&asset), [WarningKind::FaultyClip]);
        assert_says(&asset.warnings()[0], &[cause]);
        assert_eq!(asset.clip_index("slide"), Ok(1));
        let fault = asset.clips()[0].fault().unwrap();
        assert_error::<()>(Err(fault.clone()), kind, &[Place::Animation(0), Place::Clip("broken".into())]);
        assert_says(assert_error(asset.clip("broken"), ErrorKind::FaultyClip, &[]), &[cause]);
        assert_says(assert_error(asset.clip_at(0), ErrorKind::FaultyClip, &[]), &[cause]);

        let extended = Loader::new().add_bytes(&mut asset.clone(), br#"{"animations": [{"extends": "broken"}]}"#);
        assert_says(assert_error(extended, ErrorKind::FaultyClip, &[part("extends")]), &[cause]);

        let all_faulty = import::from_bytes(&file.with("/animations", json!([faulty])).glb());
        assert_says(assert_error(all_faulty, kind, &[]), &[cause]);

        let mut bank = Bank::builder();
        let rig = bank.add_rig(asset.rig()).unwrap();
        for clip in asset.clips() {
            bank.add_clip(rig, clip).unwrap();
        }
        assert_says(bank.build().unwrap().find_clip(rig, "broken").unwrap_err(), &[cause]);
    }
}

#[test]
fn a_glbs_wrong_length_and_a_numbered_interpolation_are_warnings() {
    let whole = File::new().with("/animations/0/samplers/0/interpolation", json!(1)).glb();
    for length in [whole.len() - 12, whole.len() + 8, 0] {
        let mut bytes = whole.clone();
        bytes[8..12].copy_from_slice(&(length as u32).to_le_bytes());
        let asset = import::from_bytes(&bytes).unwrap();
        assert_eq!(warning_kinds(&asset), [WarningKind::Guessed, WarningKind::Inconsistent]);
        assert_eq!(value_at(&asset.clips()[0].tracks()[0], 1.0), [1.0, 0.0, 0.0]);
    }
}

#[test]
fn damaged_motion_captures_are_read() {
    let read = |header: &str, last: &str| {
        let joint = "ROOT a#1 # the top\n{ OFFSET 0 0 0 // the origin\nCHANNELS 3 Xposition Yposition Zposition }";
        import::from_bytes(format!("# by hand\nHIERARCHY\n{joint}\nMOTION\n{header}\n0 0 0\n{last}").as_bytes())
    };
    let two = "Frames: 2\nFrame Time: 1";
    for (header, last, kinds) in [
        (two, "1.5-2e-1-3# glued", &[][..]),
        ("Frames: 2\nFrame Time: 1,0", "1,5 -0,2 -3", &[WarningKind::Guessed]),
        ("Frames: 3\nFrame Time: 1", "1.5 -0.2 -3\n4 -", &[WarningKind::Skipped]),
    ] {
        let asset = read(header, last).unwrap();
        assert_eq!(warning_kinds(&asset), kinds);
        assert_eq!(
            (asset.rig().nodes()[0].name(), value_at(&asset.clips()[0].tracks()[0], 9.0)),
            ("a#1", vec![1.5, -0.2, -3.0])
        );
    }
    assert_says(assert_error(read(two, "1,234 0.5 0"), ErrorKind::Syntax, &[Place::Line(10)]), &["comma"]);
    assert_says(assert_error(read(two, "1,2,3"), ErrorKind::Syntax, &[Place::Line(10)]), &["not a finite number"]);
}

#[test]
fn an_asset_root_allows_sibling_folders_and_no_more() {
    let (root, file) = (folder("asset root"), File::new());
    for name in ["pack/models", "pack/data"] {
        std::fs::create_dir_all(root.join(name)).unwrap();
    }
    let open = |loader: Loader, uri: &str| {
        let path = root.join("pack/models/a.gltf");
        std::fs::write(path.with_file_name(uri), &file.binary).unwrap();
        std::fs::write(&path, file.text(uri)).unwrap();
        loader.open(path)
    };
    let allowing = || Loader::new().with_asset_root(root.join("pack"));
    assert_error(open(Loader::new(), "../data/a.bin"), ErrorKind::OutsideAssetRoot, &[item("buffer", 0)]);
    assert_eq!(open(allowing(), "../data/a.bin").unwrap().clips().len(), 1);
    assert_error(open(allowing(), "../../a.bin"), ErrorKind::OutsideAssetRoot, &[item("buffer", 0)]);
}

#[test]
fn the_command_line_adds_its_flags_to_the_librarys_messages() {
    let (root, file) = (folder("advice"), File::new());
    let [outside, sound, strange] = ["outside.gltf", "sound.glb", "strange.glb"].map(|name| root.join(name));
    std::fs::write(&outside, file.text("../a.bin")).unwrap();
    std::fs::write(&sound, file.glb()).unwrap();
    std::fs::write(&strange, file.with("/nodes", json!([{"name": "tail"}])).glb()).unwrap();
    let inspect = |arguments: &[&std::path::Path], flags: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_throng"));
        let output = command.args(["inspect", "--json"]).args(flags).args(arguments).output().unwrap();
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap())
    };
    assert!(!import::open(&outside).unwrap_err().to_string().contains("--"));
    assert_says(&inspect(&[&outside], &[])[1], &["--asset-root"]);
    assert_says(&inspect(&[&sound, &strange], &["--retarget"])[1], &["--map"]);
    assert_says(&inspect(&[&sound, &strange], &[])[1], &["\"tail\"", "--map"]);
}

#[test]
fn a_chunk_whose_length_leaves_out_its_padding_is_read() {
    let sound = File::new().glb();
    for padding in 1..4 {
        let mut short = sound.clone();
        short[12..16].copy_from_slice(&(4096u32 - padding).to_le_bytes());
        assert_eq!(import::from_bytes(&short).unwrap().clips(), import::from_bytes(&sound).unwrap().clips());
    }
}

#[test]
fn an_end_site_needs_no_offset() {
    let file = "HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\nEnd Site\n{\n}\n}\nMOTION\nFrames: 1\nFrame Time: 1\n7\n";
    assert_eq!(import::from_bytes(file.as_bytes()).unwrap().clips()[0].tracks()[0].values(), [7.0, 0.0, 0.0]);
}
