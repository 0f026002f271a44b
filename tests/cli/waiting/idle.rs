use super::*;

#[test]
fn an_idle_pool_is_set_aside_whether_the_rest_works_or_waits() {
    let scratch = built("pool");
    for (function, wait) in [("work", None), ("nap", Some("sleep")), ("query", Some("socket"))] {
        let summary = summary(&scratch, &format!("--event wall ./pool {function}"));
        let total = summary["totals"]["samples"].as_u64().unwrap();
        assert_eq!(summary["own_code"][0]["function"], function, "{summary:#}");
        assert!(wait.is_none_or(|wait| waited(&summary["waits"], wait) >= 400), "{summary:#}");

        let aside = &summary["quality"]["set_aside"];
        assert!(aside["threads"] == 41 && waited(&aside["waits"], "condition") > 8_000, "{summary:#}");
        let each = aside["waits"].as_array().unwrap().iter().map(|it| it["samples"].as_u64().unwrap());
        assert_eq!(total + each.sum::<u64>(), scratch.report("functions", &[]).samples());
        assert_eq!(total, scratch.report("functions", &["--hide-idle"]).samples());
        assert!(summary["next"].as_str().unwrap().ends_with("--hide-idle"));

        let hot = scratch.vesper(&["report", "--view", "hot-path"]).success();
        assert!(hot.stdout.contains(function) && !hot.stdout.contains("  spare  "), "{}", hot.stdout);
        assert!(hot.stderr.contains("Set aside as idle, in 41 threads"), "{}", hot.stderr);
    }
    assert!(scratch.report("hot-path", &["--root", "spare"]).find("[waiting for a condition]").is_some());
}
