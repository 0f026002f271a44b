use std::io;

use vesper_control::{Listener, SessionName};
use vesper_protocol::message::DEFAULT_SESSION;

use crate::desk::Desk;

/// A session's two sockets. Whoever has them has its name, and the kernel frees them when the monitor dies.
pub struct Doors {
    pub name: SessionName,
    pub admitted: Vec<u32>,
    pub targets: Listener,
    pub commands: Desk,
}

impl Doors {
    /// The error is `AddrInUse` if the name is taken.
    pub fn open(name: SessionName, admitted: Vec<u32>) -> io::Result<Doors> {
        let commands = Desk::bind(&name)?;
        Ok(Doors { targets: Listener::bind(&name, admitted.clone())?, name, admitted, commands })
    }

    /// For `record`. Another process namespace may have the same id in use.
    pub fn private() -> io::Result<Doors> {
        let usual = format!("record-{}", std::process::id());
        let mut name = usual.clone();
        for number in 2.. {
            match Doors::open(name.parse().map_err(io::Error::other)?, Vec::new()) {
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => name = format!("{usual}-{number}"),
                opened => return opened,
            }
        }
        Err(io::ErrorKind::AddrInUse.into())
    }
}

/// What to add to a command, so that it reaches this session.
pub fn session_flag(name: &SessionName) -> String {
    if name.to_string() == DEFAULT_SESSION { String::new() } else { format!(" --session {name}") }
}
