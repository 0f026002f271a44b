//! An assembly as .NET has loaded it. .NET has checked its headers by then.
//!
//! Its own interface to metadata would tell the same, but asking for that slows every later use of the assembly.

use vesper_bare::system::Descriptor;

use crate::kernel;

const METHOD_TABLE: u32 = 6;

#[derive(Clone, Copy)]
pub struct Image {
    base: u64,
    is_flat: bool,
}

/// `IMAGE_SECTION_HEADER`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Section {
    name: [u8; 8],
    size: u32,
    address: u32,
    file_size: u32,
    offset: u32,
    rest: [u32; 4],
}

/// # Safety
/// There is a `T` at the address.
unsafe fn read<T: Copy>(address: u64) -> T {
    // SAFETY: the caller's.
    unsafe { (address as *const T).read_unaligned() }
}

impl Image {
    /// # Safety
    /// An assembly lies there in that layout, for as long as this is used.
    pub unsafe fn new(base: u64, is_flat: bool) -> Image {
        Image { base, is_flat }
    }

    fn u32_at(self, address: u64) -> u64 {
        // SAFETY: callers follow only the image's own headers.
        unsafe { read::<u32>(address) }.into()
    }

    fn u16_at(self, address: u64) -> u64 {
        self.u32_at(address) & 0xffff
    }

    fn optional_header(self) -> u64 {
        self.base + self.u32_at(self.base + 0x3c) + 24
    }

    fn sections(self) -> impl Iterator<Item = Section> {
        let header = self.optional_header();
        let (count, first) = (self.u16_at(header - 18), header + self.u16_at(header - 4));
        // SAFETY: the table has that many.
        (0..count).map(move |index| unsafe { read(first + index * size_of::<Section>() as u64) })
    }

    fn start_of(self, section: &Section) -> u64 {
        self.base + u64::from(if self.is_flat { section.offset } else { section.address })
    }

    fn at_rva(self, rva: u64) -> Option<u64> {
        self.sections().find_map(|section| {
            let offset = rva.checked_sub(section.address.into()).filter(|&it| it < section.size.into())?;
            Some(self.start_of(&section) + offset)
        })
    }

    /// The place of a stream of its metadata, by the first two letters of its name.
    fn stream(self, names: &[&[u8; 2]]) -> Option<u64> {
        const PE32: u64 = 0x10b;
        const CLI_DIRECTORY: u64 = 14 * 8;
        let header = self.optional_header();
        let directories = header + if self.u16_at(header) == PE32 { 96 } else { 112 };
        let root = self.at_rva(self.u32_at(self.at_rva(self.u32_at(directories + CLI_DIRECTORY))? + 8))?;
        (self.u32_at(root) == u32::from_le_bytes(*b"BSJB").into()).then_some(())?;
        let mut next = root + 20 + self.u32_at(root + 12);
        (0..self.u16_at(next - 2)).find_map(|_| {
            let (start, name) = (root + self.u32_at(next), (self.u16_at(next + 8) as u16).to_le_bytes());
            // The name is padded with zeros to a multiple of four bytes.
            next = (next + 8..).step_by(4).find(|&part| self.u32_at(part) >> 24 == 0)? + 4;
            names.contains(&&name).then_some(start)
        })
    }

    /// Its MVID, and how many methods it defines.
    pub fn identity(self) -> Option<([u8; 16], u32)> {
        let (tables, guids) = (self.stream(&[b"#~", b"#-"])?, self.stream(&[b"#G"])?);
        let present = self.u32_at(tables + 8) | self.u32_at(tables + 12) << 32;
        let counts_end =
            |tables_before: u64| tables + 24 + 4 * u64::from((present & tables_before).count_ones());
        let count = (present >> METHOD_TABLE & 1) * self.u32_at(counts_end((1 << METHOD_TABLE) - 1));
        // The first row of all is the module's: a number, a name and the MVID.
        let heaps = self.u16_at(tables + 6);
        let mvid = counts_end(u64::MAX) + (heaps >> 6 & 1) * 4 + 2 + if heaps & 1 != 0 { 4 } else { 2 };
        let index = if heaps & 2 != 0 { self.u32_at(mvid) } else { self.u16_at(mvid) };
        // SAFETY: the index counts the stream's GUIDs from one.
        Some((unsafe { read(guids + 16 * index.checked_sub(1)?) }, count as u32))
    }

    /// Its file, made anew. One that came from memory or from a bundle has no other.
    pub fn copy(self) -> Option<Descriptor> {
        const SIZE_OF_HEADERS: u64 = 60;
        // SAFETY: the headers and each section's bytes are loaded.
        let bytes =
            |start: u64, size: u64| unsafe { core::slice::from_raw_parts(start as *const u8, size as usize) };
        let headers = (0, bytes(self.base, self.u32_at(self.optional_header() + SIZE_OF_HEADERS)));
        let parts = self.sections().flat_map(|it| {
            let (offset, size) = (it.offset as usize, it.file_size.min(it.size));
            let last_of_padding =
                (it.file_size > size).then(|| (offset + it.file_size as usize - 1, &[0u8][..]));
            [(offset, bytes(self.start_of(&it), size.into()))].into_iter().chain(last_of_padding)
        });
        kernel::file_of([headers].into_iter().chain(parts))
    }
}
