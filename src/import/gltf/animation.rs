//! Animations, with KHR_animation_pointer.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::accessor::{Numbers, Typed};
use super::buffers::{Buffers, cached};
use super::schema::{Animation, Channel, ChannelTarget, Whole, item};
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error, quoted};
use crate::import::Asset;
use crate::{Clip, Interpolation, Kind, Place, Rig, Target, Track, Warning, WarningKind};

pub(super) fn read(buffers: &Buffers, asset: &mut Asset, budget: &mut Budget) -> Result<()> {
    budget.check_clips(buffers.root.animations.len())?;
    let mut reader =
        Reader { buffers, rig: &asset.rig, budget, decoded: vec![OnceCell::new(); buffers.root.accessors.len()] };
    for (index, animation) in buffers.root.animations.iter().enumerate() {
        let name = animation.name.as_deref().unwrap_or_default();
        let mut warn = |warning: Warning| {
            asset.warnings.push(warning.within(Place::clip(name)).within(Place::Animation(index)));
        };
        let clip = reader.clip(animation, &mut warn).within(|| Place::clip(name)).within(|| Place::Animation(index));
        asset.clips.push(clip.or_else(|cause| Clip::faulty(name, cause))?);
    }
    Ok(())
}

struct Reader<'a, 'file> {
    buffers: &'a Buffers<'file>,
    rig: &'a Rig,
    budget: &'a mut Budget,
    /// Channels share accessors, and tracks then share their keys.
    decoded: Vec<OnceCell<Arc<[f32]>>>,
}

/// What a channel drives.
enum Aim {
    Whole(Target),
    /// One morph weight, by node and index. It is a property until it is merged with the node's others.
    OneWeight(Target, usize, usize),
}

struct OneWeight {
    channel: usize,
    weight: usize,
    track: Track,
}

impl Reader<'_, '_> {
    fn clip(&mut self, animation: &Animation, warn: &mut impl FnMut(Warning)) -> Result<Clip> {
        animation.fault.clone().map_or(Ok(()), Err)?;
        if let Some(number) = animation.samplers.iter().find_map(|sampler| sampler.interpolation.as_ref()?.as_u64()) {
            let cause = format!(
                "its interpolation is the number {number}; 0 is taken for LINEAR, 1 for STEP and 2 for CUBICSPLINE"
            );
            warn(Warning::new(WarningKind::Guessed, cause));
        }
        let (mut tracks, mut single_weights) = (Vec::new(), BTreeMap::<usize, Vec<_>>::new());
        for (index, channel) in animation.channels.iter().enumerate() {
            match self.aim(&channel.target).within(|| Place::item("channel", index))? {
                Some(Aim::Whole(target)) => tracks.push((index, self.track(animation, index, channel, target)?)),
                Some(Aim::OneWeight(target, node, weight)) => {
                    single_weights.entry(node).or_default().push(OneWeight {
                        channel: index,
                        weight,
                        track: self.track(animation, index, channel, target)?,
                    });
                }
                None if channel.target.node.is_none() => {}
                None => {
                    let cause = format!("it is skipped: {:?} is not a path that glTF defines", channel.target.path);
                    warn(Warning::new(WarningKind::Skipped, cause).within(Place::item("channel", index)));
                }
            }
        }
        for (node, parts) in single_weights {
            match self.merge_weights(node, &parts).within(|| Place::Node(node))? {
                Some(merged) => tracks.push((parts[parts.len() - 1].channel, merged)),
                None => {
                    let cause = "its weights are keyed too differently to merge, and are sampled as properties";
                    warn(Warning::new(WarningKind::Approximated, cause).within(Place::Node(node)));
                    tracks.extend(parts.into_iter().map(|part| (part.channel, part.track)));
                }
            }
        }
        tracks.sort_by_key(|&(channel, _)| channel);
        let tracks: Vec<_> = tracks.into_iter().map(|(_, track)| track).collect();
        let rate = tracks.iter().max_by_key(|track| track.key_count()).and_then(even_rate);
        let clip = Clip::new(animation.name.clone().unwrap_or_default()).with_tracks(tracks);
        match rate {
            Some(rate) => clip.with_frame_rate(rate),
            None => Ok(clip),
        }
    }

