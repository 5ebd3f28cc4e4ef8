// Sampling a clip's channels, and blending layers.

// A clip at a time, with its busiest timelines already searched.
struct Playhead {
    clip: ClipHeader,
    time: u32,
    first: Cursor,
    second: Cursor,
}

fn open_playhead(subject: Subject, clip_id: u32, time_bits: u32) -> Playhead {
    var head: Playhead;
    head.clip = load_clip(clip_id, subject.record.rig, subject.rig);
    head.time = ordered(time_bits);
    head.first = seek(head.clip.timelines, head.time);
    if OPEN_TIMELINES > 1u && head.clip.timeline_count > 1u {
        head.second = seek(head.clip.timelines + TIMELINE_WORDS, head.time);
    }
    return head;
}

// The value in a column of the cursor's rows.
fn sample_column(cursor: Cursor, column: u32, is_rotation: bool) -> vec4f {
    let word = values[cursor.row + column];
    let t = cursor.fraction;
    if HAS_COMPRESSED && cursor.tangents >= CODED {
        return decode_between(word, cursor.next_row, cursor.next_row + (cursor.tangents - CODED), t, is_rotation);
    }
    var value = bitcast<vec4f>(word);
    if t != 0.0 {
        let next = load_value(cursor.next_row + column);
        if HAS_SPLINES && cursor.tangents != 0u {
            let out_tangent = load_value(cursor.row + column + cursor.tangents);
            let in_tangent = load_value(cursor.row + column + 2u * cursor.tangents);
            value = lerp(value, next, t * t * (3.0 - 2.0 * t)) + t * (1.0 - t) * ((1.0 - t) * out_tangent - t * in_tangent);
        } else if is_rotation {
            value = slerp(value, next, t);
        } else {
            value = lerp(value, next, t);
        }
    }
    if HAS_SPLINES && is_rotation && cursor.tangents != 0u {
        value = normalize_rotation(value);
    }
    return value;
}

// The address of one part of a node's rest pose.
fn at_rest(rig: RigHeader, position: u32, part: u32) -> u32 {
    return rig.rest + 3u * position + part;
}

// `rest` is the address of the channel's rest value.
fn sample_channel(head: Playhead, channel: u32, rest: u32, is_rotation: bool) -> vec4f {
    let source = high_half(channel);
    var cursor = head.first;
    if source < FIRST_TIMELINE {
        cursor = Cursor(select(head.clip.constants, rest, source == SOURCE_REST), 0u, 0.0, 0u);
    } else if HAS_OTHER_TIMELINES && source >= FIRST_TIMELINE + OPEN_TIMELINES {
        cursor = seek(head.clip.timelines + TIMELINE_WORDS * (source - FIRST_TIMELINE), head.time);
    } else if OPEN_TIMELINES > 1u && source != FIRST_TIMELINE {
        cursor = head.second;
    }
    return sample_column(cursor, low_half(channel), is_rotation);
}

fn sample_node(head: Playhead, rig: RigHeader, position: u32) -> ThrongTransform {
    let channels = node_word(head.clip.channels, position);
    return ThrongTransform(
        sample_channel(head, channels.x, at_rest(rig, position, TRANSLATION), false).xyz,
        sample_channel(head, channels.y, at_rest(rig, position, ROTATION), true),
        sample_channel(head, channels.z, at_rest(rig, position, SCALE), false).xyz,
    );
}

struct OpenLayer {
    head: Playhead,
    weight: f32,
    // The address of its mask's weights, or 0.
    mask: u32,
    // If it is additive, the address of its default values. If not, minus its later weight, as the bits of a float.
    // The two share a word to keep the tiled kernel's heads small.
    manner: u32,
}

const SIGN_BIT = 0x80000000u;
const ONE_BITS = 0x3f800000u;

fn is_additive(manner: u32) -> bool {
    return manner < SIGN_BIT;
}

// How many of the subject's layer records exist.
fn count_layers(subject: Subject) -> u32 {
    let available = page.layer_capacity - min(subject.record.first_layer, page.layer_capacity);
    return min(min(subject.record.layer_count, MAX_LAYERS), available);
}

fn open_layer(subject: Subject, index: u32) -> OpenLayer {
    return open_record(subject, layers[subject.record.first_layer + index]);
}

