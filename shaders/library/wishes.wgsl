// Reading an instance's goals, for solve.wgsl.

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
