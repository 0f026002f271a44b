use std::sync::Arc;

use vesper_image::UnwindRow;

use crate::x86_64::{self, CodeSlice};
use crate::{CodeAddress, Frame};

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
        Exit::new(Some(x86_64::row_by_frame_pointer(function, address.next())), true, function, address)
    }

    fn new(row: Option<UnwindRow>, is_inferred: bool, code: CodeSlice, address: CodeAddress) -> Exit {
        let follows_call = address.is_call() && x86_64::follows_call(&code, address.next());
        Exit { row: row.map(Arc::new), is_inferred, follows_call }
    }
}
