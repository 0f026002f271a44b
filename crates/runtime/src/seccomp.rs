use vesper_bare::system;

use crate::kernel;

const PRCTL: usize = 157;
const PR_GET_SECCOMP: usize = 21;

/// How many filters the thread has. One, if it has any and the kernel does not tell.
pub fn filters() -> u64 {
    const FIELD: &[u8] = b"\nSeccomp_filters:\t";
    // SAFETY: no memory is passed.
    if unsafe { system::call(PRCTL, [PR_GET_SECCOMP]) } == Ok(0) {
        return 0;
    }
    let (mut matched, mut count) = (0, 0);
    let _ = kernel::read_file(c"/proc/thread-self/status", |byte| {
        match FIELD.get(matched) {
            None if byte.is_ascii_digit() => count = 10 * count + u64::from(byte - b'0'),
            Some(&next) if next == byte => matched += 1,
            _ => matched = usize::from(byte == b'\n'),
        }
        Ok(())
    });
    count.max(1)
}
