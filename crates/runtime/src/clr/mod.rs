//! The profiler that .NET loads. It changes no assembly: the JIT adds calls of two hooks to the chosen methods.
//!
//! | Module | Job |
//! |---|---|
//! | `com`, `info` | The object that .NET calls, and what can be asked of .NET. They know nothing of what is recorded |
//! | `callbacks` | Which notifications are wanted, and where each goes |
//! | `image`, `assemblies`, `choosing` | The loaded assemblies, and which of their methods get hooks |
//! | `compiling`, `code` | Making the JIT put the hooks in, and where the result lies |
//! | `stack`, `events` | A thread's open managed calls, and what opens and closes them |
//! | `memory`, `locks` | The other profilers, which record objects or waits and have no hooks |

mod assemblies;
mod callbacks;
mod choosing;
mod code;
mod com;
mod compiling;
mod events;
mod image;
mod info;
mod locks;
pub mod memory;
mod stack;

use vesper_protocol::area::{Area, Word};

pub use self::code::{GRAIN_BITS, LEAF_BITS, LEAVES, PROBED_CODE};
pub use self::com::class_factory;
pub use self::events::{enter, leave};
pub use self::locks::end_fruitless_wait;
pub use self::stack::open_calls;

/// Each thread's own words.
#[repr(C)]
pub struct Locals {
    /// The innermost of its open calls, the last place that there is for one, and the place before the first.
    pub top: Word,
    pub limit: Word,
    base: Word,
    /// An exception is unwinding the innermost.
    is_unwinding: Word,
    /// While an exception filter runs: the frame of the call that threw.
    filtered_frame: Word,
    /// It is about to compile a method that gets hooks.
    wants_hooks: Word,
}

fn locals() -> &'static Locals {
    &crate::x86_64::locals().managed
}

pub fn is_present() -> bool {
    info::Info::get().is_some()
}

/// Tells a session what was loaded and compiled before it, unless it `is_known` from the parent. Call it exclusively.
pub fn introduce(area: Area, is_known: bool) {
    code::publish(area);
    if !is_known {
        choosing::announce_all(area);
    }
}
