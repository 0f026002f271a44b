use core::ffi::{CStr, c_char, c_void};

use vesper_protocol::area::Word;

unsafe extern "C" {
    fn dlsym(handle: *const c_void, name: *const c_char) -> *const c_void;
    fn dlerror() -> *const c_char;
    fn dlvsym(handle: *const c_void, name: *const c_char, version: *const c_char) -> *const c_void;
}

const RTLD_NEXT: *const c_void = usize::MAX as _;
/// Of the functions that the C library has twice, for condition variables of two layouts.
const VERSIONS: [&CStr; 2] = [c"GLIBC_2.2.5", c"GLIBC_2.3.2"];

static IS_LOOKING: Word = Word::new(0);

/// The function that the program would have called, but for a hook.
pub struct Next {
    pub name: &'static CStr,
    pub address: Word,
    version: Option<&'static CStr>,
}

impl Next {
    pub const fn new(name: &'static CStr) -> Next {
        Next { name, address: Word::new(0), version: None }
    }

    pub const fn versioned(name: &'static CStr, is_new: bool) -> Next {
        Next { name, address: Word::new(0), version: Some(VERSIONS[is_new as usize]) }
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
        extern "C" fn no_memory() -> usize {
            0
        }
        // Before glibc 2.34, the first `dlsym` calls `calloc`, and can do without.
        if self.name == c"calloc" && IS_LOOKING.get() != 0 {
            return no_memory as *const () as u64;
        }
        IS_LOOKING.set(1);
        // SAFETY: the name is a string. The C library has every function that is hooked.
        let plain = unsafe { dlsym(RTLD_NEXT, self.name.as_ptr()) };
        // SAFETY: so is the version.
        let of = |version: &CStr| unsafe { dlvsym(RTLD_NEXT, self.name.as_ptr(), version.as_ptr()) };
        // `dlvsym` passes over a sanitizer's function, and `dlsym` picks either of the C library's.
        let version = self.version.filter(|_| VERSIONS.map(of).contains(&plain));
        self.address.set(version.map_or(plain, of) as u64);
        IS_LOOKING.set(0);
        self.address.get()
    }
}

/// The definition that the program uses, or zero.
pub fn find_anywhere(name: &CStr) -> u64 {
    // SAFETY: the name is a string. A failure's message is not left for the program to find, and the second call
    // frees it.
    unsafe {
        let address = dlsym(core::ptr::null(), name.as_ptr());
        dlerror();
        dlerror();
        address as u64
    }
}
