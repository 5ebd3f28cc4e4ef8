//! Choosing how a clip gets from the rig that it was made for to another.
//!
//! Binding by name takes the keys as they are, so it is exact, and it is chosen wherever [`likeness`](super::likeness) finds
//! nothing against it. Otherwise the clip is retargeted. If too little of it would be left either way, it is refused.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use glam::Quat;

use super::likeness::{self, Namesakes};
use super::skeleton::Skeleton;
use super::{Charge, JointMap, Retargeting, avatar, check_something_is_left, is_transform, lack_of_people};
use crate::error::{Result, ensure, error, quoted};
use crate::model::pose::Poser;
use crate::{Clip, Interpolation, Kind, Rig, Target, Track};

/// A clip of at least this many nodes is refused if most of them find no namesake, and most of the rig's joints have none.
const LEAST_JUDGED: usize = 8;
/// Rotations that differ by less than this many radians are the same.
const SAME_ROTATION: f32 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    ByName,
    /// With what stands against binding by name.
    Retargeting(&'static str),
}

/// Fits the clips of one rig to another.
pub(crate) struct Fitter<'a> {
    from: &'a Rig,
    to: &'a Rig,
    namesakes: Namesakes,
    /// Only rigs that differ need be studied.
    skeletons: OnceCell<[Arc<Skeleton>; 2]>,
    retargeting: OnceCell<Result<Retargeting>>,
}

impl<'a> Fitter<'a> {
    pub fn new(from: &'a Rig, to: &'a Rig) -> Self {
        Self { from, to, namesakes: Namesakes::new(from, to), skeletons: OnceCell::new(), retargeting: OnceCell::new() }
    }

    /// A clip of the one rig, for the other. One that cannot be fitted has no tracks, and keeps the cause.
    pub fn fit(&self, clip: &Clip) -> Clip {
        let fitted = self.choose(clip).and_then(|method| match method {
            Method::ByName => self.bind(clip, &mut |_, _| Ok(())),
            Method::Retargeting(_) => {
                let retargeting = self.retargeting()?;
                let mut made = retargeting.clip(clip)?;
                made.notes.extend(retargeting.unfollowed_joints([clip]));
                Ok(made)
            }
        });
        fitted.unwrap_or_else(|cause| {
            let mut misfit = Clip::new(clip.name());
            misfit.misfit = Some(Box::new(cause));
            misfit
        })
    }

    fn skeletons(&self) -> &[Arc<Skeleton>; 2] {
        self.skeletons.get_or_init(|| [self.from, self.to].map(|rig| Skeleton::new(rig).into()))
    }

