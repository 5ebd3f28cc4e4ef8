//! BVH files.

use throng::glam::Quat;
use throng::*;

use crate::gltf::warning_kinds;
use crate::support::*;

const FILE: &str = "HIERARCHY
ROOT Left Hip
{
  OFFSET 1 2 3
  CHANNELS 4 Yposition Zrotation Xrotation Xposition
  JOINT knee {
    OFFSET 0 -1e1 0
    CHANNELS 0
    End Site
    {
      OFFSET 0 -1 0
    }
  }
}
ROOT prop
{
  OFFSET 0 0 0
  CHANNELS 1 Yrotation
}
MOTION
Frames: 3
Frame Time: 0.1
5 0 0 7 0
6 90 45 8 1.8E2
7 0 0 9 0
";

#[test]
fn channels_come_in_any_order_and_count_and_positions_replace_the_offset() {
    let asset = import::from_bytes(FILE.as_bytes()).unwrap();
    let (rig, clip) = (asset.rig(), &asset.clips()[0]);
    assert_eq!(
        rig.nodes().iter().map(|node| (node.name(), node.parent())).collect::<Vec<_>>(),
        [("Left Hip", None), ("knee", Some(0)), ("prop", None)]
    );
    assert_eq!(
        (clip.tracks()[0].times(), clip.frame_rate(), asset.warnings()),
        (&[0.0, 0.1, 0.2][..], Some(10.0), &[][..])
    );
    let poses = Scene::new(rig, asset.clips(), &[]).expected(&[Instance::new(RIG, CLIP, 0.1)]);
    let [hip, knee, prop] = poses.local(0) else { panic!() };
    assert_eq!([hip.translation, knee.translation], [[8.0, 6.0, 3.0], [0.0, -10.0, 0.0]]);
    assert_same_rotation(
        &hip.rotation,
        Quat::from_rotation_z(90f32.to_radians()) * Quat::from_rotation_x(45f32.to_radians()),
    );
    assert_same_rotation(&prop.rotation, Quat::from_xyzw(0.0, 1.0, 0.0, 0.0));
}

#[test]
fn resaved_forms_read_the_same() {
    let expected = import::from_bytes(FILE.as_bytes()).unwrap();
    let lower = FILE.to_lowercase().replace("left hip", "Left Hip");
    let others = [lower, FILE.replace("  ", "\t"), FILE.replace(": ", " :"), FILE.replace("5 0 0 7", "5 0\n0 7")];
    for form in resaved(FILE).into_iter().chain(others.map(String::into_bytes)) {
        let asset = import::from_bytes(&form).unwrap();
        assert_eq!((asset.rig(), asset.clips()), (expected.rig(), expected.clips()));
    }
}

#[test]
fn a_name_is_read_as_utf_8_and_one_in_latin_1_is_a_warning() {
    let text = FILE.replace("knee", "gen\u{f6}u");
    let utf_8 = import::from_bytes(text.as_bytes()).unwrap();
    assert_eq!((utf_8.rig().nodes()[1].name(), utf_8.warnings()), ("gen\u{f6}u", &[][..]));

    let latin_1 = import::from_bytes(&Vec::from_iter(text.chars().map(|letter| letter as u8))).unwrap();
    assert_eq!((latin_1.rig().nodes()[1].name(), latin_1.clips()), ("gen\u{fffd}u", utf_8.clips()));
    assert_eq!(warning_kinds(&latin_1), [WarningKind::MalformedText]);
    assert_eq!(latin_1.warnings()[0].places(), [Place::Line(6)]);
}

#[test]
fn a_frame_count_that_disagrees_is_a_warning_naming_both() {
    let asset = import::from_bytes(FILE.replace("Frames: 3", "Frames: 40").as_bytes()).unwrap();
    assert_eq!(warning_kinds(&asset), [WarningKind::Inconsistent]);
    assert_says(&asset.warnings()[0], &["says 40 frames, but the data has 3"]);
}

#[test]
fn mistakes_name_their_line() {
    for (right, wrong, kind, line, words) in [
        ("6 90 45 8", "6 90 45", ErrorKind::CountMismatch, 24, "frame 1 has 4 numbers"),
        ("6 90", "6 nan", ErrorKind::Syntax, 24, "\"nan\""),
        ("0.1", "0,1", ErrorKind::Syntax, 22, "\"0,1\""),
        ("Yposition", "Wposition", ErrorKind::Syntax, 5, "\"Wposition\""),
        ("Frames: 3", "Frames: 1000000000", ErrorKind::Limit, 21, "1000000000 frames"),
    ] {
        let read = import::from_bytes(FILE.replace(right, wrong).as_bytes());
        assert_says(assert_error(read, kind, &[Place::Line(line)]), &[words]);
    }
}

#[test]
fn a_file_cut_at_any_length_is_an_error_or_warns_of_what_is_missing() {
    const NUMBERS_PER_FRAME: usize = 5;
    let first_frame = FILE.find("5 0 0 7 0").unwrap();
    for length in 0..FILE.trim_end().len() {
        let numbers = FILE.get(first_frame..length).map_or(0, |frames| frames.split_whitespace().count());
        let read = import::from_bytes(&FILE.as_bytes()[..length]);
        // It may be refused until it has one whole frame, and where the cut leaves a part of a number.
        if read.is_err() && (numbers < NUMBERS_PER_FRAME || FILE[..length].ends_with("1.8E")) {
            continue;
        }
        let mut expected = Vec::new();
        if numbers % NUMBERS_PER_FRAME > 0 {
            expected.push(WarningKind::Skipped);
        }
        if numbers.div_ceil(NUMBERS_PER_FRAME) < 3 {
            expected.push(WarningKind::Inconsistent);
        }
        assert_eq!(warning_kinds(&read.unwrap()), expected, "{length}");
    }
}

#[test]
fn a_later_file_binds_its_clip_by_name_and_reports_what_found_no_node() {
    let rig = Rig::new(["other", "Left Hip"].map(|name| Node::new(name, None, Transform::IDENTITY))).unwrap();
    let mut asset = import::Asset::new(rig, []);
    import::Loader::new().add_bytes(&mut asset, FILE.as_bytes()).unwrap();
    assert_eq!(asset.clips()[0].tracks()[0].target(), &Target::Translation(1.into()));
    assert_eq!(warning_kinds(&asset), [WarningKind::UnboundTrack]);
    assert_says(&asset.warnings()[0], &["\"prop\""]);
}
