// Turns a list's count, which another shader may have written, into work and dispatches. It is the twin of
// src/gpu/work.rs. A job that needs no sort runs `plan_one_page` and reads the user's list as it is. The other entry
// points are steps of the sort in sort.wgsl.

@group(0) @binding(3) var<storage, read> counts: array<u32>;
// The arguments of each bucket, and after them the sort's own dispatch.
@group(0) @binding(4) var<storage, read_write> dispatches: array<vec4u>;
@group(0) @binding(5) var<storage, read_write> sorted: array<u32>;

fn list_length() -> u32 {
    return min(counts[request.count_at], request.list_capacity);
}

fn dispatch_over(items: u32, items_per_group: u32) -> vec4u {
    let groups = (items + items_per_group - 1u) / items_per_group;
    return vec4u(min(groups, GROUPS_PER_ROW), (groups + GROUPS_PER_ROW - 1u) / GROUPS_PER_ROW, 1u, 0u);
}

fn write_arguments(bucket: u32, first_entry: u32, count: u32) {
    // The idle bucket, which is last, has no tiles.
    let instances_per_iteration = request.instances_per_iteration[min(bucket % request.buckets_per_page, LAST_LEVEL)];
    var iterations = 0xffffffffu;
    if instances_per_iteration != 0u {
        iterations = max(count / instances_per_iteration, 1u);
    }
    let start = bucket * request.argument_words;
    dispatches[start] = vec4u(count, first_entry, iterations, 0u);
    for (var index = 0u; index < request.pass_count; index++) {
        let sizes = request.passes[index / 4u][index % 4u];
        dispatches[start + 1u + index] = dispatch_over(count, (sizes & HALF_MASK) * min(iterations, sizes >> HALF_BITS));
    }
}

@compute @workgroup_size(1)
fn plan_one_page() {
    write_arguments(0u, 0u, list_length());
}

// Makes every instance's last update seem long ago.
@compute @workgroup_size(1)
fn make_all_due() {
    const AGES = 1u << 30u;
    tallies.frame += AGES;
}

@compute @workgroup_size(HELPER_GROUP)
fn plan_sort(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let bucket = item_index(group, lane);
    if bucket < request.bucket_count {
        atomicStore(&tallies.buckets[bucket], 0u);
    }
    if bucket == 0u {
        atomicStore(&tallies.sorted, 0u);
        tallies.list_length = list_length();
        tallies.frame += 1u;
        dispatches[request.bucket_count * request.argument_words] = dispatch_over(list_length(), HELPER_GROUP);
    }
}

@compute @workgroup_size(HELPER_GROUP)
fn plan_buckets(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let bucket = item_index(group, lane);
    if bucket < request.bucket_count {
        let count = atomicLoad(&tallies.buckets[bucket]);
        // The ranges may come in any order, so they need no running sum.
        let first_entry = atomicAdd(&tallies.sorted, count);
        atomicStore(&tallies.buckets[bucket], first_entry);
        write_arguments(bucket, first_entry, count);
    }
}

@compute @workgroup_size(HELPER_GROUP)
fn place(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    if is_past_the_list(group, lane) {
        return;
    }
    let item = item_index(group, lane);
    var choice = Choice(0u, THRONG_NONE);
    if item < tallies.list_length {
        choice = choices[item];
    }
    let at = count_in(choice.bucket, lane);
    if choice.bucket != THRONG_NONE {
        sorted[at] = choice.entry;
    }
}
