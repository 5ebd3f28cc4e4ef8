//! Baking a VRM's expressions and constraints into ordinary tracks, by the rules of VRM 1.0.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DQuat, Quat};

use super::{Charge, MAX_POSES, bake};
use crate::error::{Result, Within, ensure, quoted};
use crate::model::pose::Poser;
use crate::model::rig::avatar::{Constraint, Expression, Rule};
use crate::{Clip, DefaultValue, Kind, Rig, Target, Track, Warning, WarningKind};

/// Takes from a clip of `from` the tracks that are weights of expressions, and makes of them tracks of the morph weights of `to`.
pub(super) fn take_expressions<'a>(
    clip: Cow<'a, Clip>,
    from: &Rig,
    to: &Rig,
    charge: Charge<'_>,
) -> Result<(Cow<'a, Clip>, Vec<Track>)> {
    let drivers = &from.avatar().drivers;
    if drivers.is_empty() {
        return Ok((clip, Vec::new()));
    }
    let poser = Poser::new(from, &clip);
    let mut by_node = BTreeMap::<usize, Vec<(&Expression, &Track)>>::new();
    for expression in &to.avatar().expressions {
        let driver = drivers.iter().find(|(name, _)| name.eq_ignore_ascii_case(&expression.name));
        let Some(track) = driver.and_then(|&(_, node)| poser.tracks_of(node)[0]) else { continue };
        for node in std::collections::BTreeSet::from_iter(expression.morphs.iter().map(|morph| morph.node)) {
            by_node.entry(node).or_default().push((expression, track));
        }
    }
    let mut left = MAX_POSES;
    let tracks = by_node.into_iter().map(|(node, driven)| morph_weights(to, node, &driven, &mut left, charge));
    let tracks = tracks.collect::<Result<_>>().within(|| clip.place())?;

    let is_driver = |track: &Track| {
        let node = from.node_of(track.target());
        drivers.iter().any(|&(_, driver)| Some(driver) == node)
    };
    let mut others = clip.clone().into_owned().with_duration(clip.duration())?;
    others.tracks.retain(|track| !is_driver(track));
    let is_lost = |(name, node): &&(String, usize)| {
        poser.moves(*node) && !to.avatar().expressions.iter().any(|own| own.name.eq_ignore_ascii_case(name))
    };
    if let Some((name, _)) = drivers.iter().find(is_lost) {
        let message = format!("the character lacks some of its expressions, such as {}", quoted(name));
        others.notes.push(Warning::new(WarningKind::UnmatchedMorphs, message));
    }
    Ok((Cow::Owned(others), tracks))
}

/// Takes some work from what is `left` of the most that one clip may have.
fn spend(left: &mut usize, work: usize) -> Result<()> {
    ensure!(work <= *left, Limit, "its expressions or constraints would take more than {MAX_POSES} numbers to bake");
    *left -= work;
    Ok(())
}

fn morph_weights(
    rig: &Rig,
    node: usize,
    driven: &[(&Expression, &Track)],
    left: &mut usize,
    charge: Charge<'_>,
) -> Result<Track> {
    let rest = rig.nodes()[node].weights();
    let times: Arc<[f32]> = bake::key_times(&Vec::from_iter(driven.iter().map(|&(_, track)| track))).into();
    let shares: usize = driven.iter().map(|(expression, _)| expression.morphs.len()).sum();
    spend(left, times.len().saturating_mul(rest.len() + shares))?;
    charge(rest.len().div_ceil(4), times.len())?;
    let mut values = Vec::new();
    for &time in times.iter() {
        let mut weights = rest.to_vec();
        for (expression, track) in driven {
            let mut position = [0.0; 3];
            track.sample(time, &mut position);
            let shown = if expression.is_binary { f32::from(position[0] > 0.5) } else { position[0].clamp(0.0, 1.0) };
            for morph in expression.morphs.iter().filter(|morph| morph.node == node) {
                weights[morph.target] += shown * morph.weight;
            }
        }
        values.extend(weights);
    }
    bake::track(Target::Weights(node.into()), Kind::Weights(rest.len()), &times, values)
}

