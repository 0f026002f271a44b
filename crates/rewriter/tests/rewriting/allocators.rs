//! Loading the runtime allocates, so it has to wait for an allocator that replaces glibc's.

use crate::workshop::{Counts, Instrumented, Workshop, succeed};

const LIBRARY: &str = "gcc -shared -fPIC -L. -Wl,--no-as-needed,-rpath,$ORIGIN";
const LINKED: &str = "-L. -Wl,--no-as-needed,-rpath,$ORIGIN";

fn instrumented(workshop: &Workshop, compiler: &str, sources: &[&str], output: &str) -> Instrumented {
    println!("{compiler}");
    workshop.instrument(&workshop.build(compiler, sources, "original"), output)
}

/// Runs `program`, which must print `expected`.
#[track_caller]
fn record(workshop: &Workshop, arguments: &[&str], expected: &str) {
    let command = || workshop.command(workshop.path("program"));
    assert_eq!(succeed(command().args(arguments)), expected);
    let output = workshop.record(command().args(arguments));
    assert!(output.status.success(), "{output:?}");
    assert_eq!(output.stdout, expected.as_bytes());
}

/// How often `quiet_library.c` was seen to be initialised, and to be called.
fn seen(counts: Counts) -> (u64, u64) {
    (counts.of("prepare_library"), counts.of("answer"))
}

#[test]
fn a_program_that_defines_malloc_attaches_after_its_constructors() {
    let workshop = Workshop::new();
    let library = instrumented(&workshop, LIBRARY, &["quiet_library.c"], "libquiet.so");
    let plugin = instrumented(&workshop, &format!("{LIBRARY} -g"), &["quiet_library.c"], "plugin.so");
    for (compiler, start) in [
        ("gcc", None),
        ("gcc -no-pie -fno-pie", None),
        ("gcc -Wl,-z,pack-relative-relocs", None),
        ("clang -fuse-ld=lld", None),
        ("gcc -fuse-ld=mold", None),
        ("gcc -nostartfiles", Some("old_start.c")),
        ("gcc -nostartfiles -no-pie -fno-pie", Some("old_start.c")),
    ] {
        let sources: Vec<_> = ["allocating.c", "allocator.c"].into_iter().chain(start).collect();
        let program = instrumented(&workshop, &format!("{compiler} {LINKED} -lquiet"), &sources, "program");
        assert_eq!(workshop.read("original")[24..32] != workshop.read("program")[24..32], start.is_some());
        workshop.tool("strip program");
        record(&workshop, &["./plugin.so"], "42\n42\n");
        // An old program's loop over its initialisers is already open when the last one attaches.
        let was_open = u64::from(start.is_some());
        let faults = [("left open", 0), ("never entered", was_open), ("wrong frame", was_open)];
        workshop.counts(&program).expect(&[("main", 1), ("set_up_allocator", 0)]).expect(&faults);
        assert_eq!(seen(workshop.counts(&library)), (0, 1));
        assert_eq!(seen(workshop.counts(&plugin)), (1, 1));
    }

    // No stub runs after this program's constructors, until it loads a plugin.
    workshop.build(&format!("gcc {LINKED} -lquiet"), &["allocating.c", "allocator.c"], "program");
    record(&workshop, &["./plugin.so"], "42\n42\n");
    assert_eq!(seen(workshop.counts(&library)), (0, 0));
    assert_eq!(seen(workshop.counts(&plugin)), (1, 1));
}

#[test]
fn a_library_that_defines_malloc_attaches_after_its_constructors() {
    let workshop = Workshop::new();
    for flags in ["", "-fuse-ld=mold", "-nostartfiles", "-nostartfiles -DBY_INIT -Wl,-init,set_up_allocator"]
    {
        let allocator = instrumented(&workshop, &format!("{LIBRARY} {flags}"), &["allocator.c"], "libown.so");
        workshop.build(&format!("gcc {LINKED} -lown"), &["allocating.c"], "program");
        record(&workshop, &[], "0\n");
        let counts = workshop.counts(&allocator);
        assert!(counts.of("malloc") > 0 && counts.of("set_up_allocator") == 0, "{counts:?}");

        // Here glibc's comes first, so there is nothing to wait for.
        workshop.build(&format!("gcc {LINKED} -lc -lown"), &["allocating.c"], "program");
        record(&workshop, &[], "0\n");
        workshop.counts(&allocator).expect(&[("set_up_allocator", 1), ("malloc", 0)]);
    }
}

#[test]
fn a_library_waits_only_for_an_allocator_that_may_not_be_ready() {
    let workshop = Workshop::new();
    workshop.build(LIBRARY, &["allocator.c"], "libown.so");
    workshop.build(LIBRARY, &["quiet_library.c"], "libquiet.so");
    workshop.build(&format!("{LIBRARY} -lquiet"), &["library.c"], "libuser.so");
    for (library_flags, program_flags, is_ready) in [
        ("", "-lquiet", true),
        ("", "-lquiet -no-pie -fno-pie", true),
        ("", "-lquiet -fsanitize=address", true),
        ("", "-lquiet -lown", true),
        ("-lown", "-lown -lquiet", true),
        ("", "-lown -lquiet", false),
        ("", "-lquiet -lown -luser", false),
        ("-Wl,-z,initfirst", "-lquiet -lown", false),
    ] {
        let library = instrumented(
            &workshop,
            &format!("{LIBRARY} {library_flags}"),
            &["quiet_library.c"],
            "libquiet.so",
        );
        let (compiler, early) = (format!("gcc {LINKED} {program_flags}"), u64::from(is_ready));
        let program = instrumented(&workshop, &compiler, &["allocating.c"], "program");
        record(&workshop, &[], "42\n");
        workshop.counts(&program).expect(&[("prepare_program", 1), ("main", 1)]);
        assert_eq!(seen(workshop.counts(&library)), (early, 1));

        workshop.tool("install original program");
        record(&workshop, &[], "42\n");
        assert_eq!(seen(workshop.counts(&library)), (early, early));
    }
}
