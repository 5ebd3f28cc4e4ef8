//! Clip documents. `every-field.json` is version 1 as released, and must read the same for ever.

use serde_json::{Value, json};
use throng::import::{Asset, Loader, document};
use throng::*;

use crate::gltf::{item, part, warning_kinds};
use crate::support::*;

const EVERY_FIELD: &str = include_str!("../compatibility/every-field.json");
const SCHEMA: &str = include_str!("../../docs/clip-document-1.schema.json");

fn on_mannequin(bytes: &[u8]) -> Result<Asset> {
    let mut asset = Asset::new(mannequin::rig(), mannequin::clips());
    Loader::new().add_bytes(&mut asset, bytes).map(|()| asset)
}

fn with_track(track: Value) -> Result<Asset> {
    import::from_bytes(json!({"animations": [{"name": "a", "tracks": [track]}]}).to_string().as_bytes())
}

#[test]
fn a_version_1_document_with_every_field_keeps_its_meaning() {
    let asset = on_mannequin(EVERY_FIELD.as_bytes()).unwrap();
    let (clip, rig) = (asset.clip("everything").unwrap(), asset.rig());
    assert_eq!(asset.warnings(), []);
    assert_eq!(
        (clip.duration(), clip.frame_rate(), clip.in_place(), clip.root_in(rig)),
        (4.0, Some(24.0), InPlace::Center, Some(0))
    );
    assert_eq!(
        clip.events(),
        [Event::new(0.5, "greet").with_payload(r#"{"sound":"hello there","volume":[1,2]}"#), Event::new(3.0, "late")]
    );
    let defaults = ["arm", "hips", "light"].map(|id| clip.track(id).unwrap().default_value().clone());
    assert_eq!(
        defaults,
        [DefaultValue::Rest, DefaultValue::Given(vec![0.0, 0.0, 0.5]), DefaultValue::Given(vec![0.25])]
    );
    assert_eq!((clip.track("grow").unwrap().duration(), clip.track("glow").unwrap().key_count()), (3.0, 9));
    assert_eq!(
        asset.clip("walk").unwrap().events().iter().map(Event::name).collect::<Vec<_>>(),
        ["footstep.l", "midway", "footstep.r"]
    );

    for poses in Scene::new(rig, std::slice::from_ref(clip), &[]).everywhere(Instance::new(RIG, CLIP, 1.0), &[]) {
        assert_close(poses.properties(0), &[1.5, 1.0, 2.0, 0.5, 0.0, 0.5, 1.0, 0.5, 0.5, 0.0, 0.5, 1.0, 3.0], 1e-6);
        let local = |name: &str| poses.local(0)[rig.find(name).unwrap()];
        assert_close(
            &[local("root").translation, local("hips").translation, local("head").scale].concat(),
            &[0.0, 0.25, 0.0, 0.0, 0.5, 0.0, 2.0, 2.0, 2.0],
            1e-6,
        );
        assert_same_rotation(&local("upperarm.r").rotation, glam::Quat::from_rotation_z(std::f32::consts::FRAC_PI_4));
    }
}

#[test]
fn what_is_written_reads_back_the_same() {
    let asset = on_mannequin(EVERY_FIELD.as_bytes()).unwrap();
    assert_eq!(import::from_bytes(document::write(asset.clips()).unwrap().as_bytes()).unwrap().clips(), asset.clips());

    let with_bad_payload = Clip::new("a").with_events([Event::new(0.0, "e").with_payload("{")]).unwrap();
    assert_error(document::write(&[with_bad_payload]), ErrorKind::Syntax, &[Place::Event(0)]);
}

#[test]
fn each_method_has_its_defaults() {
    let defaults: [(&str, &[f32]); 5] = [
        ("numberTrack", &[0.5]),
        ("vectorTrack", &[0.0, 0.0, 0.5]),
        ("quaternionTrack", &[0.0, 0.0, 0.0, 1.0]),
        ("weightsTrack", &[0.5]),
        ("formulaTrack", &[0.5]),
    ];
    for (method, halfway) in defaults {
        let asset = with_track(json!({"method": method, "id": "x"})).unwrap();
        let track = asset.clips()[0].track("x").unwrap();
        assert_eq!(
            (&value_at(track, 0.5)[..], track.duration(), track.target()),
            (halfway, 1.0, &Target::property("x"))
        );
    }
    for method in ["vector2Track", "vector4Track"] {
        assert_says(
            assert_error(with_track(json!({"method": method})), ErrorKind::Schema, &[]),
            &["\"values\" is missing"],
        );
    }
}

#[test]
fn extends_keeps_the_duration_unless_it_gives_one_and_a_new_name_makes_a_copy() {
    let asset = on_mannequin(br#"{"animations": [{"extends": "walk", "events": [{"time": 5, "name": "late"}]}, {"extends": 2, "name": "slow", "duration": 3}]}"#).unwrap();
    assert_eq!(["walk", "run", "slow"].map(|name| asset.clip(name).unwrap().duration()), [1.0, 0.75, 3.0]);
    assert_eq!(warning_kinds(&asset), [WarningKind::EventOutOfRange]);
    let misspelt = on_mannequin(br#"{"animations": [{"extends": "Walk"}]}"#);
    let error = assert_error(misspelt, ErrorKind::UnknownClip, &[Place::Animation(0), part("extends")]);
    assert_says(&error, &["no clip \"Walk\""]);
    assert_says(&error, &["1 \"walk\""]);
}

#[test]
fn resaved_forms_and_any_letter_case_of_a_choice_read_the_same() {
    let expected = on_mannequin(EVERY_FIELD.as_bytes()).unwrap();
    let shouted = ["vectorTrack", "Center", "rest"]
        .iter()
        .fold(EVERY_FIELD.replace("STEP", "step"), |text, word| text.replace(word, &word.to_uppercase()));
    for form in resaved(EVERY_FIELD).into_iter().chain([shouted.into_bytes()]) {
        assert_eq!(on_mannequin(&form).unwrap().clips(), expected.clips());
    }
}

#[test]
fn mistakes_name_their_place_and_suggest_the_nearest_word() {
    use ErrorKind::*;
    let newer = import::from_bytes(br#"{"version": 3, "future": true}"#);
    assert_says(assert_error(newer, Unsupported, &[]), &["version 3"]);
    let no_comma = import::from_bytes(b"{\"version\": 1\n \"animations\": []}");
    assert_error(no_comma, Syntax, &[Place::Line(2), Place::Column(2)]);

    let mistakes = [
        (
            json!({"method": "numberTrack", "id": "x", "tims": [0]}),
            Schema,
            Some(part("id \"x\"")),
            "\"tims\"; did you mean \"times\"",
        ),
        (json!({"method": "quatTrack"}), Schema, None, "did you mean \"quaternionTrack\""),
        (
            json!({"method": "vectorTrack", "values": [[0, 0, 0], [1, 2]]}),
            CountMismatch,
            Some(item("value", 1)),
            "has 2 numbers",
        ),
        (json!({"method": "numberTrack", "times": [0, 1, 2]}), CountMismatch, None, "need 3 values"),
        (json!({"method": "numberTrack", "values": [0, 1e39]}), Schema, Some(item("value", 1)), "out of range"),
        (json!({"method": "numberTrack", "times": [1, 0]}), KeyOrder, Some(Place::Key(1)), "decreases"),
        (json!({"method": "formulaTrack", "formula": "t => t +"}), Syntax, Some(Place::Column(9)), ""),
    ];
    for (track, kind, innermost, words) in mistakes {
        let mut places = vec![Place::Animation(0), Place::Clip("a".into()), Place::Track { index: 0, target: None }];
        places.extend(innermost);
        assert_says(assert_error(with_track(track), kind, &places), &[words]);
    }
}

#[test]
fn json_in_another_encoding_is_refused() {
    let text = "{\"animations\":\n[{\"name\": \"t\u{ea}te\"}]}";
    let latin_1 = Vec::from_iter(text.chars().map(|letter| letter as u8));
    assert_says(assert_error(import::from_bytes(&latin_1), ErrorKind::Syntax, &[Place::Line(2)]), &["UTF-8"]);

    let utf_32 = "\u{feff}".chars().chain(text.chars()).flat_map(|letter| u32::from(letter).to_le_bytes()).collect();
    for unmarked in [utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes), utf_32] {
        assert_says(assert_error(import::from_bytes(&unmarked), ErrorKind::Unsupported, &[]), &["UTF-8"]);
    }
}

#[test]
fn a_joint_map_is_read_however_it_was_saved() {
    let path = folder("resaved joint map").join("map.json");
    for form in resaved("{\"t\u{ea}te\": \"head\",\n\"tail\": null}") {
        std::fs::write(&path, form).unwrap();
        assert_eq!(import::open_joint_map(&path), Ok(JointMap::new().without("tail").with("t\u{ea}te", "head")));
    }
    std::fs::write(&path, "{\n\"tail\": 3}").unwrap();
    assert_error(import::open_joint_map(&path), ErrorKind::Schema, &[Place::File(path.clone()), Place::Line(2)]);
}

#[test]
fn the_schema_knows_exactly_the_fields_of_the_documents_that_have_them_all() {
    let (schema, document): (Value, Value) =
        (serde_json::from_str(SCHEMA).unwrap(), serde_json::from_str(EVERY_FIELD).unwrap());
    let fields = |objects: &[&Value]| {
        objects
            .iter()
            .flat_map(|object| object.as_object().unwrap().keys().cloned())
            .collect::<std::collections::BTreeSet<_>>()
    };
    let named = include_str!("../compatibility/target-names.json");
    assert_eq!(
        import::from_bytes(named.as_bytes()).unwrap().clip("smile").unwrap().tracks()[0].kind(),
        Kind::Weights(2)
    );
    let named: Value = serde_json::from_str(named).unwrap();
    let clips: Vec<_> = [&document, &named].iter().flat_map(|each| each["animations"].as_array().unwrap()).collect();
    let within = |name: &str| clips.iter().filter_map(|clip| clip[name].as_array()).flatten().collect::<Vec<_>>();
    assert_eq!(fields(&[&schema["properties"]]), fields(&[&document]));
    for (name, objects) in [("animation", clips.clone()), ("track", within("tracks")), ("event", within("events"))] {
        assert_eq!(fields(&[&schema["$defs"][name]["properties"]]), fields(&objects));
    }
}

#[test]
fn a_document_cut_at_any_length_is_an_error() {
    let whole = EVERY_FIELD.trim_end().as_bytes();
    let mut asset = Asset::new(mannequin::rig(), mannequin::clips());
    for length in 0..whole.len() {
        assert!(Loader::new().add_bytes(&mut asset, &whole[..length]).is_err(), "{length}");
    }
}

#[test]
fn copies_of_a_clip_count_against_the_limit() {
    let original = json!({"name": "a", "events": [{"time": 0, "name": "x".repeat(100_000)}]});
    let clips: Vec<_> =
        [original].into_iter().chain((0..100).map(|copy| json!({"extends": "a", "name": copy.to_string()}))).collect();
    let mut limits = import::Limits::default();
    limits.decoded_bytes = 1 << 20;
    let read = Loader::new().with_limits(limits).read(json!({"animations": clips}).to_string().as_bytes());
    assert_says(assert_error(read, ErrorKind::Limit, &[]), &["decoded bytes"]);
}

#[test]
fn a_new_clip_that_an_earlier_one_hides_is_a_warning() {
    let asset = on_mannequin(br#"{"animations": [{"name": "walk"}]}"#).unwrap();
    assert_eq!(warning_kinds(&asset), [WarningKind::AmbiguousName]);
    assert_eq!(asset.warnings()[0].places(), [Place::Clip("walk".into())]);
    assert_says(&asset.warnings()[0], &["extends"]);
}
