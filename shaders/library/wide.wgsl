// Unsigned 128-bit integers as four words, lowest first.

fn widen(a: vec2u) -> vec4u {
    return vec4u(a, 0u, 0u);
}

// `||` and `&&` would branch, and with this inlined everywhere, Chromium's software adapter never finishes compiling.
fn add_with_carry(a: vec4u, b: vec4u, carry_in: u32) -> vec4u {
    let sum = a + b;
    let overflows = sum < a;
    let passes_on = sum == vec4u(0xffffffffu);
    let first = overflows.x | (passes_on.x & (carry_in != 0u));
    let second = overflows.y | (passes_on.y & first);
    let third = overflows.z | (passes_on.z & second);
    return sum + vec4u(carry_in, u32(first), u32(second), u32(third));
}

fn add(a: vec4u, b: vec4u) -> vec4u {
    return add_with_carry(a, b, 0u);
}

fn subtract(a: vec4u, b: vec4u) -> vec4u {
    return add_with_carry(a, ~b, 1u);
}

// Nothing here reaches 2^127, so the difference's top bit is its sign.
fn is_less(a: vec4u, b: vec4u) -> bool {
    return subtract(a, b).w >= 0x80000000u;
}

fn shift_left(a: vec4u, count: u32) -> vec4u {
    var words = select(a, vec4u(0u, 0u, a.xy), (count & 64u) != 0u);
    words = select(words, vec4u(0u, words.xyz), (count & 32u) != 0u);
    return (words << vec4u(count & 31u)) | ((vec4u(0u, words.xyz) >> vec4u(1u)) >> vec4u(31u - (count & 31u)));
}

fn shift_right(a: vec4u, count: u32) -> vec4u {
    var words = select(a, vec4u(a.zw, 0u, 0u), (count & 64u) != 0u);
    words = select(words, vec4u(words.yzw, 0u), (count & 32u) != 0u);
    return (words >> vec4u(count & 31u)) | ((vec4u(words.yzw, 0u) << vec4u(1u)) << vec4u(31u - (count & 31u)));
}

fn bit_length(a: vec4u) -> u32 {
    let lengths = select(vec4u(), vec4u(1u, 33u, 65u, 97u) + firstLeadingBit(a), a != vec4u());
    return max(max(lengths.x, lengths.y), max(lengths.z, lengths.w));
}

fn multiply_words(a: u32, b: u32) -> vec2u {
    let x = vec2u(a & 0xffffu, a >> 16u);
    let y = vec2u(b & 0xffffu, b >> 16u);
    let first = x.y * y.x + ((x.x * y.x) >> 16u);
    let second = x.x * y.y + (first & 0xffffu);
    return vec2u(a * b, x.y * y.y + (first >> 16u) + (second >> 16u));
}

fn multiply(a: vec2u, b: vec2u) -> vec4u {
    let outer = vec4u(multiply_words(a.x, b.x), multiply_words(a.y, b.y));
    return add(add(outer, vec4u(0u, multiply_words(a.x, b.y), 0u)), vec4u(0u, multiply_words(a.y, b.x), 0u));
}

struct Division {
    // The low 32 bits.
    quotient: u32,
    remainder: vec4u,
}

// Long division, one round for each bit of the quotient.
fn divide(dividend: vec4u, divisor: vec4u) -> Division {
    var result = Division(0u, dividend);
    let rounds = max(bit_length(dividend) + 1u, bit_length(divisor)) - bit_length(divisor);
    var shifted = shift_left(divisor, rounds);
    for (var round = 0u; round < rounds; round++) {
        shifted = shift_right(shifted, 1u);
        let difference = subtract(result.remainder, shifted);
        let fits = difference.w < 0x80000000u;
        result = Division(2u * result.quotient + u32(fits), select(result.remainder, difference, fits));
    }
    return result;
}
