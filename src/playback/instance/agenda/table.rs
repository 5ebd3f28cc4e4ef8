//! The agendas of one shard, by the index of a slot in it. A shard whose instances have never had one keeps no table.

use prefetch_index::prefetch_index;

use super::{Agenda, Order, Run, Scene};
use crate::playback::slot_set::SlotSet;

#[derive(Clone, Debug, Default)]
pub(crate) struct Agendas {
    table: Option<Box<Table>>,
    capacity: usize,
}

#[derive(Clone, Debug)]
struct Table {
    all: Vec<Agenda>,
    /// The instant of each one's appointment, if it is booked.
    appointments: Vec<u64>,
    is_in_use: SlotSet,
    is_booked: SlotSet,
    /// Lists of orders that are not in use, so that a crowd allocates nothing once it has had as many before.
    spares: Vec<Vec<Order>>,
}

impl Table {
    const EMPTY: Self = Self {
        all: Vec::new(),
        appointments: Vec::new(),
        is_in_use: SlotSet::EMPTY,
        is_booked: SlotSet::EMPTY,
        spares: Vec::new(),
    };
}

impl Agendas {
    pub fn grow(&mut self, capacity: usize) {
        self.capacity = capacity;
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&Agenda> {
        self.table.as_ref().filter(|table| table.is_in_use.contains(index)).map(|table| &table.all[index])
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        if let Some(table) = self.table.as_ref().filter(|table| table.is_in_use.contains(index)) {
            prefetch_index(&table.all, index);
        }
    }

    fn table_with(&mut self, index: usize) -> &mut Table {
        let table = self.table.get_or_insert_with(|| Box::new(Table::EMPTY));
        if index >= table.all.len() {
            table.all.resize_with(self.capacity, Agenda::default);
            table.appointments.resize(self.capacity, 0);
        }
        table.is_in_use.insert(index);
        table
    }

    #[inline]
    pub fn run(&self, index: usize) -> Option<&Run> {
        self.get(index)?.run.as_ref()
    }

    /// One to change, which must then be [booked](Self::book).
    pub fn claim(&mut self, index: usize) -> &mut Agenda {
        &mut self.table_with(index).all[index]
    }

    /// The same, for one that is to get orders.
    pub fn claim_for_orders(&mut self, index: usize) -> &mut Agenda {
        let Table { all, spares, .. } = self.table_with(index);
        if all[index].orders.capacity() == 0 {
            all[index].orders = spares.pop().unwrap_or_default();
        }
        &mut all[index]
    }

    pub fn assign(&mut self, index: usize, agenda: &Agenda) {
        if !agenda.orders.is_empty() {
            self.claim_for_orders(index).copy_from(agenda);
        } else if !agenda.is_empty() || self.get(index).is_some() {
            self.claim(index).copy_from(agenda);
        }
    }

    #[inline]
    pub fn appointment(&self, index: usize) -> Option<u64> {
        self.table.as_ref().filter(|table| table.is_booked.contains(index)).map(|table| table.appointments[index])
    }

    /// The earlier of an instance's appointment and another instant.
    #[inline]
    pub fn appointment_or(&self, index: usize, other: Option<u64>) -> Option<u64> {
        match self.appointment(index) {
            Some(appointment) => Some(other.map_or(appointment, |other| other.min(appointment))),
            None => other,
        }
    }

    /// Books an instance's next appointment after any change. `next_wake_up` is that of what it plays.
    #[inline]
    pub fn book(&mut self, scene: Scene<'_>, next_wake_up: Option<u64>) {
        let index = scene.index;
        let Some(table) = self.table.as_mut().filter(|table| table.is_in_use.contains(index)) else { return };
        let agenda = &mut table.all[index];
        match agenda.book(scene, next_wake_up) {
            Some(instant) => {
                table.appointments[index] = instant;
                table.is_booked.insert(index);
            }
            None => table.is_booked.remove(index),
        }
        if agenda.orders.is_empty() && agenda.orders.capacity() > 0 {
            table.spares.push(std::mem::take(&mut agenda.orders));
        }
        if agenda.is_empty() {
            table.is_in_use.remove(index);
        }
    }
}
