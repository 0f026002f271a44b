//! Starts the loader afresh in the same process.
//!
//! The new pass is shown its own `LD_AUDIT` and `GLIBC_TUNABLES`. The real ones are back in place before
//! any initialiser runs, so neither the program nor its children see them.

use core::sync::atomic::{AtomicU8, Ordering};

use vesper_bare::system::{self, MPROTECT, PAGE, PROT_READ, PROT_WRITE};
use vesper_protocol::message::MONITOR_VARIABLE;

use crate::adviser::{NO_MEMORY, Reason};
use crate::elf::{Header, PF_W, PF_X, PT_DYNAMIC, Segments};
use crate::file::PROT_EXEC;
use crate::process::{AT_BASE, AUDIT_VARIABLE, Process, Slot, is_our_auditor};
use crate::static_tls::{Grant, TUNABLES_VARIABLE};
use crate::symbols::Dynamic;
use crate::text::{Pages, fill};

core::arch::global_asm!(include_str!("restart_x86_64.s"));

unsafe extern "C" {
    fn vesper_restart(stack: usize, start: usize, start_user: usize, swaps: *const [usize; 2]) -> !;
}

const MADVISE: usize = 28;
const RSEQ: usize = 334;
const MADV_DONTNEED: usize = 4;
const RSEQ_FLAG_UNREGISTER: usize = 1;
const RSEQ_SIGNATURE: usize = 0x5305_3053;
const RSEQ_LEAST_SIZE: u32 = 32;

const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
/// `mov rdi, rsp`, and the first byte of `call _dl_start`.
const ENTRY_CODE: &[u8] = &[0x48, 0x89, 0xe7, 0xe8];
const MAGIC: u64 = u64::from_le_bytes(*b"\0vesper\x01");

#[derive(Clone, Copy)]
pub enum Pass {
    Unaudited,
    Audited(Grant),
}

/// Starts a page. The `LD_AUDIT` that the next pass is shown follows it, which is how that pass finds it.
#[repr(C)]
struct Handover {
    magic: u64,
    pass: Pass,
    /// Slots of the environment and what they really hold, up to a zero.
    swaps: [[usize; 2]; 3],
}

/// If the loader has been restarted, puts the environment back and says what this pass is for.
pub fn resume(process: Process) -> Option<Pass> {
    let texts = process.environment.iter().map(|slot| slot.0.get());
    let mut pages = texts.filter(|text| text % PAGE == size_of::<Handover>()).map(|text| text & !(PAGE - 1));
    // SAFETY: the page holds a string, so it can be read, and only `restart` writes the magic.
    unsafe {
        let handover = &*(pages.find(|&page| *(page as *const u64) == MAGIC)? as *const Handover);
        for &[slot, text] in handover.swaps.iter().take_while(|[slot, _]| *slot != 0) {
            (*(slot as *const Slot)).0.set(text);
        }
        Some(handover.pass)
    }
}

/// A loader that can be restarted. All that can fail is done in finding it.
#[derive(Clone, Copy)]
pub struct Loader {
    process: Process,
    base: usize,
    segments: Segments<'static>,
    pub dynamic: Dynamic,
    start: usize,
    start_user: usize,
    /// The size and address of pages for the [`Handover`] and the strings after it.
    room: (usize, usize),
}

impl Loader {
    pub fn find(process: Process) -> Result<Loader, Reason> {
        const UNKNOWN: Reason = "its loader is not one that Vesper knows";
        if process.was_started_by_loader() {
            return Err("it was started by running the loader, ld.so");
        }
        let base = process.auxiliary(AT_BASE);
        // SAFETY: the loader's first segment starts with its headers, and code follows its entry point.
        let (segments, code) = unsafe {
            let header = &*(base as *const Header);
            let segments = Segments::at(base + header.segments_offset, header.segment_count.into());
            (segments, core::slice::from_raw_parts((base + header.entry) as *const u8, 12))
        };
        let code = code.strip_prefix(ENDBR64).unwrap_or(code).strip_prefix(ENTRY_CODE);
        let (distance, rest) = code.and_then(<[u8]>::split_first_chunk).ok_or(UNKNOWN)?;
        let start_user = rest.as_ptr() as usize;
        let start = start_user.wrapping_add_signed(i32::from_le_bytes(*distance) as isize);
        // SAFETY: the header says where it is.
        let dynamic = unsafe { Dynamic::at(base + segments.find(PT_DYNAMIC).ok_or(UNKNOWN)?.address, base) };
        if !can_discard_changes() {
            return Err("this system cannot undo changes to a mapped file");
        }
        let strings = process.slots(AUDIT_VARIABLE).chain(process.slots(TUNABLES_VARIABLE));
        let room = Pages::new(PAGE / 4 + strings.map(|slot| 2 * slot.text().len() + 2).sum::<usize>());
        let room = room.map(|room| (room.size, room.leak())).ok_or(NO_MEMORY)?;
        Ok(Loader { process, base, segments, dynamic, start, start_user, room })
    }

