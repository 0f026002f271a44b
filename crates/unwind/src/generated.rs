use std::sync::Arc;

use vesper_image::{CfaRule, RegisterRule, UnwindRow};

use crate::x86_64::{self, CodeSlice};
use crate::{CodeAddress, Frame, Register};

/// A frame in code that no ELF file describes, such as a JIT compiler's.
#[derive(Clone, Debug)]
pub struct Generated {
    pub frame: Frame,
    pub exit: Exit,
}

/// The way out of such a frame. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Exit {
    pub(crate) row: Option<Arc<UnwindRow>>,
    /// Worked out from the instructions, so the return address that it gives must be checked.
    pub(crate) is_inferred: bool,
    pub(crate) follows_call: bool,
}

impl Exit {
    /// For a .NET method. `info` is the Windows `UNWIND_INFO` of its part that begins at `part`.
    pub fn by_unwind_info(method: CodeSlice, part: u64, info: &[u8], address: CodeAddress) -> Exit {
        let in_epilogue = (!address.is_call()).then(|| x86_64::row_in_epilogue(method, address.next()));
        let row = in_epilogue.flatten().or_else(|| x86_64::row_from_unwind_info(info, address.next() - part));
        Exit::new(row, false, method, address)
    }

    /// For a few instructions that end by jumping on.
    pub fn of_stub(around: CodeSlice, address: CodeAddress) -> Exit {
        Exit::new(x86_64::row_from_stub(&around, address.next(), address.is_call()), true, around, address)
    }

    /// For a whole function whose compiler keeps a frame pointer wherever it builds a frame.
    pub fn by_frame_pointer(function: CodeSlice, address: CodeAddress) -> Exit {
        Exit::new(
            x86_64::row_by_frame_pointer(function, address.next(), address.is_call()),
            true,
            function,
            address,
        )
    }

    /// For an unwinder that knows only the stack and frame pointers: the one that the caller's stack pointer lies
    /// above, how far, and how far from there the caller's frame pointer is saved, if it is.
    pub fn by_two_registers(&self) -> Option<(Register, i64, Option<i64>)> {
        let row = self.row.as_ref()?;
        let CfaRule::Register { register, offset } = row.cfa else { return None };
        let saved = match row.registers.iter().rfind(|(register, _)| *register == Register::FP.0) {
            Some((_, RegisterRule::Offset(offset))) => Some(*offset),
            None | Some((_, RegisterRule::SameValue)) => None,
            Some(_) => return None,
        };
        [Register::SP, Register::FP].contains(&Register(register)).then_some((
            Register(register),
            offset,
            saved,
        ))
    }

    fn new(row: Option<UnwindRow>, is_inferred: bool, code: CodeSlice, address: CodeAddress) -> Exit {
        let follows_call = address.is_call() && x86_64::follows_call(&code, address.next());
        Exit { row: row.map(Arc::new), is_inferred, follows_call }
    }
}
