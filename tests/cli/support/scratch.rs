use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::Report;

const NOBODY: u32 = 65534;

/// A folder to build and record in. Under root, Vesper runs as `nobody`, since users are not root.
pub struct Scratch {
    folder: TempDir,
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn success(self) -> Finished {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    Finished {
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

impl Scratch {
    pub fn new() -> Scratch {
        let scratch = Scratch { folder: TempDir::new().unwrap() };
        // It is the user's home too, and Vesper keeps no code where others can write.
        fs::set_permissions(scratch.folder.path(), Permissions::from_mode(0o755)).unwrap();
        if rustix::process::geteuid().is_root() {
            chown(scratch.folder.path(), Some(NOBODY), None).unwrap();
        }
        // `nobody` may not be able to reach the build folder. Another process makes the copy, because a
        // descriptor open for writing here could leak into a parallel test's fork and make the file busy.
        scratch.tool("cp", &[env!("CARGO_BIN_EXE_vesper"), ".vesper"]);
        scratch
    }

    /// The name in `VESPER_SESSION` for its commands. Sessions are machine-wide, so no two tests may share one.
    pub fn session(&self) -> String {
        let folder = self.folder.path().file_name().unwrap().to_str().unwrap();
        format!("test-{}", folder.trim_start_matches('.'))
    }

    /// The path of a file under `tests/programs`.
    pub fn source(name: &str) -> String {
        format!("{}/tests/programs/{name}", env!("CARGO_MANIFEST_DIR"))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs a build tool in the folder, as the user who runs the tests.
    #[track_caller]
    pub fn tool(&self, program: &str, arguments: &[&str]) -> Finished {
        let mut command = Command::new(program);
        finish(command.args(arguments).current_dir(self.folder.path()).env("VESPER_SESSION", self.session()))
            .success()
    }

    /// Builds a file of `tests/programs` with `-O2 -g` and no frame pointers, unless `flags` say otherwise.
    #[track_caller]
    pub fn compile(&self, compiler: &str, source: &str, output: &str, flags: &[&str]) {
        let source = Scratch::source(source);
        let usual = [&source, "-o", output, "-O2", "-g", "-fomit-frame-pointer", "-pthread"];
        self.tool(compiler, &[&usual, flags].concat());
    }

    /// A command that runs in the folder as an ordinary user.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.command_as_tester(program);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// The same as the user who runs the tests, who may be root.
    pub fn command_as_tester(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("HOME", self.folder.path()).stdin(Stdio::null());
        command
            .env("VESPER_SESSION", self.session())
            .env_remove("VESPER_MONITOR")
            .env_remove("VESPER_RUNTIME");
        for variable in ["XDG_CACHE_HOME", "XDG_DATA_HOME", "VESPER_CACHE_DIR", "VESPER_CACHE_LIMIT"] {
            command.env_remove(variable);
        }
        for variable in ["DEBUGINFOD_URLS", "DEBUGINFOD_CACHE_PATH"] {
            command.env_remove(variable);
        }
        command
    }

    pub fn vesper_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(self.path(".vesper"));
        command.args(arguments);
        command
    }

    pub fn vesper(&self, arguments: &[&str]) -> Finished {
        finish(&mut self.vesper_command(arguments))
    }

    /// Runs `vesper record ARGUMENTS`, which must succeed.
    #[track_caller]
    pub fn record(&self, arguments: &[&str]) -> Finished {
        self.vesper(&[&["record"], arguments].concat()).success()
    }

    /// A view of the newest profile.
    #[track_caller]
    pub fn report(&self, view: &str, arguments: &[&str]) -> Report {
        let output = self.vesper(&[&["report", "--format", "json", "--view", view], arguments].concat());
        Report(serde_json::from_str(&output.success().stdout).unwrap())
    }
}

/// Ends a session that the test has left, whether the ordinary user's or root's.
impl Drop for Scratch {
    fn drop(&mut self) {
        let sockets = fs::read("/proc/net/unix").unwrap_or_default();
        if String::from_utf8_lossy(&sockets).contains(&self.session()) {
            for mut command in [self.vesper_command(&[]), self.command_as_tester(self.path(".vesper"))] {
                let _ = command.args(["session", "stop"]).output();
            }
        }
    }
}
