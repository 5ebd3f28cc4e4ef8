//! The time after which a steady blend repeats.
//!
//! A synchronised group repeats with each cycle. Clips of different lengths repeat together when a whole number of the
//! longest cycle is a whole number of each other too. Lengths are rounded, so that is seldom exact. The *drift* of a
//! period is the largest part of a cycle by which repeating it through a span leaves any clip out.

/// The most of the longest cycles that a period may have.
const MOST_CYCLES: u32 = 64;
/// A drift of no more than this is taken for none.
const NO_DRIFT: f64 = 1.0 / 65_536.0;

pub(super) struct Period {
    /// In nanoseconds.
    pub length: u64,
    pub is_exact: bool,
}

impl Period {
    /// The shortest period without drift, or else the one with the least, of those that fit a span twice. `cycles` are
    /// the clips' lengths in nanoseconds.
    pub fn within(span: u64, cycles: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let span = span as f64;
        let longest = cycles.clone().reduce(f64::max)?;
        let drift_of = |length: f64| {
            let misses = cycles.clone().map(|cycle| (length / cycle - (length / cycle).round()).abs());
            (span / length * misses.fold(0.0, f64::max)).max(NO_DRIFT)
        };
        let lengths = (1..=MOST_CYCLES).map(|count| (f64::from(count) * longest).round().max(1.0));
        let candidates = lengths.take_while(|length| 2.0 * length <= span).map(|length| (length, drift_of(length)));
        let (length, drift) = candidates.min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Self { length: length as u64, is_exact: drift == NO_DRIFT })
    }
}
