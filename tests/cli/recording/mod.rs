mod accuracy;
mod attach;
mod builds;
mod command;
mod crowds;
mod denied;
mod dotnet;
mod events;
mod families;
mod harmless;
mod kernels;
mod modules;
mod scripts;
mod signals;
mod stacks;
mod switches;
mod traced;

use crate::support::{Report, Scratch, running};

const SAMPLERS: [&str; 2] = ["perf", "timer"];

/// A folder with `tests/programs/recording/NAME.c` built as `NAME`.
fn built(name: &str, flags: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    build(&scratch, name, name, flags);
    scratch
}

fn build(scratch: &Scratch, name: &str, output: &str, flags: &[&str]) {
    scratch.compile("cc", &format!("recording/{name}.c"), output, flags);
}

/// A shared library whose `run` spins in a function called `function`.
fn build_plugin(scratch: &Scratch, output: &str, function: &str) {
    build(scratch, "plugin", output, &["-shared", "-fPIC", &format!("-DNAME={function}")]);
}

/// How the samples in or under `function` divide: those whose callers include `callers` in that order, those
/// under `[truncated]`, and any others, which are wrong.
#[derive(Debug, Default)]
struct Verdict {
    whole: u64,
    cut: u64,
    wrong: Vec<String>,
}

impl Verdict {
    fn of(tree: &Report, function: &str, callers: &[&str]) -> Verdict {
        let mut verdict = Verdict::default();
        for (stack, samples) in tree.stacks() {
            let Some(depth) = stack.iter().position(|name| *name == function) else { continue };
            let mut above = stack[..depth].iter();
            if stack[1] == "[truncated]" {
                verdict.cut += samples;
            } else if callers.iter().all(|caller| above.any(|name| name == caller)) {
                verdict.whole += samples;
            } else {
                verdict.wrong.push(stack.join(" > "));
            }
        }
        verdict
    }

    #[track_caller]
    fn assert_whole(&self, case: &str) {
        assert!(
            self.whole >= 50 && self.cut * 100 <= self.whole && self.wrong.is_empty(),
            "{case}: {self:?}"
        );
    }

    /// The samples from before Vesper first gets a core stay cut, and on a busy machine those can be many.
    #[track_caller]
    fn assert_mostly_whole(&self, case: &str) {
        assert!(self.whole >= 2 * self.cut.max(25) && self.wrong.is_empty(), "{case}: {self:?}");
    }

    #[track_caller]
    fn assert_cut(&self, case: &str) {
        assert!(self.whole == 0 && self.cut >= 50 && self.wrong.is_empty(), "{case}: {self:?}");
    }
}

/// The output as one line, so that a test does not depend on where it wraps.
fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(text: &str, phrase: &str) {
    assert!(unwrapped(text).contains(phrase), "no \"{phrase}\" in:\n{text}");
}
