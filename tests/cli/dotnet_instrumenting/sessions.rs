use super::{CHECK, PRICE, TAX, shop};
use crate::instrumenting::probed::{assert_calls, notices, paths_to};
use crate::support::Scratch;
use crate::support::running::Running;

fn service(scratch: &Scratch) -> Running {
    let script = r#"eval "$(./.vesper env)" && exec dotnet shop.dll"#;
    let mut running = Running::start(scratch.command("sh").env("SHELL", "/bin/sh").args(["-c", script]));
    running.output.expect("ready");
    running
}

fn work(service: &mut Running, job: &str) {
    service.send(job);
    service.output.expect("done");
}

#[test]
fn a_program_that_was_started_first_joins_each_session_with_its_open_calls_in_place() {
    let Some((_, scratch)) = shop() else { return };
    let session = |arguments: &[&str]| scratch.vesper(&[&["session"], arguments].concat()).success();
    let mut service = service(&scratch);
    work(&mut service, "check");

    session(&["start", "--method", "instrument", "--paused"]);
    work(&mut service, "check");
    session(&["on"]);
    work(&mut service, "check");
    work(&mut service, "plugins");
    session(&["off"]);
    work(&mut service, "check");
    session(&["stop"]);
    let path =
        format!("Shop.Orders.Main(string[]) Shop.Orders.Serve() Shop.Orders.Do(string) {CHECK} {PRICE}");
    assert_eq!(paths_to(&scratch, PRICE), [(path, 1000)].into());
    assert_calls(&scratch, &[("Shop.Orders.Serve()", 0), (TAX, 0), ("Plugin.Run()", 5)]);
    work(&mut service, "check");

    session(&[
        "start",
        "--method",
        "instrument",
        "--timing",
        "exact",
        "--include-small",
        "--exclude",
        "Check",
    ]);
    work(&mut service, "check");
    work(&mut service, "plugins");
    session(&["stop"]);
    assert_calls(&scratch, &[(CHECK, 0), (PRICE, 1000), ("Plugin.Run()", 5)]);
    assert!(notices(&scratch).contains("1 of the chosen methods of shop.dll have no probes"));
    assert_eq!(service.wait(), Some(0));
}

#[test]
fn a_recorded_selection_holds_whether_the_program_or_the_session_comes_first() {
    let Some((_, scratch)) = shop() else { return };
    scratch.vesper(&["instrument", "shop.dll", "--include", "Tax"]).success();
    let early = service(&scratch);
    scratch.vesper(&["session", "start", "--method", "instrument"]).success();
    for mut service in [early, service(&scratch)] {
        work(&mut service, "check");
        assert_eq!(service.wait(), Some(0));
    }
    scratch.vesper(&["session", "stop"]).success();
    assert_eq!(paths_to(&scratch, TAX), [(TAX.to_owned(), 2000)].into());
}