/// A clip of `rig`, with a rotation track for each constrained node whose constraint it has a bearing on.
pub(crate) fn with_constraints(mut clip: Clip, rig: &Rig, charge: Charge<'_>) -> Result<Clip> {
    let mut left = MAX_POSES;
    for constraint in in_order(rig) {
        let poser = Poser::new(rig, &clip);
        let read = nodes_read(rig, constraint);
        let tracks = Vec::from_iter(read.iter().flat_map(|&node| poser.tracks_of(node)).flatten());
        if tracks.is_empty() {
            continue;
        }
        let times: Arc<[f32]> = bake::key_times(&tracks).into();
        spend(&mut left, times.len().saturating_mul(read.len()) + rig.nodes().len()).within(|| clip.place())?;
        charge(1, times.len()).within(|| clip.place())?;
        let mut before = DQuat::IDENTITY;
        let key = |&time: &f32| {
            let rotation = constrained(rig, &poser, constraint, time);
            before = if before.dot(rotation) < 0.0 { -rotation } else { rotation };
            before.as_quat().to_array()
        };
        let target = Target::Rotation(constraint.node.into());
        let mut made = bake::track(target.clone(), Kind::Quaternion, &times, times.iter().flat_map(key).collect())?;
        if let Some(base) = bake::additive_base(rig, &poser)? {
            let rotation = constrained(rig, &Poser::new(rig, &base), constraint, 0.0);
            made = made.with_default_value(DefaultValue::Given(rotation.as_quat().to_array().into()))?;
        }
        clip.tracks.retain(|track| rig.canonical(track.target()) != target);
        clip = clip.with_tracks([made]);
    }
    Ok(clip)
}

/// The nodes whose poses a constraint depends on.
fn nodes_read(rig: &Rig, constraint: &Constraint) -> Vec<usize> {
    match constraint.rule {
        Rule::Aim(_) => rig.lineage(constraint.source).chain(rig.lineage(constraint.node).skip(1)).collect(),
        Rule::Roll(_) | Rule::Rotation => vec![constraint.source],
    }
}

/// The constraints, each after those that it depends on. Any that depend on each other are left out, as VRM forbids them.
fn in_order(rig: &Rig) -> Vec<&Constraint> {
    let constraints = &rig.avatar().constraints;
    let mut is_pending = vec![false; if constraints.is_empty() { 0 } else { rig.nodes().len() }];
    for constraint in constraints {
        is_pending[constraint.node] = true;
    }
    let mut ordered = Vec::new();
    loop {
        let done = ordered.len();
        for constraint in constraints {
            if is_pending[constraint.node] && nodes_read(rig, constraint).iter().all(|&node| !is_pending[node]) {
                is_pending[constraint.node] = false;
                ordered.push(constraint);
            }
        }
        if ordered.len() == done {
            return ordered;
        }
    }
}

/// A constrained node's local rotation at a time.
fn constrained(
    rig: &Rig,
    poser: &Poser<'_>,
    &Constraint { node, source, weight, rule }: &Constraint,
    time: f32,
) -> DQuat {
    let posed = |node: usize| rig.nodes()[node].rest().posed(poser.tracks_of(node), time);
    let unit = |rotation: [f32; 4]| Quat::from_array(rotation).as_dquat().normalize();
    let [rest, source_rest] = [node, source].map(|node| unit(rig.nodes()[node].rest().rotation));
    let source_rotation = unit(posed(source).rotation);
    let in_full = match rule {
        Rule::Rotation => rest * source_rest.inverse() * source_rotation,
        Rule::Roll(axis) => {
            let turn = rest.inverse() * source_rotation * source_rest.inverse() * rest;
            rest * DQuat::from_rotation_arc(axis, (turn * axis).normalize()).inverse() * turn
        }
        Rule::Aim(axis) => {
            let matrix =
                |node| rig.lineage(node).fold(DAffine3::IDENTITY, |below, node| posed(node).to_affine() * below);
            let above = rig
                .lineage(node)
                .skip(1)
                .fold(DQuat::IDENTITY, |below, node| (unit(posed(node).rotation) * below).normalize());
            let wanted = above.inverse() * (matrix(source).translation - matrix(node).translation);
            wanted.try_normalize().map_or(rest, |wanted| DQuat::from_rotation_arc(rest * axis, wanted) * rest)
        }
    };
    rest.slerp(in_full.normalize(), weight)
}
