//! Files that break their format's rules, but whose meaning is plain.

use serde_json::json;
use throng::import::{Asset, Loader};
use throng::*;

use crate::gltf::File;
use crate::support::*;

#[track_caller]
fn assert_warns(asset: &Asset, words: &[&str]) {
    let said: Vec<_> = asset.warnings().iter().map(ToString::to_string).collect();
    assert!(said.len() == words.len() && said.iter().zip(words).all(|(said, word)| said.contains(word)), "{said:?}");
}

#[test]
fn a_faulty_clip_keeps_its_place_and_is_an_error_when_asked_for() {
    for (input, cause) in [(json!(2), "decreases"), (json!(9), "accessor 9"), (json!("x"), "invalid type")] {
        let mut file = File::new();
        file.accessor("SCALAR", 5126, 2, &[2f32, 1.0]);
        let (sound, mut faulty) = (file.json["animations"][0].clone(), file.json["animations"][0].clone());
        (faulty["name"], faulty["samplers"][0]["input"]) = (json!("broken"), input);
        let file = file.with("/animations", json!([faulty, sound]));
        let asset = import::from_bytes(&file.glb()).unwrap();
        assert_warns(&asset, &[cause]);
        assert_eq!(asset.clip_index("slide"), Ok(1));
        assert_fails(asset.clip("broken"), &["animation 0", cause]);
        assert_fails(asset.clip_at(0), &[cause]);

        let extension = br#"{"animations": [{"extends": "broken"}]}"#;
        assert_fails(Loader::new().add_bytes(&mut asset.clone(), extension), &[cause]);

        let mut bank = Bank::builder();
        let rig = bank.add_rig(asset.rig()).unwrap();
        asset.clips().iter().for_each(|clip| _ = bank.add_clip(rig, clip).unwrap());
        assert_fails(bank.build().unwrap().find_clip(rig, "broken"), &[cause]);
        assert_fails(import::from_bytes(&file.with("/animations", json!([faulty])).glb()), &[cause]);
    }
}

#[test]
fn a_glbs_wrong_length_and_a_numbered_interpolation_are_warnings() {
    let whole = File::new().with("/animations/0/samplers/0/interpolation", json!(1)).glb();
    for length in [whole.len() - 12, whole.len() + 8, 0] {
        let mut bytes = whole.clone();
        bytes[8..12].copy_from_slice(&(length as u32).to_le_bytes());
        let asset = import::from_bytes(&bytes).unwrap();
        assert_warns(&asset, &["interpolation", "length"]);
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
    for (header, last, words) in [
        (two, "1.5-2e-1-3# glued", &[][..]),
        ("Frames: 2\nFrame Time: 1,0", "1,5 -0,2 -3", &["commas"]),
        ("Frames: 3\nFrame Time: 1", "1.5 -0.2 -3\n4 -", &["dropped"]),
    ] {
        let asset = read(header, last).unwrap();
        assert_warns(&asset, words);
        assert_eq!(
            (asset.rig().nodes()[0].name(), value_at(&asset.clips()[0].tracks()[0], 9.0)),
            ("a#1", vec![1.5, -0.2, -3.0])
        );
    }
    assert_fails(read(two, "1,234 0.5 0"), &["comma"]);
    assert_fails(read(two, "1,2,3"), &["not a finite number"]);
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
    assert_fails(open(Loader::new(), "../data/a.bin"), &["--asset-root"]);
    assert_eq!(open(allowing(), "../data/a.bin").unwrap().clips().len(), 1);
    assert_fails(open(allowing(), "../../a.bin"), &["--asset-root"]);
}
