//! What is drawn and sampled, where Bevy's own animation has nothing to compare with.

use std::sync::mpsc::channel;

use bevy::pbr::wireframe::{Wireframe, WireframeLineWidth, WireframePlugin, WireframeXray};
use bevy::pbr::{GpuMorphDescriptor, MorphUniforms, SkinUniforms};
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::error_handler::{RenderErrorHandler, RenderErrorPolicy};
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::PollType;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bevy_throng::prelude::*;
use image::RgbImage;
use throng::wgpu_30::wgpu::util::DownloadBuffer;

use crate::models;
use crate::stage::{Stage, Watch, skips_gpu};
use crate::studio::{Engine, Mode, Role, Studio, difference, keep};

const WALK: Role = Role("mannequin.glb", 1, 0.1);
const LARGE: Transform = Transform::from_scale(Vec3::splat(1.8));

fn rehearsed(mode: Mode) -> Studio {
    let mut studio = Studio::new(mode);
    studio.rehearse(Engine::Throng, &["mannequin.glb", "worm.glb"]);
    studio
}

fn hold_time(studio: &mut Studio) {
    studio.stage.world().resource_mut::<Time<Virtual>>().pause();
}

/// Every joint matrix that Bevy's shaders can read.
fn matrices(studio: &Studio) -> Vec<u8> {
    let world = studio.stage.app.sub_app(RenderApp).world();
    let (device, buffer) = (world.resource::<RenderDevice>(), &world.resource::<SkinUniforms>().current_buffer);
    let (sender, receiver) = channel();
    let send = move |read: Result<DownloadBuffer, _>| sender.send(read.unwrap().to_vec()).unwrap();
    DownloadBuffer::read_buffer(device.wgpu_device(), world.resource::<RenderQueue>(), &buffer.slice(..), send);
    device.poll(PollType::wait_indefinitely()).unwrap();
    receiver.recv().unwrap()
}

#[test]
fn hidden_and_culled_members_are_not_sampled() {
    if skips_gpu() {
        return;
    }
    let mut studio = rehearsed(Mode::Forward);
    let hidden = studio.enter(Engine::Throng, WALK, default());
    studio.stage.world().entity_mut(hidden).insert(Visibility::Hidden);
    let behind = studio.enter(Engine::Throng, WALK, Transform::from_xyz(-50.0, 0.0, 200.0));
    studio.enter(Engine::Throng, Role("worm.glb", 0, 0.0), Transform::from_xyz(-50.0, 0.0, 200.0));
    let is_sampling = |studio: &mut Studio| {
        studio.stage.frames(3);
        let before = matrices(studio);
        studio.stage.frames(2);
        matrices(studio) != before
    };
    assert!(!is_sampling(&mut studio));
    studio.stage.world().entity_mut(behind).insert(Transform::IDENTITY);
    assert!(is_sampling(&mut studio));
}

#[test]
fn a_member_out_of_sight_casts_its_shadow_and_leaves_none_behind() {
    if skips_gpu() {
        return;
    }
    let mut studio = rehearsed(Mode::Forward);
    studio.rehearse(Engine::Bevy, &["mannequin.glb"]);
    hold_time(&mut studio);
    // It hangs behind the camera, between the ground and each light in turn.
    let (aloft, light) = (
        LARGE.with_translation(vec3(10.0, 14.0, 10.0)),
        Transform::from_xyz(14.0, 22.0, 14.0).looking_at(Vec3::ZERO, Vec3::Y),
    );
    let bulb = PointLight { intensity: 3e8, range: 40.0, shadow_maps_enabled: true, ..default() };
    let spot = SpotLight { intensity: 3e8, range: 40.0, shadow_maps_enabled: true, ..default() };
    let mut lamp =
        studio.stage.world().query_filtered::<Entity, With<DirectionalLight>>().single(studio.stage.world()).unwrap();
    for kind in ["sun", "bulb", "spot"] {
        if kind != "sun" {
            let world = studio.stage.world();
            world.despawn(lamp);
            lamp = if kind == "bulb" { world.spawn((bulb, light)).id() } else { world.spawn((spot, light)).id() };
        }
        studio.stage.frames(4);
        let empty = studio.photograph();
        let [expected, picture] = [Engine::Bevy, Engine::Throng].map(|engine| {
            let actor = studio.enter(engine, WALK, aloft);
            studio.stage.frames(4);
            let picture = studio.photograph();
            studio.stage.world().entity_mut(actor).insert(Transform::from_xyz(-200.0, -300.0, 200.0));
            assert_eq!(difference(&empty, &studio.photograph()), 0, "{kind}, {engine:?}");
            studio.clear([actor]);
            picture
        });
        keep(kind, &picture);
        assert!(difference(&empty, &picture) > 500 && difference(&expected, &picture) < 10, "{kind}");
    }
}

