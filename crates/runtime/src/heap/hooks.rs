//! Every argument of an allocator's function is a word, and none has more than three. So all are passed on alike.

use super::{allocated, blocks, freed, is_hooked, sampling, take};
use crate::hooked::{Caller, Next, locals, told_its_caller};

pub type Arguments = (u64, u64, u64);

#[inline(always)]
fn call(next: &Next, (a, b, c): Arguments) -> u64 {
    // SAFETY: it gets the registers that the hook got.
    (unsafe { next.get::<extern "C" fn(u64, u64, u64) -> u64>() })(a, b, c)
}

/// Where nothing is recorded, the real function is reached by a jump.
#[inline(always)]
pub fn allocate(next: &Next, (a, b, c): Arguments, size: u64) -> u64 {
    extern "C" fn recorded(a: u64, b: u64, c: u64, next: &Next, size: u64, caller: Caller) -> u64 {
        watch(size, caller, || call(next, (a, b, c)), |address| address)
    }
    if sampling::passes(size) || !is_hooked() {
        return call(next, (a, b, c));
    }
    told_its_caller!(recorded(a, b, c, next, size))
}

/// One function of an allocator may call another, whose hook has then seen to it.
#[inline(always)]
fn watch(size: u64, caller: Caller, work: impl FnOnce() -> u64, address_of: impl FnOnce(u64) -> u64) -> u64 {
    let progress = || (locals().turns.get(), locals().allowance.get());
    let before = progress();
    let result = work();
    let address = address_of(result);
    if address != 0 && progress() == before {
        allocated(address, size, caller);
    }
    result
}

/// It counts as a free and an allocation, also where the block stays in place.
#[inline(always)]
pub fn reallocate(next: &Next, (old, b, c): Arguments, size: u64) -> u64 {
    extern "C" fn recorded(old: u64, b: u64, c: u64, next: &Next, size: u64, caller: Caller) -> u64 {
        let block = take(old);
        let work = || {
            let address = call(next, (old, b, c));
            match block {
                Some(block) if address == 0 && size != 0 => {
                    _ = blocks::place(old).map(|place| place.put(block))
                }
                Some(block) => _ = freed(old, block),
                None => {}
            }
            address
        };
        watch(size, caller, work, |address| address)
    }
    if !blocks::may_hold(old) && sampling::passes(size) || !is_hooked() {
        return call(next, (old, b, c));
    }
    told_its_caller!(recorded(old, b, c, next, size))
}

#[inline(always)]
pub fn release(next: &Next, (address, b, c): Arguments) -> u64 {
    #[inline(never)]
    extern "C" fn recorded(address: u64, b: u64, c: u64, next: &Next) -> u64 {
        take(address).and_then(|block| freed(address, block));
        call(next, (address, b, c))
    }
    if blocks::may_hold(address) { recorded(address, b, c, next) } else { call(next, (address, b, c)) }
}

/// `posix_memalign`.
#[inline(always)]
fn allocate_into(next: &Next, (place, b, c): Arguments, size: u64) -> u64 {
    extern "C" fn recorded(place: u64, b: u64, c: u64, next: &Next, size: u64, caller: Caller) -> u64 {
        let address_of = |status: u64| match status as u32 {
            // SAFETY: the function has just written there.
            0 => unsafe { *(place as *const u64) },
            _ => 0,
        };
        watch(size, caller, || call(next, (place, b, c)), address_of)
    }
    if sampling::passes(size) || !is_hooked() {
        return call(next, (place, b, c));
    }
    told_its_caller!(recorded(place, b, c, next, size))
}

macro_rules! hooks {
    ($($hook:ident $next:ident $name:literal |$arguments:ident| $work:ident($($size:expr)?);)*) => {
        $(
            pub static $next: Next = Next::new($name);

            #[unsafe(no_mangle)]
            extern "C" fn $hook(a: u64, b: u64, c: u64) -> u64 {
                let $arguments = (a, b, c);
                $work(&$next, $arguments $(, $size)?)
            }
        )*

        /// Now, since a later look-up could deadlock, or lose the program's `dlerror`.
        pub fn find_all() {
            $($next.find();)*
        }
    };
}

hooks! {
    vesper_hook_malloc MALLOC c"malloc" |it| allocate(it.0);
    vesper_hook_calloc CALLOC c"calloc" |it| allocate(it.0.saturating_mul(it.1));
    vesper_hook_realloc REALLOC c"realloc" |it| reallocate(it.1);
    vesper_hook_free FREE c"free" |it| release();
    vesper_hook_memalign MEMALIGN c"memalign" |it| allocate(it.1);
    vesper_hook_aligned_alloc ALIGNED_ALLOC c"aligned_alloc" |it| allocate(it.1);
    vesper_hook_posix_memalign POSIX_MEMALIGN c"posix_memalign" |it| allocate_into(it.2);
    vesper_hook_valloc VALLOC c"valloc" |it| allocate(it.0);
    vesper_hook_pvalloc PVALLOC c"pvalloc" |it| allocate(it.0);
}
