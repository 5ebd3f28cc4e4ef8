use std::time::Duration;

use throng::glam::{Mat4, Vec3};
use throng::playback::{Crowd, Cue, InstanceId};
use throng::{Matrix3x4, Result, from_mat4};

use super::load::Fox;

const SIDE: usize = 20;
const COUNT: usize = SIDE * SIDE;
/// In metres.
const SPACING: f32 = 2.0;
const FIELD: f32 = SIDE as f32 * SPACING;

pub struct Herd {
    pub crowd: Crowd,
    /// Where each instance stands, by its slot.
    pub placements: Vec<Matrix3x4>,
    pub footsteps: u64,
    members: Vec<(InstanceId, Vec3)>,
}

/// A number from 0 to 1 that differs between neighbours, so that they are out of step.
fn quirk(id: InstanceId) -> f32 {
    (id.slot() as f32 * 0.618).fract()
}

impl Herd {
    pub fn new(fox: &Fox) -> Result<Self> {
        let mut crowd = Crowd::new(&fox.bank, COUNT)?;
        let mut members = Vec::new();
        for index in 0..COUNT {
            let id = crowd.spawn(fox.rig, &fox.gaits)?;
            crowd.seek_phase(id, quirk(id))?;
            members
                .push((id, SPACING * Vec3::new((index % SIDE) as f32 + 0.5 * quirk(id), 0.0, (index / SIDE) as f32)));
        }
        Ok(Self { crowd, placements: vec![Matrix3x4::default(); COUNT], footsteps: 0, members })
    }

    pub fn advance(&mut self, step: Duration) -> Result<()> {
        self.crowd.advance(step, |notice| {
            if matches!(notice.cue, Cue::Event { event, .. } if event.name() == "footstep") {
                self.footsteps += 1;
            }
        })?;

        for (id, position) in &mut self.members {
            // Each speeds up from 0.9 to 2.6 metres per second now and then, and comes round again at the field's far end.
            let urge = (self.crowd.elapsed().as_secs_f32() + 6.3 * quirk(*id)).sin();
            let speed = (4.0 * urge - 1.0).clamp(0.9, 2.6);
            self.crowd.set_parameter(*id, "speed", speed)?;
            position.z = (position.z + speed * step.as_secs_f32()) % FIELD;
            self.placements[id.slot()] = from_mat4(Mat4::from_translation(*position));
        }
        Ok(())
    }
}
