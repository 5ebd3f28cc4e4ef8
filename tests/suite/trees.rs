//! Blend trees.

use throng::playback::*;
use throng::*;

use crate::crowd::{layers, one, palette, pass};
use crate::meddling::*;
use crate::support::*;

#[test]
fn plain_leaves_come_first_at_running_weights_and_the_others_follow_at_their_shares() {
    let bank = Scene::mannequin().bank;
    let root = Blend::between("a", Blend::clip(IDLE).additive("b", WAVE), Blend::between("b", WALK, RUN))
        .masked("a", WAVE, MASK);
    let (mut crowd, id) = one(BlendTree::new(&bank, root).unwrap().with_parameter("a", 0.5).unwrap(), &bank);
    let (blend, masked) =
        (|clip, weight| Layer::blend(clip, 0.0, weight), Layer::blend(WAVE, 0.0, 0.5).with_mask(MASK));
    assert_eq!(layers(&crowd), [blend(IDLE, 1.0), blend(WALK, 0.5), masked]);
    crowd.set_parameter(id, "b", 0.5).unwrap();
    assert_eq!(
        layers(&crowd),
        [blend(IDLE, 1.0), blend(WALK, 1.0 / 3.0), blend(RUN, 0.25), Layer::additive(WAVE, 0.0, 0.25), masked]
    );
    assert_eq!(crowd.parameter(id, "b").unwrap(), 0.5);
    assert_says(
        assert_error(crowd.set_parameter(id, "c", 0.0), ErrorKind::UnknownParameter, &[Place::Parameter("c".into())]),
        &["\"a\"", "\"b\""],
    );
}

#[test]
fn synchronised_clips_share_a_phase_whose_cycle_is_their_lengths_blended() {
    let bank = Scene::mannequin().bank;
    let ((mut crowd, id), mut steps) = (one(pace_tree(&bank).with_parameter("pace", 0.5).unwrap(), &bank), Vec::new());
    crowd.advance(seconds(0.875 / 2.0), |notice| steps.push(notice.instant)).unwrap();
    assert_eq!(layers(&crowd), [Layer::blend(WALK, 0.5, 1.0), Layer::blend(RUN, 0.375, 0.5)]);
    assert!(steps.len() == 1 && steps[0].abs_diff(seconds(0.875 / 4.0)) < seconds(1e-7), "{steps:?}");
    crowd.set_parameter(id, "pace", 0.0).unwrap();
    pass(&mut crowd, 0.25);
    assert_close(&[crowd.clip_time(id).unwrap()], &[0.75], 1e-7);
}

#[test]
fn a_2d_space_gives_each_child_at_its_point_and_is_continuous_everywhere() {
    let bank = Scene::mannequin().bank;
    let points = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [-1.0, 0.2], [0.0, -1.0], [1.0, 1.0], [2.0, 0.0]];
    let children = points
        .into_iter()
        .zip(0..)
        .map(|(point, index)| (point, Play::new(clip(index % 4)).start_at(0.1 * index as f32)));
    let (mut crowd, id) = one(BlendTree::new(&bank, Blend::space_2d(["x", "y"], children)).unwrap(), &bank);
    let mut go = |[x, y]: [f32; 2]| {
        crowd.set_parameter(id, "x", x).and(crowd.set_parameter(id, "y", y)).unwrap();
        (layers(&crowd), palette(&crowd))
    };
    for (point, index) in points.into_iter().zip(0..) {
        assert_eq!(go(point).0, [Layer::blend(clip(index % 4), 0.1 * index as f32, 1.0)]);
    }
    let mut before = go([0.0, 0.0]).1;
    for turn in (0..8000u16).map(|step| f32::from(step) / 400.0) {
        let (layers, now) = go([0.15 * turn * turn.cos(), 0.15 * turn * turn.sin()]);
        assert!(layers.len() <= 3);
        assert_close(&now, &before, 0.08);
        before = now;
    }
}

