//! Comparing a back end's answers with the reference, within the bounds of `bounds.rs`.
//!
//! An instance is judged in three steps: that it wrote all of its own words and no others; then each local value; then
//! each matrix, against a bound that grows down the hierarchy with the layers and sizes met on the way.

use glam::{DMat4, DVec3, DVec4};

use super::bounds::{
    Arithmetic, COMPACT_GAIN, DEGENERATE_LENGTH, FOLDED_LOCAL_TOLERANCE, KEY_ROTATION_TOLERANCE, LOCAL_TOLERANCE,
    MODEL_TOLERANCE,
};
use super::case::{Case, POISON};
use super::sensitivity::Solved;
use super::{Finding, Outcome};
use crate::bank::evenness::distortion;
use crate::bank::fold;
use crate::bind::Channel;
use crate::error::{Result, ensure};
use crate::reference::{Blended, Pose};
use crate::sampling::output::Word;
use crate::{Bounds, CompactJoint, Instance, Kind, Matrix3x4, Output, Poses, Rig, first_after, to_mat4};

impl Outcome {
    pub(crate) fn judge_keys(&mut self, case: &Case, indices: &[usize]) -> Result<()> {
        let (given, asked) = (indices.len(), case.key_queries().len());
        ensure!(given == asked, CountMismatch, "the back end gave {given} key indices for {asked} queries");
        for (query, &index) in case.key_queries().iter().zip(indices) {
            let clip = &case.clips[query.clip.index()];
            let error = first_after(clip.tracks()[query.track].times(), query.time).abs_diff(index);
            self.key_searches += 1;
            self.key_mismatches += u64::from(error != 0);
            let check = || format!("key index of track {}", query.track);
            let place =
                || Finding { check: check(), clip: Some(clip.name().into()), time: query.time, ..Finding::default() };
            self.record(&case.name, error as f64, 0.0, place);
        }
        Ok(())
    }

    pub(crate) fn judge_poses(&mut self, case: &Case, poses: &Poses, arithmetic: Arithmetic) -> Result<()> {
        let same_shape = poses.count() == case.instances.len() && poses.slot_size() == case.bank.slot_size();
        ensure!(same_shape, CountMismatch, "the back end replaced the poses with others of another size");
        self.cases += 1;
        for (index, instance) in case.instances.iter().enumerate() {
            let rig = instance.rig().map(|rig| case.bank.rig(rig)).transpose()?;
            let mut judge = Judge { outcome: self, case, poses, index, instance, arithmetic, solved: None };
            judge.coverage(rig);
            if let Some(rig) = rig {
                judge.pose(rig);
            }
        }
        Ok(())
    }
}

pub(super) fn place(case: &Case, index: usize, check: &str, node: Option<usize>) -> Finding {
    let instance = &case.instances[index];
    let clip = instance.clip().map(|clip| case.clips[clip.index()].name().into());
    Finding { check: check.into(), instance: Some(index), clip, node, time: instance.time, ..Finding::default() }
}

struct Judge<'a> {
    outcome: &'a mut Outcome,
    case: &'a Case,
    poses: &'a Poses,
    index: usize,
    instance: &'a Instance,
    arithmetic: Arithmetic,
    /// Present if it has goals.
    solved: Option<Solved>,
}

/// The sizes that a matrix's errors are measured against, and the most that they may be.
#[derive(Clone, Copy, Default)]
struct Scale {
    /// A bound on how much it stretches.
    stretch: f64,
    /// A bound on how far it moves.
    reach: f64,
    allowed: f64,
    /// What goals add to that, for its axes and for its origin. They are not relative.
    axes_slack: f64,
    origin_slack: f64,
}

impl Scale {
    /// For the product with `matrix` on the right.
    fn then(self, matrix: DMat4) -> Self {
        Self {
            stretch: self.stretch * stretch(matrix),
            reach: self.reach + self.stretch * matrix.w_axis.truncate().length(),
            axes_slack: self.axes_slack * (0..3).map(|column| sum_of_sizes(matrix.col(column))).fold(0.0, f64::max),
            origin_slack: self.origin_slack + self.axes_slack * sum_of_sizes(matrix.w_axis),
            ..self
        }
    }

