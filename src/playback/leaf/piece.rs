//! The curve that an instance's leaves follow while its parameters are eased.

/// A span of an instance's time, and the curve by which weights go from their first values to their last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Piece {
    pub start: u64,
    pub duration: u64,
    /// The inner control values of a cubic Bézier from 0 to 1. Both lie from 0 to 1, so it never goes back.
    pub controls: [f32; 2],
}

impl Piece {
    pub const STRAIGHT: [f32; 2] = [1.0 / 3.0, 2.0 / 3.0];

    pub fn end(&self) -> u64 {
        self.start + self.duration
    }

    /// How much the first value and the last count at an instant. Each is a sum with no cancelling, so it is 0 only
    /// at the far end.
    pub fn parts(&self, now: u64) -> [f64; 2] {
        let gone = now.saturating_sub(self.start).min(self.duration);
        let [u, v] = [gone, self.duration - gone].map(|time| time as f64 / self.duration as f64);
        let [a, b] = self.controls.map(f64::from);
        [v * (v * v + 3.0 * u * (v * (1.0 - a) + u * (1.0 - b))), u * (u * u + 3.0 * v * (v * a + u * b))]
    }
}
