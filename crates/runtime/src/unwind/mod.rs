//! Finds the instrumented calls that are already open when recording starts.
//!
//! It follows `.eh_frame`, with `rsp` and `rbp` as the only registers. It takes no lock, may run in a signal
//! handler, and reads no address that the kernel has not shown to be readable, so wrong tables only cut it short.
//!
//! | Module | Job |
//! |---|---|
//! | `step`, `cache` | What is known of one return address, and keeping that |
//! | `modules`, `origins` | The module that holds an address, and the function that a copy belongs to |
//! | `tables`, `program`, `reader` | An address's FDE, and the row that its instructions give |
//! | `trail` | Whole stacks for hooks, which reuse the thread's last |
//! | `hijack` | A return address that .NET has replaced |
//! | `pages`, `stack` | Reading memory without a fault |

mod cache;
mod hijack;
mod modules;
pub mod origins;
mod pages;
mod program;
mod reader;
mod stack;
mod step;
mod tables;
mod trail;

use vesper_protocol::area::Word;

pub use self::modules::{forget_steps, is_in_module, late_library};
use self::stack::Stack;
use self::step::{Address, Cfa};
pub use self::trail::Trail;

const WORD: u64 = 8;
/// Only a signal's frame may lead down the stack, so these bound the walk.
const MOST_SIGNALS: u32 = 256;

/// Where the kernel's `ucontext` has the interrupted registers.
const SIGNAL_RBP: u64 = 120;
const SIGNAL_RSP: u64 = 160;
const SIGNAL_RIP: u64 = 168;

#[derive(Clone, Copy)]
pub struct Position {
    /// A return address, such as that of a probe's call.
    pub ip: u64,
    /// `rsp` once that call has returned.
    pub sp: u64,
    pub fp: u64,
}

/// Notes what is loaded. Call it from each module's initialiser; the loader runs those one at a time.
pub fn prepare() {
    pages::prepare();
    modules::prepare();
}

pub fn is_readable(address: u64) -> bool {
    pages::Pages::default().hold(address, 1)
}

/// Gives `each` the key and the frame of every open call, innermost first. True if it reached the root of a
/// thread or a fiber.
///
/// `is_resume` says that `at` is in a `resume` site, so that an import which has just returned still counts as
/// open. `readable` is the calling thread's own, and zero when the thread starts.
pub fn open_calls(
    at: Position,
    is_resume: bool,
    readable: &[Word; 2],
    each: &mut dyn FnMut(u64, u64),
) -> bool {
    walk(at, is_resume, &mut Stack::new(readable), each).is_some()
}

fn walk(at: Position, mut is_resume: bool, stack: &mut Stack, each: &mut dyn FnMut(u64, u64)) -> Option<()> {
    let Position { ip, mut sp, mut fp } = at;
    let mut address = Address::returned_to(ip)?;
    let (mut callee_key, mut is_callee_in_c_library, mut signals) = (0, false, 0);
    loop {
        let step = cache::step_at(address);
        // An instrumented function takes the place of the import that it was called as.
        if step.import != 0 && callee_key == 0 && (is_resume || !step.follows_import) {
            each(step.import.into(), sp.wrapping_sub(WORD));
        }
        is_resume = false;
        let cfa = match step.cfa {
            Cfa::Signal if signals < MOST_SIGNALS => {
                let mut saved = |register| stack.word(sp.wrapping_add(register));
                address = Address::interrupted_at(saved(SIGNAL_RIP)?)?;
                (fp, sp) = (saved(SIGNAL_RBP)?, saved(SIGNAL_RSP)?);
                (callee_key, signals) = (0, signals + 1);
                stack.may_change();
                continue;
            }
            Cfa::Root => {
                // Any other root may be a fiber's, whose stack can be freed.
                if is_callee_in_c_library {
                    stack.remember();
                }
                return Some(());
            }
            _ => step.cfa_from(sp, fp, stack)?,
        };
        let frame = cfa.checked_sub(WORD).filter(|&frame| frame >= sp)?;
        let caller = stack.word(frame)?;
        if step.key != 0 {
            each(step.key.into(), frame);
        }
        (fp, _) = step.callers_fp(cfa, fp, stack)?;
        (address, sp) = (Address::returned_to(caller)?, cfa);
        (callee_key, is_callee_in_c_library) = (step.key, step.is_in_c_library);
    }
}
