//! Text in the encodings that editors save.

use std::borrow::Cow;

use crate::error::{Result, ensure, error};
use crate::{Error, Place, Warning, WarningKind};

const MALFORMED: &str = "the text is not UTF-8 or UTF-16";

/// A file's bytes as text: UTF-8, unless a byte order mark says UTF-16.
pub(super) struct Text<'a> {
    /// It has U+FFFD for whatever could not be decoded.
    pub contents: Cow<'a, str>,
    is_malformed: bool,
}

impl<'a> Text<'a> {
    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        let (contents, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        // The parser could only complain of a character that no editor shows.
        ensure!(
            !contents.chars().take(2).any(|letter| letter == '\0'),
            Unsupported,
            "it starts with zero bytes, as UTF-32 does, and UTF-16 with no byte order mark; save it as UTF-8"
        );
        Ok(Self { contents, is_malformed })
    }

    /// The contents, if every byte was decoded.
    pub fn exact(self) -> Result<Cow<'a, str>> {
        match self.first_malformed_line() {
            Some(line) => Err(error!(Syntax at line, "{MALFORMED}; save it as UTF-8")),
            None => Ok(self.contents),
        }
    }

    /// For BVH and FBX, which are older than UTF-8. Only names and comments can be at fault, so the motion still loads.
    pub fn warning(&self) -> Option<Warning> {
        let line = self.first_malformed_line()?;
        let cause = format!("{MALFORMED}, so some letters are read as U+FFFD; save it as UTF-8");
        Some(Warning::new(WarningKind::MalformedText, cause).within(line))
    }

    fn first_malformed_line(&self) -> Option<Place> {
        if !self.is_malformed {
            return None;
        }
        let (before, _) = self.contents.split_once(char::REPLACEMENT_CHARACTER)?;
        Some(Place::Line(1 + before.matches('\n').count()))
    }
}

/// Drops the padding and end-of-file marks that some tools leave.
pub(super) fn trim_end(text: &str) -> &str {
    text.trim_end_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{1a}')
}

/// serde's error about a whole file's JSON, as ours.
pub(super) fn json_error(cause: &serde_json::Error) -> Error {
    use serde_json::error::Category;
    let error = match cause.classify() {
        Category::Eof => error!(Damaged, "the file is cut short: its JSON stops here"),
        Category::Data => error!(Schema, "{cause}"),
        Category::Syntax | Category::Io => error!(Syntax, "the JSON is not valid: {cause}"),
    };
    // serde gives column 0 for the end of the line before.
    error.within(Place::Column(cause.column().max(1))).within(Place::Line(cause.line()))
}
