//! From an address to its function, inlined frames, file and line.
