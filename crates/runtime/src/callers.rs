//! What a return address tells of the code that made a call.

use core::ops::Range;

use vesper_protocol::area::Word;

use crate::thread::Recording;
use crate::x86_64::caller_in_c_library;

const MOST_MODULES: usize = 1024;

/// The start and the end of each module's copied code. Those of unloaded modules stay, and are never read.
static COPIED_CODE: [[Word; 2]; MOST_MODULES] = [const { [const { Word::new(0) }; 2] }; MOST_MODULES];
static C_LIBRARY: [Word; 2] = [const { Word::new(0) }; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// It has a probe after any call that may come back with a frame open.
    Copied,
    /// It called `main` or a thread's routine, and the thread ends when that returns.
    ThreadStart,
    /// The kernel, delivering a signal.
    Signal,
    /// `makecontext`, which starts a stack.
    FiberStart,
    Other,
}

/// The loader runs one initialiser at a time.
pub fn add_copied_code(code: Range<u64>) {
    let is_free = |place: &&[Word; 2]| place[1].get() == 0 || range(place) == code;
    if let Some(place) = COPIED_CODE.iter().find(is_free) {
        set(place, code);
    }
}

pub fn set_c_library(code: Range<u64>) {
    set(&C_LIBRARY, code);
}

impl Caller {
    /// `stack` is the `rsp` of a site that has a return address there.
    pub fn at(recording: &Recording, stack: u64) -> Caller {
        // SAFETY: it is the top of the thread's stack.
        let address = unsafe { *(stack as *const u64) };
        let thread = recording.thread;
        if address.wrapping_sub(thread.caller_start.get()) < thread.caller_size.get() {
            return Caller::Copied;
        }
        let mut copied = COPIED_CODE.iter().map(range).take_while(|code| code.end != 0);
        if let Some(code) = copied.find(|code| code.contains(&address)) {
            thread.caller_size.set(0);
            thread.caller_start.set(code.start);
            thread.caller_size.set(code.end - code.start);
            return Caller::Copied;
        }
        let library = range(&C_LIBRARY);
        caller_in_c_library(address, |at| {
            let is_inside = library.contains(&at) && library.contains(&(at + size_of::<u64>() as u64));
            // SAFETY: the bytes lie in the library's code, which is readable and stays.
            is_inside.then(|| unsafe { *(at as *const [u8; 8]) })
        })
    }

    /// A function that ends by jumping to an import never runs again, so only its caller can close that call.
    pub fn will_close_a_tail_call(self) -> bool {
        matches!(self, Caller::Copied | Caller::ThreadStart)
    }
}

fn range([start, end]: &[Word; 2]) -> Range<u64> {
    let end = end.get();
    start.get()..end
}

fn set([start, end]: &[Word; 2], code: Range<u64>) {
    start.set(code.start);
    end.set(code.end);
}
