//! Pruning a rig, with its clips and meshes.

use throng::playback::Crowd;
use throng::*;

use crate::support::*;

#[test]
fn pruning_to_the_meshes_drops_unweighted_joints_and_moves_every_vertex_as_before() {
    // Controls that come first, so that every index changes.
    let (body, controls) = (mannequin::rig(), 3);
    let shifted = body
        .nodes()
        .iter()
        .map(|node| Node::new(node.name(), node.parent().map(|parent| parent + controls), node.rest()));
    let rig = Rig::new(chain(controls).nodes().iter().cloned().chain(shifted)).unwrap();
    let joints = (0..controls).chain(body.skins()[0].joints().iter().map(|node| node + controls));
    let binds =
        vec![Transform::IDENTITY.to_matrix(); controls].into_iter().chain(body.skins()[0].inverse_binds().to_vec());
    let binds: Vec<_> = binds.map(|bind| to_mat4(&bind).to_cols_array_2d()).collect();
    let rig = rig.with_skin(Skin::new(joints).with_inverse_binds(&binds).unwrap()).unwrap();
    let mut meshes = mannequin::meshes();
    for skinning in meshes.iter_mut().filter_map(|mesh| mesh.skinning.as_mut()) {
        skinning.joints.as_flattened_mut().iter_mut().for_each(|joint| *joint += controls as u16);
    }
    let wiggle = moves("n1", &[0.0, 5.0], &[[0.0; 3], [1.0; 3]]);
    let run = mannequin::run().rebind(&body, &rig).with_tracks([wiggle]).with_root_node("hips");

    let pruning = Pruning::for_meshes(&rig, &meshes).unwrap();
    assert!(pruning.rig().joint_count() <= body.joint_count() && pruning.node(1).is_none());
    let pruned_run = pruning.clip(&run).unwrap();
    assert_eq!((pruned_run.duration(), pruned_run.events()), (run.duration(), run.events()));
    assert!(pruned_run.tracks().len() < run.tracks().len());

    let scenes = [Scene::new(&rig, &[run], &[]), Scene::new(pruning.rig(), &[pruned_run], &[])];
    let [before, after] =
        scenes.each_ref().map(|scene| scene.sample(&[Instance::new(RIG, CLIP, 0.3)], &[Output::Palette]));
    for mesh in &meshes {
        let moved = skinned(&pruning.mesh(mesh).unwrap(), after.palette(0), |joint| joint);
        assert_eq!(moved, skinned(mesh, before.palette(0), |joint| joint));
    }
    let [before, after] = scenes.map(|scene| {
        let mut crowd = Crowd::new(&scene.bank, 1).unwrap();
        let id = crowd.spawn(RIG, CLIP).unwrap();
        crowd.skip(seconds(0.5)).and(crowd.root_motion(id)).unwrap()
    });
    assert!(before == after && before.translation[2] > 1.0);
}

#[test]
fn sockets_boxes_properties_and_levels_come_along_and_a_dropped_joint_gets_the_one_above() {
    let glow = |node: &str| Target::new(Some(node.into()), "Light", "glow");
    let rig = chain(6).with_skin(Skin::new([5, 0, 1, 2])).unwrap().with_sockets(["n3"]).unwrap();
    let rig = rig
        .with_boxes([1, 5].map(|node| (node, Bounds::new([0.0; 3], [node as f32; 3]))))
        .unwrap()
        .with_levels([["n4"], ["n0"]]);
    let rig = rig.unwrap().with_property(glow("n5"), Kind::Number, &[1.0]).unwrap();
    let rig = rig.with_property(glow("n2"), Kind::Number, &[2.0]).unwrap();

    let pruning = Pruning::new(&rig, ["n1", "n4"]).unwrap();
    let pruned = pruning.rig();
    assert_eq!((pruned.nodes().len(), pruned.sockets(), pruned.skins()[0].joints()), (5, &[3][..], &[1][..]));
    assert_eq!([0, 1, 2, 3, 4].map(|joint| pruning.joint(0, joint)), [Some(0), None, Some(0), Some(0), None]);
    assert_close(&pruned.node_box(1).unwrap().max, &[5.0; 3], 1e-6);
    assert_eq!(pruned.node_box(0), None);
    assert!(pruned.is_in_level(4, 1) && !pruned.is_in_level(4, 2));
    assert_eq!((pruned.properties().len(), pruned.property(&glow("n2")).unwrap().rest()), (1, &[2.0][..]));

    assert_error(Pruning::for_meshes(&rig, &[]), ErrorKind::Empty, &[]);
    assert_error(Pruning::new(&rig, ["tail"]), ErrorKind::UnknownNode, &[]);
    assert_says(
        assert_error(pruning.mesh(&mesh::Mesh::new(5, Vec::new(), Vec::new())), ErrorKind::UnknownNode, &[]),
        &["node 5", "dropped"],
    );
    assert_error(
        pruning.clip(&Clip::new("lost").with_root_node("tail")),
        ErrorKind::UnknownNode,
        &[Place::Clip("lost".into()), Place::Part("root node".into())],
    );
    let hands = Pruning::new(&mannequin::rig(), ["hand.l"]).unwrap();
    assert_says(assert_error(hands.mesh(&mannequin::meshes()[0]), ErrorKind::UnknownNode, &[]), &["joint", "skin 0"]);
}

