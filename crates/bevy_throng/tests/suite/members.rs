//! Members' entities: their parts, bounds and levels of detail.

use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::RenderLayers;
use bevy::light::NotShadowCaster;
use bevy::mesh::skinning::SkinnedMesh;
use bevy::prelude::*;
use bevy_throng::prelude::*;

use crate::stage::Stage;

fn entity_count(stage: &mut Stage) -> usize {
    stage.world().query::<&GlobalTransform>().iter(stage.app.world()).count()
}

#[test]
fn a_member_has_an_entity_per_material_and_none_for_joints() {
    let mut stage = Stage::new();
    let (worm, squire) = (stage.load("worm.glb"), stage.load("squire.glb"));
    let member = stage.spawn(&worm, ());
    stage.frames(1);
    assert_eq!((stage.parts_of(member).len(), entity_count(&mut stage)), (1, 2));

    stage.world().get_mut::<CrowdMember>(member).unwrap().0 = squire;
    stage.frames(1);
    assert_eq!(stage.part_names(member), ["body", "hat", "pack", "shield"]);
    assert_eq!(entity_count(&mut stage), 5);

    stage.world().entity_mut(member).remove::<CrowdMember>();
    stage.frames(1);
    assert_eq!(entity_count(&mut stage), 1);
    assert!(stage.ask(move |crowds| crowds.clip(member).unwrap_err().is_not_playing()));
}

#[test]
fn a_clone_is_a_member_of_its_own() {
    let mut stage = Stage::new();
    for (file, parts) in [("worm.glb", 1), ("squire.glb", 4)] {
        let model = stage.load(file);
        let member = stage.spawn(&model, Animator::play("nod"));
        stage.frames(4);
        let clone =
            stage.world().entity_mut(member).clone_and_spawn_with_opt_out(|cloner| _ = cloner.linked_cloning(true));
        stage.frames(4);
        assert_eq!(
            [member, clone].map(|it| (stage.parts_of(it).len(), stage.position(it).1)),
            [(parts, 0.25), (parts, 0.125)]
        );
        for entity in [member, clone] {
            stage.world().despawn(entity);
        }
        assert_eq!(entity_count(&mut stage), 0);
    }
}

#[test]
fn a_member_may_go_at_any_moment() {
    let mut stage = Stage::new();
    let squire = stage.load("squire.glb");
    let never_seated = stage.spawn(&squire, ());
    stage.world().despawn(never_seated);
    let unwelcome = |added: On<Add<CrowdPart>>, parts: Query<&CrowdPart>, mut commands: Commands| {
        commands.entity(parts.get(added.entity).unwrap().member()).despawn();
    };
    let observer = stage.world().add_observer(unwelcome).id();
    (0..1000).for_each(|_| _ = stage.spawn(&squire, ApplyRootMotion));
    stage.frames(2);
    assert_eq!(entity_count(&mut stage), 0);

    stage.world().despawn(observer);
    let member = stage.spawn(&squire, Animator::play("nod"));
    stage.frames(8);
    assert_eq!(stage.position(member), ("nod".into(), 0.25));
}

#[test]
fn parts_follow_their_members_components() {
    let mut stage = Stage::new();
    for file in ["worm.glb", "squire.glb"] {
        let model = stage.load(file);
        let member = stage.spawn(&model, (NotShadowCaster, RenderLayers::layer(2), MarkAsSkinned));
        let check = |stage: &mut Stage, layer: usize, has: bool| {
            stage.frames(1);
            for part in stage.parts_of(member) {
                assert_eq!(stage.get::<RenderLayers>(part), RenderLayers::layer(layer));
                let part = stage.world().entity(part);
                assert_eq!([part.contains::<NotShadowCaster>(), part.contains::<SkinnedMesh>()], [has; 2]);
            }
            assert!(!stage.parts_of(member).is_empty());
        };
        check(&mut stage, 2, true);
        *stage.world().get_mut::<RenderLayers>(member).unwrap() = RenderLayers::layer(5);
        stage.world().entity_mut(member).remove::<(NotShadowCaster, MarkAsSkinned)>();
        check(&mut stage, 5, false);
    }
}

