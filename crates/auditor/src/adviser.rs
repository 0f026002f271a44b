//! The auditor's questions to the monitor.

use vesper_bare::Monitor;
use vesper_bare::system::Errno;
use vesper_protocol::message::{ASK_ABOUT_LIBRARIES, Kind, LONGEST_REQUEST, MONITOR_VARIABLE, Request};

use crate::elf::Headers;
use crate::file::File;
use crate::process::Process;
use crate::text::{Pages, Path, fill};

/// In seconds. The monitor may have to rewrite a large file first; one that has died answers at once.
const PATIENCE: usize = 120;
const LONGEST_BODY: usize = LONGEST_REQUEST - size_of::<Request>();

/// Why a copy is not used: a phrase that can follow "because".
pub type Reason = &'static str;

pub const NO_MEMORY: Reason = "the process had no memory to spare";

#[derive(Clone, Copy)]
pub struct Adviser(Monitor);

impl Adviser {
    pub fn of(process: Process) -> Option<Adviser> {
        Monitor::parse(process.variable(MONITOR_VARIABLE.to_bytes())?).map(Adviser)
    }

    /// Leaves `copy` empty if there is none, and says whether to ask about libraries.
    pub fn ask_about_program(&self, process: Process, program: &File, copy: &mut Path) -> Option<bool> {
        let mut room = Pages::new(LONGEST_BODY)?;
        let strings =
            [process.executed_name()].into_iter().chain(process.arguments.iter().map(|it| it.text()));
        let length = fill(room.bytes().get_mut(..LONGEST_BODY)?, strings.flat_map(|string| [string, b"\0"]));
        let body = room.bytes().get_mut(..length)?;
        *body.last_mut()? = 0;
        Some(self.ask(Kind::Program, body, program, copy)? & ASK_ABOUT_LIBRARIES != 0)
    }

    /// Leaves `copy` empty if there is none.
    pub fn ask_about_library(&self, path: &[u8], library: &File, copy: &mut Path) {
        self.ask(Kind::Library, path, library, copy);
    }

    pub fn say_unused(&self, original: &[u8], reason: Reason) {
        let Some(mut body) = Pages::joining(&[original, b"\0", reason.as_bytes()]) else { return };
        let body = body.bytes().get(..original.len() + 1 + reason.len()).unwrap_or_default();
        self.0.ask((Kind::CopyUnused, 0), body, None, &mut [], PATIENCE);
    }

    fn ask(&self, kind: Kind, body: &[u8], file: &File, copy: &mut Path) -> Option<u64> {
        let mut value = None;
        copy.clear();
        copy.push_with(|room| {
            let reply = self.0.ask((kind, 0), body, Some(&file.descriptor), room, PATIENCE)?;
            value = Some(reply.value);
            Some(reply.length)
        });
        value
    }
}

/// Finds out now what would otherwise stop the program halfway through loading.
pub fn open_copy(path: &Path) -> Result<(File, Headers), Reason> {
    let file = File::open(path.pointer()).map_err(|Errno(number)| match number {
        2 => "the process could not find the instrumented copy",
        1 | 13 => "the process had no right to read the instrumented copy",
        _ => "the process could not open the instrumented copy",
    })?;
    let headers = Headers::read(&file).ok_or("the instrumented copy is damaged")?;
    if !file.may_be_run() {
        return Err("the instrumented copy is where programs may not be run from, such as a noexec mount");
    }
    Ok((file, headers))
}
