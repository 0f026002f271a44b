//! .NET's objects.

use std::sync::OnceLock;

use super::*;
use crate::support::Dotnet;
use crate::support::running::Running;

const DEATHS: [&str; 6] =
    ["instances", "gen0_instances", "gen1_instances", "gen2_instances", "large_instances", "live_instances"];

/// Puts `objects.dll` there, which is compiled only once.
pub fn with_objects(scratch: &Scratch) -> Option<Dotnet> {
    const FILES: [&str; 3] = ["objects.dll", "objects.pdb", "objects.runtimeconfig.json"];
    static BUILT: OnceLock<[Vec<u8>; 3]> = OnceLock::new();
    let dotnet = Dotnet::find()?;
    let built = BUILT.get_or_init(|| {
        let api = Scratch::source("../../sdk/dotnet/DataCollection.cs");
        dotnet.compile(scratch, "objects", &["memory/objects.cs", &api], &[]);
        FILES.map(|file| std::fs::read(scratch.path(file)).unwrap())
    });
    FILES.iter().zip(built).for_each(|(file, bytes)| std::fs::write(scratch.path(file), bytes).unwrap());
    Some(dotnet)
}

#[track_caller]
fn of_type<const N: usize>(lifetimes: &Report, name: &str, fields: [&str; N]) -> [u64; N] {
    let row = lifetimes.rows().iter().find(|row| row["type"] == name);
    numbers(row.unwrap_or_else(|| panic!("no {name} in {:#}", lifetimes.0)), fields)
}

/// The allocations of `Make`, by their whole paths.
fn paths_to_make(scratch: &Scratch) -> Vec<(String, u64)> {
    let (tree, mut path, mut found) = (scratch.report("call-tree", &[]), Vec::new(), Vec::new());
    for row in tree.rows() {
        path.truncate(row["depth"].as_u64().unwrap() as usize);
        path.push(row["function"].as_str().unwrap());
        if row["function"] == "Shop.Objects.Make()" {
            found.push((
                path.join(" ").replace("Shop.Objects.", ""),
                numbers(row, ["exclusive_allocations"])[0],
            ));
        }
    }
    found
}

#[test]
fn each_object_has_its_type_and_its_whole_stack_even_in_a_killed_program() {
    let scratch = Scratch::new();
    let Some(_) = with_objects(&scratch) else { return };
    let jobs = ["dotnet", "objects.dll", "3000000", "names", "off", "5", "kill"];
    assert_eq!(
        scratch.vesper(&[&["record", "--method", "memory", "--"], &jobs[..]].concat()).code,
        Some(137)
    );
    let types = scratch.report("lifetimes", &[]);
    assert_eq!(of_type(&types, "Shop.Order", ["instances", "bytes"]), [3_000_000, 72_000_000]);
    for name in [
        "Shop.Cache<int>.Entry<string>",
        "System.Collections.Generic.Dictionary<string, System.Collections.Generic.List<Shop.Order>>",
        "Shop.Order[][,]",
        "(int, Shop.Large?)",
        "Shop.Compiled",
        "Shop.Rescued",
    ] {
        assert_eq!(of_type(&types, name, ["instances"]), [1]);
    }
    assert!(
        types.rows().iter().all(|row| row["type"].is_string() && row["min_size"].is_null()),
        "{:#}",
        types.0
    );
    let [(path, 3_000_000)] = &paths_to_make(&scratch)[..] else { panic!("{:?}", paths_to_make(&scratch)) };
    assert!(path.ends_with("Main(string[]) Orders(int) Outer() Inner() Make()"), "{path}");
    let functions = scratch.report("functions", &[]);
    assert!(functions.find("[truncated]").is_none(), "{:#}", functions.0);
    assert_eq!(own(&functions, "Shop.Objects.Boxes()")[..2], [500, 12_000]);
    assert_eq!(own(&functions, "lambda_method1")[..2], [1, 24]);
}

