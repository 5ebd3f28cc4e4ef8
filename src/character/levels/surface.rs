//! Triangles in one pose, and finding one that is near a point.
//!
//! They are sorted along a space-filling curve, and a binary tree of boxes over that order is searched, nearer child first. The
//! tree's shape is the same in every pose, and only its boxes are made again.

use std::cell::OnceCell;

use glam::{Vec3, Vec3A};
use meshoptimizer_rs::{Positions, Workspace, analyze_coverage, spatial_sort_triangles};
use smallvec::SmallVec;

const TRIANGLES_PER_LEAF: usize = 4;

/// Triangles, in an order that keeps neighbours together.
pub(super) struct Shape {
    pub triangles: Vec<[u32; 3]>,
    /// Each one that they use, in the same order.
    pub vertices: Vec<u32>,
}

impl Shape {
    pub fn new(triangles: Vec<[u32; 3]>, rest: &[Vec3A]) -> Self {
        let positions = Vec::from_iter(rest.iter().map(Vec3A::to_array));
        let sorted = spatial_sort_triangles(
            triangles.as_flattened(),
            Positions::from_packed(&positions),
            &mut Workspace::default(),
        );
        // Any order will do, if more slowly.
        let triangles = sorted.map_or(triangles, |sorted| sorted.as_chunks().0.to_vec());
        let mut is_listed = vec![false; rest.len()];
        let is_new = |&vertex: &u32| !std::mem::replace(&mut is_listed[vertex as usize], true);
        Self { vertices: triangles.as_flattened().iter().copied().filter(is_new).collect(), triangles }
    }
}

/// A point of a triangle, which moves with it.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub corners: [u32; 3],
    pub weights: Vec3,
}

impl Spot {
    pub fn at_vertex(vertex: u32) -> Self {
        Self { corners: [vertex; 3], weights: Vec3::X }
    }

    #[inline]
    pub fn among(self, points: &[Vec3A]) -> Vec3A {
        let ([a, b, c], Vec3 { x, y, z }) = (self.corners, self.weights);
        if x == 1.0 {
            points[a as usize]
        } else {
            points[a as usize] * x + points[b as usize] * y + points[c as usize] * z
        }
    }
}

/// A shape in one pose.
pub(super) struct Surface<'a> {
    pub shape: &'a Shape,
    pub points: &'a [Vec3A],
    /// The root is 1, the children of `n` are `2n` and `2n + 1`, and the second half are leaves.
    boxes: OnceCell<Vec<[Vec3A; 2]>>,
}

impl<'a> Surface<'a> {
    pub fn new(shape: &'a Shape, points: &'a [Vec3A]) -> Self {
        Self { shape, points, boxes: OnceCell::new() }
    }

    /// The diagonal of the box around it.
    pub fn span(&self) -> f32 {
        let [min, max] = self.boxes()[1];
        min.distance(max)
    }

    /// The area that it covers, as the mean of the views along the three axes. It is 0 if that overflows.
    pub fn silhouette(&self) -> f32 {
        let positions = Vec::from_iter(self.points.iter().map(Vec3A::to_array));
        let (indices, positions) = (self.shape.triangles.as_flattened(), Positions::from_packed(&positions));
        let seen = analyze_coverage(indices, positions, &mut Workspace::default()).unwrap_or_default();
        seen.coverage.iter().sum::<f32>() / 3.0 * seen.extent * seen.extent
    }

    /// A spot that is within `limit` of a point. It need not be the nearest.
    pub fn spot_within(&self, point: Vec3A, limit: f32) -> Option<Spot> {
        let (boxes, most) = (self.boxes(), limit * limit);
        let gap = |node: usize| (boxes[node][0] - point).max(point - boxes[node][1]).max(Vec3A::ZERO).length_squared();
        let mut pending = SmallVec::<[usize; 32]>::from_slice(&[1]);
        while let Some(node) = pending.pop() {
            if let Some(leaf) = node.checked_sub(boxes.len() / 2) {
                for &corners in self.shape.triangles.chunks(TRIANGLES_PER_LEAF).nth(leaf).unwrap_or_default() {
                    if let Some(spot) = self.spot_on(corners, point, limit) {
                        return Some(spot);
                    }
                }
                continue;
            }
            let (left, right) = ((2 * node, gap(2 * node)), (2 * node + 1, gap(2 * node + 1)));
            for (child, gap) in if left.1 < right.1 { [right, left] } else { [left, right] } {
                if gap <= most {
                    pending.push(child);
                }
            }
        }
        None
    }

    /// The spot of one triangle that is nearest to a point, if it is within `limit`.
    #[inline]
    pub fn spot_on(&self, corners: [u32; 3], point: Vec3A, limit: f32) -> Option<Spot> {
        let spot = Spot { corners, weights: nearest_weights(point, self.corners(corners)) };
        (spot.among(self.points).distance_squared(point) <= limit * limit).then_some(spot)
    }

    #[inline]
    pub fn corners(&self, [a, b, c]: [u32; 3]) -> [Vec3A; 3] {
        [self.points[a as usize], self.points[b as usize], self.points[c as usize]]
    }

    fn boxes(&self) -> &[[Vec3A; 2]] {
        self.boxes.get_or_init(|| {
            let leaves = self.shape.triangles.len().div_ceil(TRIANGLES_PER_LEAF).next_power_of_two();
            let mut boxes = vec![[Vec3A::INFINITY, Vec3A::NEG_INFINITY]; 2 * leaves];
            for (triangles, [min, max]) in self.shape.triangles.chunks(TRIANGLES_PER_LEAF).zip(&mut boxes[leaves..]) {
                for &vertex in triangles.as_flattened() {
                    let point = self.points[vertex as usize];
                    (*min, *max) = (min.min(point), max.max(point));
                }
            }
            for node in (1..leaves).rev() {
                let (left, right) = (boxes[2 * node], boxes[2 * node + 1]);
                boxes[node] = [left[0].min(right[0]), left[1].max(right[1])];
            }
            boxes
        })
    }
}

/// The weights of a triangle's point that is nearest to another: the one under it, or else one on an edge.
#[inline]
fn nearest_weights(point: Vec3A, [a, b, c]: [Vec3A; 3]) -> Vec3 {
    let normal = (b - a).cross(c - a).normalize_or_zero();
    let area = |from: Vec3A, to: Vec3A| (to - from).cross(point - from).dot(normal);
    let areas = Vec3::new(area(b, c), area(c, a), area(a, b));
    if areas.min_element() > 0.0 {
        return areas / areas.element_sum();
    }
    let on_edge = |from: Vec3A, to: Vec3A| {
        let along = ((point - from).dot(to - from) / from.distance_squared(to).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
        (point.distance_squared(from.lerp(to, along)), along)
    };
    let ((to_ab, ab), (to_bc, bc), (to_ca, ca)) = (on_edge(a, b), on_edge(b, c), on_edge(c, a));
    if to_ab <= to_bc.min(to_ca) {
        Vec3::new(1.0 - ab, ab, 0.0)
    } else if to_bc <= to_ca {
        Vec3::new(0.0, 1.0 - bc, bc)
    } else {
        Vec3::new(ca, 0.0, 1.0 - ca)
    }
}
