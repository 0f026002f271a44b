//! An instrumented module announces itself, and gets its probes.

use core::ops::ControlFlow;

use vesper_protocol::area::{Word, ticks};
use vesper_protocol::message::Kind;
use vesper_protocol::probes::{INTERFACE_VERSION, ModuleHeader, Slots};

use crate::loaded::{self, List};
use crate::session::{self, Session};
use crate::x86_64::{self, PROCESS};
use crate::{area, backtrace, callers, doorbell, got, locking, objects, stretches, switches, unwind};

const MOST_MODULES: usize = 1024;

/// The first key and the count of each module that has had probes.
static KEYS: [Word; MOST_MODULES] = [const { Word::new(0) }; MOST_MODULES];

/// Gives probes to every instrumented module that is loaded, since this one's initialisers may call them.
///
/// # Safety
/// `header` is that of a loaded module, and this is called from its initialiser. The loader runs those one
/// at a time.
pub unsafe fn attach(header: *const ModuleHeader) {
    // SAFETY: every version of the header begins with its number.
    if unsafe { *header.cast::<u32>() } != INTERFACE_VERSION {
        return;
    }
    switches::unmeasured(|| {
        let [a, b, c, d] = backtrace::hooks();
        got::redirect(&[a, b, c, d, locking::hook()]);
        unwind::prepare();
        if next_without_probes(&mut 0).is_some() && announce().is_some() {
            let mut passed = 0;
            while let Some(module) = next_without_probes(&mut passed) {
                give_probes(module);
            }
        }
    });
    // Taking a place needs some stack, which is surer here than in a probe.
    switches::recording(ticks(), None);
}

/// Tells the monitor what is loaded, before any of it can record.
pub fn announce() -> Option<()> {
    let list = List::now()?;
    session::exclusively(|| {
        let had_probes = loaded::exist();
        list.keep();
        match (Session::joined(), area::current()) {
            (Some(_), Some(area)) if session::ask((Kind::Modules, 0), loaded::objects()?).is_none() => {
                area.header.modules_missed.increment();
                return None;
            }
            (Some(session), None) if !had_probes && area::join(false).is_some() => {
                stretches::note_join(session.board, session.pid, false, ticks());
                session.board.epoch.increment();
            }
            _ => {}
        }
        Some(())
    })
}

/// Whether any native module has had probes.
pub fn any_has_probes() -> bool {
    KEYS[0].get() != 0
}

fn give_probes(module: &ModuleHeader) {
    if !claim_keys(module) {
        return;
    }
    callers::add_copied_code(place_in(module, module.code_start)..place_in(module, module.code_end));
    let gate = place_in(module, module.gate);
    // SAFETY: both are in a writable segment, and a probe copes with a call whose other probe never ran.
    unsafe {
        slots_of(module).write_volatile(x86_64::slots(PROCESS.has_quick_probes()));
        if !doorbell::show_at(gate) && area::current().is_some() {
            (gate as *mut u64).write_volatile(1);
        }
    }
}

/// False if some are another module's. The same build may be loaded again, or twice.
fn claim_keys(module: &ModuleHeader) -> bool {
    let keys = |packed: u64| packed >> 32..(packed >> 32) + (packed & 0xffff_ffff);
    let own = u64::from(module.first_key) << 32 | u64::from(module.key_count);
    let overlaps = |other: u64| keys(other).start < keys(own).end && keys(own).start < keys(other).end;
    let place = KEYS.iter().find(|place| place.get() == 0 || overlaps(place.get()));
    place.is_none_or(|place| place.exchange(0, own) || place.get() == own)
}

fn place_in(module: &ModuleHeader, address: u64) -> u64 {
    (module as *const ModuleHeader as u64).wrapping_sub(module.address).wrapping_add(address)
}

fn slots_of(module: &ModuleHeader) -> *mut Slots {
    place_in(module, module.slots) as *mut Slots
}

/// `passed` counts the objects that have been looked at. None is unloaded while an initialiser runs.
fn next_without_probes(passed: &mut usize) -> Option<&'static ModuleHeader> {
    let (mut found, mut seen) = (core::ptr::null::<ModuleHeader>(), 0);
    objects::visit(&mut |object| {
        seen += 1;
        // SAFETY: a module's slots are mapped with it.
        match object.header().filter(|&module| seen > *passed && unsafe { (*slots_of(module)).enter } == 0) {
            Some(module) => {
                found = module as *const ModuleHeader;
                ControlFlow::Break(())
            }
            None => ControlFlow::Continue(()),
        }
    });
    *passed = seen;
    // SAFETY: see above.
    unsafe { found.as_ref() }
}
