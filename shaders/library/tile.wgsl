// The sampling half of the tiled kernel. What belongs to an instance and not to a node is done once: one invocation
// opens each clip of each instance in the tile, and leaves a *head* in workgroup memory for the lanes that sample.
//
// A head is laid out in whole 16-byte words, each of which is one load. Clip 0 of a member is its base, and the rest
// are its layers.

const HEADS = TILE * CLIPS_PER_INSTANCE;
const KEEPS_TANGENTS = HAS_SPLINES || HAS_COMPRESSED;

struct Head {
    // The clip's channel table and its constants; the rows on either side of the time in its first timeline.
    rows: vec4u,
    // The fraction between those rows. Then a base has its instance's rig with its level on top, its index and its layer
    // count, and a layer has its weight, mask and manner, as in an `OpenLayer`.
    state: vec4u,
}

var<workgroup> heads: array<Head, HEADS>;
// The clip's timelines and the time; the first timeline's tangents.
var<workgroup> head_searches: array<vec2u, select(1u, HEADS, HAS_OTHER_TIMELINES)>;
var<workgroup> head_tangents: array<u32, select(1u, HEADS, KEEPS_TANGENTS)>;

fn head_index(member: u32, clip: u32) -> u32 {
    return clip * TILE + member;
}

// Opens a base and a layer by the same instructions, so that the lanes of a warp do not diverge.
fn open_head(subject: Subject, member: u32, clip: u32, layer_count: u32) {
    var record = LayerBits(subject.record.clip, subject.record.time, 0u, THRONG_NONE, THRONG_OVERRIDE, 0u);
    if HAS_LAYERS && clip != 0u {
        record = layers[subject.record.first_layer + clip - 1u];
    }
    let rig_and_level = subject.record.rig | select(0u, subject.level << LEVEL_SHIFT, HAS_LEVELS);
    var state = vec3u(select(THRONG_NONE, rig_and_level, subject.valid), subject.index, layer_count);
    var head: Playhead;
    if !HAS_GIVEN_POSES {
        let layer = open_record(subject, record);
        head = layer.head;
        if HAS_LAYERS && clip != 0u {
            state = vec3u(bitcast<u32>(layer.weight), layer.mask, layer.manner);
        }
    }
    let at = head_index(member, clip);
    // Idle lanes sample position 0. A rig with no nodes has none, and gets the zeros at address 0 instead.
    let channels = select(head.clip.channels, 0u, subject.rig.node_count == 0u);
    let rows = vec4u(channels, head.clip.constants, head.first.row, head.first.next_row);
    heads[at] = Head(rows, vec4u(bitcast<u32>(head.first.fraction), state));
    if HAS_OTHER_TIMELINES {
        head_searches[at] = vec2u(head.clip.timelines, head.time);
    }
    if KEEPS_TANGENTS {
        head_tangents[at] = head.first.tangents;
    }
}

// Opens the `size` instances from `first_entry` on. Those past the page's count open as vacant.
fn open_tile(first_entry: u32, size: u32, invocation: u32) {
    const CLIPS_AT_ONCE = min(GROUP / TILE, CLIPS_PER_INSTANCE);
    let member = invocation % TILE;
    if member < size && invocation < TILE * CLIPS_AT_ONCE {
        let subject = open_subject(first_entry + member);
        let layer_count = select(0u, count_layers(subject), HAS_LAYERS && subject.rig.node_count != 0u);
        var clip = invocation / TILE;
        while clip <= layer_count {
            open_head(subject, member, clip, layer_count);
            if CLIPS_AT_ONCE == CLIPS_PER_INSTANCE {
                break;
            }
            clip += CLIPS_AT_ONCE;
        }
    }
}

// As `sample_channel`, for the head at index `at`. It reads the rest of the head only where that is needed.
fn sample_head(at: u32, head: Head, channel: u32, rest: u32, is_rotation: bool) -> vec4f {
    let is_keyed = channel >= FIRST_TIMELINE << HALF_BITS;
    let still_row = select(head.rows.y, rest, is_at_rest(channel));
    let fraction = select(0.0, bitcast<f32>(head.state.x), is_keyed);
    var cursor = Cursor(select(still_row, head.rows.z, is_keyed), head.rows.w, fraction, 0u);
    if KEEPS_TANGENTS && is_keyed {
        cursor.tangents = head_tangents[at];
    }
    if HAS_OTHER_TIMELINES && channel >= (FIRST_TIMELINE + 1u) << HALF_BITS {
        let search = head_searches[at];
        cursor = seek(search.x + TIMELINE_WORDS * (high_half(channel) - FIRST_TIMELINE), search.y);
    }
    return sample_column(cursor, low_half(channel), is_rotation);
}

