// Turns each instance's state and the one clock into the sampler's records. It is the twin of src/playback/clock.rs,
// which explains the units, and works in integers so that every clip time has the same bits as there.

@group(0) @binding(3) var<storage, read_write> instances: array<ThrongInstance>;
@group(0) @binding(4) var<storage, read_write> layers: array<ThrongLayer>;

// An end of a range, in 2^-29ths of a second.
fn on_grid(bits: u32) -> vec4u {
    let mantissa = vec4u((bits & 0x7fffffu) | 0x800000u, 0u, 0u, 0u);
    return select(shift_right(shift_left(mantissa, max(bits >> 23u, 98u) - 98u), 23u), vec4u(), bits == 0u);
}

// The bits of the nearest f32 to a position, ties to even.
fn nearest_time(position: vec4u) -> u32 {
    let length = bit_length(position);
    if length == 0u {
        return 0u;
    }
    // Divides the top 49 bits by 5^9 a few at a time, for a quotient of 28 or 29 bits.
    let top = shift_left(position, 64u - length).xy;
    let second = ((top.y % ODD_UNITS) << 11u) | (top.x >> 21u);
    let third = ((second % ODD_UNITS) << 6u) | ((top.x >> 15u) & 63u);
    let quotient = ((top.y / ODD_UNITS) << 17u) | ((second / ODD_UNITS) << 6u) | (third / ODD_UNITS);
    let inexact = ((third % ODD_UNITS) | (top.x & 0x7fffu)) != 0u;
    let spare = firstLeadingBit(quotient) - 23u;
    let mantissa = quotient >> spare;
    let rounded = (quotient + (1u << (spare - 1u)) - 1u + u32(inexact || (mantissa & 1u) != 0u)) >> spare;
    // The mantissa's leading bit adds one to the exponent, and a carry out of it one more.
    return ((length + spare + 71u) << 23u) + rounded;
}

fn clip_time(state: State) -> f32 {
    let span = subtract(on_grid(state.end), on_grid(state.start)).xy;
    let synchronised = (state.flags & SYNCHRONISED) != 0u;
    let length = select(multiply(span, vec2u(ODD_UNITS, 0u)), shift_left(vec4u(ODD_UNITS, 0u, 0u, 0u), PHASE_SHIFT), synchronised);
    let moved = multiply(subtract(widen(frame.now), widen(state.epoch)).xy, state.rate);
    var place = Division(0u, widen(state.offset));
    if any(moved != vec4u()) && any(length != vec4u()) {
        let travelled = add(moved, place.remainder);
        if state.legs != 0u && !is_less(travelled, multiply(length.xy, vec2u(state.legs, 0u))) {
            place = Division(state.legs - 1u, length);
        } else {
            place = divide(travelled, length);
        }
    }

    let backward = ((state.flags & BACKWARD) != 0u) != ((state.flags & PING_PONG) != 0u && (place.quotient & 1u) != 0u);
    let far = select(state.end, state.start, backward);
    if all(place.remainder == length) {
        return bitcast<f32>(far);
    }
    let along = select(place.remainder, shift_right(multiply(place.remainder.xy, span), PHASE_SHIFT), synchronised);
    let near = multiply(on_grid(select(state.start, state.end, backward)).xy, vec2u(ODD_UNITS, 0u));
    let time = nearest_time(select(add(near, along), subtract(near, along), backward));
    return bitcast<f32>(select(time, select(far - 1u, far + 1u, backward), time == far));
}

fn to_float(a: vec2u) -> f32 {
    return f32(a.y) * 4294967296.0 + f32(a.x);
}

fn share(state: State) -> f32 {
    let elapsed = subtract(widen(frame.now), widen(state.fade_start));
    if !is_less(elapsed, widen(state.fade_duration)) {
        return state.weight * state.fade_to;
    }
    // What is left comes from the integers too, so that a share does not round to 0 before its fade ends.
    let left = subtract(widen(state.fade_duration), elapsed);
    let linear = vec2f(to_float(left.xy), to_float(elapsed.xy)) / to_float(state.fade_duration);
    let eased = select(linear, linear * linear * (3.0 - 2.0 * linear), (state.flags & SMOOTH) != 0u);
    return state.weight * dot(vec2f(state.fade_from, state.fade_to), eased);
}

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let slot = invocation_index(id, groups);
    if slot >= arrayLength(&instances) {
        return;
    }
    var instance = throng_instance(THRONG_NONE, THRONG_NONE, 0.0);
    var state = first_leaves[slot];
    let count = select(0u, state.leaf_count, slot < frame.count);
    let block = state.block * BLOCK;
    var plain_total = 0.0;
    // The plain leaves come first, and the first with a share is the base.
    for (var leaf = 0u; leaf < count; leaf++) {
        if leaf == 0u {
            instance.rig = state.rig;
            instance.generation = state.generation;
        } else {
            state = other_leaves[block + leaf - 1u];
        }
        var weight = share(state);
        if weight <= 0.0 {
            continue;
        }
        let time = clip_time(state);
        let additive = (state.flags & ADDITIVE) != 0u;
        if !additive && state.mask == THRONG_NONE {
            plain_total += weight;
            weight /= plain_total;
        }
        if instance.clip == THRONG_NONE {
            instance.clip = state.clip;
            instance.time = time;
        } else {
            let mode = select(THRONG_OVERRIDE, THRONG_ADDITIVE, additive);
            layers[block + instance.layer_count] = ThrongLayer(state.clip, time, weight, state.mask, mode, 0u);
            instance.first_layer = block;
            instance.layer_count++;
        }
    }
    instances[slot] = instance;
}
