//! A document's state machines. Their clips, masks and trees are found by name, as a [tree's](super::trees) are.

use std::time::Duration;

use serde_json::value::RawValue;

use super::fields::{Fields, parse};
use super::trees::Reader;
use crate::Place;
use crate::budget::Budget;
use crate::bytes::Writer;
use crate::error::{Result, Within, ensure, error, quoted};
use crate::import::Asset;
use crate::import::names::choose;
use crate::playback::{Blend, Comparison, Fade, Overlay, StateChart, Transition};

const MOST_MACHINES: usize = 256;

/// A machine with the name of one that is there takes its place.
pub(super) fn add(machines: Fields, asset: &mut Asset, budget: &mut Budget) -> Result<()> {
    for (name, json) in machines.entries()? {
        ensure!(asset.machines.len() < MOST_MACHINES, Limit, "a character may have {MOST_MACHINES} machines");
        let chart = checked(&mut Reader { asset, budget }, json).within(|| Place::part(quoted(name)))?;
        match asset.machines.iter_mut().find(|(known, _)| known == name) {
            Some((_, known)) => *known = chart,
            None => asset.machines.push((name.into(), chart)),
        }
    }
    Ok(())
}

fn checked(reader: &mut Reader, json: &str) -> Result<StateChart> {
    let (chart, asset) = (chart(reader, &parse(json)?)?, reader.asset);
    reader.charge_for_checking(&chart.ids()?.0)?;
    let masks = Vec::from_iter(asset.masks.iter().map(|(_, mask)| mask));
    chart.check_plays(&asset.rig, &Vec::from_iter(&asset.clips), &masks).map(|()| chart)
}

fn chart(reader: &mut Reader, fields: &Fields) -> Result<StateChart> {
    fields.allow(&["states", "overlays", "triggers", "transitions"])?;
    let state_place = |name: &str| Place::part(format_args!("state {}", quoted(name)));
    let mut chart = StateChart::new();
    for (name, json) in fields.required::<Fields>("states")?.entries()? {
        chart = chart.state(name, motion(reader, json).within(|| state_place(name))?);
    }
    for (channel, json) in fields.optional::<Fields>("overlays")?.unwrap_or_default().entries()? {
        let wrong = |_| error!(Schema at Place::part("overlays"), "{} is no channel from 0 to 255", quoted(channel));
        let channel = channel.parse().map_err(wrong)?;
        for (name, json) in parse::<Fields>(json).within(|| Place::part("overlays"))?.entries()? {
            chart = chart.overlay_state(channel, name, overlay(reader, json).within(|| state_place(name))?);
        }
    }
    for (name, json) in fields.optional::<Fields>("triggers")?.unwrap_or_default().entries()? {
        let lifetime =
            parse(json).and_then(duration).within(|| Place::part(format_args!("trigger {}", quoted(name))))?;
        chart = chart.trigger_lifetime(name, lifetime);
    }
    for (index, json) in fields.list("transitions")?.into_iter().enumerate() {
        chart = chart.transition(parse(json).and_then(transition).within(|| Place::item("transition", index))?);
    }
    Ok(chart)
}

fn duration(seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| error!(OutOfRange, "{seconds} is not a number of seconds from 0 up"))
}

/// A node of a tree, or one of the document's trees.
fn motion(reader: &mut Reader, json: &str) -> Result<Blend> {
    let is_tree = |name: &str| reader.asset.trees.iter().any(|(known, _)| known == name);
    if let Ok(name) = parse::<String>(json)
        && is_tree(&name)
        && reader.asset.clip(&name).is_err()
    {
        return Err(error!(UnknownClip, "{0} is a tree and not a clip, so write {{\"tree\": {0}}}", quoted(&name)));
    }
    let fields: Fields = if json.starts_with('{') { parse(json)? } else { Fields::default() };
    let Some(name) = fields.optional::<String>("tree")? else { return reader.node(json, 1) };
    fields.allow(&["tree"])?;
    let found = reader.asset.trees.iter().find(|(known, _)| *known == name);
    let (_, tree) = found
        .ok_or_else(|| error!(UnknownTree, "there is no tree {} among the document's \"trees\"", quoted(&name)))?;
    let mut written = Writer::default();
    tree.write(&mut written);
    reader.budget.tree(written.0.len()).map(|()| tree.clone())
}

fn overlay(reader: &mut Reader, json: &str) -> Result<Option<Overlay>> {
    let Some(fields) = parse::<Option<Fields>>(json)? else { return Ok(None) };
    fields.allow(&["clip", "speed", "looping", "range", "mask", "add", "weight"])?;
    let play = reader.play(fields.required::<&RawValue>("clip")?.get(), &fields)?;
    let mask = fields.optional::<String>("mask")?.map(|name| reader.mask(&name)).transpose()?;
    let overlay = match (fields.optional("add")?.unwrap_or(false), mask) {
        (true, Some(mask)) => Overlay::additive(play).mask(mask),
        (true, None) => Overlay::additive(play),
        (false, Some(mask)) => Overlay::masked(play, mask),
        (false, None) => return Err(error!(Schema, "an overlay needs a \"mask\", or \"add\": true")),
    };
    Ok(Some(overlay.weight(fields.optional("weight")?.unwrap_or(1.0))))
}

fn transition(fields: Fields) -> Result<Transition> {
    fields.allow(&[
        "from", "except", "during", "to", "when", "on", "end", "lead", "phase", "marker", "fade", "smooth", "inPhase",
        "restart",
    ])?;
    let is_set = |name: &str| fields.optional::<bool>(name).map(Option::unwrap_or_default);
    let seconds = |name: &str| fields.optional(name)?.map(duration).transpose().within(|| Place::part(name));
    let to: String = fields.required("to")?;
    let mut transition = match fields.optional::<String>("from")? {
        Some(from) => Transition::new(from, to),
        None => Transition::from_any(to),
    };
    for state in fields.optional::<Vec<String>>("except")?.unwrap_or_default() {
        transition = transition.except(state);
    }
    for state in fields.optional::<Vec<String>>("during")?.unwrap_or_default() {
        transition = transition.during(state);
    }
    let form = |cause| {
        error!(Schema, "\"when\" must be a list such as [[\"speed\", \">\", 0.2]], with 0 or 1 for a switch: {cause}")
    };
    for (parameter, sign, value) in
        fields.optional::<Vec<(String, String, f32)>>("when").map_err(form)?.unwrap_or_default()
    {
        transition = transition.when(parameter, choose("comparison", &sign, &Comparison::ALL)?, value);
    }
    if let Some(trigger) = fields.optional::<String>("on")? {
        transition = transition.on(trigger);
    }

    let lead = seconds("lead")?.or(is_set("end")?.then_some(Duration::ZERO));
    transition = match (lead, fields.optional::<[f32; 2]>("phase")?, fields.optional::<String>("marker")?) {
        (None, None, None) => transition,
        (Some(lead), None, None) => transition.before_end(lead),
        (None, Some([from, to]), None) => transition.at_phase(from..=to),
        (None, None, Some(event)) => transition.at_marker(event),
        _ => return Err(error!(Conflict, "it can wait for only one of an end, a \"phase\" and a \"marker\"")),
    };
    let curve = if is_set("smooth")? { Fade::smooth } else { Fade::linear };
    transition = transition.fade(curve(seconds("fade")?.unwrap_or(Transition::USUAL_FADE)));
    if is_set("inPhase")? {
        transition = transition.in_phase();
    }
    Ok(if is_set("restart")? { transition.restarting() } else { transition })
}
