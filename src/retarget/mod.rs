//! Making a clip of one skeleton into a clip of another.
//!
//! `body` looks for a person in each rig, and `map` pairs their joints. That is done once for two rigs. For each clip,
//! `fit` then works out how a pose of the one becomes a pose of the other, and `bake` makes tracks of the result.

mod bake;
mod body;
mod branches;
mod fit;
mod map;
mod mirror;
mod stance;
mod words;

use std::collections::BTreeSet;

use body::{Body, Survey};
use fit::{Fit, Motion, Pair};
use map::Map;

use crate::error::{Place, Result, Within, ensure};
use crate::model::pose::{Pose, Poser};
use crate::{Clip, InPlace, NodeRef, Rig, Target, Track};

/// The most joint poses that one clip may take to make: its keys times the nodes of both rigs.
const MAX_POSES: usize = 1 << 25;

/// The way from one skeleton's clips to another's. What it makes are ordinary clips, which cost no more to play.
///
/// Two people are matched limb by limb, whatever their joints are called, and anything else by name. Units, up axes,
/// headings, bone axes and rest poses may all differ. The target keeps its own bone lengths, and travels in proportion.
///
/// ```no_run
/// use throng::{Retargeting, import};
///
/// let (capture, knight) = (import::open("dance.bvh")?, import::open("Knight.glb")?);
/// let dance = Retargeting::new(capture.rig(), knight.rig())?.clip(&capture.clips()[0])?;
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Retargeting {
    from: Rig,
    to: Rig,
    map: Map,
    bodies: Option<[Body; 2]>,
}

/// Your own pairs of joints, which add to the automatic ones or correct them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct JointMap(Vec<(String, Option<String>)>);

impl JointMap {
    /// No pairs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Has the character's joint `to` follow the clips' joint `from`. Each is a name or a path.
    pub fn with(mut self, from: impl Into<String>, to: impl Into<String>) -> Self {
        self.0.push((from.into(), Some(to.into())));
        self
    }

    /// Has nothing follow this joint of the clips'.
    pub fn without(mut self, from: impl Into<String>) -> Self {
        self.0.push((from.into(), None));
        self
    }
}

impl Retargeting {
    /// Matches the joints of the rig that the clips were made for to those of the character.
    ///
    /// # Errors
    /// If no joints match.
    pub fn new(from: &Rig, to: &Rig) -> Result<Self> {
        Self::with_map(from, to, &JointMap::new())
    }

    /// The same, with corrections.
    ///
    /// # Errors
    /// If one of those names no joint or several, or no joints match.
    pub fn with_map(from: &Rig, to: &Rig, corrections: &JointMap) -> Result<Self> {
        let mut by_name = Map::default();
        by_name.add_namesakes(from, to, |_, _| true);
        let bodies = Survey::new(from).body().zip(Survey::new(to).body()).map(<[Body; 2]>::from);
        // A beast has four limbs too. Where names tell its joints apart, they are the better guide.
        let is_beast = |[_, body]: &[Body; 2]| body.upright(&Pose::at_rest(to)).is_none();
        let bodies = bodies.filter(|bodies| !(is_beast(bodies) && by_name.0.contains_key(&bodies[1].hips)));

        let mut map = match &bodies {
            Some(bodies) => map_people(from, to, bodies),
            None => by_name,
        };
        map.correct(from, to, &corrections.0).within(|| Place::part("the joint map"))?;
        // Whatever now follows the hips carries the person about.
        let bodies = bodies.and_then(|[source, target]| {
            let hips = to.order().iter().copied().find(|&node| map.source_of(node) == Some(source.hips))?;
            Some([source, Body { hips, ..target }])
        });
        ensure!(
            !map.0.is_empty(),
            NoMatchingJoints,
            "no joints match: the rigs share no names, and are not both people"
        );
        Ok(Self { from: from.clone(), to: to.clone(), map, bodies })
    }

    /// The rig that the clips were made for.
    pub fn source(&self) -> &Rig {
        &self.from
    }

