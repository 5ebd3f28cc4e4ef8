//! Saved crowds and instances. `tests/replay` has the kept file.

use throng::playback::*;
use throng::*;

use crate::meddling::*;
use crate::packs::HEADER_BYTES;
use crate::replay::{self, story};
use crate::support::*;

const KEPT: &[u8] = include_bytes!("../compatibility/every-field.crowd");

pub fn sealed(body: &[u8]) -> Vec<u8> {
    [&KEPT[..12], &crc32fast::hash(body).to_le_bytes(), &(body.len() as u64).to_le_bytes(), body].concat()
}

/// What a step does, to the bit.
fn step(crowd: &mut Crowd, length: f64) -> (Vec<KeptNotice>, Vec<Instance>, Vec<Layer>, Vec<Transform>) {
    let (mut notices, mut records) = (Vec::new(), Records::new());
    crowd.advance(seconds(length), |notice| notices.push(notice.keep())).unwrap();
    let (input, motions) = (crowd.records(&mut records), crowd.instances().map(|id| crowd.root_motion(id).unwrap()));
    (notices, input.instances().into(), input.layers().into(), motions.collect())
}

#[test]
fn a_crowd_that_is_saved_at_any_moment_plays_on_to_the_bit_and_equal_crowds_give_equal_bytes() {
    let (bank, mut random) = (troupe().bank, fastrand::Rng::with_seed(1));
    let mut crowds = [(); 3].map(|()| (Crowd::new(&bank, 20).unwrap(), Meddler::new(&bank, 1)));
    let [ids, ..] =
        crowds.each_mut().map(|(crowd, _)| Vec::from_iter((0..20).map(|_| crowd.spawn(RIG, WALK).unwrap())));
    for frame in 0..1500 {
        for _ in 0..3 {
            let id = ids[random.usize(..ids.len())];
            crowds.iter_mut().for_each(|(crowd, meddler)| meddler.meddle(crowd, id));
        }
        let [(original, _), (loaded, _), (skipping, _)] = &mut crowds;
        let bytes = original.to_bytes().unwrap();
        assert!(loaded.to_bytes().unwrap() == bytes && skipping.to_bytes().unwrap() == bytes, "frame {frame}");
        *loaded = Crowd::from_bytes(&bank, &bytes).unwrap();
        let length = [0.0, 0.016, random.f64() / 10.0, random.f64()][random.usize(..4)];
        let (expected, actual) = (step(original, length), step(loaded, length));
        assert_eq!((&expected.0, &expected.1, &expected.2), (&actual.0, &actual.1, &actual.2), "frame {frame}");
        for (expected, actual) in expected.3.iter().zip(&actual.3) {
            assert_close(&actual.translation, &expected.translation, 1e-6);
        }
        skipping.skip(seconds(length) / 3).and(skipping.skip(seconds(length) - seconds(length) / 3)).unwrap();
    }
}

#[test]
fn one_instance_goes_through_bytes_into_a_crowd_with_another_clock() {
    let (bank, mut random) = (troupe().bank, fastrand::Rng::with_seed(2));
    let (mut meddler, mut reader) = (Meddler::new(&bank, 2), SnapshotReader::new(&bank));
    for _ in 0..300 {
        let [mut original, mut other] = [(); 2].map(|()| Crowd::new(&bank, 1).unwrap());
        let [id, _] = [&mut original, &mut other].map(|crowd| crowd.spawn(RIG, WALK).unwrap());
        for _ in 0..6 {
            original.skip(seconds(random.f64() / 5.0)).unwrap();
            meddler.meddle(&mut original, id);
        }
        let bytes = original.snapshot(id).unwrap().to_bytes().unwrap();
        other.skip(seconds(0.01 + 2.0 * random.f64())).and(other.restore(id, &reader.read(&bytes).unwrap())).unwrap();
        let [expected, actual] = [&mut original, &mut other].map(|crowd| {
            let start = crowd.elapsed();
            let (notices, instances, layers, _) = step(crowd, 2.0);
            (Vec::from_iter(notices.iter().map(|notice| (notice.instant - start, notice.cue))), instances, layers)
        });
        assert_eq!(actual, expected);
        assert_error(Crowd::from_bytes(&bank, &bytes), ErrorKind::WrongKind, &[]);
    }
    assert_error(SnapshotReader::new(&replay::bank()).read(KEPT), ErrorKind::WrongKind, &[]);
}

