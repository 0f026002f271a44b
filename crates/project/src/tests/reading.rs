use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Folder, keys};
use crate::words;
use vesper_analysis::Increase;

const TARGET: &str = "[[target]]\nname = 'café'\ncommand = ['./a']\n";

#[test]
fn any_option_of_record_is_a_key() {
    let folder = Folder::with(format!("{TARGET}lucky_charm = ['-x', 'y']\nblindly = true\ndice = 6\n"));
    let (keys, target) = (keys(), folder.project().unwrap().targets.remove(0));
    assert_eq!(target.options(&keys, Path::new("")), ["--lucky-charm=-x", "--lucky-charm=y", "--blindly"]);
    assert_eq!(target.left_out(&keys)[0].name, "dice");
    let guessing = target.with_options(&["--method=guess".into(), "--lucky-charm=z".into()], &keys).unwrap();
    assert_eq!(
        guessing.options(&keys, Path::new("")),
        ["--method=guess", "--dice=6", "--lucky-charm=z", "--blindly"]
    );
}

#[test]
fn files_from_other_editors_read_alike() {
    let utf16 = [0xfeff].into_iter().chain(TARGET.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{}", TARGET.replace('\n', " \r\n\r\n\t")).into_bytes(), utf16] {
        assert_eq!(Folder::with(bytes).project().unwrap().targets[0].name(), "café");
    }
    let error = Folder::with(b"[[target]]\nname = 'caf\xe9'").project().err().unwrap().to_string();
    assert!(error.contains("line 2: the text is not UTF-8"), "{error}");
}

#[test]
fn budgets_are_in_their_metrics_units() {
    let folder = Folder::with(
        "[[budget]]\nfunction = 'Shop::*'\nmetric = 'elapsed_inclusive_ns'\nmax = '1.5ms'\nmax_increase = '2.5 %'\n\
         [[budget]]\nmetric = 'inclusive_bytes'\nmax = '4 MiB'\nmax-increase = 100\n",
    );
    let budgets = folder.project().unwrap().budgets;
    let limits: Vec<_> =
        budgets.iter().map(|it| (it.max.unwrap(), it.max_increase.unwrap(), it.line)).collect();
    assert_eq!(limits, [(1_500_000, Increase::Percent(2.5), 1), (4 << 20, Increase::Amount(100), 6)]);
    assert!(budgets[0].function.as_ref().unwrap().matches("Shop::add") && budgets[1].function.is_none());
}

#[test]
fn each_mistake_has_its_line() {
    for (text, wanted) in [
        ("\n[target]", "line 2: each target starts with a line [[target]]"),
        ("[[target]]\nname =\u{a0}'a'", "The line has the character U+00A0"),
        ("[[targets]]", "line 1: there is no section `targets`. Did you mean `target`?"),
        ("method = 'guess'", "line 1: `method` belongs to a target"),
        ("\n[[target]]\ncommand = ['a']", "line 2: this target has no name"),
        ("[[target]]\nname = 'a'", "line 1: this target has nothing to record"),
        ("[[target]]\nname = '../a'", "line 2: a name is part of a file's name"),
        (
            "[[target]]\ncommand = './a \"b c\"'",
            "line 2: `command` is a list of words, since no shell splits it: command = [\"./a\", \"b c\"]",
        ),
        ("[[target]]\nenv = { V = 1.10 }", "line 2: `env` takes names and values"),
        (&TARGET.repeat(2), "line 5: there is already a target named `café`"),
        ("[[budget]]\nmetric = 'calls'", "line 1: this budget has no limit"),
        (
            "[[budget]]\nmetric = 'calls'\nmax = '20ms'",
            "line 3: `max` cannot be \"20ms\": for calls it is a whole number",
        ),
        (
            "[[budget]]\nmetric = 'elapsed_max_ns'\nmax = 20",
            "line 3: `max` cannot be \"20\": for elapsed_max_ns it is a time",
        ),
        (
            "[[budget]]\nmax_increse = '5%'",
            "line 2: a budget has no key `max_increse`. Did you mean `max_increase`?",
        ),
    ] {
        let error = Folder::with(text).project().err().unwrap().to_string();
        assert!(error.contains(wanted), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn joined_words_come_back(words in prop::collection::vec(r#"[a é"'\\#$\n]{0,6}"#, 0..5)) {
        prop_assert_eq!(words::split(&words::join(&words)).unwrap(), words);
    }
}
