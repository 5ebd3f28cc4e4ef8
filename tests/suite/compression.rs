//! Compression, judged by measurements of the tests' own.

use fastrand::Rng;
use throng::glam::{Quat, Vec3};
use throng::playback::{Play, Player};
use throng::*;

use crate::support::*;

const SHELL: f32 = 0.03;

fn compress(rig: &Rig, clip: &Clip, tolerance: f32) -> Compressed {
    Compression::new(tolerance).unwrap().with_shell(SHELL).unwrap().compress(rig, clip).unwrap()
}

fn direction(random: &mut Rng) -> Vec3 {
    Vec3::from([(); 3].map(|()| random.f32() - 0.5)).normalize()
}

/// A branching rig of twelve bones under a node with this scale. They are 15 cm long whatever it is.
fn creature(random: &mut Rng, scale: Vec3) -> Rig {
    let top = Node::new("top", None, Transform::new([0.0; 3], [0.0, 0.0, 0.0, 1.0], scale.into()));
    let bone = |index: usize| {
        let offset = direction(random) * 0.15 / scale.abs().max_element();
        let rest = Transform::new(offset.into(), Quat::from_scaled_axis(direction(random)).into(), [1.0; 3]);
        Node::new(format!("bone {index}"), Some(index - random.usize(1..=index.min(2))), rest)
    };
    Rig::new([top].into_iter().chain((1..=12).map(bone))).unwrap()
}

/// Every bone sways by up to `radians`, and the first also travels. Some tracks step, and some have times of their own.
fn swaying(random: &mut Rng, rig: &Rig, keys: usize, radians: f32) -> Clip {
    let times = |rate: f32| Vec::from_iter((0..keys).map(|key| key as f32 / rate));
    let reach = 10.0 * Vec3::from(rig.nodes()[1].rest().translation).length();
    let path = times(30.0).into_iter().map(|time| [time.sin() * reach, 0.0, 0.3 * time * reach]);
    let mut tracks = vec![moves(1, &times(30.0), &Vec::from_iter(path))];
    for node in 1..rig.nodes().len() {
        let (axes, pace) = ([direction(random), direction(random)], 2.0 + 12.0 * random.f32());
        let times = times(if node % 5 == 0 { 23.0 } else { 30.0 });
        let at = |&time: &f32| {
            Quat::from_scaled_axis(radians * (axes[0] * (pace * time).sin() + axes[1] * 0.3 * time.cos()))
        };
        let values = Vec::from_iter(times.iter().map(at).flat_map(|rotation| rotation.to_array()));
        let interpolation = if node == 7 { Interpolation::Step } else { Interpolation::Linear };
        tracks.push(Track::new(Target::Rotation(node.into()), Kind::Quaternion, interpolation, times, values).unwrap());
    }
    clip_of(tracks)
}

/// For each instance, the furthest that the CPU puts random points of each shell from where the reference has them in the
/// originals.
fn errors(originals: &Scene, compressed: &Scene, input: Input, shell: f32) -> Vec<f32> {
    let (expected, actual) = (originals.expected(input), compressed.sample(input, &[Output::Model]));
    let mut random = Rng::with_seed(9);
    let reaches = |rest: &Matrix3x4| Vec3::from([0, 1, 2].map(|axis| shell / to_mat4(rest).col(axis).length()));
    let reaches = Vec::from_iter(originals.rig().rest_model().iter().map(reaches));
    let of_instance = |index: usize| {
        let mut worst = 0.0f32;
        for ((expected, actual), &reach) in expected.model(index).iter().zip(actual.model(index)).zip(&reaches) {
            for _ in 0..12 {
                let point = (direction(&mut random) * reach).extend(1.0);
                worst = worst.max(((to_mat4(expected) - to_mat4(actual)) * point).length());
            }
        }
        worst
    };
    (0..input.instances().len()).map(of_instance).collect()
}

/// What the manual gives for the error of a blend of two clips, in tolerances.
const MOST_IN_BLENDS: f32 = 4.0;

