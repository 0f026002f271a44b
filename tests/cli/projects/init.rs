use std::fs::{self, File};
use std::io::{Read, Write};

use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, unlockpt};

use super::{assert_has, fed, saved, with_till, write};
use crate::support::running::Running;
use crate::support::{Finished, Scratch};

fn init(scratch: &Scratch, answers: &[&str]) -> Finished {
    fed(&mut scratch.vesper_command(&["init"]), &(answers.join("\n") + "\n"))
}

#[test]
fn a_terminal_is_asked_again_after_a_wrong_answer() {
    let scratch = with_till();
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let controller = openpt(flags).unwrap();
    grantpt(&controller).and_then(|()| unlockpt(&controller)).unwrap();
    let terminal = || ioctl_tiocgptpeer(&controller, flags).unwrap();
    let mut init = scratch
        .vesper_command(&["init"])
        .stdin(terminal())
        .stdout(terminal())
        .stderr(terminal())
        .spawn()
        .unwrap();
    let mut controller = File::from(controller);
    // Each prompt ends in a colon, and the terminal closes if Vesper ends.
    let mut answer = |wanted: &[&str], text: &str| {
        let mut screen = String::new();
        while !(screen.ends_with(": ") && screen.contains(wanted[wanted.len() - 1])) {
            let mut bytes = [0; 4096];
            let count = controller.read(&mut bytes).unwrap_or_else(|_| panic!("no {wanted:?} in:\n{screen}"));
            screen += &String::from_utf8_lossy(&bytes[..count]);
        }
        wanted.iter().for_each(|wanted| assert_has(&screen, wanted));
        controller.write_all(format!("{text}\n").as_bytes()).unwrap();
    };
    answer(&["A library", "A running process", "An ASP.NET service", "Choose [1]"], "9");
    answer(&["from 1 to 4", "Choose [1]"], "");
    answer(&["Program"], "./till orders.csv");
    answer(&["Its arguments come next", "Program"], "till");
    answer(&["Arguments"], "'a b' #3");
    answer(&["Folder [.]"], "");
    answer(&["Start here", "Pick it for exact counts", "Choose [1]"], "2");
    assert!(!scratch.path("vesper.toml").exists());
    answer(&["name = \"till\"", "Save it?"], "y");
    assert!(init.wait().unwrap().success());
    let expected =
        "[[target]]\nname = \"till\"\ncommand = [\"./till\", \"a b\", \"#3\"]\nmethod = \"instrument\"\n";
    assert_eq!(saved(&scratch), expected);
    assert_has(&scratch.vesper(&["run"]).success().stderr, "count_coins");
}

#[test]
fn piped_answers_add_to_the_file_or_save_nothing() {
    let scratch = with_till();
    let old = "\u{feff}# Ours.\r\n[[target]]\r\nname = 'till' # first\r\ncommand = ['true']";
    write(&scratch, "vesper.toml", old);
    for (answers, code, wanted) in [
        (&["1", "till"][..], 2, "one answer a line on standard input"),
        (&["1", "till", "", "nowhere", "", "y"], 2, "there is no folder nowhere"),
        (&["1", "till", "", "", "", "n"], 0, "Nothing was saved"),
    ] {
        let refused = init(&scratch, answers);
        assert_eq!(refused.code, Some(code));
        assert_has(&refused.stderr, wanted);
        assert_eq!(saved(&scratch), old);
    }
    assert_has(
        &init(&scratch, &["program", "out/till", "", "", "", ""]).success().stderr,
        "is not there yet",
    );
    let new =
        "\r\n\r\n[[target]]\r\nname = \"till_2\"\r\ncommand = [\"out/till\"]\r\nmethod = \"sample\"\r\n";
    assert_eq!(saved(&scratch), format!("{old}{new}"));
}

#[test]
fn a_library_gets_probes_in_its_host() {
    let scratch = Scratch::new();
    write(
        &scratch,
        "lib/host.c",
        "int till(int, char **); int main(int n, char **words) { return till(n, words) > 0; }",
    );
    scratch.compile("cc", "projects/till.c", "lib/libtill.so", &["-shared", "-fPIC", "-Dmain=till"]);
    scratch.tool("cc", &["lib/host.c", "-o", "host", "-Llib", "-ltill", "-Wl,-rpath,$ORIGIN/lib"]);
    init(&scratch, &["library", "lib/libtill.so", "host", "", "lib", "instrument", "y"]).success();
    assert_has(&saved(&scratch), "library = \"lib/libtill.so\"\ncwd = \"lib\"\n");
    for method in ["instrument", "sample"] {
        let run = scratch.vesper(&["run", "libtill", "--method", method]).success();
        assert_has(&run.stderr, "count_coins");
        assert!(!run.stderr.contains("left out"), "{}", run.stderr);
    }
}

#[test]
fn a_process_is_saved_by_its_name_and_found_after_a_restart() {
    let scratch = with_till();
    let name = format!("till-{}", scratch.session());
    fs::rename(scratch.path("till"), scratch.path(&name)).unwrap();
    let start = || {
        let mut till = Running::start(scratch.command(scratch.path(&name)).arg("serve"));
        till.output.expect("round");
        till
    };
    let first = start();
    let asked = init(&scratch, &["process", &first.pid().to_string(), "", ""]).success().stderr;
    assert_has(&asked, "For instrument");
    assert_has(&saved(&scratch), &format!("process = \"{name}\""));

    let second = start();
    assert_has(&scratch.vesper(&["run"]).stderr, "2 processes are named");
    drop(first);
    let run = scratch.vesper(&["run", "--duration", "300ms"]).success();
    assert_has(&run.stderr, &format!("recording process {}", second.pid()));
    assert!(scratch.path(format!("{name}-1.vsp")).exists());
    drop(second);
    assert_has(&scratch.vesper(&["run"]).stderr, "Start it first");
}
