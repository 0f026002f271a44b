//! The function behind each key, in one process.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use vesper_kernel::{Pid, proc};
use vesper_protocol::Plain;
use vesper_protocol::area::{COLLECTOR_KEY, COMPILER_KEY};
use vesper_protocol::dotnet::LEAST_MANAGED_KEY;
use vesper_protocol::message::LoadedObject;

use super::code::Layout;
use super::managed::ManagedKeys;
use super::scope::search_order;
use super::{Function, Modules, Watchlist};

#[derive(Clone, Copy)]
pub struct Callee {
    pub function: Function,
    pub is_import: bool,
    /// An import from a module with probes. Either its own count its calls already, or it was left out, and a
    /// row of only the calls from other modules would mislead. The control API is hidden too.
    pub is_hidden: bool,
    /// False also for a resumption of an async method or an iterator.
    pub is_counted: bool,
    /// Whether the time from its entry to its return is that of a call in the source.
    pub is_whole_call: bool,
}

impl Callee {
    pub fn hidden(function: Function) -> Callee {
        Callee { function, is_import: false, is_hidden: true, is_counted: false, is_whole_call: false }
    }

    fn shown(function: Function) -> Callee {
        Callee { function, is_import: false, is_hidden: false, is_counted: true, is_whole_call: true }
    }
}

#[derive(Clone)]
struct Admitted {
    keys: Range<u64>,
    module: u32,
    /// The modules that its imports may come from, in the order in which the loader searches them.
    scope: Rc<[u32]>,
}

/// A module stays here after it is unloaded, since its nodes do.
#[derive(Clone, Default)]
pub struct Keys {
    pub layout: Layout,
    pub managed: ManagedKeys,
    admitted: Vec<Admitted>,
    /// Those of modules whose files could not be read.
    unnamed: Vec<Range<u64>>,
    /// By its first mapping's address and inode, and its first key, so that each file is opened once.
    loaded: FxHashMap<(u64, u64, u32), Option<u32>>,
}

impl Keys {
    /// `objects` is the body of a request. Returns the name of each module that cannot be recorded, and a
    /// phrase that can follow "because".
    pub fn admit(&mut self, modules: &mut Modules, pid: Pid, objects: &[u8]) -> Vec<(String, String)> {
        let pid = proc::live_thread(pid);
        let maps = proc::maps(pid).unwrap_or_default();
        let objects = objects.chunks(size_of::<LoadedObject>()).filter_map(LoadedObject::split_from);
        let (mut placed, mut probed) = (Vec::new(), Vec::new());
        for (object, _) in objects {
            let mapping = maps.get(maps.partition_point(|mapping| mapping.range.end <= object.start));
            let mapping =
                mapping.filter(|mapping| mapping.inode != 0 && mapping.range.contains(&object.start));
            let key = mapping.and_then(|mapping| {
                let place = (object.start, mapping.inode, object.first_key);
                *self.loaded.entry(place).or_insert_with(|| modules.key_of(pid, mapping))
            });
            placed.extend(key.map(|key| (object, key)));
            // The list may be old, and the module unloaded since.
            if object.header != 0 && (mapping.is_some() || maps.is_empty()) {
                let name = mapping.and_then(|mapping| mapping.path.rsplit(|&byte| byte == b'/').next());
                probed.push((object, key, name.map_or("a module".into(), String::from_utf8_lossy)));
            }
        }
        let loaded: Vec<u32> = placed.iter().map(|(_, key)| *key).collect();
        self.layout = Layout::new(placed.into_iter());
        let admit = |(object, key, name): (LoadedObject, Option<u32>, Cow<str>)| {
            let reason = self.admit_one(modules, &loaded, object, key).err()?;
            Some((key.map_or(name, |key| modules.module(key).name()).into_owned(), reason))
        };
        probed.into_iter().filter_map(admit).collect()
    }

    fn admit_one(
        &mut self,
        modules: &mut Modules,
        loaded: &[u32],
        object: LoadedObject,
        module: Option<u32>,
    ) -> Result<(), String> {
        let keys = u64::from(object.first_key)..u64::from(object.first_key) + u64::from(object.key_count);
        let is_its_file =
            |&module: &u32| modules.account(module).is_some_and(|it| it.first_key == object.first_key);
        let other =
            self.admitted.iter().find(|other| other.keys.start < keys.end && keys.start < other.keys.end);
        match (other, module.filter(is_its_file)) {
            // The same build, loaded again or under another name.
            (Some(other), _) if other.keys == keys => Ok(()),
            (Some(other), _) => Err(format!(
                "its functions drew the same numbers as those of {}; any change to --include or --exclude draws again",
                modules.module(other.module).name()
            )),
            (None, Some(module)) => {
                self.admitted.push(Admitted {
                    keys,
                    module,
                    scope: search_order(modules, loaded, module).into(),
                });
                modules.entries[module as usize].has_run_probed = true;
                Ok(())
            }
            (None, None) => {
                if !self.unnamed.contains(&keys) {
                    self.unnamed.push(keys);
                }
                Err("Vesper could not read its file, which may have been replaced since it was loaded".into())
            }
        }
    }

    /// Those of the functions that `--slowest` names.
    pub fn watched(&self, modules: &Modules, list: &mut Watchlist) -> Vec<u64> {
        let native = self.admitted.iter().map(|it| (it.keys.start, it.module));
        let mut keys = Vec::new();
        for (first, module) in native.chain(self.managed.first_keys()) {
            keys.extend(list.matches(modules, module).iter().map(|&index| first + u64::from(index)));
        }
        keys.retain(|&key| self.callee(modules, key, 0).is_some_and(|callee| callee.is_whole_call));
        keys
    }

    pub fn callee(&self, modules: &Modules, key: u64, callers_key: u32) -> Option<Callee> {
        match key {
            COLLECTOR_KEY => Some(Callee::shown(Function::COLLECTOR)),
            COMPILER_KEY => Some(Callee::shown(Function::COMPILER)),
            _ if key < u64::from(LEAST_MANAGED_KEY) => self.native_callee(modules, key),
            _ => {
                let callee = self.managed.callee(modules, key.try_into().ok()?, callers_key);
                callee.or(Some(Callee::hidden(Function::TRUNCATED)))
            }
        }
    }

    fn native_callee(&self, modules: &Modules, key: u64) -> Option<Callee> {
        let Some(Admitted { keys, module, scope }) =
            self.admitted.iter().find(|module| module.keys.contains(&key))
        else {
            return self
                .unnamed
                .iter()
                .any(|keys| keys.contains(&key))
                .then(|| Callee::hidden(Function::TRUNCATED));
        };
        let (account, index) = (modules.account(*module)?, (key - keys.start) as usize);
        let own = |address| Function { module: *module, address };
        if let Some(&address) = account.probed.get(index) {
            return Some(Callee::shown(own(address)));
        }
        let import = account.imports.get(index - account.probed.len())?;
        let function = scope.iter().find_map(|&module| modules.export(module, &import.symbol));
        let has_probes =
            |function: Function| self.admitted.iter().any(|other| other.module == function.module);
        let is_hidden = function.is_some_and(|it| has_probes(it) || modules.is_runtime(it.module));
        let callee = if is_hidden { Callee::hidden } else { Callee::shown };
        Some(Callee { is_import: true, ..callee(function.unwrap_or(own(import.slot))) })
    }
}
