//! Carrying a clip from the rig that it was made for to another, by name.
//!
//! A file's tracks name their nodes by index, and the clip remembers that file's nodes. Whatever is given a clip and a rig
//! first asks whether those indices mean the same there, and if not, looks each node up by its name.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use glam::{DMat3, DVec3, Vec3};

use super::clip::node_pointer;
use crate::error::quoted;
use crate::{Clip, DefaultValue, Kind, Node, NodeRef, Rig, Target, Track, Warning, WarningKind};

/// Two skeletons differ if their bones do by this fraction in all, or the spaces that they stand in do.
const MOST_DIFFERENCE: f64 = 0.04;
/// A weights track is laid out for another mesh only if that takes at most this many numbers.
const MOST_WEIGHTS: usize = 1 << 24;

impl Clip {
    /// The clip for use on `to`, when it was made for `from`. A clip from a file needs none of this, because it remembers
    /// its own rig.
    ///
    /// Nodes are matched by name, and nodes that share a name by the names of their ancestors. Failing that, namespaces and
    /// prefixes are ignored, if that leaves one node on each side. Morph weights are matched by their targets' names.
    /// Binding reports the tracks that found no node, and a skeleton so unlike that the clip needs
    /// [retargeting](crate::Retargeting).
    #[must_use]
    pub fn rebind(&self, from: &Rig, to: &Rig) -> Self {
        self.for_rig(from).carried(from, to, |node| to.counterpart(from, node))
    }

    /// The clip, whose indices are `from`'s, with each node changed for what `find` makes of it.
    fn carried(&self, from: &Rig, to: &Rig, find: impl Fn(usize) -> NodeRef) -> Self {
        let mut clip = self.clone();
        let mut matches = BTreeMap::new();
        let mut counterpart = |node: &NodeRef| match from.matches(node).first() {
            Some(&own) => (Some(own), matches.entry(own).or_insert_with(|| find(own)).clone()),
            None => (None, node.clone()),
        };
        let mut notes = Vec::new();
        for track in &mut clip.tracks {
            if let Some((own, node)) = track.target.node().map(&mut counterpart) {
                if let (Target::Weights(_), Some(own), &NodeRef::Index(node)) = (&track.target, own, &node) {
                    notes.extend(match_weights(track, &from.nodes()[own], &to.nodes()[node]));
                }
                track.target = track.target.on(node);
            } else if let Some((node, member)) = node_pointer(track.target.name()) {
                track.target = match counterpart(&node.into()).1 {
                    NodeRef::Index(node) => Target::property(&format!("/nodes/{node}/{member}")),
                    missing => track.target.on(missing),
                };
            }
        }
        clip.root_node = clip.root_node.as_ref().map(|node| counterpart(node).1);

        let pairs = matches
            .iter()
            .filter_map(|(&own, node)| if let NodeRef::Index(node) = node { Some((own, *node)) } else { None });
        if let Some(difference) = Pairing::new(&clip, from, to, pairs.collect()).difference() {
            let message = format!(
                "its skeleton differs from the rig's in {difference}, so it may look wrong; \
                 use --retarget, or throng::Retargeting in a program"
            );
            notes.push(Warning::new(WarningKind::SkeletonDiffers, message));
        }
        clip.notes.extend(notes.into_iter().take(2));
        clip.made_for(to)
    }

    /// Has it remember the rig that its indices are of.
    pub(crate) fn made_for(mut self, rig: &Rig) -> Self {
        self.origin = Some(rig.skeleton().clone());
        self
    }

