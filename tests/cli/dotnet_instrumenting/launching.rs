use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::{CHECK, PRICE, hosts, shop};
use crate::instrumenting::probed::{assert_calls, notices, record, record_unchanged};
use crate::support::{Dotnet, Scratch, finish};

/// As the SDK makes it: the assembly's name takes the place of a mark in the template.
fn write_apphost(dotnet: &Dotnet, scratch: &Scratch) {
    const MARK: &[u8] = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2";
    let mut bytes = fs::read(hosts(dotnet).join("apphost")).unwrap();
    let at = bytes.windows(MARK.len()).position(|window| window == MARK).unwrap();
    bytes[at..at + MARK.len()].fill(0);
    bytes[at..at + 8].copy_from_slice(b"shop.dll");
    fs::write(scratch.path("template"), bytes).unwrap();
    scratch.tool("cp", &["template", "shop"]);
    fs::set_permissions(scratch.path("shop"), Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
fn assert_only_shop_is_probed(scratch: &Scratch) {
    assert_calls(scratch, &[(CHECK, 1), (PRICE, 1000)]);
    let functions = scratch.report("functions", &[]);
    let is_expected = |module: &str| module == "shop.dll" || module.starts_with(['S', '[']);
    assert!(
        functions.rows().iter().all(|row| row["module"].as_str().is_none_or(is_expected)),
        "{:#}",
        functions.0
    );
    assert!(!notices(scratch).contains("without probes"), "{}", notices(scratch));
}

#[test]
fn an_apphost_and_a_self_contained_program_get_no_native_probes() {
    let Some((dotnet, scratch)) = shop() else { return };
    write_apphost(&dotnet, &scratch);
    let root = format!("DOTNET_ROOT={}", dotnet.root.display());
    record_unchanged(&scratch, &[], &["env", &root, "./shop", "check"]).success();
    assert_only_shop_is_probed(&scratch);

    let [framework, resolver] = ["shared/Microsoft.NETCore.App", "host/fxr"]
        .map(|folder| format!("{}/.", dotnet.newest(folder).display()));
    scratch.tool("cp", &["-r", "--no-preserve=all", &framework, &resolver, "."]);
    fs::remove_file(scratch.path("shop.runtimeconfig.json")).unwrap();
    record_unchanged(&scratch, &[], &["env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "./shop", "check"])
        .success();
    assert_only_shop_is_probed(&scratch);
}

#[test]
fn dotnet_run_builds_without_probes_and_runs_with_them() {
    let Some(dotnet) = Dotnet::find() else { return };
    let scratch = Scratch::new();
    let references = dotnet.newest("packs/Microsoft.NETCore.App.Ref").join("ref");
    let framework = fs::read_dir(references).unwrap().next().unwrap().unwrap().file_name();
    let project = format!(
        "<Project Sdk='Microsoft.NET.Sdk'><PropertyGroup><OutputType>Exe</OutputType><NuGetAudit>false</NuGetAudit>\
         <TargetFramework>{}</TargetFramework></PropertyGroup></Project>",
        framework.display()
    );
    fs::write(scratch.path("shop.csproj"), project).unwrap();
    fs::write(
        scratch.path("nuget.config"),
        "<configuration><packageSources><clear/></packageSources></configuration>",
    )
    .unwrap();
    fs::copy(Scratch::source("probed_dotnet/shop.cs"), scratch.path("shop.cs")).unwrap();
    let quiet = [
        "env",
        "DOTNET_CLI_TELEMETRY_OPTOUT=1",
        "DOTNET_NOLOGO=1",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE=false",
    ];
    let run =
        record(&scratch, &[], &[&quiet[..], &["dotnet", "run", "--disable-build-servers", "check"]].concat());
    assert!(run.success().stdout.ends_with("done\n"));
    assert_only_shop_is_probed(&scratch);
}

#[test]
fn the_user_is_told_of_a_profiler_that_was_displaced_or_not_loaded() {
    let Some((_, scratch)) = shop() else { return };
    let run = |variables: &[(&str, &str)]| {
        let arguments = ["record", "--method", "instrument", "--", "dotnet", "shop.dll", "check"];
        assert_eq!(
            finish(scratch.vesper_command(&arguments).envs(variables.iter().copied())).success().stdout,
            "done\n"
        );
        notices(&scratch)
    };
    let said = run(&[("DOTNET_EnableDiagnostics", "0")]);
    assert!(
        said.contains("DOTNET_EnableDiagnostics=0 forbids") && !said.contains("No function was"),
        "{said}"
    );
    let theirs = [
        ("CORECLR_ENABLE_PROFILING", "1"),
        ("CORECLR_PROFILER", "{1}"),
        ("CORECLR_PROFILER_PATH_64", "/agent.so"),
    ];
    assert!(run(&theirs).contains("programs run without /agent.so"));
    assert_calls(&scratch, &[(PRICE, 1000)]);
}

#[test]
fn the_call_tree_fits_under_a_limit_on_the_size_of_files() {
    let Some((_, scratch)) = shop() else { return };
    let script = "ulimit -f 400001 && exec ./.vesper record --method instrument -- dotnet shop.dll check";
    finish(scratch.command("sh").args(["-c", script])).success();
    assert_calls(&scratch, &[(PRICE, 1000)]);
}
