//! A process's area and its annex, in one mapping.

use std::io;
use std::os::fd::OwnedFd;

use rustix::process::{Resource, getrlimit};
use vesper_kernel::shared::SharedMemory;
use vesper_kernel::{Pid, address_space, proc};
use vesper_profile::Timing;
use vesper_protocol::annex::{Annex, Histogram, Index, Keeper, MOST_WATCHED, Passage, Shape};
use vesper_protocol::area::{Area, Node};

use super::AREA_NAME;
use crate::Settings;

/// It takes at most this part of a limit on the address space.
const SHARE_OF_ADDRESS_SPACE: u64 = 16;
const SMALLEST_TREE: usize = 1 << 20;
/// The histograms have this part of the tree's size besides.
const HISTOGRAM_DIVISOR: usize = 4;

pub struct Memory {
    shared: SharedMemory,
    area_words: usize,
    /// The target can change its own copy.
    shape: Shape,
}

impl Memory {
    /// Also gives the descriptor for the process.
    pub fn new(pid: Pid, settings: &Settings) -> io::Result<(Memory, OwnedFd)> {
        let allowed = proc::address_space_limit(pid).map_or(u64::MAX, |all| all / SHARE_OF_ADDRESS_SPACE);
        // Shared memory counts as a file.
        let largest_file = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        let allowed = allowed.min(largest_file.saturating_sub(Area::NODES_OFFSET as u64)) as usize;
        let mut tree = settings.tree_limit.next_multiple_of(SMALLEST_TREE);
        while tree > SMALLEST_TREE && tree + shape(tree, settings).size() > allowed {
            tree -= SMALLEST_TREE;
        }
        while tree > SMALLEST_TREE && !leaves_room_for_others(tree + shape(tree, settings).size()) {
            tree = (tree / 2).next_multiple_of(SMALLEST_TREE);
        }
        let (size, shape) =
            (Area::NODES_OFFSET.next_multiple_of(align_of::<Index>()) + tree, shape(tree, settings));
        let (shared, descriptor) = SharedMemory::new(AREA_NAME, size + shape.size())?;
        let memory = Memory { shared, area_words: size / size_of::<u64>(), shape };
        memory.area().header.size.set(size as u64);
        memory.area().header.annex.set(shape);
        Ok((memory, descriptor))
    }

    pub fn size(&self) -> u64 {
        size_of_val(self.shared.words()) as u64
    }

    pub fn area(&self) -> Area<'_> {
        Area::new(&self.shared.words()[..self.area_words])
            .expect("it is aligned to a page, and has room for the threads")
    }

    /// `None` unless calls are timed.
    pub fn annex(&self) -> Option<Annex<'_>> {
        Annex::new(&self.shared.words()[self.area_words..], self.shape)
    }
}

/// Vesper maps the memory of all processes, under one `ulimit -v`.
pub fn leaves_room_for_others(bytes: usize) -> bool {
    const CROWD: usize = 8;
    address_space::can_spare(CROWD.saturating_mul(bytes))
}

fn shape(tree: usize, settings: &Settings) -> Shape {
    if settings.timing == Timing::Counts {
        return Shape::default();
    }
    let keepers =
        if settings.slowest.is_empty() { 0 } else { (tree / size_of::<Keeper>()).clamp(1, MOST_WATCHED) };
    let passages = (settings.timeline_limit.unwrap_or(0) as usize).min(tree / size_of::<Passage>());
    // The nodes also fill the rest of the page before them.
    let shadows = if keepers + passages > 0 { (tree + align_of::<Index>()) / size_of::<Node>() } else { 0 };
    Shape { histograms: tree / HISTOGRAM_DIVISOR / size_of::<Histogram>(), shadows, keepers, passages }
}
