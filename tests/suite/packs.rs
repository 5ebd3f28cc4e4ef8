//! Pack files.

use throng::glam::{Mat4, Quat, Vec3};
use throng::import::{Limits, Loader};
use throng::*;

use crate::gltf::{part, warning_kinds};
use crate::support::*;

/// Written by version 1 of the format, from [`with_every_field`]. It must never be changed.
pub const KEPT: &[u8] = include_bytes!("../compatibility/every-field.throng");
pub const HEADER_BYTES: usize = 24;
/// The square of a larger number does not fit an f32.
const OVERFLOWS: f32 = 1e19;

fn full_rig() -> Rig {
    let bent = Transform::new([0.0, 0.4, 0.0], [0.3, -0.2, 0.1, 0.9], [1.0, 2.0, 1.0]);
    let nodes = [
        Node::new("hand", Some(1), bent),
        Node::new("hips", None, Transform::from_translation([0.0, 1.0, 0.0])),
        Node::new("tête", Some(1), Transform::IDENTITY)
            .with_weights([0.25, 0.0])
            .with_weight_names(["smile".into(), "blink".into()]),
        Node::new("finger", Some(0), bent),
    ];
    let binds = [1.0, 2.0, 3.0].map(|by| Mat4::from_translation(Vec3::new(by, -by, 0.5)).to_cols_array_2d());
    let rig = Rig::new(nodes).unwrap().with_skin(Skin::new([1, 0, 3]).with_inverse_binds(&binds).unwrap()).unwrap();
    let rig = rig.with_skin(Skin::new([2])).unwrap().with_sockets(["hand"]).unwrap();
    let rig =
        rig.with_boxes([(0, Bounds::new([-0.1; 3], [0.2; 3]))]).unwrap().with_levels([["finger"], ["hips"]]).unwrap();
    rig.with_property(Target::new(Some(2.into()), "Light", "aim"), Kind::Quaternion, &[0.1, 0.2, 0.3, 0.7]).unwrap()
}

