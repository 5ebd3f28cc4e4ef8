//! The one search, which locates keys on every back end and events on the CPU.

const SIGN: u32 = 1 << 31;

/// The index of the first element of `times` greater than `t`, or the length if there is none.
///
/// `times` must never decrease. The two zeros are equal, and a NaN sorts to the end that its sign bit names.
///
/// ```
/// assert_eq!(throng::first_after(&[0.0, 1.0, 1.0, 2.0], 1.0), 3);
/// ```
#[inline]
pub fn first_after(times: &[f32], t: f32) -> usize {
    let t = ordered(t);
    times.partition_point(|&time| ordered(time) <= t)
}

/// Maps a float to an integer of the same order. Some GPUs flush denormals when they compare floats, so
/// every back end compares these instead.
#[inline]
pub(crate) fn ordered(time: f32) -> u32 {
    let bits = time.to_bits();
    if bits <= SIGN { bits | SIGN } else { !bits }
}

/// The inverse of [`ordered`].
#[inline]
pub(crate) fn unordered(key: u32) -> f32 {
    f32::from_bits(if key >= SIGN { key ^ SIGN } else { !key })
}
