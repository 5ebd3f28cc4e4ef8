
// What multiplies a base colour, from what `encode` in tint.rs packs. Bevy's own skinned meshes have zeros, and get white.
fn throng_tint(packed: vec2<u32>) -> vec4<f32> {
    let fractions = vec4(unpack2x16unorm(packed.x), unpack2x16unorm(packed.y));
    return vec4(mix(vec3(1.0), 16.0 * fractions.rgb, fractions.a), 1.0);
}
