//! A limit on the size of files stands in for a full disk, which would take the right to mount.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::*;
use crate::support::finish;

fn contents(scratch: &Scratch) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(scratch.path("")).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| path.is_file() && !path.ends_with(".vesper"));
    files.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_command_that_cannot_finish_a_file_changes_none() {
    let scratch = with_victim();
    let setup = "cp victim full; strip -o bare full; echo 'main;work 1' > stacks; echo mine > old; echo '# Mine' > vesper.toml; \
                 printf 'program\\nvictim\\n\\n\\n\\n\\n' > answers";
    let recorded = finish(&mut after(&scratch, setup, "record -o run.vsp ./bare 2 1"));
    assert_eq!(recorded.code, OWN_STATUS, "{recorded:?}");
    fs::rename(scratch.path("full"), scratch.path("bare")).unwrap();
    let before = contents(&scratch);
    for words in [
        "export run.vsp --format svg -o old",
        "report run.vsp -o new",
        "diff run.vsp run.vsp -o old",
        "classic VSPerfReport run.vsp /Summary:Function",
        "symbolize run.vsp",
        "symbolize run.vsp -o new.vsp",
        "import stacks -o run.vsp",
        "instrument bare",
        "init < answers",
    ] {
        let outcome = finish(&mut after(&scratch, "ulimit -f 0", words));
        let is_told = outcome.stderr.contains("too large") || outcome.stderr.contains("ulimit -f");
        assert!(is_told && outcome.code.is_some_and(|code| code != 0), "{words}: {outcome:?}");
        assert!(contents(&scratch) == before, "{words} has left {:?}", contents(&scratch).keys());
    }
    assert_fails(&scratch.vesper(&["symbolize", "run.vsp", "-o", "old"]), 2, "is not a profile");

    finish(&mut after(&scratch, "chmod 640 old; ln -s old link", "report run.vsp -o link")).success();
    assert!(fs::read_to_string(scratch.path("old")).unwrap().contains("samples"));
    assert_eq!(scratch.path("old").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_fails(&finish(&mut after(&scratch, "chmod 440 old", "report run.vsp -o old")), 2, "denied");
}

#[test]
fn an_output_spares_logs_other_names_and_what_is_read_only() {
    let scratch = Scratch::new();
    let shell =
        |script: &str| finish(scratch.command("sh").args(["-ec", &script.replace("VESPER", "./.vesper")]));
    shell("VESPER record -o a.vsp echo; cp a.vsp kept; ln a.vsp link; VESPER record -o a.vsp true; cmp kept link")
        .success();
    for (path, redirection) in [("/dev/stdout", ">"), ("/dev/stderr", "2>"), ("/dev/fd/3", "3>")] {
        let script = format!("echo mine >log; VESPER report a.vsp -o {path} {redirection}>log; cat log");
        let log = shell(&script).success().stdout;
        assert!(log.starts_with("mine\n") && log.contains("true"), "{path}: {log}");
    }
    let log = shell("{ echo first; VESPER report a.vsp -o /dev/stdout; echo last; } >log; cat log").stdout;
    assert!(log.starts_with("first\n") && log.ends_with("\nlast\n"), "{log}");

    assert_fails(&shell("chmod 444 link; echo 'a 1' >stacks; VESPER import stacks -o link"), 2, "denied");
    assert_fails(&shell("VESPER symbolize a.vsp -o link"), 2, "denied");
    let classic = "ln -s kept a_FunctionSummary.csv; VESPER classic VSPerfReport a.vsp /Summary:Function";
    assert_fails(&shell(classic), 2, "holds a profile");
    shell("cmp kept link").success();
    assert_fails(&shell("VESPER record -o /dev/stdout echo"), 125, "would spoil the profile");
    assert_fails(&shell("VESPER import stacks -o -"), 2, "standard output");
}

#[test]
fn a_recording_catches_up_when_there_is_room_again() {
    let scratch = with_victim();
    let mut vesper = start(&scratch, "ulimit -Sf 1", "-o run.vsp", "9 0");
    step(&mut vesper);
    until("the file is cut off", || scratch.path("run.vsp").metadata().unwrap().len() == 512);
    finish(scratch.command("prlimit").args(["--fsize=10000000:", "--pid", &vesper.pid().to_string()]))
        .success();
    step(&mut vesper);
    await_report(&scratch, "run.vsp", |report| report.find("phase_0").and(report.find("phase_1")).is_some());
    assert_eq!(vesper.wait(), OWN_STATUS);
}

#[test]
fn a_missing_home_and_temporary_folder_lose_no_run() {
    let scratch = with_victim();
    let homeless = "export HOME=/proc/none TMPDIR=$PWD";
    let outcome = finish(&mut after(&scratch, homeless, "record --method memory ./victim 1 1"));
    assert_eq!(outcome.code, OWN_STATUS, "{outcome:?}");
    assert_eq!(scratch.report("functions", &[]).row("phase_0")["inclusive_bytes"], 1000);

    let outcome =
        finish(&mut after(&scratch, "export TMPDIR=/proc/none", "record --repeat 2 -o /dev/full true"));
    assert_fails(&outcome, 125, "cannot write /dev/full");
    let mut words = outcome.stderr.split([' ', ',', '\n']);
    let rescued = words.find(|word| word.contains("/vesper-") && word.ends_with(".vsp")).unwrap();
    let summary = scratch.report("summary", &[rescued]);
    fs::remove_file(rescued).unwrap();
    assert_eq!(summary.0["run"]["runs"], 2);
}
