// Solves goals, with one invocation an instance, and leaves the edits that edits.wgsl applies. src/sampling/solving.rs explains
// the method, and src/bank/store_effectors.rs the tables.
//
// It walks the trunk, then each leg that has ground under it, to find how far the hips rise, and then each effector, to solve
// it. That is one loop over *tasks*, so that the kernel has only one copy of the code that samples.

// A goal in model space. One that counts for nothing has a weight of 0.
struct Wish {
    point: vec3f,
    weight: f32,
    normal: vec3f,
    is_ground: bool,
}

// Where an instance's goals are.
struct Found {
    first: u32,
    // Four bits for each effector: one more than the offset of its goal, or 0.
    offsets: u32,
    // Word 0 of its edits.
    pose: vec4u,
}

// As bits, infinity and NaN lie above every finite size.
fn is_in_range(numbers: vec3u) -> bool {
    return all((numbers & vec3u(~SIGN_BIT)) <= vec3u(LARGEST_BITS));
}

fn weight_of(goal: GoalBits) -> f32 {
    let is_sound = is_in_range(goal.point) && is_in_range(goal.normal) && is_in_range(vec3u(goal.weight));
    return bitcast<f32>(select(0u, min(goal.weight, ONE_BITS), is_sound && goal.weight < SIGN_BIT));
}

fn find_goals(subject: Subject) -> Found {
    var found = Found(subject.record.goals >> GOAL_COUNT_BITS, 0u, vec4u());
    let available = arrayLength(&goals) - min(found.first, arrayLength(&goals));
    let count = min(min(goal_count(subject.record), MOST_GOALS), available);
    for (var offset = 0u; offset < count; offset++) {
        let header = goals[found.first + offset].header;
        let kind = header & GOAL_KIND_MASK;
        let index = header >> GOAL_INDEX_SHIFT;
        if kind == POSE_GOAL {
            let first = EDITS * (page.end_instance - page.first_instance) + 3u * index;
            let is_there = first + 3u * subject.rig.node_count <= arrayLength(&edits);
            let weight = select(0.0, weight_of(goals[found.first + offset]), is_there);
            found.pose = vec4u(bitcast<u32>(weight), first, subject.rig.nodes, 0u);
        } else if kind != 0u && index < MAX_EFFECTORS {
            found.offsets = (found.offsets & ~(15u << (4u * index))) | ((offset + 1u) << (4u * index));
        }
    }
    return found;
}

// `takes` is the effector's kind.
fn load_wish(subject: Subject, found: Found, effector: u32, takes: u32) -> Wish {
    let offset = (found.offsets >> (4u * effector)) & 15u;
    if offset == 0u {
        return Wish();
    }
    let goal = goals[found.first + offset - 1u];
    let kind = goal.header & GOAL_KIND_MASK;
    let weight = weight_of(goal);
    if weight == 0.0 || !(kind == takes || (kind == REACH_GOAL && takes == GROUND_GOAL)) {
        return Wish();
    }
    var point = bitcast<vec3f>(goal.point);
    var normal = bitcast<vec3f>(goal.normal);
    if HAS_PLACEMENTS && (goal.header & IN_MODEL_SPACE) == 0u {
        let rows = placements[subject.index];
        let adjugate = mat3x3f(cross(rows[1].xyz, rows[2].xyz), cross(rows[2].xyz, rows[0].xyz), cross(rows[0].xyz, rows[1].xyz));
        let volume = dot(rows[0].xyz, adjugate[0]);
        if !(abs(volume) >= 0x1p-126f) {
            return Wish();
        }
        point = adjugate * (point - vec3f(rows[0].w, rows[1].w, rows[2].w)) / volume;
        normal = (rows * normal).xyz;
        if !is_in_range(bitcast<vec3u>(point)) {
            return Wish();
        }
    }
    normal = unit(normal);
    let is_ground = kind == GROUND_GOAL;
    return Wish(point, weight * select(1.0, ramp(normal.y - STEEPEST, STEEP - STEEPEST), is_ground), normal, is_ground);
}

// How far the ground raises an ankle.
fn lift_of(wish: Wish, ankle: vec3f) -> f32 {
    return wish.weight * dot(wish.normal, wish.point - vec3f(ankle.x, 0.0, ankle.z)) / max(wish.normal.y, STEEPEST);
}

// A node in model space. A negative size mirrors it.
struct Frame {
    position: vec3f,
    size: f32,
    rotation: vec4f,
}

fn descend(above: Frame, pose: ThrongTransform) -> Frame {
    var rotation = multiply_rotations(above.rotation, pose.rotation);
    var size = above.size * dot(abs(pose.scale), vec3f(1.0 / 3.0));
    let is_negative = pose.scale < vec3f();
    if any(is_negative) {
        // Two negative axes are half a circle about the third. One is that about itself, with all three negative.
        let is_mirrored = (is_negative.x != is_negative.y) != is_negative.z;
        let is_axis = (is_negative == vec3(is_mirrored)) & vec3(!all(is_negative));
        rotation = multiply_rotations(rotation, vec4f(vec3f(is_axis), f32(all(is_negative))));
        size = select(size, -size, is_mirrored);
    }
    return Frame(above.position + above.size * rotate(above.rotation, pose.translation), size, rotation);
}

// A frame's size may be 0, and its sign still counts.
fn direction_in(frame: Frame, own: vec3f) -> vec3f {
    return rotate(frame.rotation, select(own, -own, bitcast<u32>(frame.size) >= SIGN_BIT));
}

