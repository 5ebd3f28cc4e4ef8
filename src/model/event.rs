//! Named moments of a clip.

use crate::error::{Place, Result, ensure};
use crate::first_after;
use crate::sorting::Order;

/// An event's name as a number, which is cheap to compare and to keep. It is the same in every clip, bank and run,
/// so it can be a constant to `match` on.
///
/// It is a 64-bit hash: among a thousand names, the chance that any two share one is about 1 in 10^13.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(u64);

impl EventId {
    /// The id of the events with this name.
    pub const fn new(name: &str) -> Self {
        Self(hash_name(name))
    }
}

/// FNV-1a, written out so that it can run in a constant.
pub(crate) const fn hash_name(name: &str) -> u64 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x100_0000_01b3;
    let (mut hash, mut bytes) = (OFFSET_BASIS, name.as_bytes());
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u64).wrapping_mul(PRIME);
        bytes = rest;
    }
    hash
}

/// A named moment of a clip, such as a footstep.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    time: f32,
    name: String,
    id: EventId,
    payload: Option<String>,
}

impl Event {
    /// An event at `time` seconds.
    pub fn new(time: f32, name: impl Into<String>) -> Self {
        let name = name.into();
        Self { time, id: EventId::new(&name), name, payload: None }
    }

    /// Attaches data, as JSON text.
    #[must_use]
    pub fn with_payload(mut self, json: impl Into<String>) -> Self {
        self.payload = Some(json.into());
        self
    }

    pub(crate) fn with_time(&self, time: f32) -> Self {
        Self { time, ..self.clone() }
    }

    /// Its time in seconds.
    pub fn time(&self) -> f32 {
        self.time
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The id of its name.
    pub fn id(&self) -> EventId {
        self.id
    }

    /// Its data, as JSON text.
    pub fn payload(&self) -> Option<&str> {
        self.payload.as_deref()
    }
}

/// Events in time order, with their times in an array of their own for the search.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Events {
    pub times: Vec<f32>,
    pub events: Vec<Event>,
}

impl Events {
    pub fn extend(&mut self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        for (index, event) in events.into_iter().enumerate() {
            let Event { time, name, .. } = &event;
            ensure!(time.is_finite(), NotFinite at Place::Event(index), "the time {time} of {name:?} is not a finite number");
            self.events.push(event);
        }
        self.events.order_by_key(|event| crate::model::search::ordered(event.time));
        self.times = self.events.iter().map(Event::time).collect();
        Ok(())
    }

    #[inline]
    pub fn first_after(&self, time: f32) -> usize {
        first_after(&self.times, time)
    }
}
