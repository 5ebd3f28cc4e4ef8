// The step of sort.wgsl that decides for each listed instance its level, whether it is sampled in this frame, and by
// which bucket's kernel.

// How an instance was last sampled, in a job with update periods.
struct Update {
    // One more than its rig's id, so that a zeroed one has never been.
    rig: u32,
    generation: u32,
    level: u32,
    frame: u32,
}

@group(0) @binding(3) var<storage, read> list: array<u32>;
@group(0) @binding(4) var<storage, read> instances: array<ThrongInstance>;
@group(0) @binding(5) var<storage, read> levels: array<u32>;
@group(0) @binding(6) var<storage, read_write> updates: array<Update>;

// Whether an instance is sampled in this frame. If so, that is noted.
fn take_update(index: u32, level: u32) -> bool {
    let now = Update(instances[index].rig + 1u, instances[index].generation, level, tallies.frame);
    let last = updates[index];
    let period = request.periods[level];
    // Updates are staggered, so that every frame has as much to do. An instance that was off the list may have missed one.
    let is_due = (now.frame + index) % period == 0u || now.frame - last.frame >= period;
    let is_new = now.rig != last.rig || now.generation != last.generation || now.level != last.level;
    if is_due || is_new {
        updates[index] = now;
    }
    return is_due || is_new;
}

fn choose(index: u32) -> Choice {
    if index >= request.instance_capacity {
        return Choice(0u, THRONG_NONE);
    }
    var level = instances[index].level_of_detail;
    if request.has_levels != 0u {
        level = levels[index];
    }
    level = min(level, LAST_LEVEL);
    // A rig that came later than the job may need the first bucket's lanes at any level. A vacant slot needs the fewest.
    let rig = instances[index].rig;
    var in_page = request.bucket_of_level[select(select(0u, level, rig < request.known_rigs), LAST_LEVEL, rig == THRONG_NONE)];
    if request.idle_bucket != THRONG_NONE && !take_update(index, level) {
        in_page = request.idle_bucket;
    }
    return Choice(index | (level << LEVEL_SHIFT), index / request.instances_per_page * request.buckets_per_page + in_page);
}

@compute @workgroup_size(HELPER_GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    if is_past_the_list(group, lane) {
        return;
    }
    let item = item_index(group, lane);
    var choice = Choice(0u, THRONG_NONE);
    if item < tallies.list_length {
        var index = item;
        if request.has_list != 0u {
            index = list[item];
        }
        choice = choose(index);
        choices[item] = choice;
    }
    count_in(choice.bucket, lane);
}
