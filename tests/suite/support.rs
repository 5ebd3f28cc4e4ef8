//! What the tests share.

use std::sync::LazyLock;
use std::time::Duration;

use throng::glam::{Quat, Vec3};
use throng::wgpu_31::{Headless, wgpu};
use throng::*;

pub const RIG: RigId = RigId::from_raw(0);
pub const CLIP: ClipId = clip(0);
pub const MASK: MaskId = MaskId::from_raw(0);
/// The mannequin's clips.
pub const IDLE: ClipId = clip(0);
pub const WALK: ClipId = clip(1);
pub const RUN: ClipId = clip(2);
pub const WAVE: ClipId = clip(3);

pub const fn clip(index: u32) -> ClipId {
    ClipId::from_raw(index)
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// The GPU, or nothing if the user opted out by name. Without either, the test fails.
pub fn gpu() -> Option<&'static Headless> {
    static GPU: LazyLock<Option<Headless>> = LazyLock::new(|| {
        let open = || Headless::new().unwrap_or_else(|cause| panic!("{cause}; or set THRONG_SKIP_GPU_TESTS=1"));
        std::env::var_os("THRONG_SKIP_GPU_TESTS").is_none().then(open)
    });
    GPU.as_ref()
}

pub fn storage<T: bytemuck::Pod>(gpu: &Headless, contents: &[T]) -> wgpu::Buffer {
    use wgpu::util::DeviceExt;
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(contents),
        usage,
    })
}

/// Runs a shader of the tests' own, with the exported WGSL in front of it, over `groups` workgroups.
pub fn run_shader(gpu: &Headless, source: &str, buffers: &[&wgpu::Buffer], groups: u32) {
    let source = wgpu::ShaderSource::Wgsl([wgsl::RECORDS, wgsl::SKINNING, source].concat().into());
    let module = &gpu.device().create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let descriptor = wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    };
    let pipeline = gpu.device().create_compute_pipeline(&descriptor);
    let entries: Vec<_> = (0..)
        .zip(buffers)
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
        .collect();
    let group = gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &entries,
    });
    gpu.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(groups, 1, 1);
    });
}

#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f32], allowed: f32) {
    assert_eq!(actual.len(), expected.len(), "lengths differ");
    for (index, (a, b)) in actual.iter().zip(expected).enumerate() {
        assert!(
            (a - b).abs() <= allowed,
            "number {index} is {a}, not {b}: off by {:e}, and {allowed:e} is allowed",
            (a - b).abs()
        );
    }
}

#[track_caller]
pub fn assert_same_rotation(actual: &[f32], expected: Quat) {
    let sign = Quat::from_slice(actual).dot(expected).signum();
    assert_close(actual, &(expected * sign).to_array(), 1e-6);
}

