// Makes the sampler's records from each instance's state and the one clock. It is the twin of src/playback/clock/mod.rs,
// which explains the units, and works in integers so that every clip time has the same bits as there.

@group(0) @binding(6) var<storage, read_write> instances: array<ThrongInstance>;
@group(0) @binding(7) var<storage, read_write> layers: array<ThrongLayer>;

// An f32 is its mantissa, with a leading 1, times 2 to the power of its exponent less the bias and the mantissa's bits.
const MANTISSA_BITS = 23u;
const LEADING_ONE = 1u << MANTISSA_BITS;
const EXPONENT_BIAS = 127u;

// The least normal f32. A smaller share makes no layer, whether or not this GPU flushes it to 0.
const LEAST_SHARE = 0x1p-126f;

// An end of a range, from the bits of its f32, in steps of the grid. It is a whole number of them.
fn on_grid(bits: u32) -> vec4u {
    // The exponent of one step, which is the least that any time but 0 can have.
    const LEAST_EXPONENT = EXPONENT_BIAS - GRID_BITS;
    let mantissa = vec4u((bits & (LEADING_ONE - 1u)) | LEADING_ONE, 0u, 0u, 0u);
    let doublings = max(bits >> MANTISSA_BITS, LEAST_EXPONENT) - LEAST_EXPONENT;
    return select(shift_right(shift_left(mantissa, doublings), MANTISSA_BITS), vec4u(), bits == 0u);
}

// The bits of the nearest f32 to a position in seconds, ties to even.
//
// The position is shifted up to fill 64 bits, and its top 49 are divided by 5^9 as on paper. A remainder has 21 bits,
// so 11 more can be brought down at a time. The quotient has 28 or 29 bits: a mantissa, and enough to round it by,
// given whether anything at all was left over.
fn nearest_time(position: vec4u) -> u32 {
    // The low word's bits that are brought down in the second step and in the third, and those that never are.
    const SECOND_BITS = 11u;
    const THIRD_BITS = 6u;
    const DROPPED_BITS = 32u - SECOND_BITS - THIRD_BITS;
    let length = bit_length(position);
    if length == 0u {
        return 0u;
    }
    let top = shift_left(position, 64u - length).xy;
    let second = ((top.y % ODD_UNITS) << SECOND_BITS) | (top.x >> (32u - SECOND_BITS));
    let third = ((second % ODD_UNITS) << THIRD_BITS) | ((top.x >> DROPPED_BITS) & ((1u << THIRD_BITS) - 1u));
    let quotient = ((top.y / ODD_UNITS) << (SECOND_BITS + THIRD_BITS))
        | ((second / ODD_UNITS) << THIRD_BITS)
        | (third / ODD_UNITS);
    let inexact = ((third % ODD_UNITS) | (top.x & ((1u << DROPPED_BITS) - 1u))) != 0u;

    let spare = firstLeadingBit(quotient) - MANTISSA_BITS;
    let mantissa = quotient >> spare;
    let rounded = (quotient + (1u << (spare - 1u)) - 1u + u32(inexact || (mantissa & 1u) != 0u)) >> spare;
    // The time is `rounded` times 2^(spare + DROPPED_BITS - (64 - length) - GRID_BITS). Adding the mantissa's leading 1
    // raises the exponent by one, and a carry out of the mantissa rightly by one more.
    const EXPONENT_OFFSET = EXPONENT_BIAS + MANTISSA_BITS + DROPPED_BITS - 64u - GRID_BITS - 1u;
    return ((length + spare + EXPONENT_OFFSET) << MANTISSA_BITS) + rounded;
}

