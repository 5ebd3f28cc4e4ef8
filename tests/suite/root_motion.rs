//! Root motion and the in-place modes.

use throng::glam::{EulerRot, Mat4, Quat, Vec3};
use throng::playback::*;
use throng::*;

use crate::crowd::{one, pass};
use crate::support::*;

const MODES: [InPlace; 3] = [InPlace::CenterOnlyPosition, InPlace::CenterOnlyRotation, InPlace::Center];

fn matrix(transform: Transform) -> Mat4 {
    to_mat4(&transform.to_matrix())
}

/// Asserts that motion × centred = original at each key of the root, and that the pose keeps what the mode says.
/// The centred root may stray from its first heading by `sway` degrees.
fn assert_rule(rig: &Rig, clip: &Clip, allowed: f32, sway: f32) {
    let root = clip.root_in(rig).unwrap();
    let is_of_root = |track: &&Track| track.target().node().is_some_and(|node| rig.find(node.clone()) == Ok(root));
    let mut times: Vec<f32> = clip.tracks().iter().filter(is_of_root).flat_map(Track::times).copied().collect();
    times.sort_by(f32::total_cmp);
    for mode in MODES {
        let scene =
            Scene::new(rig, &[clip.clone().with_in_place(InPlace::None), clip.clone().with_in_place(mode)], &[]);
        let model = |instance| to_mat4(&scene.expected(&[instance]).model(0)[root]);
        let poses = |time| [0, 1].map(|index| model(Instance::new(RIG, crate::support::clip(index), time)));
        let (rest, [original, centred]) = (model(Instance::rest(RIG)), poses(0.0));
        let start = original * centred.inverse();
        let twist = |pose: Mat4| {
            let turn = (pose * rest.inverse()).to_scale_rotation_translation().1;
            Quat::from_xyzw(0.0, turn.y, 0.0, turn.w).normalize()
        };
        let faces_ahead = twist(original).angle_between(Quat::IDENTITY) <= 60f32.to_radians();
        let first_heading = if faces_ahead { twist(original) } else { Quat::IDENTITY };
        for &time in &times {
            let mut player =
                Player::new(&scene.bank, Play::new(crate::support::clip(1)).looping(Looping::Once)).unwrap();
            player.advance(seconds(time.into()), |_| {}).unwrap();
            let [original, centred] = poses(time);
            assert_close(
                &(start * matrix(player.root_motion()) * centred).to_cols_array(),
                &original.to_cols_array(),
                allowed,
            );
            let over = if mode == InPlace::CenterOnlyRotation { original } else { rest };
            assert_close(&centred.w_axis.to_array(), &[over.w_axis.x, original.w_axis.y, over.w_axis.z, 1.0], allowed);
            let (heading, sway) =
                if mode == InPlace::CenterOnlyPosition { (twist(original), 0.0) } else { (first_heading, sway) };
            let strays = (twist(centred) * heading.inverse()).y.abs();
            assert!(strays <= (sway.to_radians() / 2.0).sin() + 1e-5, "{mode:?} at {time}: {strays}");
        }
    }
}

/// A quarter turn in two seconds, with a bob and a lean, and other keys for position than for rotation.
fn turning_walk(node: usize) -> Clip {
    let rotations =
        [0.0, 0.5, 1.0, 1.570_796_4].map(|yaw: f32| Quat::from_euler(EulerRot::YXZ, yaw, 0.3 * (2.0 * yaw).sin(), 0.0));
    clip_of([
        moves(node, &[0.0, 0.8, 2.0], &[[0.3, 1.0, 0.0], [0.5, 1.1, 1.0], [1.5, 1.0, 1.5]]),
        turns(node, &[0.0, 0.5, 1.25, 2.0], &rotations),
    ])
}

#[test]
fn motion_times_centred_is_the_original_at_every_key_of_the_mannequins_walk() {
    assert_rule(&mannequin::rig(), &mannequin::walk(), 1e-5, 0.0);
}

