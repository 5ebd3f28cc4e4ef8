// What one dispatch covers, and which instance each invocation works on.

struct Page {
    first_instance: u32,
    end_instance: u32,
    // Elements an instance in each output.
    nodes: u32,
    joints: u32,
    sockets: u32,
    weights: u32,
    properties: u32,
    // The largest rig that may write. It is larger than the slot in the counts that no output of the job uses.
    joint_room: u32,
    socket_room: u32,
    weight_room: u32,
    property_room: u32,
    layer_capacity: u32,
    // Invocations that share an instance, and instances that a workgroup has in hand at once.
    lanes: u32,
    side_by_side: u32,
    // Which of two swapped buffers has the current palette.
    side: u32,
    unused: u32,
}

// What the page has to do in this frame. An *entry* is one instance to sample, counted from 0 in each page.
struct Work {
    count: u32,
    // Where the page's entries start in the visible list.
    first_entry: u32,
    // The turns that a workgroup of the tiled kernel takes, if it has room for so many.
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
    reserved: u32,
}

struct LayerBits {
    clip: u32,
    time: u32,
    weight: u32,
    mask: u32,
    mode: u32,
    reserved: u32,
}

// Dispatches are two-dimensional, to pass 65,535 workgroups.
fn group_index(group: vec3u) -> u32 {
    return group.y * GROUPS_PER_ROW + group.x;
}

// The instance of an entry, or THRONG_NONE if there is none.
fn instance_of(entry: u32) -> u32 {
    if entry >= work.count {
        return THRONG_NONE;
    }
    if !HAS_VISIBLE {
        return page.first_instance + entry;
    }
    // A job of one page reads the user's list as it is, and that may name anything.
    let index = visible[work.first_entry + entry];
    return select(THRONG_NONE, index, index >= page.first_instance && index < page.end_instance);
}

// An instance to sample. Its rig has no nodes, joints or cells unless it is `valid`.
struct Subject {
    valid: bool,
    index: u32,
    // Its place in this page.
    slot: u32,
    record: InstanceBits,
    rig: RigHeader,
}

fn open_subject(index: u32) -> Subject {
    var subject: Subject;
    if index != THRONG_NONE && instances[index].rig < directory.rig_count {
        let rig = load_rig(instances[index].rig);
        if rig.node_count <= page.nodes && rig.joint_count <= page.joint_room && rig.socket_count <= page.socket_room
            && rig.weight_count <= page.weight_room && rig.property_count <= page.property_room {
            subject = Subject(true, index, index - page.first_instance, instances[index], rig);
        }
    }
    return subject;
}
