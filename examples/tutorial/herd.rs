use std::time::Duration;

use throng::glam::{Mat4, Vec3};
use throng::playback::{Crowd, Cue, Fade, InstanceId};
use throng::{Matrix3x4, Result, from_mat4};

use super::load::Fox;

const SIDE: usize = 20;
const COUNT: usize = SIDE * SIDE;
/// In metres.
const SPACING: f32 = 2.0;
const FIELD: f32 = SIDE as f32 * SPACING;
/// In metres a second.
const WALKING: f32 = 0.9;
const RUNNING: f32 = 2.6;
const FADE: Duration = Duration::from_millis(500);

struct Member {
    id: InstanceId,
    position: Vec3,
    speed: f32,
    is_running: bool,
    until_change: Duration,
}

pub struct Herd {
    pub crowd: Crowd,
    /// Where each instance stands, by its slot.
    pub placements: Vec<Matrix3x4>,
    pub footsteps: u64,
    members: Vec<Member>,
}

impl Herd {
    pub fn new(fox: &Fox) -> Result<Self> {
        let mut crowd = Crowd::new(&fox.bank, COUNT)?;
        let mut members = Vec::new();
        for index in 0..COUNT {
            // A number from 0 to 1 that differs between neighbours, so that they are out of step.
            let quirk = (index as f32 * 0.618).fract();
            let id = crowd.spawn(fox.rig, fox.walk)?;
            crowd.seek_phase(id, quirk)?;
            let position = SPACING * Vec3::new((index % SIDE) as f32 + 0.5 * quirk, 0.0, (index / SIDE) as f32);
            let until_change = Duration::from_secs_f32(1.0 + 6.0 * quirk);
            members.push(Member { id, position, speed: WALKING, is_running: false, until_change });
        }
        Ok(Self { crowd, placements: vec![Matrix3x4::default(); COUNT], footsteps: 0, members })
    }

    pub fn advance(&mut self, fox: &Fox, step: Duration) -> Result<()> {
        self.crowd.advance(step, |notice| {
            if matches!(notice.cue, Cue::Event { event, .. } if event.name() == "footstep") {
                self.footsteps += 1;
            }
        })?;

        for member in &mut self.members {
            member.until_change = member.until_change.saturating_sub(step);
            if member.until_change.is_zero() {
                member.is_running = !member.is_running;
                member.until_change = Duration::from_secs(if member.is_running { 2 } else { 5 });
                let clip = if member.is_running { fox.run } else { fox.walk };
                self.crowd.fade_in_phase(member.id, clip, Fade::smooth(FADE))?;
            }

            // Change speed over the same time as the fade, and come round again at the field's far end.
            let most = (RUNNING - WALKING) * step.div_duration_f32(FADE);
            let wanted = if member.is_running { RUNNING } else { WALKING };
            member.speed += (wanted - member.speed).clamp(-most, most);
            member.position.z = (member.position.z + member.speed * step.as_secs_f32()) % FIELD;
            self.placements[member.id.slot()] = from_mat4(Mat4::from_translation(member.position));
        }
        Ok(())
    }
}
