//! A mix in a saved crowd. `docs/saved-crowd-format.md` has the format.
//!
//! What is written says what plays and where that is, and nothing of how it is stored. Clocks are rebased and spent leaves are left
//! out, so two mixes that play alike are written alike. Reading starts the motion as any change would, and then puts each clock
//! where it was. So whatever the bytes say, the leaves are those of the tree. All else that later code counts on is checked.

use std::sync::Arc;

use smallvec::SmallVec;

use super::beat::Beat;
use super::ease::Ease;
use super::{Mix, is_outgoing_base};
use crate::bytes::{Reader, Writer, flag};
use crate::error::{Result, ensure, error};
use crate::playback::clock::tempo::Tempo;
use crate::playback::clock::{Clock, END_OF_TIME, PHASE, check_speed};
use crate::playback::contents::{Contents, Listing};
use crate::playback::fade::Ramp;
use crate::playback::instance::Owner;
use crate::playback::leaf::piece::Piece;
use crate::playback::leaf::{Leaf, Role, Stay};
use crate::playback::{BlendTree, Fade, Motion, Parameter};
use crate::sampling::validation::Catalogue;
use crate::{Instance, MaskId};

/// The flags of a leaf that is not the motion's.
const ADDS: u8 = 1;
const IS_OVERLAY: u8 = 2;
const IS_LEAVING: u8 = 4;
const IS_ONE_SHOT: u8 = 8;

/// An overlay with no weight takes no layer, but each that stays has one set aside.
const MOST_OTHER_LEAVES: usize = 2 * Instance::MAX_LAYERS;

/// Writing.
impl Mix {
    /// `unused` are the instance's values in its shard's table.
    pub fn write(
        &self,
        out: &mut Writer,
        listing: &mut Listing,
        instant: u64,
        unused: impl Iterator<Item = (Parameter, f32)>,
    ) {
        let now = self.own_time(instant);
        let others = self.leaves.iter().filter(|leaf| leaf.role != Role::Current && counts(leaf, now));
        let others = SmallVec::<[_; Instance::MAX_LAYERS]>::from_iter(others);
        let current = &self.leaves[self.current_range()];
        let since = if self.has_changing_shares(now) { self.since } else { now };

        self.tempo().write(out, instant);
        out.long(now - since);
        self.write_parameters(out, listing, unused);
        out.maybe(self.tree.as_ref().map(|tree| listing.tree(tree)));
        if self.tree.is_none() {
            write_course(out, listing, &current[0].clock);
        }
        out.floats(&[self.speed]);
        current[0].ramp.write_timing(out, now);
        let mut before = None;
        for leaf in current {
            leaf.clock.write_position(out, since, &mut before);
        }
        out.list(self.beats(), |out, beat| {
            out.number(beat.marker);
            out.long(if beat.arrival < END_OF_TIME { beat.arrival - now } else { 0 });
        });
        self.write_eases(out, listing, now);

        out.list(others, |out, leaf| {
            self.write_other_leaf(out, listing, leaf, now);
            leaf.clock.write_position(out, since, &mut before);
        });
        out.number(self.queued());
        for (action, fade) in self.extras.get().into_iter().flat_map(|extras| &extras.queue) {
            listing.write_motion(out, &action.clone().into());
            fade.write(out);
        }
    }

    /// Root motion is then summed in slices that go back as far as the last change, so positions are saved as of that.
    fn has_changing_shares(&self, now: u64) -> bool {
        self.piece().is_some() || self.leaves.iter().any(|leaf| counts(leaf, now) && now < leaf.ramp.end())
    }

    /// The instance's own values, wherever they lie, in the order of their hashes.
    fn write_parameters(
        &self,
        out: &mut Writer,
        listing: &mut Listing,
        unused: impl Iterator<Item = (Parameter, f32)>,
    ) {
        let handles = self.tree.as_ref().map_or(&[][..], |tree| &tree.handles);
        let mut values = SmallVec::<[_; 8]>::from_iter(unused.filter(|(parameter, _)| !handles.contains(parameter)));
        let given = (0..handles.len()).filter(|index| self.given >> index & 1 == 1);
        values.extend(given.map(|index| (handles[index], self.parameters[index])));
        values.sort_unstable_by_key(|(parameter, _)| parameter.0);
        out.list(values, |out, (parameter, value)| {
            out.number(listing.parameter(parameter));
            out.floats(&[value]);
        });
    }