fn open_record(subject: Subject, record: LayerBits) -> OpenLayer {
    let head = open_playhead(subject, record.clip, record.time);
    let additive = record.mode == THRONG_ADDITIVE;
    // As bits, NaN and every negative weight lie above infinity. Infinity itself is capped, to survive a mask of 0.
    var counts = record.weight <= 0x7f800000u && !(additive && head.clip.rig == THRONG_NONE);
    var mask = 0u;
    if record.mask != THRONG_NONE {
        let header = values[directory.masks + min(record.mask, directory.mask_count)].xy;
        counts = counts && record.mask < directory.mask_count && header.x == subject.record.rig;
        mask = select(0u, header.y, counts);
    }
    let weight = select(0.0, bitcast<f32>(min(record.weight, 0x7f7fffffu)), counts);
    let later_weight = select(0u, record.later_weight, record.later_weight <= ONE_BITS);
    return OpenLayer(head, weight, mask, select(SIGN_BIT | later_weight, head.clip.defaults, additive));
}

// A layer's weight at a node, from the fields of an `OpenLayer`. Under a mask it is raised by what the later layers
// that it blends with will take of it.
fn weight_at(weight: f32, mask: u32, manner: u32, position: u32) -> f32 {
    var masked = weight;
    if mask != 0u {
        let here = bitcast<f32>(values[mask + (position >> 2u)][position & 3u]);
        masked *= here;
        if manner > SIGN_BIT && masked > 0.0 {
            let left_by_later = 1.0 + here * bitcast<f32>(manner);
            masked = select(1.0, masked / max(left_by_later, masked), masked < left_by_later);
        }
    }
    return min(masked, 1.0);
}

// Moves a channel towards an override layer's sample.
fn blend_towards(pose: vec4f, sampled: vec4f, weight: f32, is_rotation: bool) -> vec4f {
    if weight == 1.0 {
        return sampled;
    }
    if is_rotation {
        return slerp_shortest(pose, sampled, weight);
    }
    return lerp(pose, sampled, weight);
}

// Adds an additive layer's sample to a channel. `base` is the address of its default value, or 0 if it has none.
fn blend_onto(pose: vec4f, sampled: vec4f, base: u32, weight: f32, is_rotation: bool) -> vec4f {
    if base == 0u {
        return pose;
    }
    return add_difference(pose, sampled, load_value(base), weight, is_rotation);
}

fn add_difference(pose: vec4f, sampled: vec4f, origin: vec4f, weight: f32, is_rotation: bool) -> vec4f {
    if is_rotation {
        let difference = multiply_rotations(vec4f(-origin.xyz, origin.w), sampled);
        return multiply_rotations(pose, slerp_shortest(NO_ROTATION, difference, weight));
    }
    return pose + weight * (sampled - origin);
}

// The parts of a transform, as a word of a clip's tables has them.
const TRANSLATION = 0u;
const ROTATION = 1u;
const SCALE = 2u;

// Whether an additive layer's clip has no table of default values, because each is its track's first key.
fn adds_to_first_keys(manner: u32) -> bool {
    return HAS_COMPRESSED && (manner & FIRST_KEYS) != 0u;
}

// Applies a layer's sample of a channel to one part of a node. `manner` is that of its `OpenLayer`.
fn blend_part(pose: vec4f, sampled: vec4f, channel: u32, manner: u32, position: u32, part: u32, weight: f32) -> vec4f {
    let is_rotation = part == ROTATION;
    if !is_additive(manner) {
        return blend_towards(pose, sampled, weight, is_rotation);
    }
    if !adds_to_first_keys(manner) {
        return blend_onto(pose, sampled, node_word(manner, position)[part], weight, is_rotation);
    }
    if high_half(channel) < FIRST_TIMELINE {
        return pose;
    }
    let timeline = load_timeline(manner - FIRST_KEYS + TIMELINE_WORDS * (high_half(channel) - FIRST_TIMELINE));
    let origin = sample_column(cursor_at(timeline, 0u, false, 0.0), low_half(channel), is_rotation);
    return add_difference(pose, sampled, origin, weight, is_rotation);
}

fn blend_node(pose: ThrongTransform, layer: OpenLayer, rig: RigHeader, position: u32) -> ThrongTransform {
    let weight = weight_at(layer.weight, layer.mask, layer.manner, position);
    if weight == 0.0 {
        return pose;
    }
    let sampled = sample_node(layer.head, rig, position);
    let channels = node_word(layer.head.clip.channels, position);
    let manner = layer.manner;
    return ThrongTransform(
        blend_part(pose.translation.xyzz, sampled.translation.xyzz, channels.x, manner, position, TRANSLATION, weight).xyz,
        blend_part(pose.rotation, sampled.rotation, channels.y, manner, position, ROTATION, weight),
        blend_part(pose.scale.xyzz, sampled.scale.xyzz, channels.z, manner, position, SCALE, weight).xyz,
    );
}
