// Skinning from throng's palette, an `array<mat3x4f>`, or its compact palette, an `array<vec4u>`. No bindings.

// What `Batch::list` holds. The instance that is drawn as number `n` lies at `instances[n]` in the batch's outputs, so its
// first joint is `instances[n] * joints`. Its slot in the crowd is `first_slot + instances[n]`.
struct ThrongBatch {
    first_slot: u32,
    // The elements that each instance has in the outputs.
    nodes: u32,
    joints: u32,
    sockets: u32,
    weights: u32,
    properties: u32,
    instances: array<u32>,
}

// The matrix of a vertex, from its four joints' palette entries and weights that sum to 1.
fn throng_skin(a: mat3x4f, b: mat3x4f, c: mat3x4f, d: mat3x4f, weights: vec4f) -> mat3x4f {
    return a * weights.x + b * weights.y + c * weights.z + d * weights.w;
}

fn throng_skin_position(skin: mat3x4f, position: vec3f) -> vec3f {
    return vec4f(position, 1.0) * skin;
}

// A unit normal by the inverse transpose, so it stays right under uneven scale, shear and mirroring.
fn throng_skin_normal(skin: mat3x4f, normal: vec3f) -> vec3f {
    let x = skin[0].xyz;
    let y = skin[1].xyz;
    let z = skin[2].xyz;
    let cofactors = mat3x3f(cross(y, z), cross(z, x), cross(x, y));
    let turned = normal * cofactors * select(1.0, -1.0, dot(x, cofactors[0]) < 0.0);
    // Dividing first keeps the squares in range under very large and very small scales.
    let largest = max(max(abs(turned.x), abs(turned.y)), abs(turned.z));
    return select(normal, normalize(turned / max(largest, 1e-37)), largest > 1e-37);
}

// The joint to use in place of one at a level of detail, from its element of `Rig::stand_ins`.
fn throng_stand_in(stand_ins: vec2u, level: u32) -> u32 {
    let pair = select(stand_ins.x, stand_ins.y, level >= 2u);
    return select(pair & 0xffffu, pair >> 16u, level == 1u || level >= 3u);
}

// A model-space matrix under an instance's placement.
fn throng_place(placement: mat3x4f, skin: mat3x4f) -> mat3x4f {
    let whole = mat4x4f(skin[0], skin[1], skin[2], vec4f(0.0, 0.0, 0.0, 1.0));
    return mat3x4f(whole * placement[0], whole * placement[1], whole * placement[2]);
}

// A joint of the compact palette, unpacked. The rotation's squared length is the scale, and `sign` is -1 if it mirrors.
struct ThrongJoint {
    rotation: vec4f,
    translation: vec3f,
    sign: f32,
}

fn throng_unpack_joint(joint: vec4u) -> ThrongJoint {
    let rotation = vec4f(unpack2x16snorm(joint.x), unpack2x16snorm(joint.y));
    let translation = vec3f(unpack2x16snorm(joint.z), unpack2x16snorm(joint.w).x);
    let powers = bitcast<vec2f>(vec2u(((joint.w >> 24u) & 0x7fu) + 64u, (joint.w >> 16u) & 0xffu) << vec2u(23u));
    return ThrongJoint(rotation * powers.x, translation * powers.y, select(1.0, -1.0, joint.w >= 0x80000000u));
}

fn throng_joint_matrix(joint: ThrongJoint) -> mat3x4f {
    let q = joint.rotation;
    let twice = 2.0 * joint.sign * q.xyz;
    let diagonal = joint.sign * (q.w * q.w - dot(q.xyz, q.xyz));
    let w = q.w * twice;
    return mat3x4f(
        vec4f(q.x * twice + vec3f(diagonal, -w.z, w.y), joint.translation.x),
        vec4f(q.y * twice + vec3f(w.z, diagonal, -w.x), joint.translation.y),
        vec4f(q.z * twice + vec3f(-w.y, w.x, diagonal), joint.translation.z),
    );
}

// As `throng_skin`, from the compact palette. The result is in model space, for `throng_place`.
fn throng_skin_compact(a: vec4u, b: vec4u, c: vec4u, d: vec4u, weights: vec4f) -> mat3x4f {
    return throng_skin(
        throng_joint_matrix(throng_unpack_joint(a)),
        throng_joint_matrix(throng_unpack_joint(b)),
        throng_joint_matrix(throng_unpack_joint(c)),
        throng_joint_matrix(throng_unpack_joint(d)),
        weights,
    );
}

// A weighted sum of joints as dual quaternions, with their scales and translations beside it.
struct ThrongDualSum {
    real: vec4f,
    dual: vec4f,
    translation: vec3f,
    scale: f32,
}

// Adds a joint, on the side of the sum so far.
fn throng_add_dual(sum: ThrongDualSum, packed: vec4u, weight: f32) -> ThrongDualSum {
    let joint = throng_unpack_joint(packed);
    let scale = dot(joint.rotation, joint.rotation);
    let side = select(weight, -weight, dot(sum.real, joint.rotation) < 0.0);
    let real = joint.rotation * (side * inverseSqrt(max(scale, 1e-37)));
    let t = joint.translation;
    let dual = 0.5 * vec4f(real.w * t + cross(t, real.xyz), -dot(t, real.xyz));
    return ThrongDualSum(sum.real + real, sum.dual + dual, sum.translation + weight * t, sum.scale + weight * joint.sign * scale);
}

// The same by dual quaternions (Kavan and others, 2007), so that a twisted joint keeps its volume. Scale is blended apart,
// and applied first. If joints may be over a half turn apart, put the heaviest first.
fn throng_skin_dual(a: vec4u, b: vec4u, c: vec4u, d: vec4u, weights: vec4f) -> mat3x4f {
    let pair = throng_add_dual(throng_add_dual(ThrongDualSum(), a, weights.x), b, weights.y);
    let sum = throng_add_dual(throng_add_dual(pair, c, weights.z), d, weights.w);
    let squared = max(dot(sum.real, sum.real), 1e-30);
    let moved = 2.0 / squared * (sum.real.w * sum.dual.xyz - sum.dual.w * sum.real.xyz + cross(sum.real.xyz, sum.dual.xyz));
    // Joints that are scaled to nothing have no rotation.
    let translation = select(sum.translation, moved, squared > 1e-30);
    let rotation = sum.real * sqrt(abs(sum.scale) / squared);
    return throng_joint_matrix(ThrongJoint(rotation, translation, select(1.0, -1.0, sum.scale < 0.0)));
}
