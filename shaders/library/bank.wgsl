// Reading the bank. The structs are twins of those in src/bank/layout.rs, which explains them.

struct Directory {
    start: u32,
    rig_count: u32,
    clips: u32,
    clip_count: u32,
    masks: u32,
    mask_count: u32,
    // Rounds of doubling that cover the deepest rig.
    hierarchy_rounds: u32,
    unused: u32,
}

@group(0) @binding(0) var<uniform> directory: Directory;
@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read> values: array<vec4u>;

struct RigHeader {
    node_count: u32,
    joint_count: u32,
    socket_count: u32,
    weight_count: u32,
    property_count: u32,
    nodes: u32,
    rest: u32,
    joints: u32,
    boxes: u32,
    blank: u32,
    cells: u32,
    cell_count: u32,
    scan: u32,
    leading_joints: u32,
    levels: u32,
    effectors: u32,
}

struct ClipHeader {
    rig: u32,
    channels: u32,
    defaults: u32,
    constants: u32,
    timelines: u32,
    timeline_count: u32,
    cells: u32,
    cell_count: u32,
}

struct Timeline {
    keys: u32,
    key_count: u32,
    rows: u32,
    stride: u32,
    tangents: u32,
    start: f32,
    rate: f32,
    segments: u32,
}

struct Cell {
    offset: u32,
    form: u32,
    position: u32,
    rest: u32,
}

// A `NodeEntry`, taken apart.
struct Node {
    index: u32,
    parent: u32,
    first_joint: u32,
    socket: u32,
    parent_slot: u32,
    slot: u32,
    last_child: u32,
    position: u32,
}

// A node's part in the scan of src/bank/scan.rs. `sources` has a byte for each round.
struct ScanEntry {
    sources: vec2u,
    read_in: u32,
    joint: u32,
}

fn low_half(number: u32) -> u32 {
    return number & HALF_MASK;
}

fn high_half(number: u32) -> u32 {
    return number >> HALF_BITS;
}

fn load_value(address: u32) -> vec4f {
    return bitcast<vec4f>(values[address]);
}

fn load_rig(id: u32) -> RigHeader {
    return load_rig_header(directory.start + RIG_WORDS * id);
}

// The part of a rig that a level has.
fn at_level(rig: RigHeader, level: u32) -> RigHeader {
    if HAS_LEVELS && level != 0u && rig.levels != 0u {
        return load_rig_header(rig.levels + RIG_WORDS * (level - 1u));
    }
    return rig;
}

fn load_rig_header(address: u32) -> RigHeader {
    let a = values[address];
    let b = values[address + 1u];
    let c = values[address + 2u];
    let d = values[address + 3u];
    return RigHeader(a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y, c.z, c.w, d.x, d.y, d.z, d.w);
}

// An unknown clip, or one of another rig, reads as a clip with no tracks.
fn load_clip(id: u32, rig_id: u32, rig: RigHeader) -> ClipHeader {
    if id < directory.clip_count {
        let a = values[directory.clips + CLIP_WORDS * id];
        let b = values[directory.clips + CLIP_WORDS * id + 1u];
        if a.x == rig_id {
            return ClipHeader(a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w);
        }
    }
    return ClipHeader(THRONG_NONE, rig.blank, 0u, 0u, 0u, 0u, 0u, 0u);
}

fn is_narrow(table: u32) -> bool {
    return (table & NARROW) != 0u;
}

// A node's entry in a narrow table, as a wide one would have it.
fn widened(entry: u32) -> vec3u {
    let parts = vec3u(entry) >> (vec3u(0u, 1u, 2u) * NARROW_BITS);
    let sources = (parts << vec3u(HALF_BITS - NARROW_COLUMN_BITS)) & vec3u(NARROW_SOURCES);
    return sources | (parts & vec3u(NARROW_COLUMNS));
}

// A node's word in one of a clip's tables, which src/bank/node_table.rs explains.
fn node_word(table: u32, position: u32) -> vec3u {
    if is_narrow(table) {
        return widened(keys[table - NARROW + position]);
    }
    var address = table + position;
    if HAS_PAGED_TABLES && table >= PAGED {
        let table_page = position / PAGE_WORDS;
        address = values[table - PAGED + table_page / 4u][table_page % 4u] + position % PAGE_WORDS;
    }
    return values[address].xyz;
}

