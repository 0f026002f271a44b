use std::io;

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not an ELF file")]
    NotElf,
    /// Names the architecture.
    #[error("it is built for {0}, and Vesper supports only x86-64")]
    Unsupported(String),
    /// Names the part at fault.
    #[error("it is damaged, in its {0}")]
    Damaged(&'static str),
    #[error("it is past the limit of {0}")]
    Limit(&'static str),
    #[error("it changed after it was opened")]
    Changed,
}
