//! What the kernel left on the stack at `exec`: the arguments, the environment and the auxiliary vector.

use core::cell::Cell;

use crate::elf::{PT_PHDR, Segments};
use crate::text::string_at;

pub const AT_PHDR: usize = 3;
pub const AT_PHNUM: usize = 5;
pub const AT_BASE: usize = 7;
pub const AT_ENTRY: usize = 9;
pub const AT_EXECFN: usize = 31;

pub const AUDIT_VARIABLE: &[u8] = b"LD_AUDIT";

/// A word of `argv` or `envp`.
#[repr(transparent)]
pub struct Slot(pub Cell<usize>);

impl Slot {
    pub fn text(&self) -> &'static [u8] {
        // SAFETY: the slot leads to a string, and those that we put there are never freed.
        unsafe { string_at(self.0.get()) }
    }

    pub fn value_of(&self, name: &[u8]) -> Option<&'static [u8]> {
        self.text().strip_prefix(name)?.strip_prefix(b"=")
    }
}

/// Good only until the program's own code runs.
#[derive(Clone, Copy)]
pub struct Process {
    pub arguments: &'static [Slot],
    pub environment: &'static [Slot],
    auxiliary: &'static [[Cell<usize>; 2]],
}

impl Process {
    /// # Safety
    /// `arguments` is zero or the process's `argv`.
    pub unsafe fn new(arguments: usize) -> Option<Process> {
        /// The items before the first that starts with a zero word, and the address after that one.
        unsafe fn until_zero<T>(start: usize) -> (&'static [T], usize) {
            let mut end = start as *const T;
            // SAFETY: the kernel ends each list so.
            unsafe {
                while *end.cast::<usize>() != 0 {
                    end = end.add(1);
                }
                let count = end.offset_from_unsigned(start as *const T);
                (core::slice::from_raw_parts(start as *const T, count), end.add(1) as usize)
            }
        }
        // SAFETY: the three lists follow one another.
        (arguments != 0).then(|| unsafe {
            let (arguments, next) = until_zero(arguments);
            let (environment, next) = until_zero(next);
            Process { arguments, environment, auxiliary: until_zero(next).0 }
        })
    }

    /// Where `argc` is.
    pub fn first_stack_pointer(self) -> usize {
        self.arguments.as_ptr() as usize - size_of::<usize>()
    }

    pub fn slots(self, name: &[u8]) -> impl DoubleEndedIterator<Item = &'static Slot> {
        self.environment.iter().filter(move |slot| slot.value_of(name).is_some())
    }

    pub fn variable(self, name: &[u8]) -> Option<&'static [u8]> {
        self.slots(name).next()?.value_of(name)
    }

    /// The entries of `LD_AUDIT`.
    pub fn auditors(self) -> impl Iterator<Item = &'static [u8]> {
        let list = self.variable(AUDIT_VARIABLE).unwrap_or_default();
        list.split(|&byte| byte == b':').filter(|entry| !entry.is_empty())
    }

    /// Zero if there is none.
    pub fn auxiliary(self, kind: usize) -> usize {
        self.auxiliary_cell(kind).map_or(0, Cell::get)
    }

    pub fn set_auxiliary(self, kind: usize, value: usize) {
        if let Some(cell) = self.auxiliary_cell(kind) {
            cell.set(value);
        }
    }

    fn auxiliary_cell(self, kind: usize) -> Option<&'static Cell<usize>> {
        self.auxiliary.iter().find(|[own, _]| own.get() == kind).map(|[_, value]| value)
    }

    /// The name that was given to `exec`.
    pub fn executed_name(self) -> &'static [u8] {
        match self.auxiliary(AT_EXECFN) {
            0 => b"",
            // SAFETY: the kernel put a string there.
            name => unsafe { string_at(name) },
        }
    }

    /// As in `ld.so PROGRAM`.
    pub fn was_started_by_loader(self) -> bool {
        self.auxiliary(AT_BASE) == 0
    }

    /// The program's headers and its load bias.
    pub fn program(self) -> (Segments<'static>, usize) {
        let address = self.auxiliary(AT_PHDR);
        // SAFETY: the loader has just read them from there.
        let segments = unsafe { Segments::at(address, self.auxiliary(AT_PHNUM)) };
        (segments, segments.find(PT_PHDR).map_or(0, |own| address.wrapping_sub(own.address)))
    }
}

pub fn is_our_auditor(entry: &[u8]) -> bool {
    entry.rsplit(|&byte| byte == b'/').next() == Some(b"libvesper-audit.so")
}
