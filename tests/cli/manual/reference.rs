//! The manual names every command and option, and no other, and its links lead somewhere.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// By command, such as `session start`.
fn helps(scratch: &Scratch, command: &[&str], found: &mut BTreeMap<String, String>) {
    let help = scratch.vesper(&[command, &["--help"]].concat()).success().stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for name in listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()) {
        if !["", "help"].contains(&name) {
            helps(scratch, &[command, &[name]].concat(), found);
        }
    }
    found.insert(command.join(" "), help);
}

fn options_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '-');
    words.filter(|word| word.len() > 2 && word.starts_with("--") && !word.ends_with('-')).collect()
}

#[test]
fn it_has_every_command_and_option() {
    let (mut found, pages) = (BTreeMap::new(), Page::all());
    helps(&Scratch::new(), &[], &mut found);

    let table = Page::read("docs/commands.md").text;
    let listed: BTreeSet<_> =
        table.lines().filter_map(|row| row.strip_prefix("| `vesper ")?.split('`').next()).collect();
    let commands = found.keys().map(String::as_str).filter(|name| !name.is_empty() && !name.contains(' '));
    assert_eq!(listed, commands.collect());

    let described: BTreeSet<_> = pages.iter().flat_map(|page| options_in(&page.text)).collect();
    let offered: BTreeSet<_> = found.values().flat_map(|help| options_in(help)).collect();
    let missing = Vec::from_iter(offered.difference(&described));
    assert!(missing.is_empty(), "no page has {missing:?}");

    for page in &pages {
        let lines = page.blocks().flat_map(|(_, text)| text.lines());
        for call in lines.chain(page.code_spans()).filter_map(|code| code.strip_prefix("vesper ")) {
            let call = call.split(" -- ").next().unwrap().split("  ").next().unwrap();
            let unknown = Vec::from_iter(options_in(call).difference(&offered).copied());
            assert!(unknown.is_empty(), "{}: vesper {call} has {unknown:?}", page.path);
        }
    }
}

fn anchor(heading: &str) -> String {
    let kept = heading
        .trim_start_matches('#')
        .trim()
        .chars()
        .filter(|&it| it.is_alphanumeric() || " -_".contains(it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn its_links_lead_somewhere_and_the_readme_leads_to_every_page() {
    let readme = Page::read("README.md").text;
    let mut broken = Vec::new();
    for page in Page::all() {
        assert!(page.name() == "README" || readme.contains(&format!("]({})", page.path)), "{}", page.path);
        let own = Path::new(ROOT).join(&page.path);
        let links = page.text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { own.clone() } else { own.with_file_name(file) };
            let has_part =
                |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == part);
            if !(target.exists() && (part.is_empty() || has_part(fs::read_to_string(&target).unwrap()))) {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
