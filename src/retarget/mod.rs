//! Making a clip of one skeleton into a clip of another.
//!
//! `skeleton` studies each rig: `find_body` looks for a person in it, and `bind_pose` for the pose that it was modelled in. `map` then
//! pairs the two rigs' joints. That is done once for two rigs. For each clip, `choice` says whether it needs retargeting at all.
//! If so, `fit` works out how a pose of the one becomes a pose of the other, and `bake` makes tracks of the result.

mod avatar;
mod axes;
mod bake;
mod bind_pose;
mod body;
mod choice;
mod effectors;
mod find_body;
mod fit;
mod legs;
mod likeness;
mod map;
mod mirror;
mod neutral;
mod people;
mod rebind;
mod skeleton;
mod stance;
mod tree;
mod words;

use std::collections::BTreeSet;
use std::sync::Arc;

#[cfg(feature = "import")]
pub(crate) use avatar::with_constraints;
use body::Body;
#[cfg(feature = "import")]
pub(crate) use choice::{Fitter, Method};
use fit::{Channels, Fit, Motion, Pair};
pub(crate) use legs::Legs;
use map::Map;
use skeleton::Skeleton;

use crate::error::{Place, Result, Within, ensure, quoted};
use crate::model::pose::Poser;
use crate::{Clip, InPlace, NodeRef, Rig, Target, Track, Warning, WarningKind};

/// The most joint poses that one clip may take to make: its keys times the nodes of both rigs.
const MAX_POSES: usize = 1 << 25;

/// What is told, before any baking, how many tracks of how many keys it will make. It may refuse.
pub(crate) type Charge<'a> = &'a mut dyn FnMut(usize, usize) -> Result<()>;

