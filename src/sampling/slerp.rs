//! The polynomials behind slerp, which the CPU kernel and the shaders share.
//!
//! Slerp weighs two unit quaternions by sin((1 - t) θ) / sin θ and sin(t θ) / sin θ, where cos θ is their dot product.
//! Some GPUs' `acos` and `sin` err by 2e-4, and a CPU has none for vectors. But a weight is a smooth function of θ²,
//! and θ² one of 1 - cos θ, with no singularity at θ = 0. The shorter arc keeps θ within a quarter turn, so a few terms
//! of a Chebyshev series fit each to f32's precision.
//!
//! Coefficients go from the constant term up. The tests derive each series again, and hold the weights to the bound
//! [`WEIGHT_ERROR`]. `cargo test --lib slerp -- --nocapture` prints what they derive.

/// θ² / x as a polynomial in x = 1 - cos θ, for x from 0 to 1.
pub(crate) const ANGLE_SQUARED: [f32; 7] =
    [2.000_000_5, 0.333_281_88, 0.089_672_23, 0.024_176_309, 0.021_555_61, -0.010_456_33, 0.009_170_125];

/// (sin θ / θ - 1) / s as a polynomial in s = θ², for θ up to a quarter turn.
pub(crate) const SINE_OVER_ANGLE: [f32; 4] = [-0.166_666_66, 8.333_242_5e-3, -1.982_275_3e-4, 2.634_786_1e-6];

/// (θ / sin θ - 1) / s likewise. The shaders normalise instead.
pub(crate) const ANGLE_OVER_SINE: [f32; 6] =
    [0.166_666_61, 0.019_446_151, 2.042_461_4e-3, 2.228_259e-4, 1.208_285_5e-5, 4.999_191e-6];

/// Neighbouring keys are mostly near, and the CPU and the tiled kernel then take a shorter way. As a power series in x, a weight's first term
/// is t, and term k is the one before times x (k² - t²) / (k (2k + 1)). Up to this x, which is a turn of 33 degrees, three
/// such terms are as exact as the polynomials above.
pub(crate) const NEAR: f32 = 1.0 / 24.0;

/// Each of those three factors, as what it is at t = 0 and what t² takes from it.
pub(crate) const NEAR_FACTORS: [[f32; 2]; 3] = [[1.0 / 3.0; 2], [4.0 / 10.0, 1.0 / 10.0], [9.0 / 21.0, 1.0 / 21.0]];

/// The third factor varies little with t, and its term is tiny. So the tiled kernel takes this for it, and keeps two
/// coefficients fewer.
#[cfg(any(gpu, test))]
pub(crate) const NEAR_THIRD_FACTOR: f32 = 0.42;

