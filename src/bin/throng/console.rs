//! Results go to stdout, and everything else to stderr. A reader that goes away is no error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::Result;

pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    let mut out = BufWriter::new(io::stdout().lock());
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
