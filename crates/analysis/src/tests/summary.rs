use super::*;
use crate::sketch::MS;
use crate::{Caveat, Summary};

fn summarised<T>(sketch: Sketch, read: impl FnOnce(&Summary) -> T) -> T {
    whole(&sketch.finish(), |selection| read(&selection.summary(None, None).unwrap()))
}

/// `leader under launcher: covered programs / hidden programs`.
fn cast(sketch: Sketch) -> String {
    summarised(sketch, |summary| {
        let [covered, hidden] = [&summary.programs, &summary.hidden.programs].map(|programs| {
            programs
                .iter()
                .filter(|program| program.weight > 0)
                .map(|program| program.name)
                .collect::<Vec<_>>()
                .join(" ")
        });
        let launcher =
            summary.launcher.as_ref().map(|launcher| format!(" under {launcher}")).unwrap_or_default();
        format!("{}{launcher}: {covered} / {hidden}", summary.process.unwrap().name)
    })
}

fn caveats(sketch: Sketch) -> Vec<Caveat> {
    summarised(sketch, |summary| summary.caveats.clone())
}

fn building(command: &str) -> Sketch {
    Sketch::launch(command).samples("x", 20).spawn(0, "/opt/rustc").samples("x", 900).spawn(1, "/usr/bin/cc")
}

#[test]
fn a_build_is_hidden_when_it_ends_by_running_something() {
    let run = building("/opt/cargo run").exec(0, "/src/app").samples("main", 5);
    assert_eq!(cast(run), "app under cargo run: app / rustc cargo");
    let doc_tests = building("/opt/cargo test")
        .spawn(0, "/src/app-1f")
        .samples("main", 50)
        .spawn(0, "/opt/rustdoc")
        .samples("x", 90);
    assert_eq!(cast(doc_tests), "app-1f under cargo test: app-1f / rustc rustdoc cargo");
    let go = Sketch::launch("/usr/bin/go run").spawn(0, "/usr/lib/go/pkg/tool/x/compile").samples("x", 500);
    assert_eq!(
        cast(go.spawn(0, "/tmp/go-build/main").samples("main", 9)),
        "main under go run: main / compile"
    );
    let script = building("/bin/sh").spawn(0, "/src/a.out").samples("main", 30);
    assert_eq!(cast(script), "a.out under sh: a.out / rustc sh");
}

#[test]
fn a_plain_build_is_the_work() {
    let generator =
        building("/usr/bin/make").spawn(0, "/src/generate").samples("main", 2).spawn(0, "/usr/bin/gcc-12");
    assert_eq!(cast(generator.spawn(0, "/usr/bin/cp").samples("x", 1)), "make: rustc make generate cp / ");
    let failed = building("/opt/cargo run").spawn(0, "/src/target/build-script-build").samples("x", 3);
    assert_eq!(cast(failed), "cargo: rustc cargo build-script-build / ");
}

#[test]
fn launchers_and_chores_are_hidden() {
    let wrapped =
        Sketch::launch("/usr/bin/timeout").samples("x", 1).spawn(0, "/usr/bin/env").exec(1, "/src/app");
    assert_eq!(cast(wrapped.samples("main", 50)), "app under timeout: app / timeout");
    let pipeline = Sketch::launch("/bin/sh")
        .spawn(0, "/usr/bin/mkdir")
        .samples("x", 1)
        .spawn(0, "/usr/bin/sort")
        .samples("x", 40);
    assert_eq!(cast(pipeline.spawn(0, "/usr/bin/gzip").samples("x", 60)), "gzip under sh: gzip sort / mkdir");
    assert_eq!(cast(Sketch::launch("/bin/sh").spawn(0, "/usr/bin/sleep")), "sleep under sh:  / ");
}

#[test]
fn a_shim_yields_to_what_it_becomes_but_a_busy_script_does_not() {
    let shim = Sketch::launch("/usr/bin/bash").samples("x", 60).exec(0, "/usr/bin/python3").samples("x", 20);
    assert_eq!(cast(shim), "python3 under bash: python3 / bash");
    let busy = Sketch::launch("/usr/bin/bash").samples("x", 60).spawn(0, "/usr/bin/date").samples("x", 2);
    assert_eq!(cast(busy), "bash: bash date / ");
}

#[test]
fn a_launcher_that_only_waits_is_not_the_work() {
    let sketch =
        Sketch::launch("/usr/bin/time").samples("wait", 52).spawn(0, "/usr/bin/lua").samples("x", 50);
    assert_eq!(cast(sketch.in_wall_time()), "lua under time: lua / time");
}

