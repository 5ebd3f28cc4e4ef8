//! A track's keys in a pack. Times, and whole sets of keys, are written once and after that referred to by number.

use std::collections::HashMap;
use std::sync::Arc;

use crate::budget::Budget;
use crate::bytes::{Reader, Writer};
use crate::error::{Result, Within, ensure, error};
use crate::model::track::check_times;
use crate::model::track::quantised::{Axis, Centre, Quantised, Segment, segment_keys};
use crate::{Interpolation, Kind, Place, Target, Track};

/// Each way of storing keys: their interpolation, and whether they are compressed.
const FORMS: [(Interpolation, bool); 5] = [
    (Interpolation::Step, false),
    (Interpolation::Linear, false),
    (Interpolation::Cubic, false),
    (Interpolation::Step, true),
    (Interpolation::Linear, true),
];
/// A list of weights counts on from these, by its length.
const KINDS: [Kind; 5] = [Kind::Number, Kind::Vec2, Kind::Vec3, Kind::Vec4, Kind::Quaternion];

pub(super) fn write_kind(out: &mut Writer, kind: Kind) {
    out.number(KINDS.iter().position(|&known| known == kind).unwrap_or(KINDS.len() + kind.width()));
}

pub(super) fn read_kind(reader: &mut Reader) -> Result<Kind> {
    let number = reader.number()?;
    Ok(KINDS.get(number).copied().unwrap_or_else(|| Kind::Weights(number - KINDS.len())))
}

pub(super) fn charge_track(budget: &mut Budget, track: &Track) -> Result<()> {
    charge_keys(budget, track.key_count(), track.values().len(), track.is_compressed())
}

/// Charges for a track of so many keys, whose values have so many numbers. A compressed one holds its codes as well.
fn charge_keys(budget: &mut Budget, keys: usize, numbers: usize, is_compressed: bool) -> Result<()> {
    let codes = if is_compressed { keys * Kind::Vec3.width() } else { 0 };
    budget.track(keys, numbers.saturating_add(codes))
}

/// The number of everything written so far, by its bytes.
#[derive(Default)]
pub(super) struct KeyWriter {
    times: HashMap<Vec<u8>, usize>,
    /// With the number of their times.
    keys: HashMap<(usize, Vec<u8>), usize>,
}

impl KeyWriter {
    pub fn write(&mut self, out: &mut Writer, track: &Track) {
        let (mut times, mut keys) = (Writer::default(), Writer::default());
        times.number(track.key_count());
        times.floats(track.times());
        write_kind(&mut keys, track.kind());
        let form = FORMS.iter().position(|&form| form == (track.interpolation(), track.is_compressed()));
        keys.byte(form.expect("splines are never compressed") as u8);
        match &track.quantised {
            Some(quantised) => write_segments(&mut keys, quantised),
            None => keys.floats(track.values()),
        }

        let known_times = self.times.get(&times.0).copied();
        let both = (known_times.unwrap_or(self.times.len()), keys.0);
        out.maybe(self.keys.get(&both).copied());
        if self.keys.contains_key(&both) {
            return;
        }
        out.maybe(known_times);
        if known_times.is_none() {
            out.0.extend_from_slice(&times.0);
            self.times.insert(times.0, both.0);
        }
        out.0.extend_from_slice(&both.1);
        self.keys.insert(both, self.keys.len());
    }
}

fn write_segments(out: &mut Writer, quantised: &Quantised) {
    for (index, Segment { centre, axes }) in quantised.segments.iter().enumerate() {
        out.0.extend(centre.0.iter().flat_map(|number| number.to_le_bytes()));
        let of_axis = |axis: &Axis| [(axis.bits.into(), Axis::WIDTH_BITS), (axis.reach.into(), Axis::REACH_BITS)];
        out.bits(axes.iter().flat_map(of_axis));
        let codes = quantised.codes(index).iter().flat_map(|codes| codes.iter().zip(axes));
        out.bits(codes.map(|(&code, axis)| (code as u32, axis.bits.into())));
    }
}

/// Everything read so far, by its number.
#[derive(Default)]
pub(super) struct KeyReader {
    times: Vec<Arc<[f32]>>,
    keys: Vec<Track>,
}

impl KeyReader {
    pub fn read(&mut self, reader: &mut Reader, target: Target, budget: &mut Budget) -> Result<Track> {
        if let Some(number) = reader.maybe()? {
            let earlier = self.keys.get(number).ok_or_else(|| error!(Damaged, "there are no earlier keys {number}"))?;
            charge_track(budget, earlier)?;
            return earlier.for_target(target);
        }
        let times = self.read_times(reader)?;
        let (kind, (interpolation, is_compressed)) = (read_kind(reader)?, reader.choice("the form of keys", &FORMS)?);
        let numbers = kind.width().saturating_mul(times.len() * interpolation.values_per_key());
        charge_keys(budget, times.len(), numbers, is_compressed)?;
        let track = if is_compressed {
            let is_rotation = matches!(target, Target::Rotation(_));
            ensure!(kind == if is_rotation { Kind::Quaternion } else { Kind::Vec3 }, Damaged, "a {kind} is compressed");
            let (segments, codes) = read_segments(reader, times.len(), is_rotation)?;
            Track::compressed(target, interpolation, times, segments, codes)?
        } else {
            Track::new(target, kind, interpolation, times, Arc::from_iter(reader.floats(numbers)?))?
        };
        self.keys.push(track.clone());
        Ok(track)
    }

    fn read_times(&mut self, reader: &mut Reader) -> Result<Arc<[f32]>> {
        if let Some(number) = reader.maybe()? {
            return self
                .times
                .get(number)
                .cloned()
                .ok_or_else(|| error!(Damaged, "there are no earlier times {number}"));
        }
        let count = reader.number()?;
        ensure!(count > 0, Damaged, "a track needs at least one key");
        ensure!(count <= Track::MAX_KEYS, Limit, "{count} keys, and a track may have {}", Track::MAX_KEYS);
        let times = Arc::from_iter(reader.floats(count)?);
        check_times(&times)?;
        self.times.push(times.clone());
        Ok(times)
    }
}

fn read_segments(reader: &mut Reader, keys: usize, is_rotation: bool) -> Result<(Vec<Segment>, Vec<[i32; 3]>)> {
    let count = segment_keys(keys).len();
    let (mut segments, mut codes) = (Vec::with_capacity(count), Vec::with_capacity(keys + count - 1));
    for (index, keys) in segment_keys(keys).enumerate() {
        let halves: [[u8; 2]; 4] = bytemuck::cast(reader.array::<8>()?);
        let mut bits = reader.bits(3 * (Axis::WIDTH_BITS + Axis::REACH_BITS) as usize)?;
        let axes = [(); 3]
            .map(|()| Axis { bits: bits.take(Axis::WIDTH_BITS) as u8, reach: bits.take(Axis::REACH_BITS) as u16 });
        let segment = Segment { centre: Centre(halves.map(i16::from_le_bytes)), axes };
        segment.check(is_rotation).within(|| Place::item("segment", index))?;

        let (mut bits, [x, y, z]) =
            (reader.bits(keys.len() * segment.bits() as usize)?, axes.map(|axis| axis.bits.into()));
        codes.extend(keys.map(|_| [bits.take_signed(x), bits.take_signed(y), bits.take_signed(z)]));
        segments.push(segment);
    }
    Ok((segments, codes))
}
