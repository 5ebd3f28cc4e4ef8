// Decoding a compressed track in place. src/bank/bit_rows.rs explains its layout, and src/model/track/quantised.rs what it
// means.

// Where a track's three codes lie in a row, and what they are multiplied by.
struct Fields {
    // The first of the two numbers that hold them, and the bit at which each starts there, from the top.
    number: u32,
    starts: vec3u,
    // For each, once it is at the top of a number.
    masks: vec3u,
    scales: vec3f,
}

fn open_fields(descriptor: vec4u) -> Fields {
    let widths = (descriptor.www >> (vec3u(0u, 1u, 2u) * WIDTH_BITS)) & vec3u(WIDTH_MASK);
    let start = (descriptor.w >> START_SHIFT) & 31u;
    let reaches = (descriptor.zzz << (vec3u(0u, 1u, 2u) * REACH_BITS)) & vec3u(REACH_MASK);
    return Fields(
        descriptor.w >> NUMBER_SHIFT,
        vec3u(start, start + widths.x, start + widths.x + widths.y),
        ~(vec3u(0xffffffffu) >> widths),
        bitcast<vec3f>(reaches | vec3u(SCALE_BITS)),
    );
}

fn decode_point(fields: Fields, row: u32) -> vec3f {
    let first = keys[row + fields.number];
    let second = keys[row + fields.number + 1u];
    // A code that starts in the second number also ends there, so what is joined on below it is masked away.
    let own = vec3u(first, select(vec2u(first), vec2u(second), fields.starts.yz > vec2u(31u)));
    let at_top = (own << (fields.starts & vec3u(31u))) | (vec3u(second >> 1u) >> (~fields.starts & vec3u(31u)));
    return vec3f(bitcast<vec3i>(at_top & fields.masks)) * fields.scales;
}

fn size_of(point: vec3f) -> f32 {
    return 1.0 + point.x * point.x + point.y * point.y + point.z * point.z;
}

// The value `t` of the way from the key in one row to that in another.
fn decode_between(descriptor: vec4u, row: u32, next_row: u32, t: f32, is_rotation: bool) -> vec4f {
    let fields = open_fields(descriptor);
    let start = decode_point(fields, row);
    let end = decode_point(fields, next_row);
    let top = ~HALF_MASK;
    let halves = vec4u(descriptor.x << HALF_BITS, descriptor.x & top, descriptor.y << HALF_BITS, descriptor.y & top);
    let centre = vec4f(bitcast<vec4i>(halves));
    if !is_rotation {
        // Both products are exact, so each key is rounded once, and to its own size.
        let origin = centre.xyz * bitcast<f32>(halves.w);
        return vec4f(mix(origin + start, origin + end, t), 0.0);
    }
    // A point p is the turn (p, 1 - s / 2) times 2 / s, where s is 1 + p.p. Normalising takes care of common factors, so
    // each turn is multiplied by the other's s, and not divided by its own.
    let sizes = vec2f(size_of(start), size_of(end));
    let half_both = 0.5 * sizes.x * sizes.y;
    let apart = end - start;
    let shares = slerp_weights(dot(apart, apart) * (1.0 / half_both), t);
    let weights = shares * sizes.yx;
    let turn = vec4f(start * weights.x + end * weights.y, weights.x + weights.y - half_both * (shares.x + shares.y));
    let rotation = multiply_rotations(centre, turn);
    return rotation * inverseSqrt(dot(rotation, rotation));
}
