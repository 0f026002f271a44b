//! Sampling .NET, with `tests/programs/recording/sampled.cs`.

use std::fs;
use std::sync::OnceLock;

use super::running::Running;
use super::*;
use crate::support::{Dotnet, finish};

const MAIN: &str = "Shop.Program.Main(string[])";
const LEAF: &str = "Shop.Program.Leaf(long)";
const CHAIN: [&str; 3] = ["Shop.Program.Outer(long)", "Shop.Program.Inner(long)", LEAF];
const FILES: [&str; 3] = ["app.dll", "app.pdb", "app.runtimeconfig.json"];

fn with_app() -> Option<(Dotnet, Scratch)> {
    static BUILT: OnceLock<[Vec<u8>; 3]> = OnceLock::new();
    let (dotnet, scratch) = (Dotnet::find()?, Scratch::new());
    let built = BUILT.get_or_init(|| {
        dotnet.compile(&scratch, "app", &["recording/sampled.cs"], &[]);
        FILES.map(|file| fs::read(scratch.path(file)).unwrap())
    });
    FILES.iter().zip(built).for_each(|(file, bytes)| fs::write(scratch.path(file), bytes).unwrap());
    Some((dotnet, scratch))
}

/// The samples under `callers`, in that order, whose stacks end with exactly `end`.
fn samples(tree: &Report, callers: &[&str], end: &[&str]) -> u64 {
    let matches = |stack: &[&str]| {
        let (stack, mut above) = (stack.strip_suffix(&["[kernel]"]).unwrap_or(stack), stack.iter());
        stack.ends_with(end) && callers.iter().all(|caller| above.any(|name| name == caller))
    };
    tree.stacks().iter().filter(|(stack, _)| matches(stack)).map(|(_, samples)| samples).sum()
}

#[track_caller]
fn assert_whole_and_named(tree: &Report) {
    let is_flawed = |stack: &[&str]| {
        ["[truncated]", "[anonymous code]", "[.NET method]"].iter().any(|it| stack.contains(it))
    };
    let flawed: Vec<_> = tree.stacks().into_iter().filter(|(stack, _)| is_flawed(stack)).collect();
    assert!(flawed.iter().map(|(_, samples)| samples).sum::<u64>() * 25 <= tree.samples(), "{flawed:?}");
}

#[test]
fn managed_stacks_have_no_holes_under_either_sampler() {
    let Some((_, scratch)) = with_app() else { return };
    for sampler in SAMPLERS {
        let hazards =
            ["frameless", "mixed", "funclets", "stubs", "generics", "framework", "plugin", "sleeping"];
        scratch.record(&[&["--sampler", sampler, "--", "dotnet", "app.dll", "200"], &hazards[..]].concat());
        let tree = scratch.report("call-tree", &[]);
        assert_whole_and_named(&tree);
        let frameless = [&["Shop.Program.Frameless()"], &CHAIN[..]].concat();
        let cases: [(&[&str], &[&str]); 6] = [
            (&[], &[&[MAIN], &frameless[..]].concat()),
            (&[MAIN], &[&["Shop.Program.Funclets()"], &frameless[..]].concat()),
            (&[MAIN, "Shop.Program.Mixed()", "Shop.Program.Compare(int*, int*)"], &CHAIN),
            (&[], &[MAIN, "Shop.Program.Generics()", "Shop.Box<T>.Turn(long)"]),
            (&[], &[MAIN, "Shop.Program.Plugin()", LEAF]),
            (
                &[
                    MAIN,
                    "Shop.Program.Framework()",
                    "System.Collections.Generic.List<T>.Sort(int, int, IComparer<T>)",
                ],
                &[],
            ),
        ];
        for (callers, end) in cases {
            assert!(
                samples(&tree, callers, end) >= 50,
                "{sampler}: {callers:?} {end:?} in {:?}",
                tree.stacks()
            );
        }
        assert_eq!(samples(&tree, &[], &["Shop.Program.Outer(long)", LEAF]), 0, "{sampler}");
        assert!(samples(&tree, &["Shop.Program.Sleeping()"], &[]) < 30, "{sampler}");
        let functions = scratch.report("functions", &[]);
        assert_eq!(
            functions.rows().iter().filter(|row| row["function"] == "Shop.Box<T>.Turn(long)").count(),
            1
        );
    }
}

#[test]
fn a_launched_program_needs_no_diagnostics_and_gets_lines_and_leaves_no_file() {
    let Some((_, scratch)) = with_app() else { return };
    let mut record =
        scratch.vesper_command(&["record", "--", "sh", "-c", "dotnet app.dll 300 frameless; true"]);
    finish(record.env("DOTNET_EnableDiagnostics", "0").env("TMPDIR", scratch.path(""))).success();
    let source = fs::read_to_string(Scratch::source("recording/sampled.cs")).unwrap();
    let hot_line = 1 + source.lines().position(|line| line.contains("the hot line")).unwrap();
    let lines = scratch.report("lines", &["--function", "Shop.Program::Leaf"]);
    let hottest = lines.rows().iter().max_by_key(|row| row["exclusive_samples"].as_u64()).unwrap();
    assert_eq!(hottest["line"], hot_line, "{:#}", lines.0);
    let names = fs::read_dir(scratch.path(""))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut new = names.filter(|name| !name.starts_with('.') && !FILES.contains(&name.as_str()));
    assert_eq!((new.next().as_deref(), new.next()), (Some("sh-1.vsp"), None));
}