#[test]
fn the_roots_ancestors_count_whether_turned_scaled_mirrored_or_moving() {
    for scale in [[0.5; 3], [-2.0, 2.0, 2.0]] {
        let armature =
            Node::new("armature", None, Transform::new([3.0, 0.5, 1.0], Quat::from_rotation_x(-1.2).into(), scale));
        let rig = Rig::new([
            armature,
            Node::new("hips", Some(0), Transform::new([0.1, 1.0, 0.2], Quat::from_rotation_z(0.3).into(), [1.0; 3])),
        ])
        .unwrap();
        assert_rule(&rig, &turning_walk(1), 2e-5, 0.0);
        assert_rule(
            &rig,
            &turning_walk(1).with_tracks([moves(0, &[0.0, 1.7], &[[0.0; 3], [2.0, 1.0, 0.0]])]).with_root_node(1),
            2e-5,
            0.0,
        );
    }
}

#[test]
fn splines_are_centred_with_their_tangents() {
    let as_spline = |track: &Track| {
        let keys = track
            .values()
            .chunks(track.kind().width())
            .flat_map(|value| [&[0.2; 4][..value.len()], value, &[-0.1; 4][..value.len()]].concat());
        Track::new(track.target().clone(), track.kind(), Interpolation::Cubic, track.times(), keys.collect::<Vec<_>>())
            .unwrap()
    };
    let clip = clip_of(turning_walk(0).tracks().iter().map(as_spline));
    assert_rule(&chain(1), &clip, 1e-5, 0.0);
    let scene = Scene::new(&chain(1), &[clip.clone().with_in_place(InPlace::CenterOnlyPosition)], &[]);
    for poses in scene.everywhere(Instance::new(RIG, CLIP, 0.3), &[]) {
        assert_close(&poses.local(0)[0].translation, &[0.0, value_at(&clip.tracks()[0], 0.3)[1], 0.0], 1e-6);
    }
}

#[test]
#[ignore = "needs a motion capture file, named by THRONG_TEST_BVH"]
fn motion_times_centred_is_the_original_at_every_key_of_a_capture() {
    let asset = import::open(std::env::var_os("THRONG_TEST_BVH").expect("THRONG_TEST_BVH is set")).unwrap();
    assert_rule(asset.rig(), &asset.clips()[0], 2e-4, 30.0);
}

#[test]
fn over_many_loops_motion_does_not_depend_on_the_step_size_and_reverse_undoes_it() {
    for mode in MODES {
        let bank = Scene::new(&chain(1), &[turning_walk(0).with_in_place(mode)], &[]).bank;
        let total = |steps: u32, undo: bool| {
            let (mut crowd, id) = one(CLIP, &bank);
            let mut placement = glam::DMat4::IDENTITY;
            for step in 0..steps << u32::from(undo) {
                crowd.set_speed(id, if step < steps { 1.0 } else { -1.0 }).unwrap();
                crowd.advance(seconds(101.0) / steps, |_| {}).unwrap();
                placement *= matrix(crowd.root_motion(id).unwrap()).as_dmat4();
            }
            placement.as_mat4().to_cols_array()
        };
        assert!(total(1, false) != Mat4::IDENTITY.to_cols_array());
        [8, 101, 1000].into_iter().for_each(|steps| assert_close(&total(steps, false), &total(1, false), 1e-4));
        assert_close(&total(8, true), &Mat4::IDENTITY.to_cols_array(), 1e-4);
    }
}

