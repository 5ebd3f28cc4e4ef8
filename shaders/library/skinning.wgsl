// Linear blend skinning from throng's palette, an `array<mat3x4f>`. No bindings.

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
