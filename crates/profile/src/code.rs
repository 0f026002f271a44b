use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use prost::{Enumeration, Message};

use crate::Wait;

/// One build of a program or library, or a stand-in for code that has no file.
#[derive(Clone, PartialEq, Message)]
pub struct Module {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(enumeration = "ModuleKind", tag = "2")]
    pub kind: i32,
    /// As the target saw it; a name in square brackets where there is no file.
    #[prost(bytes = "vec", tag = "3")]
    pub path: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    pub build_id: Vec<u8>,
    #[prost(enumeration = "SymbolSource", tag = "5")]
    pub symbols: i32,
    /// With `modified_unix_ns`, recognises a file that has no build id. Zero when unknown.
    #[prost(uint64, tag = "6")]
    pub file_size: u64,
    #[prost(uint64, tag = "7")]
    pub modified_unix_ns: u64,
    /// It is an assembly of the framework, or from a NuGet package.
    #[prost(bool, tag = "8")]
    pub is_package: bool,
}

impl Module {
    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    /// The file name, without its folder.
    pub fn name(&self) -> Cow<'_, str> {
        self.path().file_name().unwrap_or_default().to_string_lossy()
    }

    pub fn marker(&self) -> Option<Marker> {
        let candidates = if self.kind() == ModuleKind::Marker { &Marker::ALL[..] } else { &[] };
        candidates.iter().copied().find(|marker| marker.name().as_bytes() == self.path)
    }
}

/// As build ids are written.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum ModuleKind {
    /// Addresses are as the ELF file states them.
    File = 0,
    Vdso = 1,
    /// A mapped file that could not be read. Addresses are offsets in it.
    Unreadable = 2,
    /// Not a module but a [`Marker`], with one location at address 0.
    Marker = 3,
    /// A .NET assembly. Addresses are [`ManagedAddress`](crate::ManagedAddress)es, and the build id is its MVID.
    Assembly = 4,
    /// Code that a JIT compiler made and named itself. An address only tells its functions apart.
    Generated = 5,
}

/// The best source of names that was found for a module, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Enumeration)]
#[repr(i32)]
pub enum SymbolSource {
    None = 0,
    /// Only the exported functions have names: the file is stripped.
    Exports = 1,
    SymbolTable = 2,
    /// Names, files and lines.
    DebugInfo = 3,
}

/// A frame that stands for something other than a known piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    /// The root of a stack that could not be finished.
    Truncated,
    /// Time in the kernel: beneath the code that entered it, or a root where that is unknown.
    Kernel,
    /// Time off the CPU, beneath the code that waited.
    Waiting(Wait),
    /// Code in memory that no file backs, such as a JIT compiler's.
    Anonymous,
    /// Wall time of a thread that ended before Vesper could see what it was doing.
    Unseen,
    /// The root of the calls that found no room in the call tree. Each function has one node beneath it.
    MorePaths,
    /// The .NET runtime's garbage collector, beneath the code that set it off.
    Collector,
    /// The .NET runtime's JIT compiler, beneath the code that waited for it.
    Compiler,
    /// Any other work of the .NET runtime or its host, which have no symbols.
    Runtime,
    /// The few instructions through which the .NET runtime sends a call on.
    Stub,
}

impl Marker {
    const PLAIN: &[Marker] = &[
        Marker::Truncated,
        Marker::Kernel,
        Marker::Anonymous,
        Marker::Unseen,
        Marker::MorePaths,
        Marker::Collector,
        Marker::Compiler,
        Marker::Runtime,
        Marker::Stub,
    ];

    pub const ALL: [Marker; Marker::PLAIN.len() + Wait::ALL.len()] = {
        let mut all = [Marker::Truncated; _];
        let mut at = 0;
        while at < all.len() {
            all[at] = match at.checked_sub(Marker::PLAIN.len()) {
                None => Marker::PLAIN[at],
                Some(wait) => Marker::Waiting(Wait::ALL[wait]),
            };
            at += 1;
        }
        all
    };

    pub fn name(self) -> &'static str {
        match self {
            Marker::Truncated => "[truncated]",
            Marker::Kernel => "[kernel]",
            Marker::Waiting(wait) => wait.names().1,
            Marker::Anonymous => "[anonymous code]",
            Marker::Unseen => "[between samples]",
            Marker::MorePaths => "[more call paths]",
            Marker::Collector => "[garbage collection]",
            Marker::Compiler => "[JIT compilation]",
            Marker::Runtime => "[.NET runtime]",
            Marker::Stub => "[.NET stub]",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub module: u32,
    /// The address to look up, with no further adjustment.
    pub address: u64,
    pub kind: LocationKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Enumeration)]
#[repr(i32)]
pub enum LocationKind {
    /// The first byte of the instruction that a thread was about to run.
    Instruction = 0,
    /// The last byte of a call that has not returned.
    Call = 1,
    /// The first byte of a function, standing for all of it. For an imported function whose module is not
    /// known, the importer's GOT slot.
    Function = 2,
}

/// A call path: a location under the path of its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PathNode {
    /// Always an earlier node.
    pub parent: Option<u32>,
    pub location: u32,
}