    /// The clip with indices that are `rig`'s.
    pub(crate) fn for_rig(&self, rig: &Rig) -> Cow<'_, Self> {
        // A clip document on its own has no nodes yet.
        let Some(origin) = self.origin.as_deref().filter(|_| !rig.nodes().is_empty()) else {
            return Cow::Borrowed(self);
        };
        // Of namesakes, it may be another that has this index now.
        let is_other_namesake = |index: usize| {
            rig.nodes().get(index).is_some_and(|node| rig.matches(&node.name().into()).len() > 1)
                && matches!(rig.counterpart(origin, index), NodeRef::Index(other) if other != index)
        };
        let is_same = |index: usize| origin.nodes().get(index) == rig.nodes().get(index) && !is_other_namesake(index);
        if std::ptr::eq(origin, &**rig.skeleton()) || self.indices().all(is_same) {
            return Cow::Borrowed(self);
        }
        // A rig that was made from the clip's own may have more nodes, or other names, with every index as it was.
        let is_in_place = |index: usize| {
            let Some((own, node)) = origin.nodes().get(index).zip(rig.nodes().get(index)) else { return false };
            let is_renamed = || {
                origin.nodes().len() == rig.nodes().len()
                    && !matches!(rig.counterpart(origin, index), NodeRef::Index(_))
            };
            if own.name() == node.name() {
                let is_named = !own.name().is_empty();
                !is_other_namesake(index) && (is_named || own.parent() == node.parent() || own.parent().is_none())
            } else {
                (own.parent(), own.rest()) == (node.parent(), node.rest()) && is_renamed()
            }
        };
        let keeps_indices = self.indices().all(is_in_place);
        Cow::Owned(self.carried(
            origin,
            rig,
            |node| if keeps_indices { node.into() } else { rig.counterpart(origin, node) },
        ))
    }

    fn indices(&self) -> impl Iterator<Item = usize> {
        let index = |node: &NodeRef| if let NodeRef::Index(index) = node { Some(*index) } else { None };
        let of_track = move |track: &Track| match track.target.node() {
            Some(node) => index(node),
            None => node_pointer(track.target.name()).map(|(node, _)| node),
        };
        self.tracks.iter().filter_map(of_track).chain(self.root_node.as_ref().and_then(index))
    }

    /// The clip with a name or a path in place of each index, where its rig has one that finds just that node.
    pub(crate) fn by_name(&self) -> Cow<'_, Self> {
        let Some(origin) = &self.origin else { return Cow::Borrowed(self) };
        let mut names = HashMap::new();
        let mut named = |node: &NodeRef| match node {
            NodeRef::Index(index) => names.entry(*index).or_insert_with(|| origin.reference_to(*index)).clone(),
            name => name.clone(),
        };
        let mut clip = self.clone();
        for track in &mut clip.tracks {
            if let Some(node) = track.target.node() {
                track.target = track.target.on(named(node));
            }
        }
        clip.root_node = self.root_node.as_ref().map(named);
        Cow::Owned(clip)
    }
}

/// Lays a weights track out for another node's morph targets, by their names. Those that it lacks stay at rest. If the
/// names say nothing, it is left as it is.
fn match_weights(track: &mut Track, from: &Node, to: &Node) -> Option<Warning> {
    let (given, wanted) = (from.weight_names(), to.weight_names());
    if given == wanted || given.len() != track.kind().width() || wanted.is_empty() {
        return None;
    }
    let warning =
        |text: String| Some(Warning::new(WarningKind::UnboundTrack, format!("node {}: {text}", quoted(to.name()))));
    let exact: HashMap<_, _> = given.iter().enumerate().rev().map(|(column, name)| (name, column)).collect();
    let mut loose = HashMap::new();
    for (column, name) in given.iter().enumerate() {
        loose.entry(without_deformer(name)).and_modify(|only| *only = None).or_insert(Some(column));
    }
    let column_of = |name: &String| exact.get(name).copied().or_else(|| *loose.get(without_deformer(name))?);
    let columns: Vec<_> = wanted.iter().map(column_of).collect();
    if columns.iter().all(Option::is_none) && given.len() == wanted.len() {
        return warning("no morph target has a name of the clip's, so they are matched by their order".into());
    }
    let rows = track.values().len() / given.len();
    if rows.saturating_mul(wanted.len()) > MOST_WEIGHTS {
        return warning(format!("its {rows} keys of {} morph weights are too many to match by name", wanted.len()));
    }

    let per_key = track.interpolation().values_per_key();
    let lay_out = |numbers: &[f32], is_tangent: bool| {
        let number = |(column, &rest): (&Option<usize>, &f32)| {
            column.map_or(if is_tangent { 0.0 } else { rest }, |at| numbers[at])
        };
        columns.iter().zip(to.weights()).map(number).collect::<Vec<_>>()
    };
    let values = track
        .values()
        .chunks(given.len())
        .enumerate()
        .flat_map(|(row, numbers)| lay_out(numbers, row % per_key != per_key / 2));
    let default = match track.default_value() {
        DefaultValue::Given(base) => DefaultValue::Given(lay_out(base, false)),
        other => other.clone(),
    };
    *track = track.with_values(Kind::Weights(wanted.len()), values.collect());
    track.default = default;

    let mut is_used = vec![false; given.len()];
    columns.iter().flatten().for_each(|&column| is_used[column] = true);
    let mut lost = given.iter().zip(is_used).filter(|(_, is_used)| !is_used).map(|(name, _)| name);
    let first = quoted(lost.next()?);
    warning(format!("it lacks {} of the clip's morph targets, such as {first}", 1 + lost.count()))
}