/// The worst of those over random blends of two clips, of which every other one is masked.
fn blend_error(originals: &Scene, compressed: &Scene, clips: &[Clip], count: usize, shell: f32) -> f32 {
    let mut random = Rng::with_seed(3);
    let (mut instances, mut layers) = (Vec::new(), Vec::new());
    for index in 0..count {
        let [base, other] = [(); 2].map(|()| {
            let index = random.usize(..clips.len());
            Instance::new(RIG, clip(index as u32), random.f32() * clips[index].duration())
        });
        // Rotations that are half a turn apart may blend either way round, as the manual says.
        let alone = originals.sample(&[base, other], &[Output::Local]);
        let is_opposite = |(a, b): (&Transform, &Transform)| {
            Quat::from_array(a.rotation).dot(Quat::from_array(b.rotation)).abs() < 0.01
        };
        if alone.local(0).iter().zip(alone.local(1)).any(is_opposite) {
            continue;
        }
        let layer = Layer::blend(other.clip().unwrap(), other.time(), random.f32());
        instances.push(base.with_layers(layers.len()..layers.len() + 1));
        layers.push(if index % 2 == 0 { layer } else { layer.with_mask(MASK) });
    }
    errors(originals, compressed, Input::new(&instances).with_layers(&layers), shell).into_iter().fold(0.0, f32::max)
}

#[test]
fn a_blend_of_compressed_clips_stays_within_a_few_tolerances() {
    let (rig, clips, tolerance) = (mannequin::rig(), mannequin::clips(), 1e-4);
    let small = Vec::from_iter(clips.iter().map(|clip| compress(&rig, clip, tolerance).into_clip()));
    let masks = [Mask::subtree(&rig, "chest").unwrap()];
    let (originals, compressed) = (Scene::new(&rig, &clips, &masks), Scene::new(&rig, &small, &masks));
    let error = blend_error(&originals, &compressed, &clips, 1000, SHELL) / tolerance;
    assert!((0.2..=MOST_IN_BLENDS).contains(&error), "{error} of the tolerance");
}

/// The worst of those for one clip at some times.
fn measure(rig: &Rig, original: &Clip, compressed: &Clip, times: impl Iterator<Item = f32>) -> f32 {
    let instances = Vec::from_iter(times.map(|time| Instance::new(RIG, CLIP, time)));
    let [original, compressed] = [original, compressed].map(|clip| Scene::new(rig, std::slice::from_ref(clip), &[]));
    errors(&original, &compressed, Input::new(&instances), SHELL).into_iter().fold(0.0, f32::max)
}

fn random_times(clip: &Clip) -> impl Iterator<Item = f32> {
    let mut random = Rng::with_seed(5);
    (0..1500).map(move |_| (1.1 * random.f32() - 0.05) * clip.duration())
}

#[test]
fn the_tolerance_holds_at_any_time_and_is_nearly_all_used() {
    let scales = [Vec3::ONE, Vec3::splat(0.01), Vec3::new(-1.0, 1.0, 1.0), Vec3::new(1.0, 0.4, 2.0)];
    for (seed, (scale, (keys, radians))) in
        (0..).zip(scales.into_iter().zip([(130, 0.4), (49, 1.5), (98, 3.0), (50, 1.0)]))
    {
        let mut random = Rng::with_seed(seed);
        let rig = creature(&mut random, scale);
        let clip = swaying(&mut random, &rig, keys, radians);
        for tolerance in [1e-2, 1e-4, 2e-5] {
            let compressed = compress(&rig, &clip, tolerance);
            let (reported, found) = (compressed.error(), measure(&rig, &clip, compressed.clip(), random_times(&clip)));
            assert!(found <= tolerance && reported <= tolerance, "seed {seed}: {found} and {reported} of {tolerance}");
            assert!(found > 0.5 * tolerance, "seed {seed}: only {found} of {tolerance}");
            let there = measure(&rig, &clip, compressed.clip(), [compressed.worst_time(); 30].into_iter());
            assert!(there > 0.8 * reported, "seed {seed}: {there} where {reported} was reported");
        }
    }
}

#[test]
fn a_looser_tolerance_makes_a_smaller_bank_and_the_same_input_the_same_clip() {
    let mut random = Rng::with_seed(1);
    let rig = creature(&mut random, Vec3::ONE);
    let clip = swaying(&mut random, &rig, 200, 0.5);
    let size = |clip: &Clip| Scene::new(&rig, std::slice::from_ref(clip), &[]).bank.size_in_bytes();
    let [fine, coarse] = [1e-4, 1e-2].map(|tolerance| compress(&rig, &clip, tolerance).into_clip());
    assert!(size(&coarse) < size(&fine) && size(&fine) < size(&clip) / 2, "{:?}", [&coarse, &fine, &clip].map(size));
    assert_eq!(fine, compress(&rig, &clip, 1e-4).into_clip());
    for (made, given) in fine.tracks().iter().zip(clip.tracks()) {
        assert!(made.is_compressed() && made.times() == given.times() && made.target() == given.target());
    }
}

