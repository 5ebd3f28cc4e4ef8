//! Cameras and lights that change under a crowd.

use bevy::camera::RenderTarget;
use bevy::camera::visibility::{RenderLayers, VisibilityRange};
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::prelude::*;
use bevy::render::view::NoIndirectDrawing;
use bevy::window::{WindowRef, WindowResolution};
use image::RgbImage;

use crate::stage::skips_gpu;
use crate::studio::{Engine, Mode, Role, Studio, difference};

const WALK: Role = Role("mannequin.glb", 1, 0.1);

fn held_studio() -> Studio {
    let mut studio = Studio::new(Mode::Forward);
    studio.rehearse(Engine::Throng, &["mannequin.glb"]);
    studio.stage.world().resource_mut::<Time<Virtual>>().pause();
    studio
}

fn after(studio: &mut Studio, entity: Entity, change: impl Bundle) -> RgbImage {
    studio.stage.world().entity_mut(entity).insert(change);
    studio.stage.frames(4);
    studio.photograph()
}

#[test]
fn members_that_come_and_go_while_the_window_is_minimised_are_drawn_rightly_afterwards() {
    if skips_gpu() {
        return;
    }
    let mut studio = held_studio();
    let (camera, target) = (studio.camera, RenderTarget::Image(studio.target.clone().into()));
    let model = studio.enter(Engine::Throng, WALK, default());
    let expected = after(&mut studio, camera, ());
    studio.clear([model]);
    let leaver = studio.enter(Engine::Throng, WALK, Transform::from_xyz(2.0, 0.0, 0.0));
    assert!(difference(&expected, &after(&mut studio, camera, ())) > 500);

    let minimised = studio.stage.world().spawn(Window { resolution: WindowResolution::new(0, 0), ..default() }).id();
    let set_target = |studio: &mut Studio, target: RenderTarget| {
        // Bevy takes a target's size again when the projection changes.
        studio.stage.world().entity_mut(camera).insert(target).get_mut::<Projection>().unwrap().set_changed();
        studio.stage.frames(3);
    };
    set_target(&mut studio, RenderTarget::Window(WindowRef::Entity(minimised)));
    assert_eq!(studio.stage.get::<Camera>(camera).physical_target_size(), Some(UVec2::ZERO));
    studio.enter(Engine::Throng, WALK, default());
    studio.clear([leaver]);
    set_target(&mut studio, target);
    assert_eq!(difference(&expected, &studio.photograph()), 0);
}

#[test]
fn members_follow_a_change_of_a_cameras_or_a_lights_layers() {
    if skips_gpu() {
        return;
    }
    let mut studio = held_studio();
    let (camera, world) = (studio.camera, studio.stage.world());
    let sun = world.query_filtered::<Entity, With<DirectionalLight>>().single(world).unwrap();
    let (empty, member) = (studio.photograph(), studio.enter(Engine::Throng, WALK, default()));
    let whole = after(&mut studio, camera, ());
    assert_eq!(difference(&empty, &after(&mut studio, member, RenderLayers::layer(1))), 0);

    let both = RenderLayers::from_layers(&[0, 1]);
    let shadowless = after(&mut studio, camera, both.clone());
    assert!(difference(&empty, &shadowless) > 500 && difference(&whole, &shadowless) > 100);
    assert_eq!(difference(&whole, &after(&mut studio, sun, both)), 0);
    assert_eq!(difference(&shadowless, &after(&mut studio, sun, RenderLayers::layer(0))), 0);
    assert_eq!(difference(&empty, &after(&mut studio, camera, RenderLayers::layer(0))), 0);
}

#[test]
fn a_visibility_range_holds_for_a_camera_that_draws_directly() {
    if skips_gpu() {
        return;
    }
    let mut studio = held_studio();
    let near = studio.enter(Engine::Throng, WALK, Transform::from_xyz(0.0, 0.0, 3.0));
    let range = VisibilityRange::abrupt(0.0, 8.0);
    let expected = after(&mut studio, near, range.clone());
    let far = studio.enter(Engine::Throng, WALK, Transform::from_xyz(-2.0, 0.0, -2.0));
    assert!(difference(&expected, &after(&mut studio, far, ())) > 200);
    assert_eq!(difference(&expected, &after(&mut studio, far, range)), 0);

    // Bevy asks that a camera draws one way for all of its life.
    for is_direct in [true, false] {
        let mut old = studio.stage.world().entity_mut(studio.camera);
        let view = old.take::<(RenderTarget, Transform, Msaa, Tonemapping, DebandDither)>().unwrap();
        old.despawn();
        let mut camera = studio.stage.world().spawn((Camera3d::default(), view));
        if is_direct {
            camera.insert(NoIndirectDrawing);
        }
        studio.camera = camera.id();
        studio.stage.frames(6);
        assert_eq!(difference(&expected, &studio.photograph()), 0, "{is_direct}");
    }
}
