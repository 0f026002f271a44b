//! The last resort where the loader cannot be restarted and the program would not start with an auditor.

use vesper_bare::system;

use crate::file::{self, File};
use crate::process::{AUDIT_VARIABLE, Process};
use crate::text::Pages;

const EXECVE: usize = 59;
/// The kernel takes less than this in arguments and environment together.
const LONGEST_COMMAND: usize = 8 << 20;

/// Executes the same command with no `LD_AUDIT`. Returns only if that fails.
pub fn without_auditor(process: Process) {
    // In `ld.so PROGRAM`, the loader has taken its own arguments out of `argv`.
    let Some((mut text, length)) = command_line() else { return };
    let Some(pointers) = Pages::new((length + process.environment.len() + 3) * size_of::<usize>()) else {
        return;
    };
    let text = text.bytes().get(..length.saturating_sub(1)).unwrap_or_default();
    let arguments = text.split(|&byte| byte == 0);
    let environment = process.environment.iter().filter(|slot| slot.value_of(AUDIT_VARIABLE).is_none());
    let argument_count = arguments.clone().count();
    let words =
        arguments.map(|text| text.as_ptr() as usize).chain([0]).chain(environment.map(|slot| slot.0.get()));
    let list = pointers.address as *mut usize;
    // SAFETY: each argument has at least a byte, so the lists and their zeros fit.
    unsafe {
        words.enumerate().for_each(|(index, word)| list.add(index).write(word));
        let _ = system::call(
            EXECVE,
            [file::PROGRAM as usize, list as usize, list.add(argument_count + 1) as usize],
        );
    }
}

fn command_line() -> Option<(Pages, usize)> {
    let (file, mut text) = (File::open(c"/proc/self/cmdline".as_ptr()).ok()?, Pages::new(LONGEST_COMMAND)?);
    let length = file.read_at(0, text.bytes())?;
    Some((text, length))
}
