//! Making printable text fit a number of columns.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use vesper_spec::Outline;

use crate::printable;

/// Generics up to this wide, such as `<double>`, tell instances apart at less cost than parameters do.
const SHORT_GENERICS: usize = 16;

/// Keeps the start.
pub(super) fn start(text: &str, columns: usize) -> String {
    match columns {
        _ if text.width() <= columns => text.to_owned(),
        0 => String::new(),
        _ => format!("{}…", prefix(text, columns - 1)),
    }
}

/// Keeps the end, where a path has its file and line.
pub(super) fn end(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let mut after_slashes = text.match_indices('/').map(|(at, _)| &text[at + 1..]);
    after_slashes.find(|tail| tail.width() <= columns).map_or_else(|| suffix(text, columns), str::to_owned)
}

fn prefix(text: &str, columns: usize) -> &str {
    let mut used = 0;
    let over = text.char_indices().find(|(_, character)| {
        used += character.width().unwrap_or(0);
        used > columns
    });
    &text[..over.map_or(text.len(), |(at, _)| at)]
}

fn suffix(text: &str, columns: usize) -> String {
    let reversed: String = text.chars().rev().collect();
    start(&reversed, columns).chars().rev().collect()
}

/// A function's name, less what can best be spared: first its return type and long generics, then its
/// parameters, then short generics, then its outer namespaces.
pub(crate) fn name(name: &str, columns: usize) -> String {
    let name = printable(name);
    if name.width() <= columns {
        return name.into_owned();
    }
    if is_composed_type(&name) {
        return type_name(&name, columns);
    }
    // The C++ libraries' inline namespaces, which nobody writes.
    let name = name.replace("std::__cxx11::", "std::").replace("std::__1::", "std::");
    let outline = Outline::of(&name);
    let mut choices = Vec::new();
    if !outline.parameters.is_empty() {
        let instance = Outline::with_generics(&name).path;
        let instance = Some(&instance).filter(|path| path.width() <= outline.path.width() + SHORT_GENERICS);
        for path in instance.into_iter().chain([&outline.path]) {
            choices.extend([format!("{path}{}", outline.parameters), format!("{path}(…)")]);
        }
    }
    choices.push(outline.path.clone());
    let tails = outline.tails().skip(1).filter(|tail| is_telling(tail));
    let fits = |choice: &String| choice.width() <= columns;
    let found = choices
        .into_iter()
        .find(fits)
        .or_else(|| tails.filter(|tail| tail.len() <= 4 * columns).map(|tail| format!("…{tail}")).find(fits));
    found.unwrap_or_else(|| match name.contains("+0x") {
        true => suffix(&name, columns),
        false => start(&last_segments(&outline, 1), columns),
    })
}

/// A generic type, an array or a tuple of .NET's. Its methods end in their parameters.
fn is_composed_type(name: &str) -> bool {
    let is_generic = name.contains('<') && name.ends_with(|last: char| last == '>' || last.is_alphanumeric());
    let is_tuple = name.starts_with('(') && name.ends_with(')');
    !name.contains("::") && (is_generic || is_tuple || name.ends_with("[]") || name.ends_with(",]"))
}

/// Its arguments and brackets tell it from its kin, so every namespace goes first, and then the middle.
fn type_name(name: &str, columns: usize) -> String {
    let words = name.split_inclusive(['<', '>', ',', '(', ')', ' ']);
    let bare: String = words
        .map(|word| if word.starts_with('.') { word } else { word.rsplit('.').next().unwrap_or(word) })
        .collect();
    match bare.rfind('>').map(|at| bare.split_at(at)).filter(|(_, tail)| tail.width() < columns) {
        Some((head, tail)) => start(head, columns - tail.width()) + tail,
        None => suffix(&bare, columns),
    }
}

