// The ground, the crowd's shadows on it, and the crowd.

// The twin of `Scene` in src/bin/throng/viewer/renderer.rs.
struct Scene {
    view_projection: mat4x4f,
    eye: vec3f,
    fog_distance: f32,
    to_sun: vec3f,
    // The ground's height, and the size of its squares.
    ground: f32,
    tile: f32,
    encodes: u32,
    skinning: u32,
    // Whatever is lower than this over the ground is marked as being under it.
    buried: f32,
    // How the ground rises along X and Z. Its Y is 0.
    slope: vec3f,
}

// The twin of `Settings` in src/bin/throng/viewer/materials.rs.
struct Material {
    cutoff: f32,
    blends: u32,
    is_double_sided: u32,
    is_tinted: u32,
    is_on_top: u32,
}

@group(0) @binding(0) var<uniform> scene: Scene;
// The first is the rig's level, for the whole draw.
@group(0) @binding(1) var<uniform> level: vec4u;
@group(0) @binding(2) var<storage, read> batch: ThrongBatch;
// Three words per joint with the placement in them, or one in model space if it is compact.
@group(0) @binding(3) var<storage, read> palette: array<vec4u>;
@group(0) @binding(4) var<storage, read> morph_weights: array<f32>;
// What vertices have varying numbers of. `Geometry::extras` describes them.
@group(0) @binding(5) var<storage, read> extras: array<mat2x4f>;
@group(0) @binding(6) var<storage, read> placements: array<mat3x4f>;
@group(0) @binding(7) var<storage, read> stand_ins: array<vec2u>;
@group(0) @binding(8) var<storage, read> properties: array<f32>;
@group(1) @binding(0) var image: texture_2d<f32>;
@group(1) @binding(1) var image_sampler: sampler;
@group(1) @binding(2) var<uniform> material: Material;

const MATRICES = 0u;
const COMPACT = 1u;

const HAZE = vec3f(0.62, 0.68, 0.76);

struct Vertex {
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec4f,
    @location(4) joints: vec4u,
    @location(5) weights: vec4f,
    @location(6) morphs: vec3u,
    @location(7) further: vec2u,
    @location(8) switches: vec2u,
}

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec4f,
    // Negative where the joints mirror the mesh, which turns its triangles round.
    @location(4) handedness: f32,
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

// The matrix of a vertex, in the palette's space. Its joints are blended four at a time, and each set counts by its share.
fn blend_sets(vertex: Vertex, slot: u32) -> mat3x4f {
    var sum = mat3x4f();
    var joints = vertex.joints;
    var weights = vertex.weights;
    for (var done = 0u; done <= vertex.further.y; done++) {
        if done > 0u {
            let further = extras[vertex.further.x + done - 1u];
            joints = vec4u(further[0]);
            weights = further[1];
        }
        let kept = vec4u(
            throng_stand_in(stand_ins[joints.x], level.x),
            throng_stand_in(stand_ins[joints.y], level.x),
            throng_stand_in(stand_ins[joints.z], level.x),
            throng_stand_in(stand_ins[joints.w], level.x),
        );
        let share = max(dot(weights, vec4f(1.0)), 1e-20);
        sum += blend_joints(slot * batch.joints + kept, weights / share) * share;
    }
    return sum;
}

fn is_switched_off(vertex: Vertex, slot: u32) -> bool {
    var is_off = false;
    for (var index = 0u; index < vertex.switches.y; index++) {
        let offset = u32(extras[vertex.switches.x + index][0].x);
        is_off = is_off || properties[slot * batch.properties + offset] == 0.0;
    }
    return is_off;
}

// A hidden vertex collapses to nothing.
fn skinned(vertex: Vertex, slot: u32) -> Surface {
    let instance = batch.first_slot + slot;
    if is_switched_off(vertex, slot) {
        return Surface();
    }
    var rest = mat2x4f(vec4f(vertex.position, 0.0), vec4f(vertex.normal, 0.0));
    for (var morph = 0u; morph < vertex.morphs.y; morph++) {
        rest += extras[vertex.morphs.x + morph] * morph_weights[slot * batch.weights + vertex.morphs.z + morph];
    }
    var skin = blend_sets(vertex, slot);
    if scene.skinning != MATRICES {
        skin = throng_place(placements[instance], skin);
    }
    var surface: Surface;
    surface.world = throng_skin_position(skin, rest[0].xyz);
    surface.clip = scene.view_projection * vec4f(surface.world, 1.0);
    surface.normal = throng_skin_normal(skin, rest[1].xyz);
    surface.uv = vertex.uv;
    surface.color = vertex.color * vec4f(select(vec3f(1.0), tint(instance), material.is_tinted != 0u), 1.0);
    surface.handedness = sign(dot(skin[0].xyz, cross(skin[1].xyz, skin[2].xyz)));
    return surface;
}

