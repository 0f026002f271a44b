//! .NET programs.

mod api;
mod env;
mod names;
mod selection;
