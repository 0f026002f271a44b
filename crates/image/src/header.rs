//! The file header, and helpers for the other fixed-size records.

use object::read::elf::NoteIterator;
use object::{LittleEndian as LE, Pod, elf};

use crate::ImageError;
use crate::source::Source;

pub(crate) type FileHeader = elf::FileHeader64<LE>;

/// Notes that hold a build id are tiny; those of SystemTap probes can be long.
const LONGEST_NOTES: u64 = 16 << 10;

pub(crate) fn read_file_header(source: &Source) -> Result<FileHeader, ImageError> {
    let bytes = source.read(0, source.size().min(size_of::<FileHeader>() as u64))?;
    let [0x7f, b'E', b'L', b'F', class, order, ..] = bytes[..] else { return Err(ImageError::NotElf) };
    let header: &FileHeader = records(&bytes).first().ok_or(ImageError::Damaged("file header"))?;
    let machine = header.e_machine.get(LE).0;
    let machine = elf::Machine(if order == 2 { machine.swap_bytes() } else { machine });
    let architecture = match (machine, class) {
        (elf::EM_X86_64, 2) if order == 1 => return Ok(*header),
        (elf::EM_X86_64, 1) => "x32",
        (elf::EM_386, _) => "32-bit x86",
        (elf::EM_AARCH64, _) => "AArch64",
        (elf::EM_ARM, _) => "32-bit Arm",
        (elf::EM_RISCV, _) => "RISC-V",
        (elf::EM_PPC | elf::EM_PPC64, _) => "PowerPC",
        (elf::EM_S390, _) => "IBM Z",
        (elf::EM_MIPS, _) => "MIPS",
        (elf::EM_LOONGARCH, _) => "LoongArch",
        _ => return Err(ImageError::Unsupported(format!("ELF machine {}", machine.0))),
    };
    Err(ImageError::Unsupported(architecture.to_owned()))
}

/// The content of a note, among those at an offset, with a size and an alignment.
pub(crate) fn find_note(
    source: &Source,
    (offset, size, align): (u64, u64, u64),
    owner: &[u8],
    kind: elf::NoteType,
) -> Option<Vec<u8>> {
    let bytes = source.read(offset, size.min(LONGEST_NOTES)).ok()?;
    let mut notes = NoteIterator::<FileHeader>::new(LE, align, &bytes).ok()?;
    loop {
        let note = notes.next().ok()??;
        if note.name() == owner && note.n_type(LE) == kind {
            return Some(note.desc().to_vec());
        }
    }
}

/// As many whole records as there are in `bytes`.
pub(crate) fn records<T: Pod>(bytes: &[u8]) -> &[T] {
    object::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

/// The string that starts at `offset` in a table of zero-terminated ones; empty when there is none.
pub(crate) fn string_at(table: &[u8], offset: usize) -> &[u8] {
    let rest = table.get(offset..).unwrap_or_default();
    std::ffi::CStr::from_bytes_until_nul(rest).map_or(&[], |string| string.to_bytes())
}
