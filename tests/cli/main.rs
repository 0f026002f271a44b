//! Tests of the real binary on real processes. The programs that they run are in `tests/programs`.

mod api;
mod classic;
mod comparing;
mod contention;
mod dotnet;
mod dotnet_instrumenting;

mod hazards;
mod installing;
mod instrumenting;
mod interchange;
mod manual;
mod memory;
mod odd_paths;
mod projects;
mod recording;
mod releases;
mod reports;
mod scale;
mod sessions;
mod single_calls;
mod starved;
mod support;
mod switching;
mod symbols;
mod viewer;
mod waiting;
