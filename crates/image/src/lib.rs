//! An ELF module: its segments, address kinds, unwind tables and debug files.
