use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};
use vesper_control::SessionName;
use vesper_instrumenter::{Preload, Provider, Selection, dotnet};
use vesper_profile::Notice;
use vesper_protocol::message::{MONITOR_VARIABLE, SESSION_VARIABLE};
use vesper_protocol::probes::RUNTIME_VARIABLE;

use crate::{Progress, RecordError};

/// Which of the C library's functions are hooked.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Hooks {
    Heap,
    Locks,
}

/// What must be ready before a program is launched.
pub struct Surroundings {
    /// `None` under sampling.
    pub provider: Option<Provider>,
    /// What makes the program name the code that it generates.
    naming: Vec<(OsString, OsString)>,
    preload: Option<Preload>,
}

impl Surroundings {
    /// With a selection it instruments the command's program, so that a mistake is found before anything runs.
    pub fn prepare(
        selection: Option<Selection>,
        hooks: Option<Hooks>,
        program: Option<String>,
        command: &[OsString],
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Surroundings, RecordError> {
        let mut provider = selection.map(|selection| Provider::new(selection, program)).transpose()?;
        if let Some(provider) = &mut provider {
            provider.prepare(command, &mut |step| progress(Progress::Instrumenting(step)))?;
        }
        let displaced = hooks.and_then(|_| dotnet::variables("".as_ref(), |name| std::env::var_os(name)).1);
        progress(Progress::Launching(provider.as_ref().and_then(Provider::doubt).or(displaced.as_deref())));
        let naming = if hooks.is_none() { vesper_sampler::variables(command) } else { Vec::new() };
        let preload = match hooks {
            None => None,
            Some(Hooks::Heap) => Some(Preload::heap()?),
            Some(Hooks::Locks) => Some(Preload::locks()?),
        };
        Ok(Surroundings { provider, naming, preload })
    }

    /// Whether the variables change how Python makes its calls, which [`python_notice`] tells the user.
    pub fn changes_python(&self) -> bool {
        self.provider.is_none() && self.naming.iter().any(|(name, _)| name == "PYTHONPERFSUPPORT")
    }

    /// Under sampling only the API needs them, so a runtime that cannot be installed is left out.
    pub fn variables(&self, session: &SessionName, address: &str) -> Vec<(OsString, OsString)> {
        let name = |variable: &CStr| OsStr::from_bytes(variable.to_bytes()).to_owned();
        let mut variables = match &self.provider {
            Some(provider) => provider.environment(address),
            None => {
                let runtime = vesper_instrumenter::cached_runtime().ok();
                let runtime = runtime.map(|path| (name(RUNTIME_VARIABLE), path.into()));
                runtime
                    .into_iter()
                    .chain([(name(MONITOR_VARIABLE), address.into())])
                    .chain(self.naming.clone())
                    .collect()
            }
        };
        variables.extend(self.preload.iter().flat_map(|it| it.variables(|name| std::env::var_os(name))));
        if let Some(runtime) = self.preload.as_ref().and_then(|_| vesper_instrumenter::cached_runtime().ok())
        {
            variables.extend(dotnet::variables(&runtime, |name| std::env::var_os(name)).0);
        }
        variables.push((name(SESSION_VARIABLE), session.to_string().into()));
        variables
    }
}

pub fn python_notice() -> Notice {
    Notice::fallback(
        "To name Python functions, Vesper set PYTHONPERFSUPPORT=1. From Python 3.12 each call then takes native \
         stack, so a recursion that is thousands deep can fail or crash; set PYTHONPERFSUPPORT=0 to prevent it.",
    )
}
