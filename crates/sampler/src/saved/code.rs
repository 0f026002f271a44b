//! The files that a `perf.data` file names, as they are found now.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use vesper_image::{FileOffset, Image, MappedAddress};
use vesper_kernel::memory;
use vesper_profile::{Marker, Module, ModuleKind, Notice};
use vesper_unwind::{AddressSpace, Code};

use super::Finder;
use crate::ModuleImage;
use crate::code::{AddressMap, Modules, Region};

/// A key is an index here, and the markers come first. A file is looked for only once a stack leads to it.
pub struct Files<'a> {
    find: Finder<'a>,
    entries: Vec<(Module, OnceCell<ModuleImage>)>,
    keys: FxHashMap<(Vec<u8>, Vec<u8>), u32>,
}

/// The regions of `map` give offsets in their files.
pub struct Space<'a> {
    pub map: &'a AddressMap,
    pub files: &'a Files<'a>,
}

impl<'a> Files<'a> {
    pub fn new(find: Finder<'a>) -> Files<'a> {
        let mut files = Files { find, entries: Vec::new(), keys: FxHashMap::default() };
        for marker in Marker::ALL {
            files.key(ModuleKind::Marker, marker.name().as_bytes(), &[]);
        }
        files
    }

    pub fn region(
        &mut self,
        range: std::ops::Range<u64>,
        offset: u64,
        path: &[u8],
        build_id: &[u8],
    ) -> Region {
        let is_anonymous = [&b"//anon"[..], b"/dev/zero", b"/anon_hugepage", b"/memfd:"]
            .iter()
            .any(|it| path.starts_with(it));
        let (module, offset) = match path {
            b"[vdso]" => (self.key(ModuleKind::Vdso, path, build_id), 0),
            [b'/', ..] if !is_anonymous => (self.key(ModuleKind::File, path, build_id), offset),
            _ => return Region { range, module: Modules::marker(Marker::Anonymous), bias: None },
        };
        Region { bias: Some(range.start.wrapping_sub(offset)), range, module }
    }

    fn key(&mut self, kind: ModuleKind, path: &[u8], build_id: &[u8]) -> u32 {
        *self.keys.entry((path.to_vec(), build_id.to_vec())).or_insert_with_key(|(path, build_id)| {
            let module = Module {
                kind: kind.into(),
                path: path.clone(),
                build_id: build_id.clone(),
                ..Module::default()
            };
            self.entries.push((module, OnceCell::new()));
            self.entries.len() as u32 - 1
        })
    }

    pub fn get(&self, key: u32) -> &ModuleImage {
        let (stated, found) = &self.entries[key as usize];
        found.get_or_init(|| {
            let is_same = |image: &Image| stated.build_id.is_empty() || image.build_id() == stated.build_id;
            let own_vdso =
                || memory::own_vdso().and_then(|bytes| Image::from_bytes(bytes).ok()).filter(is_same);
            let image = match stated.kind() {
                ModuleKind::Marker => return ModuleImage::new(ModuleKind::Marker, &stated.path, None),
                ModuleKind::Vdso => (self.find)(stated).or_else(own_vdso),
                _ => (self.find)(stated),
            };
            let kind = if image.is_some() { stated.kind() } else { ModuleKind::Unreadable };
            ModuleImage::new(kind, &stated.path, image)
        })
    }

    /// Why its names may be missing or wrong.
    pub fn doubt(&self, key: u32, id: u32) -> Option<Notice> {
        let (stated, found) = (&self.entries[key as usize].0, &self.get(key).module);
        let path = stated.path().display();
        let text = match found.kind() {
            ModuleKind::Unreadable => format!(
                "{path} has no names and no unwinding: it is gone, or has been rebuilt since perf ran. With a copy of \
                 that build in DIR, import again with --symbol-path DIR."
            ),
            ModuleKind::File if stated.build_id.is_empty() && !stated.path().starts_with("/usr") => {
                format!(
                    "perf kept no build id for {path}, so its names are wrong if it has been rebuilt since."
                )
            }
            _ => return None,
        };
        Some(Notice {
            module: (found.kind() == ModuleKind::Unreadable).then_some(id),
            ..Notice::warning(text)
        })
    }
}

impl AddressSpace for Space<'_> {
    fn code_at(&self, MappedAddress(address): MappedAddress) -> Option<Code<'_>> {
        let region = self.map.find(address)?;
        let offset = region.bias.map_or(0, |bias| address.wrapping_sub(bias));
        let image = self.files.get(region.module).image.as_deref();
        let address = match image {
            Some(image) => image.code_address(FileOffset(offset))?.0,
            None => offset,
        };
        Some(Code { module: region.module, address, image })
    }
}
