// The tiled kernel's short way through the clips that most instances play.
//
// A clip is *plain* if its table is narrow, and its keys are floats in one timeline with no tangents. A layer must also blend
// in part, with no mask. Nothing then needs a search or a branch, so the keys of a base and of its first layer are all asked
// for before any is used, and their arithmetic overlaps. A channel that is still goes the same way, with one row for two.

fn is_plain_clip(head: Playhead) -> bool {
    return is_narrow(head.clip.channels) && head.clip.timeline_count <= 1u && head.first.tangents == 0u;
}

fn is_plain_blend(layer: OpenLayer) -> bool {
    return layer.mask == 0u && !is_additive(layer.manner) && layer.weight > 0.0 && layer.weight < 1.0;
}

// A channel's keys on either side of the time.
struct Span {
    start: vec4f,
    end: vec4f,
    is_keyed: bool,
}

fn load_span(head: Head, entry: u32, place: Place, part: u32) -> Span {
    // In a plain clip, each source but the rest pose is one bit.
    let sources_from = NARROW_BITS * part + NARROW_COLUMN_BITS;
    let is_constant = (entry & (SOURCE_CONSTANT << sources_from)) != 0u;
    let is_keyed = (entry & (FIRST_TIMELINE << sources_from)) != 0u;
    let still_row = select(place.rest + part, head.rows.y, is_constant);
    let column = (entry >> (NARROW_BITS * part)) & NARROW_COLUMNS;
    let addresses = select(vec2u(still_row), head.rows.zw, is_keyed) + column;
    return Span(load_value(addresses.x), load_value(addresses.y), is_keyed);
}

fn plain_vector(head: Head, entry: u32, place: Place, part: u32) -> vec4f {
    let span = load_span(head, entry, place, part);
    return lerp(span.start, span.end, fraction_of(head));
}

// The same where nothing is blended. A value that is on a key keeps its bits, even if it is a denormal.
fn exact_vector(head: Head, entry: u32, place: Place, part: u32) -> vec3f {
    let span = load_span(head, entry, place, part);
    let t = select(0.0, fraction_of(head), span.is_keyed);
    return select(lerp(span.start, span.end, t), span.start, t == 0.0).xyz;
}

// Most keys are near enough for the head's series. For a channel that is still, its weights add up to 1 only to within
// rounding, so such a channel needs `moves` to be false unless the result is to be normalised.
fn slerp_span(head: Head, span: Span, moves: bool) -> vec4f {
    let x = 1.0 - dot(span.start, span.end);
    let near = near_weights(bitcast<vec4f>(head.detail), x, fraction_of(head));
    var weights = select(vec2f(1.0, 0.0), near, moves);
    if x > NEAR {
        weights = slerp_weights(x, fraction_of(head));
        let sum = span.start * weights.x + span.end * weights.y;
        weights *= inverseSqrt(dot(sum, sum));
    }
    return span.start * weights.x + span.end * weights.y;
}

fn sample_plain(head: Head, entry: u32, place: Place, pose: ptr<function, KeptPose>) {
    let span = load_span(head, entry, place, ROTATION);
    (*pose).rotation = slerp_span(head, span, span.is_keyed);
    let due = entry | (*pose).off_rest;
    if (due & BOTH_OFF_REST) != 0u {
        (*pose).translation = exact_vector(head, entry, place, TRANSLATION);
        if (due & SCALE_OFF_REST) != 0u {
            (*pose).scale = exact_vector(head, entry, place, SCALE);
        }
    }
    (*pose).off_rest = entry;
}

fn apply_plain_layer(layer: Head, entry: u32, place: Place, pose: ptr<function, KeptPose>) {
    let weight = bitcast<f32>(layer.state.y);
    let sampled = slerp_span(layer, load_span(layer, entry, place, ROTATION), true);
    (*pose).rotation = slerp_shortest((*pose).rotation, sampled, weight);
    (*pose).off_rest |= entry;
    if ((*pose).off_rest & BOTH_OFF_REST) != 0u {
        (*pose).translation = lerp((*pose).translation.xyzz, plain_vector(layer, entry, place, TRANSLATION), weight).xyz;
        if ((*pose).off_rest & SCALE_OFF_REST) != 0u {
            (*pose).scale = lerp((*pose).scale.xyzz, plain_vector(layer, entry, place, SCALE), weight).xyz;
        }
    }
}

fn blend_plain_vectors(base: Head, layer: Head, entries: vec2u, place: Place, part: u32) -> vec3f {
    let weight = bitcast<f32>(layer.state.y);
    return lerp(plain_vector(base, entries.x, place, part), plain_vector(layer, entries.y, place, part), weight).xyz;
}

fn sample_plain_pair(base: Head, layer: Head, entries: vec2u, place: Place, pose: ptr<function, KeptPose>) {
    let base_span = load_span(base, entries.x, place, ROTATION);
    let layer_span = load_span(layer, entries.y, place, ROTATION);
    let weight = bitcast<f32>(layer.state.y);
    (*pose).rotation = slerp_shortest(slerp_span(base, base_span, true), slerp_span(layer, layer_span, true), weight);
    let due = entries.x | entries.y | (*pose).off_rest;
    if (due & BOTH_OFF_REST) != 0u {
        (*pose).translation = blend_plain_vectors(base, layer, entries, place, TRANSLATION);
        if (due & SCALE_OFF_REST) != 0u {
            (*pose).scale = blend_plain_vectors(base, layer, entries, place, SCALE);
        }
    }
    (*pose).off_rest = entries.x | entries.y;
}