#[test]
fn what_cannot_be_held_stays_exact() {
    let times = Vec::from_iter((0..40).map(|key| key as f32 / 30.0));
    let spin = turns(0, &times, &Vec::from_iter(times.iter().map(|time| Quat::from_rotation_y(40.0 * time))));
    let vector = |target, interpolation, values: &[f32]| {
        Track::new(target, Kind::Vec3, interpolation, [0.0, 1.0], values).unwrap()
    };
    let exact = [
        spin,
        vector(Target::Scale(1.into()), Interpolation::Linear, &[1.0, 1.0, 1.0, 2.0, 2.0, 2.0]),
        vector(Target::Translation(1.into()), Interpolation::Cubic, &[0.5; 18]),
        number("glow", Interpolation::Linear, &[0.0, 1.0], &[0.0, 1e-9]),
    ];
    let clip =
        clip_of(exact.iter().cloned().chain([turns(1, &[0.0, 1.0], &[Quat::IDENTITY, Quat::from_rotation_x(1.0)])]));
    let compressed = compress(&chain(3), &clip, 1e-3);
    assert!(compressed.clip().tracks()[..4] == exact && compressed.clip().tracks()[4].is_compressed());
    assert!(measure(&chain(3), &clip, compressed.clip(), random_times(&clip)) <= 1e-3);

    // No f32 can keep this one, and the report says so.
    let hopeless = compress(&chain(3), &clip, 1e-9);
    assert!(hopeless.clip().tracks() == clip.tracks() && hopeless.error() > 1e-9 && hopeless.error() < 1e-5);
}

#[test]
fn still_tracks_shrink_and_each_node_keeps_one_and_the_same_track_wins() {
    let at_rest =
        |node: usize| [moves(node, &[0.0, 2.0], &[[0.0, 1.0, 0.0]; 2]), turns(node, &[0.0, 2.0], &[Quat::IDENTITY; 2])];
    let overridden = moves(1, &[0.0, 1.0], &[[5.0; 3], [6.0; 3]]);
    let noisy = moves(2, &[0.0, 1.0], &[[0.5, 0.0, 0.0], [0.500001, 0.0, 0.0]]);
    let (rig, clip) = (chain(4), clip_of([overridden, noisy].into_iter().chain(at_rest(0)).chain(at_rest(1))));
    let small = compress(&rig, &clip, 1e-4).into_clip();
    assert_eq!(Vec::from_iter(small.tracks().iter().map(Track::key_count)), [1, 1, 1]);
    let mut nodes =
        Vec::from_iter(small.tracks().iter().map(|track| rig.find(track.target().node().unwrap().clone()).unwrap()));
    nodes.sort_unstable();
    assert_eq!((small.duration(), nodes), (2.0, vec![0, 1, 2]));
    assert!(measure(&rig, &clip, &small, random_times(&clip)) < 1e-6);
}

#[test]
fn events_and_root_motion_are_those_of_the_original() {
    let (rig, walk) = (mannequin::rig(), mannequin::walk().with_in_place(InPlace::Center));
    let small = compress(&rig, &walk, 1e-2).into_clip();
    assert!(small.tracks().iter().any(Track::is_compressed) && !walk.events().is_empty());
    let scene = Scene::new(&rig, &[walk.clone(), small.clone()], &[]);
    let [exact, compressed] = [clip(0), clip(1)].map(|clip| {
        let mut player = Player::new(&scene.bank, Play::new(clip)).unwrap();
        player.advance(seconds(7.3), |_| {}).unwrap();
        player.root_motion()
    });
    assert!(exact == compressed && Vec3::from(exact.translation).length() > 1.0);
    assert_eq!(small.events(), walk.events());
    assert!(measure(&rig, &walk, &small, random_times(&walk)) <= 1e-2);
}

#[test]
fn an_additive_layer_adds_nothing_at_its_first_key_and_every_back_end_agrees() {
    let (rig, wave) = (mannequin::rig(), mannequin::wave());
    let scene = Scene::new(&rig, &[mannequin::walk(), compress(&rig, &wave, 1e-2).into_clip()], &[]);
    let base = Instance::new(RIG, CLIP, 0.3);
    let alone = scene.expected(&[base]);
    for poses in scene.everywhere(base, &[Layer::additive(clip(1), 0.0, 1.0)]) {
        assert_close(flat(poses.model(0)), flat(alone.model(0)), 1e-5);
    }
    let all = scene.everywhere(base, &[Layer::additive(clip(1), 0.9, 0.7)]);
    all.iter().for_each(|poses| assert_close(flat(poses.model(0)), flat(all[0].model(0)), 1e-5));
    assert_ne!(all[0].model(0), alone.model(0));
}

