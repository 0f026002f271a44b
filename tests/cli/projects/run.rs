use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};

use super::{assert_has, fed, with_till, write};
use crate::support::{Scratch, finish};

#[test]
fn a_target_runs_in_its_folder_from_anywhere_beneath_the_file() {
    let scratch = with_till();
    write(&scratch, "data/orders", "");
    write(&scratch, "src/deep/main.c", "");
    let toml = r#"
        [[target]]
        name = "import"
        command = ["./till", "a b", "$HOME; *", "--pid", 7]
        cwd = "data"
        env = { SHOP = "corner", STATUS = 3 }
        method = "instrument"
        include-small = true
        frequency = 200
    "#;
    write(&scratch, "vesper.toml", toml);
    let in_deep =
        |words: &[&str]| finish(scratch.vesper_command(words).current_dir(scratch.path("src/deep")));
    let run = in_deep(&["run"]);
    assert_eq!(run.code, Some(3), "{}", run.stderr);
    let folder = scratch.path("data").canonicalize().unwrap();
    let arguments = "argument [a b]\nargument [$HOME; *]\nargument [--pid]\nargument [7]\n";
    assert!(
        run.stdout.ends_with(&format!("folder {}\nshop corner\n{arguments}", folder.display())),
        "{}",
        run.stdout
    );
    assert_has(&run.stderr, "`frequency` is left out");
    assert_eq!(scratch.report("functions", &["import-1.vsp"]).0["method"], "instrument");

    // An option that is typed wins over the key.
    let again = scratch.vesper(&["run", "import", "--method", "sample"]);
    assert_has(&again.stderr, " import-2.vsp");
    assert_has(&again.stderr, "`include_small` is left out");
    let listed = scratch.vesper(&["run", "--list"]).success().stdout;
    let profiles: Vec<Vec<_>> =
        listed.lines().skip(1).map(|line| line.split_whitespace().skip(1).collect()).collect();
    assert_eq!(profiles, [["sample", "import-2.vsp"], ["instrument", "import-1.vsp"]]);
    in_deep(&["run", "import", "--method=sample", "-o", "base.vsp"]);
    assert!(scratch.path("src/deep/base.vsp").exists());
}

#[test]
fn failures_exit_as_those_of_record_do() {
    let scratch = Scratch::new();
    let fails = |words: &[&str], code, wanted: &str| {
        let run = scratch.vesper(&[&["run"], words].concat());
        assert_eq!(run.code, Some(code), "{}", run.stderr);
        assert_has(&run.stderr, wanted);
    };
    fails(&[], 125, "Make one with `vesper init`");
    let toml = r#"
        [[target]]
        name = "missing"
        command = ["./nothing"]
        [[target]]
        name = "text"
        command = ["./vesper.toml"]
        [[target]]
        name = "killed"
        command = ["sh", "-c", "kill -9 $$"]
        [[target]]
        name = "unbuilt"
        command = ["true"]
        build = [["true"], ["false"]]
        [[target]]
        name = "lost"
        command = ["true"]
        cwd = "nowhere"
    "#;
    write(&scratch, "vesper.toml", toml);
    fails(&[], 125, "Name one: missing, text, killed");
    fails(&["mising"], 125, "Did you mean `missing`?");
    fails(&["missing"], 127, "cannot run ./nothing");
    fails(&["text"], 126, "chmod +x");
    fails(&["killed"], 137, "killed-1.vsp");
    fails(&["unbuilt"], 125, "the build failed");
    fails(&["lost"], 125, "nowhere, which is not a folder");
    fails(&["lost", "--frequncy=1"], 125, "--frequncy");
    fails(&["lost", "extra"], 125, "Its arguments are in `command`");
    assert!(!scratch.path("missing-1.vsp").exists() && !scratch.path("unbuilt-1.vsp").exists());
}

