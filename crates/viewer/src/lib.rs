//! The local server and its web page.
//!
//! - A [`Server`] listens on loopback. Every route lies under a secret token, behind the checks in `guard`.
//! - [`Profiles`] holds the files that the page may show.
//! - The page is the ES modules in `web/`, which `assets` embeds.

#![forbid(unsafe_code)]

mod assets;
mod failure;
mod guard;
mod profiles;
mod server;

pub use failure::Failure;
pub use profiles::{ProfileId, Profiles};
pub use server::Server;
