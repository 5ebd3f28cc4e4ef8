//! Rays against a crowd, on the CPU.
//!
//! A ray is first tried against the box that each instance never leaves. Those that it meets are taken nearest first. Each is
//! posed with every joint, and the ray is tried against each node's box in that node's own space. The search ends when the next
//! instance starts beyond the nearest hit.

use glam::{Affine3A, Vec3A};
use smallvec::SmallVec;

use super::{Crowd, InstanceId, Records};
use crate::cpu::{Reach, Reaches, Sampler};
use crate::error::{Result, ensure};
use crate::{Bank, Bounds, Matrix3x4, Output, Poses, to_mat4};

/// A half line in world space, or a part of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    origin: Vec3A,
    direction: Vec3A,
    length: f32,
}

impl Ray {
    /// One without an end. The direction may be of any length.
    pub fn new(origin: [f32; 3], direction: [f32; 3]) -> Self {
        Self { origin: origin.into(), direction: Vec3A::from(direction).normalize_or_zero(), length: f32::INFINITY }
    }

    /// Ends it after a distance.
    #[must_use]
    pub fn with_length(self, length: f32) -> Self {
        Self { length, ..self }
    }

    /// The point at a distance along it.
    pub fn at(self, distance: f32) -> [f32; 3] {
        (self.origin + distance * self.direction).into()
    }

    /// Tries your own `test` on each target whose box it meets, nearest first. A target comes with its box and that box's transform.
    /// `test` returns a distance at which the ray ends, if it does, and no box that starts beyond that is tried.
    ///
    /// # Errors
    /// The first that `test` gives.
    pub fn search<T, E>(
        mut self,
        targets: impl IntoIterator<Item = (T, Bounds, Matrix3x4)>,
        mut test: impl FnMut(T, Self) -> Result<Option<f32>, E>,
    ) -> Result<(), E> {
        let mut met = SmallVec::<[_; 32]>::new();
        for (target, bounds, to_world) in targets {
            if let Some(entry) = self.distance_to(bounds, affine(&to_world)) {
                met.push((entry, target));
            }
        }
        met.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (entry, target) in met {
            if entry > self.length {
                break;
            }
            if let Some(end) = test(target, self)? {
                self.length = self.length.min(end);
            }
        }
        Ok(())
    }

    /// How far along it a box starts, which is 0 from inside. It misses a box whose space has no volume.
    fn distance_to(self, bounds: Bounds, to_world: Affine3A) -> Option<f32> {
        let to_own = Some(to_world.inverse()).filter(Affine3A::is_finite)?;
        let (origin, direction) = (to_own.transform_point3a(self.origin), to_own.transform_vector3a(self.direction));
        let (mut enters, mut leaves) = (0.0f32, self.length);
        for axis in 0..3 {
            let [low, high] = [bounds.min[axis], bounds.max[axis]].map(|side| side - origin[axis]);
            if direction[axis] != 0.0 {
                let [a, b] = [low / direction[axis], high / direction[axis]];
                (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
            } else if low > 0.0 || high < 0.0 {
                return None;
            }
        }
        (enters <= leaves).then_some(enters)
    }
}

/// Where a ray meets a crowd.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayHit {
    /// Who is hit.
    pub instance: InstanceId,
    /// The node whose [box](crate::Rig::node_box) is met first.
    pub node: usize,
    /// How far along the ray that is.
    pub distance: f32,
}

/// Casts rays at the boxes of a crowd's nodes, as they are posed now. It needs no GPU and no meshes. Keep it, since its first
/// ray at a rig measures all of that rig's clips.
#[derive(Debug)]
pub struct RayCaster {
    reaches: Reaches,
    sampler: Sampler,
    poses: Poses,
    records: Records,
    /// Each instance with the box that it never leaves.
    targets: Vec<(InstanceId, Bounds)>,
}

impl RayCaster {
    /// For crowds of this bank. It follows a crowd to another by itself.
    ///
    /// # Errors
    /// If there is no memory for one pose.
    pub fn new(bank: &Bank) -> Result<Self> {
        let (reaches, poses) = (Reaches::new(bank), Poses::new(bank.slot_size(), &[Output::Model], 1)?);
        Ok(Self { reaches, sampler: Sampler::new(bank), poses, records: Records::new(), targets: Vec::new() })
    }

    /// The nearest hit. `placements` are by slot.
    ///
    /// # Errors
    /// If the ray is not finite or has no direction, or there are fewer placements than the crowd has slots.
    pub fn cast(&mut self, crowd: &Crowd, placements: &[Matrix3x4], ray: Ray) -> Result<Option<RayHit>> {
        self.cast_at(crowd, placements, ray, |_, _| true)
    }

    /// The same, among only the instances and nodes that `is_wanted`: all but whoever shoots, say.
    ///
    /// # Errors
    /// As for [`cast`](Self::cast).
    pub fn cast_at(
        &mut self,
        crowd: &Crowd,
        placements: &[Matrix3x4],
        ray: Ray,
        mut is_wanted: impl FnMut(InstanceId, usize) -> bool,
    ) -> Result<Option<RayHit>> {
        let is_sound = ray.origin.is_finite() && ray.direction != Vec3A::ZERO && !ray.length.is_nan();
        ensure!(is_sound, NotFinite, "a ray needs a finite origin, a direction and a length");
        let (count, slots) = (placements.len(), crowd.slot_count());
        ensure!(count >= slots, TooSmall, "there are {count} placements for {slots} slots");
        if self.reaches.follow(crowd.bank())? {
            *self = Self { reaches: self.reaches.clone(), ..Self::new(crowd.bank())? };
        }
        self.targets.clear();
        let now = crowd.elapsed().as_nanos() as u64;
        for instance in crowd.instances() {
            let Reach { bounds: Bounds { min, max, .. }, mut margin, slack } =
                self.reaches.of(crowd.rig_of(instance)?)?;
            let goals = crowd.held_goals(instance.slot());
            if !goals.is_empty(now) {
                // A given pose may lie anywhere.
                margin += if goals.pose(now).is_some() { f32::INFINITY } else { slack };
            }
            self.targets.push((instance, Bounds::new(min.map(|side| side - margin), max.map(|side| side + margin))));
        }

        let mut nearest = None;
        let targets = self.targets.iter().map(|&(instance, reach)| (instance, reach, placements[instance.slot()]));
        ray.search(targets, |instance, mut ray| -> Result<_> {
            let input = crowd.records_of(&[instance], &mut self.records)?;
            let whole = [input.instances()[0].with_level(0)];
            let input = input.with_instances(&whole).with_placements(&placements[instance.slot()..]);
            self.sampler.sample(input, &mut self.poses)?;
            let (rig, placement) = (crowd.bank().rig(crowd.rig_of(instance)?)?, affine(&placements[instance.slot()]));
            for (node, model) in self.poses.model(0).iter().enumerate().take(rig.nodes().len()) {
                let distance = rig.node_box(node).and_then(|bounds| ray.distance_to(bounds, placement * affine(model)));
                if let Some(distance) = distance.filter(|_| is_wanted(instance, node)) {
                    (ray.length, nearest) = (distance, Some(RayHit { instance, node, distance }));
                }
            }
            Ok(Some(ray.length))
        })?;
        Ok(nearest)
    }
}

fn affine(matrix: &Matrix3x4) -> Affine3A {
    Affine3A::from_mat4(to_mat4(matrix))
}
