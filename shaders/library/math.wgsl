// Quaternions and affine matrices. An affine `mat3x4f` holds three rows.

const NO_ROTATION = vec4f(0.0, 0.0, 0.0, 1.0);

// Floats in integer order, with the two zeros equal. Some drivers flush denormals when they compare floats.
fn ordered(bits: u32) -> u32 {
    return select(~bits, bits | 0x80000000u, bits <= 0x80000000u);
}

fn unordered(key: u32) -> f32 {
    return bitcast<f32>(select(~key, key ^ 0x80000000u, key >= 0x80000000u));
}

// Halving first keeps the difference of any two finite floats finite. Exact at t = 0 and where a = b.
fn lerp(a: vec4f, b: vec4f, t: f32) -> vec4f {
    let half_step = 0.5 * b - 0.5 * a;
    return half_step * t + (half_step * t + a);
}

// Slerp's weights for two unit quaternions whose dot product is 1 - x, from 0 to 1, by the polynomials of
// src/sampling/slerp.rs. Both lack the same factor, the angle over its sine, which normalising the sum makes up for.
fn slerp_weights(x: f32, t: f32) -> vec2f {
    let high = ANGLE_SQUARED_3 + x * (ANGLE_SQUARED_4 + x * (ANGLE_SQUARED_5 + x * ANGLE_SQUARED_6));
    let angle_squared = x * (ANGLE_SQUARED_0 + x * (ANGLE_SQUARED_1 + x * (ANGLE_SQUARED_2 + x * high)));
    let shares = vec2f(1.0 - t, t);
    let s = shares * shares * angle_squared;
    return shares * (1.0 + s * (SINE_OVER_ANGLE_0 + s * (SINE_OVER_ANGLE_1 + s * (SINE_OVER_ANGLE_2 + s * SINE_OVER_ANGLE_3))));
}

// Where x is at most NEAR, each weight is a short power series in x, and needs no normalising. These are the coefficients of x
// in the two, and then those of its square. They depend on t alone.
fn near_series(t: f32) -> vec4f {
    let shares = vec2f(1.0 - t, t);
    let linear = shares * (NEAR_WHOLE_0 - shares * shares * NEAR_LESS_0);
    return vec4f(linear, linear * (NEAR_WHOLE_1 - shares * shares * NEAR_LESS_1));
}

fn near_weights(series: vec4f, x: f32, t: f32) -> vec2f {
    let higher_powers = x * x * (1.0 + NEAR_THIRD_FACTOR * x);
    return series.zw * higher_powers + (series.xy * x + vec2f(1.0 - t, t));
}

fn unit_sum(a: vec4f, b: vec4f, weights: vec2f) -> vec4f {
    let q = a * weights.x + b * weights.y;
    return q * inverseSqrt(dot(q, q));
}

// Slerp of unit quaternions at most a quarter turn apart in 4D, as neighbouring keys are stored.
fn slerp(a: vec4f, b: vec4f, t: f32) -> vec4f {
    return unit_sum(a, b, slerp_weights(1.0 - dot(a, b), t));
}

fn slerp_shortest(a: vec4f, b: vec4f, t: f32) -> vec4f {
    let cosine = dot(a, b);
    let weights = slerp_weights(1.0 - abs(cosine), t);
    return unit_sum(a, b, vec2f(weights.x, select(weights.y, -weights.y, cosine < 0.0)));
}

// Normalises a quaternion of any size. One of no length becomes the identity.
fn normalize_rotation(q: vec4f) -> vec4f {
    let sizes = max(abs(q.xy), abs(q.zw));
    let largest = max(sizes.x, sizes.y);
    // WGSL allows `normalize` and a division twice the error of this, where that of the common factor cancels.
    let scaled = q * (1.0 / clamp(largest, 1e-37, 1e37));
    return select(NO_ROTATION, scaled * inverseSqrt(dot(scaled, scaled)), largest > 1e-37);
}

fn multiply_rotations(a: vec4f, b: vec4f) -> vec4f {
    return a.w * b + a.x * vec4f(b.w, -b.z, b.y, -b.x) + a.y * vec4f(b.z, b.w, -b.x, -b.y) + a.z * vec4f(-b.y, b.x, b.w, -b.z);
}

fn compose(pose: ThrongTransform) -> mat3x4f {
    let q = pose.rotation;
    let twice = q.xyz + q.xyz;
    let x = q.x * twice;
    let y = q.y * twice;
    let zz = q.z * twice.z;
    let w = q.w * twice;
    return mat3x4f(
        vec4f(vec3f(1.0 - (y.y + zz), x.y - w.z, x.z + w.y) * pose.scale, pose.translation.x),
        vec4f(vec3f(x.y + w.z, 1.0 - (x.x + zz), y.z - w.x) * pose.scale, pose.translation.y),
        vec4f(vec3f(x.z - w.y, y.z + w.x, 1.0 - (x.x + y.y)) * pose.scale, pose.translation.z),
    );
}

fn multiply_row(row: vec4f, b: mat3x4f) -> vec4f {
    let moved = row.w + row.x * b[0].w + row.y * b[1].w + row.z * b[2].w;
    return vec4f(row.x * b[0].xyz + row.y * b[1].xyz + row.z * b[2].xyz, moved);
}

fn multiply(a: mat3x4f, b: mat3x4f) -> mat3x4f {
    return mat3x4f(multiply_row(a[0], b), multiply_row(a[1], b), multiply_row(a[2], b));
}
