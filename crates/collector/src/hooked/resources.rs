//! What a wait was for: the kind of the lock, and its name.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use vesper_kernel::rights::Rights;
use vesper_profile::{Class, ClassKind, ModuleKind};
use vesper_protocol::locks::{CAUSED_TICKS, Kind};
use vesper_protocol::tallies::{MAPPINGS_OVERFLOW, MORE_PATHS, NO_CLASS, Site, Tallies};
use vesper_symbols::Symbolizer;
use vesper_unwind::Frame;

use super::books::Books;
use super::stacks::{Path, Stacks, beneath};

// A target's number for a kind of lock is taken as the profile's.
const _: () = assert!(
    Kind::Mutex as i32 == ClassKind::Mutex as i32
        && Kind::ReadWriteLock as i32 == ClassKind::ReadWriteLock as i32
        && Kind::Semaphore as i32 == ClassKind::Semaphore as i32
        && Kind::ManagedLock as i32 == ClassKind::ManagedLock as i32
        && Kind::Condition as i32 == ClassKind::Condition as i32
        && Kind::Join as i32 == ClassKind::Join as i32
        && Kind::Barrier as i32 == ClassKind::Barrier as i32
        && Kind::Futex as i32 == ClassKind::Futex as i32
);

/// A function that waits on a futex, by two parts of its name.
struct Waiter {
    parts: [&'static str; 2],
    kind: ClassKind,
    /// How many frames may lie between it and the system call. Code that it calls back must not pass for it.
    depth: usize,
}

const fn waiter(scope: &'static str, name: &'static str, kind: ClassKind, depth: usize) -> Waiter {
    Waiter { parts: [scope, name], kind, depth }
}

/// Beyond this depth, a library parks each thread on a futex of its own, whose address tells nothing of the lock.
const DIRECT: usize = 2;
const PARKING: usize = 8;

const WAITERS: [Waiter; 17] = [
    waiter("std::sys", "Mutex::lock_contended", ClassKind::Mutex, DIRECT),
    waiter("std::sys", "Mutex>::lock_contended", ClassKind::Mutex, DIRECT),
    waiter("std::sys", "::read_contended", ClassKind::ReadWriteLock, DIRECT),
    waiter("std::sys", "::write_contended", ClassKind::ReadWriteLock, DIRECT),
    waiter("std::sys", "::once::futex::", ClassKind::Mutex, 1),
    waiter("std::", "Condvar", ClassKind::Condition, DIRECT),
    waiter("std::", "::barrier::", ClassKind::Barrier, DIRECT),
    waiter("std::", "::park", ClassKind::Futex, DIRECT),
    waiter("__cxa_guard_acquire", "", ClassKind::Mutex, 0),
    waiter("std::", "__atomic_semaphore::", ClassKind::Semaphore, PARKING),
    waiter("std::", "counting_semaphore<", ClassKind::Semaphore, PARKING),
    waiter("parking_lot::", "Condvar", ClassKind::Condition, PARKING),
    waiter("parking_lot::", "RawMutex", ClassKind::Mutex, PARKING),
    waiter("parking_lot::", "RawRwLock", ClassKind::ReadWriteLock, PARKING),
    waiter("absl::", "CondVar::", ClassKind::Condition, PARKING),
    waiter("absl::", "Mutex::Await", ClassKind::Condition, PARKING),
    waiter("absl::", "Mutex::LockSlow(", ClassKind::Mutex, PARKING),
];

/// What a stack that ends in a futex waits for.
#[derive(Clone, Copy, PartialEq)]
struct Reading {
    kind: ClassKind,
    /// The futex is the lock's own.
    is_direct: bool,
}

#[derive(Clone, Copy)]
pub struct Found {
    /// The profile's id.
    pub class: u32,
    pub is_lock: bool,
}

pub struct Resources {
    symbolizer: Symbolizer,
    /// By key.
    modules: FxHashMap<u32, Rights>,
    /// By the key of the module, the address there and the kind.
    variables: FxHashMap<(u32, u64, i32), u32>,
    /// By the profile's path.
    readings: FxHashMap<u32, Reading>,
    /// Stripped modules that have waited on a futex.
    pub unreadable: Vec<String>,
}

impl Resources {
    pub fn new() -> Resources {
        let (modules, variables, readings, unreadable) = Default::default();
        Resources { symbolizer: Symbolizer::new(Vec::new()), modules, variables, readings, unreadable }
    }

    /// An unlock is often a function's last act, and then a jump. That function has no frame, but its caller's
    /// instruction tells which it was.
    pub fn path(&mut self, node: u32, tallies: &Tallies, stacks: &mut Stacks, books: &mut Books) -> Path {
        let path = stacks.path(books, tallies.nodes, node);
        let Frame { module, address, is_call } = path.innermost;
        if !is_call || books.modules.module(module).kind() != ModuleKind::File {
            return path;
        }
        self.load(module, books);
        let Some(address) = self.symbolizer.callee_at(module, address) else { return path };
        let mut longer = beneath(books, Some(path.id), Frame { module, address, is_call: false });
        longer.cut_in = path.cut_in;
        longer
    }

