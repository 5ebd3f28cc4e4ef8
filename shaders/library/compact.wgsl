// Packing a joint into 16 bytes. src/sampling/compact.rs has the format, and src/reference/compact.rs the method.

// The least power of two that holds a size, as the exponent in an f32's bits, within a range.
fn exponent_over(size: f32, least: u32, most: u32) -> u32 {
    return clamp((bitcast<u32>(size) + 0x7fffffu) >> 23u, least, most);
}

fn inverse_power(exponent: u32) -> f32 {
    return bitcast<f32>((254u - exponent) << 23u);
}

fn largest_part(numbers: vec3f) -> f32 {
    return max(max(abs(numbers.x), abs(numbers.y)), abs(numbers.z));
}

// The quaternion whose squared length is the scale, for rows that are not mirrored.
fn scaled_rotation(x: vec3f, y: vec3f, z: vec3f) -> vec4f {
    let scale = sqrt((dot(x, x) + dot(y, y) + dot(z, z)) / 3.0);
    let diagonal = scale + vec4f(x.x - y.y - z.z, y.y - x.x - z.z, z.z - x.x - y.y, x.x + y.y + z.z);
    let sums = vec3f(y.z + z.y, x.z + z.x, x.y + y.x);
    let differences = vec3f(z.y - y.z, x.z - z.x, y.x - x.y);
    let best = max(max(diagonal.x, diagonal.y), max(diagonal.z, diagonal.w));
    var row = vec4f(differences, diagonal.w);
    row = select(row, vec4f(diagonal.x, sums.z, sums.y, differences.x), best == diagonal.x);
    row = select(row, vec4f(sums.z, diagonal.y, sums.x, differences.y), best == diagonal.y);
    row = select(row, vec4f(sums.y, sums.x, diagonal.z, differences.z), best == diagonal.z);
    return row * (0.5 * inverseSqrt(max(best, 1e-37)));
}

fn pack_joint(skin: mat3x4f) -> vec4u {
    // Dividing by the largest element first keeps squares and cubes in range.
    let size = max(largest_part(max(max(abs(skin[0].xyz), abs(skin[1].xyz)), abs(skin[2].xyz))), 1e-37);
    let shrink = 1.0 / size;
    let is_mirrored = dot(skin[0].xyz * shrink, cross(skin[1].xyz * shrink, skin[2].xyz * shrink)) < 0.0;
    let factor = select(shrink, -shrink, is_mirrored);
    let rotation = sqrt(size) * scaled_rotation(skin[0].xyz * factor, skin[1].xyz * factor, skin[2].xyz * factor);
    let translation = vec3f(skin[0].w, skin[1].w, skin[2].w);

    let rotation_size = max(largest_part(rotation.xyz), abs(rotation.w));
    let rotation_exponent = exponent_over(rotation_size, LEAST_ROTATION_EXPONENT, MOST_ROTATION_EXPONENT);
    let exponent = exponent_over(largest_part(translation), LEAST_TRANSLATION_EXPONENT, MOST_TRANSLATION_EXPONENT);
    let q = rotation * inverse_power(rotation_exponent);
    let t = translation * inverse_power(exponent);
    let exponents = (exponent << TRANSLATION_SHIFT) | ((rotation_exponent - LEAST_ROTATION_EXPONENT) << ROTATION_SHIFT);
    let last = pack2x16snorm(vec2f(t.z, 0.0)) | exponents | select(0u, MIRRORED, is_mirrored);
    return vec4u(pack2x16snorm(q.xy), pack2x16snorm(q.zw), pack2x16snorm(t.xy), last);
}
