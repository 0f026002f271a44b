use super::*;
use crate::support::finish;

#[test]
fn without_a_thread_or_a_descriptor_the_program_is_not_run() {
    let scratch = Scratch::new();
    // No thread can have such a stack. A limit on processes would count those of the other tests.
    for (setup, phrase) in
        [("export RUST_MIN_STACK=200000000000000", "ulimit -u"), ("ulimit -n 6", "ulimit -n")]
    {
        let outcome = finish(&mut after(&scratch, setup, "record -o run.vsp echo ran"));
        assert_fails(&outcome, 125, phrase);
        assert!(outcome.stdout.is_empty() && !scratch.path("run.vsp").exists(), "{outcome:?}");
    }
}

#[test]
fn with_few_descriptors_a_profile_is_whole_or_says_why_not() {
    let scratch = with_victim();
    let outcomes = (16..40).step_by(3).chain([256]).filter_map(|limit| {
        let (setup, words) = (format!("ulimit -n {limit}"), "record --method memory -o run.vsp ./victim 1 1");
        (finish(&mut after(&scratch, &setup, words)).code == OWN_STATUS).then_some(())?;
        let functions = scratch.report("functions", &["run.vsp"]);
        let is_told = functions.0["quality"]["notices"].to_string().contains("ran short of open files");
        assert!(is_told || functions.find("phase_0").is_some(), "{limit}: {:#}", functions.0);
        Some(is_told)
    });
    let outcomes = Vec::from_iter(outcomes);
    assert!(outcomes[0] && !outcomes[outcomes.len() - 1], "{outcomes:?}");
}

#[test]
fn a_session_that_has_used_up_its_descriptors_still_answers() {
    let scratch = with_victim();
    for limit in 28..36 {
        let session = |words: &str| {
            finish(&mut after(&scratch, &format!("ulimit -n {limit}"), &format!("session {words}")))
        };
        session("start -o run.vsp").success();
        let launched = session("launch --wait ./victim 1 1");
        assert!(launched.code == OWN_STATUS || launched.stdout.is_empty(), "{launched:?}");
        session("stop").success();
    }
}

#[test]
fn many_processes_do_not_use_up_the_monitors_addresses() {
    let scratch = with_victim();
    let script = "exec 3<&0; for n in $(seq 24); do ./victim 1 0 <&3 & done; wait";
    for (options, function, field) in
        [("instrument --program victim", "main", "calls"), ("memory", "phase_0", "inclusive_allocations")]
    {
        let words = format!("record --method {options} sh -c '{script}'");
        let mut vesper = Running::start(&mut after(&scratch, "ulimit -v 2000000", &words));
        (0..24).for_each(|_| _ = vesper.output.expect("ready"));
        (0..24).for_each(|_| vesper.send_line());
        assert_eq!(vesper.wait(), Some(0), "{}", vesper.errors.rest());
        assert_eq!(scratch.report("functions", &[]).row(function)[field], 24);
    }
}
