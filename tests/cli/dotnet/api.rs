use std::fs;

use crate::support::{Dotnet, Scratch, finish};

const RECORDED: &str = "OK OK OK OK OK OK OK ErrorLevelDoesNotExist ErrorInvalidName OK";

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_only_the_region_is_sampled(scratch: &Scratch) {
    let report = scratch.report("functions", &[]);
    assert!(
        report.find("Control.Wanted(ulong)").is_some() && report.find("Control.Unwanted(ulong)").is_none(),
        "{:#}",
        report.0
    );
    let marks = scratch.report("marks", &[]);
    assert!(marks.rows().iter().any(|mark| mark["id"] == 2 && mark["text"] == "größe"), "{:#}", marks.0);
}

#[test]
fn the_calls_steer_a_recording_and_do_nothing_without_one() {
    let (Some(dotnet), scratch) = (Dotnet::find(), Scratch::new()) else { return };
    scratch.vesper(&["sdk", "sdk"]).success();
    let api = scratch.path("sdk/dotnet/DataCollection.cs");
    dotnet.compile(&scratch, "control", &["dotnet/control.cs", api.to_str().unwrap()], &["-warnaserror"]);
    // A DllImport would try this first.
    fs::write(scratch.path("libvesper.so"), "no library").unwrap();

    let alone = finish(scratch.command("dotnet").arg("control.dll")).success().stdout;
    // Where the machine has a runtime installed, that looks at the level first.
    let statuses = words(&alone).replace("ErrorLevelDoesNotExist", "ErrorModeNever");
    let three = ["ErrorModeNever"; 3].join(" ");
    assert_eq!(
        statuses,
        format!("ErrorModeNever {three} ErrorNoSupport {three} ErrorNoSupport ErrorModeNever")
    );

    fs::create_dir(scratch.path("symbols")).unwrap();
    fs::rename(scratch.path("control.pdb"), scratch.path("symbols/control.pdb")).unwrap();
    let recording = scratch.record(&["--paused", "-o", "control.vsp", "--", "dotnet", "control.dll"]);
    assert_eq!(words(&recording.stdout), RECORDED);
    assert!(words(&recording.stderr).contains("its Portable PDB was not found"), "{}", recording.stderr);
    assert_only_the_region_is_sampled(&scratch);
    scratch.vesper(&["symbolize", "control.vsp", "--symbol-path", "symbols"]).success();
    assert_eq!(scratch.report("functions", &[]).row("Control.Wanted(ulong)")["line"], 15);
    let instructions = scratch.report("instructions", &["--function", "Control::Wanted"]);
    assert!(instructions.rows()[0]["address"].is_null(), "{:#}", instructions.0);

    // This program is not started by Vesper, so it has to find the installed runtime.
    scratch.vesper(&["session", "start", "--paused"]).success();
    assert_eq!(words(&finish(scratch.command("dotnet").arg("control.dll")).success().stdout), RECORDED);
}

#[test]
fn the_project_packs_with_no_network() {
    let (Some(_), scratch) = (Dotnet::find(), Scratch::new()) else { return };
    scratch.vesper(&["sdk", "sdk"]).success();
    let mut pack = scratch.command("dotnet");
    pack.args(["pack", "sdk/dotnet", "-o", "feed", "--disable-build-servers", "-warnaserror"]);
    finish(
        pack.env("DOTNET_CLI_TELEMETRY_OPTOUT", "1")
            .env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1")
            .env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
    )
    .success();
    let package =
        fs::read(scratch.path(format!("feed/Vesper.Profiler.{}.nupkg", env!("CARGO_PKG_VERSION")))).unwrap();
    assert!(String::from_utf8_lossy(&package).contains("/Microsoft.VisualStudio.Profiler.dll"));
}
