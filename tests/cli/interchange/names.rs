use std::fs;

use super::readers::{self, boxes, text};
use super::{SAMPLES, costs, export};
use crate::support::{Scratch, have};

const NAMES: [&str; 8] = [
    "<[u8; 32] as Hash>::hash",
    "two\nfn=(1) lines 7\n",
    "</title></text><script>alert(1)</script>]]>--> &amp;",
    "say \"it's\" \\",
    "(1) bracket",
    "case 12",
    "# comment",
    "größe\x1b[2J",
];

#[test]
fn awkward_names_stay_text_in_every_format() {
    if !have(&["go", "callgrind_annotate"]) {
        return;
    }
    let scratch = Scratch::new();
    fs::write(scratch.path("shop"), (1..=8).map(|count| format!("f{count} {count}\n")).collect::<String>())
        .unwrap();
    scratch.vesper(&["import", "shop"]).success();
    let mut profile = vesper_profile::open(&scratch.path("shop.vsp")).unwrap().profile;
    profile
        .symbols
        .functions
        .iter_mut()
        .zip(NAMES)
        .for_each(|(function, name)| function.name = name.to_owned());
    (profile.run.command, profile.threads[0].name) = (NAMES.map(String::from).to_vec(), NAMES[3].to_owned());
    profile.quality.notices.push(vesper_profile::Notice::warning([NAMES[2], NAMES[1]].concat()));
    vesper_profile::save(&profile, &scratch.path("shop.vsp")).unwrap();
    for format in ["pprof", "firefox", "speedscope", "chrome", "folded", "callgrind", "svg"] {
        assert!(!export(&scratch, format, &[]).contains("\nfn="));
    }

    let named = |name: fn(&str) -> String, factor: u64| {
        NAMES.into_iter().zip(1..).map(|(it, count)| (name(it), (count * factor, count * factor))).collect()
    };
    let (exact, on_one_line) =
        (|it: &str| it.to_owned(), |it: &str| vesper_render::printable(it.trim()).into_owned());
    assert_eq!(readers::firefox(&scratch), named(exact, 1));
    assert_eq!(readers::speedscope(&scratch), named(exact, 1));
    assert_eq!(readers::chrome(&scratch), named(exact, 1000));
    assert_eq!(readers::callgrind(&scratch, "shop"), named(on_one_line, 1));
    let raw = scratch.tool("go", &["tool", "pprof", "-raw", "pprof"]).stdout;
    assert!(NAMES.iter().all(|name| raw.contains(name)), "{raw}");
    let drawn = boxes(&text(&scratch, "svg"));
    for (name, count) in NAMES.into_iter().zip(1..) {
        assert!(drawn.contains(&(on_one_line(name), count)), "{name} in {drawn:?}");
    }
    let mut widths: Vec<u64> = readers::inferno(&scratch).into_iter().map(|(_, width)| width).collect();
    widths.sort();
    assert_eq!(widths, [1, 2, 3, 4, 5, 6, 7, 8, 36, 36]);

    for (format, expected) in [("pprof", named(exact, 1)), ("folded", named(on_one_line, 1))] {
        scratch.vesper(&["import", format, "-o", "back.vsp"]).success();
        let mut back = costs(&scratch.report("functions", &["back.vsp"]), SAMPLES, 1);
        back.remove("shop");
        assert_eq!(back, expected, "{format}");
    }
}
