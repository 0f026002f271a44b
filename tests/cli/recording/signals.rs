use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process_group};
use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, unlockpt};

use super::running::{Lines, Running, signal, status, until};
use super::*;
use crate::support::finish;

#[test]
fn a_signal_reaches_the_target_once_whoever_it_is_sent_to() {
    let scratch = built("signals", &[]);
    for sampler in SAMPLERS {
        let mut command = scratch.vesper_command(&["record", "--sampler", sampler, "./signals", "200"]);
        let mut vesper = Running::start(command.process_group(0));
        vesper.output.expect("ready");
        kill_process_group(Pid::from_raw(vesper.pid() as i32).unwrap(), Signal::INT).unwrap();
        vesper.output.expect("signal 2");
        // Vesper has dealt with each signal by the time that it passes on the next.
        for (sent, line) in
            [(Signal::USR1, "signal 10"), (Signal::INT, "signal 2"), (Signal::TERM, "signal 15")]
        {
            signal(vesper.pid(), sent);
            vesper.output.expect(line);
        }
        assert_eq!(vesper.wait(), Some(42));
        assert_eq!(vesper.output.seen.matches("signal 2\n").count(), 2, "{sampler}");
        vesper.errors.expect("Saved");
    }
}

#[test]
fn so_it_does_where_the_groups_leader_is_in_another_pid_namespace() {
    let scratch = built("signals", &[]);
    if finish(scratch.command("unshare").args(["-Urpf", "--mount-proc", "true"])).code != Some(0) {
        return eprintln!("skipped: this machine gives an ordinary user no namespaces");
    }
    // The first process of a namespace gets no signals that it does not handle, so a shell takes that place.
    let inside = ["sh", "-c", "trap : INT; ./.vesper record ./signals 200; exit $?"];
    let mut command = scratch.command("unshare");
    let mut vesper = Running::start(command.args(["-Urpf", "--mount-proc"]).args(inside).process_group(0));
    vesper.output.expect("ready");
    let group = Pid::from_raw(vesper.pid() as i32).unwrap();
    kill_process_group(group, Signal::INT).unwrap();
    vesper.output.expect("signal 2");
    kill_process_group(group, Signal::TERM).unwrap();
    vesper.errors.expect("Saved");
    assert_eq!(vesper.output.rest(), "signal 15\n");
}

#[test]
fn the_target_can_be_stopped_and_continued_by_itself() {
    let scratch = built("signals", &[]);
    for sampler in SAMPLERS {
        let mut vesper = Running::start(&mut scratch.vesper_command(&[
            "record",
            "--sampler",
            sampler,
            "./signals",
            "200",
        ]));
        let target: u32 = vesper.output.expect("ready").parse().unwrap();
        signal(target, Signal::STOP);
        until("it stays stopped", || {
            let switches = status(target, "voluntary_ctxt_switches");
            std::thread::sleep(std::time::Duration::from_millis(100));
            status(target, "State").starts_with(['t', 'T'])
                && switches == status(target, "voluntary_ctxt_switches")
        });
        signal(target, Signal::CONT);
        vesper.output.expect("signal 18");
        signal(target, Signal::TERM);
        assert_eq!(vesper.wait(), Some(42));
    }
}

#[test]
fn a_program_keeps_its_terminal_and_its_job_control() {
    let scratch = built("signals", &[]);
    let controller = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&controller).and_then(|()| unlockpt(&controller)).unwrap();
    let terminal = || {
        ioctl_tiocgptpeer(&controller, OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)
            .unwrap()
    };
    let mut shell = scratch.command("setsid");
    shell.args(["--ctty", "--wait", "bash", "--norc", "--noediting", "-i"]);
    let mut shell = shell.stdin(terminal()).stdout(terminal()).stderr(terminal()).spawn().unwrap();
    let mut screen = Lines::of(File::from(controller.try_clone().unwrap()));
    let type_in =
        |keys: &str| File::from(controller.try_clone().unwrap()).write_all(keys.as_bytes()).unwrap();
    for sampler in SAMPLERS {
        let record = format!("./.vesper record --sampler {sampler}");
        type_in(&format!(
            "{record} sh -c 'echo as$1king; test -t 0 -a -t 1 && read word && echo got-$word'\n"
        ));
        screen.expect("asking");
        type_in("this\n");
        screen.expect("got-this");
        screen.expect("Saved");

        type_in(&format!("{record} ./signals 200\n"));
        let target = screen.expect("ready").parse().unwrap();
        type_in("\x1a");
        screen.expect("Stopped");
        type_in("fg; echo status-$?.\n");
        screen.expect("signal 18");
        type_in("\x03");
        screen.expect("signal 2");
        signal(target, Signal::TERM);
        screen.expect("status-42.");
    }
    assert_eq!(
        [screen.seen.matches("signal 2\n").count(), screen.seen.matches("signal 18\n").count()],
        [2, 2]
    );
    type_in("exit\n");
    shell.wait().unwrap();
}
