//! A program runs from instrumented copies, and cannot tell.
//!
//! Each test holds a recorded run against a plain one. A line such as `program: copy` says which file a
//! module runs from; every other line must be the same in both.

use crate::support::{Finished, Scratch, finish, have};

const BOTH: [&str; 3] = ["program: copy", "outer.so: copy", "inner.so: copy"];
const STATIC: &str = "-ftls-model=initial-exec";

struct Run {
    modules: Vec<String>,
    output: String,
    /// On one line.
    summary: String,
}

/// Runs a shell command, in which `$CC` is the compiler and `$SOURCES` the test programs' folder.
#[track_caller]
fn build(scratch: &Scratch, script: &str) {
    let sources = Scratch::source("loading");
    let start = format!("CC='gcc -O1 -pthread'; SOURCES='{sources}'; SHARED=\"$CC -shared -fPIC\"; umask 0");
    scratch.tool("sh", &["-ec", &format!("{start}\n{script}")]);
}

/// `lib/outer.so` finds `lib/deep/inner.so` through `$ORIGIN`, and the host looks in `lib`.
fn with_plugins(host_flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let script = format!(
        "mkdir -p lib/deep; PLUGIN=\"$SHARED $SOURCES/plugin.c\"
        $PLUGIN -Ddescribe=describe_inner -o lib/deep/inner.so
        $PLUGIN -DINNER -Llib/deep -l:inner.so -Wl,-rpath,'$ORIGIN/deep' -o lib/outer.so
        $PLUGIN -o lib/plain.so; $PLUGIN -Dcalls=other -o lib/deep/other.so
        $CC $SOURCES/host.c -Wl,-rpath,'$ORIGIN/lib',--no-as-needed {host_flags} -o host"
    );
    build(&scratch, &script);
    scratch
}

fn with_storage(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let script = format!(
        "$SHARED $SOURCES/storage.c {flags} -o storage.so; $SHARED $SOURCES/plugin.c -o plugin.so
        for name in host myself; do $CC $SOURCES/$name.c -Wl,--no-as-needed ./storage.so -o $name; done"
    );
    build(&scratch, &script);
    scratch
}

#[track_caller]
fn compare(scratch: &Scratch, script: &str) -> Run {
    let split = |run: &Finished| {
        let is_module = |line: &String| line.ends_with(": copy") || line.ends_with(": original");
        let (modules, rest): (Vec<_>, Vec<_>) = run.stdout.lines().map(String::from).partition(is_module);
        (modules, format!("{}\nexit {:?}", rest.join("\n"), run.code))
    };
    let script = format!("exec 2>&1; unset LD_LIBRARY_PATH; {script}");
    let plain = finish(scratch.command("sh").args(["-ec", &script]));
    let recorded = scratch.vesper(&["record", "--method", "instrument", "--", "sh", "-ec", &script]);
    let (modules, output) = split(&recorded);
    assert_eq!(output, split(&plain).1, "{script}\n{}", recorded.stderr);
    Run { modules, output, summary: recorded.stderr.split_whitespace().collect::<Vec<_>>().join(" ") }
}

fn calls(scratch: &Scratch, function: &str) -> u64 {
    let report = scratch.report("functions", &[]);
    let rows = report.rows().iter().filter(|row| row["function"] == function);
    rows.map(|row| row["calls"].as_u64().unwrap()).sum()
}

#[test]
fn a_program_sees_what_it_would_unrecorded() {
    let scratch = Scratch::new();
    for flags in ["-pie", "-no-pie", "-fuse-ld=lld", "-fuse-ld=mold"] {
        build(&scratch, &format!("$CC $SOURCES/myself.c {flags} -o myself; ln -sf myself alias"));
        build(&scratch, "echo '#!./myself -x' > script; chmod +x script");
        let run = compare(
            &scratch,
            "./myself one '' three || setarch -R ./alias || ./script || ./myself <&- 2>&- ||
            USERS_A=1 GLIBC_TUNABLES=glibc.malloc.check=0:glibc.malloc.perturb=0 USERS_B=2 ./myself",
        );
        assert_eq!(run.modules, ["program: copy"; 5], "{flags}");
        assert_eq!(run.output.matches("heap grew 1").count(), 5);
        assert_eq!(calls(&scratch, "main"), 5);
    }
}

#[test]
fn a_linked_library_keeps_its_name_and_origin() {
    for flags in ["-Llib -l:outer.so", "lib/outer.so", "$PWD/lib/outer.so"] {
        let scratch = with_plugins(flags);
        assert_eq!(compare(&scratch, "./host; ldd ./host | cut -d'(' -f1").modules, BOTH, "{flags}");
        assert_eq!(calls(&scratch, "describe_inner"), 1);
    }
}

