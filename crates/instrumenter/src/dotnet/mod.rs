//! .NET programs, which get their probes from the runtime's profiling interface and need no copies.

mod chooser;
mod host;
mod methods;
mod recorded;
mod shell;
mod variables;

pub use self::chooser::{Chooser, Chosen};
pub(crate) use self::host::{is_its_library, is_launcher};
pub(crate) use self::methods::named_methods;
pub use self::recorded::recorded_selection;
pub(crate) use self::recorded::{selection_path, selection_text};
pub use self::shell::Shell;
pub use self::variables::{variables, why_not_loaded};