// The rest pose is source 0, so this holds for several channels joined by `|` only if it does for each.
fn is_at_rest(channel: u32) -> bool {
    return channel < (SOURCE_REST + 1u) << HALF_BITS;
}

// A lane's translation and scale, which it keeps from one instance to the next. Most are at rest in most clips, and
// while they stay so they need no sampling, blending or loading.
struct Kept {
    translation: vec3f,
    scale: vec3f,
    // Which of the two may be off their rest values: NEITHER, ONLY_TRANSLATION or BOTH. Scale is rarely animated.
    off_rest: u32,
}

const NEITHER = 0u;
const ONLY_TRANSLATION = 1u;
const BOTH = 2u;

fn off_rest(channels: vec3u) -> u32 {
    return select(BOTH, select(ONLY_TRANSLATION, NEITHER, is_at_rest(channels.x)), is_at_rest(channels.z));
}

// Samples a node in one member of the tile. It returns the rotation, and leaves the rest in `kept`.
fn sample_member(member: u32, base: Head, rig: RigHeader, position: u32, kept: ptr<function, Kept>) -> vec4f {
    let channels = node_word(base.rows.x, position).xyz;
    var rotation = sample_head(member, base, channels.y, at_rest(rig, position, ROTATION), true);
    if (*kept).off_rest != NEITHER || !is_at_rest(channels.x | channels.z) {
        (*kept).translation = sample_head(member, base, channels.x, at_rest(rig, position, TRANSLATION), false).xyz;
        if (*kept).off_rest == BOTH || !is_at_rest(channels.z) {
            (*kept).scale = sample_head(member, base, channels.z, at_rest(rig, position, SCALE), false).xyz;
        }
        (*kept).off_rest = off_rest(channels);
    }
    if HAS_LAYERS && base.state.w != 0u {
        var at = member;
        loop {
            at += TILE;
            apply_layer(at, rig, position, &rotation, kept);
            if at >= head_index(member, base.state.w) {
                break;
            }
        }
    }
    return rotation;
}

fn apply_layer(at: u32, rig: RigHeader, position: u32, rotation: ptr<function, vec4f>, kept: ptr<function, Kept>) {
    let layer = heads[at];
    let weight = weight_at(bitcast<f32>(layer.state.y), layer.state.z, layer.state.w, position);
    if weight != 0.0 {
        let channels = node_word(layer.rows.x, position).xyz;
        let sampled = sample_head(at, layer, channels.y, at_rest(rig, position, ROTATION), true);
        let manner = layer.state.w;
        if !is_additive(manner) {
            *rotation = blend_towards(*rotation, sampled, weight, true);
        } else if adds_to_first_keys(manner) {
            *rotation = blend_part(*rotation, sampled, channels.y, manner, position, ROTATION, weight);
        } else {
            let bases = values[manner + position].xyz;
            // Even a channel at rest adds something, if it is measured from another value.
            let adds = select(select(NEITHER, ONLY_TRANSLATION, bases.x != 0u), BOTH, bases.z != 0u);
            (*kept).off_rest = max((*kept).off_rest, adds);
            *rotation = blend_onto(*rotation, sampled, bases.y, weight, true);
        }
        if (*kept).off_rest != NEITHER || !is_at_rest(channels.x | channels.z) {
            (*kept).off_rest = max((*kept).off_rest, off_rest(channels));
            let translation = sample_head(at, layer, channels.x, at_rest(rig, position, TRANSLATION), false);
            (*kept).translation =
                blend_part((*kept).translation.xyzz, translation, channels.x, manner, position, TRANSLATION, weight).xyz;
            if (*kept).off_rest == BOTH {
                let scale = sample_head(at, layer, channels.z, at_rest(rig, position, SCALE), false);
                (*kept).scale = blend_part((*kept).scale.xyzz, scale, channels.z, manner, position, SCALE, weight).xyz;
            }
        }
    }
}
