//! The notifications that .NET is asked for, by their slots in `ICorProfilerCallback`.

use vesper_protocol::area::{COLLECTOR_KEY, COMPILER_KEY, Word};

use super::com::{FAILED, Method, OK, Outcome};
use super::info::{FunctionId, Info, ModuleId};
use super::{assemblies, choosing, code, compiling, events, stack};
use crate::{module, x86_64};

pub const MODULE_LOADS: u32 = 0x4;
pub const JIT_COMPILATION: u32 = 0x20;
pub const EXCEPTIONS: u32 = 0x40;
const SUSPENDS: u32 = 0x1_0000;
const CACHE_SEARCHES: u32 = 0x2_0000;
pub const EVENTS: u32 = MODULE_LOADS | JIT_COMPILATION | EXCEPTIONS | SUSPENDS | CACHE_SEARCHES;

static IS_COLLECTING: Word = Word::new(0);

/// Makes `CALLBACKS` of `initialize`, of these, which succeed, and of those that follow a `;`.
macro_rules! table {
    ($($slot:literal => fn $name:ident($($parameter:ident: $kind:ty),*) $body:block)* $(; $other:literal => $function:ident)*) => {
        pub const CALLBACKS: &[Method] = &[(3, initialize as _), $(($slot, $name as _),)* $(($other, $function as _),)*];
        $(extern "C" fn $name(_this: usize, $($parameter: $kind),*) -> Outcome {
            $body;
            OK
        })*
    };
}
pub(super) use table;

extern "C" fn initialize(_this: usize, unknown: u64) -> Outcome {
    let start = || {
        code::prepare()?;
        stack::prepare()?;
        // SAFETY: this is `Initialize`.
        let info = unsafe { Info::keep(unknown) }?;
        info.set_events(EVENTS)?;
        info.set_hooks(compiling::key_for_hooks, x86_64::hooks())?;
        module::announce();
        Some(OK)
    };
    start().unwrap_or(FAILED)
}

table! {
    14 => fn module_load_finished(module: ModuleId, outcome: Outcome) {
        if outcome >= 0 {
            choosing::loaded(module);
        }
    }
    15 => fn module_unload_started(module: ModuleId) { assemblies::unload(module) }

    23 => fn compilation_started(function: FunctionId) {
        events::pause(COMPILER_KEY);
        compiling::begin(function)
    }
    24 => fn compilation_finished(function: FunctionId) {
        compiling::end(function);
        events::go_on(COMPILER_KEY)
    }
    25 => fn cached_function_search_started(function: FunctionId, answer: &mut i32) {
        *answer = compiling::may_run_precompiled(function).into()
    }
    28 => fn inlining(caller: FunctionId, callee: FunctionId, answer: &mut i32) {
        *answer = compiling::may_inline(caller, callee).into()
    }
    92 => fn dynamic_compilation_started() { events::pause(COMPILER_KEY) }
    93 => fn dynamic_compilation_finished() { events::go_on(COMPILER_KEY) }

    42 => fn runtime_suspend_started(reason: u32) {
        const FOR_COLLECTION: [u32; 2] = [1, 7];
        IS_COLLECTING.set(FOR_COLLECTION.contains(&reason).into());
        if IS_COLLECTING.get() != 0 {
            events::pause(COLLECTOR_KEY);
        }
    }
    44 => fn runtime_suspend_aborted() { events::go_on(COLLECTOR_KEY) }
    46 => fn runtime_resume_finished() { events::go_on(COLLECTOR_KEY) }
    47 => fn runtime_thread_suspended() {
        // A thread outside any call has no time in the profile, so it has none to lose.
        if IS_COLLECTING.get() != 0 && stack::open_calls().next().is_some() {
            events::pause(COLLECTOR_KEY);
        }
    }
    48 => fn runtime_thread_resumed() { events::go_on(COLLECTOR_KEY) }

    54 => fn exception_thrown() { events::stop_unwinding() }
    57 => fn exception_search_filter_enter() { events::enter_filter() }
    58 => fn exception_search_filter_leave() { events::leave_filter() }
    62 => fn exception_unwind_function_enter(function: FunctionId) { events::unwind_to(function) }
    63 => fn exception_unwind_function_leave() { events::unwound() }
    66 => fn exception_catcher_enter(function: FunctionId) {
        events::unwind_to(function);
        events::stop_unwinding()
    }
}