    pub fn retargeting(&self) -> Result<&Retargeting> {
        let [from, to] = self.skeletons().clone();
        self.retargeting
            .get_or_init(|| Retargeting::of_skeletons(from, to, &JointMap::new()))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// # Errors
    /// If the clip can be neither bound nor retargeted.
    pub fn choose(&self, clip: &Clip) -> Result<Method> {
        let poser = Poser::new(self.from, clip);
        let is_driver = |node: usize| self.from.avatar().drivers.iter().any(|&(_, driver)| driver == node);
        let keyed =
            Vec::from_iter((0..self.from.nodes().len()).filter(|&node| poser.is_keyed(node) && !is_driver(node)));
        if keyed.is_empty() || self.to.nodes().is_empty() || self.namesakes.are_the_same_skeleton(&keyed) {
            return Ok(Method::ByName);
        }
        let as_people = self.retargeting().ok().filter(|retargeting| retargeting.has_bodies_of_one_kind());
        let objection = match as_people {
            Some(retargeting) => likeness::of_people(retargeting, &self.namesakes, &poser, clip.duration()),
            None => {
                likeness::of_creatures(self.skeletons().each_ref().map(|skeleton| &**skeleton), &self.namesakes, &poser)
            }
        };
        if as_people.is_none() || objection.is_none() {
            self.check_enough_is_named_alike(clip, &keyed)?;
        }
        let Some(objection) = objection else { return Ok(Method::ByName) };
        let [from, to] = self.skeletons();
        ensure!(
            as_people.is_some() || self.retargeting()?.bodies.is_none(),
            UnboundClip at clip.place(), "{objection}, and {}",
            lack_of_people(from, to)
        );
        Ok(Method::Retargeting(objection))
    }

    /// Refuses a clip whose `keyed` nodes would leave most of the character at rest.
    fn check_enough_is_named_alike(&self, clip: &Clip, keyed: &[usize]) -> Result<()> {
        let [from, to] = self.skeletons();
        let lost = Vec::from_iter(keyed.iter().copied().filter(|&node| self.namesakes.of(node).is_none()));
        let joints = to.is_joint.iter().filter(|&&is_joint| is_joint).count();
        let found_joints = self.namesakes.pairs().filter(|&(_, node)| to.is_joint[node]).count();
        let is_mostly_lost = keyed.len() >= LEAST_JUDGED && 2 * lost.len() > keyed.len() && 2 * found_joints < joints;
        let is_wholly_lost = lost.len() == keyed.len() && clip.tracks().iter().all(is_transform);
        if !is_mostly_lost && !is_wholly_lost {
            return Ok(());
        }
        Err(error!(
            UnboundClip at clip.place(),
            "the rig lacks {} of the {} nodes that it moves, such as {}, and {}",
            lost.len(),
            keyed.len(),
            quoted(self.from.nodes()[lost[0]].name()),
            lack_of_people(from, to)
        ))
    }

    /// Binds a clip by name, and bakes what a VRM adds to it.
    pub fn bind(&self, clip: &Clip, charge: Charge<'_>) -> Result<Clip> {
        let (others, expressions) = avatar::take_expressions(Cow::Borrowed(clip), self.from, self.to, charge)?;
        let bound =
            others.bound_by_name(self.from, self.to).with_tracks(expressions).with_tracks(self.held_joints(&others)?);
        check_something_is_left(clip, &bound)?;
        avatar::with_constraints(bound, self.to, charge)
    }

    /// Some exporters let a file rest in its clip's first frame, and then leave out the tracks that never change. This makes
    /// those again, for each of a person's joints that the character rests otherwise. A partial clip gets none.
    fn held_joints(&self, clip: &Clip) -> Result<Vec<Track>> {
        let Some([from, to]) = self.skeletons.get() else { return Ok(Vec::new()) };
        let (Ok(source_body), Ok(body)) = (&from.body, &to.body) else { return Ok(Vec::new()) };
        let poser = Poser::new(self.from, clip);
        if !source_body.limbs().all(|limb| limb.is_posed(&poser)) {
            return Ok(Vec::new());
        }
        let rest_of = |rig: &Rig, node: usize| Quat::from_array(rig.nodes()[node].rest().rotation);
        let rests_in = |key: fn(&Track) -> usize| {
            (0..self.from.nodes().len()).all(|node| {
                let in_clip =
                    poser.tracks_of(node)[1].map(|track| Quat::from_slice(track.value(key(track))).normalize());
                in_clip.is_none_or(|in_clip| in_clip.angle_between(rest_of(self.from, node)) < SAME_ROTATION)
            })
        };
        if !rests_in(|_| 0) && !rests_in(|track| track.key_count() - 1) {
            return Ok(Vec::new());
        }
        let joints = std::collections::HashSet::<usize>::from_iter(body.joints());
        let rests_as_bound = |source: usize| {
            let (_, as_bound) = from.base.local(source, self.from.nodes()[source].parent());
            from.is_bound && as_bound.as_quat().angle_between(rest_of(self.from, source)) < SAME_ROTATION
        };
        let is_held = |&(source, node): &(usize, usize)| {
            joints.contains(&node)
                && !rests_as_bound(source)
                && poser.tracks_of(source)[1].is_none()
                && self.from.lineage(source).any(|above| poser.is_keyed(above))
                && rest_of(self.from, source).angle_between(rest_of(self.to, node)) > SAME_ROTATION
        };
        let hold = |(source, node): (usize, usize)| {
            let rotation = rest_of(self.from, source).to_array();
            Track::new(Target::Rotation(node.into()), Kind::Quaternion, Interpolation::Linear, [0.0], rotation)
        };
        self.namesakes.pairs().filter(is_held).map(hold).collect()
    }
}

impl Retargeting {
    /// Whether it is between two people, or two beasts that share no names.
    fn has_bodies_of_one_kind(&self) -> bool {
        self.bodies.as_ref().is_some_and(|[from, to]| from.is_beast == to.is_beast)
    }
}
