//! Building and running C# with no project and no network.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Scratch, finish, have};

/// The installation that holds the `dotnet` on the `PATH`.
pub struct Dotnet {
    pub root: PathBuf,
}

impl Dotnet {
    /// `None` skips the test, as [`have`] does.
    pub fn find() -> Option<Dotnet> {
        have(&["dotnet"]).then_some(())?;
        let path = std::env::var_os("PATH")?;
        let found = std::env::split_paths(&path).find_map(|folder| folder.join("dotnet").canonicalize().ok());
        Some(Dotnet { root: found?.parent()?.to_owned() })
    }

    /// The folder of the newest version beneath `folder`.
    pub fn newest(&self, folder: &str) -> PathBuf {
        let versions = fs::read_dir(self.root.join(folder)).unwrap().map(|entry| entry.unwrap().path());
        versions.max_by_key(|path| version_of(path)).unwrap()
    }

    /// The SDK's C# compiler.
    pub fn compiler(&self) -> PathBuf {
        self.newest("sdk").join("Roslyn/bincore/csc.dll")
    }

    /// The compiler's options that stand in for a project.
    pub fn references(&self, framework: &str) -> Vec<String> {
        let references = self.newest(&format!("packs/{framework}.Ref/"));
        let folder = fs::read_dir(references.join("ref")).unwrap().next().unwrap().unwrap().path();
        let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let libraries = files.filter(|file| file.extension().is_some_and(|extension| extension == "dll"));
        libraries.map(|file| format!("-r:{}", file.display())).collect()
    }

    /// Builds `NAME.dll`, optimised and with a Portable PDB, from files of `tests/programs` or absolute paths.
    #[track_caller]
    pub fn compile(&self, scratch: &Scratch, name: &str, sources: &[&str], flags: &[&str]) {
        let mut command = Command::new(self.root.join("dotnet"));
        command.current_dir(scratch.path("")).arg(self.compiler());
        command.args(["-nologo", "-noconfig", "-nostdlib", "-o+", "-unsafe", "-debug:portable"]);
        command.args(self.references("Microsoft.NETCore.App")).arg(format!("-out:{name}.dll")).args(flags);
        command.args(sources.iter().map(|source| Path::new(&Scratch::source("")).join(source)));
        finish(&mut command).success();

        let major = version_of(&self.newest("packs/Microsoft.NETCore.App.Ref"))[0];
        let framework =
            serde_json::json!({ "name": "Microsoft.NETCore.App", "version": format!("{major}.0.0") });
        let config = serde_json::json!({ "runtimeOptions": { "framework": framework } });
        fs::write(scratch.path(format!("{name}.runtimeconfig.json")), config.to_string()).unwrap();
    }
}

fn version_of(folder: &Path) -> Vec<u32> {
    folder
        .file_name()
        .unwrap()
        .to_string_lossy()
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect()
}
