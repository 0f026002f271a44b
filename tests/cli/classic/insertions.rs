//! The calls that `VSInstr` inserts.

use super::*;

fn trace(console: &Console, flags: &str, start: &str) {
    console.run(&format!("vsinstr phases /OutputPath:out {flags}"));
    console.run(&format!("VSPerfCmd /start:trace /output:run {start} && out/phases && VSPerfCmd /shutdown"));
}

#[test]
fn inserted_calls_choose_what_is_recorded() {
    let console = Console::with("phases");
    for (flags, start, steps_and_solves) in [
        ("/Start:Outside,solve", "/GlobalOff", [10, 1]),
        ("'/Start:Inside,load;solve'", "/GlobalOff", [11, 0]),
        ("/Suspend:Outside,solve", "", [1101, 0]),
        ("/Suspend:Inside,solve", "", [1101, 1]),
        ("/StartOnly:Before,solve /StopOnly:After,save", "/GlobalOff", [110, 1]),
        ("/SuspendOnly:Bottom,load /ResumeOnly:Top,save", "", [1101, 0]),
        ("/Start:Outside,share /Start:Outside,load", "/GlobalOff", [1, 0]),
        ("/Start:Outside,share /Control:Process", "/GlobalOff", [1000, 0]),
        ("/Suspend:Outside,share /Control:Global", "", [111, 1]),
    ] {
        trace(&console, flags, start);
        assert_eq!(console.calls("run.vsp", ["step", "solve"]), steps_and_solves, "{flags}");
    }
}

#[test]
fn inserted_marks_cut_the_profile() {
    let console = Console::with("phases");
    trace(&console, "/Mark:Before,solve,1 /Mark:Bottom,save,2", "");
    assert_eq!(console.calls("run.vsp --from mark:1 --to mark:2", ["step", "solve", "load"]), [110, 1, 0]);
}

#[test]
fn small_functions_are_probed_unless_excluded() {
    let console = Console::with("phases");
    for (flags, calls) in [
        ("", [1, 1, 1]),
        ("/ExcludeSmallFuncs", [0, 1, 1]),
        ("'/Exclude:load;tiny'", [0, 0, 1]),
        ("'/Include:lo*;tiny'", [1, 1, 0]),
    ] {
        trace(&console, flags, "");
        assert_eq!(console.calls("run.vsp", ["tiny", "load", "save"]), calls, "{flags}");
    }
}
