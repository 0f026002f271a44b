//! `vesper.toml`, `vesper init`, `vesper run`, and the Explorer's routes.

mod explorer;
mod init;
mod offers;
mod run;

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{Finished, Scratch};

fn with_till() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("cc", "projects/till.c", "till", &[]);
    scratch
}

/// The file and its folders belong to the ordinary user.
fn write(scratch: &Scratch, name: &str, text: &str) {
    let script = r#"mkdir -p "$(dirname "$1")" && cat > "$1""#;
    fed(scratch.command("sh").args(["-c", script, "sh", name]), text).success();
}

fn saved(scratch: &Scratch) -> String {
    fs::read_to_string(scratch.path("vesper.toml")).unwrap()
}

fn fed(command: &mut Command, input: &str) -> Finished {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
}
