use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::Signal;

use super::{assert_inlined_frames, record, stripped_program};
use crate::support::running::{Running, signal, until};
use crate::support::{Finished, Scratch, finish, have};

const BUILD_ID: &str = "abcdef0123456789";
const RECORD: [&str; 5] = ["record", "-o", "a.vsp", "--", "./a"];

fn program() -> Scratch {
    stripped_program(&[&format!("-Wl,--build-id=0x{BUILD_ID}")])
}

fn command(scratch: &Scratch, servers: &str, arguments: &[&str]) -> Command {
    let mut command = scratch.vesper_command(arguments);
    command.env("DEBUGINFOD_URLS", servers).env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
    command
}

#[track_caller]
fn run(scratch: &Scratch, servers: &str, arguments: &[&str]) -> Finished {
    finish(&mut command(scratch, servers, arguments)).success()
}

/// It sends `answer` for the program's debug file and then stalls, and has no other file. Each such request is told.
fn mock(answer: Vec<u8>) -> (String, Receiver<TcpStream>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) =
        (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            if request.starts_with(&format!("GET /buildid/{BUILD_ID}/debuginfo ")) {
                let _ = (stream.write_all(&answer), sender.send(stream));
            } else {
                let _ = stream
                    .write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
            }
        }
    });
    (address, requests)
}

fn answer(body: &[u8], promised: usize) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\nContent-Length: {promised}\r\nConnection: close\r\n\r\n").as_bytes(), body]
        .concat()
}

fn cached(scratch: &Scratch) -> std::path::PathBuf {
    scratch.path(format!(".cache/debuginfod_client/{BUILD_ID}/debuginfo"))
}

#[test]
fn debians_server_names_a_recording_a_session_and_an_older_profile() {
    if !have(&["debuginfod", "debuginfod-find"]) {
        return;
    }
    let scratch = program();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    scratch.compile("cc", "symbols/loopback.c", "loopback.so", &["-shared", "-fPIC"]);
    let server = Running::start(
        scratch
            .command("debuginfod")
            .env("LD_PRELOAD", scratch.path("loopback.so"))
            .args(["-d", ":memory:", "-p", &port, "-F", "store"]),
    );
    let address = format!("http://127.0.0.1:{port}");
    let find = |servers: &str, cache: &str| {
        let mut find = scratch.command("debuginfod-find");
        find.env("DEBUGINFOD_URLS", servers)
            .env("no_proxy", "127.0.0.1")
            .env("XDG_CACHE_HOME", scratch.path(cache));
        finish(find.args(["debuginfo", BUILD_ID])).code == Some(0)
    };
    let mut attempts = 0..;
    until("the server has scanned", || find(&address, &format!("probe{:?}", attempts.next())));

    record(&scratch);
    assert!(scratch.report("functions", &[]).find("hidden").is_none() && !cached(&scratch).exists());
    assert!(run(&scratch, &address, &["symbolize", "a.vsp"]).stdout.contains("a: improved"));
    assert_inlined_frames(&scratch);

    fs::remove_file(cached(&scratch)).unwrap();
    run(&scratch, &address, &["session", "start", "-o", "session.vsp"]);
    scratch.vesper(&["session", "launch", "--wait", "--", "./a"]).success();
    scratch.vesper(&["session", "stop"]).success();
    assert_inlined_frames(&scratch);

    fs::remove_file(cached(&scratch)).unwrap();
    run(&scratch, &address, &RECORD);
    assert_inlined_frames(&scratch);

    drop(server);
    let (idle, requests) = mock(Vec::new());
    assert!(find(&idle, ".cache"), "other clients read the same cache");
    run(&scratch, &idle, &RECORD);
    assert_inlined_frames(&scratch);
    assert!(requests.try_recv().is_err());
}

#[test]
fn a_stalled_server_holds_up_neither_the_target_nor_the_file() {
    let scratch = program();
    let (stalled, requests) = mock(answer(b"\x7fELF", 5000));
    let arguments = ["record", "-o", "a.vsp", "--", "sh", "-c", "./a; echo ended >&2"];
    let mut recording =
        Running::start(command(&scratch, &stalled, &arguments).env("DEBUGINFOD_TIMEOUT", "600"));
    let _held = requests.recv_timeout(Duration::from_secs(60)).unwrap();
    recording.errors.expect("ended");
    let samples = || scratch.report("functions", &["--process", "a"]).samples();
    until("the target's end is in the file", || {
        vesper_profile::open(&scratch.path("a.vsp")).unwrap().profile.run.user_ns.is_some()
    });
    let while_stalled = samples();
    signal(recording.pid(), Signal::INT);
    assert_eq!(recording.wait(), Some(0));
    assert!(while_stalled > 50 && samples() == while_stalled);
    let quality = &scratch.report("functions", &[]).0["quality"];
    assert!(
        quality["samples_lost"] == 0 && quality["notices"].to_string().contains("interrupted"),
        "{quality}"
    );
    assert_eq!(fs::read_dir(cached(&scratch).parent().unwrap()).unwrap().count(), 0);
}

#[test]
fn bad_servers_are_named_and_the_next_is_tried() {
    let scratch = program();
    record(&scratch);
    let (right, other) = (fs::read(scratch.path("store/a.sym")).unwrap(), fs::read("/bin/sh").unwrap());
    let mut bad = Vec::new();
    for (sent, phrase) in [
        (Vec::new(), "silent for longer than DEBUGINFOD_TIMEOUT"),
        (answer(&right[..100], right.len()), "silent for longer than DEBUGINFOD_TIMEOUT"),
        (answer(&other, other.len()), "other than that build's file"),
        (answer(&right, 1 << 40), "larger than DEBUGINFOD_MAXSIZE"),
        (b"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n".to_vec(), "status 503"),
    ] {
        let (address, held) = mock(sent);
        let mut symbolize =
            command(&scratch, &address.replace("//", "//me:secret@"), &["symbolize", "a.vsp"]);
        let said = finish(symbolize.env("DEBUGINFOD_TIMEOUT", "1")).success().stderr;
        assert!(said.contains(phrase) && said.contains(&address) && !said.contains("secret"), "{said}");
        assert!(!cached(&scratch).exists());
        bad.push((address, held));
    }
    let (good, _held) = mock(answer(&right, right.len()));
    let said = run(&scratch, &format!(" {}  {}/ {good}", bad[2].0, bad[4].0), &["symbolize", "a.vsp"]).stderr;
    assert_eq!(said, "");
    assert_inlined_frames(&scratch);
}
