// The sampling half of the tiled kernel: a lane's node in one instance, from that instance's heads.
//
// A key's address comes from the node's *entry* in the clip's channel table, and to load the one after the other would mean
// waiting on memory twice. So a lane fetches its entries for the next instance as soon as it has sampled this one, and they
// arrive while it resolves the hierarchy. An entry of a narrow table takes one register meanwhile. A wide table is rare, and
// is read when it is needed.

// Where a lane's node lies in its rig's tables, and the address of its rest pose.
struct Place {
    position: u32,
    rest: u32,
}

// A lane's pose, which it keeps from one instance to the next. Most translations and scales are at rest in most clips, and
// while they stay so they need no sampling, blending or loading.
struct KeptPose {
    translation: vec3f,
    rotation: vec4f,
    scale: vec3f,
    // Like a narrow entry, it has a source other than 0 for each part that may be off its rest value.
    off_rest: u32,
}

const TRANSLATION_OFF_REST = (NARROW_SOURCES >> HALF_BITS) << NARROW_COLUMN_BITS;
const SCALE_OFF_REST = TRANSLATION_OFF_REST << (SCALE * NARROW_BITS);
const BOTH_OFF_REST = TRANSLATION_OFF_REST | SCALE_OFF_REST;

fn off_rest(is_translation_off: bool, is_scale_off: bool) -> u32 {
    return select(0u, TRANSLATION_OFF_REST, is_translation_off) | select(0u, SCALE_OFF_REST, is_scale_off);
}

// For a wide table, or before a change of rig, it loads a number that is never used. That costs less than to branch, and
// WebGPU's checks of bounds make it safe.
fn fetch_entry(head: Head, position: u32) -> u32 {
    return keys[head.rows.x + position];
}

// The entries for the base and the first layer.
fn fetch_entries(pair: u32, position: u32) -> vec2u {
    return vec2u(fetch_entry(pairs[pair][BASE], position), fetch_entry(pairs[pair][FIRST_LAYER], position));
}

fn channels_of(head: Head, entry: u32, place: Place) -> vec3u {
    if is_narrow(head.detail.w) {
        return widened(entry);
    }
    return node_word(head.detail.w, place.position);
}

fn is_at_rest(channel: u32) -> bool {
    return channel < (SOURCE_REST + 1u) << HALF_BITS;
}

// One part of a node's pose, in a clip that is not plain.
fn sample_part(head: Head, channels: vec3u, place: Place, part: u32) -> vec4f {
    let channel = channels[part];
    let is_keyed = channel >= FIRST_TIMELINE << HALF_BITS;
    let still_row = select(head.rows.y & ~NOT_PLAIN, place.rest + part, is_at_rest(channel));
    var cursor = Cursor(select(still_row, head.rows.z, is_keyed), head.rows.w, select(0.0, fraction_of(head), is_keyed), 0u);
    if (HAS_SPLINES || HAS_COMPRESSED) && is_keyed {
        cursor.tangents = head.detail.z;
    }
    if HAS_OTHER_TIMELINES && channel >= (FIRST_TIMELINE + 1u) << HALF_BITS {
        cursor = seek(head.detail.x + TIMELINE_WORDS * (high_half(channel) - FIRST_TIMELINE), head.detail.y);
    }
    return sample_column(cursor, low_half(channel), part == ROTATION);
}

fn sample_base(head: Head, entry: u32, place: Place, pose: ptr<function, KeptPose>) {
    let channels = channels_of(head, entry, place);
    (*pose).rotation = sample_part(head, channels, place, ROTATION);
    let own = off_rest(!is_at_rest(channels.x), !is_at_rest(channels.z));
    let due = own | (*pose).off_rest;
    if (due & BOTH_OFF_REST) != 0u {
        (*pose).translation = sample_part(head, channels, place, TRANSLATION).xyz;
        if (due & SCALE_OFF_REST) != 0u {
            (*pose).scale = sample_part(head, channels, place, SCALE).xyz;
        }
    }
    (*pose).off_rest = own;
}

fn apply_layer(layer: Head, entry: u32, place: Place, pose: ptr<function, KeptPose>) {
    let position = place.position;
    let manner = layer.state.w;
    let weight = weight_at(bitcast<f32>(layer.state.y), layer.state.z, manner, position);
    if weight == 0.0 {
        return;
    }
    let channels = channels_of(layer, entry, place);
    let sampled = sample_part(layer, channels, place, ROTATION);
    var due = (*pose).off_rest | off_rest(!is_at_rest(channels.x), !is_at_rest(channels.z));
    if !is_additive(manner) {
        (*pose).rotation = blend_towards((*pose).rotation, sampled, weight, true);
    } else if adds_to_first_keys(manner) {
        (*pose).rotation = blend_part((*pose).rotation, sampled, channels.y, manner, position, ROTATION, weight);
    } else {
        let bases = values[manner + position].xyz;
        // Even a channel at rest adds something, if it is measured from another value.
        due |= off_rest(bases.x != 0u, bases.z != 0u);
        (*pose).rotation = blend_onto((*pose).rotation, sampled, bases.y, weight, true);
    }
    if (due & BOTH_OFF_REST) != 0u {
        let translation = sample_part(layer, channels, place, TRANSLATION);
        (*pose).translation =
            blend_part((*pose).translation.xyzz, translation, channels.x, manner, position, TRANSLATION, weight).xyz;
        if (due & SCALE_OFF_REST) != 0u {
            let scale = sample_part(layer, channels, place, SCALE);
            (*pose).scale = blend_part((*pose).scale.xyzz, scale, channels.z, manner, position, SCALE, weight).xyz;
        }
    }
    (*pose).off_rest = due;
}

// Samples a node in the instance whose heads start at `pair`.
fn sample_member(pair: u32, layer_count: u32, entries: vec2u, place: Place, pose: ptr<function, KeptPose>) {
    var applied = 0u;
    if HAS_LAYERS && are_both_plain(pairs[pair][BASE], pairs[pair][FIRST_LAYER]) {
        sample_plain_pair(pairs[pair][BASE], pairs[pair][FIRST_LAYER], entries, place, pose);
        applied = 1u;
    } else if is_plain(pairs[pair][BASE]) {
        sample_plain(pairs[pair][BASE], entries.x, place, pose);
    } else {
        sample_base(pairs[pair][BASE], entries.x, place, pose);
    }
    if HAS_LAYERS && applied < layer_count {
        loop {
            applied += 1u;
            let layer = head_at(PAIR * pair + applied);
            var entry = entries.y;
            if applied != 1u {
                entry = fetch_entry(layer, place.position);
            }
            if is_plain(layer) {
                apply_plain_layer(layer, entry, place, pose);
            } else {
                apply_layer(layer, entry, place, pose);
            }
            if applied == layer_count {
                break;
            }
        }
    }
}
