//! Measuring a compressed clip as its users will get it.
//!
//! The clip is put in a bank and sampled by the CPU kernel, at every key and at even steps between keys, which are closer
//! where the rig changes faster. Two things could still hide between those samples, and each has a margin. The error of the
//! keys changes smoothly, so it can peak only a little above them. The rounding of f32 arithmetic changes at random, so it is
//! measured apart, against the same keys in f64, and each node's worst is allowed for at all times.

use glam::{DAffine3, DMat3, DVec3};

use super::source::Source;
use super::{Replaced, times};
use crate::error::Result;
use crate::{Bank, Clip, Instance, Matrix3x4, cpu, to_mat4};

/// How much higher than at the samples each kind of error is taken to be between them.
const SMOOTH_MARGIN: f64 = 1.02;
const ROUNDING_MARGIN: f64 = 1.5;
/// How much more rounding to expect once tracks are decoded than was measured while they were exact.
const DECODING_GAIN: f64 = 1.2;
/// Intervals are sampled this many at a time.
const STRETCH: usize = 48;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Worst {
    pub error: f64,
    pub node: usize,
    pub time: f32,
}

impl Worst {
    fn raise(&mut self, error: f64, node: usize, time: f32) {
        if error > self.error {
            *self = Self { error, node, time };
        }
    }
}

/// A node whose shell may be too far off at a time.
pub(super) struct Breach {
    pub node: usize,
    pub time: f32,
    /// It and each node above it, with how far from that its shell reaches.
    pub distances: Vec<(usize, f64)>,
}

/// What was found in one stretch of the clip.
#[derive(Clone, Default)]
struct Finding {
    /// Of the kernel against the original.
    worst: Worst,
    /// For each node: of the compressed keys against the original, and of the kernel against those.
    of_keys: Vec<Worst>,
    of_rounding: Vec<f64>,
}

pub(super) struct Survey<'a> {
    source: &'a Source<'a>,
    /// The times to sample, and what was last found at them.
    stretches: Vec<(Vec<f32>, Finding)>,
    /// The tracks that those findings are of.
    measured: Option<Replaced>,
}

impl<'a> Survey<'a> {
    pub fn new(source: &'a Source<'a>, key_times: &[f32]) -> Self {
        let mut stretches = vec![(Vec::new(), Finding::default()); key_times.len().div_ceil(STRETCH)];
        for (index, &start) in key_times.iter().enumerate() {
            let end = key_times.get(index + 1).copied().unwrap_or(start);
            stretches[index / STRETCH].0.extend(times::between(source, start, end));
        }
        Self { source, stretches, measured: None }
    }

    pub fn worst(&self) -> Worst {
        let each = self.stretches.iter().map(|(_, finding)| finding.worst);
        each.fold(Worst::default(), |most, worst| if worst.error > most.error { worst } else { most })
    }

    /// The worst error that is not f32 arithmetic's.
    pub fn worst_of_keys(&self) -> f64 {
        self.stretches.iter().flat_map(|(_, finding)| &finding.of_keys).map(|worst| worst.error).fold(0.0, f64::max)
    }

    /// For each node, how much of the tolerance the margins leave for its keys' error.
    pub fn allowances(&self) -> Vec<f64> {
        let rounding =
            |node: usize| self.stretches.iter().map(|(_, finding)| finding.of_rounding[node]).fold(0.0, f64::max);
        let left =
            |node| (self.source.tolerance - DECODING_GAIN * ROUNDING_MARGIN * rounding(node)).max(0.0) / SMOOTH_MARGIN;
        (0..self.source.rig.nodes().len()).map(left).collect()
    }

    /// Has the next measurement cover the whole clip.
    pub fn forget(&mut self) {
        self.measured = None;
    }

    /// Measures `clip`, which is the source with `replaced`, wherever it has changed since the last time.
    pub fn measure(&mut self, clip: &Clip, replaced: &Replaced) -> Result<Vec<Breach>> {
        let source = self.source;
        let mut bank = Bank::builder();
        let rig = bank.add_rig(source.rig)?;
        let clip = bank.add_clip(rig, clip)?;
        let mut sampler = cpu::Sampler::new(&bank.build()?);
        let changes = self.measured.as_ref().and_then(|before| changed_times(before, replaced));
        let mut model = Vec::new();
        for (times, finding) in &mut self.stretches {
            let is_in = |&[start, end]: &[f32; 2]| start <= times[times.len() - 1] && times[0] <= end;
            if changes.as_ref().is_none_or(|changes| changes.iter().any(is_in)) {
                let instances: Vec<_> = times.iter().map(|&time| Instance::new(rig, clip, time)).collect();
                model.resize(instances.len() * source.rig.nodes().len(), Matrix3x4::default());
                sampler.sample(&instances, cpu::Outputs::new().with(crate::Output::Model, &mut model))?;
                *finding = compare(source, replaced, times, &model);
            }
        }
        self.measured = Some(replaced.clone());
        Ok(self.stretches.iter().flat_map(|(_, finding)| breaches(source, finding)).collect())
    }
}

