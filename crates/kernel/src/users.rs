//! The user database.

use std::ffi::{CStr, CString, c_char};

const BUFFER_LENGTH: usize = 64 << 10;

pub fn current() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Takes a name or a number.
pub fn id_of(user: &str) -> Option<u32> {
    let name = CString::new(user).ok()?;
    // SAFETY: the name is a C string, and `look_up` vouches for the rest.
    let found = look_up(|entry, buffer, result| unsafe {
        libc::getpwnam_r(name.as_ptr(), entry, buffer, BUFFER_LENGTH, result)
    });
    found.map(|(id, _)| id).or_else(|| user.parse().ok())
}

/// The number, for a user with no name.
pub fn name_of(id: u32) -> String {
    // SAFETY: `look_up` vouches for the pointers.
    let found = look_up(|entry, buffer, result| unsafe {
        libc::getpwuid_r(id, entry, buffer, BUFFER_LENGTH, result)
    });
    found.map_or_else(|| id.to_string(), |(_, name)| name)
}

/// `call` gets a valid entry, a buffer of `BUFFER_LENGTH`, and a place for the result.
fn look_up(
    call: impl FnOnce(*mut libc::passwd, *mut c_char, *mut *mut libc::passwd) -> i32,
) -> Option<(u32, String)> {
    let mut buffer = vec![0; BUFFER_LENGTH];
    // SAFETY: the structure holds only integers and pointers.
    let (mut entry, mut result) = (unsafe { std::mem::zeroed() }, std::ptr::null_mut());
    if call(&mut entry, buffer.as_mut_ptr(), &mut result) != 0 || result.is_null() {
        return None;
    }
    // SAFETY: on success the name is a C string in `buffer`.
    Some((entry.pw_uid, unsafe { CStr::from_ptr(entry.pw_name) }.to_string_lossy().into_owned()))
}
