//! Sharing out one binding of joint matrices.
//!
//! Bevy's own joints come first. Then comes a stretch of zeros, at which members that are not sampled are pointed, so that
//! they collapse to nothing. Then each troupe has a run of slots. Changing the plan takes new buffers and jobs, so everyone
//! gets room to grow: as much as their crowd has, or else an equal fraction of it. If even what is needed does not fit,
//! the earlier troupes come first, and the plan then stays as it is until somebody's room is freed.

/// Bevy replaces the buffers unless they have this many matrices past its own.
const BEVY_SPARE: usize = bevy::pbr::MAX_JOINTS;
/// When not everyone can be shown, the plan changes only if that puts one part in so many of the room to use.
const LEAST_GAIN: usize = 100;

/// What one troupe asks for. One that is gone, or draws nothing, asks for nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Demand {
    /// Matrices a slot.
    pub joints: usize,
    pub needed: usize,
    /// The most slots that it can use.
    pub wanted: usize,
}

/// One troupe's run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Share {
    /// The index of its first matrix.
    pub start: usize,
    pub slots: usize,
    pub joints: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    /// The matrices that one binding holds.
    pub matrices: usize,
    /// A run must start on a multiple of this.
    pub alignment: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Plan {
    /// The matrices that Bevy may use, and so the index of the zeros.
    pub head: usize,
    pub shares: Vec<Share>,
    pub matrices: usize,
}

impl Demand {
    fn least(&self) -> usize {
        self.needed.min(self.wanted)
    }
}

impl Plan {
    /// The plan to change to, if this one will not do. `bevy_joints` is how many matrices Bevy uses.
    pub fn successor(&self, room: Room, bevy_joints: usize, demands: &[Demand]) -> Option<Self> {
        let pairs = || self.shares.iter().zip(demands);
        let is_usable = self.matrices > 0
            && bevy_joints <= self.head
            && self.shares.len() == demands.len()
            && pairs().all(|(share, demand)| share.joints == demand.joints && share.slots <= demand.wanted);
        if is_usable && pairs().all(|(share, demand)| share.slots >= demand.least()) {
            return None;
        }
        let next = Self::new(room, bevy_joints, demands);
        let shown = |plan: &Self| -> usize {
            plan.shares.iter().zip(demands).map(|(share, demand)| share.slots.min(demand.least()) * share.joints).sum()
        };
        let shows_all = next.shares.iter().zip(demands).all(|(share, demand)| share.slots >= demand.least());
        let is_worth_it = shows_all || shown(&next) > shown(self) + room.matrices / LEAST_GAIN;
        (!is_usable || is_worth_it).then_some(next)
    }

    fn new(room: Room, bevy_joints: usize, demands: &[Demand]) -> Self {
        let zeros = demands.iter().map(|demand| demand.joints).fold(BEVY_SPARE, usize::max);
        let padding = room.alignment * demands.len();
        let mut left = room.matrices.saturating_sub(bevy_joints + BEVY_SPARE + zeros + padding);

        let mut slots = vec![0; demands.len()];
        for (demand, slots) in demands.iter().zip(&mut slots).filter(|(demand, _)| demand.joints > 0) {
            *slots = demand.least().min(left / demand.joints);
            left -= *slots * demand.joints;
        }

        let bevy_wish = bevy_joints / 2;
        let wishes = demands.iter().zip(&slots).map(|(demand, slots)| (demand.wanted - slots) * demand.joints);
        let wished = wishes.sum::<usize>() + bevy_wish;
        let granted = |wish: usize| (wish as u128 * left.min(wished) as u128 / wished.max(1) as u128) as usize;

        let head = bevy_joints + BEVY_SPARE + granted(bevy_wish);
        let mut end = head + zeros;
        let mut shares = Vec::new();
        for (demand, slots) in demands.iter().zip(slots) {
            let (start, slots) = (end.next_multiple_of(room.alignment), slots + granted(demand.wanted - slots));
            end = start + slots * demand.joints;
            shares.push(Share { start, slots, joints: demand.joints });
        }
        Self { head, shares, matrices: end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOM: Room = Room { matrices: 1 << 21, alignment: 4 };

    fn demand(joints: usize, needed: usize) -> Demand {
        Demand { joints, needed, wanted: needed.next_power_of_two() }
    }

    /// Plans as the renderer does for a series of frames, checks each, and returns how often the plan changed and the last.
    fn follow(frames: impl Iterator<Item = (usize, Vec<Demand>)>) -> (usize, Plan) {
        let (mut plan, mut changes) = (Plan::default(), 0);
        for (bevy_joints, demands) in frames {
            if let Some(next) = plan.successor(ROOM, bevy_joints, &demands) {
                (plan, changes) = (next, changes + 1);
            }
            assert!(bevy_joints <= plan.head && plan.matrices <= ROOM.matrices, "{plan:?}");
            let mut end = plan.head + demands.iter().map(|demand| demand.joints).fold(BEVY_SPARE, usize::max);
            for (share, demand) in plan.shares.iter().zip(&demands) {
                assert!(share.start >= end && share.start % ROOM.alignment == 0 && share.slots <= demand.wanted);
                end = share.start + share.slots * demand.joints;
            }
            assert!(end <= plan.matrices);
            let needed: usize = demands.iter().map(|demand| demand.joints * demand.needed).sum();
            let shows_all = plan.shares.iter().zip(&demands).all(|(share, demand)| share.slots >= demand.needed);
            assert!(shows_all || bevy_joints + needed > ROOM.matrices - 1000, "{plan:?}");
        }
        (changes, plan)
    }

    #[test]
    fn what_is_needed_fits_where_doubling_would_not() {
        let (_, plan) = follow([(5000, vec![demand(24, 80_000), Demand::default(), demand(53, 3000)])].into_iter());
        assert!(plan.shares[0].slots >= 80_000 && plan.shares[2].slots >= 3000);
    }

    #[test]
    fn spawning_one_a_frame_seldom_changes_the_plan_even_past_the_limit() {
        let (changes, plan) =
            follow((1..100_000).map(|count| (count / 8, vec![demand(24, count), demand(53, count / 9)])));
        assert!(changes < 200, "{changes}");
        assert!(plan.matrices > ROOM.matrices / 100 * 99, "{plan:?}");
    }
}
