//! The keys of a compressed translation or rotation, and the plain decoder that says what they mean.
//!
//! A track is cut into *segments* of 48 intervals. Each has a *centre*, and stores its keys as *points*: three numbers that
//! are 0 at the centre. A translation's point is its offset. A rotation's is the stereographic projection of its turn from
//! the centre, which unlike dropping w is equally precise everywhere and keeps the quaternion's sign. Each axis of a point
//! is a small integer, its *code*, times a step.
//!
//! The key where two segments meet, a *seam*, is stored in both, so that both ends of an interval are always decoded alike.
//!
//! Pack files hold these numbers, so their meaning must never change. `docs/pack-format.md` has it too.

use std::ops::Range;

use glam::{DQuat, DVec3, DVec4};

use crate::error::{Place, Result, ensure};

pub(crate) const SEGMENT_INTERVALS: usize = 48;

/// How one axis of a segment's points is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Axis {
    /// The width of its codes, which are in two's complement. With none, the axis is 0.
    pub bits: u8,
    /// The size of its lowest code times its step, as a small float: an exponent above [`MANTISSA_BITS`](Self::MANTISSA_BITS).
    pub reach: u16,
}

impl Axis {
    /// With this many, a code times its step still fits an f32 exactly.
    pub const MOST_BITS: u8 = 21;
    pub const WIDTH_BITS: u32 = 5;
    pub const REACH_BITS: u32 = 9;
    pub const MANTISSA_BITS: u32 = 3;
    /// Reach 0 stands for 2 to this power.
    pub const LEAST_EXPONENT: i32 = -32;

    /// The axis of this width with the finest step that gets within half a step of everything up to `extent` from 0.
    pub fn covering(extent: f64, bits: u8) -> Option<Self> {
        if bits == 0 {
            return Some(Self::default());
        }
        // The highest code is one short of the reach.
        let needed = extent / (1.0 - 0.5f64.powi(bits.into()));
        let shift = f32::MANTISSA_DIGITS - 1 - Self::MANTISSA_BITS;
        let above_least = (needed as f32).to_bits().saturating_sub(power_of_two(Self::LEAST_EXPONENT).to_bits());
        let reach = above_least.div_ceil(1 << shift);
        (reach < 1 << Self::REACH_BITS).then_some(Self { bits, reach: reach as u16 })
    }

    pub fn step(self) -> f64 {
        let (exponent, mantissa) = (self.reach >> Self::MANTISSA_BITS, self.reach % (1 << Self::MANTISSA_BITS));
        let reach = power_of_two(Self::LEAST_EXPONENT + i32::from(exponent)) * (1.0 + f32::from(mantissa) / 8.0);
        f64::from(reach * power_of_two(1 - i32::from(self.bits)))
    }

    /// How far from 0 it can go.
    fn furthest(self) -> f64 {
        self.step() * f64::from(-self.codes()[0])
    }

    /// The lowest and the highest code.
    pub fn codes(self) -> [i32; 2] {
        let half = (1 << self.bits) >> 1;
        [-half, (half - 1).max(0)]
    }
}

pub(crate) fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + f32::MAX_EXP - 1) as u32) << (f32::MANTISSA_DIGITS - 1))
}

/// What a segment's points are measured from: a quaternion of length [`UNIT`](Self::UNIT), or a vector and the power of
/// two to multiply it by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Centre(pub [i16; 4]);

impl Centre {
    pub const UNIT: f64 = i16::MAX as f64;
    /// How far from that a quaternion's length may be. Rounding gives at most 1.
    const UNIT_SLACK: f64 = 2.0;
    const EXPONENTS: Range<i16> = -64..64;

    pub fn of_rotation(rotation: DQuat) -> Self {
        Self(rotation.to_array().map(|number| (number * Self::UNIT).round() as i16))
    }

    pub fn of_vector(vector: DVec3) -> Self {
        let unit = |exponent: i16| f64::from(power_of_two(exponent.into()));
        let fits = |&exponent: &i16| vector.abs().max_element() <= Self::UNIT * unit(exponent);
        let exponent = Self::EXPONENTS.clone().find(fits).unwrap_or(Self::EXPONENTS.end - 1);
        let [x, y, z] = (vector / unit(exponent)).round().to_array().map(|number| number as i16);
        Self([x, y, z, exponent])
    }

    fn numbers(self) -> DVec4 {
        self.0.map(f64::from).into()
    }

    pub fn rotation(self) -> DQuat {
        DQuat::from_vec4(self.numbers().normalize())
    }

    pub fn vector(self) -> DVec3 {
        self.numbers().truncate() * f64::from(power_of_two(self.0[3].into()))
    }
}

/// The point of a turn from the centre. It is infinitely far at a whole turn.
pub(crate) fn project(turn: DQuat) -> DVec3 {
    turn.xyz() / (1.0 + turn.w)
}

