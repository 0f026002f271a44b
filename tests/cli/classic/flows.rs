//! Whole runs, spelled as users of the classic tools spell them.

use super::*;

fn one_of_five_copies(console: &Console, start: &str) {
    console.run(start);
    let mut copies: Vec<_> = (0..5).map(|_| console.service()).collect();
    let chosen = copies[2].pid();
    let mut use_all =
        |steps: u64| copies.iter_mut().zip(1..).for_each(|(copy, rank)| request(copy, steps * rank));
    use_all(7);
    assert_eq!(console.run(&format!("VsPerfcmd /processon:{chosen}")).stderr, "");
    use_all(100);
    use_all(1);
    console.run("VsPerfcmd /Globaloff");
    use_all(13);
    copies.into_iter().for_each(end);
    assert_eq!(console.run("VsPerfcmd /Shutdown").stderr, "");
    console.run("VSPerfReport.exe one.VSP /packsymbols");

    console.run("rm service service.orig");
    for filter in [String::new(), format!("--process {chosen}")] {
        let calls =
            console.calls(&format!("one.VSP {filter}"), ["handle", "step", "main", "warm_up", "clean_up"]);
        assert_eq!(calls, [2, 303, 0, 0, 0]);
    }
}

#[test]
fn one_copy_of_a_service_is_recorded_between_two_switches() {
    let console = Console::with("service");
    console.run("vsinstr service");
    one_of_five_copies(&console, "VsPerfcmd /start:trace /output:one.VSP /CS:0 /Globaloff");
}

#[test]
fn root_records_one_copy_of_another_users_service() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: /user needs root");
    }
    let mut console = Console::with("service");
    console.run("vsinstr service");
    console.become_root();
    one_of_five_copies(&console, "VsPerfcmd /start:trace /output:one.VSP /user:nobody /CS:0 /Globaloff");
}

#[test]
fn a_region_is_recorded_under_its_true_callers() {
    let console = Console::new();
    console.run("vesper sdk sdk");
    let search = format!("-Wl,-rpath,{}", console.scratch.path("sdk/lib").display());
    console.build("classic/region.c", "region", &["-Isdk/include", "-Lsdk/lib", "-lvesper", &search]);
    console.run("vsinstr region");
    console.run("VSPerfCmd /start:trace /output:region");
    console.run("VSPerfCmd /globaloff");
    console.run("./region");
    console.run("VSPerfCmd /shutdown");

    assert_eq!(console.calls("region.vsp", ["step", "steps", "region", "outer", "main"]), [300, 1, 0, 0, 0]);
    let (tree, mut path) = (console.report("region.vsp --view call-tree"), Vec::new());
    for row in tree.rows() {
        path.truncate(row["depth"].as_u64().unwrap() as usize);
        path.push(row["function"].as_str().unwrap());
        if row["function"] == "step" {
            assert!(path.ends_with(&["main", "outer", "region", "steps", "step"]), "{path:?}");
        }
    }
}

#[test]
fn a_running_process_is_sampled_from_attach_to_detach() {
    let console = Console::with("service");
    let mut service = console.service();
    console.run("VSPerfCmd /start:sample /output:attached.vsp");
    let attached = console.run(&format!("VSPerfCmd /attach:{}", service.pid()));
    assert_says(&attached.stdout, &format!("Attached to process {} (service)", service.pid()));
    request(&mut service, 2_000_000);
    console.run("VSPerfCmd /detach");
    console.run("VSPerfCmd /shutdown");
    request(&mut service, 1);
    end(service);
    let report = console.report("attached.vsp --view functions");
    assert!(report.samples() >= 10 && report.share("handle") > 90.0, "{:#}", report.0);
}

fn with_events() -> Console {
    let console = Console::new();
    console.build("recording/events.c", "events", &[]);
    console.run("VSPerfCmd /start:sample /output:events.vsp");
    console
}

#[test]
fn a_launch_samples_page_faults_or_system_calls() {
    for (line, tolerance) in [
        ("VSPerfCmd /launch:events /args:page-faults /PF", 50.0),
        ("VSPerfCmd /launch:events /args:syscalls /Sys", 10.0),
    ] {
        let console = with_events();
        console.run(line);
        console.run("VSPerfCmd /shutdown");
        let report = console.report("events.vsp --view functions");
        for (function, events) in [("few", 1000.0), ("many", 3000.0)] {
            let sampled = 10.0 * report.row(function)["inclusive_samples"].as_f64().unwrap();
            assert!((sampled - events).abs() <= tolerance, "{line}: {sampled} in {function}");
        }
    }
}

#[test]
fn a_launch_samples_a_counter_or_gives_vsp1478() {
    let console = with_events();
    let line = "VSPerfCmd /launch:events /args:wall /Counter:InstructionsRetired,1000000";
    if console.has_counters() {
        console.run(line);
    } else {
        assert_eq!(console.refuses(line, "Error VSP1478: ").stdout, "", "the program must not have run");
        console.run("VSPerfCmd /launch:events /args:wall /Timer:2000000");
    }
    console.run("VSPerfCmd /shutdown");
    assert!(console.report("events.vsp --view functions").share("compute") > 80.0);
}
