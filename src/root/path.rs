//! The path of a clip's root through model space, split into root motion and what stays in the pose.

use glam::{DAffine3, DMat3, DQuat, DVec3, Quat, Vec3};

use super::course::{Positions, Twists};
use super::heading::Heading;
use super::rigid::Rigid;
use crate::bind::{BoundTracks, Channel};
use crate::error::{Result, ensure};
use crate::{Clip, InPlace, Rig, Track, Transform};

/// Centring poses every moving ancestor of the root at every key time of any of them, which a small file can make billions.
/// It may take this many poses, and this many more for each of the root's own keys.
const MOST_ANCESTOR_POSES: usize = 1 << 20;
const ANCESTOR_POSES_A_KEY: usize = 32;

/// A node of the root's lineage, with the tracks that move it.
#[derive(Debug)]
pub(super) struct Link {
    pub rest: Transform,
    pub tracks: [Option<Track>; 3],
}

impl Link {
    pub fn at(&self, time: f32) -> Transform {
        self.rest.posed(self.tracks.each_ref().map(Option::as_ref), time)
    }
}

/// The authored movement of a clip's root.
#[derive(Debug)]
pub(crate) struct RootPath {
    pub node: usize,
    pub(super) root: Link,
    /// From the top down, with runs that the clip does not move multiplied out.
    ancestors: Vec<Ancestor>,
    pub(super) ancestors_have_tracks: bool,
    pub(super) has_moving_ancestor: bool,
    pub(super) centres_position: bool,
    pub(super) centres_rotation: bool,
    up: DVec3,
    rest_position: DVec3,
    rest_axes: DMat3,
    /// Every key time of the lineage, and the twist there.
    pub(super) times: Vec<f32>,
    twists: Vec<f64>,
    heading: Heading,
    shortcut: Shortcut,
}

/// How the motion is found without sampling the tracks, where they are simple enough.
#[derive(Debug)]
enum Shortcut {
    None,
    /// It never turns, and these are its translations.
    Straight(Positions),
    /// The root's positions in model space, its twists, and the rotation that takes from those what stays in the pose.
    Followed(Positions, Twists, DQuat),
    /// The root's positions in model space, under a heading that needs no twist.
    Smoothed(Positions),
}

#[derive(Debug)]
enum Ancestor {
    Fixed(DAffine3),
    Moving(Box<Link>),
}

