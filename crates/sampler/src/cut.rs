use std::collections::BTreeMap;

use vesper_profile::CutStacks;
use vesper_unwind::Cut;

/// Why a thread's stack was not read past the kernel's copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reach {
    /// Vesper had not yet begun to stop the thread.
    #[default]
    NotYet,
    SignalBlocked,
    LeakSanitizer,
    Debugger,
    Denied,
    /// The memory was read directly, and was not there.
    Gone,
}

/// A phrase that can follow "because". `module` names the module of a cut that has one.
pub fn reason(cut: Cut, reach: Reach, module: impl FnOnce(u32) -> String) -> String {
    let past_copy = |why: &str| format!("they went on past the kernel's copy, {why}");
    match (cut, reach) {
        (Cut::OutOfReach, Reach::NotYet) => past_copy("before Vesper began to read that thread directly"),
        (Cut::OutOfReach, Reach::SignalBlocked) => {
            past_copy("and the thread blocks SIGURG, so it cannot be stopped safely")
        }
        (Cut::OutOfReach, Reach::LeakSanitizer) => {
            past_copy("and LeakSanitizer fails in a program that is traced")
        }
        (Cut::OutOfReach, Reach::Debugger) => past_copy("and a debugger holds the thread"),
        (Cut::OutOfReach, Reach::Denied) => past_copy("and ptrace is denied (see `vesper doctor`)"),
        (Cut::OutOfReach, Reach::Gone) => "the stack could not be read".to_owned(),
        (Cut::Unmapped, _) => "they led outside any known code".to_owned(),
        (Cut::NoUnwindInfo { module: key }, _) => format!("{} has no unwind information there", module(key)),
        (Cut::UnknownRegister, _) => {
            "a frame needs a register that could not be read without stopping the thread".to_owned()
        }
        (Cut::Inconsistent, _) => "the unwind information did not fit the stack".to_owned(),
        (Cut::NullReturnAddress, _) => "they end in a null return address, as a coroutine's may".to_owned(),
        (Cut::TooDeep, _) => "they were over a million frames deep".to_owned(),
    }
}

/// One for each reason, the commonest first.
pub fn summed(samples_by_reason: impl Iterator<Item = (String, u64)>) -> Vec<CutStacks> {
    let mut sums = BTreeMap::<String, u64>::new();
    samples_by_reason.for_each(|(reason, samples)| *sums.entry(reason).or_default() += samples);
    let mut cuts: Vec<_> = sums.into_iter().map(|(reason, samples)| CutStacks { reason, samples }).collect();
    cuts.sort_by_key(|cut| std::cmp::Reverse(cut.samples));
    cuts
}
