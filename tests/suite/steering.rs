//! Parameters that are eased, and calls for many instances at once.

use throng::playback::*;
use throng::*;

use crate::crowd::{layers, one, pass};
use crate::meddling::*;
use crate::support::*;

/// More than two of the crowd's shards, and not a whole number of anything.
const MANY: usize = 9001;

fn army(bank: &Bank) -> (Crowd, Vec<InstanceId>) {
    let (mut crowd, trees) = (Crowd::new(bank, MANY + 50).unwrap(), [pace_tree(bank), marked_tree(bank)]);
    let ids: Vec<_> = (0..MANY).map(|index| crowd.spawn(RIG, &trees[index % 7 / 6]).unwrap()).collect();
    ids.iter().for_each(|&id| crowd.seek_phase(id, (id.slot() % 100) as f32 / 100.0).unwrap());
    (crowd, ids)
}

fn records(crowd: &Crowd) -> Records {
    let mut records = Records::new();
    crowd.records(&mut records);
    records
}

/// Each plain clip's share of the first instance's pose, by its id.
fn shares(crowd: &Crowd) -> [f32; 5] {
    let mut shares = [0.0; 5];
    for layer in layers(crowd) {
        shares = shares.map(|share| share * (1.0 - layer.weight()));
        shares[layer.clip().raw() as usize] += layer.weight();
    }
    shares
}

#[test]
fn an_ease_follows_its_curve_and_gives_the_shares_that_setting_the_parameter_would() {
    let bank = troupe().bank;
    let line = Blend::space_1d("x", [(0.0, IDLE), (0.2, WALK), (0.5, RUN), (0.9, LIMP)]).synchronised();
    let plane =
        Blend::space_2d(["x", "y"], [([0.0, -1.0], IDLE), ([0.3, 1.0], WALK), ([0.7, -1.0], RUN), ([1.0, 1.0], LIMP)]);
    let nested = Blend::between("x", Blend::between("x", IDLE, WALK), Blend::between("x", RUN, WAVE));
    for tree in [line, plane, nested].map(|root| BlendTree::new(&bank, root).unwrap()) {
        let curves: [fn(f32) -> f32; 2] = [|f| f, |f| f * f * (3.0 - 2.0 * f)];
        for (fade, curve) in [Fade::linear(seconds(1.0)), Fade::smooth(seconds(1.0))].into_iter().zip(curves) {
            let [(mut eased, id), (mut set, _)] = [(); 2].map(|()| one(&tree, &bank));
            eased.ease_parameter(id, "x", 1.0, fade).unwrap();
            for step in 1..=140u8 {
                pass(&mut eased, 1.0 / 128.0);
                let value = curve((f32::from(step) / 128.0).min(1.0));
                set.set_parameter(id, "x", value).unwrap();
                assert_close(&[eased.parameter(id, "x").unwrap()], &[value], 1e-6);
                assert_close(&shares(&eased), &shares(&set), if step < 128 { 1.0 / 256.0 } else { 0.0 });
            }
        }
    }
}

#[test]
fn a_new_ease_starts_where_the_last_had_got_to_and_setting_the_parameter_ends_it() {
    let bank = troupe().bank;
    let (mut crowd, id) = one(pace_tree(&bank), &bank);
    let go = |crowd: &mut Crowd, value, fade| {
        crowd.ease_parameter(id, "pace", value, seconds(fade)).unwrap();
        pass(crowd, 0.5);
        crowd.parameter(id, "pace").unwrap()
    };
    assert_eq!([go(&mut crowd, 1.0, 1.0), go(&mut crowd, 0.0, 2.0), go(&mut crowd, 0.9, 0.0)], [0.5, 0.375, 0.9]);
    assert_says(
        assert_error(
            crowd.ease_parameter(id, "pace", f32::NAN, seconds(1.0)),
            ErrorKind::NotFinite,
            &[Place::Parameter("pace".into())],
        ),
        &["NaN"],
    );
}

