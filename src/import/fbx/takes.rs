//! Takes as clips.
//!
//! An FBX transform comes from Euler angles, pivots and layers of curves, which no track can hold. ufbx bakes it into
//! linear keys of translation, rotation and scale. Those are then cut to the take's span, since takes can share curves.

use std::collections::{BTreeSet, HashMap};

use ufbx::{AnimStack, BakedAnim, BakedKeyFlags, BakedVec3, Scene};

use super::rig::{full_weight, index_of, morph_channels, nodes, quaternion, vector};
use super::scene::{allocator, error_of};
use crate::budget::Budget;
use crate::error::{Result, Within, quoted};
use crate::import::merge;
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
        clips.push(clip.or_else(|cause| merge::faulty(name, cause))?);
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

impl Reader<'_> {
    fn clip(&mut self, take: &AnimStack, name: &str) -> Result<Clip> {
        let frame_rate = Some(self.scene.settings.frames_per_second).filter(|rate| FRAME_RATES.contains(rate));
        let options = ufbx::BakeOpts {
            temp_allocator: allocator(self.budget),
            result_allocator: allocator(self.budget),
            resample_rate: frame_rate.map_or(LEAST_SAMPLE_RATE, |rate| rate * (LEAST_SAMPLE_RATE / rate).ceil()),
            max_keyframe_segments: MOST_SAMPLES_BETWEEN_KEYS,
            step_handling: ufbx::BakeStepHandling::CustomDuration,
            step_custom_duration: STEP_SECONDS,
            step_custom_epsilon: STEP_SHARE,
            ..Default::default()
        };
        let baked = ufbx::bake_anim(self.scene, &take.anim, options).map_err(|cause| error_of(&cause, self.budget))?;
        self.budget.ufbx(baked.metadata.result_memory_used)?;

        let span = Span::of(take, &baked);
        let mut tracks = Vec::new();
        for node in &baked.nodes {
            let Some(index) = index_of(&self.scene.nodes[node.typed_id as usize]) else { continue };
            let place = || Place::named_node(self.rig.nodes()[index].name());
            tracks.extend(self.transform(index, node, span).within(place)?);
        }
        tracks.extend(self.weights(&baked, span)?);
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

    /// A track for each node whose morph weights have curves, with a key wherever any of them has one.
    fn weights(&mut self, baked: &BakedAnim, span: Span) -> Result<Vec<Track>> {
        let mut by_node = std::collections::BTreeMap::<usize, Vec<(usize, f64, &[BakedVec3])>>::new();
        for element in &baked.elements {
            let is_layer = self.scene.elements[element.element_id as usize].type_ == ufbx::ElementType::AnimLayer;
            for property in element.props.iter().filter(|property| !property.keys.is_empty() && !is_layer) {
                if property.name != MORPH_PERCENT && !property.constant_value {
                    self.unread.insert(quoted(&property.name));
                }
                let driven = self.morphs.get(&element.element_id).filter(|_| property.name == MORPH_PERCENT);
                for &DrivenWeight { node, weight, per_percent } in driven.into_iter().flatten() {
                    self.budget.ufbx(size_of::<f64>() * property.keys.len())?;
                    by_node.entry(node).or_default().push((weight, per_percent, &property.keys));
                }
            }
        }
        let mut tracks = Vec::new();
        for (index, curves) in by_node {
            let node = &self.rig.nodes()[index];
            let mut times: Vec<_> = curves.iter().flat_map(|(_, _, keys)| keys.iter().map(|key| key.time)).collect();
            times.sort_by(f64::total_cmp);
            let values_at = |time| {
                let mut values = node.weights().to_vec();
                for &(weight, per_percent, keys) in &curves {
                    values[weight] = (per_percent * ufbx::evaluate_baked_vec3(keys, time).x) as f32;
                }
                values
            };
            let (target, kind) = (Target::Weights(index.into()), Kind::Weights(node.weights().len()));
            let track = self.track(target, kind, span, times.into_iter(), values_at);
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
