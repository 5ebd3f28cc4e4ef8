// Culls one batch of a crowd, and chooses its levels of detail.
//
// `clear` empties the batch's lists. `cull` tests each instance's box against each view, and adds it to that view's list for its
// level. Whoever any view sees also goes on the list of those to sample. A list's length is kept as the instance count of its
// first mesh's draw, and `share` copies that to the other meshes'.

struct Views {
    // Six for each view, with normals that point in.
    planes: array<vec4f, 6u * MOST_VIEWS>,
    // The rows that give how far a point is to the camera's right, above it and in front of it.
    to_camera: array<vec4f, 3>,
    // The size under which each level after the first is drawn.
    level_pixels: vec4f,
    // At a depth of 1.
    pixels_per_unit: f32,
    hysteresis: f32,
    count: u32,
    // Everyone's, or THRONG_NONE.
    level: u32,
}

// What a batch's instances have in common.
struct Subject {
    // Of the box around its clips.
    centre: vec3f,
    size: f32,
    half: vec3f,
    margin: f32,
    instance_count: u32,
    // With none it is not culled, and keeps the levels of its records.
    mesh_count: u32,
    // The words from one list to the next.
    list_stride: u32,
    capacity: u32,
    // How much further goals can take it.
    slack: f32,
}

struct Arguments {
    index_count: u32,
    instance_count: atomic<u32>,
    rest: array<u32, 3>,
}

// The words of a `ThrongBatch` before its instances. The first is the slot at which its page starts.
const HEADER = 6u;

@group(0) @binding(0) var<uniform> views: Views;
@group(0) @binding(1) var<uniform> subject: Subject;
// By view, then level, then mesh.
@group(0) @binding(2) var<storage, read_write> draws: array<Arguments>;
@group(0) @binding(3) var<storage, read_write> lists: array<u32>;
@group(0) @binding(4) var<storage, read> batch: array<u32>;
@group(0) @binding(5) var<storage, read> placements: array<mat3x4f>;
@group(0) @binding(6) var<storage, read> instances: array<ThrongInstance>;
// Each slot's level of its rig, and then each one's mesh level.
@group(0) @binding(7) var<storage, read_write> levels: array<u32>;
@group(0) @binding(8) var<storage, read_write> visible: array<u32>;
@group(0) @binding(9) var<storage, read_write> visible_count: atomic<u32>;

fn item_of(group: vec3u, lane: u32) -> u32 {
    return (group.y * GROUPS_PER_ROW + group.x) * HELPER_GROUP + lane;
}

@compute @workgroup_size(1)
fn begin() {
    atomicStore(&visible_count, 0u);
}

@compute @workgroup_size(HELPER_GROUP)
fn clear(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let list = item_of(group, lane);
    if list < views.count * MESH_LEVELS {
        atomicStore(&draws[list * subject.mesh_count].instance_count, 0u);
        for (var word = 0u; word < HEADER; word++) {
            lists[list * subject.list_stride + word] = batch[word];
        }
    }
}

// The furthest that a box of the subject's goes along a plane's normal, from that plane.
fn furthest(plane: vec4f, placement: mat3x4f, half: vec3f) -> f32 {
    let own = placement * plane.xyz;
    return dot(own.xyz, subject.centre) + own.w + plane.w + dot(abs(own.xyz), half);
}

fn is_seen(view: u32, placement: mat3x4f, margin: f32) -> bool {
    var is_inside = true;
    for (var side = 0u; side < 6u; side++) {
        is_inside = is_inside && furthest(views.planes[6u * view + side], placement, subject.half + margin) >= 0.0;
    }
    return is_inside;
}

// The level for the most pixels that it can take. One that only casts a shadow goes by its distance, as it may be behind.
fn choose_level(placement: mat3x4f, is_on_screen: bool, last: u32) -> u32 {
    if views.level != THRONG_NONE {
        return views.level;
    }
    var depth = -furthest(-views.to_camera[2], placement, subject.half);
    if !is_on_screen {
        let centre = vec4f(vec4f(subject.centre, 1.0) * placement, 1.0);
        let offset = centre * mat3x4f(views.to_camera[0], views.to_camera[1], views.to_camera[2]);
        depth += length(offset) - offset.z;
    }
    let axes = transpose(placement);
    let scale = max(length(axes[0]), max(length(axes[1]), length(axes[2])));
    let pixels_by_depth = vec4f(subject.size * scale * views.pixels_per_unit);
    let coarsest = dot(vec4u(pixels_by_depth < views.level_pixels * depth), vec4u(1u));
    let finest = dot(vec4u(pixels_by_depth < views.level_pixels * depth * views.hysteresis), vec4u(1u));
    return clamp(last, finest, coarsest);
}

@compute @workgroup_size(HELPER_GROUP)
fn cull(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let item = item_of(group, lane);
    if item >= subject.instance_count {
        return;
    }
    let in_page = batch[HEADER + item];
    let slot = batch[0] + in_page;
    if subject.mesh_count == 0u {
        levels[slot] = instances[slot].level_of_detail;
        visible[atomicAdd(&visible_count, 1u)] = slot;
        return;
    }

    let placement = placements[slot];
    // A crowd's instance has the most goals only if it has a given pose, and that may lie anywhere.
    let goal_count = instances[slot].goals % (1u << GOAL_COUNT_BITS);
    let margin = subject.margin + select(0.0, subject.slack, goal_count != 0u);
    var seen_by = 0u;
    for (var view = 0u; view < views.count; view++) {
        seen_by |= u32(goal_count == MOST_GOALS || is_seen(view, placement, margin)) << view;
    }
    if seen_by == 0u {
        return;
    }
    let level = choose_level(placement, (seen_by & 1u) != 0u, levels[subject.capacity + slot]);
    levels[subject.capacity + slot] = level;
    levels[slot] = max(level, 1u) - 1u;
    visible[atomicAdd(&visible_count, 1u)] = slot;
    for (var view = 0u; view < views.count; view++) {
        if ((seen_by >> view) & 1u) != 0u {
            let list = view * MESH_LEVELS + level;
            let at = atomicAdd(&draws[list * subject.mesh_count].instance_count, 1u);
            lists[list * subject.list_stride + HEADER + at] = in_page;
        }
    }
}

@compute @workgroup_size(HELPER_GROUP)
fn share(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let draw = item_of(group, lane);
    let mesh = draw % subject.mesh_count;
    if draw < arrayLength(&draws) && mesh > 0u {
        atomicStore(&draws[draw].instance_count, atomicLoad(&draws[draw - mesh].instance_count));
    }
}
