//! Text in the encodings that editors save.

use std::borrow::Cow;

use crate::error::{Result, ensure, error};

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err(error!(Invalid, "the text is UTF-32; save it as UTF-8")),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Every format opens with ASCII, so the zeros give the byte order away.
        [1..=127, 0, 1..=127, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=127, 0, 1..=127, ..] => utf16(bytes, u16::from_be_bytes),
        _ => std::str::from_utf8(bytes).map(|text| text.trim_start_matches('\u{feff}').into()).map_err(|cause| {
            let line = 1 + bytes[..cause.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            error!(Invalid, "line {line}: the text is not UTF-8 or UTF-16; save it as UTF-8")
        }),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>> {
    let (pairs, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), Invalid, "the UTF-16 text ends in the middle of a character");
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    text.map(Cow::Owned).map_err(|cause| error!(Invalid, "the text is not valid UTF-16: {cause}"))
}

/// Drops the padding and end-of-file marks that some tools leave.
pub(super) fn trim_end(text: &str) -> &str {
    text.trim_end_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{1a}')
}

pub(super) fn json_error(cause: &serde_json::Error) -> crate::Error {
    if cause.is_eof() {
        error!(Invalid, "the file is cut short: its JSON stops at line {} column {}", cause.line(), cause.column())
    } else {
        error!(Invalid, "the JSON is not valid: {cause}")
    }
}
