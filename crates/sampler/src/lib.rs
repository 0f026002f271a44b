//! Samples of live processes, and what this machine can do.
