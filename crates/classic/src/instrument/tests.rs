use std::ffi::OsString;

use super::*;
use crate::LineError;

fn read(words: &[&str]) -> Result<(Request, Vec<String>), LineError> {
    let words: Vec<_> = ["app"].iter().chain(words).map(OsString::from).collect();
    let mut notes = Vec::new();
    Ok((request(&INSTR.read(&words)?.unwrap(), &mut notes)?, notes))
}

#[test]
fn insertions_take_the_level_wherever_it_stands() {
    let words =
        ["/start:inside,f", "/mark:After,g(int, char);h,7", "/ResumeOnly:before,\"k\"", "/control:global"];
    let insertions = read(&words).unwrap().0.selection.insertions;
    let insertions: Vec<_> =
        insertions.iter().map(|of| format!("{:?} {} {:?}", of.position, of.function, of.control)).collect();
    assert_eq!(
        insertions,
        [
            "Top f Switch(Start, Session)",
            "Bottom f Switch(Stop, Session)",
            "After g(int, char) Mark(7)",
            "After h Mark(7)",
            "Before k Switch(Resume, Session)"
        ]
    );
}

#[test]
fn no_warn_takes_numbers_or_means_all() {
    let some = read(&["/nowarn:2002;vsp2011"]).unwrap().0.silenced;
    assert_eq!(
        [Some(2002), Some(2011), Some(2006), None].map(|number| some.includes(number)),
        [true, true, false, false]
    );
    assert!(read(&["/nowarn"]).unwrap().0.silenced.includes(None));
}

#[test]
fn flags_that_have_nothing_to_act_on_are_noted() {
    assert!(read(&["/control:process", "/mark:top,f,1"]).unwrap().1[0].starts_with("/Control has no effect"));
    assert!(read(&["/dumpfuncs", "/include:f"]).unwrap().1[0].ends_with("no effect: /Include:f"));
}

#[test]
fn mistakes_are_named() {
    for (word, expected) in [
        ("/start:f", "a part is missing"),
        ("/start:top,f", "'top' is not one of Inside, Outside"),
        ("/stoponly:top,", "names no function"),
        ("/mark:top,f", "a part is missing"),
        ("/mark:top,f,-1", "not a number"),
        ("/mark:top,f,2147483648", "from 1 to 2147483647"),
        ("/control", "needs a value"),
        ("/include:;", "names no function"),
        ("/nowarn:12", "from 2000 to 2999"),
    ] {
        let error = read(&[word]).unwrap_err().to_string();
        assert!(error.contains(expected), "{word}: {error}");
    }
}