/// A morph target's name without a namespace, or the name of its deformer as Maya puts it: `blendShape1.smile`.
fn without_deformer(name: &str) -> &str {
    let name = name.rsplit(':').next().unwrap_or(name);
    name.split_once('.').filter(|(first, _)| first.starts_with("blendShape")).map_or(name, |(_, rest)| rest)
}

/// The nodes that a clip uses, in its own rig and in another.
struct Pairing<'a> {
    from: &'a Rig,
    to: &'a Rig,
    pairs: BTreeMap<usize, usize>,
    /// For each node of `to`, whether the clip has a track of its transform, and whether one changes its position.
    is_posed: HashMap<usize, bool>,
}

impl<'a> Pairing<'a> {
    fn new(rebound: &Clip, from: &'a Rig, to: &'a Rig, pairs: BTreeMap<usize, usize>) -> Self {
        let mut is_posed = HashMap::new();
        for track in rebound.tracks() {
            match *track.target() {
                Target::Translation(NodeRef::Index(node)) => {
                    let first = Vec3::from_slice(track.value(0));
                    let slack = first.length() * MOST_DIFFERENCE as f32;
                    let travels =
                        (1..track.key_count()).any(|key| Vec3::from_slice(track.value(key)).distance(first) > slack);
                    is_posed.insert(node, travels);
                }
                Target::Rotation(NodeRef::Index(node)) => _ = is_posed.entry(node).or_default(),
                _ => {}
            }
        }
        Self { from, to, pairs, is_posed }
    }

    /// How the two skeletons differ. A file of clips often rests in its first frame, so this goes only by what no pose
    /// changes: each bone's place in its parent's space, and the space that the top bones stand in.
    fn difference(&self) -> Option<&'static str> {
        let (mut apart, mut length) = (0.0, 0.0);
        for (&own, node) in &self.pairs {
            let Some(&travels) = self.is_posed.get(node) else { continue };
            let is_top = !self.to.lineage(*node).skip(1).any(|above| self.is_posed.contains_key(&above));
            if is_top {
                let (given, wanted) = (space_above(self.from, own), space_above(self.to, *node));
                let size = |axes: DMat3| axes.to_cols_array().iter().map(|number| number * number).sum::<f64>().sqrt();
                if size(given - wanted) > MOST_DIFFERENCE * size(wanted) {
                    return Some("units or axes");
                }
            } else if !travels {
                let (given, wanted) = (offset(self.from, own), offset(self.to, *node));
                apart += given.distance(wanted);
                length += given.length().max(wanted.length());
            }
        }
        (apart > MOST_DIFFERENCE * length).then_some("proportions, units or bone axes")
    }
}

fn offset(rig: &Rig, node: usize) -> DVec3 {
    Vec3::from(rig.nodes()[node].rest().translation).as_dvec3()
}

fn space_above(rig: &Rig, node: usize) -> DMat3 {
    rig.nodes()[node].parent().map_or(DMat3::IDENTITY, |parent| rig.trunks().rest[parent].matrix3)
}
