use super::*;

const PROGRAM: &str = "=a\x1b[2J'$(b)\u{9b}";
const FUNCTION: &str = "@SUM(1)\x1b]0;x\x07\u{202e}";

#[test]
fn names_from_the_target_stay_text() {
    let scratch = built_shop();
    scratch.tool(
        "objcopy",
        &["--strip-debug", "--redefine-sym", &format!("lookup={FUNCTION}"), "shop", PROGRAM],
    );
    let summary = scratch.record(&["-o", "it's\x1b.vsp", "--", &format!("./{PROGRAM}"), "+\x1b[1A\r"]).stderr;
    assert_has(&summary, r"=a\x1b[2J");

    let assert_harmless = |text: &str| {
        assert!(!text.chars().any(|c| (c.is_control() && c != '\n') || c == '\u{202e}'), "{text:?}");
    };
    assert_harmless(&summary);
    assert_harmless(&report(&scratch, &["--process", "none"]).stderr);
    for view in VIEWS {
        for format in ["text", "json", "csv"] {
            let finished = report(&scratch, &["--view", view, "--format", format]).success();
            assert_harmless(&(finished.stdout.clone() + &finished.stderr));
            if format == "csv" {
                let mut csv = csv::Reader::from_reader(finished.stdout.as_bytes());
                assert!(
                    csv.records()
                        .all(|row| !row.unwrap().iter().any(|cell| cell.starts_with(['=', '+', '-', '@'])))
                );
            }
        }
    }
    assert_eq!(scratch.report("call-tree", &[]).rows()[0]["function"], PROGRAM);

    fs::write(scratch.path("newer.vsp"), "").unwrap();
    let summary = report(&scratch, &["it's\x1b.vsp"]).success().stdout;
    assert_has(&run_next_command(&scratch, &summary).stdout, "checkout");
}
