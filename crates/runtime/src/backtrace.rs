//! Return addresses point into the copied code, which no symbol or line covers. So the functions that give
//! a program its backtrace are wrapped, and give the original addresses instead.

use core::ffi::{c_int, c_void};
use core::mem::transmute;
use core::ops::ControlFlow;

use vesper_bare::system;
use vesper_protocol::area::Word;

use crate::got::Hook;
use crate::unwind::origins;
use crate::x86_64::locals;
use crate::{kernel, objects};

type Context = *mut c_void;
type Trace = unsafe extern "C" fn(Context, *mut c_void) -> c_int;

static BACKTRACE: Word = Word::new(0);
static UNWIND_BACKTRACE: Word = Word::new(0);
static GET_IP: Word = Word::new(0);
static GET_IP_INFO: Word = Word::new(0);

pub fn hooks() -> [Hook; 4] {
    [
        Hook::new(c"backtrace", backtrace as _, &BACKTRACE),
        Hook::new(c"_Unwind_Backtrace", unwind_backtrace as _, &UNWIND_BACKTRACE),
        Hook::new(c"_Unwind_GetIP", get_ip as _, &GET_IP),
        Hook::new(c"_Unwind_GetIPInfo", get_ip_info as _, &GET_IP_INFO),
    ]
}

fn original(address: u64) -> u64 {
    let mut original = address;
    objects::visit(&mut |object| {
        let Some(module) = object.header() else { return ControlFlow::Continue(()) };
        let Some((origin, distance)) = origins::find(module, address, true) else {
            return ControlFlow::Continue(());
        };
        // A symboliser may take it for a return address and step back, which must not leave the function.
        original = address - distance - u64::from(origin.copy) - u64::from(origin.original) + distance.min(1);
        ControlFlow::Break(())
    });
    original
}

/// The first address is this wrapper's, so a full buffer lacks one at the end.
unsafe extern "C" fn backtrace(buffer: *mut u64, size: c_int) -> c_int {
    // SAFETY: `real` is the C library's, and each buffer has the size that is given with it.
    unsafe {
        let real = transmute::<u64, unsafe extern "C" fn(*mut u64, c_int) -> c_int>(BACKTRACE.get());
        let (mut found, mut count) = (buffer, real(buffer, size));
        let larger_size = (size.max(0) as usize + 1) * size_of::<u64>();
        if count > 0
            && count == size
            && let Ok(larger) = system::map_private(larger_size)
        {
            found = larger.cast();
            count = real(found, size.saturating_add(1));
        }
        for index in 1..count.max(0) as usize {
            *buffer.add(index - 1) = original(*found.add(index));
        }
        if found != buffer {
            kernel::unmap(found as u64, larger_size);
        }
        (count - 1).max(0)
    }
}

struct Walk {
    trace: Trace,
    argument: *mut c_void,
    is_past_wrapper: bool,
}

unsafe extern "C" fn unwind_backtrace(trace: Trace, argument: *mut c_void) -> c_int {
    unsafe extern "C" fn step(context: Context, walk: *mut c_void) -> c_int {
        // SAFETY: it is the walk below, and its function takes its argument.
        unsafe {
            let walk = &mut *walk.cast::<Walk>();
            if !core::mem::replace(&mut walk.is_past_wrapper, true) {
                return 0;
            }
            let outer = locals().shown_frame.get();
            locals().shown_frame.set(context as u64);
            let verdict = (walk.trace)(context, walk.argument);
            locals().shown_frame.set(outer);
            verdict
        }
    }
    let mut walk = Walk { trace, argument, is_past_wrapper: false };
    // SAFETY: `real` is the unwinder's, and the walk outlives it.
    unsafe {
        let real =
            transmute::<u64, unsafe extern "C" fn(Trace, *mut c_void) -> c_int>(UNWIND_BACKTRACE.get());
        real(step, (&raw mut walk).cast())
    }
}

/// A personality routine asks too, and needs the true address to find its landing pad.
fn as_shown(context: Context, address: u64) -> u64 {
    if context as u64 == locals().shown_frame.get() { original(address) } else { address }
}

unsafe extern "C" fn get_ip(context: Context) -> u64 {
    // SAFETY: it is the unwinder's function of the same type.
    as_shown(context, unsafe {
        transmute::<u64, unsafe extern "C" fn(Context) -> u64>(GET_IP.get())(context)
    })
}

unsafe extern "C" fn get_ip_info(context: Context, is_before: *mut c_int) -> u64 {
    type Real = unsafe extern "C" fn(Context, *mut c_int) -> u64;
    // SAFETY: it is the unwinder's function of the same type.
    as_shown(context, unsafe { transmute::<u64, Real>(GET_IP_INFO.get())(context, is_before) })
}
