//! The copies of calls and jumps.

use super::{Copier, bytes_of};
use crate::frames::Frame;
use crate::survey::{Part, Route};
use crate::x86_64::assembler::CALL;
use crate::x86_64::body::{Callee, Condition, Holder, Step};
use crate::x86_64::sites::Site;
use crate::x86_64::translation::Translation;
use crate::x86_64::{ENDBR64, decoder};

impl Copier<'_, '_> {
    pub(super) fn call(&mut self, part: &Part, step: &Step, callee: Callee, flags_live: bool) {
        let matches = match callee {
            Callee::Import(import) => {
                let key = self.import_key(import);
                return self.import_call(part, step, key);
            }
            // Each import gets a call of its own, so that a return address tells which one is open.
            Callee::Computed(holder) => {
                self.guard(part, step, holder, |copier, key| copier.import_call(part, step, key))
            }
            _ => Vec::new(),
        };
        let function = step.call_target().and_then(|target| self.survey.function_at(target));
        self.bare_call(part, step, function, 0);
        let is_closed = function.map_or(callee == Callee::TlsDescriptor, |callee| !self.is_open[callee]);
        if !is_closed && !flags_live {
            self.resume_after_call(part, step);
        }
        matches.into_iter().for_each(|gap| self.out.land(gap));
    }

    /// An import returns nothing in the flags: what reads them is the block after a call that never returns.
    fn import_call(&mut self, part: &Part, step: &Step, key: u32) {
        self.site(Site::Call(key));
        self.bare_call(part, step, None, key);
        self.resume_after_call(part, step);
    }

    fn bare_call(&mut self, part: &Part, step: &Step, function: Option<usize>, import: u32) {
        if step.is_direct {
            self.out.relative(&CALL, step.operand);
            self.redirect(function);
        } else {
            self.as_it_was(part, step);
        }
        self.origin(part.start + u64::from(step.end()), self.current.key, import);
    }

    fn resume_after_call(&mut self, part: &Part, step: &Step) {
        // `longjmp` comes back by an indirect jump.
        if part.code[step.end() as usize..].starts_with(&ENDBR64) {
            self.out.put(&ENDBR64);
        }
        self.resume(part, step);
    }

    pub(super) fn jump(&mut self, part: &Part, step: &Step, callee: Callee, condition: Condition) {
        let is_bare = part.frame_at(step) == Frame::BARE;
        match callee {
            Callee::Code => match self.survey.route(self.current.function, part, step) {
                Route::Inner(member) => self.inner_jump(part, step, condition, member),
                Route::Tail(function) => self.tail_jump(part, step, callee, condition, Some(function)),
                Route::Stray => self.out.jump(condition, step.operand),
            },
            Callee::Case { flags_live } => {
                self.translate(part, step, true, flags_live);
                self.as_it_was(part, step);
            }
            Callee::Computed(holder) => {
                if !is_bare || !self.survey.has_only_tail_jumps(self.current.function) {
                    self.translate(part, step, false, true);
                }
                if is_bare && holder != Holder::RedZone {
                    self.leave_by_jump();
                    let matches = self.guard(part, step, holder, |copier, key| copier.site(Site::Tail(key)));
                    matches.into_iter().for_each(|gap| self.out.land(gap));
                }
                self.as_it_was(part, step);
            }
            _ if is_bare => self.tail_jump(part, step, callee, condition, None),
            _ if step.is_direct => self.out.jump(condition, step.operand),
            _ => self.as_it_was(part, step),
        }
    }

    /// The probes come after the test of the condition, since they change the flags.
    fn tail_jump(
        &mut self,
        part: &Part,
        step: &Step,
        callee: Callee,
        condition: Condition,
        function: Option<usize>,
    ) {
        let not_taken = match condition {
            Condition::Flags(code) if self.current.inserted.is_empty() => {
                Some(self.out.skip(Condition::Flags(code ^ 1)))
            }
            Condition::Flags(code) => Some(self.out.skip_far(Condition::Flags(code ^ 1))),
            _ => None,
        };
        self.leave_by_jump();
        if let Callee::Import(import) = callee {
            let key = self.import_key(import);
            self.site(Site::Tail(key));
        }
        if step.is_direct {
            self.out.jump(Condition::Always, step.operand);
            self.redirect(function);
        } else {
            self.as_it_was(part, step);
        }
        not_taken.into_iter().for_each(|gap| self.out.land(gap));
    }

    fn translate(&mut self, part: &Part, step: &Step, includes_entry: bool, keeps_flags: bool) {
        let parts: Vec<_> =
            self.survey.parts_of(self.current.function).map(|part| part.start..part.end()).collect();
        let jump = decoder(bytes_of(part, step), part.start + u64::from(step.offset)).decode();
        let (end, first) = Translation { parts: &parts, includes_entry, keeps_flags }.write(self.out, &jump);
        self.copies.table_references.push((end, self.copies.translations.len() as u64 + first));
    }

    fn import_key(&mut self, import: u32) -> u32 {
        self.keys.of_import(self.survey.slots.imports[import as usize])
    }

    /// Makes the branch just written go straight to the function's copy, if it has one.
    fn redirect(&mut self, function: Option<usize>) {
        let probed = function.filter(|&function| self.keys.of_function(function).is_some());
        self.entry_references.extend(probed.map(|function| (self.out.here(), function)));
    }
}
