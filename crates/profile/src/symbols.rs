use prost::Message;

/// The names and lines of a profile's locations.
#[derive(Clone, PartialEq, Message)]
pub struct Symbols {
    /// Paths of source files.
    #[prost(string, repeated, tag = "1")]
    pub files: Vec<String>,
    #[prost(message, repeated, tag = "2")]
    pub functions: Vec<Function>,
    /// Site `i` describes location `i`. A recording that was cut off may lack the last ones.
    #[prost(message, repeated, tag = "3")]
    pub sites: Vec<Site>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Function {
    /// Demangled; `module+0xSTART` when it has no name, and a marker's own name for a marker.
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint32, tag = "2")]
    pub module: u32,
    /// Where it starts. `None` stands for all the inlined copies of the function in this module.
    #[prost(uint64, optional, tag = "3")]
    pub address: Option<u64>,
    /// Where it is defined.
    #[prost(uint32, optional, tag = "4")]
    pub file: Option<u32>,
    #[prost(uint32, optional, tag = "5")]
    pub line: Option<u32>,
    /// For a probed function, the number of places where it is also inlined, and so not counted.
    #[prost(uint32, tag = "6")]
    pub inlined_at: u32,
    /// It is known to have been compiled without optimisation.
    #[prost(bool, tag = "60")]
    pub is_unoptimised: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Site {
    /// The function that holds the address, then each one inlined there, outermost first. Never empty.
    #[prost(message, repeated, tag = "1")]
    pub frames: Vec<Frame>,
    /// The disassembly, for a location of kind `Instruction`.
    #[prost(string, optional, tag = "2")]
    pub instruction: Option<String>,
}

/// A function, and the line that it has reached.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Frame {
    #[prost(uint32, tag = "1")]
    pub function: u32,
    #[prost(uint32, optional, tag = "2")]
    pub file: Option<u32>,
    #[prost(uint32, optional, tag = "3")]
    pub line: Option<u32>,
}
