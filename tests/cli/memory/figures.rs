use super::*;

#[test]
fn every_allocation_is_counted_with_what_became_of_it() {
    let scratch = with_known();
    let summary = record(&scratch, &["./known", "heap"]).stderr;
    let functions = scratch.report("functions", &[]);
    assert_eq!(own(&functions, "leaks"), [10, 1000, 1000]);
    assert_eq!(own(&functions, "churns"), [1000, 24_000, 0]);
    assert_eq!(own(&functions, "grows"), [5, 10_005, 4000]);
    assert_eq!(own(&functions, "every_kind"), [8, 127, 127]);
    let figure = |field: &'static str| {
        ["leaks", "churns", "peaks", "after_peak"].map(|name| numbers(functions.row(name), [field])[0])
    };
    assert_eq!(figure("exclusive_peak_bytes"), [1000, 0, 8 << 20, 0]);
    assert_eq!(figure("exclusive_short_lived"), [0, 1000, 1, 0]);
    assert_eq!(figure("exclusive_live_allocations"), [10, 0, 0, 1]);
    let mapped = ["exclusive_bytes", "exclusive_mapped_bytes", "exclusive_live_mapped_bytes"];
    assert_eq!(numbers(functions.row("maps"), mapped), [0, 30 * 4096, 21 * 4096]);
    assert_eq!(functions.row("main")["inclusive_bytes"], functions.0["totals"]["bytes"]);
    assert_eq!(functions.row("main")["estimated"], serde_json::json!([]));

    assert_says(&summary, "Peak 8.4 MB");
    assert_says(&summary, "Live at the end at end blocks after_peak 1.0 MB");
    assert!(summary.lines().count() <= 36, "{summary}");
    let sizes = scratch.report("summary", &[]).0["heap_sizes"].as_array().unwrap().clone();
    assert_eq!(sizes.iter().map(|size| numbers(size, ["highest_bytes"])).max(), Some([(8 << 20) + 1000]));
    assert_eq!(sizes.last().unwrap()["bytes"], functions.0["totals"]["live_bytes"]);

    let lifetimes = scratch.report("lifetimes", &[]);
    let small = lifetimes.rows().iter().find(|row| row["type"] == "17-32 B").unwrap();
    assert_eq!(numbers(small, ["instances", "short_lived", "live_instances"]), [1001, 1000, 1]);
    let by_size = scratch.report("allocations", &[]);
    assert_eq!(numbers(&by_size.rows()[0], ["depth", "max_size", "inclusive_allocations"]), [0, 1 << 20, 9]);
    assert_eq!(
        (&by_size.row("peaks")["on_path"], &by_size.row("leaks")["on_path"]),
        (&true.into(), &false.into())
    );
    let views = "summary functions call-tree hot-path caller-callee modules lines instructions processes allocations lifetimes";
    for (view, format) in views.split(' ').flat_map(|view| [(view, "text"), (view, "csv")]) {
        let shown = scratch
            .vesper(&["report", "--view", view, "--format", format, "--metric", "live_bytes"])
            .success();
        assert!(shown.stdout.lines().count() > 1, "{view}: {shown:?}");
    }
}

#[test]
fn blocks_are_followed_across_threads_forks_execs_and_a_kill() {
    let scratch = with_known();
    record(&scratch, &["./known", "threads"]);
    assert_eq!(own(&scratch.report("functions", &[]), "produces"), [20_000, 320_000, 64]);

    record(&scratch, &["sh", "-c", "./known fork; true"]);
    let functions = scratch.report("functions", &[]);
    assert_eq!(own(&functions, "before_fork"), [1, 700, 700]);
    assert_eq!(own(&functions, "in_child"), [1, 300, 300]);
    assert_eq!(own(&functions, "after_exec"), [1, 900, 900]);
    let processes = scratch.report("processes", &["--process", "known"]);
    let bytes = processes.rows().iter().map(|row| numbers(row, ["exclusive_bytes"])[0]);
    assert_eq!(Vec::from_iter(bytes), [700, 300, 900]);

    assert_eq!(scratch.vesper(&["record", "--method", "memory", "./known", "killed"]).code, Some(137));
    assert_eq!(own(&scratch.report("functions", &[]), "leaks"), [10, 1000, 1000]);
}

