use std::path::Path;

const FOLDERS: [&str; 3] =
    ["/shared/Microsoft.NETCore.App/", "/shared/Microsoft.AspNetCore.App/", "/host/fxr/"];

/// A self-contained program has these in its own folder. Each stands for the names that go on after a dot, too.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "libhostfxr", "libhostpolicy", "libnethost", "libcoreclr", "libcoreclrtraceptprovider", "libclrjit", "libclrgc",
    "libclrgcexp", "libSystem", "System", "mscorlib", "netstandard", "WindowsBase", "Microsoft.CSharp",
    "Microsoft.VisualBasic", "Microsoft.Win32", "Microsoft.AspNetCore", "Microsoft.Extensions",
    "Microsoft.JSInterop", "Microsoft.Net.Http",
];

/// Whether a file is part of the .NET host, runtime or framework, wherever that is installed.
pub fn is_dotnet_system(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named = |known: &&str| name.strip_prefix(known).is_some_and(|rest| rest.starts_with('.'));
    name == "dotnet"
        || (name.ends_with(".dll") || name.ends_with(".so")) && NAMES.iter().any(is_named)
        || FOLDERS.iter().any(|folder| path.to_string_lossy().contains(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_framework_is_known_in_any_folder() {
        let is_system = |name| is_dotnet_system(&Path::new("/home/a/shop").join(name));
        for name in ["dotnet", "System.dll", "System.Linq.dll", "libSystem.Native.so", "host/fxr/8.0.1/x.so"]
        {
            assert!(is_system(name), "{name}");
        }
        for name in ["Shop.dll", "Systems.dll", "System.Tests", "Microsoft.CodeAnalysis.dll", "dotnet-shop"] {
            assert!(!is_system(name), "{name}");
        }
    }
}
