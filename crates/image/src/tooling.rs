//! Signs that a program traces processes itself, which it cannot do to one that a profiler traces.

use crate::{Binding, Image, SymbolTable};

impl Image {
    /// Whether it imports `ptrace`, as a debugger does.
    pub fn uses_ptrace(&self) -> bool {
        let table = self.dynamic_symbols().unwrap_or_default();
        table.symbols().any(|symbol| symbol.address.is_none() && table.name(&symbol) == b"ptrace")
    }

    /// Whether it needs or holds LeakSanitizer, which stops its own threads with `ptrace` at exit.
    pub fn has_leak_sanitizer(&self) -> bool {
        let libraries =
            self.dynamic().ok().flatten().map(|dynamic| dynamic.library_names()).unwrap_or_default();
        let dynamic = self.dynamic_symbols().unwrap_or_default();
        if libraries.iter().any(|name| is_sanitizer_library(name)) || mentions_sanitizer(&dynamic) {
            return true;
        }
        // `.symtab` can be large. A runtime that is linked into a dynamic program exports its `malloc`.
        let may_hold_runtime = libraries.is_empty()
            || dynamic.symbols().any(|symbol| symbol.address.is_some() && dynamic.name(&symbol) == b"malloc");
        may_hold_runtime && self.symbol_table().ok().flatten().is_some_and(|table| mentions_sanitizer(&table))
    }
}

/// By its file name: whether it brings LeakSanitizer.
pub fn is_sanitizer_library(name: &[u8]) -> bool {
    let name = name.strip_prefix(b"libclang_rt.").or(name.strip_prefix(b"lib")).unwrap_or_default();
    [&b"asan"[..], b"lsan", b"hwasan"]
        .iter()
        .any(|sanitizer| matches!(name.strip_prefix(*sanitizer), Some([b'.' | b'-', ..])))
}

/// Ordinary builds, GLib's for one, import the sanitizer's interface weakly or define its option hooks.
fn mentions_sanitizer(table: &SymbolTable) -> bool {
    let mut firm =
        table.symbols().filter(|symbol| symbol.address.is_some() || symbol.binding != Binding::Weak);
    firm.any(|symbol| {
        matches!(
            table.name(&symbol),
            b"__asan_init" | b"__hwasan_init" | b"__lsan_init" | b"__lsan_do_leak_check"
        )
    })
}
