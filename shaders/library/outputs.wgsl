// The outputs that all shapes of the pose kernel write node by node.

const WRITES_JOINTS = HAS_PALETTE || HAS_PALETTE_4X4 || HAS_COMPACT_PALETTE;
const NEEDS_HIERARCHY = HAS_MODEL || WRITES_JOINTS || HAS_SOCKETS || HAS_BOUNDS;
const FAR = 3.0e38;
// Six units in the last place. Rounding a unit quaternion to f32 moves its squared length by one, and the dot
// product's roundings by four more.
const UNIT_MARGIN = 7.2e-7;

fn empty_bounds() -> ThrongBounds {
    return ThrongBounds(vec3f(FAR), vec3f(-FAR));
}

fn given_pose(subject: Subject, node: Node) -> ThrongTransform {
    var pose = given_poses[subject.slot * page.nodes + node.index];
    // One that is a unit quaternion to within rounding is left alone, so a pose that nobody changed keeps its bits.
    let is_unit = abs(dot(pose.rotation, pose.rotation) - 1.0) <= UNIT_MARGIN;
    pose.rotation = select(normalize_rotation(pose.rotation), pose.rotation, is_unit);
    return pose;
}

fn write_local(subject: Subject, node: Node, pose: ThrongTransform) {
    if HAS_LOCAL {
        let rows = mat3x4f(vec4f(pose.translation, 0.0), pose.rotation, vec4f(pose.scale, 0.0));
        local_out[subject.slot * page.nodes + node.index] = rows;
    }
}

fn moved_box(centre: vec3f, half: vec3f, by: mat3x4f) -> ThrongBounds {
    let moved = vec4f(centre, 1.0) * by;
    let extent = half * mat3x3f(abs(by[0].xyz), abs(by[1].xyz), abs(by[2].xyz));
    return ThrongBounds(moved - extent, moved + extent);
}

// Writes what depends on one node's model matrix, grows the bounds, and returns the matrix that its joints are made from:
// the placed one, except for the compact palette, which shares a kernel with no other palette.
fn write_node(subject: Subject, node: Node, step: u32, model: mat3x4f, bounds: ptr<function, ThrongBounds>) -> mat3x4f {
    if HAS_MODEL {
        model_out[subject.slot * page.nodes + node.index] = model;
    }
    var placed = model;
    if HAS_PLACEMENTS {
        placed = multiply(placements[subject.index], model);
    }
    if HAS_SOCKETS && node.socket != NO_LINK {
        sockets_out[subject.slot * page.sockets + node.socket] = placed;
    }
    if HAS_BOUNDS {
        let half = load_value(subject.rig.boxes + 2u * step + 1u).xyz;
        if half.x >= 0.0 {
            let own = moved_box(load_value(subject.rig.boxes + 2u * step).xyz, half, placed);
            *bounds = ThrongBounds(min((*bounds).min, own.min), max((*bounds).max, own.max));
        }
    }
    if HAS_COMPACT_PALETTE {
        return model;
    }
    return placed;
}

fn write_bounds(subject: Subject, bounds: ThrongBounds) {
    let sizes = max(abs(bounds.min), abs(bounds.max));
    let margin = BOUNDS_MARGIN * max(max(sizes.x, sizes.y), sizes.z);
    let has_nodes = subject.rig.node_count != 0u;
    bounds_out[2u * subject.slot] = select(vec4f(), vec4f(bounds.min - margin, 0.0), has_nodes);
    bounds_out[2u * subject.slot + 1u] = select(vec4f(), vec4f(bounds.max + margin, 0.0), has_nodes);
}
