//! A clip's *gait*: when each foot is on the ground, and how fast that ground goes by.
//!
//! `paths` samples the feet, `contacts` finds when each is planted, and `travel` works out the root motion at which the planted
//! ones stay still.

mod contacts;
mod paths;
mod travel;

use std::ops::Range;

use self::contacts::Contacts;
use self::paths::Paths;
use crate::error::{Result, Within};
use crate::retarget::Legs;
use crate::{Clip, Event, InPlace, Rig};

const OF_A_PERSON: [&str; 2] = ["footstep.l", "footstep.r"];
const OF_A_BEAST: [&str; 4] = ["footstep.hind.l", "footstep.hind.r", "footstep.front.l", "footstep.front.r"];

/// How a person or a four-legged animal goes on its feet in one clip.
///
/// ```
/// use throng::mannequin;
///
/// let gait = mannequin::walk().gait(&mannequin::rig())?;
/// assert_eq!((gait.feet[0].event, gait.feet[0].steps.len()), ("footstep.l", 1));
/// assert!((gait.velocity[2] - 1.25).abs() < 0.03);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gait {
    /// Left and then right. An animal's hind feet come first.
    pub feet: Vec<Foot>,
    /// The mean velocity over the ground at which the planted feet do not slide, in model space and per second.
    pub velocity: [f32; 3],
}

/// One foot of a [`Gait`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Foot {
    /// The name of its footsteps' event.
    pub event: &'static str,
    /// Its ankle's node.
    pub node: usize,
    /// The seconds for which it is on the ground. In a loop, the last may go on past the end, and so into the next cycle.
    pub contacts: Vec<Range<f32>>,
    /// The times at which it lands. A foot that is down as a clip starts has not landed, unless the clip is a loop.
    pub steps: Vec<f32>,
}

/// All that is found out about one clip.
struct Study {
    legs: Legs,
    paths: Paths,
    contacts: Contacts,
}

impl Study {
    /// The clip's indices must be the rig's.
    fn new(clip: &Clip, rig: &Rig) -> Result<Self> {
        let legs = Legs::of(rig).within(|| clip.place())?;
        let paths = Paths::new(clip, rig, &legs).within(|| clip.place())?;
        Ok(Self { contacts: Contacts::find(&paths), legs, paths })
    }

    fn gait(&self) -> Gait {
        let Self { legs, paths, contacts } = self;
        let names: &[&str] = if legs.feet.len() == OF_A_PERSON.len() { &OF_A_PERSON } else { &OF_A_BEAST };
        let foot = |index: usize| {
            let spans = &contacts.spans[index];
            let is_step = |span: &&Range<usize>| span.len() < paths.frames() && (span.start > 0 || paths.is_cycle);
            Foot {
                event: names[index],
                node: legs.feet[index].node,
                contacts: spans.iter().map(|span| paths.time(span.start)..paths.time(span.end)).collect(),
                steps: spans.iter().filter(is_step).map(|span| paths.time(span.start)).collect(),
            }
        };
        let added = travel::offsets(paths, contacts).last().copied().unwrap_or_default();
        let velocity = paths.mean_velocity(0..paths.frames()) + added / paths.seconds();
        Gait { feet: (0..names.len()).map(foot).collect(), velocity: velocity.as_vec3().into() }
    }
}

impl Clip {
    /// Finds when each foot is on the ground, and how fast the clip goes over it, whether it travels or was made on the spot.
    ///
    /// # Errors
    /// If the rig is neither a person nor a four-legged animal, the clip cannot be fitted to it, or it is longer than ten
    /// minutes.
    pub fn gait(&self, rig: &Rig) -> Result<Gait> {
        Ok(Study::new(&*self.try_for_rig(rig)?, rig)?.gait())
    }

    /// The clip with an event for each [step](Foot::steps), in place of any that it had with those names.
    ///
    /// # Errors
    /// As for [`gait`](Self::gait).
    pub fn with_footsteps(&self, rig: &Rig) -> Result<Self> {
        let Gait { feet, .. } = self.gait(rig)?;
        let others = self.events().iter().filter(|event| feet.iter().all(|foot| foot.event != event.name())).cloned();
        let steps = feet.iter().flat_map(|foot| foot.steps.iter().map(|&time| Event::new(time, foot.event)));
        let mut clip = self.clone().with_duration(self.duration())?;
        clip.events = Default::default();
        clip.with_events(others.chain(steps))
    }

    /// The clip with the root motion at which its planted feet do not slide. That is added to the keys of its
    /// [root](Self::root_in), and the clip [plays in place](Self::with_in_place), so its poses look as they did.
    ///
    /// # Errors
    /// As for [`gait`](Self::gait), or if no one node carries both the hips and the feet.
    pub fn with_travel_from_feet(&self, rig: &Rig) -> Result<Self> {
        let clip = self.try_for_rig(rig)?;
        let Study { legs, paths, contacts } = Study::new(&clip, rig)?;
        let offsets = travel::offsets(&paths, &contacts);
        let moved = travel::added_to(&clip, rig, &legs, &paths, &offsets).within(|| clip.place())?;
        let mode = match clip.in_place() {
            InPlace::Center | InPlace::CenterOnlyRotation => InPlace::Center,
            _ => InPlace::CenterOnlyPosition,
        };
        moved.with_in_place(mode).with_up(legs.up.as_vec3().into())
    }

    /// How many poses of nodes finding its gait takes.
    #[cfg(feature = "import")]
    pub(crate) fn cost_of_gait(&self, rig: &Rig) -> usize {
        /// Finding the legs takes about as long as this many.
        const OF_THE_RIG: usize = 64;
        paths::frames_in(self.duration()).saturating_add(OF_THE_RIG).saturating_mul(rig.nodes().len())
    }
}