    fn write_eases(&self, out: &mut Writer, listing: &mut Listing, now: u64) {
        let mut eases =
            SmallVec::<[_; 2]>::from_iter(self.extras.get().into_iter().flat_map(|extras| extras.eases.iter()));
        eases.sort_unstable_by_key(|ease| ease.parameter.0);
        out.list(eases, |out, ease| {
            out.number(listing.parameter(ease.parameter));
            ease.ramp.write(out, now);
        });
        out.yes_or_no(self.piece().is_some());
        if let Some(piece) = self.piece() {
            out.long(now - piece.start);
            out.long(piece.end() - now);
            out.floats(&piece.controls);
            for leaf in &self.leaves[self.current_range()] {
                out.floats(&leaf.weights);
            }
        }
    }

    /// All but its position.
    fn write_other_leaf(&self, out: &mut Writer, listing: &mut Listing, leaf: &Leaf, now: u64) {
        let one_shots = self.extras.get().into_iter().flat_map(|extras| &extras.one_shots);
        let mut fades_out = one_shots.filter(|&&(channel, _)| leaf.role == Role::Overlay(channel, Stay::Staying));
        let fade_out = fades_out.next().map(|&(_, fade)| fade);
        let kind = flag(IS_OVERLAY, leaf.channel().is_some()) | flag(IS_LEAVING, leaf.is_leaving());
        out.byte(kind | flag(ADDS, leaf.additive) | flag(IS_ONE_SHOT, fade_out.is_some()));
        out.0.extend(leaf.channel());
        if let Some(fade) = fade_out {
            fade.write(out);
        }
        out.maybe(leaf.mask.map(|mask| listing.mask(mask)));
        out.0.extend([leaf.tier, leaf.age]);
        out.maybe(leaf.group.map(usize::from));
        out.floats(&leaf.weights[..1]);
        leaf.ramp.write(out, now);
        write_course(out, listing, &leaf.clock);
    }
}

/// Whether a leaf is not spent.
fn counts(leaf: &Leaf, now: u64) -> bool {
    !leaf.is_leaving() || leaf.is_active(now)
}

fn write_course(out: &mut Writer, listing: &mut Listing, clock: &Clock) {
    out.number(listing.clip(clock.clip));
    clock.write_course(out, listing.bank);
}

/// Reading.
impl Mix {
    /// Makes it what was written at an instant. It must be new, or as the last reading left it. All of the instance's values go into the owner's table, which must have none.
    pub fn read(
        &mut self,
        reader: &mut Reader,
        contents: &Contents,
        owner: &mut Owner<'_>,
        instant: u64,
    ) -> Result<()> {
        let tempo = Tempo::read(reader, instant)?;
        let now = tempo.own_time(instant);
        let since =
            now.checked_sub(reader.long()?).ok_or_else(|| error!(Damaged, "it was changed before time began"))?;
        for _ in 0..reader.number()? {
            owner.table.set(owner.index, *reader.entry("parameter", &contents.parameters)?, reader.finite()?);
        }

        self.read_motion(reader, contents, owner, since)?;
        if tempo != Tempo::IN_STEP {
            self.extras.claim().tempo = tempo;
        }
        self.speed = reader.float()?;
        check_speed(self.speed)?;
        let (ramp, mut before) = (Ramp::read_timing(reader, 0.0, 1.0, now)?, None);
        for leaf in &mut self.leaves {
            leaf.ramp = ramp;
            leaf.clock.read_position(reader, since, &mut before)?;
        }
        self.read_beats(reader, now)?;
        self.read_eases(reader, contents, now)?;

        let count = reader.number()?;
        ensure!(count <= MOST_OTHER_LEAVES, Damaged, "it plays {count} clips besides its motion");
        for _ in 0..count {
            let mut leaf = self.read_other_leaf(reader, contents, owner, now)?;
            leaf.clock.read_position(reader, since, &mut before)?;
            self.insert(leaf);
        }
        for _ in 0..reader.number()? {
            let action = match contents.read_motion(reader)? {
                Motion::Machine(_) => return Err(error!(Damaged, "a machine is queued")),
                motion => motion.first_action(),
            };
            action.check(owner.bank, owner.rig)?;
            self.extras.claim().queue.push_back((action, Fade::read(reader)?));
        }
        self.since = since;
        self.check_is_sound(now)
    }

