//! Takes as clips.
//!
//! An FBX transform comes from Euler angles, pivots and layers of curves, which no track can hold. ufbx bakes it into
//! linear keys of translation, rotation and scale. Those are then cut to the take's span, since takes can share curves.
//! Baking stops at a curve's last key, so whatever has a curve that repeats is evaluated at even steps through the span too.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use ufbx::{AnimStack, BakedAnim, BakedKeyFlags, BakedVec3, Scene};

use super::rig::{full_weight, index_of, morph_channels, nodes, quaternion, vector};
use super::scene::{allocator, error_of};
use crate::budget::Budget;
use crate::error::{Result, Within, quoted};
use crate::{Clip, Interpolation, Kind, Place, Rig, Target, Track, Warning, WarningKind};

/// Curves with sparse keys are sampled at the first multiple of the file's frame rate that reaches this.
const LEAST_SAMPLE_RATE: f64 = 60.0;
const FRAME_RATES: std::ops::RangeInclusive<f64> = 1.0..=1000.0;
const MOST_SAMPLES_BETWEEN_KEYS: usize = 1024;
/// A step becomes a ramp this long, or this share of its time if that is more, which f32 times can still tell apart.
const STEP_SECONDS: f64 = 1e-5;
const STEP_SHARE: f64 = 1e-6;
/// The name of every take from Mixamo.
const MIXAMO: &str = "mixamo.com";
/// The property that holds a morph weight, from 0 to 100.
const MORPH_PERCENT: &str = "DeformPercent";

pub(super) fn read(
    scene: &Scene,
    stem: Option<&str>,
    rig: &Rig,
    budget: &mut Budget,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Clip>> {
    budget.check_clips(scene.anim_stacks.len())?;
    let mut reader = Reader { scene, rig, budget, morphs: HashMap::new(), unread: BTreeSet::new() };
    for (node, source) in nodes(scene) {
        for (weight, (_, channel)) in morph_channels(source).enumerate() {
            let driven = DrivenWeight { node, weight, per_percent: 0.01 / full_weight(channel) };
            reader.morphs.entry(channel.element.element_id).or_default().push(driven);
        }
    }
    let mut clips = Vec::new();
    // Exporters often leave an empty take before the real one.
    for take in scene.anim_stacks.iter().filter(|take| take.layers.iter().any(|layer| !layer.anim_props.is_empty())) {
        let name = stem.filter(|_| take.element.name == MIXAMO).unwrap_or(&take.element.name);
        let clip = reader.clip(take, name).within(|| Place::clip(&take.element.name));
        clips.push(clip.or_else(|cause| Clip::faulty(name, cause))?);
    }
    if !reader.unread.is_empty() {
        const NAMED: usize = 6;
        let names = Vec::from_iter(reader.unread.iter().take(NAMED).cloned()).join(", ");
        let more = if reader.unread.len() > NAMED { " and others" } else { "" };
        let cause = format!("only transforms and morph weights are read, and not the curves of {names}{more}");
        warnings.push(Warning::new(WarningKind::Skipped, cause));
    }
    Ok(clips)
}

struct Reader<'a> {
    scene: &'a Scene,
    rig: &'a Rig,
    budget: &'a mut Budget,
    /// By the element of a morph channel.
    morphs: HashMap<u32, Vec<DrivenWeight>>,
    /// The quoted names of other properties that move.
    unread: BTreeSet<String>,
}

struct DrivenWeight {
    node: usize,
    weight: usize,
    per_percent: f64,
}

/// The curve of one of a node's morph weights.
struct WeightCurve<'a> {
    weight: usize,
    per_percent: f64,
    keys: &'a [BakedVec3],
    element: u32,
}

/// The part of the baked times that a take plays.
#[derive(Clone, Copy)]
struct Span {
    start: f64,
    end: f64,
}

impl Span {
    fn of(take: &AnimStack, baked: &BakedAnim) -> Self {
        if take.time_begin < take.time_end {
            Self { start: take.time_begin, end: take.time_end }
        } else {
            Self { start: baked.key_time_min, end: baked.key_time_max }
        }
    }

    /// Ascending times, with any outside the span moved to its ends.
    fn cut(self, times: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut times: Vec<_> = times.map(|time| time.max(self.start).min(self.end)).collect();
        times.dedup_by_key(|time| self.clip_time(*time));
        times
    }

    fn clip_time(self, time: f64) -> f32 {
        (time - self.start) as f32
    }
}

/// The elements that have a curve which repeats, or goes on in a line, into some part of a take.
struct Repeats<'a> {
    take: &'a AnimStack,
    span: Span,
    elements: HashSet<u32>,
    /// Even steps through the span, if there are any such elements.
    steps: Vec<f64>,
}

