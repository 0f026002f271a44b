use std::fs;

use super::*;

#[test]
fn it_finds_the_slowdown_and_mends_it() {
    let (scratch, page) = (Scratch::new(), Page::read("docs/tutorial.md"));
    fs::write(scratch.path("sales.c"), Page::read("docs/sales.c").text).unwrap();
    let script = format!("cp ../sales.c .; exec 2>&1\n{}", page.commands().join("\n"));
    let printed = run_script(&scratch, "tutorial", &script).success().stdout;

    for total in page.text.lines().filter(|line| line.starts_with("shop ")) {
        assert_eq!(printed.matches(total).count(), 2, "{printed}");
    }
    for phrase in [
        "next_number (inlined)  sales.c:21",
        "vesper report --view lines --function next_number",
        "24      sscanf(start",
        "200,001",
        "Change     next_number: own time",
        "sales › main › add_up › next_number: -",
    ] {
        assert!(page.text.contains(phrase) && printed.contains(phrase), "no {phrase} in {printed}");
    }
    let samples = |file| scratch.report("summary", &[file]).samples();
    assert!(samples("tutorial/slow.vsp") > 5 * samples("tutorial/fast.vsp"), "{printed}");
}