    /// Each of the source's nodes that is followed, with the character's node that follows it, in the order of the latter.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.map.0.iter().map(|(&target, link)| (link.source, target))
    }

    /// The source's nodes that a clip turns to no effect, because nothing follows them or any node below them.
    pub fn unmapped(&self, clip: &Clip) -> Vec<usize> {
        let (clip, followed) = (clip.for_rig(&self.from), self.followed());
        let turned =
            clip.tracks().iter().filter(|track| matches!(track.target(), Target::Rotation(_)) && track.moves());
        let nodes = turned.filter_map(|track| self.from.bound_node(track.target().node()?).first().copied());
        nodes.filter(|&node| !followed[node]).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// For each of the source's nodes, whether it or one below it is followed.
    fn followed(&self) -> Vec<bool> {
        let mut followed = vec![false; self.from.nodes().len()];
        for (source, _) in self.pairs() {
            followed[source] = true;
        }
        for &node in self.from.order().iter().rev() {
            if let Some(parent) = self.from.nodes()[node].parent() {
                followed[parent] |= followed[node];
            }
        }
        followed
    }

    /// A clip of the source, for the character. It has the same name, duration and events. Morph weights and properties are
    /// [bound by name](Clip::rebind). Bones do not stretch, so only the root's position is carried over, and no scale.
    ///
    /// # Errors
    /// If it is not of the source, its keys times the nodes of both rigs are more than 33,554,432, or it needs a bone
    /// that has no length or scale.
    pub fn clip(&self, clip: &Clip) -> Result<Clip> {
        self.clip_within(clip, &mut |_, _| Ok(()))
    }

    /// `charge` is first told how many tracks of how many keys it will make.
    pub(crate) fn clip_within(&self, clip: &Clip, charge: &mut dyn FnMut(usize, usize) -> Result<()>) -> Result<Clip> {
        let clip = clip.for_rig(&self.from);
        let in_clip = || Place::clip(clip.name());
        let poser = Poser::new(&self.from, &clip);
        let is_of_source = (0..self.from.nodes().len()).any(|node| poser.tracks_of(node) != [None; 3]);
        ensure!(
            is_of_source || !clip.tracks().iter().any(is_transform),
            UnboundClip at in_clip(),
            "it moves no node of the rig that is being retargeted from, so it was made for another"
        );
        let mut made = self.without_transforms(&clip)?;
        let followed_tracks = self.followed_tracks(&poser);
        if followed_tracks.is_empty() {
            return Ok(made);
        }

        let times = bake::key_times(&followed_tracks);
        let poses = times.len().saturating_mul(self.from.nodes().len() + self.to.nodes().len());
        ensure!(poses <= MAX_POSES, Limit at in_clip(), "retargeting would take {poses} poses, and the limit is {MAX_POSES}");
        charge(poses.div_ceil(2 * times.len()), times.len()).within(in_clip)?;

        let pair = Pair { from: &self.from, to: &self.to, map: &self.map };
        let motion = Motion { poser: &poser, times: &times, root: clip.root_in(&self.from) };
        let fit = Fit::new(pair, self.bodies.as_ref(), motion);
        let tracks = bake::tracks(&fit, &self.map, &poser, times)
            .within(|| Place::part("retargeting, with a bone of no length or scale"))
            .within(in_clip)?;
        made = made.with_tracks(tracks);
        // Only a root that the clip named is fixed. Any other can give way to that of the character's other clips.
        made.shared_root = self.root_of(&clip, &fit).map(NodeRef::Index);
        made.root_node = made.shared_root.clone().filter(|_| clip.root_node().is_some());
        made.with_up(fit.up().as_vec3().to_array())
    }

    /// All of a clip that needs no fitting, bound to the character.
    fn without_transforms(&self, clip: &Clip) -> Result<Clip> {
        let mut rest = clip.clone().with_duration(clip.duration())?;
        rest.tracks.retain(|track| !is_transform(track));
        rest.root_node = None;
        Ok(rest.rebind(&self.from, &self.to))
    }

    /// The tracks that have an effect on some joint that is followed.
    fn followed_tracks<'a>(&self, poser: &Poser<'a>) -> Vec<&'a Track> {
        let followed = self.followed();
        (0..followed.len()).filter(|&node| followed[node]).flat_map(|node| poser.tracks_of(node)).flatten().collect()
    }

    /// The character's node that is the root of a fitted clip. It is the carrier if there is one. Otherwise, for a clip
    /// that has a use for a root, it is the mover that follows the clip's own, or else the lowest mover.
    fn root_of(&self, clip: &Clip, fit: &Fit<'_>) -> Option<usize> {
        let needs_root = clip.root_node().is_some() || clip.in_place() != InPlace::None;
        if fit.carrier().is_some() || !needs_root {
            return fit.carrier();
        }
        let movers = fit.movers();
        let follower_of = |root| movers.iter().find(|&&node| self.map.source_of(node) == Some(root));
        clip.root_in(&self.from).and_then(follower_of).or(movers.last()).copied()
    }
}

fn is_transform(track: &Track) -> bool {
    matches!(track.target(), Target::Translation(_) | Target::Rotation(_) | Target::Scale(_))
}

/// Pairs two people limb by limb, and then whatever else they share by name below the hips, such as a tail. A joint that
/// lies above one that is paired already is left out.
fn map_people(from: &Rig, to: &Rig, [source, target]: &[Body; 2]) -> Map {
    let mut map = Map::of_bodies([from, to], [source, target]);
    let inner_from: BTreeSet<_> = map.0.values().flat_map(|link| from.lineage(link.source)).collect();
    let inner_to: BTreeSet<_> = map.0.keys().flat_map(|&joint| to.lineage(joint)).collect();
    map.add_namesakes(from, to, |own, other| {
        let is_inner = inner_from.contains(&own) || inner_to.contains(&other);
        !is_inner && to.lineage(other).any(|above| above == target.hips)
    });
    map
}

/// Whether a file's person stands along +Z: in its first clip, or else at rest.
#[cfg(feature = "import")]
pub(crate) fn looks_z_up(rig: &Rig, clip: Option<&Clip>) -> bool {
    let Some(body) = Survey::new(rig).named_body() else { return false };
    let in_clip = clip.and_then(|clip| body.up_in(stance::glances(&Poser::new(rig, clip), clip.duration())));
    in_clip.or_else(|| body.upright(&Pose::at_rest(rig)).map(stance::nearest_axis)) == Some(glam::DVec3::Z)
}
