// The pose kernel for hardware. A lane keeps one node through a whole tile of instances, with its rest pose, its part
// in the scan and its inverse bind in registers, and loads them again only when the rig or level changes.
// src/gpu/tiling.rs explains tiles, lanes and iterations, and src/bank/scan.rs the scan that resolves the hierarchy.
//
// In each iteration a lane samples its node, takes part in the scan, and multiplies by its inverse bind. The results go
// through workgroup memory, so that neighbouring lanes write neighbouring words of the palette.

// Where workgroup memory has the identity. A node with no source in a round multiplies by that, which costs less than
// to branch around the product: its neighbours in the warp have one.
const IDENTITY_AT = GROUP;

// What a lane keeps of its node from one instance to the next.
struct Resident {
    rig_and_level: u32,
    has_node: bool,
    // A lane without a node samples another, and drops the result. That costs less than to branch.
    position: u32,
    node: Node,
    // For each round, the index of the matrix to multiply by, in 16 bits.
    sources: vec4u,
    // A bit for the round in which its matrix is read, if there is one. The next byte has its edit, and the high half its joint.
    // Registers are scarce.
    round_and_joint: u32,
    inverse_bind: mat3x4f,
    // With levels, where in the palette it writes: its three staged rows in 16 bits each, or its one compact joint.
    destinations: vec2u,
}

fn joint_of(resident: Resident) -> u32 {
    return high_half(resident.round_and_joint);
}

fn edit_of(resident: Resident) -> u32 {
    return (resident.round_and_joint >> 8u) & 0xffu;
}

// Where in the palette a staged row belongs, if the level has so many.
fn row_destination(rig: RigHeader, row: u32) -> u32 {
    if row < 3u * rig.leading_joints {
        return 3u * palette_index(rig, row / 3u) + row % 3u;
    }
    return NO_LINK;
}

fn load_resident(rig_and_level: u32, rig: RigHeader, first_lane: u32, lane: u32) -> Resident {
    var resident: Resident;
    resident.rig_and_level = rig_and_level;
    resident.has_node = lane < rig.node_count;
    resident.position = select(min(lane, max(rig.node_count, 1u) - 1u), 0u, HAS_LEVELS);
    resident.sources = vec4u(IDENTITY_AT | (IDENTITY_AT << HALF_BITS));
    resident.round_and_joint = NO_LINK << HALF_BITS;
    if resident.has_node {
        resident.node = load_node(rig, lane);
        resident.position = select(resident.position, resident.node.position, HAS_LEVELS);
        let entry = load_scan_entry(rig, lane);
        let even = source_indices(entry.sources.xxyy >> vec4u(0u, 16u, 0u, 16u), first_lane, lane);
        let odd = source_indices(entry.sources.xxyy >> vec4u(8u, 24u, 8u, 24u), first_lane, lane);
        resident.sources = even | (odd << vec4u(HALF_BITS));
        let round_bit = select(0u, 1u << entry.read_in, entry.read_in < ROUNDS);
        resident.round_and_joint = round_bit | (edit_at(rig, resident.position) << 8u) | (entry.joint << HALF_BITS);
        if entry.joint != NO_LINK {
            resident.inverse_bind = load_inverse_bind(rig, entry.joint);
            if HAS_COMPACT_PALETTE {
                resident.destinations.x = palette_index(rig, entry.joint);
            }
        }
    }
    if HAS_LEVELS && HAS_PALETTE {
        let first_two = row_destination(rig, lane) | (row_destination(rig, lane + LANES) << HALF_BITS);
        resident.destinations = vec2u(first_two, row_destination(rig, lane + 2u * LANES));
    }
    return resident;
}

// Where the matrices lie whose steps are in the low bytes of `sources`.
fn source_indices(sources: vec4u, first_lane: u32, lane: u32) -> vec4u {
    let steps = sources & vec4u(0xffu);
    return select(first_lane + steps, vec4u(IDENTITY_AT), steps == vec4u(lane));
}

// Sources are stored with their translation in one word, and this goes both ways. A product adds into the source's
// translation in place, and from three words that would pin three ranges of registers and not one.
fn regrouped(m: mat3x4f) -> mat3x4f {
    return mat3x4f(vec4f(m[0].xyz, m[2].x), vec4f(m[1].xyz, m[2].y), vec4f(m[0].w, m[1].w, m[2].zw));
}

fn scan_round(round: u32, pair: u32, round_bits: u32, invocation: u32, model: ptr<function, mat3x4f>) {
    if round < ROUNDS {
        if (round_bits & (1u << round)) != 0u {
            matrices[invocation] = regrouped(*model);
        }
        workgroupBarrier();
        let source = select(low_half(pair), high_half(pair), (round & 1u) != 0u);
        *model = multiply(regrouped(matrices[source]), *model);
    }
}

