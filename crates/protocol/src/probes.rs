//! The probe interface: how an instrumented file calls the runtime, on x86-64.
//!
//! A call's *frame* is the address of its return address: `rsp` at the function's first instruction.
//! A *key* names a probed function or an import. A probe site is
//!
//! ```text
//!       cmp qword [rip+GATE], 0
//!       je over
//!       mov [rsp-16], r11          these two are absent for `leave`
//!       mov r11d, KEY              for `resume`: lea r11, [the frame of the function that holds the site]
//!       call [rip+SLOT]
//! over:
//! ```
//!
//! A probe keeps every register, and gives `r11` back from where the site put it. It changes the
//! arithmetic flags and the stack below `rsp`, so sites stand only where those are dead.
//!
//! The *gate* is the first word of a page that holds nothing else. The runtime fills the slots, and then maps
//! the process's [`Doorbell`](crate::doorbell::Doorbell) over that page, so the gate may open and close at any
//! time. A `control` site tests its slot instead, since it has to run while the gate is closed.

use core::ffi::CStr;

use crate::Plain;

/// Changes whenever the sites, [`Slots`] or [`ModuleHeader`] do.
pub const INTERFACE_VERSION: u32 = 1;

/// The type of the program header that marks an instrumented file. It covers the [`ModuleHeader`].
pub const PT_VESPER: u32 = 0x6556_5350;

/// The path of the runtime, in place of the one that the file was built with.
pub const RUNTIME_VARIABLE: &CStr = c"VESPER_RUNTIME";

/// The runtime's `extern "C" fn(*const ModuleHeader)`, which fills the module's [`Slots`].
/// The module calls it before its own initialisers.
pub const ATTACH_SYMBOL: &CStr = c"vesper_attach_module";

/// The addresses of the probes. All zero in the file.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Slots {
    /// At a function's entry, with its key. The frame is `rsp`.
    pub enter: u64,
    /// Before a `ret` or a tail jump. The frame is `rsp`.
    pub leave: u64,
    /// Before a call to an import, with its key. The frame will be `rsp - 8`.
    pub call: u64,
    /// Before a tail jump to an import, and after `leave`, with its key. The frame is `rsp`.
    pub tail: u64,
    /// After a call that may come back with a frame still open, and at a landing pad. `r11` is zero if the
    /// site cannot tell its function's frame.
    pub resume: u64,
    /// Where the user had a call of the API inserted, with a [`Control`](crate::api::Control) in place of a key.
    pub control: u64,
    /// The same, at an exit by a tail jump. The call is made once the frame, which is `rsp`, has returned.
    pub control_later: u64,
}

/// Addresses are as the file states them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ModuleHeader {
    /// [`INTERFACE_VERSION`]. It comes first in every version.
    pub version: u32,
    /// The module's keys count up from here. No key is below [`LEAST_KEY`].
    pub first_key: u32,
    pub key_count: u32,
    pub origin_count: u32,
    /// Of this header, which gives the load bias.
    pub address: u64,
    pub slots: u64,
    pub gate: u64,
    /// The copies of the functions.
    pub code_start: u64,
    pub code_end: u64,
    /// [`Origin`]s, in the order of `copy`.
    pub origins: u64,
    /// The rewriter's account of the module, which only Vesper reads.
    pub account: u64,
    pub account_size: u64,
}

/// Smaller keys are the runtime's own.
pub const LEAST_KEY: u32 = 16;

/// Leads from the copied code back to the original. There is one for the start of each copied part, for the
/// end of each `enter` site and for each return address; any other address goes by the one before it. Where a
/// part ends in a call, its return address comes before the start of the next part, with the same `copy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Origin {
    /// Bytes after `code_start`.
    pub copy: u32,
    /// Bytes before `code_start`.
    pub original: u32,
    /// The key of the function that the code belongs to, or zero where its call is not open: ahead of the end of
    /// its `enter` site, and in `control` sites behind a `leave` site.
    pub key: u32,
    /// At the return address of a call with a `call` site, the import's key; else zero.
    pub import: u32,
}

// SAFETY: integers, with no gaps.
unsafe impl Plain for ModuleHeader {}
// SAFETY: the same.
unsafe impl Plain for Origin {}