#[test]
fn bounds_hold_every_pose_and_little_more() {
    let mut stage = Stage::new();
    let mannequin = stage.load("mannequin.glb");
    let runner = stage.spawn(&mannequin, Animator::play("run"));
    let waver = stage.spawn(&mannequin, (Animator::play("wave"), PlayInPlace));
    stage.frames(1);
    let bounds = |stage: &mut Stage, member| {
        let part = stage.parts_of(member)[0];
        stage.get::<Aabb>(part)
    };
    for _ in 0..64 {
        for (member, node) in [(runner, "toes.l"), (runner, "head"), (waver, "hand.r")] {
            let at = stage.ask(move |crowds| crowds.node_transform(member, node).unwrap().translation);
            let bounds = bounds(&mut stage, member);
            assert!((Vec3A::from(at) - bounds.center).abs().cmplt(bounds.half_extents).all());
        }
        stage.frames(1);
    }
    // The run covers 2.25 m, unless it is played in place.
    assert!(bounds(&mut stage, runner).max().z > 2.25 && bounds(&mut stage, waver).max().z < 1.25);
    stage.world().entity_mut(runner).insert(PlayInPlace);
    stage.frames(1);
    assert_eq!(bounds(&mut stage, runner), bounds(&mut stage, waver));
}

#[test]
fn parts_boxes_keep_up_with_their_members_in_few_changes_spread_over_the_frames() {
    let mut stage = Stage::new();
    let worm = stage.load("worm.glb");
    let members = Vec::from_iter((0..64).map(|_| stage.spawn(&worm, ())));
    stage.frames(1);
    let parts = Vec::from_iter(members.iter().map(|&member| stage.parts_of(member)[0]));
    let own = stage.get::<Aabb>(parts[0]);
    let move_to = |stage: &mut Stage, place: Transform| {
        let before = Vec::from_iter(parts.iter().map(|&part| stage.get::<GlobalTransform>(part)));
        members.iter().for_each(|&member| _ = stage.world().entity_mut(member).insert(place));
        stage.frames(1);
        for &part in &parts {
            let (to_part, bounds) = (stage.get::<GlobalTransform>(part).affine().inverse(), stage.get::<Aabb>(part));
            for corner in 0..8 {
                let signs = Vec3A::from([1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }));
                let at = (to_part * place.compute_affine()).transform_point3a(own.center + signs * own.half_extents);
                assert!((at - bounds.center).abs().cmple(bounds.half_extents + 1e-4).all());
            }
        }
        parts.iter().zip(before).filter(|&(&part, before)| stage.get::<GlobalTransform>(part) != before).count()
    };
    let stroll = |frame| {
        Transform::from_xyz(0.02 * frame as f32, 0.0, 0.0).with_rotation(Quat::from_rotation_y(0.01 * frame as f32))
    };
    let changes = Vec::from_iter((1..=100).map(|frame| move_to(&mut stage, stroll(frame))));
    assert!(changes[0] == 64 && changes[1..].iter().all(|&count| count <= 16), "{changes:?}");

    move_to(&mut stage, stroll(100).with_translation(Vec3::X * 2.01));
    stage.frames(32);
    let resting = stage.get::<GlobalTransform>(members[0]);
    assert!(parts.iter().all(|&part| stage.get::<GlobalTransform>(part) == resting));

    // Bevy must learn that it is mirrored, or much smaller, even though the old box would hold it.
    assert_eq!(move_to(&mut stage, stroll(100).with_scale(Vec3::splat(0.5))), 64);
    assert_eq!(move_to(&mut stage, stroll(100).with_scale(vec3(-0.5, 0.5, 0.5))), 64);
}