// A node on a path, and its parent.
struct Joint {
    own: Frame,
    above: Frame,
}

// The nodes of a path that have roles.
struct Chain {
    first: Joint,
    second: Joint,
    last: Joint,
}

struct Entry {
    index: u32,
    kind: u32,
    first_step: u32,
    end_step: u32,
}

fn solve(address: u32, kind: u32, chain: Chain, wish: Wish, rise: f32) -> Turns {
    let axis = load_value(address + 1u);
    let settings = load_value(address + 2u);
    let joints = mat3x3f(chain.first.own.position, chain.second.own.position, chain.last.own.position);
    if kind == LOOK_GOAL {
        return aim_turns(Gaze(direction_in(chain.last.own, axis.xyz), axis.w, wish.point, wish.weight, settings), joints);
    }

    // An arm goes a part of the way round, and a leg a part of the way in a line.
    let is_leg = kind == GROUND_GOAL;
    var offset = wish.point - joints[2];
    if is_leg {
        offset = select(wish.weight * (offset + rise * UP), lift_of(wish, joints[2]) * UP, wish.is_ground) - rise * UP;
    }
    let hinge = rotate(chain.second.own.rotation, axis.xyz);
    var turns = limb_turns(joints, hinge, direction_in(chain.first.above, settings.xyz), offset, select(wish.weight, 1.0, is_leg));
    if is_leg {
        let tilt = part_of(unit_turn(arc(UP, wish.normal)), select(0.0, wish.weight, wish.is_ground));
        turns.last = multiply_rotations(undone(multiply_rotations(turns.first, turns.second)), tilt);
    }
    return turns;
}

// Writes a turn as its node's parent sees it.
fn write_turn(at: u32, joint: Joint, turn: vec4f) {
    edits[at] = bitcast<vec4u>(vec4f(rotate(undone(joint.above.rotation), turn.xyz), turn.w));
}

@compute @workgroup_size(SERIAL_GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let subject = open_subject(group_index(group) * SERIAL_GROUP + lane);
    if !subject.valid || goal_count(subject.record) == 0u {
        return;
    }
    let own_edits = EDITS * subject.slot;
    let found = find_goals(subject);
    edits[own_edits] = found.pose;
    if subject.rig.effectors == 0u {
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

    // The number of effectors, their entries, the steps, and the trunk's length.
    let header = values[subject.rig.effectors];
    let origin = Frame(vec3f(), 1.0, NO_ROTATION);
    var hips = Joint(origin, origin);
    var lowest = LARGEST;
    var rise = 0.0;
    for (var task = 0u; task <= 2u * header.x; task++) {
        let is_trunk = task == 0u;
        let is_solving = task > header.x;
        if task == header.x + 1u {
            let travel = load_value(subject.rig.effectors + 1u).x;
            rise = clamp(lowest, -travel, travel);
            hips.own.position.y += rise;
            let size = hips.above.size;
            let shift = rotate(undone(hips.above.rotation), UP) * (rise * size / max(size * size, SHORTEST * SHORTEST));
            edits[own_edits + SHIFT_EDIT] = bitcast<vec4u>(vec4f(shift, 0.0));
        }

        let address = header.y + ENTRY_WORDS * (max(task, 1u) - 1u - select(0u, header.x, is_solving));
        var entry = Entry(0u, 0u, 0u, header.w);
        var wish = Wish();
        if !is_trunk {
            entry = Entry(values[address].x, values[address].y, values[address].z, values[address].w);
            if is_solving || entry.kind == GROUND_GOAL {
                wish = load_wish(subject, found, entry.index, entry.kind);
            }
        }
        // A leg with no goal still keeps its foot in place when the hips move.
        let has_work = wish.weight != 0.0 || (entry.kind == GROUND_GOAL && rise != 0.0);
        let is_walked = is_trunk || (has_work && (is_solving || wish.is_ground));

        var frame = hips.own;
        var chain = Chain(hips, hips, hips);
        for (var step = entry.first_step; is_walked && step < entry.end_step; step++) {
            // Its position, its role, and any earlier edit.
            let node = values[header.z + step];
            var pose = sample_node(base, subject.rig, node.x);
            if HAS_LAYERS {
                for (var index = 0u; index < layer_count; index++) {
                    pose = blend_node(pose, open_layers[index], subject.rig, node.x);
                }
            }
            if is_solving && node.z != 0u {
                pose.rotation = multiply_rotations(bitcast<vec4f>(edits[own_edits + node.z]), pose.rotation);
            }
            chain.last = Joint(descend(frame, pose), frame);
            frame = chain.last.own;
            if node.y == 0u {
                chain.first = chain.last;
            } else if node.y == 1u {
                chain.second = chain.last;
            }
        }

        if is_trunk {
            hips = chain.last;
        } else if is_solving {
            var turns = Turns(NO_ROTATION, NO_ROTATION, NO_ROTATION);
            if has_work {
                turns = solve(address, entry.kind, chain, wish, rise);
            }
            let first_turn = own_edits + FIRST_TURN + 3u * entry.index;
            write_turn(first_turn, chain.first, turns.first);
            write_turn(first_turn + 1u, chain.second, turns.second);
            write_turn(first_turn + 2u, chain.last, turns.last);
        } else if entry.kind == GROUND_GOAL {
            lowest = min(lowest, select(0.0, lift_of(wish, frame.position), wish.is_ground));
        }
    }
}
