// Puts one upload of changed placements where they belong.

@group(0) @binding(0) var<uniform> count: vec4u;
@group(0) @binding(1) var<storage, read> instances: array<u32>;
@group(0) @binding(2) var<storage, read> updates: array<mat3x4f>;
@group(0) @binding(3) var<storage, read_write> placements: array<mat3x4f>;

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    // An update that a later one replaces names no instance.
    if id.x < count.x && instances[id.x] < arrayLength(&placements) {
        placements[instances[id.x]] = updates[id.x];
    }
}
