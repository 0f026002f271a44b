//! The rewriter's own tests include this file, so it uses nothing else.

use vesper_rewriter::{Choice, Plan, Survey};

pub fn rewriter(bytes: &[u8]) -> bool {
    let Ok(survey) = Survey::of(bytes) else { return false };
    let choices = vec![Choice::Probe; survey.functions().len()];
    let seed = bytes.iter().map(|&byte| u64::from(byte)).sum();
    survey.rewrite(&Plan { insertions: &[], choices: &choices, seed, runtime: None }).is_ok()
}
