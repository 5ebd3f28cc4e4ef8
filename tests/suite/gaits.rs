//! Finding footsteps and travel from the feet.

use throng::glam::{Quat, Vec3};
use throng::*;

use crate::characters::on_the_spot;
use crate::retargeting::pose;
use crate::support::*;

const FRAME: f32 = 1.0 / 32.0;

fn speed(clip: &Clip, rig: &Rig) -> f32 {
    Vec3::from(clip.travel_in(rig)).length() / clip.duration()
}

#[test]
fn the_mannequins_own_steps_come_back_within_a_frame_and_its_speed_within_3_percent() {
    let rig = mannequin::rig();
    for original in [mannequin::walk(), mannequin::run()] {
        for given in [on_the_spot(&original), original.clone()] {
            let made = given.with_travel_from_feet(&rig).unwrap().with_footsteps(&rig).unwrap();
            assert_eq!((made.events().len(), made.in_place()), (2, InPlace::CenterOnlyPosition));
            for (found, own) in made.events().iter().zip(original.events()) {
                assert!(found.name() == own.name() && (found.time() - own.time()).abs() <= FRAME, "{found:?}");
            }
            let wanted = speed(&original, &rig);
            assert_close(&[speed(&made, &rig)], &[wanted], 0.03 * wanted);
            assert_close(&given.gait(&rig).unwrap().velocity, &[0.0, 0.0, wanted], 0.03 * wanted);
        }
    }
}

#[test]
fn a_planted_foot_stays_where_it_lands_even_if_it_was_keyed_unevenly() {
    let rig = mannequin::rig();
    // The same keys, at times that hurry and dawdle.
    let uneven = |track: &Track| {
        let times =
            Vec::from_iter(track.times().iter().map(|time| time + 0.05 * (time * 2.0 * std::f32::consts::TAU).sin()));
        Track::new(track.target().clone(), track.kind(), track.interpolation(), times, track.values()).unwrap()
    };
    let given = clip_of(on_the_spot(&mannequin::walk()).tracks().iter().map(uneven));
    let made = given.with_travel_from_feet(&rig).unwrap();
    let Foot { node, contacts, .. } = &made.gait(&rig).unwrap().feet[0];
    let slide = |clip: &Clip| {
        let at = |step: u8| {
            pose(&rig, clip, contacts[0].start + (contacts[0].end - contacts[0].start) * f32::from(step) / 8.0)[*node]
                .w_axis
        };
        (0..8).map(|step| at(step).distance(at(step + 1))).sum::<f32>()
    };
    assert!(slide(&given) > 0.6 && slide(&made) < 0.1 * slide(&given), "{} of {}", slide(&made), slide(&given));
}

#[test]
fn a_step_is_found_once_wherever_the_loop_starts_and_none_in_one_who_stands() {
    let rig = mannequin::rig();
    let walk = on_the_spot(&mannequin::walk());
    for shift in [8, 9, 13, 24] {
        let shifted = |track: &Track| {
            let mut keys = Vec::from_iter(track.values().chunks(track.kind().width()).take(32));
            keys.rotate_left(shift);
            keys.push(keys[0]);
            Track::new(track.target().clone(), track.kind(), track.interpolation(), track.times(), keys.concat())
                .unwrap()
        };
        let gait = clip_of(walk.tracks().iter().map(shifted)).gait(&rig).unwrap();
        for (foot, landing) in gait.feet.iter().zip([0.25, 0.75]) {
            let [step] = foot.steps[..] else { panic!("{shift}: {foot:?}") };
            assert!(
                ((step + shift as f32 * FRAME - landing + 0.5).rem_euclid(1.0) - 0.5).abs() <= FRAME,
                "{shift}: {foot:?}"
            );
        }
    }
    for still in [mannequin::idle(), Clip::new("no time")] {
        let gait = still.gait(&rig).unwrap();
        assert!(
            gait.feet.iter().all(|foot| foot.steps.is_empty() && foot.contacts == [0.0..still.duration()]),
            "{gait:?}"
        );
        assert_close(&still.with_travel_from_feet(&rig).unwrap().travel_in(&rig), &[0.0; 3], 1e-3);
    }
}

