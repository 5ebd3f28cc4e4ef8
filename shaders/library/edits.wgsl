// Applying what solve.wgsl has made to a node's local pose.
//
// Each instance has EDITS words, numbered as src/bank/store_effectors.rs explains. Word 0 tells of a given pose: its weight,
// which may be 0, where it starts, and the address of the rig's nodes. The given poses follow the last instance's words.

// The number of a node's edit, or 0.
fn edit_at(rig: RigHeader, position: u32) -> u32 {
    if HAS_EDITS && rig.effectors != 0u {
        return values[rig.effectors + EFFECTORS_WORDS + (position >> 2u)][position & 3u];
    }
    return 0u;
}

// The instance must have goals.
fn has_given_pose(slot: u32) -> bool {
    return edits[EDITS * slot].x != 0u;
}

fn apply_edit(slot: u32, edit: u32, sampled: ThrongTransform) -> ThrongTransform {
    var pose = sampled;
    let change = bitcast<vec4f>(edits[EDITS * slot + edit]);
    pose.rotation = select(pose.rotation, multiply_rotations(change, pose.rotation), edit >= FIRST_TURN);
    pose.translation = select(pose.translation, pose.translation + change.xyz, edit == SHIFT_EDIT);
    return pose;
}

fn towards_given_pose(slot: u32, position: u32, pose: ThrongTransform) -> ThrongTransform {
    let given = edits[EDITS * slot];
    let weight = bitcast<f32>(given.x);
    let first = given.y + 3u * low_half(values[given.z + position].x);
    let rotation = bitcast<vec4f>(edits[first + ROTATION]);
    return ThrongTransform(
        blend_towards(pose.translation.xyzz, bitcast<vec4f>(edits[first + TRANSLATION]), weight, false).xyz,
        blend_towards(pose.rotation, rotation * inverseSqrt(dot(rotation, rotation)), weight, true),
        blend_towards(pose.scale.xyzz, bitcast<vec4f>(edits[first + SCALE]), weight, false).xyz,
    );
}

fn with_edits(subject: Subject, node: Node, sampled: ThrongTransform) -> ThrongTransform {
    var pose = sampled;
    if HAS_EDITS && goal_count(subject.record) != 0u {
        pose = apply_edit(subject.slot, edit_at(subject.rig, node.position), pose);
        if has_given_pose(subject.slot) {
            pose = towards_given_pose(subject.slot, node.position, pose);
        }
    }
    return pose;
}
