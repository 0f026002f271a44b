//! Which code is the user's: what lies outside the system's modules, the standard library and
//! downloaded packages.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_profile::{Module, ModuleKind, SymbolSource, is_dotnet_system};
use vesper_spec::Outline;

use crate::{Function, FunctionKind};

#[rustfmt::skip]
const LIBRARY_FOLDER_STARTS: &[&str] = &[
    "/rustc/", "/rust/deps/", "/cargo/registry/", "library/core/", "library/std/", "library/alloc/",
    "/usr/include/", "/usr/local/include/", "/usr/lib/", "/usr/lib64/", "/usr/share/go", "/usr/local/go/",
];

#[rustfmt::skip]
const LIBRARY_FOLDER_PARTS: &[&str] = &[
    "/registry/src/", "cargo/git/checkouts/", "/lib/rustlib/", "/include/c++/", "/lib/gcc/", "/lib/clang/",
    "/sysdeps/", "/pkg/mod/", "/.conan2/", "/vcpkg_installed/", "/_deps/",
];

/// The standard libraries, and the crates that Rust's is built from.
#[rustfmt::skip]
const LIBRARY_NAMESPACES: &[&str] = &[
    "std", "core", "alloc", "test", "hashbrown", "compiler_builtins", "panic_unwind", "__rustc", "addr2line",
    "adler", "adler2", "gimli", "miniz_oxide", "rustc_demangle", "std_detect",
];

#[rustfmt::skip]
const RUST_PRIMITIVES: &[&str] = &[
    "str", "char", "bool", "f32", "f64", "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64",
    "i128", "isize",
];

#[rustfmt::skip]
const GO_PACKAGES: &[&str] = &[
    "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database",
    "encoding", "errors", "flag", "fmt", "hash", "html", "image", "internal", "io", "iter", "log", "maps",
    "math", "mime", "net", "os", "path", "reflect", "regexp", "runtime", "slices", "sort", "strconv",
    "strings", "sync", "syscall", "testing", "text", "time", "unicode",
];

/// How the C library's functions look in a static program that has no lines for them.
const RUNTIME_STARTS: &[&str] =
    &["__", "_IO_", "_int_", "_dl_", "_Unwind_", "pthread_", "operator new", "operator delete"];
#[rustfmt::skip]
const RUNTIME_NAMES: &[&str] = &[
    "_start", "_init", "_fini", "start_thread", "clone", "clone3", "malloc", "calloc", "realloc", "free",
    "cfree", "memcpy", "memmove", "memset", "memcmp", "strlen", "qsort", "qsort_r", "printf", "exit",
];

/// Marks the user's own among functions that are all taken for a library's so far.
pub(crate) fn claim(functions: &mut [Function]) {
    let starts_rust = |function: &&Function| function.name.starts_with("std::rt::lang_start");
    let rust_programs: FxHashSet<u32> =
        functions.iter().filter(starts_rust).filter_map(|function| Some(function.module?.id)).collect();
    let modules: FxHashMap<u32, &Module> =
        functions.iter().filter_map(|function| function.module).map(|module| (module.id, module)).collect();
    let paths: FxHashSet<&Path> = modules.values().map(|module| module.path()).collect();
    // The SDK puts a copy of its launcher beside each program, under the program's name.
    let is_launcher = |module: &Module| paths.contains(&*module.path().with_added_extension("dll"));
    let is_script = |function: &Function| function.is_generated() && function.file.is_some_and(is_own_script);
    let has_scripts = functions.iter().any(is_script);
    let foreign = modules.values().filter(|module| {
        is_system(module) || module.is_package || is_launcher(module) || has_scripts && is_interpreter(module)
    });
    let foreign: FxHashSet<u32> = foreign.map(|module| module.id).collect();
    for function in functions {
        let Some(module) = function.module.filter(|module| !foreign.contains(&module.id)) else { continue };
        // rustc writes a C `main` of its own, which calls the user's `crate::main`.
        let is_rust_entry = function.name == "main" && rust_programs.contains(&module.id);
        let is_foreign = match module.kind() {
            ModuleKind::Assembly => is_library_method(&function.name, module),
            ModuleKind::Generated => !is_script(function),
            _ => is_rust_entry || is_library(&function.name, function.file),
        };
        if !is_foreign {
            function.kind = FunctionKind::Mine;
        }
    }
}

fn is_system(module: &Module) -> bool {
    // Of an assembly that could be read, `is_package` tells better than its name.
    let was_read = module.kind() == ModuleKind::Assembly && module.symbols() != SymbolSource::None;
    module.kind() == ModuleKind::Vdso
        || (!was_read && is_dotnet_system(module.path()))
        || module.path.starts_with(b"/lib")
        || module.path.starts_with(b"/usr/lib")
        || module.name().starts_with("ld-linux")
}

