//! Calls that were made while their thread was not recorded. They keep their places in the path, and are not counted.

use vesper_protocol::area::{NO_FRAME, Node, TRUNCATED_KEY};

use crate::path::{self, OpenCall, Path};
use crate::slow::{Probe, Site, WORD};
use crate::thread::Recording;
use crate::x86_64::locals;
use crate::{clr, module, parked, tree, unwind};

/// More than these go in pages of their own.
const CALLS_ON_STACK: usize = 16;
const TRUNCATED: OpenCall = OpenCall { key: TRUNCATED_KEY, frame: NO_FRAME, age: 0 };

/// Makes them the thread's open calls.
pub fn reopen(recording: &Recording, site: &Site) {
    with_calls(site, not_open(site), |calls| path::reopen(calls, recording));
}

pub fn exist(site: &Site) -> bool {
    find(site, not_open(site), &mut []) > 0
}

/// At two kinds of site, the function that holds it has not been entered, or has been left.
fn not_open(site: &Site) -> usize {
    matches!(site.probe, Probe::Enter | Probe::Tail).into()
}

/// For a probe whose own call, at `frame`, is not known: a switch to a fiber that was started unrecorded.
pub fn take_up(recording: &Recording, site: &Site, frame: u64) -> bool {
    with_calls(site, 0, |calls| {
        if let Some(own) = calls.iter().take(2).position(|call| call.frame == frame) {
            parked::note_switch();
            tree::chain(recording.current()).for_each(|node| parked::park(recording, node));
            path::reopen(calls.get(own..).unwrap_or_default(), recording);
        }
    });
    recording.current().frame.get() == frame
}

/// Innermost first.
fn with_calls(site: &Site, skipped: usize, then: impl FnOnce(&[OpenCall])) {
    let mut few = [TRUNCATED; CALLS_ON_STACK];
    let count = find(site, skipped, &mut few);
    if let Some(calls) = few.get(..count) {
        return then(calls);
    }
    match Path::new(count, core::iter::repeat(TRUNCATED)) {
        Some(path) => {
            find(site, skipped, path.0);
            then(path.0);
        }
        None => then(&[TRUNCATED]),
    }
}

/// Returns how many places they need. One after the last stands for the callers that could not be found.
fn find(site: &Site, mut skipped: usize, places: &mut [OpenCall]) -> usize {
    let (is_resume, mut count) = (matches!(site.probe, Probe::Resume), 0);
    let mut add = |key, frame| {
        if let Some(place) = places.get_mut(count) {
            *place = OpenCall { key, frame, age: Node::UNSEEN_START.wrapping_neg() };
        }
        count += 1;
    };
    let mut managed = clr::open_calls().peekable();
    let is_whole = !module::any_has_probes()
        || unwind::open_calls(site.position(), is_resume, &locals().readable, &mut |key, frame| {
            while let Some((key, frame)) = managed.next_if(|&(_, inner)| inner < frame - WORD) {
                add(key, frame);
            }
            match skipped {
                0 => add(key, frame - WORD),
                _ => skipped -= 1,
            }
        });
    managed.for_each(|(key, frame)| add(key, frame));
    count + usize::from(!is_whole && count > 0)
}
