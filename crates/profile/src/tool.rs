//! Programs that are known by name to start or to build the one that the user cares about.

use crate::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// Runs a command that it is given: a shell, `env`, `timeout`.
    Launcher,
    /// Runs compilers, and perhaps then the result: `make`, `cargo`.
    BuildDriver,
    /// It and all that it starts belong to a build.
    Compiler,
}

const LAUNCHERS: &[&str] = &[
    "sh", "bash", "dash", "zsh", "ksh", "fish", "env", "time", "timeout", "nice", "ionice", "nohup",
    "setsid", "stdbuf", "taskset", "chrt", "numactl", "setarch", "prlimit", "flock", "sudo", "runuser",
    "setpriv", "xargs",
];

const BUILD_DRIVERS: &[&str] =
    &["make", "gmake", "ninja", "cmake", "ctest", "meson", "just", "cargo", "cargo-nextest", "rustup", "go"];

#[rustfmt::skip]
const COMPILERS: &[&str] = &[
    "cc", "c++", "gcc", "g++", "clang", "clang++", "cc1", "cc1plus", "lto1", "collect2", "as", "ld", "lld",
    "mold", "ar", "ranlib", "strip", "ccache", "sccache", "pkg-config", "rustc", "rustdoc", "rust-lld",
];

impl Tool {
    pub fn of(process: &Process) -> Option<Tool> {
        let executable = process.executable.as_deref().unwrap_or_default();
        let interpreter = executable.rsplit('/').next().unwrap_or_default();
        let name = without_target_and_version(&process.name);
        let is_go_tool = executable.contains("/pkg/tool/");
        if let Some(tool) = Tool::of_dotnet(process) {
            Some(tool)
        } else if COMPILERS.contains(&name)
            || name.starts_with("ld.")
            || name.starts_with("build-script-")
            || is_go_tool
        {
            Some(Tool::Compiler)
        } else if BUILD_DRIVERS.contains(&name) {
            Some(Tool::BuildDriver)
        } else {
            (LAUNCHERS.contains(&name) || LAUNCHERS.contains(&interpreter)).then_some(Tool::Launcher)
        }
    }

    /// The parts of .NET's SDK. Its build servers count as drivers, since they do not end with one compilation.
    pub fn of_dotnet(process: &Process) -> Option<Tool> {
        let is_in_sdk = process.executable.as_deref().is_some_and(|path| path.contains("/sdk/"));
        let program = match dotnet_program(process) {
            Some(program) => program,
            None if is_dotnet(process) && process.arguments.len() > 1 => return Some(Tool::BuildDriver),
            None => is_in_sdk.then_some(&*process.name)?,
        };
        match program {
            "MSBuild" | "VBCSCompiler" | "vstest.console" | "dotnet" | "dotnet-watch" | "rzc" => {
                Some(Tool::BuildDriver)
            }
            "csc" | "vbc" | "fsc" => Some(Tool::Compiler),
            _ => None,
        }
    }
}

fn is_dotnet(process: &Process) -> bool {
    process.name == "dotnet" || process.executable.as_deref().is_some_and(|path| path.ends_with("/dotnet"))
}

/// `app` for `dotnet exec --depsfile app.deps.json bin/app.dll`, and `None` for `dotnet test app.dll`.
pub fn dotnet_program(process: &Process) -> Option<&str> {
    let mut words = process.arguments.iter().skip(1).filter(|&word| word != "exec");
    loop {
        let word = words.next().filter(|_| is_dotnet(process))?;
        if !word.starts_with("--") {
            return word.strip_suffix(".dll").or(word.strip_suffix(".exe"))?.rsplit('/').next();
        }
        words.next();
    }
}

/// `gcc` for `x86_64-linux-gnu-gcc-12`.
fn without_target_and_version(name: &str) -> &str {
    let name = name.rsplit("-linux-gnu-").next().unwrap_or(name);
    let is_version = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    name.rsplit_once('-').filter(|(_, version)| is_version(version)).map_or(name, |(name, _)| name)
}

/// The argument that asks a build driver to run something, as `run` does in `cargo run`.
pub fn running_verb(arguments: &[String]) -> Option<&str> {
    let mut words = arguments.iter().skip(1).map(String::as_str).take_while(|&word| word != "--");
    words.find(|word| ["run", "r", "test", "t", "bench", "nextest"].contains(word))
}

/// It came with the system, so the user did not just build it.
pub fn is_installed(process: &Process) -> bool {
    let Some(path) = process.executable.as_deref() else { return true };
    if dotnet_program(process).is_some() {
        return Tool::of_dotnet(process).is_some();
    }
    // Container images often build under `/usr/src`.
    let folders = ["/usr/", "/bin/", "/sbin/", "/lib", "/snap/", "/nix/store/"];
    folders.iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/usr/src/")
}
