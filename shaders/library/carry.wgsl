// Copies a span of slots from one job's buffer to another's, where they may be larger. A kernel needs no more of a
// user's buffers than the storage usage that they have already.

// All in 4-byte words.
struct Span {
    source_start: u32,
    source_slot: u32,
    destination_start: u32,
    destination_slot: u32,
    // How much of each slot is copied, and how much in all.
    copied: u32,
    total: u32,
    unused: vec2u,
}

@group(0) @binding(0) var<uniform> span: Span;
// Writable only because it may lie in the same buffer as the destination.
@group(0) @binding(1) var<storage, read_write> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> destination: array<u32>;

@compute @workgroup_size(HELPER_GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = (group.y * GROUPS_PER_ROW + group.x) * HELPER_GROUP + lane;
    if index < span.total {
        let slot = index / span.copied;
        let word = index - slot * span.copied;
        let value = source[span.source_start + slot * span.source_slot + word];
        destination[span.destination_start + slot * span.destination_slot + word] = value;
    }
}
