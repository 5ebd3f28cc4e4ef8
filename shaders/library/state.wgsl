// A playing clip: the twin of `State` in src/gpu/states.rs.

struct State {
    offset: vec2u,
    epoch: vec2u,
    rate: vec2u,
    fade_start: vec2u,
    fade_duration: vec2u,
    clip: u32,
    // The bits of two f32s.
    start: u32,
    end: u32,
    legs: u32,
    flags: u32,
    mask: u32,
    weight: f32,
    fade_from: f32,
    fade_to: f32,
    rig: u32,
    generation: u32,
    leaf_count: u32,
    block: u32,
    destination: u32,
}

struct Frame {
    now: vec2u,
    // The slots in use, or the updates to apply.
    count: u32,
    unused: u32,
}

@group(0) @binding(0) var<uniform> frame: Frame;
// Each slot's first leaf, and the blocks that hold any others.
@group(0) @binding(1) var<storage, read_write> first_leaves: array<State>;
@group(0) @binding(2) var<storage, read_write> other_leaves: array<State>;

fn invocation_index(id: vec3u, groups: vec3u) -> u32 {
    return id.y * groups.x * GROUP + id.x;
}
