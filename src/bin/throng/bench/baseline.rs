//! The GPU's two yardsticks: the straightforward sampler, and a kernel that only writes the same bytes.

use bytemuck::{Pod, cast, cast_slice};
use throng::wgpu_31::{Headless, Layout, wgpu};
use throng::{Interpolation, Kind, Matrix3x4, Target, Track, glam::Vec4};
use wgpu::{Buffer, BufferSlice, BufferUsages};

use super::workload::{Character, Workload};

/// `ROW` in both shaders.
const GROUPS_PER_ROW: u32 = 1024;

pub struct Yardstick {
    pipeline: wgpu::ComputePipeline,
    /// Each page's bindings and workgroups.
    pages: Vec<(wgpu::BindGroup, u32)>,
}

/// The most instances whose model matrices, which the baseline keeps in a buffer, fit one binding.
pub fn page_limit(gpu: &Headless, workload: &Workload) -> usize {
    let limits = gpu.device().limits();
    let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31) as usize;
    bytes / (workload.character.rig.nodes().len() * size_of::<Matrix3x4>())
}

impl Yardstick {
    fn new(gpu: &Headless, source: &str) -> Self {
        let module = gpu.device().create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        };
        Self { pipeline: gpu.device().create_compute_pipeline(&descriptor), pages: Vec::new() }
    }

    fn add_page(&mut self, gpu: &Headless, buffers: &[&Buffer], groups: usize) {
        let entries = (0..)
            .zip(buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let (layout, entries) = (&self.pipeline.get_bind_group_layout(0), &entries.collect::<Vec<_>>());
        self.pages.push((
            gpu.device().create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
            groups as u32,
        ));
    }

    pub fn floor(gpu: &Headless, pages: &[BufferSlice]) -> Self {
        let mut floor = Self::new(gpu, include_str!("../../../../shaders/bench/floor.wgsl"));
        pages.iter().for_each(|page| floor.add_page(gpu, &[page.buffer()], (page.size() as usize / 16).div_ceil(1024)));
        floor
    }

    pub fn baseline(gpu: &Headless, workload: &Workload, layout: Layout, pages: &[BufferSlice]) -> Self {
        let rig = &workload.character.rig;
        let constants = format!(
            "const NODES = {}u; const JOINTS = {}u; const LAYERS = {}u;\n",
            rig.nodes().len(),
            rig.joint_count(),
            workload.layer_count
        );
        let mut baseline = Self::new(gpu, &(constants + include_str!("../../../../shaders/bench/baseline.wgsl")));
        let [channels, times, values] = keys(gpu, workload.character);

        let mut order: Vec<_> = (0..rig.nodes().len()).collect();
        order.sort_by_cached_key(|&node| std::iter::successors(Some(node), |&node| rig.nodes()[node].parent()).count());
        let node = |&index: &usize| {
            let (parent, rest) =
                (rig.nodes()[index].parent().map_or(u32::MAX, |parent| parent as u32), cast(rig.nodes()[index].rest()));
            record([index as u32, parent, 0, 0], rest)
        };
        let nodes = storage(gpu, &order.iter().map(node).collect::<Vec<_>>());
        let joints = rig.skins().iter().flat_map(|skin| skin.joints().iter().zip(skin.inverse_binds()));
        let joints =
            storage(gpu, &joints.map(|(&node, &bind)| record([node as u32, 0, 0, 0], bind)).collect::<Vec<_>>());
        let size = (layout.instances_per_page() * rig.nodes().len() * size_of::<Matrix3x4>()) as u64;
        let models = gpu.device().create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage: BufferUsages::STORAGE,
            mapped_at_creation: false,
        });

        for (number, page) in pages.iter().enumerate() {
            let instances = &workload.instances[layout.page_instances(number)];
            let layers = instances.iter().flat_map(|instance| {
                let base = instance.clip().map(|clip| throng::Layer::blend(clip, instance.time(), 1.0));
                base.into_iter().chain(workload.layers[instance.layers()].iter().copied())
            });
            let layers: Vec<_> =
                layers.map(|layer| [layer.clip().raw(), layer.time().to_bits(), layer.weight().to_bits()]).collect();
            let buffers = [&storage(gpu, &layers), &channels, &times, &values, &nodes, &joints, &models, page.buffer()];
            baseline.add_page(gpu, &buffers, instances.len().div_ceil(64));
        }
        baseline
    }

    pub fn record_in(&self, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline);
        for (group, count) in &self.pages {
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(GROUPS_PER_ROW.min(*count), count.div_ceil(GROUPS_PER_ROW), 1);
        }
    }
}

fn record(header: [u32; 4], [a, b, c]: Matrix3x4) -> [[u32; 4]; 4] {
    [header, cast(a), cast(b), cast(c)]
}

/// wgpu's own `create_buffer_init` panics if the device is lost or out of memory.
pub fn storage<T: Pod>(gpu: &Headless, contents: &[T]) -> Buffer {
    let (size, usage) = (size_of_val(contents) as u64, BufferUsages::STORAGE | BufferUsages::COPY_DST);
    let buffer =
        gpu.device().create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    gpu.queue().write_buffer(&buffer, 0, cast_slice(contents));
    buffer
}

/// A `Channel` for each clip, node and part, and every track's times and values as they are.
fn keys(gpu: &Headless, Character { rig, clips, .. }: &Character) -> [Buffer; 3] {
    let (mut channels, mut times, mut values) =
        (vec![[0u32; 4]; clips.len() * rig.nodes().len() * 3], vec![0.0], vec![[0.0; 4]]);
    for (clip, track) in
        clips.iter().enumerate().flat_map(|(index, clip)| clip.tracks().iter().map(move |track| (index, track)))
    {
        let (node, part) = match track.target() {
            Target::Translation(node) => (node, 0),
            Target::Rotation(node) => (node, 1),
            Target::Scale(node) => (node, 2),
            _ => continue,
        };
        let Ok(node) = rig.find(node.clone()) else { continue };
        let mode = [Interpolation::Step, Interpolation::Linear]
            .iter()
            .position(|&mode| mode == track.interpolation())
            .unwrap_or(2);
        channels[(clip * rig.nodes().len() + node) * 3 + part] =
            [times.len(), track.key_count(), values.len(), mode].map(|number| number as u32);
        times.extend(track.times());
        values.extend(quads(track));
    }
    [storage(gpu, &channels), storage(gpu, &times), storage(gpu, &values)]
}

fn quads(track: &Track) -> impl Iterator<Item = [f32; 4]> {
    track.values().chunks(track.kind().width()).map(|value| match track.kind() {
        Kind::Quaternion if track.interpolation() == Interpolation::Cubic => Vec4::from_slice(value).into(),
        Kind::Quaternion => Vec4::from_slice(value).normalize().into(),
        _ => [value[0], value[1], value[2], 0.0],
    })
}
