//! Going on after a panic, so that one run finds every fault and not only the commonest.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

thread_local!(static INPUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

/// Whether `VESPER_FUZZ_FAULTS` names a folder, which then gets the first input for each line that panics.
static GOES_ON: LazyLock<bool> = LazyLock::new(|| {
    let Some(folder) = std::env::var_os("VESPER_FUZZ_FAULTS").map(PathBuf::from) else { return false };
    let seen = Mutex::new(BTreeSet::new());
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        if seen.lock().unwrap().insert(place.clone()) {
            eprintln!("{panic}\n{}", std::backtrace::Backtrace::capture());
            INPUT.with_borrow(|input| std::fs::write(folder.join(place.replace('/', "-")), input)).unwrap();
        }
    }));
    true
});

/// Runs a fuzzer's body on its input.
pub fn attempt<T>(body: fn(&[u8]) -> T, input: &[u8]) {
    INPUT.set(input.to_vec());
    step(|| drop(body(input)));
}

/// A part of a body, whose panic need not hide those of later parts.
pub fn step(part: impl FnOnce()) {
    if *GOES_ON { drop(panic::catch_unwind(AssertUnwindSafe(part))) } else { part() }
}
