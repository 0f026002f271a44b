//! What a program loads.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use vesper_image::Image;

use crate::command::output_of;

/// The libraries that `loader` maps before `file` starts. It lists them, and runs none of their code.
///
/// `None` where it gives no list. A library that it cannot find is left out.
pub(crate) fn at_start(loader: &Path, file: &Path) -> Option<Vec<PathBuf>> {
    let mut command = Command::new(loader);
    // With these it would run auditors, or relocate and so run resolvers.
    for variable in ["LD_AUDIT", "LD_WARN", "LD_VERBOSE", "LD_DEBUG", "LD_TRACE_PRELINKING"] {
        command.env_remove(variable);
    }
    let listing = output_of(command.env("LD_TRACE_LOADED_OBJECTS", "1").arg("--list").arg(file))?;
    let libraries: Vec<_> = listing.split(|&byte| byte == b'\n').filter_map(path_in).collect();
    (!libraries.is_empty()).then_some(libraries)
}

/// A line is `NAME => PATH (0xADDRESS)` or `PATH (0xADDRESS)`.
fn path_in(line: &[u8]) -> Option<PathBuf> {
    let line = line.strip_prefix(b"\t")?;
    let entry = &line[..line.windows(4).rposition(|part| part == b" (0x")?];
    let arrow = entry.windows(4).position(|part| part == b" => ");
    let path = &entry[arrow.map_or(0, |at| at + 4)..];
    (!path.starts_with(b"linux-vdso")).then(|| OsStr::from_bytes(path).into())
}

/// Whether the module can load a plugin or start a program, and so bring in functions that are not known yet.
pub(crate) fn can_bring_more(image: &Image) -> bool {
    let is_loading = |name: &[u8]| {
        matches!(name, b"dlopen" | b"dlmopen" | b"system" | b"popen" | b"fexecve")
            || [&b"execl"[..], b"execv", b"posix_spawn"].iter().any(|family| name.starts_with(family))
    };
    let table = image.dynamic_symbols().unwrap_or_default();
    table.symbols().any(|symbol| symbol.address.is_none() && is_loading(table.name(&symbol)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_loaders_lines() {
        for (line, path) in [
            ("\tlibz.so.1 => /my (0x) lib/libz.so.1 (0x00007f00)", Some("/my (0x) lib/libz.so.1")),
            ("\t./libshop.so (0x00007f00)", Some("./libshop.so")),
            ("\tlinux-vdso.so.1 (0x00007ffc)", None),
            ("\tlibgone.so => not found", None),
        ] {
            assert_eq!(path_in(line.as_bytes()), path.map(PathBuf::from));
        }
    }
}
