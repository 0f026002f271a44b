use crate::{Pid, check};

/// Reads another process's memory, up to the first page that is not mapped. Returns the bytes read.
pub fn read(tid: Pid, address: u64, buffer: &mut [u8]) -> usize {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: the kernel writes only within `buffer`, and checks the remote range itself.
    check(unsafe { libc::process_vm_readv(tid as i32, &local, 1, &remote, 1, 0) }).unwrap_or(0) as usize
}

pub fn read_to_vec(tid: Pid, address: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    let length = read(tid, address, &mut bytes);
    bytes.truncate(length);
    bytes
}

/// This process's vDSO, which every 64-bit process on the machine shares.
pub fn own_vdso() -> Option<Vec<u8>> {
    let maps = crate::proc::maps(std::process::id()).ok()?;
    let range = &maps.iter().find(|mapping| mapping.is_vdso())?.range;
    // SAFETY: the kernel maps the whole vDSO readable, and nothing in this process unmaps it.
    Some(
        unsafe { std::slice::from_raw_parts(range.start as *const u8, (range.end - range.start) as usize) }
            .to_vec(),
    )
}
