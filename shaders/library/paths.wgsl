// Walking down an effector's path, for solve.wgsl: sampling each node, and putting it in model space.

// A `PathStep`.
struct Step {
    position: u32,
    role: u32,
    earlier_edit: u32,
    // Its translation and its size at rest.
    rest: vec4f,
}

fn load_step(address: u32) -> Step {
    let word = values[address];
    return Step(word.x, word.y, word.z, load_value(address + 1u));
}

// A node's local pose. Most have only a rotation of their own, so the rest is not sampled until some clip has more.
struct StepPose {
    rotation: vec4f,
    is_off_rest: bool,
    translation: vec3f,
    scale: vec3f,
}

fn is_off_rest(channels: vec3u) -> bool {
    return high_half(channels.x | channels.z) != SOURCE_REST;
}

fn sample_step(head: Playhead, rig: RigHeader, node: Step, needs_rotation: bool) -> StepPose {
    let channels = node_word(head.clip.channels, node.position);
    let rest = at_rest(rig, node.position, TRANSLATION);
    var pose = StepPose(NO_ROTATION, is_off_rest(channels) || node.rest.w < 0.0, node.rest.xyz, node.rest.www);
    if needs_rotation {
        pose.rotation = sample_channel(head, channels.y, rest + ROTATION, true);
    }
    if pose.is_off_rest {
        pose.translation = sample_channel(head, channels.x, rest, false).xyz;
        pose.scale = sample_channel(head, channels.z, rest + SCALE, false).xyz;
    }
    return pose;
}

fn blend_step(under: StepPose, layer: OpenLayer, rig: RigHeader, position: u32, needs_rotation: bool) -> StepPose {
    let manner = layer.manner;
    let weight = weight_at(layer.weight, layer.mask, manner, position);
    var pose = under;
    if weight == 0.0 {
        return pose;
    }
    let channels = node_word(layer.head.clip.channels, position);
    let rest = at_rest(rig, position, TRANSLATION);
    if needs_rotation {
        let rotation = sample_channel(layer.head, channels.y, rest + ROTATION, true);
        pose.rotation = blend_part(pose.rotation, rotation, channels.y, manner, position, ROTATION, weight);
    }
    // Even a channel at rest adds something, if it is measured from another value.
    pose.is_off_rest = pose.is_off_rest || is_off_rest(channels) || is_additive(manner);
    if pose.is_off_rest {
        let translation = sample_channel(layer.head, channels.x, rest, false);
        let scale = sample_channel(layer.head, channels.z, rest + SCALE, false);
        pose.translation = blend_part(pose.translation.xyzz, translation, channels.x, manner, position, TRANSLATION, weight).xyz;
        pose.scale = blend_part(pose.scale.xyzz, scale, channels.z, manner, position, SCALE, weight).xyz;
    }
    return pose;
}

// A node in model space. A negative size mirrors it.
struct Frame {
    position: vec3f,
    size: f32,
    rotation: vec4f,
}

fn descend(above: Frame, pose: StepPose) -> Frame {
    var rotation = multiply_rotations(above.rotation, pose.rotation);
    var size = pose.scale.x;
    if pose.is_off_rest {
        size = dot(abs(pose.scale), vec3f(1.0 / 3.0));
        let is_negative = pose.scale < vec3f();
        if any(is_negative) {
            // Two negative axes are half a circle about the third. One is that about itself, with all three negative.
            let is_mirrored = (is_negative.x != is_negative.y) != is_negative.z;
            let is_axis = (is_negative == vec3(is_mirrored)) & vec3(!all(is_negative));
            rotation = multiply_rotations(rotation, vec4f(vec3f(is_axis), f32(all(is_negative))));
            size = select(size, -size, is_mirrored);
        }
    }
    return Frame(above.position + above.size * rotate(above.rotation, pose.translation), above.size * size, rotation);
}

// A frame's size may be 0, and its sign still counts.
fn direction_in(frame: Frame, own: vec3f) -> vec3f {
    return rotate(frame.rotation, select(own, -own, bitcast<u32>(frame.size) >= SIGN_BIT));
}
