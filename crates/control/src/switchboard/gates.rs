//! Which processes' probes run at all. Behind an open gate each thread still looks at its own switches.

use rustc_hash::FxHashSet;
use vesper_kernel::proc::Status;
use vesper_kernel::{Pid, clock, proc, users};
use vesper_protocol::board::Key;

use super::state::State;
use crate::family::Family;

impl State {
    pub fn mind_gates(&mut self) {
        if self.families.is_empty() {
            return;
        }
        let now = clock::now_ns();
        let family_of = |pid| self.members.known.get(&pid).and_then(|known| known.family);
        // `None` stands for any family: the session, or a process that has not joined.
        let on = self.history.keys().filter(|&key| self.is_on(key));
        let on: FxHashSet<_> = on.map(|key: Key| family_of(key.pid())).collect();
        // A call of the API can open only its own process's gate.
        let callers = self.members.known.values().filter(|known| known.uses_api);
        let callers: FxHashSet<_> = callers.map(|known| known.family).collect();
        for (&id, family) in &mut self.families {
            let is_on = on.contains(&None) || on.contains(&Some(id));
            let may_be_on = is_on || callers.iter().any(|&caller| caller != Some(id));
            family.mind_gate(self.wants_probes && may_be_on, now);
        }
    }

    pub fn ring(&mut self, admitted: &[u32]) {
        let socket = self.name.socket(users::current());
        let is_free = |family: &Family| family.minder() == socket.as_bytes() || !family.has_live_minder();
        let all = Family::all(|creator| creator == users::current() || admitted.contains(&creator));
        self.families.extend(all.filter(|(_, family)| family.waits_for(&self.name) && is_free(family)));
        if self.families.is_empty() {
            return;
        }
        self.find_waiting(proc::processes());
        for (id, family) in std::mem::take(&mut self.families) {
            let members = self.members.known.iter_mut().filter(|(_, known)| known.family == Some(id));
            let mut members: Vec<_> = members.collect();
            match objection(&family, members.iter().map(|(pid, _)| **pid).collect()) {
                None => {
                    family.set_minder(&socket);
                    family.ring();
                    self.families.insert(id, family);
                }
                Some(text) => {
                    family.let_go();
                    members.iter_mut().for_each(|(_, known)| known.family = None);
                    self.note_left_out(text);
                }
            }
        }
    }

    /// Enrols those of `candidates` that have one of the doorbells, and their forks.
    pub fn find_waiting(&mut self, mut candidates: Vec<Pid>) {
        while let Some(pid) = candidates.pop() {
            let is_placed = self.members.known.get(&pid).is_some_and(|known| known.family.is_some());
            if is_placed || pid == std::process::id() {
                continue;
            }
            let family = Family::ids_in(pid).find(|id| self.families.contains_key(id));
            if family.is_some() && self.enrol(pid).is_ok() {
                self.members
                    .known
                    .entry(pid)
                    .and_modify(|known| (known.family, known.was_waiting) = (family, true));
                candidates.extend(proc::children(pid));
            }
        }
    }
}

/// Why a family that was started first is not asked to join.
fn objection(family: &Family, members: Vec<Pid>) -> Option<String> {
    let has_new_filter = |&tid: &Pid| {
        Status::of(tid)
            .is_ok_and(|status| u64::from(status.seccomp_filters) > family.doorbell().filters.get())
    };
    if members.is_empty() {
        return Some(
            "A process that was started before the session was left out, because Vesper may not look into it. Start \
             the session as root, or the process after it."
                .into(),
        );
    }
    // A fork that has made itself undumpable shares the doorbell, and cannot be seen to.
    let (mut members, mut index) = (members, 0);
    while let Some(&pid) = members.get(index) {
        members.extend(proc::children(pid).into_iter().filter(|&child| proc::maps(child).is_err()));
        index += 1;
    }
    let filtered = members.into_iter().flat_map(proc::threads).find(has_new_filter)?;
    Some(format!(
        "{} was left out, because it has installed a seccomp filter, which might kill it for joining. Start it after \
         the session.",
        proc::name(filtered).unwrap_or_default()
    ))
}
