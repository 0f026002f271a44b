use super::*;
use crate::support::{Dotnet, finish, have};

const JEMALLOC: &str = "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2";

#[test]
fn every_call_has_the_outcome_that_it_has_without_hooks() {
    if !have(&[JEMALLOC]) {
        return;
    }
    let scratch = Scratch::new();
    for flags in [&[][..], &[JEMALLOC]] {
        scratch.compile("cc", "contention/outcomes.c", "outcomes", flags);
        let plain = finish(&mut scratch.command("./outcomes")).success().stdout;
        let recorded = record(&scratch, &["./outcomes"]);
        assert!(plain.lines().count() > 2000);
        assert_eq!(plain.lines().zip(recorded.stdout.lines()).find(|(plain, hooked)| plain != hooked), None);
        assert_eq!(plain.len(), recorded.stdout.len());
        assert_says(&recorded.stderr, "every wait counted,");
    }
}

#[test]
fn programs_that_cannot_be_hooked_run_as_before_and_are_named() {
    let scratch = Scratch::new();
    for (flag, reason) in [("-static", "linked statically"), ("-fsanitize=address", "it has a sanitizer")] {
        scratch.compile("cc", "contention/known.c", "known", &[flag]);
        let recorded = record(&scratch, &["./known"]);
        assert_eq!(recorded.stdout.lines().count(), 7);
        assert_says(&recorded.stderr, reason);
        assert!(!recorded.stderr.contains("No thread waited"));
    }
    assert_says(&record(&scratch, &["true"]).stderr, "No thread waited for a lock");
}

#[test]
fn the_standard_locks_of_cpp_count_for_their_callers() {
    if !have(&["g++"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.compile("g++", "contention/standard.cpp", "standard", &["-std=c++20"]);
    let run = record(&scratch, &["./standard"]);
    let resources = scratch.report("resources", &[]);
    assert_waited(&resources, ["shop::orders", "mutex", "waits_orders"], &run, "orders");
    assert_waited(&resources, ["shop::prices", "rwlock", "waits_prices"], &run, "prices");
    assert_waited(&resources, ["shop::slots", "semaphore", "waits_slots"], &run, "slots");
    assert_eq!(charged(&resource(&resources, "shop::orders"), "exclusive_caused_ns"), ["holds_orders"]);
    assert_idled(&resources, "shop::ready", &run, "ready");
}

#[test]
fn rusts_locks_are_told_from_its_other_futexes() {
    if !have(&["rustc", "strip"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.tool("rustc", &["-O", "-g", "--edition=2021", &Scratch::source("contention/shop.rs")]);
    // Cargo leaves a release build with symbols and no lines.
    for strip in [None, Some("--strip-debug")] {
        strip.into_iter().for_each(|flag| _ = scratch.tool("strip", &[flag, "shop"]));
        let run = record(&scratch, &["./shop"]);
        let resources = scratch.report("resources", &[]);
        assert_waited(&resources, ["shop::ORDERS", "mutex", "shop::waits_orders"], &run, "orders");
        assert_waited(&resources, ["shop::PRICES", "rwlock", "shop::waits_prices"], &run, "prices");
        assert_eq!(
            charged(&resource(&resources, "shop::ORDERS"), "exclusive_caused_ns"),
            ["shop::holds_orders"]
        );
        assert_idled(&resources, "shop::READY", &run, "ready");
        assert_eq!(resources.0["totals"]["contentions"], 2);
    }
    scratch.tool("strip", &["shop"]);
    assert_says(&record(&scratch, &["./shop"]).stderr, "Record a build that is not stripped");
}

/// Records `locks.cs`, and holds the wait of each of these methods against the program's own clock.
fn dotnet_waits(arguments: &[&str], methods: [&str; 2]) -> Option<(Finished, Report)> {
    let dotnet = Dotnet::find()?;
    let scratch = Scratch::new();
    dotnet.compile(&scratch, "locks", &["contention/locks.cs"], &[]);
    let host = dotnet.root.join("dotnet");
    let run = record(&scratch, &[&[host.to_str().unwrap(), "locks.dll"], arguments].concat());
    let resources = scratch.report("resources", &[]);
    for method in methods {
        assert_waited(
            &resources,
            [&format!("lock in {method}"), "lock", &format!("{method}()")],
            &run,
            method,
        );
    }
    Some((run, resources))
}

#[test]
fn dotnets_locks_agree_with_its_own_count() {
    let Some((run, resources)) = dotnet_waits(&[], ["Shop.Sell", "Shop.Restock"]) else { return };
    assert_eq!(resources.0["totals"]["contentions"], own_figure(&run, "contentions"));
    assert_eq!(resources.0["quality"]["truncated_contentions"], 0);
}

#[test]
fn a_dotnet_wait_ends_when_it_is_interrupted_or_runs_out_of_time() {
    let Some((run, _)) = dotnet_waits(&["give up"], ["Shop.Sell", "Shop.TryStock"]) else { return };
    assert!(!run.stderr.contains("still waiting"), "{}", run.stderr);
}
