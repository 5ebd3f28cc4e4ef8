// Turns a visible list and its count, which another shader wrote, into each page's work and dispatches. It is the
// twin of src/gpu/work.rs.
//
// A job of one page runs `plan_one_page` and reads the list as it is. With more, each page must see only its own
// entries, so the list goes through a counting sort, whose cost follows the list's length:
//
// 1. `plan_sort` clears the tallies, and sizes the dispatches of steps 2 and 4.
// 2. `tally` counts each page's entries.
// 3. `plan_pages` gives each page a range of the sorted list, and its work. Its tally becomes the start of the range.
// 4. `place` counts again from there, which gives each entry its place.

struct Request {
    // Where the count lies in `counts`, and the most that the list holds.
    count_at: u32,
    list_capacity: u32,
    instance_capacity: u32,
    instances_per_page: u32,
    page_count: u32,
    // The words from one page's block to the next.
    block_words: u32,
    pass_count: u32,
    instances_per_turn: u32,
    // Each pass's instances side by side in x, and its most turns in y.
    passes: array<vec4u, MOST_PASSES>,
}

@group(0) @binding(0) var<uniform> request: Request;
@group(0) @binding(1) var<storage, read> counts: array<u32>;
@group(0) @binding(2) var<storage, read> list: array<u32>;
// A block for each page, and after them the sort's own dispatch.
@group(0) @binding(3) var<storage, read_write> blocks: array<vec4u>;
// One for each page, and after them the entries that have been given a range.
@group(0) @binding(4) var<storage, read_write> tallies: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> sorted: array<u32>;

fn list_length() -> u32 {
    return min(counts[request.count_at], request.list_capacity);
}

fn item_index(group: vec3u, lane: u32) -> u32 {
    return (group.y * GROUPS_PER_ROW + group.x) * HELPER_GROUP + lane;
}

fn dispatch_over(items: u32, items_per_group: u32) -> vec4u {
    let groups = (items + items_per_group - 1u) / items_per_group;
    return vec4u(min(groups, GROUPS_PER_ROW), (groups + GROUPS_PER_ROW - 1u) / GROUPS_PER_ROW, 1u, 0u);
}

fn write_block(page: u32, first_entry: u32, count: u32) {
    var turns = 0xffffffffu;
    if request.instances_per_turn != 0u {
        turns = max(count / request.instances_per_turn, 1u);
    }
    let block = page * request.block_words;
    blocks[block] = vec4u(count, first_entry, turns, 0u);
    for (var index = 0u; index < request.pass_count; index++) {
        let sizes = request.passes[index];
        blocks[block + 1u + index] = dispatch_over(count, sizes.x * min(turns, sizes.y));
    }
}

@compute @workgroup_size(1)
fn plan_one_page() {
    write_block(0u, 0u, list_length());
}

@compute @workgroup_size(HELPER_GROUP)
fn plan_sort(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let page = item_index(group, lane);
    if page <= request.page_count {
        atomicStore(&tallies[page], 0u);
    }
    if page == 0u {
        blocks[request.page_count * request.block_words] = dispatch_over(list_length(), HELPER_GROUP);
    }
}

@compute @workgroup_size(HELPER_GROUP)
fn plan_pages(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let page = item_index(group, lane);
    if page < request.page_count {
        let count = atomicLoad(&tallies[page]);
        // The ranges may come in any order, so they need no running sum.
        let first_entry = atomicAdd(&tallies[request.page_count], count);
        atomicStore(&tallies[page], first_entry);
        write_block(page, first_entry, count);
    }
}

// A whole list adding to a few tallies would queue up. So a workgroup first counts among itself, for as many pages as
// it has lanes, and adds each sum once.
var<workgroup> own_tallies: array<atomic<u32>, HELPER_GROUP>;
var<workgroup> tallies_before: array<u32, HELPER_GROUP>;

// The instance of an entry, or THRONG_NONE if it is past the count or names none.
fn listed_instance(entry: u32) -> u32 {
    if entry < list_length() && list[entry] < request.instance_capacity {
        return list[entry];
    }
    return THRONG_NONE;
}

// Adds one to the tally of an instance's page, and returns what that was before.
fn count_instance(instance: u32, lane: u32) -> u32 {
    let page = instance / request.instances_per_page;
    let is_counted_here = instance != THRONG_NONE && page < HELPER_GROUP;
    atomicStore(&own_tallies[lane], 0u);
    workgroupBarrier();
    var before = 0u;
    if is_counted_here {
        before = atomicAdd(&own_tallies[page], 1u);
    } else if instance != THRONG_NONE {
        before = atomicAdd(&tallies[page], 1u);
    }
    workgroupBarrier();
    let sum = atomicLoad(&own_tallies[lane]);
    if sum != 0u {
        tallies_before[lane] = atomicAdd(&tallies[lane], sum);
    }
    workgroupBarrier();
    if is_counted_here {
        before += tallies_before[page];
    }
    return before;
}

@compute @workgroup_size(HELPER_GROUP)
fn tally(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    if item_index(group, 0u) < list_length() {
        count_instance(listed_instance(item_index(group, lane)), lane);
    }
}

@compute @workgroup_size(HELPER_GROUP)
fn place(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    if item_index(group, 0u) < list_length() {
        let instance = listed_instance(item_index(group, lane));
        let at = count_instance(instance, lane);
        if instance != THRONG_NONE {
            sorted[at] = instance;
        }
    }
}
