//! ozz-animation-rs, used as its design intends and as sorting allows.

use std::cell::RefCell;
use std::rc::Rc;

use glam::Mat4;
use ozz_animation_rs::{
    Animation, Archive, BlendingJob, BlendingLayer, LocalToModelJobRef, SamplingContext, SamplingJobRef, Skeleton,
    SoaTransform,
};
use throng::{ClipId, Input, Matrix3x4};

use crate::character::Character;
use crate::{Result, Sampler, archive, finish_writing, write_joint};

type Pose = Rc<RefCell<Vec<SoaTransform>>>;

pub struct Ozz {
    skeleton: Rc<Skeleton>,
    animations: Vec<Animation>,
    joints: Vec<(usize, Mat4)>,
    /// A cache of decoded keys for each layer of each instance.
    contexts: Vec<[SamplingContext; 2]>,
    /// When sorted, the first layers are taken in order of clip and time, and share one cache.
    sorted: bool,
    order: Vec<(u64, usize)>,
    /// The two layers, and their blend.
    poses: [Pose; 3],
    blend: BlendingJob,
    models: Vec<Mat4>,
}

impl Ozz {
    pub fn new(character: &Character, instances: usize, sorted: bool) -> Result<Self> {
        let skeleton = Rc::new(Skeleton::from_archive(&mut Archive::from_vec(archive::skeleton(character)?)?)?);
        let animation =
            |clip| Ok(Animation::from_archive(&mut Archive::from_vec(archive::animation(character, clip)?)?)?);
        let poses = [(); 3].map(|()| Rc::new(RefCell::new(vec![SoaTransform::default(); skeleton.num_soa_joints()])));
        let mut blend = BlendingJob::default();
        blend.set_skeleton(skeleton.clone());
        blend.layers_mut().extend(poses[..2].iter().cloned().map(BlendingLayer::new));
        blend.set_output(poses[2].clone());
        Ok(Self {
            animations: character.clips.iter().map(animation).collect::<Result<_>>()?,
            joints: character.joints(),
            contexts: (0..instances).map(|_| [(); 2].map(|()| SamplingContext::new(skeleton.num_joints()))).collect(),
            sorted,
            order: Vec::new(),
            models: vec![Mat4::IDENTITY; skeleton.num_joints()],
            skeleton,
            poses,
            blend,
        })
    }

    fn sample_layer(&mut self, instance: usize, layer: usize, clip: ClipId, time: f32) -> Result {
        let (animation, mut pose) = (&self.animations[clip.raw() as usize], self.poses[layer].borrow_mut());
        let mut job = SamplingJobRef::default();
        job.set_animation(animation);
        job.set_context(&mut self.contexts[if self.sorted && layer == 0 { 0 } else { instance }][layer]);
        job.set_ratio(time / animation.duration());
        job.set_output(&mut pose);
        Ok(job.run()?)
    }
}

impl Sampler for Ozz {
    fn sample(&mut self, input: Input, palettes: &mut [Matrix3x4]) -> Result {
        let clip_of = |index: usize| input.instances()[index].clip().unwrap_or(ClipId::from_raw(0));
        let key =
            |index: usize| u64::from(clip_of(index).raw()) << 32 | u64::from(input.instances()[index].time().to_bits());
        self.order.clear();
        self.order.extend((0..input.instances().len()).map(|index| (key(index), index)));
        if self.sorted {
            self.order.sort_unstable_by_key(|&(key, _)| key);
        }
        for turn in 0..self.order.len() {
            let (index, mut result) = (self.order[turn].1, 0);
            let instance = &input.instances()[index];
            self.sample_layer(index, 0, clip_of(index), instance.time())?;
            if let [second] = &input.layers()[instance.layers()] {
                self.sample_layer(index, 1, second.clip(), second.time())?;
                self.blend.layers_mut()[0].weight = 1.0 - second.weight();
                self.blend.layers_mut()[1].weight = second.weight();
                self.blend.run()?;
                result = 2;
            }
            let pose = self.poses[result].borrow();
            let mut job = LocalToModelJobRef::default();
            job.set_skeleton(&self.skeleton);
            job.set_input(&pose);
            job.set_output(&mut self.models);
            job.run()?;
            for (&(node, bind), out) in self.joints.iter().zip(&mut palettes[index * self.joints.len()..]) {
                write_joint((self.models[node] * bind).transpose().to_cols_array_2d(), out);
            }
        }
        finish_writing();
        Ok(())
    }
}
