//! Primitives of one material in one entity, and hiding, dropping and restyling them all the same.

use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use bevy::render::render_resource::AsBindGroup;
use bevy_throng::prelude::*;

use crate::models;
use crate::stage::{Stage, Watch, no_renderer, skips_gpu};
use crate::studio::{Mode, Studio, difference, keep};

const BOX_TRIANGLES: usize = 12;

fn porter(stage: &mut Stage) -> Handle<CrowdModel> {
    stage.write("porter.glb", models::porter().to_glb());
    stage.load("porter.glb")
}

/// The entity that draws a primitive.
fn part_with(stage: &mut Stage, member: Entity, name: &str) -> Entity {
    let parts = stage.parts_of(member);
    parts.into_iter().find(|&part| stage.get::<CrowdPart>(part).node_names().any(|own| own == name)).unwrap()
}

#[test]
fn a_material_is_one_entity_from_which_primitives_come_and_go() {
    let mut stage = Stage::new();
    let model = porter(&mut stage);
    let [member, twin] = [(); 2].map(|()| stage.spawn(&model, ()));
    stage.frames(1);
    assert_eq!(stage.part_names(member), ["body", "box0+box1+box2+box3+box4+box5+box6+box7+sash"]);
    let (merged, all) = (part_with(&mut stage, member, "sash"), stage.triangles(member));
    assert_eq!(stage.get::<CrowdPart>(merged).node_name(), "");

    stage.world().entity_mut(member).insert(HiddenParts::new(["box*"]));
    stage.frames(1);
    assert_eq!(
        (stage.part_names(member), stage.triangles(member)),
        (vec!["body".into(), "sash".into()], all - 8 * BOX_TRIANGLES)
    );
    stage.world().entity_mut(member).insert(HiddenParts::new(["box1", "box2", "box5"]));
    stage.frames(1);
    assert_eq!(stage.part_names(member), ["body", "box0+box3+box4+box6+box7+sash"]);

    stage.world().entity_mut(member).remove::<HiddenParts>();
    stage.frames(1);
    let twins = part_with(&mut stage, twin, "sash");
    assert_eq!(part_with(&mut stage, member, "box5"), merged);
    assert_eq!(stage.get::<Mesh3d>(merged), stage.get::<Mesh3d>(twins));

    // The third box is 0.6 from the worm along -Z, and 0.4 up.
    let ray = Ray3d::new(vec3(0.0, 0.4, -5.0), Dir3::Z);
    let hit = stage.world().run_system_once(move |crowd: CrowdRayCast| crowd.cast_ray(ray, &default())[0]).unwrap();
    let model = stage.world().resource::<Assets<CrowdModel>>().get(&model).unwrap();
    assert!([merged, twins].contains(&hit.part) && model.part_names().nth(hit.primitive).unwrap().0 == "box2");
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Toon {}

impl Material for Toon {}

#[derive(Component)]
struct Marker;

#[test]
fn observers_get_each_primitive_and_what_they_leave_alike_is_merged() {
    let mut stage = Stage::with(Watch::No, |plugins| {
        plugins.set(no_renderer()).add(ThrongPlugin::default()).add(MaterialPlugin::<Toon>::default())
    });
    let [red, blue] = [(); 2].map(|()| MeshMaterial3d::<Toon>(stage.world().add_asset(Toon {})));
    let expected = blue.clone();
    stage.world().add_observer(move |added: On<Add<CrowdPart>>, parts: Query<&CrowdPart>, mut commands: Commands| {
        let mut part = commands.entity(added.entity);
        match parts.get(added.entity).unwrap().node_name() {
            "box0" => part.despawn(),
            "box1" | "box2" => _ = part.insert(Marker),
            "box3" => _ = part.insert(Visibility::Hidden),
            "box4" => _ = part.remove::<MeshMaterial3d<StandardMaterial>>().insert(red.clone()),
            "box5" | "box6" => _ = part.remove::<MeshMaterial3d<StandardMaterial>>().insert(blue.clone()),
            _ => {}
        }
    });
    let model = porter(&mut stage);
    let members = [&[][..], &["box5", "sash"]].map(|hidden| stage.spawn(&model, HiddenParts::new(hidden.to_vec())));
    stage.frames(1);
    stage.world().entity_mut(members[1]).remove::<HiddenParts>();
    stage.frames(2);
    for member in members {
        assert_eq!(stage.part_names(member), ["body", "box1", "box2", "box3", "box4", "box5+box6", "box7+sash"]);
        let part = part_with(&mut stage, member, "box5");
        assert!(stage.get::<MeshMaterial3d<Toon>>(part) == expected);
    }
}

#[test]
fn past_a_number_of_outfits_primitives_stay_apart_until_some_are_no_longer_worn() {
    let mut stage = Stage::new();
    let model = porter(&mut stage);
    let hides = |outfit: usize| (0..8).filter(move |bit| outfit >> bit & 1 == 1).map(|bit| format!("box{bit}"));
    let members = Vec::from_iter((0..200).map(|outfit| stage.spawn(&model, HiddenParts::new(hides(outfit)))));
    stage.frames(2);
    let all = stage.triangles(members[0]);
    for (outfit, &member) in members.iter().enumerate() {
        assert_eq!(stage.triangles(member), all - hides(outfit).count() * BOX_TRIANGLES);
        assert_eq!(stage.parts_of(member).len() == 2, outfit < 128, "{outfit}");
    }

    stage.world().entity_mut(members[0]).insert(HiddenParts::new(["sash"]));
    stage.frames(1);
    assert_eq!(stage.part_names(members[0]), ["body", "box0+box1+box2+box3+box4+box5+box6+box7"]);
    members[1..199].iter().for_each(|&member| _ = stage.world().despawn(member));
    stage.world().entity_mut(members[199]).insert(HiddenParts::new(hides(198)));
    stage.frames(1);
    assert_eq!(stage.parts_of(members[199]).len(), 2);
}

#[test]
fn members_that_trade_outfits_need_no_new_mesh() {
    let mut stage = Stage::new();
    let model = porter(&mut stage);
    let outfit = |number: usize| HiddenParts::new([format!("box{}", number % 2)]);
    let members = [0, 1].map(|number| stage.spawn(&model, outfit(number)));
    stage.frames(1);
    let mut counts = vec![stage.world().resource::<Assets<Mesh>>().len()];
    (0..2).for_each(|number| _ = stage.world().entity_mut(members[number]).insert(outfit(number + 1)));
    stage.frames(1);
    counts.push(stage.world().resource::<Assets<Mesh>>().len());
    // Each box is made alone once, for observers to see.
    let of_boxes = counts[1] - counts[0];
    assert!(of_boxes <= 2 * 3 && stage.parts_of(members[0]).len() == 2, "{counts:?}");
}

#[test]
fn merging_changes_no_picture_even_in_the_frame_of_a_swap() {
    if skips_gpu() {
        return;
    }
    let mut studio = Studio::new(Mode::Forward);
    studio.stage.write("apart.glb", models::porter().to_glb());
    let models = [porter(&mut studio.stage), studio.stage.load_with("apart.glb", |it| it.merge_parts = false)];
    let [merged, apart] = [(&models[0], 2), (&models[1], 10)].map(|(model, parts)| {
        let mut animator = Animator::play("sway").phase(0.2);
        animator.set_paused(true);
        let member = studio.stage.spawn(model, (animator, Transform::from_scale(Vec3::splat(2.0)), Detail::Fixed(0)));
        studio.stage.frames(8);
        assert_eq!(studio.stage.parts_of(member).len(), parts);
        let pictures = [&[][..], &["box0", "box7"], &["sash"]].map(|hidden| {
            studio.stage.world().entity_mut(member).insert(HiddenParts::new(hidden.to_vec()));
            studio.photograph()
        });
        studio.clear([member]);
        pictures
    });
    keep("merged", &merged[0]);
    assert!(difference(&merged[0], &merged[1]) > 200 && difference(&merged[0], &merged[2]) > 200);
    assert_eq!([0, 1, 2].map(|shot| difference(&merged[shot], &apart[shot])), [0; 3]);
}