#[test]
fn a_compressed_clips_bounds_hold_it_and_an_instances_bits_do_not_depend_on_its_batch() {
    let mut random = Rng::with_seed(3);
    let rig = creature(&mut random, Vec3::ONE);
    let exact = swaying(&mut random, &rig, 120, 1.5);
    let scene = Scene::new(&rig, &[compress(&rig, &exact, 1e-3).into_clip(), exact.clone()], &[]);
    let pick = |(time, number): (f32, u32)| Instance::new(RIG, clip(u32::from(number % 50 == 0)), time);
    let instances = Vec::from_iter(random_times(&exact).zip(1..300).map(pick));
    let (together, bounds) = (scene.sample(&instances, &[Output::Model]), scene.bank.clip_bounds(CLIP).unwrap());
    for (index, instance) in instances.iter().enumerate() {
        assert_eq!(scene.sample(&[*instance], &[Output::Model]).model(0), together.model(index));
        assert!(
            instance.clip() != Some(CLIP)
                || together.model(index).iter().all(|node| holds(bounds, node.map(|row| row[3])))
        );
    }
}

#[test]
fn characters_with_one_skeleton_share_their_keys_whatever_they_carry() {
    let mut random = Rng::with_seed(4);
    let bare = creature(&mut random, Vec3::ONE);
    let exact = swaying(&mut random, &bare, 400, 0.5);
    // Each has its props on another bone, which changes the order in which its nodes are walked.
    let with_props = |bone: usize| {
        let prop = |index| Node::new(format!("prop {index}"), Some(bone), Transform::IDENTITY);
        Rig::new(bare.nodes().iter().cloned().chain((0..12).map(prop))).unwrap()
    };
    for clip in [compress(&bare, &exact, 1e-4).into_clip(), exact] {
        let (mut bank, mut costs) = (Bank::builder().build().unwrap(), Vec::new());
        for rig in (1..=12).map(with_props) {
            let mut more = bank.extend();
            let id = more.add_rig(&rig).unwrap();
            let without = more.build().unwrap();
            let mut more = without.extend();
            let added = more.add_clip(id, &clip).unwrap();
            bank = more.build().unwrap();
            costs.push(bank.size_in_bytes() - without.size_in_bytes());

            let mut poses = Poses::new(bank.slot_size(), &[Output::Model], 1).unwrap();
            cpu::Sampler::new(&bank).sample(&[Instance::new(id, added, 2.345)], &mut poses).unwrap();
            let expected =
                Scene::new(&rig, std::slice::from_ref(&clip), &[]).expected(&[Instance::new(RIG, CLIP, 2.345)]);
            assert_close(flat(poses.model(0)), flat(expected.model(0)), 1e-5);
        }
        assert!(costs[0] > 20_000 && costs[1..].iter().all(|&cost| cost < 1000), "{costs:?}");
    }
}

#[test]
fn the_default_shell_follows_the_rigs_size_and_bad_input_is_named() {
    let compression = Compression::new(1e-4).unwrap();
    assert_close(&[1, 7].map(|nodes| compression.shell_for(&chain(nodes))), &[0.03, 0.1], 1e-7);
    for bad in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert_says(assert_error(Compression::new(bad), ErrorKind::OutOfRange, &[]), &["tolerance"]);
        assert_says(assert_error(compression.with_shell(bad), ErrorKind::OutOfRange, &[]), &["shell"]);
    }
    let times = Vec::from_iter((0..3000).map(|key| key as f32));
    let long = clip_of([moves(0, &times, &vec![[0.0; 3]; times.len()])]);
    assert_says(
        assert_error(compression.compress(&chain(4000), &long), ErrorKind::Limit, &[Place::Clip("test".into())]),
        &["4000 nodes", "8388608"],
    );
    assert_error(
        compression.compress(&chain(2), &clip_of([moves("fin", &[0.0], &[[0.0; 3]])])),
        ErrorKind::UnboundClip,
        &[Place::Clip("test".into())],
    );
    let camera = Node::new("camera", None, Transform::from_translation([0.0, 0.0, 300.0]));
    let filmed = Rig::new(chain(7).nodes().iter().cloned().chain([camera])).unwrap();
    assert_eq!(compression.shell_for(&filmed), compression.shell_for(&chain(7)));
    assert_eq!(compression.compress(&chain(0), &Clip::new("empty")).unwrap().error(), 0.0);
}

