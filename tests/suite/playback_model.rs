//! Playback against models too simple to be wrong.

use std::time::Duration;

use fastrand::Rng;
use throng::playback::*;
use throng::*;

use crate::support::*;

/// Events lie on eighths of a second, speeds are halves, and a tick is 1/64 s. So a position is in 128ths.
const TICK: Duration = Duration::from_nanos(15_625_000);
const FINISHED: usize = usize::MAX;

/// Walks one position at a time, and looks at every event at each.
struct Model {
    events: Vec<i32>,
    range: (i32, i32),
    position: i32,
    direction: i32,
    pace: i32,
    ping_pong: bool,
    reverse_events: bool,
    legs_left: Option<u32>,
    armed: bool,
}

impl Model {
    fn random(random: &mut Rng, events: Vec<i32>) -> (Self, Play) {
        let start = 16 * random.i32(0..4) * i32::from(random.bool());
        let end = if random.bool() { 128 } else { 16 * random.i32(4..=8) };
        let (speed, reverse_events, times) =
            (random.i32(1..=6) * if random.bool() { 1 } else { -1 }, random.bool(), random.u32(1..4));
        let (looping, ping_pong, legs_left) = [
            (Looping::Once, false, Some(1)),
            (Looping::Repeat, false, None),
            (Looping::RepeatTimes(times), false, Some(times)),
            (Looping::PingPong, true, None),
            (Looping::PingPongTimes(times), true, Some(2 * times)),
        ][random.usize(..5)];
        let play =
            Play::new(CLIP).range(start as f32 / 128.0..=end as f32 / 128.0).speed(speed as f32 / 2.0).looping(looping);
        let (position, direction, pace) = (if speed > 0 { start } else { end }, speed.signum(), speed.abs());
        (
            Self {
                events,
                range: (start, end),
                position,
                direction,
                pace,
                ping_pong,
                reverse_events,
                legs_left,
                armed: true,
            },
            play.reverse_events(reverse_events),
        )
    }

    fn fire(&self, always: bool, fired: &mut Vec<usize>) {
        let here = (0..self.events.len()).filter(|&index| self.events[index] == self.position);
        match self.direction {
            1 => fired.extend(here),
            _ if always || self.reverse_events => fired.extend(here.rev()),
            _ => {}
        }
    }

    fn run(&mut self, ticks: u32) -> Vec<usize> {
        let mut fired = Vec::new();
        for _ in 0..ticks as i32 * self.pace {
            if self.legs_left == Some(0) {
                break;
            }
            if std::mem::take(&mut self.armed) {
                self.fire(false, &mut fired);
            }
            self.position += self.direction;
            let (near, far) = if self.direction > 0 { self.range } else { (self.range.1, self.range.0) };
            self.fire(self.ping_pong && self.position == far, &mut fired);
            if self.position == far {
                self.legs_left = self.legs_left.map(|legs| legs - 1);
                if self.legs_left == Some(0) {
                    fired.push(FINISHED);
                } else if self.ping_pong {
                    self.direction = -self.direction;
                } else {
                    self.position = near;
                    self.fire(false, &mut fired);
                }
            }
        }
        fired
    }
}

fn index(cue: Cue) -> usize {
    if let Cue::Event { index, .. } = cue { index } else { FINISHED }
}

fn bank_of(times: impl IntoIterator<Item = f32>, duration: f32) -> Bank {
    let clip = Clip::new("test")
        .with_events(times.into_iter().map(|time| Event::new(time, "")))
        .unwrap()
        .with_duration(duration)
        .unwrap();
    Scene::new(&chain(1), &[clip], &[]).bank
}

