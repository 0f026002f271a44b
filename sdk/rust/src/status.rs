use std::fmt;

/// What a call did. It may be ignored: no outcome harms the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It took effect.
    Ok = 0,
    /// Nothing is recording, or the session does not admit this process.
    NoSession = 1,
    /// There is no such process, or no such thread in this process.
    NoSuchId = 3,
    /// A mark's id or time is not above zero, or a name is empty.
    InvalidArgument = 4,
    /// The text was too long or held a zero byte. It was cut, and the call took effect.
    Truncated = 5,
    /// The first name stays.
    AlreadyNamed = 6,
    /// The session holds as many switches, marks or names as it can.
    NoRoom = 7,
}

impl Status {
    /// True for `Ok` and `Truncated`.
    #[inline(always)]
    pub fn took_effect(self) -> bool {
        matches!(self, Status::Ok | Status::Truncated)
    }

    #[inline(always)]
    pub(crate) fn from_number(number: u32) -> Status {
        match number {
            0 => Status::Ok,
            1 => Status::NoSession,
            3 => Status::NoSuchId,
            5 => Status::Truncated,
            6 => Status::AlreadyNamed,
            7 => Status::NoRoom,
            _ => Status::InvalidArgument,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Status::Ok => "done",
            Status::NoSession => "no session is recording this process",
            Status::NoSuchId => "there is no such process or thread",
            Status::InvalidArgument => {
                "a mark's id and time must be above zero, and a name must not be empty"
            }
            Status::Truncated => "done, with the text cut short",
            Status::AlreadyNamed => "it has a name already",
            Status::NoRoom => "the session has no room for more",
        })
    }
}
