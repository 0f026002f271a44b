/// What compilers append to the name of a specialised copy of a function.
const CLONE_SUFFIXES: [&str; 7] =
    [".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".cold", ".abi0"];

/// Longest first, since generics can follow with no space, as in `operator+<char>`.
const OPERATORS: &str =
    "<<= >>= <=> ->* << >> <= >= == != && || ++ -- -> += -= *= /= %= ^= &= |= < > + - * / % ^ & | ~ ! = ,";

/// The members of a C# class whose names have a space.
const CSHARP_PHRASES: [&str; 3] = ["static ", "implicit operator ", "explicit operator "];

/// Rust nests `<<A as B>::C as D>` a few deep. The limit keeps a made-up name from exhausting the stack.
const MAX_NESTING: usize = 8;

/// The parts of a demangled C, C++, Rust, Go or C# name that a person would call it by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline<'a> {
    /// The qualified name: `Shop::Cart::add` for `void Shop::Cart<int>::add(Item const&)`.
    pub path: String,
    /// With their brackets. Empty where the name has none.
    pub parameters: &'a str,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    pub keep_generics: bool,
    /// Read Rust's `<Type as Trait>::method` as `Trait::method`, not `Type::method`.
    pub by_trait: bool,
}

impl<'a> Outline<'a> {
    pub fn of(name: &'a str) -> Outline<'a> {
        Outline::read(name, Reading::default())
    }

    /// Names a Rust method after its trait in place of its type.
    pub fn by_trait(name: &'a str) -> Outline<'a> {
        Outline::read(name, Reading { by_trait: true, ..Reading::default() })
    }

    /// Keeps the generics in the path.
    pub fn with_generics(name: &'a str) -> Outline<'a> {
        Outline::read(name, Reading { keep_generics: true, ..Reading::default() })
    }

    pub(crate) fn read(name: &'a str, reading: Reading) -> Outline<'a> {
        let outline = Outline::scan(without_clone_suffix(name), reading, 0);
        if outline.path.is_empty() { Outline { path: name.to_owned(), parameters: "" } } else { outline }
    }

    /// The path, then each shorter one that is left when a leading segment is dropped.
    pub fn tails(&self) -> impl Iterator<Item = &str> {
        let path = self.path.as_str();
        // The dots of `libc.so.6+0x10` divide nothing.
        let divisible = if path.contains("+0x") { "" } else { path };
        let mut depth = 0usize;
        let starts = divisible.bytes().enumerate().filter_map(move |(at, byte)| {
            match byte {
                b'<' | b'(' | b'[' | b'{' => depth += 1,
                b'>' | b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            let divides = matches!(byte, b'.' | b'/') || (byte == b':' && path[..at].ends_with(':'));
            (divides && depth == 0 && at + 1 < path.len()).then_some(at + 1)
        });
        std::iter::once(0).chain(starts).map(|start| &path[start..])
    }

    /// For the name of a closure or a lambda, the path of the function that it is written in.
    pub fn enclosing(name: &str) -> Option<String> {
        let numbers_closure = |&(at, marker): &(usize, &str)| {
            name[at + marker.len()..].starts_with(|c: char| c.is_ascii_digit())
        };
        if let Some((at, _)) = name.match_indices(".func").find(numbers_closure) {
            return Some(Outline::of(&name[..at]).path);
        }
        let path = name.contains('{').then(|| Outline::of(name).path)?;
        path.split_once("::{").or(path.split_once(".{lambda")).map(|(function, _)| function.to_owned())
    }

    pub fn last_segment(&self) -> &str {
        self.tails().last().unwrap_or(&self.path)
    }

    fn scan(name: &'a str, reading: Reading, nesting: usize) -> Outline<'a> {
        let mut outline = Outline { path: String::new(), parameters: "" };
        let may_have_return_type = name.contains('(');
        let mut rest = name;
        while let Some(next) = rest.chars().next() {
            let path = &mut outline.path;
            let starts_segment = path.is_empty() || path.ends_with("::") || path.ends_with('.');
            let token = match next {
                '<' | '(' | '[' | '{' => bracketed(rest),
                'o' if starts_segment => operator(rest).unwrap_or("o"),
                _ if path.ends_with('.') && CSHARP_PHRASES.iter().any(|phrase| rest.starts_with(phrase)) => {
                    &rest[..rest.find('(').unwrap_or(rest.len())]
                }
                _ => &rest[..next.len_utf8()],
            };
            rest = &rest[token.len()..];
            match next {
                '(' if token == "(anonymous namespace)" => rest = rest.trim_start_matches("::"),
                '{' if token.starts_with("{impl#") => rest = rest.trim_start_matches("::"),
                '<' | '{' if token[1..].starts_with("lambda") && !path.ends_with('.') => {
                    path.push_str("{lambda}")
                }
                '<' if path.is_empty() || token.starts_with("<impl ") => {
                    let receiver = Outline::receiver(inside(token), reading, nesting);
                    // A type's own path makes that of the module with the `impl` needless.
                    if receiver.contains("::") {
                        path.clear();
                    }
                    path.push_str(&receiver);
                }
                '<' => {
                    path.truncate(path.trim_end_matches("::").len());
                    path.push_str(if reading.keep_generics { token } else { "" });
                }
                '(' if path.ends_with('.') => {
                    path.push_str(&Outline::receiver(inside(token), reading, nesting))
                }
                '(' if !starts_segment => {
                    rest = without_qualifiers(rest);
                    outline.parameters = if rest.is_empty() { token } else { "" };
                }
                '[' if !starts_segment => {}
                ' ' if rest.starts_with('<') => {}
                ' ' if may_have_return_type => path.clear(),
                _ => path.push_str(token),
            }
        }
        outline
    }

    /// The type in Rust's `Type as Trait` and `impl Trait for Type`, and in Go's `*Type`.
    fn receiver(text: &str, reading: Reading, nesting: usize) -> String {
        let (its_type, its_trait) = match text.strip_prefix("impl ") {
            Some(text) => split_outside_brackets(text, " for ").map_or((text, text), |(a, b)| (b, a)),
            None => split_outside_brackets(text, " as ").unwrap_or((text, text)),
        };

        let prefixes = ["&", "*", "mut ", "const ", "dyn "];
        let bare = prefixes.iter().fold(its_type, |text, prefix| text.trim_start_matches(prefix));
        // The `T` of `impl<T> Trait for T` tells the reader nothing.
        let is_parameter = matches!(bare.as_bytes(), [b'A'..=b'Z']) && its_trait != its_type;
        let bare = if (reading.by_trait && its_trait != its_type) || is_parameter { its_trait } else { bare };
        if nesting < MAX_NESTING { Outline::scan(bare, reading, nesting + 1).path } else { bare.to_owned() }
    }
}

/// `parse` for `parse.constprop.0`.
pub fn without_clone_suffix(name: &str) -> &str {
    let name = name.split(" [clone ").next().unwrap_or(name);
    let ends_name = |at: usize, suffix: &str| {
        name[at + suffix.len()..].chars().next().is_none_or(|next| next.is_ascii_digit() || next == '.')
    };
    let found =
        CLONE_SUFFIXES.iter().filter_map(|suffix| name.find(suffix).filter(|&at| ends_name(at, suffix)));
    &name[..found.min().unwrap_or(name.len())]
}

fn without_qualifiers(text: &str) -> &str {
    [" const", " volatile", " &&", " &"]
        .iter()
        .fold(text, |text, word| text.strip_prefix(word).unwrap_or(text))
}

/// The C++ operator's name that the text starts with, since its brackets pair with nothing.
fn operator(text: &str) -> Option<&str> {
    let symbol = text.strip_prefix("operator")?;
    let length = match symbol.as_bytes() {
        [b'(', b')', ..] | [b'[', b']', ..] => 2,
        [b' ', ..] => symbol.find('(').unwrap_or(symbol.len()),
        _ => OPERATORS.split(' ').find(|known| symbol.starts_with(known)).map_or(0, str::len),
    };
    Some(&text[.."operator".len() + length])
}

/// From the opening bracket that the text starts with to its partner, or to the end if it has none.
fn bracketed(text: &str) -> &str {
    let (open, close) = match text.as_bytes()[0] {
        b'<' => (b'<', b'>'),
        b'(' => (b'(', b')'),
        b'[' => (b'[', b']'),
        _ => (b'{', b'}'),
    };
    let (mut depth, mut round_depth, mut previous) = (0usize, 0usize, 0);
    for (at, byte) in text.bytes().enumerate() {
        // In `Array<(1>0)>` and `Box<fn() -> u8>`, the first `>` closes nothing.
        let is_bracket = open != b'<' || (round_depth == 0 && (previous, byte) != (b'-', b'>'));
        match byte {
            _ if byte == open && is_bracket => depth += 1,
            _ if byte == close && is_bracket && depth == 1 => return &text[..=at],
            _ if byte == close && is_bracket => depth -= 1,
            b'(' => round_depth += 1,
            b')' => round_depth = round_depth.saturating_sub(1),
            _ => {}
        }
        previous = byte;
    }
    text
}

fn inside(bracketed: &str) -> &str {
    let text = &bracketed[1..];
    text.strip_suffix(['>', ')']).unwrap_or(text)
}

fn split_outside_brackets<'a>(text: &'a str, divider: &str) -> Option<(&'a str, &'a str)> {
    let mut at = 0;
    while let Some(next) = text[at..].chars().next() {
        if let Some(after) = text[at..].strip_prefix(divider) {
            return Some((&text[..at], after));
        }
        at += if matches!(next, '<' | '(' | '[') { bracketed(&text[at..]).len() } else { next.len_utf8() };
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn keeps_the_name_that_a_person_would_use() {
        let cases = [
            ("lookup.constprop.0.isra.0", "lookup"),
            ("libc.so.6+0x1f00", "libc.so.6+0x1f00"),
            ("my tool+0x10", "my tool+0x10"),
            ("[waiting for a core]", "[waiting for a core]"),
            ("unsigned long Shop::sum<int, Box<(1>0)> >(int const&) [clone .isra.0]", "Shop::sum"),
            ("(anonymous namespace)::name[abi:cxx11](int) const", "name"),
            ("run(int) const::{lambda(int)#1}::operator()(int) const", "run::{lambda}::operator()"),
            ("std::ostream& operator<< <char>(std::ostream&, char)", "operator<<"),
            ("std::string std::operator+<char, A<char> >(char const*)", "std::operator+"),
            ("<&A as core::cmp::PartialEq<&B>>::eq", "core::cmp::PartialEq::eq"),
            ("operator new[](unsigned long)", "operator new[]"),
            ("decltype ({parm#1}()) call<F>(F)", "call"),
            ("<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "alloc::vec::Vec::drop"),
            ("<&mut wc::Lexer as Iterator>::next", "wc::Lexer::next"),
            ("core::slice::<impl [T]>::sort::<fn() -> u8>", "core::slice::[T]::sort"),
            ("wc::io::<impl wc::Lexer>::read", "wc::Lexer::read"),
            ("wc::{impl#0}::count::{{closure}}", "wc::count::{{closure}}"),
            ("example.com/shop.(*Cart[go.shape.int]).Add", "example.com/shop.Cart.Add"),
            ("main.coldStart", "main.coldStart"),
        ];
        for (name, path) in cases {
            assert_eq!(Outline::of(name).path, path, "{name}");
        }
    }

    #[test]
    fn closures_know_their_function() {
        let names = [
            "wc::count<u8>::{{closure}}",
            "main.(*Cart).Add.func1.2",
            "main.function",
            "call<f::{lambda()#1}>()",
        ];
        assert_eq!(
            names.map(Outline::enclosing),
            [Some("wc::count".into()), Some("main.Cart.Add".into()), None, None]
        );
    }

    #[test]
    fn survives_endless_nesting() {
        assert!(!Outline::of(&"<".repeat(100_000)).path.is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_name_has_an_outline(name in r"([<>()\[\]{}:. *é-]|operator|impl | as |lambda){1,12}") {
            let outline = Outline::of(&name);
            prop_assert!(!outline.last_segment().is_empty());
        }
    }
}
