//! The one object for the usual case, as a renderer sees it: through buffers that it takes only when told to.

use std::collections::BTreeMap;

use throng::playback::{Crowd, Play, Records};
use throng::wgpu_31::{CrowdSampler, Headless, JobBuilder, wgpu};
use throng::*;

use crate::device::open;
use crate::jobs::*;
use crate::support::*;

const OUTPUTS: [Output; 2] = [Output::Palette, Output::PreviousPalette];

struct Renderer {
    gpu: Headless,
    sampler: CrowdSampler,
    /// Each batch's list and outputs, as a bind group would hold them.
    bound: Vec<[wgpu::Buffer; 3]>,
    stale_frames: usize,
}

/// What is drawn for one slot: its rig, and its palette and previous palette.
type Drawn = (RigId, [Vec<Matrix3x4>; 2]);

impl Renderer {
    fn new(gpu: &Headless, crowd: &Crowd) -> Self {
        let sampler = CrowdSampler::new(gpu.device(), gpu.queue(), crowd, &OUTPUTS).unwrap();
        Self { gpu: gpu.clone(), sampler, bound: Vec::new(), stale_frames: 0 }
    }

    /// Plays a second, and reads what is drawn for each slot.
    fn frame(&mut self, crowd: &mut Crowd) -> Result<BTreeMap<usize, Drawn>> {
        crowd.advance(seconds(1.0), |_| {})?;
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        if self.sampler.record(crowd, &mut encoder)? {
            self.stale_frames += 1;
            self.bound.clear();
            for batch in self.sampler.batches() {
                let slices = [batch.list(), batch.output(OUTPUTS[0])?, batch.output(OUTPUTS[1])?];
                self.bound.push(slices.map(|slice| slice.buffer().clone()));
            }
        }
        self.gpu.queue().submit([encoder.finish()]);

        assert_eq!(self.sampler.batches().count(), self.bound.len());
        let mut drawn = BTreeMap::new();
        for (batch, [list, current, previous]) in self.sampler.batches().zip(&self.bound) {
            let list: Vec<u32> = self.gpu.read(list.slice(..))?;
            let [first_slot, _, joints, _, _, _, instances @ ..] = &list[..] else { panic!("{list:?}") };
            let pages: [Vec<Matrix3x4>; 2] = [self.gpu.read(current.slice(..))?, self.gpu.read(previous.slice(..))?];
            let own_joints = crowd.bank().rig(batch.rig()).map_or(0, Rig::joint_count);
            assert_eq!(batch.slots().len(), batch.count() as usize);
            for (slot, instance) in batch.slots().zip(instances) {
                assert_eq!(slot, (first_slot + instance) as usize);
                let own = pages.each_ref().map(|page| page[(instance * joints) as usize..][..own_joints].to_vec());
                assert!(drawn.insert(slot, (batch.rig(), own)).is_none());
            }
        }
        Ok(drawn)
    }

    /// The X of each instance's first joint, now and a frame ago.
    fn readings(&mut self, crowd: &mut Crowd) -> Vec<[f32; 2]> {
        let drawn = self.frame(crowd).unwrap().into_values();
        drawn.map(|(_, palettes)| palettes.map(|palette| palette[0][0][3])).collect()
    }
}

fn counting(clip: ClipId) -> Play {
    Play::new(clip).range(0.0..=64.0)
}

fn along(x: f32) -> Matrix3x4 {
    Transform::from_translation([x, 0.0, 0.0]).to_matrix()
}

fn with_chain(bank: &Bank, joints: usize) -> (Bank, (RigId, ClipId)) {
    let mut builder = bank.extend();
    let rig = builder.add_rig(&chain(joints).with_skin(Skin::new(0..joints)).unwrap()).unwrap();
    let clip = builder.add_clip(rig, &clip_of([moves(0, &[0.0, 64.0], &[[0.0; 3], [128.0, 0.0, 0.0]])])).unwrap();
    (builder.build().unwrap(), (rig, clip))
}

