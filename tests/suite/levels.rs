//! Levels of detail: what they keep, what stands in, and what stays the same.

use throng::playback::*;
use throng::*;

use crate::support::*;

fn names(rig: &Rig, level: usize) -> Vec<&str> {
    let kept = rig.nodes().iter().enumerate().filter(|&(node, _)| rig.is_in_level(node, level));
    kept.map(|(_, node)| node.name()).collect()
}

#[test]
fn a_level_has_its_ancestors_the_later_levels_the_sockets_and_each_skins_top() {
    let rig = chain(6).with_levels([["n1"], ["n2"]]).unwrap();
    assert_eq!([1, 2, 9].map(|level| names(&rig, level).len()), [3; 3]);
    let rig = chain(6).with_levels([vec!["n3"], vec![]]).unwrap();
    assert_eq!((rig.level_count(), [0, 1, 2, 3].map(|level| names(&rig, level).len())), (3, [6, 4, 1, 1]));
    let rig = rig.with_skin(Skin::new([5, 1, 3])).unwrap();
    assert_eq!(names(&rig, 2), ["n0", "n1"]);
    assert_eq!(rig.stand_ins(), [[0, 2, 1, 1], [1; 4], [2, 2, 1, 1]]);
    let rig = rig.with_skin(Skin::new([2, 4])).unwrap().with_sockets(["n3"]).unwrap();
    assert_eq!((names(&rig, 3).len(), &rig.stand_ins()[3..]), (4, &[[3; 4], [4, 3, 3, 3]][..]));

    assert_error(
        chain(2).with_levels([["n0"], ["tail"]]),
        ErrorKind::UnknownNode,
        &[Place::Item { what: "level", index: 2 }],
    );
    assert_error(chain(2).with_levels([[0]; 4]), ErrorKind::Limit, &[]);
    assert_eq!(chain(3).with_levels([[1]]).unwrap().with_levels([[0; 0]; 0]).unwrap(), chain(3));
}

#[test]
fn automatic_levels_drop_fingers_first_with_boxes_or_without() {
    let bare = Rig::new(mannequin::rig().nodes().to_vec()).unwrap().with_skin(mannequin::rig().skins()[0].clone());
    for rig in [Scene::distant().rig().clone(), bare.unwrap().with_automatic_levels(&[]).unwrap()] {
        let first = names(&rig, 1);
        assert!(["hand.l", "foot.r", "head"].iter().all(|name| first.contains(name)), "{first:?}");
        assert!(first.len() <= 23 && !names(&rig, 2).contains(&"hand.l"), "{first:?}");
        assert!(names(&rig, 3).len() < names(&rig, 2).len());
    }
}

#[test]
fn a_small_node_that_a_clip_throws_far_stays_in_every_automatic_level() {
    let pebble = Node::new("pebble", Some(0), Transform::from_translation([0.01, 0.0, 0.0]));
    let rig = Rig::new(chain(5).nodes().iter().cloned().chain([pebble])).unwrap();
    let throw = clip_of([moves("pebble", &[0.0, 1.0], &[[0.0; 3], [9.0, 0.0, 0.0]])]);
    assert!(!rig.clone().with_automatic_levels(&[]).unwrap().is_in_level(5, 1));
    let lob = [[0.0; 3], [0.0; 3], [60.0, 0.0, 0.0], [0.0; 3], [0.0; 3], [0.0; 3]];
    let lob =
        Track::new(Target::Translation(5.into()), Kind::Vec3, Interpolation::Cubic, [0.0, 1.0], lob.as_flattened());
    for clip in [throw, clip_of([lob.unwrap()])] {
        assert!(rig.clone().with_automatic_levels(&[clip]).unwrap().is_in_level(5, 3));
    }
}

#[test]
fn each_level_stays_within_its_allowance_and_its_bounds_hold_what_is_drawn() {
    let (scene, meshes) = (Scene::distant(), mannequin::meshes());
    let stand_ins = scene.rig().stand_ins();
    for (clip, time) in [(IDLE, 0.4), (WALK, 0.3), (RUN, 0.1), (RUN, 0.6), (WAVE, 1.0)] {
        let instances = [0, 1, 2, 3].map(|level| Instance::new(RIG, clip, time).with_level(level));
        let poses = scene.sample(&instances, &[Output::Palette, Output::Bounds, Output::Sockets]);
        for (mesh, (level, allowance)) in
            meshes.iter().flat_map(|mesh| [(1, 0.17), (2, 0.36), (3, 0.65)].map(|each| (mesh, each)))
        {
            let whole = skinned(mesh, poses.palette(0), |joint| joint);
            let drawn = skinned(mesh, poses.palette(level), |joint| stand_ins[joint][level].into());
            assert!(drawn.iter().all(|&point| holds(poses.bounds(level).unwrap(), point)));
            assert!(drawn.iter().zip(whole).all(|(drawn, whole)| drawn.distance(whole) <= 1.85 * allowance));
            assert_eq!(poses.sockets(level), poses.sockets(0));
        }
    }
}

