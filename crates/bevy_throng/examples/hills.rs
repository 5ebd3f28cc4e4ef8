//! 900 mannequins walk over hills with their feet on the ground, and watch a ball. Whoever is near it reaches for it. Space takes the
//! goals away and gives them back.
//!
//! `cargo run --release --example hills`

mod support;

use bevy::input::common_conditions::input_just_pressed;
use bevy::mesh::VertexAttributeValues;
use bevy::prelude::*;
use bevy_throng::prelude::*;

const SIDE: usize = 30;
/// The field wraps round at half of this.
const WIDTH: f32 = 48.0;
const WITHIN_REACH: f32 = 2.5;

#[derive(Component)]
struct Ball;

fn height(at: Vec2) -> f32 {
    0.8 * (0.5 * at.x).sin() * (0.4 * at.y).cos() + 0.05 * (2.3 * at.y).sin()
}

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, ThrongPlugin::default(), support::mannequin_files))
        .insert_resource(Terrain::from_heights(height))
        .add_systems(Startup, (set_the_scene, spawn_crowd).chain())
        .add_systems(Update, (keep_on_the_hills, move_ball, reach, toggle.run_if(input_just_pressed(KeyCode::Space))))
        .run()
}

fn spawn_crowd(mut commands: Commands, assets: Res<AssetServer>, ball: Single<Entity, With<Ball>>) {
    let mannequin = assets.load("embedded://mannequin.glb");
    for index in 0..SIDE * SIDE {
        let place = vec3((index % SIDE) as f32, 0.0, (index / SIDE) as f32) * WIDTH / SIDE as f32;
        commands.spawn((
            CrowdMember(mannequin.clone()),
            Animator::play(if index % 3 == 0 { "idle" } else { "walk" }).phase((index as f32 * 0.618).fract()),
            ApplyRootMotion,
            Transform::from_translation(place).with_rotation(Quat::from_rotation_y(index as f32 * 2.4)),
            (PlantFeet::default(), LookAt::new(*ball)),
        ));
    }
}

fn keep_on_the_hills(mut members: Query<&mut Transform, With<CrowdMember>>) {
    for mut transform in &mut members {
        let at = transform.translation.xz() - (transform.translation.xz() / WIDTH).round() * WIDTH;
        transform.translation = vec3(at.x, height(at), at.y);
    }
}

fn move_ball(mut ball: Single<&mut Transform, With<Ball>>, time: Res<Time>) {
    let at = 4.0 * Vec2::from_angle(0.3 * time.elapsed_secs());
    ball.translation = vec3(at.x, height(at) + 2.2, at.y);
}

fn reach(
    mut commands: Commands,
    members: Query<(Entity, &Transform, Has<Reach>), With<CrowdMember>>,
    ball: Single<(Entity, &Transform), With<Ball>>,
) {
    let (ball, place) = *ball;
    for (member, transform, is_reaching) in &members {
        match (transform.translation.xz().distance(place.translation.xz()) < WITHIN_REACH, is_reaching) {
            (true, false) => _ = commands.entity(member).insert(Reach::new("right hand", ball)),
            (false, true) => _ = commands.entity(member).remove::<Reach>(),
            _ => {}
        }
    }
}

fn toggle(mut members: Query<(&mut PlantFeet, &mut LookAt)>) {
    for (mut feet, mut look) in &mut members {
        feet.weight = 1.0 - feet.weight;
        look.weight = feet.weight;
    }
}

fn set_the_scene(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    commands.spawn((Camera3d::default(), Transform::from_xyz(1.0, 4.0, 11.0).looking_at(Vec3::Y, Vec3::Y)));
    commands.spawn((
        DirectionalLight { illuminance: 4000.0, shadow_maps_enabled: true, ..default() },
        Transform::default().looking_to(vec3(-1.0, -1.0, -0.6), Vec3::Y),
    ));
    commands.spawn((
        Ball,
        Mesh3d(meshes.add(Sphere::new(0.15))),
        MeshMaterial3d(materials.add(Color::srgb(0.9, 0.2, 0.1))),
    ));

    let mut hills = Plane3d::default().mesh().size(WIDTH + 4.0, WIDTH + 4.0).subdivisions(300).build();
    if let Some(VertexAttributeValues::Float32x3(positions)) = hills.attribute_mut(Mesh::ATTRIBUTE_POSITION) {
        positions.iter_mut().for_each(|[x, y, z]| *y = height(vec2(*x, *z)));
    }
    hills.compute_normals();
    commands.spawn((Mesh3d(meshes.add(hills)), MeshMaterial3d(materials.add(Color::srgb(0.35, 0.45, 0.3)))));
}
