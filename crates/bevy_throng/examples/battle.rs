//! Two armies charge, fight and are replaced: a state machine, root motion, events, sockets and tints.
//! The machine is in the document that `support` has.
//!
//! `cargo run --release --example battle`

mod support;

use std::f32::consts::{FRAC_PI_2, PI};

use bevy::prelude::*;
use bevy_throng::prelude::*;

const FILES: usize = 40;
const RANKS: usize = 12;
const SPACING: f32 = 1.3;
/// How far from the middle of the field a soldier can reach the other side's.
const REACH: f32 = 0.6;
const RUNNING_SPEED: f32 = 3.0;
const COLOURS: [Color; 2] = [Color::srgb(1.0, 0.2, 0.15), Color::srgb(0.15, 0.4, 1.0)];

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, ThrongPlugin::default(), support::mannequin_files))
        .add_systems(Startup, (set_the_scene, muster))
        .add_systems(Update, (advance, fall, settle))
        .add_observer(raise_dust)
        .add_observer(land_blow)
        .run()
}

#[derive(Resource)]
struct Stores {
    mannequin: Handle<CrowdModel>,
    sword: (Mesh3d, MeshMaterial3d<StandardMaterial>),
    dust: (Mesh3d, MeshMaterial3d<StandardMaterial>),
}

/// Each file of one army faces the same file of the other. Rank 0 is the front.
#[derive(Component, Clone, Copy)]
struct Soldier {
    army: usize,
    file: usize,
    rank: usize,
}

/// Seconds since it was struck.
#[derive(Component)]
struct Fallen(f32);

#[derive(Component)]
struct Dust;

/// The direction along Z that an army's camp lies in.
fn homewards(army: usize) -> f32 {
    [-1.0, 1.0][army]
}

/// A number from 0 to 1 that looks random.
fn scatter(seed: usize) -> f32 {
    (seed as f32 * 0.618_034).fract()
}

fn muster(
    mut commands: Commands,
    assets: Res<AssetServer>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let stores = Stores {
        mannequin: assets.load("embedded://mannequin.crowd.json"),
        sword: (Mesh3d(meshes.add(Cuboid::new(0.02, 0.06, 0.8))), MeshMaterial3d(materials.add(Color::WHITE))),
        dust: (Mesh3d(meshes.add(Sphere::new(0.12))), MeshMaterial3d(materials.add(Color::srgb(0.7, 0.65, 0.5)))),
    };
    for army in 0..2 {
        for index in 0..FILES * RANKS {
            recruit(&mut commands, &stores, Soldier { army, file: index % FILES, rank: index / FILES });
        }
    }
    commands.insert_resource(stores);
}

fn recruit(commands: &mut Commands, stores: &Stores, soldier: Soldier) {
    let Soldier { army, file, rank } = soldier;
    let luck = scatter(file * 7 + rank * 13 + army * 3);
    let depth = 6.0 + rank as f32 * 1.5 * SPACING + luck;
    let place = Transform::from_xyz(file as f32 * SPACING, 0.0, homewards(army) * depth);
    commands
        .spawn((
            soldier,
            CrowdMember(stores.mannequin.clone()),
            Animator::play(Motion::named_machine("soldier")).phase(luck),
            ApplyRootMotion,
            Tint(COLOURS[army]),
            place.with_rotation(Quat::from_rotation_y(army as f32 * PI)),
        ))
        .with_child((Socket::new("hand.r").with_offset(Transform::from_xyz(0.0, -0.06, 0.3)), stores.sword.clone()));
}

/// The machine is told how fast to go, and when to fight. Root motion does the moving.
fn advance(mut soldiers: Query<(&Soldier, &Transform, &mut Animator), Without<Fallen>>) {
    for (soldier, place, mut animator) in &mut soldiers {
        let to_go = place.translation.z * homewards(soldier.army) - REACH - soldier.rank as f32 * SPACING;
        animator.set_parameter("speed", (2.0 * to_go).clamp(0.0, RUNNING_SPEED));
        animator.set_parameter("engaged", f32::from(soldier.rank == 0 && to_go < 0.3));
    }
}

/// Fells the front soldier of the file opposite. The rest move up, and a recruit joins at the back.
fn land_blow(
    event: On<ClipEvent>,
    mut commands: Commands,
    stores: Res<Stores>,
    mut soldiers: Query<(Entity, &mut Soldier, &Transform, &mut Animator), Without<Fallen>>,
) {
    let (true, Ok((_, &Soldier { army, file, .. }, ..))) = (event.is("hit"), soldiers.get(event.entity)) else {
        return;
    };
    let is_opposite = |other: &Soldier| other.army != army && other.file == file;
    let is_in_reach = |place: &Transform| place.translation.z.abs() < 2.0 * REACH;
    if !soldiers.iter().any(|(_, other, place, _)| is_opposite(other) && other.rank == 0 && is_in_reach(place)) {
        return;
    }
    for (entity, mut other, _, mut animator) in soldiers.iter_mut().filter(|(_, other, ..)| is_opposite(other)) {
        if other.rank == 0 {
            animator.trigger("felled");
            commands.entity(entity).insert(Fallen(0.0));
        } else {
            other.rank -= 1;
        }
    }
    recruit(&mut commands, &stores, Soldier { army: 1 - army, file, rank: RANKS - 1 });
}

/// The mannequin has no clip for it, so the fallen simply tip over backwards.
fn fall(mut commands: Commands, time: Res<Time>, mut fallen: Query<(Entity, &Soldier, &mut Fallen, &mut Transform)>) {
    for (entity, soldier, mut fallen, mut place) in &mut fallen {
        fallen.0 += time.delta_secs();
        let tilt = (4.0 * fallen.0 * fallen.0).min(1.0) * -FRAC_PI_2;
        place.rotation = Quat::from_rotation_y(soldier.army as f32 * PI) * Quat::from_rotation_x(tilt);
        if fallen.0 > 2.0 {
            commands.entity(entity).despawn();
        }
    }
}

/// A running step leaves dust under the lower foot.
fn raise_dust(
    event: On<ClipEvent>,
    mut commands: Commands,
    stores: Res<Stores>,
    crowds: Crowds,
    places: Query<&Transform>,
) -> Result {
    if event.is("step") && &*event.clip == "run" {
        let (left, right) =
            (crowds.node_transform(event.entity, "foot.l")?, crowds.node_transform(event.entity, "foot.r")?);
        let foot = if left.translation.y < right.translation.y { left } else { right };
        let at = places.get(event.entity)?.transform_point(foot.translation);
        commands.spawn((Dust, stores.dust.clone(), Transform::from_translation(at)));
    }
    Ok(())
}

fn settle(mut commands: Commands, time: Res<Time>, mut dust: Query<(Entity, &mut Transform), With<Dust>>) {
    for (entity, mut place) in &mut dust {
        place.scale -= 2.0 * time.delta_secs();
        if place.scale.x <= 0.0 {
            commands.entity(entity).despawn();
        }
    }
}

fn set_the_scene(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    commands.spawn((Camera3d::default(), Transform::from_xyz(-7.0, 5.0, 3.0).looking_at(vec3(6.0, 0.0, 0.0), Vec3::Y)));
    commands.spawn((
        DirectionalLight { illuminance: 5000.0, shadow_maps_enabled: true, ..default() },
        Transform::default().looking_to(vec3(1.0, -1.5, -0.7), Vec3::Y),
    ));
    commands.spawn((
        Mesh3d(meshes.add(Plane3d::default().mesh().size(500.0, 500.0))),
        MeshMaterial3d(materials.add(Color::srgb(0.35, 0.45, 0.3))),
    ));
}