#[test]
fn a_member_that_returns_or_teleports_has_no_motion_for_a_frame() {
    if skips_gpu() {
        return;
    }
    let mut studio = rehearsed(Mode::MotionVectors);
    let still = studio.photograph();
    let member = studio.enter(Engine::Throng, WALK, LARGE);
    let moving_after = |studio: &mut Studio, change: &dyn Fn(&mut EntityWorldMut)| {
        studio.stage.frames(3);
        change(&mut studio.stage.world().entity_mut(member));
        difference(&still, &studio.photograph())
    };
    assert!(moving_after(&mut studio, &|_| {}) > 1000);
    studio.stage.world().entity_mut(member).insert(Visibility::Hidden);
    assert_eq!(moving_after(&mut studio, &|member| _ = member.insert(Visibility::Inherited)), 0);
    let teleport = |member: &mut EntityWorldMut| {
        member.insert(LARGE.with_translation(Vec3::NEG_X)).get_mut::<Animator>().unwrap().forget_previous_pose();
    };
    assert_eq!(moving_after(&mut studio, &teleport), 0);
    assert!(moving_after(&mut studio, &|_| {}) > 1000);
}

#[test]
fn levels_go_by_distance_and_leave_no_vertex_behind() {
    if skips_gpu() {
        return;
    }
    let mut studio = rehearsed(Mode::Forward);
    let (empty, mannequin) = (studio.photograph(), studio.model("mannequin.glb"));
    let eye = studio.stage.get::<Transform>(studio.camera);
    // The mannequin is 1.8 m, which this camera sees as 870 pixels at 1 m.
    for (detail, distances) in
        [(Detail::BySize, [10.0, 20.0, 50.0, 100.0]), (Detail::ByDistance([3.0, 5.0, 7.0]), [2.0, 4.0, 6.0, 8.0])]
    {
        let members = distances.map(|far| {
            studio.stage.spawn(&mannequin, (detail, Transform::from_translation(eye.translation + eye.forward() * far)))
        });
        studio.stage.frames(1);
        assert_eq!(studio.stage.ask(move |crowds| members.map(|member| crowds.level(member).unwrap())), [0, 1, 2, 3]);
        studio.clear(members);
    }

    // It moves as its level changes, so a vertex on a joint that is no longer sampled would stretch across the picture.
    hold_time(&mut studio);
    studio.stage.write("whole.glb", models::mannequin().to_glb());
    let with_whole_meshes = studio.stage.load_with("whole.glb", |settings| settings.mesh_levels = false);
    let [joints_alone, with_meshes] = [with_whole_meshes, mannequin].map(|model| {
        let animator = studio.animator(Role("mannequin.glb", 2, 0.1));
        let member = studio.stage.spawn(&model, animator);
        let pictures = [0, 1, 2, 3, 0].map(|level| {
            studio.stage.world().entity_mut(member).insert((Detail::Fixed(0), LARGE.with_translation(Vec3::X * 3.0)));
            studio.stage.frames(2);
            studio.stage.world().entity_mut(member).insert((Detail::Fixed(level), LARGE));
            studio.photograph()
        });
        studio.clear([member]);
        pictures
    });
    let [whole, levels @ ..] = &joints_alone;
    let (area, errors) = (difference(&empty, whole), levels.each_ref().map(|picture| difference(whole, picture)));
    assert!(0 < errors[0] && errors[..3].is_sorted() && errors[2] < area / 2 && errors[3] == 0, "{errors:?} of {area}");
    // A level's mesh is made for a few pixels, and is not like the whole one at this size. But it covers no more.
    for (level, picture) in with_meshes.iter().enumerate() {
        keep(&format!("level-{level}"), picture);
        assert!((area / 4..area + area / 10).contains(&difference(&empty, picture)), "{level}");
    }
}

