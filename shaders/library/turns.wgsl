// The turns that take an aim or a limb to its goal. src/sampling/solving.rs explains them. All is in model space.

const UP = vec3f(0.0, 1.0, 0.0);

fn unit(vector: vec3f) -> vec3f {
    return vector * inverseSqrt(max(dot(vector, vector), SHORTEST * SHORTEST));
}

// Zeros give no turn.
fn unit_turn(turn: vec4f) -> vec4f {
    let q = turn + vec4f(0.0, 0.0, 0.0, SHORTEST);
    return q * inverseSqrt(max(dot(q, q), SHORTEST * SHORTEST));
}

fn ramp(value: f32, full: f32) -> f32 {
    return saturate(value / max(full, SHORTEST));
}

fn rotate(turn: vec4f, vector: vec3f) -> vec3f {
    let twice = 2.0 * cross(turn.xyz, vector);
    return vector + turn.w * twice + cross(turn.xyz, twice);
}

fn undone(turn: vec4f) -> vec4f {
    return vec4f(-turn.xyz, turn.w);
}

fn part_of(turn: vec4f, weight: f32) -> vec4f {
    return unit_turn(weight * turn + vec4f(0.0, 0.0, 0.0, 1.0 - weight));
}

// The shortest turn between two unit vectors, not yet normalised. Its last number is 1 plus its cosine. By way of their sum, that keeps
// its precision when they are almost opposite.
fn arc(start: vec3f, end: vec3f) -> vec4f {
    let sum = start + end;
    return vec4f(cross(start, sum), 0.5 * dot(sum, sum));
}

// A turn for each of an effector's three nodes, as it is before those above it are made.
struct Turns {
    first: vec4f,
    second: vec4f,
    last: vec4f,
}

struct Gaze {
    forward: vec3f,
    near: f32,
    point: vec3f,
    weight: f32,
    // As `EffectorEntry` has them.
    settings: vec4f,
}

fn turn_at(gaze: Gaze, pivot: vec3f) -> vec4f {
    let way = gaze.point - pivot;
    let shortest = arc(gaze.forward, unit(way));
    let whole = unit_turn(shortest);
    let sine = min(length(whole.xyz), gaze.settings.z);
    let in_cone = vec4f(sine * unit(whole.xyz), sqrt(1.0 - sine * sine));
    return part_of(in_cone, gaze.weight * ramp(length(way), gaze.near) * ramp(shortest.w, gaze.settings.w));
}

fn aim_turns(gaze: Gaze, joints: mat3x3f) -> Turns {
    let whole = turn_at(gaze, joints[2]);
    let first = part_of(whole, gaze.settings.x);
    let second = part_of(whole, gaze.settings.y);
    let pivot = joints[0] + rotate(first, joints[1] - joints[0] + rotate(second, joints[2] - joints[1]));
    return Turns(first, second, multiply_rotations(undone(multiply_rotations(first, second)), turn_at(gaze, pivot)));
}

// From -1 for a joint that stays on the wrong side to 1 for one that has gone over.
fn side(now: f32, wanted: f32) -> f32 {
    return 2.0 * ramp(min(wanted, MEANT) - now, GOING_OVER * now) - 1.0;
}

// The turn of the lower bone that adds `longer` to the square of the limb's length.
fn bend_by(upper: vec3f, lower: vec3f, hinge: vec3f, longer: f32) -> vec4f {
    let across = cross(unit(upper), unit(lower));
    let axis = unit(across * dot(across, hinge) + hinge * (STRAIGHT * STRAIGHT));
    let upper_arm = upper - axis * dot(axis, upper);
    let lower_arm = lower - axis * dot(axis, lower);

    // Angles go as the cosine and sine of their halves, which keep their precision when the limb is straight or folded.
    var now = 0.5 * vec2f(length(unit(upper_arm) + unit(lower_arm)), length(unit(upper_arm) - unit(lower_arm)));
    let span = 4.0 * max(length(upper_arm), SHORTEST) * max(length(lower_arm), SHORTEST);
    // At 1 a limb goes from straight to folded. Cutting it off there would leave the root of a rounding error.
    let change = clamp(longer, -2.0 * span, 2.0 * span) / span;
    var wanted = sqrt(saturate(now * now + vec2f(change, -change)));
    if dot(across, axis) < 0.0 {
        wanted *= vec2f(-side(now.x, wanted.x), side(now.y, wanted.y));
        now.y = -now.y;
    }
    let turn = unit_turn(vec4f(axis * (wanted.y * now.x - wanted.x * now.y), dot(wanted, now)));
    return part_of(turn, ramp(min(length(upper_arm), length(lower_arm)), SHORT_BONE * (length(upper) + length(lower))));
}

// The swing and the bend that move a limb's end by `offset`.
fn limb_turns(joints: mat3x3f, hinge: vec3f, home: vec3f, offset: vec3f, weight: f32) -> Turns {
    let upper = joints[1] - joints[0];
    let lower = joints[2] - joints[1];
    let way = upper + lower + offset;
    let bend = bend_by(upper, lower, hinge, dot(offset, way + upper + lower));
    let line = upper + rotate(bend, lower);

    let to_home = arc(unit(line), home);
    let from_home = arc(home, unit(way));
    let swing = unit_turn(multiply_rotations(from_home, to_home));
    let near = NEAR_THE_PIVOT * (length(upper) + length(lower));
    let off_pivot = ramp(min(length(way), length(line)) - near, 2.0 * near);
    let share = weight * off_pivot * ramp(min(to_home.w, from_home.w), AWAY_FROM_HOME);
    return Turns(part_of(swing, share), part_of(bend, share), NO_ROTATION);
}

// How far the ground may raise a leg's end towards its start.
fn headroom(joints: mat3x3f) -> f32 {
    let upper = distance(joints[0], joints[1]);
    let lower = distance(joints[1], joints[2]);
    let nearest = max(abs(upper - lower) + SHORT_OF_FOLDED * (upper + lower), NEAREST_FOOT * (upper + lower));
    let line = joints[2] - joints[0];
    return max(0.5 * dot(line.xz, line.xz) / max(nearest, SHORTEST) - nearest - line.y, 0.0);
}