/// Checks an error's kind, and that it has these places, in this order, among any others.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, places: &[Place]) -> Error {
    let Err(error) = result else { panic!("it succeeded, and should have failed with {kind:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    let mut found = error.places().iter();
    assert!(places.iter().all(|place| found.any(|each| each == place)), "{places:?} are not in {error:?}");
    error
}

/// Checks that a message has these words, where a name or a number in it matters.
#[track_caller]
pub fn assert_says(message: impl ToString, words: &[&str]) {
    let message = message.to_string();
    for word in words {
        assert!(message.contains(word), "{word:?} is not in: {message}");
    }
}

pub fn flat(matrices: &[Matrix3x4]) -> &[f32] {
    matrices.as_flattened().as_flattened()
}

/// Where a palette puts each vertex of a skinned mesh, with `joint` choosing the element for each of its joints.
pub fn skinned(mesh: &mesh::Mesh, palette: &[Matrix3x4], joint: impl Fn(usize) -> usize) -> Vec<Vec3> {
    let skinning = mesh.skinning.as_ref().unwrap();
    let vertex = |(index, &position): (usize, &[f32; 3])| {
        let influences = skinning.joints[index].into_iter().zip(skinning.weights[index]);
        influences
            .map(|(own, weight)| weight * to_mat4(&palette[joint(own.into())]).transform_point3(position.into()))
            .sum()
    };
    mesh.positions.iter().enumerate().map(vertex).collect()
}

pub fn holds(bounds: Bounds, point: impl Into<Vec3>) -> bool {
    let point = point.into();
    point.cmpge(bounds.min.into()).all() && point.cmple(bounds.max.into()).all()
}

pub fn number(name: &str, interpolation: Interpolation, times: &[f32], values: &[f32]) -> Track {
    Track::new(Target::property(name), Kind::Number, interpolation, times, values).unwrap()
}

pub fn moves(node: impl Into<NodeRef>, times: &[f32], values: &[[f32; 3]]) -> Track {
    Track::new(Target::Translation(node.into()), Kind::Vec3, Interpolation::Linear, times, values.as_flattened())
        .unwrap()
}

pub fn turns(node: impl Into<NodeRef>, times: &[f32], values: &[Quat]) -> Track {
    let values: Vec<_> = values.iter().flat_map(|value| value.to_array()).collect();
    Track::new(Target::Rotation(node.into()), Kind::Quaternion, Interpolation::Linear, times, values).unwrap()
}

pub fn clip_of(tracks: impl IntoIterator<Item = Track>) -> Clip {
    Clip::new("test").with_tracks(tracks)
}

pub fn value_at(track: &Track, time: f32) -> Vec<f32> {
    let mut value = vec![f32::NAN; track.kind().width()];
    track.sample(time, &mut value);
    value
}

/// Nodes `n0`, `n1` and so on, each one unit above the last.
pub fn chain(count: usize) -> Rig {
    let node = |index: usize| {
        Node::new(format!("n{index}"), index.checked_sub(1), Transform::from_translation([0.0, 1.0, 0.0]))
    };
    Rig::new((0..count).map(node)).unwrap()
}

/// One rig with its clips and masks, for every back end.
pub struct Scene {
    pub bank: Bank,
    pub reference: reference::Sampler,
    pub pack: Pack,
}

impl Scene {
    pub fn new(rig: &Rig, clips: &[Clip], masks: &[Mask]) -> Self {
        let (mut bank, mut pack) = (Bank::builder(), Pack::new());
        assert_eq!(bank.add_rig(rig).unwrap(), pack.add_rig(rig).unwrap());
        for clip in clips {
            assert_eq!(bank.add_clip(RIG, clip).unwrap(), pack.add_clip(RIG, clip).unwrap());
        }
        for (index, mask) in masks.iter().enumerate() {
            assert_eq!(bank.add_mask(RIG, mask).unwrap(), pack.add_mask(RIG, index.to_string(), mask).unwrap());
        }
        Self { bank: bank.build().unwrap(), reference: pack.reference().unwrap(), pack }
    }

    /// Extends the bank and the reference by a clip.
    pub fn add_clip(&mut self, clip: &Clip) -> ClipId {
        let mut builder = self.bank.extend();
        let id = builder.add_clip(RIG, clip).unwrap();
        assert_eq!(self.pack.add_clip(RIG, clip).unwrap(), id);
        self.bank = builder.build().unwrap();
        self.reference = self.pack.reference().unwrap();
        id
    }

    /// The mannequin, with a mask of its upper body.
    pub fn mannequin() -> Self {
        Self::new(&mannequin::rig(), &mannequin::clips(), &[Mask::subtree(&mannequin::rig(), "chest").unwrap()])
    }

    /// The mannequin with a socket on one hand, and automatic levels.
    pub fn distant() -> Self {
        let rig =
            mannequin::rig().with_automatic_levels(&mannequin::clips()).unwrap().with_sockets(["hand.r"]).unwrap();
        Self::new(&rig, &mannequin::clips(), &[])
    }

    pub fn rig(&self) -> &Rig {
        self.bank.rig(RIG).unwrap()
    }

    /// Some outputs, by the CPU.
    pub fn sample<'a>(&self, input: impl Into<Input<'a>>, outputs: &[Output]) -> Poses {
        let input = input.into();
        let mut poses = Poses::new(self.bank.slot_size(), outputs, input.instances().len()).unwrap();
        cpu::Sampler::new(&self.bank).sample(input, &mut poses).unwrap();
        poses
    }

    pub fn expected<'a>(&self, input: impl Into<Input<'a>>) -> Poses {
        let input = input.into();
        let outputs = [Output::Local, Output::Model, Output::Palette, Output::Weights, Output::Properties];
        let mut poses = Poses::new(self.bank.slot_size(), &outputs, input.instances().len()).unwrap();
        self.reference.sample(input, &mut poses).unwrap();
        poses
    }

    /// One instance as each back end gives it. Conformance compares the GPU's shapes, so one is enough here.
    pub fn everywhere(&self, base: Instance, layers: &[Layer]) -> Vec<Poses> {
        let instances = [base.with_layers(0..layers.len())];
        let input = Input::new(&instances).with_layers(layers);
        let expected = self.expected(input);
        let blank = || Poses::new(expected.slot_size(), &expected.outputs().collect::<Vec<_>>(), 1).unwrap();
        let mut all = vec![blank()];
        cpu::Sampler::new(&self.bank).sample(input, &mut all[0]).unwrap();
        if let Some(gpu) = gpu() {
            let mut poses = blank();
            gpu.sample(&self.bank, input, &mut poses).unwrap();
            all.push(poses);
        }
        all.push(expected);
        all
    }
}

/// A folder of its own for a test's files.
pub fn folder(name: &str) -> std::path::PathBuf {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = std::fs::remove_dir_all(&path);
    std::fs::create_dir_all(&path).unwrap();
    path
}

pub fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

/// The text as editors save it: with a byte order mark, in UTF-16, and with other line ends and spacing.
pub fn resaved(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    let mut forms = vec![utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes)];
    forms.extend(
        [
            marked,
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', " \n\n\t"),
            format!("\n {text}\n\0"),
        ]
        .map(String::into_bytes),
    );
    forms
}
