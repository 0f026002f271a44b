use vesper_profile::{Notice, Quality, Timing};

use super::*;
use crate::{Bound, CallFigure, Caveat, Error, Share, Source};

fn names(shares: &[Share]) -> Vec<(String, usize)> {
    shares.iter().map(|share| (share.name.to_owned(), share.count)).collect()
}

#[test]
fn the_summary_is_about_the_copy_that_was_on() {
    let idle = Sketch::launch("/src/app").spend(900, 800, 0).join("/src/app").spend(900, 800, 0);
    let profile = idle
        .join("/src/app")
        .samples("main@1", 200)
        .spend(5_000, 900, 900)
        .in_session("s")
        .switched()
        .finish();
    whole(&profile, |selection| {
        let summary = selection.summary(None, None).unwrap();
        assert_eq!(summary.process.unwrap().pid, 102);
        assert_eq!(
            [names(&summary.programs), names(&summary.unrecorded)],
            [1, 2].map(|n| vec![("app".into(), n)])
        );
        // Unswitched, this run would be mostly waiting, mostly in the kernel, and short of samples.
        assert_eq!(summary.caveats, []);
    });
}

#[test]
fn every_root_of_a_session_is_meant_and_has_its_own_launcher() {
    let service = Sketch::launch("/usr/bin/nginx").samples("nginx!main", 2);
    let build = service.join("/usr/bin/cargo run").spawn(1, "/usr/bin/rustc").samples("x", 500);
    whole(&build.spawn(1, "/src/app").samples("main@1", 300).in_session("s").finish(), |selection| {
        let summary = selection.summary(None, None).unwrap();
        assert_eq!(names(&summary.programs), [("app".into(), 1), ("nginx".into(), 1)]);
        assert_eq!(summary.launcher.as_deref(), Some("cargo run"));
    });
}

#[test]
fn a_call_that_was_open_when_recording_began_is_in_no_figure_per_call() {
    let sketch = Sketch::launch("/src/app").instrumented(Timing::Exact, &[]).switched();
    let profile = sketch.calls("main", 0, 70).calls("main;wait", 2, 9_000).lasting(40, 60).finish();
    whole(&profile, |selection| {
        let rows = selection.all_functions();
        let per_call = |row: &Row| {
            [CallFigure::Min, CallFigure::Mean, CallFigure::Max].map(|of| row.figures.calls.get(of))
        };
        assert_eq!([per_call(&rows[0]), per_call(&rows[1])], [[40, 60, 60].map(Some), [None; 3]]);
        assert!(Source::Calls(CallFigure::Mean).doubt(&rows[0].figures, selection.probed).is_some());
    });
    let part = Filter { from: Some(Bound::Time(0)), ..Filter::default() };
    assert_eq!(
        Analysis::new(&profile).select(&part, Some("elapsed_max_ns")).err(),
        Some(Error::ExtremesOfPart)
    );
}

#[test]
fn a_name_in_an_empty_profile_gets_the_reason_for_that() {
    let mut sketch = Sketch::launch("/src/app").in_session("s").without_processes();
    sketch.update.quality =
        Some(Quality { notices: vec![Notice::warning("It was off.")], ..Quality::default() });
    let (profile, expected) = (sketch.finish(), Error::EmptyProfile { reasons: vec!["It was off.".into()] });
    whole(&profile, |selection| {
        assert_eq!(selection.caveats(None), [Caveat::NothingRecorded]);
        assert_eq!(selection.functions(spec("main").as_ref()).err().as_ref(), Some(&expected));
    });
    let filter = Filter { processes: vec!["app".into()], ..Filter::default() };
    assert_eq!(Analysis::new(&profile).select(&filter, None).err(), Some(expected));
}
