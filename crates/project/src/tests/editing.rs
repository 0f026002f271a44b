use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Folder;
use crate::{Change, FILE_NAME, Project, ProjectError};

const COMMENTED: &str = "\
# c1
[[target]] # c2
# c3
blindly = true # c4
name   =  'a'   # c5
command = [ # c6
  './a', # c7
  # c8
  'b',
] # c9
lucky-charm = 'x'

# c10
[target.env]
# c11
ONE = 1 # c12
TWO = '2'

[[budget]] # c13
metric = 'calls'
max = 1_000
# c14
";

fn change(project: &Project, key: &str, to: &str) -> Result<(), ProjectError> {
    let from = project.targets[0].properties().get(key).cloned().unwrap_or_default();
    project.change(project.targets[0].name(), &[Change { key: key.into(), from, to: to.into() }])
}

#[test]
fn only_the_changed_value_differs() {
    let windows = format!("\u{feff}{}", COMMENTED.trim_end().replace('\n', "\r\n").replacen("\r\n", "\n", 1));
    for (old, end) in [(COMMENTED, "\n"), (&windows, "\r\n")] {
        for (key, to, before, after) in [
            ("name", "b", "'a'   #", "\"b\"   #"),
            ("command", "./a c", "'b',", "\"c\","),
            ("env", "ONE=1\nTWO=two", "'2'", "\"two\""),
            ("lucky_charm", "y", "'x'", "[\"y\"]"),
            ("method", "guess", "'x'", &format!("'x'{end}method = \"guess\"")),
        ] {
            let folder = Folder::with(old);
            change(&folder.project().unwrap(), key, to).unwrap();
            assert_eq!(folder.text(), old.replace(before, after));
        }
    }
}

#[test]
fn an_edit_made_meanwhile_is_never_overwritten() {
    let (folder, edited) = (Folder::with(COMMENTED), COMMENTED.replace("'x'", "'theirs'"));
    let stale = folder.project().unwrap();
    folder.write(&edited);
    assert!(matches!(change(&stale, "method", "guess"), Err(ProjectError::ChangedMeanwhile(_))));
    let same_key = Change { key: "lucky_charm".into(), from: "x".into(), to: "ours".into() };
    assert!(matches!(
        folder.project().unwrap().change("a", &[same_key]),
        Err(ProjectError::ChangedMeanwhile(_))
    ));
    assert!(matches!(change(&folder.project().unwrap(), "dice", "many"), Err(ProjectError::Refused(_))));
    assert_eq!((folder.text(), fs::read_dir(&folder.0).unwrap().count()), (edited, 1));
}

#[test]
fn a_link_and_the_permissions_stay() {
    let folder = Folder::with(COMMENTED);
    let (link, real) = (folder.0.path().join(FILE_NAME), folder.0.path().join("real"));
    fs::rename(&link, &real).and_then(|()| symlink("real", &link)).unwrap();
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    change(&folder.project().unwrap(), "method", "guess").unwrap();
    assert!(link.is_symlink() && folder.text().contains("guess"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn removing_a_target_keeps_what_is_around_it() {
    let rest = "[[budget]] # c13\nmetric = 'calls'\nmax = 1_000\n# c14\n";
    let target =
        |name: &str| format!("[[target]]\r\nname = '{name}'\r\ncommand = ['x']\r\nenv.A = 1 # its\r\n\r\n");
    let [a, b, c] = ["a", "b", "c"].map(target);
    let apart = "[[target]]\nname = 'a'\ncommand = ['x']\n";
    for (old, name, new) in [
        (COMMENTED.to_owned(), "a", format!("# c1\n\n# c10\n\n{rest}")),
        (format!("{a}{b}{c}"), "a", format!("{b}{c}")),
        (format!("{a}{b}{c}"), "b", format!("{a}{c}")),
        (format!("{a}{}", b.trim_end()), "b", a.clone()),
        (format!("{apart}{rest}[target.env]\n"), "a", rest.to_owned()),
    ] {
        let folder = Folder::with(old);
        folder.project().unwrap().remove_target(name).unwrap();
        assert_eq!(folder.text(), new);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn any_changes_are_read_back_and_keep_every_comment(changes in prop::collection::vec(prop::sample::select(vec![
        ("blindly", ""), ("blindly", "true"), ("name", "12"), ("command", "./z"), ("command", "./z '# \"'"),
        ("command", "a b c"), ("env", ""), ("env", "TWO=é\""), ("lucky_charm", ""), ("lucky_charm", "p\nq"),
        ("build", "make\nmake all"), ("build", ""), ("dice", "6"), ("dice", ""),
    ]), 1..6)) {
        let folder = Folder::with(COMMENTED);
        for (key, to) in changes {
            change(&folder.project().unwrap(), key, to).unwrap();
            let project = folder.project().unwrap();
            prop_assert_eq!(project.targets[0].properties().get(key).cloned().unwrap_or_default(), to);
        }
        for number in 1..=14 {
            prop_assert_eq!(folder.text().matches(&format!("# c{number}\n")).count(), 1, "{}", folder.text());
        }
    }
}
