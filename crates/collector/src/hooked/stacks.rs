use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use vesper_kernel::Pid;
use vesper_kernel::rights::Rights;
use vesper_profile::Marker;
use vesper_protocol::tallies::{INTERRUPTED, MANAGED, MORE_PATHS, Node, ROOT, SITE, TRUNCATED};
use vesper_sampler::{AddressMap, Modules, present};
use vesper_unwind::Frame;

use super::books::Books;
use super::managed::Managed;

#[derive(Clone, Copy)]
pub struct Path {
    pub id: u32,
    /// If the stack is cut, the key of the outermost module that was found.
    pub cut_in: Option<u32>,
    caller: Option<u32>,
    pub innermost: Frame,
}

/// One process's nodes, as call paths.
pub struct Stacks {
    pid: Pid,
    rights: Rights,
    /// Each holds the libraries of that load, and of the earlier ones that were still there.
    maps: BTreeMap<u32, AddressMap>,
    /// By node.
    paths: Vec<Option<Path>>,
    /// Once it has asked about .NET's code or types.
    pub managed: Option<Managed>,
}

impl Stacks {
    pub fn new(pid: Pid) -> Stacks {
        Stacks {
            pid,
            rights: Rights::of_target(pid),
            maps: BTreeMap::new(),
            paths: Vec::new(),
            managed: None,
        }
    }

    pub fn read_mappings(&mut self, books: &mut Books, load: u32) {
        self.maps.insert(load, AddressMap::of_process(self.pid, &mut books.modules, &mut self.rights));
    }

    /// The keys of those that it began with.
    pub fn modules(&self) -> impl Iterator<Item = u32> {
        self.maps.values().take(1).flat_map(AddressMap::regions).map(|region| region.module)
    }

    pub fn path(&mut self, books: &mut Books, nodes: &[Node], innermost: u32) -> Path {
        let known = |paths: &[Option<Path>], index: u32| paths.get(index as usize).copied().flatten();
        let (mut missing, mut index) = (Vec::new(), innermost);
        while known(&self.paths, index).is_none()
            && let Some(node) = nodes.get(index as usize)
            && let parent = node.parent.load(Relaxed)
            && (1..index).contains(&parent)
        {
            missing.push((index, node));
            index = parent;
        }
        books.is_damaged |= index > MORE_PATHS && known(&self.paths, index).is_none();
        let mut path = known(&self.paths, index).or_else(|| {
            let marker = match index {
                ROOT if !missing.is_empty() => return None,
                ROOT | TRUNCATED => Marker::Truncated,
                _ => Marker::MorePaths,
            };
            Some(beneath(books, None, Modules::marker_frame(marker)))
        });
        for (index_of_node, node) in missing.into_iter().rev() {
            let frame = self.frame(books, node);
            let cut_in = path.and_then(|path| path.cut_in).or((index == TRUNCATED).then_some(frame.module));
            let longer = match path.zip(self.managed.as_ref()) {
                Some((path, managed)) if managed.helpers.contains(&frame) => path,
                Some((path, _)) => presented(books, path, frame),
                None => beneath(books, path.map(|path| path.id), frame),
            };
            path = Some(Path { cut_in, ..longer });
            self.paths.resize(self.paths.len().max(index_of_node as usize + 1), None);
            self.paths[index_of_node as usize] = path;
        }
        path.expect("a root with no frame beneath it has a marker")
    }

    /// The key of the module whose data holds an address, and the address there. Data follows its module's code.
    pub fn variable(&mut self, books: &mut Books, address: u64, load: u32) -> Option<(u32, u64)> {
        let regions = (address != 0).then(|| self.map(books, load))??.regions();
        let below = regions.iter().rfind(|region| region.range.start <= address && region.bias.is_some())?;
        Some((below.module, address.wrapping_sub(below.bias?)))
    }

    fn map(&mut self, books: &mut Books, load: u32) -> Option<&AddressMap> {
        if self.maps.range(load..).next().is_none() {
            self.read_mappings(books, load);
        }
        self.maps.range(load..).next().map(|(_, map)| map)
    }

    pub fn frame(&mut self, books: &mut Books, node: &Node) -> Frame {
        let (key, load) = (node.key.get(), node.value.load(Relaxed));
        books.is_damaged |= key & SITE != 0 || key & MANAGED != 0 && self.managed.is_none();
        if key & MANAGED != 0 {
            let frame = self.managed.as_ref().and_then(|managed| managed.frame(key & !MANAGED));
            return frame.unwrap_or(Modules::marker_frame(Marker::Anonymous));
        }
        let is_call = key & INTERRUPTED == 0;
        let address = (key & !INTERRUPTED).wrapping_sub(is_call.into());
        let region = self.map(books, load).and_then(|map| map.find(address)).cloned();
        // What .NET's host loaded before the profiler began has no load of its own.
        let region = region.or_else(|| self.managed.as_ref()?.code.map().find(address).cloned());
        match region.and_then(|region| Some((region.module, region.bias?))) {
            Some((module, bias)) => Frame { module, address: address.wrapping_sub(bias), is_call },
            None => Modules::marker_frame(Marker::Anonymous),
        }
    }
}

pub fn beneath(books: &mut Books, caller: Option<u32>, innermost: Frame) -> Path {
    Path { id: books.tally.child(caller, innermost), cut_in: None, caller, innermost }
}

/// As a sample would show it, where a frame may merge with its caller or take that one's place.
fn presented(books: &mut Books, path: Path, frame: Frame) -> Path {
    let mut shown = Vec::new();
    present([path.innermost, frame].into_iter(), &books.modules, &books.assemblies, &mut shown);
    shown.dedup_by(|inner, outer| inner == outer && *inner != frame);
    let Some((&first, rest)) = shown.split_first() else { return path };
    let first = beneath(books, path.caller, first);
    rest.iter().fold(first, |path, &frame| beneath(books, Some(path.id), frame))
}
