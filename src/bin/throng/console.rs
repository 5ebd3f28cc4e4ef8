//! Results go to stdout, and everything else to stderr. A reader that goes away is no error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::Result;

pub fn note(message: impl Display) {
    let _ = Harmless(io::stderr()).write_all(format!("{message}\n").as_bytes());
}

/// A name from a file, for a cell of a table: on one line, and cut short if it is very long.
pub fn one_line(name: &str) -> String {
    const LONGEST: usize = 200;
    name.chars().take(LONGEST).collect::<String>().replace('\n', "\\n")
}

/// Writes control characters as escapes, so that no name from a file can command the terminal. In JSON they can only be
/// in strings, where the escapes mean the same.
struct Harmless<W>(W);

impl<W: Write> Write for Harmless<W> {
    /// Formatting hands over whole characters.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_harmful = |c: char| c.is_control() && c != '\n';
        let text = String::from_utf8_lossy(bytes);
        for piece in text.split_inclusive(is_harmful) {
            match piece.chars().next_back().filter(|&last| is_harmful(last)) {
                Some(last) => write!(self.0, "{}\\u{:04x}", &piece[..piece.len() - last.len_utf8()], u32::from(last))?,
                None => self.0.write_all(piece.as_bytes())?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    let mut out = Harmless(BufWriter::new(io::stdout().lock()));
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the result: {cause}").into())
        }
        _ => Ok(()),
    }
}

/// Prints a report as one line of JSON, or else by `text`.
pub fn report<T: Serialize>(report: &T, json: bool, text: impl FnOnce(&mut dyn Write, &T) -> io::Result<()>) -> Result {
    print(|out| {
        if !json {
            return text(out, report);
        }
        serde_json::to_writer(&mut *out, report)?;
        writeln!(out)
    })
}

/// A bar on stderr, drawn only on a terminal, and cleared when it is dropped.
pub fn progress(steps: usize) -> indicatif::ProgressBar {
    let style = indicatif::ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
    indicatif::ProgressBar::new(steps as u64)
        .with_style(style.unwrap_or_else(|_| indicatif::ProgressStyle::default_bar()))
}
