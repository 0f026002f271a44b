use std::fs;
use std::path::{Path, PathBuf};

use vesper_protocol::message::{ASK_ABOUT_LIBRARIES, Kind};

use crate::bench::{Bench, usual_reply};
use crate::copies;
use crate::mock::{Question, Reply};

const MYSELF: &str = "$CC $SOURCES/myself.c -o myself";

fn without_libraries(folder: &Path, question: &Question) -> Reply {
    usual_reply(folder, question).map(|(_, path)| (0, path))
}

#[test]
fn a_copy_sees_what_its_original_would() {
    for bench in [Bench::new(), Bench::replying(without_libraries)] {
        for flags in ["-no-pie", "-Wl,-z,max-page-size=0x200000"] {
            bench.build(&format!("{MYSELF} {flags}; ln -sf myself alias"));
            for command in [
                "./myself one '' three",
                "setarch -R ./alias",
                "USERS_A=1 GLIBC_TUNABLES=glibc.malloc.check=0:glibc.malloc.perturb=0 USERS_B=2 ./myself",
                "./myself <&- 2>&-",
            ] {
                let run = bench.compare(command);
                assert_eq!(run.modules, ["program: copy"], "{flags}: {command}");
                assert!(run.output.contains("heap grew 1") && run.output.ends_with("exit status: 3"));
                run.assert_unused(&[]);
            }
        }
    }
}

#[test]
fn each_exec_is_told_once_with_its_name_and_arguments() {
    let bench = Bench::new();
    bench.build(&format!("{MYSELF}; echo '#!./myself -x' > script; chmod +x script"));
    let run = bench.compare("./script 'a b' ''");
    assert_eq!(run.modules, ["program: copy"]);
    assert_eq!(run.bodies(Kind::Program)[1..], ["./script\0./myself\0-x\0./script\0a b\0\0"]);
    assert!(
        run.questions.iter().any(|it| it.kind == Kind::Program && it.file == bench.folder.join("myself"))
    );

    let run = bench.compare("./myself $(seq 30000)");
    assert_eq!(run.modules, ["program: copy"]);
    let body = *run.bodies(Kind::Program).last().unwrap();
    assert!(
        body.starts_with("./myself\0./myself\x001\x002\0") && body.ends_with('\0') && body.len() > 60_000
    );
}

#[test]
fn the_original_runs_when_its_copy_cannot() {
    type Spoil = fn(&Path, &[u8]);
    let cases: [(Spoil, &str); 5] = [
        (|path, _| fs::remove_file(path).unwrap(), "could not find"),
        (|path, _| fs::write(path, "text").unwrap(), "damaged"),
        (|path, original| fs::write(path, original).unwrap(), "another file"),
        (
            |path, _| fs::write(path, copies::make(&fs::read("/bin/sh").unwrap(), None)).unwrap(),
            "another file",
        ),
        (|path, original| fs::write(path, copies::make(original, Some(1 << 46))).unwrap(), "in use"),
    ];
    for (spoil, reason) in cases {
        let bench = Bench::replying(move |folder, question| {
            let reply = usual_reply(folder, question)?;
            if question.file.starts_with(folder) {
                spoil(&reply.1, &fs::read(&question.contents).unwrap());
            }
            Some(reply)
        });
        bench.build(MYSELF);
        let run = bench.compare("./myself");
        assert_eq!(run.modules, ["program: original"]);
        run.assert_unused(&[("/myself", reason)]);
    }
}

#[test]
fn a_sandbox_with_no_proc_or_a_noexec_cache_does_no_harm() {
    let bench = Bench::new();
    bench.build(&format!("{MYSELF}; mkdir empty"));
    if !bench.compare("unshare -rm mount --bind empty empty").output.ends_with("status: 0") {
        return eprintln!("skipped: this machine allows no mount namespace");
    }
    let run = bench.compare("unshare -rm sh -ec 'mount --bind empty /proc; ./myself'");
    assert_eq!(run.modules, ["program: copy"]);
    assert!(run.output.contains("file unknown"));

    let run = bench.compare("unshare -rm sh -ec 'mount --bind -o noexec copies copies; ./myself'");
    assert_eq!(run.modules, ["program: original"]);
    run.assert_unused(&[("/myself", "noexec")]);
}

#[test]
fn the_original_runs_with_no_monitor_to_ask() {
    let bench = Bench::replying(|_, _| None);
    bench.build(MYSELF);
    for command in [
        "./myself",
        "env -u VESPER_MONITOR ./myself",
        "VESPER_MONITOR=short ./myself",
        "VESPER_MONITOR=gone-$VESPER_MONITOR ./myself",
    ] {
        assert_eq!(bench.compare(command).modules, ["program: original"], "{command}");
    }
}

#[test]
fn a_users_own_auditor_and_preload_still_work() {
    for (bench, plugin) in [(Bench::new(), "copy"), (Bench::replying(without_libraries), "original")] {
        bench.build(
            "$CC $SOURCES/host.c -o host; $CC -shared -fPIC $SOURCES/plugin.c -o plugin.so
            $CC -shared -fPIC $SOURCES/users_auditor.c -o users.so",
        );
        let run = bench.compare("LD_AUDIT=$LD_AUDIT:./users.so LD_PRELOAD=./plugin.so ./host");
        assert_eq!(run.modules, ["program: copy".into(), format!("plugin.so: {plugin}")]);
        assert!(run.output.starts_with("auditor loaded\nauditor ready\nname ./plugin.so"), "{}", run.output);

        let run = bench.compare("LD_AUDIT=$LD_AUDIT:$LD_AUDIT ./host open ./plugin.so");
        assert_eq!(run.modules, ["program: copy".into(), format!("plugin.so: {plugin}")]);
        assert_eq!(run.bodies(Kind::Program).len(), 2);
    }
}

#[test]
fn the_c_library_runs_as_a_program() {
    let bench = Bench::replying(|_, _| Some((ASK_ABOUT_LIBRARIES, PathBuf::new())));
    assert!(bench.compare("$(gcc -print-file-name=libc.so.6)").output.starts_with("GNU C Library"));
}

#[test]
fn the_auditor_cannot_panic_and_needs_no_other_library() {
    let bench = Bench::new();
    bench.build(
        "nm installed/libvesper-audit.so > symbols; grep -q la_objsearch symbols
        if grep -E 'panic| U ' symbols >&2; then exit 1; fi
        if readelf -d installed/libvesper-audit.so | grep NEEDED >&2; then exit 1; fi",
    );
}

#[test]
fn cargo_builds_and_runs_whether_or_not_its_libraries_are_watched() {
    for value in [0, ASK_ABOUT_LIBRARIES] {
        let bench = Bench::replying(move |folder, question| {
            let is_result = question.file.ends_with("debug/hello");
            Some((value, if is_result { usual_reply(folder, question)?.1 } else { Default::default() }))
        });
        bench.build(
            r#"mkdir src; printf '[package]\nname = "hello"\nedition = "2024"\n' > Cargo.toml
            echo 'fn main() {
                let is_copy = std::fs::read_to_string("/proc/self/maps").unwrap().contains("/debug/hello");
                println!("program: {}", if is_copy { "original" } else { "copy" });
                println!("{:?}", std::env::current_exe());
            }' > src/main.rs"#,
        );
        let run = bench.compare("rm -rf target; $CARGO run --quiet --offline --target-dir target");
        assert_eq!(run.modules, ["program: copy"], "{}", run.output);
        assert!(run.questions.iter().any(|it| it.file.ends_with("rustc")));
        run.assert_unused(&[]);
    }
}
