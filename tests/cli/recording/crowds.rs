use super::running::Running;
use super::*;
use crate::support::finish;

fn with_few_descriptors(scratch: &Scratch, arguments: &[&str]) {
    let limited = ["-c", "ulimit -n 128; exec ./.vesper record \"$@\"", "sh"];
    assert_eq!(Running::start(scratch.command("sh").args(limited).args(arguments)).wait(), Some(0));
}

/// The samples of all threads, as a part of their lifetimes.
fn coverage(scratch: &Scratch) -> f64 {
    let processes = scratch.report("processes", &[]);
    let threads = processes.rows().iter().flat_map(|row| row["threads"].as_array().unwrap());
    let lifetime = |thread: &serde_json::Value| {
        thread["end_ns"].as_f64().unwrap() - thread["start_ns"].as_f64().unwrap()
    };
    processes.samples() as f64 * 1e6 / threads.map(lifetime).sum::<f64>()
}

#[test]
fn an_exec_by_one_thread_while_others_start_is_left_intact() {
    let scratch = built("crowds", &[]);
    for sampler in SAMPLERS {
        scratch.record(&["--sampler", sampler, "./crowds", "exec", "600"]);
        assert!(scratch.report("processes", &[]).rows().len() > 500);
    }
}

#[test]
fn more_processes_than_descriptors_are_all_followed() {
    let scratch = built("crowds", &[]);
    for sampler in SAMPLERS {
        with_few_descriptors(&scratch, &["--sampler", sampler, "./crowds", "processes", "200"]);
        assert_eq!(scratch.report("processes", &[]).rows().len(), 201);
    }
}

#[test]
fn wall_covers_more_threads_than_descriptors() {
    let scratch = built("crowds", &[]);
    for sampler in SAMPLERS {
        with_few_descriptors(
            &scratch,
            &["--event", "wall", "--sampler", sampler, "./crowds", "threads", "200"],
        );
        assert!((0.9..1.1).contains(&coverage(&scratch)), "{sampler}: {}", coverage(&scratch));
        assert!(scratch.report("functions", &[]).share("nap") > 70.0);
    }
}

#[test]
fn wall_covers_threads_that_live_for_a_few_periods() {
    let scratch = built("crowds", &[]);
    scratch.record(&["--event", "wall", "./crowds", "naps", "200"]);
    assert!((0.8..1.2).contains(&coverage(&scratch)), "{}", coverage(&scratch));
}

#[test]
fn untouched_pages_do_not_cut_the_stacks_of_short_processes() {
    let scratch = built("crowds", &[]);
    scratch.record(&["sh", "-c", "for i in $(seq 20); do ./crowds sparse 0; done"]);
    Verdict::of(&scratch.report("call-tree", &[]), "sparse_buffer", &["main"]).assert_mostly_whole("sparse");
}

#[test]
fn ignored_signals_neither_cut_a_timed_wait_nor_put_it_off_for_ever() {
    let scratch = built("crowds", &[]);
    for options in [["--sampler", "timer"], ["--event", "syscalls"]] {
        let output = scratch.record(&[&options[..], &["./crowds", "epoll", "200"]].concat()).stdout;
        let waited: u32 = output.strip_prefix("0 ").unwrap().trim().parse().unwrap();
        assert!((200..10_000).contains(&waited), "{options:?}: {waited} ms");
    }
}

#[test]
fn a_closed_stream_stays_closed_and_a_pipe_ends_when_the_target_closes_it() {
    let scratch = Scratch::new();
    finish(scratch.command("sh").args(["-c", "./.vesper record test ! -e /proc/self/fd/0 <&-"])).success();
    let mut vesper =
        Running::start(&mut scratch.vesper_command(&["record", "sh", "-c", "exec >&-; read line"]));
    vesper.output.expect_end();
    vesper.send_line();
    assert_eq!(vesper.wait(), Some(0));
}
