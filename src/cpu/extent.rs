//! Boxes around whole clips.
//!
//! A clip is cut at every key, so that in each span every channel follows one smooth curve. From those curves comes a
//! bound on how fast any corner of any box can move in the span. The span is sampled at even steps, and each sample's box
//! is grown by as far as a corner can get in half a step. So the result holds every instant, and not only those sampled.

use glam::{DVec4, Vec3, Vec4};

use super::seek::Cursor;
use super::{Outputs, Sampler, decode};
use crate::bank::layout::{ClipHeader, NodeEntry, ROTATION, SCALE, TRANSLATION, Timeline, source};
use crate::bank::{Contents, StoredRig, node_table};
use crate::error::{Place, Result, ensure};
use crate::model::search::unordered;
use crate::{Bank, Bounds, ClipId, Instance, RigId};

/// Steps are made so short that a box is grown by this part of the rig's size, unless a span would need too many.
const SLACK: f64 = 1.0 / 256.0;
/// A rig that is a mere point counts as this part of its distance from the origin.
const LEAST_SIZE: f64 = 1.0 / 256.0;
const MOST_STEPS: f64 = 256.0;

impl Bank {
    /// A box that holds the [bounds](crate::Output::Bounds) of a clip at every time and level of detail, in model space.
    /// [Place](Bounds::transformed) it to cull an instance before any sampling. Between keys it may be about 1% too large.
    ///
    /// It samples the whole rig several times for each time at which any track has a key, so keep the answer.
    ///
    /// # Errors
    /// If there is no such clip, or it goes further than an `f32` can say.
    pub fn clip_bounds(&self, clip: ClipId) -> Result<Bounds> {
        let (info, bank) = (self.clip(clip)?, &*self.0);
        let stored = Stored::new(bank, &bank.clips[clip.index()]);
        let mut sampler = Sampler::new(self);
        let mut around = |times: &[f32]| {
            let instances = times.iter().map(|&time| Instance::new(info.rig(), clip, time));
            sampler.bounds_around(instances, stored.rig.levels.len())
        };

        let keys = stored.key_times();
        let first = around(&keys[..1])?;
        let size = f64::from((Vec3::from(first.max) - Vec3::from(first.min)).max_element());
        let mut whole = around(&[keys[0].next_down().max(f32::MIN), keys[keys.len() - 1]])?;
        for span in keys.windows(2) {
            // A channel may jump at the next key, so the span ends just before it.
            let (start, end) = (f64::from(span[0]), f64::from(span[1].next_down()));
            let Movement { speed, reach } = stored.movement(span[0]);
            let steps = (0.5 * speed * (end - start) / (SLACK * size.max(LEAST_SIZE * reach)).max(f64::MIN_POSITIVE))
                .ceil()
                .clamp(1.0, MOST_STEPS);
            let at = |step: usize| (start + (end - start) * step as f64 / steps).min(end) as f32;
            let times: Vec<_> = (0..=steps as usize).map(at).collect();
            let longest_step = times.windows(2).map(|pair| f64::from(pair[1]) - f64::from(pair[0])).fold(0.0, f64::max);
            // However fast it turns, nothing leaves its reach.
            let margin = (0.5 * speed * longest_step).min(2.0 * reach) as f32;
            let Bounds { min, max, .. } = around(&times)?;
            whole = whole.union(Bounds::new((Vec3::from(min) - margin).into(), (Vec3::from(max) + margin).into()));
        }
        ensure!(whole.is_finite(), Limit at Place::clip(info.name()), "its bounds overflow");
        Ok(whole)
    }

    /// The same around a rig's rest pose and all of its clips. A blend can swing a limb outside both of its clips' boxes,
    /// and an additive layer anywhere, so for those leave a margin.
    ///
    /// # Errors
    /// If there is no such rig, or as for [`clip_bounds`](Self::clip_bounds).
    pub fn rig_bounds(&self, rig: RigId) -> Result<Bounds> {
        let at_rest = Sampler::new(self).bounds_around([Instance::rest(rig)], self.rig(rig)?.level_count())?;
        ensure!(at_rest.is_finite(), Limit at Place::Rig(rig.0), "its bounds at rest overflow");
        let mut own = self.clips().filter(|clip| self.0.infos[clip.index()].rig() == rig);
        own.try_fold(at_rest, |whole, clip| Ok(whole.union(self.clip_bounds(clip)?)))
    }
}

impl Sampler {
    fn bounds_around(&mut self, instances: impl IntoIterator<Item = Instance>, levels: usize) -> Result<Bounds> {
        let at_each_level = |instance: Instance| (0..levels).map(move |level| instance.with_level(level));
        let instances: Vec<_> = instances.into_iter().flat_map(at_each_level).collect();
        let mut bounds = vec![Bounds::default(); instances.len()];
        self.sample(&instances, Outputs::new().with(crate::Output::Bounds, &mut bounds))?;
        Ok(bounds.into_iter().reduce(Bounds::union).unwrap_or_default())
    }
}

/// Upper bounds for a set of points in a span: on their speed, and on their distance from the origin of their space.
#[derive(Clone, Copy, Default)]
struct Movement {
    speed: f64,
    reach: f64,
}

