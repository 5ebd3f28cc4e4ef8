//! The parts of the viewer that need no GPU.

use throng::viewer::{Figure, Solo};
use throng::*;

use crate::squares::{BLUE, Squares};
use crate::support::*;

#[test]
fn one_character_fires_each_event_once_a_cycle_and_scrubs_past_them_both_ways() {
    let events = [(0.0, "start"), (0.5, "middle"), (1.0, "end")].map(|(time, name)| Event::new(time, name));
    let clips = [Clip::new("beat").with_events(events).unwrap(), Clip::new("empty")];
    let mut solo = Solo::new(&Figure::new(&chain(2), &clips, Vec::new(), false).unwrap(), 0, 0.0).unwrap();
    let names = |events: Result<Vec<Event>>| Vec::from_iter(events.unwrap().iter().map(Event::name)).join(" ");

    let heard = [0.5, 0.25, 0.25, 0.25, 0.5, 0.5].map(|step| names(solo.advance(seconds(step))));
    assert_eq!(
        (heard, solo.time),
        (["start middle", "", "end", "start", "middle", "end start"].map(String::from), 0.25)
    );
    assert_eq!((names(solo.scrub(9.0)), solo.time), ("middle end".into(), 1.0));
    assert_eq!((names(solo.scrub(-9.0)), solo.time), ("middle end".into(), 0.0));

    solo.change_clip(-1);
    assert_eq!((names(solo.advance(seconds(1.0))), solo.clip, solo.time), (String::new(), 1, 0.0));
}

#[test]
fn a_mesh_that_is_switched_off_is_not_framed_and_too_many_are_refused() {
    let mut squares = Squares::new();
    squares.plain("always", BLUE);
    let later = squares.plain("later", BLUE);
    squares.switch_on(later);
    let asset = squares.read();
    let character = |meshes| Figure::new(asset.rig(), asset.clips(), meshes, false);
    let both = character(asset.meshes().into()).unwrap();
    let extents = Solo::new(&both, 0, 0.0).unwrap().extents(&both, &[0.0, 1.0]).unwrap();
    assert_eq!([extents[0].max[0], extents[1].max[0]], [1.0, 3.0]);
    assert_says(
        assert_error(character(vec![asset.meshes()[0].clone(); 16_385]), ErrorKind::Limit, &[]),
        &["more than 16384 meshes"],
    );
}
