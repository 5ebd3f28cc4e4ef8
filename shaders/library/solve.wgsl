// Solves goals, with one invocation an instance, and leaves the edits that edits.wgsl applies. src/sampling/solving.rs explains
// the method, and src/bank/store_effectors.rs the tables.
//
// It walks the trunk, then each leg that has ground under it, to find how far the hips rise, and then each effector, to solve
// it. That is one loop over *tasks*, so that the kernel has only one copy of the code that samples.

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
        let standing = min(select(0.0, lift_of(wish, joints[2]), wish.is_ground) - rise, headroom(joints)) * UP;
        offset = mix(standing, offset, select(wish.weight, 0.0, wish.is_ground));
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
            if !is_solving && entry.kind != GROUND_GOAL {
                continue;
            }
            wish = load_wish(subject, found, entry.index, entry.kind);
        }
        // A leg with no goal still keeps its foot in place when the hips move.
        let has_work = wish.weight != 0.0 || (entry.kind == GROUND_GOAL && rise != 0.0);
        let is_walked = is_trunk || (has_work && (is_solving || wish.is_ground));

        var chain = Chain(hips, hips, hips);
        for (var step = entry.first_step; is_walked && step < entry.end_step; step++) {
            let node = load_step(header.z + STEP_WORDS * step);
            // Of a limb's end, only the position counts.
            let needs_rotation = node.role != LAST_ROLE || entry.kind <= LOOK_GOAL;
            var pose = sample_step(base, subject.rig, node, needs_rotation);
            if HAS_LAYERS {
                for (var index = 0u; index < layer_count; index++) {
                    pose = blend_step(pose, open_layers[index], subject.rig, node.position, needs_rotation);
                }
            }
            if is_solving && node.earlier_edit != 0u {
                pose.rotation = multiply_rotations(bitcast<vec4f>(edits[own_edits + node.earlier_edit]), pose.rotation);
            }
            chain.last = Joint(descend(chain.last.own, pose), chain.last.own);
            if node.role == 0u {
                chain.first = chain.last;
            } else if node.role == 1u {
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
        } else {
            lowest = min(lowest, select(0.0, lift_of(wish, chain.last.own.position), wish.is_ground));
        }
    }
}