    /// Leaves it with the motion's leaves alone, which have yet to be given their positions.
    fn read_motion(
        &mut self,
        reader: &mut Reader,
        contents: &Contents,
        owner: &mut Owner<'_>,
        since: u64,
    ) -> Result<()> {
        match reader.maybe()? {
            Some(number) => {
                let tree = contents.trees.get(number).ok_or_else(|| error!(Damaged, "there is no tree {number}"))?;
                if self.tree.as_ref().is_some_and(|last| Arc::ptr_eq(last, &tree.compiled)) {
                    return self.keep_tree(tree, owner);
                }
                self.clear();
                self.start_tree(owner, tree, since, Ramp::constant(1.0))
            }
            None => {
                let clock = read_course(reader, contents, owner)?;
                ensure!(!clock.has(Clock::SYNCHRONISED), Damaged, "a clip is synchronised with nothing");
                self.clear();
                self.leaves.push(Leaf::alone(clock));
                Ok(())
            }
        }
    }

    /// Most instances play the same tree as the one before. Its leaves serve again, which saves a third of the time of loading.
    fn keep_tree(&mut self, tree: &BlendTree, owner: &Owner<'_>) -> Result<()> {
        let beats = self.beats().len();
        self.leaves.retain(|leaf| leaf.role == Role::Current);
        self.extras.release();
        if beats > 0 {
            self.extras.claim().beats.resize(beats, Beat::NEVER);
        }
        self.load_parameters(tree, owner);
        self.follow_shares();
        owner.bank.0.check_clip(owner.rig, self.leaves[0].clock.clip).map(drop)
    }

    fn read_beats(&mut self, reader: &mut Reader, now: u64) -> Result<()> {
        ensure!(
            reader.number()? == self.beats().len(),
            ChangedClip,
            "its tree's markers are not what they were when it was saved"
        );
        let (Some(tree), Some(extras)) = (&self.tree, self.extras.get_mut()) else { return Ok(()) };
        for (beat, group) in extras.beats.iter_mut().zip(&tree.groups) {
            let (marker, wait) = (reader.number()?, reader.long()?);
            let is_there = group.markers.as_ref().map_or(marker == 0 && wait == 0, |markers| marker < markers.count());
            ensure!(
                is_there && wait < END_OF_TIME - now,
                Damaged,
                "a group is heading for a marker that it cannot reach"
            );
            (beat.marker, beat.arrival) = (marker, if wait == 0 { END_OF_TIME } else { now + wait });
        }
        Ok(())
    }

    fn read_eases(&mut self, reader: &mut Reader, contents: &Contents, now: u64) -> Result<()> {
        for _ in 0..reader.number()? {
            let (parameter, ramp) = (*reader.entry("parameter", &contents.parameters)?, Ramp::read(reader, now)?);
            let index = self.tree.as_ref().and_then(|tree| tree.parameter_index(parameter.into()));
            self.extras.claim().eases.start(Ease { parameter, index, ramp });
        }
        let is_eased = self.extras.get().is_some_and(|extras| extras.eases.iter().any(|ease| ease.index.is_some()));
        ensure!(reader.yes_or_no()? == is_eased, Damaged, "its tree does not follow its eases");
        if is_eased {
            let (gone, left, controls) = (reader.long()?, reader.long()?, reader.vector()?);
            let is_under_way = gone <= now && (1..=END_OF_TIME).contains(&left);
            ensure!(is_under_way && controls.iter().all(is_share), Damaged, "a piece of an ease is impossible");
            self.extras.claim().eases.piece = Some(Piece { start: now - gone, duration: gone + left, controls });
            for leaf in &mut self.leaves {
                leaf.weights = reader.vector()?;
            }
        }
        Ok(())
    }