/// It also prints what blending does to the error.
#[test]
#[ignore = "THRONG_TEST_FOLDER names a folder of real files"]
fn the_tolerance_holds_for_every_clip_of_real_files() {
    let (mut paths, mut measured) =
        (vec![std::path::PathBuf::from(std::env::var_os("THRONG_TEST_FOLDER").unwrap())], 0);
    while let Some(path) = paths.pop() {
        paths.extend(std::fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        if !path.extension().is_some_and(|end| ["gltf", "glb", "bvh", "fbx"].iter().any(|known| end == *known)) {
            continue;
        }
        let asset = import::open(&path).unwrap();
        let (rig, clips, mut random) = (asset.rig(), asset.clips(), Rng::with_seed(2));
        let shell = Compression::new(1.0).unwrap().shell_for(rig);
        // A tenth of a millimetre, if it were a person.
        let (tolerance, mut pack) = (shell / 300.0, Pack::new());
        pack.add_rig(rig).unwrap();
        for clip in clips {
            pack.add_clip(RIG, Compression::new(tolerance).unwrap().compress(rig, clip).unwrap().clip()).unwrap();
        }
        let pack = Pack::from_bytes(&pack.to_bytes().unwrap()).unwrap();
        let masks = [(0..rig.nodes().len())
            .fold(Mask::empty(rig), |mask, node| mask.with_node(rig, node, random.bool().into()).unwrap())];
        let originals = Scene::new(rig, clips, &masks);
        let compressed = Scene::new(rig, &Vec::from_iter(pack.clips().map(|(_, clip)| clip.clone())), &masks);

        let count = if clips.is_empty() { 0 } else { 400_000 / rig.nodes().len().max(50) };
        let mut moment = || {
            let index = random.usize(..clips.len());
            Layer::blend(clip(index as u32), random.f32() * clips[index].duration(), random.f32())
        };
        let alone =
            Vec::from_iter((0..count).map(|_| moment()).map(|base| Instance::new(RIG, base.clip(), base.time())));
        let worst =
            errors(&originals, &compressed, Input::new(&alone), shell).into_iter().fold(0.0, f32::max) / tolerance;
        assert!(worst <= 1.0, "{}: {worst} of the tolerance", path.display());
        measured += clips.len();

        let blended = blend_error(&originals, &compressed, clips, count, shell) / tolerance;
        println!("{}: {worst:.2} of the tolerance alone, and {blended:.2} in blends", path.display());
        assert!(blended <= MOST_IN_BLENDS, "{}: {blended} of the tolerance in blends", path.display());
    }
    assert!(measured > 0);
}

#[test]
fn the_tolerance_holds_where_keys_hide_and_where_other_tracks_magnify_an_error() {
    let (mut random, rig, times) = (Rng::with_seed(8), chain(3), [0.0, 1.0, 2.0]);
    let keyed =
        |target, kind, interpolation, values: &[f32]| Track::new(target, kind, interpolation, times, values).unwrap();
    for round in 0..40 {
        let path = [(); 3].map(|()| direction(&mut random).to_array());
        let sway = [(); 3].map(|()| Quat::from_scaled_axis(0.01 * direction(&mut random)));
        let flips = [1.0, -1.0, 1.0].map(|w| [[0.0; 4], [0.02, 0.0, 0.0, w], [0.0; 4]]);
        let tracks = match round % 4 {
            0 => vec![moves(0, &[0.0, 0.0, 1.0], &path)],
            1 => vec![
                keyed(
                    Target::Scale(0.into()),
                    Kind::Vec3,
                    Interpolation::Linear,
                    [[0.0; 3], [1.0; 3], [0.0; 3]].as_flattened(),
                ),
                moves(1, &times, &path),
            ],
            2 => {
                vec![turns(0, &times, &sway), moves(1, &times, &[[0.0, -1.0, 0.0], [0.0, 3.0, 0.0], [0.0, -1.0, 0.0]])]
            }
            _ => vec![
                turns(0, &times, &sway),
                keyed(
                    Target::Rotation(1.into()),
                    Kind::Quaternion,
                    Interpolation::Cubic,
                    flips.as_flattened().as_flattened(),
                ),
                moves(2, &times, &path),
            ],
        };
        let clip = clip_of(tracks);
        let found = measure(&rig, &clip, compress(&rig, &clip, 1e-3).clip(), (-5..200).map(|step| step as f32 / 100.0));
        assert!(found <= 1e-3, "round {round}: {found}");
    }
}
