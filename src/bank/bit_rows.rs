//! The rows of a compressed timeline, which `model/track/quantised.rs` explains and `shaders/library/decode.wgsl` reads.
//!
//! Each segment has a *descriptor* for each track, in a row of words where an exact timeline has a key's values. Its codes
//! are in `keys`: a row of whole numbers for each key, in which each track has its three codes one after another, from
//! the highest bit down. A track's codes always lie within two numbers, so that they take two loads.
//!
//! | A descriptor's | Holds, from the lowest bit |
//! | --- | --- |
//! | x and y | The centre, in four halves. A vector's fourth is the top of the float that its others are multiplied by |
//! | z | Two unused bits, and the reaches of z, y and x. That of x is where a float has its exponent |
//! | w | The widths of x, y and z; the first bit in the first number; and that number's place in the row |

use std::collections::VecDeque;

use super::layout::{HALF_BITS, SegmentEntry, Timeline, Word, halves};
use super::storage::Additions;
use crate::error::Result;
use crate::model::track::quantised::{Axis, Quantised, Segment, power_of_two};
use crate::{Kind, Track};

pub(crate) const WIDTH_MASK: u32 = (1 << Axis::WIDTH_BITS) - 1;
pub(crate) const START_SHIFT: u32 = 3 * Axis::WIDTH_BITS;
pub(crate) const NUMBER_SHIFT: u32 = START_SHIFT + u32::BITS.ilog2();
/// A row's numbers can be counted up to twice this.
pub(super) const MOST_TRACKS: usize = 1 << (u32::BITS - NUMBER_SHIFT - 1);

/// A kernel moves a code to the top of a number, converts that, and multiplies by its reach over 2^31. That is the float
/// with the reach's bits under this mask, and these bits beside them.
pub(crate) const REACH_MASK: u32 = ((1 << Axis::REACH_BITS) - 1) << REACH_SHIFT;
pub(crate) const SCALE_BITS: u32 =
    ((f32::MAX_EXP - 1 + Axis::LEAST_EXPONENT - 31) as u32) << (f32::MANTISSA_DIGITS - 1);
const REACH_SHIFT: u32 = f32::MANTISSA_DIGITS - 1 - Axis::MANTISSA_BITS;
const _: () = assert!(REACH_MASK & SCALE_BITS == 0);

/// The CPU loads four numbers wherever it wants one or two.
pub(super) const PADDING: usize = 3;

/// Stores the tracks' segments, and returns the part of the timeline that describes them.
pub(super) fn store(tracks: &[&Track], storage: &mut Additions) -> Result<Timeline> {
    let columns: Vec<(&Quantised, bool)> = tracks
        .iter()
        .filter_map(|track| Some((track.quantised.as_deref()?, track.kind() == Kind::Quaternion)))
        .collect();
    let mut entries = Vec::new();
    for index in 0..columns[0].0.segments.len() {
        let (starts, stride) = lay_out(columns.iter().map(|(keys, _)| keys.segments[index].bits()));
        let mut rows = vec![0; (columns[0].0.codes(index).len() * stride).max(1) + PADDING];
        let mut descriptors = Vec::with_capacity(columns.len());
        for (&(keys, is_rotation), start) in columns.iter().zip(starts) {
            descriptors.push(descriptor(&keys.segments[index], is_rotation, start));
            write_column(&keys.segments[index], keys.codes(index), start, stride, &mut rows);
        }
        entries.push(SegmentEntry {
            descriptors: storage.share(&descriptors)?,
            rows: storage.share_keys(rows.len(), rows.into_iter())?,
            stride: stride as u32,
            unused: 0,
        });
    }
    Ok(Timeline { rows: storage.share(&entries)?, segments: entries.len() as u32, ..Timeline::default() })
}

/// The bit at which each track of these widths starts, and the numbers in a row.
///
/// Tracks go in order, but one that would reach into a third number waits until a narrower one has moved the end on.
fn lay_out(widths: impl Iterator<Item = u32>) -> (Vec<u32>, usize) {
    const MOST_WAITING: usize = 8;
    let mut waiting: VecDeque<(usize, u32)> = widths.enumerate().collect();
    let (mut starts, mut end) = (vec![0; waiting.len()], 0u32);
    waiting.retain(|&(_, width)| width > 0);
    while !waiting.is_empty() {
        let fits = |&(_, width): &(usize, u32)| end % u32::BITS + width <= 2 * u32::BITS;
        match waiting.iter().take(MOST_WAITING).position(fits).and_then(|next| waiting.remove(next)) {
            Some((track, width)) => {
                starts[track] = end;
                end += width;
            }
            None => end = end.next_multiple_of(u32::BITS),
        }
    }
    (starts, end.div_ceil(u32::BITS) as usize)
}

fn descriptor(segment: &Segment, is_rotation: bool, start: u32) -> Word {
    let mut centre = segment.centre.0.map(|number| u32::from(number as u16));
    if !is_rotation {
        // Kernels convert each half where it lies in the top of a number.
        centre[3] = power_of_two(i32::from(segment.centre.0[3]) - HALF_BITS as i32).to_bits() >> HALF_BITS;
    }
    let (mut reaches, mut layout) = (0, start << START_SHIFT);
    for (axis, index) in segment.axes.into_iter().zip(0..) {
        reaches |= u32::from(axis.reach) << (REACH_SHIFT - index * Axis::REACH_BITS);
        layout |= u32::from(axis.bits) << (index * Axis::WIDTH_BITS);
    }
    [halves(centre[0], centre[1]), halves(centre[2], centre[3]), reaches, layout]
}

fn write_column(segment: &Segment, codes: &[[i32; 3]], start: u32, stride: usize, rows: &mut [u32]) {
    let Some(first) = (segment.bits() > 0).then_some((start / u32::BITS) as usize) else { return };
    let below = u64::BITS - start % u32::BITS - segment.bits();
    for (code, number) in codes.iter().zip((first..).step_by(stride)) {
        let mut joined = 0u64;
        for (axis, &code) in segment.axes.iter().zip(code) {
            joined = joined << axis.bits | code as u64 & ((1 << axis.bits) - 1);
        }
        rows[number] |= (joined << below >> u32::BITS) as u32;
        rows[number + 1] |= (joined << below) as u32;
    }
}