/// Such as `node`, `python3.13` or `libpython3.13.so.1.0`, wherever it is installed.
fn is_interpreter(module: &Module) -> bool {
    let name = module.name();
    let stem = name.trim_start_matches("lib").split(|it: char| !it.is_ascii_alphabetic()).next();
    matches!(stem, Some("node" | "nodejs" | "python")) && !name.contains('_')
}

/// Node.js and Python give their own modules a name in place of a path.
fn is_own_script(file: &str) -> bool {
    let is_installed =
        ["/node_modules/", "/lib/python3", "/lib64/python3"].iter().any(|part| file.contains(part));
    !is_installed && !file.starts_with("node:") && !file.starts_with("<frozen") && !is_library_source(file)
}

/// What the compiler, its source generators and the control API add to the user's assembly.
fn is_library_method(name: &str, assembly: &Module) -> bool {
    let is_in_own_namespace = name.starts_with(assembly.name().trim_end_matches("dll"));
    !is_in_own_namespace
        && ["System.", "Microsoft.VisualStudio.Profiler.", "{"].iter().any(|start| name.starts_with(start))
}

fn is_library(name: &str, file: Option<&str>) -> bool {
    match file {
        _ if name.ends_with("@plt") => true,
        Some(file) if is_library_source(file) => true,
        // Go's own sources can lie anywhere, and with `-trimpath` they lie nowhere.
        Some(file) if file.ends_with(".go") || file.ends_with("_amd64.s") || file == "<autogenerated>" => {
            is_go_standard(name) || !name.contains('.') || file.contains("@v")
        }
        Some(_) => false,
        None => is_library_name(name),
    }
}

fn is_library_source(file: &str) -> bool {
    LIBRARY_FOLDER_STARTS.iter().any(|start| file.starts_with(start))
        || LIBRARY_FOLDER_PARTS.iter().any(|part| file.contains(part))
}

fn is_go_standard(name: &str) -> bool {
    name.split_once(['.', '/']).is_some_and(|(package, _)| GO_PACKAGES.contains(&package))
}

fn is_library_name(name: &str) -> bool {
    if name.contains("+0x") {
        return false;
    }
    let is_standard =
        |path: &str| path.split_once("::").is_some_and(|(top, _)| LIBRARY_NAMESPACES.contains(&top));
    let path = Outline::of(name).path;
    // In `<usize as core::fmt::Display>::fmt`, the type has no crate to go by.
    let has_bare_type = name.starts_with('<') && path.matches("::").count() == 1;
    let is_primitive = name.starts_with("<[")
        || (name.starts_with('<')
            && path.split_once("::").is_some_and(|(top, _)| RUST_PRIMITIVES.contains(&top)));
    let by_trait = || Outline::by_trait(name).path;
    is_standard(&path)
        || ((has_bare_type || is_primitive) && is_standard(&by_trait()))
        // Only the standard library can give a primitive a method outside a trait, as in `<str>::trim`.
        || (is_primitive && by_trait() == path)
        || is_go_standard(&path)
        || RUNTIME_NAMES.contains(&path.as_str())
        || RUNTIME_STARTS.iter().any(|start| path.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_decide_before_names() {
        assert!(!is_library("std::hash<Item>::operator()(Item const&)", Some("/home/a/shop/item.h")));
        assert!(is_library("regex::find", Some("/home/a/.cargo/registry/src/index/regex-1.0/src/lib.rs")));
        assert!(is_library("swap", Some("/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../include/c++/12/move.h")));
        assert!(is_library("runtime.mallocgc", Some("runtime/malloc.go")));
        assert!(!is_library("main.work", Some("/home/a/shop/main.go")));
    }

    #[test]
    fn names_decide_where_there_are_no_lines() {
        for name in [
            "void std::sort<int*>(int*, int*)",
            "<u8 as core::fmt::Debug>::fmt",
            "_start",
            "puts@plt",
            "<str>::to_lowercase",
            "<[wc::Word]>::sort",
            "<u64 as core::fmt::Display>::fmt::{closure#0}",
            "miniz_oxide::inflate::core::decompress",
        ] {
            assert!(is_library(name, None), "{name}");
        }
        for name in [
            "std::string shop::name<int>()",
            "<wc::Word as core::fmt::Debug>::fmt",
            "<str as wc::Stem>::stem",
            "<wc::Word>::new",
            "sort.part.0",
            "os.x+0x10",
        ] {
            assert!(!is_library(name, None), "{name}");
        }
    }
}
