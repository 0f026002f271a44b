//! The runs of `flows`, in C#.

use super::*;
use crate::support::Dotnet;

fn with_variables(dotnet: &Dotnet, assembly: &str) -> String {
    format!(r#"sh -c 'eval "$(VSPerfCLREnv /traceon)"; exec {}/dotnet {assembly}'"#, dotnet.root.display())
}

#[test]
fn one_copy_of_a_service_is_recorded_between_two_switches() {
    let (Some(dotnet), console) = (Dotnet::find(), Console::new()) else { return };
    dotnet.compile(&console.scratch, "service", &["dotnet/service.cs"], &[]);
    console.run("vsinstr service.dll /exclude:Service::Tiny");
    console.run("VsPerfcmd /start:trace /output:one.VSP /CS:0 /Globaloff");
    let mut copies: Vec<_> = (0..5).map(|_| console.start(&with_variables(&dotnet, "service.dll"))).collect();
    copies.iter_mut().for_each(|copy| drop(copy.output.expect("ready")));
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

    console.run("rm -f service.dll service.pdb");
    let names = ["Handle(int)", "Step()", "Main()", "WarmUp()", "CleanUp()"]
        .map(|name| format!("Shop.Service.{name}"));
    assert_eq!(console.calls("one.VSP", names.each_ref().map(String::as_str)), [2, 303, 0, 0, 0]);
}

#[test]
fn a_region_is_recorded_under_its_true_callers() {
    let (Some(dotnet), console) = (Dotnet::find(), Console::new()) else { return };
    console.run("vesper sdk sdk");
    let api = console.scratch.path("sdk/dotnet/DataCollection.cs");
    dotnet.compile(&console.scratch, "region", &["dotnet/region.cs", api.to_str().unwrap()], &[]);
    console.run("vsinstr region.dll");
    console.run("VSPerfCmd /start:trace /output:region");
    console.run("VSPerfCmd /globaloff");
    console.run(&with_variables(&dotnet, "region.dll"));
    console.run("VSPerfCmd /shutdown");

    let path = ["Job.Main()", "Job.Outer()", "Job.Region()", "Job.Steps(int)", "Job.Step()"];
    assert_eq!(console.calls("region.vsp", path), [0, 0, 0, 1, 300]);
    let tree = console.report("region.vsp --view call-tree");
    let rows =
        tree.rows().iter().map(|row| (row["function"].as_str().unwrap(), row["depth"].as_u64().unwrap()));
    let (names, depths): (Vec<_>, Vec<_>) = rows.filter(|(name, _)| name.starts_with("Job.")).unzip();
    assert!(names == path && depths.is_sorted_by(|outer, inner| outer + 1 == *inner), "{:#}", tree.0);
}

#[test]
fn each_way_to_ask_for_memory_gives_the_classic_summaries() {
    let console = Console::new();
    let Some(dotnet) = crate::memory::dotnet::with_objects(&console.scratch) else { return };
    let host = format!("{}/dotnet", dotnet.root.display());
    let launch = format!("VSPerfCmd /launch:{host} /args:'objects.dll lives'");
    for (method, run) in [
        ("sample", format!("{launch} /GC:Lifetime")),
        ("sample", format!(r#"eval "$(VSPerfCLREnv /SampleGCLife)"; {launch}"#)),
        ("trace", format!(r#"eval "$(VSPerfCLREnv /TraceGC)"; {host} objects.dll lives"#)),
    ] {
        console.run(&format!("VSPerfCmd /start:{method} /output:gc"));
        console.run(&run);
        console.run("VSPerfCmd /shutdown && VSPerfReport gc.vsp /summary:all");
        let line = |kind: &str, start: &str| {
            let text =
                std::fs::read_to_string(console.scratch.path(format!("gc_{kind}Summary.csv"))).unwrap();
            text.lines()
                .find(|line| line.starts_with(start))
                .unwrap_or_else(|| panic!("{run}\n{text}"))
                .to_owned()
        };
        assert_says(&line("Life", "\"Shop.Old\",300,"), ",0,0,300,0,0,0,0,7200,0,0,");
        assert_says(&line("Type", "\"Shop.Kept\",400,"), ",9600,");
        assert_says(&line("Allocation", "0,\"Shop.Young\",1000,1000,"), ",24000,24000,");
        assert_says(&line("Function", "Function Name"), "Exclusive Allocations %,Inclusive Bytes,");
    }
    assert_says(&console.run("VSPerfCLREnv /GlobalSampleGC").stdout, "Environment=\"VESPER_MEMORY=1\"");
}
