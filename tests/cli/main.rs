//! Tests of the real binary on real processes. The programs that they run are in `tests/programs`.

mod recording;

mod reports;

mod support;

mod symbols;
