use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::str::FromStr;

use vesper_protocol::message::{DEFAULT_SESSION, LONGEST_SESSION_NAME, SESSION_VARIABLE, SOCKET_PREFIX};

/// It is safe in a shell command and in a file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionName(String);

#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{0:?} cannot name a session. Use up to {LONGEST_SESSION_NAME} of the letters a to z, digits, \"_\", \".\" and \
     \"-\", and begin with none of the last two"
)]
pub struct BadSessionName(String);

impl SessionName {
    /// An empty variable counts as unset.
    pub fn from_environment() -> Result<SessionName, BadSessionName> {
        let name = std::env::var_os(OsStr::from_bytes(SESSION_VARIABLE.to_bytes()));
        name.filter(|name| !name.is_empty()).unwrap_or(DEFAULT_SESSION.into()).to_string_lossy().parse()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The abstract name of the socket that targets ask at.
    pub fn socket(&self, owner: u32) -> String {
        format!("{SOCKET_PREFIX}{owner}/{self}")
    }
}

impl FromStr for SessionName {
    type Err = BadSessionName;

    fn from_str(name: &str) -> Result<SessionName, BadSessionName> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
        let fits = (1..=LONGEST_SESSION_NAME).contains(&name.len()) && !name.starts_with(['.', '-']);
        if is_plain && fits { Ok(SessionName(name.into())) } else { Err(BadSessionName(name.into())) }
    }
}

impl fmt::Display for SessionName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0)
    }
}
