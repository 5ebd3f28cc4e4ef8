//! Seeded instances, layers and crowds for a case's clips.

use std::collections::HashSet;
use std::time::Duration;

use super::case::{Case, KeyQuery, Route};
use super::random::Random;
use crate::error::Result;
use crate::playback::{Blend, BlendTree, Crowd, Fade, Looping, Motion, Overlay, Play, Records};
use crate::{ClipId, Instance, Layer, MaskId, Rig, RigId, from_mat4};

/// Each key's time and the floats on either side, and then both zeros, denormals and times far outside any range.
pub(super) fn telling_times(keys: impl Iterator<Item = f32>) -> impl Iterator<Item = f32> {
    let awkward = [0.0, f32::from_bits(1), 1e-40, f32::MIN_POSITIVE, 1e9, 3e30, f32::MAX];
    keys.flat_map(|time| [time.next_down(), time, time.next_up()])
        .chain(awkward.into_iter().flat_map(|time| [time, -time]))
}

impl Case {
    /// Asks for every key of every timeline, a float either side of each, and the awkward times.
    pub(super) fn query_every_key(&mut self) {
        for (id, clip) in self.bank.clips().zip(&self.clips) {
            let mut seen = HashSet::new();
            for &(track, _) in
                self.bank.0.infos[id.index()].searched.iter().filter(|(_, timeline)| seen.insert(timeline))
            {
                let times = telling_times(clip.tracks()[track].times().iter().copied());
                self.queries.extend(times.map(|time| KeyQuery { clip: id, track, time }));
            }
        }
    }

    /// Adds every telling time of every clip, and one in each interval, or a random `most` of them.
    pub(super) fn add_key_times(&mut self, random: &mut Random, most: usize) {
        for (id, clip) in self.bank.clips().zip(&self.clips) {
            let mut keys: Vec<f32> = clip.tracks().iter().flat_map(|track| track.times()).copied().collect();
            keys.sort_by(f32::total_cmp);
            keys.dedup();
            let inside = keys.windows(2).map(|pair| random.between(pair[0], pair[1]));
            let rig = self.bank.0.infos[id.index()].rig();
            self.instances
                .extend(telling_times(keys.iter().copied()).chain(inside).map(|time| Instance::new(rig, id, time)));
        }
        random.0.shuffle(&mut self.instances);
        self.instances.truncate(most);
    }

    /// Adds instances of any rig, each with a number of layers from `layers`. A few are vacant or at rest.
    pub(super) fn add_random(&mut self, random: &mut Random, count: usize, layers: std::ops::RangeInclusive<usize>) {
        let choices = Choices::of(self);
        for remaining in (0..count).rev() {
            let (rig, clips, masks) = &choices.0[random.0.usize(..choices.0.len())];
            let moment = |random: &mut Random| {
                let clip = random.pick(clips);
                let tracks = self.clips[clip.index()].tracks();
                let times = tracks.get(random.0.usize(..tracks.len().max(1))).map_or(&[0.0][..], |track| track.times());
                let key = random.0.usize(..times.len());
                (
                    clip,
                    if random.chance(0.2) {
                        times[key]
                    } else {
                        random.between(times[key], *times.get(key + 1).unwrap_or(&(times[key] + 1.0)))
                    },
                )
            };
            // The last is always real, since that is the one that a wrong bound loses.
            if clips.is_empty() || (remaining > 0 && random.chance(0.02)) {
                self.instances.push(if remaining > 0 && random.chance(0.5) {
                    Instance::VACANT
                } else {
                    Instance::rest(*rig)
                });
                continue;
            }
            let first = self.layers.len();
            for _ in 0..random.0.usize(layers.clone()) {
                let (clip, time) = moment(random);
                let weight =
                    if random.chance(0.2) { random.pick(&[0.0, 1.0, -0.5, 1.5, 1e-6]) } else { random.0.f32() };
                let layer = if random.chance(0.3) {
                    Layer::additive(clip, time, weight)
                } else {
                    Layer::blend(clip, time, weight)
                };
                self.layers.push(if random.chance(0.3) { layer.with_mask(random.pick(masks)) } else { layer });
            }
            let (clip, time) = moment(random);
            self.instances.push(Instance::new(*rig, clip, time).with_layers(first..self.layers.len()));
        }
    }

    /// Adds a run of instances with up to each number of layers, so that tiles share out their heads in every way.
    pub(super) fn add_every_layer_count(&mut self, random: &mut Random, run: usize) {
        for most in 0..=Instance::MAX_LAYERS {
            self.add_random(random, run / 2, 0..=most);
            self.add_random(random, run - run / 2, most..=most);
        }
    }

    /// Gives each instance any level, even one that its rig lacks.
    pub(super) fn add_levels(&mut self, random: &mut Random) {
        for instance in &mut self.instances {
            *instance = instance.with_level(random.0.usize(..Rig::MAX_LEVELS));
        }
    }

    pub(super) fn add_placements(&mut self, random: &mut Random) {
        self.placements = Some(self.instances.iter().map(|_| from_mat4(random.matrix(100.0))).collect());
    }

