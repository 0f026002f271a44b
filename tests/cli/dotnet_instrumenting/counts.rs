use super::{CHECK, PRICE, TAX, shop};
use crate::instrumenting::probed::{assert_calls, assert_paths, notices, paths_to, record, record_unchanged};
use crate::support::{Dotnet, Scratch};

#[test]
fn every_call_is_counted_on_its_path_under_each_timing() {
    let Some(dotnet) = Dotnet::find() else { return };
    let scratch = Scratch::new();
    dotnet.compile(&scratch, "counts", &["probed_dotnet/counts.cs"], &[]);
    for timing in ["adaptive", "exact", "counts"] {
        let run = record_unchanged(&scratch, &["--timing", timing], &["dotnet", "counts.dll"]);
        let own_counts = run.stdout.lines().filter_map(|line| line.rsplit_once(' '));
        let own_counts: Vec<(&str, u64)> =
            own_counts.map(|(name, calls)| (name, calls.parse().unwrap())).collect();
        assert_eq!((run.code, own_counts.len()), (Some(3), 12));
        assert_calls(&scratch, &own_counts);
        assert_calls(&scratch, &[("P.Small(int)", 0), ("System.Convert.ToString(int, int)", 1000)]);

        let handled = paths_to(&scratch, "P.Handled()");
        let handled: Vec<_> = handled.iter().map(|(path, calls)| (path.as_str(), *calls)).collect();
        let rethrown = "P.Main(string[]) P.Exceptions() P.Rethrower(int) P.Rethrower(int) P.Handled()";
        assert_eq!(
            handled,
            [("P.Main(string[]) P.Exceptions() P.Handled()", 480), (rethrown, 80)],
            "{timing}"
        );
        assert_eq!(paths_to(&scratch, "P.Countdown(int)").into_values().collect::<Vec<_>>(), [1000; 21]);
        assert_eq!(paths_to(&scratch, "P.Even(int)").into_values().collect::<Vec<_>>(), [1000; 11]);
        assert!(!notices(&scratch).contains("warning"), "{}", notices(&scratch));
    }
}

#[test]
fn an_assembly_may_be_unloaded_and_come_from_memory_and_make_tail_calls() {
    let Some((_, scratch)) = shop() else { return };
    record_unchanged(&scratch, &[], &["dotnet", "shop.dll", "plugins", "tails"]).success();
    assert_calls(
        &scratch,
        &[("Plugin.Run()", 5), ("Plugin.Fib(int)", 5 * 177), ("Made.Down(int)", 1_000_001)],
    );
    assert_eq!(paths_to(&scratch, "Made.Down(int)").len(), 1);
}

#[test]
fn counts_outlast_any_end() {
    let Some((_, scratch)) = shop() else { return };
    for (end, code) in [("exit", 4), ("throw", 134), ("kill", 137)] {
        assert_eq!(record(&scratch, &[], &["dotnet", "shop.dll", "check", end]).code, Some(code));
        let path = format!("Shop.Orders.Main(string[]) Shop.Orders.Do(string) {CHECK} {PRICE}");
        assert_eq!(paths_to(&scratch, PRICE), [(path, 1000)].into());
    }
}

#[test]
fn the_selection_chooses_methods_and_assemblies() {
    let Some((_, scratch)) = shop() else { return };
    let run = |options: &[&str]| record(&scratch, options, &["dotnet", "shop.dll", "check"]);
    run(&["--include-small", "--exclude", "Shop.Orders::Price"]).success();
    assert_calls(&scratch, &[(CHECK, 1), (PRICE, 0), (TAX, 1000)]);
    run(&["--include", "Tax"]).success();
    assert_paths(&scratch, &[(TAX, 1000)]);
    run(&["--module", "System.Console", "--include", "System.ConsolePal.OpenStandardOutput"]).success();
    assert_calls(&scratch, &[("System.ConsolePal.OpenStandardOutput()", 1), (CHECK, 0)]);

    for (options, hint) in
        [(["--include", "Shop.Orders.Chek"], "Shop.Orders.Check"), (["--module", "shob"], "shop.dll")]
    {
        let refused = run(&options);
        assert!(refused.code == Some(125) && refused.stderr.contains(hint), "{refused:?}");
    }
}

#[test]
fn a_frameworks_method_is_counted_through_a_base_class_and_an_interface_too() {
    let Some((_, scratch)) = shop() else { return };
    record(&scratch, &[], &["dotnet", "shop.dll", "everyday"]).success();
    assert_calls(
        &scratch,
        &[
            ("System.IO.StringReader.ReadLine()", 14),
            ("System.Collections.Generic.HashSet<T>.Contains(T)", 14),
            ("System.Collections.Generic.List<T>.Sort()", 7),
            ("System.IO.File.ReadAllText(string)", 7),
        ],
    );
}

#[test]
fn an_assembly_is_the_users_whatever_its_name() {
    let Some((_, scratch)) = shop() else { return };
    for ending in ["dll", "runtimeconfig.json"] {
        scratch.tool("mv", &[&format!("shop.{ending}"), &format!("System.Shop.{ending}")]);
    }
    record(&scratch, &[], &["dotnet", "System.Shop.dll", "check"]).success();
    assert_calls(&scratch, &[(PRICE, 1000)]);
    let mine = scratch.report("functions", &["--just-my-code"]);
    assert!(mine.find(PRICE).is_some() && mine.find("System.Console.WriteLine(string)").is_none());
}