impl Movement {
    fn max(self, other: Self) -> Self {
        Self { speed: self.speed.max(other.speed), reach: self.reach.max(other.reach) }
    }
}

/// Upper bounds for one channel in a span, and a lower bound on its length.
struct Curve {
    speed: f64,
    longest: f64,
    shortest: f64,
}

struct Stored<'a> {
    bank: &'a Contents,
    rig: &'a StoredRig,
    clip: &'a ClipHeader,
    timelines: &'a [Timeline],
    /// By position: how far a corner of the node's box is from it, at any level.
    corners: Vec<Option<f64>>,
}

impl<'a> Stored<'a> {
    fn new(bank: &'a Contents, clip: &'a ClipHeader) -> Self {
        let rig = &bank.rigs[clip.rig as usize];
        let mut corners = vec![None; rig.positions.len()];
        for boxes in (0..rig.levels.len()).map(|level| rig.rig.boxes_at(level)) {
            for (own, &position) in boxes.into_iter().zip(&rig.positions) {
                corners[position] = own.map(Bounds::furthest).into_iter().chain(corners[position]).reduce(f64::max);
            }
        }
        Self { bank, rig, clip, timelines: bank.storage.table(clip.timelines, clip.timeline_count as usize), corners }
    }

    /// Every time at which there is a key, in order. There is at least one.
    fn key_times(&self) -> Vec<f32> {
        let own =
            |timeline: &Timeline| &self.bank.storage.keys[timeline.keys as usize..][..timeline.key_count as usize];
        let mut keys: Vec<u32> = self.timelines.iter().flat_map(own).copied().collect();
        keys.sort_unstable();
        keys.dedup();
        if keys.is_empty() { vec![0.0] } else { keys.into_iter().map(unordered).collect() }
    }

    /// Of every corner in model space, in the span that starts at a key's time. It is worked out from the leaves up.
    fn movement(&self, start: f32) -> Movement {
        let header = &self.rig.header;
        let nodes: &[NodeEntry] = self.bank.storage.table(header.nodes, header.node_count as usize);
        let mut carried: Vec<_> =
            self.corners.iter().map(|corner| corner.map(|reach| Movement { speed: 0.0, reach })).collect();
        let mut whole = Movement::default();
        for (position, node) in nodes.iter().enumerate().rev() {
            let Some(below) = carried[position] else { continue };
            let length = |value: DVec4| value.length();
            let (translation, rotation) =
                (self.curve(position, TRANSLATION, start, length), self.curve(position, ROTATION, start, length));
            let scale = self.curve(position, SCALE, start, |value| value.abs().max_element());
            // A rotation turns twice as fast as its quaternion, whose angle grows faster the shorter it is.
            let turning = if rotation.speed > 0.0 { 2.0 * rotation.speed / rotation.shortest.max(1e-30) } else { 0.0 };
            let speed =
                translation.speed + (turning * scale.longest + scale.speed) * below.reach + scale.longest * below.speed;
            let own = Movement { speed, reach: translation.longest + scale.longest * below.reach };
            match node.parent() {
                Some(parent) => carried[parent] = Some(own.max(carried[parent].unwrap_or_default())),
                None => whole = whole.max(own),
            }
        }
        whole
    }

    /// A channel from a key's time to its own next key.
    fn curve(&self, position: usize, part: usize, start: f32, measure: fn(DVec4) -> f64) -> Curve {
        let storage = &self.bank.storage;
        let (source, column) = source::split(node_table::word(storage, self.clip.channels, position)[part]);
        let (cursor, rate) = match source.checked_sub(source::FIRST_TIMELINE) {
            Some(timeline) => Cursor::ahead_of(storage, &self.timelines[timeline as usize], start),
            None if source == source::REST => {
                (Cursor::fixed(source::at_rest(self.rig.header.rest, position, part)), 0.0)
            }
            None => (Cursor::fixed(self.clip.constants), 0.0),
        };
        let load = |row: u32| Vec4::from(storage.values[(row + column) as usize].map(f32::from_bits)).as_dvec4();
        let decoded = |row| decode::key(storage, storage.values[(cursor.row + column) as usize], row, part == ROTATION);
        let [from, to] = match cursor.codes {
            [0, _] => [load(cursor.row), load(cursor.next_row)],
            rows => rows.map(|row| Vec4::from(decoded(row)).as_dvec4()),
        };
        let (change, bend) = match cursor.tangents {
            0 => (measure(to - from), 0.0),
            // A spline's own slope is at most 1.5, and that of each tangent's part at most 1.
            apart => {
                let bend = measure(load(cursor.row + apart)) + measure(load(cursor.row + 2 * apart));
                (1.5 * measure(to - from) + bend, bend)
            }
        };
        // A tangent's part is at most 4/27 of it. A chord is at its shortest in the middle, if its ends are equally long.
        let (bulge, ends) = (bend * 4.0 / 27.0, [measure(from), measure(to)]);
        let middle = (ends[0].min(ends[1]).powi(2) - measure(to - from).powi(2) / 4.0).max(0.0).sqrt();
        Curve { speed: change * f64::from(rate), longest: ends[0].max(ends[1]) + bulge, shortest: middle - bulge }
    }
}
