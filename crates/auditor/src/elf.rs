//! Program headers, from a file or from memory.

use core::ops::Range;

use vesper_bare::system::PAGE;
use vesper_protocol::Plain;

use crate::file::File;
use crate::text::Pages;

const PT_LOAD: u32 = 1;
pub const PT_DYNAMIC: u32 = 2;
pub const PT_PHDR: u32 = 6;
pub const PT_TLS: u32 = 7;
pub const PF_X: u32 = 1;
pub const PF_W: u32 = 2;
pub const PF_R: u32 = 4;

/// 64 bits, little-endian.
const MAGIC: &[u8] = b"\x7fELF\x02\x01";
/// Far above any address or file size, and low enough that sums cannot overflow.
const LIMIT: usize = 1 << 56;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    identity: [u8; 24],
    pub entry: usize,
    pub segments_offset: usize,
    _sections_offset: usize,
    _flags: u32,
    _sizes: [u16; 2],
    pub segment_count: u16,
    _sections: [u16; 3],
}

// SAFETY: integers, with no gaps.
unsafe impl Plain for Header {}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Segment {
    pub kind: u32,
    pub flags: u32,
    pub offset: usize,
    pub address: usize,
    _physical_address: usize,
    pub file_size: usize,
    pub size: usize,
    pub alignment: usize,
}

impl Segment {
    pub fn pages(&self, bias: usize) -> Range<usize> {
        let start = bias.wrapping_add(self.address);
        start & !(PAGE - 1)..(start + self.size).next_multiple_of(PAGE)
    }

    /// Clears what the file has after the segment's end, in the page where its `.bss` starts.
    ///
    /// # Safety
    /// The segment is mapped at `bias`, and nothing uses it.
    pub unsafe fn clear_tail(&self, bias: usize) {
        if self.size > self.file_size && self.flags & PF_W != 0 {
            let start = bias.wrapping_add(self.address) + self.file_size;
            // SAFETY: the caller's promise; the page is writable.
            unsafe { (start as *mut u8).write_bytes(0, start.next_multiple_of(PAGE) - start) };
        }
    }
}

#[derive(Clone, Copy)]
pub struct Segments<'a>(&'a [Segment]);

impl<'a> Segments<'a> {
    /// # Safety
    /// That many program headers lie there, for as long as the result is used.
    pub unsafe fn at(address: usize, count: usize) -> Self {
        // SAFETY: the caller's promise.
        Segments(unsafe { core::slice::from_raw_parts(address as *const Segment, count) })
    }

    pub fn find(self, kind: u32) -> Option<&'a Segment> {
        self.0.iter().find(|segment| segment.kind == kind)
    }

    pub fn loads(self) -> impl Iterator<Item = &'a Segment> {
        self.0.iter().filter(|segment| segment.kind == PT_LOAD && segment.size != 0)
    }

    /// From the first page that is loaded to the last.
    pub fn extent(self, bias: usize) -> Range<usize> {
        let pages = self.loads().map(|segment| segment.pages(bias));
        pages.reduce(|all, pages| all.start.min(pages.start)..all.end.max(pages.end)).unwrap_or_default()
    }
}

/// The headers of a file that holds all that they say to load.
pub struct Headers {
    pub header: Header,
    table: Pages,
}

impl Headers {
    pub fn read(file: &File) -> Option<Headers> {
        let mut bytes = [0; size_of::<Header>()];
        let length = file.read_at(0, &mut bytes)?;
        let (header, _) = Header::split_from(bytes.get(..length)?)?;
        header.identity.starts_with(MAGIC).then_some(())?;

        let size = usize::from(header.segment_count) * size_of::<Segment>();
        let mut table = Pages::new(size)?;
        (file.read_at(header.segments_offset, table.bytes().get_mut(..size)?)? == size).then_some(())?;
        let headers = Headers { header, table };
        let is_whole = headers.segments().loads().all(|load| {
            [load.offset, load.address, load.size].iter().all(|&value| value < LIMIT)
                && load.file_size <= load.size
                && (load.file_size == 0 || load.offset + load.file_size <= file.status.size)
        });
        is_whole.then_some(headers)
    }

    pub fn segments(&self) -> Segments<'_> {
        // SAFETY: they were read into `table`.
        unsafe { Segments::at(self.table.address, self.header.segment_count.into()) }
    }
}
