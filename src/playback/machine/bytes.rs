//! A chart in a pack or a saved crowd. Its clips and masks go by their ids.

use std::time::Duration;

use super::chart::Content;
use super::compiled::{MAX_STATES, MAX_TESTS, MAX_TRANSITIONS, MAX_TRIGGERS};
use super::transition::{Condition, Timing};
use super::{Comparison, StateChart, Transition};
use crate::MaskId;
use crate::bytes::{Reader, Writer, flag, item};
use crate::error::{Result, error};
use crate::playback::tree::bytes::{read_play, write_play};
use crate::playback::{Blend, Fade, Overlay};

/// The kinds of state.
const MOTION: u8 = 0;
const EMPTY: u8 = 1;
const OVERLAY: u8 = 2;

/// An overlay's flags.
const ADDS: u8 = 1;
const IS_ONE_SHOT: u8 = 2;

/// A transition's flags.
const HAS_SOURCE: u8 = 1;
const HAS_TRIGGER: u8 = 2;
const IS_IN_PHASE: u8 = 4;
const RESTARTS: u8 = 8;

/// What it waits for.
const NOTHING: u8 = 0;
const END: u8 = 1;
const PHASE: u8 = 2;
const MARKER: u8 = 3;

impl StateChart {
    pub(crate) fn write(&self, out: &mut Writer) {
        out.list(&self.states, |out, (name, content)| {
            out.text(name);
            write_content(out, content);
        });
        out.list(&self.transitions, write_transition);
        out.list(&self.lifetimes, |out, (trigger, lifetime)| {
            out.text(trigger);
            write_duration(out, *lifetime);
        });
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self> {
        let lifetime = |reader: &mut Reader| Ok((text(reader)?, Duration::from_nanos(reader.long()?)));
        Ok(Self {
            states: reader.list(item("state"), MAX_STATES, |reader| Ok((text(reader)?, read_content(reader)?)))?,
            transitions: reader.list(item("transition"), MAX_TRANSITIONS, read_transition)?,
            lifetimes: reader.list(item("lifetime"), MAX_TRIGGERS, lifetime)?,
        })
    }
}

fn text(reader: &mut Reader) -> Result<String> {
    reader.text().map(str::to_owned)
}

fn write_duration(out: &mut Writer, duration: Duration) {
    out.long(duration.as_nanos().try_into().unwrap_or(u64::MAX));
}

fn write_content(out: &mut Writer, content: &Content) {
    match content {
        Content::Motion(blend) => {
            out.byte(MOTION);
            blend.write(out);
        }
        &Content::Overlay(channel, None) => out.0.extend([EMPTY, channel]),
        &Content::Overlay(channel, Some(Overlay { play, additive, mask, weight, one_shot })) => {
            out.0.extend([OVERLAY, channel, flag(ADDS, additive) | flag(IS_ONE_SHOT, one_shot.is_some())]);
            write_play(out, &play);
            out.maybe(mask.map(MaskId::index));
            out.floats(&[weight]);
            if let Some(fade_out) = one_shot {
                fade_out.write(out);
            }
        }
    }
}

fn read_content(reader: &mut Reader) -> Result<Content> {
    Ok(match reader.byte()? {
        MOTION => Content::Motion(Blend::read(reader)?),
        EMPTY => Content::Overlay(reader.byte()?, None),
        OVERLAY => {
            let (channel, flags) = (reader.byte()?, reader.flags(ADDS | IS_ONE_SHOT)?);
            let (play, mask) = (read_play(reader)?, reader.maybe()?.map(|mask| MaskId(mask as u32)));
            let overlay = match (flags & ADDS != 0, mask) {
                (true, _) => Overlay { mask, ..Overlay::additive(play) },
                (false, Some(mask)) => Overlay::masked(play, mask),
                (false, None) => return Err(error!(Damaged, "an overlay neither adds nor has a mask")),
            };
            let overlay = overlay.weight(reader.finite()?);
            let fade_out = (flags & IS_ONE_SHOT != 0).then(|| Fade::read(reader)).transpose()?;
            Content::Overlay(channel, Some(fade_out.map_or(overlay, |fade| overlay.one_shot(fade))))
        }
        other => return Err(error!(Damaged, "the kind of state {other} is unknown")),
    })
}

fn write_transition(out: &mut Writer, transition: &Transition) {
    let Transition { from, except, during, to, conditions, trigger, timing, fade, is_in_phase, restarts } = transition;
    let has = flag(HAS_SOURCE, from.is_some()) | flag(HAS_TRIGGER, trigger.is_some());
    out.byte(has | flag(IS_IN_PHASE, *is_in_phase) | flag(RESTARTS, *restarts));
    for name in from.iter().chain(trigger).chain([to]) {
        out.text(name);
    }
    out.list(except, |out, state| out.text(state));
    out.list(during, |out, state| out.text(state));
    out.list(conditions, |out, Condition { parameter, comparison, value }| {
        out.text(parameter);
        out.byte(*comparison as u8);
        out.floats(&[*value]);
    });
    match timing {
        Timing::Any => out.byte(NOTHING),
        Timing::End(lead) => {
            out.byte(END);
            write_duration(out, *lead);
        }
        Timing::Phase(from, to) => {
            out.byte(PHASE);
            out.floats(&[*from, *to]);
        }
        Timing::Marker(name) => {
            out.byte(MARKER);
            out.text(name);
        }
    }
    fade.write(out);
}

fn read_transition(reader: &mut Reader) -> Result<Transition> {
    let flags = reader.flags(HAS_SOURCE | HAS_TRIGGER | IS_IN_PHASE | RESTARTS)?;
    let condition = |reader: &mut Reader| {
        let (parameter, (_, comparison)) = (text(reader)?, reader.choice("the comparison", &Comparison::ALL)?);
        Ok(Condition { parameter, comparison, value: reader.finite()? })
    };
    Ok(Transition {
        from: (flags & HAS_SOURCE != 0).then(|| text(reader)).transpose()?,
        trigger: (flags & HAS_TRIGGER != 0).then(|| text(reader)).transpose()?,
        to: text(reader)?,
        except: reader.list(item("exception"), MAX_STATES, text)?,
        during: reader.list(item("state"), MAX_STATES, text)?,
        conditions: reader.list(item("condition"), MAX_TESTS, condition)?,
        timing: match reader.byte()? {
            NOTHING => Timing::Any,
            END => Timing::End(Duration::from_nanos(reader.long()?)),
            PHASE => Timing::Phase(reader.finite()?, reader.finite()?),
            MARKER => Timing::Marker(text(reader)?),
            other => return Err(error!(Damaged, "the kind of waiting {other} is unknown")),
        },
        fade: Fade::read(reader)?,
        is_in_phase: flags & IS_IN_PHASE != 0,
        restarts: flags & RESTARTS != 0,
    })
}
