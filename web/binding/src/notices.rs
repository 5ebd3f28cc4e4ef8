//! Stepping the clock, and telling JavaScript what happened.

use std::collections::BTreeMap;

use throng::playback::{Cue, Notice};
use wasm_bindgen::prelude::*;

use crate::Result;
use crate::crowd::{Crowd, duration};

/// What happened in one step, in order. Many instances hear the same few things, so each of those is spelt out only once.
#[wasm_bindgen(getter_with_clone)]
#[derive(Default)]
pub struct Notices {
    /// Four for each notice: the id, the index of its cue, the clip's share, and the overlay's channel or -1.
    pub numbers: Vec<f32>,
    /// Four for each cue: its type, the clip's name, the event's or the state's, and the event's payload.
    pub cues: Vec<String>,
}

#[wasm_bindgen]
impl Crowd {
    pub fn advance(&mut self, seconds: f64, is_heard: bool, moves: bool) -> Result<Option<Notices>> {
        let step = duration("the step", seconds)?;
        let mut notices = Notices::default();
        if is_heard {
            let (bank, mut known) = (&self.repertoire.bank, BTreeMap::new());
            self.playback.advance(step, |Notice { instance, clip, cue, share, overlay, .. }| {
                let (key, [kind, name, payload]) = match cue {
                    Cue::Event { index, event, .. } => {
                        (Key::Event(index), ["event", event.name(), event.payload().unwrap_or("")])
                    }
                    Cue::Entered { state, .. } => (Key::State(state.into()), ["entered", state, ""]),
                    Cue::Finished => (Key::End, ["finished", "", ""]),
                    _ => return,
                };
                let count = known.len();
                let index = *known.entry((clip.raw(), key)).or_insert_with(|| {
                    let clip = bank.clip(clip).map_or("", |clip| clip.name());
                    notices.cues.extend([kind, clip, name, payload].map(String::from));
                    count
                });
                notices.numbers.extend([instance.slot() as f32, index as f32, share, overlay.map_or(-1.0, f32::from)]);
            })?;
        } else {
            self.playback.skip(step)?;
        }
        if moves {
            self.playback.apply_root_motion(0, &mut self.placements)?;
        }
        Ok((!notices.numbers.is_empty()).then_some(notices))
    }
}

/// What tells one clip's cues apart.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Event(usize),
    State(String),
    End,
}
