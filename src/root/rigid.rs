//! Root motion's arithmetic.

use glam::{DQuat, DVec3};

use crate::Transform;

/// A rotation and then a translation, in f64 so that many loops compose without drift.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rigid {
    pub rotation: DQuat,
    pub translation: DVec3,
}

impl Rigid {
    pub const IDENTITY: Self = Self::straight(DVec3::ZERO);

    /// One that does not turn.
    pub const fn straight(translation: DVec3) -> Self {
        Self { rotation: DQuat::IDENTITY, translation }
    }

    /// `self × next`: this motion, and then `next` from where it ended.
    pub fn then(self, next: Self) -> Self {
        Self {
            rotation: (self.rotation * next.rotation).normalize(),
            translation: self.translation + self.rotation * next.translation,
        }
    }

    pub fn inverse(self) -> Self {
        let rotation = self.rotation.conjugate();
        Self { rotation, translation: -(rotation * self.translation) }
    }

    /// This motion `count` times over, by repeated squaring.
    pub fn repeated(mut self, mut count: u64) -> Self {
        let mut total = Self::IDENTITY;
        while count > 0 {
            if count & 1 == 1 {
                total = total.then(self);
            }
            (self, count) = (self.then(self), count >> 1);
        }
        total
    }
}

impl From<Rigid> for Transform {
    fn from(rigid: Rigid) -> Self {
        Self::new(rigid.translation.as_vec3().into(), rigid.rotation.as_quat().into(), [1.0; 3])
    }
}
