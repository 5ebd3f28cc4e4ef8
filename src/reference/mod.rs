//! The back end that the others are judged by: plain scalar f64 over the clips as they were authored.
//!
//! It shares no storage or interpolation code with them, and it is slow.

mod compact;
mod formulas;
pub(crate) mod goals;
mod layers;

use glam::{DMat4, DQuat, DVec3};
use goals::{Goals, Local};
#[cfg(feature = "conformance")]
pub(crate) use layers::{AMBIGUOUS_DOT, Blended};

use crate::bind::{BoundTracks, Channel};
use crate::error::{Result, ensure};
use crate::model::transform::BOUNDS_MARGIN;
use crate::root::bind_and_centre;
use crate::sampling::validation::Catalogue;
use crate::{Clip, ClipId, Input, Mask, MaskId, Matrix3x4, Output, Poses, Rig, RigId, SlotSize, to_mat4};

/// The f64 reference, from [`Pack::reference`](crate::Pack::reference). It has the ids of that pack's bank.
///
/// ```
/// use throng::{Instance, Output, Pack, Poses, mannequin};
///
/// let mut pack = Pack::new();
/// let rig = pack.add_rig(&mannequin::rig())?;
/// let walk = pack.add_clip(rig, &mannequin::walk())?;
/// let reference = pack.reference()?;
/// let mut poses = Poses::new(reference.slot_size(), &[Output::Model], 1)?;
/// reference.sample(&[Instance::new(rig, walk, 0.25)], &mut poses)?;
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sampler {
    rigs: Vec<Rig>,
    clips: Vec<(RigId, BoundTracks)>,
    masks: Vec<(RigId, Mask)>,
}

impl Sampler {
    pub(crate) fn new() -> Self {
        Self { rigs: Vec::new(), clips: Vec::new(), masks: Vec::new() }
    }

    pub(crate) fn add_rig(&mut self, rig: &Rig) {
        self.rigs.push(rig.clone());
    }

    pub(crate) fn add_clip(&mut self, rig: RigId, clip: &Clip) -> Result<()> {
        self.known_rig(rig)?;
        self.clips.push((rig, bind_and_centre(&mut self.rigs[rig.index()], clip)?.tracks));
        Ok(())
    }

    pub(crate) fn add_mask(&mut self, rig: RigId, mask: &Mask) -> Result<()> {
        mask.check(self.known_rig(rig)?)?;
        self.masks.push((rig, mask.clone()));
        Ok(())
    }

    /// The smallest slot that fits every rig.
    pub fn slot_size(&self) -> SlotSize {
        self.rigs.iter().map(SlotSize::of).fold(SlotSize::default(), SlotSize::union)
    }

    /// Fills every output of `poses`, rounding to f32 only at the end.
    ///
    /// # Errors
    /// If a record is not valid, or `poses` is too small. Nothing is then written.
    pub fn sample<'a>(&self, input: impl Into<Input<'a>>, poses: &mut Poses) -> Result<()> {
        let (input, slot) = (input.into(), poses.slot_size());
        let (room, count) = (poses.count(), input.instances.len());
        ensure!(count <= room, TooSmall, "{count} instances, but the outputs have room for {room}");
        input.check(self, slot.room_for(poses.outputs()))?;
        let outputs: Vec<_> = poses.outputs().collect();
        for index in (0..count).filter(|&index| input.instances[index].rig().is_some()) {
            let pose = self.pose(&input, index);
            for &output in &outputs {
                let (words, width) = (pose.words(output), output.element_size() / size_of::<u32>());
                let out: &mut [u32] = bytemuck::cast_slice_mut(poses.numbers_mut(output));
                let elements = out[index * slot.words(output)..].chunks_mut(width).zip(words.chunks(width));
                for ((out, words), is_written) in elements.zip(output.written_at(pose.rig, pose.level)) {
                    if is_written {
                        out.copy_from_slice(words);
                    }
                }
            }
        }
        Ok(())
    }

    fn pose(&self, input: &Input<'_>, index: usize) -> Pose<'_> {
        let instance = &input.instances[index];
        let rig = &self.rigs[instance.rig.index()];
        let blended = |channel| self.blend(instance, input.layers, channel, 0).value;
        let local = |node| Local::new(&Channel::of_node(node).map(blended));
        let posed =
            Goals::of(rig, input, index).map(|goals| goals.posed(&Vec::from_iter((0..rig.nodes().len()).map(local))));
        let value = |channel| posed.as_ref().and_then(|posed| posed.value(channel)).unwrap_or_else(|| blended(channel));
        Pose::new(rig, instance.level(), input.placements.map(|placements| &placements[index]), value)
    }
}