#[test]
fn a_tree_that_could_need_more_than_eight_layers_or_makes_no_sense_is_refused() {
    let bank = Scene::mannequin().bank;
    let nested = |depth| (0..depth).fold(Blend::clip(IDLE), |below, _| Blend::between("x", below, WALK));
    assert!(
        BlendTree::new(&bank, nested(7)).is_ok()
            && BlendTree::new(&bank, Blend::space_1d("x", (0..40u8).map(|at| (at.into(), WALK)))).is_ok()
    );
    for (root, kind, cause) in [
        (nested(8), ErrorKind::TooManyLayers, "9 layers"),
        (Blend::space_1d("x", [(1.0, WALK), (1.0, RUN)]), ErrorKind::Duplicate, "two children"),
        (Blend::space_1d::<Blend>("x", []), ErrorKind::Empty, "at least one child"),
        (
            Blend::clip(IDLE).masked("x", Blend::clip(WALK).masked("x", RUN, MASK), MASK),
            ErrorKind::Conflict,
            "two masks",
        ),
        (
            Blend::between("x", WALK, Play::new(RUN).looping(Looping::Once)).synchronised(),
            ErrorKind::CannotSynchronise,
            "does not loop",
        ),
        (Blend::clip(clip(9)), ErrorKind::UnknownClip, "no clip 9"),
    ] {
        assert_says(assert_error(BlendTree::new(&bank, root), kind, &[]), &[cause]);
    }
}

#[test]
fn a_tree_of_another_bank_is_refused_and_one_of_an_earlier_bank_plays() {
    let bank = Scene::mannequin().bank;
    let foreign = pace_tree(&troupe().bank);
    let (mut crowd, id) = one(Play::new(WALK).looping(Looping::Once), &bank);
    crowd.grow(2).unwrap();
    for result in [
        crowd.spawn(RIG, &foreign).map(drop),
        crowd.fade_to(id, &foreign, seconds(1.0)),
        crowd.fade_in_phase(id, &foreign, seconds(1.0)),
        crowd.queue(id, &foreign, Fade::NONE),
    ] {
        assert_error(result, ErrorKind::WrongBank, &[]);
    }

    let mut later = bank.extend();
    let added = later.add_clip(RIG, &mannequin::run().with_name("sprint")).unwrap();
    let later = later.build().unwrap();
    let sprinting = BlendTree::new(&later, Blend::between("pace", WALK, added)).unwrap();
    assert_error(crowd.play(id, &sprinting), ErrorKind::UnknownClip, &[]);
    crowd.play(id, pace_tree(&later)).unwrap();
    crowd.adopt(&later).unwrap();
    crowd.play(id, &sprinting).unwrap();
    crowd.play(id, pace_tree(&bank)).unwrap();
}

/// A rig of two nodes whose clips 0, 1 and 2 hold both at X = 0, 100 and 10,000, and a mask of 1 and of a half.
fn posts() -> Scene {
    let hold = |x| clip_of([0, 1].map(|node| moves(node, &[0.0], &[[x, 0.0, 0.0]])));
    let mask = Mask::subtree(&chain(2), 0).unwrap().with_node(&chain(2), 1, 0.5).unwrap();
    Scene::new(&chain(2), &[0.0, 100.0, 10_000.0].map(hold), &[mask])
}

#[track_caller]
fn assert_posts(scene: &Scene, crowd: &Crowd, expected: [f32; 2]) {
    let layers = layers(crowd);
    for poses in scene.everywhere(Instance::new(RIG, layers[0].clip(), 0.0), &layers[1..]) {
        assert_close(&[0, 1].map(|node| poses.local(0)[node].translation[0]), &expected, 2e-3);
    }
}

#[test]
fn clips_that_share_a_mask_blend_among_themselves_before_they_go_on_the_base() {
    let scene = posts();
    let root = Blend::clip(clip(0)).masked("on", Blend::between("x", clip(1), clip(2)), MASK);
    let (mut crowd, id) = one(BlendTree::new(&scene.bank, root).unwrap(), &scene.bank);
    for (on, x, upper) in [(1.0, 0.5, 5050.0), (1.0, 0.25, 2575.0), (0.5, 0.25, 1287.5), (1.0, 1.0, 10_000.0)] {
        crowd.set_parameter(id, "on", on).and(crowd.set_parameter(id, "x", x)).unwrap();
        assert_posts(&scene, &crowd, [upper, upper / 2.0]);
    }
}

#[test]
fn replacing_an_overlay_lets_none_of_the_base_through_but_another_channel_goes_on_top() {
    let scene = posts();
    for (channel, expected) in [(0, [2575.0, 1287.5]), (1, [2575.0, 1293.75])] {
        let (mut crowd, id) = one(clip(0), &scene.bank);
        crowd.set_overlay(id, 0, Overlay::masked(clip(1), MASK), Fade::NONE).unwrap();
        crowd.set_overlay(id, channel, Overlay::masked(clip(2), MASK), seconds(1.0)).unwrap();
        pass(&mut crowd, 0.25);
        assert_posts(&scene, &crowd, expected);
    }
}
