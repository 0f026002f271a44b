use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The names of the functions beneath the folder that are marked as tests, and as nothing else.
fn collect_tests(folder: &Path, names: &mut BTreeSet<String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("target") {
            collect_tests(&path, names);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(path).unwrap();
            let tests =
                text.split("#[test]").skip(1).filter_map(|rest| rest.trim_start().strip_prefix("fn "));
            names.extend(tests.filter_map(|test| Some(test.split_once('(')?.0.to_owned())));
        }
    }
}

#[test]
fn every_hazard_names_tests_that_exist() {
    let (root, mut tests) = (Path::new(env!("CARGO_MANIFEST_DIR")), BTreeSet::new());
    ["crates", "tests/cli"].iter().for_each(|folder| collect_tests(&root.join(folder), &mut tests));
    let page = fs::read_to_string(root.join("docs/hazards.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| Hazard"));
    let rows = Vec::from_iter(rows.filter(|row| !row.starts_with("| **")));
    assert!(rows.len() > 40);
    for row in rows {
        let named = Vec::from_iter(row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2));
        assert!(!named.is_empty(), "no test in {row}");
        assert_eq!(named.into_iter().find(|&name| !tests.contains(name)), None);
    }
}
