//! The playback table, row by row.

use std::time::Duration;

use throng::playback::*;
use throng::*;

use crate::support::*;

/// One second, with events named for their times: `0`, `q`uarter, `h`alf and `e`nd.
fn player(change: impl Fn(Play) -> Play) -> Player {
    let events = [(0.0, "0"), (0.25, "q"), (0.5, "h"), (1.0, "e")].map(|(time, name)| Event::new(time, name));
    Player::new(
        &Scene::new(&chain(1), &[Clip::new("test").with_events(events).unwrap()], &[]).bank,
        change(Play::new(CLIP)),
    )
    .unwrap()
}

/// The events of one step, with `!` for finishing, and then the clip time.
fn step(player: &mut Player, length: f64) -> (String, f32) {
    let mut fired = String::new();
    player
        .advance(seconds(length), |cue| fired += if let Cue::Event { event, .. } = cue { event.name() } else { "!" })
        .unwrap();
    (fired, player.time())
}

#[track_caller]
fn assert_steps(player: &mut Player, steps: &[(f64, &str, f32)]) {
    for (number, &(length, fired, time)) in steps.iter().enumerate() {
        assert_eq!(step(player, length), (fired.into(), time), "step {number}");
    }
}

#[test]
fn the_first_step_that_moves_fires_the_events_at_the_start_once() {
    assert_steps(
        &mut player(|play| play),
        &[(0.0, "", 0.0), (0.125, "0", 0.125), (0.0, "", 0.125), (0.125, "q", 0.25), (0.0, "", 0.25)],
    );
    assert_steps(&mut player(|play| play.start_at(0.25)), &[(0.125, "q", 0.375)]);
}

#[test]
fn nothing_fires_or_is_armed_again_while_paused_or_at_no_speed() {
    let mut player = player(|play| play.speed(0.0));
    assert_steps(&mut player, &[(1.0, "", 0.0)]);
    player.set_speed(1.0).unwrap();
    assert_steps(&mut player, &[(0.25, "0q", 0.25)]);
    player.set_paused(true);
    assert_steps(&mut player, &[(5.0, "", 0.25)]);
    player.set_paused(false);
    assert_steps(&mut player, &[(0.25, "h", 0.5)]);
}

#[test]
fn once_stops_on_the_duration_and_reports_finishing_once() {
    assert_steps(
        &mut player(|play| play.looping(Looping::Once)),
        &[(0.75, "0qh", 0.75), (9.0, "e!", 1.0), (1.0, "", 1.0)],
    );
}

#[test]
fn a_wrap_fires_the_end_and_then_the_start_and_a_long_step_fires_every_cycle() {
    assert_steps(&mut player(|play| play), &[(1.0, "0qhe0", 0.0), (2.25, "qhe0qhe0q", 0.25)]);
    assert_steps(&mut player(|play| play.looping(Looping::RepeatTimes(2)).speed(1.5)), &[(10.0, "0qhe0qhe!", 1.0)]);
}

#[test]
fn the_end_is_not_read_until_it_is_reached() {
    let almost = 1.0 - 1e-9;
    assert_steps(&mut player(|play| play), &[(almost, "0qh", 1f32.next_down()), (1e-9, "e0", 0.0)]);
    assert_steps(
        &mut player(|play| play.range(0.5..=1.0).speed(-0.5).reverse_events(true)),
        &[(almost, "e", 0.5f32.next_up()), (1e-9, "he", 1.0)],
    );
}

#[test]
fn backwards_starts_at_the_end_and_is_silent_unless_asked() {
    assert_steps(&mut player(|play| play.speed(-1.0)), &[(0.0, "", 1.0), (1.25, "", 0.75)]);
    assert_steps(&mut player(|play| play.speed(-1.0).reverse_events(true)), &[(0.5, "eh", 0.5), (0.5, "q0e", 1.0)]);
    assert_steps(&mut player(|play| play.speed(-1.0).looping(Looping::Once)), &[(3.0, "!", 0.0)]);
}

