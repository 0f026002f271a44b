use std::ops::Range;

use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, proc};

use super::Modules;

/// An executable mapping.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub range: Range<u64>,
    pub module: u32,
    /// A mapped address less this is the module's own. `None` for a marker, which has one address.
    pub bias: Option<u64>,
}

/// The executable mappings of one process, as they are now.
///
/// The kernel does not report unmapping, so a region stays until another is laid over it.
#[derive(Clone, Debug, Default)]
pub struct AddressMap {
    /// Sorted, with no overlap.
    regions: Vec<Region>,
}

impl AddressMap {
    /// `rights` are the last that it was known to have.
    pub fn of_process(pid: Pid, modules: &mut Modules, rights: &mut Rights) -> AddressMap {
        let (tid, mut map) = (proc::live_thread(pid), AddressMap::default());
        *rights = rights.latest(tid);
        for mapping in proc::maps(tid).unwrap_or_default().iter().filter(|mapping| mapping.executable) {
            map.insert(modules.region(tid, mapping, rights));
        }
        map
    }

    pub(crate) fn region_count(&self) -> usize {
        self.regions.len()
    }

    pub fn insert(&mut self, new: Region) {
        let first = self.regions.partition_point(|old| old.range.end <= new.range.start);
        let end = self.regions.partition_point(|old| old.range.start < new.range.end);
        let covered = &self.regions[first..end];
        let before = covered.first().map(|old| Region { range: old.range.start..new.range.start, ..*old });
        let after = covered.last().map(|old| Region { range: new.range.end..old.range.end, ..*old });
        let pieces =
            [before, Some(new), after].into_iter().flatten().filter(|region| !region.range.is_empty());
        self.regions.splice(first..end, pieces);
    }

    pub fn find(&self, address: u64) -> Option<&Region> {
        let index = self.regions.partition_point(|region| region.range.end <= address);
        self.regions.get(index).filter(|region| region.range.start <= address)
    }

    /// The same code in every mapping of its file.
    pub fn copies(&self, address: u64) -> impl Iterator<Item = u64> {
        let own =
            self.find(address).and_then(|region| Some((region.module, address.wrapping_sub(region.bias?))));
        self.regions.iter().filter_map(move |region| {
            let (_, stated) = own.filter(|&(module, _)| module == region.module)?;
            Some(stated.wrapping_add(region.bias?)).filter(|copy| region.range.contains(copy))
        })
    }

    /// Whether the address is in code that no ELF file describes.
    pub fn is_generated(&self, address: u64) -> bool {
        self.find(address).is_some_and(|region| region.bias.is_none())
    }

    /// Where the unbroken run of executable memory around an address begins.
    pub fn start_of_run(&self, address: u64) -> u64 {
        let below = &self.regions[..self.regions.partition_point(|region| region.range.start <= address)];
        let run = below.chunk_by(|one, next| one.range.end == next.range.start).next_back();
        run.map_or(address, |run| run[0].range.start)
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_latest_mapping_of_an_address_wins(mappings in prop::collection::vec((0..48u64, 1..16u64), 0..20)) {
            let mut map = AddressMap::default();
            let mut model = [None; 64];
            for ((start, length), module) in mappings.into_iter().zip(0..) {
                map.insert(Region { range: start..start + length, module, bias: None });
                model[start as usize..][..length as usize].fill(Some(module));
            }
            let found: Vec<_> = (0..64).map(|address| map.find(address).map(|region| region.module)).collect();
            prop_assert_eq!(found, model);
        }
    }
}