/// The way from one skeleton's clips to another's. What it makes are ordinary clips, which cost no more to play.
///
/// Banks, packs and the loader do this by themselves for a clip that needs it. Make one to force it, or to correct it.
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
    from: Arc<Skeleton>,
    to: Arc<Skeleton>,
    map: Map,
    bodies: Option<[Body; 2]>,
    /// The source's joints that the corrections leave out, which need no warning.
    left_out: Vec<usize>,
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
        Self::of_skeletons(Skeleton::new(from).into(), Skeleton::new(to).into(), corrections)
    }

    fn of_skeletons(from: Arc<Skeleton>, to: Arc<Skeleton>, corrections: &JointMap) -> Result<Self> {
        let mut by_name = Map::default();
        by_name.add_namesakes(&from.rig, &to.rig, |_, _| true);
        let bodies = from.body.clone().ok().zip(to.body.clone().ok()).map(<[Body; 2]>::from);
        // A beast has four limbs too. Where names tell its joints apart, they are the better guide.
        let bodies = bodies.filter(|[source, target]| {
            let is_named = |joint: usize| by_name.0.contains_key(&joint);
            let goes_by_names =
                (target.is_beast && is_named(target.hips)) || (source.is_beast && target.joints().all(is_named));
            !goes_by_names
        });

        let mut map = bodies.as_ref().map_or(by_name, |bodies| Map::of_people([&from, &to], bodies));
        let left_out = map.correct(&from.rig, &to.rig, &corrections.0).within(|| Place::part("the joint map"))?;
        // Whatever now follows the hips carries the person about.
        let bodies = bodies.and_then(|[source, target]| {
            let hips = to.tree.order().iter().copied().find(|&node| map.source_of(node) == Some(source.hips))?;
            Some([source, Body { hips, ..target }])
        });
        if bodies.is_none() {
            // The nodes that were added to end limbs mean something only in a body.
            map.0.retain(|&target, link| to.is_real(target) && from.is_real(link.source));
        }
        ensure!(
            !map.0.is_empty(),
            NoMatchingJoints,
            "no joints match: the rigs share no names, and {}",
            lack_of_people(&from, &to)
        );
        Ok(Self { from, to, map, bodies, left_out })
    }

    /// The rig that the clips were made for.
    pub fn source(&self) -> &Rig {
        &self.from.rig
    }

    /// Each of the source's nodes that is followed, with the character's node that follows it, in the order of the latter.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let pairs = self.map.0.iter().map(|(&target, link)| (link.source, target));
        pairs.filter(|&(source, target)| self.from.is_real(source) && self.to.is_real(target))
    }

    /// The source's nodes that a clip turns to no effect, because nothing follows them or any node below them.
    pub fn unmapped(&self, clip: &Clip) -> Vec<usize> {
        let (rig, followed) = (&self.from.rig, self.followed());
        let clip = clip.for_rig(rig);
        let turned =
            clip.tracks().iter().filter(|track| matches!(track.target(), Target::Rotation(_)) && track.moves());
        let nodes = turned.filter_map(|track| rig.node_of(track.target()));
        // A twist joint's roll comes through in the joints on either side of it.
        let is_lost =
            |&node: &usize| !followed[node] && !self.from.words[node].is_twist() && !self.from.twins.contains(&node);
        nodes.filter(is_lost).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// A warning that names the joints which these clips turn to no effect, if there are any.
    pub(crate) fn unfollowed_joints<'a>(&self, clips: impl IntoIterator<Item = &'a Clip>) -> Option<Warning> {
        const NAMED: usize = 6;
        let mut unmapped = BTreeSet::from_iter(clips.into_iter().flat_map(|clip| self.unmapped(clip)));
        unmapped.retain(|node| !self.left_out.contains(node));
        let name = |&node: &usize| quoted(self.source().nodes()[node].name());
        let names = Vec::from_iter(unmapped.iter().take(NAMED).map(name)).join(", ");
        let more = if unmapped.len() > NAMED { " and others" } else { "" };
        let message =
            format!("the character has nothing to follow {} of the joints that move: {names}{more}", unmapped.len());
        (!unmapped.is_empty()).then(|| Warning::new(WarningKind::UnboundTrack, message))
    }

    /// A warning if a clip plainly changes the size of a person, or of one of their bones.
    fn lost_scale(&self, poser: &Poser<'_>) -> Option<Warning> {
        const PLAIN_CHANGE: f32 = 0.25;
        let [body, _] = self.bodies.as_ref()?;
        let changes = |track: &Track| {
            let scale = |key| glam::Vec3::from_slice(track.value(key));
            (1..track.key_count()).any(|key| scale(key).distance(scale(0)) > PLAIN_CHANGE * scale(0).length())
        };
        let mut nodes = self.from.tree.lineage(body.hips).chain(body.joints());
        let name =
            quoted(self.source().nodes()[nodes.find(|&node| poser.tracks_of(node)[2].is_some_and(changes))?].name());
        let message = format!("the scale of {name} is left out, since a retargeted person keeps their size");
        Some(Warning::new(WarningKind::UnboundTrack, message))
    }

    /// For each of the source's nodes, whether it or one below it is followed.
    fn followed(&self) -> Vec<bool> {
        let tree = &self.from.tree;
        let mut followed = vec![false; tree.len()];
        for link in self.map.0.values() {
            followed[link.source] = true;
            if let Some((other, _)) = link.blend {
                followed[other] = true;
            }
        }
        for &node in tree.order().iter().rev() {
            let in_rig = self.from.rig.nodes().get(node).and_then(|node| node.parent());
            for parent in tree.parent(node).into_iter().chain(in_rig) {
                followed[parent] |= followed[node];
            }
        }
        followed
    }

    /// A clip of the source, for the character. It has the same name, duration and events. Morph weights and properties are
    /// [bound by name](Clip::rebind). A person's bones do not stretch, so their own translations and scales are not carried
    /// over.
    ///
    /// # Errors
    /// If it is not of the source, nothing follows it, its keys times the nodes of both rigs are more than 33,554,432, or it needs a bone
    /// that has no length or scale.
    pub fn clip(&self, clip: &Clip) -> Result<Clip> {
        self.clip_within(clip, &mut |_, _| Ok(()))
    }

    pub(crate) fn clip_within(&self, clip: &Clip, charge: Charge<'_>) -> Result<Clip> {
        let made = self.baked(clip, charge)?;
        check_something_is_left(clip, &made).map(|()| made)
    }

    fn baked(&self, clip: &Clip, charge: Charge<'_>) -> Result<Clip> {
        let (from, to) = (&self.from.rig, &self.to.rig);
        let (clip, expressions) = avatar::take_expressions(clip.try_for_rig(from)?, from, to, charge)?;
        let in_clip = || Place::clip(clip.name());
        let poser = Poser::new(from, &clip);
        ensure!(
            (0..from.nodes().len()).any(|node| poser.is_keyed(node)) || !clip.tracks().iter().any(is_transform),
            UnboundClip at in_clip(),
            "it moves no node of the rig that is being retargeted from, so it was made for another"
        );
        let mut made = self.without_transforms(&clip)?.with_tracks(expressions);
        made.notes.extend(self.lost_scale(&poser));
        let followed_tracks = self.followed_tracks(&poser);
        if followed_tracks.is_empty() {
            return Ok(made);
        }

        let times = bake::key_times(&followed_tracks);
        let poses = times.len().saturating_mul(from.nodes().len() + to.nodes().len());
        ensure!(poses <= MAX_POSES, Limit at in_clip(), "retargeting would take {poses} poses, and the limit is {MAX_POSES}");
        charge(poses.div_ceil(2 * times.len()), times.len()).within(in_clip)?;

        let root = clip.root_in(from);
        let motion = Motion { poser: &poser, duration: clip.duration(), times: &times, root };
        let fit = Fit::new(self.pair(), self.bodies.as_ref(), motion);
        let channels = fit.channels(&poser);
        let base = bake::additive_base(from, &poser)?.map(|base| self.from.pose(&Poser::new(from, &base), 0.0));
        let tracks = bake::tracks(&fit, &channels, &poser, times, base.as_ref())
            .within(|| Place::part("retargeting, with a bone of no length or scale"))
            .within(in_clip)?;
        made = avatar::with_constraints(made.with_tracks(tracks), to, charge)?;
        // A root can give way to that of the character's other clips, unless the clip named it. But where the hips carry the
        // source about, as in a capture, no node above them would have the travel.
        made.shared_root = self.root_of(&clip, fit.carrier(), &channels).map(NodeRef::Index);
        made.root_node = made.shared_root.clone().filter(|_| clip.root_node().is_some());
        if let Some([source, target]) = &self.bodies
            && root == Some(source.hips)
            && channels.movers.contains(&target.hips)
        {
            made.root_node = Some(target.hips.into());
        }
        made.with_up(fit.up().as_vec3().to_array())
    }

    fn pair(&self) -> Pair<'_> {
        Pair { from: &self.from, to: &self.to, map: &self.map }
    }

    /// All of a clip that needs no fitting, bound to the character.
    fn without_transforms(&self, clip: &Clip) -> Result<Clip> {
        let mut rest = clip.clone().with_duration(clip.duration())?;
        rest.tracks.retain(|track| !is_transform(track));
        rest.root_node = None;
        rest.is_compressed = false;
        Ok(rest.bound_by_name(&self.from.rig, &self.to.rig))
    }

    /// The tracks that have an effect on some joint that is followed.
    fn followed_tracks<'a>(&self, poser: &Poser<'a>) -> Vec<&'a Track> {
        let followed = self.followed();
        (0..followed.len()).filter(|&node| followed[node]).flat_map(|node| poser.tracks_of(node)).flatten().collect()
    }

    /// The character's node that is the root of a fitted clip. It is the carrier if there is one. Otherwise, for a clip
    /// that has a use for a root, it is the mover that follows the clip's own, or else the lowest mover.
    fn root_of(&self, clip: &Clip, carrier: Option<usize>, Channels { movers, .. }: &Channels) -> Option<usize> {
        let needs_root = clip.root_node().is_some() || clip.in_place() != InPlace::None;
        if carrier.is_some() || !needs_root {
            return carrier;
        }
        let follower_of = |root| movers.iter().find(|&&node| self.map.source_of(node) == Some(root));
        let hips = self.bodies.as_ref().map(|[_, body]| &body.hips);
        clip.root_in(&self.from.rig).and_then(follower_of).or(movers.last()).or(hips).copied()
    }
}

