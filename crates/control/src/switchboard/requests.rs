//! What a runtime asks of the switchboard.

use std::os::fd::AsFd;

use vesper_kernel::proc::{self, Status};
use vesper_kernel::{Pid, clock, users};
use vesper_protocol::Plain;
use vesper_protocol::api;
use vesper_protocol::message::{Joiner, Kind, PROTOCOL_VERSION};
use vesper_protocol::switch::Switch;

use super::state::State;
use crate::Request;
use crate::family::Family;

impl State {
    pub fn serve(&mut self, request: Request) -> Option<Request> {
        match request.kind {
            Kind::Join => _ = self.join(request),
            Kind::Api => {
                self.members.known.get_mut(&request.pid)?.uses_api = true;
                self.mind_gates();
                request.answer(0, &[], None);
            }
            Kind::Process => {
                let status = self.find_process(&request);
                request.answer(status as u64, &[], None);
            }
            _ => return Some(request),
        }
        None
    }

    fn join(&mut self, request: Request) -> Option<()> {
        let pid = request.pid;
        let Some((joiner, _)) =
            Joiner::split_from(&request.body).filter(|(it, _)| it.version == PROTOCOL_VERSION)
        else {
            self.note_left_out(format!(
                "{} was left out, because its libvesper.so is of another version of Vesper. Restart it, after vesper \
                 sdk if it is linked to that library.",
                proc::name(pid).unwrap_or_default()
            ));
            return None;
        };
        if let Err(error) = &self.descriptor {
            self.left_out.insert(format!(
                "Probes and the API did nothing, because Vesper could not make memory to share: {error}. Check ulimit -f and -v."
            ));
            return None;
        }
        self.bury(false);
        if joiner.is_fork != 0 {
            let since = proc::start_ns(pid).map_or(clock::now_ns(), |start| start.start);
            self.enrol_with(pid, Switch(joiner.parents_switch), since).ok()?;
        }
        self.enrol(pid).ok()?;
        self.awaited.remove(&pid);
        let id = joiner.doorbell as i32;
        if !self.families.contains_key(&id) {
            let family = Family::attach(id, |creator| creator == request.uid);
            self.families
                .extend(family.filter(|it| it.doorbell().birth.get() == joiner.birth).map(|it| (id, it)));
        }
        let family = self.families.get(&id).filter(|family| family.doorbell().birth.get() == joiner.birth);
        family.inspect(|family| family.set_minder(&self.name.socket(users::current())));
        let known = self.members.known.get_mut(&pid)?;
        (known.family, known.has_joined, known.uses_api) = (family.map(|_| id), true, false);
        request.answer(pid.into(), &[], self.descriptor.as_ref().ok().map(AsFd::as_fd));
        Some(())
    }

    fn find_process(&mut self, request: &Request) -> api::Status {
        let is_process = |pid: &Pid| Status::of(*pid).is_ok_and(|status| status.pid == *pid);
        match Pid::try_from(request.value).ok().filter(is_process).map(|pid| self.enrol(pid)) {
            Some(Ok(())) => api::Status::Ok,
            Some(Err(_)) => api::Status::NoRoom,
            None => api::Status::NoSuchId,
        }
    }
}
