//! The same film, shot with Bevy's own `AnimationPlayer` in an app without the plug-in, and with the plug-in.

use bevy::prelude::*;
use bevy_throng::prelude::*;
use image::RgbImage;

use crate::stage::{STEP, skips_gpu};
use crate::studio::{Engine, Mode, Role, Studio, difference, keep, real_characters};

/// Rounding moves an edge across a pixel's centre here and there. Of 256,000 pixels, this many may differ.
const STRAY_PIXELS: usize = 25;
const FILES: [&str; 3] = ["mannequin.glb", "worm.glb", "squire.glb"];
const SHOTS: [(usize, &str); 6] =
    [(4, "start"), (5, "despawned"), (11, "respawned"), (12, "growing"), (13, "grown"), (18, "recast")];

/// Who plays each of the actors, by its number.
type Casting = fn(usize) -> Engine;

fn role(actor: usize) -> Role {
    Role(FILES[actor % 3], actor / 3 % 2 + usize::from(actor.is_multiple_of(3)), 0.04 * actor as f32)
}

/// Some stand still, some slide and some turn. They are of several sizes.
fn place(actor: usize, frame: usize) -> Transform {
    let time = frame as f32 * STEP.as_secs_f32();
    let spot = vec3((actor % 4) as f32 * 1.7 - 2.6, 0.0, (actor / 4 % 2) as f32 * 2.4 - 1.6);
    let standing = Transform::from_translation(spot).with_scale(Vec3::splat(0.9 + 0.1 * (actor % 2) as f32));
    match actor % 4 {
        1 => standing.with_translation(spot + Vec3::X * time),
        3 => standing.with_rotation(Quat::from_rotation_y(2.0 * time)),
        _ => standing,
    }
}

/// Returns a picture for each of `SHOTS`. The plug-in's actors are `late` by so many seconds.
fn film(studio: &mut Studio, casting: Casting, late: f32) -> Vec<RgbImage> {
    let enter = |studio: &mut Studio, actor: usize, frame: usize| {
        let Role(file, clip, start) = role(actor);
        let start = if casting(actor) == Engine::Throng { start + late } else { start };
        (actor, studio.enter(casting(actor), Role(file, clip, start), place(actor, frame)))
    };
    let mut cast: Vec<_> = (0..8).map(|actor| enter(studio, actor, 0)).collect();
    let (mut extras, mut exposures) = (Vec::new(), Vec::new());
    for frame in 0..=18 {
        match frame {
            5 => {
                cast.drain(..3).for_each(|(_, entity)| _ = studio.stage.world().despawn(entity));
                studio.stage.world().entity_mut(cast[0].1).insert(Visibility::Hidden);
            }
            7 => {
                // They take the slots that were freed, with other models and clips than those who left.
                cast.extend((8..11).map(|actor| enter(studio, actor, frame)));
                studio.stage.world().entity_mut(cast[0].1).insert(Visibility::Inherited);
            }
            // Under the ground: enough to outgrow two crowds, and Bevy's own share of the buffers.
            12 if casting(0) == Engine::Throng => {
                let buried = Transform::from_xyz(0.0, -0.1, 0.0).with_scale(Vec3::splat(0.001));
                extras.extend((0..600).map(|extra| studio.enter(Engine::Throng, role(extra % 2), buried)));
                extras.extend((0..8).map(|_| studio.enter(casting(1), role(0), buried)));
            }
            14 => {
                for (index, successor) in [(0, 19), (1, 12)] {
                    let entity = cast[index].1;
                    if studio.stage.world().get::<CrowdMember>(entity).is_some() {
                        let recast = (CrowdMember(studio.model(role(successor).0)), studio.animator(role(successor)));
                        studio.stage.world().entity_mut(entity).insert(recast);
                        cast[index].0 = successor;
                    } else {
                        studio.stage.world().despawn(entity);
                        cast[index] = enter(studio, successor, frame);
                    }
                }
            }
            _ => {}
        }
        for &(actor, entity) in &cast {
            studio.stage.world().get_mut::<Transform>(entity).unwrap().set_if_neq(place(actor, frame));
        }
        if SHOTS.iter().any(|&(at, _)| at == frame) {
            exposures.push(studio.expose());
        }
        studio.stage.frames(1);
    }
    let pictures = exposures.into_iter().map(|exposure| studio.develop(exposure)).collect();
    studio.clear(cast.into_iter().map(|(_, entity)| entity).chain(extras));
    pictures
}

