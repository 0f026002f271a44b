//! What the loader reads: found through `PT_DYNAMIC`, so it needs no section headers.

use object::{LittleEndian as LE, U32, elf};

use crate::header::{records, string_at};
use crate::symbol_table::RawSymbol;
use crate::{Image, ImageAddress, ImageError, SymbolTable};

const PAGE: u64 = 4096;

/// An entry of the global offset table that the loader fills with the address of a function.
#[derive(Clone, Copy, Debug)]
pub struct GotSlot {
    pub address: ImageAddress,
    pub target: GotTarget,
}

#[derive(Clone, Copy, Debug)]
pub enum GotTarget {
    /// An index in [`Image::dynamic_symbols`].
    Symbol(u32),
    /// Whatever the function at this address returns.
    Resolver(ImageAddress),
}

pub(crate) struct Dynamic<'image> {
    image: &'image Image,
    entries: Vec<u8>,
    /// What the loader has added to the pointers, in an image that was read from a process.
    bias: u64,
}

impl Image {
    pub(crate) fn dynamic(&self) -> Result<Option<Dynamic<'_>>, ImageError> {
        let Some(segment) = self.segment(elf::PT_DYNAMIC).filter(|_| self.holds_code()) else {
            return Ok(None);
        };
        let entries = self.source.read(segment.offset, segment.file_size)?;
        let mut dynamic = Dynamic { image: self, entries, bias: 0 };
        dynamic.bias = dynamic.find_bias().unwrap_or(0);
        Ok(Some(dynamic))
    }

    /// The name that programs ask for it by, if it is a library that states one.
    pub fn soname(&self) -> Option<Vec<u8>> {
        self.dynamic().ok()??.string(elf::DT_SONAME)
    }

    /// The libraries that it names as dependencies.
    pub fn needed(&self) -> Vec<Vec<u8>> {
        let Ok(Some(dynamic)) = self.dynamic() else { return Vec::new() };
        dynamic.library_names().split_off(dynamic.values(elf::DT_SONAME).count())
    }

    /// Whether its search path for libraries has `$ORIGIN` in it.
    pub fn searches_own_folder(&self) -> bool {
        let Ok(Some(dynamic)) = self.dynamic() else { return false };
        let mut paths = [elf::DT_RUNPATH, elf::DT_RPATH].into_iter().filter_map(|tag| dynamic.string(tag));
        paths.any(|path| {
            path.split(|&byte| byte == b'$')
                .skip(1)
                .any(|rest| rest.starts_with(b"ORIGIN") || rest.starts_with(b"{ORIGIN}"))
        })
    }

    /// The path of the loader that starts it.
    pub fn interpreter(&self) -> Option<Vec<u8>> {
        let segment = self.segment(elf::PT_INTERP)?;
        Some(string_at(&self.source.read(segment.offset, segment.file_size.min(PAGE)).ok()?, 0).to_vec())
    }

    /// The slots of the PLT's own relocations, in their order: a lazy stub pushes an index into these.
    pub fn plt_slots(&self) -> Result<Vec<Option<GotSlot>>, ImageError> {
        // A static program has no `PT_DYNAMIC`, but does have stubs for its indirect functions.
        let bytes = match (self.section(".rela.plt").or(self.section(".rela.iplt")), self.dynamic()?) {
            (Some(section), _) => self.section_data(section)?.to_vec(),
            (None, Some(dynamic)) => dynamic.table(elf::DT_JMPREL, elf::DT_PLTRELSZ).unwrap_or_default(),
            (None, None) => Vec::new(),
        };
        Ok(records(&bytes).iter().map(GotSlot::from_relocation).collect())
    }

    /// The slots that are filled at load time. `.plt.got` and code built with `-fno-plt` go through these.
    pub fn eager_slots(&self) -> Result<Vec<GotSlot>, ImageError> {
        Ok(records(&self.eager_relocations()?).iter().filter_map(GotSlot::from_relocation).collect())
    }

    /// The pointers into the image itself that the loader sets: each one's place and value.
    pub(crate) fn relative_relocations(&self) -> Vec<(u64, u64)> {
        let bytes = self.eager_relocations().unwrap_or_default();
        let all = records::<elf::Rela64<LE>>(&bytes).iter();
        let relative = all.filter(|relocation| relocation.r_type(LE, false) == elf::R_X86_64_RELATIVE);
        relative.map(|relocation| (relocation.r_offset.get(LE), relocation.r_addend.get(LE) as u64)).collect()
    }

    fn eager_relocations(&self) -> Result<Vec<u8>, ImageError> {
        Ok(self
            .dynamic()?
            .and_then(|dynamic| dynamic.table(elf::DT_RELA, elf::DT_RELASZ))
            .unwrap_or_default())
    }
}

