//! Writing ozz's archives in memory, since the Rust port has no builder.

use glam::Vec4;
use throng::Clip;

use crate::Result;
use crate::character::{Character, Keys};

const IDENTITY: [[f32; 4]; 3] = [[0.0; 4], [0.0, 0.0, 0.0, 1.0], [1.0; 4]];
const WIDTHS: [usize; 3] = [3, 4, 3];

fn start(tag: &str, version: u32) -> Vec<u8> {
    // The first byte says little-endian.
    [&[1], tag.as_bytes(), &[0], &version.to_le_bytes()].concat()
}

pub fn skeleton(character: &Character) -> Result<Vec<u8>> {
    let (mut out, count) = (start("ozz-skeleton", 2), character.order.len());
    let names: String = (0..count).map(|joint| format!("{joint}\0")).collect();
    out.extend([count, names.len()].into_iter().flat_map(|number| (number as u32).to_le_bytes()));
    out.extend(names.bytes());
    out.extend(
        character.parents().into_iter().flat_map(|parent| parent.map_or(-1, |parent| parent as i16).to_le_bytes()),
    );
    for (four, part) in character.order.chunks(4).flat_map(|four| (0..3).map(move |part| (four, part))) {
        let mut values = [IDENTITY[part]; 4];
        for (value, &node) in values.iter_mut().zip(four) {
            *value = character.keys(&Clip::new(""), node, part)?[0].1;
        }
        out.extend((0..WIDTHS[part]).flat_map(|axis| values.map(|value| value[axis])).flat_map(f32::to_le_bytes));
    }
    Ok(out)
}

/// ozz needs a length to divide by.
pub fn duration(clip: &Clip) -> f32 {
    clip.duration().max(1e-3)
}

struct Key {
    track: usize,
    ratio: f32,
    /// The ratio of the track's key before, which decides the order.
    previous: f32,
    value: [f32; 4],
}

pub fn animation(character: &Character, clip: &Clip) -> Result<Vec<u8>> {
    let tracks = character.order.len();
    let mut parts = [const { Vec::<Key>::new() }; 3];
    for (part, track) in (0..3).flat_map(|part| (0..tracks.next_multiple_of(4)).map(move |track| (part, track))) {
        let keys = character
            .order
            .get(track)
            .map_or(Ok(vec![(0.0, IDENTITY[part])]), |&node| character.keys(clip, node, part))?;
        let (mut previous, mut side) = (-1.0, Vec4::W);
        for (ratio, mut value) in spanning(keys, duration(clip)) {
            if part == 1 {
                side = if side.dot(value.into()) < 0.0 { -Vec4::from(value) } else { value.into() };
                value = side.into();
            }
            parts[part].push(Key { track, ratio, previous, value });
            previous = ratio;
        }
    }
    let mut ratios: Vec<_> = parts.iter().flatten().map(|key| key.ratio).collect();
    ratios.sort_by(f32::total_cmp);
    ratios.dedup();

    let mut out = start("ozz-animation", 7);
    out.extend(duration(clip).to_le_bytes());
    let counts = [tracks, 0, ratios.len(), parts[0].len(), parts[1].len(), parts[2].len(), 0, 0, 0, 0, 0, 0];
    out.extend(counts.into_iter().flat_map(|count| (count as u32).to_le_bytes()));
    out.extend(ratios.iter().flat_map(|ratio| ratio.to_le_bytes()));
    for (part, keys) in parts.iter_mut().enumerate() {
        keys.sort_by(|a, b| a.previous.total_cmp(&b.previous).then(a.track.cmp(&b.track)));
        for key in keys.iter() {
            let index = u16::try_from(ratios.partition_point(|&ratio| ratio < key.ratio))?;
            out.extend(&index.to_le_bytes()[..if ratios.len() <= 255 { 1 } else { 2 }]);
        }
        let mut latest = vec![None; tracks.next_multiple_of(4)];
        for (index, key) in keys.iter().enumerate() {
            out.extend(u16::try_from(index - latest[key.track].replace(index).unwrap_or(index))?.to_le_bytes());
        }
        out.extend(1f32.to_le_bytes());
        let pack = |key: &Key| {
            if part == 1 {
                pack_rotation(key.value)
            } else {
                [0, 1, 2].map(|axis| half::f16::from_f32(key.value[axis]).to_bits())
            }
        };
        out.extend(keys.iter().flat_map(pack).flat_map(u16::to_le_bytes));
    }
    Ok(out)
}

/// Keys at ratios of the duration, with one at each end.
fn spanning(keys: Keys, duration: f32) -> Keys {
    let (first, last) = (keys[0].1, keys[keys.len() - 1].1);
    let inner =
        keys.iter().map(|&(time, value)| (time / duration, value)).filter(|&(ratio, _)| 0.0 < ratio && ratio < 1.0);
    [(0.0, first)].into_iter().chain(inner).chain([(1.0, last)]).collect()
}

/// The largest component's index and sign, and the other three in 15 bits each.
fn pack_rotation(rotation: [f32; 4]) -> [u16; 3] {
    let largest = Vec4::from(rotation).abs().max_position();
    let others = (0..4)
        .filter(|&axis| axis != largest)
        .map(|axis| ((rotation[axis] / 2f32.sqrt() + 0.5) * 32_767.0).round().min(32_767.0) as u64);
    let bits = others
        .zip([3, 18, 33])
        .fold(largest as u64 | u64::from(rotation[largest] < 0.0) << 2, |bits, (value, shift)| bits | value << shift);
    [0, 16, 32].map(|shift| (bits >> shift) as u16)
}
