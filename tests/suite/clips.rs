//! Clips, their events, and binding them to rigs.

use throng::Interpolation::Linear;
use throng::*;

use crate::support::*;

fn with_events(times: &[f32]) -> Clip {
    Clip::new("test")
        .with_events(times.iter().enumerate().map(|(index, &time)| Event::new(time, index.to_string())))
        .unwrap()
}

fn in_range(clip: &Clip, from: f32, to: f32) -> Vec<usize> {
    let mut visited = Vec::new();
    let count = clip.events_in_range(from, to, |index, event| {
        assert_eq!(event, &clip.events()[index]);
        visited.push(index);
    });
    assert_eq!(count, visited.len());
    visited
}

fn warnings(rig: &Rig, clip: &Clip) -> Vec<WarningKind> {
    let mut bank = Bank::builder();
    bank.add_rig(rig).and_then(|rig| bank.add_clip(rig, clip)).unwrap();
    bank.warnings().iter().map(Warning::kind).collect()
}

#[test]
fn duration_is_the_largest_of_zero_tracks_and_events_unless_given() {
    let track = |end: f32| number("x", Linear, &[-3.0, end], &[0.0, 1.0]);
    assert_eq!(clip_of([track(-1.0)]).duration(), 0.0);
    assert_eq!(clip_of([track(2.0), track(1.0).with_duration(2.5).unwrap()]).duration(), 2.5);
    assert_eq!(with_events(&[4.0]).with_tracks([track(2.0)]).duration(), 4.0);
    assert_eq!(with_events(&[4.0]).with_duration(1.0).unwrap().duration(), 1.0);
}

#[test]
fn duration_limits_no_track() {
    let clip = clip_of([number("x", Linear, &[0.0, 4.0], &[0.0, 4.0])]).with_duration(1.0).unwrap();
    Scene::new(&chain(1), &[clip], &[])
        .everywhere(Instance::new(RIG, CLIP, 3.0), &[])
        .iter()
        .for_each(|poses| assert_eq!(poses.properties(0), [3.0]));
}

#[test]
fn the_later_of_two_tracks_with_one_target_wins_with_a_warning() {
    let clip = clip_of([moves("n0", &[0.0], &[[1.0; 3]]).with_id("first"), moves(0, &[0.0], &[[2.0; 3]])]);
    assert_eq!((clip.tracks().len(), clip.track("first")), (2, Some(&clip.tracks()[0])));
    assert_eq!(warnings(&chain(1), &clip), [WarningKind::DuplicateTarget]);
    for poses in Scene::new(&chain(1), &[clip], &[]).everywhere(Instance::new(RIG, CLIP, 0.0), &[]) {
        assert_eq!(poses.local(0)[0].translation, [2.0; 3]);
    }
}

/// Storage for a number a track.
pub struct Numbers(pub [[f32; 4]; 64], pub usize);

impl Sink for Numbers {
    fn slot(&mut self, index: usize, _: &Track) -> Option<&mut [f32]> {
        assert_eq!(index, self.1, "tracks come in order");
        self.1 += 1;
        Some(&mut self.0[index])
    }
}

#[test]
fn sampling_visits_every_track_in_order() {
    let clip = clip_of([3.0, 1.0, 2.0].map(|end| number("x", Linear, &[0.0, 1.0], &[0.0, end])));
    let mut sink = Numbers([[0.0; 4]; 64], 0);
    clip.sample(0.5, &mut sink).unwrap();
    assert_eq!((sink.1, [0, 1, 2].map(|track| sink.0[track][0])), (3, [1.5, 0.5, 1.0]));
    assert_error(clip.sample(f32::NAN, &mut sink), ErrorKind::NotFinite, &[Place::Part("time".into())]);
}

#[test]
fn events_are_sorted_and_ties_keep_the_order_given() {
    let clip = with_events(&[1.0, 0.0, 1.0, -0.0, 0.5]).with_events([Event::new(1.0, "later")]).unwrap();
    assert_eq!(clip.events().iter().map(Event::name).collect::<Vec<_>>(), ["1", "3", "4", "0", "2", "later"]);
    assert_error(Clip::new("").with_events([Event::new(f32::NAN, "bad")]), ErrorKind::NotFinite, &[Place::Event(0)]);
}