// Turns a lane's local matrix into its model matrix. The rounds are written out, so that each one's sums are constant.
fn scan(sources: vec4u, round_bits: u32, invocation: u32, model: ptr<function, mat3x4f>) {
    scan_round(0u, sources.x, round_bits, invocation, model);
    scan_round(1u, sources.x, round_bits, invocation, model);
    scan_round(2u, sources.y, round_bits, invocation, model);
    scan_round(3u, sources.y, round_bits, invocation, model);
    scan_round(4u, sources.z, round_bits, invocation, model);
    scan_round(5u, sources.z, round_bits, invocation, model);
    scan_round(6u, sources.w, round_bits, invocation, model);
    scan_round(7u, sources.w, round_bits, invocation, model);
}

// The palette's rows pass through workgroup memory in the order in which they are written out: a lane's matrix there
// holds the row with the lane's own number, and those LANES and twice LANES further on.
fn stage_row(first_lane: u32, row: u32, value: vec4f) {
    matrices[first_lane + row % LANES][row / LANES] = value;
}

fn staged_number(first_lane: u32, row: u32, index: u32) -> f32 {
    return matrices[first_lane + row % LANES][row / LANES][index];
}

fn write_rows(subject: Subject, first_lane: u32, lane: u32) {
    let rows = matrices[first_lane + lane];
    let first = 3u * subject.slot * page.joints + lane;
    let count = 3u * subject.rig.leading_joints;
    if lane < count {
        palette_out[first] = rows[0];
        if lane + LANES < count {
            palette_out[first + LANES] = rows[1];
            if lane + 2u * LANES < count {
                palette_out[first + 2u * LANES] = rows[2];
            }
        }
    }
}

// The same for a level, whose joints may lie anywhere in the palette.
fn scatter_rows(subject: Subject, destinations: vec2u, invocation: u32) {
    let rows = matrices[invocation];
    let first = 3u * subject.slot * page.joints;
    if low_half(destinations.x) != NO_LINK {
        palette_out[first + low_half(destinations.x)] = rows[0];
    }
    if high_half(destinations.x) != NO_LINK {
        palette_out[first + high_half(destinations.x)] = rows[1];
    }
    if destinations.y != NO_LINK {
        palette_out[first + destinations.y] = rows[2];
    }
}

// Writes one word of the 4x4 palette, which is a column of a joint's matrix.
fn write_column(subject: Subject, first_lane: u32, word: u32) {
    if word < 4u * subject.rig.leading_joints {
        let row = 3u * (word / 4u);
        let index = word % 4u;
        let element = subject.slot * page.joints + palette_index(subject.rig, word / 4u);
        palette_4x4_out[4u * element + index] = vec4f(
            staged_number(first_lane, row, index),
            staged_number(first_lane, row + 1u, index),
            staged_number(first_lane, row + 2u, index),
            f32(index == 3u),
        );
    }
}

fn write_palettes(subject: Subject, resident: Resident, first_lane: u32, lane: u32, placed: mat3x4f) {
    // A lane holds one inverse bind. The joints of further skins on the same nodes take the slower way.
    if HAS_SHARED_NODES {
        workgroupBarrier();
        if resident.has_node {
            matrices[first_lane + lane] = placed;
        }
        workgroupBarrier();
        gather_palettes(subject, subject.rig.leading_joints, lane, first_lane, 0u);
    }
    let skin = multiply(placed, resident.inverse_bind);
    workgroupBarrier();
    // A compact joint is one word, and joints mostly come in the order of their nodes, so it needs no staging.
    if HAS_COMPACT_PALETTE {
        if joint_of(resident) != NO_LINK {
            compact_palette_out[subject.slot * page.joints + resident.destinations.x] = pack_joint(skin);
        }
        return;
    }
    if joint_of(resident) != NO_LINK {
        stage_row(first_lane, 3u * joint_of(resident), skin[0]);
        stage_row(first_lane, 3u * joint_of(resident) + 1u, skin[1]);
        stage_row(first_lane, 3u * joint_of(resident) + 2u, skin[2]);
    }
    workgroupBarrier();
    if HAS_PALETTE && HAS_LEVELS {
        scatter_rows(subject, resident.destinations, first_lane + lane);
    } else if HAS_PALETTE {
        write_rows(subject, first_lane, lane);
    }
    if HAS_PALETTE_4X4 {
        write_column(subject, first_lane, lane);
        write_column(subject, first_lane, lane + LANES);
        write_column(subject, first_lane, lane + 2u * LANES);
        write_column(subject, first_lane, lane + 3u * LANES);
    }
}

