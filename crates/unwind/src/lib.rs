//! From registers and a memory reader to a stack.
