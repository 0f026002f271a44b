use super::*;
use crate::support::{finish, have};

const JEMALLOC: &str = "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2";

#[test]
fn libraries_keep_their_names_from_before_main_to_after_unloading() {
    let scratch = with_known();
    for (name, size) in [("one", 11), ("two", 22)] {
        let flags = ["-shared", "-fPIC", &format!("-DNAME={name}"), &format!("-DSIZE={size}")];
        scratch.compile("cc", "memory/plugin.c", &format!("{name}.so"), &flags);
    }
    record(&scratch, &["./known", "plugins", "./one.so", "./two.so", "./one.so"]);
    let functions = scratch.report("functions", &[]);
    assert_eq!((own(&functions, "one"), own(&functions, "two")), ([2, 22, 22], [1, 22, 22]));
    assert_eq!(functions.0["quality"]["truncated_allocations"], 0);

    scratch.compile("cc", "memory/known.c", "linked", &["-ldl", "-Wl,--no-as-needed", "./one.so"]);
    record(&scratch, &["./linked"]);
    assert_eq!(own(&scratch.report("functions", &[]), "at_load"), [1, 7, 7]);
}

#[test]
fn every_new_counts_for_its_caller_under_either_allocator() {
    if !have(&["g++", JEMALLOC]) {
        return;
    }
    let scratch = Scratch::new();
    for allocator in [&[][..], &[JEMALLOC]] {
        scratch.compile("g++", "memory/news.cpp", "news", allocator);
        record(&scratch, &["./news"]);
        let functions = scratch.report("functions", &[]);
        assert_eq!(own(&functions, "keeps"), [7, 1084, 1084], "{allocator:?}");
        assert_eq!(own(&functions, "deletes"), [3, 280, 0], "{allocator:?}");
    }
}

#[test]
fn programs_that_cannot_be_hooked_run_as_before_and_are_named() {
    if !have(&["musl-gcc", JEMALLOC]) {
        return;
    }
    let scratch = Scratch::new();
    let builds: [(&str, &str, &[&str], &str); 5] = [
        ("cc", "static", &["-static"], "it is linked statically"),
        ("cc", "asan", &["-fsanitize=address"], "a sanitizer keeps its heap"),
        ("cc", "own", &["/usr/lib/x86_64-linux-gnu/libjemalloc_pic.a", "-lm"], "jemalloc are not recorded"),
        ("musl-gcc", "musl", &[], "it uses musl"),
        ("cc", "cleared", &[], "it ran without Vesper's LD_PRELOAD"),
    ];
    for (compiler, name, flags, reason) in builds {
        scratch.compile(compiler, "memory/naps.c", name, flags);
        let program = format!("./{name}");
        let command = if name == "cleared" { vec!["env", "-i", &program] } else { vec![&*program] };
        let (plain, recorded) =
            (finish(&mut scratch.command(&program)).success(), record(&scratch, &command));
        assert_eq!(recorded.stdout, plain.stdout);
        assert!(recorded.stderr.starts_with('\n'), "{}", recorded.stderr);
        assert_says(&recorded.stderr, reason);
    }
}