#[test]
fn ping_pong_fires_each_end_once_an_arrival() {
    assert_steps(
        &mut player(|play| play.looping(Looping::PingPong)),
        &[(1.0, "0qhe", 1.0), (0.75, "", 0.25), (0.25, "0", 0.0), (0.25, "q", 0.25)],
    );
    assert_steps(
        &mut player(|play| play.looping(Looping::PingPongTimes(1)).reverse_events(true)),
        &[(5.0, "0qhehq0!", 0.0)],
    );
}

#[test]
fn a_sub_ranges_ends_replace_zero_and_the_duration() {
    assert_steps(&mut player(|play| play.range(0.25..=0.5)), &[(0.25, "qhq", 0.25), (0.375, "hq", 0.375)]);
}

#[test]
fn a_seek_is_silent_cancels_the_start_and_clears_finishing_and_a_restart_arms_it_again() {
    let mut player = player(|play| play.looping(Looping::Once));
    player.seek(0.25).unwrap();
    assert_steps(&mut player, &[(1.0, "he!", 1.0)]);
    player.seek(0.0).unwrap();
    assert!(!player.is_finished());
    assert_steps(&mut player, &[(1.0, "qhe!", 1.0)]);
    player.restart();
    assert_steps(&mut player, &[(0.25, "0q", 0.25)]);
}

#[test]
fn turning_round_keeps_the_time_and_does_not_fire_the_event_underfoot() {
    let mut player = player(|play| play.reverse_events(true));
    assert_steps(&mut player, &[(0.5, "0qh", 0.5)]);
    player.set_speed(-2.0).unwrap();
    assert_steps(&mut player, &[(0.0, "", 0.5), (0.125, "q", 0.25)]);
}

#[test]
fn a_zero_length_clip_fires_its_events_once_and_never_spins() {
    assert_steps(&mut player(|play| play.range(0.5..=0.5)), &[(1e9, "h", 0.5), (1e9, "", 0.5)]);
    assert_steps(&mut player(|play| play.range(0.5..=0.5).looping(Looping::Once)), &[(1.0, "h!", 0.5), (1.0, "", 0.5)]);
}

#[test]
fn a_huge_step_without_events_returns_at_once() {
    for looping in [Looping::Repeat, Looping::PingPong] {
        assert_steps(
            &mut player(|play| play.range(0.125..=0.125 + Play::SHORTEST_CYCLE).speed(1024.0).looping(looping)),
            &[(9e9, "", 0.125)],
        );
    }
    let mut crowd = Crowd::new(&Scene::mannequin().bank, 1).unwrap();
    let id = crowd.spawn(RIG, Play::new(IDLE).speed(1024.0)).unwrap();
    crowd.advance(Duration::from_secs(9_000_000_000), |notice| panic!("{notice:?}")).unwrap();
    assert_eq!(crowd.clip_time(id).unwrap(), 0.0);
    assert_says(assert_error(crowd.advance(Duration::MAX, |_| {}), ErrorKind::Limit, &[]), &["292 years"]);
}

#[test]
fn what_cannot_be_played_is_refused_by_name() {
    let (bank, walk) = (Scene::mannequin().bank, Play::new(WALK));
    for (play, kind, cause) in [
        (walk.speed(f32::NAN), ErrorKind::NotFinite, "NaN"),
        (walk.speed(2000.0), ErrorKind::OutOfRange, "1024"),
        (walk.range(1.0..=0.5), ErrorKind::OutOfRange, "not a range"),
        (walk.range(0.0..=9000.0), ErrorKind::Limit, "8192"),
        (walk.range(0.0..=1e-4), ErrorKind::Limit, "under the limit"),
        (walk.looping(Looping::RepeatTimes(0)), ErrorKind::OutOfRange, "times"),
    ] {
        assert_says(assert_error(Player::new(&bank, play), kind, &[Place::Clip("walk".into())]), &[cause]);
    }
}
