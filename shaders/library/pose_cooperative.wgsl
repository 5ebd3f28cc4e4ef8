// The pose kernel that takes any rig: one invocation a node, and several instances a workgroup.
//
// The hierarchy is resolved by pointer jumping (Wyllie, 1979): each round multiplies a node by the product that
// its ancestor holds and doubles the distance, so depth 13 takes 4 rounds with every lane busy. A rig with more
// nodes than a workgroup has lanes goes through in chunks, and the few ancestors that later chunks need are carried.

var<workgroup> ancestors: array<u32, GROUP>;
var<workgroup> carried: array<mat3x4f, STACK_SLOTS>;

fn local_pose(subject: Subject, node: Node) -> ThrongTransform {
    if HAS_GIVEN_POSES {
        return given_pose(subject, node);
    }
    var pose = sample_node(open_playhead(subject, subject.record.clip, subject.record.time), subject.rig, node.position);
    if HAS_LAYERS {
        let layer_count = count_layers(subject);
        for (var index = 0u; index < layer_count; index++) {
            pose = blend_node(pose, open_layer(subject, index), subject.rig, node.position);
        }
    }
    return with_edits(subject, node, pose);
}

// Every invocation of a workgroup with work reaches every barrier, so one without any goes along.
@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) invocation: u32) {
    let first_entry = group_index(group) * page.side_by_side;
    if first_entry >= work.count {
        return;
    }
    let member = invocation / page.lanes;
    let first_lane = member * page.lanes;
    let lane = invocation - first_lane;
    let subject = open_subject(select(THRONG_NONE, first_entry + member, member < page.side_by_side));
    var bounds = empty_bounds();
    if HAS_BOUNDS && invocation < MOST_SIDE_BY_SIDE {
        clear_corners(invocation);
    }

    // An instance with less than the whole workgroup has a lane for every node that its bucket can have.
    let end = select(page.lanes, page.nodes, page.lanes == GROUP);
    for (var start = 0u; start < end; start += page.lanes) {
        let step = start + lane;
        let has_node = step < subject.rig.node_count;
        var node: Node;
        var model = mat3x4f();
        var ancestor = NO_LINK;
        if has_node {
            node = load_node(subject.rig, step);
            let pose = local_pose(subject, node);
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
            matrices[invocation] = write_node(subject, node, step, model, &bounds);
        }
        workgroupBarrier();
        gather_palettes(subject, 0u, lane, first_lane, start);
        if start + page.lanes < end {
            workgroupBarrier();
        }
    }

    if HAS_BOUNDS {
        grow_corners(member, bounds);
        workgroupBarrier();
        if subject.valid && lane == 0u {
            write_bounds(subject, read_corners(member));
        }
    }
}
