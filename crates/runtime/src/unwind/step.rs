//! All that the walk needs to know of one address.

use vesper_protocol::objects::Place;
use vesper_protocol::probes::Origin;

use super::modules::Module;
use super::pages::Pages;
use super::stack::Stack;
use super::{origins, tables};

/// From a call's return address to the end of its `resume` site, at most. Two sites are longer.
const LONGEST_RESUME: u64 = 33;

/// Where a frame stopped.
#[derive(Clone, Copy)]
pub struct Address(u64);

impl Address {
    const INTERRUPTED: u64 = vesper_protocol::tallies::INTERRUPTED;

    pub fn returned_to(address: u64) -> Option<Address> {
        (1..Address::INTERRUPTED).contains(&address).then_some(Address(address))
    }

    pub fn interrupted_at(address: u64) -> Option<Address> {
        Address::returned_to(address).map(|_| Address(address | Address::INTERRUPTED))
    }

    /// Never zero, and different for the two kinds.
    pub fn tag(self) -> u64 {
        self.0
    }

    fn is_return(self) -> bool {
        self.0 & Address::INTERRUPTED == 0
    }

    fn next_instruction(self) -> u64 {
        self.0 & !Address::INTERRUPTED
    }

    /// A call may be the last instruction of its function, so a return address goes by the byte before it.
    pub fn inside(self) -> u64 {
        self.next_instruction() - u64::from(self.is_return())
    }
}

/// How to find the caller's `rsp`, which lies just above the return address.
#[derive(Clone, Copy, PartialEq)]
pub enum Cfa {
    Rsp,
    Rbp,
    /// It is stored at an offset from `rbp`, as when gcc realigns the stack.
    AtRbp,
    /// `rsp` points at the registers that a signal interrupted.
    Signal,
    /// There is no caller.
    Root,
    Unknown,
}

/// Where the caller's `rbp` is.
#[derive(Clone, Copy)]
pub enum SavedFp {
    Same,
    FromCfa,
    FromRbp,
    Lost,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub cfa: Cfa,
    pub offset: i32,
    pub saved_fp: SavedFp,
    pub fp_offset: i16,
    /// Of the function, if it has an open call here; else zero.
    pub key: u32,
    /// Of the import that returns here; else zero.
    pub import: u32,
    /// The import does not return here, but to the start of this `resume` site.
    pub follows_import: bool,
    pub is_in_c_library: bool,
}

impl Step {
    pub const CUT: Step = Step {
        cfa: Cfa::Unknown,
        offset: 0,
        saved_fp: SavedFp::Same,
        fp_offset: 0,
        key: 0,
        import: 0,
        follows_import: false,
        is_in_c_library: false,
    };
    const ROOT: Step = Step { cfa: Cfa::Root, ..Step::CUT };

    /// Managed code has no tables here, but .NET keeps a chain of frame pointers from it to its native caller.
    pub fn outside_modules() -> Step {
        let chained =
            Step { cfa: Cfa::Rbp, offset: 16, saved_fp: SavedFp::FromCfa, fp_offset: -16, ..Step::CUT };
        if crate::clr::is_present() { chained } else { Step::CUT }
    }

    #[inline]
    pub fn of_place(place: Place) -> Step {
        let cfa = match place {
            Place { height: 0, .. } => Cfa::Unknown,
            Place { is_above_fp: true, .. } => Cfa::Rbp,
            _ => Cfa::Rsp,
        };
        let saved_fp = if place.fp_depth == 0 { SavedFp::Same } else { SavedFp::FromCfa };
        Step {
            cfa,
            offset: place.height as i32,
            saved_fp,
            fp_offset: -8 * i16::from(place.fp_depth),
            ..Step::CUT
        }
    }