fn load_timeline(address: u32) -> Timeline {
    let a = values[address];
    let b = values[address + 1u];
    return Timeline(a.x, a.y, a.z, a.w, b.x, bitcast<f32>(b.y), bitcast<f32>(b.z), b.w);
}

fn load_node(rig: RigHeader, step: u32) -> Node {
    let a = values[rig.nodes + step];
    let position = select(step, a.w, HAS_LEVELS);
    let parent_slot = a.z & SLOT_MASK;
    let slot = (a.z >> SLOT_BITS) & SLOT_MASK;
    return Node(low_half(a.x), high_half(a.x), low_half(a.y), high_half(a.y), parent_slot, slot, high_half(a.z), position);
}

fn load_scan_entry(rig: RigHeader, step: u32) -> ScanEntry {
    let a = values[rig.scan + step];
    return ScanEntry(a.xy, a.z, a.w);
}

// A joint's step, the next joint on the same node, and where it lies in the palette.
fn load_joint(rig: RigHeader, joint: u32) -> vec3u {
    return values[rig.joints + JOINT_WORDS * joint].xyz;
}

// Where one of a level's joints lies in the palette.
fn palette_index(rig: RigHeader, joint: u32) -> u32 {
    if HAS_LEVELS {
        return load_joint(rig, joint).z;
    }
    return joint;
}

fn load_last_level(joints: u32, joint: u32) -> u32 {
    return values[joints + JOINT_WORDS * joint].w;
}

fn load_inverse_bind(rig: RigHeader, joint: u32) -> mat3x4f {
    let address = rig.joints + JOINT_WORDS * joint;
    return mat3x4f(load_value(address + 1u), load_value(address + 2u), load_value(address + 3u));
}

fn load_cell(rig: RigHeader, cell: u32) -> Cell {
    let a = values[directory.start + rig.cells + cell];
    return Cell(a.x, a.y, a.z, a.w);
}

// The index of the first key later than `time`, which is an ordered integer.
fn first_after(timeline: Timeline, time: u32) -> u32 {
    // Evenly spaced keys need no search. The guess counts only when the integers confirm it.
    let estimate = clamp((unordered(time) - timeline.start) * timeline.rate, 0.0, 16777216.0);
    let guess = min(u32(estimate), max(timeline.key_count, 1u) - 1u);
    if keys[timeline.keys + guess] <= time && time < keys[timeline.keys + guess + 1u] {
        return guess + 1u;
    }
    var low = 0u;
    var high = timeline.key_count;
    while low < high {
        let middle = low + ((high - low) >> 1u);
        if keys[timeline.keys + middle] <= time {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low;
}

// Where a time falls in a timeline: the rows on either side, and how far it is between them. Where nothing
// moves, the fraction is 0 and the two rows are the same.
//
// In a compressed timeline, `row` has the descriptors, `next_row` is the first key's row of codes, and `tangents` is
// CODED and the way from there to the second's.
struct Cursor {
    row: u32,
    next_row: u32,
    fraction: f32,
    tangents: u32,
}

const CODED = 0x80000000u;

fn cursor_at(timeline: Timeline, key: u32, moves: bool, fraction: f32) -> Cursor {
    if HAS_COMPRESSED && timeline.segments != 0u {
        let segment = min(key / SEGMENT_INTERVALS, timeline.segments - 1u);
        let entry = values[timeline.rows + segment];
        let codes = entry.y + (key - segment * SEGMENT_INTERVALS) * entry.z;
        return Cursor(entry.x, codes, select(0.0, fraction, moves), CODED | select(0u, entry.z, moves));
    }
    let row = timeline.rows + key * timeline.stride;
    return Cursor(row, row + select(0u, timeline.stride, moves), select(0.0, fraction, moves), timeline.tangents);
}

fn seek(address: u32, time: u32) -> Cursor {
    let timeline = load_timeline(address);
    let next = first_after(timeline, time);
    let key = max(next, 1u) - 1u;
    // Zero for a step, an interval too short to divide by, and the last key.
    let reciprocal = keys[timeline.keys + timeline.key_count + 1u + key];
    let start = keys[timeline.keys + key];
    let moves = time > start && reciprocal != 0u;
    let fraction = min((unordered(time) - unordered(start)) * bitcast<f32>(reciprocal), 1.0);
    return cursor_at(timeline, key, moves, fraction);
}
