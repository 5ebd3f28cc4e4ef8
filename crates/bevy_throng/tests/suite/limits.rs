//! Devices that cannot draw all members, or any.

use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::settings::{WgpuLimits, WgpuSettings, WgpuSettingsPriority};
use bevy_throng::prelude::*;

use crate::stage::skips_gpu;
use crate::studio::{Engine, Mode, Role, Studio, difference};

const WALK: Role = Role("mannequin.glb", 1, 0.1);

fn on_device(settings: WgpuSettings) -> Studio {
    let renderer =
        RenderPlugin { render_creation: settings.into(), synchronous_pipeline_compilation: true, ..default() };
    Studio::with(Mode::Forward, |plugins| plugins.set(renderer).add(ThrongPlugin::default()))
}

#[test]
fn past_the_binding_limit_those_that_fit_are_drawn_and_it_is_said_once() {
    if skips_gpu() {
        return;
    }
    // Room for about 1,250 mannequins.
    let small = WgpuLimits { max_storage_buffer_binding_size: 4 << 20, ..default() };
    let mut studio = on_device(WgpuSettings { constrained_limits: Some(small), ..default() });
    studio.rehearse(Engine::Throng, &["mannequin.glb", "worm.glb"]);
    studio.stage.world().resource_mut::<Time<Virtual>>().pause();
    let empty = studio.photograph();
    let far_away = |studio: &mut Studio, count| {
        Vec::from_iter((0..count).map(|_| studio.enter(Engine::Throng, WALK, Transform::from_xyz(0.0, 0.0, 500.0))))
    };

    // This many would not fit if their crowd's room were simply doubled.
    let mut cast = far_away(&mut studio, 1100);
    cast.push(studio.enter(Engine::Throng, WALK, default()));
    studio.stage.frames(3);
    let one = studio.photograph();
    assert!(difference(&empty, &one) > 500);
    assert_eq!(studio.stage.take_log(), [""; 0]);

    cast.extend(far_away(&mut studio, 300));
    let left_out = studio.enter(Engine::Throng, WALK, Transform::from_xyz(2.0, 0.0, 0.0));
    studio.stage.frames(3);
    cast.extend(far_away(&mut studio, 1000));
    assert_eq!(difference(&one, &studio.photograph()), 0);
    studio.stage.expect_message(&["mannequin.glb", "members can be drawn", "4 MiB"]);
    assert_eq!(studio.stage.position(left_out).0, "walk");

    // When most have gone, the one that was left out is drawn, and there is room for another model.
    studio.clear(cast);
    studio.stage.world().entity_mut(left_out).insert(Transform::IDENTITY);
    (0..1000)
        .for_each(|_| _ = studio.enter(Engine::Throng, Role("worm.glb", 0, 0.0), Transform::from_xyz(0.0, 0.0, 500.0)));
    studio.stage.frames(3);
    assert_eq!(difference(&one, &studio.photograph()), 0);
}

#[test]
fn without_gpu_preprocessing_members_play_and_it_is_said_once() {
    if skips_gpu() {
        return;
    }
    let webgl2 = WgpuSettings {
        priority: WgpuSettingsPriority::WebGL2,
        limits: WgpuLimits::downlevel_webgl2_defaults(),
        ..default()
    };
    let mut studio = on_device(webgl2);
    studio.rehearse(Engine::Throng, &["mannequin.glb"]);
    let member = studio.enter(Engine::Throng, WALK, default());
    studio.stage.frames(3);
    studio.stage.expect_message(&["cannot be drawn", "GPU preprocessing"]);
    assert!(studio.stage.parts_of(member).is_empty() && studio.stage.position(member).1 > WALK.2);
}
