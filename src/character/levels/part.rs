//! The meshes of one node, in every pose that is measured.

use std::cell::OnceCell;
use std::collections::HashSet;

use glam::Vec3A;

use super::borders::{Place, place};
use super::poses::Pose;
use super::probes::Probes;
use super::simplify::Simplifier;
use super::surface::{Shape, Surface};
use crate::Rig;
use crate::mesh::{Levels, Mesh, MeshLevel};

/// How many pixels the loss of joints may take, of those that a level may stray.
const JOINT_PIXELS: f32 = 2.0;
/// How far a level may stray in the poses that are measured. The rest of 3 pixels is for those that are not.
const MOST_PIXELS: f32 = 2.6;
/// What the simplifier is given in turn: the error that it is allowed, in pixels by its own estimate at rest, and how much it is to
/// heed joints and morph targets. Heeding them costs triangles, which most meshes can do without.
const ATTEMPTS: [(f32, f32); 9] =
    [(1.0, 0.0), (1.0, 0.0), (1.0, 0.0), (0.8, 0.0), (1.0, 0.5), (0.8, 0.5), (0.8, 1.0), (0.4, 1.0), (0.2, 2.0)];
/// A limb that is thinner than the error could vanish without straying. So each level must also keep this share of the part's
/// silhouette, unless what it loses is under so many square pixels.
const LEAST_COVERAGE: [f32; MeshLevel::ALL.len()] = [1.0, 0.7, 0.7, 0.7, 0.5];
const NEGLIGIBLE_PIXELS: f32 = 1.5;
/// The errors of the attempts are scaled by the first of these that covers enough.
const CAUTIONS: [f32; 6] = [1.0, 0.8, 0.6, 0.45, 0.3, 0.2];
/// The most triangles that are pinned after one attempt. With more strays than this, the whole part needs more care.
const MOST_PINS: usize = 64;

/// Its vertices are those of its meshes, one mesh after another.
pub(super) struct Part<'a> {
    /// Each with the index of its first vertex.
    meshes: Vec<(&'a Mesh, usize)>,
    /// The first is at rest.
    poses: &'a [Pose],
    /// The character's.
    size: f32,
    whole: Shape,
    /// The area of that at rest.
    silhouette: OnceCell<f32>,
    /// Its vertices in each pose, with every joint.
    truths: Vec<Vec<Vec3A>>,
}

impl<'a> Part<'a> {
    pub fn new(rig: &Rig, meshes: impl Iterator<Item = &'a Mesh>, poses: &'a [Pose], size: f32) -> Self {
        let with_first =
            |next: &mut usize, mesh: &'a Mesh| Some((mesh, std::mem::replace(next, *next + mesh.positions.len())));
        let meshes = Vec::from_iter(meshes.scan(0, with_first));
        let vertices = |pose: &Pose| meshes.iter().flat_map(|(mesh, _)| pose.vertices(rig, mesh)).collect();
        let truths: Vec<Vec<_>> = poses.iter().map(vertices).collect();
        let whole = shape(&meshes, meshes.iter().map(|(mesh, _)| &*mesh.triangles), &truths[0]);
        Self { meshes, poses, size, whole, silhouette: OnceCell::new(), truths }
    }

    /// The highest node that a level of the rig lacks, over the strongest of a vertex's joints that it lacks.
    fn lost_node(&self, rig: &Rig, vertex: u32, level: usize) -> Option<usize> {
        let &(mesh, first) = self.meshes.iter().rfind(|&&(_, first)| first <= vertex as usize)?;
        let skinning = mesh.skinning.as_ref()?;
        let (nodes, is_lost) = (rig.skins()[skinning.skin].joints(), |node: &usize| !rig.is_in_level(*node, level));
        let mut joints = skinning.influences(vertex as usize - first).map(|(joint, _)| nodes[usize::from(joint)]);
        rig.lineage(joints.find(is_lost)?).take_while(is_lost).last()
    }

