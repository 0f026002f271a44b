use core::ffi::{CStr, c_char, c_void};

use vesper_protocol::area::Word;

unsafe extern "C" {
    fn dlsym(handle: *const c_void, name: *const c_char) -> *const c_void;
}

static IS_LOOKING: Word = Word::new(0);

/// The function that the program would have called, but for a hook.
pub struct Next {
    pub name: &'static CStr,
    pub address: Word,
}

impl Next {
    pub const fn new(name: &'static CStr) -> Next {
        Next { name, address: Word::new(0) }
    }

    /// # Safety
    /// `F` is a pointer to a function of its type.
    #[inline(always)]
    pub unsafe fn get<F: Copy>(&self) -> F {
        let address = match self.address.get() {
            0 => self.find(),
            address => address,
        };
        // SAFETY: the caller's.
        unsafe { core::mem::transmute_copy(&address) }
    }

    #[cold]
    #[inline(never)]
    pub fn find(&self) -> u64 {
        const RTLD_NEXT: *const c_void = usize::MAX as _;
        extern "C" fn no_memory() -> usize {
            0
        }
        // Before glibc 2.34, the first `dlsym` calls `calloc`, and can do without.
        if self.name == c"calloc" && IS_LOOKING.get() != 0 {
            return no_memory as *const () as u64;
        }
        IS_LOOKING.set(1);
        // SAFETY: the name is a string. The C library has every function that is hooked.
        self.address.set(unsafe { dlsym(RTLD_NEXT, self.name.as_ptr()) } as u64);
        IS_LOOKING.set(0);
        self.address.get()
    }
}