#[test]
fn a_mistake_gets_its_line_its_cause_and_the_nearest_key() {
    let scratch = Scratch::new();
    for (lines, wanted) in [
        ("methd = 'sample'", "line 4: a target has no key `methd`. Did you mean `method`?"),
        ("\nmethod = 'instrumnet'", "line 5: `method` cannot be \"instrumnet\". Did you mean `instrument`?"),
        ("duration = 'soon'", "line 4: `duration` cannot be \"soon\": "),
        (
            "frequency = 100\nperiod = 5",
            "line 5: the argument '--frequency <HZ>' cannot be used with '--period <N>'",
        ),
        ("frequency = 1000000\npaused = true", "line 4: "),
        ("paused = 'yes'", "line 4: `paused` is true or false"),
        ("pid = 1", "line 4: a target has `command` or `pid`, not both"),
        ("method = sample", "line 4: this is not TOML"),
        (
            "[[budget]]\nmetric = 'cals'\nmax = 1",
            "line 5: the functions view has no field `cals`. Did you mean `calls`?",
        ),
    ] {
        write(&scratch, "vesper.toml", &format!("[[target]]\nname = 'a'\ncommand = ['true']\n{lines}\n"));
        let run = scratch.vesper(&["run"]);
        assert_eq!(run.code, Some(125));
        assert_has(&run.stderr, &format!("vesper.toml, {wanted}"));
    }
}

#[test]
fn every_option_of_record_is_a_key_and_every_field_is_a_metric() {
    let scratch = with_till();
    let help = scratch.vesper(&["record", "--help"]).success().stdout;
    let is_option = |line: &&str| line.starts_with("  -") || line.starts_with("      --");
    let options =
        help.lines().filter(is_option).filter_map(|line| line.split("--").nth(1)?.split(' ').next());
    let options: Vec<_> = options.filter(|option| *option != "help").collect();
    assert!(options.contains(&"include-small") && options.contains(&"output"));
    for option in options {
        write(&scratch, "vesper.toml", &format!("[[target]]\n{option} = {{}}\n"));
        let refusal = scratch.vesper(&["run"]).stderr;
        assert_has(&refusal, &format!("line 2: `{}` ", option.replace('-', "_")));
    }

    let methods = scratch.vesper(&["record", "--method=?", "true"]).stderr;
    let methods = methods.split_once("values: ").unwrap().1.split_once(']').unwrap().0;
    let mut toml = "[[target]]\nname = 'a'\ncommand = ['true']\n".to_owned();
    for method in methods.split(", ") {
        scratch.record(&["--method", method, "./till"]);
        let report = scratch.report("functions", &[]);
        let fields = report.0["rows"][0].as_object().into_iter().flatten();
        let is_figure =
            |name: &str| name.contains("clusive") || name.ends_with("_ns") || name.ends_with("calls");
        for (name, _) in fields.filter(|(name, _)| is_figure(name)) {
            toml += &format!("[[budget]]\nmetric = '{name}'\nmax_increase = '5%'\n");
        }
    }
    assert_has(&toml, "elapsed_p99_ns");
    write(&scratch, "vesper.toml", &toml);
    scratch.vesper(&["run", "--list"]).success();
}

#[test]
fn what_another_user_left_in_a_shared_folder_is_not_run() {
    // Only root can make another user's file.
    if !rustix::process::getuid().is_root() {
        return;
    }
    let scratch = Scratch::new();
    write(&scratch, "shared/mine/notes", "");
    write(&scratch, "shared/CMakeLists.txt", "add_executable(theirs main.c)\n");
    fs::set_permissions(scratch.path("shared"), Permissions::from_mode(0o1777)).unwrap();
    let asked = fed(scratch.vesper_command(&["init"]).current_dir(scratch.path("shared/mine")), "").stderr;
    assert!(asked.contains("What do you want to profile?") && !asked.contains("theirs"), "{asked}");

    write(&scratch, "shared/vesper.toml", "[[target]]\nname = 'a'\ncommand = ['echo', 'ran']\n");
    chown(scratch.path("shared/vesper.toml"), Some(65533), None).unwrap();
    for folder in ["shared/mine", "shared"] {
        let run = finish(scratch.vesper_command(&["run"]).current_dir(scratch.path(folder)));
        assert_eq!((run.code, run.stdout.as_str()), (Some(125), ""));
        assert_has(&run.stderr, "another user");
    }
}
