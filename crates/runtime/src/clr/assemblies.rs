//! The assemblies that have been loaded, and which of their methods have hooks.
//!
//! One that is unloaded keeps its record and its keys, and takes them up again when the same build comes back.

use core::cell::Cell;
use core::iter::successors;
use core::sync::atomic::{AtomicU8, Ordering};

use vesper_bare::system;
use vesper_protocol::area::Word;
use vesper_protocol::dotnet::{FIRST_METHOD, IMPORT, LEAST_MANAGED_KEY, LoadedAssembly};

use super::image::Image;
use super::info::{FunctionId, Info, ModuleId};
use crate::{kernel, session};

const MOST_LOADED: usize = 1 << 16;

static NEWEST: Word = Word::new(0);
static LOADED: Word = Word::new(0);
static LOADED_USED: Word = Word::new(0);

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Hooks {
    Own = 1,
    Import = 2,
    None = 3,
}

/// A method has no hooks and has not run, so it may still be given some.
const OPEN: u8 = 0;

/// In pages of its own, with its path and a byte for each method behind it.
pub struct Assembly {
    pub described: LoadedAssembly,
    earlier: Word,
    is_probed: Word,
    /// The birth of the last area whose monitor was told of it.
    pub announced_to: Word,
}

/// A place is free while its module is zero.
pub struct Loaded {
    module: Word,
    assembly: Word,
    /// It is used only exclusively.
    image: Cell<Image>,
}

impl Assembly {
    /// Newest first.
    pub fn all() -> impl Iterator<Item = &'static Assembly> {
        successors(Assembly::at(&NEWEST), |assembly| Assembly::at(&assembly.earlier))
    }

    fn at(link: &Word) -> Option<&'static Assembly> {
        // SAFETY: links are written only from records, which are never freed.
        unsafe { (link.get() as *const Assembly).as_ref() }
    }

    /// Call it exclusively.
    pub fn add(mvid: [u8; 16], method_count: u32, path: &[u8]) -> Option<&'static Assembly> {
        let after = |newest: &Assembly| newest.described.first_key + newest.described.method_count;
        let first_key = Assembly::at(&NEWEST).map_or(LEAST_MANAGED_KEY, after);
        ((first_key + method_count) & IMPORT == 0).then_some(())?;
        let pages = system::map_private(size_of::<Assembly>() + path.len() + method_count as usize).ok()?;
        let record = Assembly {
            described: LoadedAssembly { first_key, method_count, path_length: path.len() as u32, mvid },
            earlier: Word::new(NEWEST.get()),
            is_probed: Word::new(0),
            announced_to: Word::new(0),
        };
        // SAFETY: the pages are fresh and large enough.
        unsafe {
            pages.cast::<Assembly>().write(record);
            pages.add(size_of::<Assembly>()).copy_from_nonoverlapping(path.as_ptr(), path.len());
        }
        NEWEST.set(pages as u64);
        Assembly::at(&NEWEST)
    }

    fn tail(&self) -> u64 {
        self as *const Assembly as u64 + size_of::<Assembly>() as u64
    }

    pub fn path(&self) -> &[u8] {
        // SAFETY: `add` has put it there.
        unsafe { core::slice::from_raw_parts(self.tail() as *const u8, self.described.path_length as usize) }
    }

    fn states(&self) -> &[AtomicU8] {
        let start = self.tail() + u64::from(self.described.path_length);
        // SAFETY: `add` has left room for them.
        unsafe { core::slice::from_raw_parts(start as *const AtomicU8, self.described.method_count as usize) }
    }

    pub fn is_probed(&self) -> bool {
        self.is_probed.get() != 0
    }

    pub fn methods(&'static self) -> impl Iterator<Item = Method> {
        (0..self.described.method_count).map(move |index| Method { assembly: self, index })
    }

    fn method(&'static self, index: u32) -> Option<Method> {
        (index < self.described.method_count).then_some(Method { assembly: self, index })
    }
}

#[derive(Clone, Copy)]
pub struct Method {
    pub assembly: &'static Assembly,
    index: u32,
}

impl Method {
    /// `None` for one that the program or .NET has made up.
    pub fn of(function: FunctionId) -> Option<Method> {
        let (module, token) = Info::get()?.definition(function)?;
        Assembly::at(&Loaded::of(module)?.assembly)?.method(token.wrapping_sub(FIRST_METHOD))
    }

    pub fn with_key(key: u32) -> Option<Method> {
        Assembly::all().find_map(|assembly| assembly.method(key.wrapping_sub(assembly.described.first_key)))
    }

    pub fn token(self) -> u32 {
        FIRST_METHOD + self.index
    }

    pub fn key(self) -> u64 {
        let import = if self.hooks() == Hooks::Import { IMPORT } else { 0 };
        ((self.assembly.described.first_key + self.index) | import).into()
    }

    pub fn hooks(self) -> Hooks {
        let state = self.assembly.states()[self.index as usize].load(Ordering::Acquire);
        [Hooks::Own, Hooks::Import].into_iter().find(|&hooks| hooks as u8 == state).unwrap_or(Hooks::None)
    }

    /// It has no effect on a method that has run without, since only some of its calls would be counted.
    pub fn give(self, hooks: Hooks) {
        let state = &self.assembly.states()[self.index as usize];
        let _ = state.compare_exchange(OPEN, hooks as u8, Ordering::AcqRel, Ordering::Acquire);
        if hooks == Hooks::Own {
            self.assembly.is_probed.set(1);
        }
    }

    /// For a method that is about to get code.
    pub fn settle(self) -> Hooks {
        self.give(Hooks::None);
        self.hooks()
    }
}

impl Loaded {
    fn table() -> Option<&'static [Loaded; MOST_LOADED]> {
        // SAFETY: zeros are a free place.
        unsafe { kernel::table(&LOADED) }
    }

    fn used() -> &'static [Loaded] {
        let table = (LOADED_USED.get() > 0).then(Loaded::table).flatten();
        table.and_then(|table| table.get(..LOADED_USED.get() as usize)).unwrap_or_default()
    }

    fn of(module: ModuleId) -> Option<&'static Loaded> {
        Loaded::used().iter().find(|place| place.module.get() == module.0)
    }

    /// Call it exclusively.
    pub fn all() -> impl Iterator<Item = (&'static Assembly, Image)> {
        let taken = Loaded::used().iter().filter(|place| place.module.get() != 0);
        taken.filter_map(|place| Some((Assembly::at(&place.assembly)?, place.image.get())))
    }

    /// Call it exclusively.
    pub fn add(module: ModuleId, assembly: &'static Assembly, image: Image) -> Option<()> {
        let place =
            Loaded::of(ModuleId(0)).or_else(|| Loaded::table()?.get(LOADED_USED.increment() as usize))?;
        place.image.set(image);
        place.assembly.set(assembly as *const Assembly as u64);
        place.module.set(module.0);
        Some(())
    }
}

pub fn unload(module: ModuleId) {
    session::exclusively(|| Loaded::of(module).inspect(|place| place.module.set(0)));
}
