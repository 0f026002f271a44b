//! The numbers of the control API, as `vesper.h` has them.

use crate::switch::Level;

/// In place of an id: the caller's own process or thread.
pub const CURRENT: u32 = u32::MAX;
/// In bytes. Longer ones are cut.
pub const LONGEST_MARK_TEXT: usize = 1023;
pub const LONGEST_NAME: usize = 127;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Status {
    Ok = 0,
    NoSession = 1,
    NoSuchLevel = 2,
    NoSuchId = 3,
    /// A mark's id is not above zero, or a name is null or empty.
    InvalidArgument = 4,
    /// The text was cut, and the rest was done.
    Truncated = 5,
    AlreadyNamed = 6,
    NoRoom = 7,
}

impl Status {
    pub const ALL: [Status; 8] = [
        Status::Ok,
        Status::NoSession,
        Status::NoSuchLevel,
        Status::NoSuchId,
        Status::InvalidArgument,
        Status::Truncated,
        Status::AlreadyNamed,
        Status::NoRoom,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Call {
    Start,
    Stop,
    Suspend,
    Resume,
}

/// A call that the rewriter inserts. It acts on the caller's own process or thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Switch(Call, Level),
    /// The id is from 1 to `i32::MAX`.
    Mark(u32),
}

impl Control {
    const MARK: u32 = 1 << 31;

    /// Never zero.
    pub fn encode(self) -> u32 {
        match self {
            Control::Switch(call, level) => (level as u32 + 1) << 8 | call as u32,
            Control::Mark(id) => Control::MARK | id,
        }
    }

    pub fn decode(code: u32) -> Option<Control> {
        if code & Control::MARK != 0 {
            return Some(Control::Mark(code & !Control::MARK));
        }
        let call =
            [Call::Start, Call::Stop, Call::Suspend, Call::Resume].get(code as usize & 0xff).copied()?;
        Some(Control::Switch(call, Level::from_number((code >> 8).checked_sub(1)?)?))
    }
}
