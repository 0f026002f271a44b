//! Whether a `--module` names a file.

use vesper_kernel::inode::Inode;
use vesper_spec::wildcard_matches;

use crate::original::Original;

/// The names that a library goes by.
pub(crate) struct ModuleNames<'a> {
    original: &'a Original,
    names: Vec<String>,
}

impl<'a> ModuleNames<'a> {
    pub fn of(original: &'a Original) -> ModuleNames<'a> {
        let soname = original.image().ok().and_then(|image| image.soname());
        let mut names =
            vec![original.path.file_name().unwrap_or_default().to_string_lossy().into(), original.name()];
        names.extend(soname.map(|soname| String::from_utf8_lossy(&soname).into_owned()));
        ModuleNames { original, names }
    }

    /// The one that the loader asked for.
    pub fn usual(&self) -> &str {
        &self.names[0]
    }

    pub fn include(&self, wanted: &str) -> bool {
        if wanted.contains('/') {
            let paths = [&self.original.path, &self.original.real_path];
            Inode::at(wanted) == Some(self.original.stamp().inode)
                || paths.iter().any(|path| wildcard_matches(wanted, &path.to_string_lossy()))
        } else {
            self.names.iter().any(|name| names_file(wanted, name))
        }
    }

    /// Why it must be left alone, even when it is named.
    pub fn untouchable(&self) -> Option<&'static str> {
        self.names.iter().find_map(|name| untouchable(name))
    }
}

/// `libz` and `libz.so` name `libz.so.1`, but `libz` does not name `libzstd.so`.
fn names_file(wanted: &str, name: &str) -> bool {
    let is_version = |rest: &str| {
        rest.starts_with(".so") || rest == ".dll" || (wanted.contains(".so") && rest.starts_with('.'))
    };
    wildcard_matches(wanted, name) || name.strip_prefix(wanted).is_some_and(is_version)
}

fn untouchable(name: &str) -> Option<&'static str> {
    let is_any = |stems: &[&str]| stems.iter().any(|stem| names_file(stem, name));
    if is_any(&["libvesper*.so"]) {
        Some("it is a part of Vesper")
    } else if is_any(&["libasan", "liblsan", "libtsan", "libubsan", "libhwasan", "libclang_rt.*"]) {
        Some("it is a sanitizer's runtime, which has to run before the probes can be loaded")
    } else if is_any(&["libc", "libdl", "libpthread", "ld-linux*"]) {
        Some(
            "it is the C library, which the probes themselves need; calls to it are counted without --module",
        )
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_may_be_left_off() {
        for wanted in ["libz.so.1.2", "libz.so.1", "libz.so", "libz", "libz*", "*z.so*"] {
            assert!(names_file(wanted, "libz.so.1.2"), "{wanted}");
        }
        for wanted in ["lib", "libz.s", "libz.so.1.", "z", "", "libz.so.12"] {
            assert!(!names_file(wanted, "libz.so.1.2"), "{wanted}");
        }
    }

    #[test]
    fn what_the_probes_rest_on_is_untouchable() {
        for name in ["libc.so.6", "libvesper-audit.so", "libtsan.so.2", "libclang_rt.asan-x86_64.so"] {
            assert!(untouchable(name).is_some(), "{name}");
        }
        for name in ["libcurl.so.4", "libc++.so.1", "libm.so.6"] {
            assert_eq!(untouchable(name), None);
        }
    }
}