#[test]
fn layers_count_by_their_share_and_additive_ones_and_seeks_not_at_all() {
    let bank = Scene::mannequin().bank;
    let tree = BlendTree::new(&bank, Blend::between("x", WALK, RUN).additive("x", RUN).masked("x", RUN, MASK)).unwrap();
    let (mut crowd, id) = one(tree.with_parameter("x", 0.25).unwrap(), &bank);
    crowd.seek(id, 0.5).unwrap();
    assert_eq!(crowd.root_motion(id).unwrap(), Transform::IDENTITY);
    pass(&mut crowd, 3.0);
    let expected = [0.0, 0.0, 3.0 * (0.75 * 1.25 + 0.25 * 3.0)];
    assert_close(&crowd.root_motion(id).unwrap().translation, &expected, 1e-5);
    crowd.seek(id, 0.1).and(crowd.play(id, IDLE)).unwrap();
    assert_close(&crowd.root_motion(id).unwrap().translation, &expected, 1e-5);
    pass(&mut crowd, 1.0);
    assert_eq!(crowd.root_motion(id).unwrap(), Transform::IDENTITY);
}

#[test]
fn up_can_be_set_and_an_undefined_heading_holds_the_previous_keys() {
    let turn = Quat::from_rotation_z(1.0);
    let somersault = turns(0, &[0.0, 1.0, 2.0], &[Quat::IDENTITY, turn, turn * Quat::from_xyzw(1.0, 0.0, 0.0, 0.0)]);
    let clip = clip_of([somersault]).with_up(Vec3::Z.into()).unwrap().with_in_place(InPlace::Center);
    let mut player =
        Player::new(&Scene::new(&chain(1), &[clip], &[]).bank, Play::new(CLIP).looping(Looping::Once)).unwrap();
    player.advance(seconds(2.0), |_| {}).unwrap();
    assert_same_rotation(&player.root_motion().rotation, turn);
}

#[test]
fn without_a_name_the_root_is_the_highest_trunk_node_that_travels() {
    let rig = mannequin::rig();
    let travels = |node: &str| moves(node, &[0.0, 1.0], &[[0.0; 3], [1.0; 3]]);
    let root = |tracks: Vec<Track>| rig.nodes()[clip_of(tracks).root_in(&rig).unwrap()].name();
    assert_eq!(root(vec![travels("hips"), travels("root")]), "root");
    assert_eq!(root(vec![moves("root", &[0.0, 1.0], &[[0.0; 3]; 2]), travels("hand.l"), travels("hips")]), "hips");
    assert_eq!(root(vec![travels("hand.l")]), "hips");
}

#[test]
fn resuming_or_changing_an_instance_invents_no_motion() {
    let (mut crowd, id) = one(WALK, &Scene::mannequin().bank);
    pass(&mut crowd, 1.0);
    crowd.set_paused(id, true).unwrap();
    pass(&mut crowd, 1.0);
    crowd.set_overlay(id, 0, Overlay::masked(RUN, MASK), Fade::NONE).unwrap();
    assert_eq!(crowd.root_motion(id).unwrap(), Transform::IDENTITY);
    crowd.set_paused(id, false).unwrap();
    assert_eq!(crowd.root_motion(id).unwrap(), Transform::IDENTITY);
}

#[test]
fn a_fade_that_ends_within_a_step_counts_for_as_long_as_it_lasted() {
    for fade in [Fade::linear, Fade::smooth] {
        let (mut crowd, id) = one(IDLE, &Scene::mannequin().bank);
        crowd.fade_to(id, WALK, fade(seconds(0.2))).unwrap();
        pass(&mut crowd, 1.0);
        assert_close(&crowd.root_motion(id).unwrap().translation, &[0.0, 0.0, 0.9 * 1.25], 1e-6);
    }
}

#[test]
fn the_root_stays_put_between_keys_when_it_or_its_ancestor_steps() {
    use Interpolation::{Linear, Step};
    for (above, own) in [(Step, Linear), (Linear, Step)] {
        let track = |node: usize, interpolation| {
            Track::new(
                Target::Translation(node.into()),
                Kind::Vec3,
                interpolation,
                [0.0, 1.0],
                [0.0, 0.0, 0.0, 4.0, 0.0, 0.0],
            )
        };
        let clip = clip_of([track(0, above).unwrap(), track(1, own).unwrap()])
            .with_root_node(1)
            .with_in_place(InPlace::Center);
        assert_close(
            &[Scene::new(&chain(2), &[clip], &[]).expected(&[Instance::new(RIG, CLIP, 0.9)]).model(0)[1][0][3]],
            &[0.0],
            1e-6,
        );
    }
}