    /// Which vertices have a joint that a level of the rig lacks, and where all are in each pose at that level.
    fn posed(&self, rig: &Rig, level: usize) -> (Vec<bool>, Vec<Vec<Vec3A>>) {
        let has_lost = |vertex: usize| self.lost_node(rig, vertex as u32, level).is_some();
        let is_moved = Vec::from_iter((0..self.truths[0].len()).map(has_lost));
        let mut posed = self.truths.clone();
        // What follows takes time for every joint of the rig, and a file may have thousands of rigid parts.
        if !is_moved.contains(&true) {
            return (is_moved, posed);
        }
        let stand_ins = rig.stand_ins();
        for (pose, points) in self.poses.iter().zip(&mut posed) {
            let pose = pose.at_level(&stand_ins, level);
            for &(mesh, first) in &self.meshes {
                for vertex in (0..mesh.positions.len()).filter(|vertex| is_moved[first + vertex]) {
                    points[first + vertex] = pose.vertex(rig, mesh, vertex);
                }
            }
        }
        (is_moved, posed)
    }

    /// The nodes that the rig's level must get back next, if this part is not to stray.
    pub fn missed_nodes(&self, rig: &Rig, level: MeshLevel) -> Vec<usize> {
        // If it is simplified already, the joints can have whatever that has left.
        let pixels = if self.meshes.iter().any(|(mesh, _)| mesh.has_levels()) { MOST_PIXELS } else { JOINT_PIXELS };
        let (rig_level, limit) = (level.rig_level(), pixels * self.size / level.pixels());
        let (is_moved, posed) = self.posed(rig, rig_level);
        let own = shape(&self.meshes, self.meshes.iter().map(|(mesh, _)| mesh.triangles_at(level)), &self.truths[0]);
        let probes = |shape: &Shape| {
            Probes::at(shape.vertices.iter().copied().filter(|&vertex| is_moved[vertex as usize]), limit)
        };
        let (mut on_whole, mut on_own) = (probes(&self.whole), probes(&own));
        for (truth, points) in self.truths.iter().zip(&posed) {
            let (whole, own) = (Surface::new(&self.whole, truth), Surface::new(&own, points));
            on_whole.measure(&whole, &own);
            on_own.measure(&own, &whole);
        }
        let strays = on_whole.strays.iter().chain(&on_own.strays);
        strays.filter_map(|spot| self.lost_node(rig, spot.corners[0], rig_level)).collect()
    }

    /// The levels of each mesh. One that no attempt keeps from straying, or that saves nothing, is left out. Unless
    /// `counts_joints`, the rig's levels are taken as they are, and only the loss of triangles is measured. `borders` has the
    /// places that each level must keep.
    pub fn simplified(&self, rig: &Rig, borders: &[HashSet<Place>], counts_joints: bool) -> Vec<Levels> {
        let rest = &self.truths[0];
        let simplifier =
            |&(mesh, first): &(&Mesh, usize)| Simplifier::new(mesh, &rest[first..][..mesh.positions.len()]);
        let mut simplifiers = Vec::from_iter(self.meshes.iter().map(simplifier));
        let (mut made, mut fewest) = (vec![Levels::default(); self.meshes.len()], self.whole.triangles.len());

        for level in MeshLevel::ALL.into_iter().skip(1) {
            let (pixel, (_, posed)) = (self.size / level.pixels(), self.posed(rig, level.rig_level()));
            let truths = if counts_joints { &self.truths } else { &posed };
            let truths = Vec::from_iter(truths.iter().map(|points| Surface::new(&self.whole, points)));
            let mut simplify = |error: f32, heed: f32, is_pinned: &[bool]| {
                let simplify = |(simplifier, &(_, first)): (&mut Simplifier, &(_, usize))| {
                    simplifier.simplify(level, error * pixel, heed, &is_pinned[first..])
                };
                Vec::from_iter(simplifiers.iter_mut().zip(&self.meshes).map(simplify))
            };
            let is_kept = Vec::from_iter(rest.iter().map(|&point| borders[level as usize].contains(&place(point))));
            let (mut is_pinned, mut last_heed) = (is_kept.clone(), 0.0);
            let caution =
                CAUTIONS.into_iter().find(|&caution| self.covers_enough(&simplify(caution, 0.0, &is_pinned), level));
            let Some(caution) = caution else { continue };
            for (error, heed) in ATTEMPTS {
                if std::mem::replace(&mut last_heed, heed) == 0.0 && heed > 0.0 {
                    is_pinned.clone_from(&is_kept);
                }
                let lists = simplify(caution * error, heed, &is_pinned);
                let shape = shape(&self.meshes, lists.iter().map(Vec::as_slice), rest);
                if shape.triangles.len() >= fewest {
                    break;
                }
                let pins = pins(&truths, &shape, &posed, MOST_PIXELS * pixel, &is_pinned);
                let Some(pins) = pins else {
                    fewest = shape.triangles.len();
                    made.iter_mut().zip(lists).for_each(|(levels, list)| levels[level as usize - 1] = Some(list));
                    break;
                };
                pins.into_iter().for_each(|vertex| is_pinned[vertex] = true);
            }
        }
        made
    }