#[test]
fn parts_follow_their_member_whatever_is_done_to_its_children() {
    type Deed = fn(&mut EntityWorldMut);
    let deeds: [Deed; 5] = [
        |member| _ = member.insert(children![Transform::IDENTITY]),
        |member| _ = member.despawn_children(),
        |member| _ = member.despawn_children().with_child(Transform::IDENTITY),
        |member| _ = member.remove::<Children>(),
        |member| {
            let children = member.get::<Children>().unwrap().to_vec();
            member.world_scope(|world| _ = world.spawn(Visibility::Visible).add_children(&children));
        },
    ];
    let mut stage = Stage::new();
    let squire = stage.load("squire.glb");
    for (number, deed) in deeds.into_iter().enumerate() {
        let [kept, hidden, doomed] = [(); 3].map(|()| stage.spawn(&squire, ()));
        stage.frames(1);
        [kept, hidden, doomed].iter().for_each(|&member| deed(&mut stage.world().entity_mut(member)));
        stage.world().entity_mut(hidden).insert(Visibility::Hidden);
        stage.world().despawn(doomed);
        for _ in 0..3 {
            stage.frames(1);
            for (member, count, is_shown) in [(kept, 4, true), (hidden, 4, false), (doomed, 0, false)] {
                let parts = stage.parts_of(member);
                assert_eq!(parts.len(), count, "{number}");
                for part in parts {
                    assert_eq!(stage.get::<ChildOf>(part).parent(), member, "{number}");
                    assert_eq!(
                        stage.get::<ViewVisibility>(part).get() || stage.get::<InheritedVisibility>(part).get(),
                        is_shown,
                        "{number}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_part_that_is_despawned_by_itself_stays_away() {
    let mut stage = Stage::new();
    let (worm, squire) = (stage.load("worm.glb"), stage.load("squire.glb"));
    stage.world().add_observer(|added: On<Add<CrowdPart>>, names: Query<&Name>, mut commands: Commands| {
        if names.get(added.entity).unwrap().as_str() == "body" {
            commands.entity(added.entity).despawn();
        }
    });
    let [bare, member] = [&worm, &squire].map(|model| stage.spawn(model, ()));
    stage.frames(1);
    let hat = stage.parts_of(member).into_iter().find(|&part| stage.get::<CrowdPart>(part).node_name() == "hat");
    stage.world().despawn(hat.unwrap());
    stage.frames(2);
    stage.world().entity_mut(member).despawn_children();
    stage.frames(2);
    assert!(stage.part_names(member) == ["pack", "shield"] && stage.parts_of(bare).is_empty());
}

#[test]
fn parts_are_hidden_by_name_and_come_back_as_their_member_now_is() {
    let mut stage = Stage::new();
    let squire = stage.load("squire.glb");
    let member = stage
        .spawn(&squire, (HiddenParts::new(["sh*", "top"]), RenderLayers::layer(3), Transform::from_xyz(9.0, 0.0, 0.0)));
    stage.frames(1);
    assert_eq!(stage.part_names(member), ["body", "pack"]);
    stage.world().entity_mut(member).insert(HiddenParts::new(["pack", "helmet"]));
    stage.frames(2);
    assert_eq!(stage.part_names(member), ["body", "hat", "shield"]);
    stage.expect_message(&["squire.glb", "no part \"helmet\"", "\"hat\""]);

    stage.world().entity_mut(member).remove::<HiddenParts>();
    stage.frames(1);
    assert_eq!(stage.parts_of(member).len(), 4);
    for part in stage.parts_of(member) {
        assert_eq!(stage.get::<RenderLayers>(part), RenderLayers::layer(3));
        assert_eq!(stage.get::<GlobalTransform>(part).translation().x, 9.0);
    }
}

#[test]
fn a_members_bounds_follow_its_pose_and_the_parts_that_it_has() {
    let mut stage = Stage::new();
    let (mannequin, squire) = (stage.load("mannequin.glb"), stage.load("squire.glb"));
    let [standing, waving] = ["idle", "wave"].map(|clip| stage.spawn(&mannequin, Animator::play(clip)));
    let [whole, hatless] = [&[][..], &["hat"]].map(|names| stage.spawn(&squire, HiddenParts::new(names.to_vec())));
    stage.frames(32);
    let [standing, raised, whole, hatless] =
        stage.ask(move |crowds| [standing, waving, whole, hatless].map(|member| crowds.bounds(member).unwrap()));
    assert!(standing.min().y.abs() < 0.05 && (standing.max().y - 1.8).abs() < 0.05);
    let hand = Vec3A::from(stage.node(waving, "hand.r").translation);
    let holds_hand = |bounds: Aabb| hand.cmpge(bounds.min()).all() && hand.cmple(bounds.max()).all();
    assert!(holds_hand(raised) && !holds_hand(standing));
    assert!((whole.max().y - 1.9).abs() < 1e-4 && (hatless.max().y - 1.6).abs() < 1e-4);
}
