//! Real files, rewritten and run against a runtime that only counts and checks.

mod allocators;
mod binding;
mod code;
mod damage;
mod files;
mod insertions;
mod open_calls;
mod real_programs;
mod refusals;
mod workshop;
