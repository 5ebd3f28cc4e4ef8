// What the kernels with one invocation a node share: writing palettes and bounds through workgroup memory.
//
// The invocations of one instance are its *lanes*, and the instances that a workgroup has in hand are its *members*.

// A matrix for each invocation, and one more that a kernel may use as it likes.
var<workgroup> matrices: array<mat3x4f, GROUP + 1u>;

// Writes the palettes from `first_joint` on, for the nodes whose matrices the instance's lanes hold in
// `matrices`: `first_lane` has that of step `start`. Neighbouring lanes write neighbouring 16-byte words.
//
// The loops run alike for every lane, and test inside, because FXC refuses a barrier after one that does not.
fn gather_palettes(subject: Subject, first_joint: u32, lane: u32, first_lane: u32, start: u32) {
    if HAS_PALETTE {
        for (var first_word = 0u; first_word < 3u * page.joints; first_word += page.lanes) {
            let word = 3u * first_joint + first_word + lane;
            let joint = word / 3u;
            if joint < subject.rig.joint_count {
                let offset = load_joint(subject.rig, joint).x - start;
                if offset < page.lanes {
                    let row = matrices[first_lane + offset][word - 3u * joint];
                    let skinned = multiply_row(row, load_inverse_bind(subject.rig, joint));
                    let element = subject.slot * page.joints + palette_index(subject.rig, joint);
                    palette_out[3u * element + word - 3u * joint] = skinned;
                }
            }
        }
    }
    if HAS_PALETTE_4X4 {
        for (var first_word = 0u; first_word < 4u * page.joints; first_word += page.lanes) {
            let word = 4u * first_joint + first_word + lane;
            let joint = word / 4u;
            if joint < subject.rig.joint_count {
                let offset = load_joint(subject.rig, joint).x - start;
                if offset < page.lanes {
                    let unit = select(vec4f(), vec4f(1.0), vec4u(0u, 1u, 2u, 3u) == vec4u(word % 4u));
                    let column = vec4f(unit * load_inverse_bind(subject.rig, joint), unit.w);
                    let skinned = vec4f(column * matrices[first_lane + offset], unit.w);
                    let element = subject.slot * page.joints + palette_index(subject.rig, joint);
                    palette_4x4_out[4u * element + word % 4u] = skinned;
                }
            }
        }
    }
    if HAS_COMPACT_PALETTE {
        for (var first_word = 0u; first_word < page.joints; first_word += page.lanes) {
            let joint = first_joint + first_word + lane;
            if joint < subject.rig.joint_count {
                let offset = load_joint(subject.rig, joint).x - start;
                if offset < page.lanes {
                    let skin = multiply(matrices[first_lane + offset], load_inverse_bind(subject.rig, joint));
                    compact_palette_out[subject.slot * page.joints + palette_index(subject.rig, joint)] = pack_joint(skin);
                }
            }
        }
    }
}

// Each member's bounds as ordered integers: three for the lowest corner, and three for the highest. The lowest is
// inverted, so that both grow by a maximum from 0.
var<workgroup> corners: array<atomic<u32>, 6u * MOST_SIDE_BY_SIDE>;

fn clear_corners(member: u32) {
    for (var index = 0u; index < 6u; index++) {
        atomicStore(&corners[6u * member + index], 0u);
    }
}

fn grow_corners(member: u32, bounds: ThrongBounds) {
    if bounds.min.x != FAR {
        grow_axis(6u * member, bounds.min.x, bounds.max.x);
        grow_axis(6u * member + 1u, bounds.min.y, bounds.max.y);
        grow_axis(6u * member + 2u, bounds.min.z, bounds.max.z);
    }
}

fn grow_axis(index: u32, low: f32, high: f32) {
    atomicMax(&corners[index], ~ordered(bitcast<u32>(low)));
    atomicMax(&corners[index + 3u], ordered(bitcast<u32>(high)));
}

fn read_corners(member: u32) -> ThrongBounds {
    return ThrongBounds(read_corner(6u * member, 0xffffffffu), read_corner(6u * member + 3u, 0u));
}

fn read_corner(index: u32, invert: u32) -> vec3f {
    return vec3f(
        unordered(atomicLoad(&corners[index]) ^ invert),
        unordered(atomicLoad(&corners[index + 1u]) ^ invert),
        unordered(atomicLoad(&corners[index + 2u]) ^ invert),
    );
}