fn exact_clip() -> Clip {
    let track = |target, kind: Kind, interpolation| {
        let count = 2 * kind.width() * if interpolation == Interpolation::Cubic { 3 } else { 1 };
        let values = Vec::from_iter((1..=count).map(|number| number as f32 / 8.0));
        Track::new(target, kind, interpolation, [0.0, 0.5], values).unwrap()
    };
    let tracks = [
        track(Target::Translation(1.into()), Kind::Vec3, Interpolation::Linear)
            .with_id("path")
            .with_duration(0.75)
            .unwrap(),
        track(Target::Rotation(0.into()), Kind::Quaternion, Interpolation::Cubic)
            .with_default_value(DefaultValue::Rest)
            .unwrap(),
        track(Target::Scale(3.into()), Kind::Vec3, Interpolation::Linear)
            .with_default_value(DefaultValue::Given(vec![2.0; 3]))
            .unwrap(),
        track(Target::Weights(2.into()), Kind::Weights(2), Interpolation::Step),
        track(Target::property("glow"), Kind::Number, Interpolation::Linear),
        track(Target::new(Some(0.into()), "Cloth", "wind"), Kind::Vec2, Interpolation::Linear),
        track(Target::property("tint"), Kind::Vec4, Interpolation::Step),
    ];
    let events = [Event::new(0.25, "step").with_payload(r#"{"foot": "left"}"#), Event::new(0.5, "land")];
    let clip = Clip::new("exact").with_tracks(tracks).with_events(events).unwrap().with_duration(2.0).unwrap();
    clip.with_frame_rate(24.0)
        .unwrap()
        .with_root_node(1)
        .with_in_place(InPlace::Center)
        .with_up([0.0, 0.0, 1.0])
        .unwrap()
}

/// What the compressed clip was made from. It has two segments.
fn source_clip() -> Clip {
    let times = Vec::from_iter((0..52).map(|key| key as f32 / 32.0));
    let rotations = Vec::from_iter(times.iter().map(|&time| Quat::from_xyzw(time, 0.1 * time * time, 0.0, 1.0)));
    let path = Vec::from_iter(times.iter().flat_map(|&time| [time * time, 1.0, -time]));
    let steps = Track::new(Target::Translation(1.into()), Kind::Vec3, Interpolation::Step, &times[..], path).unwrap();
    Clip::new("compressed").with_tracks([turns(0, &times, &rotations), steps])
}

/// A person by a VRM table, with one sound clip and one faulty.
fn avatar() -> import::Asset {
    let json = r#"{"asset": {"version": "2.0"}, "nodes": [{"name": "pelvis"}],
        "extensions": {"VRMC_vrm": {"humanoid": {"humanBones": {"hips": {"node": 0}}}}},
        "animations": [{"name": "empty", "channels": [], "samplers": []},
            {"name": "broken", "samplers": [], "channels": [{"sampler": 3, "target": {"node": 0, "path": "scale"}}]}]}"#;
    import::from_bytes(json.as_bytes()).unwrap()
}

fn with_every_field(compressed: &Clip) -> Pack {
    let (mut pack, rig, avatar) = (Pack::new(), full_rig(), avatar());
    let [first, second] = [&rig, avatar.rig()].map(|rig| pack.add_rig(rig).unwrap());
    for (rig, clip) in [(first, &exact_clip()), (first, compressed), (second, &avatar.clips()[1])] {
        pack.add_clip(rig, clip).unwrap();
    }
    let mask =
        Mask::subtree(&rig, "hand").unwrap().with_node(&rig, "hips", 0.5).unwrap().with_unattached(0.25).unwrap();
    pack.add_mask(first, "arm", &mask).unwrap();
    pack
}

#[track_caller]
pub fn assert_same(a: &Pack, b: &Pack) {
    assert_eq!(a.rigs(), b.rigs());
    assert_eq!(Vec::from_iter(a.clips()), Vec::from_iter(b.clips()));
    assert_eq!(Vec::from_iter(a.masks()), Vec::from_iter(b.masks()));
    assert!(a.clips().zip(b.clips()).all(|((_, a), (_, b))| a.fault().is_some() == b.fault().is_some()));
}

/// A file with this body, and a header that vouches for it.
fn sealed(body: &[u8]) -> Vec<u8> {
    [&KEPT[..12], &crc32fast::hash(body).to_le_bytes(), &(body.len() as u64).to_le_bytes(), body].concat()
}

#[test]
fn a_pack_comes_back_whole_and_gives_the_same_bytes_again() {
    let compressed = Compression::new(1e-3).unwrap().compress(&full_rig(), &source_clip()).unwrap().into_clip();
    let pack = with_every_field(&compressed);
    let bytes = pack.to_bytes().unwrap();
    let read = Pack::from_bytes(&bytes).unwrap();
    assert_same(&read, &pack);
    assert!(read.to_bytes().unwrap() == bytes && with_every_field(&compressed).to_bytes().unwrap() == bytes);
    assert_eq!((read.clips().next().unwrap().1, &read.rigs()[0]), (&exact_clip(), &full_rig()));
    assert_eq!(read.find_mask(RIG, "arm"), Ok(MASK));
    assert_says(
        assert_error(read.find_mask(RigId::from_raw(1), "arm"), ErrorKind::UnknownMask, &[Place::Rig(1)]),
        &["\"arm\""],
    );
    let faulty = read.bank().unwrap().find_clip(RigId::from_raw(1), "broken");
    assert_says(assert_error(faulty, ErrorKind::FaultyClip, &[]), &["sampler"]);
}

#[test]
fn the_kept_pack_still_opens_and_poses_as_it_did() {
    let kept = Pack::from_bytes(KEPT).unwrap();
    let compressed = kept.clips().nth(1).unwrap().1;
    assert!(compressed.tracks().iter().all(Track::is_compressed));
    assert_same(&kept, &with_every_field(compressed));

    let bank = kept.bank().unwrap();
    let source = Scene::new(&full_rig(), &[exact_clip(), source_clip()], &[]);
    let instances = Vec::from_iter((0..200).map(|step| Instance::new(RIG, clip(step % 2), step as f32 / 117.0)));
    let mut poses = Poses::new(bank.slot_size(), &[Output::Model], instances.len()).unwrap();
    cpu::Sampler::new(&bank).sample(&instances, &mut poses).unwrap();
    let expected = source.expected(&instances);
    for index in 0..instances.len() {
        let positions = |poses: &Poses| Vec::from_iter(poses.model(index).iter().flatten().map(|row| row[3]));
        assert_close(&positions(&poses), &positions(&expected), if index % 2 == 0 { 1e-5 } else { 1e-3 });
    }
    // The encoder may change, but never what these codes mean. The values were worked out from the format's page.
    assert_close(
        &value_at(&compressed.tracks()[0], 47.5 / 32.0),
        &[0.823_064_3, 0.122_130_6, 0.000_105_6, 0.554_661_4],
        2e-7,
    );
    assert_close(&value_at(&compressed.tracks()[1], 1.55), &[2.344_970_7, 1.0, -1.531_25], 3e-7);
}

#[test]
fn a_file_that_is_cut_or_changed_anywhere_is_refused() {
    for length in 1..KEPT.len() {
        assert_says(assert_error(Pack::from_bytes(&KEPT[..length]), ErrorKind::Damaged, &[]), &["cut short"]);
        assert_says(assert_error(import::from_bytes(&KEPT[..length]), ErrorKind::Damaged, &[]), &["cut short"]);
        assert!(Pack::from_bytes(&sealed(&KEPT[HEADER_BYTES.min(length)..length])).is_err(), "sealed at {length}");
    }
    for (index, bit) in (0..KEPT.len()).flat_map(|index| [(index, 1), (index, 0x80)]) {
        let mut changed = KEPT.to_vec();
        changed[index] ^= bit;
        assert!(Pack::from_bytes(&changed).is_err(), "byte {index}");
    }
    let newer = [&KEPT[..8], &[3], &KEPT[9..]].concat();
    assert_says(assert_error(Pack::from_bytes(&newer), ErrorKind::Unsupported, &[]), &["version 3"]);
    assert_says(assert_error(Pack::from_bytes(&[KEPT, &[0]].concat()), ErrorKind::Damaged, &[]), &["and only"]);
    let with_other_line_ends = [&KEPT[..7], b"\r", &KEPT[7..]].concat();
    assert_says(assert_error(Pack::from_bytes(&with_other_line_ends), ErrorKind::Damaged, &[]), &["as text"]);
    assert_error(Pack::from_bytes(b"glTF"), ErrorKind::UnknownFormat, &[]);
}

/// Compares every output that needs no earlier frame and holds any scale. A changed byte can make a number of any size,
/// so the error allowed is in proportion to the largest in the output.
fn assert_samples_as_the_reference(scene: &Scene, instances: &[Instance]) {
    use Output::*;
    let outputs = [Local, Model, Palette, Palette4x4, Sockets, Bounds, Weights, Properties];
    for instance in instances.chunks(1) {
        let mut actual = scene.sample(instance, &outputs);
        let mut expected = Poses::new(scene.bank.slot_size(), &outputs, 1).unwrap();
        scene.reference.sample(instance, &mut expected).unwrap();
        for (actual, expected) in actual.local(0).iter().zip(expected.local(0)) {
            assert_same_rotation(&actual.rotation, Quat::from_array(expected.rotation));
        }
        // A rotation and its negation are the same.
        for poses in [&mut actual, &mut expected] {
            for transform in bytemuck::cast_slice_mut::<_, Transform>(poses.numbers_mut(Local)) {
                transform.rotation = [0.0; 4];
            }
        }
        for output in outputs {
            let largest = expected.numbers(output).iter().fold(1.0, |largest, number| number.abs().max(largest));
            if largest < OVERFLOWS {
                assert_close(actual.numbers(output), expected.numbers(output), 1e-5 * largest);
            }
        }
    }
}

#[test]
fn a_changed_body_with_a_true_checksum_is_refused_or_samples_as_the_reference_does() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for index in (0..KEPT.len() - HEADER_BYTES).flat_map(|index| [index; 3]) {
        let mut body = KEPT[HEADER_BYTES..].to_vec();
        body[index] = [random.u8(..), random.u8(..8), 0xff][random.usize(..3)];
        let Ok(pack) = Pack::from_bytes(&sealed(&body)) else { continue };
        let clips = Vec::from_iter(pack.clips().filter(|(rig, _)| *rig == RIG).map(|(_, clip)| clip.clone()));
        let scene = Scene::new(&pack.rigs()[0], &clips, &[]);
        let instances = [0, 1].map(|index| [0.2, 1.49].map(|time| Instance::new(RIG, clip(index), time)));
        assert_samples_as_the_reference(&scene, instances.as_flattened());
        accepted += 1;
    }
    assert!(accepted > 1000);
}

