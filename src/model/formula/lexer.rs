//! Cutting a formula into tokens.

use crate::error::{Place, Result, error};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(f64),
    Name(&'a str),
    Symbol(&'static str),
    End,
}

/// Longer symbols come before their prefixes. `++` and `--` are here so that they are refused, not read as signs.
const SYMBOLS: [&str; 29] = [
    "===", "!==", "=>", "**", "==", "!=", "<=", ">=", "&&", "||", "++", "--", "+", "-", "*", "/", "%", "<", ">", "!",
    "?", ":", "(", ")", ",", ".", "{", "}", ";",
];

/// Each token with its column, counted in characters from 1.
pub(super) fn tokens(source: &str) -> Result<Vec<(Token<'_>, usize)>> {
    let (mut tokens, mut rest, mut column) = (Vec::new(), source, 1);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) && !rest.starts_with("..") {
            length = number_length(rest);
            let text = &rest[..length];
            let value =
                number(text).ok_or_else(|| error!(Syntax at Place::Column(column), "{text:?} is not a number"))?;
            tokens.push((Token::Number(value), column));
        } else if is_name_part(first) {
            length = rest.find(|c| !is_name_part(c)).unwrap_or(rest.len());
            tokens.push((Token::Name(&rest[..length]), column));
        } else if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
            length = symbol.len();
            tokens.push((Token::Symbol(symbol), column));
        } else if !first.is_whitespace() {
            let hint = if first == '^' { "; a power is written **" } else { "" };
            return Err(error!(Syntax at Place::Column(column), "unexpected {first:?}{hint}"));
        }
        column += rest[..length].chars().count();
        rest = &rest[length..];
    }
    tokens.push((Token::End, column));
    Ok(tokens)
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Takes letters too, so that `2t` is one bad number and not two good tokens.
fn number_length(text: &str) -> usize {
    let hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let ends = |&(at, c): &(usize, char)| {
        let exponent_sign = matches!(c, '+' | '-') && !hexadecimal && text[..at].ends_with(['e', 'E']);
        !(is_name_part(c) || c == '.' || exponent_sign)
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

fn number(text: &str) -> Option<f64> {
    let digits = text.replace('_', "").to_ascii_lowercase();
    let radix = match digits.as_bytes() {
        [b'0', b'x', ..] => 16,
        [b'0', b'o', ..] => 8,
        [b'0', b'b', ..] => 2,
        // JavaScript reads 010 as octal or refuses it, depending on its mode.
        [b'0', b'0'..=b'9', ..] => return None,
        _ => return digits.parse().ok(),
    };
    u128::from_str_radix(&digits[2..], radix).ok().map(|value| value as f64)
}