/// Refuses a fitted clip that would play as the rest pose.
fn check_something_is_left(given: &Clip, made: &Clip) -> Result<()> {
    let is_lost = made.tracks().is_empty() && !given.tracks().is_empty();
    ensure!(!is_lost, UnboundClip at given.place(), "the character has nothing to follow any of its tracks");
    Ok(())
}

fn is_transform(track: &Track) -> bool {
    matches!(track.target(), Target::Translation(_) | Target::Rotation(_) | Target::Scale(_))
}

/// Why two rigs are not matched as people.
fn lack_of_people(from: &Skeleton, to: &Skeleton) -> String {
    let lack = |skeleton: &Skeleton| match &skeleton.body {
        Ok(body) => body.is_beast.then(|| "four legs".to_owned()),
        Err(lack) => Some(lack.to_string()),
    };
    match (lack(from), lack(to)) {
        (None, None) => "nothing else of the character's would follow them".into(),
        (Some(_), Some(_)) => "they are not both people".into(),
        (Some(lack), None) => format!("the clip's skeleton is no person's: it has {lack}"),
        (None, Some(lack)) => format!("the character is no person: it has {lack}"),
    }
}

/// Whether a file's person stands along +Z: in its first clip, or else at rest.
#[cfg(feature = "import")]
pub(crate) fn looks_z_up(rig: &Rig, clip: Option<&Clip>) -> bool {
    let skeleton = Skeleton::new(rig);
    let Some(body) = skeleton.body.as_ref().ok().filter(|body| body.is_named) else { return false };
    let glances = clip.map(|clip| stance::glances(&skeleton, &Poser::new(rig, clip), clip.duration()));
    let rest = skeleton.pose(&Poser::new(rig, &Clip::new("")), 0.0);
    body.up_in(&glances.unwrap_or_default(), &rest, skeleton.is_bound) == glam::DVec3::Z
}