    /// Whether a list of triangles for each mesh leaves enough of the part's silhouette at rest.
    fn covers_enough(&self, lists: &[Vec<[u32; 3]>], level: MeshLevel) -> bool {
        let (rest, negligible) = (&self.truths[0], NEGLIGIBLE_PIXELS * (self.size / level.pixels()).powi(2));
        let whole = Surface::new(&self.whole, rest);
        let own = shape(&self.meshes, lists.iter().map(Vec::as_slice), rest);
        if own.triangles.len() == self.whole.triangles.len() || whole.span().powi(2) <= negligible {
            return true;
        }
        let (all, left) = (*self.silhouette.get_or_init(|| whole.silhouette()), Surface::new(&own, rest).silhouette());
        left >= LEAST_COVERAGE[level as usize] * all || all - left <= negligible
    }
}

/// One shape from a list of triangles for each mesh.
fn shape<'a>(meshes: &[(&Mesh, usize)], lists: impl Iterator<Item = &'a [[u32; 3]]>, rest: &[Vec3A]) -> Shape {
    let shifted = meshes.iter().zip(lists).flat_map(|(&(_, first), triangles)| {
        triangles.iter().map(move |triangle| triangle.map(|vertex| first as u32 + vertex))
    });
    Shape::new(shifted.collect(), rest)
}

/// If a shape strays, the vertices of a triangle for the simplifier to keep at each place where it does.
fn pins(truths: &[Surface], shape: &Shape, posed: &[Vec<Vec3A>], limit: f32, is_pinned: &[bool]) -> Option<Vec<usize>> {
    let rest = truths[0].points;
    let mut on_whole = Probes::all_over(&truths[0], limit);
    let mut on_own = Probes::all_over(&Surface::new(shape, rest), limit);
    for (whole, points) in truths.iter().zip(posed) {
        let own = Surface::new(shape, points);
        on_whole.measure(whole, &own);
        on_own.measure(&own, whole);
    }
    if on_whole.strays.is_empty() && on_own.strays.is_empty() {
        return None;
    }
    let mut places = Vec::<Vec3A>::new();
    for place in on_whole.strays.iter().chain(&on_own.strays).map(|spot| spot.among(rest)) {
        if places.len() < MOST_PINS && places.iter().all(|other| other.distance(place) > 2.0 * limit) {
            places.push(place);
        }
    }
    // A lone vertex that is pinned can still lose all of its triangles.
    let is_free = |triangle: &&[u32; 3]| triangle.iter().any(|&vertex| !is_pinned[vertex as usize]);
    let nearest_triangle = |place: Vec3A| {
        let distance = |triangle: &[u32; 3]| rest[triangle[0] as usize].distance_squared(place);
        truths[0].shape.triangles.iter().filter(is_free).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    };
    Some(places.into_iter().filter_map(nearest_triangle).flatten().map(|&vertex| vertex as usize).collect())
}
