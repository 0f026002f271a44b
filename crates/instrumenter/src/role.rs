//! Which processes the user means.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use vesper_kernel::inode::Inode;
use vesper_profile::Process;
use vesper_profile::tool::{self, Tool};
use vesper_spec::wildcard_matches;

/// A program that a process has just begun to run.
#[derive(Clone, Debug)]
pub struct Launched {
    /// Of the ELF file.
    pub path: PathBuf,
    /// The file name that was executed: a script's own, not its interpreter's.
    pub name: String,
    pub arguments: Vec<String>,
    /// Of the nearest ancestor that was seen, which may be the same process before its `exec`. `None` for
    /// the command itself.
    pub parent: Option<Role>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is instrumented, and its libraries are asked about.
    Target,
    /// What it starts is a target.
    Launcher,
    /// `make`, `cargo run`, or a system program under one. The user's own programs under it are targets.
    BuildDriver,
    /// A compiler or a build script. Nothing under it is a target.
    Build,
    /// A system program that a target ran.
    Helper,
}

impl Launched {
    /// `wanted` is the `--program`, and `was_target` whether the same file has been a target before.
    pub(crate) fn role(&self, wanted: Option<&str>, was_target: bool) -> Role {
        if let Some(wanted) = wanted {
            return if self.is_called(wanted) { Role::Target } else { Role::Launcher };
        }
        let tool = self.tool_called(&self.name);
        let is_shell = self.tool_called(&self.file_name()) == Some(Tool::Launcher);
        let is_build_script = self.name.starts_with("build-script-");
        match self.parent {
            Some(Role::Build) => Role::Build,
            _ if Tool::of_dotnet(&self.process(&self.name)) == Some(Tool::BuildDriver) => Role::BuildDriver,
            None | Some(Role::Launcher) => match tool {
                _ if self.is_rustup() => Role::Launcher,
                _ if self.is_users_namesake() => Role::Target,
                Some(Tool::BuildDriver) if !self.only_works_itself() => Role::BuildDriver,
                _ if is_shell || tool == Some(Tool::Launcher) => Role::Launcher,
                _ => Role::Target,
            },
            Some(Role::BuildDriver) => match tool {
                Some(Tool::Compiler) => Role::Build,
                _ if was_target && !self.is_installed() => Role::Target,
                _ if is_shell || tool == Some(Tool::BuildDriver) || self.is_installed() => Role::BuildDriver,
                _ => Role::Target,
            },
            Some(Role::Target | Role::Helper) => match tool {
                _ if was_target => Role::Target,
                _ if is_build_script => Role::Build,
                Some(Tool::BuildDriver) if self.is_installed() => Role::BuildDriver,
                _ if is_shell || self.is_installed() => Role::Helper,
                _ => Role::Target,
            },
        }
    }

    /// rustup's stand-in for a tool, which is a link to rustup, symbolic or hard.
    pub(crate) fn is_rustup(&self) -> bool {
        let inode = Inode::at(&self.path);
        self.file_name() == "rustup"
            || (inode.is_some() && inode == Inode::at(self.path.with_file_name("rustup")))
    }

    fn is_called(&self, wanted: &str) -> bool {
        let name = wanted.rsplit('/').next().unwrap_or(wanted);
        let is_stand_in = self.is_rustup() && name != "rustup";
        let process = self.process(&self.name);
        let is_its_assembly = |program| wildcard_matches(name.strip_suffix(".dll").unwrap_or(name), program);
        !is_stand_in && (wildcard_matches(name, &self.name) || wildcard_matches(name, &self.file_name()))
            || tool::dotnet_program(&process).is_some_and(is_its_assembly)
    }

    fn file_name(&self) -> Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    fn process(&self, name: &str) -> Process {
        Process {
            name: name.into(),
            executable: Some(self.path.to_string_lossy().into()),
            arguments: self.arguments.clone(),
            ..Process::default()
        }
    }

    fn tool_called(&self, name: &str) -> Option<Tool> {
        Tool::of(&self.process(name))
    }

    /// As `cargo metadata` does, or `go vet`.
    fn only_works_itself(&self) -> bool {
        matches!(&*self.name, "cargo" | "go") && tool::running_verb(&self.arguments).is_none()
    }

    /// `./ninja` is a program that the user is working on, whatever its name.
    fn is_users_namesake(&self) -> bool {
        let typed = self.arguments.first().map_or("", String::as_str);
        typed.contains('/')
            && Path::new(typed).is_relative()
            && self.name == self.file_name()
            && !self.is_installed()
    }

