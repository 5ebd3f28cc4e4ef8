// Keeping the previous frame's palette, with two kernels: one catches up, and the other notes arrivals.
//
// When palettes are copied, catching up comes before sampling. It copies each slot that was written last frame into
// the previous palette, visible or not, so an instance that skips an update shows no motion.
//
// When they are swapped, the two buffers trade roles each frame, and sampling overwrites the older. Catching up
// then comes last, and has only the slots that were written last frame but not in this one: their current palette is
// two frames old, and takes the previous one's value. A crowd that is sampled whole copies nothing.
//
// Either way, arrivals follows sampling. It marks the slots that were written, and makes the previous palette of a
// new occupant equal to its current one, so that it has no past. It does the same for the joints that a finer level of
// detail brings in. When palettes are swapped, a joint that a coarser level drops gets its last value in both.
//
// A past lasts for one update period, which is mostly one frame, and catching up counts it down. An instance that is
// written later than that has been out of view, and is treated as a new occupant.
//
// Previous sockets are kept in the same way, by passes of their own. For those, read "socket" for "joint". No level drops one.

struct Occupant {
    // One more than its rig's id, so that a zeroed slot has had nobody in it.
    rig: u32,
    generation: u32,
    // One more than the side whose palette is the newer, or EQUAL.
    ahead: u32,
    level: u32,
    // Its past is good for a write within this many frames.
    frames_left: u32,
}

// A slot's two palettes are equal.
const EQUAL = 0u;
// A word is one element of the output's array, which for a socket is its whole matrix.
const WORDS_PER_JOINT = select(select(1u, 4u, HAS_PREVIOUS_PALETTE_4X4), 3u, HAS_PREVIOUS_PALETTE);

// A slot to make equal. Its first `current_joints` take the current palette's value, and the rest the previous one's.
struct Copy {
    slot: u32,
    current_joints: u32,
    // If this is not 0, it is the rig's table of joints, and only those that `absent_at` leaves out are copied.
    joints: u32,
    joint_count: u32,
    absent_at: u32,
}

var<workgroup> copies: array<Copy, HISTORY_GROUP>;
var<workgroup> copy_count: atomic<u32>;

fn joints_per_slot() -> u32 {
    return select(page.joints, page.sockets, HAS_PREVIOUS_SOCKETS);
}

fn ask_for(copy: Copy) {
    copies[atomicAdd(&copy_count, 1u)] = copy;
}

fn catch_up(slot: u32) {
    let index = page.first_instance + slot;
    let ahead = occupants[index].ahead;
    // Whether it has been written since this kernel last ran.
    let is_fresh = select(ahead != EQUAL, ahead == page.side + 1u, SWAPS);
    if !is_fresh && occupants[index].frames_left != 0u {
        occupants[index].frames_left -= 1u;
    }
    if ahead != EQUAL && !(SWAPS && is_fresh) {
        occupants[index].ahead = EQUAL;
        ask_for(Copy(slot, select(joints_per_slot(), 0u, SWAPS), 0u, 0u, 0u));
    }
}

fn note_arrival(entry: u32) {
    let subject = open_subject(entry);
    if !subject.valid {
        // A slot seen vacant has a new occupant next time, whatever its generation.
        if subject.index != THRONG_NONE {
            occupants[subject.index].rig = 0u;
        }
        return;
    }
    let before = occupants[subject.index];
    let period = page.periods[subject.level];
    let after = Occupant(subject.record.rig + 1u, subject.record.generation, page.side + 1u, subject.level, period);
    occupants[subject.index] = after;
    let drops_joints = !HAS_PREVIOUS_SOCKETS && subject.rig.levels != 0u;
    if before.rig != after.rig || before.generation != after.generation || before.frames_left == 0u {
        // A smaller rig leaves the end of the slot as it was last frame, which after a swap is in the other buffer.
        let written = select(subject.rig.joint_count, subject.rig.socket_count, HAS_PREVIOUS_SOCKETS);
        ask_for(Copy(subject.slot, select(joints_per_slot(), written, SWAPS), 0u, 0u, 0u));
    } else if after.level < before.level && drops_joints {
        ask_for(Copy(subject.slot, page.joints, subject.rig.joints, subject.rig.joint_count, before.level));
    } else if SWAPS && after.level > before.level && drops_joints {
        ask_for(Copy(subject.slot, 0u, subject.rig.joints, subject.rig.joint_count, after.level));
    }
}

fn keep_word(at: u32) {
    if HAS_PREVIOUS_PALETTE {
        previous_palette_out[at] = palette_out[at];
    } else if HAS_PREVIOUS_PALETTE_4X4 {
        previous_palette_4x4_out[at] = palette_4x4_out[at];
    } else if HAS_PREVIOUS_SOCKETS {
        previous_sockets_out[at] = sockets_out[at];
    } else {
        previous_compact_palette_out[at] = compact_palette_out[at];
    }
}

fn restore_word(at: u32) {
    if HAS_PREVIOUS_PALETTE {
        palette_out[at] = previous_palette_out[at];
    } else if HAS_PREVIOUS_PALETTE_4X4 {
        palette_4x4_out[at] = previous_palette_4x4_out[at];
    } else if HAS_PREVIOUS_SOCKETS {
        sockets_out[at] = previous_sockets_out[at];
    } else {
        compact_palette_out[at] = previous_compact_palette_out[at];
    }
}

fn make_equal(copy: Copy, lane: u32) {
    for (var word = lane; word < WORDS_PER_JOINT * joints_per_slot(); word += HISTORY_GROUP) {
        let at = WORDS_PER_JOINT * copy.slot * joints_per_slot() + word;
        let joint = word / WORDS_PER_JOINT;
        if copy.joints == 0u || (joint < copy.joint_count && load_last_level(copy.joints, joint) < copy.absent_at) {
            if joint < copy.current_joints {
                keep_word(at);
            } else {
                restore_word(at);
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
            note_arrival(first + lane);
        }
    }
    workgroupBarrier();
    let count = atomicLoad(&copy_count);
    for (var index = 0u; index < count; index++) {
        make_equal(copies[index], lane);
    }
}