#[test]
fn stacks_are_whole_and_never_taken_from_an_earlier_one() {
    let scratch = Scratch::new();
    for flags in [&["-ldl"][..], &["-ldl", "-O0", "-fno-omit-frame-pointer"]] {
        scratch.compile("cc", "memory/known.c", "known", flags);
        record(&scratch, &["./known", "stacks"]);
        let tree = scratch.report("call-tree", &[]);
        assert_eq!(tree.0["quality"]["truncated_allocations"], 0);
        let (mut path, mut wandered) = (Vec::new(), 0);
        for row in tree.rows() {
            let [depth, count, bytes] = numbers(row, ["depth", "exclusive_allocations", "exclusive_bytes"]);
            path.truncate(depth as usize);
            path.push(row["function"].as_str().unwrap());
            match *path.last().unwrap() {
                "left" | "right" => {
                    let turns = path.iter().skip_while(|&&name| name != "wanders").skip(1);
                    assert_eq!(
                        bytes,
                        count * turns.fold(1, |size, &name| 2 * size + u64::from(name == "right"))
                    );
                    wandered += count;
                }
                "descends" if count > 0 => {
                    assert_eq!(path.iter().filter(|&&name| name == "descends").count(), 20_001)
                }
                "in_handler" => assert!(path.contains(&"raises") && path.contains(&"main"), "{path:?}"),
                _ => {}
            }
        }
        assert_eq!(wandered, 20_000);
        assert_eq!(own(&tree, "in_fiber"), [1, 2, 2]);
        assert_eq!(own(&tree, "in_handler"), [1, 10, 10]);
    }
}

#[test]
fn samples_are_unbiased_and_marked() {
    let scratch = with_known();
    for period in ["1024", "1026"] {
        let summary = record(&scratch, &["--period", period, "./known", "rhythm"]).stderr;
        assert_says(&summary, "~ marks an estimate");
        let functions = scratch.report("functions", &[]);
        // About 1,660 samples fall on `small`, so this is six standard deviations.
        let is_near = |figure: u64, truth: u64| figure.abs_diff(truth) < truth * 15 / 100;
        let (small, medium) = (own(&functions, "small"), own(&functions, "medium"));
        assert!(is_near(small[0], 100_000) && is_near(small[1], 1_600_000) && small[2] == 0, "{small:?}");
        assert_eq!(functions.row("small")["exclusive_short_lived"], small[0]);
        assert!(medium[0].abs_diff(100_000) < 1000 && medium[2] == medium[0] * 1008, "{medium:?}");
        assert_eq!(own(&functions, "large"), [100, 500_000, 500_000]);
        assert!(functions.row("small")["estimated"].as_array().unwrap().contains(&"inclusive_bytes".into()));
    }
}

#[test]
fn the_file_follows_call_paths_and_a_full_table_keeps_the_totals() {
    let scratch = with_known();
    let [few, many] = ["1", "1000"].map(|thousands| {
        record(&scratch, &["-o", "many.vsp", "./known", "many", thousands]);
        scratch.path("many.vsp").metadata().unwrap().len()
    });
    assert!(many < few + 4000, "{few} and {many}");
    assert_eq!(scratch.report("functions", &[]).0["totals"]["allocations"], 1_000_000);

    let totals =
        || numbers(&scratch.report("modules", &[]).0["totals"], ["allocations", "bytes", "live_bytes"]);
    record(&scratch, &["./known", "stacks"]);
    let whole = totals();
    assert_says(&record(&scratch, &["--tree-limit", "1", "./known", "stacks"]).stderr, "did not all fit");
    assert_eq!(totals(), whole);
}
