//! Culling on the GPU: who is drawn in which view and at which level.

use std::collections::BTreeMap;

use throng::glam::camera::rh::proj::directx::{orthographic, perspective, perspective_infinite_reverse};
use throng::glam::{Mat4, Vec3};
use throng::mesh::MeshLevel;
use throng::playback::{Crowd, InstanceId};
use throng::wgpu_31::{CrowdSampler, Headless, Views};
use throng::*;

use crate::support::*;

/// With a right angle of view, something 2 across takes this many pixels at a depth of 1.
const HEIGHT: f32 = 10_000.0;
const RIGHT_ANGLE: f32 = std::f32::consts::FRAC_PI_2;

fn camera() -> Views {
    Views::new(perspective(RIGHT_ANGLE, 1.0, 0.1, 2000.0).to_cols_array_2d(), HEIGHT)
}

fn drawable() -> Drawable {
    let ranges = |first: u32| [0, 1, 2, 3, 4].map(|level| first + 30 * level..first + 33 * level + 3);
    Drawable::new(2.0).with_mesh(ranges(0), 0).with_mesh(ranges(900), 7)
}

struct Field {
    gpu: &'static Headless,
    crowd: Crowd,
    sampler: CrowdSampler,
}

impl Field {
    fn new(gpu: &'static Headless, bank: &Bank) -> Self {
        let crowd = Crowd::new(bank, 16).unwrap();
        let describe = |job: wgpu_31::JobBuilder| job.output(Output::Palette).page_limit(5);
        let mut sampler = CrowdSampler::with_culling(gpu.device(), gpu.queue(), &crowd, describe).unwrap();
        sampler.set_drawable(RIG, &drawable()).unwrap();
        Self { gpu, crowd, sampler }
    }

    fn spawn(&mut self, position: [f32; 3]) -> InstanceId {
        let id = self.crowd.spawn(RIG, WALK).unwrap();
        self.place(id, Mat4::from_translation(position.into()));
        id
    }

    fn place(&mut self, id: InstanceId, placement: Mat4) {
        self.sampler.place(&self.crowd, id, from_mat4(placement)).unwrap();
    }

    /// The level of each view and slot that is drawn. It checks each draw's arguments, and that its instances were sampled.
    fn frame(&mut self) -> BTreeMap<(usize, usize), MeshLevel> {
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        self.sampler.record(&mut self.crowd, &mut encoder).unwrap();
        self.gpu.queue().submit([encoder.finish()]);
        let (mut drawn, placements) = (BTreeMap::new(), self.gpu.read::<Matrix3x4>(self.sampler.placements()).unwrap());
        for draw in self.sampler.draws() {
            let arguments = Vec::from_iter(draw.arguments().map(|slice| self.gpu.read::<u32>(slice).unwrap()));
            let (level, count) = (draw.level() as u32, arguments[0][1]);
            assert_eq!(
                arguments,
                [[3 * level + 3, count, 30 * level, 0, 0], [3 * level + 3, count, 900 + 30 * level, 7, 0]]
            );
            let list = self.gpu.read::<u32>(draw.list()).unwrap();
            for &instance in &list[6..][..count as usize] {
                let slot = (list[0] + instance) as usize;
                let palette = self.gpu.read::<Matrix3x4>(draw.output(Output::Palette).unwrap()).unwrap();
                let [root, place] =
                    [palette[(instance * list[2]) as usize], placements[slot]].map(|matrix| to_mat4(&matrix));
                assert!((place.inverse() * root).w_axis.truncate().length() < 1.0, "slot {slot} was not sampled");
                assert!(drawn.insert((draw.view(), slot), draw.level()).is_none());
            }
        }
        drawn
    }
}

