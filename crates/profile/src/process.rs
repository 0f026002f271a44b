use prost::Message;

/// One program image in one process: each `exec` starts a new record.
///
/// A field is `None` where it could not be learnt without harm to the target.
#[derive(Clone, PartialEq, Message)]
pub struct Process {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(uint32, tag = "2")]
    pub pid: u32,
    /// The record that forked this one or, after an `exec`, the one that it replaced. Always an earlier one.
    #[prost(uint32, optional, tag = "3")]
    pub parent: Option<u32>,
    /// The file name that was executed: a script's own, not its interpreter's.
    #[prost(string, tag = "4")]
    pub name: String,
    /// The path of the ELF program.
    #[prost(string, optional, tag = "5")]
    pub executable: Option<String>,
    /// Empty when the process ended before they could be read.
    #[prost(string, repeated, tag = "6")]
    pub arguments: Vec<String>,
    #[prost(uint64, tag = "7")]
    pub start_ns: u64,
    /// `None` while it runs.
    #[prost(uint64, optional, tag = "8")]
    pub end_ns: Option<u64>,
    /// User and kernel time of its own threads during the recording.
    #[prost(uint64, optional, tag = "9")]
    pub cpu_ns: Option<u64>,
    /// The part of `cpu_ns` spent in the kernel.
    #[prost(uint64, optional, tag = "10")]
    pub kernel_ns: Option<u64>,
    #[prost(uint32, optional, tag = "11")]
    pub exit_code: Option<u32>,
    /// The signal that ended it.
    #[prost(uint32, optional, tag = "12")]
    pub signal: Option<u32>,
    /// It ended by `exec`: a later record has the same pid and this one as its parent.
    #[prost(bool, tag = "13")]
    pub replaced: bool,
    /// Why it ran unobserved, so that it has no samples and its children no records. It can follow "because".
    #[prost(string, optional, tag = "70")]
    pub unwatched: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Thread {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(uint32, tag = "2")]
    pub process: u32,
    #[prost(uint32, tag = "3")]
    pub tid: u32,
    /// The last name that it had.
    #[prost(string, tag = "4")]
    pub name: String,
    #[prost(uint64, tag = "5")]
    pub start_ns: u64,
    #[prost(uint64, optional, tag = "6")]
    pub end_ns: Option<u64>,
}
