//! Where this process looks for a monitor. It is read once, since a program may change its environment.

use core::ffi::{CStr, c_char};

use vesper_bare::Monitor;
use vesper_protocol::message::{DEFAULT_SESSION, LONGEST_SESSION_NAME, MONITOR_VARIABLE, SESSION_VARIABLE};

#[derive(Clone, Copy)]
pub enum Wanted {
    /// The one that launched it or an ancestor.
    Launcher(Monitor),
    /// A session's name, padded with zeros.
    Session([u8; LONGEST_SESSION_NAME]),
}

unsafe extern "C" {
    static environ: *const *const c_char;
}

impl Wanted {
    /// # Safety
    /// No other thread changes the environment meanwhile.
    pub unsafe fn read() -> Option<Wanted> {
        // SAFETY: the caller's.
        let [monitor, session] = [MONITOR_VARIABLE, SESSION_VARIABLE].map(|name| unsafe { variable(name) });
        if let Some(monitor) = monitor {
            return Monitor::parse(monitor).map(Wanted::Launcher);
        }
        let (name, mut padded) = (session.unwrap_or(DEFAULT_SESSION.as_bytes()), [0; LONGEST_SESSION_NAME]);
        padded.get_mut(..name.len())?.copy_from_slice(name);
        Some(Wanted::Session(padded))
    }

    /// Empty for a launcher.
    pub fn name(&self) -> &[u8] {
        match self {
            Wanted::Launcher(_) => &[],
            Wanted::Session(name) => name.split(|&byte| byte == 0).next().unwrap_or_default(),
        }
    }

    pub fn monitor(&self, owner: u32) -> Monitor {
        match self {
            Wanted::Launcher(monitor) => *monitor,
            Wanted::Session(_) => Monitor::of_session(owner, self.name()),
        }
    }
}

/// Not by `getenv`, which a program may define for itself and not be ready to run. An empty one is unset.
///
/// # Safety
/// No other thread changes the environment meanwhile.
pub unsafe fn variable(name: &CStr) -> Option<&'static [u8]> {
    // SAFETY: `environ` is null, or a list of strings that ends with null.
    unsafe {
        let list = Some(environ).filter(|list| !list.is_null())?;
        let entries = (0..).map(|index| *list.add(index)).take_while(|entry| !entry.is_null());
        let mut entries = entries.map(|entry| CStr::from_ptr(entry).to_bytes());
        let value = entries.find_map(|entry| entry.strip_prefix(name.to_bytes())?.strip_prefix(b"="));
        value.filter(|value| !value.is_empty())
    }
}