#[test]
fn every_instance_is_drawn_once_and_rightly_as_a_mixed_crowd_churns_and_grows_past_a_page() {
    let Some(_) = gpu() else { return };
    // A page of three joints then holds 192 instances.
    let (device, queue) = open(wgpu::Limits { max_storage_buffer_binding_size: 32 << 10, ..Default::default() });
    let gpu = Headless::from_device(&device, &queue).unwrap();
    let (mut crowd, mut random) = (Crowd::new(&ruler().bank, 0).unwrap(), fastrand::Rng::with_seed(5));
    let (mut renderer, mut kinds) = (Renderer::new(&gpu, &crowd), vec![(RIG, CLIP)]);
    let (mut placements, mut last) = (vec![along(0.0); 340], BTreeMap::<usize, Drawn>::new());
    for number in 0..16 {
        if number == 3 {
            let (larger, kind) = with_chain(crowd.bank(), 3);
            crowd.adopt(&larger).unwrap();
            kinds.push(kind);
        }
        for id in Vec::from_iter(crowd.instances()) {
            if random.u8(..20) == 0 {
                crowd.despawn(id).unwrap();
                last.remove(&id.slot());
            }
        }
        crowd.grow([40, 150, 150, 150, 340][number.min(4)]).unwrap();
        for _ in 0..(crowd.capacity() - crowd.len()).min(40) {
            let (rig, clip) = kinds[random.usize(..kinds.len())];
            let id = crowd.spawn(rig, counting(clip)).unwrap();
            placements[id.slot()] = along(f32::from(random.u8(..)));
            renderer.sampler.place(&crowd, id, placements[id.slot()]).unwrap();
        }
        let drawn = renderer.frame(&mut crowd).unwrap();

        let mut records = Records::new();
        let input = crowd.records(&mut records).with_placements(&placements);
        let mut expected = Poses::new(crowd.bank().slot_size(), &[Output::Palette], crowd.slot_count()).unwrap();
        cpu::Sampler::new(crowd.bank()).sample(input, &mut expected).unwrap();
        assert!(drawn.keys().copied().eq(crowd.instances().map(|id| id.slot())), "frame {number}");
        for (&slot, (rig, [current, previous])) in &drawn {
            assert_eq!(Some(*rig), input.instances()[slot].rig());
            assert_close(flat(current), flat(&expected.palette(slot)[..current.len()]), 1e-4);
            assert_eq!(previous, last.get(&slot).map_or(current, |(_, [earlier, _])| earlier), "frame {number}");
        }
        last = drawn;
    }
    assert_eq!(renderer.bound.len(), 4);
    let stale_frames = renderer.stale_frames;
    assert_eq!(renderer.frame(&mut crowd).unwrap().len(), crowd.len());
    assert!(stale_frames < 12 && renderer.stale_frames == stale_frames, "{stale_frames}");
}

#[test]
fn it_follows_placements_teleports_rollbacks_and_another_bank_and_outlives_an_error() {
    let Some(gpu) = gpu() else { return };
    let mut crowd = Crowd::new(&ruler().bank, 1).unwrap();
    let mut renderer = Renderer::new(gpu, &crowd);
    let first = crowd.spawn(RIG, counting(CLIP)).unwrap();
    assert_eq!(renderer.readings(&mut crowd), [[1.0, 1.0]]);
    renderer.sampler.placements_mut(&crowd)[0] = along(10.0);
    assert_eq!(renderer.readings(&mut crowd), [[12.0, 1.0]]);
    renderer.sampler.teleport(&crowd, first, along(100.0)).unwrap();
    assert_eq!(renderer.readings(&mut crowd), [[103.0, 103.0]]);
    assert_eq!(gpu.read::<Matrix3x4>(renderer.sampler.placements()).unwrap(), [along(100.0)]);
    assert_eq!(renderer.stale_frames, 1);

    // Each branch has a rig and a slot that the snapshot lacks.
    let snapshot = crowd.clone();
    let (larger, (rig, clip)) = with_chain(crowd.bank(), 2);
    crowd.adopt(&larger).and(crowd.grow(2)).and(crowd.spawn(rig, counting(clip))).unwrap();
    assert_eq!(renderer.readings(&mut crowd), [[104.0, 103.0], [2.0, 2.0]]);
    crowd = snapshot.clone();
    crowd.skip(seconds(1.0)).unwrap();
    assert_eq!(renderer.readings(&mut crowd), [[105.0, 104.0]]);
    let (other, (rig, clip)) = with_chain(crowd.bank(), 3);
    crowd.adopt(&other).and(crowd.grow(2)).and(crowd.spawn(rig, counting(clip))).unwrap();
    assert_eq!(renderer.readings(&mut crowd), [[106.0, 105.0], [2.0, 2.0]]);

    // No binding holds the states of so many.
    let snapshot = crowd.clone();
    crowd.grow(1_400_000).unwrap();
    assert_error(renderer.frame(&mut crowd), ErrorKind::Limit, &[]);
    assert_eq!(renderer.sampler.batches().count(), 0);
    crowd = snapshot;
    assert_eq!(renderer.readings(&mut crowd), [[107.0, 106.0], [4.0, 2.0]]);
}

