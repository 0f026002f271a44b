/// A function of the file, together with its cold parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Of its entry, as the file states it.
    pub address: u64,
    /// Of the part that holds the entry.
    pub size: u64,
    /// It calls nothing, has no loop, and has at most 20 instructions.
    pub is_small: bool,
    pub obstacle: Option<Obstacle>,
}

/// Why a function cannot have probes. Each is a phrase that can follow "because".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it has no unwind table")]
    NoUnwindTable,
    #[error("its unwind or exception table is of an unusual form")]
    UnusualTables,
    #[error("it holds bytes that are not instructions")]
    Undecodable,
    #[error("it holds an instruction that cannot be moved")]
    Immovable,
    #[error("it jumps into the middle of an instruction")]
    SplitInstruction,
    #[error("it calls into its own middle")]
    InnerCall,
    #[error("it is too short to hold a jump to its probes")]
    TooShort,
    #[error("other code jumps into its first five bytes")]
    EntryIsTarget,
    #[error("its first five bytes are read as data")]
    ReadAsData,
    #[error("it is not entered as a function is")]
    NotCalled,
    #[error("it takes or returns a value in the flags or below the stack pointer")]
    PrivateConvention,
    #[error("it shares its unwind table with another function")]
    SharedCode,
    #[error("it is hardened against speculation, and so checks the addresses that its calls return to")]
    HardenedLoads,
    #[error("it leaves no room on the stack to follow its indirect jumps")]
    NoScratch,
}
