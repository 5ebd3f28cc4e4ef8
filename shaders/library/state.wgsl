// A playing clip, or an instance's timing: the twin of `State` in src/gpu/states.rs.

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
    weights: vec2f,
    fade_from: f32,
    fade_to: f32,
    rig: u32,
    generation: u32,
    run: u32,
    destination: u32,
}

struct Frame {
    now: vec2u,
    // The slots in use, or the updates to apply.
    count: u32,
    // The states in each page of the pool.
    page_size: u32,
}

@group(0) @binding(0) var<uniform> frame: Frame;
// Each slot's first leaf, and the pages of the pool that holds any others.
@group(0) @binding(1) var<storage, read_write> first_leaves: array<State>;
@group(0) @binding(2) var<storage, read_write> pool_0: array<State>;
@group(0) @binding(3) var<storage, read_write> pool_1: array<State>;
@group(0) @binding(4) var<storage, read_write> pool_2: array<State>;
@group(0) @binding(5) var<storage, read_write> pool_3: array<State>;

fn load_pooled(place: u32) -> State {
    let page = place / frame.page_size;
    let at = place % frame.page_size;
    if page == 0u {
        return pool_0[at];
    } else if page == 1u {
        return pool_1[at];
    } else if page == 2u {
        return pool_2[at];
    }
    return pool_3[at];
}

fn store_pooled(place: u32, state: State) {
    let page = place / frame.page_size;
    let at = place % frame.page_size;
    if page == 0u {
        pool_0[at] = state;
    } else if page == 1u {
        pool_1[at] = state;
    } else if page == 2u {
        pool_2[at] = state;
    } else {
        pool_3[at] = state;
    }
}

fn invocation_index(id: vec3u, groups: vec3u) -> u32 {
    return id.y * groups.x * GROUP + id.x;
}
