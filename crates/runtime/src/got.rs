//! Redirecting imports, by their GOT slots. The runtime is loaded too late to take a symbol's place.

use core::cell::Cell;
use core::ffi::{CStr, c_char, c_void};
use core::ops::ControlFlow;

use vesper_bare::system::{self, MPROTECT, PAGE, PROT_READ, PROT_WRITE};
use vesper_protocol::area::Word;

use crate::objects::{self, Object, PT_DYNAMIC, PT_GNU_RELRO};

const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;

pub struct Hook {
    name: &'static CStr,
    wrapper: u64,
    /// Set before any slot leads to the wrapper.
    real: &'static Word,
    /// Some slot for it is not bound yet, so the real function must be looked up.
    is_wanted: Cell<bool>,
}

impl Hook {
    pub fn new(name: &'static CStr, wrapper: *const (), real: &'static Word) -> Hook {
        Hook { name, wrapper: wrapper as u64, real, is_wanted: Cell::new(false) }
    }
}

/// `Elf64_Rela`.
#[repr(C)]
struct Relocation {
    address: u64,
    kind: u32,
    symbol: u32,
    addend: u64,
}

/// `Elf64_Sym`.
#[repr(C)]
struct Symbol {
    name: u32,
    kinds: [u8; 2],
    section: u16,
    value: u64,
    size: u64,
}

unsafe extern "C" {
    fn dlsym(handle: *const c_void, name: *const c_char) -> *const c_void;
    fn dlerror() -> *const c_char;
}

static LOADS_SEEN: Word = Word::new(0);

/// In every object that is loaded now. Call it from an initialiser, when all are relocated.
pub fn redirect(hooks: &[Hook]) {
    let loads = redirect_all(hooks);
    // Not during the visit, which holds a lock that the loader takes only after the one that `dlsym` needs.
    let mut is_any_found = false;
    for hook in hooks.iter().filter(|hook| hook.is_wanted.replace(false)) {
        // SAFETY: the name is a string, and a failure's message is not left for the program to find.
        unsafe {
            match dlsym(core::ptr::null(), hook.name.as_ptr()) as u64 {
                0 => _ = dlerror(),
                real => is_any_found |= hook.real.exchange(0, real),
            }
        }
    }
    LOADS_SEEN.set(if is_any_found { redirect_all(hooks) } else { loads });
}

/// For hooks that are put in once, so that [`redirect`] still finds every object new.
pub fn redirect_once(hooks: &[Hook]) {
    redirect_all(hooks);
}

/// Returns how many objects the process has loaded in all.
fn redirect_all(hooks: &[Hook]) -> u64 {
    let mut loads = 0;
    objects::visit(&mut |object| {
        loads = object.loads;
        if loads == LOADS_SEEN.get() {
            return ControlFlow::Break(());
        }
        // SAFETY: the loader has used these very tables.
        unsafe { redirect_in(object, hooks) };
        ControlFlow::Continue(())
    });
    loads
}

/// # Safety
/// The object's dynamic section is sound, and the object is relocated.
unsafe fn redirect_in(object: &Object, hooks: &[Hook]) -> Option<()> {
    let dynamic = object.segments(PT_DYNAMIC).next()?.start as *const [u64; 2];
    // SAFETY: the caller's.
    unsafe {
        let entries = (0..).map(|index| *dynamic.add(index)).take_while(|[tag, _]| *tag != 0);
        let value = |wanted| entries.clone().find(|[tag, _]| *tag == wanted).map(|[_, value]| value);
        // The loader adds the bias in place, unless the section is read-only.
        let address = |tag| {
            value(tag)
                .map(|at| if object.segment_at(at).is_some() { at } else { at.wrapping_add(object.bias) })
        };
        let table = |start, size| match address(start).zip(value(size)).filter(|&(_, size)| size > 0) {
            Some((start, size)) => core::slice::from_raw_parts(
                start as *const Relocation,
                size as usize / size_of::<Relocation>(),
            ),
            None => &[],
        };
        let (symbols, names) = (address(DT_SYMTAB)? as *const Symbol, address(DT_STRTAB)? as *const c_char);
        let with_symbols = table(DT_RELA, DT_RELASZ).iter().skip(value(DT_RELACOUNT).unwrap_or(0) as usize);
        let slots = with_symbols.chain(table(DT_JMPREL, DT_PLTRELSZ));
        for relocation in slots.filter(|slot| matches!(slot.kind, R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT)) {
            let symbol = &*symbols.add(relocation.symbol as usize);
            // An import with a value is one whose address the program has taken, and may compare.
            if symbol.section == 0 && symbol.value == 0 {
                let name = CStr::from_ptr(names.add(symbol.name as usize));
                if let Some(hook) = hooks.iter().find(|hook| hook.name == name) {
                    redirect_slot(object, object.bias.wrapping_add(relocation.address), hook);
                }
            }
        }
    }
    Some(())
}

/// # Safety
/// `slot` is the object's GOT slot for the hook's function.
unsafe fn redirect_slot(object: &Object, slot: u64, hook: &Hook) {
    // SAFETY: the caller's; and the page is only made writable and put back.
    unsafe {
        let place = &*(slot as *const Word);
        let is_lazy = object.segment_at(place.get()).is_some();
        let real = if is_lazy { hook.real.get() } else { place.get() };
        if real == 0 && is_lazy {
            hook.is_wanted.set(true);
        }
        // A second unwinder in the process has contexts of its own kind, and is left alone.
        if real == 0 || real == hook.wrapper || !(hook.real.exchange(0, real) || hook.real.get() == real) {
            return;
        }
        overwrite(object, place, hook.wrapper);
    }
}

/// # Safety
/// `place` is in the object's data, which the loader may have sealed.
pub unsafe fn overwrite(object: &Object, place: &Word, value: u64) {
    let page_of = |address: u64| address as usize & !(PAGE - 1);
    let page = page_of(place as *const Word as u64);
    let mut sealed = object.segments(PT_GNU_RELRO).map(|range| page_of(range.start)..page_of(range.end));
    // SAFETY: the page gets back the rights that it had.
    unsafe {
        if !sealed.any(|pages| pages.contains(&page)) {
            place.set(value);
        } else if system::call(MPROTECT, [page, PAGE, PROT_READ | PROT_WRITE]).is_ok() {
            place.set(value);
            let _ = system::call(MPROTECT, [page, PAGE, PROT_READ]);
        }
    }
}
