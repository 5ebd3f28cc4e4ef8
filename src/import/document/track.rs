//! Reading one track of a document.

use super::fields::{Fields, parse};
use super::{METHODS, Method};
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error};
use crate::import::names::{choose, interpolation};
use crate::{DefaultValue, Formula, Interpolation, Kind, NodeRef, Place, Target, Track};

const COMMON: [&str; 8] =
    ["method", "id", "node", "component", "property", "interpolation", "duration", "defaultValue"];

/// A default value that another clip gives at a time.
#[derive(Clone)]
pub(super) struct BorrowedDefault {
    pub clip: NodeRef,
    pub time: f32,
}

/// An index or a name.
pub(super) fn reference(json: &str) -> Result<NodeRef> {
    let wrong = |_| error!(Schema, "expected a name or an index, found {}", json.chars().take(40).collect::<String>());
    parse(json).map(NodeRef::Name).or_else(|_| parse(json).map(NodeRef::Index)).map_err(wrong)
}

pub(super) fn read(fields: &Fields, index: usize, budget: &mut Budget) -> Result<(Track, Option<BorrowedDefault>)> {
    fields.allow(&[&COMMON[..], &["times", "values", "formula", "framerate", "targetNames"]].concat())?;
    let name: String = fields.required("method")?;
    let method = choose("method", &name, &METHODS)?;
    for foreign in if method == Method::Formula { ["times", "values"] } else { ["formula", "framerate"] } {
        ensure!(fields.raw(foreign).is_none(), Schema, "a {name} has no {foreign:?}");
    }
    let id: Option<String> = fields.optional("id")?;
    let node = fields.raw("node").map(reference).transpose().within(|| Place::part("node"))?;
    let property = match node {
        Some(_) => fields.required("property")?,
        None => fields.optional("property")?.or(id.clone()).unwrap_or_else(|| format!("track {index}")),
    };
    let target = Target::new(node, &fields.optional::<String>("component")?.unwrap_or_default(), &property);
    let interpolation =
        fields.optional::<String>("interpolation")?.map_or(Ok(Interpolation::Linear), |name| interpolation(&name))?;
    let duration = fields.optional("duration")?;

    let mut track = if method == Method::Formula {
        let source = fields.optional("formula")?.unwrap_or_else(|| String::from("(t) => t"));
        let mut formula = Formula::parse(&source)?.with_interpolation(interpolation);
        if let Some(seconds) = duration {
            formula = formula.with_duration(seconds);
        }
        if let Some(rate) = fields.optional("framerate")? {
            formula = formula.with_frame_rate(rate);
        }
        let keys = formula.key_count()?;
        budget.track(keys, 2 * keys)?;
        budget.decode(keys, source.len())?;
        formula.bake(target)?
    } else {
        let times: Vec<f32> = fields.optional("times")?.unwrap_or_else(|| vec![0.0, 1.0]);
        let (kind, values) = values(fields, method, times.len() * interpolation.values_per_key())?;
        budget.track(times.len(), values.len())?;
        Track::new(target, kind, interpolation, times, values)?
    };
    if let Some(seconds) = duration {
        track = track.with_duration(seconds)?;
    }
    if let Some(id) = id {
        track = track.with_id(id);
    }
    if let Some(names) = fields.optional::<Vec<String>>("targetNames")? {
        check_target_names(&track, &names).within(|| Place::part("targetNames"))?;
        track.morph_names = Some(names.into());
    }
    let Some(json) = fields.raw("defaultValue") else { return Ok((track, None)) };
    with_default(track, json).within(|| Place::part("defaultValue"))
}

fn check_target_names(track: &Track, names: &[String]) -> Result<()> {
    ensure!(matches!(track.target(), Target::Weights(_)), WrongKind, "only a node's weights have morph targets");
    let (names, weights) = (names.len(), track.kind().width());
    ensure!(names == weights, CountMismatch, "{names} names for {weights} weights per key");
    Ok(())
}

/// A list of numbers, or one number alone.
fn numbers(json: &str) -> Result<Vec<f32>> {
    if json.starts_with('[') { parse(json) } else { parse(json).map(|number| vec![number]) }
}

fn values(fields: &Fields, method: Method, needed: usize) -> Result<(Kind, Vec<f32>)> {
    let rows = match method {
        _ if fields.raw("values").is_some() => fields.list("values")?,
        Method::Keyed(Kind::Number) | Method::Weights => vec!["[0]", "[1]"],
        Method::Keyed(Kind::Vec3) => vec!["[0, 0, 0]", "[0, 0, 1]"],
        Method::Keyed(Kind::Quaternion) => vec!["[0, 0, 0, 1]"; 2],
        _ => return Err(error!(Schema, "the field \"values\" is missing, and this method has no default")),
    };
    ensure!(needed > 0, Empty, "a track needs at least one key");
    ensure!(
        rows.len() == needed,
        CountMismatch,
        "the times and interpolation need {needed} values, but there are {}",
        rows.len()
    );
    let kind = match method {
        Method::Keyed(kind) => kind,
        _ => Kind::Weights(numbers(rows[0]).within(|| Place::item("value", 0))?.len()),
    };
    let mut values = Vec::new();
    for (index, row) in rows.into_iter().enumerate() {
        let row = numbers(row).within(|| Place::item("value", index))?;
        ensure!(
            row.len() == kind.width(),
            CountMismatch at Place::item("value", index), "it has {} numbers, but a {kind} has {}",
            row.len(),
            kind.width()
        );
        values.extend(row);
    }
    Ok((kind, values))
}

fn with_default(track: Track, json: &str) -> Result<(Track, Option<BorrowedDefault>)> {
    let default = match json.as_bytes().first() {
        Some(b'"') => choose("word", &parse::<String>(json)?, &[("rest", ())]).map(|()| DefaultValue::Rest)?,
        Some(b'{') => {
            let fields: Fields = parse(json)?;
            fields.allow(&["clip", "time"])?;
            let clip = reference(fields.required::<&serde_json::value::RawValue>("clip")?.get())
                .within(|| Place::part("clip"))?;
            return Ok((track, Some(BorrowedDefault { clip, time: fields.optional("time")?.unwrap_or_default() })));
        }
        _ => DefaultValue::Given(numbers(json)?),
    };
    Ok((track.with_default_value(default)?, None))
}
