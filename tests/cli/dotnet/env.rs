use std::fs::File;
use std::path::Path;

use rustix::pty::{self, OpenptFlags};

use crate::support::{Scratch, finish};

#[test]
fn a_shell_takes_the_variables_and_gives_them_up() {
    let scratch = Scratch::new();
    let script = r#"before=$(env | sort); eval "$(./.vesper env)"; echo "$CORECLR_PROFILER_PATH"
        eval $(./.vesper classic vsperfclrenv /off); test "$before" = "$(env | sort)""#;
    let folder = scratch.path("it's a `place`");
    let output = finish(scratch.command("sh").args(["-ec", script]).env("XDG_DATA_HOME", &folder)).success();
    let runtime = Path::new(output.stdout.trim_end());
    assert!(runtime.starts_with(&folder) && runtime.is_file() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn a_unit_gets_the_session_too() {
    let scratch = Scratch::new();
    let lines = scratch.vesper(&["env", "--shell", "systemd"]).success().stdout;
    assert!(lines.starts_with("[Service]\nEnvironment=\"CORECLR_ENABLE_PROFILING=1\"\n"), "{lines}");
    assert!(lines.ends_with(&format!("Environment=\"VESPER_SESSION={}\"\n", scratch.session())), "{lines}");
    assert_eq!(scratch.vesper(&["classic", "VSPerfCLREnv", "/GlobalTraceOn"]).success().stdout, lines);
}

#[test]
fn on_a_terminal_it_says_to_use_eval() {
    let scratch = Scratch::new();
    let terminal = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&terminal).unwrap();
    let screen =
        pty::ioctl_tiocgptpeer(&terminal, OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC);
    let mut command = scratch.vesper_command(&["classic", "VSPerfCLREnv", "/traceon"]);
    let said = finish(command.stdout(File::from(screen.unwrap()))).success().stderr;
    assert!(said.contains(r#"eval "$(vesper classic VSPerfCLREnv /traceon)""#), "{said}");
}

#[test]
fn what_would_keep_the_profiler_out_is_named() {
    let scratch = Scratch::new();
    let said = finish(scratch.vesper_command(&["env"]).env("DOTNET_EnableDiagnostics", "0")).success().stderr;
    assert!(said.contains("DOTNET_EnableDiagnostics=0"), "{said}");

    let mut off = scratch.vesper_command(&["env", "--off"]);
    let theirs = finish(off.env("CORECLR_ENABLE_PROFILING", "1").env("CORECLR_PROFILER", "{1}")).success();
    assert!(theirs.stdout.is_empty() && theirs.stderr.contains("another profiler"), "{theirs:?}");
}