fn matches_bevy(mode: Mode) {
    if skips_gpu() {
        return;
    }
    let mut plain = Studio::with(mode, |plugins| plugins);
    plain.rehearse(Engine::Bevy, &FILES);
    let expected = film(&mut plain, |_| Engine::Bevy, 0.0);
    drop(plain);

    let mut studio = Studio::new(mode);
    let differences = |studio: &mut Studio, name: &str, casting: Casting, late: f32| {
        let pictures = film(studio, casting, late);
        let shots = SHOTS.iter().zip(&expected).zip(&pictures).map(|(((_, shot), expected), picture)| {
            keep(&format!("{mode:?}-{shot}-bevy"), expected);
            keep(&format!("{mode:?}-{shot}-{name}"), picture);
            difference(expected, picture)
        });
        let shots: Vec<_> = shots.collect();
        println!("{mode:?}, {name}: {shots:?} pixels differ");
        shots
    };
    // Bevy treats its buffers in another way until it has had a skin of its own, so the plug-in goes first.
    studio.rehearse(Engine::Throng, &FILES);
    let alone = differences(&mut studio, "alone", |_| Engine::Throng, 0.0);
    let control = differences(&mut studio, "control", |_| Engine::Throng, STEP.as_secs_f32());
    studio.rehearse(Engine::Bevy, &FILES);
    let mixed = differences(&mut studio, "mixed", |actor| [Engine::Throng, Engine::Bevy][actor % 2], 0.0);

    assert!(alone.iter().chain(&mixed).all(|&pixels| pixels <= STRAY_PIXELS), "alone {alone:?}, mixed {mixed:?}");
    assert!(control.iter().all(|&pixels| pixels > 20 * STRAY_PIXELS), "being a frame late goes unseen: {control:?}");
}

#[test]
fn forward_rendering_matches_bevys_own() {
    matches_bevy(Mode::Forward);
}

#[test]
fn deferred_rendering_with_gpu_culling_matches_bevys_own() {
    matches_bevy(Mode::Deferred);
}

#[test]
fn motion_vectors_match_bevys_own() {
    matches_bevy(Mode::MotionVectors);
}

/// Each is shown in up to eight of its clips.
#[test]
#[ignore = "it needs files of your own"]
fn real_characters_match_bevys_own() {
    let shoot = |mut studio: Studio, engine: Engine| -> Vec<_> {
        let shoot_one = |path: std::path::PathBuf| {
            let file = studio.import(&path);
            let asset = throng::import::open(&path).unwrap();
            let reach = asset
                .rig()
                .rest_model()
                .iter()
                .map(|node| Vec3::from(node.map(|row| row[3])).length())
                .fold(1.0, f32::max);
            studio.rehearse(engine, &[file]);
            let enter = |actor: usize| {
                let role = Role(file, actor * 5 % asset.clips().len(), 0.03 * actor as f32);
                studio.enter(engine, role, place(actor, 8).with_scale(Vec3::splat(1.2 / reach)))
            };
            let cast: Vec<_> = (0..8).map(enter).collect();
            studio.stage.frames(4);
            let picture = studio.photograph();
            studio.clear(cast);
            keep(&format!("{file}-{engine:?}"), &picture);
            (file, picture)
        };
        real_characters().into_iter().map(shoot_one).collect()
    };
    let expected = shoot(Studio::with(Mode::Forward, |plugins| plugins), Engine::Bevy);
    let pictures = shoot(Studio::new(Mode::Forward), Engine::Throng);
    let differences: Vec<_> =
        expected.iter().zip(&pictures).map(|((file, a), (_, b))| (file, difference(a, b))).collect();
    println!("{differences:?} pixels differ");
    assert!(
        !differences.is_empty() && differences.iter().all(|&(_, pixels)| pixels <= STRAY_PIXELS),
        "{differences:?}"
    );
}
