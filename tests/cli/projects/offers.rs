//! Projects whose programs are not built yet, with the real build tools.

use std::io::{self, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::{env, fs, iter};

use rustix::process::Signal;

use super::{assert_has, fed, saved, write};
use crate::support::running::{Running, signal};
use crate::support::{Dotnet, Scratch, finish, have};

/// The toolchain may be out of an ordinary user's reach.
fn vesper_with_tools(scratch: &Scratch, command: &str) -> Command {
    let mut vesper = scratch.command_as_tester(scratch.path(".vesper"));
    // With another home folder, rustup would find no toolchain.
    let (path, toolchain) = (env::var_os("PATH").unwrap(), Path::new(env!("CARGO")).parent().unwrap());
    vesper.env("PATH", env::join_paths(iter::once(toolchain.into()).chain(env::split_paths(&path))).unwrap());
    vesper.arg(command).env_remove("CARGO_TARGET_DIR").env("DOTNET_CLI_TELEMETRY_OPTOUT", "1");
    vesper.env("MSBUILDDISABLENODEREUSE", "1").env("UseSharedCompilation", "false");
    vesper
}

fn choose_first(scratch: &Scratch, answers: usize) -> String {
    let asked = fed(&mut vesper_with_tools(scratch, "init"), &"\n".repeat(answers)).success().stderr;
    assert!(!asked.contains("What do you want to profile?"), "{asked}");
    asked
}

#[test]
fn a_cargo_program_is_built_and_has_source_lines() {
    let scratch = Scratch::new();
    write(
        &scratch,
        "Cargo.toml",
        "[package]\nname = 'spin'\nedition = '2021'\n[profile.release]\nstrip = true\n",
    );
    let main = "fn main() { for i in 0..200_000_000_u64 { std::hint::black_box(i); } }";
    write(&scratch, "src/main.rs", main);
    write(&scratch, "examples/demo.rs", main);
    let asked = choose_first(&scratch, 5);
    assert_has(&asked, "Cargo program, not built yet: target/release/spin");
    assert_has(&asked, "target/release/examples/demo");
    assert_has(&finish(&mut vesper_with_tools(&scratch, "run")).success().stderr, "src/main.rs:1");

    let without_cargo = finish(vesper_with_tools(&scratch, "run").env("PATH", scratch.path("src"))).success();
    assert_has(&without_cargo.stderr, "recorded as it was last built");
    let asked = fed(vesper_with_tools(&scratch, "init").env("PATH", scratch.path("src")), "\n\n\n\nn\n");
    assert_has(&asked.success().stderr, "as it was last built: target/release/spin");
}

#[test]
fn a_cmake_program_is_configured_and_built() {
    if !have(&["cmake", "make"]) {
        return;
    }
    let scratch = Scratch::new();
    let top = "cmake_minimum_required(VERSION 3.16)\nPROJECT(shop C)\n# add_executable(old a.c)\nadd_subdirectory(app)\n";
    write(&scratch, "CMakeLists.txt", top);
    let app = "add_executable(\n  ${PROJECT_NAME} till.c)\nset_target_properties(shop PROPERTIES OUTPUT_NAME \"till\")\n";
    write(&scratch, "app/CMakeLists.txt", app);
    fs::copy(Scratch::source("projects/till.c"), scratch.path("app/till.c")).unwrap();
    assert_has(
        &choose_first(&scratch, 5),
        "1  shop            CMake program, not built yet: build/app/till\n  2  Some",
    );
    assert_has(&finish(&mut vesper_with_tools(&scratch, "run")).success().stderr, "till.c:");
}

#[test]
fn an_aspnet_service_is_built_and_runs_in_its_own_folder() {
    let Some(dotnet) = Dotnet::find() else { return };
    let scratch = Scratch::new();
    let version = dotnet.newest("packs/Microsoft.NETCore.App.Ref");
    let major = version.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
    let project = |sdk: &str| {
        let properties =
            format!("<TargetFramework>net{major}.0</TargetFramework><UseAppHost>false</UseAppHost>");
        format!("\u{feff}<Project Sdk=\"{sdk}\"><PropertyGroup>{properties}</PropertyGroup></Project>")
    };
    write(
        &scratch,
        "nuget.config",
        "<configuration><packageSources><clear/></packageSources></configuration>",
    );
    write(&scratch, "src/Core/Core.csproj", &project("Microsoft.NET.Sdk"));
    write(&scratch, "src/Shop/Shop.csproj", &project("Microsoft.NET.Sdk.Web"));
    write(&scratch, "src/Shop/appsettings.json", r#"{"Greeting": "welcome"}"#);
    let main = r#"using Microsoft.AspNetCore.Builder;
        var app = WebApplication.CreateBuilder(args).Build();
        app.MapGet("/", () => app.Configuration["Greeting"]);
        app.Run();"#;
    write(&scratch, "src/Shop/Program.cs", main);
    let asked =
        fed(&mut vesper_with_tools(&scratch, "init"), "\n\n\nhttp://127.0.0.1:0\n\n\n").success().stderr;
    assert!(asked.contains("ASP.NET service, not built yet") && !asked.contains("Core"), "{asked}");
    assert_has(&saved(&scratch), "cwd = \"src/Shop\"");
    let mut run = Running::start(&mut vesper_with_tools(&scratch, "run"));
    run.errors.expect("Time Elapsed");
    let mut client = TcpStream::connect(run.output.expect("Now listening on: http://")).unwrap();
    client.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    assert!(io::read_to_string(client).unwrap().ends_with("welcome"));
    signal(run.pid(), Signal::TERM);
    run.errors.expect("Shop-1.vsp");
    assert_eq!(run.wait(), Some(0));
}