/// The most that these polynomials, worked out exactly, put a weight off: about two units in the last place.
#[cfg_attr(not(test), expect(dead_code))]
const WEIGHT_ERROR: f64 = 2.5e-7;

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_PI_2, PI};

    use super::*;

    fn evaluate<T: Into<f64> + Copy>(coefficients: &[T], x: f64) -> f64 {
        coefficients.iter().rev().fold(0.0, |sum, &coefficient| sum * x + coefficient.into())
    }

    /// The first `terms` of the Chebyshev series of `function` on 0 to `end`, as powers of its argument.
    fn chebyshev_series(function: impl Fn(f64) -> f64, end: f64, terms: usize) -> Vec<f64> {
        const NODES: usize = 200;
        let angles = || (0..NODES).map(|node| PI * (node as f64 + 0.5) / NODES as f64);
        let mut sum = vec![0.0; terms];
        // Two neighbouring Chebyshev polynomials of y = 2 x / end - 1. The one before the first equals the second.
        let (mut before, mut current) = (vec![0.0; terms], vec![0.0; terms]);
        (before[0], before[1], current[0]) = (-1.0, 2.0 / end, 1.0);
        for degree in 0..terms {
            let sample = |angle: f64| function(end * (angle.cos() + 1.0) / 2.0) * (degree as f64 * angle).cos();
            let weight = angles().map(sample).sum::<f64>() / NODES as f64 * if degree == 0 { 1.0 } else { 2.0 };
            let mut next = vec![0.0; terms];
            for power in 0..terms {
                sum[power] += weight * current[power];
                let times_x = if power == 0 { 0.0 } else { current[power - 1] };
                next[power] = 2.0 * (2.0 / end * times_x - current[power]) - before[power];
            }
            (before, current) = (current, next);
        }
        sum
    }

    fn steps(end: f64) -> impl Iterator<Item = f64> {
        (1..=400).map(move |step| end * f64::from(step) / 400.0)
    }

    #[test]
    fn each_polynomial_is_its_chebyshev_series_to_within_rounding() {
        let check = |stored: &[f32], end: f64, function: fn(f64) -> f64| {
            let derived = chebyshev_series(function, end, stored.len());
            println!("{:?}", derived.iter().map(|&coefficient| coefficient as f32).collect::<Vec<_>>());
            let apart = steps(end).map(|x| (evaluate(stored, x) - evaluate(&derived, x)).abs()).fold(0.0, f64::max);
            assert!(apart < f64::from(f32::EPSILON * stored[0].abs()), "{stored:?} is {apart:e} from {derived:?}");
        };
        check(&ANGLE_SQUARED, 1.0, |x| (1.0 - x).acos().powi(2) / x);
        check(&SINE_OVER_ANGLE, FRAC_PI_2.powi(2), |s| (s.sqrt().sin() / s.sqrt() - 1.0) / s);
        check(&ANGLE_OVER_SINE, FRAC_PI_2.powi(2), |s| (s.sqrt() / s.sqrt().sin() - 1.0) / s);
    }

    #[test]
    fn the_weights_are_within_their_bound_at_every_angle_and_fraction() {
        let mut worst = 0f64;
        for angle in steps(FRAC_PI_2) {
            let x = 1.0 - angle.cos();
            let squared = x * evaluate(&ANGLE_SQUARED, x);
            for t in steps(1.0) {
                let s = t * t * squared;
                let weight = t
                    * (1.0 + s * evaluate(&SINE_OVER_ANGLE, s))
                    * (1.0 + squared * evaluate(&ANGLE_OVER_SINE, squared));
                worst = worst.max((weight - (t * angle).sin() / angle.sin()).abs());
            }
        }
        assert!(worst <= WEIGHT_ERROR, "{worst:e}");
    }

    #[test]
    fn the_short_series_is_well_within_that_bound_for_near_keys() {
        for (x, t) in steps(NEAR.into()).flat_map(|x| steps(1.0).map(move |t| (x, t))) {
            let factors = NEAR_FACTORS.map(|[whole, less]| f64::from(whole) - f64::from(less) * t * t);
            let (weight, angle) =
                (t * factors.iter().rev().fold(1.0, |sum, factor| 1.0 + x * factor * sum), (1.0 - x).acos());
            assert!((weight - (t * angle).sin() / angle.sin()).abs() <= WEIGHT_ERROR / 8.0, "{x} {t}");
        }
    }

    #[test]
    fn so_is_the_one_with_a_constant_third_factor() {
        for (x, t) in steps(NEAR.into()).flat_map(|x| steps(1.0).map(move |t| (x, t))) {
            let [first, second, _] = NEAR_FACTORS.map(|[whole, less]| f64::from(whole) - f64::from(less) * t * t);
            let weight = t * (1.0 + x * first * (1.0 + x * second * (1.0 + x * f64::from(NEAR_THIRD_FACTOR))));
            let angle = (1.0 - x).acos();
            assert!((weight - (t * angle).sin() / angle.sin()).abs() <= WEIGHT_ERROR / 4.0, "{x} {t}");
        }
    }
}
