// What the viewer's shaders share.

struct Scene {
    view_projection: mat4x4f,
    planes: array<vec4f, 4>,
    eye: vec3f,
    fog_distance: f32,
    // The ground's height, and the size of its squares.
    ground: f32,
    tile: f32,
    // A radius that holds a character in any pose.
    reach: f32,
    encodes: u32,
    // From how far away a character is at levels 1, 2 and 3.
    level_distances: vec3f,
    skinning: u32,
    // Whatever is lower than this is marked as being under the ground.
    buried: f32,
}

@group(0) @binding(0) var<uniform> scene: Scene;
