// Lists the instances inside the frustum, and gives each a level of detail. The sampler and the draws both work from these.

@group(0) @binding(1) var<storage, read> placements: array<mat3x4f>;
@group(0) @binding(2) var<storage, read_write> visible: array<u32>;
@group(0) @binding(3) var<storage, read_write> visible_count: atomic<u32>;
@group(0) @binding(4) var<storage, read_write> levels: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&placements) {
        return;
    }
    let origin = vec4f(vec4f(0.0, 0.0, 0.0, 1.0) * placements[id.x], 1.0);
    let distances = origin * mat4x4f(scene.planes[0], scene.planes[1], scene.planes[2], scene.planes[3]);
    if all(distances > vec4f(-scene.reach)) {
        visible[atomicAdd(&visible_count, 1u)] = id.x;
        levels[id.x] = dot(vec3u(vec3f(distance(origin.xyz, scene.eye)) >= scene.level_distances), vec3u(1u));
    }
}
