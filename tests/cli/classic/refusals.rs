use super::*;

#[test]
fn a_refusal_gives_the_reason_and_does_nothing() {
    let console = Console::with("phases");
    let start = "VSPerfCmd /start:sample /output:run /launch:phases /args:ran";
    for (line, words) in [
        (&*format!("{start} /GC:Lifetime /PF"), "takes no samples"),
        (&format!("{start} /Events:On,Disk"), "perf record"),
        (&format!("{start} /WinCounter:'\\Memory\\Pages/sec'"), "vmstat"),
        (&format!("{start} /GlobalOf"), "Did you mean /GlobalOff?"),
        (&format!("{start} /Mark:x"), "x is not a number"),
        (&format!("{start} /Counter:Nonsense"), "/QueryCounters"),
        (&format!("{start} /User:'DOMAIN\\no-such-user'"), "no user named 'no-such-user'"),
        (&format!("{start} /User:root"), "only root"),
        ("VSPerfCmd /start:concurrency /pf /output:run", "records every wait"),
        ("VSPerfCmd /start:coverage /output:run", "gcov"),
        ("VSPerfCmd /admin:driver,start", "vesper doctor"),
        ("VSPerfCmd /driver", "vesper doctor"),
        ("VSPerfMon /trace /sample /output:run", "one of /Trace, /Sample and /Concurrency"),
        ("VSPerfCLREnv /tracegc /off", "give one of"),
        ("vsinstr phases /coverage", "gcov"),
        ("vsinstr /output/app", "cannot read /output/app"),
        ("vsinstr phases /outputpat:x", "Did you mean /OutputPath:DIR?"),
    ] {
        let said = console.refuses(line, words);
        assert!(said.stderr.starts_with("Error: ") && said.stdout.is_empty(), "{line}: {said:?}");
    }
    console.run("cmp phases .built && ! test -e run.vsp");
    console.refuses("VSPerfCmd /globalon", "VSPerfCmd /Start");
}

#[test]
fn a_trace_with_a_counter_starts_or_gives_vsp1478() {
    let console = Console::new();
    let line = "VSPerfCmd /start:trace /output:run /counter:NonHaltedCycles";
    if console.has_counters() {
        console.run(line);
    } else {
        console.refuses(line, "Error VSP1478: ");
        console.refuses("VSPerfCmd /status", "no session");
    }
}

#[test]
fn flags_with_nothing_to_do_say_so() {
    let console = Console::with("phases");
    let said =
        console.run("VSPerfCmd /U /start:sample /output:run /waitstart /CS /launch:phases /console /lineoff");
    for flag in ["U", "CrossSession", "Console", "LineOff"] {
        assert_says(&said.stderr, &format!("Note: /{flag} has no effect: "));
    }
    console.refuses("VSPerfCmd /start:trace /output:other", "VSPerfCmd /Shutdown");
    console.refuses("VSPerfCmd /launch:phases /PF", "first launch or attach");
}

#[test]
fn a_line_whose_target_fails_leaves_no_monitor() {
    let console = Console::new();
    console.run("touch not-a-program");
    console.refuses("VSPerfCmd /start:sample /output:run /launch:not-a-program", "chmod +x");
    console.refuses("VSPerfCmd /status", "no session");
}