#[test]
fn each_levels_joints_come_first_and_the_meshes_follow() {
    let scene = Scene::distant();
    let pruning = Pruning::new(scene.rig(), 0..scene.rig().nodes().len()).unwrap();
    let (rig, instances) = (pruning.rig(), [Instance::new(RIG, CLIP, 0.3)]);
    let is_in_order = |rig: &Rig| {
        (1..4).all(|level| rig.skins()[0].joints().iter().is_sorted_by_key(|&node| !rig.is_in_level(node, level)))
    };
    assert!(is_in_order(rig) && !is_in_order(scene.rig()));
    let ordered = Scene::new(rig, &[pruning.clip(&mannequin::idle()).unwrap()], &[]);
    let [before, after] = [&scene, &ordered].map(|scene| scene.sample(&instances, &[Output::Palette]));
    for mesh in &mannequin::meshes() {
        let moved = skinned(&pruning.mesh(mesh).unwrap(), after.palette(0), |joint| joint);
        assert_eq!(moved, skinned(mesh, before.palette(0), |joint| joint));
    }
}

#[test]
fn bounds_hold_the_vertices_of_dropped_joints_and_a_new_top_joint_comes_first() {
    let pruning = Pruning::new(Scene::distant().rig(), ["hips", "head", "hand.l"]).unwrap();
    let scene = Scene::new(pruning.rig(), &[pruning.clip(&mannequin::run()).unwrap()], &[]);
    let poses = scene.sample(&[Instance::new(RIG, CLIP, 0.2)], &[Output::Palette, Output::Bounds]);
    for mesh in mannequin::meshes().iter().map(|mesh| pruning.mesh(mesh).unwrap()) {
        assert!(
            skinned(&mesh, poses.palette(0), |joint| joint).into_iter().all(|at| holds(poses.bounds(0).unwrap(), at))
        );
    }

    let rig = chain(4).with_skin(Skin::new([3, 0, 2])).unwrap().with_levels([["n0"]]).unwrap();
    assert_eq!(Pruning::new(&rig, ["n2", "n3"]).unwrap().rig().skins()[0].joints(), [2, 3]);
}

/// A control and then two bones, none of which has a name. The clip moves the control and the first bone.
fn nameless() -> (Rig, Clip) {
    let node = |parent| Node::new("", parent, Transform::IDENTITY);
    let rig = Rig::new([node(None), node(None), node(Some(1))]).unwrap();
    let (control, bone) = ([[0.0; 3], [9.0, 0.0, 0.0]], [[0.0; 3], [0.0, 1.0, 0.0]]);
    (rig, clip_of([moves(0, &[0.0, 2.0], &control), moves(1, &[0.0, 1.0], &bone)]))
}

#[test]
fn a_clip_that_remembers_the_original_is_pruned_by_itself() {
    let (rig, clip) = nameless();
    let pruning = Pruning::new(&rig, [2]).unwrap();
    let mut bank = Bank::builder();
    bank.add_rig(pruning.rig()).and(bank.add_clip(RIG, &clip.rebind(&rig, &rig))).unwrap();
    assert_eq!(bank.warnings(), []);
    let bank = bank.build().unwrap();
    assert_eq!(bank.clip(CLIP).unwrap().duration(), 2.0);
    let top = cpu::Sampler::new(&bank).node_transform(&Instance::new(RIG, CLIP, 1.0), &[], 0).unwrap();
    assert_eq!(top, Transform::from_translation([0.0, 1.0, 0.0]).to_matrix());
}

#[test]
fn indices_that_could_be_of_either_rig_are_refused() {
    let (rig, clip) = nameless();
    let pruning = Pruning::new(&rig, [2]).unwrap();
    let (pruned, mut bank, mut pack) = (pruning.rig(), Bank::builder(), Pack::new());
    bank.add_rig(pruned).and(pack.add_rig(pruned)).unwrap();
    assert_error(bank.add_clip(RIG, &clip), ErrorKind::WrongRig, &[Place::Clip("test".into())]);
    assert_error(pack.add_clip(RIG, &clip), ErrorKind::WrongRig, &[Place::Clip("test".into())]);
    for clear in [pruning.clip(&clip).unwrap(), clip.rebind(pruned, pruned)] {
        bank.add_clip(RIG, &clear).and(pack.add_clip(RIG, &clear)).unwrap();
    }
}

#[test]
fn what_the_library_makes_for_a_pruned_rig_is_taken() {
    let rig = mannequin::rig();
    let pruning = Pruning::new(&rig, ["head", "hand.l", "hand.r", "toes.l", "toes.r"]).unwrap();
    let (pruned, walk) = (pruning.rig(), mannequin::walk());
    let clips = [
        Compression::new(1e-3).unwrap().compress(pruned, &walk).unwrap().into_clip(),
        Retargeting::new(&rig, pruned).unwrap().clip(&walk).unwrap(),
        walk.mirrored(pruned).unwrap(),
        walk,
    ];
    assert_eq!(Scene::new(pruned, &clips, &[]).bank.clips().len(), 4);
}
