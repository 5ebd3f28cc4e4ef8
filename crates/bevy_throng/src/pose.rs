//! One member's pose on the CPU, and where that puts its parts. All is in the member's own space.

use bevy::math::Affine3A;
use bevy::prelude::*;
use throng::playback::{InstanceId, Records};
use throng::{Bounds, Matrix3x4, Output, Poses, cpu};

use crate::model::Part;
use crate::troupe::Troupe;

pub(crate) fn to_affine(rows: &Matrix3x4) -> Affine3A {
    Affine3A::from_cols_array_2d(&std::array::from_fn(|column| rows.map(|row| row[column])))
}

pub(crate) fn to_rows(affine: &Affine3A) -> Matrix3x4 {
    let columns = affine.to_cols_array_2d();
    std::array::from_fn(|row| columns.map(|column| column[row]))
}

/// Shear is lost. A node that is scaled to nothing, as clips do to hide things, has no rotation to find.
pub(crate) fn decompose(affine: &Affine3A) -> Transform {
    if !affine.matrix3.determinant().is_normal() {
        return Transform::from_translation(affine.translation.into()).with_scale(Vec3::ZERO);
    }
    let (scale, rotation, translation) = affine.to_scale_rotation_translation();
    Transform { translation, rotation: rotation.normalize(), scale }
}

/// It has every joint, whatever the member's level of detail.
pub(crate) struct Pose(Poses);

impl Pose {
    pub fn of(troupe: &Troupe, id: InstanceId) -> throng::Result<Self> {
        let crowd = troupe.crowd.read();
        let (bank, mut records) = (crowd.bank(), Records::new());
        let input = crowd.records_of(&[id], &mut records)?;
        let whole = [input.instances()[0].with_level(0)];
        let outputs = [Output::Model, Output::Palette, Output::Weights, Output::Bounds];
        let mut poses = Poses::new(bank.slot_size(), &outputs, 1)?;
        cpu::Sampler::new(bank).sample(input.with_instances(&whole), &mut poses)?;
        Ok(Self(poses))
    }

    /// A box around all that its rig has.
    pub fn bounds(&self) -> Bounds {
        self.0.bounds(0).unwrap_or_default()
    }

    /// A box around one part.
    pub fn bounds_of(&self, part: &Part) -> Bounds {
        let around = if part.weights.is_empty() {
            part.boxes.iter().map(|(node, bounds)| bounds.transformed(&self.0.model(0)[*node])).reduce(Bounds::union)
        } else {
            self.vertices(part).into_iter().map(|vertex| Bounds::new(vertex, vertex)).reduce(Bounds::union)
        };
        around.unwrap_or_default()
    }

    /// A part's vertices, morphed and skinned.
    pub fn vertices(&self, part: &Part) -> Vec<[f32; 3]> {
        let mut vertices = part.outline.positions.clone();
        let weights = &self.0.weights(0)[part.weights.clone()];
        for (morph, &weight) in part.outline.morphs.iter().zip(weights).filter(|&(_, &weight)| weight != 0.0) {
            for (vertex, &change) in vertices.iter_mut().zip(&morph.positions) {
                *vertex = (Vec3::from(*vertex) + weight * Vec3::from(change)).into();
            }
        }

        let Some(skinning) = &part.outline.skinning else { return vertices };
        let palette = Vec::from_iter(self.0.palette(0)[part.first_joint..].iter().map(to_affine));
        for ((vertex, joints), weights) in vertices.iter_mut().zip(&skinning.joints).zip(&skinning.weights) {
            let mut skinned = Vec3A::ZERO;
            for (&joint, &weight) in joints.iter().zip(weights).filter(|&(_, &weight)| weight > 0.0) {
                skinned += weight * palette[usize::from(joint)].transform_point3a(Vec3A::from(*vertex));
            }
            *vertex = skinned.into();
        }
        vertices
    }
}
