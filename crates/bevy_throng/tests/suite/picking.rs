//! Rays and pointers against posed members.

use bevy::camera::NormalizedRenderTarget;
use bevy::camera::visibility::RenderLayers;
use bevy::ecs::system::RunSystemOnce;
use bevy::light::NotShadowCaster;
use bevy::picking::hover::HoverMap;
use bevy::picking::pointer::{Location, PointerId, PointerLocation};
use bevy::prelude::*;
use bevy::window::PrimaryWindow;
use bevy_throng::prelude::*;

use crate::stage::{Stage, skips_gpu};
use crate::studio::{Engine, Mode, Role, Studio, differ, real_characters};

fn ray_through(studio: &Studio, pixel: Vec2) -> Ray3d {
    let (camera, eye) = (studio.stage.get::<Camera>(studio.camera), studio.stage.get::<GlobalTransform>(studio.camera));
    camera.viewport_to_world(&eye, pixel).unwrap()
}

/// Has a member of about this scale play a clip as it moves, and casts a grid of rays over it and a margin around it.
fn rays_hit_what_is_drawn(studio: &mut Studio, role: Role, scale: f32) {
    const GRID: u32 = 24;
    let empty = studio.photograph();
    // It is lifted, so that the ground hides none of it.
    let place =
        Transform::from_xyz(0.0, 0.7, 0.0).with_scale(Vec3::splat(scale)).with_rotation(Quat::from_rotation_y(1.0));
    let member = studio.enter(Engine::Throng, role, place);
    studio.stage.world().entity_mut(member).insert((NotShadowCaster, PlayInPlace));
    for _ in 0..10 {
        studio.stage.world().get_mut::<Transform>(member).unwrap().translation.x += 0.08;
        studio.stage.frames(1);
    }
    studio.stage.animator(member).set_paused(true);
    let picture = studio.photograph();

    let is_drawn = |x, y| differ(picture.get_pixel(x, y), empty.get_pixel(x, y));
    let drawn =
        Vec::from_iter(picture.enumerate_pixels().map(|(x, y, _)| uvec2(x, y)).filter(|at| is_drawn(at.x, at.y)));
    let (least, most) = drawn.iter().fold((UVec2::MAX, UVec2::MIN), |(least, most), &at| (least.min(at), most.max(at)));
    let (least, most) =
        (least.saturating_sub(UVec2::splat(20)), (most + 20).min(UVec2::from(picture.dimensions()) - 1));
    let pixels = Vec::from_iter(
        (0..GRID * GRID).map(|index| least + (most - least) * uvec2(index % GRID, index / GRID) / (GRID - 1)),
    );
    let rays = Vec::from_iter(pixels.iter().map(|pixel| ray_through(studio, pixel.as_vec2() + 0.5)));
    let cast =
        move |crowd: CrowdRayCast| Vec::from_iter(rays.iter().map(|&ray| !crowd.cast_ray(ray, &default()).is_empty()));
    let hits = studio.stage.world().run_system_once(cast).unwrap();

    let (mut on_it, mut hit_on_it, mut furthest) = (0, 0, 0.0f32);
    for (pixel, is_hit) in pixels.into_iter().zip(hits) {
        if is_drawn(pixel.x, pixel.y) {
            on_it += 1;
            hit_on_it += usize::from(is_hit);
        } else if is_hit {
            let distance = drawn.iter().map(|at| at.as_vec2().distance(pixel.as_vec2())).fold(f32::MAX, f32::min);
            furthest = furthest.max(distance);
        }
    }
    println!(
        "{} {}: {hit_on_it} of {on_it} rays hit, and none over {furthest} pixels off",
        role.0,
        studio.stage.position(member).0
    );
    assert!(on_it > 30 && 100 * hit_on_it >= 98 * on_it && furthest <= 3.0);
    studio.clear([member]);
}

#[test]
fn rays_hit_the_pixels_that_are_drawn_and_no_others() {
    if skips_gpu() {
        return;
    }
    let mut studio = Studio::new(Mode::Forward);
    studio.rehearse(Engine::Throng, &["mannequin.glb", "squire.glb"]);
    rays_hit_what_is_drawn(&mut studio, Role("mannequin.glb", 2, 0.1), 1.5);
    rays_hit_what_is_drawn(&mut studio, Role("squire.glb", 0, 0.9), 1.5);
}

#[test]
#[ignore = "it needs files of your own"]
fn real_characters_are_hit_running_lying_and_standing() {
    let mut studio = Studio::new(Mode::Forward);
    for path in real_characters() {
        let (file, asset) = (studio.import(&path), throng::import::open(&path).unwrap());
        studio.rehearse(Engine::Throng, &[file]);
        let height = asset.rig().rest_model().iter().map(|node| node[1][3]).fold(0.0, f32::max);
        for word in ["Run", "Death", "Idle"] {
            if let Some(clip) = asset.clips().iter().position(|clip| clip.name().contains(word)) {
                let near_its_end = (asset.clips()[clip].duration() - 0.35).max(0.0);
                rays_hit_what_is_drawn(&mut studio, Role(file, clip, near_its_end), 1.8 / height);
            }
        }
    }
}

