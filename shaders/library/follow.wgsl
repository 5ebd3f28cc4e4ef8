// Writes one output from the copy that it was sampled into, maybe some frames ago. Local poses are written as they are,
// and any other output gets this frame's placements.

fn load_unplaced(element: u32) -> mat3x4f {
    return mat3x4f(unplaced[3u * element], unplaced[3u * element + 1u], unplaced[3u * element + 2u]);
}

fn follow_joints(subject: Subject, placement: mat3x4f, lane: u32) {
    for (var joint = lane; joint < subject.rig.joint_count; joint += page.lanes) {
        let element = subject.slot * page.joints + palette_index(subject.rig, joint);
        if HAS_PALETTE {
            let skin = multiply(placement, load_unplaced(element));
            palette_out[3u * element] = skin[0];
            palette_out[3u * element + 1u] = skin[1];
            palette_out[3u * element + 2u] = skin[2];
        } else {
            for (var word = 4u * element; word < 4u * element + 4u; word++) {
                palette_4x4_out[word] = vec4f(unplaced[word] * placement, unplaced[word].w);
            }
        }
    }
}

fn follow_placement(subject: Subject, lane: u32) {
    let placement = placements[subject.index];
    if HAS_BOUNDS {
        let low = unplaced[2u * subject.slot].xyz;
        let high = unplaced[2u * subject.slot + 1u].xyz;
        write_bounds(subject, moved_box(0.5 * high + 0.5 * low, 0.5 * high - 0.5 * low, placement));
    } else if HAS_SOCKETS {
        for (var socket = lane; socket < subject.rig.socket_count; socket += page.lanes) {
            let element = subject.slot * page.sockets + socket;
            sockets_out[element] = multiply(placement, load_unplaced(element));
        }
    } else {
        follow_joints(subject, placement, lane);
    }
}

@compute @workgroup_size(COOPERATIVE_GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) invocation: u32) {
    let member = invocation / page.lanes;
    let lane = invocation - member * page.lanes;
    let subject = open_subject(select(THRONG_NONE, group_index(group) * page.side_by_side + member, member < page.side_by_side));
    if !subject.valid {
        return;
    }
    if HAS_LOCAL {
        for (var step = lane; step < subject.rig.node_count; step += page.lanes) {
            let element = subject.slot * page.nodes + load_node(subject.rig, step).index;
            local_out[element] = load_unplaced(element);
        }
    } else {
        follow_placement(subject, lane);
    }
}