#[test]
fn an_animal_has_four_feet_and_a_worm_none() {
    let mut nodes = Vec::new();
    let mut add = |name: &str, parent, offset| {
        nodes.push(Node::new(name, parent, Transform::from_translation(offset)));
        Some(nodes.len() - 1)
    };
    let hips = add("hips", None, [0.0, 1.0, 0.0]);
    add("tail", hips, [0.0, 0.0, -0.3]);
    let chest = add("chest", hips, [0.0, 0.0, 1.2]);
    let (mut tracks, times) = (Vec::new(), Vec::from_iter((0..=32).map(|key| key as f32 * FRAME)));
    let legs = [(hips, ["thigh", "shin", "foot"], 0.0), (chest, ["upperarm", "forearm", "hand"], 0.25)];
    for ((trunk, names, phase), (side, x, lag)) in
        legs.into_iter().flat_map(|leg| [(leg, ("l", 0.2, 0.0)), (leg, ("r", -0.2, 0.5))])
    {
        let top = add(&format!("{}.{side}", names[0]), trunk, [x, 0.0, 0.0]);
        let knee = add(&format!("{}.{side}", names[1]), top, [0.0, -0.5, 0.0]);
        add(&format!("{}.{side}", names[2]), knee, [0.0, -0.5, 0.0]);
        // It sweeps back straight for half of the cycle, and comes forward bent.
        let angle = |time: f32| (time - phase - lag) * std::f32::consts::TAU;
        let pitches = |pitch: &dyn Fn(f32) -> f32| {
            Vec::from_iter(times.iter().map(|&time| Quat::from_rotation_x(pitch(angle(time)))))
        };
        let bend = |angle: f32| (-angle.sin()).max(0.0);
        tracks.push(turns(top.unwrap(), &times, &pitches(&|angle| -0.2 * angle.cos() - 0.7 * bend(angle))));
        tracks.push(turns(knee.unwrap(), &times, &pitches(&|angle| 1.4 * bend(angle))));
    }
    let rig = Rig::new(nodes).unwrap();
    let made = clip_of(tracks).with_footsteps(&rig).unwrap().with_travel_from_feet(&rig).unwrap();
    let names = Vec::from_iter(made.events().iter().map(Event::name));
    assert_eq!(names, ["footstep.hind.l", "footstep.front.l", "footstep.hind.r", "footstep.front.r"]);
    assert!((0.7..1.3).contains(&made.travel_in(&rig)[2]), "{:?}", made.travel_in(&rig));

    assert_says(
        assert_error(Clip::new("crawl").gait(&chain(5)), ErrorKind::NoFeet, &[Place::Clip("crawl".into())]),
        &["four-legged"],
    );
    assert_error(mannequin::walk().with_duration(601.0).unwrap().gait(&mannequin::rig()), ErrorKind::Limit, &[]);
}

/// Planted toes are told by their height alone: within a fiftieth of a leg of the lowest that they get.
#[test]
#[ignore = "THRONG_TEST_FOLDER names a folder of real files"]
fn planted_toes_slide_at_most_a_fifth_as_far_in_the_walks_and_runs_of_real_files() {
    let folder = std::path::PathBuf::from(std::env::var("THRONG_TEST_FOLDER").unwrap()).join("characters");
    let knight = ("KayKit_Knight.glb", 0.37, ["toes.l", "toes.r"], &["Walking_*", "Running_*"][..]);
    let library = (
        "Quaternius_UAL/AnimationLibrary_Godot_Standard.gltf",
        0.83,
        ["DEF-toe.L", "DEF-toe.R"],
        &["Walk_*", "Jog_*", "Sprint_*"][..],
    );
    for (file, leg, toes, patterns) in [knight, library] {
        let asset = import::open(folder.join(file)).unwrap();
        let slide = |clip: &Clip| {
            let scene = Scene::new(asset.rig(), &[clip.clone().with_in_place(InPlace::None)], &[]);
            let instances =
                Vec::from_iter((0..=100).map(|step| Instance::new(RIG, CLIP, clip.duration() * step as f32 / 100.0)));
            let poses = scene.sample(&instances, &[Output::Model]);
            let of_toes = |name| {
                let node = asset.rig().find(name).unwrap();
                let path = Vec::from_iter((0..=100).map(|step| Vec3::from(poses.model(step)[node].map(|row| row[3]))));
                let ground = path.iter().map(|at| at.y).fold(f32::MAX, f32::min) + 0.02 * leg;
                let planted = path.windows(2).filter(|pair| pair[0].y.max(pair[1].y) < ground);
                planted.map(|pair| (pair[1] - pair[0]).with_y(0.0).length()).sum::<f32>()
            };
            toes.map(of_toes).iter().sum::<f32>()
        };
        for index in patterns.iter().flat_map(|pattern| asset.find_clips(pattern).unwrap()) {
            let clip = &asset.clips()[index];
            let share = slide(&clip.with_travel_from_feet(asset.rig()).unwrap()) / slide(clip);
            assert!(share <= 0.2, "{}: {share}", clip.name());
        }
    }
}
