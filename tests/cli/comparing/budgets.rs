use std::fs;

use super::{assert_says, count_shop, old_and_new};
use crate::support::{Finished, Scratch, finish};

const LOOKUPS: &str = "[[budget]]\nfunction = 'lookup'\nmetric = 'calls'\nmax_increase = '5%'\n";

fn check(scratch: &Scratch, budgets: &str, arguments: &str) -> Finished {
    fs::write(scratch.path("vesper.toml"), budgets).unwrap();
    scratch.vesper(&["check"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
}

#[test]
fn a_broken_budget_is_printed_with_the_path_that_grew() {
    let scratch = old_and_new();
    let budgets = format!("{LOOKUPS}[[budget]]\nfunction = 'format'\nmetric = 'calls'\nmax = 400\n");
    let broken = check(&scratch, &budgets, "new.vsp --baseline old.vsp --junit j.xml --markdown m.md");
    assert_eq!(broken.code, Some(1), "{broken:?}");
    assert_eq!(
        broken.stdout,
        "vesper.toml:1: broken: calls of lookup: 1,000 → 1,100, +100 (+10.0%); the budget is +5%.\n    \
         grew most on new › main › import › lookup: 600 → 700, +100 (+16.7%)\n2 budgets: 1 broken, 1 kept.\n"
    );
    assert_says(&fs::read_to_string(scratch.path("m.md")).unwrap(), "| **broken** | `calls of lookup` |");
    let junit = fs::read_to_string(scratch.path("j.xml")).unwrap();
    let junit = roxmltree::Document::parse(&junit).unwrap();
    assert_eq!(
        ["tests", "failures"].map(|name| junit.root_element().attribute(name)),
        [Some("2"), Some("1")]
    );
    let failure = junit.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert_says(failure.text().unwrap(), "import › lookup");

    check(&scratch, &budgets, "old.vsp --baseline new.vsp").success();
    check(&scratch, &LOOKUPS.replace("5%", "10%"), "new.vsp --baseline old.vsp").success();
    let whole = check(&scratch, "[[budget]]\nmetric = 'calls'\nmax = 1450", "new.vsp");
    assert_eq!(whole.code, Some(1));
    assert_says(&whole.stdout, "most is on new › main › ");
}

#[test]
fn an_excess_that_rounding_hides_is_spelt_out() {
    let scratch = Scratch::new();
    scratch.compile("cc", "interchange/orders.c", "orders", &[]);
    scratch.record(&["--method", "memory", "-o", "heap.vsp", "./orders"]);
    let budget = "[[budget]]\nfunction = 'price'\nmetric = 'inclusive_bytes'\nmax = 4990\n";
    assert_says(
        &check(&scratch, budget, "heap.vsp").stdout,
        "5.0 KB; the budget is at most 5.0 KB, which is 10 B less.",
    );
}

#[test]
fn what_cannot_be_judged_is_an_error_and_never_a_pass() {
    let scratch = Scratch::new();
    count_shop(&scratch, "old", &[]);
    count_shop(&scratch, "renamed", &["-Dlookup=find"]);
    count_shop(&scratch, "stripped", &["-s"]);
    let whole = fs::read(scratch.path("old.vsp")).unwrap();
    fs::write(scratch.path("cut.vsp"), &whole[..whole.len() - 1]).unwrap();
    let counts = ["record", "--method", "instrument", "--timing", "counts", "-o", "failed.vsp", "./old"];
    assert_eq!(finish(scratch.vesper_command(&counts).env("FAIL", "1")).code, Some(1));
    scratch.compile("gcc", "comparing/shop.c", "brief", &["-DSTEPS=10000"]);
    scratch.record(&["-o", "brief.vsp", "./brief"]);

    fs::copy(scratch.path("brief.vsp"), scratch.path("twin.vsp")).unwrap();
    fs::copy(scratch.path("failed.vsp"), scratch.path("failed-too.vsp")).unwrap();
    let whole_run = "[[budget]]\nmetric = 'calls'\nmax_increase = '5%'";
    assert_says(&check(&scratch, whole_run, "failed.vsp --baseline failed-too.vsp").stderr, "with status 1");

    fs::write(scratch.path("stacks"), "main;lookup 90000\n").unwrap();
    scratch.vesper(&["import", "stacks"]).success();

    let samples = LOOKUPS.replace("calls", "inclusive_samples");
    let hostile = LOOKUPS.replace("lookup", "<b>&|`@all");
    for (budgets, arguments, words) in [
        (LOOKUPS, "renamed.vsp --baseline old.vsp", "has vanished"),
        (LOOKUPS, "stripped.vsp --baseline old.vsp", "has no name in one of the builds"),
        (LOOKUPS, "cut.vsp --baseline old.vsp", "is not whole"),
        (LOOKUPS, "old.vsp --baseline cut.vsp", "is not whole"),
        (LOOKUPS, "failed.vsp --baseline old.vsp", "exited with status 1"),
        (LOOKUPS, "old.vsp", "needs a baseline"),
        (LOOKUPS, "old.vsp --baseline brief.vsp", "No baseline is of the same method"),
        (LOOKUPS, "brief.vsp --baseline twin.vsp", "No profile has the field `calls`"),
        (&samples, "brief.vsp --baseline twin.vsp", "too much to judge by"),
        (LOOKUPS, "renamed.vsp old.vsp --baseline ./old.vsp", "named both"),
        (LOOKUPS, "old.vsp --junit result --markdown ./result", "two results"),
        (LOOKUPS, "old.vsp --junit renamed.vsp", "would overwrite the profile"),
        (&samples, "brief.vsp --baseline stacks.vsp", "does not say how often"),
        ("[[budget]]\nmetric = 'calls'\nmax = 9000", "failed.vsp", "exited with status 1"),
        ("", "old.vsp", "has no budget"),
        (&hostile, "old.vsp --baseline renamed.vsp --junit j.xml --markdown m.md", "in none of the profiles"),
    ] {
        let refused = check(&scratch, budgets, arguments);
        assert_eq!(refused.code, Some(2), "{arguments}: {refused:?}");
        assert_says(&refused.stderr, words);
    }
    let junit = fs::read_to_string(scratch.path("j.xml")).unwrap();
    let junit = roxmltree::Document::parse(&junit).unwrap();
    let case = junit.descendants().find(|node| node.has_tag_name("error")).unwrap().parent().unwrap();
    assert_eq!(case.attribute("name"), Some("calls of <b>&|`@all (max_increase)"));
    assert_says(&fs::read_to_string(scratch.path("m.md")).unwrap(), r"| `` calls of <b>&\|`@all `` |");
}