#[test]
fn a_ray_gives_the_nearest_part_and_point_and_bevys_own_rays_pass_through() {
    let mut stage = Stage::new();
    let squire = stage.load("squire.glb");
    let [near, far] =
        [0.0, -3.0].map(|z| stage.spawn(&squire, Transform::from_xyz(10.0, 0.0, z).with_scale(Vec3::splat(2.0))));
    stage.frames(2);
    // The pack is a cube of 0.3, at -0.45 along X and 0.8 up.
    let ray = Ray3d::new(vec3(9.1, 1.6, 5.0), Dir3::NEG_Z);
    let cast = move |crowd: CrowdRayCast, mut bevys: MeshRayCast| {
        let settings = MeshRayCastSettings::default().with_visibility(RayCastVisibility::Visible);
        let is_far = |member| member == far;
        let ways = [default(), settings.clone().never_early_exit(), settings.clone().with_filter(&is_far)];
        (
            ways.map(|way| crowd.cast_ray(ray, &way)),
            bevys.cast_ray(Ray3d::new(vec3(10.0, 1.0, 5.0), Dir3::NEG_Z), &settings).len(),
        )
    };
    let ([nearest, all, filtered], bevys) = stage.world().run_system_once(cast).unwrap();
    let members = |hits: &[CrowdHit]| Vec::from_iter(hits.iter().map(|hit| hit.member));
    assert_eq!([members(&nearest), members(&all), members(&filtered)], [vec![near], vec![near, far], vec![far]]);
    let CrowdHit { part, distance, point, normal, .. } = nearest[0];
    assert!(
        (distance - 4.7).abs() < 1e-4
            && point.abs_diff_eq(vec3(9.1, 1.6, 0.3), 1e-4)
            && normal.abs_diff_eq(Vec3::Z, 1e-4)
    );
    assert_eq!((stage.get::<Name>(part).as_str(), bevys), ("pack", 0));
}

#[test]
fn pointers_hover_over_members_as_pickable_says() {
    if skips_gpu() {
        return;
    }
    let mut studio = Studio::with(Mode::Forward, |plugins| plugins.add(ThrongPlugin::default()).add(MeshPickingPlugin));
    let (worm, eye) = (studio.stage.load("worm.glb"), studio.stage.get::<Transform>(studio.camera));
    let [front, back] = [4.0, 6.0].map(|far| {
        studio.stage.spawn(&worm, Transform::from_translation(eye.translation + eye.forward() * far - Vec3::Y * 0.8))
    });
    let target = NormalizedRenderTarget::Image(studio.target.clone().into());
    // Bevy makes rays only if there is a primary window.
    studio.stage.world().spawn((Window::default(), PrimaryWindow));
    let pointer = PointerId::Touch(7);
    studio.stage.world().spawn((pointer, PointerLocation::new(Location { target, position: vec2(320.0, 200.0) })));
    let hovered = |studio: &mut Studio| {
        studio.stage.frames(3);
        let under = &studio.stage.world().resource::<HoverMap>()[&pointer];
        [front, back].map(|member| under.contains_key(&member))
    };
    assert_eq!(hovered(&mut studio), [true, false]);

    let part = studio.stage.parts_of(front)[0];
    type Change = fn(&mut EntityWorldMut);
    let changes: [(Entity, Change, [bool; 2]); 5] = [
        (front, |it| _ = it.insert(Pickable { should_block_lower: false, is_hoverable: true }), [true, true]),
        (front, |it| _ = it.insert(Pickable::IGNORE), [false, true]),
        (part, |it| _ = it.insert(Pickable::IGNORE), [false, true]),
        (front, |it| _ = it.insert(RenderLayers::layer(1)), [false, true]),
        (front, |it| _ = it.insert(Visibility::Hidden), [false, true]),
    ];
    for (number, (entity, change, expected)) in changes.into_iter().enumerate() {
        change(&mut studio.stage.world().entity_mut(entity));
        assert_eq!(hovered(&mut studio), expected, "{number}");
        studio.stage.world().entity_mut(entity).remove::<(Pickable, RenderLayers)>().insert(Visibility::Inherited);
    }

    studio.stage.world().resource_mut::<MeshPickingSettings>().require_markers = true;
    studio.stage.world().entity_mut(back).insert(Pickable::default());
    assert_eq!(hovered(&mut studio), [false, false]);
    studio.stage.world().entity_mut(studio.camera).insert(MeshPickingCamera);
    assert_eq!(hovered(&mut studio), [false, true]);
}
