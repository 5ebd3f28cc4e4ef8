// Picks the instances of one rig, at some levels, out of a job's sorted list.

struct Wanted {
    rig: u32,
    // A bit for each level.
    levels: u32,
    // Where the list's count lies in `counts`.
    count_at: u32,
    unused: u32,
}

@group(0) @binding(0) var<uniform> wanted: Wanted;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> list: array<u32>;
// The sort's tallies, which open with this.
@group(0) @binding(3) var<storage, read> sorted_count: u32;
@group(0) @binding(4) var<storage, read> sorted: array<u32>;
@group(0) @binding(5) var<storage, read> instances: array<ThrongInstance>;

var<workgroup> own_count: atomic<u32>;
var<workgroup> count_before: u32;

@compute @workgroup_size(1)
fn clear() {
    atomicStore(&counts[wanted.count_at], 0u);
}

// A workgroup counts among itself, and takes its range of the list all at once.
@compute @workgroup_size(HELPER_GROUP)
fn fill(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first_item = (group.y * GROUPS_PER_ROW + group.x) * HELPER_GROUP;
    if first_item >= sorted_count {
        return;
    }
    let item = first_item + lane;
    var index = THRONG_NONE;
    if item < sorted_count && ((wanted.levels >> (sorted[item] >> LEVEL_SHIFT)) & 1u) != 0u {
        let listed = sorted[item] & UNDER_LEVEL;
        index = select(THRONG_NONE, listed, instances[listed].rig == wanted.rig);
    }
    if lane == 0u {
        atomicStore(&own_count, 0u);
    }
    workgroupBarrier();
    var at = 0u;
    if index != THRONG_NONE {
        at = atomicAdd(&own_count, 1u);
    }
    workgroupBarrier();
    if lane == 0u {
        count_before = atomicAdd(&counts[wanted.count_at], atomicLoad(&own_count));
        // A full list keeps a count that it can back.
        atomicMin(&counts[wanted.count_at], arrayLength(&list));
    }
    workgroupBarrier();
    if index != THRONG_NONE && count_before + at < arrayLength(&list) {
        list[count_before + at] = index;
    }
}