fn through_haze(color: vec3f, world: vec3f) -> vec4f {
    let depth = distance(world, scene.eye) / scene.fog_distance;
    let seen = mix(HAZE, color, exp(-depth * depth));
    return vec4f(select(seen, pow(seen, vec3f(1.0 / 2.2)), scene.encodes != 0u), 1.0);
}

// How much higher a step goes than the ground does beneath it.
fn climb(step: vec3f) -> f32 {
    return step.y - dot(step, scene.slope);
}

fn ground_color(world: vec3f) -> vec3f {
    let cell = world.xz / scene.tile;
    let lines = abs(fract(cell) - 0.5) / max(fwidth(cell), vec2f(1e-6));
    return vec3f(0.42, 0.44, 0.46) * mix(0.86, 1.0, saturate(min(lines.x, lines.y)));
}

fn surface_color(surface: Surface) -> vec4f {
    return textureSample(image, image_sampler, surface.uv) * surface.color;
}

// The share of a pixel's samples that a surface takes. Transparency of that kind needs no sorting.
fn coverage(alpha: f32) -> f32 {
    return select(f32(alpha >= material.cutoff), alpha, material.blends != 0u);
}

@vertex
fn body_vertex(vertex: Vertex, @builtin(instance_index) entry: u32) -> Surface {
    var surface = skinned(vertex, batch.instances[entry]);
    // Depth is reversed, and only what all but touches the camera reaches its upper half.
    if material.is_on_top != 0u {
        surface.clip.z = 0.5 * (surface.clip.z + surface.clip.w);
    }
    return surface;
}

@fragment
fn body_fragment(surface: Surface, @builtin(front_facing) is_counter_clockwise: bool) -> @location(0) vec4f {
    let color = surface_color(surface);
    let facet = cross(normalize(dpdy(surface.world)), normalize(dpdx(surface.world)));
    let is_front = is_counter_clockwise == (surface.handedness >= 0.0);
    let smooth_normal = select(-surface.normal, surface.normal, is_front);
    let normal = normalize(select(facet, smooth_normal, dot(smooth_normal, smooth_normal) > 0.01));
    let sky = mix(vec3f(0.2, 0.19, 0.18), vec3f(0.42, 0.46, 0.54), 0.5 + 0.5 * normal.y);
    let light = sky + vec3f(1.0, 0.95, 0.86) * max(dot(normal, scene.to_sun), 0.0);
    let covered = coverage(color.a);
    if covered <= 0.0 || !(is_front || material.is_double_sided != 0u) {
        discard;
    }
    let marked = select(color.rgb, mix(color.rgb, vec3f(0.8, 0.0, 1.0), 0.8), climb(surface.world) < scene.buried);
    return vec4f(through_haze(marked * light, surface.world).rgb, covered);
}

@vertex
fn shadow_vertex(vertex: Vertex, @builtin(instance_index) entry: u32) -> Surface {
    var surface = skinned(vertex, batch.instances[entry]);
    surface.world -= scene.to_sun * (climb(surface.world) - scene.ground) / climb(scene.to_sun);
    surface.clip = scene.view_projection * vec4f(surface.world, 1.0);
    return surface;
}

@fragment
fn shadow_fragment(surface: Surface) -> @location(0) vec4f {
    let shade = through_haze(ground_color(surface.world) * vec3f(0.52, 0.55, 0.62), surface.world);
    if coverage(surface_color(surface).a) < 0.5 || material.is_on_top != 0u {
        discard;
    }
    return shade;
}

// One triangle over the screen. `world` is the direction of each pixel's ray.
@vertex
fn ground_vertex(@builtin(vertex_index) index: u32) -> Surface {
    let corner = vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0;
    let rows = transpose(scene.view_projection);
    let right = rows[0].xyz / dot(rows[0].xyz, rows[0].xyz);
    let up = rows[1].xyz / dot(rows[1].xyz, rows[1].xyz);
    return Surface(vec4f(corner, 0.0, 1.0), rows[3].xyz + corner.x * right + corner.y * up, vec3f(), vec2f(), vec4f(), 1.0);
}

@fragment
fn ground_fragment(surface: Surface) -> @location(0) vec4f {
    let world = scene.eye + surface.world * (climb(scene.eye) - scene.ground) / max(-climb(surface.world), 1e-4);
    return through_haze(ground_color(world), world);
}
