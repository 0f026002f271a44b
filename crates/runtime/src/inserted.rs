//! The calls of the API that the rewriter has inserted.
//!
//! A function that ends by a tail jump is not over until its frame returns, which has no site of its own. So its
//! calls wait, and meanwhile every probe of the thread takes the slow path and looks whether that has happened.

use vesper_protocol::api::{CURRENT, Control};
use vesper_protocol::area::Word;

use crate::api;
use crate::session::Session;
use crate::slow::{Probe, Site};
use crate::x86_64::{DOORBELL, is_return, locals};

/// With more, a call is made at once.
pub const MOST_PENDING: usize = 4;

#[repr(C)]
pub struct Pending {
    /// Zero for a free place. The outermost comes first.
    frame: Word,
    /// The low half of the frame's return address, above the code of the control.
    what: Word,
}

#[inline]
pub fn are_pending() -> bool {
    locals().pending[0].frame.get() != 0
}

pub fn reached(site: &Site, code: u32) {
    let free = locals().pending.iter().find(|place| place.frame.get() == 0);
    match (site.probe, free) {
        (Probe::ControlLater, Some(place)) if Session::get().is_some() => {
            DOORBELL.holds.increment();
            DOORBELL.open();
            place.what.set(return_address(site) << 32 | u64::from(code));
            place.frame.set(site.stack);
            locals().epoch_passed.set(0);
            locals().quick_thread.set(0);
        }
        _ => {
            // A new call in the same place shows that the old one is over.
            run_due(|pending| pending.frame.get() <= site.stack && matches!(site.probe, Probe::Control));
            run(code);
        }
    }
}

#[inline]
pub fn before(site: &Site) {
    if are_pending() && !matches!(site.probe, Probe::Resume) {
        let is_enter = matches!(site.probe, Probe::Enter);
        let is_another = |pending: &Pending| pending.what.get() >> 32 != return_address(site);
        run_due(|it| {
            it.frame.get() < site.stack || it.frame.get() == site.stack && is_enter && is_another(it)
        });
    }
}

#[inline]
pub fn after(site: &Site) {
    if are_pending() {
        // SAFETY: code follows every site.
        let returns = matches!(site.probe, Probe::Leave) && unsafe { is_return(site.end()) };
        run_due(|pending| pending.frame.get() < site.stack + u64::from(returns));
    }
}

/// For the end of a thread.
pub fn run_all() {
    run_due(|_| true);
}

fn return_address(site: &Site) -> u64 {
    // SAFETY: it is the top of the thread's stack.
    unsafe { *(site.stack as *const u32) }.into()
}

/// In the order in which they were reached.
fn run_due(is_due: impl Fn(&Pending) -> bool) {
    let all = &locals().pending;
    let used = all.iter().take_while(|pending| pending.frame.get() != 0).count();
    let due = all.iter().take(used).rev().take_while(|pending| is_due(pending)).count();
    for pending in all.iter().take(used).skip(used - due) {
        // A signal handler may be first.
        let frame = pending.frame.get();
        if frame != 0 && pending.frame.exchange(frame, 0) {
            run(pending.what.get() as u32);
            DOORBELL.holds.update(|holds| holds.saturating_sub(1));
        }
    }
}

fn run(code: u32) {
    match Control::decode(code) {
        Some(Control::Switch(call, level)) => _ = api::switch(call, level as u32, CURRENT),
        Some(Control::Mark(id)) => _ = api::mark(None, id as i32, &[]),
        None => {}
    }
}
