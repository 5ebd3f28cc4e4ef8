//! Blend spaces: from a point to the shares of at most three children.

use glam::DVec2;

use crate::error::{Place, Result, Within, ensure};
use crate::model::track::check_finite;
use crate::sorting::Order;

/// Children's points on a line, in order, each with its child's number.
#[derive(Debug)]
pub(crate) struct Line(Vec<(f64, usize)>);

impl Line {
    pub fn new(points: &[f32]) -> Result<Self> {
        check_points(&points.iter().map(|&at| [at]).collect::<Vec<_>>())?;
        let mut points: Vec<_> = points.iter().map(|&at| f64::from(at)).zip(0..).collect();
        points.order_by(|a, b| a.0.total_cmp(&b.0));
        Ok(Self(points))
    }

    /// The most that `cost` can sum to over the children that have a share at once.
    pub fn most(&self, cost: impl Fn(usize) -> usize) -> usize {
        self.0.windows(2).map(|pair| cost(pair[0].1) + cost(pair[1].1)).max().unwrap_or_else(|| cost(0))
    }

    /// Children in order, and their shares, which sum to 1. One share may be 0.
    #[inline(always)]
    pub fn shares(&self, at: f64) -> [(usize, f64); 2] {
        let last = self.0.len() - 1;
        let below = self.0[..last].iter().skip(1).take_while(|point| point.0 <= at).count();
        let (start, from) = self.0[below];
        let (end, to) = self.0[last.min(below + 1)];
        let t = if start < end { ((at - start) / (end - start)).clamp(0.0, 1.0) } else { 0.0 };
        if from <= to { [(from, 1.0 - t), (to, t)] } else { [(to, t), (from, 1.0 - t)] }
    }
}

fn check_points<const N: usize>(points: &[[f32; N]]) -> Result<()> {
    ensure!(!points.is_empty(), Empty, "a blend space needs at least one child");
    for (index, point) in points.iter().enumerate() {
        check_finite(point).within(|| Place::item("child", index))?;
        ensure!(!points[..index].contains(point), Duplicate, "two children of a blend space lie at {point:?}");
    }
    Ok(())
}

/// Children's points in a plane. If they lie in a row, it has no triangles.
#[derive(Debug)]
pub(crate) struct Plane {
    points: Vec<DVec2>,
    triangles: Vec<[usize; 3]>,
    /// The outline's segments.
    edges: Vec<[usize; 2]>,
}

impl Plane {
    pub fn new(points: &[[f32; 2]]) -> Result<Self> {
        check_points(points)?;
        let points: Vec<_> = points.iter().map(|&point| glam::Vec2::from(point).as_dvec2()).collect();
        let sites: Vec<_> = points.iter().map(|point| delaunator::Point { x: point.x, y: point.y }).collect();
        let triangles: Vec<[usize; 3]> = delaunator::triangulate(&sites).triangles.as_chunks().0.into();
        let mut edges: Vec<_> = triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
        // An inner edge is there twice, once each way.
        edges = edges.iter().copied().filter(|&[a, b]| !edges.contains(&[b, a])).collect();
        if triangles.is_empty() {
            let mut order: Vec<_> = (0..points.len()).collect();
            order.order_by(|&a, &b| points[a].x.total_cmp(&points[b].x).then(points[a].y.total_cmp(&points[b].y)));
            edges = order.windows(2).map(|pair| [pair[0], pair[1]]).collect();
        }
        Ok(Self { points, triangles, edges })
    }

    /// The most that `cost` can sum to over the children that have a share at once.
    pub fn most(&self, cost: impl Fn(usize) -> usize) -> usize {
        let cells = self.triangles.iter().map(|cell| &cell[..]).chain(self.edges.iter().map(|edge| &edge[..]));
        cells.map(|cell| cell.iter().map(|&child| cost(child)).sum()).max().unwrap_or_else(|| cost(0))
    }

    /// Children in order, and their shares, which sum to 1. Some shares may be 0.
    pub fn shares(&self, at: DVec2) -> [(usize, f64); 3] {
        let mut shares = self.shares_in_triangle(at).unwrap_or_else(|| self.shares_on_outline(at));
        shares.sort_unstable_by_key(|&(child, _)| child);
        shares
    }

    /// The barycentric coordinates of a point in the first triangle that holds it, if any does.
    fn shares_in_triangle(&self, at: DVec2) -> Option<[(usize, f64); 3]> {
        for &corners in &self.triangles {
            let [a, b, c] = corners.map(|corner| self.points[corner] - at);
            let areas = [b.perp_dot(c), c.perp_dot(a), a.perp_dot(b)];
            let total: f64 = areas.iter().sum();
            if total != 0.0 && areas.iter().all(|area| area / total >= 0.0) {
                return Some([0, 1, 2].map(|corner| (corners[corner], areas[corner] / total)));
            }
        }
        None
    }

    /// The shares at the nearest point of the outline.
    fn shares_on_outline(&self, at: DVec2) -> [(usize, f64); 3] {
        // Far away, distances round to the same. Their differences from one fixed point do not.
        let origin = self.points[0];
        let nearest = self.edges.iter().map(|&[from, to]| {
            let start = self.points[from];
            let along = self.points[to] - start;
            let t = ((at - start).dot(along) / along.length_squared()).clamp(0.0, 1.0);
            let point = start + along * t - origin;
            (point.dot(point - 2.0 * (at - origin)), [(from, 1.0 - t), (to, t), (to, 0.0)])
        });
        nearest.min_by(|a, b| a.0.total_cmp(&b.0)).map_or([(0, 1.0), (0, 0.0), (0, 0.0)], |(_, shares)| shares)
    }
}
