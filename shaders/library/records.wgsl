// throng's records and outputs, for shaders that write the one or read the other. No bindings.

const THRONG_NONE: u32 = 0xffffffffu;
const THRONG_OVERRIDE: u32 = 0u;
const THRONG_ADDITIVE: u32 = 1u;

// Make one with `throng_instance`.
struct ThrongInstance {
    rig: u32,
    clip: u32,
    time: f32,
    first_layer: u32,
    layer_count: u32,
    generation: u32,
    // From 0 to 3. Any level past its rig's last counts as the last.
    level_of_detail: u32,
    // 0, or what `throng_goals` gives.
    goals: u32,
}

// Make one with `throng_layer`.
struct ThrongLayer {
    clip: u32,
    time: f32,
    weight: f32,
    mask: u32,
    mode: u32,
    // As `Layer::later_weight` explains, this is 0 unless several layers blend under one mask.
    later_weight: f32,
}

// Make one with `throng_look`, `throng_reach` or `throng_ground`. One of zeros asks for nothing.
struct ThrongGoal {
    point: vec3f,
    weight: f32,
    normal: vec3f,
    header: u32,
}

struct ThrongTransform {
    translation: vec3f,
    rotation: vec4f,
    scale: vec3f,
}

struct ThrongBounds {
    min: vec3f,
    max: vec3f,
}

// `clip` may be THRONG_NONE for the rest pose, and `rig` for a vacant slot.
fn throng_instance(rig: u32, clip: u32, time: f32) -> ThrongInstance {
    return ThrongInstance(rig, clip, time, 0u, 0u, 0u, 0u, 0u);
}

// `mode` is THRONG_OVERRIDE or THRONG_ADDITIVE.
fn throng_layer(clip: u32, time: f32, weight: f32, mode: u32) -> ThrongLayer {
    return ThrongLayer(clip, time, weight, THRONG_NONE, mode, 0.0);
}

// An instance's range of up to nine goal records.
fn throng_goals(first: u32, count: u32) -> u32 {
    return (first << 4u) | count;
}

// Points and normals are in world space.
fn throng_look(effector: u32, point: vec3f, weight: f32) -> ThrongGoal {
    return ThrongGoal(point, weight, vec3f(), (effector << 8u) | 1u);
}

fn throng_reach(effector: u32, point: vec3f, weight: f32) -> ThrongGoal {
    return ThrongGoal(point, weight, vec3f(), (effector << 8u) | 2u);
}

fn throng_ground(effector: u32, point: vec3f, normal: vec3f, weight: f32) -> ThrongGoal {
    return ThrongGoal(point, weight, normal, (effector << 8u) | 3u);
}

// Where a crowd's goal buffer has the goal of one slot's effector.
fn throng_goal_index(slot: u32, effector: u32) -> u32 {
    return 9u * slot + effector;
}

struct ThrongAddress {
    page: u32,
    // The index in that page of the instance's first element.
    first: u32,
}

// Where an instance's slot lies in an output with `elements` elements an instance.
fn throng_address(instance: u32, instances_per_page: u32, elements: u32) -> ThrongAddress {
    return ThrongAddress(instance / instances_per_page, instance % instances_per_page * elements);
}
