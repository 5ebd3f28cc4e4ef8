//! Finding where one surface is more than a limit from another, in pose after pose.
//!
//! A probe is a spot on the first. It keeps an *anchor*, a spot on the second that was within the limit in the last pose. Both
//! move with the same joints, so that nearly always still holds. If not, a new anchor is sought on the same triangle, then on that
//! of the latest new anchor, since neighbouring probes come one after another, and only then on the whole surface. meshoptimizer's
//! `measure_lod_quality` searches for every point's nearest, which is too slow for dozens of poses while a character loads.

use glam::Vec3;

use super::surface::{Spot, Surface};

/// The middle of a triangle, and of each of its edges.
const WITHIN: [Vec3; 4] =
    [Vec3::splat(1.0 / 3.0), Vec3::new(0.5, 0.5, 0.0), Vec3::new(0.0, 0.5, 0.5), Vec3::new(0.5, 0.0, 0.5)];

pub(super) struct Probes {
    /// Each one with its anchor. One that has strayed is dropped.
    all: Vec<(Spot, Option<Spot>)>,
    limit: f32,
    /// Those that have been further than the limit in some pose.
    pub strays: Vec<Spot>,
}

impl Probes {
    /// At these vertices.
    pub fn at(vertices: impl Iterator<Item = u32>, limit: f32) -> Self {
        Self { all: vertices.map(|vertex| (Spot::at_vertex(vertex), None)).collect(), limit, strays: Vec::new() }
    }

    /// At every vertex, and within each triangle that is large enough to stray between its corners.
    pub fn all_over(surface: &Surface, limit: f32) -> Self {
        let mut probes = Self::at(surface.shape.vertices.iter().copied(), limit);
        for &corners in &surface.shape.triangles {
            let [a, b, c] = surface.corners(corners);
            if a.distance(b).max(b.distance(c)).max(c.distance(a)) > 2.0 * limit {
                probes.all.extend(WITHIN.map(|weights| (Spot { corners, weights }, None)));
            }
        }
        probes
    }

    /// Measures one pose. `own` is the surface that they are on. One that fits within the limit needs nothing near it.
    pub fn measure(&mut self, own: &Surface, other: &Surface) {
        if other.shape.triangles.is_empty() && own.span() <= self.limit {
            return;
        }
        let mut latest = None;
        self.all.retain_mut(|(probe, anchor)| {
            let point = probe.among(own.points);
            let is_within = |spot: Spot| spot.among(other.points).distance_squared(point) <= self.limit * self.limit;
            if !anchor.is_some_and(is_within) {
                let on_triangle_of = |spot: Option<Spot>| other.spot_on(spot?.corners, point, self.limit);
                latest = on_triangle_of(*anchor)
                    .or_else(|| on_triangle_of(latest))
                    .or_else(|| other.spot_within(point, self.limit));
                *anchor = latest;
                self.strays.extend(anchor.is_none().then_some(*probe));
            }
            anchor.is_some()
        });
    }
}
