//! Characters: the documents that describe them, and preparing them. `every-field-2.json` is version 2 as released, and must
//! read the same for ever.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};
use throng::glam::Vec3;
use throng::import::{Asset, Limits, Loader};
use throng::playback::{Blend, BlendTree, Looping, Play};
use throng::*;

use crate::gltf::{File, item, part, warning_kinds};
use crate::retargeting::pose;
use crate::squares::{CORNERS, FLOAT, TRIANGLES};
use crate::support::*;

pub const EVERY_FIELD: &str = include_str!("../compatibility/every-field-2.json");
pub const EFFECTORS: &str = include_str!("../compatibility/effectors.json");
const SKIN_PROPS: &str = include_str!("../compatibility/skin-props.json");
const SCHEMA: &str = include_str!("../../docs/clip-document-2.schema.json");
const EVENTS: &str = r#"{"animations": [{"extends": "idle", "events": [{"time": 1, "name": "sigh"}]}]}"#;

/// A clip without the track that carries it along.
pub fn on_the_spot(clip: &Clip) -> Clip {
    let stays = |track: &&Track| track.target() != &Target::Translation("root".into());
    Clip::new(clip.name()).with_tracks(clip.tracks().iter().filter(stays).cloned())
}

/// The mannequin as a glTF, with its clips on the spot, a hat and a sword, and a control that nothing needs.
pub fn person() -> Vec<u8> {
    let (rig, mut file) = (mannequin::rig(), File::new());
    let count = rig.nodes().len();
    let node = |(index, node): (usize, &Node)| {
        let children = Vec::from_iter((0..count).filter(|&child| rig.nodes()[child].parent() == Some(index)));
        json!({"name": node.name(), "translation": node.rest().translation, "children": children})
    };
    file.json["nodes"] = rig.nodes().iter().enumerate().map(node).collect();
    let binds = Vec::from_iter(rig.skins()[0].inverse_binds().iter().map(|bind| to_mat4(bind).to_cols_array()));
    let binds = file.accessor("MAT4", FLOAT, count, &binds);
    file.json["skins"] = json!([{"joints": Vec::from_iter(0..count), "inverseBindMatrices": binds}]);

    let mut primitives = Vec::new();
    for mesh in mannequin::meshes() {
        let (count, skinning) = (mesh.positions.len(), mesh.skinning.unwrap());
        let attributes = json!({
            "POSITION": file.accessor("VEC3", FLOAT, count, &mesh.positions),
            "JOINTS_0": file.accessor("VEC4", 5123, count, &skinning.joints),
            "WEIGHTS_0": file.accessor("VEC4", FLOAT, count, &skinning.weights),
        });
        let indices = file.accessor("SCALAR", 5125, 3 * mesh.triangles.len(), &mesh.triangles);
        primitives.push(json!({"attributes": attributes, "indices": indices}));
    }
    let attributes = json!({"POSITION": file.accessor("VEC3", FLOAT, 4, &CORNERS)});
    let square = json!({"attributes": attributes, "indices": file.accessor("SCALAR", 5121, 6, &TRIANGLES)});
    file.json["meshes"] = json!([{"primitives": primitives}, {"primitives": [square]}]);
    file.push("nodes", json!({"name": "body", "mesh": 0, "skin": 0}));
    let added = [("head", "hat", json!(1)), ("hand.r", "sword", json!(1)), ("root", "control", Value::Null)];
    for (parent, name, mesh) in added {
        let node = file.push("nodes", json!({"name": name, "mesh": mesh, "scale": [0.3, 0.3, 0.3]}));
        file.json["nodes"][rig.find(parent).unwrap()]["children"].as_array_mut().unwrap().push(node.into());
    }

    file.json["animations"] = json!([]);
    for clip in mannequin::clips().iter().map(on_the_spot) {
        let (mut channels, mut samplers) = (Vec::new(), Vec::new());
        for track in clip.tracks() {
            let node = rig.find(track.target().node().unwrap().clone()).unwrap();
            channels.push(json!({"sampler": samplers.len(), "target": {"node": node, "path": track.target().name()}}));
            let input = file.accessor("SCALAR", FLOAT, track.key_count(), track.times());
            let output =
                file.accessor(&format!("VEC{}", track.kind().width()), FLOAT, track.key_count(), track.values());
            samplers.push(json!({"input": input, "output": output}));
        }
        file.push("animations", json!({"name": clip.name(), "channels": channels, "samplers": samplers}));
    }
    file.glb()
}