#[test]
fn shared_keys_are_stored_once_and_count_against_the_limits_each_time() {
    let (mut pack, mut sizes) = (Pack::new(), Vec::new());
    let rig = pack.add_rig(&full_rig()).unwrap();
    for _ in 0..3 {
        pack.add_clip(rig, &source_clip()).unwrap();
        sizes.push(pack.to_bytes().unwrap().len());
    }
    assert!(sizes[0] > 2000 && sizes[2] - sizes[1] < 50, "{sizes:?}");
    type Lower = fn(&mut Limits);
    let lowered: [(Lower, &str); 5] = [
        (|limits| limits.keys = 311, "keys"),
        (|limits| limits.tracks = 5, "tracks"),
        (|limits| limits.clips = 2, "clip"),
        (|limits| limits.nodes = 3, "nodes"),
        (|limits| limits.decoded_bytes = 4000, "decoded bytes"),
    ];
    for (lower, word) in lowered {
        let mut limits = Limits::default();
        lower(&mut limits);
        let refused = Loader::new().with_limits(limits).read(&pack.to_bytes().unwrap());
        assert_says(assert_error(refused, ErrorKind::Limit, &[]), &[word]);
    }
}

#[test]
fn a_clip_is_bound_as_it_is_added() {
    let mut pack = Pack::new();
    let rig = pack.add_rig(&chain(2)).unwrap();
    let named = clip_of([moves("n1", &[0.0, 1.0], &[[0.0; 3], [1.0; 3]]), moves("tail", &[0.0, 3.0], &[[0.0; 3]; 2])]);
    pack.add_clip(rig, &named).unwrap();
    assert_eq!(pack.warnings()[0].kind(), WarningKind::UnboundTrack);
    assert_says(&pack.warnings()[0], &["\"tail\""]);
    let read = Pack::from_bytes(&pack.to_bytes().unwrap()).unwrap();
    let (_, clip) = read.clips().next().unwrap();
    assert_eq!(
        (clip.duration(), clip.tracks().len(), clip.tracks()[0].target()),
        (3.0, 1, &Target::Translation(1.into()))
    );

    assert_error(pack.add_clip(RigId::from_raw(1), &named), ErrorKind::UnknownRig, &[]);
    pack.add_mask(rig, "all", &Mask::empty(&chain(2))).unwrap();
    assert_says(
        assert_error(pack.add_mask(rig, "all", &Mask::empty(&chain(2))), ErrorKind::Duplicate, &[Place::Rig(0)]),
        &["\"all\""],
    );
    let with_no_root = named.clone().with_root_node("nose");
    assert_says(
        assert_error(pack.add_clip(rig, &with_no_root), ErrorKind::UnknownNode, &[part("root node")]),
        &["\"nose\""],
    );
    assert_says(
        assert_error(pack.add_mask(rig, "long", &Mask::empty(&chain(3))), ErrorKind::WrongRig, &[]),
        &["3 nodes"],
    );
    assert_eq!(pack.clips().len(), 1);

    let ids = pack.append(&Pack::from_bytes(KEPT).unwrap()).unwrap();
    assert_eq!(pack.bank().unwrap().find_clip(ids[0], "compressed"), Ok(ClipId::from_raw(2)));
    assert_eq!((ids[0].raw(), pack.find_mask(ids[0], "arm")), (1, Ok(MaskId::from_raw(1))));
}