#[test]
fn an_eased_gait_covers_the_ground_and_the_steps_that_one_steered_every_millisecond_does() {
    let bank = troupe().bank;
    let [(mut eased, id), (mut set, _)] = [(); 2].map(|()| one(pace_tree(&bank), &bank));
    eased.ease_parameter(id, "pace", 1.0, seconds(2.0)).unwrap();
    pass(&mut eased, 2.0);
    let mut distance = 0.0;
    for millisecond in 0..2000u16 {
        set.set_parameter(id, "pace", (f32::from(millisecond) + 0.5) / 2000.0).unwrap();
        pass(&mut set, 0.001);
        distance += set.root_motion(id).unwrap().translation[2];
    }
    assert_close(&[eased.phase(id).unwrap()], &[set.phase(id).unwrap()], 0.005);
    assert_close(&[eased.root_motion(id).unwrap().translation[2] / distance], &[1.0], 0.01);
}

#[test]
fn setting_many_parameters_is_setting_each_in_turn_on_any_number_of_threads() {
    let (bank, mut random) = (troupe().bank, fastrand::Rng::with_seed(5));
    let (mut single, ids) = army(&bank);
    let (mut bulk, mut parallel, pace) = (single.clone(), single.clone(), pace_tree(&bank).parameter("pace").unwrap());
    for fade in [0.0, 0.3, 0.0, 0.0, 0.1].map(seconds) {
        // Some instances come more than once, and the last value must count.
        let (chosen, values): (Vec<_>, Vec<_>) = (0..3000).map(|_| (ids[random.usize(..MANY)], random.f32())).unzip();
        chosen.iter().zip(&values).for_each(|(&id, &value)| single.ease_parameter(id, "pace", value, fade).unwrap());
        bulk.set_parameters(pace, &chosen, &values, fade).unwrap();
        parallel.set_parameters_parallel(pace, &chosen, &values, fade).unwrap();
        let [single, bulk, parallel] = [&mut single, &mut bulk, &mut parallel].map(|crowd| {
            let (mut motions, mut notices) = (vec![Transform::IDENTITY; MANY], Vec::new());
            crowd.root_motions(0, &mut motions).unwrap();
            crowd.advance(seconds(0.15), |notice| notices.push(notice.keep())).unwrap();
            (motions, notices, records(crowd))
        });
        assert!(single == bulk && single == parallel);
    }
}

/// An additive clip at no weight changes nothing, but keeps the tree from being played as one phase.
#[test]
fn a_tree_in_lockstep_plays_as_it_would_with_a_clock_for_each_clip() {
    let mut builder = troupe().bank.extend();
    let beats = [0.0, 0.3, 0.3, 0.9].map(|time| Event::new(time, "beat"));
    let drum = builder.add_clip(RIG, &Clip::new("drum").with_events(beats).unwrap()).unwrap();
    let veering = turns("root", &[0.0, 0.75], &[glam::Quat::IDENTITY, glam::Quat::from_rotation_y(0.4)]);
    let veering = clip_of(mannequin::run().tracks().iter().cloned().chain([veering])).with_in_place(InPlace::Center);
    let veering = builder.add_clip(RIG, &veering).unwrap();
    let (bank, mut random) = (builder.build().unwrap(), fastrand::Rng::with_seed(7));
    // No shared event lies at different phases, which would give the group markers.
    let part_of_run = Play::new(RUN).range(0.2..=0.5).speed(2.0);
    let like = [WALK.into(), part_of_run, Play::new(RUN).speed(2.0), veering.into()];
    let unlike = [WALK.into(), Play::new(RUN).range(0.09375..=0.46875), drum.into(), veering.into()];
    for plays in [&like[..3], &like, &unlike[..3], &unlike] {
        let gaits = Blend::space_1d("pace", [0.5, 0.0, 1.0, 0.7].into_iter().zip(plays.to_vec())).synchronised();
        let roots = [gaits.clone(), gaits.additive("never", WAVE)];
        let mut crowds = roots.map(|root| one(BlendTree::new(&bank, root).unwrap(), &bank));
        for _ in 0..2000 {
            let (change, value, step) = (random.u8(..12), 1.2 * random.f32() - 0.1, 2.0 * random.f64().powi(6));
            let [(own, motion), (other, other_motion)] = crowds.each_mut().map(|(crowd, id)| {
                let (id, mut notices) = (*id, Vec::new());
                crowd.advance(seconds(step), |notice| notices.push(notice.keep())).unwrap();
                match change {
                    0 => crowd.restart(id),
                    1 => crowd.seek_phase(id, value),
                    2 => crowd.set_speed(id, (4.0 * value).round() - 1.0),
                    3 => crowd.ease_parameter(id, "pace", value, seconds(0.1)),
                    4 => crowd.set_parameter(id, "pace", 0.2).and(crowd.set_parameter(id, "pace", value)),
                    5 => crowd.set_parameter(id, "pace", value).and(crowd.set_paused(id, value > 1.0)),
                    6..9 => crowd.set_parameter(id, "pace", value),
                    _ => Ok(()),
                }
                .unwrap();
                let state = (notices, layers(crowd), crowd.clip(id).unwrap(), crowd.phase(id).unwrap());
                (state, crowd.root_motion(id).unwrap().to_matrix())
            });
            assert_eq!(own, other);
            assert_close(flat(&[motion]), flat(&[other_motion]), 1e-5);
        }
    }
}

