//! Open calls on their way to another tree: that of the thread that a fiber moved to, or that has been switched on.

use vesper_bare::system;
use vesper_protocol::area::Node;

use crate::thread::Recording;
use crate::{kernel, single_calls, tree};

#[derive(Clone, Copy)]
pub struct OpenCall {
    pub key: u64,
    pub frame: u64,
    pub age: u64,
}

impl OpenCall {
    pub fn reopen(&self, recording: &Recording, node: &Node) {
        node.start.set(recording.now().wrapping_sub(self.age));
        node.frame.set(self.frame);
        single_calls::taken_up(recording, node, 0);
    }
}

/// Innermost first, in pages of its own.
pub struct Path(pub &'static mut [OpenCall]);

impl Path {
    pub fn new(length: usize, calls: impl Iterator<Item = OpenCall>) -> Option<Path> {
        let pages = system::map_private(length * size_of::<OpenCall>()).ok()?;
        // SAFETY: the pages are fresh and large enough, and zeros are a call.
        let path = Path(unsafe { core::slice::from_raw_parts_mut(pages.cast(), length) });
        path.0.iter_mut().zip(calls).for_each(|(place, call)| *place = call);
        Some(path)
    }
}

/// Makes them the thread's open calls, without counting them. The innermost comes first.
pub fn reopen(calls: &[OpenCall], recording: &Recording) {
    let Some(mut parent) = tree::node_at(&recording.thread.root) else { return };
    for call in calls.iter().rev() {
        let Some(node) = tree::child(recording, parent, call.key) else { break };
        call.reopen(recording, node);
        parent = node;
    }
    recording.set_current(parent);
}

impl Drop for Path {
    fn drop(&mut self) {
        // SAFETY: the pages are its own.
        unsafe { kernel::unmap(self.0.as_ptr() as u64, size_of_val(self.0)) };
    }
}
