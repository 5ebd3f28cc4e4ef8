// What the steps of sorting a job's entries share. src/gpu/buckets.rs explains buckets. Here those of all pages are
// numbered together, page by page.
//
// It is a counting sort, whose cost follows the length of the list:
//
// 1. `plan_sort` clears the tallies, and sizes the dispatches of steps 2 and 4.
// 2. `tally`, in tally.wgsl, chooses each entry's bucket and counts it there.
// 3. `plan_buckets` gives each bucket a range of the sorted list, and its work. Its tally becomes the range's start.
// 4. `place` counts again from there, which gives each entry its index in the sorted list.

struct Request {
    // Where the count lies in `counts`, and the most that the list holds.
    count_at: u32,
    list_capacity: u32,
    instance_capacity: u32,
    instances_per_page: u32,
    bucket_count: u32,
    // The words from one bucket's arguments to the next.
    argument_words: u32,
    pass_count: u32,
    buckets_per_page: u32,
    // Whether the user gave a visible list, and a buffer of levels.
    has_list: u32,
    has_levels: u32,
    // The rigs that the buckets were planned for.
    known_rigs: u32,
    // THRONG_NONE if every instance is sampled in every frame.
    idle_bucket: u32,
    // These two go by level.
    bucket_of_level: vec4u,
    periods: vec4u,
    // This goes by a bucket's number in its page.
    instances_per_iteration: vec4u,
    // Each pass's instances side by side in the low half of a number, and its most iterations in the high.
    passes: array<vec4u, (MOST_PASSES + 3u) / 4u>,
}

struct Tallies {
    // The entries that have been given a range.
    sorted: atomic<u32>,
    list_length: u32,
    frame: u32,
    buckets: array<atomic<u32>>,
}

// An entry of the sorted list, with its instance's level on top, and its bucket or THRONG_NONE.
struct Choice {
    entry: u32,
    bucket: u32,
}

@group(0) @binding(0) var<uniform> request: Request;
@group(0) @binding(1) var<storage, read_write> tallies: Tallies;
@group(0) @binding(2) var<storage, read_write> choices: array<Choice>;

fn item_index(group: vec3u, lane: u32) -> u32 {
    return (group.y * GROUPS_PER_ROW + group.x) * HELPER_GROUP + lane;
}

var<workgroup> shared_list_length: u32;

// Whether a workgroup has no entry of the list, as most have in a dispatch that is large enough for any count.
fn is_past_the_list(group: vec3u, lane: u32) -> bool {
    if lane == 0u {
        shared_list_length = tallies.list_length;
    }
    return item_index(group, 0u) >= workgroupUniformLoad(&shared_list_length);
}

// A whole list adding to a few tallies would queue up. So a workgroup first counts among itself, for as many buckets as
// it has lanes, and adds each sum once.
var<workgroup> own_tallies: array<atomic<u32>, HELPER_GROUP>;
var<workgroup> tallies_before: array<u32, HELPER_GROUP>;

// Adds one to a bucket's tally, and returns what that was before.
fn count_in(bucket: u32, lane: u32) -> u32 {
    let is_counted_here = bucket < HELPER_GROUP;
    atomicStore(&own_tallies[lane], 0u);
    workgroupBarrier();
    var before = 0u;
    if is_counted_here {
        before = atomicAdd(&own_tallies[bucket], 1u);
    } else if bucket != THRONG_NONE {
        before = atomicAdd(&tallies.buckets[bucket], 1u);
    }
    workgroupBarrier();
    let sum = atomicLoad(&own_tallies[lane]);
    if sum != 0u {
        tallies_before[lane] = atomicAdd(&tallies.buckets[lane], sum);
    }
    workgroupBarrier();
    if is_counted_here {
        before += tallies_before[bucket];
    }
    return before;
}
