//! The functions and constants that formulas can name, with ECMAScript's edge cases.

use std::f64::consts;

#[derive(Clone, Copy, Debug)]
pub(super) enum Function {
    One(fn(f64) -> f64),
    Two(fn(f64, f64) -> f64),
    Three(fn(f64, f64, f64) -> f64),
    /// Any number of arguments, folded from a start.
    Fold(f64, fn(f64, f64) -> f64),
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "abs" => Self::One(f64::abs),
            "acos" => Self::One(f64::acos),
            "acosh" => Self::One(f64::acosh),
            "asin" => Self::One(f64::asin),
            "asinh" => Self::One(f64::asinh),
            "atan" => Self::One(f64::atan),
            "atan2" => Self::Two(f64::atan2),
            "atanh" => Self::One(f64::atanh),
            "cbrt" => Self::One(f64::cbrt),
            "ceil" => Self::One(f64::ceil),
            "clamp" => Self::Three(clamp),
            "clz32" => Self::One(|x| to_u32(x).leading_zeros().into()),
            "cos" => Self::One(f64::cos),
            "cosh" => Self::One(f64::cosh),
            "exp" => Self::One(f64::exp),
            "expm1" => Self::One(f64::exp_m1),
            "f16round" => Self::One(round_to_half),
            "floor" => Self::One(f64::floor),
            "fract" => Self::One(|x| x - x.floor()),
            "fround" => Self::One(|x| (x as f32).into()),
            "hypot" => Self::Fold(0.0, f64::hypot),
            "imul" => Self::Two(|a, b| to_u32(a).wrapping_mul(to_u32(b)).cast_signed().into()),
            "lerp" => Self::Three(|a, b, t| a * (1.0 - t) + b * t),
            "log" => Self::One(f64::ln),
            "log10" => Self::One(f64::log10),
            "log1p" => Self::One(f64::ln_1p),
            "log2" => Self::One(f64::log2),
            "max" => Self::Fold(f64::NEG_INFINITY, max),
            "min" => Self::Fold(f64::INFINITY, min),
            "pow" => Self::Two(power),
            "round" => Self::One(|x| if x - x.floor() >= 0.5 { x.ceil() } else { x.floor() }),
            "sign" => Self::One(|x| if x == 0.0 { x } else { x.signum() }),
            "sin" => Self::One(f64::sin),
            "sinh" => Self::One(f64::sinh),
            "smoothstep" => Self::Three(|low, high, x| {
                let t = clamp((x - low) / (high - low), 0.0, 1.0);
                t * t * (3.0 - 2.0 * t)
            }),
            "sqrt" => Self::One(f64::sqrt),
            "tan" => Self::One(f64::tan),
            "tanh" => Self::One(f64::tanh),
            "trunc" => Self::One(f64::trunc),
            _ => return None,
        })
    }

    pub fn arity(self) -> Option<usize> {
        match self {
            Self::One(_) => Some(1),
            Self::Two(_) => Some(2),
            Self::Three(_) => Some(3),
            Self::Fold(..) => None,
        }
    }

    pub fn call(self, mut arguments: impl Iterator<Item = f64>) -> f64 {
        let mut next = || arguments.next().unwrap_or(f64::NAN);
        match self {
            Self::One(function) => function(next()),
            Self::Two(function) => function(next(), next()),
            Self::Three(function) => function(next(), next(), next()),
            Self::Fold(start, function) => arguments.fold(start, function),
        }
    }
}

pub(super) fn constant(name: &str) -> Option<f64> {
    Some(match name {
        "E" => consts::E,
        "LN10" => consts::LN_10,
        "LN2" => consts::LN_2,
        "LOG10E" => consts::LOG10_E,
        "LOG2E" => consts::LOG2_E,
        "PI" => consts::PI,
        "SQRT1_2" => consts::FRAC_1_SQRT_2,
        "SQRT2" => consts::SQRT_2,
        "TAU" => consts::TAU,
        "Infinity" => f64::INFINITY,
        "NaN" => f64::NAN,
        _ => return None,
    })
}

/// Unlike C's, this is NaN for 1 to a power that is not finite.
pub(super) fn power(base: f64, exponent: f64) -> f64 {
    if base.abs() == 1.0 && !exponent.is_finite() { f64::NAN } else { base.powf(exponent) }
}

/// Unlike Rust's, this keeps a NaN and puts 0 above -0.
fn max(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}

fn min(a: f64, b: f64) -> f64 {
    -max(-a, -b)
}

fn clamp(x: f64, low: f64, high: f64) -> f64 {
    min(max(x, low), high)
}

fn to_u32(x: f64) -> u32 {
    x.trunc().rem_euclid(4_294_967_296.0) as u32
}

fn round_to_half(x: f64) -> f64 {
    let exponent = (x.abs().to_bits() >> 52) as i32 - 1023;
    let unit = 2f64.powi(exponent.clamp(-14, 15) - 10);
    let rounded = (x / unit).round_ties_even() * unit;
    if rounded.abs() > 65_504.0 { f64::INFINITY.copysign(x) } else { rounded }
}
