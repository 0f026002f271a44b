//! Making the process's doorbell, and putting it where the probe sites look.

use vesper_bare::system::{self, PAGE};
use vesper_protocol::area::{Word, ticks};
use vesper_protocol::doorbell::{DOORBELL_MAGIC, DOORBELL_SIZE, write_text};

use crate::x86_64::DOORBELL;
use crate::{kernel, seccomp};

const SHMGET: usize = 29;
const SHMAT: usize = 30;
const SHMCTL: usize = 31;
const IPC_PRIVATE: usize = 0;
const IPC_RMID: usize = 0;
const OWNER_ONLY: usize = 0o600;
const SHM_REMAP: usize = 0o40000;

const NO_SEGMENT: u64 = u64::MAX;

static ID: Word = Word::new(NO_SEGMENT);

/// Where System V memory is denied, the doorbell stays a private page that no monitor can ring.
pub fn make(wanted: &[u8]) {
    // SAFETY: the doorbell has a page to itself, and holds nothing yet.
    unsafe {
        if let Ok(id) = system::call(SHMGET, [IPC_PRIVATE, DOORBELL_SIZE, OWNER_ONLY]) {
            if system::call(SHMAT, [id, &raw const DOORBELL as usize, SHM_REMAP]).is_ok() {
                ID.set(id as u64);
            }
            let _ = system::call(SHMCTL, [id, IPC_RMID, 0]);
        }
    }
    write_text(&DOORBELL.wanted, wanted);
    DOORBELL.birth.set(ticks());
    DOORBELL.rings.set(1);
    DOORBELL.filters.set(seccomp::filters());
    DOORBELL.magic.set(DOORBELL_MAGIC);
}

pub fn id() -> u64 {
    ID.get()
}

/// Whether the page now shows the doorbell.
///
/// # Safety
/// It is a module's gate page.
pub unsafe fn show_at(page: u64) -> bool {
    // SAFETY: the caller's. An old size of zero makes a second mapping of shared memory.
    id() != NO_SEGMENT && unsafe { kernel::remap(&raw const DOORBELL as u64, 0, PAGE, Some(page)) }.is_some()
}