impl GotSlot {
    fn from_relocation(relocation: &elf::Rela64<LE>) -> Option<GotSlot> {
        let target = match relocation.r_type(LE, false) {
            elf::R_X86_64_JUMP_SLOT | elf::R_X86_64_GLOB_DAT => {
                GotTarget::Symbol(relocation.r_sym(LE, false))
            }
            elf::R_X86_64_IRELATIVE => GotTarget::Resolver(ImageAddress(relocation.r_addend.get(LE) as u64)),
            _ => return None,
        };
        Some(GotSlot { address: ImageAddress(relocation.r_offset.get(LE)), target })
    }
}

impl Dynamic<'_> {
    /// The image's own name as a library, and those of the libraries that it needs.
    pub fn library_names(&self) -> Vec<Vec<u8>> {
        let strings = self.table(elf::DT_STRTAB, elf::DT_STRSZ).unwrap_or_default();
        let offsets = self.values(elf::DT_SONAME).chain(self.values(elf::DT_NEEDED));
        offsets.map(|offset| string_at(&strings, offset as usize).to_vec()).collect()
    }

    pub fn symbols(&self) -> Option<SymbolTable> {
        let size = self.symbol_count()? as usize * size_of::<RawSymbol>();
        Some(SymbolTable {
            entries: self.read(self.value(elf::DT_SYMTAB)?, size).into(),
            strings: self.table(elf::DT_STRTAB, elf::DT_STRSZ)?.into(),
            versions: Default::default(),
        })
    }

    fn values(&self, tag: elf::DynamicTag) -> impl Iterator<Item = u64> {
        let entries = records::<elf::Dyn64<LE>>(&self.entries).iter();
        let entries = entries.take_while(|entry| entry.d_tag.get(LE) != elf::DT_NULL);
        entries.filter(move |entry| entry.d_tag.get(LE) == tag).map(|entry| entry.d_val.get(LE))
    }

    fn value(&self, tag: elf::DynamicTag) -> Option<u64> {
        self.values(tag).next()
    }

    fn string(&self, tag: elf::DynamicTag) -> Option<Vec<u8>> {
        let start = self.value(elf::DT_STRTAB)?.checked_add(self.value(tag)?)?;
        Some(string_at(&self.read(start, PAGE as usize), 0).to_vec())
    }

    fn read(&self, pointer: u64, size: usize) -> Vec<u8> {
        self.image.read(ImageAddress(pointer.wrapping_sub(self.bias)), size)
    }

    fn table(&self, start: elf::DynamicTag, size: elf::DynamicTag) -> Option<Vec<u8>> {
        Some(self.read(self.value(start)?, self.value(size)? as usize))
    }

    /// The bias is a whole number of pages, so each page is tried as the home of the symbol table. That
    /// table starts with an empty entry, and its strings, at a known distance, start and end with a zero.
    fn find_bias(&self) -> Option<u64> {
        let (symbols, strings) = (self.value(elf::DT_SYMTAB)?, self.value(elf::DT_STRTAB)?);
        if self.image.locate(ImageAddress(symbols)).is_some() {
            return None;
        }
        let tail = strings.wrapping_add(self.value(elf::DT_STRSZ)?).wrapping_sub(2);
        let fits = |&bias: &u64| {
            let read = |pointer: u64, size| self.image.read(ImageAddress(pointer.wrapping_sub(bias)), size);
            read(symbols, size_of::<RawSymbol>()) == [0; size_of::<RawSymbol>()]
                && matches!(read(strings, 2)[..], [0, b'!'..=b'~'])
                && matches!(read(tail, 2)[..], [_, 0])
        };
        let pages = self.image.loaded().flat_map(|segment| {
            let size = segment.file_size.min(self.image.source.size());
            segment.address / PAGE..=(segment.address + size) / PAGE
        });
        pages.map(|page| (symbols / PAGE).wrapping_sub(page).wrapping_mul(PAGE)).find(fits)
    }

    /// Only the hash tables say how many symbols there are.
    fn symbol_count(&self) -> Option<u32> {
        let words = |pointer: u64, count: u32| -> Vec<u32> {
            let bytes = self.read(pointer, count as usize * 4);
            records::<U32<LE>>(&bytes).iter().map(|word| word.get(LE)).collect()
        };
        if let Some(hash) = self.value(elf::DT_HASH) {
            return words(hash, 2).get(1).copied();
        }
        let hash = self.value(elf::DT_GNU_HASH)?;
        let [bucket_count, first_hashed, bloom_size] = words(hash, 3)[..] else { return None };
        let buckets = hash.checked_add(16 + 8 * u64::from(bloom_size))?;
        let last_chain = words(buckets, bucket_count).into_iter().max()?;
        let Some(skipped) = last_chain.checked_sub(first_hashed) else { return Some(first_hashed) };
        let chain = words(buckets.checked_add(4 * (u64::from(bucket_count) + u64::from(skipped)))?, 1024);
        last_chain.checked_add(chain.iter().position(|hash| hash & 1 == 1)? as u32 + 1)
    }
}