/// Under an ancestor that moves, however little, the root's path is sampled from its tracks.
#[test]
fn the_tables_of_a_simple_root_give_the_motion_that_its_tracks_do() {
    let all_but_still = [0.0, 1e-20, 0.0, 0.0, 0.0, 0.0];
    let trembling =
        Track::new(Target::Translation(0.into()), Kind::Vec3, Interpolation::Step, [0.0, 2.0], all_but_still);
    let (trembling, mut random) = (trembling.unwrap(), fastrand::Rng::with_seed(6));
    for mode in MODES {
        let simple = turning_walk(1).with_root_node(1).with_in_place(mode);
        let bank = Scene::new(&chain(2), &[simple.clone(), simple.with_tracks([trembling.clone()])], &[]).bank;
        let mut crowds = [0, 1].map(|index| one(Play::new(clip(index)).speed(1.3), &bank));
        for _ in 0..200 {
            let step = 3.0 * random.f64().powi(3);
            let [tables, tracks] = crowds.each_mut().map(|(crowd, id)| {
                pass(crowd, step);
                matrix(crowd.root_motion(*id).unwrap()).to_cols_array()
            });
            assert_close(&tables, &tracks, 3e-6);
        }
    }
}

/// Two metres in a second, with hips that swing `sway` degrees each way about `facing`, while that turns by `turn`.
fn swaying_walk(facing: f32, sway: f32, turn: f32) -> Clip {
    let times = Vec::from_iter((0..=16).map(|key| key as f32 / 16.0));
    let yaw = |time: &f32| facing + sway * (time * std::f32::consts::TAU).cos() + turn * time;
    let rotations = Vec::from_iter(times.iter().map(|time| Quat::from_rotation_y(yaw(time).to_radians())));
    clip_of([moves(0, &[0.0, 1.0], &[[0.0, 1.0, 0.0], [0.0, 1.0, 2.0]]), turns(0, &times, &rotations)])
}

/// The placement after each of some sixteenths of a second.
fn placements(rig: &Rig, clip: Clip, steps: usize) -> Vec<Mat4> {
    let (mut crowd, id) = one(CLIP, &Scene::new(rig, &[clip.with_in_place(InPlace::Center)], &[]).bank);
    let mut placement = Mat4::IDENTITY;
    let step = |_| {
        pass(&mut crowd, 1.0 / 16.0);
        placement *= matrix(crowd.root_motion(id).unwrap());
        placement
    };
    (0..steps).map(step).collect()
}

#[test]
fn a_straight_walk_goes_straight_however_its_hips_are_held_or_sway() {
    for (facing, sway, seam) in [(0.0, 10.0, 0.0), (10.0, 0.0, 0.0), (40.0, 14.0, 0.0), (-3.0, 7.0, 1.5)] {
        let clip = swaying_walk(facing, sway, seam);
        assert_rule(&chain(1), &clip, 1e-5, 2.0 * sway + seam);
        for (placement, step) in placements(&chain(1), clip, 160).into_iter().zip(1..) {
            let expected = Mat4::from_translation(Vec3::Z * step as f32 / 8.0);
            assert_close(&placement.to_cols_array(), &expected.to_cols_array(), 1e-5);
        }
    }
}

#[test]
fn a_swaying_walk_that_turns_turns_the_placement_steadily() {
    let clip = swaying_walk(0.0, 12.0, 30.0);
    assert_rule(&chain(1), &clip, 1e-5, 24.0);
    for (placement, step) in placements(&chain(1), clip, 40).into_iter().zip(1..) {
        let heading = placement.z_axis.x.atan2(placement.z_axis.z).to_degrees();
        assert_close(&[heading], &[30.0 * step as f32 / 16.0], 1e-3);
    }
}