#[test]
fn objects_die_in_their_generations_under_either_collector() {
    let scratch = Scratch::new();
    let Some(_) = with_objects(&scratch) else { return };
    for collector in ["DOTNET_gcServer=0", "DOTNET_gcServer=1"] {
        let settings = ["env", collector, "DOTNET_GCDynamicAdaptationMode=0", "DOTNET_GCgen0size=1000000"];
        record(&scratch, &[&settings[..], &["dotnet", "objects.dll", "threads", "lives"]].concat());
        let types = scratch.report("lifetimes", &[]);
        assert_eq!(of_type(&types, "Shop.Young", DEATHS), [1000, 1000, 0, 0, 0, 0]);
        assert_eq!(of_type(&types, "Shop.Middle", DEATHS), [200, 0, 200, 0, 0, 0]);
        assert_eq!(of_type(&types, "Shop.Old", DEATHS), [300, 0, 0, 300, 0, 0]);
        assert_eq!(of_type(&types, "Shop.Kept", DEATHS), [400, 0, 0, 0, 0, 400]);
        assert_eq!(of_type(&types, "Shop.Large[]", DEATHS), [5, 0, 0, 0, 2, 3]);
        assert_eq!(of_type(&types, "Shop.Large[]", ["bytes"]), [5 * (24 + 8 * 20_000)]);
        assert_eq!(of_type(&types, "Shop.Pinned[]", DEATHS), [7, 0, 0, 0, 1, 6]);
        assert_eq!(of_type(&types, "Shop.Order", ["instances", "live_instances"]), [2_000_000, 0]);
        assert_eq!(paths_to_make(&scratch).len(), 1, "{:?}", paths_to_make(&scratch));
        for row in types.rows().iter().filter(|row| row["min_size"].is_null()) {
            let [all, parts @ ..] = numbers(row, DEATHS);
            assert_eq!(all, parts.iter().sum::<u64>(), "{row}");
        }
        let tree = scratch.report("allocations", &["--to", "mark:1", "--metric", "held_bytes"]);
        let old = numbers(tree.row("Shop.Old"), ["inclusive_held_bytes", "inclusive_live_bytes"]);
        assert_eq!(old, [300 * 24, 0]);
    }
}

#[test]
fn samples_estimate_the_count_by_our_draw_and_by_that_of_dotnet() {
    let scratch = Scratch::new();
    let Some(_) = with_objects(&scratch) else { return };
    // Each takes over 2,000 samples, so a tenth is more than four standard deviations.
    for (period, count) in [("10000", 1_000_000u64), ("524288", 20_000_000)] {
        record(&scratch, &["--period", period, "dotnet", "objects.dll", &count.to_string(), "lives"]);
        let types = scratch.report("lifetimes", &[]);
        let [all, young, live] =
            of_type(&types, "Shop.Order", ["instances", "gen0_instances", "live_instances"]);
        assert!(
            all.abs_diff(count) < count / 10 && young > all / 10 * 9 && live == 0,
            "{all} {young} {live}"
        );
        assert_says(&scratch.vesper(&["report", "--view", "lifetimes"]).success().stdout, "~");
    }
}

#[test]
fn a_program_that_was_started_first_joins_each_session() {
    let scratch = Scratch::new();
    let Some(_) = with_objects(&scratch) else { return };
    let script = r#"eval "$(./.vesper env --memory)" && exec dotnet objects.dll"#;
    let mut service = Running::start(scratch.command("sh").args(["-c", script]));
    service.output.expect("ready");
    let mut work = |job: &str| {
        service.send(job);
        service.output.expect("done");
    };
    for count in [1000, 20] {
        work("7");
        scratch.vesper(&["session", "start", "--method", "memory"]).success();
        work(&count.to_string());
        work("lives");
        scratch.vesper(&["session", "stop"]).success();
        let types = scratch.report("lifetimes", &[]);
        assert_eq!(of_type(&types, "Shop.Order", ["instances", "live_instances"]), [count, 0]);
        assert_eq!(of_type(&types, "Shop.Old", DEATHS), [300, 0, 0, 300, 0, 0]);
        assert_eq!(paths_to_make(&scratch)[0].1, count);
    }
    assert_eq!(service.wait(), Some(0));
}

#[test]
fn a_runtime_that_loads_no_profiler_is_explained() {
    let scratch = Scratch::new();
    let Some(_) = with_objects(&scratch) else { return };
    let said = record(&scratch, &["env", "DOTNET_EnableDiagnostics=0", "dotnet", "objects.dll", "1"]);
    assert_says(&(said.stdout + &said.stderr), "DOTNET_EnableDiagnostics=0 forbids");
}