    fn read_other_leaf(
        &mut self,
        reader: &mut Reader,
        contents: &Contents,
        owner: &Owner<'_>,
        now: u64,
    ) -> Result<Leaf> {
        let flags = reader.flags(ADDS | IS_OVERLAY | IS_LEAVING | IS_ONE_SHOT)?;
        let role = match (flags & IS_OVERLAY != 0, flags & IS_LEAVING != 0) {
            (true, true) => Role::Overlay(reader.byte()?, Stay::Leaving),
            (true, false) => Role::Overlay(reader.byte()?, Stay::Staying),
            (false, true) => Role::Outgoing,
            (false, false) => return Err(error!(Damaged, "a clip is neither an overlay nor fading out")),
        };
        if let Role::Overlay(channel, Stay::Staying) = role {
            ensure!(self.overlay(channel).is_none(), Damaged, "channel {channel} has two overlays");
            if flags & IS_ONE_SHOT != 0 {
                self.extras.claim().one_shots.push((channel, Fade::read(reader)?));
            }
        }
        let mask = reader.maybe()?.map(|mask| MaskId(mask as u32).among(&contents.masks)).transpose()?;
        if let Some(mask) = mask {
            owner.bank.0.check_mask(owner.rig, mask)?;
        }
        let ([tier, age], group) = (reader.array()?, reader.maybe()?.map(|group| group as u8));
        let (weight, ramp) = (reader.float()?, Ramp::read(reader, now)?);

        let mut leaf = Leaf::alone(read_course(reader, contents, owner)?);
        (leaf.role, leaf.mask, leaf.additive) = (role, mask, flags & ADDS != 0);
        (leaf.tier, leaf.age, leaf.group) = (tier, age, group);
        (leaf.weights, leaf.ramp) = ([weight; 2], ramp);
        ensure!(role == Role::Outgoing || !leaf.is_plain(), Damaged, "an overlay neither adds nor has a mask");
        ensure!(
            !leaf.is_leaving() || (ramp.from, ramp.to) == (1.0, 0.0),
            Damaged,
            "a clip that is leaving does not fade out"
        );
        Ok(leaf)
    }

    /// Checks what holds after every change, and what playing counts on.
    fn check_is_sound(&self, now: u64) -> Result<()> {
        ensure!(self.since == now || self.has_changing_shares(now), Damaged, "its positions are of an earlier time");
        let current = self.current_range();
        let ramp = self.leaves[current.start].ramp;
        for (index, leaf) in self.leaves.iter().enumerate() {
            let shares = [leaf.weights[0], leaf.weights[1], leaf.ramp.from, leaf.ramp.to];
            ensure!(shares.iter().all(is_share), Damaged, "a clip's share is not from 0 to 1");
            let beat =
                leaf.group.filter(|_| current.contains(&index)).and_then(|group| self.beats().get(usize::from(group)));
            // A clip may have to race to a marker, but only until it is there.
            let is_racing = beat.is_some_and(|beat| {
                u128::from(leaf.clock.rate) * u128::from(beat.arrival - self.since) <= 32 * u128::from(PHASE)
            });
            ensure!(leaf.clock.has_possible_rate() || is_racing, Damaged, "a clip goes faster than any speed");
            let is_in_the_fade = Ramp { from: 0.0, to: 1.0, ..leaf.ramp } == ramp;
            ensure!(
                !is_outgoing_base(leaf) || is_in_the_fade,
                Damaged,
                "a clip fades out apart from the motion's fade"
            );
        }
        let is_whole = |weight: f32| (0.5..=1.5).contains(&weight);
        let plain = || self.leaves[current.clone()].iter().filter(|leaf| leaf.is_plain());
        let has_a_pose = [0, 1].into_iter().all(|end| is_whole(plain().map(|leaf| leaf.weights[end]).sum()));
        ensure!(
            has_a_pose && (ramp.end() <= now || is_whole(self.outgoing_base_weight())),
            Damaged,
            "its shares make no whole pose"
        );
        let layers = self.leaves.iter().filter(|leaf| leaf.is_active(now)).count();
        ensure!(layers <= Instance::MAX_LAYERS, Damaged, "it has {layers} layers");
        self.check_layers()
    }
}

fn read_course(reader: &mut Reader, contents: &Contents, owner: &Owner<'_>) -> Result<Clock> {
    let clip = *reader.entry("clip", &contents.clips)?;
    owner.bank.0.check_clip(owner.rig, clip)?;
    Clock::read_course(reader, owner.bank, clip)
}

/// Shares are products and sums of floats, which may round a little past 1.
fn is_share(share: &f32) -> bool {
    (0.0..=1.001).contains(share)
}
