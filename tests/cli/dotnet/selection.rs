use std::fs;

use crate::support::{Dotnet, Scratch};

fn probed(scratch: &Scratch, assembly: &str) -> Vec<String> {
    let list = scratch.vesper(&["instrument", "--list", assembly]).success().stdout;
    list.lines().filter_map(|line| Some(line.split_once("  probed    ")?.1.to_owned())).collect()
}

#[test]
fn a_selection_is_recorded_beside_an_assembly_that_stays_as_it_is() {
    let (Some(dotnet), scratch) = (Dotnet::find(), Scratch::new()) else { return };
    dotnet.compile(&scratch, "service", &["dotnet/service.cs"], &[]);
    let original = fs::read(scratch.path("service.dll")).unwrap();
    let by_default = probed(&scratch, "service.dll");
    assert!(by_default.len() == 5 && !by_default.concat().contains("Tiny"), "{by_default:?}");

    let said = scratch
        .vesper(&["instrument", "service.dll", "--include", "Shop.Service::Tiny;Step"])
        .success()
        .stdout;
    assert!(said.contains("2 functions probed") && said.contains("The assembly is unchanged"), "{said}");
    assert_eq!(probed(&scratch, "service.dll"), ["Shop.Service.Step()", "Shop.Service.Tiny(int)"]);

    let line = ["classic", "VSInstr", "service.dll", "/Include:Service::*Up", "/OutputPath:out"];
    assert!(scratch.vesper(&line).success().stdout.contains("recorded in out/service.dll.vesper"));
    assert_eq!(probed(&scratch, "out/service.dll"), ["Shop.Service.WarmUp()", "Shop.Service.CleanUp()"]);

    fs::create_dir(scratch.path("taken")).unwrap();
    fs::write(scratch.path("taken/service.dll"), &original[..2000]).unwrap();
    for (arguments, reason) in [
        (&["service.dll", "--include", "Service::Handel"][..], "Did you mean Shop.Service.Handle?"),
        (&["service.dll", "--start", "Handle"], "Call DataCollection"),
        (&["service.dll", "--output-dir", "."], "itself"),
        (&["service.dll", "--output-dir", "taken"], "not an earlier result"),
        (&["taken/service.dll"], "damaged or cut short"),
    ] {
        let output = scratch.vesper(&[&["instrument"], arguments].concat());
        assert!(output.code == Some(2) && output.stderr.contains(reason), "{output:?}");
    }

    scratch.vesper(&["instrument", "--undo", "service.dll"]).success();
    assert_eq!(probed(&scratch, "service.dll"), by_default);
    assert_eq!(scratch.vesper(&["instrument", "--undo", "service.dll"]).code, Some(2));
    for copy in ["service.dll", "out/service.dll"] {
        assert!(fs::read(scratch.path(copy)).unwrap() == original);
    }
}
