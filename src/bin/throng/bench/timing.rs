//! Timing contenders in turn, so that a machine's slow moments fall on all alike.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::Result;

const WARM_UP_FRAMES: usize = 2;
const FRAMES: std::ops::RangeInclusive<usize> = 5..=200;
/// Once the fewest frames are in, each contender gets about this long.
const BUDGET: Duration = Duration::from_millis(700);

#[derive(Clone, Copy, Serialize)]
pub struct Timing {
    /// The median.
    pub ms_per_frame: f64,
    /// The tenth and ninetieth percentiles.
    pub ms_low: f64,
    pub ms_high: f64,
    pub frames: usize,
}

impl Timing {
    pub fn of(mut times: Vec<Duration>) -> Self {
        times.sort();
        let at = |share: f64| times[(share * (times.len() - 1) as f64).round() as usize].as_secs_f64() * 1e3;
        Self { ms_per_frame: at(0.5), ms_low: at(0.1), ms_high: at(0.9), frames: times.len() }
    }
}

/// `frame` runs one frame of the contender with that number, and says how long it took.
pub fn in_turn(contenders: usize, mut frame: impl FnMut(usize) -> Result<Duration>) -> Result<Vec<Timing>> {
    (0..contenders * WARM_UP_FRAMES).try_for_each(|turn| frame(turn % contenders).map(drop))?;
    let (mut times, start) = (vec![Vec::new(); contenders], Instant::now());
    for round in 0..*FRAMES.end() {
        if round >= *FRAMES.start() && start.elapsed() > BUDGET * contenders as u32 {
            break;
        }
        for (contender, times) in times.iter_mut().enumerate() {
            times.push(frame(contender)?);
        }
    }
    Ok(times.into_iter().map(Timing::of).collect())
}

/// The same for contenders that are warm, unless a round takes seconds. Then that one is the answer.
#[cfg(feature = "_windowless")]
pub fn in_turn_or_once(contenders: usize, mut frame: impl FnMut(usize) -> Result<Duration>) -> Result<Vec<Timing>> {
    let round = (0..contenders).map(&mut frame).collect::<Result<Vec<_>>>()?;
    if round.iter().sum::<Duration>() > Duration::from_secs(3) {
        return Ok(round.into_iter().map(|time| Timing::of(vec![time])).collect());
    }
    in_turn(contenders, frame)
}

pub fn by_wall_clock(work: impl FnOnce() -> Result) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}