impl RootPath {
    pub(super) fn new(rig: &Rig, clip: &Clip, node: usize, tracks: &BoundTracks) -> Result<Self> {
        let link = |node: usize| Link {
            rest: rig.nodes()[node].rest(),
            tracks: Channel::of_node(node).map(|channel| tracks.get(&channel).map(|bound| bound.track.clone())),
        };
        let root = link(node);
        let mut times: Vec<f32> = root.tracks.iter().take(2).flatten().flat_map(Track::times).copied().collect();
        let (mut ancestors, mut rest_parent) = (Vec::new(), DAffine3::IDENTITY);
        for link in rig.lineage(node).skip(1).map(link).collect::<Vec<_>>().into_iter().rev() {
            rest_parent *= link.rest.to_affine();
            let constant = |track: &Track| track.values().chunks(track.kind().width()).all(|key| key == track.value(0));
            let fixed = |track: &Track| constant(track) && track.interpolation() != crate::Interpolation::Cubic;
            if !link.tracks.iter().flatten().all(fixed) {
                times.extend(link.tracks.iter().flatten().flat_map(Track::times));
                ancestors.push(Ancestor::Moving(Box::new(link)));
            } else if let Some(Ancestor::Fixed(above)) = ancestors.last_mut() {
                *above *= link.at(0.0).to_affine();
            } else {
                ancestors.push(Ancestor::Fixed(link.at(0.0).to_affine()));
            }
        }
        let has_moving_ancestor = ancestors.iter().any(|ancestor| matches!(ancestor, Ancestor::Moving(_)));
        if has_moving_ancestor {
            // The root must answer an ancestor's jump with one of its own, from a key just before it.
            times.extend(times.clone().into_iter().filter(|time| time.abs() < 1e30).map(f32::next_down));
        }
        times.sort_by(f32::total_cmp);
        times.dedup();
        if times.is_empty() {
            times.push(0.0);
        }
        let moving = ancestors.iter().filter(|ancestor| matches!(ancestor, Ancestor::Moving(_))).count();
        let own = root.tracks.iter().flatten().map(Track::key_count).sum::<usize>();
        let (poses, most) = (moving * times.len(), MOST_ANCESTOR_POSES + ANCESTOR_POSES_A_KEY * own);
        ensure!(
            poses <= most,
            Limit,
            "{moving} moving ancestors at {} times are {poses} poses, and the limit is {most}",
            times.len()
        );
        let mut path = Self {
            node,
            ancestors_have_tracks: rig
                .lineage(node)
                .skip(1)
                .flat_map(Channel::of_node)
                .any(|c| tracks.contains_key(&c)),
            centres_position: matches!(clip.in_place(), InPlace::CenterOnlyPosition | InPlace::Center),
            centres_rotation: matches!(clip.in_place(), InPlace::CenterOnlyRotation | InPlace::Center),
            up: Vec3::from(clip.up()).as_dvec3().normalize(),
            rest_position: rest_parent.transform_point3(Vec3::from(root.rest.translation).as_dvec3()),
            rest_axes: directions(&rest_parent) * DMat3::from_quat(rotation_of(&root.rest)),
            root,
            has_moving_ancestor,
            ancestors,
            times,
            twists: Vec::new(),
            heading: Heading::Followed { kept: 0.0 },
            shortcut: Shortcut::None,
        };
        let mut held = 0.0;
        let twist_at = |&time: &f32| {
            held = path.twist(&path.parent_at(time), rotation_of(&path.root.at(time))).unwrap_or(held);
            held
        };
        path.twists = path.times.iter().map(twist_at).collect();
        path.heading = Heading::new(&path.times, &path.twists);
        path.centres_rotation &= !path.heading.is_zero();
        path.shortcut = path.find_shortcut().unwrap_or(Shortcut::None);
        Ok(path)
    }

    /// How many poses of single nodes it took to make.
    pub fn poses(&self) -> usize {
        let moving = self.ancestors.iter().filter(|ancestor| matches!(ancestor, Ancestor::Moving(_))).count();
        (1 + moving) * self.times.len()
    }

    fn find_shortcut(&self) -> Option<Shortcut> {
        /// How far from square the ancestors' axes may be for the root's slerp to be one in model space too.
        const MOST_SHEAR: f64 = 1e-6;
        if self.has_moving_ancestor {
            return None;
        }
        let (parent, [translations, rotations, _]) = (self.parent_at(0.0), &self.root.tracks);
        let position = |time| parent.transform_point3(Vec3::from(self.root.at(time).translation).as_dvec3());
        if !self.centres_rotation {
            let travel = |time| position(time) - self.centred(position(time));
            return Positions::new(translations.as_ref(), travel).map(Shortcut::Straight);
        }
        let Heading::Followed { kept } = self.heading else {
            return Positions::new(translations.as_ref(), position).map(Shortcut::Smoothed);
        };
        let axes = directions(&parent);
        if !(axes * axes.transpose()).abs_diff_eq(DMat3::IDENTITY, MOST_SHEAR) {
            return None;
        }
        let turn = |time| self.turn(&parent, rotation_of(&self.root.at(time)));
        let twists = Twists::new(rotations.as_ref(), self.up, turn)?;
        let positions = Positions::new(translations.as_ref(), position)?;
        Some(Shortcut::Followed(positions, twists, DQuat::from_axis_angle(self.up, -kept)))
    }

    pub(super) fn parent_at(&self, time: f32) -> DAffine3 {
        self.ancestors.iter().fold(DAffine3::IDENTITY, |above, ancestor| match ancestor {
            Ancestor::Fixed(matrix) => above * *matrix,
            Ancestor::Moving(link) => above * link.at(time).to_affine(),
        })
    }

    /// The root's rotation from rest, in model space.
    fn turn(&self, parent: &DAffine3, rotation: DQuat) -> DQuat {
        DQuat::from_mat3(&(directions(parent) * DMat3::from_quat(rotation) * self.rest_axes.transpose()))
    }