/// A folder with the files that the documents here name.
pub fn with_sources(name: &str) -> PathBuf {
    let folder = folder(name);
    std::fs::create_dir(folder.join("models")).unwrap();
    std::fs::write(folder.join("models/person.glb"), person()).unwrap();
    std::fs::write(folder.join("events.json"), EVENTS).unwrap();
    folder
}

fn loader() -> Loader<'static> {
    static PERSON: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(person);
    Loader::new().with_resolver(|path| match path {
        "models/person.glb" => Ok(PERSON.clone()),
        "events.json" => Ok(EVENTS.into()),
        "character.json" => Ok(EVERY_FIELD.into()),
        "loop.json" => Ok(br#"{"version": 2, "files": ["loop.json"]}"#.into()),
        _ => Err(Error::new(ErrorKind::Io, "it is not there")),
    })
}

/// The person, with these fields besides.
pub fn described(mut fields: Value) -> Result<Asset> {
    (fields["version"], fields["model"]) = (2.into(), "models/person.glb".into());
    loader().read(fields.to_string().as_bytes())
}

fn clip_names(clips: &[Clip]) -> Vec<&str> {
    clips.iter().map(Clip::name).collect()
}

fn events(clip: &Clip) -> Vec<(f32, &str)> {
    clip.events().iter().map(|event| (event.time(), event.name())).collect()
}

#[test]
fn a_version_2_document_with_every_field_keeps_its_meaning() {
    let asset = loader().read(EVERY_FIELD.as_bytes()).unwrap();
    let (rig, clip) = (asset.rig(), |name| asset.clip(name).unwrap());
    assert_eq!((asset.name(), warning_kinds(&asset)), ("guard", vec![]));
    let kept = ["idle", "walk", "run", "wave", "other/walk", "other/wave", "stiff wave", "left wave", "glow"];
    assert_eq!(clip_names(asset.clips()), kept);
    assert_eq!(
        Vec::from_iter(asset.fittings().iter().map(|file| (file.clips(), file.is_retargeted()))),
        [(4..6, false), (6..7, true)]
    );

    // It is twice the size, and has been turned round.
    assert_close(&rig.rest_model()[rig.find("toes.l").unwrap()].map(|row| row[3]), &[-0.18, 0.06, -0.26], 1e-5);
    assert_close(&clip("walk").travel_in(rig), &[0.0, 0.0, -2.5], 0.05);
    assert_eq!([clip("walk").in_place(), clip("run").in_place()], [InPlace::Center, InPlace::CenterOnlyPosition]);
    assert!(asset.clips().iter().all(|clip| clip.root_in(rig) == Some(0)));
    assert_eq!((events(clip("idle")), events(clip("run")).len()), (vec![(1.0, "sigh")], 2));
    assert_eq!(
        (clip("left wave").duration(), events(clip("left wave"))),
        (1.0, vec![(0.25, "hello"), (0.75, "goodbye")])
    );
    let height = |clip: &Clip, joint, time| pose(rig, clip, time)[rig.find(joint).unwrap()].w_axis.y;
    assert_close(&[height(clip("left wave"), "hand.l", 0.5)], &[height(clip("wave"), "hand.r", 1.0)], 1e-4);

    assert_eq!(BTreeSet::from_iter(asset.meshes().iter().map(|mesh| &*mesh.name)), ["body", "sword"].into());
    assert!(rig.node_box(rig.find("hat").unwrap()).is_none());
    assert_eq!(rig.sockets(), ["head", "hand.l"].map(|name| rig.find(name).unwrap()));
    let weights =
        |joint| Vec::from_iter(asset.masks().iter().map(|(_, mask)| mask.weights()[rig.find(joint).unwrap()]));
    assert_eq!(
        [weights("spine"), weights("hand.r"), weights("head")],
        [[0.0, 0.0, 0.5], [1.0, 1.0, 0.5], [1.0, 0.0, 1.0]]
    );
    assert_eq!([1, 2].map(|level| rig.is_in_level(rig.find("foot.l").unwrap(), level)), [true, false]);

    let id = |name| ClipId::from_raw(asset.clip_index(name).unwrap() as u32);
    let pace = |name| clip(name).travel_in(rig).map(|along| along * (1.0 / clip(name).duration()));
    let brisk = Vec3::from(pace("walk")).length() * 2.0;
    let line = [(0.0, Play::new(id("idle"))), (brisk, Play::new(id("walk")).speed(2.0)), (10.0, id("run").into())];
    let plane = ["walk", "run"]
        .map(|name| ([pace(name)[0], pace(name)[2]], id(name)))
        .into_iter()
        .chain([([1.0, 0.0], id("other/walk"))]);
    let greeting = Play::new(id("left wave")).looping(Looping::Once).range(0.0..=0.5);
    let trees = [
        ("move".into(), Blend::space_1d("speed", line)),
        ("steer".into(), Blend::space_2d(["x", "z"], plane).synchronised_by(["footstep.l"])),
        (
            "greet".into(),
            Blend::clip(id("walk")).synchronised().additive("glowing", id("glow")).masked("greeting", greeting, MASK),
        ),
    ];
    assert_eq!(asset.trees(), trees);
    let Preparation { adds_levels, prune, compression, .. } = asset.preparation().unwrap();
    assert_eq!(
        (adds_levels, prune, compression),
        (false, Prune::Nodes, Compression::new(1e-3).unwrap().with_shell(0.1).ok())
    );
}

