// Opening the clips of a tile. What belongs to an instance and not to a node is done once: one invocation opens each clip,
// and leaves a *head* in workgroup memory for the lanes that sample.
//
// The less of that memory a workgroup takes, the more workgroups a core holds at once. So there is no room for every clip
// that an instance may have. There is a *pool* of heads, which a workgroup shares out by the most clips that it finds on an
// instance of its tile. It opens as many instances at a time as then fit, which is a *batch*. One pipeline thus serves any
// number of layers, even where a shader wrote the records.
//
// Heads lie in *pairs*, and an instance takes whole pairs. Its first has its base and its first layer, so one index, checked
// once, finds all that most instances have. In a job with no layers, a pair is a single head.

// It is laid out in whole 16-byte words, each of which is one load.
struct Head {
    // The clip's channel table in `keys`, or 0 if it is wide; its constants; the rows on either side of the time in its first
    // timeline.
    rows: vec4u,
    // The fraction between those rows. Then a base has its instance's rig with its level on top, its index and its layer
    // count, and a layer has its weight, mask and manner, as in an `OpenLayer`.
    state: vec4u,
    // If it is plain, the `near_series` of that fraction. If not: the clip's timelines, the time, the first timeline's
    // tangents, and the channel table in whatever form it has.
    detail: vec4u,
}

// A mark on the address of a head's constants, unless it is plain as plain.wgsl means it.
const NOT_PLAIN = SIGN_BIT;

// Marks on the layer count of an instance that has goals, and of one that has a given pose too.
const WITH_GOALS = SIGN_BIT >> 1u;
const WITH_POSE = SIGN_BIT;

const PAIR = select(1u, 2u, HAS_LAYERS);
const BASE = 0u;
const FIRST_LAYER = PAIR - 1u;

var<workgroup> pairs: array<array<Head, PAIR>, HEADS / PAIR>;

fn head_at(index: u32) -> Head {
    return pairs[index / PAIR][index % PAIR];
}

fn is_plain(head: Head) -> bool {
    return head.rows.y < NOT_PLAIN;
}

fn are_both_plain(one: Head, other: Head) -> bool {
    return (one.rows.y | other.rows.y) < NOT_PLAIN;
}

fn fraction_of(head: Head) -> f32 {
    return bitcast<f32>(head.state.x);
}

// How the pool is shared out.
struct Pool {
    pairs_per_instance: u32,
    // A whole number of iterations' worth.
    batch_size: u32,
}

var<workgroup> most_layers: atomic<u32>;
var<workgroup> agreed_pool: Pool;

fn pool_for(layer_count: u32) -> Pool {
    let pairs_per_instance = layer_count / PAIR + 1u;
    return Pool(pairs_per_instance, HEADS / PAIR / MOST_SIDE_BY_SIDE / pairs_per_instance * MOST_SIDE_BY_SIDE);
}

// Shares the pool out for the `size` instances from `first_entry` on.
fn share_pool(first_entry: u32, size: u32, invocation: u32) -> Pool {
    if !HAS_LAYERS {
        return pool_for(0u);
    }
    if invocation == 0u {
        atomicStore(&most_layers, 0u);
    }
    workgroupBarrier();
    if invocation < size {
        let index = read_entry(first_entry + invocation).index;
        if index != THRONG_NONE {
            atomicMax(&most_layers, instances[index].layer_count);
        }
    }
    workgroupBarrier();
    if invocation == 0u {
        agreed_pool = pool_for(min(atomicLoad(&most_layers), MAX_LAYERS));
    }
    return workgroupUniformLoad(&agreed_pool);
}

// Opens the `size` instances from `first_entry` on. Those past the page's count open as vacant.
fn open_batch(pool: Pool, first_entry: u32, size: u32, invocation: u32) {
    let heads_per_instance = PAIR * pool.pairs_per_instance;
    for (var first = 0u; first < HEADS; first += GROUP) {
        let index = first + invocation;
        let member = index / heads_per_instance;
        if member < size {
            open_head(index, open_subject(first_entry + member), index - member * heads_per_instance);
        }
    }
}

// Opens an instance's base, which is its clip 0, or one of its layers. The same instructions do both, so that the lanes of a
// warp do not diverge. A head that the instance has no layer for gets the base's table, so that lanes have one to fetch from.
fn open_head(index: u32, subject: Subject, clip: u32) {
    let has_nodes = subject.rig.node_count != 0u;
    let layer_count = select(0u, count_layers(subject), HAS_LAYERS && has_nodes);
    let is_layer = HAS_LAYERS && clip != 0u && clip <= layer_count;
    var record = LayerBits(subject.record.clip, subject.record.time, 0u, THRONG_NONE, THRONG_OVERRIDE, 0u);
    if is_layer {
        record = layers[subject.record.first_layer + clip - 1u];
    }
    let rig_and_level = subject.record.rig | select(0u, subject.level << LEVEL_SHIFT, HAS_LEVELS);
    var state = vec3u(select(THRONG_NONE, rig_and_level, subject.valid), subject.index, layer_count);
    if HAS_EDITS && goal_count(subject.record) != 0u {
        state.z |= WITH_GOALS | select(0u, WITH_POSE, has_given_pose(subject.index - page.first_instance));
    }
    var plain = false;
    var head: Playhead;
    if !HAS_GIVEN_POSES {
        let layer = open_record(subject, record);
        head = layer.head;
        plain = has_nodes && is_plain_clip(head) && (clip == 0u || is_plain_blend(layer));
        if is_layer {
            state = vec3u(bitcast<u32>(layer.weight), layer.mask, layer.manner);
        }
    }
    // Idle lanes sample position 0. A rig with no nodes has none, and gets the zeros at address 0 instead.
    let channels = select(0u, head.clip.channels, has_nodes);
    let entries = select(0u, channels - NARROW, is_narrow(channels));
    let rows = vec4u(entries, head.clip.constants | select(NOT_PLAIN, 0u, plain), head.first.row, head.first.next_row);
    let fraction = head.first.fraction;
    let search = vec4u(head.clip.timelines, head.time, head.first.tangents, channels);
    let detail = select(search, bitcast<vec4u>(near_series(fraction)), plain);
    pairs[index / PAIR][index % PAIR] = Head(rows, vec4u(bitcast<u32>(fraction), state), detail);
}
