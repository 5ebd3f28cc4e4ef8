//! One instance's root motion in one step, as the user gets it.

use glam::{DMat3, DVec3, Quat, Vec3};

use crate::playback::leaf::moment::Moment;
use crate::root::Rigid;
use crate::{Bank, Matrix3x4, Transform};

/// Its parts are aligned, so that copying it reads each as it was written.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Travel {
    pub rotation: [f32; 4],
    pub translation: [f32; 3],
}

impl Travel {
    pub const NONE: Self = Self { translation: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0] };

    /// The root's motion from an instant up to a moment, whose leaves have been as they are `since` then or before.
    #[inline(always)]
    pub fn of(moment: &Moment<'_>, bank: &Bank, since: u64, from: u64) -> Self {
        match moment.straight_root_motion(bank, from) {
            Some(translation) => Rigid::straight(translation).into(),
            None => moment.root_motion(bank, since, from).into(),
        }
    }

    /// This, and then more.
    pub fn then(self, more: Self) -> Self {
        let rigid = |Self { translation, rotation }| Rigid {
            rotation: Quat::from_array(rotation).as_dquat(),
            translation: Vec3::from(translation).as_dvec3(),
        };
        rigid(self).then(rigid(more)).into()
    }

    /// Multiplies a placement by it on the right.
    #[inline(always)]
    pub fn apply(&self, placement: &mut Matrix3x4) {
        let [x, y, z] = self.translation;
        for row in placement.iter_mut() {
            row[3] += row[0] * x + row[1] * y + row[2] * z;
        }
        if self.rotation[..3] != [0.0; 3] {
            self.rotate(placement);
        }
    }

    /// In f64 from a unit quaternion, or else the same rounding in every frame would slowly scale the placement.
    fn rotate(&self, placement: &mut Matrix3x4) {
        let rotation = DMat3::from_quat(Quat::from_array(self.rotation).as_dquat().normalize());
        for row in placement {
            let axes = DVec3::new(row[0].into(), row[1].into(), row[2].into());
            rotation.transpose_mul_vec3(axes).as_vec3().write_to_slice(row);
        }
    }
}

impl From<Rigid> for Travel {
    #[inline(always)]
    fn from(rigid: Rigid) -> Self {
        Self { translation: rigid.translation.as_vec3().into(), rotation: rigid.rotation.as_quat().into() }
    }
}

impl From<Travel> for Transform {
    #[inline]
    fn from(travel: Travel) -> Self {
        Self::new(travel.translation, travel.rotation, [1.0; 3])
    }
}
