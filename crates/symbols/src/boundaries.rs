use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use vesper_image::{Image, ImageAddress, Section};

use crate::function_table::FunctionTable;
use crate::x86;

/// Enough for `_start`, or for a function that only passes its arguments on.
const SHORT_FUNCTION: usize = 64;

/// Decoding more than this would hold up the summary.
const MOST_DECODED_CODE: usize = 8 << 20;

const LARGE_CODE: u64 = 1 << 20;
/// `_start`, and the helpers that follow it.
const START_UP_CODE: u64 = 256;

/// Finds the start of a function that no symbol's size covers.
pub(crate) struct Boundaries {
    image: Arc<Image>,
    /// Whether the symbols list static functions too, so that a label reaches to the next one.
    complete_symbols: bool,
    main: Option<u64>,
    /// Functions that only an export jumps to: their start, and the export's.
    export_bodies: Vec<(u64, u64)>,
    call_targets: OnceCell<Vec<u64>>,
}

impl Boundaries {
    pub fn new(image: Arc<Image>, complete_symbols: bool) -> Boundaries {
        let entry = image.entry();
        let main = x86::main_of_start(&image.read(entry, SHORT_FUNCTION), entry.0);
        Boundaries { image, complete_symbols, main, export_bodies: Vec::new(), call_targets: OnceCell::new() }
    }

    /// The vDSO's exports are often a jump to a nameless function that does all their work.
    pub fn follow_exports(&mut self, functions: &FunctionTable) {
        let jumps = functions.ranges().filter_map(|export| {
            let size = SHORT_FUNCTION.min((export.end - export.start) as usize);
            Some((
                x86::forwarded_to(&self.image.read(ImageAddress(export.start), size), export.start)?,
                export.start,
            ))
        });
        let jumps: Vec<_> = jumps.collect();
        let is_sole =
            |&(body, export): &(u64, u64)| jumps.iter().all(|other| other.0 != body || other.1 == export);
        self.export_bodies = jumps.iter().copied().filter(is_sole).collect();
    }

    /// The two names that the code itself gives away.
    pub fn name(&self, start: u64) -> Option<&'static str> {
        let known = [(self.main?, "main"), (self.image.entry().0, "_start")];
        known.into_iter().find(|&(address, _)| address == start).map(|(_, name)| name)
    }

    pub fn start_of(&self, address: u64, functions: &FunctionTable) -> u64 {
        let tables = self.image.unwind_tables();
        let previous = functions.previous(address);
        let label = previous.clone().filter(|symbol| symbol.is_empty()).map(|symbol| symbol.start);
        if let Some(entry) = tables.entry_range(ImageAddress(address)) {
            let start = entry.start.0;
            // glibc starts the entry of its signal trampoline one byte early, for the sake of unwinders.
            let trampoline =
                functions.previous(start.saturating_add(1)).filter(|symbol| symbol.start > start);
            let export =
                self.export_bodies.iter().find(|(body, _)| *body == start).map(|(_, export)| *export);
            let label = label.filter(|&label| label >= start);
            return export.or(label).or(trampoline.map(|symbol| symbol.start)).unwrap_or(start);
        }

        let section =
            self.code_sections().map(Section::addresses).find(|code| code.contains(&ImageAddress(address)));
        let gap = [section.map(|code| code.start), tables.previous_end(ImageAddress(address))];
        let gap =
            gap.into_iter().flatten().map(|start| start.0).chain(previous.map(|symbol| symbol.end)).max();
        if let Some(label) = label.filter(|&label| self.complete_symbols && Some(label) == gap) {
            return label;
        }
        if let Some(start) =
            gap.filter(|_| label.is_none() && self.is_start_up_code_of_large_program(address))
        {
            return start;
        }
        let called = self.call_targets.get_or_init(|| self.find_call_targets());
        let called = called[..called.partition_point(|&target| target <= address)].last().copied();
        match gap.max(called) {
            // With static functions stripped, nothing says that the label reaches this far.
            Some(start) if Some(start) == label && start != address => start + 1,
            start => start.unwrap_or(address),
        }
    }

    /// The C runtime's few helpers have no unwind entries. Telling them apart is not worth decoding a compiler.
    fn is_start_up_code_of_large_program(&self, address: u64) -> bool {
        let is_short = |code: &Range<ImageAddress>| code.end.0 - code.start.0 <= SHORT_FUNCTION as u64;
        let sections = || self.code_sections().map(Section::addresses);
        sections().any(|code| code.end.0 - code.start.0 >= LARGE_CODE)
            && (address.wrapping_sub(self.image.entry().0) < START_UP_CODE
                || sections().any(|code| is_short(&code) && code.contains(&ImageAddress(address))))
    }

    fn code_sections(&self) -> impl Iterator<Item = &Section> {
        self.image.sections().iter().filter(|section| section.is_code())
    }

    fn find_call_targets(&self) -> Vec<u64> {
        let mut targets: Vec<u64> = self.main.into_iter().chain([self.image.entry().0]).collect();
        let mut allowance = MOST_DECODED_CODE;
        for section in self.code_sections().map(Section::addresses) {
            let code =
                self.image.read(section.start, allowance.min((section.end.0 - section.start.0) as usize));
            allowance -= code.len();
            targets.extend(x86::call_targets(&code, section.start.0));
        }
        targets.sort_unstable();
        targets.dedup();
        targets
    }
}
