//! The parts of the viewer that need no GPU.

use std::time::Duration;

use throng::mesh::Mesh;
use throng::{Clip, ErrorKind, Event, Interpolation, Kind, Node, Result, Rig, Target, Track, Transform};

use super::{Figure, Solo};

fn two_nodes() -> Rig {
    let above = Transform::from_translation([0.0, 1.0, 0.0]);
    Rig::new([Node::new("base", None, Transform::IDENTITY), Node::new("tip", Some(0), above)]).unwrap()
}

/// A triangle on the first node that reaches so far along X.
fn triangle(reach: f32) -> Mesh {
    Mesh::new(0, vec![[0.0; 3], [reach, 0.0, 0.0], [0.0, 1.0, 0.0]], vec![[0, 1, 2]])
}

#[test]
fn one_character_fires_each_event_once_a_cycle_and_scrubs_past_them_both_ways() {
    let events = [(0.0, "start"), (0.5, "middle"), (1.0, "end")].map(|(time, name)| Event::new(time, name));
    let clips = [Clip::new("beat").with_events(events).unwrap(), Clip::new("empty")];
    let mut solo = Solo::new(&Figure::new(&two_nodes(), &clips, Vec::new(), false).unwrap(), 0, 0.0).unwrap();
    let names = |events: Result<Vec<Event>>| Vec::from_iter(events.unwrap().iter().map(Event::name)).join(" ");

    let heard = [0.5, 0.25, 0.25, 0.25, 0.5, 0.5].map(|step| names(solo.advance(Duration::from_secs_f32(step))));
    assert_eq!(
        (heard, solo.time),
        (["start middle", "", "end", "start", "middle", "end start"].map(String::from), 0.25)
    );
    assert_eq!((names(solo.scrub(9.0)), solo.time), ("middle end".into(), 1.0));
    assert_eq!((names(solo.scrub(-9.0)), solo.time), ("middle end".into(), 0.0));

    solo.change_clip(-1);
    assert_eq!((names(solo.advance(Duration::from_secs(1))), solo.clip, solo.time), (String::new(), 1, 0.0));
}

#[test]
fn a_mesh_that_is_switched_off_is_not_framed() {
    let switch = Target::property("shown");
    let rig = two_nodes().with_property(switch.clone(), Kind::Number, &[0.0]).unwrap();
    let switching_on = Track::new(switch.clone(), Kind::Number, Interpolation::Step, [0.0, 1.0], [0.0, 1.0]).unwrap();
    let mut later = triangle(3.0);
    later.visibility = vec![switch];

    let clips = [Clip::new("appear").with_tracks([switching_on])];
    let figure = Figure::new(&rig, &clips, vec![triangle(1.0), later], false).unwrap();
    let extents = Solo::new(&figure, 0, 0.0).unwrap().extents(&figure, &[0.0, 1.0]).unwrap();
    assert_eq!([extents[0].max[0], extents[1].max[0]], [1.0, 3.0]);
}

#[test]
fn too_many_meshes_are_refused() {
    let error = Figure::new(&two_nodes(), &[], vec![triangle(1.0); 16_385], false).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().contains("more than 16384 meshes"), "{error}");
}