#[test]
fn a_root_that_swings_far_is_followed_and_one_that_starts_far_round_is_turned_ahead() {
    assert_rule(&chain(1), &swaying_walk(0.0, 55.0, 0.0), 1e-5, 30.0);
    let end = placements(&chain(1), swaying_walk(90.0, 0.0, 0.0), 16)[15];
    assert_close(&end.w_axis.to_array(), &[-2.0, 0.0, 0.0, 1.0], 1e-5);
}

#[test]
fn a_spline_that_sways_and_turns_is_right_between_its_keys() {
    let yaws = [0.0, 1.0, 0.6, 1.6, 1.2, 2.0].map(|yaw: f32| Quat::from_rotation_y(0.5 * yaw).to_array());
    let keys = Vec::from_iter(yaws.into_iter().flat_map(|value| [[0.0; 4], value, [0.0; 4]]).flatten());
    let times = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
    let clip =
        clip_of([Track::new(Target::Rotation(0.into()), Kind::Quaternion, Interpolation::Cubic, times, keys).unwrap()]);
    let scene = Scene::new(&chain(1), &[clip.clone().with_in_place(InPlace::Center), clip], &[]);
    let mut player = Player::new(&scene.bank, Play::new(CLIP)).unwrap();
    player.advance(seconds(2.2), |_| {}).unwrap();
    let [centred, original] = [0, 1]
        .map(|index| to_mat4(&scene.expected(&[Instance::new(RIG, crate::support::clip(index), 2.2)]).model(0)[0]));
    assert_close(&(matrix(player.root_motion()) * centred).to_cols_array(), &original.to_cols_array(), 1e-3);
}

/// Clips as if they came from one file, on the mannequin.
fn from_one_file(clips: &[Clip]) -> Vec<Clip> {
    let mut asset = import::Asset::new(mannequin::rig(), []);
    import::Loader::new().add_bytes(&mut asset, import::document::write(clips).unwrap().as_bytes()).unwrap();
    asset.clips().to_vec()
}

/// Sitting down, which takes the hips back; sitting; and a dodge on the root bone.
fn sitting_and_dodging() -> [Clip; 3] {
    let (standing, seated, bent) = ([0.0, 1.0, 0.0], [0.0, 0.5, -0.4], Quat::from_rotation_x(-1.5));
    let sit_down =
        [moves("hips", &[0.0, 1.0], &[standing, seated]), turns("chest", &[0.0, 1.0], &[Quat::IDENTITY, bent])];
    let sit = [moves("hips", &[0.0, 1.0], &[seated; 2]), turns("chest", &[0.0, 1.0], &[bent; 2])];
    [clip_of(sit_down), clip_of(sit), clip_of([moves("root", &[0.0, 1.0], &[[0.0; 3], [0.0, 0.0, 1.0]])])]
}

#[test]
fn a_files_clips_share_one_root_in_banks_packs_and_pruned_rigs() {
    let rig = mannequin::rig();
    let roots = |rig: &Rig, clips: &[Clip]| {
        Vec::from_iter(clips.iter().map(|clip| rig.nodes()[clip.root_in(rig).unwrap()].name().to_owned()))
    };
    let clips = from_one_file(&sitting_and_dodging());
    assert_eq!(roots(&rig, &clips), ["root"; 3]);
    assert_eq!(roots(&rig, &from_one_file(&sitting_and_dodging()[..2])), ["hips"; 2]);

    let mut pack = Pack::new();
    pack.add_rig(&rig).unwrap();
    pack.add_clip(RIG, Compression::new(1e-3).unwrap().compress(&rig, &clips[0]).unwrap().clip()).unwrap();
    let pack = Pack::from_bytes(&pack.to_bytes().unwrap()).unwrap();
    assert_eq!(roots(&rig, &[pack.clips().next().unwrap().1.clone()]), ["root"]);
    let pruning = Pruning::new(&rig, ["head"]).unwrap();
    assert_eq!(roots(pruning.rig(), &[pruning.clip(&clips[0]).unwrap()]), ["root"]);

    // A loop that travels on the hips would snap back under a higher root. A clip may still name its own.
    let [sit_down, _, dodge] = sitting_and_dodging();
    let walk = clip_of([moves("hips", &[0.0, 1.0], &[[0.0, 1.0, 0.0], [0.0, 1.0, 2.0]])]);
    assert_eq!(roots(&rig, &from_one_file(&[walk, dodge, sit_down.with_root_node("root")])), ["hips", "hips", "root"]);
}