    fn aim(&self, target: &ChannelTarget) -> Result<Option<Aim>> {
        let on_node = |node: usize, path: &str| {
            item(self.rig.nodes(), "node", Whole(node))?;
            let built_in = matches!(path, "translation" | "rotation" | "scale" | "weights");
            Ok(built_in.then(|| Aim::Whole(Target::new(Some(node.into()), "", path))))
        };
        let Some(pointer) = target.extensions.pointer.as_ref().map(|extension| &extension.pointer) else {
            return target.node.map_or(Ok(None), |node| on_node(node.0, &target.path.to_ascii_lowercase()));
        };
        let property = Target::property(pointer);
        let Some((node, path)) = crate::model::clip::node_pointer(pointer) else {
            return Ok(Some(Aim::Whole(property)));
        };
        Ok(Some(match (on_node(node, path)?, path.strip_prefix("weights/").map(str::parse)) {
            (Some(aim), _) => aim,
            (None, Some(Ok(weight))) if !self.rig.nodes()[node].weights().is_empty() => {
                item(self.rig.nodes()[node].weights(), "morph weight", Whole(weight))?;
                Aim::OneWeight(property, node, weight)
            }
            (None, _) => Aim::Whole(property),
        }))
    }

    fn track(&mut self, animation: &Animation, index: usize, channel: &Channel, target: Target) -> Result<Track> {
        self.keys(animation, channel, &target).within(|| Place::part(&target)).within(|| Place::item("channel", index))
    }

    fn keys(&mut self, animation: &Animation, channel: &Channel, target: &Target) -> Result<Track> {
        let sampler = item(&animation.samplers, "sampler", channel.sampler)?;
        let interpolation = match &sampler.interpolation {
            None => Interpolation::Linear,
            Some(Value::String(name)) => crate::import::names::interpolation(name)?,
            Some(other) => {
                let numbered = [Interpolation::Linear, Interpolation::Step, Interpolation::Cubic];
                let found = other.as_u64().and_then(|number| numbered.get(usize::try_from(number).ok()?).copied());
                found.ok_or_else(|| error!(Schema, "the interpolation {} is not a name", quoted(&other.to_string())))?
            }
        };
        let (element_types, numbers): (&[&str], _) = match target {
            Target::Translation(_) | Target::Scale(_) => (&["VEC3"], Numbers::Float),
            Target::Rotation(_) => (&["VEC4"], Numbers::FloatOrNormalized),
            Target::Weights(_) => (&["SCALAR"], Numbers::FloatOrNormalized),
            Target::Property { .. } => (&["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"], Numbers::Any),
        };
        // KHR_animation_pointer converts any component type to what its target needs.
        let numbers = if channel.target.extensions.pointer.is_some() { Numbers::Any } else { numbers };
        let input = self.buffers.typed(sampler.input, &["SCALAR"], Numbers::Float).within(|| Place::part("input"))?;
        let output = self.buffers.typed(sampler.output, element_types, numbers).within(|| Place::part("output"))?;
        self.budget.track(input.count, output.count.saturating_mul(output.width))?;

        let each = input.count * interpolation.values_per_key();
        let mismatch = || {
            let (keys, values) = (input.count, output.count);
            error!(
                CountMismatch,
                "{keys} {interpolation:?} key times in accessor {} do not match {values} values in accessor {}",
                input.index,
                output.index
            )
        };
        let per_key = output
            .count
            .checked_div(each)
            .filter(|&per_key| per_key > 0 && per_key * each == output.count)
            .ok_or_else(mismatch)?;
        let kind = match (target, output.width, per_key) {
            (Target::Weights(_), _, count) => Kind::Weights(count),
            (Target::Rotation(_), _, 1) => Kind::Quaternion,
            (_, 1, 1) => Kind::Number,
            (_, 2, 1) => Kind::Vec2,
            (_, 3, 1) => Kind::Vec3,
            (_, 4, 1) => Kind::Vec4,
            (_, width, 1) => Kind::Weights(width),
            (Target::Property { name, .. }, 1, count) if name.ends_with("/weights") => Kind::Weights(count),
            _ => return Err(mismatch()),
        };
        let morphs = if let Target::Weights(node) = target {
            self.rig.nodes()[self.rig.find(node.clone())?].weights().len()
        } else {
            0
        };
        ensure!(
            morphs == 0 || morphs == per_key,
            CountMismatch,
            "{per_key} weights per key, but the node has {morphs} morph targets"
        );
        ensure!(per_key <= Rig::MAX_VALUES, Limit, "{per_key} weights per key, and a rig may have {}", Rig::MAX_VALUES);
        Track::new(target.clone(), kind, interpolation, self.numbers(input)?, self.numbers(output)?)
    }

