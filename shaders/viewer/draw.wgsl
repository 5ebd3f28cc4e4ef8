// The ground, the crowd's shadows on it, and the crowd.

struct Page {
    first_instance: u32,
    end_instance: u32,
    joints: u32,
    weights: u32,
}

@group(0) @binding(1) var<uniform> page: Page;
@group(0) @binding(2) var<storage, read> visible: array<u32>;
// In model space: three words a joint, or one if it is compact.
@group(0) @binding(3) var<storage, read> palette: array<vec4u>;
@group(0) @binding(4) var<storage, read> morph_weights: array<f32>;
@group(0) @binding(5) var<storage, read> displacements: array<mat2x4f>;
@group(0) @binding(6) var<storage, read> placements: array<mat3x4f>;
@group(0) @binding(7) var<storage, read> levels: array<u32>;
@group(0) @binding(8) var<storage, read> stand_ins: array<vec2u>;
@group(1) @binding(0) var image: texture_2d<f32>;
@group(1) @binding(1) var image_sampler: sampler;

const MATRICES = 0u;
const COMPACT = 1u;

const TO_SUN = vec3f(-0.36, 0.8, 0.48);
const HAZE = vec3f(0.62, 0.68, 0.76);

struct Vertex {
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec4f,
    @location(4) joints: vec4u,
    @location(5) weights: vec4f,
    @location(6) morphs: vec3u,
}

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec3f,
}

fn tint(instance: u32) -> vec3f {
    let hue = f32((instance * 2654435769u) >> 8u) / 16777216.0;
    let color = 0.58 + 0.36 * cos(6.2831853 * (hue + vec3f(0.0, 0.33, 0.67)));
    return color * color;
}

fn matrix_of(joint: u32) -> mat3x4f {
    let first = 3u * joint;
    return mat3x4f(bitcast<vec4f>(palette[first]), bitcast<vec4f>(palette[first + 1u]), bitcast<vec4f>(palette[first + 2u]));
}

fn blend_joints(joints: vec4u, weights: vec4f) -> mat3x4f {
    if scene.skinning == MATRICES {
        return throng_skin(matrix_of(joints.x), matrix_of(joints.y), matrix_of(joints.z), matrix_of(joints.w), weights);
    }
    if scene.skinning == COMPACT {
        return throng_skin_compact(palette[joints.x], palette[joints.y], palette[joints.z], palette[joints.w], weights);
    }
    return throng_skin_dual(palette[joints.x], palette[joints.y], palette[joints.z], palette[joints.w], weights);
}

fn skinned(vertex: Vertex, instance: u32) -> Surface {
    // An instance of another page collapses to nothing.
    if instance < page.first_instance || instance >= page.end_instance {
        return Surface();
    }
    let slot = instance - page.first_instance;
    var rest = mat2x4f(vec4f(vertex.position, 0.0), vec4f(vertex.normal, 0.0));
    for (var morph = 0u; morph < vertex.morphs.y; morph++) {
        rest += displacements[vertex.morphs.x + morph] * morph_weights[slot * page.weights + vertex.morphs.z + morph];
    }
    let level = levels[instance];
    let joints = vec4u(
        throng_stand_in(stand_ins[vertex.joints.x], level),
        throng_stand_in(stand_ins[vertex.joints.y], level),
        throng_stand_in(stand_ins[vertex.joints.z], level),
        throng_stand_in(stand_ins[vertex.joints.w], level),
    );
    let skin = throng_place(placements[instance], blend_joints(slot * page.joints + joints, vertex.weights));
    let world = throng_skin_position(skin, rest[0].xyz);
    let color = vertex.color.rgb * mix(vec3f(1.0), tint(instance), vertex.color.a);
    return Surface(scene.view_projection * vec4f(world, 1.0), world, throng_skin_normal(skin, rest[1].xyz), vertex.uv, color);
}

fn through_haze(color: vec3f, world: vec3f) -> vec4f {
    let depth = distance(world, scene.eye) / scene.fog_distance;
    let seen = mix(HAZE, color, exp(-depth * depth));
    return vec4f(select(seen, pow(seen, vec3f(1.0 / 2.2)), scene.encodes != 0u), 1.0);
}

fn ground_color(world: vec3f) -> vec3f {
    let cell = world.xz / scene.tile;
    let lines = abs(fract(cell) - 0.5) / max(fwidth(cell), vec2f(1e-6));
    return vec3f(0.42, 0.44, 0.46) * mix(0.86, 1.0, saturate(min(lines.x, lines.y)));
}

@vertex
fn body_vertex(vertex: Vertex, @builtin(instance_index) entry: u32) -> Surface {
    return skinned(vertex, visible[entry]);
}

@fragment
fn body_fragment(surface: Surface) -> @location(0) vec4f {
    let facet = cross(normalize(dpdy(surface.world)), normalize(dpdx(surface.world)));
    let normal = normalize(select(facet, surface.normal, dot(surface.normal, surface.normal) > 0.01));
    let sky = mix(vec3f(0.2, 0.19, 0.18), vec3f(0.42, 0.46, 0.54), 0.5 + 0.5 * normal.y);
    let light = sky + vec3f(1.0, 0.95, 0.86) * max(dot(normal, TO_SUN), 0.0);
    return through_haze(textureSample(image, image_sampler, surface.uv).rgb * surface.color * light, surface.world);
}

@vertex
fn shadow_vertex(vertex: Vertex, @builtin(instance_index) entry: u32) -> Surface {
    var surface = skinned(vertex, visible[entry]);
    surface.world -= TO_SUN * (surface.world.y - scene.ground) / TO_SUN.y;
    surface.clip = scene.view_projection * vec4f(surface.world, 1.0);
    return surface;
}

@fragment
fn shadow_fragment(surface: Surface) -> @location(0) vec4f {
    return through_haze(ground_color(surface.world) * vec3f(0.52, 0.55, 0.62), surface.world);
}

// One triangle over the screen. `world` is the direction of each pixel's ray.
@vertex
fn ground_vertex(@builtin(vertex_index) index: u32) -> Surface {
    let corner = vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0;
    let rows = transpose(scene.view_projection);
    let right = rows[0].xyz / dot(rows[0].xyz, rows[0].xyz);
    let up = rows[1].xyz / dot(rows[1].xyz, rows[1].xyz);
    return Surface(vec4f(corner, 0.0, 1.0), rows[3].xyz + corner.x * right + corner.y * up, vec3f(), vec2f(), vec3f());
}

@fragment
fn ground_fragment(surface: Surface) -> @location(0) vec4f {
    let world = scene.eye + surface.world * (scene.eye.y - scene.ground) / max(-surface.world.y, 1e-4);
    return through_haze(ground_color(world), world);
}
