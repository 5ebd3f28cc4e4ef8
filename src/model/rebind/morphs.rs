//! Matching one mesh's morph weights to another's, by their targets' names.
//!
//! A weights track is a table with a *column* per morph target. Each target of the other mesh takes the column that has
//! its name, or else stays at its rest weight.

use std::collections::{HashMap, HashSet};

use crate::error::{Place, quoted};
use crate::{DefaultValue, Kind, Node, Track, Warning, WarningKind};

/// A weights track is laid out for another mesh only if that takes at most this many numbers.
const MOST_WEIGHTS: usize = 1 << 24;

/// Lays a weights track, whose columns have the `given` names, out for `to`. If the names say nothing, it is left as it is.
pub(super) fn match_weights(track: &mut Track, given: &[String], to: &Node) -> Option<Warning> {
    let wanted = to.weight_names();
    if given == wanted || given.len() != track.kind().width() || wanted.is_empty() {
        return None;
    }
    let warning =
        |cause: String| Some(Warning::new(WarningKind::UnmatchedMorphs, cause).within(Place::named_node(to.name())));
    let columns = find_columns(given, wanted);
    if columns.iter().all(Option::is_none) && given.len() == wanted.len() {
        return warning("no morph target has a name of the clip's, so they are matched by their order".into());
    }
    let rows = track.values().len() / given.len();
    if rows.saturating_mul(wanted.len()) > MOST_WEIGHTS {
        return warning(format!("its {rows} keys of {} morph weights are too many to match by name", wanted.len()));
    }
    *track = with_columns(track, &columns, to.weights());

    let used: HashSet<usize> = columns.into_iter().flatten().collect();
    let first_lost = (0..given.len()).find(|column| !used.contains(column))?;
    let lost = given.len() - used.len();
    warning(format!("it lacks {lost} of the clip's morph targets, such as {}", quoted(&given[first_lost])))
}

/// The column for each wanted name: the first of that name, or else the only one that has it without its deformer.
fn find_columns(given: &[String], wanted: &[String]) -> Vec<Option<usize>> {
    let mut exact = HashMap::new();
    let mut loose = HashMap::new();
    for (column, name) in given.iter().enumerate() {
        exact.entry(name).or_insert(column);
        loose.entry(without_deformer(name)).and_modify(|only| *only = None).or_insert(Some(column));
    }
    let column_of = |name: &String| exact.get(name).copied().or_else(|| *loose.get(without_deformer(name))?);
    wanted.iter().map(column_of).collect()
}

/// The track with these of its columns. Where there is none, it holds the weight in `rest`.
fn with_columns(track: &Track, columns: &[Option<usize>], rest: &[f32]) -> Track {
    let pick = |row: &[f32], missing: &[f32]| -> Vec<f32> {
        columns.iter().zip(missing).map(|(column, &missing)| column.map_or(missing, |column| row[column])).collect()
    };
    let flat_tangents = vec![0.0; rest.len()];
    // A spline's key has three rows, of which the middle one is the value.
    let rows_per_key = track.interpolation().values_per_key();
    let mut values = Vec::new();
    for (index, row) in track.values().chunks(track.kind().width()).enumerate() {
        let is_value = index % rows_per_key == rows_per_key / 2;
        values.extend(pick(row, if is_value { rest } else { &flat_tangents }));
    }
    let mut laid_out = track.with_values(Kind::Weights(columns.len()), values);
    laid_out.default = match track.default_value() {
        DefaultValue::Given(base) => DefaultValue::Given(pick(base, rest)),
        other => other.clone(),
    };
    laid_out
}

/// A morph target's name without a namespace, or the name of its deformer as Maya puts it: `blendShape1.smile`.
fn without_deformer(name: &str) -> &str {
    let name = name.rsplit(':').next().unwrap_or(name);
    name.split_once('.').filter(|(first, _)| first.starts_with("blendShape")).map_or(name, |(_, rest)| rest)
}