#[test]
fn clips_that_cost_few_bytes_and_much_work_are_limited() {
    let times = Vec::from_iter((0..100_000).map(|key| key as f32));
    let long = clip_of([moves(0, &times, &vec![[0.0; 3]; times.len()])])
        .with_root_node(0)
        .with_in_place(InPlace::CenterOnlyPosition);
    for (rig, clip, word) in [(chain(1), long, "root motion"), (chain(4096), Clip::new("empty"), "nodes")] {
        let mut pack = Pack::new();
        pack.add_rig(&rig).unwrap();
        let added = (0..10_000).try_for_each(|_| pack.add_clip(RIG, &clip).map(drop));
        assert_says(assert_error(added, ErrorKind::Limit, &[]), &[word]);
    }
}

#[test]
fn saving_leaves_the_new_file_alone_or_an_error_and_nothing() {
    let (folder, pack) = (folder("pack-save"), Pack::from_bytes(KEPT).unwrap());
    let path = folder.join("a.throng");
    std::fs::write(&path, "old").unwrap();
    pack.save(&path).unwrap();
    assert_same(&Pack::open(&path).unwrap(), &pack);
    for unwritable in [folder.clone(), folder.join("missing/a.throng")] {
        assert_error(pack.save(&unwritable), ErrorKind::Io, &[Place::File(unwritable)]);
    }
    assert_says(assert_error(Pack::open(&folder), ErrorKind::Io, &[Place::File(folder.clone())]), &["regular file"]);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
#[cfg(unix)]
fn saving_keeps_a_files_mode_and_its_links_and_gives_a_new_file_the_usual_mode() {
    use std::os::unix::fs::PermissionsExt;
    let (folder, pack) = (folder("pack-mode"), Pack::from_bytes(KEPT).unwrap());
    let [old, new, link] = ["old", "new", "link"].map(|name| folder.join(name));
    let mode = |path: &std::path::Path| std::fs::metadata(path).unwrap().permissions().mode() & 0o777;
    std::fs::write(&old, "old").unwrap();
    pack.save(&new).unwrap();
    assert_eq!(mode(&new), mode(&old));

    std::fs::set_permissions(&old, PermissionsExt::from_mode(0o604)).unwrap();
    std::os::unix::fs::symlink(&old, &link).unwrap();
    pack.save(&link).unwrap();
    assert_same(&Pack::open(&old).unwrap(), &pack);
    assert_eq!(mode(&old), 0o604);
    assert!(link.is_symlink());
}

#[test]
fn the_importer_takes_a_pack_first_or_later_and_converts_neither() {
    let mut asset = Loader::new().with_scale(100.0).read(KEPT).unwrap();
    assert_eq!((asset.rig(), asset.clips().len()), (&full_rig(), 2));
    assert_eq!(warning_kinds(&asset), [WarningKind::Skipped, WarningKind::PackNotConverted]);
    assert_says(&asset.warnings()[0], &["2 rigs"]);

    let nodes = full_rig().nodes().to_vec();
    let moved = [3, 2, 1, 0].map(|index| {
        let node = &nodes[index];
        Node::new(node.name(), node.parent().map(|parent| 3 - parent), node.rest()).with_weights(node.weights())
    });
    asset = import::Asset::new(Rig::new(moved).unwrap(), []);
    Loader::new().add_bytes(&mut asset, KEPT).unwrap();
    let track = &asset.clip("compressed").unwrap().tracks()[0];
    assert!(track.is_compressed() && *track.target() == Target::Rotation(3.into()));
}

#[test]
fn an_append_that_fails_changes_nothing() {
    let (mut pack, mut other) = (Pack::new(), Pack::new());
    for _ in 0..4095 {
        pack.add_rig(&chain(1)).unwrap();
    }
    other.add_rig(&chain(1)).and(other.add_rig(&chain(2))).unwrap();
    let before = pack.to_bytes().unwrap();
    assert_error(pack.append(&other), ErrorKind::Limit, &[]);
    assert!(pack.to_bytes().unwrap() == before);
}
