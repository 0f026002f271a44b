use super::requests;
use crate::instrumenting::probed::{figure, printed, record};

#[test]
fn they_agree_with_the_programs_own_clock() {
    let scratch = requests();
    for timing in ["exact", "adaptive"] {
        let run = record(&scratch, &["--timing", timing], &["./requests", "pace"]).success();
        let functions = scratch.report("functions", &[]);
        // The program's clock also sees the probes, and any wait for a core that falls in them.
        for (name, least) in [("p50", 0.85), ("p99", 0.0)] {
            let ratio =
                figure(&functions, "pace", &format!("elapsed_{name}_ns")) as f64 / printed(&run)[name] as f64;
            assert!((least..1.05).contains(&ratio), "{name}: {ratio}");
        }
        let of = |name| figure(&functions, "pace", &format!("elapsed_{name}_ns"));
        assert!(of("p99") > 11 * of("min") && of("p99") <= of("max"));
        assert_eq!(
            figure(&functions, "main", "elapsed_p99_ns"),
            figure(&functions, "main", "elapsed_max_ns")
        );
        // So none of its calls is missing, whether the assembly or the slow path has closed it.
        assert!(timing != "exact" || !functions.row("pace")["estimated"].to_string().contains("p50"));
    }
}

#[test]
fn they_are_null_where_they_would_be_of_other_calls() {
    let scratch = requests();
    record(&scratch, &[], &["./requests", "5000"]).success();
    let functions = scratch.report("functions", &[]);
    assert!(
        figure(&functions, "compare", "untimed_calls") > 0
            && functions.row("compare")["elapsed_p50_ns"].is_null()
    );
    assert!(functions.row("main")["estimated"].to_string().contains("elapsed_p50_ns"));
    assert!(scratch.report("functions", &["--to", "100ms"]).row("main")["elapsed_p50_ns"].is_null());

    record(&scratch, &["--timing", "exact"], &["./requests", "sprawl"]).success();
    assert!(scratch.report("functions", &[]).row("right")["elapsed_p50_ns"].is_u64());
    let tree = scratch.report("call-tree", &["--limit", "20"]);
    assert!(tree.row("right")["elapsed_p50_ns"].is_null() && tree.row("flush")["elapsed_p50_ns"].is_u64());
}