#[test]
fn a_plugin_keeps_its_name_and_origin_however_it_is_named() {
    let scratch = with_plugins("");
    let long = format!("lib/{}", vec!["x".repeat(200); 10].join("/"));
    build(&scratch, &format!("mkdir -p {long}; cp -r lib/outer.so lib/deep {long}; ln -s lib 'a$b'"));
    let ways = [
        "open outer.so",
        "open lib/outer.so",
        "open $PWD/lib/../lib/outer.so",
        "open '$ORIGIN/lib/outer.so'",
        "open '${ORIGIN}/a$b/outer.so'",
        "cd lib open ./outer.so",
        "thread lib/outer.so",
        "thread outer.so",
        &format!("open {long}/outer.so"),
    ];
    let run = compare(&scratch, &ways.map(|steps| format!("./host {steps}")).join("\n"));
    assert_eq!(run.modules, BOTH.repeat(ways.len()));
    assert_eq!(calls(&scratch, "describe_inner"), ways.len() as u64);

    let run = compare(&scratch, "./host open lib/plain.so cd / nested '$ORIGIN/deep/other.so'");
    assert_eq!(run.modules, ["program: copy", "plain.so: copy", "other.so: copy"]);
}

#[test]
fn a_closed_plugin_is_gone_and_can_come_back() {
    let scratch = with_plugins("");
    let run =
        compare(&scratch, "./host find lib/plain.so open lib/plain.so close 1 find plain.so open plain.so");
    assert_eq!(run.modules, ["program: copy", "plain.so: copy", "plain.so: copy"]);
    assert_eq!((run.output.matches("not loaded").count(), run.output.matches("call 1").count()), (2, 2));
    assert_eq!(calls(&scratch, "describe"), 2);
}

#[test]
fn a_new_plugin_is_not_taken_for_one_that_was_loaded_and_deleted() {
    let scratch = with_plugins("");
    let replace = "rm a.so; cp lib/deep/other.so b.so";
    let run = compare(
        &scratch,
        &format!("cp lib/plain.so a.so; ./host open ./a.so run '{replace}' open ./b.so; rm b.so"),
    );
    assert_eq!(run.modules, ["program: copy", "a.so: copy", "b.so: copy"]);
}

#[test]
fn a_plugin_that_fails_to_load_fails_as_before() {
    let scratch = with_plugins("");
    build(&scratch, "rm lib/deep/inner.so");
    let run =
        compare(&scratch, "./host open lib/outer.so open ./none.so open none.so open ./lib open plain.so");
    assert_eq!(run.modules, ["program: copy", "plain.so: copy"]);
    assert_eq!(run.output.matches("not loaded").count(), 4);
}

#[test]
fn a_plugin_that_slips_past_is_reported_and_loaded_once() {
    let scratch = with_plugins("");
    build(&scratch, "for name in x86_64 haswell xeon_phi; do ln -s lib $name; done");
    let run = compare(&scratch, "./host open './$PLATFORM/plain.so' open plain.so");
    assert_eq!(run.modules, ["program: copy", "plain.so: original", "plain.so: original"]);
    assert!(run.summary.contains("$PLATFORM in it"), "{}", run.summary);
}

#[test]
fn a_plugin_can_be_loaded_in_a_namespace_of_its_own() {
    let scratch = with_plugins("");
    let run = compare(&scratch, "./host open outer.so apart lib/outer.so apart outer.so open outer.so");
    assert_eq!(run.output.matches("apart 1").count(), 2);
    assert_eq!((calls(&scratch, "main"), calls(&scratch, "describe_inner")), (1, 2));
    assert!(run.summary.contains("dlmopen"), "{}", run.summary);
}

#[test]
fn a_library_gets_the_static_storage_that_it_needs() {
    for size in [100, 2000, 100_000] {
        let scratch = with_storage(&format!("{STATIC} -DSIZE={size}"));
        let run = compare(
            &scratch,
            "./host run ./myself run 'grep -c libc.so.6 /proc/$PPID/maps'
            GLIBC_TUNABLES=glibc.malloc.perturb=0 ./host run ./myself
            GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0 ./host run ./myself",
        );
        assert_eq!(run.modules, ["program: copy", "storage: copy", "program: copy"].repeat(3), "{size}");
        assert_eq!(calls(&scratch, "describe"), 3);
    }
}

#[test]
fn the_room_for_plugins_is_what_the_user_asked_for() {
    let scratch = with_storage(&format!("{STATIC} -DSIZE=5000"));
    build(&scratch, &format!("$SHARED $SOURCES/storage.c {STATIC} -DSIZE=20000 -o late.so"));
    let run = compare(&scratch, "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0x5000 ./host open ./late.so");
    assert_eq!(run.modules, ["program: copy", "storage: copy", "storage: copy"]);
}

#[test]
fn storage_that_cannot_work_under_an_auditor_costs_only_the_libraries_probes() {
    for model in [STATIC, ""] {
        let scratch = with_storage(&format!("{model} -DALIGNMENT=512 -DSIZE=16"));
        let run = compare(&scratch, "./host thread ./plugin.so run ./myself");
        assert_eq!(
            run.modules,
            ["program: copy", "storage: original", "plugin.so: original", "program: copy"]
        );
        assert!(run.summary.contains("aligned"), "{}", run.summary);
        assert_eq!(calls(&scratch, "main"), 2);
    }
}