    // One frame with its caller takes less stack than two.
    #[inline(always)]
    pub fn read(module: &Module, address: Address) -> Step {
        let pages = &mut Pages::default();
        let (next, is_return) = (address.next_instruction(), address.is_return());
        if module.is_c_library && is_return && is_fibers_start(pages, next) {
            return Step::ROOT;
        }
        let mut step = match tables::step_at(pages, module.eh_frame_hdr, address.inside()) {
            Some(step) => Step { is_in_c_library: module.is_c_library, ..step },
            None if is_loaders_start(pages, next) => Step::ROOT,
            None => Step::CUT,
        };
        let origin = module.header(pages).and_then(|header| origins::find(header, next, is_return));
        if let Some((Origin { key, import, .. }, distance)) = origin {
            step.key = key;
            if is_return && distance <= LONGEST_RESUME {
                (step.import, step.follows_import) = (import, distance > 0);
            }
        }
        step
    }

    /// `None` for a signal's frame and for a root, too.
    #[inline(always)]
    pub fn cfa_from(self, sp: u64, fp: u64, stack: &mut Stack) -> Option<u64> {
        let offset = i64::from(self.offset);
        match self.cfa {
            Cfa::Rsp => Some(sp.wrapping_add_signed(offset)),
            Cfa::Rbp => Some(fp.wrapping_add_signed(offset)),
            Cfa::AtRbp => stack.word(fp.wrapping_add_signed(offset)),
            Cfa::Signal | Cfa::Root | Cfa::Unknown => None,
        }
    }

    /// With the place where it was saved, or zero.
    #[inline(always)]
    pub fn callers_fp(self, cfa: u64, fp: u64, stack: &mut Stack) -> Option<(u64, u64)> {
        let base = match self.saved_fp {
            SavedFp::Same => return Some((fp, 0)),
            SavedFp::Lost => return Some((0, 0)),
            SavedFp::FromCfa => cfa,
            SavedFp::FromRbp => fp,
        };
        let slot = base.wrapping_add_signed(self.fp_offset.into());
        Some((stack.word(slot)?, slot))
    }

    pub fn pack(self) -> [u64; 2] {
        let kinds = self.cfa as u64
            | (self.saved_fp as u64) << 3
            | u64::from(self.follows_import) << 5
            | u64::from(self.is_in_c_library) << 6;
        [
            kinds | u64::from(self.fp_offset as u16) << 16 | u64::from(self.offset as u32) << 32,
            u64::from(self.key) | u64::from(self.import) << 32,
        ]
    }

    pub fn unpack([rule, keys]: [u64; 2]) -> Step {
        Step {
            cfa: match rule & 7 {
                0 => Cfa::Rsp,
                1 => Cfa::Rbp,
                2 => Cfa::AtRbp,
                3 => Cfa::Signal,
                4 => Cfa::Root,
                _ => Cfa::Unknown,
            },
            saved_fp: match rule >> 3 & 3 {
                0 => SavedFp::Same,
                1 => SavedFp::FromCfa,
                2 => SavedFp::FromRbp,
                _ => SavedFp::Lost,
            },
            follows_import: rule >> 5 & 1 != 0,
            is_in_c_library: rule >> 6 & 1 != 0,
            fp_offset: (rule >> 16) as i16,
            offset: (rule >> 32) as i32,
            key: keys as u32,
            import: (keys >> 32) as u32,
        }
    }
}

/// `makecontext` has a fiber return to the first instruction of a function, which no call precedes.
fn is_fibers_start(pages: &mut Pages, address: u64) -> bool {
    // mov rsp, rbx; mov rdi, [rsp]
    const START: [u8; 7] = [0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24];
    const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
    let landing = if pages.read(address) == Some(ENDBR64) { ENDBR64.len() as u64 } else { 0 };
    pages.read(address + landing) == Some(START)
}

/// The loader's own entry, which runs the libraries' initialisers, has no FDE.
fn is_loaders_start(pages: &mut Pages, address: u64) -> bool {
    // lea rdx, [_dl_fini]; mov rsp, r13; jmp r12
    matches!(pages.read(address), Some([0x48, 0x8d, 0x15, _, _, _, _, 0x4c, 0x89, 0xec, 0x41, 0xff, 0xe4]))
}
