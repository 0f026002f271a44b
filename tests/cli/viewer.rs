//! `vesper view` and its guards, and `report --format html`. The page itself is tested in `tests/browser`.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::running::{Running, until};
use crate::support::{Scratch, finish};

/// A server that this test started.
struct Viewer {
    running: Running,
    host: String,
    token: String,
}

impl Viewer {
    fn start(command: &mut Command) -> Viewer {
        let mut running = Running::start(command);
        let address = running.output.expect("http://");
        let parts: Vec<&str> = address.split('/').collect();
        Viewer { running, host: parts[0].to_owned(), token: parts[1].to_owned() }
    }

    /// The whole response, with its status first.
    fn send(&self, method: &str, path: &str, headers: &str) -> String {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let request = format!("{method} {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response["HTTP/1.1 ".len()..].to_owned()
    }

    fn get(&self, path: &str) -> String {
        self.send("GET", &format!("/{}/{path}", self.token), &format!("Host: {}", self.host))
    }
}

/// The profile names `source/shop.c`, and `inside` is an empty folder beside that.
fn recorded() -> Scratch {
    let scratch = Scratch::new();
    ["source", "inside"].iter().for_each(|folder| fs::create_dir(scratch.path(folder)).unwrap());
    fs::copy(Scratch::source("reports/shop.c"), scratch.path("source/shop.c")).unwrap();
    scratch.tool("cc", &["-O2", "-g", "source/shop.c", "-pthread", "-o", "shop"]);
    scratch.record(&["-o", "shop.vsp", "--", "./shop"]);
    scratch
}

#[test]
fn every_route_needs_the_token_a_loopback_host_and_its_own_origin() {
    let scratch = recorded();
    let viewer = Viewer::start(&mut scratch.vesper_command(&["view", "--no-browser", "shop.vsp"]));
    let (host, token) = (format!("Host: {}", viewer.host), &viewer.token);
    assert!(viewer.host.starts_with("127.0.0.1:"));
    for route in ["", "app.js", "api/profiles", "api/profiles/0?view=summary"] {
        let path = format!("/{token}/{route}");
        for headers in [format!("{host}\r\nOrigin: http://{}", viewer.host), "Host: localhost:9000".into()] {
            let response = viewer.send("GET", &path, &headers);
            assert!(response.starts_with("200") && response.contains("default-src 'none'"), "{response}");
        }
        let refused = [
            (format!("/{route}"), host.clone()),
            (format!("/{}/{route}", "0".repeat(token.len())), host.clone()),
            (format!("/{}/{route}", &token[1..]), host.clone()),
            (path.clone(), "Host: other.example".into()),
            (path.clone(), "Host: localhost.other.example:80".into()),
            (path.clone(), format!("{host}\r\nOrigin: http://other.example")),
            (path.clone(), format!("{host}\r\nOrigin: http://127.0.0.1:1")),
            (path.clone(), format!("{host}\r\nOrigin: null")),
        ];
        for (method, (path, headers)) in
            ["GET", "POST"].iter().flat_map(|method| refused.iter().map(move |of| (method, of)))
        {
            let response = viewer.send(method, path, headers);
            assert!(response.starts_with("403") && !response.contains(token), "{path} {headers}: {response}");
        }
    }
    assert!(viewer.get("../Cargo.toml").starts_with("404"));
}

#[test]
fn source_comes_only_from_the_allowed_folders() {
    let scratch = recorded();
    let file = scratch.path("source/shop.c");
    let text = fs::read_to_string(&file).unwrap();
    let line = text.lines().find(|line| line.contains("int main(")).unwrap();
    let shows_source = |flags: &[&str]| {
        let inside = |words: &[&str]| {
            let mut command = scratch.vesper_command(&[words, &["../shop.vsp"], flags].concat());
            command.current_dir(scratch.path("inside"));
            command
        };
        let viewer = Viewer::start(&mut inside(&["view", "--no-browser"]));
        let answer = viewer.get(&format!("api/profiles/0?view=source&file={}", file.display()));
        assert!(answer.starts_with("200") && answer.contains("lookup"), "{answer}");
        let unnamed = viewer.get("api/profiles/0?view=source&file=notes.txt");
        assert!(unnamed.starts_with("422") && !unnamed.contains(line), "{unnamed}");
        let page = finish(&mut inside(&["report", "--format", "html"])).success();
        assert!(page.stdout.contains("lookup"));
        assert_eq!(page.stdout.contains(line), answer.contains(line));
        let notice = format!("holds the whole text of {}", file.display());
        assert_eq!(page.stderr.contains(&notice), answer.contains(line), "{}", page.stderr);
        answer.contains(line)
    };
    fs::write(scratch.path("inside/notes.txt"), line).unwrap();
    assert!(!shows_source(&[]));
    symlink(&file, scratch.path("inside/shop.c")).unwrap();
    symlink(scratch.path("source"), scratch.path("inside/source")).unwrap();
    assert!(!shows_source(&[]));
    assert!(shows_source(&["--source-path", "../source"]));
}

#[test]
fn the_browser_gets_an_address_that_works_once_and_for_no_other_user() {
    let scratch = Scratch::new();
    scratch.tool("sh", &["-c", r#"printf '#!/bin/sh\necho "$1" > given && mv given opened\n' > browser"#]);
    fs::set_permissions(scratch.path("browser"), Permissions::from_mode(0o755)).unwrap();
    let viewer = Viewer::start(scratch.vesper_command(&["view"]).env("BROWSER", scratch.path("browser")));
    until("the browser has run", || scratch.path("opened").exists());
    let address = fs::read_to_string(scratch.path("opened")).unwrap();
    assert!(!address.contains(&viewer.token));
    let path = address.trim().strip_prefix(&format!("http://{}", viewer.host)).unwrap();
    if rustix::process::getuid().is_root() {
        let script = r#"exec 3<>"/dev/tcp/${1/://}"; printf 'GET %s HTTP/1.0\r\nHost: %s\r\n\r\n' "$2" "$1" >&3; cat <&3"#;
        let mut other_user = Command::new("bash");
        other_user.args(["-c", script, "bash", &viewer.host, path]).current_dir("/").uid(65533);
        assert!(finish(&mut other_user).stdout.contains("403 Forbidden"));
    }
    let visit = || viewer.send("GET", path, &format!("Host: {}", viewer.host));
    assert!(visit().contains(&format!("location: /{}/", viewer.token)));
    assert!(visit().starts_with("403"));
}

#[test]
fn over_ssh_it_prints_the_forwarding_command() {
    let scratch = Scratch::new();
    let mut command = scratch.vesper_command(&["view"]);
    command.env_remove("BROWSER").env("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 2222").env("USER", "user");
    let mut viewer = Viewer::start(&mut command);
    let port = viewer.host.rsplit(':').next().unwrap();
    assert_eq!(
        viewer.running.errors.expect("ssh "),
        format!("-N -L {port}:127.0.0.1:{port} -p 2222 user@192.0.2.7")
    );

    let taken = scratch.vesper(&["view", "--no-browser", "--port", port]);
    assert!(taken.code == Some(2) && taken.stderr.contains("Choose another with --port"), "{taken:?}");
}

#[test]
fn a_request_that_cannot_be_met_says_why() {
    let scratch = Scratch::new();
    fs::write(scratch.path("text.vsp"), "This is plain text, and no profile.").unwrap();
    for (words, reason) in [
        (&["view", "text.vsp"][..], "not a Vesper profile"),
        (&["view", "--source-path", "nowhere"], "--source-path nowhere"),
        (&["report", "--format", "html", "--invert"], "no use for --invert"),
    ] {
        let finished = scratch.vesper(words);
        assert!(finished.code == Some(2) && finished.stderr.contains(reason), "{finished:?}");
    }
}

#[test]
fn a_large_inverted_tree_is_trimmed_and_says_so() {
    let scratch = Scratch::new();
    let program = "#define F(f, g) void f(int n) { if (n) { g(n - 1); f(n - 1); } }
        void b(int); F(a, b) F(b, a) int main() { a(14); }";
    fs::write(scratch.path("paths.c"), program).unwrap();
    scratch.tool("cc", &["paths.c", "-o", "paths"]);
    scratch.record(&["--method", "instrument", "--include-small", "-o", "paths.vsp", "--", "./paths"]);
    let viewer = Viewer::start(&mut scratch.vesper_command(&["view", "--no-browser", "paths.vsp"]));
    for (more, trim) in [("off", "null"), ("off&invert=1", "0.02"), ("5&invert=1", "5.0")] {
        let answer = viewer.get(&format!("api/profiles/0?view=call-tree&trim={more}"));
        assert!(answer.contains(&format!("\"trim\":{trim},")), "{more}");
    }
}
