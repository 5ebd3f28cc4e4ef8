//! Converting a file to other units and to +Y up and +Z forward.
//!
//! The change of axes and scale, K, is made in every node's own space: a local transform T becomes K T K⁻¹. So the result
//! has no turned or scaled top node, and its clips bind to a rig that was made that way. Inverse bind matrices take K on
//! their left alone, and so still fit a skinned mesh's vertices as the file has them.

use crate::error::{Result, ensure};
use crate::mesh::Mesh;
use crate::model::rig::avatar::Rule;
use crate::{Clip, Matrix3x4, Matrix4x4, Rig, Skin, Target, Track, Transform, to_mat4};

/// The axis that is up in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Up {
    /// +Y, as glTF has it. Nothing is turned.
    #[default]
    Y,
    /// +Z, which becomes +Y, while +Y becomes -Z.
    Z,
}

/// The way that a character faces once it is upright. It is turned to face +Z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Forward {
    Z,
    NegativeZ,
    X,
    NegativeX,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Conversion {
    pub up: Up,
    pub forward: Forward,
    pub scale: f32,
}

impl Default for Conversion {
    fn default() -> Self {
        Self { up: Up::Y, forward: Forward::Z, scale: 1.0 }
    }
}

impl Conversion {
    fn direction(self, [x, y, z]: [f32; 3]) -> [f32; 3] {
        // Subtracting leaves no negative zero.
        let [x, y, z] = if self.up == Up::Z { [x, z, 0.0 - y] } else { [x, y, z] };
        match self.forward {
            Forward::Z => [x, y, z],
            Forward::NegativeZ => [0.0 - x, y, 0.0 - z],
            Forward::X => [0.0 - z, y, x],
            Forward::NegativeX => [z, y, 0.0 - x],
        }
    }

    fn position(self, position: [f32; 3]) -> [f32; 3] {
        self.direction(position).map(|number| number * self.scale)
    }

    pub fn matrix(self) -> Matrix3x4 {
        let [x, y, z] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(|axis| self.position(axis));
        std::array::from_fn(|row| [x[row], y[row], z[row], 0.0])
    }

    fn rotation(self, [x, y, z, w]: [f32; 4]) -> [f32; 4] {
        let [x, y, z] = self.direction([x, y, z]);
        [x, y, z, w]
    }

    fn stretch(self, [x, y, z]: [f32; 3]) -> [f32; 3] {
        let [x, y, z] = if self.up == Up::Z { [x, z, y] } else { [x, y, z] };
        if matches!(self.forward, Forward::X | Forward::NegativeX) { [z, y, x] } else { [x, y, z] }
    }

    pub fn apply(self, rig: &mut Rig, clips: &mut [Clip], meshes: &mut [Mesh]) -> Result<()> {
        let scale = self.scale;
        ensure!(scale.is_normal() && scale > 0.0, OutOfRange, "the scale {scale} is not a positive, finite number");
        if self == Self::default() {
            return Ok(());
        }
        *rig = self.rig(rig)?;
        for clip in clips {
            self.clip(clip, rig)?;
        }
        for mesh in meshes.iter_mut().filter(|mesh| mesh.skinning.is_none()) {
            self.vertices(&mut mesh.positions, &mut mesh.normals);
            for morph in &mut mesh.morphs {
                self.vertices(&mut morph.positions, &mut morph.normals);
                self.vertices(&mut [], &mut morph.tangents);
            }
            // A tangent's sign stays as a rotation's W does.
            mesh.tangents.iter_mut().for_each(|tangent| *tangent = self.rotation(*tangent));
        }
        Ok(())
    }

    fn vertices(self, positions: &mut [[f32; 3]], normals: &mut [[f32; 3]]) {
        for position in positions {
            *position = self.position(*position);
        }
        for normal in normals {
            *normal = self.direction(*normal);
        }
    }

    fn rig(self, rig: &Rig) -> Result<Rig> {
        let mut converted = Rig::new(rig.nodes().iter().cloned().map(|mut node| {
            let Transform { translation, rotation, scale, .. } = node.rest;
            node.rest = Transform::new(self.position(translation), self.rotation(rotation), self.stretch(scale));
            node
        }))?;
        for skin in rig.skins() {
            let column = |[x, y, z, w]: [f32; 4]| glam::Vec3::from(self.position([x, y, z])).extend(w).to_array();
            let binds: Vec<Matrix4x4> =
                skin.inverse_binds().iter().map(|bind| to_mat4(bind).to_cols_array_2d().map(column)).collect();
            converted = converted.with_skin(Skin::new(skin.joints().iter().copied()).with_inverse_binds(&binds)?)?;
        }
        for property in rig.properties() {
            converted.add_property(property.target().clone(), property.kind(), property.rest())?;
        }
        let mut avatar = rig.avatar().clone();
        for constraint in &mut avatar.constraints {
            if let Rule::Roll(axis) | Rule::Aim(axis) = &mut constraint.rule {
                *axis = glam::Vec3::from(self.direction(axis.as_vec3().into())).as_dvec3();
            }
        }
        Ok(converted.with_humanoid_bones(rig.humanoid_bones().into()).with_avatar(avatar))
    }

    fn clip(self, clip: &mut Clip, rig: &Rig) -> Result<()> {
        // The position of an expression's node is a weight, and no length.
        let is_expression =
            |track: &Track| rig.avatar().drivers.iter().any(|&(_, node)| track.target().node() == Some(&node.into()));
        for track in clip.tracks.iter_mut().filter(|track| !is_expression(track)) {
            let vectors = || track.values().as_chunks().0.iter().copied();
            let values: Vec<f32> = match track.target() {
                Target::Translation(_) => vectors().flat_map(|value| self.position(value)).collect(),
                Target::Scale(_) => vectors().flat_map(|value| self.stretch(value)).collect(),
                Target::Rotation(_) => {
                    track.values().as_chunks().0.iter().flat_map(|&value| self.rotation(value)).collect()
                }
                _ => continue,
            };
            ensure!(
                values.iter().all(|number| number.is_finite()),
                NotFinite,
                "the scale {} makes a key too large",
                self.scale
            );
            *track = Track::with_values(track, track.kind(), values);
        }
        Ok(())
    }
}
