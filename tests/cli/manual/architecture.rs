use std::collections::BTreeSet;

use super::*;

/// Each file, and each folder with a slash at its end, with `src/` left out as the page leaves it out.
fn gather(folder: &Path, found: &mut Vec<String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = format!("{}{}", path.display(), if path.is_dir() { "/" } else { "" });
        found.extend([name.replace("/src/", "/"), name]);
        if path.is_dir() {
            gather(&path, found);
        }
    }
}

#[test]
fn every_file_that_it_names_exists() {
    let (page, mut found) = (Page::read("ARCHITECTURE.md"), Vec::new());
    for folder in ["crates", "src", "tests"] {
        gather(&Path::new(ROOT).join(folder), &mut found);
    }
    let is_path = |code: &&str| [".rs", ".s", ".js", "/"].iter().any(|end| code.ends_with(end));
    let exists = |path: &&str| {
        Path::new(ROOT).join(path).exists() || found.iter().any(|file| file.ends_with(&format!("/{path}")))
    };
    let (named, missing): (Vec<_>, Vec<_>) = page.code_spans().filter(is_path).partition(exists);
    assert!(named.len() > 50 && missing.is_empty(), "{missing:?}");
}

#[test]
fn it_lists_every_crate_and_each_uses_only_those_above_it() {
    let (page, mut above) = (Page::read("ARCHITECTURE.md"), BTreeSet::new());
    let table =
        page.text.lines().skip_while(|line| !line.starts_with("| Crate")).take_while(|line| !line.is_empty());
    for name in table.filter_map(|row| row.strip_prefix("| `")?.split('`').next()) {
        let manifest = Page::read(&format!("crates/{name}/Cargo.toml")).text;
        for used in manifest.lines().filter_map(|line| line.strip_prefix("vesper-")?.split(['.', ' ']).next())
        {
            assert!(above.contains(used) || used == name, "{name} uses {used}");
        }
        above.insert(name.to_owned());
    }
    let crates = fs::read_dir(Path::new(ROOT).join("crates")).unwrap();
    assert_eq!(above, crates.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect());
}
