//! One session: launch, attach, switches and marks; writes the profile.
//!
//! [`record`] is a private session with one target, and [`session`] has the named ones and the commands that steer
//! either. Both are a `monitor`, which runs two threads. One (`watch`) drives the sampler or the collector
//! (`source`), and answers targets and commands (`doors`, `desk`); it must never be slow, since the rings fill and
//! stopped threads wait on it. The other (`store`) reads symbols and appends to the file that `output` named.
//!
//! | Module | Its job |
//! |---|---|
//! | `surroundings` | The copies and the variables that a launched program gets |
//! | `root`, `relay` | The one target of `record`, and the signals that are meant for it |
//! | `marks`, `meter` | The limits on marks, and the usage that each carries |
//! | `rotation` | The closed parts of a long session |
//! | `fetching` | Debug files from servers |
//! | `names` | The names that targets give through the API |
//! | `processes` | Those that a command names |
//! | `emptiness` | Why a profile has no figures |

#![forbid(unsafe_code)]

mod backlog;
mod desk;
mod doors;
mod emptiness;
mod error;
mod fetching;
mod marks;
mod meter;
mod monitor;
mod names;
mod output;
mod processes;
mod record;
mod relay;
mod repeat;
mod root;
mod rotation;
mod series;
pub mod session;
mod source;
mod store;
mod surroundings;
mod watch;

pub use error::RecordError;
pub use marks::SHORTEST_AUTO_MARK;
pub use monitor::live_within_limits;
pub use output::standard_stream_at;
pub use record::{Progress, Recorded, Request, Subject, record};
pub use repeat::repeat;
pub use rotation::{Rotation, SHORTEST_PART};
pub use series::Series;
pub use source::Measure;
