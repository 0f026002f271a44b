//! Against a server that the test has started.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{assert_has, saved, with_till, write};
use crate::support::Scratch;
use crate::support::running::{Running, signal, until};

const TOML: &str = "[[target]]\nname = 'till'\ncommand = ['./till', 'serve']\n";

struct Viewer {
    process: Running,
    host: String,
    token: String,
}

impl Viewer {
    fn start(scratch: &Scratch) -> Viewer {
        let mut process = Running::start(&mut scratch.vesper_command(&["view", "--no-browser"]));
        let address = process.output.expect("http://");
        let (host, token) = address.trim_end_matches('/').split_once('/').unwrap();
        Viewer { process, host: host.to_owned(), token: token.to_owned() }
    }

    /// `start` is the method and the path. Returns the status and the body.
    fn request(&self, start: &str, headers: &str, body: &Value) -> (u16, String) {
        let (mut stream, body) = (TcpStream::connect(&self.host).unwrap(), body.to_string());
        let usual =
            format!("Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close", body.len());
        stream
            .write_all(format!("{start} HTTP/1.1\r\n{headers}\r\n{usual}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    #[track_caller]
    fn ask(&self, method: &str, route: &str, body: &Value) -> Value {
        let start = format!("{method} /{}/api/explorer{route}", self.token);
        let (status, body) = self.request(&start, &format!("Host: {}", self.host), body);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    fn recordings(&self) -> Value {
        self.ask("GET", "", &Value::Null)["recordings"].clone()
    }

    fn await_stage(&self, stage: &str) -> Value {
        until(stage, || self.recordings()[0]["stage"] == stage);
        self.recordings()[0].clone()
    }
}

#[test]
fn nothing_is_started_or_written_past_a_guard() {
    let scratch = with_till();
    write(&scratch, "vesper.toml", TOML);
    let till = Running::start(scratch.command("./till").arg("serve"));
    let viewer = Viewer::start(&scratch);
    let (host, token) = (&viewer.host, &viewer.token);
    let answers =
        json!({ "kind": "program", "program": "true", "arguments": "", "folder": "", "method": "" });
    let commands = [
        ("launch", json!({ "target": "till" })),
        ("attach", json!({ "pid": till.pid() })),
        ("add", answers.clone()),
        ("wizard", answers),
        ("change", json!({ "target": "till", "changes": [{ "key": "paused", "from": "", "to": "true" }] })),
        ("remove", json!({ "target": "till" })),
        ("steer", json!({ "id": 1, "action": "stop" })),
        ("dismiss", json!({ "id": 1 })),
    ];
    let ours = format!("Host: {host}");
    for (prefix, headers) in [
        (String::new(), ours.clone()),
        (format!("/{}", "0".repeat(token.len())), ours.clone()),
        (format!("/{token}"), "Host: shop.example".to_owned()),
        (format!("/{token}"), format!("{ours}\r\nOrigin: http://shop.example")),
        (format!("/{token}"), format!("{ours}\r\nOrigin: null")),
    ] {
        let posts =
            commands.iter().map(|(route, body)| (format!("POST {prefix}/api/explorer/{route}"), body));
        let gets =
            ["", "/processes"].map(|route| (format!("GET {prefix}/api/explorer{route}"), &Value::Null));
        for (start, body) in posts.chain(gets) {
            assert_eq!(viewer.request(&start, &headers, body).0, 403, "{start} {headers}");
        }
    }
    // A link or an image sends no Origin.
    assert_ne!(viewer.request(&format!("GET /{token}/api/explorer/launch"), &ours, &commands[0].1).0, 200);
    assert_eq!((viewer.recordings(), saved(&scratch).as_str()), (json!([]), TOML));
    assert!(!scratch.path("till-1.vsp").exists());

    // The same requests are sound.
    write(&scratch, "closing", "");
    drop(till);
    for (route, body) in commands.iter().filter(|(route, _)| ["launch", "add", "change"].contains(route)) {
        viewer.ask("POST", &format!("/{route}"), body);
    }
    assert_eq!(viewer.await_stage("ended")["file"], "till-1.vsp");
    assert_has(&saved(&scratch), "paused = true\n\n[[target]]\nname = \"true\"");
}

#[test]
fn a_launched_target_and_its_profile_outlive_the_server() {
    let scratch = with_till();
    write(&scratch, "vesper.toml", TOML);
    let mut viewer = Viewer::start(&scratch);
    viewer.ask("POST", "/launch", &json!({ "target": "till" }));
    viewer.await_stage("recording");
    signal(viewer.process.pid(), Signal::INT);
    viewer.process.errors.expect("till runs on");
    assert_eq!(viewer.process.wait(), Some(0));

    let viewer = Viewer::start(&scratch);
    let found = viewer.await_stage("recording");
    assert_eq!((&found["origin"], &found["file"]), (&json!("found"), &json!("till-1.vsp")));
    viewer.ask("POST", "/steer", &json!({ "id": found["id"], "action": "mark", "text": "again" }));
    signal(viewer.process.pid(), Signal::KILL);
    write(&scratch, "closing", "");
    until("the profile is whole", || scratch.vesper(&["report", "--view", "marks"]).stderr.is_empty());
    assert_eq!(scratch.report("processes", &[]).0["rows"][0]["exit_code"], 0);
    assert_has(&scratch.vesper(&["report", "--view", "marks"]).stdout, "again");
}

#[test]
fn closing_the_servers_terminal_lets_go_of_an_attached_process() {
    let scratch = with_till();
    let mut till = Running::start(scratch.command("./till").arg("serve"));
    till.output.expect("round");
    let mut viewer = Viewer::start(&scratch);
    viewer.ask("POST", "/attach", &json!({ "pid": till.pid() }));
    until("there are samples", || viewer.recordings()[0]["leaders"][0]["function"] == "count_coins");
    signal(viewer.process.pid(), Signal::HUP);
    viewer.process.errors.expect("detached from till, and saved");
    assert!(!scratch.vesper(&["report"]).success().stderr.contains("cut short"));
    write(&scratch, "closing", "");
    assert_eq!(till.wait(), Some(0));
}

#[test]
fn a_noisy_program_takes_little_room_and_a_stubborn_one_is_killed() {
    let scratch = Scratch::new();
    let script = "trap '' TERM; yes | head -c 8000000; echo process $$; exec sleep 100";
    write(&scratch, "vesper.toml", &format!("[[target]]\nname = 'a'\ncommand = ['sh', '-c', {script:?}]\n"));
    let viewer = Viewer::start(&scratch);
    let id = viewer.ask("POST", "/launch", &json!({ "target": "a" }));
    let pid = || Some(viewer.recordings()[0]["output"].as_str()?.split_once("process ")?.1.trim().to_owned());
    until("it has printed", || pid().is_some());
    let output = format!("/proc/{}/fd/1", pid().unwrap());
    until("the room is given back", || fs::metadata(&output).unwrap().blocks() * 512 < 2_000_000);

    let steer = |action: &str| viewer.ask("POST", "/steer", &json!({ "id": id, "action": action }));
    steer("stop");
    viewer.await_stage("runs_on");
    assert!(fs::exists(&output).unwrap());
    steer("kill");
    viewer.await_stage("ended");
    until("it has gone", || !fs::exists(&output).unwrap_or(false));
    assert!(!scratch.vesper(&["report", "a-1.vsp"]).success().stderr.contains("cut short"));
}

#[test]
fn a_session_from_a_terminal_is_shown_and_steered() {
    let scratch = with_till();
    let viewer = Viewer::start(&scratch);
    scratch.vesper(&["session", "start", "-o", "mine.vsp"]).success();
    let found = viewer.await_stage("recording");
    assert_eq!((&found["origin"], &found["file"]), (&json!("found"), &json!("mine.vsp")));
    scratch.vesper(&["session", "launch", "--wait", "--", "./till"]).success();
    viewer.ask("POST", "/steer", &json!({ "id": found["id"], "action": "stop" }));
    assert_eq!(viewer.await_stage("ended")["leaders"][0]["function"], "count_coins");
}