    pub fn of(&mut self, site: &Site, tallies: &Tallies, stacks: &mut Stacks, books: &mut Books) -> Found {
        let number = site.class.get();
        let Some(resource) =
            tallies.resources().get(number as usize).filter(|_| number > u64::from(MAPPINGS_OVERFLOW))
        else {
            let kind = if number == u64::from(NO_CLASS) { ClassKind::Unknown } else { ClassKind::Futex };
            let class = books.class(Class::of_kind(kind));
            return Found { class, is_lock: kind.is_lock() };
        };
        let stated = ClassKind::try_from(resource.kind.get() as i32).unwrap_or(ClassKind::Unknown);
        let is_release = site.sums[CAUSED_TICKS].get() != 0;
        let own_node = if is_release { &resource.node } else { &site.node };
        let [first, here] = [resource.node.get(), own_node.get()].map(|node| {
            let path = self.path(node as u32, tallies, stacks, books).id;
            let reading = match stated {
                ClassKind::Futex => self.read(path, node as u32, tallies, stacks, books),
                kind => Reading { kind, is_direct: true },
            };
            (reading, path)
        });
        let variable = stacks.variable(books, resource.address.get(), resource.load.get() as u32);
        // An address on the heap is soon something else's, so only a lock keeps the name of its first wait.
        let is_same_lock = first.0 == here.0 && here.0.is_direct && here.0.kind.is_lock();
        let (reading, path) = if is_same_lock { first } else { here };
        let class = self.class(reading, variable, path, books);
        Found { class, is_lock: is_same_lock || reading.kind.is_lock() && !is_release }
    }

    fn class(&mut self, reading: Reading, variable: Option<(u32, u64)>, path: u32, books: &mut Books) -> u32 {
        let class = Class { path: Some(path), ..Class::of_kind(reading.kind) };
        let Some((module, address)) = variable.filter(|_| reading.is_direct) else {
            return books.class(class);
        };
        let key = (module, address, class.kind);
        if let Some(&known) = self.variables.get(&key) {
            return known;
        }
        self.load(module, books);
        let name = match self.symbolizer.variable_at(module, address) {
            Some((name, 0)) => name,
            Some((name, offset)) => format!("{name}+{offset:#x}"),
            None => String::new(),
        };
        *self.variables.entry(key).or_insert(books.class(Class { name, ..class }))
    }

    fn read(
        &mut self,
        path: u32,
        innermost: u32,
        tallies: &Tallies,
        stacks: &mut Stacks,
        books: &mut Books,
    ) -> Reading {
        if let Some(&known) = self.readings.get(&path) {
            return known;
        }
        let (mut index, mut found) = (innermost, None);
        for depth in 0..=PARKING {
            let Some(node) = tallies.nodes.get(index as usize).filter(|_| index > MORE_PATHS) else { break };
            let frame = stacks.frame(books, node);
            let names =
                self.load(frame.module, books).lend(|| self.symbolizer.names_at(frame.module, frame.address));
            found = waiter_among(&names, depth);
            if found.is_some() {
                break;
            }
            let module = books.modules.module(frame.module).name();
            let is_nameless = names.first().is_none_or(|name| name.contains("+0x"));
            if depth == 0 && is_nameless && !self.unreadable.iter().any(|known| *known == module) {
                self.unreadable.push(module.into_owned());
            }
            index = node.parent.load(Relaxed);
        }
        *self
            .readings
            .entry(path)
            .or_insert(found.unwrap_or(Reading { kind: ClassKind::Futex, is_direct: true }))
    }

    fn load(&mut self, key: u32, books: &Books) -> Rights {
        let add = || {
            let it = books.modules.hand_over(key, key);
            it.rights.lend(|| self.symbolizer.add_module(&it.module, it.image, it.root.as_deref()));
            it.rights
        };
        self.modules.entry(key).or_insert_with(add).clone()
    }
}

/// `names` are those of one frame, outermost first.
fn waiter_among(names: &[Arc<str>], depth: usize) -> Option<Reading> {
    names.iter().rev().find_map(|name| {
        // The types that a generic function is made for say nothing of what it does.
        let name = name.trim_start_matches('<');
        // But the C++ library's wait is made for its caller's closure.
        let name = name.strip_prefix("std::__atomic_wait_address_bare<").unwrap_or(name);
        let path = name.find('<').map_or(name, |at| &name[..=at]);
        let fits =
            |it: &&Waiter| depth <= it.depth && path.starts_with(it.parts[0]) && path.contains(it.parts[1]);
        let waiter = WAITERS.iter().find(fits)?;
        Some(Reading { kind: waiter.kind, is_direct: waiter.depth < PARKING || waiter.parts[0] == "std::" })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_futex_is_a_lock_only_under_a_lock_s_own_function() {
        let read = |name: &str, depth| waiter_among(&[name.into()], depth).map(|it| (it.kind, it.is_direct));
        assert_eq!(
            read("std::sys::sync::mutex::futex::Mutex::lock_contended", 0),
            Some((ClassKind::Mutex, true))
        );
        assert_eq!(
            read("<std::sys::sync::mutex::futex::Mutex>::lock_contended", 1),
            Some((ClassKind::Mutex, true))
        );
        assert_eq!(read("parking_lot::raw_mutex::RawMutex::lock_slow", 5), Some((ClassKind::Mutex, false)));
        assert_eq!(read("std::sys::sync::once::futex::Once::call", 4), None);
        assert_eq!(read("std::thread::spawn<shop::Condvar>", 1), None);
    }
}
