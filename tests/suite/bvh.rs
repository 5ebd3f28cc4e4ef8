//! BVH files.

use throng::glam::Quat;
use throng::*;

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
    let latin: Vec<u8> = FILE.replace("knee", "gen\u{f6}u").chars().map(|c| c as u8).collect();
    assert_eq!(import::from_bytes(&latin).unwrap().rig().nodes()[1].name(), "gen\u{f6}u");
}

#[test]
fn a_frame_count_that_disagrees_is_a_warning_naming_both() {
    let asset = import::from_bytes(FILE.replace("Frames: 3", "Frames: 40").as_bytes()).unwrap();
    assert_eq!(asset.warnings()[0].to_string(), "the header says 40 frames, but the data has 3");
}

#[test]
fn mistakes_name_their_line() {
    for (right, wrong, words) in [
        ("6 90 45 8", "6 90 45", ["line 24", "frame 1 has 4 numbers"]),
        ("6 90", "6 nan", ["line 24", "\"nan\""]),
        ("0.1", "0,1", ["line 22", "\"0,1\""]),
        ("Yposition", "Wposition", ["line 5", "\"Wposition\""]),
        ("Frames: 3", "Frames: 1000000000", ["line 21", "limit"]),
    ] {
        assert_fails(import::from_bytes(FILE.replace(right, wrong).as_bytes()), &words);
    }
}

#[test]
fn a_file_cut_at_any_length_is_an_error_or_a_warning() {
    for length in 0..FILE.trim_end().len() {
        assert!(
            import::from_bytes(&FILE.as_bytes()[..length]).map_or(true, |asset| !asset.warnings().is_empty()),
            "{length}"
        );
    }
}

#[test]
fn a_later_file_binds_its_clip_by_name_and_reports_what_found_no_node() {
    let rig = Rig::new(["other", "Left Hip"].map(|name| Node::new(name, None, Transform::IDENTITY))).unwrap();
    let mut asset = import::Asset::new(rig, []);
    import::Loader::new().add_bytes(&mut asset, FILE.as_bytes()).unwrap();
    assert_eq!(asset.clips()[0].tracks()[0].target(), &Target::Translation(1.into()));
    assert!(
        matches!(asset.warnings(), [only] if only.kind() == WarningKind::UnboundTrack && only.to_string().contains("\"prop\""))
    );
}
