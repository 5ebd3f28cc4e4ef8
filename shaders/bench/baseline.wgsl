// The baseline: one invocation an instance, one search a channel, slerp by `acos` and `sin`, and no folding.
// NODES, JOINTS and LAYERS come before it. Matrices are three rows.

struct Layer { clip: u32, time: f32, weight: f32 }
struct Channel { times: u32, key_count: u32, values: u32, interpolation: u32 }
struct Node { index: u32, parent: u32, translation: vec4f, rotation: vec4f, scale: vec4f }
struct Joint { node: u32, inverse_bind: mat3x4f }

@group(0) @binding(0) var<storage, read> layers: array<Layer>;
@group(0) @binding(1) var<storage, read> channels: array<Channel>;
@group(0) @binding(2) var<storage, read> times: array<f32>;
@group(0) @binding(3) var<storage, read> values: array<vec4f>;
// Parents first.
@group(0) @binding(4) var<storage, read> nodes: array<Node>;
@group(0) @binding(5) var<storage, read> joints: array<Joint>;
@group(0) @binding(6) var<storage, read_write> models: array<mat3x4f>;
@group(0) @binding(7) var<storage, read_write> palette: array<mat3x4f>;

const ROW = 1024u;
const STEP = 0u;
const CUBIC = 2u;

fn slerp(a: vec4f, b: vec4f, t: f32) -> vec4f {
    let cosine = dot(a, b);
    let near = select(b, -b, cosine < 0.0);
    if abs(cosine) > 0.9995 {
        return normalize(mix(a, near, t));
    }
    let angle = acos(abs(cosine));
    return normalize(a * sin((1.0 - t) * angle) + near * sin(t * angle));
}

fn sample_channel(channel: Channel, time: f32, rest: vec4f, is_rotation: bool) -> vec4f {
    if channel.key_count == 0u {
        return rest;
    }
    var low = 0u;
    var high = channel.key_count;
    while low < high {
        let middle = (low + high) / 2u;
        if times[channel.times + middle] <= time {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    let key = max(low, 1u) - 1u;
    let is_cubic = channel.interpolation == CUBIC;
    let at = channel.values + select(key, 3u * key + 1u, is_cubic);
    var value = values[at];
    if low > 0u && low < channel.key_count && channel.interpolation != STEP {
        let start = times[channel.times + key];
        let interval = times[channel.times + low] - start;
        let t = (time - start) / interval;
        if is_cubic {
            let bend = (1.0 - t) * values[at + 1u] - t * values[at + 2u];
            value = mix(value, values[at + 3u], t * t * (3.0 - 2.0 * t)) + interval * t * (1.0 - t) * bend;
        } else if is_rotation {
            value = slerp(value, values[at + 1u], t);
        } else {
            value = mix(value, values[at + 1u], t);
        }
    }
    return select(value, normalize(value), is_rotation && is_cubic);
}

fn multiply(a: mat3x4f, b: mat3x4f) -> mat3x4f {
    return mat4x4f(b[0], b[1], b[2], vec4f(0.0, 0.0, 0.0, 1.0)) * a;
}

fn local_matrix(t: vec3f, q: vec4f, s: vec3f) -> mat3x4f {
    return mat3x4f(
        vec4f(vec3f(1.0 - 2.0 * (q.y * q.y + q.z * q.z), 2.0 * (q.x * q.y - q.z * q.w), 2.0 * (q.x * q.z + q.y * q.w)) * s, t.x),
        vec4f(vec3f(2.0 * (q.x * q.y + q.z * q.w), 1.0 - 2.0 * (q.x * q.x + q.z * q.z), 2.0 * (q.y * q.z - q.x * q.w)) * s, t.y),
        vec4f(vec3f(2.0 * (q.x * q.z - q.y * q.w), 2.0 * (q.y * q.z + q.x * q.w), 1.0 - 2.0 * (q.x * q.x + q.y * q.y)) * s, t.z),
    );
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let instance = (group.y * ROW + group.x) * 64u + lane;
    if instance >= arrayLength(&layers) / LAYERS {
        return;
    }
    for (var place = 0u; place < NODES; place++) {
        let node = nodes[place];
        var translation: vec4f;
        var rotation: vec4f;
        var scale: vec4f;
        for (var number = 0u; number < LAYERS; number++) {
            let layer = layers[instance * LAYERS + number];
            let first = (layer.clip * NODES + node.index) * 3u;
            let t = sample_channel(channels[first], layer.time, node.translation, false);
            let r = sample_channel(channels[first + 1u], layer.time, node.rotation, true);
            let s = sample_channel(channels[first + 2u], layer.time, node.scale, false);
            if LAYERS == 1u || number == 0u {
                translation = t;
                rotation = r;
                scale = s;
            } else {
                translation = mix(translation, t, layer.weight);
                rotation = slerp(rotation, r, layer.weight);
                scale = mix(scale, s, layer.weight);
            }
        }
        var model = local_matrix(translation.xyz, rotation, scale.xyz);
        if node.parent != 0xffffffffu {
            model = multiply(models[instance * NODES + node.parent], model);
        }
        models[instance * NODES + node.index] = model;
    }
    for (var joint = 0u; joint < JOINTS; joint++) {
        palette[instance * JOINTS + joint] = multiply(models[instance * NODES + joints[joint].node], joints[joint].inverse_bind);
    }
}
