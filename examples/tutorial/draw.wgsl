@group(0) @binding(0) var<storage, read> batch: ThrongBatch;
@group(0) @binding(1) var<storage, read> palette: array<mat3x4f>;
@group(0) @binding(2) var<uniform> camera: mat4x4f;

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
}

@vertex
fn vertex(
    @builtin(instance_index) instance_index: u32,
    @location(0) position: vec3f,
    @location(1) joints: vec4u,
    @location(2) weights: vec4f,
) -> Surface {
    let j = batch.instances[instance_index] * batch.joints + joints;
    let skin = throng_skin(palette[j.x], palette[j.y], palette[j.z], palette[j.w], weights);
    let world = throng_skin_position(skin, position);
    return Surface(camera * vec4f(world, 1.0), world);
}

@fragment
fn fragment(surface: Surface) -> @location(0) vec4f {
    let normal = normalize(cross(dpdy(surface.world), dpdx(surface.world)));
    let light = 0.3 + 0.7 * max(dot(normal, vec3f(0.36, 0.8, 0.48)), 0.0);
    return vec4f(light * vec3f(0.9, 0.35, 0.08), 1.0);
}