#[test]
fn advancing_on_threads_and_more_events_than_a_usual_frame_has_change_no_notice() {
    let bank = troupe().bank;
    let (mut serial, ids) = army(&bank);
    ids.iter().step_by(50).for_each(|&id| serial.set_speed(id, 300.0).unwrap());
    let (mut parallel, mut finely) = (serial.clone(), serial.clone());
    let [mut heard, mut on_threads, mut in_small_steps] = [(); 3].map(|()| Vec::new());
    serial.advance(seconds(0.5), |notice| heard.push(notice.keep())).unwrap();
    parallel.advance_parallel(seconds(0.5), |notice| on_threads.push(notice.keep())).unwrap();
    (0..500).for_each(|_| finely.advance(seconds(0.001), |notice| in_small_steps.push(notice.keep())).unwrap());
    assert!(heard.len() > 5 * MANY && heard.is_sorted_by_key(|notice| (notice.instant, notice.instance.slot())));
    assert!(heard == on_threads && heard == in_small_steps && records(&serial) == records(&parallel));
}

#[test]
fn every_call_takes_a_parameter_by_name_or_by_handle() {
    fn steer<'a>(bank: &Bank, pace: impl Into<ParameterKey<'a>> + Copy) -> Vec<f32> {
        let (mut crowd, id) = one(pace_tree(bank).with_parameter(pace, 0.125).unwrap(), bank);
        assert!(crowd.has_parameter(id, pace));
        let mut values = vec![crowd.parameter(id, pace).unwrap()];
        crowd.set_parameter(id, pace, 0.25).unwrap();
        values.push(crowd.parameter(id, pace).unwrap());
        crowd.ease_parameter(id, pace, 0.75, seconds(1.0)).unwrap();
        pass(&mut crowd, 0.5);
        values.push(crowd.parameter(id, pace).unwrap());
        crowd.set_parameters(pace, &[id], &[0.625], Fade::NONE).unwrap();
        values.push(crowd.parameter(id, pace).unwrap());
        // Enough changes to go on threads.
        crowd.set_parameters_parallel(pace, &[id; 600], &[1.0; 600], Fade::NONE).unwrap();
        values.push(crowd.parameter(id, pace).unwrap());
        values
    }
    let bank = troupe().bank;
    let (owned, handle) = (String::from("pace"), pace_tree(&bank).parameter("pace").unwrap());
    for values in [steer(&bank, "pace"), steer(&bank, &owned), steer(&bank, handle)] {
        assert_eq!(values, [0.125, 0.25, 0.5, 0.625, 1.0]);
    }
}

#[test]
fn an_error_names_a_parameter_that_was_given_by_name() {
    fn refusals<'a>(bank: &Bank, parameter: impl Into<ParameterKey<'a>> + Copy) -> [Result<()>; 6] {
        let (mut crowd, id) = one(pace_tree(bank), bank);
        assert!(!crowd.has_parameter(id, parameter));
        [
            pace_tree(bank).with_parameter(parameter, 0.0).map(drop),
            crowd.parameter(id, parameter).map(drop),
            crowd.set_parameter(id, parameter, 0.0),
            crowd.ease_parameter(id, parameter, 0.0, seconds(1.0)),
            crowd.set_parameters(parameter, &[id], &[0.0], Fade::NONE),
            crowd.set_parameters_parallel(parameter, &[id; 600], &[0.0; 600], Fade::NONE),
        ]
    }
    let bank = troupe().bank;
    for result in refusals(&bank, "lean") {
        assert_error(result, ErrorKind::UnknownParameter, &[Place::Parameter("lean".into())]);
    }
    let other = BlendTree::new(&bank, Blend::between("lean", WALK, RUN)).unwrap();
    let [of_tree, of_crowd @ ..] = refusals(&bank, other.parameter("lean").unwrap());
    assert_error(of_tree, ErrorKind::UnknownParameter, &[]);
    assert!(of_crowd.iter().all(Result::is_ok));
    // The name is now known too, though no crowd has been given that tree.
    let [_, of_crowd @ ..] = refusals(&bank, "lean");
    assert!(of_crowd.iter().all(Result::is_ok));
}

