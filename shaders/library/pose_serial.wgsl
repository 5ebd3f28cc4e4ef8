// The pose kernel with one invocation an instance. It has no barriers, which suits software drivers.

fn write_joints(subject: Subject, node: Node, placed: mat3x4f) {
    var joint = node.first_joint;
    while joint != NO_LINK {
        let entry = load_joint(subject.rig, joint);
        let skin = multiply(placed, load_inverse_bind(subject.rig, joint));
        let element = subject.slot * page.joints + select(joint, entry.z, HAS_LEVELS);
        if HAS_PALETTE {
            palette_out[3u * element] = skin[0];
            palette_out[3u * element + 1u] = skin[1];
            palette_out[3u * element + 2u] = skin[2];
        }
        if HAS_PALETTE_4X4 {
            let columns = transpose(skin);
            palette_4x4_out[4u * element] = vec4f(columns[0], 0.0);
            palette_4x4_out[4u * element + 1u] = vec4f(columns[1], 0.0);
            palette_4x4_out[4u * element + 2u] = vec4f(columns[2], 0.0);
            palette_4x4_out[4u * element + 3u] = vec4f(columns[3], 1.0);
        }
        if HAS_COMPACT_PALETTE {
            compact_palette_out[element] = pack_joint(skin);
        }
        joint = entry.y;
    }
}

@compute @workgroup_size(SERIAL_GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let subject = open_subject(group_index(group) * SERIAL_GROUP + lane);
    if !subject.valid {
        return;
    }
    let base = open_playhead(subject, subject.record.clip, subject.record.time);
    var open_layers: array<OpenLayer, MAX_LAYERS>;
    let layer_count = select(0u, count_layers(subject), HAS_LAYERS);
    if HAS_LAYERS {
        for (var index = 0u; index < layer_count; index++) {
            open_layers[index] = open_layer(subject, index);
        }
    }

    // A node's parent is mostly the node before it, so the stack is touched only at branches.
    var stack: array<mat3x4f, STACK_SLOTS>;
    var model: mat3x4f;
    var bounds = empty_bounds();
    for (var step = 0u; step < subject.rig.node_count; step++) {
        let node = load_node(subject.rig, step);
        var pose: ThrongTransform;
        if HAS_GIVEN_POSES {
            pose = given_pose(subject, node);
        } else {
            pose = sample_node(base, subject.rig, node.position);
        }
        if HAS_LAYERS {
            for (var index = 0u; index < layer_count; index++) {
                pose = blend_node(pose, open_layers[index], subject.rig, node.position);
            }
        }
        pose = with_edits(subject, node, pose);
        write_local(subject, node, pose);
        if !NEEDS_HIERARCHY {
            continue;
        }
        if node.parent == NO_LINK {
            model = compose(pose);
        } else {
            if node.parent + 1u != step {
                model = stack[node.parent_slot];
            }
            model = multiply(model, compose(pose));
        }
        if node.last_child > step + 1u {
            stack[node.slot] = model;
        }
        let placed = write_node(subject, node, step, model, &bounds);
        if WRITES_JOINTS {
            write_joints(subject, node, placed);
        }
    }
    if HAS_BOUNDS {
        write_bounds(subject, bounds);
    }
}
