// Keeping the previous frame's palette.
//
// Before sampling, every slot that was written last frame is copied, visible or not, so an instance that skips an
// update shows no motion. After sampling, a slot with a new occupant is copied again, so it has no past.

struct Occupant {
    // One more than its rig's id, so that a zeroed slot has never been written.
    rig: u32,
    generation: u32,
    written: u32,
}

var<workgroup> to_copy: array<u32, HISTORY_GROUP>;

// The slot to copy for an entry, or THRONG_NONE.
fn choose(entry: u32) -> u32 {
    if !AFTER_SAMPLING {
        if entry >= page.end_instance - page.first_instance || occupants[page.first_instance + entry].written == 0u {
            return THRONG_NONE;
        }
        occupants[page.first_instance + entry].written = 0u;
        return entry;
    }
    let subject = open_subject(instance_of(entry));
    if !subject.valid {
        // A slot seen vacant has a new occupant next time, whatever its generation.
        if instance_of(entry) != THRONG_NONE {
            occupants[instance_of(entry)].rig = 0u;
        }
        return THRONG_NONE;
    }
    let before = occupants[subject.index];
    occupants[subject.index] = Occupant(subject.record.rig + 1u, subject.record.generation, 1u);
    let is_new = before.rig != subject.record.rig + 1u || before.generation != subject.record.generation;
    return select(THRONG_NONE, subject.slot, is_new);
}

fn copy(slot: u32, lane: u32) {
    if HAS_PREVIOUS_PALETTE {
        for (var word = lane; word < 3u * page.joints; word += HISTORY_GROUP) {
            previous_palette_out[3u * slot * page.joints + word] = palette_out[3u * slot * page.joints + word];
        }
    }
    if HAS_PREVIOUS_PALETTE_4X4 {
        for (var word = lane; word < 4u * page.joints; word += HISTORY_GROUP) {
            previous_palette_4x4_out[4u * slot * page.joints + word] = palette_4x4_out[4u * slot * page.joints + word];
        }
    }
}

@compute @workgroup_size(HISTORY_GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    if lane < page.instances_per_group {
        to_copy[lane] = choose(group_index(group) * page.instances_per_group + lane);
    }
    workgroupBarrier();
    for (var member = 0u; member < page.instances_per_group; member++) {
        if to_copy[member] != THRONG_NONE {
            copy(to_copy[member], lane);
        }
    }
}