impl<'a> Repeats<'a> {
    fn of(take: &'a AnimStack, span: Span, rate: f64, budget: &mut Budget) -> Result<Self> {
        let goes_on = |curve: &ufbx::AnimCurve| {
            let is_held = |end: &ufbx::Extrapolation| end.mode == ufbx::ExtrapolationMode::Constant;
            (span.start < curve.min_time && !is_held(&curve.pre_extrapolation))
                || (span.end > curve.max_time && !is_held(&curve.post_extrapolation))
        };
        let properties = take.layers.iter().flat_map(|layer| layer.anim_props.iter());
        let repeating =
            properties.filter(|property| property.anim_value.curves.iter().flatten().any(|curve| goes_on(curve)));
        let elements = HashSet::from_iter(repeating.map(|property| property.element.element_id));
        let count =
            if elements.is_empty() { 0 } else { (((span.end - span.start) * rate).ceil() as usize).saturating_add(1) };
        budget.ufbx(count.saturating_mul(size_of::<f64>()))?;
        Ok(Self { take, span, elements, steps: (0..count).map(|step| span.start + step as f64 / rate).collect() })
    }

    /// A scale that is not inherited bears on the transforms of its node's children.
    fn bear_on(&self, node: &ufbx::Node) -> bool {
        let has_one = |node: &ufbx::Node| self.elements.contains(&node.element.element_id);
        has_one(node) || node.parent.as_deref().is_some_and(|parent| has_one(parent) && parent.scale_helper.is_some())
    }

    /// Some baked times and the steps, in order.
    fn times_with(&self, baked: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut times = Vec::from_iter(baked.chain(self.steps.iter().copied()));
        times.sort_by(f64::total_cmp);
        times
    }
}

