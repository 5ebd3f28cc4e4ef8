//! Looking, reaching and standing.

use throng::{ErrorKind, Goal};
use wasm_bindgen::prelude::*;

use crate::crowd::{Crowd, fade};
use crate::{Result, fail};

#[wasm_bindgen]
impl Crowd {
    /// An aim looks at its point, a leg with a normal stands there, and any other limb reaches it. `points` has one for each id,
    /// and so has `normals` if it has any.
    pub fn set_goals(
        &mut self,
        ids: &[f64],
        effector: &str,
        points: &[f32],
        normals: &[f32],
        weight: f32,
        seconds: f64,
    ) -> Result {
        let (handles, rig) = (self.handles(ids)?, self.rig()?);
        let index = rig.find_effector(effector)?;
        let is_aim = rig.effectors()[index].is_aim();
        for numbers in [points, if normals.is_empty() { points } else { normals }] {
            if numbers.len() != 3 * ids.len() {
                return fail(
                    ErrorKind::CountMismatch,
                    format_args!("there are {} numbers for {} vectors of 3", numbers.len(), ids.len()),
                );
            }
        }
        let mut goals = Vec::with_capacity(handles.len());
        for (at, (handle, &point)) in handles.into_iter().zip(points.as_chunks().0).enumerate() {
            let goal = match normals.as_chunks().0.get(at) {
                Some(&normal) => Goal::ground(index, point, normal),
                None if is_aim => Goal::look(index, point),
                None => Goal::reach(index, point),
            };
            goals.push((handle, goal.with_weight(weight)));
        }
        self.playback.set_goals(&goals, fade(seconds)?)?;
        self.has_had_goals = true;
        Ok(())
    }

    pub fn remove_goals(&mut self, ids: &[f64], effector: &str, seconds: f64) -> Result {
        let (index, fade) = (self.rig()?.find_effector(effector)?, fade(seconds)?);
        self.change(ids, |playback, handle| playback.remove_goal(handle, index, fade))
    }

    /// The node at an effector's end: the head, the wrist or the ankle.
    pub fn effector_end(&self, effector: &str) -> Result<Option<usize>> {
        let rig = self.rig()?;
        Ok(rig.effectors()[rig.find_effector(effector)?].nodes().last().copied())
    }
}
