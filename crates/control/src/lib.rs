//! A session's side of what it shares with its targets.
//!
//! | Module | Its job |
//! |---|---|
//! | `name` | A session's name, and its socket's |
//! | `listener` | The socket that targets ask at |
//! | `switchboard` | The switches: now, and at any moment of the last seconds |
//! | `family` | The doorbell of a process and its forks, which has their gate |

#![forbid(unsafe_code)]

mod family;
mod listener;
mod name;
mod switchboard;

pub use family::clean_up_stale;
pub use listener::{Listener, Request};
pub use name::{BadSessionName, SessionName};
pub use switchboard::{Member, Subject, SwitchError, Switchboard};
pub use vesper_protocol::switch::{Change, Decision, Level, State};
