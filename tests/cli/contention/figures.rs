use super::*;

#[test]
fn each_kind_of_lock_has_its_name_its_waiter_and_its_holder() {
    let scratch = with_known();
    let run = record(&scratch, &["./known"]);
    let resources = scratch.report("resources", &[]);
    let locks = [
        ("orders", "orders", "mutex"),
        ("robust", "robust", "mutex"),
        ("account", "mutex in waits_account", "mutex"),
        ("prices", "prices", "rwlock"),
        ("slots", "slots", "semaphore"),
        ("plain", "plain", "mutex"),
    ];
    for (scene, name, kind) in locks {
        assert_waited(&resources, [name, kind, &format!("waits_{scene}")], &run, scene);
        let rows = resource(&resources, name);
        assert_eq!(charged(&rows, "exclusive_caused_ns"), [format!("holds_{scene}")]);
        assert_lasted(numbers(rows[0], ["inclusive_caused_ns"])[0], &run, scene);
    }
    assert_idled(&resources, "ready", &run, "ready");
    assert!(resources.rows().iter().all(|row| row["resource"] != "stock" && row["resource"] != "quiet"));
    assert_eq!(numbers(&resources.0["totals"], ["contentions", "idle_waits"]), [6, 8]);
    assert_says(&run.stderr, "in 6 waits for 6 locks");
    assert_says(&run.stderr, "every wait counted, all stacks whole");
    assert_says(&scratch.vesper(&["report", "--view", "resources"]).success().stdout, "Not contention");

    record(&scratch, &["./known", "many"]);
    assert_eq!(scratch.report("functions", &[]).row("gives_up")["exclusive_contentions"], 8000);
    let diff = scratch.vesper(&[
        "diff",
        "--view",
        "resources",
        "--metric",
        "inclusive_contentions",
        "--format",
        "csv",
    ]);
    assert!(diff.success().stdout.lines().any(|line| line.contains("orders") && line.contains("7999")));
    let folded = scratch.vesper(&[
        "export",
        "known-2.vsp",
        "--format",
        "folded",
        "--metric",
        "contentions",
        "-o",
        "out",
    ]);
    folded.success();
    assert_says(&std::fs::read_to_string(scratch.path("out")).unwrap(), "gives_up 8000");
}

#[test]
fn a_deadlock_that_is_killed_shows_who_had_each_lock() {
    let scratch = with_known();
    let run = scratch.vesper(&["record", "--method", "contention", "./known", "deadlock"]);
    assert_eq!(run.code, Some(137));
    let summary = scratch.report("summary", &[]).0;
    let [first, second] = &summary["stuck"].as_array().unwrap()[..] else { panic!("{summary:#}") };
    let names = |wait: &Value| {
        ["thread", "resource", "function"].map(|field| wait[field].as_str().unwrap().to_owned())
    };
    assert_eq!(
        [names(first), names(second)],
        [["restocker", "orders", "restocks"], ["seller", "stock", "sells"]]
    );
    assert_eq!([&first["holder_tid"], &second["holder_tid"]], [&second["tid"], &first["tid"]]);
    let [contentions, blocked] = numbers(&summary["totals"], ["contentions", "blocked_ns"]);
    assert!(
        contentions == 2
            && (490_000_000..2 * summary["run"]["duration_ns"].as_u64().unwrap()).contains(&blocked)
    );
    assert_says(&run.stderr, "still waiting for orders");
}

#[test]
fn a_cancelled_wait_ends_and_a_fork_has_only_its_own_waits() {
    let scratch = with_known();
    record(&scratch, &["./known", "cancel"]);
    let summary = scratch.report("summary", &[]).0;
    assert_eq!(summary["stuck"], serde_json::json!([]));
    assert!(numbers(&summary["totals"], ["blocked_ns"])[0] > 119_000_000);

    let run = record(&scratch, &["./known", "fork"]);
    let processes = scratch.report("processes", &[]);
    let fields = ["exclusive_contentions", "exclusive_blocked_ns", "exclusive_caused_ns"];
    let [parent, child] = [0, 1].map(|index| numbers(&processes.rows()[index], fields));
    assert_eq!([parent[0], child[0]], [1, 1]);
    child[1..].iter().for_each(|&ns| assert_lasted(ns, &run, "orders"));
}

#[test]
fn a_thread_that_is_left_on_a_semaphore_is_set_aside_unless_the_program_is_killed() {
    let scratch = with_known();
    let run = record(&scratch, &["./known", "leaves"]);
    assert_says(&run.stderr, "Set aside as idle, in 1 thread");
    let summary = scratch.report("summary", &[]).0;
    assert_eq!(
        (&summary["locks"][0]["resource"], &summary["stuck"]),
        (&"orders".into(), &serde_json::json!([]))
    );
    let [blocked, aside] =
        [&summary["totals"], &summary["quality"]["set_aside"]].map(|it| numbers(it, ["blocked_ns"])[0]);
    assert_lasted(blocked, &run, "orders");
    assert!(aside > 119_000_000);
    assert_eq!(scratch.report("resources", &[]).0["totals"]["blocked_ns"], blocked + aside);
    assert_eq!(scratch.report("resources", &["--hide-idle"]).0["totals"]["blocked_ns"], blocked);

    let holder = summary["holders"][0]["function"].as_str().unwrap();
    let main_thread = scratch.report("processes", &[]).rows()[0]["pid"].to_string();
    let text = scratch.vesper(&["report", "--thread", &main_thread]).success().stdout;
    assert!(text.lines().any(|line| line.contains(holder) && line.contains(" 100%")), "{text}");

    let killed = scratch.vesper(&["record", "--method", "contention", "./known", "hangs"]);
    assert_says(&killed.stderr, "still waiting for slots");
}

#[test]
fn no_contention_is_not_claimed_where_a_condition_could_hide_it() {
    assert_says(&record(&with_known(), &["./known", "condition"]).stderr, "No wait for a lock was seen, but");
}

#[test]
fn a_wait_keeps_its_place_in_time_when_vesper_is_starved() {
    let scratch = with_known();
    let run = record(&scratch, &["-o", "starved.vsp", "./known", "starves"]);
    let profile = vesper_profile::open(&scratch.path("starved.vsp")).unwrap().profile;
    let blocked_before = |ns: u64| -> u64 {
        let slices = profile.slices.iter().filter(|slice| slice.start_ns < ns);
        slices.flat_map(|slice| &slice.columns[vesper_profile::LockMetric::Blocked as usize].values).sum()
    };
    // Only one thread is ever blocked.
    for end_ns in profile.slices.iter().map(|slice| slice.end_ns()) {
        assert!(blocked_before(end_ns) <= end_ns, "{} ns in {end_ns}", blocked_before(end_ns));
    }
    assert!(blocked_before(u64::MAX) > 450_000_000);
    assert_lasted(blocked_before(u64::MAX), &run, "orders");
}