#[test]
fn collections_and_compilation_show_as_such_and_freed_code_loses_its_name() {
    let Some((_, scratch)) = with_app() else { return };
    scratch.record(&["--", "dotnet", "app.dll", "400", "garbage", "compiling", "reused"]);
    let tree = scratch.report("call-tree", &[]);
    let under = |callers: &[&str]| samples(&tree, callers, &[]);
    assert!(under(&["Shop.Program.Garbage()", "[garbage collection]"]) >= 100, "{:?}", tree.stacks());
    assert!(under(&["Shop.Program.Compiling()", "[JIT compilation]"]) >= 30, "{:?}", tree.stacks());
    let (even, odd) = ("Shop.Program.CallEven()", "Shop.Program.CallOdd()");
    let (right, wrong) =
        (under(&[even, "Even"]) + under(&[odd, "Odd"]), under(&[even, "Odd"]) + under(&[odd, "Even"]));
    assert!(right >= 50 && wrong * 10 <= right, "{right} right, {wrong} wrong");
}

#[test]
fn null_references_are_caught_under_fast_sampling_with_plainly_mapped_code() {
    let Some((_, scratch)) = with_app() else { return };
    let options =
        ["record", "--sampler", "timer", "--frequency", "10000", "dotnet", "app.dll", "300", "faults"];
    finish(scratch.vesper_command(&options).env("DOTNET_EnableWriteXorExecute", "0")).success();
    let tree = scratch.report("call-tree", &[]);
    assert!(samples(&tree, &[MAIN, "Shop.Program.Faults()"], &[]) >= 500, "{:?}", tree.stacks());
}

#[test]
fn managed_code_is_named_in_another_container() {
    let Some((_, scratch)) = with_app() else { return };
    let unshare = ["-Urmpf", "--mount-proc", "--kill-child"];
    if finish(scratch.command("unshare").args(unshare).arg("true")).code != Some(0) {
        return eprintln!("skipped: this machine allows no user namespaces");
    }
    let script = "mkdir private && mount -t tmpfs none private && cp app.* private && \
                  exec dotnet private/app.dll 0 input";
    let mut container = Running::start(scratch.command("unshare").args(unshare).args(["sh", "-c", script]));
    container.output.expect("started");
    running::until("its frames are named", || {
        scratch.record(&["--event", "wall", "--pid", &container.pid().to_string(), "--duration", "200ms"]);
        samples(&scratch.report("call-tree", &[]), &[MAIN, "System.Console.ReadLine()"], &[]) >= 100
    });
    assert_eq!(container.wait(), Some(0));
}

#[test]
fn a_running_program_is_read_where_it_waits() {
    let Some((_, scratch)) = with_app() else { return };
    let mut app = Running::start(scratch.command("dotnet").args(["app.dll", "0", "input"]));
    app.output.expect("started");
    scratch.record(&["--event", "wall", "--pid", &app.pid().to_string(), "--duration", "2s"]);
    let tree = scratch.report("call-tree", &[]);
    assert!(samples(&tree, &[MAIN, "System.Console.ReadLine()"], &[]) >= 50, "{:?}", tree.stacks());
    app.send_line();
    assert_eq!(app.wait(), Some(0));
}

#[test]
fn a_self_contained_program_is_named() {
    let Some((dotnet, scratch)) = with_app() else { return };
    let own = fs::read_dir(dotnet.newest("shared/Microsoft.NETCore.App")).unwrap();
    for file in own.chain(fs::read_dir(dotnet.newest("host/fxr")).unwrap()).map(Result::unwrap) {
        fs::copy(file.path(), scratch.path(file.file_name())).unwrap();
    }
    // The SDK's launcher has room for the program's name, marked by a hash.
    let mut launcher = fs::read(dotnet.newest("sdk").join("AppHostTemplate/apphost")).unwrap();
    let room = launcher
        .windows(64)
        .position(|text| text.starts_with(b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2"))
        .unwrap();
    launcher[room..room + 8].copy_from_slice(b"app.dll\0");
    fs::write(scratch.path("launcher"), launcher).unwrap();
    scratch.tool("install", &["-m755", "launcher", "app"]);
    fs::remove_file(scratch.path("app.runtimeconfig.json")).unwrap();
    scratch.record(&["--", "./app", "300", "frameless"]);
    let tree = scratch.report("call-tree", &[]);
    assert_whole_and_named(&tree);
    assert!(samples(&tree, &["[.NET runtime]", MAIN], &CHAIN) >= 50, "{:?}", tree.stacks());
}
