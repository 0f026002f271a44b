use std::fmt;

use vesper_rewriter::{Choice, Function, Inserted};
use vesper_spec::Spec;
use vesper_symbols::FunctionNames;

use crate::Insertion;

/// Which functions get probes.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// If there are any, only the functions that they match. One with no wildcard takes a small function too.
    pub include: Vec<Spec>,
    /// These win over `include`.
    pub exclude: Vec<Spec>,
    pub include_small: bool,
    /// System libraries to add, and plugins that must be loaded.
    pub modules: Vec<String>,
    /// A function with one of these is probed, whatever the rest says.
    pub insertions: Vec<Insertion>,
}

/// The part of a [`Selection`] that concerns functions, with each `a;b` taken apart.
pub(crate) struct Rules {
    pub rules: Vec<Rule>,
    include_small: bool,
    insertions: Vec<Insertion>,
}

pub(crate) struct Rule {
    pub spec: Spec,
    effect: Effect,
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Include,
    Exclude,
    Insert,
}

pub(crate) struct Chosen {
    /// One for each function.
    pub choices: Vec<Choice>,
    /// In the order of the functions.
    pub insertions: Vec<Inserted>,
    /// For each rule, whether it matched.
    pub matched: Vec<bool>,
}

impl Rule {
    pub fn flag(&self) -> &'static str {
        match self.effect {
            Effect::Include => "--include",
            Effect::Exclude => "--exclude",
            Effect::Insert => "the insertion point",
        }
    }
}

impl Rules {
    pub fn new(selection: &Selection) -> Rules {
        let Selection { include, exclude, include_small, insertions, .. } = selection;
        let rules = (include.iter().map(|spec| (spec, Effect::Include)))
            .chain(exclude.iter().map(|spec| (spec, Effect::Exclude)))
            .chain(insertions.iter().map(|insertion| (&insertion.function, Effect::Insert)))
            .flat_map(|(spec, effect)| spec.alternatives().map(move |spec| Rule { spec, effect }));
        Rules { rules: rules.collect(), include_small: *include_small, insertions: insertions.clone() }
    }

    pub fn is_default(&self) -> bool {
        self.rules.is_empty() && !self.include_small
    }

    pub fn has_insertions(&self) -> bool {
        !self.insertions.is_empty()
    }

    pub fn need_names(&self) -> bool {
        !self.rules.is_empty()
    }

    /// `names` may be `None` unless [`need_names`](Self::need_names).
    pub fn choose(&self, functions: &[Function], names: Option<&FunctionNames>) -> Chosen {
        let mut matched = vec![false; self.rules.len()];
        let names = names.filter(|_| self.need_names());
        let mut insertions = Vec::new();
        let choices = functions.iter().enumerate().map(|(index, function)| {
            let aliases = names.map(|names| names.aliases(function.address)).unwrap_or_default();
            let here =
                self.insertions.iter().filter(|of| aliases.iter().any(|name| of.function.matches(name)));
            insertions.extend(here.map(|of| Inserted {
                function: index,
                position: of.position,
                control: of.control,
            }));
            self.choose_one(&aliases, function.is_small, &mut matched)
        });
        Chosen { choices: choices.collect(), insertions, matched }
    }

    pub fn choose_one(&self, aliases: &[String], is_small: bool, matched: &mut [bool]) -> Choice {
        let mut included = self.rules.iter().all(|rule| rule.effect != Effect::Include);
        let (mut excluded, mut named, mut inserted) = (false, false, false);
        for (rule, matched) in self.rules.iter().zip(matched) {
            if aliases.iter().any(|name| rule.spec.matches(name)) {
                *matched = true;
                excluded |= rule.effect == Effect::Exclude;
                inserted |= rule.effect == Effect::Insert;
                included = true;
                named |= !rule.spec.has_wildcard();
            }
        }
        match () {
            () if inserted => Choice::Probe,
            () if excluded || !included => Choice::Excluded,
            () if is_small && !named && !self.include_small => Choice::Small,
            () => Choice::Probe,
        }
    }
}

/// Differs between any two sets of rules.
impl fmt::Display for Rules {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rules
            .iter()
            .try_for_each(|rule| write!(formatter, "{} {:?} ", rule.flag(), rule.spec.to_string()))?;
        for Insertion { position, function, control } in &self.insertions {
            write!(formatter, "{position:?} {control:?} {:?} ", function.to_string())?;
        }
        formatter.write_str(if self.include_small { "--include-small" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use Choice::{Excluded, Probe, Small};

    use super::*;

    /// The fates of a large `cart::add` and a small `cart::size`.
    fn fates(include: &[&str], exclude: &[&str], include_small: bool) -> [Choice; 2] {
        let specs = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect();
        let selection = Selection {
            include: specs(include),
            exclude: specs(exclude),
            include_small,
            ..Selection::default()
        };
        let rules = Rules::new(&selection);
        let mut matched = vec![false; rules.rules.len()];
        [("cart::add", false), ("cart::size", true)]
            .map(|(name, is_small)| rules.choose_one(&[name.into()], is_small, &mut matched))
    }

    #[test]
    fn a_small_function_is_probed_only_on_request() {
        assert_eq!(fates(&[], &[], false), [Probe, Small]);
        assert_eq!(fates(&[], &[], true), [Probe, Probe]);
        assert_eq!(fates(&["cart::*"], &[], false), [Probe, Small]);
        assert_eq!(fates(&["size"], &[], false), [Excluded, Probe]);
        assert_eq!(fates(&["a*; size"], &[], false), [Probe, Probe]);
    }

    #[test]
    fn exclusion_wins() {
        assert_eq!(fates(&[], &["add"], false), [Excluded, Small]);
        assert_eq!(fates(&["add", "size"], &["s*"], true), [Probe, Excluded]);
    }
}
