//! A function's entry and exits, with the calls that the user had inserted there.

use super::Copier;
use crate::Position;
use crate::survey::Part;
use crate::x86_64::sites::Site;

impl Copier<'_, '_> {
    pub(super) fn enter(&mut self, part: &Part) {
        self.controls(Position::Before, Site::Control);
        self.site(Site::Enter(self.current.key));
        // A symboliser steps back from a return address, and must stay in the function.
        self.origin(part.start + 1, self.current.key, 0);
        self.controls(Position::Top, Site::Control);
        self.current.body = self.out.here();
    }

    /// `address` is that of the original `ret`, and `ret` writes its copy.
    pub(super) fn leave_by_return(&mut self, address: u64, ret: impl Fn(&mut Self)) {
        self.current.exit = Some(self.out.here());
        self.controls(Position::Bottom, Site::Control);
        self.site(Site::Leave);
        let behind = self.out.here();
        self.controls(Position::After, Site::Control);
        let has_after = self.out.here() > behind;
        if has_after {
            // `behind` itself is where the `leave` probe returns to.
            self.origin_at(behind + 1, address, 0, 0);
        }
        ret(self);
        if has_after {
            self.origin(address + 1, self.current.key, 0);
        }
    }

    /// The function's work goes on in the callee, so its calls wait until that has returned.
    pub(super) fn leave_by_jump(&mut self) {
        self.current.exit = Some(self.out.here());
        self.site(Site::Leave);
        self.controls(Position::Bottom, Site::ControlLater);
        self.controls(Position::After, Site::ControlLater);
    }

    fn controls(&mut self, position: Position, site: fn(u32) -> Site) {
        for inserted in self.current.inserted.iter().filter(|inserted| inserted.position == position) {
            self.sites.write(self.out, site(inserted.control.encode()));
        }
    }
}
