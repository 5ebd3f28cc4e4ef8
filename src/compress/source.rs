//! The clip that is being compressed, as it binds to its rig.

use std::collections::BTreeSet;

use glam::{DAffine3, DMat3, DQuat, DVec3, Quat, Vec3};

use super::Replaced;
use crate::bind::{BoundTrack, BoundTracks, Channel};
use crate::error::{Result, ensure};
use crate::root::bind_and_centre;
use crate::{Clip, DefaultValue, Rig, Target, Track};

pub(super) struct Source<'a> {
    pub rig: &'a Rig,
    clip: Clip,
    /// With its root centred, if it plays in place.
    pub tracks: BoundTracks,
    /// The nodes whose tracks stay as they are, such as those that root motion comes from.
    kept: BTreeSet<usize>,
    pub tolerance: f64,
    /// For each node, how far its shell reaches along each of its own axes.
    pub shells: Vec<DVec3>,
    /// For each node, at most how much its parent's space is stretched in model space.
    pub stretches_above: Vec<f64>,
    /// For each node, at most how far from it in model space any shell is that it carries.
    pub reaches: Vec<f64>,
}

impl<'a> Source<'a> {
    pub fn new(rig: &'a Rig, clip: &Clip, tolerance: f64, shell: f64) -> Result<Self> {
        let clip = clip.for_rig(rig).into_owned();
        let bound = bind_and_centre(&mut rig.clone(), &clip)?;
        let binds = !bound.tracks.is_empty() || clip.tracks().is_empty();
        ensure!(binds, UnboundClip at clip.place(), "none of its tracks finds a node of the rig");
        let centred_root = bound.root_path.as_ref().map(|path| path.node);
        let exact_root = centred_root.or_else(|| root_that_could_drift(rig, &clip, &bound.tracks));
        let kept = exact_root.iter().flat_map(|&root| rig.lineage(root)).collect();
        // A node that is hidden at rest, by a scale of 0, is taken to be of the usual size when it shows.
        let along = |axis: DVec3| shell / Some(axis.length()).filter(|&length| length > 1e-9).unwrap_or(1.0);
        let shell_of = |at: DAffine3| DVec3::new(along(at.x_axis), along(at.y_axis), along(at.z_axis));
        let shells = rig.model_of(|node| rig.nodes()[node].rest()).into_iter().map(shell_of).collect();
        let (tracks, count) = (bound.tracks, rig.nodes().len());
        let (stretches_above, reaches) = (vec![1.0; count], vec![0.0; count]);
        let mut source = Self { rig, clip, tracks, kept, tolerance, shells, stretches_above, reaches };
        source.find_levers();
        Ok(source)
    }

    /// Leaves the tracks of a node and all above it as they are.
    pub fn keep_lineage(&mut self, node: usize) {
        self.kept.extend(self.rig.lineage(node));
    }

    fn find_levers(&mut self) {
        let (rig, mut stretches) = (self.rig, self.stretches_above.clone());
        for &node in rig.order() {
            self.stretches_above[node] = rig.nodes()[node].parent().map_or(1.0, |parent| stretches[parent]);
            stretches[node] =
                self.stretches_above[node] * self.most(Channel::Scale(node), |scale| scale.abs().max_element());
        }
        for &node in rig.order().iter().rev() {
            self.reaches[node] = self.reaches[node].max(stretches[node] * self.shells[node].max_element());
            if let Some(parent) = rig.nodes()[node].parent() {
                let bone = self.stretches_above[node] * self.most(Channel::Translation(node), DVec3::length);
                self.reaches[parent] = self.reaches[parent].max(bone + self.reaches[node]);
            }
        }
    }

    /// The most that a translation or scale measures at any key.
    pub fn most(&self, channel: Channel, measure: fn(DVec3) -> f64) -> f64 {
        match self.track(channel) {
            Some(track) => (0..track.key_count()).map(|key| measure(vector(track.value(key)))).fold(0.0, f64::max),
            None => measure(vector(channel.rest(self.rig))),
        }
    }

    pub fn track(&self, channel: Channel) -> Option<&Track> {
        self.tracks.get(&channel).map(|bound| &bound.track)
    }

    /// The transform tracks that may be changed.
    pub fn free_tracks(&self) -> impl Iterator<Item = (Channel, &Track)> {
        let is_free = |channel: Channel| channel.node(self.rig).is_some_and(|node| !self.kept.contains(&node));
        let transforms = self.tracks.range(..Channel::Weights(0)).map(|(&channel, bound)| (channel, &bound.track));
        transforms.filter(move |&(channel, _)| is_free(channel))
    }

    /// Whether a channel is of this node or one above it.
    pub fn moves(&self, channel: Channel, node: usize) -> bool {
        let own = channel.node(self.rig);
        self.rig.lineage(node).any(|above| Some(above) == own)
    }

    /// Each node's tracks, with some replaced.
    pub fn poser<'b>(&'b self, replaced: &'b Replaced) -> Poser<'b> {
        let track = |channel| replaced.get(&channel).map_or_else(|| self.track(channel), Option::as_ref);
        Poser {
            rig: self.rig,
            tracks: (0..self.rig.nodes().len()).map(|node| Channel::of_node(node).map(track)).collect(),
        }
    }

