use std::fmt;
use std::str::FromStr;

use crate::managed;
use crate::outline::{Outline, Reading};
use crate::wildcard::pieces_match;

/// A choice of functions: patterns divided by `;`.
///
/// A pattern matches the last segments of a qualified name. Generics and parameters are compared only
/// when the pattern has them. A `*` stands for anything, except in round brackets, where it is a pointer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    text: String,
    patterns: Vec<Pattern>,
    /// The same, as they apply to .NET methods.
    in_csharp: Vec<Pattern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it names no function; give a name such as `lookup`, `Shop::Cart::add` or `Shop::*`")]
pub struct EmptySpec;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Pattern {
    /// The text between the wildcards, without spaces, on which demanglers disagree.
    pieces: Vec<String>,
    has_generics: bool,
    has_parameters: bool,
}

impl Spec {
    pub fn matches(&self, name: &str) -> bool {
        name == self.text
            || self.patterns.iter().any(|pattern| pattern.matches(name))
            || self.matches_method(name)
    }

    fn matches_method(&self, name: &str) -> bool {
        // Of the names that dots divide, only C#'s have parameters.
        let is_method = name.ends_with(')') && name.contains('.') && !name.contains("::");
        is_method && {
            let aliases = managed::aliases(&Outline::of(name));
            (self.in_csharp.iter().zip(&self.patterns)).any(|(pattern, as_typed)| {
                (pattern != as_typed && pattern.matches(name))
                    || aliases.iter().any(|alias| pattern.covers_a_tail(alias))
            })
        }
    }

    /// A spec for each of its patterns.
    pub fn alternatives(&self) -> impl Iterator<Item = Spec> {
        split_outside(&self.text, ';', ['[', ']']).filter_map(|part| part.trim().parse().ok())
    }

    pub fn has_wildcard(&self) -> bool {
        self.patterns.iter().any(|pattern| pattern.pieces.len() > 1)
    }
}

impl FromStr for Spec {
    type Err = EmptySpec;

    fn from_str(text: &str) -> Result<Spec, EmptySpec> {
        // Rust's `[u8; 4]` holds a `;` that divides nothing.
        let alternatives = split_outside(text, ';', ['[', ']']).filter(|part| !part.trim().is_empty());
        let (patterns, in_csharp): (Vec<Pattern>, _) =
            alternatives.map(|text| (Pattern::new(text), Pattern::new(&managed::in_csharp(text)))).unzip();
        if patterns.is_empty() {
            Err(EmptySpec)
        } else {
            Ok(Spec { text: text.to_owned(), patterns, in_csharp })
        }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Pattern {
    fn new(text: &str) -> Pattern {
        let text = without_spaces(text);
        Pattern {
            pieces: split_outside(&text, '*', ['(', ')']).map(str::to_owned).collect(),
            has_generics: text.contains('<'),
            has_parameters: text.contains('('),
        }
    }

    fn covers(&self, text: &str) -> bool {
        pieces_match(&self.pieces, &without_spaces(text))
    }

    fn covers_a_tail(&self, outline: &Outline<'_>) -> bool {
        let with_parameters =
            |tail| self.has_parameters && self.covers(&format!("{tail}{}", outline.parameters));
        outline.tails().any(|tail| self.covers(tail) || with_parameters(tail))
    }

    fn matches(&self, name: &str) -> bool {
        let covers_a_tail = |keep_generics, by_trait| {
            self.covers_a_tail(&Outline::read(name, Reading { keep_generics, by_trait }))
        };
        // `Shop::*` must not match a function that only returns or takes a `Shop::Cart`.
        let compare_whole = self.has_generics || self.has_parameters || !name.contains(['<', '(']);
        (compare_whole && self.covers(name))
            || covers_a_tail(false, false)
            || (self.has_generics && covers_a_tail(true, false))
            || (name.contains(" as ") && covers_a_tail(false, true))
    }
}

fn without_spaces(text: &str) -> String {
    text.replace(' ', "")
}

fn split_outside(text: &str, divider: char, [open, close]: [char; 2]) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    text.split(move |next| {
        depth = (depth + usize::from(next == open)).saturating_sub(usize::from(next == close));
        next == divider && depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(name: &str, matching: &[&str], others: &[&str]) {
        for text in matching.iter().chain([&name]) {
            assert!(text.parse::<Spec>().unwrap().matches(name), "{text} should match {name}");
        }
        for text in others {
            assert!(!text.parse::<Spec>().unwrap().matches(name), "{text} should not match {name}");
        }
    }

    #[test]
    fn cpp_names_match_with_or_without_their_details() {
        check(
            "Tax::Rate Shop::Cart<int>::add(char const*, int) const",
            &["add", "Cart::add", "Shop::*", "Cart<int>::add", "add(char const *,int)", "a*", "x; add"],
            &["dd", "Cart", "Tax::*", "Cart<long>::add", "add(char*, int)", "*char*", "Add"],
        );
    }

    #[test]
    fn rust_methods_match_by_type_or_trait() {
        check(
            "<wc::Lexer<[u8; 4]> as core::iter::Iterator>::next",
            &["next", "Lexer::next", "Iterator::next", "wc::*", "Lexer<[u8; 4]>::next"],
            &["Lexer", "wc"],
        );
        check("wc::count::{{closure}}", &["count::*"], &["count"]);
    }

    #[test]
    fn go_and_c_names_match() {
        check("main.(*Cart).Add", &["Add", "Cart.Add", "main.*"], &["main"]);
        check("lookup.part.0", &["lookup"], &["0"]);
        check("libz.so.1+0x3f0", &["libz*"], &["1+0x3f0"]);
    }

    #[test]
    fn csharp_methods_match_in_the_classic_form_too() {
        check(
            "Shop.Cart<T>.Line.Add(int, List<Order>)",
            &[
                "Add",
                "Line.Add",
                "Shop.Cart.Line::Add",
                "Shop::*",
                "Shop.Cart`1+Line::A*",
                "Cart<T>.Line::Add",
                "Line::Add(int32, System.Collections.Generic.List<Shop.Order>)",
            ],
            &["Line", "Cart::Add", "Order", "Add(long, List<Order>)"],
        );
        check(
            "Shop.Order.Total.get()",
            &["Order::Total", "Order::get_Total", "Total.get"],
            &["set_Total", "Order"],
        );
        check("Shop.Order.Order(int)", &["Order::.ctor", "*::.ctor", "Order.Order(int)"], &[".cctor"]);
        check("Shop.Order.static Order()", &["Order::.cctor", "Shop.Order::*"], &[".ctor"]);
        check("Shop.Money.operator <(Money, Money)", &["Money::operator<", "Shop.*"], &["operator+"]);
        check("Shop.Money.implicit operator int(Money)", &["Money::implicit*"], &["int"]);
        check("Shop.Run.{lambda#2}(int)", &["Run.*", "Run.{lambda#2}"], &["Run", "Run.{lambda#1}"]);
    }

    #[test]
    fn a_spec_must_name_something() {
        assert_eq!(" ; ".parse::<Spec>(), Err(EmptySpec));
    }
}