    /// Takes the records from a crowd whose instances were started and changed all through `span`.
    pub(super) fn add_crowd(&mut self, random: &mut Random, count: usize, span: Duration) -> Result<()> {
        const ROUNDS: u32 = 16;
        let (choices, mut crowd) = (Choices::of(self), Crowd::new(&self.bank, count)?);
        let (rig, clips, masks) = &choices.0[0];
        let play = |random: &mut Random| {
            let times = random.0.u32(1..2_000_000);
            let loops = [
                Looping::Repeat,
                Looping::PingPong,
                Looping::Once,
                Looping::RepeatTimes(times),
                Looping::PingPongTimes(times),
            ];
            let speeds = [1.0, 1.5, -1.0, random.between(-3.0, 3.0), random.between(-1000.0, 1000.0), 1e-6];
            let (start, length) =
                (random.pick(&[0.0, 0.0, 0.003, 1.0, 700.0]) * random.0.f32(), 10f32.powf(random.between(-2.9, 3.5)));
            let play = Play::new(random.pick(clips))
                .range(start..=start + random.pick(&[length, length, length, 0.125, 1.0, 0.0]));
            play.speed(random.pick(&speeds)).looping(random.pick(&loops))
        };
        let cycle = |random: &mut Random| Play::new(random.pick(clips)).range(0.0..=random.between(0.1, 3.0));
        let synchronised = Blend::space_1d("x", [0.0, 0.5, 1.0].map(|at| (at, cycle(random)))).synchronised();
        let upper = Blend::between("x", cycle(random), cycle(random));
        let roots = [
            synchronised.clone().additive("x", cycle(random)),
            synchronised.clone().masked("x", upper, random.pick(masks)),
            synchronised,
        ];
        let trees = roots.into_iter().map(|root| BlendTree::new(&self.bank, root)).collect::<Result<Vec<_>>>()?;
        let tree = |random: &mut Random| trees[random.0.usize(..trees.len())].with_parameter("x", random.0.f32());
        let motion = |random: &mut Random| -> Result<Motion> {
            Ok(if random.chance(0.2) { tree(random)?.into() } else { play(random).into() })
        };
        let mut ids = Vec::new();
        for round in 1..=ROUNDS {
            while ids.len() < count * round as usize / ROUNDS as usize {
                ids.push(crowd.spawn(*rig, motion(random)?)?);
            }
            for _ in 0..ids.len() / 16 {
                let (id, length) = (random.pick(&ids), span.mul_f32(random.0.f32()));
                let fade = random.pick(&[Fade::NONE, Fade::linear(length), Fade::smooth(length)]);
                let overlay = Overlay::masked(play(random), random.pick(masks));
                match random.0.u8(..12) {
                    0 => crowd.set_paused(id, random.chance(0.5)),
                    1 => crowd.set_speed(id, random.between(-1.0, 1.0)),
                    2 => crowd.seek_phase(id, random.between(-0.2, 1.2)),
                    3 | 4 => crowd.set_overlay(id, random.0.u8(..2), overlay, fade),
                    5 => crowd.set_overlay(id, 0, overlay.one_shot(fade), fade),
                    6 => crowd.set_time_scale(id, random.pick(&[0.0, 1.0, 0.37, 1.9])),
                    7 => crowd.fade_to(id, tree(random)?, fade).and(crowd.ease_parameter(
                        id,
                        "x",
                        0.9,
                        Fade::smooth(span),
                    )),
                    8 => {
                        crowd.play(id, play(random).looping(Looping::Once)).and(crowd.queue(id, motion(random)?, fade))
                    }
                    9 => crowd.fade_in_phase(id, motion(random)?, fade),
                    _ => crowd.fade_to(id, motion(random)?, fade),
                }?;
                if self.bank.0.has_levels {
                    crowd.set_level(id, random.0.usize(..Rig::MAX_LEVELS))?;
                }
            }
            crowd.advance(span / ROUNDS + Duration::from_nanos(random.pick(&[0, 1, 12_345_677])), |_| {})?;
        }
        crowd.despawn(ids[count / 2])?;
        let mut records = Records::new();
        let input = crowd.records(&mut records);
        (self.instances, self.layers) = (input.instances.into(), input.layers.into());
        self.route = Route::Playback(Box::new(crowd));
        Ok(())
    }
}

/// Each rig with its clips and masks.
struct Choices(Vec<(RigId, Vec<ClipId>, Vec<MaskId>)>);

impl Choices {
    fn of(case: &Case) -> Self {
        let of_rig = |rig| {
            let clips = case.bank.clips().filter(|clip| case.bank.0.infos[clip.index()].rig() == rig);
            let masks = case.masks().iter().zip(0..).filter(|((owner, _), _)| *owner == rig);
            (rig, clips.collect(), masks.map(|(_, id)| MaskId(id)).collect())
        };
        Self(case.bank.rigs().map(of_rig).collect())
    }
}
