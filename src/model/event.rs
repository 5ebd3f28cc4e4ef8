//! Named moments of a clip.

use crate::error::{Result, ensure};
use crate::first_after;

/// A named moment of a clip, such as a footstep.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    time: f32,
    name: String,
    payload: Option<String>,
}

impl Event {
    /// An event at `time` seconds.
    pub fn new(time: f32, name: impl Into<String>) -> Self {
        Self { time, name: name.into(), payload: None }
    }

    /// Attaches data, as JSON text.
    #[must_use]
    pub fn with_payload(mut self, json: impl Into<String>) -> Self {
        self.payload = Some(json.into());
        self
    }

    /// Its time in seconds.
    pub fn time(&self) -> f32 {
        self.time
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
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
            ensure!(time.is_finite(), Invalid, "event {index} {name:?}: the time {time} is not a finite number");
            self.events.push(event);
        }
        self.events.sort_by_key(|event| crate::model::search::ordered(event.time));
        self.times = self.events.iter().map(Event::time).collect();
        Ok(())
    }

    #[inline]
    pub fn first_after(&self, time: f32) -> usize {
        first_after(&self.times, time)
    }
}
