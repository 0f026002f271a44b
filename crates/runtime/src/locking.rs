//! `mlockall` would take in the area, which is mostly untouched: it would fill it, or fail for its size. So
//! the wrapper locks the other mappings one by one.

use core::ffi::c_int;
use core::ops::Range;

use vesper_bare::system::{self, Errno};
use vesper_protocol::area::Word;

use crate::got::Hook;
use crate::{area, hooked, kernel, session};

const MLOCK: usize = 149;
const MUNLOCKALL: usize = 152;
const MLOCK2: usize = 325;
const MLOCK_ONFAULT: usize = 1;
const MCL_CURRENT: c_int = 1;
const MCL_FUTURE: c_int = 2;
const MCL_ONFAULT: c_int = 4;
/// The vsyscall page is listed, but is no mapping.
const KERNEL_HALF: u64 = 1 << 63;

static MLOCKALL: Word = Word::new(0);

pub fn hook() -> Hook {
    Hook::new(c"mlockall", mlockall as _, &MLOCKALL)
}

unsafe extern "C" fn mlockall(flags: c_int) -> c_int {
    // SAFETY: it is the C library's function of the same type.
    lock_all(flags, unsafe { core::mem::transmute::<u64, extern "C" fn(c_int) -> c_int>(MLOCKALL.get()) })
}

pub fn lock_all(flags: c_int, real: extern "C" fn(c_int) -> c_int) -> c_int {
    let is_plain = flags & MCL_CURRENT != 0 && flags & !(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0;
    if !is_plain || !session::has_ever_joined() {
        return real(flags);
    }
    // SAFETY: no memory is passed. Like the real call, this replaces what was locked before.
    let _ = unsafe { system::call(MUNLOCKALL, []) };
    if for_each_mapping(|mapping| lock(mapping, flags & MCL_ONFAULT == 0)).is_err() {
        // SAFETY: the same. The real call then fails in its own way.
        let _ = unsafe { system::call(MUNLOCKALL, []) };
        return real(flags);
    }
    if flags & MCL_FUTURE != 0 { real(flags & !MCL_CURRENT) } else { 0 }
}

fn lock(mapping: Range<u64>, at_once: bool) -> Result<(), Errno> {
    let is_shared = |start| area::is_area(start) || session::is_board(start) || hooked::is_tallies(start);
    if is_shared(mapping.start) || mapping.start >= KERNEL_HALF {
        return Ok(());
    }
    let (start, size) = (mapping.start as usize, (mapping.end - mapping.start) as usize);
    // SAFETY: locking changes no content.
    unsafe {
        system::call(MLOCK2, [start, size, MLOCK_ONFAULT])?;
        // This one fails on a guard page, which the real call passes over.
        let _ = at_once.then(|| system::call(MLOCK, [start, size]));
    }
    Ok(())
}

/// Each line of the file begins `START-END `, in hexadecimal.
fn for_each_mapping(each: impl Fn(Range<u64>) -> Result<(), Errno>) -> Result<(), Errno> {
    let (mut bounds, mut field) = ([0u64; 2], 0);
    kernel::read_file(c"/proc/self/maps", |byte| {
        match (byte, bounds.get_mut(field), char::from(byte).to_digit(16)) {
            (b'\n', ..) => {
                each(bounds[0]..bounds[1])?;
                (bounds, field) = ([0; 2], 0);
            }
            (_, Some(bound), Some(digit)) => *bound = *bound << 4 | u64::from(digit),
            _ => field += 1,
        }
        Ok(())
    })
}
