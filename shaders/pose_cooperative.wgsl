// The pose kernel for hardware: one invocation a node, and several instances a workgroup.
//
// The hierarchy is resolved by pointer jumping (Wyllie, 1979): each round multiplies a node by the product that
// its ancestor holds and doubles the distance, so depth 13 takes 4 rounds with every lane busy. A rig with more
// nodes than a workgroup has lanes goes through in chunks, and the few ancestors that later chunks need are carried.

var<workgroup> matrices: array<mat3x4f, COOPERATIVE_GROUP>;
var<workgroup> ancestors: array<u32, COOPERATIVE_GROUP>;
var<workgroup> carried: array<mat3x4f, STACK_SLOTS>;
// Each instance's bounds as ordered integers; the lowest corner is inverted so that both take a maximum.
var<workgroup> corners: array<atomic<u32>, 6u * MOST_INSTANCES_PER_GROUP>;

fn local_pose(subject: Subject, node: Node, position: u32) -> ThrongTransform {
    if HAS_GIVEN_POSES {
        return given_pose(subject, node);
    }
    var pose = sample_node(open_playhead(subject, subject.record.clip, subject.record.time), subject.rig, position);
    if HAS_LAYERS {
        let layer_count = count_layers(subject);
        for (var index = 0u; index < layer_count; index++) {
            pose = blend_node(pose, open_layer(subject, index), subject.rig, position);
        }
    }
    return pose;
}

// Neighbouring lanes write neighbouring 16-byte words, so each palette byte is written once and coalesced.
// `first_lane` holds the matrix of position `start`.
fn write_palettes(subject: Subject, lane: u32, first_lane: u32, start: u32) {
    if HAS_PALETTE {
        for (var word = lane; word < 3u * subject.rig.joint_count; word += page.lanes) {
            let joint = word / 3u;
            let offset = load_joint(subject.rig, joint).x - start;
            if offset < page.lanes {
                let row = matrices[first_lane + offset][word - 3u * joint];
                palette_out[3u * subject.slot * page.joints + word] = multiply_row(row, load_inverse_bind(subject.rig, joint));
            }
        }
    }
    if HAS_PALETTE_4X4 {
        for (var word = lane; word < 4u * subject.rig.joint_count; word += page.lanes) {
            let offset = load_joint(subject.rig, word >> 2u).x - start;
            if offset < page.lanes {
                let unit = select(vec4f(), vec4f(1.0), vec4u(0u, 1u, 2u, 3u) == vec4u(word & 3u));
                let column = vec4f(unit * load_inverse_bind(subject.rig, word >> 2u), unit.w);
                palette_4x4_out[4u * subject.slot * page.joints + word] = vec4f(column * matrices[first_lane + offset], unit.w);
            }
        }
    }
}

fn corner(index: u32, invert: u32) -> vec3f {
    return vec3f(
        unordered(atomicLoad(&corners[index]) ^ invert),
        unordered(atomicLoad(&corners[index + 1u]) ^ invert),
        unordered(atomicLoad(&corners[index + 2u]) ^ invert),
    );
}

// Every invocation reaches every barrier, so one without work goes along instead of returning.
@compute @workgroup_size(COOPERATIVE_GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) invocation: u32) {
    let member = invocation / page.lanes;
    let first_lane = member * page.lanes;
    let lane = invocation - first_lane;
    let entry = group_index(group) * page.instances_per_group + member;
    let subject = open_subject(select(THRONG_NONE, instance_of(entry), member < page.instances_per_group));
    var bounds = ThrongBounds(vec3f(FAR), vec3f(-FAR));
    if HAS_BOUNDS && invocation < 6u * MOST_INSTANCES_PER_GROUP {
        atomicStore(&corners[invocation], 0u);
    }

    for (var start = 0u; start < page.nodes; start += page.lanes) {
        let position = start + lane;
        let has_node = position < subject.rig.node_count;
        var node: Node;
        var model = mat3x4f();
        var ancestor = NO_LINK;
        if has_node {
            node = load_node(subject.rig, position);
            let pose = local_pose(subject, node, position);
            write_local(subject, node, pose);
            model = compose(pose);
            if node.parent < start {
                model = multiply(carried[node.parent_slot], model);
            } else if node.parent != NO_LINK {
                ancestor = first_lane + node.parent - start;
            }
        }
        if !NEEDS_HIERARCHY {
            continue;
        }

        var changed = true;
        for (var round = 0u; round < directory.hierarchy_rounds; round++) {
            if changed {
                matrices[invocation] = model;
                ancestors[invocation] = ancestor;
            }
            workgroupBarrier();
            changed = ancestor != NO_LINK;
            if changed {
                model = multiply(matrices[ancestor], model);
                ancestor = ancestors[ancestor];
            }
            workgroupBarrier();
        }

        if has_node {
            if node.last_child >= start + page.lanes {
                carried[node.slot] = model;
            }
            matrices[invocation] = write_node(subject, node, position, model, &bounds);
        }
        workgroupBarrier();
        write_palettes(subject, lane, first_lane, start);
        if start + page.lanes < page.nodes {
            workgroupBarrier();
        }
    }

    if HAS_BOUNDS {
        if subject.valid && bounds.min.x != FAR {
            for (var axis = 0u; axis < 3u; axis++) {
                atomicMax(&corners[6u * member + axis], ~ordered(bitcast<u32>(bounds.min[axis])));
                atomicMax(&corners[6u * member + 3u + axis], ordered(bitcast<u32>(bounds.max[axis])));
            }
        }
        workgroupBarrier();
        if subject.valid && lane == 0u {
            write_bounds(subject, ThrongBounds(corner(6u * member, 0xffffffffu), corner(6u * member + 3u, 0u)));
        }
    }
}
