//! How an instrumented file finds the runtime, and when it leaves it alone.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::workshop::{Instrumented, Workshop, function_names, rewrite_all, succeed};

const UNDISTURBED: &str = "errno 0, no error, secure 0, bss 0\n";

/// Runs `surroundings.c`, and tells whether it loaded the runtime.
#[track_caller]
fn attaches(workshop: &Workshop, program: &Instrumented, variable: Option<&Path>, expected: &str) -> bool {
    std::fs::write(workshop.path("counts"), []).unwrap();
    let variable = variable.map(|path| ("VESPER_RUNTIME", path));
    assert_eq!(succeed(workshop.command(&program.path).envs(variable)), expected);
    workshop.counts(program).of("early") == 1
}

fn surroundings(workshop: &Workshop, runtime: Option<&Path>) -> Instrumented {
    workshop.build("gcc", &["surroundings.c"], "original");
    let bytes = workshop.read("original");
    let rewritten = rewrite_all(&bytes, runtime);
    let path = workshop.write("instrumented", &rewritten.bytes);
    Instrumented { path, account: rewritten.account, names: function_names(&bytes) }
}

#[test]
fn the_variable_overrides_the_built_in_path() {
    let workshop = Workshop::new();
    let program = surroundings(&workshop, Some(&workshop.path("runtime.so")));
    assert!(attaches(&workshop, &program, None, UNDISTURBED));
    assert!(!attaches(&workshop, &program, Some(&workshop.path("missing.so")), UNDISTURBED));
    assert!(!attaches(&workshop, &program, Some(Path::new("")), UNDISTURBED));
}

#[test]
fn the_runtime_is_loaded_only_from_a_safe_place() {
    let workshop = Workshop::new();
    let program = surroundings(&workshop, None);
    for (folder, mode) in
        [("own", "755"), ("open", "777"), ("group", "775"), ("sticky", "1777"), ("$LIB", "755")]
    {
        workshop.tool(&format!("install -d -m {mode} {folder}"));
        workshop.tool(&format!("install -m 644 runtime.so {folder}"));
    }
    workshop.tool("install -m 666 runtime.so writable.so");
    workshop.tool("install -m 1666 runtime.so sticky.so");
    workshop.tool("ln -s own link");
    workshop.tool("ln -s runtime.so link.so");
    workshop.write("text.so", b"not a library");
    workshop.build("gcc -shared -fPIC", &["library.c"], "other.so");
    let loads = |name: &str| attaches(&workshop, &program, Some(&workshop.path(name)), UNDISTURBED);
    assert_eq!(["own/runtime.so", "sticky/runtime.so", "own//../runtime.so"].map(loads), [true; 3]);
    for name in
        ["open/runtime.so", "group/runtime.so", "link/runtime.so", "$LIB/runtime.so", "open/../runtime.so"]
    {
        assert!(!loads(name), "{name}");
    }
    for name in ["writable.so", "sticky.so", "link.so", "text.so", "other.so", "own", &"./".repeat(3000)] {
        assert!(!loads(name), "{name}");
    }
    assert!(!attaches(&workshop, &program, Some(Path::new("./runtime.so")), UNDISTURBED));
}

#[test]
fn another_users_runtime_and_a_set_id_program_are_left_alone() {
    let workshop = Workshop::new();
    let runtime = workshop.path("runtime.so");
    if runtime.metadata().unwrap().uid() != 0 {
        return eprintln!("skipped: only root can give files away");
    }
    let program = surroundings(&workshop, Some(&runtime));
    workshop.tool("install -o 65534 runtime.so theirs.so");
    assert!(!attaches(&workshop, &program, Some(&workshop.path("theirs.so")), UNDISTURBED));

    workshop.tool("chgrp 65534 instrumented");
    workshop.tool("chmod g+s instrumented");
    // A file system may ignore the bit.
    let is_secure = succeed(&mut workshop.command(&program.path)).contains("secure 1");
    let expected = UNDISTURBED.replace("secure 0", &format!("secure {}", u8::from(is_secure)));
    assert_eq!(attaches(&workshop, &program, Some(&runtime), &expected), !is_secure);
}

#[test]
fn the_heap_and_bss_keep_clear_of_the_new_segments() {
    let workshop = Workshop::new();
    for compiler in
        ["gcc -no-pie -fno-pie", "gcc -no-pie -fno-pie -DBSS_SIZE=500000000", "gcc -DBSS_SIZE=500000000"]
    {
        let (instrumented, counts) = workshop.check(compiler, &["surroundings.c"]);
        counts.expect(&[("early", 1), ("@sbrk", 1)]).expect_balance();
        assert!(instrumented.path.metadata().unwrap().len() < 1 << 20);
    }
}

#[test]
fn a_library_attaches_each_time_that_it_is_loaded() {
    let workshop = Workshop::new();
    let host = workshop.build("gcc", &["host.c"], "host");
    for compiler in [
        "gcc",
        "gcc -mtls-dialect=gnu2 -fno-plt",
        "gcc -fuse-ld=mold",
        // With no DT_INIT. bfd leaves room for one in the dynamic section, and lld does not.
        "gcc -nostartfiles",
        "clang -nostartfiles -fuse-ld=lld",
    ] {
        println!("{compiler}");
        let original = workshop.build(&format!("{compiler} -shared -fPIC"), &["library.c"], "original.so");
        let library = workshop.instrument(&original, "instrumented.so");
        let expected = succeed(workshop.command(&host).arg(&original));
        assert_eq!(succeed(workshop.command(&host).arg(&library.path)), expected);
        assert_eq!(workshop.record(workshop.command(&host).arg(&library.path)).stdout, expected.as_bytes());
        let counts = workshop.counts(&library);
        counts.expect(&[("construct", 3), ("measure_twice", 3), ("measure", 9), ("@strlen", 9)]);
        counts.expect(&[("@measure", 0), ("@__tls_get_addr", 0)]);
    }
}

#[test]
fn a_program_whose_init_never_runs_attaches_at_its_entry() {
    let workshop = Workshop::new();
    let (_, counts) = workshop.check("gcc -nostartfiles -fuse-ld=lld", &["own_start.c"]);
    counts.expect(&[("greet", 1), ("@puts", 1)]).expect_balance();
}
