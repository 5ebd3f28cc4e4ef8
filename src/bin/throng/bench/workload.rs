//! What is sampled: instances in random order, each with its own clips and times.

use throng::import::Asset;
use throng::{Bank, BankOptions, Clip, ClipId, InPlace, Input, Instance, Layer, Matrix3x4, Rig, Skin, reference};

use crate::Result;
use crate::backend::Expected;
use crate::files::{RIG, pack, unpacked};

/// How many instances of each result are checked.
const CHECKED: usize = 128;

pub struct Character {
    pub rig: Rig,
    pub clips: Vec<Clip>,
    pub bank: Bank,
    pub reference: reference::Sampler,
}

impl Character {
    pub fn new(asset: &Asset) -> Result<Self> {
        let mut rig = asset.rig().clone();
        if rig.nodes().is_empty() || asset.clips().is_empty() {
            return Err("a benchmark needs at least one node and one clip".into());
        }
        if rig.joint_count() == 0 {
            rig = rig.with_skin(Skin::new(0..asset.rig().nodes().len()))?;
        }
        // The baseline knows nothing of root motion, and all must do the same work.
        let clips: Vec<_> = asset.clips().iter().map(|clip| clip.clone().with_in_place(InPlace::None)).collect();
        Ok(Self { bank: pack(&rig, &clips, BankOptions::default())?, reference: unpacked(&rig, &clips)?, rig, clips })
    }

    pub fn workload(&self, count: usize, layer_count: usize) -> Result<Workload<'_>> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut any_layer = || {
            let clip = random.usize(..self.clips.len());
            Layer::blend(
                ClipId::from_raw(clip as u32),
                random.f32() * self.clips[clip].duration(),
                0.1 + 0.8 * random.f32(),
            )
        };
        let (mut instances, mut layers) = (Vec::with_capacity(count), Vec::with_capacity(count * (layer_count - 1)));
        for _ in 0..count {
            let (base, first) = (any_layer(), layers.len());
            layers.extend((1..layer_count).map(|_| any_layer()));
            instances.push(Instance::new(RIG, base.clip(), base.time()).with_layers(first..layers.len()));
        }
        self.workload_of(Input::new(&instances).with_layers(&layers), layer_count)
    }

    pub fn workload_of(&self, input: Input, layer_count: usize) -> Result<Workload<'_>> {
        let (instances, layers) = (input.instances().into(), input.layers().into());
        let expected = Expected::new(&self.reference, input, CHECKED)?;
        Ok(Workload { character: self, instances, layers, layer_count, expected })
    }
}

pub struct Workload<'a> {
    pub character: &'a Character,
    pub instances: Vec<Instance>,
    pub layers: Vec<Layer>,
    pub layer_count: usize,
    expected: Expected,
}

impl Workload<'_> {
    pub fn input(&self) -> Input<'_> {
        Input::new(&self.instances).with_layers(&self.layers)
    }

    /// The same workload with only its first instance and every `step`th after it.
    pub fn one_in(&self, step: usize) -> Result<Self> {
        let (instances, layers): (Vec<_>, _) =
            (self.instances.iter().copied().step_by(step).collect(), self.layers.clone());
        let expected = Expected::new(&self.character.reference, Input::new(&instances).with_layers(&layers), CHECKED)?;
        Ok(Self { instances, layers, expected, ..*self })
    }

    pub fn joints(&self) -> usize {
        self.character.rig.joint_count()
    }

    /// The worst difference from the reference, which must be within `allowed`.
    pub fn check<P: AsRef<[Matrix3x4]>>(
        &self,
        name: &str,
        allowed: f32,
        palette_of: impl FnMut(usize) -> Result<P>,
    ) -> Result<f32> {
        match self.expected.worst_error(palette_of)? {
            error if error <= allowed => Ok(error),
            error => Err(format!("{name} is {error:.1e} from the reference, and {allowed:.1e} is allowed").into()),
        }
    }
}

/// Far above rounding and far below any real fault. `throng conform` is the close check.
pub const ALLOWED_ERROR: f32 = 2e-4;