#[test]
fn a_range_excludes_its_start_and_includes_its_end() {
    let clip = with_events(&[0.0, 0.5, 0.5, 1.0]);
    assert_eq!(in_range(&clip, 0.0, 0.5), [1, 2]);
    assert_eq!(in_range(&clip, 0.5, 1.0), [3]);
    assert_eq!(in_range(&clip, -1e-45, 0.0), [0]);
    for (from, to) in [(0.5, 0.5), (1.0, 0.0), (-0.0, 0.0), (0.0, f32::NAN)] {
        assert_eq!(in_range(&clip, from, to), [0; 0]);
    }
    assert_eq!([-1.0, 0.0, 0.5, 1.0].map(|time| clip.first_event_after(time)), [0, 1, 3, 4]);
}

#[test]
fn consecutive_ranges_fire_each_event_once() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let mut eighths = |count| (0..count).map(|_| f32::from(random.u8(..=8)) / 8.0).collect::<Vec<_>>();
        let (clip, mut cuts) = (with_events(&eighths(10)), [eighths(6), vec![-1.0, 1.0]].concat());
        cuts.sort_by(f32::total_cmp);
        assert!(cuts.windows(2).flat_map(|pair| in_range(&clip, pair[0], pair[1])).eq(0..10));
    }
}

fn two_hands() -> Rig {
    let nodes = [("body", None), ("left", Some(0)), ("hand", Some(1)), ("right", Some(0)), ("hand", Some(3))];
    Rig::new(nodes.map(|(name, parent)| Node::new(name, parent, Transform::IDENTITY))).unwrap()
}

#[test]
fn a_node_is_found_by_index_name_or_path() {
    let rig = two_hands();
    assert_eq!(["hand", "right/hand", "/body/left/hand"].map(|name| rig.find(name).unwrap()), [2, 4, 2]);
    assert!(["/left/hand", "body/hand", ""].iter().all(|&path| rig.find(path).is_err()) && rig.find(5).is_err());
}

#[test]
fn binding_warns_of_missing_nodes_ambiguous_names_and_events_past_the_duration() {
    let clip = with_events(&[2.0])
        .with_tracks(["tail", "hand"].map(|node| moves(node, &[0.0], &[[0.0; 3]])))
        .with_duration(1.0)
        .unwrap();
    assert_eq!(
        warnings(&two_hands(), &clip),
        [WarningKind::UnboundTrack, WarningKind::AmbiguousName, WarningKind::EventOutOfRange]
    );
}

#[test]
fn a_clip_of_another_rig_is_rebound_by_name_and_then_by_ancestors() {
    let nodes = [("armature", None), ("right", Some(0)), ("hand", Some(1))];
    let other = Rig::new(nodes.map(|(name, parent)| Node::new(name, parent, Transform::IDENTITY))).unwrap();
    let clip = clip_of([2, 1, 0].map(|node| moves(node, &[0.0], &[[0.0; 3]]))).rebind(&other, &two_hands());
    let nodes: Vec<_> = clip.tracks().iter().map(|track| track.target().node().unwrap().clone()).collect();
    assert_eq!(nodes, [4.into(), 3.into(), "armature".into()]);
}

#[test]
fn rebinding_gives_a_node_no_namesakes_track_and_renumbers_pointers() {
    let one_hand =
        Rig::new([Node::new("right", None, Transform::IDENTITY), Node::new("hand", Some(0), Transform::IDENTITY)])
            .unwrap();
    let tracks = [
        moves(2, &[0.0], &[[0.0; 3]]),
        moves(4, &[0.0], &[[0.0; 3]]),
        number("/nodes/3/visible", Linear, &[0.0], &[0.0]),
    ];
    let clip = clip_of(tracks).rebind(&two_hands(), &one_hand);
    assert_eq!(warnings(&one_hand, &clip), [WarningKind::UnboundTrack]);
    assert_eq!(
        [clip.tracks()[1].target(), clip.tracks()[2].target()],
        [&Target::Translation(1.into()), &Target::property("/nodes/0/visible")]
    );
}