    fn numbers(&mut self, typed: Typed) -> Result<Arc<[f32]>> {
        let read = || Ok(self.buffers.read(typed, self.budget, |number| number as f32)?.into());
        cached(&self.decoded[typed.index], read).cloned()
    }

    /// One weights track from tracks of single weights, where that changes no value.
    fn merge_weights(&mut self, node: usize, parts: &[OneWeight]) -> Result<Option<Track>> {
        let (first, rest) = (&parts[0].track, self.rig.nodes()[node].weights());
        let all = |rule: &dyn Fn(&Track) -> bool| parts.iter().all(|part| rule(&part.track));
        ensure!(all(&|track| track.kind() == Kind::Number), WrongKind, "a single weight needs a SCALAR output");
        let alike = all(&|track| track.interpolation() == first.interpolation());
        let same_times = alike && all(&|track| track.times() == first.times());
        let smooth =
            |track: &Track| track.interpolation() != Interpolation::Cubic && track.times().is_sorted_by(|a, b| a < b);
        if !(same_times || all(&smooth)) {
            return Ok(None);
        }
        let mut times = first.times().to_vec();
        if !same_times {
            times = parts.iter().flat_map(|part| part.track.times()).copied().collect();
            if !alike {
                // Among linear keys, a step needs one just before it.
                times.extend(times.clone().into_iter().map(f32::next_down));
            }
            times.sort_by(f32::total_cmp);
            times.dedup();
        }
        let per_key = first.interpolation().values_per_key();
        self.budget.track(times.len(), (times.len() * per_key).saturating_mul(rest.len().max(parts.len())))?;
        let is_value = |row: usize| row % per_key == per_key / 2;
        let at_rest = |row| rest.iter().map(move |&weight| if is_value(row) { weight } else { 0.0 });
        let mut values: Vec<f32> = (0..times.len() * per_key).flat_map(at_rest).collect();
        for (row, numbers) in values.chunks_exact_mut(rest.len()).enumerate() {
            for OneWeight { weight, track, .. } in parts {
                if same_times {
                    numbers[*weight] = track.values()[row];
                } else {
                    track.sample(times[row], &mut numbers[*weight..=*weight]);
                }
            }
        }
        let interpolation = if alike { first.interpolation() } else { Interpolation::Linear };
        Track::new(Target::Weights(node.into()), Kind::Weights(rest.len()), interpolation, times, values).map(Some)
    }
}

/// glTF stores no frame rate, but evenly spaced keys show it.
fn even_rate(track: &Track) -> Option<f32> {
    let intervals = track.key_count() - 1;
    let rate = intervals as f64 / (f64::from(track.end_time()) - f64::from(track.start_time()));
    let even = intervals >= 2 && (0..intervals).all(|key| (track.interval(key) * rate - 1.0).abs() < 0.01);
    Some(((rate * 100.0).round() / 100.0) as f32).filter(|rate| even && rate.is_normal())
}