    /// The clip with some tracks replaced or left out.
    pub fn clip_with(&self, replaced: &Replaced) -> Result<Clip> {
        let mut tracks: Vec<Option<Track>> = self.clip.tracks().iter().cloned().map(Some).collect();
        // A track that is overridden would come back into force if the one after it were left out.
        let in_force: BTreeSet<_> = self.tracks.values().filter_map(|bound| bound.index).collect();
        for (index, track) in tracks.iter_mut().enumerate().filter(|(index, _)| !in_force.contains(index)) {
            let node = self.rig.node_of(self.clip.tracks()[index].target());
            let is_transform = |track: &Track| !matches!(track.target(), Target::Weights(_) | Target::Property { .. });
            track.take_if(|track| is_transform(track) && node.is_some_and(|node| !self.kept.contains(&node)));
        }
        for (channel, replacement) in replaced {
            let index = self.tracks[channel].index.expect("only the root's tracks are made by binding");
            tracks[index] = replacement.clone();
        }
        let mut clip = self.clip.clone().with_duration(self.clip.duration())?;
        (clip.tracks, clip.is_compressed) = (tracks.into_iter().flatten().collect(), true);
        // The root is chosen by what moves, so it must be named if that has changed.
        let root = self.clip.root_in(self.rig);
        if clip.root_in(self.rig) != root {
            clip.root_node = root.map(Into::into);
        }
        Ok(clip)
    }

    /// Whether a channel can do without its track, if that is at rest. A mask of the clip's tracks must keep the node, and an
    /// additive layer may measure from elsewhere.
    pub fn may_drop(&self, channel: Channel, node: usize) -> bool {
        let parts = [Channel::Rotation(node), Channel::Translation(node), Channel::Scale(node)];
        let is_kept = parts.into_iter().find(|&part| self.track(part).is_some()) == Some(channel);
        let is_plain = |track: &Track| track.id().is_none() && !matches!(track.default_value(), DefaultValue::Given(_));
        !is_kept && self.track(channel).is_some_and(is_plain)
    }
}

/// Poses a rig in f64.
pub(super) struct Poser<'a> {
    rig: &'a Rig,
    tracks: Vec<[Option<&'a Track>; 3]>,
}

impl Poser<'_> {
    /// Writes every node's transform in model space.
    pub fn at(&self, time: f32, model: &mut Vec<DAffine3>) {
        model.resize(self.tracks.len(), DAffine3::IDENTITY);
        // Neighbouring tracks mostly have the same times, and so one search.
        let mut last = None;
        let mut locate = |track: &Track| {
            let key = (track.times().as_ptr(), track.interpolation());
            last.take_if(|&mut (known, _)| known != key);
            last.get_or_insert_with(|| (key, track.locate(time))).1
        };
        for &node in self.rig.order() {
            let (rest, [translation, rotation, scale]) = (self.rig.nodes()[node].rest(), self.tracks[node]);
            let [translation, scale] = [(translation, rest.translation), (scale, rest.scale)].map(|(track, rest)| {
                let Some(track) = track else { return vector(&rest) };
                let (key, fraction) = locate(track);
                DVec3::from([0, 1, 2].map(|axis| track.number(key, fraction, axis)))
            });
            let rotation = rotation.map_or(Quat::from_array(rest.rotation).as_dquat().normalize(), |track| {
                let (key, fraction) = locate(track);
                DQuat::from_vec4(track.rotation(key, fraction))
            });
            let local = DAffine3::from_scale_rotation_translation(scale, rotation, translation);
            model[node] = self.rig.nodes()[node].parent().map_or(local, |parent| model[parent] * local);
        }
    }
}

pub(super) fn vector(numbers: &[f32]) -> DVec3 {
    Vec3::from_slice(numbers).as_dvec3()
}

/// The longest side of the box around a rig's joints at rest, or else around its largest tree of nodes, unless that is nothing.
pub(super) fn size_of_rig(rig: &Rig) -> Option<f64> {
    let rest = rig.model_of(|node| rig.nodes()[node].rest());
    let side = |nodes: &mut dyn Iterator<Item = usize>| {
        let corners = nodes.map(|node| [rest[node].translation; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        corners.map(|[low, high]| (high - low).max_element()).filter(|&side| (side as f32).is_normal())
    };
    // Cameras and lights stand apart, and often far off.
    let sizes = rig.subtree_sizes();
    let top = (0..rest.len()).max_by_key(|&node| sizes[node]);
    let mut tree = (0..rest.len()).filter(|&node| rig.lineage(node).last() == top);
    side(&mut rig.joints().map(|(node, _)| node)).or_else(|| side(&mut tree))
}

/// The rotation of a matrix that also has an even scale or a mirror. One that flattens everything has none.
pub(super) fn without_scale(matrix: DMat3) -> DMat3 {
    let scale = matrix.determinant().cbrt();
    if scale.is_normal() { matrix / scale } else { DMat3::ZERO }
}

/// The root of a cycle that travels or turns. If the clip is centred later, any error between the root's first key and its
/// last would add up with each loop.
fn root_that_could_drift(rig: &Rig, clip: &Clip, tracks: &BoundTracks) -> Option<usize> {
    let root = clip.root_in(rig)?;
    let ends_elsewhere = |channel| {
        let Some(BoundTrack { track, .. }) = tracks.get(&channel) else { return false };
        let (first, last) = (track.value(0), track.value(track.key_count() - 1));
        first.iter().zip(last).any(|(a, b)| (a - b).abs() > 1e-4 * a.abs().max(1.0))
    };
    let moves_on = |node| ends_elsewhere(Channel::Translation(node)) || ends_elsewhere(Channel::Rotation(node));
    (rig.lineage(root).any(moves_on) && clip.is_cycle(rig, root)).then_some(root)
}
