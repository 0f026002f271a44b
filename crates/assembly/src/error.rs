#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not a .NET assembly")]
    NotAnAssembly,
    #[error("it is not a Portable PDB; build with <DebugType>portable</DebugType>")]
    NotAPortablePdb,
    #[error("its metadata is damaged or cut short")]
    Damaged,
    #[error("its metadata is in the form that only edit-and-continue uses")]
    IndirectTables,
    #[error("it is past the limit of 256 MiB for an embedded PDB, unpacked")]
    TooLarge,
}
