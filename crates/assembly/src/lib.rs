//! A .NET assembly: its methods, their names as C# spells them, and their lines. No I/O.

#![forbid(unsafe_code)]

pub struct Assembly {
    bytes: Vec<u8>,
}

impl Assembly {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
