//! The first thread's DTV: its table of where each module's thread-local storage is.
//!
//! With any auditor the loader makes it too early, with 14 spare entries, and replaces it during start-up if
//! the libraries need more. Older loaders forget that `malloc` did not make the new one either, and hand it
//! to `realloc` once plugins have filled it. So their note of which table is not `malloc`'s is corrected.

use crate::symbols::Dynamic;

pub struct FirstDtv(usize);

impl FirstDtv {
    pub fn now() -> FirstDtv {
        let address;
        // SAFETY: it is the second word of a thread's block, which the loader sets up before any auditor.
        unsafe {
            core::arch::asm!("mov {}, fs:8", out(reg) address, options(nostack, readonly, preserves_flags));
        }
        FirstDtv(address)
    }

    /// For the end of start-up. The note is private, so it is sought as the word that holds the old address.
    pub fn note_replacement(self, loader: Dynamic) -> Option<()> {
        let new = Some(FirstDtv::now().0).filter(|&new| new != self.0)?;
        let words = loader.extent_of(b"_rtld_global")?.step_by(size_of::<usize>());
        // SAFETY: they are the loader's writable data, and there is no other thread yet.
        unsafe { words.map(|word| word as *mut usize).find(|&word| *word == self.0)?.write(new) };
        Some(())
    }
}
