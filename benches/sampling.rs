//! `throng bench`'s workloads: `cargo bench --bench sampling -- [FILE...] [FLAGS]`.

use std::process::{Command, ExitCode};

fn main() -> std::io::Result<ExitCode> {
    let mut arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if arguments.is_empty() {
        arguments = ["--layers", "1,2", "--threads", "1,2"].map(String::from).into();
    }
    let status = Command::new(env!("CARGO_BIN_EXE_throng")).arg("bench").args(arguments).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