/// The turn that a point stands for.
pub(crate) fn unproject(point: DVec3) -> DQuat {
    let scale = 2.0 / (1.0 + point.length_squared());
    DQuat::from_vec4((scale * point).extend(scale - 1.0))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Segment {
    pub centre: Centre,
    pub axes: [Axis; 3],
}

impl Segment {
    /// The furthest that an axis of a rotation's points may reach: some 300 degrees from the centre.
    pub const MOST_TURN: f64 = 4.0;
    /// The same for a translation's, which is the largest power of two that a reach can say.
    pub const MOST_OFFSET: f64 = (1u32 << 31) as f64;

    /// The bits of one key.
    pub fn bits(&self) -> u32 {
        self.axes.iter().map(|axis| u32::from(axis.bits)).sum()
    }

    pub fn check(&self, is_rotation: bool) -> Result<()> {
        for axis in self.axes {
            ensure!(
                axis.bits <= Axis::MOST_BITS,
                OutOfRange,
                "{} bits, and the most is {}",
                axis.bits,
                Axis::MOST_BITS
            );
            let reach = axis.furthest();
            ensure!(!is_rotation || reach <= Self::MOST_TURN, OutOfRange, "a rotation's axis reaches {reach}");
        }
        let is_sound = match is_rotation {
            true => (self.centre.numbers().length() - Centre::UNIT).abs() <= Centre::UNIT_SLACK,
            false => Centre::EXPONENTS.contains(&self.centre.0[3]),
        };
        ensure!(is_sound, OutOfRange, "the centre {:?} is out of range", self.centre.0);
        Ok(())
    }

    /// Whether a rotation's keys are all so near the centre that no two can be half a turn apart.
    fn is_within_a_quarter_turn(&self) -> bool {
        /// A little under the point of a quarter turn, which is tan(22.5 degrees).
        const QUARTER_TURN: f64 = 0.41;
        DVec3::from(self.axes.map(Axis::furthest)).length() < QUARTER_TURN
    }

    /// Writes the numbers of the keys with these codes.
    fn decode(&self, codes: &[[i32; 3]], is_rotation: bool, out: &mut [f32]) {
        let steps = DVec3::from(self.axes.map(Axis::step));
        let points = codes.iter().map(|&[x, y, z]| DVec3::new(x.into(), y.into(), z.into()) * steps);
        if is_rotation {
            let centre = self.centre.rotation();
            for (out, point) in out.as_chunks_mut().0.iter_mut().zip(points) {
                *out = (centre * unproject(point)).to_array().map(|number| number as f32);
            }
        } else {
            let centre = self.centre.vector();
            for (out, point) in out.as_chunks_mut().0.iter_mut().zip(points) {
                *out = (centre + point).as_vec3().to_array();
            }
        }
    }
}

/// The keys of each segment of a track with so many.
pub(crate) fn segment_keys(keys: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let starts = (0..keys.saturating_sub(1).max(1)).step_by(SEGMENT_INTERVALS);
    starts.map(move |start| start..keys.min(start + SEGMENT_INTERVALS + 1))
}

#[derive(Debug, PartialEq)]
pub(crate) struct Quantised {
    pub segments: Vec<Segment>,
    /// Each segment's keys in turn, so seams twice.
    codes: Vec<[i32; 3]>,
    /// The decoded last key of every segment but the last.
    seams: Vec<f32>,
}

impl Quantised {
    /// The keys, and their decoded values. A seam's value is that of the segment that it starts. The segments must have been
    /// [checked](Segment::check).
    ///
    /// # Errors
    /// If it `takes_arcs` between rotations, and two neighbours are on opposite sides. The kernels never ask which side.
    pub fn new(
        segments: Vec<Segment>,
        codes: Vec<[i32; 3]>,
        is_rotation: bool,
        takes_arcs: bool,
    ) -> Result<(Self, Vec<f32>)> {
        let width = if is_rotation { 4 } else { 3 };
        let (mut values, mut seams) = (Vec::with_capacity(width * codes.len()), Vec::new());
        for (index, (segment, codes)) in segments.iter().zip(codes.chunks(SEGMENT_INTERVALS + 1)).enumerate() {
            let start = values.len();
            values.resize(start + width * codes.len(), 0.0);
            segment.decode(codes, is_rotation, &mut values[start..]);
            if is_rotation && takes_arcs && !segment.is_within_a_quarter_turn() {
                let (keys, _) = values[start..].as_chunks::<4>();
                for (pair, key) in keys.windows(2).zip(index * SEGMENT_INTERVALS..) {
                    let is_near = super::dot(&pair[0], &pair[1]) >= 0.0;
                    ensure!(is_near, OutOfRange at Place::Key(key), "the next rotation is more than half a turn on");
                }
            }
            if index + 1 < segments.len() {
                seams.extend(values.drain(values.len() - width..));
            }
        }
        Ok((Self { segments, codes, seams }, values))
    }

    /// The codes of a segment's keys.
    pub fn codes(&self, segment: usize) -> &[[i32; 3]] {
        let from_here = &self.codes[segment * (SEGMENT_INTERVALS + 1)..];
        &from_here[..from_here.len().min(SEGMENT_INTERVALS + 1)]
    }

    /// The value at which the interval after `key` ends, if that is a seam.
    pub fn seam_after(&self, key: usize, width: usize) -> Option<&[f32]> {
        let is_last_interval = (key + 1).is_multiple_of(SEGMENT_INTERVALS);
        self.seams.chunks(width).nth(key / SEGMENT_INTERVALS).filter(|_| is_last_interval)
    }
}
