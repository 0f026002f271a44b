//! What a traced program must not notice.

use super::*;

#[test]
fn a_full_queue_of_signals_does_not_end_a_thread_with_a_deep_stack() {
    assert_eq!(built("traced", &[]).record(&["./traced", "full"]).stdout, "1 done\n");
}

#[test]
fn a_sigio_that_the_program_has_asked_for_still_ends_it() {
    assert_eq!(built("traced", &[]).vesper(&["record", "./traced", "sigio"]).code, Some(128 + 29));
}

#[test]
fn ignored_signals_put_off_no_time_out_and_cut_no_receive_short() {
    let scratch = built("traced", &[]);
    for options in [["--sampler", "timer"], ["--event", "syscalls"]] {
        let output = |case| scratch.record(&[&options[..], &["./traced", case]].concat()).stdout;
        assert_eq!(output("timeouts"), "1 1 1 done\n", "{options:?}");
        // Datagrams must stay apart.
        assert_eq!(output("receive"), "abcdefgh ab done\n", "{options:?}");
        assert_eq!(output("reset"), "1 1 done\n", "{options:?}");
    }
}

#[test]
fn a_traced_thread_that_is_not_the_first_can_exec() {
    let scratch = built("traced", &[]);
    for sampler in SAMPLERS {
        assert_eq!(scratch.record(&["--sampler", sampler, "./traced", "exec"]).stdout, "done\n");
        let verdict = Verdict::of(&scratch.report("call-tree", &[]), "successor", &["main"]);
        assert!(verdict.whole > 0 && verdict.wrong.is_empty(), "{sampler}: {verdict:?}");
    }
}
