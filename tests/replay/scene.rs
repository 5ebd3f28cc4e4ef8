//! A bank that is made of constants alone, a crowd that uses every field of the saved format, and a digest of how one plays on.

use std::time::Duration;

use throng::playback::*;
use throng::*;

fn milliseconds(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub fn rig() -> Rig {
    Rig::new([Node::new("hips", None, Transform::IDENTITY), Node::new("arm", Some(0), Transform::IDENTITY)]).unwrap()
}

/// A walk, a limp with its steps at other phases, and a jab.
pub fn clips() -> [Clip; 3] {
    let clip = |name: &str, seconds: f32, events: &[(f32, &str)]| {
        let (target, values) = (Target::Translation("hips".into()), [0.0, 0.0, 0.0, 0.0, 0.0, seconds]);
        let track = Track::new(target, Kind::Vec3, Interpolation::Linear, [0.0, seconds], values).unwrap();
        let events = events.iter().map(|&(time, name)| Event::new(time, name));
        Clip::new(name).with_tracks([track]).with_events(events).unwrap().with_in_place(InPlace::CenterOnlyPosition)
    };
    [
        clip("walk", 1.0, &[(0.25, "left"), (0.75, "right")]),
        clip("limp", 0.7, &[(0.1, "left"), (0.3, "right")]),
        clip("jab", 0.4, &[(0.0, "swish"), (0.3, "hit")]),
    ]
}

/// Two rigs that are alike, each with those clips and a mask of its arm.
pub fn bank() -> Bank {
    let mut bank = Bank::builder();
    for _ in 0..2 {
        let id = bank.add_rig(&rig()).unwrap();
        clips().iter().for_each(|clip| _ = bank.add_clip(id, clip).unwrap());
        bank.add_mask(id, &Mask::subtree(&rig(), "arm").unwrap()).unwrap();
    }
    bank.build().unwrap()
}

/// One that uses every field. `marker` is an event of the first clip.
pub fn chart([first, second, third]: [ClipId; 3], mask: MaskId, tree: Blend, marker: &str) -> StateChart {
    StateChart::new()
        .state("stand", first)
        .state("move", tree)
        .state("spin", Play::new(second).looping(Looping::PingPongTimes(2)))
        .overlay_state(2, "rest", None)
        .overlay_state(2, "jab", Overlay::masked(third, mask).one_shot(Fade::smooth(milliseconds(90))))
        .overlay_state(2, "shake", Overlay::additive(second).weight(0.5))
        .trigger_lifetime("jab", milliseconds(700))
        .transition(
            Transition::from_any("spin").except("move").on("spin").restarting().fade(Fade::smooth(milliseconds(150))),
        )
        .transition(Transition::new("stand", "move").when("pace", Comparison::Above, 0.2).at_marker(marker).in_phase())
        .transition(Transition::new("move", "stand").when("pace", Comparison::AtMost, 0.1).at_phase(0.9..=0.1))
        .transition(Transition::new("spin", "stand").before_end(milliseconds(100)))
        .transition(Transition::new("rest", "jab").on("jab").when("fear", Comparison::Below, 1.0))
        .transition(Transition::new("jab", "rest").at_end().fade(Fade::NONE))
        .transition(Transition::new("rest", "shake").during("stand").during("move").when(
            "fear",
            Comparison::AtLeast,
            1.0,
        ))
        .transition(Transition::new("shake", "rest").when("fear", Comparison::Equal, 1.0))
}

/// `clips` and `mask` are the first rig's, in the order of [`clips`].
pub fn with_every_field(
    bank: &Bank,
    clips @ [walk, limp, jab]: [ClipId; 3],
    mask: MaskId,
    other_rig: RigId,
) -> Result<Crowd> {
    let rig = bank.clip(walk)?.rig();
    let gaits = Blend::between("pace", walk, limp).synchronised();
    let marked = BlendTree::new(bank, gaits.clone())?;
    let corners = [([0.0, 0.0], walk), ([1.0, 0.0], limp), ([0.0, 1.0], walk)];
    let layered = BlendTree::new(bank, Blend::space_2d(["pace", "turn"], corners).masked("fear", jab, mask))?;
    let even = BlendTree::new(bank, Blend::between("pace", walk, Play::new(walk).speed(2.0)).synchronised())?;
    let machine = Machine::new(bank, chart(clips, mask, gaits, "left"))?;
    let once = Play::new(jab).looping(Looping::Once);

    let mut crowd = Crowd::new(bank, 14)?;
    crowd.set_event_threshold(0.25)?;
    crowd.skip(milliseconds(5000))?;
    let ids = (0..12).map(|_| crowd.spawn(rig, &machine)).collect::<Result<Vec<_>>>()?;
    crowd.reserve(other_rig, 3)?;
    crowd.spawn(other_rig, bank.find_clip(other_rig, "limp")?)?;
    crowd.despawn(ids[10]).and(crowd.despawn(ids[11]))?;
    crowd.play(
        ids[0],
        Play::new(walk).range(0.2..=0.9).speed(-1.5).reverse_events(true).looping(Looping::RepeatTimes(9)),
    )?;
    crowd.play(ids[1], even.with_parameter("pace", 0.4)?).and(crowd.set_level(ids[1], 2))?;
    crowd.play(ids[2], &marked).and(crowd.play(ids[3], layered.with_parameter("fear", 0.6)?))?;
    crowd.play(ids[4], once).and(crowd.set_parameter(ids[5], "fear", 1.0))?;
    crowd.set_parameters("pace", &ids[6..8], &[0.5, 0.9], Fade::NONE)?;
    crowd.skip(milliseconds(450))?;

    crowd.ease_parameter(ids[2], "pace", 1.0, Fade::smooth(milliseconds(900)))?;
    crowd.ease_parameter(ids[2], "fear", 1.0, milliseconds(800)).and(crowd.set_time_scale(ids[2], 0.7))?;
    crowd.fade_to(ids[3], once, milliseconds(500))?;
    crowd.queue(ids[3], marked.with_parameter("pace", 0.3)?, milliseconds(100))?;
    crowd.set_overlay(ids[4], 0, Overlay::additive(limp), Fade::NONE)?;
    crowd.set_overlay(ids[4], 0, Overlay::masked(jab, mask).one_shot(milliseconds(50)), milliseconds(300))?;
    crowd.trigger_many(&ids[5..8], "jab", Spread::NONE)?;
    crowd.trigger_many(&ids[8..10], "spin", Spread::new(milliseconds(2000)))?;
    crowd.fade_many(&ids[..2], &machine, milliseconds(200), Spread::new(milliseconds(3000)))?;
    crowd.fade_many(&ids[7..8], once, Fade::NONE, Spread::new(milliseconds(3000)))?;
    crowd.skip(milliseconds(70))?;
    crowd.set_paused(ids[9], true)?;
    crowd.spawn(rig, &machine)?;
    Ok(crowd)
}

/// Plays a crowd for some seconds, steering everyone, and gives the names, times and weights of all that it does.
pub fn story(crowd: &mut Crowd, seconds: u32) -> String {
    let (mut story, mut records, bank) = (String::new(), Records::new(), crowd.bank().clone());
    let name = |clip: ClipId| bank.clip(clip).unwrap().name();
    for frame in 0..10 * seconds {
        let tell = |notice: Notice| {
            let Notice { instance, instant, share, overlay, is_leaving, .. } = notice;
            let what = match notice.cue {
                Cue::Event { event, .. } => event.name(),
                Cue::Entered { state, .. } => state,
                _ => "finished",
            };
            let (handle, instant, clip) = (instance.to_bits(), instant.as_nanos(), name(notice.clip));
            story += &format!("{handle} {instant} {clip} {what} {} {overlay:?} {is_leaving}\n", share.to_bits());
        };
        crowd.advance(Duration::from_nanos(99_999_937), tell).unwrap();
        let input = crowd.records(&mut records);
        for instance in input.instances() {
            let Some(clip) = instance.clip() else { continue };
            story += &format!("{} {}", name(clip), instance.time().to_bits());
            for layer in &input.layers()[instance.layers()] {
                story += &format!(" {} {} {}", name(layer.clip()), layer.time().to_bits(), layer.weight().to_bits());
            }
        }
        let ids = Vec::from_iter(crowd.instances());
        let Some(&id) = ids.get(frame as usize % ids.len().max(1)).filter(|_| frame >= 10) else { continue };
        // These fail only where a crowd's bytes were made up.
        _ = crowd.ease_parameter(id, ["pace", "turn"][frame as usize % 2], (frame % 7) as f32 / 6.0, milliseconds(400));
        _ = crowd.trigger_many(&ids[..1], ["jab", "spin", "jab"][frame as usize % 3], Spread::new(milliseconds(90)));
    }
    story
}