#[test]
fn the_schema_knows_exactly_the_fields_of_the_documents_that_have_them_all() {
    fn add_keys(json: &Value, is_wanted: &dyn Fn(&str) -> bool, name: &str, keys: &mut BTreeSet<String>) {
        for (key, value) in json.as_object().into_iter().flatten() {
            keys.extend(is_wanted(name).then(|| key.clone()));
            add_keys(value, is_wanted, key, keys);
        }
        json.as_array().into_iter().flatten().for_each(|item| add_keys(item, is_wanted, name, keys));
    }
    let (mut known, mut used) = (BTreeSet::new(), BTreeSet::new());
    let mut schema: Value = serde_json::from_str(SCHEMA).unwrap();
    let of_version_1: Value = serde_json::from_str(include_str!("../../docs/clip-document-1.schema.json")).unwrap();
    assert_eq!(schema["$defs"]["track"].take(), of_version_1["$defs"]["track"]);
    add_keys(&schema, &|name| name == "properties", "", &mut known);
    let has_own_names = |name: &str| {
        ["masks", "soft", "trees", "map", "tracks", "machines", "states", "overlays", "3", "triggers"].contains(&name)
    };
    add_keys(&serde_json::from_str(EVERY_FIELD).unwrap(), &|name| !has_own_names(name), "", &mut used);
    add_keys(&serde_json::from_str(EFFECTORS).unwrap(), &|name| !["effectors", "aim"].contains(&name), "", &mut used);
    add_keys(&serde_json::from_str(SKIN_PROPS).unwrap(), &|_| true, "", &mut used);
    assert_eq!(known, used);
}

#[test]
fn it_reads_the_same_however_it_was_saved_and_not_at_all_if_it_is_cut() {
    let expected = loader().read(EVERY_FIELD.as_bytes()).unwrap();
    for form in resaved(EVERY_FIELD) {
        assert_eq!(loader().read(&form).unwrap().clips(), expected.clips());
    }
    let whole = EVERY_FIELD.trim_end().as_bytes();
    assert!((0..whole.len()).all(|length| loader().read(&whole[..length]).is_err()));
}

