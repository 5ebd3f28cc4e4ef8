//! Storing tracks that share their key times: the times once, and the values as one row a key.

use super::bit_rows;
use super::layout::{Timeline, Word, word};
use super::storage::Additions;
use crate::error::{Place, Result, ensure};
use crate::model::search::ordered;
use crate::model::track::{SHORTEST_INTERVAL, dot, normalised};
use crate::{Interpolation, Kind, Track};

/// The words of one value.
pub(super) fn width(track: &Track) -> usize {
    track.kind().width().div_ceil(4)
}

/// The tracks have the same times and interpolation, and either all or none are compressed.
pub(super) fn store(tracks: &[&Track], storage: &mut Additions) -> Result<Timeline> {
    let first = tracks[0];
    let (count, interpolation) = (first.key_count(), first.interpolation());
    let rows = match first.quantised {
        Some(_) => bit_rows::store(tracks, storage)?,
        None => store_words(tracks, storage)?,
    };

    let times = first.times().iter().map(|&time| ordered(time));
    let reciprocals = (0..count).map(|key| {
        let moves = interpolation != Interpolation::Step && first.interval(key) >= SHORTEST_INTERVAL;
        if moves { (first.interval(key).recip() as f32).to_bits() } else { 0 }
    });
    let keys = storage.share_keys(2 * count + 1, times.chain([u32::MAX]).chain(reciprocals))?;
    let span = f64::from(first.end_time()) - f64::from(first.start_time());
    let rate = ((count - 1) as f64 / span.max(SHORTEST_INTERVAL)) as f32;
    Ok(Timeline { keys, key_count: count as u32, start: first.start_time(), rate, ..rows })
}

/// Stores rows of plain floats, and returns the part of the timeline that describes them.
fn store_words(tracks: &[&Track], storage: &mut Additions) -> Result<Timeline> {
    let (count, interpolation) = (tracks[0].key_count(), tracks[0].interpolation());
    let row: usize = tracks.iter().copied().map(width).sum();
    let stride = row * interpolation.values_per_key();
    let rows = storage.reserve(count.saturating_mul(stride))?;
    let mut column = 0;
    for track in tracks {
        write_column(track, &mut storage.words_from(rows)[column..], row, stride)?;
        column += width(track);
    }
    let tangents = if interpolation == Interpolation::Cubic { row as u32 } else { 0 };
    Ok(Timeline { rows: storage.share_from(rows), stride: stride as u32, tangents, ..Timeline::default() })
}

/// Writes a track's keys down the rows, starting at `out[0]`.
fn write_column(track: &Track, out: &mut [Word], row: usize, stride: usize) -> Result<()> {
    let mut sign = 1.0;
    for key in 0..track.key_count() {
        let out = &mut out[key * stride..];
        if track.kind() == Kind::Quaternion && track.interpolation() != Interpolation::Cubic {
            // Each arc is chosen here, once: neighbours are stored on one side, and the kernels never ask.
            if key > 0
                && track.interpolation() == Interpolation::Linear
                && dot(track.value(key - 1), track.value(key)) < 0.0
            {
                sign = -sign;
            }
            out[0] = word(&(normalised(track.value(key)) * sign).as_vec4().to_array());
            continue;
        }
        out.iter_mut().zip(track.value(key).chunks(4)).for_each(|(out, numbers)| *out = word(numbers));
        if track.interpolation() == Interpolation::Cubic && key + 1 < track.key_count() {
            for (tangent, start) in [(track.out_tangent(key), row), (track.in_tangent(key + 1), 2 * row)] {
                for (out, &slope) in bytemuck::cast_slice_mut::<Word, f32>(&mut out[start..]).iter_mut().zip(tangent) {
                    *out = (f64::from(slope) * track.interval(key)) as f32;
                    ensure!(
                        out.is_finite(),
                        Limit at Place::Key(key),
                        "a tangent of the {} times its interval overflows",
                        track.target()
                    );
                }
            }
        }
    }
    Ok(())
}