fn clip_time(state: State, now: vec2u) -> f32 {
    let span = subtract(on_grid(state.end), on_grid(state.start)).xy;
    let synchronised = (state.flags & SYNCHRONISED) != 0u;
    let length = select(multiply(span, vec2u(ODD_UNITS, 0u)), shift_left(vec4u(ODD_UNITS, 0u, 0u, 0u), PHASE_SHIFT), synchronised);
    let moved = multiply(subtract(widen(now), widen(state.epoch)).xy, state.rate);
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

// How much of a state's fade is left and how much is gone, as fractions. Both come from the integers, so that neither
// rounds to 0 before the fade is at its end.
fn fade_parts(state: State, now: vec2u) -> vec2f {
    let gone = subtract(widen(now), widen(state.fade_start));
    if !is_less(gone, widen(state.fade_duration)) {
        return vec2f(0.0, 1.0);
    }
    let left = subtract(widen(state.fade_duration), gone);
    return vec2f(to_float(left.xy), to_float(gone.xy)) / to_float(state.fade_duration);
}

// An instance's own time, from its timing: the twin of src/playback/clock/tempo.rs.
fn own_time(timing: State) -> vec2u {
    const LATEST = vec4u(0xffffffffu, 0x7fffffffu, 0u, 0u);
    let run = shift_right(multiply(subtract(widen(frame.now), widen(timing.epoch)).xy, timing.rate), SPEED_BITS);
    let own = add(run, widen(timing.offset));
    return select(LATEST, own, is_less(own, LATEST)).xy;
}

// How much a leaf's first weight and its last count: the twin of `Piece::parts` in src/playback/leaf/piece.rs.
fn ease_parts(timing: State, now: vec2u) -> vec2f {
    let linear = fade_parts(timing, now);
    let inner = linear.x * vec2f(1.0 - timing.fade_from, timing.fade_from) + linear.y * vec2f(1.0 - timing.fade_to, timing.fade_to);
    return linear * (linear * linear + 3.0 * linear.yx * inner);
}

fn share(state: State, now: vec2u, ease: vec2f) -> f32 {
    let linear = fade_parts(state, now);
    let faded = select(linear, linear * linear * (3.0 - 2.0 * linear), (state.flags & SMOOTH) != 0u);
    let weight = select(dot(state.weights, ease), state.weights.x, state.weights.x == state.weights.y);
    return weight * dot(vec2f(state.fade_from, state.fade_to), faded);
}

// Gives each masked layer the sum of the later ones that it blends with: the twin of `Moment::flatten` in
// src/playback/leaf/moment.rs. Until it is reached, a layer's `later_weight` has the number of its blend set.
fn sum_later_weights(first: u32, end: u32) {
    for (var index = first; index < end; index++) {
        let layer = layers[index];
        var later = 0.0;
        if layer.mask != THRONG_NONE && layer.mode == THRONG_OVERRIDE {
            for (var after = index + 1u; after < end; after++) {
                let other = layers[after];
                let is_partner = other.mask == layer.mask && other.mode == layer.mode && other.later_weight == layer.later_weight;
                later = min(later + select(0.0, other.weight, is_partner), 1.0);
            }
            layers[index].weight = min(layer.weight, 1.0 - later);
        }
        layers[index].later_weight = later;
    }
}

@compute @workgroup_size(GROUP)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let slot = invocation_index(id, groups);
    if slot >= arrayLength(&instances) {
        return;
    }
    var instance = throng_instance(THRONG_NONE, THRONG_NONE, 0.0);
    var state = first_leaves[slot];
    let count = select(0u, extractBits(state.flags, COUNT_SHIFT, COUNT_BITS), slot < frame.count);
    let run = state.run;
    var now = frame.now;
    var ease = vec2f(1.0, 0.0);
    if count != 0u && (state.flags & HAS_TIMING) != 0u {
        let timing = load_pooled(run + count - 1u);
        now = own_time(timing);
        ease = ease_parts(timing, now);
    }
    var plain_total = 0.0;
    var has_masks = false;
    // The plain leaves come first, and the first with a share is the base.
    for (var leaf = 0u; leaf < count; leaf++) {
        if leaf == 0u {
            instance.rig = state.rig;
            instance.generation = state.generation;
            instance.level_of_detail = (state.flags >> LEVEL_SHIFT) & LAST_LEVEL;
            let goal_count = extractBits(state.flags, GOALS_SHIFT, COUNT_BITS);
            instance.goals = select(0u, throng_goals(throng_goal_index(slot, 0u), goal_count), goal_count != 0u);
        } else {
            state = load_pooled(run + leaf - 1u);
        }
        var weight = share(state, now, ease);
        if weight < LEAST_SHARE {
            continue;
        }
        let time = clip_time(state, now);
        let additive = (state.flags & ADDITIVE) != 0u;
        let is_masked = state.mask != THRONG_NONE;
        has_masks |= is_masked;
        if !additive && !is_masked {
            plain_total += weight;
            weight /= plain_total;
        }
        if instance.clip == THRONG_NONE {
            instance.clip = state.clip;
            instance.time = time;
        } else {
            let mode = select(THRONG_OVERRIDE, THRONG_ADDITIVE, additive);
            let blend_set = select(0u, state.flags >> SET_SHIFT, is_masked);
            layers[run + instance.layer_count] = ThrongLayer(state.clip, time, weight, state.mask, mode, f32(blend_set));
            instance.first_layer = run;
            instance.layer_count++;
        }
    }
    if has_masks {
        sum_later_weights(run, run + instance.layer_count);
    }
    instances[slot] = instance;
}
