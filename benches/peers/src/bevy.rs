//! bevy_math's keyframe curves with glam, and none of the engine's overhead: no ECS, reflection or dynamic dispatch.

use bevy_math::curve::{Curve, UnevenSampleAutoCurve};
use bevy_math::{Affine3A, Mat4, Quat, StableInterpolate, Vec3, Vec4};
use throng::{ClipId, Input, Matrix3x4};

use crate::character::{Character, Keys};
use crate::{Result, Sampler, finish_writing, write_joint};

enum Channel<T> {
    Constant(T),
    Keyed(UnevenSampleAutoCurve<T>),
}

impl<T: StableInterpolate + Copy> Channel<T> {
    fn new(keys: Keys, convert: fn(Vec4) -> T) -> Result<Self> {
        Ok(match keys[..] {
            [(_, only)] => Self::Constant(convert(only.into())),
            _ => Self::Keyed(UnevenSampleAutoCurve::new(
                keys.iter().map(|&(time, value)| (time, convert(value.into()))),
            )?),
        })
    }

    fn at(&self, time: f32) -> T {
        match self {
            Self::Constant(value) => *value,
            Self::Keyed(curve) => curve.sample_clamped(time),
        }
    }
}

type NodeCurves = (Channel<Vec3>, Channel<Quat>, Channel<Vec3>);

pub struct Curves {
    clips: Vec<Vec<NodeCurves>>,
    parents: Vec<Option<usize>>,
    joints: Vec<(usize, Affine3A)>,
    models: Vec<Affine3A>,
}

impl Curves {
    pub fn new(character: &Character) -> Result<Self> {
        let node = |clip, node| -> Result<NodeCurves> {
            let keys = |part| character.keys(clip, node, part);
            Ok((
                Channel::new(keys(0)?, Vec4::truncate)?,
                Channel::new(keys(1)?, Quat::from_vec4)?,
                Channel::new(keys(2)?, Vec4::truncate)?,
            ))
        };
        let clips = character.clips.iter().map(|clip| character.order.iter().map(|&index| node(clip, index)).collect());
        Ok(Self {
            clips: clips.collect::<Result<_>>()?,
            parents: character.parents(),
            joints: character
                .joints()
                .into_iter()
                .map(|(node, bind)| (node, Affine3A::from_mat4(Mat4::from_cols_array(&bind.to_cols_array()))))
                .collect(),
            models: vec![Affine3A::IDENTITY; character.order.len()],
        })
    }
}

impl Sampler for Curves {
    fn sample(&mut self, input: Input, palettes: &mut [Matrix3x4]) -> Result {
        for (instance, palette) in input.instances().iter().zip(palettes.chunks_mut(self.joints.len())) {
            let pose = |clip: ClipId, time: f32, node: usize| {
                let (translation, rotation, scale) = &self.clips[clip.raw() as usize][node];
                (translation.at(time), rotation.at(time), scale.at(time))
            };
            let (base, layers) = (instance.clip().unwrap_or(ClipId::from_raw(0)), &input.layers()[instance.layers()]);
            for (node, parent) in self.parents.iter().enumerate() {
                let (mut translation, mut rotation, mut scale) = pose(base, instance.time(), node);
                for layer in layers {
                    let (other, weight) = (pose(layer.clip(), layer.time(), node), layer.weight());
                    (translation, rotation, scale) = (
                        translation.lerp(other.0, weight),
                        rotation.slerp(other.1, weight),
                        scale.lerp(other.2, weight),
                    );
                }
                let local = Affine3A::from_scale_rotation_translation(scale, rotation, translation);
                self.models[node] = parent.map_or(local, |parent| self.models[parent] * local);
            }
            self.joints.iter().zip(palette).for_each(|(&(node, bind), out)| {
                write_joint(Mat4::from(self.models[node] * bind).transpose().to_cols_array_2d(), out)
            });
        }
        finish_writing();
        Ok(())
    }
}
