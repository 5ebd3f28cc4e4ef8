// Keeping the previous frame's palette, with two kernels: one catches up, and the other notes arrivals.
//
// When palettes are copied, catching up comes before sampling. It copies each slot that was written last frame into
// the previous palette, visible or not, so an instance that skips an update shows no motion.
//
// When they are swapped, the two buffers trade places each frame, and sampling overwrites the older. Catching up
// then comes last, and has only the slots that were written last frame but not in this one: their current palette is
// two frames old, and takes the previous one's value. A crowd that is sampled whole copies nothing.
//
// Either way, arrivals follows sampling. It marks the slots that were written, and makes the previous palette of a
// new occupant equal to its current one, so that it has no past.

struct Occupant {
    // One more than its rig's id, so that a zeroed slot has had nobody in it.
    rig: u32,
    generation: u32,
    // One more than the side whose palette is the newer, or LEVEL.
    ahead: u32,
}

// A slot's two palettes are equal.
const LEVEL = 0u;

// A slot to make level. Its first `current_joints` take the current palette's value, and the rest the previous one's.
struct Copy {
    slot: u32,
    current_joints: u32,
}

var<workgroup> copies: array<Copy, HISTORY_GROUP>;
var<workgroup> copy_count: atomic<u32>;

fn ask_for_copy(slot: u32, current_joints: u32) {
    copies[atomicAdd(&copy_count, 1u)] = Copy(slot, current_joints);
}

fn catch_up(slot: u32) {
    let ahead = occupants[page.first_instance + slot].ahead;
    let was_sampled_now = SWAPS && ahead == page.side + 1u;
    if ahead != LEVEL && !was_sampled_now {
        occupants[page.first_instance + slot].ahead = LEVEL;
        ask_for_copy(slot, select(page.joints, 0u, SWAPS));
    }
}

fn note_arrival(index: u32) {
    let subject = open_subject(index);
    if !subject.valid {
        // A slot seen vacant has a new occupant next time, whatever its generation.
        if index != THRONG_NONE {
            occupants[index].rig = 0u;
        }
        return;
    }
    let before = occupants[index];
    let after = Occupant(subject.record.rig + 1u, subject.record.generation, page.side + 1u);
    occupants[index] = after;
    if before.rig != after.rig || before.generation != after.generation {
        // A smaller rig leaves the end of the slot as it was last frame, which after a swap is in the other buffer.
        ask_for_copy(subject.slot, select(page.joints, subject.rig.joint_count, SWAPS));
    }
}

fn make_level(copy: Copy, lane: u32) {
    if HAS_PREVIOUS_PALETTE {
        for (var word = lane; word < 3u * page.joints; word += HISTORY_GROUP) {
            let at = 3u * copy.slot * page.joints + word;
            if word < 3u * copy.current_joints {
                previous_palette_out[at] = palette_out[at];
            } else {
                palette_out[at] = previous_palette_out[at];
            }
        }
    }
    if HAS_PREVIOUS_PALETTE_4X4 {
        for (var word = lane; word < 4u * page.joints; word += HISTORY_GROUP) {
            let at = 4u * copy.slot * page.joints + word;
            if word < 4u * copy.current_joints {
                previous_palette_4x4_out[at] = palette_4x4_out[at];
            } else {
                palette_4x4_out[at] = previous_palette_4x4_out[at];
            }
        }
    }
}

// Each lane looks at one slot or entry, and then all lanes share each copy that was asked for.
@compute @workgroup_size(HISTORY_GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = group_index(group) * page.side_by_side;
    let end = select(work.count, page.end_instance - page.first_instance, CATCHES_UP);
    if first >= end {
        return;
    }
    if lane == 0u {
        atomicStore(&copy_count, 0u);
    }
    workgroupBarrier();
    if lane < page.side_by_side && first + lane < end {
        if CATCHES_UP {
            catch_up(first + lane);
        } else {
            note_arrival(instance_of(first + lane));
        }
    }
    workgroupBarrier();
    let count = atomicLoad(&copy_count);
    for (var index = 0u; index < count; index++) {
        make_level(copies[index], lane);
    }
}
