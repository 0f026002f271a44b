//! Where control goes when it leaves a function other than by returning.

use super::{Part, Survey};
use crate::frames::Frame;
use crate::x86_64::{Action, Callee, Step};
use crate::{Inserted, Obstacle};

/// What a direct jump to the module's own code is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// Within the function, to the member with that index.
    Inner(usize),
    /// A tail call to that function.
    Tail(usize),
    /// Anything else. It goes to the original code, with no probe on the way.
    Stray,
}

impl Survey<'_> {
    pub(crate) fn route(&self, function: usize, part: &Part, jump: &Step) -> Route {
        if let Some(member) = self.member_holding(function, jump.operand) {
            return Route::Inner(member);
        }
        let follows_convention = |callee: &usize| {
            !matches!(
                self.functions[*callee].obstacle,
                Some(Obstacle::NotCalled | Obstacle::PrivateConvention)
            )
        };
        let callee = self.function_at(jump.operand).filter(follows_convention);
        callee.filter(|_| part.frame_at(jump) == Frame::BARE).map_or(Route::Stray, Route::Tail)
    }

    /// Whether its indirect jumps from a bare frame can be taken for tail calls with no check. Were one to land in
    /// the function after all, the original would run on unharmed, since it has nothing in the red zone.
    pub(crate) fn has_only_tail_jumps(&self, function: usize) -> bool {
        self.members[function].len() == 1
            && self
                .parts_of(function)
                .all(|part| !part.has_labels && (part.body.stack.red_zone == 0 || part.calls()))
    }

    pub(crate) fn member_holding(&self, function: usize, address: u64) -> Option<usize> {
        self.parts_of(function).position(|part| part.contains(address))
    }

    /// The function that has an FDE and starts there.
    pub(crate) fn function_at(&self, address: u64) -> Option<usize> {
        self.parts.holding(address)?.owner.filter(|&owner| self.functions[owner].address == address)
    }

    /// Whether the function can end with no `leave` site on the way, other than by an exception or a `longjmp`.
    pub fn has_unseen_exit(&self, function: usize) -> bool {
        self.parts_of(function).any(|part| {
            let is_stray = |step: &Step| {
                matches!(step.action, Action::Jump { callee: Callee::Code, .. })
                    && self.route(function, part, step) == Route::Stray
            };
            part.body.falls_through() || part.body.steps.iter().any(is_stray)
        })
    }

    pub(crate) fn has_tail_call(&self, function: usize) -> bool {
        self.parts_of(function).any(|part| {
            part.body.steps.iter().any(|step| match step.action {
                Action::Jump { callee: Callee::Code, .. } => {
                    matches!(self.route(function, part, step), Route::Tail(_))
                }
                Action::Jump { callee: Callee::Case { .. }, .. } => false,
                Action::Jump { callee: Callee::Computed(_), .. } if part.has_labels => false,
                Action::Jump { .. } => part.frame_at(step) == Frame::BARE,
                _ => false,
            })
        })
    }

    /// For each function, whether a call to it may come back with a frame still open, or with an inserted call
    /// still to be made.
    pub(crate) fn may_leave_frames_open(&self, is_probed: &[bool], inserted: &[Vec<Inserted>]) -> Vec<bool> {
        let mut is_open = vec![false; self.functions.len()];
        let mut tail_callers = vec![Vec::new(); self.functions.len()];
        for (function, is_open) in is_open.iter_mut().enumerate() {
            for part in self.parts_of(function) {
                *is_open |=
                    part.body.stack.returns_oddly || part.body.falls_through() || part.obstacle.is_some();
                for step in &part.body.steps {
                    match step.action {
                        // With no probes of its own, it would not close what a `longjmp` or a tail call leaves.
                        Action::Call { .. } => *is_open |= !is_probed[function],
                        Action::Jump { callee: Callee::Case { .. }, .. } => {}
                        Action::Jump { callee: Callee::Code, .. } => match self.route(function, part, step) {
                            Route::Inner(_) => {}
                            Route::Tail(_) if !inserted[function].is_empty() => *is_open = true,
                            Route::Tail(callee) => tail_callers[callee].push(function),
                            Route::Stray => *is_open = true,
                        },
                        Action::Jump { .. } => *is_open = true,
                        _ => {}
                    }
                }
            }
        }
        let mut pending: Vec<usize> = (0..is_open.len()).filter(|&function| is_open[function]).collect();
        while let Some(function) = pending.pop() {
            let callers = tail_callers[function].iter();
            pending.extend(callers.filter(|&&caller| !std::mem::replace(&mut is_open[caller], true)));
        }
        is_open
    }
}