/// The kept file's bank with these clips, backwards and among other things.
fn rebuilt(clips: &[Clip], has_masks: bool) -> Bank {
    let mut bank = Bank::builder();
    let stranger = bank.add_rig(&chain(3)).unwrap();
    bank.add_clip(stranger, &Clip::new("walk")).unwrap();
    for rig in [(); 2].map(|()| bank.add_rig(&replay::rig()).unwrap()) {
        bank.add_mask(rig, &Mask::subtree(&replay::rig(), "hips").unwrap()).unwrap();
        bank.add_clip(rig, &Clip::new("new")).unwrap();
        clips.iter().rev().for_each(|clip| _ = bank.add_clip(rig, clip).unwrap());
        if has_masks {
            bank.add_mask(rig, &Mask::subtree(&replay::rig(), "arm").unwrap()).unwrap();
        }
    }
    bank.build().unwrap()
}

#[test]
fn a_reordered_and_extended_bank_loads_it_and_a_changed_clip_is_named() {
    let bank = replay::bank();
    let mut original = replay::with_every_field(&bank, [0, 1, 2].map(clip), MASK, RigId::from_raw(1)).unwrap();
    let mut loaded = Crowd::from_bytes(&rebuilt(&replay::clips(), true), KEPT).unwrap();
    assert!(loaded.to_bytes().unwrap() == KEPT, "its bytes depend on the bank's order");
    assert!(story(&mut loaded, 5) == story(&mut original, 5));
    // Free slots, reservations and the generations of vacant slots have all come along.
    for (rig, name) in [(0, "jab"), (1, "jab"), (0, "walk")] {
        let spawn = |crowd: &mut Crowd, rig| crowd.spawn(rig, crowd.bank().find_clip(rig, name).unwrap());
        assert_eq!(spawn(&mut loaded, RigId::from_raw(rig + 1)), spawn(&mut original, RigId::from_raw(rig)));
    }

    let [walk, limp, jab] = replay::clips();
    let load = |limp: &[Clip]| Crowd::from_bytes(&rebuilt(&[&[walk.clone(), jab.clone()], limp].concat(), true), KEPT);
    let at_limp = [Place::Clip("limp".into())];
    assert_error(load(&[]), ErrorKind::UnknownClip, &at_limp);
    let longer = limp.clone().with_duration(0.8).unwrap();
    assert_says(assert_error(load(&[longer]), ErrorKind::ChangedClip, &at_limp), &["0.7", "0.8"]);
    let tripping = limp.with_events([Event::new(0.2, "trip")]).unwrap();
    assert_error(load(std::slice::from_ref(&tripping)), ErrorKind::ChangedClip, &at_limp);
    let patched = rebuilt(&[walk.clone(), jab.clone(), tripping], true);
    assert!(story(&mut Crowd::from_bytes_with_new_events(&patched, KEPT).unwrap(), 2).contains("limp trip"));
    assert_error(Crowd::from_bytes(&rebuilt(&replay::clips(), false), KEPT), ErrorKind::UnknownMask, &[]);
}

#[test]
fn a_clip_that_is_gone_does_not_move_an_instance_to_another_rig_that_has_it() {
    let bank_with = |name| {
        let mut bank = Bank::builder();
        for (rig, name) in [(chain(2), name), (chain(3), "run")] {
            let rig = bank.add_rig(&rig).unwrap();
            bank.add_clip(rig, &Clip::new(name)).unwrap();
        }
        bank.build().unwrap()
    };
    let mut crowd = Crowd::new(&bank_with("run"), 1).unwrap();
    crowd.spawn(RIG, clip(0)).unwrap();
    let loaded = Crowd::from_bytes(&bank_with("sprint"), &crowd.to_bytes().unwrap());
    assert_error(loaded, ErrorKind::UnknownClip, &[Place::Clip("run".into())]);
}

#[test]
fn characters_with_one_skeleton_go_by_their_names_and_a_mask_outlasts_a_new_prop() {
    let bank_of = |names: &[&str], nodes| {
        let mut pack = Pack::new();
        for name in names {
            let mut character = Character::new(*name, chain(nodes));
            character.clips.push(Clip::new("run"));
            character.masks.push(("upper".into(), Mask::subtree(&character.rig, 1).unwrap()));
            pack.add_character(&character).unwrap();
        }
        pack.bank().unwrap()
    };
    let mut crowd = Crowd::new(&bank_of(&["knight"], 3), 1).unwrap();
    let id = crowd.spawn(RIG, clip(0)).unwrap();
    crowd.set_overlay(id, 0, Overlay::masked(clip(0), MASK), Fade::NONE).unwrap();
    let bytes = crowd.to_bytes().unwrap();
    for nodes in [3, 4] {
        assert_eq!(Crowd::from_bytes(&bank_of(&["squire", "knight"], nodes), &bytes).unwrap().clip(id), Ok(clip(1)));
    }
    assert_says(
        assert_error(Crowd::from_bytes(&bank_of(&["squire"], 3), &bytes), ErrorKind::UnknownRig, &[]),
        &["knight"],
    );
}

