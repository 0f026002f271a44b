//! Messages to both sockets of a real monitor. None may make it touch a process but the sender.

use std::io::{Read, Write};
use std::mem::offset_of;
use std::os::unix::net::UnixStream;

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use vesper_control::SessionName;
use vesper_monitor::Measure;
use vesper_monitor::session::{self, Event, Plan};
use vesper_protocol::Plain;
use vesper_protocol::message::{Joiner, Kind, Request};

/// They would name other processes, or end the session. An escape could spell any of them.
const NEVER_SENT: [&str; 7] = ["Attach", "Launch", "Process", "Thread", "Stop", "AwaitEnd", "\\u"];
/// No process has this id, or a higher one.
const PID_LIMIT: u64 = 1 << 22;

pub struct Client {
    socket: String,
    token: [u8; 32],
}

impl Client {
    /// Of a session that this user has started for the purpose.
    pub fn of(session: &str) -> Client {
        let socket = session.parse::<SessionName>().unwrap().socket(rustix::process::geteuid().as_raw());
        let mut client = Client { socket, token: [0; 32] };
        let answer = client.command(br#"{"pid":0,"command":"Describe"}"#);
        let (_, token) = answer["Ok"]["address"].as_str().unwrap().rsplit_once(':').unwrap();
        client.token = token.as_bytes().try_into().unwrap();
        client
    }

    /// Starts a monitor on a thread of this process, where a fuzzer can see what it does.
    pub fn of_own_monitor(measure: Measure) -> Client {
        let (name, (ready, is_ready)) = (format!("fuzz-{}", std::process::id()), std::sync::mpsc::channel());
        let plan = Plan {
            name: Some(name.clone()),
            measure,
            program: None,
            output: Some("/dev/null".into()),
            is_paused: false,
            users: Vec::new(),
            auto_mark: None,
            rotation: None,
        };
        std::thread::spawn(move || {
            session::run(plan, &mut |event| _ = matches!(event, Event::Ready(_)).then(|| ready.send(())))
                .unwrap();
        });
        is_ready.recv().unwrap();
        Client::of(&name)
    }

    /// One message to a line: a command if it starts as JSON does, and else a target's request, which is a byte for
    /// its kind, eight for its value, and its body. Returns whether any was accepted.
    pub fn send(&self, lines: &[u8]) -> bool {
        let send = |line: &[u8]| match line {
            [b'{', ..] if NEVER_SENT.iter().any(|word| String::from_utf8_lossy(line).contains(word)) => false,
            [b'{', ..] => self.command(line).get("Ok").is_some(),
            [kind, rest @ ..] => rest.split_first_chunk().is_some_and(|(value, body)| {
                self.request(
                    Kind::ALL[usize::from(*kind) % Kind::ALL.len()],
                    u64::from_le_bytes(*value),
                    body,
                )
            }),
            [] => false,
        };
        lines.split(|&byte| byte == b'\n').map(send).filter(|&is_accepted| is_accepted).count() > 0
    }

    fn command(&self, line: &[u8]) -> serde_json::Value {
        let mut stream = connect(&format!("{}/commands", self.socket), SocketType::STREAM);
        stream.write_all(&[line, b"\n"].concat()).unwrap();
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).unwrap();
        serde_json::from_slice(&answer).expect("every command is answered")
    }

    fn request(&self, kind: Kind, mut value: u64, body: &[u8]) -> bool {
        let (pid, mut body) = (std::process::id(), body.to_vec());
        match kind {
            Kind::Process if value < PID_LIMIT => value = pid.into(),
            // Any other id could be that of another program's shared memory.
            Kind::Join => {
                body.iter_mut().skip(offset_of!(Joiner, doorbell)).take(8).for_each(|byte| *byte = 0xff)
            }
            _ => {}
        }
        let head = Request { token: self.token, kind: kind as u32, pid, value };
        let mut stream = connect(&self.socket, SocketType::SEQPACKET);
        stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
        stream.read(&mut [0; 8]).is_ok_and(|length| length > 0)
    }
}

fn connect(name: &str, kind: SocketType) -> UnixStream {
    let socket = net::socket_with(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None).unwrap();
    net::connect(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes()).unwrap())
        .expect("the monitor lives");
    socket.into()
}
