//! A monitor that answers as a test tells it to, and keeps what it was asked.

use std::fs;
use std::io::{IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SocketAddrUnix, SocketFlags,
    SocketType,
};
use vesper_protocol::Plain;
use vesper_protocol::message::{Answer, Kind, LONGEST_REQUEST, Request, TOKEN_LENGTH};

const TOKEN: [u8; TOKEN_LENGTH] = [b't'; TOKEN_LENGTH];

#[derive(Clone, Debug)]
pub struct Question {
    pub kind: Kind,
    pub body: String,
    /// Where its descriptor leads.
    pub file: PathBuf,
    pub contents: PathBuf,
}

/// A value and a path, or no answer.
pub type Reply = Option<(u64, PathBuf)>;

pub struct Mock {
    pub variable: String,
    questions: Arc<Mutex<Vec<Question>>>,
    listener: Arc<OwnedFd>,
}

impl Mock {
    /// The folder is the test's own, and gives the socket its name.
    pub fn start(folder: &Path, reply: impl Fn(&Question) -> Reply + Send + Sync + 'static) -> Mock {
        let name = format!("vesper-mock-{}-{}", std::process::id(), folder.file_name().unwrap().display());
        let listener =
            net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None);
        let listener = Arc::new(listener.unwrap());
        net::bind(&listener, &SocketAddrUnix::new_abstract_name(name.as_bytes()).unwrap()).unwrap();
        net::listen(&listener, 64).unwrap();
        let variable = format!("{name}:{}", str::from_utf8(&TOKEN).unwrap());
        let mock = Mock { variable, questions: Arc::default(), listener: listener.clone() };

        let (questions, reply) = (mock.questions.clone(), Arc::new(reply));
        thread::spawn(move || {
            while let Ok(socket) = net::accept_with(&listener, SocketFlags::CLOEXEC) {
                let (questions, reply) = (questions.clone(), reply.clone());
                thread::spawn(move || {
                    let (question, _file) = receive(&socket);
                    questions.lock().unwrap().push(question.clone());
                    if let Some((value, path)) = reply(&question) {
                        let packet =
                            [Answer { value }.as_bytes(), path.as_os_str().as_encoded_bytes()].concat();
                        fs::File::from(socket).write_all(&packet).unwrap();
                    }
                });
            }
        });
        mock
    }

    pub fn take_questions(&self) -> Vec<Question> {
        std::mem::take(&mut self.questions.lock().unwrap())
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        let _ = net::shutdown(&self.listener, net::Shutdown::Both);
    }
}

fn receive(socket: &OwnedFd) -> (Question, Option<OwnedFd>) {
    let mut packet = vec![0; LONGEST_REQUEST + 1];
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut rights = RecvAncillaryBuffer::new(&mut room);
    let received =
        net::recvmsg(socket, &mut [IoSliceMut::new(&mut packet)], &mut rights, RecvFlags::CMSG_CLOEXEC);
    let length = received.unwrap().bytes;
    assert!(length <= LONGEST_REQUEST);
    let (request, body) = Request::split_from(&packet[..length]).unwrap();
    assert_eq!(request.token, TOKEN);
    let file = rights.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    let contents =
        file.as_ref().map(|file| format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap_or_default();
    let question = Question {
        kind: Kind::ALL.into_iter().find(|&kind| kind as u32 == request.kind).unwrap(),
        body: String::from_utf8_lossy(body).into_owned(),
        file: fs::read_link(&contents).unwrap_or_default(),
        contents: contents.into(),
    };
    (question, file)
}
