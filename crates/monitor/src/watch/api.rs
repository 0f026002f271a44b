//! The requests of targets. All of a request is untrusted but for its sender.

use vesper_control::Request;
use vesper_kernel::Pid;
use vesper_kernel::accounts::Stat;
use vesper_kernel::proc;
use vesper_profile::Process;
use vesper_profile::tool::Tool;
use vesper_protocol::api::{LONGEST_MARK_TEXT, LONGEST_NAME, Status};
use vesper_protocol::board::Key;
use vesper_protocol::message::Kind;
use vesper_sampler::facts;

use super::Watch;
use super::marking::{is_mark_id, shorten};
use crate::names::Given;
use crate::source::Source;

const MOST_NAMES: usize = 100_000;

/// A process or a thread, told apart from a later one with its id, and from itself after an `exec`.
#[derive(PartialEq, Eq, Hash)]
pub struct Named {
    pid: Pid,
    tid: Option<Pid>,
    started_ns: u64,
    stack_start: u64,
}

impl Watch<'_> {
    pub(super) fn serve(&mut self, request: Request) {
        if request.kind == Kind::Join && self.source.has_probes() {
            if belongs_to_dotnet_build(request.pid) {
                return;
            }
            self.meter.meet_if_older(request.pid);
        }
        let Some(request) = self.board.serve(request) else { return };
        if request.kind == Kind::Memory {
            return self.record_memory_for(request.pid);
        }
        let status = match (request.kind, &mut self.source) {
            (Kind::Mark, _) => self.mark_by_api(&request),
            (Kind::Name, _) => self.name(&request),
            (_, Source::Probes(collector)) => return collector.serve(request),
            (_, Source::Hooks(collector)) => return collector.serve(request),
            _ => return,
        };
        request.answer(status as u64, &[], None);
    }

    fn mark_by_api(&mut self, request: &Request) -> Status {
        let Some((time, text)) = request.body.split_first_chunk().filter(|_| is_mark_id(request.value))
        else {
            return Status::InvalidArgument;
        };
        let own_time_ns = Some(i64::from_ne_bytes(*time)).filter(|&time_ns| time_ns != 0);
        let (text, status) = text_of(text, LONGEST_MARK_TEXT);
        self.mark(request.value as u32, text, Some(request.pid), own_time_ns)
            .map_or(Status::NoRoom, |_| status)
    }

    fn name(&mut self, request: &Request) -> Status {
        let (key, (name, status)) = (Key(request.value), text_of(&request.body, LONGEST_NAME));
        if name.is_empty() {
            return Status::InvalidArgument;
        }
        if key == Key::SESSION {
            self.batches.name(None);
            return if self.run.name.is_some() {
                Status::AlreadyNamed
            } else {
                self.run.name = Some(name);
                status
            };
        }
        let Some(named) = self.identify(key, request.pid) else { return Status::NoSuchId };
        let given = Given { pid: named.pid, tid: named.tid, name, time_ns: self.now_ns() };
        match self.named.len() {
            _ if self.named.contains(&named) => Status::AlreadyNamed,
            MOST_NAMES.. => Status::NoRoom,
            _ => {
                self.named.insert(named);
                self.batches.name(Some(given));
                status
            }
        }
    }

    fn identify(&self, key: Key, sender: Pid) -> Option<Named> {
        let pid = Some(key.pid()).filter(|&pid| pid == sender || self.targets().contains(&pid))?;
        // A thread knows only its id in its own namespace.
        let is_it =
            |tid: &Pid| proc::Status::of(*tid).is_ok_and(|it| it.pid == pid && it.inner_tid == key.tid());
        let tid = match key.tid() {
            0 => None,
            tid => Some(Some(tid).filter(is_it).or_else(|| proc::threads(pid).into_iter().find(is_it))?),
        };
        let Stat { started_ns, stack_start, .. } = Stat::of(tid.unwrap_or(pid))?;
        Some(Named { pid, tid, started_ns, stack_start })
    }
}

/// Those have the variables of `vesper env` by chance, and a build server would keep the session waiting for its end.
fn belongs_to_dotnet_build(pid: Pid) -> bool {
    let tool = |pid| {
        let (name, executable) = (proc::name(pid)?, facts::executable(pid));
        Tool::of_dotnet(&Process { name, executable, arguments: proc::arguments(pid), ..Process::default() })
    };
    let is_driven = || proc::Status::of(pid).is_ok_and(|status| tool(status.parent).is_some());
    tool(pid).is_some_and(|tool| tool == Tool::BuildDriver || is_driven())
}

fn text_of(bytes: &[u8], most_bytes: usize) -> (String, Status) {
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    let status = if shorten(&mut text, most_bytes) { Status::Truncated } else { Status::Ok };
    (text, status)
}
