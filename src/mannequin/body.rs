//! The mannequin's surface: skinned tubes along its bones.

use std::f32::consts::TAU;

use glam::Vec3;

use super::FIXED;
use super::skeleton::{FINGERS, SIDES, position, skeleton};
use crate::Rig;
use crate::mesh::{Mesh, Skinning};

/// The mannequin's body and visor, skinned to its [rig](super::rig).
pub fn meshes() -> Vec<Mesh> {
    let rig = skeleton();
    let mut body = Tubes::new(&rig, "body", [0.8, 0.8, 0.8, 1.0]);
    let trunk = [
        ring("hips", -0.13, 0.08, 0.06),
        ring("hips", -0.04, 0.165, 0.11),
        bend("spine", 0.135, 0.095),
        bend("chest", 0.145, 0.105),
        bend("upperchest", 0.17, 0.115),
        ring("upperchest", 0.1, 0.175, 0.085),
        bend("neck", 0.052, 0.052),
        bend("head", 0.045, 0.05),
    ];
    body.tube(10, Vec3::Z, &trunk);
    let skull = [(-0.02, 0.04), (0.03, 0.074), (0.1, 0.09), (0.17, 0.082), (0.215, 0.04)];
    body.tube(10, Vec3::Z, &skull.map(|(height, radius)| ring("head", height, radius, 1.15 * radius)));
    for (side, _) in SIDES {
        let on = |joint: &str| format!("{joint}.{side}");
        let (upper, lower, hand) = (on("upperarm"), on("lowerarm"), on("hand"));
        let arm = [
            ring(&hand, -0.095, 0.012, 0.04),
            ring(&hand, -0.04, 0.018, 0.043),
            bend(&hand, 0.022, 0.027),
            ring(&lower, -0.08, 0.041, 0.043),
            bend(&lower, 0.036, 0.038),
            ring(&upper, -0.03, 0.056, 0.058),
            ring(&upper, 0.04, 0.032, 0.036),
        ];
        body.tube(8, Vec3::Z, &arm);
        for finger in FINGERS {
            let [a, b, c] = [1, 2, 3].map(|joint| on(&format!("{finger}{joint}")));
            body.tube(
                4,
                Vec3::Z,
                &[ring(&c, -0.022, 0.007, 0.007), bend(&c, 0.009, 0.009), bend(&b, 0.01, 0.01), bend(&a, 0.011, 0.011)],
            );
        }
        let (thigh, shin, foot, toes) = (on("upperleg"), on("lowerleg"), on("foot"), on("toes"));
        let leg = [
            bend(&foot, 0.034, 0.038),
            ring(&shin, -0.14, 0.056, 0.06),
            bend(&shin, 0.05, 0.053),
            ring(&thigh, -0.12, 0.08, 0.086),
            bend(&thigh, 0.075, 0.09),
        ];
        body.tube(8, Vec3::Z, &leg);
        let sole = [
            Ring { offset: Vec3::new(0.0, -0.04, -0.06), ..ring(&foot, 0.0, 0.03, 0.036) },
            ring(&foot, -0.028, 0.043, 0.052),
            bend(&toes, 0.048, 0.03),
            Ring { offset: Vec3::new(0.0, -0.01, 0.06), ..ring(&toes, 0.0, 0.035, 0.018) },
        ];
        body.tube(6, Vec3::NEG_Y, &sole);
    }
    let mut visor = Tubes::new(&rig, "visor", [0.02, 0.025, 0.035, 1.0]);
    visor.tube(
        10,
        Vec3::Z,
        &[0.085, 0.135].map(|height| Ring { offset: Vec3::new(0.0, height, 0.03), ..ring("head", 0.0, 0.084, 0.084) }),
    );
    vec![body.finish(), visor.finish()]
}

/// A cross-section of a tube.
#[derive(Clone, Copy)]
struct Ring<'a> {
    joint: &'a str,
    offset: Vec3,
    width: f32,
    depth: f32,
    /// How much it follows the joint's parent.
    parent_share: f32,
}

fn ring(joint: &str, height: f32, width: f32, depth: f32) -> Ring<'_> {
    Ring { joint, offset: Vec3::Y * height, width, depth, parent_share: 0.0 }
}

/// A ring on a joint, which bends halfway.
fn bend(joint: &str, width: f32, depth: f32) -> Ring<'_> {
    Ring { parent_share: 0.5, ..ring(joint, 0.0, width, depth) }
}

struct Tubes<'a> {
    rig: &'a Rig,
    mesh: Mesh,
    skinning: Skinning,
}

impl<'a> Tubes<'a> {
    fn new(rig: &'a Rig, name: &str, base_color: [f32; 4]) -> Self {
        Self {
            rig,
            mesh: Mesh { name: name.into(), base_color, ..Mesh::new(0, Vec::new(), Vec::new()) },
            skinning: Skinning::default(),
        }
    }

    /// A closed tube. Each ring spans X and `across`, and they advance along `across × X`.
    fn tube(&mut self, sides: u32, across: Vec3, rings: &[Ring]) {
        let first = self.mesh.positions.len() as u32;
        for (ring, side) in rings.iter().flat_map(|ring| (0..sides).map(move |side| (ring, side))) {
            let joint = self.rig.find(ring.joint).expect(FIXED);
            let (sin, cos) = (TAU * side as f32 / sides as f32).sin_cos();
            let vertex =
                position(self.rig, joint) + ring.offset + Vec3::X * ring.width * sin + across * ring.depth * cos;
            self.mesh.positions.push(vertex.into());
            self.skinning.joints.push([joint as u16, self.rig.nodes()[joint].parent().unwrap_or(joint) as u16, 0, 0]);
            self.skinning.weights.push([1.0 - ring.parent_share, ring.parent_share, 0.0, 0.0]);
        }
        let (at, last) = (|ring: u32, side: u32| first + ring * sides + side % sides, rings.len() as u32 - 1);
        for (ring, side) in (0..last).flat_map(|ring| (0..sides).map(move |side| (ring, side))) {
            let [a, b, c, d] = [at(ring, side), at(ring, side + 1), at(ring + 1, side + 1), at(ring + 1, side)];
            self.mesh.triangles.extend([[a, b, c], [a, c, d]]);
        }
        for side in 1..sides - 1 {
            self.mesh
                .triangles
                .extend([[at(0, 0), at(0, side + 1), at(0, side)], [at(last, 0), at(last, side), at(last, side + 1)]]);
        }
    }

    fn finish(mut self) -> Mesh {
        let mut normals = vec![Vec3::ZERO; self.mesh.positions.len()];
        for triangle in &self.mesh.triangles {
            let [a, b, c] = triangle.map(|index| Vec3::from(self.mesh.positions[index as usize]));
            triangle.iter().for_each(|&index| normals[index as usize] += (b - a).cross(c - a));
        }
        self.mesh.normals = normals.into_iter().map(|normal| normal.normalize().into()).collect();
        Mesh { skinning: Some(self.skinning), ..self.mesh }
    }
}