    pub fn restart(self, pass: Pass) -> ! {
        let handover = self.room.1 as *mut Handover;
        let swaps = self.show_environment(pass);
        self.unregister_rseq();
        let (program, bias) = self.process.program();
        // SAFETY: the room is ours. Only the loader has run, and we do not return to it.
        unsafe {
            handover.write(Handover { magic: MAGIC, pass, swaps });
            discard_changes(program, bias);
            discard_changes(self.segments, self.base);
            let swaps = (&raw const (*handover).swaps).cast();
            vesper_restart(self.process.first_stack_pointer(), self.start, self.start_user, swaps)
        }
    }

    fn show_environment(self, pass: Pass) -> [[usize; 2]; 3] {
        let (process, (size, room)) = (self.process, self.room);
        let mut next = room + size_of::<Handover>();
        let mut write = |parts: &mut dyn Iterator<Item = &[u8]>| {
            let start = next;
            // SAFETY: the room is ours and zeroed, and its last byte is left so.
            let rest = unsafe { core::slice::from_raw_parts_mut(start as *mut u8, room + size - 1 - start) };
            next = (start + fill(rest, parts) + 1).min(room + size - 1);
            start
        };
        let swap = |slot: &Slot, shown: usize| [&raw const *slot as usize, slot.0.replace(shown)];

        let mut wants_ours = matches!(pass, Pass::Audited(_));
        let kept =
            process.auditors().filter(|entry| !is_our_auditor(entry) || core::mem::take(&mut wants_ours));
        let mut kept = kept.flat_map(|entry| [entry, b":"]).peekable();
        // Older loaders prepare for auditing even when the list is empty.
        let name: &[u8] = if kept.peek().is_some() { b"LD_AUDIT=" } else { b"VESPER=" };
        let shown = write(&mut [name].into_iter().chain(kept));
        let Some(auditors) = process.slots(AUDIT_VARIABLE).next().map(|slot| swap(slot, shown)) else {
            return [[0; 2]; 3];
        };

        // glibc 2.36 moves these strings into the loader's own data, which is about to be discarded.
        for slot in process.slots(TUNABLES_VARIABLE) {
            slot.0.set(write(&mut [slot.text()].into_iter()));
        }
        let mut tunables = [0; 2];
        if let Pass::Audited(grant) = pass {
            // The environment cannot grow, so where the user has no tunables, one of our slots is borrowed.
            let users = process.slots(TUNABLES_VARIABLE).next_back();
            let text = users.and_then(|slot| slot.value_of(TUNABLES_VARIABLE)).unwrap_or_default();
            let slot = users.or(process.slots(MONITOR_VARIABLE.to_bytes()).next());
            if let Some((slot, ours)) = slot.zip(grant.tunable(text)) {
                let separator: &[u8] = if text.is_empty() { b"" } else { b":" };
                tunables = swap(
                    slot,
                    write(&mut [TUNABLES_VARIABLE, b"=", text, separator, ours.bytes()].into_iter()),
                );
            }
        }
        [auditors, tunables, [0; 2]]
    }

    /// A thread can have one area only, and the next pass brings its own.
    fn unregister_rseq(self) -> Option<()> {
        let (offset, size) = (self.dynamic.find(b"__rseq_offset")?, self.dynamic.find(b"__rseq_size")?);
        // SAFETY: these are the symbols' types, and the first word of a thread's block is its address.
        unsafe {
            let thread: usize;
            core::arch::asm!("mov {}, fs:0", out(reg) thread, options(nostack, readonly, preserves_flags));
            let area = thread.wrapping_add_signed(*(offset as *const isize));
            let size = (*(size as *const u32)).max(RSEQ_LEAST_SIZE) as usize;
            system::call(RSEQ, [area, size, RSEQ_FLAG_UNREGISTER, RSEQ_SIGNATURE]).ok().map(drop)
        }
    }
}

/// Puts writable segments back as the file has them, with no need to find or read that file.
///
/// # Safety
/// They are mapped at `bias`, and nothing uses them any more.
unsafe fn discard_changes(segments: Segments, bias: usize) {
    for load in segments.loads().filter(|load| load.flags & PF_W != 0) {
        let pages = load.pages(bias);
        let protection = PROT_READ | PROT_WRITE | if load.flags & PF_X == 0 { 0 } else { PROT_EXEC };
        // SAFETY: the caller's promise.
        unsafe {
            let _ = system::call(MPROTECT, [pages.start, pages.len(), protection]);
            let _ = system::call(MADVISE, [pages.start, pages.len(), MADV_DONTNEED]);
            load.clear_tail(bias);
        }
    }
}

/// An emulator may take `madvise` as mere advice, so it is tried on a page of our own file.
fn can_discard_changes() -> bool {
    #[repr(align(4096))]
    struct Page(AtomicU8);
    static TRIAL: Page = Page(AtomicU8::new(1));
    TRIAL.0.store(2, Ordering::SeqCst);
    // SAFETY: the page holds nothing else.
    let _ = unsafe { system::call(MADVISE, [&raw const TRIAL as usize, PAGE, MADV_DONTNEED]) };
    TRIAL.0.load(Ordering::SeqCst) == 1
}
