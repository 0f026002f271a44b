//! From a symbol's name to the one in the source.

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// What compilers append to the parts and specialised copies of a function, with or without a number.
const CLONE_SUFFIXES: [&str; 13] = [
    "cold",
    "part",
    "isra",
    "constprop",
    "lto_priv",
    "localalias",
    "llvm",
    "__uniq",
    "__part",
    "specialized",
    "argprom",
    "argelim",
    "abi0",
];

/// Back references let a short symbol stand for a name of exponential length.
const LONGEST_NAME: usize = 64 << 10;

/// Template-heavy code passes the demangler's default.
const DEEPEST_NESTING: u32 = 200;

pub(crate) fn source_name(symbol: &[u8]) -> String {
    let symbol = String::from_utf8_lossy(without_version(symbol));
    demangle(&symbol).unwrap_or_else(|| without_clone_suffixes(&symbol).to_owned())
}

/// `None` for a name that is not mangled.
pub(crate) fn demangle(symbol: &str) -> Option<String> {
    let symbol = without_clone_suffixes(symbol);
    // A legacy Rust name is also a valid C++ one, so Rust goes first, but only with the hash that marks it.
    if (symbol.starts_with("_R") || ends_with_rust_hash(symbol))
        && let Ok(name) = rustc_demangle::try_demangle(symbol)
    {
        return Some(format!("{name:#}"));
    }
    // The demangler would also take a C function called `f` for the type `float`.
    symbol.starts_with("_Z").then(|| demangle_cpp(symbol))?
}

/// `read@@GLIBC_2.2.5` is `read`.
pub(crate) fn without_version(symbol: &[u8]) -> &[u8] {
    symbol.split(|&byte| byte == b'@').next().filter(|name| !name.is_empty()).unwrap_or(symbol)
}

/// The symbol of the function that a `.cold` or `.cold.1` symbol is a part of.
pub(crate) fn cold_part_owner(symbol: &[u8]) -> Option<&[u8]> {
    let digits = symbol.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let unnumbered = &symbol[..symbol.len() - digits];
    unnumbered.strip_suffix(if digits == 0 { &b".cold"[..] } else { b".cold." })
}

fn without_clone_suffixes(mut symbol: &str) -> &str {
    while let Some((stem, suffix)) = symbol.rsplit_once('.')
        && !stem.is_empty()
        && (CLONE_SUFFIXES.contains(&suffix) || suffix.bytes().all(|byte| byte.is_ascii_digit()))
    {
        symbol = stem;
    }
    symbol
}

fn ends_with_rust_hash(symbol: &str) -> bool {
    let tail = symbol.as_bytes().last_chunk::<20>();
    matches!(tail, Some([b'1', b'7', b'h', hash @ .., b'E']) if hash.iter().all(u8::is_ascii_hexdigit))
}

fn demangle_cpp(symbol: &str) -> Option<String> {
    let parsed =
        Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(DEEPEST_NESTING)).ok()?;
    // Only templates have their return type in the symbol, and it would hide where the name starts.
    let options = DemangleOptions::new().no_return_type().recursion_limit(DEEPEST_NESTING);
    let mut name = BoundedName(String::new());
    parsed.structured_demangle(&mut name, &options).ok()?;
    Some(name.0)
}

struct BoundedName(String);

impl Write for BoundedName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() <= LONGEST_NAME { Ok(()) } else { Err(fmt::Error) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_read_as_in_the_source() {
        for (symbol, name) in [
            ("f", "f"),
            ("read@@GLIBC_2.2.5", "read"),
            ("parse.constprop.0.isra.0", "parse"),
            ("parse.part.3.cold", "parse"),
            ("_ZN4Shop5Order5totalEid", "Shop::Order::total(int, double)"),
            ("_ZNK4Shop5Order4sizeEv.cold", "Shop::Order::size() const"),
            ("_Z3maxIiET_S0_S0_", "max<int>(int, int)"),
            ("_ZL4stepi.llvm.4711", "step(int)"),
            ("_ZN2wc7is_stop17h0123456789abcdefE.llvm.123", "wc::is_stop"),
            ("_RNvNtCs1234_4shop5order5total", "shop::order::total"),
            ("_Znot a name", "_Znot a name"),
            ("main.main", "main.main"),
        ] {
            assert_eq!(source_name(symbol.as_bytes()), name);
        }
    }

    #[test]
    fn cold_parts_name_their_owner() {
        assert_eq!(cold_part_owner(b"f.cold"), Some(&b"f"[..]));
        assert_eq!(cold_part_owner(b"f.part.0.cold.12"), Some(&b"f.part.0"[..]));
        assert_eq!(cold_part_owner(b"scold"), None);
    }
}
