use crate::elf::Elf;

/// Why a whole file cannot be instrumented. Each is a clause about "it", the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is not an ELF file")]
    NotElf,
    #[error("it is not built for x86-64")]
    NotX86_64,
    #[error("it is an object file, which has yet to be linked")]
    ObjectFile,
    #[error("it is a core dump")]
    CoreFile,
    #[error("it is a static executable, which cannot load the probes' runtime")]
    Static,
    #[error("it is built by Go, whose runtime rejects code that is not in its own tables")]
    Go,
    #[error("it is linked against musl, and the probes need glibc")]
    Musl,
    #[error("it is loaded by {0}, and the probes need glibc's loader")]
    ForeignLoader(String),
    #[error("it is the dynamic loader or the C library, which have to run before the probes can be loaded")]
    SystemCore,
    #[error("it is already instrumented")]
    AlreadyInstrumented,
    #[error("it has no unwind tables, which are how its functions are found")]
    NoUnwindTables,
    #[error("its code is changed by the loader (it has text relocations)")]
    TextRelocations,
    #[error(
        "it is built with -fsplit-stack, which steps over its return addresses and leaves probes no stack"
    )]
    SplitStack,
    #[error("it holds {0}, which looks up the addresses of its own code in private tables")]
    PrivateTables(&'static str),
    #[error("it is damaged: its {0} cannot be read")]
    Damaged(&'static str),
    #[error("it is too large: with the copies of its functions it must fit in 2 GiB of addresses")]
    TooLarge,
}

impl Refusal {
    /// The checks that need only the headers and the dynamic symbols. A file that passes may still be refused.
    pub fn of(bytes: &[u8]) -> Option<Refusal> {
        Elf::parse(bytes).and_then(|file| file.screen()).err()
    }
}