    /// For the product with `matrix` on the left.
    fn under(self, matrix: DMat4) -> Self {
        let gain = (0..3).map(|row| sum_of_sizes(matrix.row(row))).fold(0.0, f64::max);
        Self {
            axes_slack: gain * self.axes_slack,
            origin_slack: gain * self.origin_slack,
            stretch: stretch(matrix) * self.stretch,
            reach: stretch(matrix) * self.reach + matrix.w_axis.truncate().length(),
            ..self
        }
    }
}

/// Of its first three numbers.
fn sum_of_sizes(numbers: DVec4) -> f64 {
    numbers.truncate().abs().element_sum()
}

fn widen(rows: &Matrix3x4) -> DMat4 {
    to_mat4(rows).as_dmat4()
}

fn stretch(matrix: DMat4) -> f64 {
    (0..3).map(|column| matrix.col(column).truncate().length()).fold(0.0, f64::max)
}

/// The largest difference. NaN never passes.
fn distance(actual: impl IntoIterator<Item = f64>, expected: impl IntoIterator<Item = f64>) -> f64 {
    let difference = |(a, b): (f64, f64)| if a.is_nan() { f64::INFINITY } else { (a - b).abs() };
    actual.into_iter().zip(expected).map(difference).fold(0.0, f64::max)
}

/// What is wrong with the words that an instance owns, if anything is, before they are compared.
fn fault_in(owned: &[f32], element: &[Word]) -> Option<&'static str> {
    let mut words = owned.iter().zip(element.iter().cycle());
    if words.clone().any(|(number, &word)| word != Word::Padding && number.to_bits() == POISON) {
        return Some("unwritten");
    }
    words.any(|(number, &word)| word == Word::Float && number.is_nan()).then_some("NaN in")
}

impl<'a> Judge<'a> {
    fn record(&mut self, check: &str, node: Option<usize>, error: f64, allowed: f64) {
        self.outcome.record(&self.case.name, error, allowed, || place(self.case, self.index, check, node));
    }

    fn folds(&self) -> bool {
        self.case.bank.0.options.fold_constants
    }

    /// All that the instance owns was written, and nothing else in its slot.
    fn coverage(&mut self, rig: Option<&Rig>) {
        for output in self.poses.outputs() {
            let (owned, element) =
                (rig.map(|rig| output.written_at(rig, self.instance.level())), output.description().element);
            let owned = owned.into_iter().flatten().chain(std::iter::repeat(false));
            let stray = |words: &[f32]| words.iter().any(|word| word.to_bits() != POISON).then_some("stray write to");
            let mut elements = self.poses.slot::<f32>(output, self.index).chunks(element.len()).zip(owned);
            let fault =
                elements.find_map(|(words, is_owned)| if is_owned { fault_in(words, element) } else { stray(words) });
            if let Some(fault) = fault {
                self.record(&format!("{fault} {output:?}"), None, f64::INFINITY, 0.0);
            }
        }
    }

    fn pose(&mut self, rig: &'a Rig) {
        self.solved = Solved::of(self.case, rig, self.index, self.arithmetic);
        if self.solved.as_ref().is_some_and(|solved| !solved.is_decided) {
            self.outcome.ambiguous_arcs += 1;
            return;
        }
        // For each node: its largest translation, its largest scale, and how many layers' worth of error it may have.
        let mut sizes = vec![[0.0, 0.0, 1.0]; rig.nodes().len()];
        let mut is_decided = true;
        let placement = self.case.placements.as_ref().map(|placements| &placements[self.index]);
        let pose = Pose::new(rig, self.instance.level(), placement, |channel| {
            let (blended, was_seen) = self.channel(rig, channel);
            is_decided &= was_seen
                || (blended.ambiguous == 0 && blended.length >= DEGENERATE_LENGTH)
                || matches!(channel, Channel::Property(_))
                || self.is_left_out(rig, channel);
            if let Channel::Translation(node) | Channel::Rotation(node) | Channel::Scale(node) = channel {
                let [translation, scale, errors] = &mut sizes[node];
                *errors = f64::max(*errors, self.arithmetic.steps(&blended) / blended.length.max(DEGENERATE_LENGTH));
                match channel {
                    Channel::Translation(_) => *translation = blended.magnitude,
                    Channel::Scale(_) => *scale = blended.magnitude,
                    _ => {}
                }
            }
            blended.value
        });
        // Without the local pose, there is no knowing which of two right answers the matrices were built on.
        if is_decided {
            self.matrices(rig, &pose, &sizes);
        }
    }