#[test]
fn the_clips_of_an_asset_made_in_code_share_a_root_and_so_do_retargeted_ones() {
    let rig = mannequin::rig();
    let (mut pack, mut retargeted) = (Pack::new(), import::Asset::new(rig.clone(), []));
    pack.add_rig(&rig).unwrap();
    for clip in &sitting_and_dodging() {
        pack.add_clip(RIG, clip).unwrap();
    }
    let loader = import::Loader::new().with_retargeting(JointMap::new());
    loader.add_bytes(&mut retargeted, &pack.to_bytes().unwrap()).unwrap();
    for asset in [import::Asset::new(rig.clone(), sitting_and_dodging()), retargeted] {
        assert_eq!(Vec::from_iter(asset.clips().iter().map(|clip| clip.root_in(&rig))), [Some(0); 3]);
    }
}

#[test]
fn clips_share_a_root_from_however_many_files_and_in_any_order() {
    for order in [[0, 1, 2], [2, 0, 1], [1, 2, 0]] {
        let mut asset = import::Asset::new(mannequin::rig(), []);
        for (number, clip) in order.map(|index| sitting_and_dodging()[index].clone()).into_iter().enumerate() {
            let mut pack = Pack::new();
            pack.add_rig(asset.rig()).and(pack.add_clip(RIG, &clip)).unwrap();
            let file = match number {
                1 => import::document::write(&[clip]).unwrap().into_bytes(),
                _ => pack.to_bytes().unwrap(),
            };
            import::Loader::new().add_bytes(&mut asset, &file).unwrap();
        }
        assert!(asset.clips().iter().all(|clip| clip.root_in(asset.rig()) == Some(0)), "{order:?}");
    }
}

#[test]
fn a_character_does_not_jump_between_clips_that_lead_into_each_other() {
    let made_in_code = sitting_and_dodging().to_vec();
    for clips in [from_one_file(&made_in_code), from_one_file(&made_in_code[..2]), made_in_code] {
        let clips = Vec::from_iter(clips.into_iter().map(|clip| clip.with_in_place(InPlace::Center)));
        let bank = Scene::new(&mannequin::rig(), &clips, &[]).bank;
        let (mut crowd, id) = one(Play::new(clip(0)).looping(Looping::Once), &bank);
        crowd.queue(id, clip(1), Fade::NONE).unwrap();
        let mut placement = Mat4::IDENTITY;
        for step in 1..=20 {
            pass(&mut crowd, 0.1);
            placement *= matrix(crowd.root_motion(id).unwrap());
            let hips = placement * to_mat4(&crowd.node_transform(id, 1).unwrap());
            assert_close(&[hips.w_axis.z], &[-0.04 * step.min(10) as f32], 1e-5);
        }
    }
}

#[test]
fn a_loop_that_is_centred_after_it_is_compressed_does_not_drift() {
    let (rig, walk) = (mannequin::rig(), mannequin::walk().with_in_place(InPlace::None));
    let compressed = Compression::new(1e-3).unwrap().compress(&rig, &walk).unwrap().into_clip();
    assert!(compressed.tracks().iter().any(Track::is_compressed));
    assert_eq!(placements(&rig, compressed, 1600).last(), placements(&rig, walk, 1600).last());
}
