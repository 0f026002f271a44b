use super::*;

/// Stops its session, also when a test fails.
struct Session(Scratch);

impl Session {
    fn start(flags: &[&str]) -> Session {
        let session = Session(Scratch::new());
        session.0.compile("gcc", "reports/tally.c", "tally", &[]);
        session.run(&[&["start", "-o", "s.vsp"], flags].concat()).success();
        session
    }

    fn run(&self, arguments: &[&str]) -> Finished {
        let folder = self.0.path("");
        let name = format!("reports{}", folder.file_name().unwrap().to_str().unwrap().replace('.', "-"));
        finish(self.0.vesper_command(&[&["session"], arguments].concat()).env("VESPER_SESSION", name))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.run(&["stop"]);
    }
}

#[test]
fn the_summary_offers_the_command_that_looks_between_marks() {
    let session = Session::start(&["--method", "instrument"]);
    for id in ["1", "1", "2"] {
        session.run(&["launch", "--wait", "./tally"]).success();
        session.run(&["mark", id, "=lap\x1b"]).success();
    }
    session.run(&["stop"]).success();
    let scratch = &session.0;

    let summary = report(scratch, &[]).success().stdout;
    assert!(summary.starts_with("tally, in session reports") && !summary.contains("exit"), "{summary}");
    assert_has(&summary, r#"mark:1#1 "=lap\x1b" at"#);
    let command = summary.lines().find(|line| line.contains("--from")).unwrap();
    assert_has(&run_next_command(scratch, &format!("\nNext{command}")).stdout, "1,504 calls");

    let items = |flags: &[&str]| number(scratch.report("functions", flags).row("item"), "calls");
    assert_eq!(
        [items(&[]), items(&["--from", "mark:1", "--to", "mark:2"]), items(&["--to", "mark:1"])],
        [4500, 3000, 1500]
    );
    assert_has(&report(scratch, &["--from", "mark:3"]).stderr, "It has mark:1 (2 times");

    // The classic tool has no filter by marks, but it prints their times exactly enough to filter by.
    let classic =
        |flags: &[&str]| scratch.vesper(&[&["classic", "VSPerfReport", "s.vsp"], flags].concat()).success();
    let marks = classic(&["/PrintMarks"]).stdout;
    let time =
        marks.strip_prefix("Mark 1 at ").and_then(|rest| rest.split_once(" ms: =lap\\x1b\n")).unwrap().0;
    classic(&["/Summary:CallTree", &format!("/StartTime:{time}")]);
    let tree = fs::read_to_string(scratch.path("s_CallTreeSummary.csv")).unwrap();
    assert_eq!(tree.matches(r#""item","1,500""#).count(), 2, "{tree}");
}

#[test]
fn an_empty_profile_gives_its_reason_in_every_view_and_format() {
    for method in ["sample", "instrument"] {
        let session = Session::start(&["--method", method, "--paused"]);
        session.run(&["launch", "--wait", "./tally"]).success();
        session.run(&["stop"]).success();
        let notices = session.0.report("summary", &[]).0["quality"]["notices"].clone();
        let reason = notices.as_array().unwrap().iter().find(|notice| notice["kind"] == "warning").unwrap();
        for view in VIEWS.into_iter().chain(["marks"]) {
            for format in ["text", "json", "csv"] {
                let told = report(&session.0, &["--view", view, "--format", format]).success();
                assert_has(&(told.stdout + &told.stderr), reason["text"].as_str().unwrap());
            }
        }
    }
}
