//! Writes the copy of each probed function.

mod branches;
mod controls;
mod copies;
mod guards;
mod inner_jumps;

use rustc_hash::FxHashSet;

use self::copies::Link;
pub(crate) use self::copies::{CopiedPart, Copies};
use self::inner_jumps::InnerJump;
use super::assembler::INT3;
use super::body::{Action, Condition, Ending, Step};
use super::sites::{Site, Sites};
use crate::frames::Frame;
use crate::keys::Keys;
use crate::survey::{Part, Survey};
use crate::writer::Writer;
use crate::{Inserted, Plan};

const ALIGNMENT: u64 = 16;

/// Widening one jump can put others out of reach. After this many rounds, all of them are widened.
const MOST_ROUNDS: usize = 6;

pub(crate) struct Copier<'c, 'a> {
    survey: &'c Survey<'a>,
    keys: &'c mut Keys,
    sites: Sites,
    is_open: Vec<bool>,
    out: &'c mut Writer,
    copies: Copies,
    /// Each branch to a probed function: where it ends, and the function.
    entry_references: Vec<(u64, usize)>,
    current: Current,
}

/// The function that is being copied.
#[derive(Default)]
struct Current {
    function: usize,
    key: u32,
    inserted: Vec<Inserted>,
    /// Just after the sites of its entry.
    body: u64,
    /// The first site of the step that is being copied, if that is an exit.
    exit: Option<u64>,
    jumps: Vec<InnerJump>,
    /// The original addresses of the short jumps that no longer reach.
    widened: FxHashSet<u64>,
    widens_all: bool,
}

impl<'c, 'a> Copier<'c, 'a> {
    /// Copies the functions that have keys, to the end of `out`.
    pub fn copy(
        survey: &'c Survey<'a>,
        plan: &Plan,
        keys: &'c mut Keys,
        sites: Sites,
        out: &'c mut Writer,
    ) -> Copies {
        let is_probed: Vec<bool> =
            (0..survey.functions.len()).map(|of| keys.of_function(of).is_some()).collect();
        let inserted = plan.insertions_by_function();
        let mut copier = Copier {
            survey,
            keys,
            out,
            sites,
            is_open: survey.may_leave_frames_open(&is_probed, &inserted),
            copies: Copies { first_parts: vec![None; is_probed.len()], ..Copies::default() },
            entry_references: Vec::new(),
            current: Current::default(),
        };
        for (function, inserted) in inserted.into_iter().enumerate().filter(|(of, _)| is_probed[*of]) {
            copier.function(function, inserted);
        }
        for (end, function) in copier.entry_references {
            copier.out.aim(end, copier.copies.entry_of(function).expect("a function with a key is copied"));
        }
        copier.copies
    }

    fn function(&mut self, function: usize, inserted: Vec<Inserted>) {
        let (start, first) = (self.out.here(), self.copies.parts.len());
        let (origins, table_references) = (self.copies.origins.len(), self.copies.table_references.len());
        let entry_references = self.entry_references.len();
        self.copies.first_parts[function] = Some(first);
        let key = self.keys.of_function(function).expect("only functions with keys are copied");
        self.current = Current { function, key, inserted, ..Current::default() };
        for round in 1.. {
            self.survey.members[function].iter().for_each(|&part| self.part(part));
            if self.aim_inner_jumps(first) {
                break;
            }
            self.current.widens_all = round >= MOST_ROUNDS;
            self.out.rewind(start);
            self.copies.parts.truncate(first);
            self.copies.origins.truncate(origins);
            self.copies.table_references.truncate(table_references);
            self.entry_references.truncate(entry_references);
        }
        if self.copies.table_references.len() > table_references {
            self.add_translations(first);
        }
    }

    fn part(&mut self, index: usize) {
        let part = &self.survey.parts[index];
        let is_main = part.start == self.survey.functions[self.current.function].address;
        let start = self.out.align(if is_main { ALIGNMENT } else { 1 }, INT3);
        self.origin(part.start, if is_main { 0 } else { self.current.key }, 0);
        let (mut steps, mut exits, mut copied) = (Vec::with_capacity(part.body.steps.len()), Vec::new(), 0);
        for step in &part.body.steps {
            self.out.put(&part.code[copied..step.offset as usize]);
            copied = step.end() as usize;
            steps.push((self.out.here() - start) as u32);
            if is_main || step.action != Action::Entry {
                self.step(part, step);
            }
            if let Some(exit) = self.current.exit.take() {
                exits.push((exit - start) as u32..(self.out.here() - start) as u32);
            }
        }
        self.copies.parts.push(CopiedPart { part: index, start, end: self.out.here(), steps, exits });
    }

    fn step(&mut self, part: &Part, step: &Step) {
        match step.action {
            Action::Entry => self.enter(part),
            Action::LandingPad => self.resume(part, step),
            Action::End(Ending::Closed) => {}
            Action::End(_) => self.out.jump(Condition::Always, part.end()),
            Action::Padding { aligns_loop: true } => self.out.align_running(ALIGNMENT),
            Action::Padding { aligns_loop: false } => {}
            Action::Relative | Action::Trap => self.as_it_was(part, step),
            Action::Return => {
                let address = part.start + u64::from(step.offset);
                self.leave_by_return(address, |copier| copier.as_it_was(part, step));
            }
            Action::Call { callee, flags_live } => self.call(part, step, callee, flags_live),
            Action::Jump { callee, condition } => self.jump(part, step, callee, condition),
        }
    }

    fn origin(&mut self, original: u64, key: u32, import: u32) {
        self.origin_at(self.out.here(), original, key, import);
    }

    fn origin_at(&mut self, copy: u64, original: u64, key: u32, import: u32) {
        self.copies.origins.push(Link { copy, original, key, import });
    }

    fn site(&mut self, site: Site) {
        self.sites.write(self.out, site);
    }

    fn resume(&mut self, part: &Part, step: &Step) {
        // Assembly may have an FDE that says nothing of what it pushes.
        let is_credible = !(part.rows.never_change() && part.body.stack.moves_rsp);
        let frame = part.frame_at(step);
        self.site(Site::Resume(if is_credible || frame != Frame::BARE { frame } else { Frame::Unknown }));
    }

    fn as_it_was(&mut self, part: &Part, step: &Step) {
        self.out.relocated(bytes_of(part, step), step);
    }
}

fn bytes_of<'a>(part: &Part<'a>, step: &Step) -> &'a [u8] {
    &part.code[step.offset as usize..step.end() as usize]
}