#[test]
fn a_library_that_replaces_malloc_can_use_its_storage() {
    let scratch = with_storage("-DALLOCATOR -DSIZE=16");
    let run = compare(&scratch, "./host thread ./plugin.so");
    assert_eq!(run.modules, ["program: copy", "storage: copy", "plugin.so: copy"]);
}

#[test]
fn a_programs_malloc_can_use_a_librarys_storage() {
    let scratch = Scratch::new();
    for flags in [
        "",
        "-DSIZE=50000",
        "-mtls-dialect=gnu2",
        "-mtls-dialect=gnu2 -nostdlib",
        "-fuse-ld=lld -Wl,-z,rodynamic",
        "-fuse-ld=mold -Wl,-z,now",
    ] {
        build(
            &scratch,
            &format!(
                "$SHARED $SOURCES/tally.c {flags} -o tally.so
                $CC $SOURCES/own_malloc.c -L. -l:tally.so -Wl,--no-as-needed -l:libstdc++.so.6 -o own_malloc"
            ),
        );
        let run = compare(
            &scratch,
            "LD_LIBRARY_PATH=. ./own_malloc; LD_LIBRARY_PATH=: ./own_malloc
            /lib64/ld-linux-x86-64.so.2 --library-path . ./own_malloc",
        );
        assert_eq!(run.output.matches("counted 1, missing 0").count(), 6, "{flags}: {}", run.output);
        assert!(calls(&scratch, "tally") > 0, "{flags}: {}", run.summary);
    }
}

#[test]
fn a_signal_handler_can_use_a_librarys_storage_in_the_middle_of_malloc() {
    let scratch = Scratch::new();
    build(
        &scratch,
        "$SHARED $SOURCES/tally.c -o tally.so; $CC $SOURCES/interrupted_malloc.c ./tally.so -o interrupted",
    );
    assert_eq!(compare(&scratch, "./interrupted").output, "handled 100\nexit Some(0)");
    assert_eq!(calls(&scratch, "tally"), 100);
}

#[test]
fn many_libraries_with_storage_leave_room_for_many_plugins() {
    let scratch = Scratch::new();
    build(
        &scratch,
        "$CC -c -fPIC -DSIZE=16 $SOURCES/storage.c
        for n in $(seq 40); do $SHARED storage.o -Wl,-soname,./$n.so -o $n.so; done
        $CC $SOURCES/host.c -Wl,--no-as-needed $(seq -f ./%g.so 20) -o host",
    );
    let run = compare(&scratch, "./host $(seq -f 'open ./%g.so' 21 40)");
    assert_eq!(run.modules[1..], ["storage: copy"; 21]);
}

#[test]
fn a_program_that_is_started_by_the_loader_runs_and_is_reported() {
    for size in [16, 100_000] {
        let scratch = with_storage(&format!("{STATIC} -DSIZE={size}"));
        let run = compare(&scratch, "/lib64/ld-linux-x86-64.so.2 --library-path . ./host open ./plugin.so");
        assert!(run.output.contains("holds 42") && run.modules[0] == "program: original", "{}", run.output);
        assert!(run.summary.contains("running the loader"), "{}", run.summary);
    }
}

#[test]
fn the_sanitizers_start() {
    for sanitizer in ["thread", "leak", "address"] {
        let scratch = with_plugins(&format!("-fsanitize={sanitizer}"));
        // Some releases cannot cope with as many random address bits as kernels now use.
        let run = compare(&scratch, "setarch -R ./host open lib/outer.so");
        assert_eq!(run.modules, BOTH, "{sanitizer}: {}", run.output);
    }
}

#[test]
fn programs_for_other_loaders_hear_nothing_of_it() {
    if !have(&["musl-gcc"]) {
        return;
    }
    let scratch = Scratch::new();
    build(
        &scratch,
        "echo 'int main() { return puts(\"hello\") < 0; }' > hello.c
        musl-gcc -include stdio.h hello.c -o musl; $CC -static -include stdio.h hello.c -o static
        $CC -m32 -pie -nostdlib $SOURCES/exit_i386.s -o narrow",
    );
    // On a machine with no 32-bit loader, the last fails to start in both runs.
    assert!(compare(&scratch, "./musl; ./static; ./narrow").output.starts_with("hello\nhello\n"));
}

#[test]
fn a_process_that_outlives_the_recording_runs_on() {
    let scratch = with_plugins("");
    build(&scratch, "mkfifo go done");
    let late = "./host run 'echo > done; cat go' open plain.so run './host open outer.so'";
    let script = format!("({late} > late 2>&1; echo > done) > /dev/null 2>&1 & cat done");
    scratch.record(&["--method", "instrument", "--", "sh", "-ec", &script]);
    let late = scratch.tool("timeout", &["20", "sh", "-ec", "echo > go; cat done late"]).stdout;
    let modules: Vec<_> = late.lines().filter(|line| line.contains(": ")).collect();
    let others = ["plain.so", "program", "outer.so", "inner.so"].map(|name| format!("{name}: original"));
    assert!(modules[0] == "program: copy" && modules[1..] == others, "{late}");
}
