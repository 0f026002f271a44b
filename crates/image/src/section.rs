use std::iter;
use std::ops::Range;
use std::sync::Arc;

use object::{CompressedData, CompressionFormat, LittleEndian as LE, elf};

use crate::header::{FileHeader, records, string_at};
use crate::source::Source;
use crate::{ImageAddress, ImageError};

type SectionHeader = elf::SectionHeader64<LE>;

/// Debug information packs to about a fifth. Only small sections do much better.
const MOST_EXPANSION: u64 = 50;
const FREE_EXPANSION: u64 = 64 << 20;
/// A longer one counts as none. Any number of sections can share a name, and each has a copy.
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub(crate) kind: elf::SectionType,
    pub(crate) address: u64,
    pub(crate) offset: u64,
    pub(crate) size: u64,
    pub(crate) link: u32,
    pub(crate) align: u64,
    flags: u64,
}

impl Section {
    /// A program runs without section headers, so missing or senseless ones are no error.
    pub(crate) fn read_all(source: &Source, header: &FileHeader) -> Option<Vec<Section>> {
        let start = Some(header.e_shoff.get(LE)).filter(|&offset| offset != 0)?;
        let read =
            |count: u64| source.read(start, count.checked_mul(size_of::<SectionHeader>() as u64)?).ok();
        // A count or an index that is too large for the file header is kept in the first section header.
        let count = match header.e_shnum.get(LE) {
            0 => records::<SectionHeader>(&read(1)?).first()?.sh_size.get(LE),
            count => count.into(),
        };
        let bytes = read(count)?;
        let headers = records::<SectionHeader>(&bytes);
        let names = match header.e_shstrndx.get(LE) {
            elf::SHN_XINDEX => headers.first()?.sh_link.get(LE) as usize,
            index => index.0.into(),
        };
        let names = headers.get(names).filter(|names| names.sh_type.get(LE) == elf::SHT_STRTAB)?;
        let names = source.read(names.sh_offset.get(LE), names.sh_size.get(LE)).ok()?;
        let name = |at: usize| string_at(&names[..names.len().min(at + LONGEST_NAME)], at);
        let sections = headers.iter().map(|raw| Section {
            name: String::from_utf8_lossy(name(raw.sh_name.get(LE) as usize)).into_owned(),
            kind: raw.sh_type.get(LE),
            address: raw.sh_addr.get(LE),
            offset: raw.sh_offset.get(LE),
            size: raw.sh_size.get(LE),
            link: raw.sh_link.get(LE),
            align: raw.sh_addralign.get(LE),
            flags: raw.sh_flags.get(LE).0,
        });
        Some(sections.collect())
    }

    pub fn addresses(&self) -> Range<ImageAddress> {
        ImageAddress(self.address)..ImageAddress(self.address.saturating_add(self.size))
    }

    pub fn is_code(&self) -> bool {
        self.flags & elf::SHF_EXECINSTR.0 != 0
    }

    /// Whether it holds the stubs that calls to other modules go through.
    pub fn is_plt(&self) -> bool {
        matches!(self.name.as_str(), ".plt" | ".plt.sec" | ".plt.got" | ".plt.bnd" | ".iplt")
    }

    /// A debug file keeps the headers of the sections that it leaves out.
    pub(crate) fn has_bytes(&self) -> bool {
        self.kind != elf::SHT_NOBITS && self.size > 0
    }

    /// Older toolchains, Go's among them, rename `.debug_x` to `.zdebug_x` when they compress it.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        let renamed = self.name.strip_prefix(".zdebug_");
        self.name == name || (renamed.is_some() && renamed == name.strip_prefix(".debug_"))
    }

    pub(crate) fn read(&self, source: &Source) -> Result<Arc<[u8]>, ImageError> {
        let bytes = source.read_shared(self.offset, if self.has_bytes() { self.size } else { 0 })?;
        let compressed = if self.flags & elf::SHF_COMPRESSED.0 != 0 {
            standard_compression(&bytes)
        } else if self.name.starts_with(".zdebug_") {
            gnu_compression(&bytes)
        } else {
            return Ok(bytes);
        };
        if compressed
            .is_some_and(|data| data.uncompressed_size > FREE_EXPANSION + bytes.len() as u64 * MOST_EXPANSION)
        {
            return Err(ImageError::Limit("64 MiB plus 50 times its size for a section, unpacked"));
        }
        compressed.and_then(decompress).ok_or(ImageError::Damaged("compressed sections"))
    }
}

/// Inflating the C library's debug file is most of the cost of a short run's symbols, so it is done
/// straight into its final buffer.
fn decompress(compressed: CompressedData) -> Option<Arc<[u8]>> {
    if compressed.format != CompressionFormat::Zlib {
        return compressed.decompress().ok().map(Arc::from);
    }
    let mut plain: Arc<[u8]> = iter::repeat_n(0, compressed.uncompressed_size as usize).collect();
    let mut inflater = flate2::Decompress::new(true);
    inflater.decompress(compressed.data, Arc::make_mut(&mut plain), flate2::FlushDecompress::Finish).ok()?;
    (inflater.total_out() == compressed.uncompressed_size).then_some(plain)
}

fn standard_compression(bytes: &[u8]) -> Option<CompressedData<'_>> {
    let (header, data) = object::from_bytes::<elf::CompressionHeader64<LE>>(bytes).ok()?;
    let format = match header.ch_type.get(LE) {
        elf::ELFCOMPRESS_ZLIB => CompressionFormat::Zlib,
        elf::ELFCOMPRESS_ZSTD => CompressionFormat::Zstandard,
        _ => return None,
    };
    Some(CompressedData { format, data, uncompressed_size: header.ch_size.get(LE) })
}

fn gnu_compression(bytes: &[u8]) -> Option<CompressedData<'_>> {
    let (size, data) = bytes.strip_prefix(b"ZLIB")?.split_first_chunk()?;
    Some(CompressedData {
        format: CompressionFormat::Zlib,
        data,
        uncompressed_size: u64::from_be_bytes(*size),
    })
}