    /// It came with the system or with a toolchain.
    fn is_installed(&self) -> bool {
        let path = self.path.to_string_lossy();
        let toolchains = ["rustup/toolchains/", "/pkg/tool/", "/lib/rustlib/"];
        let rustup_home = std::env::var_os("RUSTUP_HOME").filter(|home| !home.is_empty());
        tool::is_installed(&self.process(&self.name))
            || toolchains.iter().any(|folder| path.contains(folder))
            || rustup_home.is_some_and(|home| self.path.starts_with(Path::new(&home).join("toolchains")))
            || self.is_rustup()
    }
}

#[cfg(test)]
mod tests {
    use Role::{Build, BuildDriver, Helper, Launcher, Target};

    use super::*;

    const CARGO: &str = "/home/u/.rustup/toolchains/stable/bin/cargo";

    /// Each process is `ELF-PATH ARGV0 ARG...`, and the child of the one before.
    fn roles(wanted: Option<&str>, chain: &[&str]) -> Vec<Role> {
        let (mut roles, mut targets) = (Vec::new(), Vec::new());
        for line in chain {
            let mut words = line.split(' ').map(String::from);
            let path = PathBuf::from(words.next().unwrap());
            let arguments: Vec<_> = words.collect();
            let name = arguments[0].rsplit('/').next().unwrap().to_owned();
            let launched = Launched { path: path.clone(), name, arguments, parent: roles.last().copied() };
            roles.push(launched.role(wanted, targets.contains(&path)));
            targets.extend((roles.last() == Some(&Target)).then_some(path));
        }
        roles
    }

    #[test]
    fn what_launchers_start_is_a_target_but_not_its_system_helpers() {
        let chain = ["/usr/bin/env env", "/usr/bin/dash ./run.sh", "/usr/bin/git git", "/usr/bin/dash sh"];
        assert_eq!(roles(None, &chain), [Launcher, Launcher, Target, Helper]);
        let chain = ["/usr/bin/git git", "/usr/bin/less less", "/usr/bin/git git", "/home/u/hook hook"];
        assert_eq!(roles(None, &chain), [Target, Helper, Target, Target]);
    }

    #[test]
    fn a_build_is_left_alone_and_its_result_is_not() {
        let (proxy, cargo) = ("/home/u/.cargo/bin/rustup cargo run", &*format!("{CARGO} cargo run"));
        assert_eq!(
            roles(None, &[proxy, cargo, "/w/target/debug/shop shop"]),
            [Launcher, BuildDriver, Target]
        );
        let script = "/w/target/debug/build/x/build-script-build build-script-build";
        assert_eq!(roles(None, &[cargo, script, "/w/generate generate"]), [BuildDriver, Build, Build]);
        let chain = ["/usr/bin/make make", "/usr/bin/dash sh", "/usr/bin/sed sed", "/w/shop ./shop"];
        assert_eq!(roles(None, &chain), [BuildDriver, BuildDriver, BuildDriver, Target]);
    }

    #[test]
    fn dotnets_sdk_is_left_alone_and_the_programs_that_it_runs_are_not() {
        let chain = |lines: &[&str]| {
            let lines: Vec<_> =
                lines.iter().map(|line| format!("/usr/lib/dotnet/dotnet dotnet {line}")).collect();
            roles(None, &lines.iter().map(String::as_str).collect::<Vec<_>>())
        };
        assert_eq!(chain(&["run", "exec bin/app.dll run"]), [BuildDriver, Target]);
        assert_eq!(
            chain(&["test app.dll", "sdk/MSBuild.dll", "exec sdk/csc.dll"]),
            [BuildDriver, BuildDriver, Build]
        );
        assert_eq!(chain(&["--roll-forward Major sdk/csc.dll a.cs"]), [Target]);
        assert_eq!(chain(&["app.dll", "build"]), [Target, BuildDriver]);
    }

    #[test]
    fn a_tool_that_is_the_work_is_a_target() {
        assert_eq!(roles(None, &[&format!("{CARGO} cargo metadata")]), [Target]);
        assert_eq!(roles(None, &["/usr/bin/gcc-12 gcc", "/usr/lib/gcc/cc1 cc1"]), [Target, Helper]);
        assert_eq!(roles(None, &["/w/ninja ./ninja"]), [Target]);
    }

    #[test]
    fn a_named_program_is_the_only_target() {
        let chain = ["/w/shop ./shop", "/usr/bin/bash ./run.sh", "/usr/bin/gcc gcc", "/usr/lib/gcc/cc1 cc1"];
        assert_eq!(roles(Some("bash"), &chain), [Launcher, Target, Launcher, Launcher]);
        assert_eq!(roles(Some("cc*"), &chain), [Launcher, Launcher, Launcher, Target]);
    }
}