    /// The turn about up from rest. Half a turn about a level axis leaves it undefined.
    fn twist(&self, parent: &DAffine3, rotation: DQuat) -> Option<f64> {
        let turn = self.turn(parent, rotation);
        let along_up = turn.xyz().dot(self.up);
        (along_up.hypot(turn.w) > 1e-5).then(|| 2.0 * along_up.atan2(turn.w))
    }

    fn heading(&self, parent: &DAffine3, rotation: DQuat, time: f32) -> f64 {
        let held = || self.twists[crate::first_after(&self.times, time).saturating_sub(1)];
        let twist = || self.twist(parent, rotation).unwrap_or_else(held);
        if self.centres_rotation { self.heading.at(time.into(), twist) } else { 0.0 }
    }

    /// Where a position in model space goes when its travel is taken out.
    fn centred(&self, position: DVec3) -> DVec3 {
        let height = (position - self.rest_position).dot(self.up);
        if self.centres_position { self.rest_position + self.up * height } else { position }
    }

    /// The root's local translation with its travel taken out.
    pub(super) fn centred_translation(&self, translation: DVec3, time: f32) -> DVec3 {
        let parent = self.parent_at(time);
        let local = parent.inverse().transform_point3(self.centred(parent.transform_point3(translation)));
        // An ancestor scaled to nothing has no inverse, and nothing below it travels.
        if local.is_finite() { local } else { translation }
    }

    /// The local rotation that takes the heading out of the root's, by multiplying from the left.
    pub(super) fn counter_turn(&self, rotation: DQuat, time: f32) -> DQuat {
        let parent = self.parent_at(time);
        DQuat::from_axis_angle(self.up_under(&parent), -self.heading(&parent, rotation, time))
    }

    /// The angular velocity of that rotation just before a time and just after, while the root itself stands still.
    pub(super) fn counter_spins(&self, time: f32) -> [DVec3; 2] {
        self.heading.slopes(time.into()).map(|slope| -slope * self.up_under(&self.parent_at(time)))
    }

    /// The axis in the parent's space about which the root turns as it does about up in model space.
    fn up_under(&self, parent: &DAffine3) -> DVec3 {
        let axes = directions(parent);
        // A mirror reverses the sense of a turn.
        (axes.transpose() * self.up).normalize_or(self.up) * axes.determinant().signum()
    }

    /// The rigid transform that takes the centred root to the authored one.
    fn at(&self, time: f64) -> Rigid {
        let by_shortcut = match &self.shortcut {
            Shortcut::Followed(positions, twists, less_kept) => {
                twists.at(time).map(|twist| (positions.at(time), twist * *less_kept))
            }
            Shortcut::Smoothed(positions) => {
                Some((positions.at(time), DQuat::from_axis_angle(self.up, self.heading.at(time, || 0.0))))
            }
            _ => None,
        };
        let (position, rotation) = by_shortcut.unwrap_or_else(|| self.sample(time as f32));
        Rigid { rotation, translation: position - rotation * self.centred(position) }
    }

    /// The root's position in model space and its heading, from the tracks.
    fn sample(&self, time: f32) -> (DVec3, DQuat) {
        let (parent, pose) = (self.parent_at(time), self.root.at(time));
        let position = parent.transform_point3(Vec3::from(pose.translation).as_dvec3());
        (position, DQuat::from_axis_angle(self.up, self.heading(&parent, rotation_of(&pose), time)))
    }

    /// Its translations, if it never turns and they are simple to find.
    #[inline(always)]
    pub fn straight(&self) -> Option<&Positions> {
        if let Shortcut::Straight(travel) = &self.shortcut { Some(travel) } else { None }
    }

    /// The motion from one clip time to another.
    pub fn between(&self, from: f64, to: f64) -> Rigid {
        self.at(from).inverse().then(self.at(to))
    }
}

fn rotation_of(pose: &Transform) -> DQuat {
    Quat::from_array(pose.rotation).as_dquat().normalize()
}

/// The matrix's axes without their scale.
fn directions(matrix: &DAffine3) -> DMat3 {
    let DMat3 { x_axis, y_axis, z_axis } = matrix.matrix3;
    DMat3::from_cols(x_axis.normalize_or(DVec3::X), y_axis.normalize_or(DVec3::Y), z_axis.normalize_or(DVec3::Z))
}
