use rustc_hash::FxHashMap;
use vesper_profile::{Location, LocationKind, PathNode, Update};

/// Gives modules, locations and call paths their ids in the profile, in the order in which they first appear.
#[derive(Default)]
pub struct PathTable {
    module_ids: FxHashMap<u32, u32>,
    location_ids: FxHashMap<(u32, u64, LocationKind), u32>,
    path_ids: FxHashMap<PathNode, u32>,
    new_modules: Vec<(u32, u32)>,
    new_locations: Vec<Location>,
    new_paths: Vec<PathNode>,
}

impl PathTable {
    /// `key` is the caller's own number for the module.
    pub fn location(&mut self, key: u32, address: u64, kind: LocationKind) -> u32 {
        let next = self.location_ids.len() as u32;
        *self.location_ids.entry((key, address, kind)).or_insert_with(|| {
            let next_module = self.module_ids.len() as u32;
            let module = *self.module_ids.entry(key).or_insert_with(|| {
                self.new_modules.push((key, next_module));
                next_module
            });
            self.new_locations.push(Location { module, address, kind });
            next
        })
    }

    pub fn path(&mut self, node: PathNode) -> u32 {
        let next = self.path_ids.len() as u32;
        *self.path_ids.entry(node).or_insert_with(|| {
            self.new_paths.push(node);
            next
        })
    }

    pub fn has_new_modules(&self) -> bool {
        !self.new_modules.is_empty()
    }

    /// Adds what is new since the last call to `figures`. Also gives the key and id of each new module.
    pub fn take(&mut self, figures: Update) -> (Update, Vec<(u32, u32)>) {
        let (locations, paths) =
            (std::mem::take(&mut self.new_locations), std::mem::take(&mut self.new_paths));
        (Update { locations, paths, ..figures }, std::mem::take(&mut self.new_modules))
    }
}