impl Reader<'_> {
    fn clip(&mut self, take: &AnimStack, name: &str) -> Result<Clip> {
        let frame_rate = Some(self.scene.settings.frames_per_second).filter(|rate| FRAME_RATES.contains(rate));
        let sample_rate = frame_rate.map_or(LEAST_SAMPLE_RATE, |rate| rate * (LEAST_SAMPLE_RATE / rate).ceil());
        let options = ufbx::BakeOpts {
            temp_allocator: allocator(self.budget),
            result_allocator: allocator(self.budget),
            resample_rate: sample_rate,
            max_keyframe_segments: MOST_SAMPLES_BETWEEN_KEYS,
            step_handling: ufbx::BakeStepHandling::CustomDuration,
            step_custom_duration: STEP_SECONDS,
            step_custom_epsilon: STEP_SHARE,
            ..Default::default()
        };
        let baked = ufbx::bake_anim(self.scene, &take.anim, options).map_err(|cause| error_of(&cause, self.budget))?;
        self.budget.ufbx(baked.metadata.result_memory_used)?;

        let span = Span::of(take, &baked);
        let repeats = Repeats::of(take, span, sample_rate, self.budget)?;
        let mut tracks = Vec::new();
        for node in &baked.nodes {
            let source = &self.scene.nodes[node.typed_id as usize];
            let Some(index) = index_of(source) else { continue };
            let made = match repeats.bear_on(source) {
                true => self.repeating_transform(index, node, &repeats),
                false => self.transform(index, node, span),
            };
            tracks.extend(made.within(|| Place::named_node(self.rig.nodes()[index].name()))?);
        }
        tracks.extend(self.weights(&baked, &repeats)?);
        let clip = Clip::new(name).with_tracks(tracks).with_duration(span.clip_time(span.end))?;
        match frame_rate {
            Some(rate) => clip.with_frame_rate(rate as f32),
            None => Ok(clip),
        }
    }

    /// ufbx bakes all three parts of a node that has any curve. One that has no keys of its own and rests gets no track.
    fn transform(&mut self, index: usize, node: &ufbx::BakedNode, span: Span) -> Result<Vec<Track>> {
        let (rest, mut tracks) = (self.scene.nodes[node.typed_id as usize].local_transform, Vec::new());
        let is_keyed = |flags: BakedKeyFlags| flags.has_any(BakedKeyFlags::KEYFRAME);
        let vectors = [
            (Target::Translation(index.into()), &node.translation_keys, rest.translation),
            (Target::Scale(index.into()), &node.scale_keys, rest.scale),
        ];
        for (target, keys, rest) in vectors {
            if keys.iter().any(|key| is_keyed(key.flags) || vector(key.value) != vector(rest)) {
                let value_at = |time| vector(ufbx::evaluate_baked_vec3(keys, time));
                tracks.push(self.track(target, Kind::Vec3, span, keys.iter().map(|key| key.time), value_at)?);
            }
        }
        let keys = &node.rotation_keys;
        if keys.iter().any(|key| is_keyed(key.flags) || quaternion(key.value) != quaternion(rest.rotation)) {
            let (times, value_at) =
                (keys.iter().map(|key| key.time), |time| quaternion(ufbx::evaluate_baked_quat(keys, time)));
            tracks.push(self.track(Target::Rotation(index.into()), Kind::Quaternion, span, times, value_at)?);
        }
        Ok(tracks)
    }

    fn repeating_transform(&mut self, index: usize, node: &ufbx::BakedNode, repeats: &Repeats) -> Result<Vec<Track>> {
        let source = &self.scene.nodes[node.typed_id as usize];
        let of_vectors = node.translation_keys.iter().chain(&node.scale_keys).map(|key| key.time);
        let all_times = repeats.times_with(of_vectors.chain(node.rotation_keys.iter().map(|key| key.time)));
        let (span, times) = (repeats.span, || all_times.iter().copied());
        let at = |time| ufbx::evaluate_transform(&repeats.take.anim, source, time);
        Ok(vec![
            self.track(Target::Translation(index.into()), Kind::Vec3, span, times(), |time| {
                vector(at(time).translation)
            })?,
            self.track(Target::Scale(index.into()), Kind::Vec3, span, times(), |time| vector(at(time).scale))?,
            self.track(Target::Rotation(index.into()), Kind::Quaternion, span, times(), |time| {
                quaternion(at(time).rotation)
            })?,
        ])
    }

    /// A track for each node whose morph weights have curves, with a key wherever any of them has one.
    fn weights(&mut self, baked: &BakedAnim, repeats: &Repeats) -> Result<Vec<Track>> {
        let mut by_node = BTreeMap::<usize, Vec<WeightCurve>>::new();
        for element in &baked.elements {
            let is_layer = self.scene.elements[element.element_id as usize].type_ == ufbx::ElementType::AnimLayer;
            for property in element.props.iter().filter(|property| !property.keys.is_empty() && !is_layer) {
                if property.name != MORPH_PERCENT && !property.constant_value {
                    self.unread.insert(quoted(&property.name));
                }
                let driven = self.morphs.get(&element.element_id).filter(|_| property.name == MORPH_PERCENT);
                for &DrivenWeight { node, weight, per_percent } in driven.into_iter().flatten() {
                    self.budget.ufbx(size_of::<f64>() * property.keys.len())?;
                    by_node.entry(node).or_default().push(WeightCurve {
                        weight,
                        per_percent,
                        keys: &property.keys,
                        element: element.element_id,
                    });
                }
            }
        }
        let mut tracks = Vec::new();
        for (index, curves) in by_node {
            let node = &self.rig.nodes()[index];
            let does_repeat = |curve: &WeightCurve| repeats.elements.contains(&curve.element);
            let mut times: Vec<_> = curves.iter().flat_map(|curve| curve.keys.iter().map(|key| key.time)).collect();
            times.extend(repeats.steps.iter().filter(|_| curves.iter().any(does_repeat)));
            times.sort_by(f64::total_cmp);
            let scene = self.scene;
            let percent_at = |curve: &WeightCurve, time| match does_repeat(curve) {
                true => {
                    ufbx::evaluate_prop(
                        &repeats.take.anim,
                        &scene.elements[curve.element as usize],
                        MORPH_PERCENT,
                        time,
                    )
                    .value_vec4
                    .x
                }
                false => ufbx::evaluate_baked_vec3(curve.keys, time).x,
            };
            let values_at = |time| {
                let mut values = node.weights().to_vec();
                for curve in &curves {
                    values[curve.weight] = (curve.per_percent * percent_at(curve, time)) as f32;
                }
                values
            };
            let (target, kind) = (Target::Weights(index.into()), Kind::Weights(node.weights().len()));
            let track = self.track(target, kind, repeats.span, times.into_iter(), values_at);
            tracks.push(track.within(|| Place::named_node(node.name()))?);
        }
        Ok(tracks)
    }

    fn track<V: IntoIterator<Item = f32>>(
        &mut self,
        target: Target,
        kind: Kind,
        span: Span,
        times: impl Iterator<Item = f64>,
        value_at: impl Fn(f64) -> V,
    ) -> Result<Track> {
        let times = span.cut(times);
        let numbers = times.len().saturating_mul(kind.width());
        self.budget.track(times.len(), numbers)?;
        self.budget.ufbx(numbers.saturating_mul(size_of::<f32>()))?;
        let values: Vec<_> = times.iter().copied().flat_map(value_at).collect();
        let times: Vec<_> = times.into_iter().map(|time| span.clip_time(time)).collect();
        let place = Place::part(&target);
        Track::new(target, kind, Interpolation::Linear, times, values).within(|| place)
    }
}
