//! The local server and its web page.
//!
//! - A [`Server`] listens on loopback. Every route lies under a secret token, behind the checks in `guard`.
//! - [`Profiles`] holds the files that the page may show. Each has a thread in `reader`, on which `answers` turns
//!   a `question` into a view.
//! - [`one_file`] puts the page and the likeliest answers into one file.
//! - The [`Explorer`] shows a project's targets, and starts and steers their recordings.
//! - The page is the ES modules in `web/`, which `assets` embeds.

#![forbid(unsafe_code)]

mod answers;
mod assets;
mod comparison;
mod explorer;
mod failure;
mod guard;
mod one_file;
mod profiles;
mod question;
mod reader;
mod server;
mod sources;

pub use answers::Scope;
pub use explorer::Explorer;
pub use failure::Failure;
pub use one_file::{OneFile, one_file};
pub use profiles::{ProfileId, Profiles};
pub use server::Server;
pub use sources::SourceFolders;
