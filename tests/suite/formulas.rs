//! The formula language, against what JavaScript gives.

use throng::*;

use crate::support::*;

#[test]
fn expressions_give_javascripts_results() {
    let cases = [
        ("2 ** 3 ** 2", 512.0),
        ("2 ** -t", 0.25),
        ("(-t) ** 2", 4.0),
        ("1 + 2 * 3 - 8 / 4 / 2", 6.0),
        ("-7 % t", -1.0),
        ("0 || 5", 5.0),
        ("3 && 4", 4.0),
        ("NaN || t", 2.0),
        ("!t + !0", 1.0),
        ("3 > 2 > 1", 0.0),
        ("(t > 1) == 1", 1.0),
        ("(t > 1) === 1", 0.0),
        ("t < 1 ? 1 : t < 3 ? 2 : 3", 2.0),
        ("Math.round(-2.5) + round(0.49999999999999994)", -2.0),
        ("1 / Math.round(-0.2)", f64::NEG_INFINITY),
        ("Math.max() + Math.sign(0)", f64::NEG_INFINITY),
        ("min(4, t, 3) + hypot(3, 4, 12)", 15.0),
        ("clz32(-1) + clz32(1) + imul(0xffffffff, 5)", 26.0),
        ("f16round(1.337) + fround(0.5)", 1.836_914_062_5),
        ("0b11 + 0o10 + 1_000 + .5 + 2. + 1e-1", 1013.6),
        ("clamp(t, 0, 1) + lerp(2, 4, 0.25) + smoothstep(0, 4, t) + fract(-0.25) + TAU / Math.PI", 6.75),
    ];
    for (expression, expected) in cases {
        assert_eq!(Formula::parse(&format!("(t) => {expression}")).unwrap().evaluate(2.0), expected, "{expression}");
    }
    for expression in ["1 ** Infinity", "max(1, NaN)", "sqrt(-1)"] {
        assert!(Formula::parse(&format!("t => {expression}")).unwrap().evaluate(2.0).is_nan(), "{expression}");
    }
}

#[test]
fn a_formula_has_zero_or_one_parameter_of_any_name() {
    for source in ["() => 3", "E => E", "(zeit) => { return zeit; }"] {
        assert_eq!(Formula::parse(source).unwrap().evaluate(3.0), 3.0);
    }
}

#[test]
fn a_syntax_error_gives_its_column() {
    for (source, column) in [
        ("(t) => t +", 11),
        ("t * 2", 3),
        ("(a, b) => a", 3),
        ("t => é ^ 2", 8),
        ("t => -t ** 2", 9),
        ("t => Math.random()", 6),
        ("t => alert(t)", 6),
        ("t => 2t", 6),
        ("t => sin(t, 1)", 6),
    ] {
        assert_error(Formula::parse(source), ErrorKind::Syntax, &[Place::Column(column)]);
    }
}

#[test]
fn baking_includes_both_ends_at_sixty_keys_a_second_unless_set() {
    let bake = |formula: Formula| formula.bake(Target::property("x")).unwrap();
    let formula = || Formula::parse("t => floor(t * 10)").unwrap();
    assert_eq!((bake(formula()).key_count(), bake(formula().with_duration(0.0)).key_count()), (61, 1));
    assert_eq!(bake(formula().with_duration(0.6).with_frame_rate(4.0)).times(), [0.0, 0.25, 0.5, 0.6]);
    assert_eq!(
        bake(formula().with_duration(0.7).with_frame_rate(10.0)).values(),
        [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]
    );
    assert_says(
        assert_error(
            Formula::parse("t => 1 / (t - 0.5)").unwrap().bake(Target::property("x")),
            ErrorKind::NotFinite,
            &[],
        ),
        &["t = 0.5"],
    );
}

#[test]
fn length_nesting_and_keys_are_limited() {
    assert_says(
        assert_error(Formula::parse(&format!("t => t{}", "+t".repeat(3000))), ErrorKind::Limit, &[]),
        &["4096"],
    );
    assert_eq!(Formula::parse(&format!("t => t{}", "+t".repeat(2000))).unwrap().evaluate(1.0), 2001.0);
    for opener in ["(", "!", "t**", "sin(", "t?t:"] {
        assert_says(
            assert_error(Formula::parse(&format!("t => {}t", opener.repeat(900))), ErrorKind::Limit, &[]),
            &["64 deep"],
        );
    }
    assert_says(
        assert_error(
            Formula::parse("t => t").unwrap().with_duration(1e9).bake(Target::property("x")),
            ErrorKind::Limit,
            &[],
        ),
        &["262144 keys"],
    );
}
