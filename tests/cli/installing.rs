//! The packages, made of the binary under test, and `cargo vesper`.

use std::fs;

use crate::support::{Scratch, finish, have};

#[test]
fn the_tarball_runs_every_method_and_the_deb_opens_profiles() {
    if !have(&["dpkg-deb", "desktop-file-validate", "update-mime-database", "man"]) {
        return;
    }
    let scratch = Scratch::new();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/package");
    let made = scratch.tool(script, &["--binary", ".vesper", "--output", "packages", "--level", "1"]).stdout;
    let [tarball, deb] = made.lines().collect::<Vec<_>>()[..] else { panic!("{made}") };
    fs::create_dir(scratch.path("local")).unwrap();
    scratch.tool("tar", &["-xf", tarball, "-C", "local", "--strip-components=1"]);
    scratch.compile("cc", "interchange/orders.c", "orders", &[]);
    let installed = |line: &str| {
        let line = format!("PATH=$PWD/local/bin:/usr/bin:/bin; {line}");
        finish(scratch.command("bash").args(["-c", &line])).success().stdout
    };
    let methods = installed(
        "source local/share/bash-completion/completions/vesper; COMP_WORDS=(vesper record --method ''); \
         COMP_CWORD=3; _vesper vesper '' --method; echo ${COMPREPLY[*]}",
    );
    assert!(methods.contains("sample") && methods.contains("instrument"), "{methods}");
    for method in methods.split_whitespace() {
        installed(&format!("vesper record --method {method} -o {method}.vsp -- ./orders"));
        assert_eq!(scratch.report("functions", &[&format!("{method}.vsp")]).0["method"], method);
    }
    assert!(
        ["sample.vsp", "instrument.vsp"]
            .iter()
            .all(|file| scratch.report("functions", &[file]).find("tax").is_some())
    );
    assert!(installed("man -l local/share/man/man1/vesper-session-start.1.gz").contains("rotate"));
    assert!(installed("cargo-vesper vesper --help").contains("--bench"));

    scratch.tool("dpkg-deb", &["--extract", deb, "root"]);
    assert!(scratch.tool("dpkg-deb", &["--field", deb, "Depends"]).stdout.starts_with("libc6 (>= 2."));
    scratch.tool("cmp", &["root/usr/bin/vesper", "local/bin/vesper"]);
    assert_eq!(
        scratch.tool("desktop-file-validate", &["root/usr/share/applications/vesper.desktop"]).stdout,
        ""
    );
    scratch.tool("update-desktop-database", &["root/usr/share/applications"]);
    scratch.tool("update-mime-database", &["root/usr/share/mime"]);
    let shared = |file: &str| fs::read(scratch.path("root/usr/share").join(file)).unwrap();
    let holds = |file: &str, part: &[u8]| shared(file).windows(part.len()).any(|window| window == part);
    assert!(holds("mime/globs2", b"application/x-vesper-profile:*.vsp"));
    assert!(holds("mime/magic", &fs::read(scratch.path("sample.vsp")).unwrap()[..11]));
    assert!(holds("applications/mimeinfo.cache", b"application/x-vesper-profile=vesper.desktop"));
}

#[test]
fn cargo_vesper_builds_with_lines_and_profiles_the_chosen_target() {
    let scratch = Scratch::new();
    let spin = "let start = std::time::Instant::now();\nwhile start.elapsed().as_millis() < 300 { for i in 0..99999 { std::hint::black_box(i); } }";
    let report =
        "println!(\"{:?} {}\", std::env::args().skip(1).collect::<Vec<_>>(), cfg!(debug_assertions))";
    for (file, text) in [
        (
            "Cargo.toml",
            "package = { name = 'shop', edition = '2024' }\nprofile.release.strip = true\n".to_owned(),
        ),
        ("src/main.rs", format!("fn main() {{ {spin} {report}; std::process::exit(3) }}")),
        ("examples/demo.rs", format!("fn main() {{ {spin} }}")),
        ("tests/checks.rs", format!("#[test] fn check() {{ {spin} }}")),
    ] {
        fs::create_dir_all(scratch.path(file).parent().unwrap()).unwrap();
        fs::write(scratch.path(file), text).unwrap();
    }
    let cargo = |arguments: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_cargo-vesper"));
        command
            .current_dir(scratch.path(""))
            .env("VESPER_SESSION", scratch.session())
            .env_remove("CARGO_TARGET_DIR");
        finish(command.env("CARGO", env!("CARGO")).args(["vesper", "--offline"]).args(arguments))
    };
    let mistaken = cargo(&["--frequenzy", "9"]);
    assert!(mistaken.code == Some(125) && !scratch.path("target").exists(), "{mistaken:?}");

    let ran = cargo(&["--frequency=900", "-o", "a \"b\".vsp", "--", "--bin", "two words"]);
    assert_eq!((ran.code, &*ran.stdout), (Some(3), "[\"--bin\", \"two words\"] false\n"), "{}", ran.stderr);
    let source =
        |file: &str, function: &str| scratch.report("functions", &[file]).row(function)["file"].to_string();
    assert!(source("a \"b\".vsp", "shop::main").contains("src/main.rs"));
    cargo(&["--example", "demo"]).success();
    assert!(source("demo-1.vsp", "demo::main").contains("examples/demo.rs"));
    assert!(cargo(&["--test", "checks", "-o", "test.vsp"]).success().stdout.contains("1 passed"));
    assert!(source("test.vsp", "checks::check").contains("tests/checks.rs"));
    assert!(!scratch.path("target/release").exists());
}
