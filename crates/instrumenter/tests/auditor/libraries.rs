use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::bench::{Bench, usual_reply};

/// `lib/outer.so` finds `lib/deep/inner.so` through `$ORIGIN`, and the host looks in `lib`.
fn build(bench: &Bench) {
    bench.build(
        "mkdir -p lib/deep; LIBRARY=\"$CC -shared -fPIC $SOURCES/plugin.c\"
        $LIBRARY -Ddescribe=describe_inner -o lib/deep/inner.so
        $LIBRARY -DINNER -Llib/deep -l:inner.so -Wl,-rpath,'$ORIGIN/deep' -o lib/outer.so
        $LIBRARY -o lib/plain.so
        $CC $SOURCES/host.c -Wl,-rpath,'$ORIGIN/lib' -o host",
    );
}

const BOTH: [&str; 3] = ["program: copy", "outer.so: copy", "inner.so: copy"];

#[test]
fn a_library_is_loaded_once_whatever_the_monitor_says_later() {
    for is_first_copied in [true, false] {
        let gives_copy = AtomicBool::new(is_first_copied);
        let bench = Bench::replying(move |folder, question| {
            let is_refused =
                question.file.starts_with(folder.join("lib")) && !gives_copy.fetch_not(Ordering::SeqCst);
            usual_reply(folder, question).filter(|_| !is_refused)
        });
        build(&bench);
        bench.build("ln lib/plain.so lib/hard.so; ln -s plain.so lib/soft.so");
        let run = bench.compare("./host open plain.so open lib/hard.so open soft.so find ./lib/plain.so");
        assert!(run.output.contains("call 4"), "{}", run.output);
        assert_eq!(run.modules[4], if is_first_copied { "plain.so: copy" } else { "plain.so: original" });
    }
}

#[test]
fn files_with_the_same_contents_stay_apart() {
    let bench = Bench::new();
    build(&bench);
    bench.build("cp lib/plain.so lib/twin.so");
    let run = bench.compare("./host open plain.so open twin.so");
    assert_eq!(run.modules, ["program: copy", "plain.so: copy", "twin.so: original"]);
    run.assert_unused(&[("/twin.so", "same contents")]);
    assert_eq!(bench.compare("./host open plain.so close 1 open twin.so").modules[2], "twin.so: copy");
}

#[test]
fn the_original_is_loaded_when_its_copy_cannot_be() {
    let bench = Bench::replying(|folder, question| {
        let (value, path) = usual_reply(folder, question)?;
        if question.file.ends_with("outer.so") {
            fs::File::options().write(true).open(&path).unwrap().set_len(5000).unwrap();
        }
        Some((value, if question.file.ends_with("inner.so") { PathBuf::from("/none") } else { path }))
    });
    build(&bench);
    let run = bench.compare("./host open lib/outer.so");
    assert_eq!(run.modules, ["program: copy", "outer.so: original", "inner.so: original"]);
    run.assert_unused(&[("/outer.so", "damaged"), ("/inner.so", "could not find")]);
}

#[test]
fn a_fork_or_signals_during_a_slow_answer_do_no_harm() {
    let bench = Bench::replying(|folder, question| {
        if question.file.ends_with("outer.so") {
            std::thread::sleep(Duration::from_millis(1500));
        }
        usual_reply(folder, question)
    });
    build(&bench);
    let run = bench.compare("./host fork lib/outer.so lib/plain.so");
    assert_eq!(run.modules, ["program: copy", "plain.so: copy", "outer.so: copy", "inner.so: copy"]);
    assert_eq!(bench.compare("./host interrupt 100 open lib/outer.so").modules, BOTH);
}
