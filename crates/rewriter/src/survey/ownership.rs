//! Tells functions from cold parts, and finds the function of each cold part.
//!
//! A wrong guess is safe. A part that is given to the wrong function runs in its original form, and one that
//! is taken for a function still has to pass the checks on its entry. Only `_start` is given to none.

use super::landmarks::{Landmarks, within};
use super::{Part, Parts};
use crate::elf::Elf;
use crate::frames::Frame;
use crate::{Function, Obstacle};

/// Gives the functions, and the parts of each.
pub(super) fn group(file: &Elf, parts: &mut Parts, marks: &Landmarks) -> (Vec<Function>, Vec<Vec<usize>>) {
    let links = Links::of(parts, marks);
    let mut is_cold: Vec<bool> = (0..parts.len()).map(|index| links.is_cold(index)).collect();
    let dependents = links.dependents(&is_cold);
    links.promote_orphans(&mut is_cold, &dependents);

    let function = |address, size, obstacle| Function { address, size, is_small: false, obstacle };
    let is_start =
        |part: &Part| part.start == file.entry() && part.rows.at(part.body.entry_offset) != Frame::BARE;
    let mains = parts.iter().enumerate().filter(|(index, part)| !is_cold[*index] && !is_start(part));
    let mut found: Vec<_> =
        mains.map(|(index, of)| (function(of.start, of.code.len() as u64, None), vec![index])).collect();
    for named in marks.symbols.iter().filter(|named| !named.is_cold && named.address != file.entry()) {
        let obstacle = match parts.holding(named.address) {
            Some(part) if part.start == named.address => continue,
            Some(_) => Obstacle::SharedCode,
            None => Obstacle::NoUnwindTable,
        };
        found.push((function(named.address, named.size, Some(obstacle)), Vec::new()));
    }
    found.sort_by_key(|(function, _)| function.address);
    let (functions, mut members): (Vec<_>, Vec<Vec<usize>>) = found.into_iter().unzip();

    for (function, members) in members.iter_mut().enumerate() {
        let mut next = 0;
        while let Some(&part) = members.get(next) {
            next += 1;
            parts.set_owner(part, function);
            for &cold in &dependents[part] {
                if is_cold[cold] && parts[cold].owner.is_none() {
                    parts.set_owner(cold, function);
                    members.push(cold);
                }
            }
        }
    }
    (functions, members)
}

struct Links<'l, 'a> {
    parts: &'l Parts<'a>,
    marks: &'l Landmarks,
    /// For each part, the others that jump into it or have a landing pad in it.
    sources: Vec<Vec<usize>>,
}

impl<'l, 'a> Links<'l, 'a> {
    fn of(parts: &'l Parts<'a>, marks: &'l Landmarks) -> Links<'l, 'a> {
        let mut sources = vec![Vec::new(); parts.len()];
        for (index, part) in parts.iter().enumerate() {
            let targets =
                part.jump_targets().chain(part.landing_pads()).chain(marks.cases[index].iter().copied());
            for other in
                targets.filter(|&target| !part.contains(target)).filter_map(|target| parts.find(target))
            {
                if sources[other].last() != Some(&index) {
                    sources[other].push(index);
                }
            }
        }
        Links { parts, marks, sources }
    }

    fn is_cold(&self, index: usize) -> bool {
        if let Some(is_cold) = self.is_plainly_cold(index) {
            return is_cold;
        }
        let (part, sources) = (&self.parts[index], &self.sources[index]);
        let is_entry = |other| self.is_plainly_cold(other).map_or(self.is_pointed_to(other), |is| !is);
        // A function and its cold part jump into each other, so that alone does not tell which is which.
        let mut partners = self.rejoined(index).filter(|other| sources.contains(other));
        if self.is_pointed_to(index) {
            // The pointer may be a label's.
            return partners.any(|other| is_entry(other) && part.is_split_from(&self.parts[other]));
        }
        let seems_cold =
            |other| self.is_plainly_cold(other).unwrap_or_else(|| self.parts[other].is_split_from(part));
        if partners.any(|other| is_entry(other) || !seems_cold(other)) {
            return true;
        }
        let &[only] = &sources[..] else { return false };
        part.is_split_from(&self.parts[only]) || self.rejoined(only).any(|other| other == index)
    }

    /// Where a call, a symbol or the frame at its start settles it.
    fn is_plainly_cold(&self, index: usize) -> Option<bool> {
        let part = &self.parts[index];
        if !within(&self.marks.called, part.start..part.end()).is_empty() {
            return Some(false);
        }
        // With hot-cold splitting, clang names true functions `f.cold.1`; but those are called.
        let named = self.marks.symbol_at(part.start).map(|named| named.is_cold);
        named.or((part.rows.at(0) != Frame::BARE).then_some(true))
    }

    /// By anything but a jump table.
    fn is_pointed_to(&self, index: usize) -> bool {
        let start = self.parts[index].start;
        self.marks.taken.binary_search(&start).is_ok()
            && !self.sources[index].iter().any(|&source| self.marks.cases[source].contains(&start))
    }

    /// Makes functions of cold parts that no function leads to, the likeliest first, until none is left.
    fn promote_orphans(&self, is_cold: &mut [bool], dependents: &[Vec<usize>]) {
        let (mut orphans, mains): (Vec<usize>, Vec<usize>) = (0..is_cold.len()).partition(|&of| is_cold[of]);
        let mut is_reached = vec![false; is_cold.len()];
        orphans.sort_by_cached_key(|&of| {
            (self.is_plainly_cold(of).is_some(), !self.is_pointed_to(of), self.parts[of].fde)
        });
        let mut pending = Vec::new();
        for root in mains.into_iter().chain(orphans) {
            is_cold[root] &= is_reached[root];
            pending.push(root);
            while let Some(part) = pending.pop() {
                if !std::mem::replace(&mut is_reached[part], true) {
                    pending.extend(&dependents[part]);
                }
            }
        }
    }

    /// The parts into whose middle this one jumps.
    fn rejoined(&self, index: usize) -> impl Iterator<Item = usize> {
        let outward =
            self.parts[index].jump_targets().filter(move |&target| !self.parts[index].contains(target));
        outward
            .filter_map(|target| self.parts.find(target).filter(|&other| self.parts[other].start != target))
    }

    /// For each part, the cold parts that belong to the same function.
    fn dependents(&self, is_cold: &[bool]) -> Vec<Vec<usize>> {
        let mut dependents = vec![Vec::new(); is_cold.len()];
        for cold in (0..is_cold.len()).filter(|&index| is_cold[index]) {
            let relatives = || self.sources[cold].iter().copied().chain(self.rejoined(cold));
            match relatives()
                .find(|&main| !is_cold[main] && self.parts[cold].is_split_from(&self.parts[main]))
            {
                Some(main) => dependents[main].push(cold),
                None => relatives().for_each(|other| dependents[other].push(cold)),
            }
        }
        dependents
    }
}
