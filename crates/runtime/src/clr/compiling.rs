//! Seeing to it that every call of a chosen method runs code with hooks.

use vesper_protocol::area::Word;

use super::assemblies::{Hooks, Method};
use super::callbacks::EVENTS;
use super::info::{FunctionId, Info};
use super::{code, locals};
use crate::kernel;

const ENTER_LEAVE: u32 = 0x1000;

static LOCK: Word = Word::new(0);
static THREADS_WANTING_HOOKS: Word = Word::new(0);

fn hooked(function: FunctionId) -> Option<Method> {
    Method::of(function).filter(|method| method.settle() != Hooks::None)
}

/// An assembly's precompiled methods may have inlined one that gets hooks.
pub fn may_run_precompiled(function: FunctionId) -> bool {
    Method::of(function).is_none_or(|method| method.settle() == Hooks::None && !method.assembly.is_probed())
}

/// An inlined call runs no hooks.
pub fn may_inline(caller: FunctionId, callee: FunctionId) -> bool {
    match Method::of(callee).map(Method::hooks) {
        Some(Hooks::Own) => false,
        Some(Hooks::Import) => Method::of(caller).is_none_or(|caller| caller.hooks() != Hooks::Own),
        Some(Hooks::None) | None => true,
    }
}

pub fn begin(function: FunctionId) {
    if hooked(function).is_some() {
        want_hooks(true);
    }
}

/// The JIT asks this once it has read its flags.
pub extern "C" fn key_for_hooks(function: FunctionId, _: usize, has_hooks: &mut i32) -> u64 {
    want_hooks(false);
    let key = hooked(function).map(Method::key);
    *has_hooks = key.is_some().into();
    key.unwrap_or(function.0)
}

pub fn end(function: FunctionId) {
    want_hooks(false);
    if let Some((info, method)) = Info::get().zip(Method::of(function).filter(|it| it.hooks() == Hooks::Own))
    {
        info.bodies(function, |body| code::add(body, method.key()));
    }
}

/// .NET throws away the precompiled code of any assembly that it loads while hooks are asked for, which would double
/// a program's start-up. So they are asked for only in the moment when the JIT looks.
fn want_hooks(wants: bool) {
    if locals().wants_hooks.get() == u64::from(wants) {
        return;
    }
    locals().wants_hooks.set(wants.into());
    while !LOCK.exchange(0, 1) {
        kernel::yield_core();
    }
    THREADS_WANTING_HOOKS.update(|count| if wants { count + 1 } else { count - 1 });
    let hooks = if THREADS_WANTING_HOOKS.get() > 0 { ENTER_LEAVE } else { 0 };
    Info::get().and_then(|info| info.set_events(EVENTS | hooks));
    LOCK.set(0);
}
