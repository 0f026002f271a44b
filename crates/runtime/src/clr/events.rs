//! What opens and closes managed calls: the hooks' slow path, exceptions, and waits for .NET itself.

use vesper_protocol::area::{COLLECTOR_KEY, ticks};
use vesper_protocol::dotnet::IMPORT;

use super::assemblies::{Hooks, Method};
use super::info::FunctionId;
use super::{locals, stack};
use crate::callers::Caller;
use crate::slow::{self, Probe, Site};
use crate::{area, calls, switches, x86_64};

pub fn enter(site: &Site, now: u64, key: u64, frame: u64) {
    stack::pop_through(frame);
    let recording = switches::recording(now, Some(site));
    let has_room = stack::push(key, frame).is_some();
    if let Some(recording) = &recording {
        slow::charged(recording, now, || match has_room {
            true => calls::open(recording, key, frame, Caller::Copied),
            false => _ = recording.header().calls_missed.increment(),
        });
    }
}

/// Ends the call at `frame`, and any that are still open beneath it.
pub fn leave(site: &Site, now: u64, frame: u64) {
    if let Some(recording) = &switches::recording(now, Some(site)) {
        let is_import = stack::open_calls().next().is_some_and(|(key, _)| key & u64::from(IMPORT) != 0);
        slow::charged(recording, now, || calls::close_through(recording, frame, is_import));
    }
    stack::pop_through(frame);
}

/// The thread begins to collect garbage or to compile, or to wait for a collection.
///
/// Compiling outside any call is the runtime's own affair, and holds nobody up. A collection stops them all.
pub fn pause(key: u64) {
    let innermost = stack::open_calls().next().map(|(key, _)| key);
    let is_timed = area::current().is_some_and(|area| area.header.is_timed.get() != 0);
    if is_timed && innermost != Some(key) && (innermost.is_some() || key == COLLECTOR_KEY) {
        here(|site| enter(site, ticks(), key, site.stack));
    }
}

pub fn go_on(key: u64) {
    if let Some((_, frame)) = stack::open_calls().next().filter(|&(innermost, _)| innermost == key) {
        leave_here(frame);
    }
}

/// An exception has come to a frame of this function, which is the innermost of them that is still open. A framework's
/// method may have frames that were passed over, so those are left with their callers'.
pub fn unwind_to(function: FunctionId) {
    let key = Method::of(function).filter(|method| method.hooks() == Hooks::Own).map(Method::key);
    let filtered = locals().filtered_frame.get();
    let calls = stack::open_calls().take_while(|&(_, frame)| filtered == 0 || frame < filtered);
    let open = key.and_then(|key| calls.enumerate().find(|(_, call)| call.0 == key));
    locals().is_unwinding.set(open.is_some().into());
    if let Some((1.., (_, frame))) = open {
        leave_here(frame - 1);
    }
}

/// .NET does not always pair this with the beginning, nor say which frame it means.
pub fn unwound() {
    if let Some((_, frame)) = stack::open_calls().next().filter(|_| locals().is_unwinding.get() != 0) {
        leave_here(frame);
    }
    stop_unwinding();
}

/// An exception that a filter throws ends with the filter, whose frame .NET reports as its method's.
pub fn enter_filter() {
    locals().filtered_frame.set(stack::open_calls().next().map_or(0, |(_, frame)| frame));
}

pub fn leave_filter() {
    locals().filtered_frame.set(0);
    stop_unwinding();
}

pub fn stop_unwinding() {
    locals().is_unwinding.set(0);
}

fn leave_here(frame: u64) {
    here(|site| leave(site, ticks(), frame));
}

/// Gives a callback a site, from which a thread that has just been switched on can find its native calls.
fn here(mut then: impl FnMut(&Site)) {
    type Then<'a> = &'a mut dyn FnMut(&Site);
    extern "C" fn run(then: *mut (), stack: u64, frame_pointer: u64) {
        // SAFETY: it is the closure that was passed below.
        unsafe { (*then.cast::<Then>())(&Site { probe: Probe::ManagedLeave, stack, frame_pointer }) }
    }
    let mut then: Then = &mut then;
    // SAFETY: the closure outlives the call.
    unsafe { x86_64::with_site((&raw mut then).cast(), run) };
}