#[test]
fn mistakes_name_their_place_and_cause() {
    use ErrorKind::*;
    let of_walk = |mut fields: Value| {
        fields["extends"] = "walk".into();
        json!({"animations": [fields]})
    };
    let in_file = |name: &str| vec![item("file", 0), Place::File(name.into())];
    let mistakes = [
        (json!({"socket": []}), Schema, vec![], "did you mean \"sockets\""),
        (json!({"sockets": ["Head"]}), UnknownNode, vec![part("sockets")], "did you mean \"head\""),
        (json!({"hide": ["cape"]}), UnknownMesh, vec![part("hide")], "\"sword\""),
        (json!({"keep": ["wlak"]}), UnknownClip, vec![part("keep")], "did you mean \"walk\""),
        (json!({"masks": {"m": {"head": 2}}}), OutOfRange, vec![part("masks"), part("\"m\"")], "2"),
        (json!({"shell": 1}), Conflict, vec![], "tolerance"),
        (json!({"forward": "north"}), Schema, vec![], "+z, -z"),
        (json!({"files": ["gone.bvh"]}), Io, in_file("gone.bvh"), "not there"),
        (json!({"files": ["character.json"]}), Conflict, in_file("character.json"), "a character"),
        (json!({"files": ["loop.json"]}), Conflict, in_file("loop.json"), "cannot have \"files\""),
        (json!({"files": [{"path": "events.json", "scale": 2}]}), Conflict, in_file("events.json"), "\"scale\""),
        (
            json!({"files": [{"path": "models/person.glb", "name": "x"}]}),
            CountMismatch,
            vec![item("file", 0)],
            "there are 4",
        ),
        (json!({"animations": [{"extends": "w*", "name": "x"}]}), AmbiguousName, vec![Place::Animation(0)], "2 clips"),
        (
            json!({"animations": [{"name": "x", "events": [{"frame": 1, "name": "e"}]}]}),
            Conflict,
            vec![Place::Event(0)],
            "framerate",
        ),
        (of_walk(json!({"range": [0.5, 3]})), OutOfRange, vec![Place::Clip("walk".into()), part("range")], "0 to 1"),
        (of_walk(json!({"loop": 2})), OutOfRange, vec![part("loop")], "2 s"),
        (of_walk(json!({"travel": "hands"})), Schema, vec![part("travel")], "feet"),
        (
            json!({"trees": {"t": {"space": ["idle", "wave"], "parameter": "p"}}}),
            Duplicate,
            vec![part("trees")],
            "\"wave\" goes as fast",
        ),
        (
            json!({"trees": {"t": {"base": "idle", "override": "wave", "mask": "m", "parameter": "p"}}}),
            UnknownMask,
            vec![part("trees")],
            "\"m\"",
        ),
    ];
    for (fields, kind, places, words) in mistakes {
        assert_says(assert_error(described(fields), kind, &places), &[words]);
    }
    for (json, words) in
        [(r#"{"model": "a.glb"}"#, "\"version\": 2"), (r#"{"animations": [{"loop": 1}]}"#, "\"version\": 2")]
    {
        assert_says(assert_error(import::from_bytes(json.as_bytes()), Schema, &[]), &[words]);
    }
    assert_says(assert_error(import::from_bytes(br#"{"version": 2, "hide": []}"#), Conflict, &[]), &["\"model\""]);
}

#[test]
fn its_files_lie_under_its_folder_and_share_its_limits() {
    let folder = with_sources("character-folder");
    let open = |loader: Loader, model: &str, files: Value| {
        let path = folder.join("models/inner.crowd.json");
        std::fs::write(&path, json!({"version": 2, "model": model, "files": files}).to_string()).unwrap();
        loader.open(path)
    };
    let asset = open(Loader::new(), ".\\person.glb", json!([])).unwrap();
    assert_eq!((asset.name(), asset.files().count(), asset.meshes().is_empty()), ("inner", 2, false));
    let whole_path = folder.join("events.json").display().to_string();
    for outside in ["../events.json", &whole_path] {
        assert_error(
            open(Loader::new(), "person.glb", json!([outside])),
            ErrorKind::OutsideAssetRoot,
            &[item("file", 0)],
        );
    }
    let asset = open(Loader::new().with_asset_root(&folder), "person.glb", json!(["../events.json"])).unwrap();
    assert_eq!(asset.clip("idle").unwrap().events().len(), 1);

    let mut limits = Limits::default();
    limits.decoded_bytes = 8 << 20;
    open(Loader::new().with_limits(limits), "person.glb", json!(["person.glb"])).unwrap();
    assert_error(
        open(Loader::new().with_limits(limits), "person.glb", json!(vec!["person.glb"; 50])),
        ErrorKind::Limit,
        &[],
    );
}

#[test]
fn as_a_later_file_it_adds_all_that_it_says_or_nothing() {
    let mut asset = Asset::new(mannequin::rig(), mannequin::clips());
    let faulty =
        br#"{"version": 2, "sockets": ["head"], "keep": ["idle"], "animations": [{"name": "new"}], "levels": "few"}"#;
    assert_error(loader().add_bytes(&mut asset, faulty), ErrorKind::Schema, &[part("levels")]);
    assert_eq!((asset.rig(), asset.clips()), (&mannequin::rig(), &mannequin::clips()[..]));

    // A whole character gives its clips, masks and trees.
    loader().add_bytes(&mut asset, EVERY_FIELD.as_bytes()).unwrap();
    assert_eq!((asset.clips().len(), asset.masks().len(), asset.rig().sockets().len()), (13, 3, 0));
    asset.keep_clips(&[3]).unwrap();
    // The rest are those that its trees and machines play.
    assert_eq!(clip_names(asset.clips()), ["wave", "idle", "walk", "run", "wave", "other/walk", "left wave", "glow"]);
    let mut pack = Pack::new();
    let rig = pack.add_character(&asset.character()).unwrap();
    let tree = BlendTree::new(&pack.bank().unwrap(), pack.find_tree(rig, "greet").unwrap()).unwrap();
    assert_eq!(Vec::from_iter(tree.parameter_names()), ["glowing", "greeting"]);
}

/// Every vertex in model space, at a time of a clip.
fn vertices(character: &Character, clip: u32, time: f32) -> Vec<Vec3> {
    let scene = Scene::new(&character.rig, &character.clips, &[]);
    let poses = scene.sample(&[Instance::new(RIG, ClipId::from_raw(clip), time)], &[Output::Palette, Output::Model]);
    let of_mesh = |mesh: &mesh::Mesh| match &mesh.skinning {
        Some(skinning) => {
            skinned(mesh, poses.palette(0), |joint| character.rig.joint_range(skinning.skin).start + joint)
        }
        None => {
            mesh.positions.iter().map(|&at| to_mat4(&poses.model(0)[mesh.node]).transform_point3(at.into())).collect()
        }
    };
    character.meshes.iter().flat_map(of_mesh).collect()
}

#[test]
fn however_it_is_prepared_it_looks_the_same_and_keeps_its_sockets_and_masks() {
    let given = described(json!({"sockets": ["toes.l"], "masks": {"arm": "upperarm.r"}})).unwrap().character();
    for (prune, skins_props) in
        [Prune::Nothing, Prune::Joints, Prune::Nodes].into_iter().flat_map(|prune| [(prune, false), (prune, true)])
    {
        let mut preparation = Preparation::new();
        (preparation.prune, preparation.skins_props) = (prune, skins_props);
        preparation.compression =
            Compression::new(1e-3).and_then(|it| it.with_shell(0.5)).ok().filter(|_| prune == Prune::Nodes);
        let made = given.prepare(&preparation).unwrap();
        let (rig, expected) = (&made.rig, vertices(&given, 3, 0.7));
        assert!(vertices(&made, 3, 0.7).iter().zip(&expected).all(|(made, given)| made.distance(*given) < 1.1e-3));

        let sockets = Vec::from_iter(rig.sockets().iter().map(|&node| rig.nodes()[node].name()));
        assert_eq!(sockets, if skins_props { &["toes.l"][..] } else { &["toes.l", "hat", "sword"] });
        assert_eq!(made.meshes.iter().all(|mesh| mesh.skinning.is_some()), skins_props);
        assert!(rig.level_count() == 4 && rig.is_in_level(rig.find("sword").unwrap(), 3));
        assert_eq!(rig.find("control").is_err(), prune == Prune::Nodes);
        assert_eq!(rig.joint_range(0).len() < 53, prune != Prune::Nothing);
        assert_eq!(made.masks[0].1, Mask::subtree(rig, "upperarm.r").unwrap());
        assert_eq!(made.clips.iter().all(Clip::is_compressed), prune == Prune::Nodes);
    }
}

#[test]
fn a_documents_tolerance_holds_for_every_vertex_and_pruning_keeps_a_root_and_the_meshes_nodes() {
    let steered = json!({"extends": "wave", "rootNode": "control", "inPlace": "Center", "tracks": [{"method": "vectorTrack", "node": "control", "property": "translation"}]});
    let asset =
        described(json!({"tolerance": 0.001, "prune": true, "keep": ["wave"], "animations": [steered]})).unwrap();
    let (given, made) = (asset.character(), asset.prepare().unwrap());
    for time in [0.1, 0.52, 0.9, 1.3, 1.77] {
        assert!(
            vertices(&made, 0, time)
                .iter()
                .zip(vertices(&given, 0, time))
                .all(|(made, given)| made.distance(given) <= 1e-3)
        );
    }
    assert_eq!((made.clips[0].travel_in(&made.rig), made.clips[0].in_place()), ([0.0, 0.0, 1.0], InPlace::Center));
    assert!(made.meshes.iter().all(|mesh| made.rig.nodes()[mesh.node].name() == mesh.name));
}

#[test]
fn a_line_within_a_space_lies_at_its_slowest_clip_and_a_file_keeps_its_clips_when_others_go() {
    let gaits = json!({"parameter": "speed", "space": ["run", "walk"], "synchronised": true});
    let fields = json!({"animations": [{"extends": "*", "travel": "feet"}], "trees": {"t": {"parameter": "speed", "space": ["idle", gaits]}}});
    let asset = described(fields).unwrap();
    let [idle, walk, run] = [0, 1, 2].map(|index| {
        let own = &asset.clips()[index as usize];
        (Vec3::from(own.travel_in(asset.rig()).map(|along| along * (1.0 / own.duration()))).length(), clip(index))
    });
    let gaits = Blend::space_1d("speed", [run, walk]).synchronised();
    assert_eq!(asset.trees()[0].1, Blend::space_1d("speed", [(idle.0, idle.1.into()), (walk.0, gaits)]));

    let (path, mut asset) =
        (folder("character-later").join("more.json"), Asset::new(mannequin::rig(), mannequin::clips()));
    std::fs::write(
        &path,
        json!({"version": 2, "animations": [{"name": "a"}, {"name": "b"}], "keep": ["run", "a", "b"]}).to_string(),
    )
    .unwrap();
    asset.add_file(&path).unwrap();
    assert_eq!(asset.find_clips("more.json:*"), Ok(vec![1, 2]));
}

#[test]
fn a_pack_among_its_files_counts_against_its_limits_and_gives_only_the_chosen_clips() {
    let mut character = Character::new("", mannequin::rig());
    (character.clips, character.trees) =
        (mannequin::clips(), vec![("t".into(), Blend::between("x", clip(1), clip(2)))]);
    let mut pack = Pack::new();
    pack.add_character(&character).unwrap();
    let mut limits = Limits::default();
    limits.keys = 50_000;
    let loader = Loader::new().with_limits(limits).with_resolver(|_| pack.to_bytes());
    let open = |files: Value| {
        loader.read(
            json!({"version": 2, "model": {"path": "a", "clips": ["idle"]}, "files": files}).to_string().as_bytes(),
        )
    };
    let asset = open(json!([{"path": "b", "clips": ["wave"], "name": "hello"}])).unwrap();
    assert_eq!((clip_names(asset.clips()), asset.trees().len()), (vec!["idle", "hello"], 0));
    assert_says(assert_error(open(json!(vec!["b"; 10])), ErrorKind::Limit, &[]), &["keys"]);
}

#[test]
fn a_host_without_a_disk_learns_what_to_fetch_and_names_what_it_gives() {
    const NOD: &str =
        "HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\nCHANNELS 1 Xrotation\n}\nMOTION\nFrames: 2\nFrame Time: 1\n0\n90\n";
    let document = br#"{"version": 2, "model": {"path": "b\\a.bvh", "scale": 2}, "forward": "-z",
        "files": ["c.bvh", {"path": "c.bvh", "map": "map.json"}, {"path": "d.bvh", "map": {}}]}"#;
    assert_eq!(Loader::new().needed_files(document), ["b/a.bvh", "c.bvh", "d.bvh", "map.json"]);

    let named = |name: &str| Loader::new().with_resolver(|_| Ok(NOD.into())).with_file_name(name);
    let mut asset = named("x.crowd.json")
        .read(br#"{"version": 2, "model": {"path": "a.bvh", "scale": 2}, "forward": "-z"}"#)
        .unwrap();
    named("nod.bvh").add_bytes(&mut asset, NOD.as_bytes()).unwrap();
    assert_eq!((asset.name(), asset.clips()[1].name()), ("x", "nod"));
    assert_eq!(asset.conversion(), [[-2.0, 0.0, 0.0, 0.0], [0.0, 2.0, 0.0, 0.0], [0.0, 0.0, -2.0, 0.0]]);
    assert_says(named("bad.json").add_bytes(&mut asset, b"{").unwrap_err(), &["bad.json"]);
}

#[test]
fn a_mode_that_was_chosen_outlasts_packs_and_documents_even_if_it_is_none() {
    let rig = mannequin::rig();
    let clips = [Clip::new("open"), Clip::new("chosen").with_in_place(InPlace::None)];
    let mut pack = Pack::new();
    let id = pack.add_rig(&rig).unwrap();
    clips.iter().for_each(|clip| _ = pack.add_clip(id, clip).unwrap());
    for bytes in [pack.to_bytes().unwrap(), import::document::write(&clips).unwrap().into_bytes()] {
        let asset = import::from_bytes(&bytes).unwrap();
        let modes = asset.clips().iter().map(|clip| clip.clone().or_in_place(InPlace::Center).in_place());
        assert!(modes.eq([InPlace::Center, InPlace::None]));
    }
}

#[test]
fn files_that_a_host_has_loaded_give_the_same_character_as_reading_them() {
    use throng::import::document::{Supplied, open_with};
    let person = Loader::new().with_meshes().read(&person()).unwrap().character();
    let open = |json: &Value, person: &Character| {
        open_with(&json.to_string(), &|path| match path {
            "models/person.glb" => Ok(Supplied::Character(person.clone().into())),
            "events.json" => Ok(Supplied::Json(EVENTS.into())),
            _ => Err(Error::new(ErrorKind::Io, "it is not there")),
        })
    };
    let json = json!({"version": 2, "model": "models/person.glb", "forward": "-x", "files": ["events.json"], "masks": {"upper": "chest"}});
    let (supplied, read) = (open(&json, &person).unwrap(), described(json.clone()).unwrap());
    assert_eq!((supplied.rig().nodes(), supplied.meshes()), (read.rig().nodes(), read.meshes()));
    assert_eq!(supplied.masks(), read.masks());
    for (supplied, read) in supplied.clips().iter().zip(read.clips()) {
        assert_eq!((supplied.tracks(), supplied.events()), (read.tracks(), read.events()));
    }
    assert_eq!(supplied.clips().len(), read.clips().len());

    let mut broken = person.clone();
    broken.meshes[0].triangles[0][0] = u32::MAX;
    assert_eq!(open(&json, &broken).unwrap_err().kind(), ErrorKind::OutOfRange);
    let missing = open(&json!({"version": 2, "model": "gone.glb"}), &person).unwrap_err();
    assert!(missing.places().contains(&Place::File(std::path::Path::new("gone.glb").into())), "{missing}");
}

#[test]
fn a_document_can_have_its_props_skinned_so_that_its_pack_needs_one_shader() {
    let rigid_meshes = |asset: Asset| {
        let mut pack = Pack::new();
        let rig = pack.add_character(&asset.prepare().unwrap()).unwrap();
        let (_, meshes) =
            Pack::from_bytes(&pack.to_bytes().unwrap()).unwrap().character(rig).unwrap().drawable().unwrap();
        meshes.iter().filter(|mesh| mesh.skinning.is_none()).count()
    };
    assert!(rigid_meshes(described(json!({})).unwrap()) > 0);
    assert_eq!(rigid_meshes(loader().read(SKIN_PROPS.as_bytes()).unwrap()), 0);
}
