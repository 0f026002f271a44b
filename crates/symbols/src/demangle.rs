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
pub fn demangle(symbol: &str) -> Option<String> {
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
    let repaired = with_constructor_return_type(symbol);
    // The parser stumbles over some of GCC's `enable_if` return types. The name before them is still good.
    let (parsed, _) =
        Symbol::with_tail_and_options(repaired.as_deref().unwrap_or(symbol), &parse_options()).ok()?;
    // Only templates have their return type in the symbol, and it would hide where the name starts.
    let options = DemangleOptions::new().no_return_type().hide_expression_literal_types();
    let mut name = BoundedName(String::new());
    parsed.structured_demangle(&mut name, &options.recursion_limit(DEEPEST_NESTING)).ok()?;
    // An empty parameter pack leaves its comma behind.
    Some(name.0.replace(", >", ">").replace(", &&)", ")").replace(", )", ")"))
}

/// `cpp_demangle` 0.6 takes the first parameter of a constructor template for a return type, and drops it.
/// This gives it a `void` to drop instead.
fn with_constructor_return_type(symbol: &str) -> Option<String> {
    // A name alone is a valid symbol too, that of a variable. So a parse tells where the name could end.
    let is_name = |text: &str| Symbol::new_with_options(text, &parse_options()).is_ok();
    let codes = symbol.as_bytes().windows(3).enumerate().filter(|_| symbol.starts_with("_ZN"));
    let mut constructors =
        codes.filter(|(_, code)| matches!(code, [b'C', b'1'..=b'4', b'I'])).map(|(at, _)| at + 2);
    let arguments = constructors.find(|&end| is_name(&format!("{}E", &symbol[..end])))?;
    let mut ends = symbol.match_indices('E').map(|(at, _)| at + 1).filter(|&end| end > arguments);
    let end = ends.find(|&end| is_name(&symbol[..end])).filter(|&end| symbol[..end].ends_with("EE"))?;
    Some(format!("{}v{}", &symbol[..end], &symbol[end..]))
}

fn parse_options() -> ParseOptions {
    ParseOptions::default().recursion_limit(DEEPEST_NESTING)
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
            ("_ZN5OrderC2IiEET_d", "Order::Order<int>(int, double)"),
            ("_ZN3BoxIN3ABC1IEE3getEi", "Box<ABC::I>::get(int)"),
            ("_ZSt10_ConstructIiJEEvPT_DpOT0_", "std::_Construct<int>(int*)"),
            ("_ZNKSt6bitsetILm256EE4sizeEv", "std::bitset<256>::size() const"),
            ("_ZSt4fillIbEN1a2ifIXsrSt6scalarIT_E5valueEvE4typeES3_", "std::fill<bool>"),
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
