//! A process and its forks, as reached through the doorbell that they share.

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use vesper_kernel::segment::{Segment, SegmentId};
use vesper_kernel::{Pid, proc, users};
use vesper_protocol::doorbell::{DOORBELL_MAGIC, DOORBELL_SIZE, Doorbell, read_text, write_text};
use vesper_protocol::message::SOCKET_PREFIX;

use crate::SessionName;

/// How long a gate stays open after it is no longer needed, so that threads see the change for themselves.
const GRACE_NS: u64 = 50_000_000;

pub struct Family {
    segment: Segment,
    /// The gate's value when it was last needed or changed, and the time of that.
    last_use: (u64, u64),
    birth: u64,
}

impl Family {
    /// `may_own` judges the segment's creator.
    pub fn attach(id: SegmentId, may_own: impl Fn(u32) -> bool) -> Option<Family> {
        let segment = Segment::attach(id).ok()?;
        segment.facts().ok().filter(|facts| facts.size == DOORBELL_SIZE && may_own(facts.creator))?;
        // The mark is written last.
        let birth = Doorbell::new(segment.words()).filter(|it| it.magic.get() == DOORBELL_MAGIC)?.birth.get();
        Some(Family { segment, last_use: (0, 0), birth })
    }

    pub fn all(may_own: impl Fn(u32) -> bool) -> impl Iterator<Item = (SegmentId, Family)> {
        let attach =
            move |(id, creator)| Some((id, may_own(creator).then(|| Family::attach(id, &may_own))??));
        Segment::list(DOORBELL_SIZE).into_iter().filter_map(attach)
    }

    /// The segments that a process has attached.
    pub fn ids_in(pid: Pid) -> impl Iterator<Item = SegmentId> {
        let maps = proc::maps(proc::live_thread(pid)).unwrap_or_default().into_iter();
        maps.filter(|mapping| mapping.path.starts_with(b"/SYSV")).map(|mapping| mapping.inode as SegmentId)
    }

    pub fn doorbell(&self) -> &Doorbell {
        Doorbell::new(self.segment.words()).expect("its size was checked")
    }

    pub fn is_gone(&self) -> bool {
        self.segment.facts().is_ok_and(|facts| facts.attachments <= 1)
    }

    pub fn waits_for(&self, name: &SessionName) -> bool {
        read_text(&self.doorbell().wanted).eq(name.as_str().bytes())
    }

    pub fn minder(&self) -> Vec<u8> {
        read_text(&self.doorbell().minder).collect()
    }

    pub fn has_live_minder(&self) -> bool {
        let minder = self.minder();
        let knock = || {
            let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
            let socket = net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)?;
            net::connect(socket, &SocketAddrUnix::new_abstract_name(&minder)?)
        };
        minder.starts_with(SOCKET_PREFIX.as_bytes()) && knock() != Err(Errno::CONNREFUSED)
    }

    pub fn set_minder(&self, socket: &str) {
        self.doorbell().is_minder_silent.set(0);
        write_text(&self.doorbell().minder, socket.as_bytes());
    }

    /// Its processes look for their session at their next probe or call of the API.
    pub fn ring(&self) {
        self.doorbell().rings.increment();
        self.doorbell().open();
    }

    pub fn is_damaged(&self) -> bool {
        [self.doorbell().magic.get(), self.doorbell().birth.get()] != [DOORBELL_MAGIC, self.birth]
    }

    /// Its processes may have left the session, so they are rung.
    pub fn repair(&self, socket: &str) {
        self.doorbell().magic.set(DOORBELL_MAGIC);
        self.doorbell().birth.set(self.birth);
        self.set_minder(socket);
        self.ring();
    }

    pub fn let_go(&self) {
        self.set_minder("");
        self.doorbell().rings.increment();
        self.doorbell().gate.set(0);
    }

    /// `is_needed` comes from switches that were read after the previous call. So a process that has changed one
    /// since has also moved the gate, or is about to.
    pub fn mind_gate(&mut self, is_needed: bool, now_ns: u64) {
        let doorbell = self.doorbell();
        doorbell.is_minder_silent.set(0);
        let is_needed = is_needed || doorbell.holds.get() != 0;
        if is_needed && doorbell.gate.get() == 0 {
            doorbell.open();
        }
        let gate = doorbell.gate.get();
        if is_needed || gate != self.last_use.0 {
            self.last_use = (gate, now_ns);
        } else if gate != 0 && now_ns >= self.last_use.1 + GRACE_NS {
            doorbell.gate.exchange(gate, 0);
        }
    }
}

/// Closes the gates that a dead monitor has left open.
pub fn clean_up_stale() {
    for (_, family) in Family::all(|creator| users::current() == 0 || creator == users::current()) {
        if !family.minder().is_empty() && !family.has_live_minder() {
            family.let_go();
        }
    }
}
