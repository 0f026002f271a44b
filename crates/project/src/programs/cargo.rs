use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::{Program, files_under, is_executable, relative, words};

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    target_directory: PathBuf,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    crate_types: Vec<String>,
    #[serde(default, rename = "required-features")]
    features: Vec<String>,
}

/// Binaries, and then examples.
pub fn programs(folder: &Path, base: &Path) -> Vec<Program> {
    if !folder.join("Cargo.toml").exists() {
        return Vec::new();
    }
    let Some(metadata) = metadata(folder) else { return already_built(folder) };
    let mut programs = Vec::new();
    for (kind, origin, place) in
        [("bin", "Cargo program", "release"), ("example", "Cargo example", "release/examples")]
    {
        for package in &metadata.packages {
            for target in package.targets.iter().filter(|it| it.kind == [kind] && it.crate_types == ["bin"]) {
                let mut build = words(&["cargo", "build", "--release", &format!("--{kind}"), &target.name]);
                if metadata.packages.len() > 1 {
                    build.extend(words(&["--package", &package.name]));
                }
                if !target.features.is_empty() {
                    build.extend(words(&["--features", &target.features.join(",")]));
                }
                if !base.starts_with(&metadata.workspace_root) {
                    build.extend(words(&["--manifest-path", &relative(&folder.join("Cargo.toml"), base)]));
                }
                // For source lines. The code stays the same.
                build.extend(words(&[
                    "--config=profile.release.debug=true",
                    "--config=profile.release.strip=false",
                ]));
                let path = metadata.target_directory.join(place).join(&target.name);
                programs.push(Program {
                    name: target.name.clone(),
                    origin,
                    path,
                    build: vec![build],
                    content_root: None,
                });
            }
        }
    }
    programs
}

/// For a machine with no Cargo, such as a container that the project is mounted in.
fn already_built(folder: &Path) -> Vec<Program> {
    let files =
        ["target/release", "target/debug"].iter().flat_map(|place| files_under(&folder.join(place), 0, &[]));
    let program = |path: PathBuf| Program {
        name: path.file_name().unwrap_or_default().display().to_string(),
        origin: "Cargo program, as it was last built",
        path,
        build: Vec::new(),
        content_root: None,
    };
    files.filter(|file| file.extension().is_none() && is_executable(file)).map(program).collect()
}

fn metadata(folder: &Path) -> Option<Metadata> {
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).env("RUSTUP_AUTO_INSTALL", "0");
    serde_json::from_slice(&cargo.current_dir(folder).stdin(Stdio::null()).output().ok()?.stdout).ok()
}