#[test]
fn each_view_draws_whom_it_sees_at_the_level_of_their_size() {
    use MeshLevel::*;
    let Some(gpu) = gpu() else { return };
    let mut field = Field::new(gpu, &Scene::distant().bank);
    for depth in [10.0, 100.0, 200.0, 500.0, 1000.0] {
        field.spawn([0.0, 0.0, -depth]);
    }
    // Behind, aside, beyond the far plane, and with its origin outside and an arm inside.
    let [behind, ..] =
        [[0.0, 0.0, 500.0], [200.0, 0.0, -100.0], [0.0, 0.0, -2100.0], [10.1, 0.0, -10.0]].map(|at| field.spawn(at));
    let giant = field.spawn([0.0; 3]);
    field.place(giant, Mat4::from_translation(-1000.0 * Vec3::Z) * Mat4::from_scale(Vec3::splat(10.0)));
    assert_eq!(Vec::from_iter(field.frame().into_values()), [Whole; 10], "without a camera, all are drawn whole");

    let seen = [(0, Whole), (1, Near), (2, Mid), (3, Far), (4, Distant), (8, Whole), (9, Near)];
    let mut expected = BTreeMap::from_iter(seen.map(|(slot, level)| ((0, slot), level)));
    let endless = perspective_infinite_reverse(RIGHT_ANGLE, 1.0, 0.1).to_cols_array_2d();
    field.sampler.set_views(&Views::new(endless, HEIGHT)).unwrap();
    assert_eq!(field.frame().len(), expected.len() + 1);
    field.sampler.set_views(&camera()).unwrap();
    assert_eq!(field.frame(), expected);

    // A light looks down from under the caster's head.
    let down = Mat4::from_rotation_x(RIGHT_ANGLE) * Mat4::from_translation(Vec3::new(0.0, 50.0, -500.0));
    field
        .sampler
        .set_views(&camera().with_shadow((orthographic(-9.0, 9.0, -9.0, 9.0, 0.0, 9.0) * down).to_cols_array_2d()))
        .unwrap();
    expected.insert((1, behind.slot()), Far);
    assert_eq!(field.frame(), expected);
    assert_eq!(gpu.read::<u32>(field.sampler.visible_count().unwrap()).unwrap(), [8]);

    field.sampler.set_views(&camera().with_level(Mid)).unwrap();
    assert_eq!(Vec::from_iter(field.frame().into_values()), [Mid; 7]);
}

#[test]
fn a_level_does_not_flicker_at_its_boundary_and_is_never_too_coarse() {
    let Some(gpu) = gpu() else { return };
    let mut field = Field::new(gpu, &Scene::distant().bank);
    field.sampler.set_views(&camera()).unwrap();
    let (id, boundary) = (field.spawn([0.0; 3]), HEIGHT / MeshLevel::Far.pixels());
    let levels = [0.98, 1.03, 0.98, 1.15, 1.03, 1.15, 0.98, 1.03].map(|share| {
        field.place(id, Mat4::from_translation(-share * boundary * Vec3::Z));
        field.frame()[&(0, 0)] == MeshLevel::Far
    });
    assert_eq!(levels, [false, false, false, true, true, true, false, false]);
}

#[test]
fn culling_follows_growth_despawns_and_new_clips_and_leaves_other_rigs_alone() {
    let Some(gpu) = gpu() else { return };
    let mut field = Field::new(gpu, &Scene::distant().bank);
    field.sampler.set_views(&camera()).unwrap();
    let (gone, aside) = (field.spawn([0.0, 0.0, -10.0]), field.spawn([40.0, 0.0, -10.0]));
    assert_eq!(Vec::from_iter(field.frame().into_keys()), [(0, gone.slot())]);

    let mut bank = field.crowd.bank().extend();
    bank.add_clip(RIG, &clip_of([moves("root", &[0.0, 1.0], &[[0.0; 3], [-40.0, 0.0, 0.0]])])).unwrap();
    let other = bank.add_rig(&chain(2)).unwrap();
    let sway = bank.add_clip(other, &clip_of([moves(1, &[0.0, 1.0], &[[0.0; 3], [1.0; 3]])])).unwrap();
    field.crowd.adopt(&bank.build().unwrap()).unwrap();
    field.crowd.grow(18).unwrap();
    field.crowd.spawn(other, sway).unwrap();
    field.crowd.despawn(gone).unwrap();
    assert_eq!(Vec::from_iter(field.frame().into_keys()), [(0, aside.slot())], "its new clip can bring it into view");
    assert_eq!(Vec::from_iter(field.sampler.batches().map(|batch| (batch.rig(), batch.count()))), [(other, 1)]);
    assert_eq!(gpu.read::<u32>(field.sampler.visible_count().unwrap()).unwrap(), [2]);
}

#[test]
fn views_and_drawables_that_make_no_sense_are_refused() {
    let Some(gpu) = gpu() else { return };
    let Field { crowd, mut sampler, .. } = Field::new(gpu, &Scene::distant().bank);
    let too_many = (0..=Views::MAX_SHADOWS).fold(camera(), |views, _| views.with_shadow(Matrix4x4::default()));
    assert_says(sampler.set_views(&too_many).unwrap_err(), &["15 shadow views"]);
    assert_eq!(sampler.set_views(&camera().with_shadow([[f32::NAN; 4]; 4])).unwrap_err().kind(), ErrorKind::NotFinite);
    assert_says(sampler.set_drawable(RIG, &Drawable::new(1.0)).unwrap_err(), &["no meshes"]);
    let mut plain = CrowdSampler::new(gpu.device(), gpu.queue(), &crowd, &[Output::Palette]).unwrap();
    assert_says(plain.set_views(&camera()).unwrap_err(), &["with_culling"]);
}
