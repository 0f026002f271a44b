//! Instrumentation, from the command line to the figures.

mod adaptive;
mod behaviour;
mod cache;
mod callgrind;
mod counts;
mod insertions;
mod loading;
mod on_disk;
pub mod probed;
mod selection;
mod shop;
mod times;
mod views;