#[test]
fn a_program_keeps_its_workers_and_helpers() {
    let sketch = Sketch::launch("/src/app").samples("main", 5).spawn(0, "/src/app").samples("work", 10);
    assert_eq!(cast(sketch.spawn(0, "/bin/sh").exec(2, "/usr/bin/gcc").samples("x", 99)), "app: gcc app / ");
}

#[test]
fn the_recorded_program_leads_or_is_missed_aloud() {
    let with_program = |name: &str| {
        let mut sketch =
            Sketch::launch("/src/app").samples("main@1", 500).spawn(0, "/usr/bin/gzip").samples("x@1", 200);
        sketch.update.run.as_mut().unwrap().program = Some(name.into());
        sketch
    };
    assert_eq!(cast(with_program("gzip")), "gzip under app: gzip / app");
    assert!(
        matches!(&caveats(with_program("zebra"))[..], [Caveat::NoSuchProgram { known, .. }] if known == &["app", "gzip"])
    );
}

#[test]
fn own_code_is_charged_with_the_library_time_that_it_caused() {
    let sketch = Sketch::launch("/src/app")
        .samples("main;find;libc!bsearch;libc!memcmp", 70)
        .samples("main;find", 10)
        .samples("main", 20);
    summarised(sketch, |summary| {
        assert_eq!(
            summary.own_code.iter().map(|own| shown(&own.row)).collect::<Vec<_>>(),
            ["find 80/80", "main 100/20"]
        );
        assert_eq!(
            summary.own_code[0].library.map(|(function, weight)| (&*function.name, weight)),
            Some(("bsearch", 70))
        );
        assert_eq!(summary.most_work[0].caller.unwrap().name, "find");
    });
}

#[test]
fn a_closure_counts_for_the_function_that_it_is_written_in() {
    let sketch = Sketch::launch("/src/app")
        .samples("wc::find@1;libc!any;wc::find::{{closure}}@2", 70)
        .samples("wc::find@1", 30);
    whole(&sketch.finish(), |selection| {
        let own_code = selection.summary(None, None).unwrap().own_code;
        assert_eq!(own_code.iter().map(|own| shown(&own.row)).collect::<Vec<_>>(), ["wc::find 100/100"]);
        assert_eq!(selection.lines(spec("find").as_ref()).unwrap().len(), 2);
    });
}

#[test]
fn the_next_step_names_one_function_and_the_program() {
    let sketch = Sketch::launch("/bin/sh")
        .samples("x", 1)
        .spawn(0, "/src/app")
        .samples("a::Cart::add(int)@3", 9)
        .samples("a::Tax::add()@9", 1);
    let next = summarised(sketch, |summary| summary.next.clone().unwrap());
    assert_eq!(
        (next.view, next.function.as_deref(), &next.processes[..]),
        ("lines", Some("Cart::add"), &["app".to_owned()][..])
    );
}

#[test]
fn time_that_the_samples_miss_is_explained() {
    let busy = || Sketch::launch("/src/app").samples("main@1", 200);
    assert_eq!(caveats(busy()), []);
    assert_eq!(
        caveats(busy().spend(300, 0, 300)),
        [Caveat::KernelUnsampled { kernel_ns: 300 * MS, cpu_ns: 500 * MS }]
    );
    assert_eq!(
        caveats(busy().spend(800, 0, 0)),
        [Caveat::MostlyWaiting { cpu_ns: 200 * MS, wall_ns: 1000 * MS }]
    );
    assert!(matches!(caveats(busy().spend(300, 300, 0))[..], [Caveat::Shortfall { .. }]));
    assert_eq!(caveats(Sketch::launch("/src/app")), [Caveat::NothingSampled { cpu_ns: Some(0) }]);
}

#[test]
fn too_few_is_judged_by_the_stacks_that_were_read() {
    let mut sketch = Sketch::launch("/src/app").samples("main@1", 200);
    sketch.update.quality = Some(vesper_profile::Quality { samples_taken: 50, ..Default::default() });
    assert_eq!(caveats(sketch), [Caveat::FewSamples { stacks: 50 }]);
}

#[test]
fn own_code_without_lines_is_told_how_to_get_them() {
    let sketch = Sketch::launch("/src/app").samples("main", 200);
    assert_eq!(caveats(sketch), [Caveat::NoLines { module: "app".into() }]);
}