#[test]
fn players_and_crowds_follow_the_naive_model_step_for_step() {
    let mut random = Rng::with_seed(4);
    for round in 0..3000 {
        let mut events: Vec<_> = (0..random.usize(..7)).map(|_| 16 * random.i32(-1..=9).clamp(0, 8)).collect();
        events.sort_unstable();
        let bank = bank_of(events.iter().map(|&at| at as f32 / 128.0), 1.0);
        let (mut model, play) = Model::random(&mut random, events);
        let (mut player, mut crowd) = (Player::new(&bank, play).unwrap(), Crowd::new(&bank, 1).unwrap());
        let id = crowd.spawn(RIG, play).unwrap();
        for _ in 0..20 {
            let ticks = [0, 1, 8, 16, 64, random.u32(..300)][random.usize(..6)];
            let (expected, mut alone, mut among) = (model.run(ticks), Vec::new(), Vec::new());
            player.advance(TICK * ticks, |cue| alone.push(index(cue))).unwrap();
            crowd.advance(TICK * ticks, |notice| among.push(index(notice.cue))).unwrap();
            let state = (expected, model.position as f32 / 128.0, model.legs_left == Some(0));
            assert_eq!((alone, player.time(), player.is_finished()), state, "round {round}: {play:?}");
            assert_eq!(
                (among, crowd.clip_time(id).unwrap(), crowd.is_finished(id).unwrap()),
                state,
                "round {round}: {play:?}"
            );
        }
    }
}

#[test]
fn the_schedule_fires_each_event_on_the_very_nanosecond_that_the_search_would() {
    let mut random = Rng::with_seed(5);
    for _ in 0..500 {
        let duration = 0.01 + 3.0 * random.f32();
        let bank =
            bank_of([0.0, duration, duration * random.f32(), duration * random.f32(), 1e-9 * random.f32()], duration);
        let looping = [Looping::Repeat, Looping::PingPong, Looping::RepeatTimes(2)][random.usize(..3)];
        let play = Play::new(CLIP).speed(8.0 * random.f32() - 4.0).looping(looping).reverse_events(random.bool());
        let (mut player, mut crowd, mut notices) =
            (Player::new(&bank, play).unwrap(), Crowd::new(&bank, 1).unwrap(), Vec::new());
        crowd.spawn(RIG, play).unwrap();
        crowd.advance(seconds(4.0), |notice| notices.push((notice.instant, index(notice.cue)))).unwrap();
        let (mut now, nanosecond) = (Duration::ZERO, Duration::from_nanos(1));
        for group in notices.chunk_by(|a, b| a.0 == b.0) {
            let mut fired = Vec::new();
            player.advance(group[0].0 - now - nanosecond, |cue| panic!("{cue:?} came early in {play:?}")).unwrap();
            player.advance(nanosecond, |cue| fired.push(index(cue))).unwrap();
            assert!(group.iter().map(|&(_, index)| index).eq(fired));
            now = group[0].0;
        }
        player.advance(seconds(4.0) - now, |cue| panic!("{cue:?} was missed in {play:?}")).unwrap();
    }
}

#[test]
fn after_thirty_days_the_events_and_the_clip_times_bits_equal_exact_arithmetic() {
    const UNITS: u128 = 1_000_000_000 << 20;
    // Exact, since these floats have few enough bits.
    let units = |time: f32| (f64::from(time) * UNITS as f64) as u128;
    let (duration, event, speed) = (1.033_333_3, 0.37, 1.1f32);
    let bank = bank_of([event], duration);
    let (mut crowd, mut random, mut count) = (Crowd::new(&bank, 1).unwrap(), Rng::with_seed(6), 0);
    let id = crowd.spawn(RIG, Play::new(CLIP).speed(speed)).unwrap();
    while crowd.elapsed() < Duration::from_secs(30 * 86_400) {
        crowd.advance(Duration::from_nanos(random.u64(..20_000_000_000)), |_| count += 1).unwrap();
        let travelled = crowd.elapsed().as_nanos() * (f64::from(speed) * 1_048_576.0).round() as u128;
        let (cycles, position) = (travelled / units(duration), travelled % units(duration));
        let rough = (position as f64 / UNITS as f64) as f32;
        // Times 2^40, even the floats near a millisecond are whole numbers of units.
        let distance = |time: &f32| (units(time * 2f32.powi(40))).abs_diff(position << 40);
        let nearest = [rough, rough.next_down(), rough.next_up()]
            .into_iter()
            .min_by_key(distance)
            .unwrap()
            .min(duration.next_down());
        assert_eq!(crowd.clip_time(id).unwrap().to_bits(), nearest.to_bits());
        assert_eq!(count, cycles + u128::from(nearest >= event));
    }
}
