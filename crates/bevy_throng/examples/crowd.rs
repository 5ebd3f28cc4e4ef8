//! A first crowd: 2,500 mannequins, each at its own point in its own clip. Space makes them all wave.
//!
//! `cargo run --release --example crowd`

mod support;

use std::time::Duration;

use bevy::input::common_conditions::input_just_pressed;
use bevy::prelude::*;
use bevy_throng::prelude::*;

const SIDE: usize = 50;
const CLIPS: [&str; 3] = ["idle", "walk", "run"];

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, ThrongPlugin::default(), support::mannequin_files))
        .add_systems(Startup, (set_the_scene, spawn_crowd))
        .add_systems(Update, wave.run_if(input_just_pressed(KeyCode::Space)))
        .run()
}

fn spawn_crowd(mut commands: Commands, assets: Res<AssetServer>) {
    let mannequin = assets.load("embedded://mannequin.glb");
    for index in 0..SIDE * SIDE {
        commands.spawn((
            CrowdMember(mannequin.clone()),
            Animator::play(CLIPS[index % CLIPS.len()]).phase((index as f32 * 0.618).fract()),
            PlayInPlace,
            Transform::from_xyz((index % SIDE) as f32 * -1.2, 0.0, (index / SIDE) as f32 * -1.2),
        ));
    }
}

/// Only the right arm waves, so whoever was walking walks on.
fn wave(mut animators: Query<&mut Animator>) {
    const FADE: Duration = Duration::from_millis(200);
    for mut animator in &mut animators {
        animator.set_overlay(0, Overlay::masked("wave", "shoulder.r").one_shot(FADE), FADE);
    }
}

fn set_the_scene(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    commands
        .spawn((Camera3d::default(), Transform::from_xyz(-2.0, 4.5, 6.0).looking_at(vec3(-9.0, 0.0, -7.0), Vec3::Y)));
    commands.spawn((
        DirectionalLight { illuminance: 4000.0, shadow_maps_enabled: true, ..default() },
        Transform::default().looking_to(vec3(-1.0, -1.5, -1.0), Vec3::Y),
    ));
    commands.spawn((
        Mesh3d(meshes.add(Plane3d::default().mesh().size(500.0, 500.0))),
        MeshMaterial3d(materials.add(Color::srgb(0.35, 0.45, 0.3))),
    ));
}
