use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::os::unix::process::CommandExt;

use super::*;
use crate::support::finish;

const NOBODY: u32 = 65534;
const STRANGER: u32 = 65533;

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Of the session that the bench's ordinary user has.
fn commands_socket(bench: &Bench) -> SocketAddr {
    let owner = if is_root() { NOBODY } else { rustix::process::geteuid().as_raw() };
    SocketAddr::from_abstract_name(format!("vesper/{owner}/{}/commands", bench.scratch.session())).unwrap()
}

/// Root's runtime and cache go in a folder of the test's.
fn as_root(bench: &Bench, home: &Scratch, arguments: &[&str]) -> Finished {
    let mut command = bench.scratch.command_as_tester(bench.scratch.path(".vesper"));
    command.env("XDG_DATA_HOME", home.path("data")).env("VESPER_CACHE_DIR", home.path("cache"));
    finish(command.arg("session").args(arguments))
}

fn roots_home() -> Scratch {
    let home = Scratch::new();
    std::os::unix::fs::chown(home.path(""), Some(0), None).unwrap();
    home
}

#[test]
fn only_root_admits_another_user() {
    let bench = Bench::plain("sample");
    bench.assert_refused(&["start", "--user", "root"], "only root can admit");
    let myself = finish(bench.scratch.command("id").arg("-un")).stdout;
    bench.start(&["--user", myself.trim()]);
    assert_eq!(
        (&bench.status()["owner"], &bench.status()["users"]),
        (&myself.trim().into(), &serde_json::json!([]))
    );
}

#[test]
fn only_the_owner_and_root_may_command() {
    if !is_root() {
        return;
    }
    let (bench, home) = (Bench::plain("sample"), roots_home());
    bench.start(&[]);
    let name = format!("{NOBODY}/{}", bench.scratch.session());
    for command in ["status", "off", "stop"] {
        let mut stranger = bench.scratch.vesper_command(&["session", command, "--session", &name]);
        assert_error(&finish(stranger.uid(STRANGER)), "only its owner and root");
    }
    assert_eq!(bench.status()["state"], "on");
    assert_error(&as_root(&bench, &home, &["off"]), "no session named");
    as_root(&bench, &home, &["off", "--session", &name]).success();
    assert_eq!(bench.status()["state"], "off");
    assert_error(
        &as_root(&bench, &home, &["launch", "--session", &name, "true"]),
        "never joins another user's",
    );
    as_root(&bench, &home, &["stop", "--session", &name]).success();
}

#[test]
fn a_root_session_takes_data_only_from_admitted_users_and_no_commands() {
    if !is_root() {
        return;
    }
    let (bench, home) = (Bench::new("instrument"), roots_home());
    as_root(&bench, &home, &["start", "--method", "instrument"]).success();
    bench.outsider().work("first");
    assert_says(&as_root(&bench, &home, &["stop"]).success().stderr, "were refused");
    assert!(bench.jobs(&[]).is_empty());

    as_root(&bench, &home, &["start", "--method", "instrument", "--user", &NOBODY.to_string()]).success();
    bench.outsider().work("second");
    bench.assert_refused(&["off"], "takes commands only from root");
    bench.assert_refused(
        &["off", "--session", &format!("root/{}", bench.scratch.session())],
        "only its owner and root",
    );
    as_root(&bench, &home, &["stop"]).success();
    assert_eq!(bench.jobs(&[]), ["second"]);
}

#[test]
fn a_root_monitor_reads_debug_files_with_the_targets_rights() {
    if !is_root() {
        return;
    }
    let (bench, home) = (Bench::plain("sample"), roots_home());
    bench.scratch.tool("objcopy", &["--only-keep-debug", "plain", "worker.debug"]);
    bench.scratch.tool("objcopy", &["--strip-all", "--add-gnu-debuglink=worker.debug", "plain", "worker"]);
    for (mode, jobs) in [("644", &["first"][..]), ("640", &[])] {
        bench.scratch.tool("chmod", &[mode, "worker.debug"]);
        as_root(&bench, &home, &["start"]).success();
        let mut worker = bench.outsider();
        as_root(&bench, &home, &["attach", &worker.pid]).success();
        worker.work("first");
        as_root(&bench, &home, &["stop"]).success();
        assert_eq!(bench.jobs(&[]), jobs);
    }
}

#[test]
fn a_name_that_another_user_holds_is_told_nothing() {
    if !is_root() {
        return;
    }
    let bench = Bench::plain("sample");
    let holder = UnixListener::bind_addr(&commands_socket(&bench)).unwrap();
    bench.assert_refused(&["mark", "1", "secret"], "of the user root");
    bench.assert_refused(&["start"], "of the user root");
    assert_eq!(holder.accept().unwrap().0.read(&mut [0]).unwrap(), 0);
}

#[test]
fn silent_and_garbled_clients_do_not_hold_up_the_session() {
    let bench = Bench::plain("sample");
    bench.start(&[]);
    let connect = || UnixStream::connect_addr(&commands_socket(&bench)).unwrap();
    let mut silent: Vec<_> = (0..200).map(|_| connect()).collect();
    silent[199].write_all(b"{\"pid\":").unwrap();
    let deep = "[".repeat(60_000) + "\n";
    for (words, phrase) in
        [("\u{0}\n", "does not know"), (&deep, "does not know"), (&"x".repeat(70_000), "at most")]
    {
        let (mut client, mut answer) = (connect(), Vec::new());
        client.write_all(words.as_bytes()).unwrap();
        // It ends in a reset if the monitor left some unread.
        let _ = client.read_to_end(&mut answer);
        assert_says(&String::from_utf8_lossy(&answer), phrase);
    }
    bench.worker().work("first");
    bench.session(&["stop"]);
    assert_eq!(bench.jobs(&[]), ["first"]);
}

#[test]
fn so_it_does_for_a_pdb_and_for_a_file_that_it_instruments() {
    if !is_root() {
        return;
    }
    let (bench, home) = (Bench::plain("sample"), roots_home());
    let scratch = &bench.scratch;
    let record = |options: &[&str], command: &[&str]| {
        let mut vesper = scratch.command_as_tester(scratch.path(".vesper"));
        // The target must reach the runtime there.
        vesper.env("XDG_DATA_HOME", home.path("data")).env("VESPER_CACHE_DIR", home.path("cache"));
        vesper.args(["record", "-o", "a.vsp"]).args(options);
        finish(vesper.args(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]).args(command))
    };
    scratch.tool("objcopy", &["--only-keep-debug", "plain", "worker.debug"]);
    scratch.tool("objcopy", &["--strip-all", "--add-gnu-debuglink=worker.debug", "plain", "worker"]);
    let has_dotnet = crate::memory::dotnet::with_objects(scratch).is_some();
    for (mode, is_readable) in [("644", true), ("640", false)] {
        scratch.tool("chmod", &[mode, "worker.debug"]);
        let run =
            record(&["--method", "instrument", "--program", "worker", "--include", "helper"], &["./worker"]);
        assert_eq!(run.stderr.contains("matches no function"), !is_readable, "{}", run.stderr);
        if has_dotnet {
            scratch.tool("chmod", &[mode, "objects.pdb"]);
            record(&["--method", "memory"], &["dotnet", "objects.dll", "1"]).success();
            let functions = scratch.report("functions", &[]);
            assert_eq!(functions.row("Shop.Objects.Make()")["file"].is_string(), is_readable);
        }
    }
}