#[test]
fn one_bad_change_among_many_is_named_and_none_is_made() {
    let bank = troupe().bank;
    let ((mut crowd, ids), pace) = (army(&bank), pace_tree(&bank).parameter("pace").unwrap());
    let other = BlendTree::new(&bank, Blend::between("lean", WALK, RUN)).unwrap();
    crowd.despawn(ids[8000]).and(crowd.play(ids[1], WALK)).and(crowd.play(ids[2], &other)).unwrap();
    pass(&mut crowd, 0.1);
    let (before, mut values) = ((records(&crowd), crowd.root_motion(ids[0]).unwrap()), vec![0.5; 5001]);
    for call in [Crowd::set_parameters, Crowd::set_parameters_parallel] {
        let chosen = [&ids[..5000], &[ids[8000]]].concat();
        let places = [Place::Item { what: "change", index: 5000 }, Place::Instance(8000)];
        let refusal = call(&mut crowd, pace, &chosen, &values, Fade::NONE);
        assert_says(assert_error(refusal, ErrorKind::StaleInstance, &places), &["stale"]);
        assert_says(
            assert_error(call(&mut crowd, pace, &ids[..600], &values, Fade::NONE), ErrorKind::CountMismatch, &[]),
            &["5001 values for 600"],
        );
    }
    values[4999] = f32::INFINITY;
    assert_says(
        assert_error(
            crowd.set_parameters(pace, &ids[..5001], &values, Fade::NONE),
            ErrorKind::NotFinite,
            &[Place::Item { what: "change", index: 4999 }],
        ),
        &["inf"],
    );
    assert_error(
        one(WALK, &bank).0.set_parameters(pace, &ids[5000..5001], &[0.0], Fade::NONE),
        ErrorKind::StaleInstance,
        &[],
    );
    assert_says(
        assert_error(other.parameter("pace"), ErrorKind::UnknownParameter, &[Place::Parameter("pace".into())]),
        &["\"lean\""],
    );
    assert!((records(&crowd), crowd.root_motion(ids[0]).unwrap()) == before);
    assert_eq!([ids[1], ids[2]].map(|id| crowd.parameter(id, pace).unwrap()), [0.0; 2]);
}

#[test]
fn bulk_root_motion_is_each_instances_own_over_any_range_of_slots() {
    let bank = troupe().bank;
    let ((mut crowd, ids), mut meddler) = (army(&bank), Meddler::new(&bank, 3));
    for _ in 0..3 {
        crowd.advance(seconds(0.3), |_| {}).unwrap();
        ids.iter().step_by(3).for_each(|&id| meddler.meddle(&mut crowd, id));
    }
    crowd.despawn(ids[4096]).unwrap();
    let start = Transform::new([1.0, 2.0, 3.0], glam::Quat::from_rotation_y(0.7).into(), [2.0; 3]).to_matrix();
    for slots in [0..crowd.capacity(), 4090..4100, 33..8200, MANY + 10..MANY + 20, 7..7] {
        let mut motions = vec![Transform::from_translation([9.0; 3]); slots.len()];
        let [mut placements, mut parallel] = [(); 2].map(|()| vec![start; slots.len()]);
        crowd.root_motions(slots.start, &mut motions).unwrap();
        crowd.apply_root_motion(slots.start, &mut placements).unwrap();
        crowd.apply_root_motion_parallel(slots.start, &mut parallel).unwrap();
        assert!(placements == parallel);
        for ((slot, motion), placement) in slots.zip(motions).zip(placements) {
            let own = ids.get(slot).and_then(|&id| crowd.root_motion(id).ok()).unwrap_or(Transform::IDENTITY);
            assert_eq!(motion, own);
            assert_close(flat(&[placement]), flat(&[from_mat4(to_mat4(&start) * own.to_mat4())]), 1e-5);
        }
    }
    assert_says(
        assert_error(crowd.root_motions(MANY + 49, &mut [Transform::IDENTITY; 2]), ErrorKind::OutOfRange, &[]),
        &["2 slots from 9050", "9051"],
    );
    assert_error(crowd.apply_root_motion(usize::MAX, &mut [start]), ErrorKind::OutOfRange, &[]);
}