/// The spans of time in which two versions of the clip differ, unless that may be anywhere.
fn changed_times(before: &Replaced, after: &Replaced) -> Option<Vec<[f32; 2]>> {
    let mut spans = Vec::new();
    for (before, after) in before.values().zip(after.values()).filter(|_| before.len() == after.len()) {
        let (Some(before), Some(after)) = (before, after) else { continue };
        let Some((old, new)) = before.quantised.as_ref().zip(after.quantised.as_ref()) else { continue };
        let (times, keys) = (after.times(), crate::model::track::quantised::segment_keys(after.key_count()));
        for (keys, _) in keys.zip(old.segments.iter().zip(&new.segments)).filter(|(_, (old, new))| old != new) {
            // The first key holds before it, and the last after it.
            let start = if keys.start == 0 { f32::MIN } else { times[keys.start] };
            spans.push([start, if keys.end == times.len() { f32::MAX } else { times[keys.end - 1] }]);
        }
    }
    (before.len() == after.len()).then_some(spans)
}

/// `sampled` has every node at each of the times.
fn compare(source: &Source, replaced: &Replaced, times: &[f32], sampled: &[Matrix3x4]) -> Finding {
    let (count, nothing) = (source.rig.nodes().len(), Replaced::new());
    let (posers, mut exact, mut decoded) = ([source.poser(&nothing), source.poser(replaced)], Vec::new(), Vec::new());
    let mut finding =
        Finding { of_keys: vec![Worst::default(); count], of_rounding: vec![0.0; count], ..Finding::default() };
    for (&time, sampled) in times.iter().zip(sampled.chunks(count.max(1))) {
        posers[0].at(time, &mut exact);
        posers[1].at(time, &mut decoded);
        for (node, &shell) in source.shells.iter().enumerate() {
            let sampled = DAffine3::from_mat4(to_mat4(&sampled[node]).as_dmat4());
            finding.worst.raise(displacement(&exact[node], &sampled, shell), node, time);
            finding.of_keys[node].raise(displacement(&exact[node], &decoded[node], shell), node, time);
            finding.of_rounding[node] = finding.of_rounding[node].max(displacement(&decoded[node], &sampled, shell));
        }
    }
    finding
}

/// The highest node that is too far off in each branch. Mending that mostly mends those below it.
fn breaches(source: &Source, finding: &Finding) -> Vec<Breach> {
    let (rig, nothing, mut pose) = (source.rig, Replaced::new(), Vec::new());
    let (mut is_mended, mut breaches) = (vec![false; rig.nodes().len()], Vec::new());
    for &node in rig.order() {
        let Worst { error, time, .. } = finding.of_keys[node];
        is_mended[node] = rig.nodes()[node].parent().is_some_and(|parent| is_mended[parent]);
        let is_breach = SMOOTH_MARGIN * error + ROUNDING_MARGIN * finding.of_rounding[node] > source.tolerance;
        // Where the keys are as they were, there is nothing to mend.
        if is_breach && error > 0.0 && !is_mended[node] {
            source.poser(&nothing).at(time, &mut pose);
            let shell = (pose[node].matrix3 * source.shells[node]).length();
            let distance = |above: usize| (above, pose[above].translation.distance(pose[node].translation) + shell);
            breaches.push(Breach { node, time, distances: rig.lineage(node).map(distance).collect() });
            is_mended[node] = true;
        }
    }
    breaches
}

/// At most how far apart two transforms put any point of a shell. It is just that far if they differ by a rigid motion.
fn displacement(a: &DAffine3, b: &DAffine3, shell: DVec3) -> f64 {
    let (shift, spread) = (b.translation - a.translation, (b.matrix3 - a.matrix3) * DMat3::from_diagonal(shell));
    let squared = shift.length_squared() + 2.0 * (spread.transpose() * shift).length() + largest_square(spread);
    if squared.is_nan() { f64::INFINITY } else { squared.sqrt() }
}

/// At least the square of the most that a matrix stretches: the largest root of the characteristic cubic of its Gram matrix.
/// That root is at least a third of their sum, which turns the cubic into a quadratic that bounds it.
fn largest_square(matrix: DMat3) -> f64 {
    let gram = matrix.transpose() * matrix;
    let (sum, squares) = (gram.diagonal().element_sum(), gram.to_cols_array().iter().map(|x| x * x).sum::<f64>());
    let third = if sum > 0.0 { 12.0 * gram.determinant().max(0.0) / sum } else { 0.0 };
    0.5 * (sum + (2.0 * squares - sum * sum + third).max(0.0).sqrt())
}
