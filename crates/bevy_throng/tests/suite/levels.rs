//! The meshes of levels of detail.

use bevy::prelude::*;
use bevy_throng::prelude::*;
use serde_json::json;
use throng::Pack;
use throng::import::Loader;
use throng::mesh::MeshLevel;

use crate::models;
use crate::stage::{Stage, skips_gpu};
use crate::studio::{Mode, Studio, difference, keep, real_characters};

fn triangles_by_level(stage: &mut Stage, model: &Handle<CrowdModel>) -> [usize; 4] {
    let member = stage.spawn(model, ());
    [0, 1, 2, 3].map(|level| {
        stage.world().entity_mut(member).insert(Detail::Fixed(level));
        stage.frames(1);
        stage.triangles(member)
    })
}

#[test]
fn each_level_has_fewer_triangles_unless_that_is_turned_off_and_playback_goes_on() {
    let mut stage = Stage::new();
    stage.write("whole.glb", models::mannequin().to_glb());
    let (model, whole) = (stage.load("mannequin.glb"), stage.load_with("whole.glb", |it| it.mesh_levels = false));
    let counts = triangles_by_level(&mut stage, &model);
    assert!(counts.is_sorted_by(|a, b| a > b), "{counts:?}");
    assert_eq!(triangles_by_level(&mut stage, &whole), [counts[0]; 4]);

    let [still, swapped] = [(); 2].map(|()| stage.spawn(&model, (Animator::play("walk"), ApplyRootMotion)));
    for frame in 0..20 {
        stage.world().entity_mut(swapped).insert(Detail::Fixed(frame % 4));
        stage.frames(1);
    }
    assert_eq!(stage.position(still), stage.position(swapped));
    assert_eq!(stage.get::<Transform>(still), stage.get::<Transform>(swapped));
}

#[test]
fn a_packs_own_levels_are_drawn() {
    let mut stage = Stage::new();
    let mut character = Loader::new().with_meshes().read(&models::worm().to_glb()).unwrap().character();
    let mut coarse = character.meshes[0].clone();
    let whole = coarse.triangles.len();
    coarse.triangles.truncate(7);
    character.meshes[0] = character.meshes[0].clone().with_level(MeshLevel::Far, &coarse).unwrap();
    let mut pack = Pack::new();
    pack.add_character(&character.prepare(&default()).unwrap()).unwrap();
    stage.write("worm.throng", pack.to_bytes().unwrap());
    let model = stage.load("worm.throng");
    assert_eq!(triangles_by_level(&mut stage, &model), [whole, whole, 7, 7]);
}

#[test]
fn strips_lines_and_flat_morphed_meshes_have_levels_too() {
    let mut stage = Stage::new();
    let mut squire = models::squire();
    squire.json["meshes"][1]["primitives"][0]["mode"] = json!(5);
    squire.json["meshes"][2]["primitives"][0]["mode"] = json!(1);
    stage.write("modes.glb", squire.to_glb());
    let mut worm = models::worm();
    worm.json["meshes"][0]["primitives"][0]["attributes"].as_object_mut().unwrap().remove("NORMAL");
    stage.write("flat.glb", worm.to_glb());
    for file in ["modes.glb", "flat.glb"] {
        let model = stage.load(file);
        let counts = triangles_by_level(&mut stage, &model);
        assert!(counts[3] < counts[0], "{file}: {counts:?}");
    }
}

fn paused(clip: &str) -> Animator {
    let mut animator = Animator::play(clip.to_owned()).phase(0.1);
    animator.set_paused(true);
    animator
}

#[test]
fn a_morphed_member_is_right_in_the_frame_that_its_level_changes() {
    if skips_gpu() {
        return;
    }
    let mut studio = Studio::new(Mode::Forward);
    let model = studio.stage.load("squire.glb");
    let member =
        studio.stage.spawn(&model, (paused("sway"), Transform::from_scale(Vec3::splat(2.0)), Detail::Fixed(0)));
    studio.stage.frames(8);
    let mut before = studio.photograph();
    for level in [2, 0] {
        studio.stage.world().entity_mut(member).insert(Detail::Fixed(level));
        let [first, later] = [(); 2].map(|()| studio.photograph());
        assert!(difference(&before, &later) > 100 && difference(&first, &later) == 0, "{level}");
        before = later;
    }
}

/// Each level is shown at the size where it starts, beside the whole mesh.
#[test]
#[ignore = "it needs files of your own"]
fn real_characters_keep_their_looks_with_few_entities_and_triangles() {
    let mut studio = Studio::new(Mode::Forward);
    let eye = studio.stage.get::<Transform>(studio.camera);
    let pixels_at_one = studio.stage.get::<Camera>(studio.camera).clip_from_view().y_axis.y * 200.0;
    for path in real_characters() {
        let (file, asset) = (studio.import(&path), Loader::new().with_meshes().open(&path).unwrap());
        let (model, size) = (studio.stage.load(file), asset.character().size().unwrap());
        let empty = studio.photograph();
        for level in [MeshLevel::Mid, MeshLevel::Far, MeshLevel::Distant] {
            let place = Transform::from_translation(eye.translation + eye.forward() * 4.0)
                .with_scale(Vec3::splat(4.0 * level.pixels() / pixels_at_one / size));
            let [(whole, _), (picture, triangles)] = [0, level.rig_level()].map(|level| {
                let extras =
                    (paused(asset.clips()[0].name()), place, Detail::Fixed(level), bevy::light::NotShadowCaster);
                let member = studio.stage.spawn(&model, extras);
                studio.stage.frames(8);
                assert!(studio.stage.parts_of(member).len() <= 2, "{file}");
                let shot = (studio.photograph(), studio.stage.triangles(member));
                studio.clear([member]);
                shot
            });
            keep(&format!("{file}-{level:?}"), &picture);
            let [area, left] = [&whole, &picture].map(|picture| difference(&empty, picture));
            println!("{file} {level:?}: {triangles} triangles cover {left} of {area} pixels");
            let promised_percent = if level == MeshLevel::Distant { 50 } else { 70 };
            assert!(
                100 * left >= promised_percent * area && (level == MeshLevel::Mid || triangles <= 1000),
                "{file} {level:?}"
            );
        }
    }
}