#[test]
fn the_wgsl_reads_a_batchs_list() {
    let Some(gpu) = gpu() else { return };
    let rig = chain(4).with_skin(Skin::new(0..3)).unwrap().with_sockets([0, 1]).unwrap();
    let glow = number("glow", Interpolation::Step, &[0.0], &[1.0]);
    let mut crowd = Crowd::new(&Scene::new(&rig, &[clip_of([glow])], &[]).bank, 2).unwrap();
    let [first, _] = [(); 2].map(|()| crowd.spawn(RIG, CLIP).unwrap());
    crowd.despawn(first).unwrap();
    let mut sampler = CrowdSampler::new(gpu.device(), gpu.queue(), &crowd, &[Output::Properties]).unwrap();
    gpu.submit(|encoder| assert!(sampler.record(&mut crowd, encoder).unwrap()));
    let source = "@group(0) @binding(0) var<storage, read> b: ThrongBatch;
        @group(0) @binding(1) var<storage, read_write> out: array<u32, 7>;
        @compute @workgroup_size(1) fn main() {
            out = array(b.first_slot, b.nodes, b.joints, b.sockets, b.weights, b.properties, b.instances[0]);
        }";
    let (batch, out) = (sampler.batches().next().unwrap(), storage(gpu, &[9u32; 7]));
    run_shader(gpu, source, &[batch.list().buffer(), &out], 1);
    assert_eq!(gpu.read::<u32>(out.slice(..)).unwrap(), [0, 4, 3, 2, 0, 1, 1]);
    assert_error(batch.output(Output::Palette), ErrorKind::UnknownOutput, &[]);
}

#[test]
fn a_described_job_keeps_its_settings_as_it_grows_and_swapped_palettes_are_never_drawn_stale() {
    let Some(gpu) = gpu() else { return };
    let mut crowd = Crowd::new(&ruler().bank, 1).unwrap();
    let describe = |job: JobBuilder| job.output(OUTPUTS[0]).output(OUTPUTS[1]).swap_palettes().page_limit(2);
    let sampler = CrowdSampler::with_job(gpu.device(), gpu.queue(), &crowd, describe).unwrap();
    let mut renderer = Renderer { gpu: gpu.clone(), sampler, bound: Vec::new(), stale_frames: 0 };
    crowd.spawn(RIG, counting(CLIP)).unwrap();
    for time in [1.0, 2.0, 3.0] {
        assert_eq!(renderer.readings(&mut crowd), [[time, f32::max(time - 1.0, 1.0)]]);
    }
    crowd.grow(3).and(crowd.spawn(RIG, counting(CLIP))).and(crowd.spawn(RIG, counting(CLIP))).unwrap();
    assert_eq!(renderer.readings(&mut crowd), [[4.0, 3.0], [1.0, 1.0], [1.0, 1.0]]);
    assert_eq!((renderer.sampler.job().layout().page_count(), renderer.bound.len()), (2, 2));
}

