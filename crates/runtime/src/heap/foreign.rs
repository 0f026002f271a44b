//! The C++ library's `new` calls `malloc`, and needs no hook. That of jemalloc, tcmalloc or mimalloc does not.
//!
//! These are hooked in the importers' GOT slots. A library that exported them would be taken for that allocator,
//! and would displace the `new` of a plugin that has its own.

use core::ops::ControlFlow;

use super::hooks::{MALLOC, allocate, reallocate, release};
use crate::got::{self, Hook};
use crate::hooked::{Next, find_anywhere};
use crate::objects;

unsafe extern "C" {
    fn gnu_get_libc_version();
}

macro_rules! entries {
    ($(|$arguments:ident| $work:ident $size:tt: $($name:literal)+;)*) => {
        [$($(entries!(@one $name, $arguments, $work, $size),)+)*]
    };
    (@one $name:literal, $arguments:ident, $work:ident, ($($size:expr)?)) => {{
        static NEXT: Next = Next::new($name);
        extern "C" fn hook(a: u64, b: u64, c: u64) -> u64 {
            let $arguments = (a, b, c);
            $work(&NEXT, $arguments $(, $size)?)
        }
        (&NEXT, hook as *const ())
    }};
}

/// Whether `malloc` is not the C library's. Call it from an initialiser.
pub fn hook() -> bool {
    let mut code = 0..0;
    objects::visit(&mut |object| {
        code = object.segment_at(MALLOC.address.get()).unwrap_or(0..0);
        if code.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    if code.contains(&(gnu_get_libc_version as *const () as u64)) {
        return false;
    }
    let entries = entries! {
        |it| allocate(it.0): c"_Znwm" c"_Znam" c"_ZnwmRKSt9nothrow_t" c"_ZnamRKSt9nothrow_t"
            c"_ZnwmSt11align_val_t" c"_ZnamSt11align_val_t"
            c"_ZnwmSt11align_val_tRKSt9nothrow_t" c"_ZnamSt11align_val_tRKSt9nothrow_t"
            c"mallocx" c"tc_malloc" c"mi_malloc" c"mi_zalloc" c"mi_malloc_aligned" c"mi_zalloc_aligned" c"mi_new";
        |it| allocate(it.0.saturating_mul(it.1)): c"tc_calloc" c"mi_calloc";
        |it| reallocate(it.1): c"rallocx" c"tc_realloc" c"mi_realloc" c"mi_realloc_aligned";
        |it| reallocate(it.1.saturating_mul(it.2)): c"reallocarray";
        |it| release(): c"_ZdlPv" c"_ZdaPv" c"_ZdlPvm" c"_ZdaPvm" c"_ZdlPvRKSt9nothrow_t" c"_ZdaPvRKSt9nothrow_t"
            c"_ZdlPvSt11align_val_t" c"_ZdaPvSt11align_val_t" c"_ZdlPvmSt11align_val_t" c"_ZdaPvmSt11align_val_t"
            c"_ZdlPvSt11align_val_tRKSt9nothrow_t" c"_ZdaPvSt11align_val_tRKSt9nothrow_t"
            c"dallocx" c"sdallocx" c"tc_free" c"mi_free";
    };
    let hooks = entries.map(|(next, hook)| {
        next.address.set(find_anywhere(next.name));
        // No import has an empty name.
        Hook::new(if code.contains(&next.address.get()) { next.name } else { c"" }, hook, &next.address)
    });
    got::redirect_once(&hooks);
    true
}
