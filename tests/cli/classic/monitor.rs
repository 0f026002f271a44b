//! What `VSPerfCmd` and `VSPerfMon` do beside the usual flows.

use super::*;

fn traced_service() -> Console {
    let console = Console::with("service");
    console.run("vsinstr service");
    console
}

#[test]
fn shutdown_waits_for_a_joined_process_and_can_time_out() {
    let console = traced_service();
    console.run("VSPerfCmd /start:trace /output:run");
    let mut service = console.service();
    let whom = format!("process {} (service)", service.pid());
    let timed_out = console.refuses("VSPerfCmd /shutdown:1", "The monitor is still running");
    assert_says(&timed_out.stdout, &format!("Waiting for {whom}"));

    let mut shutdown = console.start("VSPerfCmd /shutdown");
    shutdown.output.expect(&whom);
    request(&mut service, 5);
    end(service);
    end(shutdown);
    assert_eq!(console.calls("run.vsp", ["step", "clean_up"]), [1006, 1]);
    console.refuses("VSPerfCmd /status", "no session");
}

#[test]
fn marks_thread_switches_and_status_reach_the_session() {
    let console = traced_service();
    console.run("VSPerfCmd /start:trace /output:run /globaloff");
    let mut service = console.service();
    let status = |line: &str| console.run(line).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let pid = service.pid();
    let before = status("VSPerfCmd /status");
    for field in ["run.vsp Collection Mode : TRACE", "Active Processes : 1", "Global Start/Stop Count : 0"] {
        assert_says(&before, field);
    }
    let process = format!("Process : service Process ID : {pid} Num Threads : 1 Start/Stop Count : 0");
    assert_says(&before, &process);
    assert_says(&status(&format!("VSPerfCmd /status /threadon:{pid}")), &format!("Thread {pid} : yes"));

    request(&mut service, 1);
    console.run("VSPerfCmd /mark:1,\"a/b, c\"");
    request(&mut service, 10);
    console.run("VSPerfCmd /mark:2");
    request(&mut service, 100);
    console.run(&format!("VSPerfCmd /threadoff:{pid} /globalon"));
    request(&mut service, 1000);
    console.run("VSPerfCmd /detach:service /shutdown");
    end(service);
    assert_eq!(console.calls("run.vsp", ["step"]), [111]);
    assert_eq!(console.calls("run.vsp --from mark:1 --to mark:2", ["step"]), [10]);
    let marks = console.report("run.vsp --view marks");
    assert!(marks.rows().iter().any(|row| row["id"] == 1 && row["text"] == "a/b, c"), "{:#}", marks.0);
}

#[test]
fn one_line_launches_with_arguments_split_as_on_windows() {
    let console = Console::with("phases");
    let said = console.run(
        r#"VSPerfCmd /start:trace /output:run /counter:page-faults /launch:phases /args:"a \"b c\" d\e" /shutdown"#,
    );
    assert_says(&said.stdout, r"[a][b c][d\e]");
    let report = console.report("run.vsp --view functions");
    assert_eq!(report.row("step")["calls"], 1111);
    assert!(report.row("main")["inclusive_page_faults"].as_u64().unwrap() > 0);
}

#[test]
fn a_windows_counter_gives_automatic_marks() {
    let console = Console::new();
    let counter = r#"/wincounter:"\Process(sleep)\Working Set""#;
    let said = console
        .run(&format!("VSPerfCmd /start:sample /output:run {counter} /launch:sleep /args:1.2 /shutdown"));
    assert_says(&said.stderr, "resident memory");
    let marks = console.report("run.vsp --view marks");
    assert!(marks.rows().iter().any(|row| row["resident_bytes"].as_u64() > Some(0)), "{:#}", marks.0);
}

#[test]
fn the_foreground_monitor_tells_who_comes_and_goes() {
    let console = traced_service();
    console.refuses("VSPerfCmd /waitstart:0", "no session");
    let mut monitor = console.start("VSPerfMon /TRACE /OUTPUT:run.vsp");
    console.run("VSPerfCmd /waitstart:60");
    let service = console.service();
    let whom = format!("process {} (service)", service.pid());
    monitor.output.expect(&format!("Attached to {whom}"));
    end(service);
    monitor.output.expect(&format!("Detached from {whom}"));
    console.run("VSPerfCmd /shutdown");
    end(monitor);
    assert_eq!(console.calls("run.vsp", ["step"]), [1001]);
}

#[test]
fn an_empty_profile_says_why() {
    let console = traced_service();
    console.run("VSPerfCmd /start:trace /output:run /globaloff && ./service");
    assert_says(&console.run("VSPerfCmd /shutdown").stderr, "VSPerfCmd /GlobalOn");
}

#[test]
fn query_counters_agrees_with_the_doctor() {
    let console = Console::new();
    let listed = console.run("VSPerfCmd /QueryCounters").stdout;
    assert_says(&listed, "context-switches");
    assert_says(
        &listed,
        if console.has_counters() { "InstructionsRetired" } else { "No CPU counter works here" },
    );
}

#[test]
fn a_file_has_one_recording_at_a_time() {
    let console = Console::new();
    console.run("VSPerfCmd /start:sample /output:same && ln -s same.vsp link.vsp");
    let other =
        "VESPER_SESSION=$VESPER_SESSION-2 VSPerfCmd /start:sample /output:same /launch:true /shutdown";
    console.refuses(other, "another session or recording is writing");
    assert_says(&console.attempt("vesper record -o link.vsp -- true").stderr, "another session or recording");
    console.run(&format!("VSPerfCmd /shutdown && {other}"));
    console.run("VSPerfCmd /start:sample /output:same && rm same.vsp");
    console.run("vesper record -o /dev/null -- vesper record -o /dev/null -- true; VSPerfCmd /shutdown && test -s same.vsp");
}

#[test]
fn a_profile_is_found_whatever_the_case_of_its_extension() {
    let console = Console::new();
    console.run("VSPerfCmd /start:sample /output:one.VSP /mark:7,seven && VSPerfCmd /shutdown");
    assert_says(&console.run("vesper report --view marks").stdout, "seven");
    assert_says(&console.run("VSPerfReport one /printmarks").stdout, "seven");
}

#[test]
fn replacing_the_event_of_the_start_is_warned_of() {
    let console = Console::new();
    let said = |first: &str, second: &str| {
        let line = format!("VSPerfCmd /start:sample {first} && VSPerfCmd /launch:true {second} /shutdown");
        console.run(&line).stderr.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_says(&said("/pf:5", "/sys"), "in place of page-faults (1 in 5)");
    assert!(!said("/pf:5", "/pf:5").contains("in place of"));
    assert!(!said("", "/sys").contains("in place of"));
}

#[test]
fn a_launch_that_cannot_work_leaves_the_older_profile() {
    let console = Console::new();
    console.run("VSPerfCmd /start:sample /output:run /launch:true /shutdown && cp run.vsp before");
    console.run("touch text && echo '#! /no/such/shell' > script && chmod +x script");
    console.run("echo 'int main(void) { return 0; }' > main.c && cc -static main.c -o alone");
    console.run("cc main.c -Wl,--dynamic-linker=/no/such/loader -o unloadable");
    for (method, program, words) in [
        ("sample", "text", "chmod"),
        ("sample", "script", "interpreter"),
        ("sample", "unloadable", "loader"),
        ("trace", "alone", "static"),
    ] {
        console.refuses(&format!("VSPerfCmd /start:{method} /output:run /launch:{program}"), words);
        console.run("cmp run.vsp before");
    }
}
