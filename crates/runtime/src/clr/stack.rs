//! A thread's open managed calls. The hooks keep them while it is not recorded too, since nothing in the process
//! could find them afterwards without .NET's locks.

use core::ffi::{c_uint, c_void};

use vesper_bare::system::{self, PAGE};
use vesper_protocol::area::{NO_FRAME, Word};

use super::locals;
use crate::kernel::{self, SignalsHeld};
use crate::thread::{pthread_key_create, pthread_setspecific};

/// As the hooks write it. The frame is that of its node.
#[derive(Clone, Copy)]
#[repr(C)]
struct Call {
    frame: u64,
    key: u64,
}

const CALL: u64 = size_of::<Call>() as u64;

static END_KEY: Word = Word::new(0);

pub fn prepare() -> Option<()> {
    let mut key = 0;
    // SAFETY: the destructor lives for ever.
    (unsafe { pthread_key_create(&mut key, at_end) } == 0).then(|| END_KEY.set(key.into()))
}

/// The key and the frame of each, innermost first.
pub fn open_calls() -> impl Iterator<Item = (u64, u64)> {
    let (top, base) = (locals().top.get(), locals().base.get());
    // SAFETY: the places above the base, up to the top, hold calls.
    let call = move |depth| unsafe { *((top - depth * CALL) as *const Call) };
    (0..(top - base) / CALL).map(call).map(|call| (call.key, call.frame))
}

/// `None` when there is no memory for it.
pub fn push(key: u64, frame: u64) -> Option<()> {
    let locals = locals();
    if locals.top.get() == locals.limit.get() {
        grow()?;
    }
    // SAFETY: the top is below the limit.
    unsafe { ((locals.top.get() + CALL) as *mut Call).write(Call { frame, key }) };
    locals.top.add(CALL);
    Some(())
}

pub fn pop_through(frame: u64) {
    let ended = open_calls().take_while(|&(_, inner)| inner <= frame).count() as u64;
    locals().top.set(locals().top.get() - ended * CALL);
}

fn size() -> usize {
    (locals().limit.get() + CALL - locals().base.get()) as usize
}

#[cold]
fn grow() -> Option<()> {
    let (_held, locals) = (SignalsHeld::new(), locals());
    let old = locals.base.get();
    let new_size = if old == 0 { PAGE } else { 2 * size() };
    // SAFETY: the pages are this thread's own, and the key was made before any hook could run.
    let base = unsafe {
        if old == 0 {
            let base = system::map_private(new_size).ok()?;
            base.cast::<Call>().write(Call { frame: NO_FRAME, key: 0 });
            pthread_setspecific(END_KEY.get() as c_uint, base.cast());
            base as u64
        } else {
            kernel::remap(old, size(), new_size, None)?
        }
    };
    locals.top.set(base + (locals.top.get() - old));
    locals.base.set(base);
    locals.limit.set(base + new_size as u64 - CALL);
    Some(())
}

extern "C" fn at_end(_: *const c_void) {
    let (_held, locals) = (SignalsHeld::new(), locals());
    // SAFETY: they are this thread's own, and it forgets them here.
    unsafe { kernel::unmap(locals.base.get(), size()) };
    [&locals.top, &locals.limit, &locals.base].into_iter().for_each(|word| word.set(0));
}
