//! Names as people type them: with `*` for any text, or with a slip.

use crate::Interpolation;
use crate::error::{Result, error};

/// As glTF and clip documents have them.
pub(super) const INTERPOLATIONS: [(&str, Interpolation); 3] =
    [("LINEAR", Interpolation::Linear), ("STEP", Interpolation::Step), ("CUBICSPLINE", Interpolation::Cubic)];

/// The pattern's first and last pieces must lie at the name's ends, and the others in order between them.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

/// The name that is most like one that was typed, if any is much like it.
pub(super) fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LEAST_LIKENESS: f64 = 0.7;
    most_alike(typed, names).filter(|&(_, likeness)| likeness > LEAST_LIKENESS).map(|(name, _)| name)
}

/// The same among a few known words, however unlike it is.
pub(super) fn nearest_of<'a>(typed: &str, known: &[&'a str]) -> &'a str {
    most_alike(typed, known.iter().copied()).map_or("", |(nearest, _)| nearest)
}

/// With its likeness, from 0 to 1.
fn most_alike<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, f64)> {
    const LONGEST: usize = 64;
    let plain = |name: &str| name.chars().take(LONGEST).collect::<String>().to_lowercase();
    let typed = plain(typed);
    let scored = names.into_iter().map(|name| (name, strsim::jaro_winkler(&typed, &plain(name))));
    scored.reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// The option with this name, in any letter case.
pub(super) fn choose<T: Copy>(what: &str, name: &str, options: &[(&str, T)]) -> Result<T> {
    options.iter().find(|(option, _)| option.eq_ignore_ascii_case(name.trim())).map(|&(_, value)| value).ok_or_else(
        || {
            let names: Vec<_> = options.iter().map(|&(name, _)| name).collect();
            error!(
                Schema,
                "unknown {what} {name:?}; did you mean {:?}? The choices are {}",
                nearest_of(name, &names),
                names.join(", ")
            )
        },
    )
}

/// An interpolation by its glTF name.
pub(super) fn interpolation(name: &str) -> Result<Interpolation> {
    choose("interpolation", name, &INTERPOLATIONS)
}

#[test]
fn a_star_stands_for_any_text() {
    for pattern in ["2H_Sword", "*Sword", "2H*", "*_*", "2*S*d", "*", "2H_Sword*"] {
        assert!(matches(pattern, "2H_Sword"), "{pattern}");
    }
    for pattern in ["Sword", "*Shield", "2H_S*Sword", "*d*S*", ""] {
        assert!(!matches(pattern, "2H_Sword"), "{pattern}");
    }
}