/// A function's name for a place where many stand side by side: its last segment or two.
pub(crate) fn brief_name(name: &str) -> String {
    // The C library has a version of each string function for each kind of processor.
    let variant =
        ["_evex", "_avx", "_sse", "_ssse", "_erms"].iter().filter_map(|suffix| name.find(suffix)).min();
    let generic =
        variant.and_then(|at| name[..at].strip_prefix("__")).filter(|generic| !generic.contains("::"));
    last_segments(&Outline::of(&printable(generic.unwrap_or(name))), 2)
}

/// The fewest columns in which [`name`] keeps a telling name.
pub(super) fn least_for_name(name: &str) -> usize {
    let outline = Outline::of(name);
    let kept = last_segments(&outline, 2);
    printable(&kept).width() + usize::from(kept.len() < outline.path.len())
}

fn last_segments(outline: &Outline, count: usize) -> String {
    let tails: Vec<&str> = outline.tails().collect();
    let telling = tails.iter().rev().skip(count.min(tails.len()) - 1).find(|tail| is_telling(tail));
    telling.map_or(outline.path.clone(), |&tail| tail.to_owned())
}

/// A closure is known only by the function that it is in.
fn is_telling(tail: &str) -> bool {
    !tail.starts_with('{') && !tail.starts_with("operator()")
}

/// Breaks at spaces, but not before a unit of time, nor inside a command in backquotes that fits a line.
pub(super) fn wrapped(text: &str, columns: usize) -> Vec<String> {
    let (mut quoted, mut rest) = (false, text.chars());
    let phrases = text.split(|character| {
        rest.next();
        quoted ^= character == '`';
        let before_unit =
            || matches!(rest.as_str().split([' ', ',', '.', ':', ')']).next(), Some("s" | "ms"));
        character == ' ' && !quoted && !before_unit()
    });
    let words =
        phrases.flat_map(|phrase| phrase.splitn(if phrase.width() > columns { usize::MAX } else { 1 }, ' '));
    let mut lines: Vec<String> = Vec::new();
    for mut word in words {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= columns => line.extend([" ", word]),
            _ => {
                while !word.is_empty() {
                    let piece = prefix(word, columns.max(2));
                    lines.push(piece.to_owned());
                    word = &word[piece.len()..];
                }
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_what_matters_least_first() {
        let long = "void shop::Cart<std::vector<int, std::allocator<int> > >::add(shop::Item const&) const";
        let fitted = [40, 20, 15, 12, 2].map(|columns| name(long, columns));
        assert_eq!(
            fitted,
            [
                "shop::Cart::add(shop::Item const&)",
                "shop::Cart::add(…)",
                "shop::Cart::add",
                "…Cart::add",
                "a…"
            ]
        );
        assert_eq!(name("libsqlite3.so.0+0x1f00", 12), "…so.0+0x1f00");
        assert_eq!(brief_name("__memcmp_evex_movbe"), "memcmp");
        assert_eq!(brief_name("wc::count::{{closure}}::{{closure}}"), "count::{{closure}}::{{closure}}");
    }

    #[test]
    fn instances_stay_apart_while_there_is_room() {
        let add = "shop::Cart<int>::add(std::__cxx11::basic_string<char, std::char_traits<char> > const&)";
        assert_eq!(
            [30, 20].map(|columns| name(add, columns)),
            ["shop::Cart<int>::add(…)", "shop::Cart::add(…)"]
        );
        assert_eq!(name("std::__cxx11::to_string(long)", 25), "std::to_string(long)");
    }

    #[test]
    fn a_type_keeps_its_arguments_and_brackets() {
        let entries = "System.Collections.Generic.Dictionary<string, Shop.Order>.Entry[]";
        assert_eq!(
            [40, 27].map(|columns| name(entries, columns)),
            ["Dictionary<string, Order>.Entry[]", "Dictionary<string…>.Entry[]"]
        );
    }

    #[test]
    fn wide_characters_count_double() {
        assert_eq!(start("計算計算", 6), "計算…");
        assert_eq!(end("src/計算/main.rs:5", 12), "main.rs:5");
    }

    #[test]
    fn a_flag_stays_with_its_value() {
        assert_eq!(wrapped("Record with `--event wall` now", 20), ["Record with", "`--event wall` now"]);
    }
}
