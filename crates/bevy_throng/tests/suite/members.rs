//! Members' entities: their parts, bounds and levels of detail.

use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::RenderLayers;
use bevy::light::NotShadowCaster;
use bevy::mesh::skinning::SkinnedMesh;
use bevy::prelude::*;
use bevy_throng::prelude::*;

use crate::stage::Stage;

fn entity_count(stage: &mut Stage) -> usize {
    stage.world().query::<&Transform>().iter(stage.app.world()).count()
}

#[test]
fn a_member_has_an_entity_a_primitive_and_none_for_joints() {
    let mut stage = Stage::new();
    let (worm, squire) = (stage.load("worm.glb"), stage.load("squire.glb"));
    let member = stage.spawn(&worm, ());
    stage.frames(1);
    assert_eq!((stage.parts_of(member), entity_count(&mut stage)), (vec![member], 1));

    stage.world().get_mut::<CrowdMember>(member).unwrap().0 = squire;
    stage.frames(1);
    let mut names = Vec::from_iter(
        stage.parts_of(member).into_iter().map(|part| stage.get::<CrowdPart>(part).node_name().to_owned()),
    );
    names.sort();
    assert_eq!(names, ["body", "hat", "pack", "shield"]);
    assert!(stage.world().get::<Mesh3d>(member).is_none());

    stage.world().entity_mut(member).remove::<CrowdMember>();
    stage.frames(1);
    assert_eq!(entity_count(&mut stage), 1);
    assert!(stage.ask(move |crowds| crowds.clip(member).unwrap_err().is_not_playing()));
}

#[test]
fn a_members_own_mesh_is_left_alone() {
    let mut stage = Stage::new();
    let (worm, own) = (stage.load("worm.glb"), Mesh3d(stage.world().add_asset(Sphere::new(1.0))));
    let member = stage.spawn(&worm, own.clone());
    stage.frames(1);
    assert!(matches!(stage.parts_of(member)[..], [part] if part != member));
    stage.world().entity_mut(member).remove::<CrowdMember>();
    stage.frames(1);
    assert_eq!(stage.get::<Mesh3d>(member), own);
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
