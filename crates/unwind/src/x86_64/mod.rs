//! What the unwinder knows of x86-64.

mod code;
mod epilogue;
mod frame_pointer;
mod landmarks;
mod prologue;
mod registers;
#[cfg(test)]
mod tests;
mod unwind_info;

pub use code::{CodeSlice, ImageCode, MachineCode};
pub use epilogue::{row_from_epilogue, row_from_stub};
pub use frame_pointer::row_by_frame_pointer;
pub use landmarks::{
    direct_calls, follows_call, interrupted_registers, is_context_start, is_musl_start, is_process_start,
    is_signal_return, references,
};
pub use prologue::frame_height;
pub use registers::{Register, Registers};
pub use unwind_info::{row_from_unwind_info, row_in_epilogue};
