//! What the auditor and the runtime ask of the collector.

use std::ffi::OsStr;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use vesper_control::Request;
use vesper_instrumenter::Launched;
use vesper_instrumenter::dotnet::why_not_loaded;
use vesper_kernel::proc;
use vesper_kernel::rights::Rights;
use vesper_protocol::dotnet::OTHER_BUILD;
use vesper_protocol::message::Kind;

use super::{BUSY_LOOK_NS, Collector};
use crate::copies::Question;
use crate::harvest::{Harvest, Owner};
use crate::modules::Admission;

impl Collector {
    /// Call [`Collector::step`] first, so that the census knows of all that came before the request.
    pub fn serve(&mut self, request: Request) {
        let now = self.now_ns();
        let parent = self.areas.get(&request.value).copied().filter(|_| request.kind == Kind::Area);
        let process = self.census.record_of(request.pid, parent, now);
        let mut parts = request.body.split(|&byte| byte == 0);
        let path = Path::new(OsStr::from_bytes(parts.next().unwrap_or_default()));
        let mut texts = parts.map(|text| String::from_utf8_lossy(text).into_owned());
        let question = match request.kind {
            Kind::Program => {
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let mut arguments: Vec<String> = texts.collect();
                arguments.pop_if(|last| last.is_empty());
                let process = self.census.announced(request.pid, name.clone(), arguments.clone(), now);
                let records = &self.census.records.records;
                let path = std::fs::read_link(proc::path(request.pid, "exe")).unwrap_or_else(|_| path.into());
                let parent = self.shortfalls.role(records, Some(process));
                Question { request, process, launched: Some(Launched { path, name, arguments, parent }) }
            }
            Kind::Library => {
                if path.ends_with("libcoreclr.so") {
                    let why =
                        Rights::of_target(request.pid).lend(|| why_not_loaded(proc::variables(request.pid)));
                    self.shortfalls.await_profiler(process, why);
                }
                Question { request, process, launched: None }
            }
            Kind::CopyUnused => {
                return self.shortfalls.note_unused_copy(process, path, texts.next().unwrap_or_default());
            }
            Kind::Area => return self.join(request, process, parent, now),
            Kind::Modules => return self.admit(request, process),
            Kind::Assembly => return self.admit_assembly(request, process),
            _ => return,
        };
        if let Some(copies) = &self.copies {
            copies.ask(question);
        }
    }

    fn join(&mut self, request: Request, mut record: u32, parent: Option<u32>, now: u64) {
        let is_late = self.census.is_late(request.pid);
        // It has begun another program unnoticed.
        if self.harvests.contains_key(&record) {
            self.close(record, now);
            record = self.census.began_again(request.pid, now).unwrap_or(record);
        } else if is_late && self.books.switches.was_waiting(request.pid) {
            // It has been idle until now, and its open calls gain that time.
            self.census.records.edit(record).start_ns = 0;
        }
        let keys =
            parent.and_then(|id| self.harvests.get(&id).map(|it| &it.keys).or(self.keys_of_ended.get(&id)));
        let owner = Owner { record, pid: request.pid, inner_pid: request.inner_pid, is_late };
        self.shortfalls.note_joined(record);
        match Harvest::new(owner, keys.cloned(), &self.settings, &self.books.ticks) {
            Ok((mut harvest, memory)) => {
                harvest.watch(&mut self.books);
                self.census.keep(request.pid);
                request.answer(harvest.size(), &[], Some(memory.as_fd()));
                self.areas.insert(harvest.birth, record);
                if self.harvests.is_empty() {
                    self.look = (now, BUSY_LOOK_NS);
                }
                self.harvests.insert(record, harvest);
            }
            Err(error) => {
                let name = self.census.records.records[record as usize].name.clone();
                self.shortfalls
                    .ran_unprobed(name, format!("Vesper could not make memory to share with it: {error}"));
            }
        }
    }

    fn admit(&mut self, request: Request, record: u32) {
        let Some(harvest) = self.harvests.get_mut(&record) else { return };
        for (name, reason) in harvest.keys.admit(&mut self.books.modules, request.pid, &request.body) {
            self.shortfalls.ran_unprobed(name, reason);
        }
        harvest.watch(&mut self.books);
        request.answer(0, &[], None);
    }

    fn admit_assembly(&mut self, mut request: Request, record: u32) {
        self.shortfalls.note_profiler(record);
        let Some(harvest) = self.harvests.get_mut(&record).filter(|_| self.shortfalls.is_wanted(record))
        else {
            request.answer(0, &[], None);
            return;
        };
        let admission = harvest.keys.managed.admit(&mut self.books.modules, &mut self.chooser, &mut request);
        harvest.watch(&mut self.books);
        match admission {
            Some(Admission::Choice(choice)) => request.answer(0, &choice, None),
            Some(Admission::Late { name, missing }) => {
                self.shortfalls.note_late_assembly(name, missing);
                request.answer(0, &[], None)
            }
            Some(Admission::OtherBuild) => request.answer(OTHER_BUILD, &[], None),
            None => false,
        };
    }
}