#[test]
fn a_morphed_member_is_right_in_its_first_frame_and_after_the_device_is_lost() {
    if skips_gpu() {
        return;
    }
    let mut studio = Studio::new(Mode::Forward);
    studio.rehearse(Engine::Throng, &["squire.glb"]);
    hold_time(&mut studio);
    let empty = studio.photograph();
    studio.enter(Engine::Throng, Role("squire.glb", 0, 0.1), LARGE);
    let first = studio.photograph();
    assert!(difference(&first, &studio.photograph()) == 0 && difference(&first, &empty) > 1000);

    studio.stage.world().insert_resource(RenderErrorHandler(|_, _, _| RenderErrorPolicy::Recover(default())));
    let made = |stage: &mut Stage| stage.world().resource_ref::<RenderDevice>().last_changed();
    let (lost, first_made) =
        (studio.stage.world().resource::<RenderDevice>().wgpu_device().clone(), made(&mut studio.stage));
    // Bevy panics if a buffer that it is reading back goes with the device.
    lost.poll(PollType::wait_indefinitely()).unwrap();
    lost.destroy();
    _ = lost.poll(PollType::wait_indefinitely());
    studio.stage.until("there is a new device", |stage| made(stage) != first_made);
    studio.stage.frames(8);
    studio.stage.take_log();
    assert_eq!(difference(&first, &studio.photograph()), 0);
}

#[test]
fn a_mask_that_is_first_used_in_play_reaches_the_gpu() {
    if skips_gpu() {
        return;
    }
    let mut studio = rehearsed(Mode::Forward);
    hold_time(&mut studio);
    let mut held_at = |clip, overlay: Option<Overlay>| -> RgbImage {
        let member = studio.enter(Engine::Throng, Role("worm.glb", clip, 0.25), LARGE);
        studio.stage.frames(3);
        if let Some(overlay) = overlay {
            studio.stage.animator(member).set_overlay(0, overlay, Fade::NONE);
        }
        let picture = studio.photograph();
        studio.clear([member]);
        picture
    };
    let (sway, nod) = (held_at(0, None), held_at(1, None));
    let overridden = held_at(0, Some(Overlay::masked(Play::new("nod").range(0.25..=1.0), "body")));
    assert!(difference(&nod, &overridden) == 0 && difference(&nod, &sway) > 1000);
}

#[test]
fn a_reloaded_model_is_drawn_with_pipelined_rendering() {
    if skips_gpu() {
        return;
    }
    let mut studio = Studio::watching(Watch::Files, Mode::Forward, |plugins| {
        plugins.enable::<PipelinedRenderingPlugin>().add(ThrongPlugin::default())
    });
    studio.rehearse(Engine::Throng, &["worm.glb", "squire.glb"]);
    hold_time(&mut studio);
    let squire = studio.enter(Engine::Throng, Role("squire.glb", 0, 0.2), LARGE);
    studio.stage.frames(4);
    let expected = studio.photograph();
    studio.clear([squire]);

    let member = studio.enter(Engine::Throng, Role("worm.glb", 0, 0.2), LARGE);
    studio.stage.frames(4);
    assert!(difference(&expected, &studio.photograph()) > 1000);
    studio.stage.write("worm.glb", models::squire().to_glb());
    studio.stage.until("it has the squire's parts", |stage| stage.parts_of(member).len() == 4);
    studio.stage.frames(4);
    assert_eq!(difference(&expected, &studio.photograph()), 0);
}

#[test]
fn other_materials_and_draw_commands_draw_members() {
    if skips_gpu() {
        return;
    }
    let mut studio =
        Studio::with(Mode::Forward, |plugins| plugins.add(ThrongPlugin::default()).add(WireframePlugin::default()));
    studio.rehearse(Engine::Throng, &["worm.glb"]);
    hold_time(&mut studio);
    let (empty, member) = (studio.photograph(), studio.enter(Engine::Throng, Role("worm.glb", 0, 0.2), LARGE));
    studio.stage.frames(1);
    let part = studio.stage.parts_of(member)[0];
    let mut after = |entity: Entity, change: &dyn Fn(&mut EntityWorldMut)| {
        change(&mut studio.stage.world().entity_mut(entity));
        studio.stage.frames(5);
        studio.photograph()
    };
    let plain = after(member, &|_| {});
    assert_eq!(difference(&plain, &after(member, &|it| _ = it.insert(MarkAsSkinned))), 0);
    assert_eq!(difference(&plain, &after(member, &|it| _ = it.remove::<MarkAsSkinned>())), 0);

    // Each changes the look, and covers about the same pixels.
    let area = difference(&empty, &plain);
    let check = |name: &str, picture: RgbImage| {
        keep(name, &picture);
        assert!(
            difference(&plain, &picture) > area / 20 && difference(&empty, &picture).abs_diff(area) < area / 2,
            "{name}"
        );
    };
    // Bevy's wireframe is not morphed, so most of it lies inside the worm.
    check("wireframe", after(member, &|it| _ = it.insert((Wireframe, WireframeXray(true)))));
    check("marked wireframe", after(member, &|it| _ = it.insert(MarkAsSkinned)));
    check("wide wireframe", after(part, &|it| _ = it.insert(WireframeLineWidth { width: 3.0 })));
    let base = StandardMaterial::from(Color::srgba(0.9, 0.1, 0.1, 0.8));
    for (name, material) in [
        ("blended", base.clone()),
        ("masked", StandardMaterial { alpha_mode: AlphaMode::Mask(0.5), ..base.clone() }),
        ("transmissive", StandardMaterial { alpha_mode: AlphaMode::Opaque, specular_transmission: 0.5, ..base }),
    ] {
        let restyle = |part: &mut EntityWorldMut| {
            let handle = part.world_scope(|world| world.add_asset::<StandardMaterial>(material.clone()));
            part.remove::<Wireframe>().insert(MeshMaterial3d(handle));
        };
        check(name, after(part, &restyle));
    }
}

