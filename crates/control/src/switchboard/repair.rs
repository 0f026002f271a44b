//! Any target can write over the board, which all the others obey. What cannot be true is put back from the history.

use vesper_kernel::users;
use vesper_protocol::board::{Key, LOG_LENGTH};
use vesper_protocol::switch::Switch;

use super::state::State;

/// Above any id that Linux gives.
const MOST_PIDS: u32 = 1 << 22;

impl State {
    /// Call it before the log is read.
    pub fn repair_header(&mut self) {
        let (board, (started, first)) = (self.board(), self.origin);
        let (read, read_ns) = self.log.position();
        let stamp = board.stamp.get();
        // No change takes less than a nanosecond.
        let is_stamp_sound =
            stamp.wrapping_sub(read) <= LOG_LENGTH + (vesper_kernel::clock::now_ns() - read_ns);
        let fixed = (board.started.get(), board.first.get(), board.is_over.get());
        if is_stamp_sound && fixed == (started, first, self.is_over.into()) {
            return;
        }
        board.started.set(started);
        board.first.set(first);
        board.is_over.set(self.is_over.into());
        board.stamp.set(if is_stamp_sound { stamp } else { read });
        self.restore_switches();
    }

    /// Call it before the history takes anything from the switches themselves.
    pub fn repair_switches(&mut self) {
        let board = self.board();
        let session = board.switch(Key::SESSION);
        let is_sound = |key: Key| {
            let switch = board.switch(key);
            key.pid() <= MOST_PIDS && switch.could_be_at(board.stamp.get())
        };
        if !session.could_follow(self.history.latest(Key::SESSION)) || !board.keys().all(is_sound) {
            self.restore_switches();
        }
        let socket = || self.name.socket(users::current());
        for family in self.families.values().filter(|family| family.is_damaged()) {
            family.repair(&socket());
            self.is_damaged = true;
        }
    }

    fn restore_switches(&mut self) {
        let board = self.board();
        let is_known = |key: &Key| *key == Key::SESSION || self.members.known.contains_key(&key.pid());
        board.keys().filter(|key| !is_known(key)).for_each(|key| board.remove(key));
        let set = self.history.keys().filter(|&key| self.history.latest(key) != Switch::default());
        let members = self.members.known.keys().map(|&pid| Key::process(pid));
        for key in Vec::from_iter(board.keys().filter(is_known).chain(set).chain(members)) {
            board.find_or_add(key).inspect(|switch| switch.set(self.history.latest(key)));
        }
        board.epoch.set(vesper_protocol::area::ticks());
        self.is_damaged = true;
    }
}
