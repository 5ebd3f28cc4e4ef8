//! What ufbx lets pass in a text file: it takes a file that stops early for a small one, and knows only one line end.

use std::borrow::Cow;

use crate::error::{Result, ensure};

/// The section that joins a file's objects, and so comes after them all.
const LAST_NEEDED: &[u8] = b"Connections:";

/// The text as ufbx wants it, if all of it is there.
pub(in crate::import) fn whole_text(text: &[u8]) -> Result<Cow<'_, [u8]>> {
    let padding = text.iter().rev().take_while(|&&byte| byte == 0).count();
    let text = &text[..text.len() - padding];
    let (mut depth, mut has_last_section, mut is_quoted) = (0isize, false, false);
    for line in text.split(|&byte| byte == b'\n' || byte == b'\r') {
        let starts_last = depth == 0 && line.trim_ascii_start().starts_with(LAST_NEEDED);
        for &byte in line {
            match byte {
                b'"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                b';' => break,
                b'{' => (depth, has_last_section) = (depth + 1, has_last_section || starts_last),
                b'}' => depth -= 1,
                _ => {}
            }
        }
    }
    ensure!(depth <= 0, Damaged, "the file is cut short");
    ensure!(has_last_section, Damaged, "it has no Connections, so it is cut short or older than FBX 6");
    if text.contains(&b'\n') {
        return Ok(text.into());
    }
    Ok(text.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect())
}