#[test]
fn a_tint_looks_as_a_material_of_that_colour_does_and_needs_none() {
    if skips_gpu() {
        return;
    }
    for mode in [Mode::Forward, Mode::Deferred] {
        let mut studio = Studio::new(mode);
        studio.rehearse(Engine::Throng, &["squire.glb"]);
        hold_time(&mut studio);
        let places = [-2.0, 0.0, 2.0].map(|x| Transform::from_xyz(x, 0.0, 0.0));
        let cast = places.map(|place| studio.enter(Engine::Throng, Role("squire.glb", 0, 0.2), place));
        studio.stage.frames(3);
        let plain = studio.photograph();

        let (red, flash) = (LinearRgba::rgb(1.0, 0.1, 0.1), LinearRgba::rgb(0.5, 3.0, 3.0));
        let (parts, materials) = (
            cast.map(|member| studio.stage.parts_of(member)),
            studio.stage.world().resource::<Assets<StandardMaterial>>().len(),
        );
        let tints = [(cast[0], red), (cast[1], flash), (parts[1][0], red)];
        tints
            .iter()
            .for_each(|&(entity, colour)| _ = studio.stage.world().entity_mut(entity).insert(Tint(colour.into())));
        let tinted = studio.photograph();
        keep(&format!("tinted-{mode:?}"), &tinted);
        assert_eq!(studio.stage.world().resource::<Assets<StandardMaterial>>().len(), materials);
        tints.iter().for_each(|&(entity, _)| _ = studio.stage.world().entity_mut(entity).remove::<Tint>());
        assert_eq!(difference(&plain, &studio.photograph()), 0);

        let of_parts = parts[0].iter().map(|&part| (part, red)).chain(parts[1].iter().map(|&part| (part, flash)));
        for (part, colour) in of_parts.chain([(parts[1][0], red)]) {
            let own = studio.stage.get::<MeshMaterial3d<StandardMaterial>>(part);
            let world = studio.stage.world();
            let mut material = world.resource::<Assets<StandardMaterial>>().get(&own).unwrap().clone();
            material.base_color =
                LinearRgba::from_vec4(material.base_color.to_linear().to_vec4() * colour.to_vec4()).into();
            let material = world.add_asset::<StandardMaterial>(material);
            world.entity_mut(part).insert(MeshMaterial3d(material));
        }
        studio.stage.frames(3);
        assert!(difference(&tinted, &plain) > 1000 && difference(&tinted, &studio.photograph()) == 0, "{mode:?}");
    }
}

#[test]
fn a_new_morphed_member_has_a_past_and_no_motion_and_disturbs_nobody_elses() {
    if skips_gpu() {
        return;
    }
    let mut studio = Studio::new(Mode::MotionVectors);
    studio.rehearse(Engine::Throng, &["squire.glb"]);
    hold_time(&mut studio);
    let still = studio.photograph();
    // The last are more than Bevy's buffer has had room for.
    for (count, x) in [(1, -2.0), (1, 0.0), (20, 2.0)] {
        for _ in 0..count {
            studio.enter(Engine::Throng, Role("squire.glb", 0, 0.1), LARGE.with_translation(Vec3::X * x));
        }
        let exposure = studio.expose();
        studio.stage.frames(1);
        let morphs = studio.stage.app.sub_app(RenderApp).world().resource::<MorphUniforms>();
        let is_within = |it: &GpuMorphDescriptor| {
            u64::from(it.prev_weights_offset) + u64::from(it.weight_count) <= morphs.prev_buffer.capacity() as u64
        };
        assert!(morphs.descriptors_buffer.as_ref().unwrap().values().iter().all(is_within));
        assert_eq!(difference(&still, &studio.develop(exposure)), 0, "{count}");
    }
}
