//! What the unwinder knows of x86-64.

mod code;
mod epilogue;
mod landmarks;
mod prologue;
mod registers;
#[cfg(test)]
mod tests;

pub use code::ImageCode;
pub use epilogue::row_from_epilogue;
pub use landmarks::{
    follows_call, interrupted_registers, is_context_start, is_musl_start, is_process_start, is_signal_return,
};
pub use prologue::frame_height;
pub use registers::{Register, Registers};