#[test]
fn every_back_end_leaves_alone_what_a_level_lacks_and_writes_the_rest_as_at_level_0() {
    let (scene, base) = (Scene::distant(), Instance::new(RIG, WAVE, 0.7));
    let layers = [Layer::blend(RUN, 0.2, 0.4)];
    for (whole, part) in scene.everywhere(base, &layers).iter().zip(scene.everywhere(base.with_level(2), &layers)) {
        for node in 0..scene.rig().nodes().len() {
            let expected = if scene.rig().is_in_level(node, 2) { whole.model(0)[node] } else { Default::default() };
            assert_close(flat(&[part.model(0)[node]]), flat(&[expected]), 1e-6);
        }
    }
}

#[test]
fn a_rig_without_levels_is_whole_at_any_level_even_beside_one_that_has_them() {
    let mut builder = Scene::distant().bank.extend();
    let rig = builder.add_rig(&mannequin::rig()).unwrap();
    let (clip, bank) = (builder.add_clip(rig, &mannequin::run()).unwrap(), builder.build().unwrap());
    let instances = [0, 3].map(|level| Instance::new(rig, clip, 0.3).with_level(level));
    let mut poses = Poses::new(bank.slot_size(), &[Output::Palette], 2).unwrap();
    cpu::Sampler::new(&bank).sample(&instances, &mut poses).unwrap();
    assert_eq!(poses.palette(0), poses.palette(1));
}

#[test]
fn a_crowds_level_is_in_its_records_and_changes_no_event_root_motion_or_query() {
    let scene = Scene::distant();
    let (mut crowd, finger) = (Crowd::new(&scene.bank, 2).unwrap(), scene.rig().nodes().len() - 1);
    let [near, far] = [(); 2].map(|()| crowd.spawn(RIG, RUN).unwrap());
    crowd.set_level(far, 3).unwrap();
    crowd.fade_to(far, WALK, seconds(0.3)).and(crowd.fade_to(near, WALK, seconds(0.3))).unwrap();
    let mut heard = [Vec::new(), Vec::new()];
    crowd.advance(seconds(2.1), |notice| heard[notice.instance.slot()].push((notice.instant, notice.clip))).unwrap();
    assert!(heard[0].len() > 3 && heard[0] == heard[1]);
    assert_eq!(crowd.root_motion(near).unwrap(), crowd.root_motion(far).unwrap());
    assert!(!scene.rig().is_in_level(finger, 3));
    assert_eq!(crowd.node_transform(near, finger).unwrap(), crowd.node_transform(far, finger).unwrap());
    assert!(crowd.records(&mut Records::new()).instances().iter().map(Instance::level).eq([0, 3]));

    assert_error(crowd.set_level(far, 4), ErrorKind::OutOfRange, &[]);
    crowd.despawn(far).unwrap();
    let next = crowd.spawn(RIG, RUN).unwrap();
    assert_eq!((next.slot(), crowd.level(next).unwrap()), (1, 0));
}

#[test]
fn the_wgsl_finds_each_levels_stand_in() {
    let Some(gpu) = gpu() else { return };
    let table = Scene::distant().rig().stand_ins();
    let (input, output) = (storage(gpu, &table), storage(gpu, &vec![0u32; 5 * table.len()]));
    let source = "
        @group(0) @binding(0) var<storage, read> table: array<vec2u>;
        @group(0) @binding(1) var<storage, read_write> found: array<u32>;
        @compute @workgroup_size(5)
        fn main(@builtin(global_invocation_id) id: vec3u) { found[id.x] = throng_stand_in(table[id.x / 5u], id.x % 5u); }";
    run_shader(gpu, source, &[&input, &output], table.len() as u32);
    let expected = table.iter().flat_map(|joint| [0, 1, 2, 3, 3].map(|level| u32::from(joint[level])));
    assert!(gpu.read::<u32>(output.slice(..)).unwrap().into_iter().eq(expected));
}
