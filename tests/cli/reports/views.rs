use super::*;

#[test]
fn every_view_tells_the_same_story() {
    let scratch = recorded_shop();
    let functions = scratch.report("functions", &[]);
    assert!((55.0..78.0).contains(&functions.share("lookup")), "{:#}", functions.0);

    for view in ["functions", "call-tree", "modules", "lines", "instructions", "processes"] {
        let own: u64 =
            scratch.report(view, &[]).rows().iter().map(|row| number(row, "exclusive_samples")).sum();
        assert_eq!(own, functions.samples(), "{view}");
    }

    let tree = scratch.report("call-tree", &[]);
    assert_eq!((tree.rows()[0]["function"].as_str(), number(&tree.rows()[0], "depth")), (Some("shop"), 0));
    let inverted = scratch.report("call-tree", &["--invert", "--root", "lookup"]);
    assert_eq!(inverted.rows()[1]["function"], "checkout");
    assert_eq!(scratch.report("hot-path", &[]).row("lookup")["on_path"], true);
    assert_eq!(scratch.report("hot-path", &["--function", "main"]).rows()[1]["function"], "load");
    assert_eq!(scratch.report("caller-callee", &["--function", "lookup"]).row("checkout")["role"], "caller");
    assert_eq!(scratch.report("modules", &[]).rows()[0]["module"], "libc.so.6");

    let instructions = scratch.report("instructions", &["--function", "load"]);
    assert!(instructions.rows()[0]["instruction"].as_str().is_some_and(|text| !text.is_empty()));
    let mine = scratch.report("functions", &["--just-my-code"]);
    assert_eq!(mine.rows()[0]["function"], "lookup");
    assert!(mine.rows().iter().all(|row| row["module"] != "libc.so.6"));
}

#[test]
fn csv_has_the_rows_of_json_and_text_fits_the_terminal() {
    let scratch = recorded_shop();
    for view in VIEWS {
        for width in [50, 80] {
            let mut command = scratch.vesper_command(&["report", "--view", view]);
            let text = finish(command.env("COLUMNS", width.to_string())).success().stdout;
            assert!(
                text.lines().all(|line| line.chars().count() <= width) && !text.contains('\x1b'),
                "{text}"
            );
        }
        if view != "summary" {
            report(&scratch, &["--view", view, "--format", "csv", "-o", "view.csv"]).success();
            let mut csv = csv::Reader::from_path(scratch.path("view.csv")).unwrap();
            let json = scratch.report(view, &[]);
            assert!(csv.headers().unwrap().iter().eq(json.rows()[0].as_object().unwrap().keys()), "{view}");
            assert_eq!(csv.records().count(), json.rows().len(), "{view}");
        }
    }
    assert_eq!(scratch.report("functions", &["--limit", "2"]).rows().len(), 2);
}

#[test]
fn filters_choose_threads_and_times() {
    let scratch = recorded_shop();
    let all = scratch.report("functions", &[]);
    let till = scratch.report("functions", &["--thread", "till"]);
    assert!(till.share("lookup") > 95.0 && till.find("load").is_none());

    let processes = scratch.report("processes", &[]);
    let (process, threads) = (&processes.rows()[0], processes.rows()[0]["threads"].as_array().unwrap());
    assert_eq!(
        scratch.report("functions", &["--process", &process["pid"].to_string()]).samples(),
        all.samples()
    );
    assert_eq!(number(&threads[1], "samples"), till.samples());

    let switch = format!("{}ns", threads[1]["start_ns"]);
    let (before, after) =
        (scratch.report("functions", &["--to", &switch]), scratch.report("functions", &["--from", &switch]));
    assert!(before.share("load") > 85.0 && after.share("lookup") > 85.0);
    assert_eq!(before.samples() + after.samples(), all.samples());
    assert_eq!(before.0["range"]["to_ns"], after.0["range"]["from_ns"]);
}