// The rest of an iteration, once each lane has its node's local pose.
fn resolve_and_write(subject: Subject, resident: Resident, pose: ThrongTransform, member: u32, lane: u32) {
    let first_lane = member * LANES;
    var model = compose(pose);
    // Others may still be reading the last iteration's matrices.
    workgroupBarrier();
    scan(resident.sources, resident.round_and_joint, first_lane + lane, &model);

    var bounds = empty_bounds();
    var placed = model;
    if resident.has_node {
        placed = write_node(subject, resident.node, lane, model, &bounds);
    }
    if HAS_BOUNDS {
        grow_corners(member, bounds);
    }
    if WRITES_JOINTS {
        write_palettes(subject, resident, first_lane, lane, placed);
    } else if HAS_BOUNDS {
        workgroupBarrier();
    }
    if HAS_BOUNDS && subject.valid && lane == 0u {
        write_bounds(subject, read_corners(member));
        clear_corners(member);
    }
}

// Every invocation of a workgroup with work reaches every barrier, so one without any goes along.
@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) invocation: u32) {
    let size = MOST_SIDE_BY_SIDE * min(work.turns, MOST_TURNS);
    let first_entry = group_index(group) * size;
    if first_entry >= work.count {
        return;
    }
    let pool = share_pool(first_entry, size, invocation);

    // Where the lanes do not fill the workgroup, those left over go with the last instance and have no node.
    let member = min(invocation / LANES, MOST_SIDE_BY_SIDE - 1u);
    let first_lane = member * LANES;
    let lane = invocation - first_lane;
    var subject: Subject;
    var resident = load_resident(THRONG_NONE, subject.rig, first_lane, lane);
    var kept: KeptPose;
    if invocation == 0u {
        matrices[IDENTITY_AT] = regrouped(mat3x4f(1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0));
    }
    if HAS_BOUNDS && lane == 0u {
        clear_corners(member);
    }

    let end = min(first_entry + size, work.count);
    for (var first = first_entry; first < end; first += pool.batch_size) {
        // With a hierarchy, every lane has passed a barrier since it last read a head.
        if !NEEDS_HIERARCHY {
            workgroupBarrier();
        }
        var iterations_left = (min(pool.batch_size, end - first) + MOST_SIDE_BY_SIDE - 1u) / MOST_SIDE_BY_SIDE;
        open_batch(pool, first, iterations_left * MOST_SIDE_BY_SIDE, invocation);
        workgroupBarrier();
        var pair = member * pool.pairs_per_instance;
        var entries = fetch_entries(pair, resident.position);
        loop {
            let state = pairs[pair][BASE].state;
            if state.y != resident.rig_and_level {
                subject = Subject();
                if state.y != THRONG_NONE && lane < LANES {
                    let rig = load_rig(select(state.y, state.y & UNDER_LEVEL, HAS_LEVELS));
                    subject.valid = true;
                    subject.rig = at_level(rig, state.y >> LEVEL_SHIFT);
                }
                // The lane has another node now, so what it kept and fetched is of no use.
                resident = load_resident(state.y, subject.rig, first_lane, lane);
                kept.off_rest = BOTH_OFF_REST;
                entries = fetch_entries(pair, resident.position);
            }
            subject.index = state.z;
            subject.slot = state.z - page.first_instance;

            var pose = ThrongTransform();
            if !HAS_GIVEN_POSES {
                let place = Place(resident.position, at_rest(subject.rig, resident.position, TRANSLATION));
                sample_member(pair, select(state.w, state.w % WITH_GOALS, HAS_EDITS), entries, place, &kept);
                pose = ThrongTransform(kept.translation, kept.rotation, kept.scale);
                if HAS_EDITS && state.w >= WITH_GOALS {
                    pose = apply_edit(subject.slot, edit_of(resident), pose);
                    if state.w >= WITH_POSE {
                        pose = towards_given_pose(subject.slot, resident.position, pose);
                    }
                }
            } else if resident.has_node {
                pose = given_pose(subject, resident.node);
            }
            if resident.has_node {
                write_local(subject, resident.node, pose);
            }

            // The last iteration fetches its own entries again, which costs less than to branch.
            iterations_left -= 1u;
            pair += select(0u, MOST_SIDE_BY_SIDE * pool.pairs_per_instance, iterations_left != 0u);
            entries = fetch_entries(pair, resident.position);
            if NEEDS_HIERARCHY {
                resolve_and_write(subject, resident, pose, member, lane);
            }
            if iterations_left == 0u {
                break;
            }
        }
    }
}
