use std::ops::Deref;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::thread;

use super::landmarks::{Landmarks, within};
use crate::Obstacle;
use crate::elf::Elf;
use crate::frames::{Frame, Lsda, Rows, Tables};
use crate::x86_64::{Action, Body, BodyDecoder, References, Step};

/// Of a function within its section.
const WIDEST_ALIGNMENT: u64 = 32;

/// The least code that is worth a thread of its own, and the most threads.
const SHARE_SIZE: u64 = 1 << 20;
const MOST_THREADS: usize = 8;

/// The code of one FDE: the main part of a function, or a cold one.
pub(crate) struct Part<'a> {
    pub start: u64,
    pub code: &'a [u8],
    /// An index in [`Tables::fdes`].
    pub fde: usize,
    pub rows: Rows,
    pub lsda: Option<Lsda<'a>>,
    pub body: Body,
    pub obstacle: Option<Obstacle>,
    /// The function that it belongs to.
    pub owner: Option<usize>,
    /// It has a jump table, or some pointer leads into its middle.
    pub has_labels: bool,
}

/// In the order of their addresses. None overlaps another.
pub(crate) struct Parts<'a> {
    list: Vec<Part<'a>>,
    starts: Vec<u64>,
}

impl<'a> Part<'a> {
    /// All but its body.
    fn read(file: &Elf<'a>, tables: &Tables<'a>, index: usize) -> Part<'a> {
        let fde = &tables.fdes[index];
        let cie = &tables.cies[fde.cie];
        let rows = Rows::of(cie, fde).filter(|_| !cie.is_signal_frame);
        let lsda = (fde.lsda != 0).then(|| Lsda::read(file, fde));
        Part {
            start: fde.start,
            code: file.read(fde.start, fde.size).unwrap_or_default(),
            fde: index,
            obstacle: (rows.is_none() || matches!(lsda, Some(None))).then_some(Obstacle::UnusualTables),
            rows: rows.unwrap_or_else(Rows::unknown),
            lsda: lsda.flatten(),
            body: Body::default(),
            owner: None,
            has_labels: false,
        }
    }

    pub fn end(&self) -> u64 {
        self.start + self.code.len() as u64
    }

    pub fn contains(&self, address: u64) -> bool {
        (self.start..self.end()).contains(&address)
    }

    pub fn starts_instruction(&self, address: u64) -> bool {
        self.body.starts_instruction(address.wrapping_sub(self.start))
    }

    /// gcc puts a cold part's FDE straight after its function's, and its code in another section.
    pub fn is_split_from(&self, main: &Part) -> bool {
        self.fde == main.fde + 1
            && !(main.start..=main.end().next_multiple_of(WIDEST_ALIGNMENT)).contains(&self.start)
    }

    pub fn frame_at(&self, step: &Step) -> Frame {
        self.rows.at(step.offset)
    }

    pub fn jump_targets(&self) -> impl Iterator<Item = u64> {
        self.body.steps.iter().filter_map(Step::jump_target)
    }

    pub fn landing_pads(&self) -> impl Iterator<Item = u64> {
        self.lsda.iter().flat_map(Lsda::landing_pads)
    }

    pub fn calls(&self) -> bool {
        self.body.steps.iter().any(|step| matches!(step.action, Action::Call { .. }))
    }

    pub fn has_indirect_jump(&self) -> bool {
        self.body.steps.iter().any(Step::is_indirect_jump)
    }
}

impl<'a> Parts<'a> {
    pub(super) fn decode(
        tables: &Tables<'a>,
        mut fdes: Vec<usize>,
        decoder: &mut BodyDecoder<'_, 'a>,
    ) -> Parts<'a> {
        fdes.sort_by_key(|&index| tables.fdes[index].start);
        let mut list: Vec<Part> = Vec::with_capacity(fdes.len());
        for index in fdes {
            let fde = &tables.fdes[index];
            match list.last_mut().filter(|last| last.end() > fde.start) {
                // Where the linker folded equal functions, it may have kept the FDE of each.
                Some(last) if (last.start, last.end()) == (fde.start, fde.start + fde.size) => {}
                Some(last) => last.obstacle = Some(Obstacle::UnusualTables),
                None => list.push(Part::read(decoder.file, tables, index)),
            }
        }
        decode_bodies(&mut list, decoder);
        let mut parts = Parts { starts: list.iter().map(|part| part.start).collect(), list };
        parts.mark_landing_pads();
        parts
    }

    /// The index of the part that holds the address.
    pub fn find(&self, address: u64) -> Option<usize> {
        self.first_after(address).checked_sub(1).filter(|&index| self.list[index].contains(address))
    }

    pub fn holding(&self, address: u64) -> Option<&Part<'a>> {
        self.find(address).map(|index| &self.list[index])
    }

    pub fn first_after(&self, address: u64) -> usize {
        self.starts.partition_point(|&start| start <= address)
    }

    pub(super) fn set_owner(&mut self, part: usize, function: usize) {
        self.list[part].owner = Some(function);
    }

    pub(super) fn mark_labels(&mut self, marks: &Landmarks) {
        for (part, cases) in self.list.iter_mut().zip(&marks.cases) {
            let names_itself = |step: &Step| step.action == Action::Relative && part.contains(step.operand);
            part.has_labels = !cases.is_empty()
                || !within(&marks.taken, part.start + 1..part.end()).is_empty()
                || part.body.steps.iter().any(names_itself);
        }
    }

    fn mark_landing_pads(&mut self) {
        let mut pads: Vec<u64> = self.list.iter().flat_map(Part::landing_pads).collect();
        pads.sort_unstable();
        pads.dedup();
        for part in &mut self.list {
            let within = &pads[pads.partition_point(|&pad| pad < part.start)
                ..pads.partition_point(|&pad| pad < part.end())];
            if !within.iter().all(|&pad| part.starts_instruction(pad)) {
                part.obstacle = part.obstacle.or(Some(Obstacle::SplitInstruction));
            } else if !within.is_empty() {
                part.body.mark_landing_pads(part.code, within.iter().map(|pad| (pad - part.start) as u32));
            }
        }
    }
}

/// This is most of a survey's work, so a large file gets several threads.
fn decode_bodies(parts: &mut [Part], decoder: &mut BodyDecoder) {
    const BATCH: usize = 256;
    let shares = parts.iter().map(|part| part.code.len() as u64).sum::<u64>() / SHARE_SIZE;
    let threads =
        thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(shares as usize);
    let batches = Mutex::new(parts.chunks_mut(BATCH));
    let work = || {
        let mut own = BodyDecoder { references: References::default(), ..*decoder };
        for part in std::iter::from_fn(|| batches.lock().ok()?.next()).flatten() {
            part.body = own.decode(part.code, part.start, &part.rows);
            part.obstacle = part.body.obstacle.or(part.obstacle);
        }
        own.references
    };
    let found = thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        let mut found = vec![work()];
        found.extend(
            helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))),
        );
        found
    });
    for references in found {
        decoder.references.taken.extend(references.taken);
        decoder.references.read.extend(references.read);
        decoder.references.splits_stack |= references.splits_stack;
    }
}

impl<'a> Deref for Parts<'a> {
    type Target = [Part<'a>];

    fn deref(&self) -> &[Part<'a>] {
        &self.list
    }
}
