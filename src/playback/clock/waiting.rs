//! When a clock comes to the moments that a machine's transitions wait for.

use super::Clock;

impl Clock {
    /// The first instant after `now` that is at most `lead` before its end, or after that. A clock that loops for ever has an end in
    /// each cycle.
    pub fn nearing_end(&self, now: u64, lead: u64) -> Option<u64> {
        let progress = self.progress(now);
        if progress.finished || self.leg_length() == 0 {
            return Some(now + 1);
        }
        let is_on_the_way_out =
            self.has(Self::PING_PONG) && self.is_backward(progress.leg) == self.has(Self::NEGATIVE_SPEED);
        let legs_left =
            if self.legs > 0 { u64::from(self.legs) - progress.leg } else { 1 + u64::from(is_on_the_way_out) };
        let distance = u128::from(legs_left) * u128::from(self.leg_length()) - u128::from(progress.offset);
        Some(self.instant_after(now, distance)?.saturating_sub(lead).max(now + 1))
    }

    /// The first instant after `now` whose nanosecond touches a window of phases. It goes round the end if `from` is past `to`.
    pub fn touching(&self, now: u64, from: f32, to: f32) -> Option<u64> {
        if from > to {
            return [self.touching(now, from, 1.0), self.touching(now, 0.0, to)].into_iter().flatten().min();
        }
        let (progress, length) = (self.progress(now), self.leg_length());
        let [low, high] = [from, to].map(|phase| match phase < 1.0 {
            true => ((f64::from(phase) * length as f64) as u64).min(length),
            false => length,
        });
        let (near, far) = if self.is_backward(progress.leg) { (length - high, length - low) } else { (low, high) };
        if progress.offset <= far {
            let distance = near.saturating_sub(progress.offset);
            return if distance == 0 { Some(now + 1) } else { self.instant_after(now, distance.into()) };
        }
        let has_next_leg = self.legs == 0 || progress.leg + 1 < self.legs.into();
        let near = if self.is_backward(progress.leg + 1) { length - high } else { low };
        self.instant_after(now, u128::from(length - progress.offset) + u128::from(near)).filter(|_| has_next_leg)
    }

    /// Whether an event at this time fires as a cycle starts, and not as the one before it ends.
    pub fn opens_cycle(&self, time: f32) -> bool {
        !self.has(Self::PING_PONG) && self.start != self.end && time == self.ends(self.has(Self::BACKWARD)).0
    }
}
