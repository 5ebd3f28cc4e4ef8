// Puts one upload of changed placements or goals where they belong.

@group(0) @binding(0) var<uniform> count: vec4u;
@group(0) @binding(1) var<storage, read> destinations: array<u32>;
@group(0) @binding(2) var<storage, read> updates: array<vec4u>;
@group(0) @binding(3) var<storage, read_write> elements: array<vec4u>;

// `count` has the number of updates, and the words of each.
@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let update = id.x / count.y;
    // An update that a later one replaces has no destination.
    if update < count.x && destinations[update] != 0xffffffffu {
        elements[destinations[update] * count.y + id.x % count.y] = updates[id.x];
    }
}