/// One instance in f64. It has every node, and its level decides only what is written and which boxes count.
pub(crate) struct Pose<'a> {
    rig: &'a Rig,
    level: usize,
    local: Vec<[Vec<f64>; 3]>,
    pub model: Vec<DMat4>,
    pub placement: DMat4,
    weights: Vec<f64>,
    properties: Vec<f64>,
}

impl<'a> Pose<'a> {
    pub fn new(
        rig: &'a Rig,
        level: usize,
        placement: Option<&Matrix3x4>,
        mut value: impl FnMut(Channel) -> Vec<f64>,
    ) -> Self {
        let nodes = 0..rig.nodes().len();
        let local: Vec<_> = nodes.clone().map(|node| Channel::of_node(node).map(&mut value)).collect();
        let mut model = vec![DMat4::IDENTITY; nodes.len()];
        for &node in rig.order() {
            let [translation, rotation, scale] = &local[node];
            model[node] = rig.nodes()[node].parent().map_or(DMat4::IDENTITY, |parent| model[parent])
                * DMat4::from_translation(DVec3::from_slice(translation))
                * DMat4::from_quat(DQuat::from_slice(rotation).normalize())
                * DMat4::from_scale(DVec3::from_slice(scale));
        }
        let morphed = nodes.filter(|&node| !rig.weight_range(node).is_empty());
        let weights = morphed.flat_map(|node| value(Channel::Weights(node))).collect();
        let properties = (0..rig.properties().len()).flat_map(|index| value(Channel::Property(index))).collect();
        let placement = placement.map_or(DMat4::IDENTITY, |matrix| to_mat4(matrix).as_dmat4());
        Self { rig, level, local, model, placement, weights, properties }
    }

    /// One output, laid out as every back end writes it.
    fn words(&self, output: Output) -> Vec<u32> {
        let placed = |node: usize| self.placement * self.model[node];
        let palette = self.rig.joints().map(|(node, inverse_bind)| placed(node) * to_mat4(inverse_bind).as_dmat4());
        let rows = |matrix: DMat4| matrix.transpose().to_cols_array().into_iter().take(12);
        match output {
            Output::Local => floats(self.local.iter().flat_map(|[t, r, s]| [t, &[0.0][..], r, s, &[0.0]].concat())),
            Output::Model => floats(self.model.iter().copied().flat_map(rows)),
            Output::Palette | Output::PreviousPalette => floats(palette.flat_map(rows)),
            Output::Palette4x4 | Output::PreviousPalette4x4 => floats(palette.flat_map(|joint| joint.to_cols_array())),
            Output::CompactPalette | Output::PreviousCompactPalette => {
                let joint = |(node, bind): (usize, _)| compact::compact(self.model[node] * to_mat4(bind).as_dmat4()).0;
                self.rig.joints().flat_map(joint).collect()
            }
            Output::Sockets | Output::PreviousSockets => {
                floats(self.rig.sockets().iter().flat_map(|&node| rows(placed(node))))
            }
            Output::Bounds => floats(self.bounds().into_iter().flat_map(|corner| corner.extend(0.0).to_array())),
            Output::Weights => floats(self.weights.iter().copied()),
            Output::Properties => floats(self.properties.iter().copied()),
        }
    }

    pub fn bounds(&self) -> [DVec3; 2] {
        let boxes = self.rig.boxes_at(self.level).into_iter().enumerate().filter_map(|(node, own)| Some((node, own?)));
        let corners = boxes.flat_map(|(node, bounds)| {
            (0..8).map(move |corner| {
                let point = [0, 1, 2].map(|axis| f64::from([bounds.min, bounds.max][corner >> axis & 1][axis]));
                (self.placement * self.model[node]).transform_point3(point.into())
            })
        });
        let [min, max] = corners.map(|at| [at, at]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
        let margin = f64::from(BOUNDS_MARGIN) * min.abs().max(max.abs()).max_element();
        [min - margin, max + margin]
    }
}

/// The bits of the nearest f32s.
fn floats(numbers: impl Iterator<Item = f64>) -> Vec<u32> {
    numbers.map(|number| (number as f32).to_bits()).collect()
}

impl Catalogue for Sampler {
    fn find_rig(&self, rig: RigId) -> Option<&Rig> {
        self.rigs.get(rig.index())
    }

    fn clip_owner(&self, clip: ClipId) -> Option<RigId> {
        self.clips.get(clip.index()).map(|(rig, _)| *rig)
    }

    fn mask_owner(&self, mask: MaskId) -> Option<RigId> {
        self.masks.get(mask.index()).map(|(rig, _)| *rig)
    }
}
