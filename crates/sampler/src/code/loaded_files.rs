use rustc_hash::FxHashMap;
use vesper_kernel::Pid;
use vesper_kernel::proc::Mapping;
use vesper_unwind::Frame;

use super::{AddressMap, find};

/// The first bytes of each file that a process has loaded.
///
/// Without perf events nothing reports that a plugin was unloaded and another put at its address.
/// Comparing these bytes finds that out for far less than reading all the mappings at every sample.
pub struct LoadedFiles {
    headers: FxHashMap<u32, (u64, Vec<u8>)>,
}

impl LoadedFiles {
    pub fn note(tid: Pid, mappings: &[Mapping], map: &AddressMap) -> LoadedFiles {
        let mut headers = FxHashMap::default();
        let mut file_start = None;
        for mapping in mappings.iter().filter(|mapping| mapping.inode != 0) {
            if mapping.offset == 0 && file_start.is_none_or(|start: &Mapping| start.inode != mapping.inode) {
                file_start = Some(mapping);
            }
            let start =
                file_start.filter(|start| start.inode == mapping.inode).map(|start| start.range.start);
            if let Some((start, region)) = start.zip(map.find(mapping.range.start)) {
                headers.entry(region.module).or_insert_with(|| (start, find::header(tid, start)));
            }
        }
        LoadedFiles { headers }
    }

    pub fn still_hold(&self, tid: Pid, frames: &[Frame]) -> bool {
        let mut modules: Vec<u32> =
            frames.chunk_by(|a, b| a.module == b.module).map(|run| run[0].module).collect();
        modules.sort_unstable();
        modules.dedup();
        let mut headers = modules.iter().filter_map(|module| self.headers.get(module));
        headers.all(|(address, bytes)| find::header(tid, *address) == *bytes)
    }
}