    /// Whether the instance's level has a node.
    fn has(&self, rig: &Rig, node: usize) -> bool {
        rig.is_in_level(node, self.instance.level())
    }

    /// Morph weights and properties are in every level.
    fn is_left_out(&self, rig: &Rig, channel: Channel) -> bool {
        matches!(channel, Channel::Translation(node) | Channel::Rotation(node) | Channel::Scale(node) if !self.has(rig, node))
    }

    fn actual(&self, rig: &Rig, channel: Channel) -> Option<&'a [f32]> {
        if self.is_left_out(rig, channel) {
            return None;
        }
        let (local, index) = (self.poses.local(self.index), self.index);
        match channel {
            Channel::Translation(node) => local.get(node).map(|pose| &pose.translation[..]),
            Channel::Rotation(node) => local.get(node).map(|pose| &pose.rotation[..]),
            Channel::Scale(node) => local.get(node).map(|pose| &pose.scale[..]),
            Channel::Weights(node) => self.poses.weights(index).get(rig.weight_range(node)),
            Channel::Property(property) => self.poses.properties(index).get(rig.properties()[property].range()),
        }
    }

    /// Checks one local value if the back end gave it. Returns the right answer nearest to that, and whether it did.
    fn channel(&mut self, rig: &Rig, channel: Channel) -> (Blended, bool) {
        let (case, instance) = (self.case, self.instance);
        let blend = |other_arcs| case.reference.blend(instance, &case.layers, channel, other_arcs);
        let mut blended = blend(0);
        let slack = self.solved.as_ref().map_or(0.0, |solved| solved.amend(channel, &mut blended));
        self.outcome.ambiguous_arcs += u64::from(blended.ambiguous != 0);
        self.outcome.degenerate_rotations += u64::from(blended.length < DEGENERATE_LENGTH);
        let Some(actual) = self.actual(rig, channel) else { return (blended, false) };
        let actual = || actual.iter().map(|&number| f64::from(number));
        let is_rotation = channel.kind(rig) == Kind::Quaternion;
        let error = |blended: &Blended| {
            let with_sign = |sign: f64| distance(actual(), blended.value.iter().map(|number| sign * number));
            if is_rotation { with_sign(1.0).min(with_sign(-1.0)) } else { with_sign(1.0) }
        };
        if blended.ambiguous != 0 {
            // One layer's choice can make a later one's a tie too, so every combination is tried.
            blended = (0..2 << instance.layer_count)
                .map(blend)
                .min_by(|a, b| error(a).total_cmp(&error(b)))
                .unwrap_or(blended);
        }

        let (name, node) = (check_name(channel), channel.node(rig));
        let (layers, steps) = (f64::from(blended.layers.max(1)), self.arithmetic.steps(&blended).max(1.0));
        self.outcome.samples += blended.value.len() as u64;
        if blended.length < DEGENERATE_LENGTH {
            let length = actual().map(|number| number * number).sum::<f64>().sqrt();
            self.record("length of a rotation", node, (length - 1.0).abs(), LOCAL_TOLERANCE * steps);
            blended.value = actual().collect();
        } else if blended.is_key && !self.folds() {
            self.record(
                &format!("{name} on a key"),
                node,
                error(&blended),
                if is_rotation { KEY_ROTATION_TOLERANCE } else { 0.0 },
            );
        } else {
            let error = (error(&blended) - slack).max(0.0) * blended.length / (layers * blended.magnitude.max(1.0));
            let (worst, allowed) = match self.folds() {
                true => (&mut self.outcome.max_error_folded, FOLDED_LOCAL_TOLERANCE),
                false => (&mut self.outcome.max_error, LOCAL_TOLERANCE),
            };
            *worst = worst.max(error);
            self.record(name, node, error, allowed * (steps / layers));
        }
        (blended, true)
    }

    fn matrices(&mut self, rig: &Rig, pose: &Pose, sizes: &[[f64; 3]]) {
        let mut scales = vec![Scale::default(); sizes.len()];
        let (each_node, folding) = match self.folds() {
            true => (
                MODEL_TOLERANCE * FOLDED_LOCAL_TOLERANCE / LOCAL_TOLERANCE,
                fold::MODEL_TOLERANCE * f64::from(1 + self.instance.layer_count),
            ),
            false => (MODEL_TOLERANCE, 0.0),
        };
        for &node in rig.order() {
            let above = rig.nodes()[node]
                .parent()
                .map_or(Scale { stretch: 1.0, allowed: folding, ..Scale::default() }, |parent| scales[parent]);
            let [translation, scale, errors] = sizes[node];
            let reach = above.reach + above.stretch * translation;
            let slack = self.solved.as_ref().map(|solved| solved.slack[node]).unwrap_or_default();
            scales[node] = Scale {
                stretch: above.stretch * scale,
                reach,
                allowed: above.allowed + each_node * errors,
                axes_slack: slack.axes,
                origin_slack: slack.origin,
            };
        }
        let size = scales.iter().map(|scale| scale.reach).fold(0.0, f64::max);
        scales.iter_mut().for_each(|scale| scale.reach = size);

        for output in self.poses.outputs() {
            match output {
                Output::Model => self.models(rig, pose, &scales),
                Output::Sockets => self.sockets(rig, pose, &scales),
                Output::Palette | Output::Palette4x4 => self.palette(output, rig, pose, &scales),
                Output::CompactPalette => self.compact_palette(rig, pose, &scales),
                Output::Bounds => self.bounds(rig, pose, &scales),
                // These have been judged channel by channel.
                Output::Local | Output::Weights | Output::Properties => {}
                // These are judged as the output that they were.
                Output::PreviousPalette
                | Output::PreviousPalette4x4
                | Output::PreviousCompactPalette
                | Output::PreviousSockets => {}
            }
        }
    }

    fn models(&mut self, rig: &Rig, pose: &Pose, scales: &[Scale]) {
        for (node, (actual, &expected)) in self.poses.model(self.index).iter().map(widen).zip(&pose.model).enumerate() {
            if !self.has(rig, node) {
                continue;
            }
            self.outcome.max_displacement = self.outcome.max_displacement.max(actual.w_axis.distance(expected.w_axis));
            self.matrix("model matrix", node, actual, expected, scales[node]);
        }
    }

    fn sockets(&mut self, rig: &Rig, pose: &Pose, scales: &[Scale]) {
        for (&node, actual) in rig.sockets().iter().zip(self.poses.sockets(self.index)) {
            self.matrix(
                "socket",
                node,
                widen(actual),
                pose.placement * pose.model[node],
                scales[node].under(pose.placement),
            );
        }
    }

    fn palette(&mut self, output: Output, rig: &Rig, pose: &Pose, scales: &[Scale]) {
        for (joint, (node, bind)) in rig.joints().enumerate() {
            if !self.has(rig, node) {
                continue;
            }
            let expected = pose.placement * pose.model[node] * widen(bind);
            let scale = scales[node].under(pose.placement).then(widen(bind));
            if output == Output::Palette {
                self.matrix("palette", node, widen(&self.poses.palette(self.index)[joint]), expected, scale);
            } else {
                let actual = glam::Mat4::from_cols_array_2d(&self.poses.palette_4x4(self.index)[joint]).as_dmat4();
                let last_row = distance(actual.row(3).to_array(), expected.row(3).to_array());
                self.record("last row of the 4x4 palette", Some(node), last_row, 0.0);
                self.matrix("4x4 palette", node, actual, expected, scale);
            }
        }
    }

    /// A joint is unpacked and held to its matrix, with room for any shear or uneven scale that the matrix has.
    fn compact_palette(&mut self, rig: &Rig, pose: &Pose, scales: &[Scale]) {
        for ((node, bind), actual) in rig.joints().zip(self.poses.compact_palette(self.index)) {
            if self.has(rig, node) {
                let (expected, scale) = (pose.model[node] * widen(bind), scales[node].then(widen(bind)));
                let allowed =
                    f64::from(CompactJoint::ROTATION_ERROR) + COMPACT_GAIN * (scale.allowed + distortion(expected));
                let scale = Scale { allowed, axes_slack: COMPACT_GAIN * scale.axes_slack, ..scale };
                self.matrix("compact palette", node, widen(&actual.to_matrix()), expected, scale);
            }
        }
    }

    /// The error is measured against the furthest that a box's corner can lie from the origin.
    fn bounds(&mut self, rig: &Rig, pose: &Pose, scales: &[Scale]) {
        let (mut reach, mut allowed, mut slack) = (f64::MIN_POSITIVE, 0f64, 0f64);
        for (scale, own) in scales.iter().zip(rig.boxes_at(self.instance.level())) {
            let furthest = DVec3::X * own.map_or(0.0, Bounds::furthest);
            let scale = scale.under(pose.placement).then(DMat4::from_translation(furthest));
            (reach, allowed) = (reach.max(scale.reach), allowed.max(scale.allowed));
            // A corner may lie off all three axes.
            slack = slack.max(3f64.sqrt() * scale.origin_slack);
        }
        let actual = self.poses.bounds(self.index).into_iter().flat_map(|actual| [actual.min, actual.max]);
        let error =
            distance(actual.flatten().map(f64::from), pose.bounds().into_iter().flat_map(|corner| corner.to_array()));
        self.model_error("bounds", None, 6, (error - slack).max(0.0) / reach, allowed);
    }

    /// The error is how far the origin, or a point as far away as the rig is large, is displaced.
    fn matrix(&mut self, check: &str, node: usize, actual: DMat4, expected: DMat4, scale: Scale) {
        // Below this, f32 runs into denormals that drivers may flush.
        const FLOOR: f64 = 1e-30;
        let column =
            |index: usize| distance(actual.col(index).truncate().to_array(), expected.col(index).truncate().to_array());
        let axes = (column(0).max(column(1)).max(column(2)) - scale.axes_slack).max(0.0);
        let origin = (column(3) - scale.origin_slack).max(0.0);
        self.model_error(
            check,
            Some(node),
            12,
            (axes / scale.stretch.max(FLOOR)).max(origin / scale.reach.max(FLOOR)),
            scale.allowed,
        );
    }

    fn model_error(&mut self, check: &str, node: Option<usize>, numbers: u64, error: f64, allowed: f64) {
        self.outcome.samples += numbers;
        self.outcome.max_model_error_ratio = self.outcome.max_model_error_ratio.max(error / allowed);
        self.record(check, node, error, allowed);
    }
}

fn check_name(channel: Channel) -> &'static str {
    match channel {
        Channel::Translation(_) => "translation",
        Channel::Rotation(_) => "rotation",
        Channel::Scale(_) => "scale",
        Channel::Weights(_) => "morph weights",
        Channel::Property(_) => "property",
    }
}

#[cfg(test)]
#[test]
fn packed_words_may_look_like_nan_but_must_be_written() {
    let (element, poison) = ([Word::Float, Word::Bits, Word::Padding], f32::from_bits(POISON));
    let faults =
        [[1.0, f32::NAN, poison], [1.0, poison, 0.0], [f32::NAN, 0.0, 0.0]].map(|words| fault_in(&words, &element));
    assert_eq!(faults, [None, Some("unwritten"), Some("NaN in")]);
}