#[test]
fn chosen_instances_records_give_the_nodes_that_single_queries_do() {
    let bank = troupe().bank;
    let ((mut crowd, ids), mut meddler) = (army(&bank), Meddler::new(&bank, 3));
    let chosen: Vec<_> = ids.iter().rev().step_by(90).copied().collect();
    chosen.iter().for_each(|&id| meddler.meddle(&mut crowd, id));
    pass(&mut crowd, 0.1);
    let (mut records, mut hands) = (Records::new(), vec![Matrix3x4::default(); chosen.len()]);
    let hand = mannequin::rig().find("hand.r").unwrap();
    cpu::Sampler::new(&bank)
        .node_transforms(crowd.records_of(&chosen, &mut records).unwrap(), &[hand], &mut hands)
        .unwrap();
    let expected: Vec<_> = chosen.iter().map(|&id| crowd.node_transform(id, hand).unwrap()).collect();
    assert_close(flat(&hands), flat(&expected), 3e-6);
    crowd.despawn(chosen[5]).unwrap();
    assert_error(crowd.records_of(&chosen, &mut records), ErrorKind::StaleInstance, &[]);
}

#[test]
fn through_an_ease_the_heaviest_clip_leads_and_starts_what_is_queued() {
    let bank = troupe().bank;
    let gaits = BlendTree::new(&bank, Blend::between("x", RUN, LIMP).synchronised()).unwrap();
    let (mut crowd, id) = one(&gaits, &bank);
    crowd.ease_parameter(id, "x", 1.0, seconds(4.0)).unwrap();
    let mut heard = Vec::new();
    crowd.advance(seconds(4.0), |notice| heard.push((notice.instant > seconds(2.0), notice.clip))).unwrap();
    assert!(heard.len() > 8 && heard.iter().all(|&(is_late, clip)| clip == if is_late { LIMP } else { RUN }));

    // The leader of a group that is left at the very start of an ease is still heard as it fades.
    crowd.ease_parameter(id, "x", 0.0, seconds(0.4)).unwrap();
    crowd.fade_to(id, IDLE, seconds(3.0)).unwrap();
    heard.clear();
    crowd.advance(seconds(3.0), |notice| heard.push((notice.is_leaving, notice.clip))).unwrap();
    assert!(heard.len() > 4 && heard.iter().all(|&notice| notice == (true, LIMP)), "{heard:?}");

    let ending = BlendTree::new(&bank, Blend::between("x", WALK, Play::new(RUN).looping(Looping::Once))).unwrap();
    let (mut crowd, id) = one(ending, &bank);
    crowd.queue(id, IDLE, Fade::NONE).unwrap();
    crowd.ease_parameter(id, "x", 1.0, seconds(10.0)).unwrap();
    let clips = [4.99, 0.02].map(|step| crowd.skip(seconds(step)).and(crowd.clip(id)).unwrap());
    assert_eq!(clips, [WALK, IDLE]);
}

#[test]
fn a_short_ease_makes_no_jump_at_the_end_of_a_long_one() {
    let bank = troupe().bank;
    let root = Blend::space_1d("x", [(0.0, IDLE), (1.0, WALK), (2.0, RUN)]).additive("slow", WAVE);
    let tree = BlendTree::new(&bank, root).unwrap();
    let (mut crowd, id) = one(&tree, &bank);
    crowd.ease_parameter(id, "slow", 1.0, seconds(600.0)).unwrap();
    crowd.skip(seconds(599.86)).unwrap();
    let before = layers(&crowd);
    crowd.ease_parameter(id, "x", 2.0, seconds(0.2)).unwrap();
    assert!(layers(&crowd).iter().map(Layer::clip).eq(before.iter().map(Layer::clip)));

    let x = tree.parameter("x").unwrap();
    assert!(crowd.has_parameter(id, x));
    crowd.play(id, IDLE).unwrap();
    assert!(!crowd.has_parameter(id, x));
}
