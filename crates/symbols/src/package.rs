use std::fs;
use std::path::Path;

use serde_json::Value;
use vesper_assembly::Assembly;
use vesper_profile::is_dotnet_system;

use crate::search::read_file;

/// A package's files lie beside the application, or as deep as `runtimes/linux-x64/lib/net8.0/`.
const FOLDERS_BENEATH_APPLICATION: usize = 4;

/// The name alone does not tell, since users call their own assemblies `Microsoft.Extensions.Shop` too.
pub fn is_framework(path: &Path, assembly: &Assembly) -> bool {
    is_dotnet_system(path) && assembly.is_microsofts()
}

/// Whether an assembly came from a NuGet package. A build copies those beside the user's own, and only the
/// application's `.deps.json` tells them apart.
pub fn is_nuget_package(assembly: &Path) -> bool {
    let (path, name) = (assembly.to_string_lossy(), assembly.file_name().unwrap_or_default());
    let depth = if path.contains("/runtimes/") { FOLDERS_BENEATH_APPLICATION } else { 0 };
    let folders = assembly.ancestors().skip(1).take(1 + depth);
    let files = folders.filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let lists_it = |manifest: Value| {
        let targets = manifest["targets"].as_object().into_iter().flat_map(|targets| targets.values());
        targets.filter_map(Value::as_object).flatten().any(|(library, parts)| {
            let lists = ["runtime", "runtimeTargets"].into_iter().filter_map(|kind| parts[kind].as_object());
            manifest["libraries"][library]["type"] == "package"
                && lists.flatten().any(|(file, _)| Path::new(file).ends_with(name))
        })
    };
    path.contains("/.nuget/packages/")
        || files
            .filter(|file| file.file_name().as_encoded_bytes().ends_with(b".deps.json"))
            .filter_map(|file| serde_json::from_slice(&read_file(&file.path()).ok()?).ok())
            .any(lists_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manifest_tells_packages_from_projects() {
        let folder = tempfile::tempdir().unwrap();
        let manifest = serde_json::json!({
            "targets": { ".NETCoreApp,Version=v8.0": {
                "Shop/1.0.0": { "runtime": { "Shop.dll": {} } },
                "Csv/2.1.0": {
                    "runtime": { "lib/net6.0/Csv.dll": {} },
                    "runtimeTargets": { "runtimes/unix/lib/net6.0/Csv.Unix.dll": {} },
                },
            } },
            "libraries": { "Shop/1.0.0": { "type": "project" }, "Csv/2.1.0": { "type": "package" } },
        });
        fs::write(folder.path().join("Shop.deps.json"), manifest.to_string()).unwrap();
        let names = ["Csv.dll", "runtimes/unix/lib/net6.0/Csv.Unix.dll", "Shop.dll", "sv.dll"];
        assert_eq!(names.map(|name| is_nuget_package(&folder.path().join(name))), [true, true, false, false]);
    }
}
