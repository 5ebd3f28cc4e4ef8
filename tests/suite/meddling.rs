//! Random changes to a crowd through every call that makes one, for the property tests and the soak.

use std::time::Duration;

use fastrand::Rng;
use throng::glam::Quat;
use throng::playback::*;
use throng::*;

use crate::support::*;

/// The run, with its steps at 0.8 and 0.1 of its 0.75 s, and a root that turns.
pub const LIMP: ClipId = clip(4);
pub const STEPS: [&str; 2] = ["footstep.l", "footstep.r"];
/// A mask with a weight between 0 and 1 on every node.
pub const GRADED: MaskId = MaskId::from_raw(1);

/// The mannequin, with [`LIMP`] and [`GRADED`] too.
pub fn troupe() -> Scene {
    let rig = mannequin::rig();
    let veering = turns("root", &[0.0, 0.75], &[Quat::IDENTITY, Quat::from_rotation_y(0.4)]);
    let limp = Clip::new("limp").with_tracks(mannequin::run().tracks().iter().cloned().chain([veering]));
    let limp = limp.with_events([Event::new(0.6, STEPS[0]), Event::new(0.075, STEPS[1])]).unwrap();
    let clips: Vec<_> = mannequin::clips().into_iter().chain([limp.with_in_place(InPlace::Center)]).collect();
    let grade = |mask: Mask, node: usize| mask.with_node(&rig, node, (node % 9 + 1) as f32 / 10.0).unwrap();
    let graded = (0..rig.nodes().len()).fold(Mask::empty(&rig), grade);
    Scene::new(&rig, &clips, &[Mask::subtree(&rig, "chest").unwrap(), graded])
}

pub fn pace_tree(bank: &Bank) -> BlendTree {
    BlendTree::new(bank, Blend::between("pace", WALK, RUN).synchronised()).unwrap()
}

pub fn marked_tree(bank: &Bank) -> BlendTree {
    BlendTree::new(bank, Blend::between("pace", WALK, LIMP).synchronised_by(STEPS)).unwrap()
}

/// Makes the changes, in a crowd on the bank of [`troupe`].
pub struct Meddler {
    pub random: Rng,
    /// Each has the parameter "pace".
    trees: Vec<BlendTree>,
    machine: Machine,
}

impl Meddler {
    const CHANGES: u8 = 25;

    pub fn new(bank: &Bank, seed: u64) -> Self {
        let gaits = Blend::space_1d("pace", [(0.3, WALK), (0.6, RUN), (1.0, LIMP)]).synchronised_by(STEPS);
        let standing = Blend::space_1d("pace", [(0.0, IDLE.into()), (0.3, gaits)]);
        let waving = Blend::clip(WALK).masked("pace", Blend::between("pace", WAVE, RUN), GRADED);
        let once = |clip| Play::new(clip).looping(Looping::Once);
        let ending = Blend::between("pace", once(WALK), once(RUN)).synchronised();
        let others = [standing, waving, ending].map(|root| BlendTree::new(bank, root).unwrap());
        let gaits = Blend::between("pace", WALK, LIMP).synchronised();
        let machine = Machine::new(bank, crate::replay::chart([RUN, LIMP, WAVE], MASK, gaits, STEPS[0])).unwrap();
        let trees = [pace_tree(bank), marked_tree(bank)].into_iter().chain(others);
        Self { random: Rng::with_seed(seed), trees: trees.collect(), machine }
    }

    fn play(&mut self, bank: &Bank) -> Play {
        let random = &mut self.random;
        let looping = [Looping::Repeat, Looping::Once, Looping::Once, Looping::PingPong][random.usize(..4)];
        let play = Play::new(clip(random.u32(..bank.clips().len() as u32))).speed(4.0 * random.f32() - 1.0);
        if random.bool() { play.start_at(random.f32()) } else { play }.looping(looping)
    }

    fn motion(&mut self, bank: &Bank) -> Motion {
        if self.random.bool() {
            return self.play(bank).into();
        }
        self.trees[self.random.usize(..self.trees.len())].with_parameter("pace", self.random.f32()).unwrap().into()
    }

    fn overlay(&mut self, bank: &Bank) -> Overlay {
        let play = self.play(bank);
        [Overlay::masked(play, MASK), Overlay::masked(play, GRADED), Overlay::additive(play)][self.random.usize(..3)]
    }

    fn fade(&mut self) -> Fade {
        let length = Duration::from_millis(self.random.u64(..600));
        [Fade::NONE, Fade::linear(length), Fade::smooth(length)][self.random.usize(..3)]
    }

    /// One change of any sort. Some cannot apply to what the instance is playing, and must fail for that reason.
    pub fn meddle(&mut self, crowd: &mut Crowd, id: InstanceId) {
        let (motion, overlay, fade) = (self.motion(crowd.bank()), self.overlay(crowd.bank()), self.fade());
        let (fade_out, pace) = (self.fade(), self.trees[0].parameter("pace").unwrap());
        let (value, channel) = (self.random.f32(), self.random.u8(..2));
        let spread = Spread::new(Duration::from_millis(self.random.u64(..3) * 200));
        let (result, excuse) = match self.random.u8(..Self::CHANGES) {
            0 => (crowd.set_paused(id, value < 0.3), None),
            1 => (crowd.set_speed(id, 4.0 * value - 1.0), None),
            2 => (crowd.seek(id, value), None),
            3 => (crowd.seek_phase(id, value), None),
            4 => (crowd.restart(id), None),
            5 => (crowd.set_overlay(id, channel, overlay, fade), None),
            6 => (crowd.set_overlay(id, channel, overlay.one_shot(fade_out), fade), None),
            7 => (crowd.set_overlay_weight(id, 0, value - 0.2, fade), Some(ErrorKind::UnknownOverlay)),
            8 => (crowd.remove_overlay(id, channel, fade), None),
            9 => (crowd.set_parameter(id, "pace", value), None),
            10 => (crowd.ease_parameter(id, "pace", value, fade), None),
            11 => (crowd.set_parameters(pace, &[id], &[value], fade), None),
            12 => (crowd.set_time_scale(id, if value < 0.5 { 1.0 } else { 6.0 * (value - 0.5) }), None),
            13 | 14 => (crowd.queue(id, motion, fade), Some(ErrorKind::NeverFinishes)),
            15 => (crowd.fade_in_phase(id, motion, fade), None),
            16 => (crowd.clear_parameters(id), None),
            17 | 18 => (crowd.fade_to(id, &self.machine, fade), None),
            19 | 20 => (crowd.trigger_many(&[id], ["jab", "spin"][usize::from(channel)], spread), None),
            21 => {
                (crowd.fade_many(&[id], if value < 0.5 { motion } else { (&self.machine).into() }, fade, spread), None)
            }
            _ => (crowd.fade_to(id, motion, fade), None),
        };
        if let Err(error) = result {
            assert_eq!(Some(error.kind()), excuse, "{error}");
        }
    }
}