#[test]
fn a_new_instance_does_not_take_the_placement_of_the_last_in_its_slot() {
    let Some(gpu) = gpu() else { return };
    let mut crowd = Crowd::new(&ruler().bank, 1).unwrap();
    let mut renderer = Renderer::new(gpu, &crowd);
    let mut id = crowd.spawn(RIG, counting(CLIP)).unwrap();
    // It is left alone, placed, or moved on from where it is.
    for (way, expected) in [1.0, 8.0, 3.0].into_iter().enumerate() {
        renderer.sampler.place(&crowd, id, along(50.0)).unwrap();
        assert!(renderer.readings(&mut crowd)[0][0] > 50.0);
        id = crowd.despawn(id).and(crowd.spawn(RIG, counting(CLIP))).unwrap();
        match way {
            1 => renderer.sampler.place(&crowd, id, along(7.0)).unwrap(),
            2 => renderer.sampler.placements_mut(&crowd)[0][0][3] += 2.0,
            _ => {}
        }
        assert_eq!(renderer.readings(&mut crowd), [[expected; 2]]);
    }
}

#[test]
fn a_stale_handle_moves_nobody() {
    let Some(gpu) = gpu() else { return };
    let mut crowd = Crowd::new(&ruler().bank, 1).unwrap();
    let mut renderer = Renderer::new(gpu, &crowd);
    let stale = crowd.spawn(RIG, counting(CLIP)).unwrap();
    crowd.despawn(stale).and(crowd.spawn(RIG, counting(CLIP))).unwrap();
    assert_error(renderer.sampler.place(&crowd, stale, along(7.0)), ErrorKind::StaleInstance, &[Place::Instance(0)]);
    assert_error(renderer.sampler.teleport(&crowd, stale, along(7.0)), ErrorKind::StaleInstance, &[Place::Instance(0)]);
    assert_eq!(renderer.readings(&mut crowd), [[1.0; 2]]);
}

#[test]
fn after_a_rollback_a_new_instance_is_at_the_origin_and_an_old_one_keeps_its_past() {
    let Some(gpu) = gpu() else { return };
    let bank = ruler().bank;
    let add_a_clip = |crowd: &mut Crowd| {
        let mut larger = bank.extend();
        larger.add_clip(RIG, &Clip::new("later")).unwrap();
        crowd.adopt(&larger.build().unwrap()).unwrap();
    };
    let mut crowd = Crowd::new(&bank, 2).unwrap();
    let mut renderer = Renderer::new(gpu, &crowd);
    crowd.spawn(RIG, counting(CLIP)).unwrap();
    renderer.readings(&mut crowd);
    let snapshot = (crowd.clone(), renderer.sampler.placements_mut(&crowd).to_vec());

    add_a_clip(&mut crowd);
    let discarded = crowd.spawn(RIG, counting(CLIP)).unwrap();
    renderer.sampler.place(&crowd, discarded, along(50.0)).unwrap();
    assert_eq!(renderer.readings(&mut crowd), [[2.0, 1.0], [51.0; 2]]);

    crowd = snapshot.0;
    renderer.sampler.placements_mut(&crowd).copy_from_slice(&snapshot.1);
    add_a_clip(&mut crowd);
    crowd.skip(seconds(1.0)).and(crowd.spawn(RIG, counting(CLIP))).unwrap();
    assert_eq!(renderer.readings(&mut crowd), [[3.0, 2.0], [1.0; 2]]);
}

#[test]
fn it_can_be_tuned_and_leaves_a_shape_that_a_new_rig_has_outgrown() {
    let Some(gpu) = gpu() else { return };
    let mut crowd = Crowd::new(&ruler().bank, 2).unwrap();
    let mut renderer = Renderer::new(gpu, &crowd);
    assert_error(renderer.sampler.tune(), ErrorKind::Empty, &[]);
    crowd.spawn(RIG, counting(CLIP)).unwrap();
    renderer.readings(&mut crowd);
    let shape = renderer.sampler.tune().unwrap();
    crowd.grow(3).unwrap();
    assert_eq!((renderer.readings(&mut crowd), renderer.sampler.job().shape()), (vec![[2.0; 2]], shape));

    let serial = |job: JobBuilder| OUTPUTS.into_iter().fold(job, JobBuilder::output).shape(wgpu_31::Shape::Serial);
    renderer.sampler = CrowdSampler::with_job(gpu.device(), gpu.queue(), &crowd, serial).unwrap();
    crowd.adopt(&with_chain(crowd.bank(), 100).0).unwrap();
    assert_eq!(renderer.readings(&mut crowd), [[3.0; 2]]);
    assert_ne!(renderer.sampler.job().shape(), wgpu_31::Shape::Serial);
}
