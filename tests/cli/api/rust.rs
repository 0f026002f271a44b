use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::*;
use crate::support::finish;

const FUNCTIONS: [&str; 5] =
    ["guards::before", "guards::in_guard", "guards::suspended", "guards::in_resumed", "guards::after"];
const ALONE: &str = "None NoSession\n";
const RECORDED: &str = "Some(true) Ok\n";

/// Builds the program with Cargo, as a user would.
fn with_guards() -> Scratch {
    let scratch = with_sdk();
    let manifest = format!(
        "package = {{ name = 'guards', edition = '2024' }}\nbin = [{{ name = 'guards', path = {:?} }}]\n\
         dependencies.vesper.path = \"{SDK}/rust\"\nprofile.release.debug = true\n",
        Scratch::source("api/guards.rs")
    );
    fs::write(scratch.path("Cargo.toml"), manifest).unwrap();
    scratch.tool(env!("CARGO"), &["build", "--release", "--offline", "--target-dir", "target"]);
    scratch.tool("cp", &["target/release/guards", "."]);
    scratch
}

fn ask(mut command: Command) -> String {
    finish(command.args(["-c", "echo | ./guards ask"])).success().stdout
}

#[test]
fn guards_work_under_every_method_and_get_no_rows() {
    let scratch = with_guards();
    let check = |case: &str| {
        let functions = scratch.report("functions", &[]);
        assert_recorded(&functions, &FUNCTIONS, case);
        let own = |row: &&serde_json::Value| {
            row["function"].as_str().unwrap().contains("vesper") && row["calls"].is_u64()
        };
        assert_eq!(functions.rows().iter().find(own), None, "{case}");
        assert_eq!(marks(&scratch), [(1, "early".to_owned()), (2, "two".to_owned()), (3, "é".repeat(511))]);
        assert!(is_known(&scratch, "--process", "the shop"));
    };
    scratch.record(&["--paused", "--", "./guards"]);
    check("sample");
    scratch.record(&["--paused", "--method", "instrument", "--include-small", "--", "./guards"]);
    check("instrument");
    in_paused_session(&scratch, "sample", &["./guards"]);
    check("session");

    let library = format!(
        "vesper={}",
        fs::read_dir(scratch.path("target/release/deps"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .find(|path| path.extension().is_some_and(|it| it == "rlib"))
            .unwrap()
            .display()
    );
    let arguments = ["--edition=2024", "--emit=metadata", "--cfg=sends", "--extern", &library];
    let sends = finish(
        Command::new("rustc")
            .args(arguments)
            .arg(Scratch::source("api/guards.rs"))
            .current_dir(scratch.path("")),
    );
    assert!(sends.stderr.contains("cannot be sent between threads"), "{}", sends.stderr);
}

#[test]
fn the_runtime_is_found_late_and_only_where_it_can_be_trusted() {
    let scratch = with_guards();
    let mut early =
        scratch.command("./guards").arg("ask").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (early.stdin.take().unwrap(), BufReader::new(early.stdout.take().unwrap()));
    let mut ask_early = move || {
        let mut line = String::new();
        input.write_all(b"\n").and_then(|()| output.read_line(&mut line)).unwrap();
        line
    };
    assert_eq!(ask_early(), ALONE);
    // A runtime that is installed on this machine may have been found, and be of another version.
    let maps = fs::read_to_string(format!("/proc/{}/maps", early.id())).unwrap();
    let found = maps.split_whitespace().find(|word| word.ends_with("/libvesper.so"));
    let can_join = found
        .is_none_or(|path| fs::read(path).ok() == fs::read(scratch.path(SDK).join("lib/libvesper.so")).ok());
    scratch.vesper(&["session", "start"]).success();
    assert_eq!(ask(scratch.command("sh")), RECORDED);
    let start = Instant::now();
    while can_join && ask_early() != RECORDED {
        assert!(start.elapsed() < Duration::from_secs(60), "it never looked again");
        std::thread::sleep(Duration::from_millis(50));
    }
    drop(ask_early);
    assert!(early.wait().unwrap().success());

    // The machine may have root's runtime to fall back on, so the loader is asked which file it was given.
    let loads_named = || {
        let mut command = scratch.command("sh");
        command.env("VESPER_RUNTIME", scratch.path(SDK).join("lib/libvesper.so")).env("LD_DEBUG", "files");
        finish(command.args(["-c", "echo | ./guards ask"])).success().stderr.contains(SDK)
    };
    assert!(loads_named());
    for (name, open, closed) in
        [("lib/libvesper.so", 0o664, 0o644), ("lib", 0o757, 0o755), (".", 0o775, 0o755)]
    {
        let set_mode =
            |mode| fs::set_permissions(scratch.path(SDK).join(name), Permissions::from_mode(mode)).unwrap();
        set_mode(open);
        assert!(!loads_named(), "{name}");
        set_mode(closed);
    }
    if rustix::process::geteuid().is_root() {
        // It gains a group that owns nothing.
        std::os::unix::fs::chown(scratch.path("guards"), None, Some(65533)).unwrap();
        fs::set_permissions(scratch.path("guards"), Permissions::from_mode(0o2755)).unwrap();
        assert_eq!(ask(scratch.command("sh")), ALONE);
    }
}
