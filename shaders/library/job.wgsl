// What one dispatch covers, and which instance each invocation works on.

struct Page {
    first_instance: u32,
    end_instance: u32,
    // Elements per instance in each output.
    nodes: u32,
    joints: u32,
    sockets: u32,
    weights: u32,
    properties: u32,
    // The largest rig that may write. It is larger than the slot in the counts that no output of the job uses.
    joint_room: u32,
    socket_room: u32,
    weight_room: u32,
    layer_capacity: u32,
    // Invocations that share an instance, and instances that a workgroup has in hand at once.
    lanes: u32,
    side_by_side: u32,
    // Which of two swapped buffers has the current palette.
    side: u32,
    // Whether its entries come from the sort, and so have their levels on top.
    is_sorted: u32,
    unused: u32,
    // By level, the most frames from one write of the pass's outputs to the next, for an instance that stays listed.
    periods: vec4u,
}

// What one bucket of the page has to do in this frame. An *entry* is one instance to sample, counted from 0 in each bucket.
struct Work {
    count: u32,
    // Where its entries start in the visible list.
    first_entry: u32,
    // The iterations that a workgroup of the tiled kernel takes, if it has room for so many.
    turns: u32,
    unused: u32,
}

@group(1) @binding(0) var<uniform> page: Page;
@group(1) @binding(1) var<uniform> work: Work;

// The records with their floats as bits, so that no driver can flush a denormal or lose a NaN on the way in.
struct InstanceBits {
    rig: u32,
    clip: u32,
    time: u32,
    first_layer: u32,
    layer_count: u32,
    generation: u32,
    level_of_detail: u32,
    goals: u32,
}

struct LayerBits {
    clip: u32,
    time: u32,
    weight: u32,
    mask: u32,
    mode: u32,
    later_weight: u32,
}

struct GoalBits {
    point: vec3u,
    weight: u32,
    normal: vec3u,
    header: u32,
}

fn goal_count(record: InstanceBits) -> u32 {
    return record.goals % (1u << GOAL_COUNT_BITS);
}

// Dispatches are two-dimensional, to pass 65,535 workgroups.
fn group_index(group: vec3u) -> u32 {
    return group.y * GROUPS_PER_ROW + group.x;
}

// An instance, and its level if that is not the one in its record. Either may be THRONG_NONE.
struct Listed {
    index: u32,
    level: u32,
}

fn read_entry(entry: u32) -> Listed {
    if entry >= work.count {
        return Listed(THRONG_NONE, THRONG_NONE);
    }
    if !HAS_VISIBLE {
        return Listed(page.first_instance + entry, THRONG_NONE);
    }
    let word = visible[work.first_entry + entry];
    if page.is_sorted != 0u {
        return Listed(word & UNDER_LEVEL, word >> LEVEL_SHIFT);
    }
    // The user's own list may name anything.
    return Listed(select(THRONG_NONE, word, word < page.end_instance), THRONG_NONE);
}

// An instance to sample. Its rig has no nodes, joints or cells unless it is `valid`.
struct Subject {
    valid: bool,
    // THRONG_NONE if the entry names no instance.
    index: u32,
    // Its index in this page.
    slot: u32,
    level: u32,
    record: InstanceBits,
    // The level's part of it, in a kernel that has levels.
    rig: RigHeader,
}

fn open_subject(entry: u32) -> Subject {
    let listed = read_entry(entry);
    let index = listed.index;
    var subject: Subject;
    subject.index = index;
    if index != THRONG_NONE && instances[index].rig < directory.rig_count {
        let rig = load_rig(instances[index].rig);
        // A later clip can add properties to a rig, so those never keep it from being sampled.
        if rig.node_count <= page.nodes && rig.joint_count <= page.joint_room && rig.socket_count <= page.socket_room
            && rig.weight_count <= page.weight_room {
            let level = select(listed.level, min(instances[index].level_of_detail, LAST_LEVEL), listed.level == THRONG_NONE);
            subject = Subject(true, index, index - page.first_instance, level, instances[index], at_level(rig, level));
        }
    }
    return subject;
}
