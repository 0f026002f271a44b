//! `cargo install` makes no links, so this stands in for one to the `vesper` beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let vesper = std::env::current_exe().unwrap_or_default().with_file_name("vesper");
    let error = Command::new(&vesper).arg0("cargo-vesper").args(std::env::args_os().skip(1)).exec();
    eprintln!("vesper: cannot run {}: {error}. Install Vesper again.", vesper.display());
    ExitCode::from(2)
}