#[test]
fn a_delayed_fade_needs_no_room_for_the_overlays_of_the_machine_that_it_stops() {
    let bank = troupe().bank;
    let full = (0..7).fold(Blend::from(WALK), |base, layer| base.additive(&format!("layer {layer}"), WAVE));
    let chart = StateChart::new().state("idle", IDLE).overlay_state(0, "greet", Overlay::additive(WAVE));
    let mut crowd = Crowd::new(&bank, 1).unwrap();
    let id = crowd.spawn(RIG, Machine::new(&bank, chart).unwrap()).unwrap();
    crowd.fade_many(&[id], BlendTree::new(&bank, full).unwrap(), Fade::NONE, Spread::new(seconds(1.0))).unwrap();
    let mut loaded = Crowd::from_bytes(&bank, &crowd.to_bytes().unwrap()).unwrap();
    loaded.skip(seconds(1.0)).unwrap();
    assert_eq!((loaded.state(id), loaded.clip(id)), (Ok(None), Ok(WALK)));
}

#[test]
fn masks_that_are_alike_stay_apart() {
    let mut bank = replay::bank().extend();
    let twin = bank.add_mask(RIG, &Mask::subtree(&replay::rig(), "arm").unwrap()).unwrap();
    let bank = bank.build().unwrap();
    let mut crowd = Crowd::new(&bank, 1).unwrap();
    let id = crowd.spawn(RIG, clip(0)).unwrap();
    crowd.set_overlay(id, 0, Overlay::masked(clip(1), twin), Fade::NONE).unwrap();
    let mut loaded = Crowd::from_bytes(&bank, &crowd.to_bytes().unwrap()).unwrap();
    assert_eq!(step(&mut loaded, 0.1).2, step(&mut crowd, 0.1).2);
}

#[test]
fn damaged_bytes_give_an_error_and_any_that_get_past_the_checksum_can_be_played() {
    let (bank, mut random, mut accepted) = (replay::bank(), fastrand::Rng::with_seed(3), 0);
    for length in 1..KEPT.len() {
        assert_error(Crowd::from_bytes(&bank, &KEPT[..length]), ErrorKind::Damaged, &[]);
        assert!(
            Crowd::from_bytes(&bank, &sealed(&KEPT[HEADER_BYTES.min(length)..length])).is_err(),
            "sealed at {length}"
        );
    }
    let later = [&KEPT[..8], &2u32.to_le_bytes(), &KEPT[12..]].concat();
    assert_error(Crowd::from_bytes(&bank, &later), ErrorKind::Unsupported, &[]);
    for index in (HEADER_BYTES..KEPT.len()).flat_map(|index| [index; 2]) {
        let mut file = KEPT.to_vec();
        file[index] ^= [1 << random.u8(..8), random.u8(1..)][random.usize(..2)];
        assert_error(Crowd::from_bytes(&bank, &file), ErrorKind::Damaged, &[]);
        if let Ok(mut crowd) = Crowd::from_bytes(&bank, &sealed(&file[HEADER_BYTES..])) {
            Crowd::from_bytes(&bank, &crowd.to_bytes().unwrap()).unwrap();
            story(&mut crowd, 1);
            accepted += 1;
        }
    }
    assert!(accepted > 300, "{accepted}");
}

#[test]
fn a_walker_takes_under_a_hundred_bytes() {
    let bank = troupe().bank;
    let mut crowd = Crowd::new(&bank, 1000).unwrap();
    let gaits = Blend::space_1d("pace", [(0.0, WALK), (0.5, RUN), (1.0, LIMP)]).synchronised();
    let machine = Machine::new(&bank, StateChart::new().state("move", gaits)).unwrap();
    for index in 0..1000 {
        let id = crowd.spawn(RIG, &machine).unwrap();
        crowd.set_parameter(id, "pace", index as f32 / 1000.0).unwrap();
    }
    crowd.skip(seconds(3600.0)).unwrap();
    assert!(crowd.to_bytes().unwrap().len() < 100 * 1000);
}
