//! What a target says to the monitor.
//!
//! Each request is one packet on a connection of its own, to an abstract `SOCK_SEQPACKET` socket: a
//! [`Request`], a body, and at most one descriptor. The answer is one packet too: an [`Answer`] and a body.
//! A connection that is closed with no answer means "run on as you are".

use core::ffi::CStr;

use crate::Plain;

/// `NAME:TOKEN`: the socket's name, and the secret that shows a process to descend from the monitor.
pub const MONITOR_VARIABLE: &CStr = c"VESPER_MONITOR";
/// The session that a command steers, or that a target with no [`MONITOR_VARIABLE`] joins.
pub const SESSION_VARIABLE: &CStr = c"VESPER_SESSION";
/// Has a .NET program get ready to record its objects, and no calls, for sessions that begin later.
pub const MEMORY_VARIABLE: &CStr = c"VESPER_MEMORY";
pub const DEFAULT_SESSION: &str = "default";
pub const LONGEST_SESSION_NAME: usize = 40;
/// A session's socket is named this, its owner's user id, a slash, and its name.
pub const SOCKET_PREFIX: &str = "vesper/";
/// Changes whenever a message, the board or the area does.
pub const PROTOCOL_VERSION: u64 = 3;
pub const TOKEN_LENGTH: usize = 32;
pub const LONGEST_NAME: usize = 64;
pub const LONGEST_REQUEST: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Kind {
    /// From the auditor, once after each `exec`, with the program's file. The answer's body is the path
    /// of the copy to run, if any, and its value is [`ASK_ABOUT_LIBRARIES`] or zero.
    Program = 1,
    /// From the auditor, with a library's file. The body is its path, and the answer's that of the copy.
    Library = 2,
    /// From the auditor, when it runs the original after all. The body is the original's path, a zero
    /// byte, and a phrase that can follow "because".
    CopyUnused = 3,
    /// From the runtime, once in each process and session, with a [`Joiner`]. The answer brings the
    /// [`Board`](crate::board::Board), and its value is the process's id there.
    Join = 4,
    /// From a runtime that has probes. The value is the birth of the parent's area after a fork, or zero. The
    /// answer brings the memory to record in, and its value is the size.
    Area = 5,
    /// From the runtime. The body lists every [`LoadedObject`], in the loader's order.
    Modules = 6,
    /// From the runtime, before its first change of a switch.
    Api = 7,
    /// From the API, about another process, whose id is the value. The answer is a
    /// [`Status`](crate::api::Status), and with `Ok` that process has a switch on the board.
    Process = 8,
    /// From the API. The value is the mark's id, and the body is its time on the monotonic clock, as eight
    /// bytes that are zero for now, and then its text. The answer is a status.
    Mark = 9,
    /// From the API. The value is the [`Key`](crate::board::Key) of what to name, and the body is the name.
    /// The answer is a status.
    Name = 10,
    /// From a runtime that is .NET's profiler, with an assembly's file and a
    /// [`LoadedAssembly`](crate::dotnet::LoadedAssembly).
    Assembly = 11,
    /// From a runtime with hooks. The value is its latest load, and the body is a byte: 1 after an `exec`, else 0.
    /// The answer brings the [`Tallies`](crate::tallies::Tallies), and its value is their size.
    Tallies = 20,
    /// From the same, when a library that was loaded late first appears in a stack. The value is that load's number.
    Load = 21,
    /// From a runtime that has [`MEMORY_VARIABLE`], before it asks for tallies. An unused session takes up that method.
    Memory = 30,
    /// From a runtime that records .NET's objects. The value is an address as a node's key has it, and the body is the
    /// number of assemblies loaded so far. The answer's value is a [`Place`](crate::objects::Place).
    Code = 31,
    /// From the same. The body is that number and then a [`TypePart`](crate::objects::TypePart) for the type and each
    /// of its arguments, depth first. The answer's value is its class.
    Type = 32,
}

impl Kind {
    pub const ALL: [Kind; 16] = [
        Kind::Program,
        Kind::Library,
        Kind::CopyUnused,
        Kind::Join,
        Kind::Area,
        Kind::Modules,
        Kind::Api,
        Kind::Process,
        Kind::Mark,
        Kind::Name,
        Kind::Assembly,
        Kind::Tallies,
        Kind::Load,
        Kind::Memory,
        Kind::Code,
        Kind::Type,
    ];
}

pub const ASK_ABOUT_LIBRARIES: u64 = 1;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Request {
    pub token: [u8; TOKEN_LENGTH],
    pub kind: u32,
    /// The sender's own idea of its process id, which differs in another namespace.
    pub pid: u32,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Answer {
    pub value: u64,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LoadedObject {
    /// The address of its first segment, which is a mapping of its file.
    pub start: u64,
    /// The address of its [`ModuleHeader`](crate::probes::ModuleHeader), or zero.
    pub header: u64,
    /// From that header.
    pub first_key: u32,
    pub key_count: u32,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Joiner {
    /// [`PROTOCOL_VERSION`]. It comes first in every version.
    pub version: u64,
    /// Whether it is a fork that knows what its parent's switch was then.
    pub is_fork: u64,
    pub parents_switch: [u64; crate::switch::SWITCH_WORDS],
    /// The System V id of its [`Doorbell`](crate::doorbell::Doorbell), and that doorbell's `birth`.
    pub doorbell: u64,
    pub birth: u64,
}

// SAFETY: integers, with no gaps.
unsafe impl Plain for Request {}
// SAFETY: the same.
unsafe impl Plain for Answer {}
// SAFETY: the same.
unsafe impl Plain for LoadedObject {}
// SAFETY: the same.
unsafe impl Plain for Joiner {}
