//! Carrying a member's playback over to another model, or to the other form of its clips.
//!
//! The library substitutes clips and masks in a snapshot of the instance, and those go by their names. The rest pose stands
//! for a clip that the new model lacks, and an empty mask for a mask. Whatever the animator would not have got that way, such
//! as a tree that its document has changed, it is then to tell again.

use throng::playback::{self, Blend, Fade, Substitution};
use throng::{ClipId, MaskId};

use crate::animator::{Animator, Entry, OverlayChange, Place, Playback};
use crate::model::Travel;
use crate::motion::{Mask, Motion};
use crate::problem::Problem;
use crate::seat::Seat;
use crate::troupe::{Troupe, Troupes};

/// The handovers that one run of a system has needed, which the members that go the same way share.
#[derive(Default)]
pub(crate) struct Handovers(Vec<Handover>);

struct Handover {
    /// The old troupe and the new one, and the form of clips that is played there.
    route: (usize, usize, Travel),
    /// By the old ids.
    clips: Vec<ClipId>,
    masks: Vec<MaskId>,
    substitution: Substitution,
}

impl Handovers {
    /// The two seats may be one instance. Where its playback cannot be carried over, the animator starts afresh.
    pub fn carry(&mut self, troupes: &mut Troupes, old: &Seat, new: &Seat, animator: &mut Animator) {
        let is_playing = troupes.get(old.troupe).is_some_and(|troupe| animator.plays_in(&troupe.crowd, old.id));
        if is_playing && self.try_carry(troupes, old, new, animator).is_none() {
            let place = troupes.get(old.troupe).and_then(|troupe| Place::of(&troupe.crowd.read(), old.id).ok());
            animator.playback = Playback::NotStarted;
            if let Some(place) = place {
                animator.resume_at(place);
            }
        }
    }

    fn try_carry(&mut self, troupes: &mut Troupes, old: &Seat, new: &Seat, animator: &mut Animator) -> Option<()> {
        let snapshot = troupes.get(old.troupe)?.crowd.read().snapshot(old.id).ok()?;
        let handover = self.find(troupes, (old.troupe, new.troupe, new.travel))?;
        let snapshot = handover.substitution.apply(&snapshot).ok()?;
        let troupe = troupes.get_mut(new.troupe)?;
        troupe.crowd.write().restore(new.id, &snapshot).ok()?;
        animator.playback = Playback::Live(troupe.crowd.link(new.id));

        let fade = troupe.crowd.read().fade_left(new.id).ok()?.unwrap_or_default().into();
        renew_machine(troupe, new, animator.motion.as_ref(), fade);

        // A queue stops a machine. With none, one that is not running could not be started before.
        let is_running = troupe.crowd.read().machine(new.id).ok()?.is_some();
        let mut is_motion_untold =
            animator.motion.as_ref().is_some_and(Motion::is_machine) && !is_running && animator.queue.is_empty();
        let mut differs = |motion: &Motion| !motion.is_machine() && handover.differs(troupes, old, new, motion);
        for motion in animator.motion.iter().chain(animator.queue.iter().map(|(motion, _)| motion)) {
            is_motion_untold |= differs(motion);
        }
        for order in &mut animator.overlays {
            if let OverlayChange::Set(overlay) = &order.change
                && differs(&overlay.play.clone().into())
            {
                order.untold.get_or_insert(Fade::NONE);
            }
        }

        if is_motion_untold && animator.untold.entry.is_none() {
            animator.untold.entry = Some(Entry { fade, is_in_phase: true });
            animator.untold.queued = animator.queue.len();
            animator.untold.speed = true;
        }
        Some(())
    }

    fn find(&mut self, troupes: &mut Troupes, route: (usize, usize, Travel)) -> Option<&mut Handover> {
        let old_masks = troupes.get(route.0)?.crowd.masks().len();
        // A mask may have been used for the first time since.
        self.0.retain(|known| known.route != route || known.masks.len() == old_masks);
        if !self.0.iter().any(|known| known.route == route) {
            self.0.push(Handover::new(troupes, route)?);
        }
        self.0.iter_mut().find(|known| known.route == route)
    }
}

/// Moves an instance to the machine that its motion now stands for, if that is not the one that it runs.
fn renew_machine(troupe: &mut Troupe, seat: &Seat, motion: Option<&Motion>, fade: Fade) {
    let Ok(Some(running)) = troupe.crowd.read().machine(seat.id).map(|machine| machine.cloned()) else { return };
    troupe.learn_machine(&running);
    let Some(wanted) = motion.map(|motion| troupe.motion(motion, seat.travel)) else { return };
    if let Some(playback::Motion::Machine(wanted)) = troupe.check(wanted)
        && wanted.chart() != running.chart()
    {
        let replaced = troupe.crowd.write().replace_machine(seat.id, &wanted, fade);
        troupe.check(replaced);
    }
}

impl Handover {
    fn new(troupes: &mut Troupes, route @ (from, to, travel): (usize, usize, Travel)) -> Option<Self> {
        let old = troupes.get(from)?;
        let (old_model, old_masks, parameters) =
            (old.model.clone(), old.crowd.masks().clone(), old.parameters().to_vec());
        let new = troupes.get_mut(to)?;
        new.learn_parameters(parameters);

        let by_name = |clip| new.model.clips.find(&old_model.clips.names_of(clip).clip, travel);
        let clips = Vec::from_iter(old_model.bank.clips().map(|clip| by_name(clip).unwrap_or(new.model.clips.rest)));
        let mut masks = Vec::new();
        for mask in &old_masks {
            masks.push(new.mask(mask).or_else(|_| new.mask(&Mask::EMPTY)).ok()?);
        }
        let substitution = Substitution::new(new.crowd.read().bank(), clips.clone(), masks.clone());
        Some(Self { route, clips, masks, substitution })
    }

    /// Whether the new model has a better way to play a motion than the substitution gives. If it has none, that is logged.
    fn differs(&self, troupes: &mut Troupes, old: &Seat, new: &Seat, motion: &Motion) -> bool {
        let describe = |troupe: &mut Troupe, travel| -> Result<Blend, Problem> { troupe.blend(motion, travel) };
        let before = troupes.get_mut(old.troupe).and_then(|troupe| describe(troupe, old.travel).ok());
        let substituted = before.and_then(|blend| blend.with_ids(&self.clips, &self.masks).ok());
        let Some(troupe) = troupes.get_mut(new.troupe) else { return false };
        let wanted = describe(troupe, new.travel);
        troupe.check(wanted).is_some_and(|wanted| Some(wanted) != substituted)
    }
}
