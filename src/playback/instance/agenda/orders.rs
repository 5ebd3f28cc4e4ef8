//! Triggers and fades that wait for their time.

use std::sync::Arc;

use super::Agenda;
use crate::playback::{Fade, Motion};

#[derive(Clone, Debug)]
pub(crate) struct Order {
    pub task: Task,
    /// It counts from the first of these up to and including the second.
    pub from: u64,
    pub until: u64,
    /// Where a loop that it starts is to start.
    pub phase: f32,
}

#[derive(Clone, Debug)]
pub(crate) enum Task {
    /// By its index in the machine.
    Trigger(u8),
    /// All who got the order share it.
    Fade(Arc<(Motion, Fade)>),
}

impl Task {
    /// Its place among an instance's orders.
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::Trigger(index) => *index,
            Self::Fade(_) => u8::MAX,
        }
    }
}

impl Order {
    /// Whether it counts at any time after `before`, up to and including `now`.
    fn counts_between(&self, before: u64, now: u64) -> bool {
        self.from <= now && self.until > before
    }
}

impl Agenda {
    /// Adds an order, in place of any for the same task. But a trigger that is still delayed is not put off again.
    pub fn give(&mut self, order: Order, now: u64) {
        match self.orders.binary_search_by_key(&order.task.rank(), |other| other.task.rank()) {
            Ok(index) => {
                let earlier = &mut self.orders[index];
                let stands = matches!(order.task, Task::Trigger(_)) && now < earlier.from && earlier.from < order.from;
                if !stands {
                    *earlier = order;
                }
            }
            Err(index) => self.orders.insert(index, order),
        }
    }

    pub fn delayed_fade(&self) -> Option<&(Motion, Fade)> {
        if let Task::Fade(fade) = &self.orders.last()?.task { Some(fade) } else { None }
    }

    /// Takes out a fade whose time has come, with its phase.
    pub fn take_due_fade(&mut self, now: u64) -> Option<(Arc<(Motion, Fade)>, f32)> {
        let order = self.orders.pop_if(|order| matches!(order.task, Task::Fade(_)) && order.from <= now)?;
        if let Task::Fade(fade) = order.task { Some((fade, order.phase)) } else { None }
    }

    /// A bit for each trigger that counts at some time after `before`, up to and including `now`.
    #[inline]
    pub fn triggers_between(&self, before: u64, now: u64) -> u64 {
        self.triggers_that(|order| order.counts_between(before, now))
    }

    #[inline]
    pub(super) fn triggers_that(&self, counts: impl Fn(&Order) -> bool) -> u64 {
        let bit = |order: &Order| if let Task::Trigger(index) = order.task { 1 << index } else { 0 };
        self.orders.iter().filter(|order| counts(order)).map(bit).sum()
    }
}
