use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use vesper_kernel::inode::Inode;
use vesper_kernel::rights::Rights;
use vesper_profile::Notice;
use vesper_rewriter::{Account, Refusal};

use crate::checklist::{Checklist, likest_first};
use crate::copier::Copier;
use crate::dotnet::{self, Chooser};
use crate::error::listed;
use crate::module_name::ModuleNames;
use crate::original::{Original, Stamp};
use crate::{InstrumentError, Launched, Role, Selection, command, libraries};

/// What a process is to run in place of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// No two files have the same copy.
    Copy(PathBuf),
    AlreadyInstrumented,
    NotChosen,
    /// A phrase that can follow "because".
    Failed(String),
}

/// Decides, for one recording, which programs and libraries are instrumented, and provides their copies.
pub struct Provider {
    copier: Copier,
    checklist: Checklist,
    wanted_program: Option<String>,
    /// A library must get the same answer under each of its names, or it would be loaded twice.
    decisions: HashMap<Stamp, Decision>,
    targets: HashSet<Inode>,
    programs: BTreeSet<String>,
    has_dotnet: bool,
    doubt: Option<String>,
    notices: Vec<Notice>,
}

impl Provider {
    /// Opens the cache, and installs the runtime and the auditor there. `program` names the only target.
    pub fn new(selection: Selection, program: Option<String>) -> Result<Provider, InstrumentError> {
        let copier = Copier::new(&selection)?;
        Ok(Provider {
            checklist: Checklist::new(&copier.rules, &selection.modules),
            copier,
            wanted_program: program,
            decisions: HashMap::new(),
            targets: HashSet::new(),
            programs: BTreeSet::new(),
            has_dotnet: false,
            doubt: None,
            notices: Vec::new(),
        })
    }

    /// The variables to add to Vesper's own, for the command.
    pub fn environment(&self, monitor: &str) -> Vec<(OsString, OsString)> {
        let cache = &self.copier.cache;
        let native =
            crate::environment(&cache.auditor, &cache.runtime, monitor, |name| std::env::var_os(name));
        [native, self.dotnet_variables().0].concat()
    }

    fn dotnet_variables(&self) -> (Vec<(OsString, OsString)>, Option<String>) {
        dotnet::variables(&self.copier.cache.runtime, |name| std::env::var_os(name))
    }

    /// Before the launch: instruments the command's program and its libraries, unless it is a launcher, and
    /// finds what mistakes it can. It starts no thread, and waits for each child that it starts.
    pub fn prepare(
        &mut self,
        command: &[OsString],
        progress: &mut dyn FnMut(&str),
    ) -> Result<(), InstrumentError> {
        let Some(launched) = self.target_of(command) else { return Ok(()) };
        let unsuitable = |path: &Path, reason| InstrumentError::Unsuitable { path: path.to_owned(), reason };
        let program = Original::open(&launched.path)
            .map_err(|error| unsuitable(&launched.path, format!("it cannot be read ({error})")))?;
        if dotnet::is_launcher(&program) {
            // Its assemblies are known only as it loads them.
            return Ok(());
        }
        if let Decision::Failed(reason) = self.decide_program(&program, progress) {
            return Err(unsuitable(&launched.path, reason));
        }

        let image = program.image().ok();
        let loader = image.as_ref().and_then(|image| image.interpreter());
        let paths = loader
            .and_then(|loader| libraries::at_start(OsStr::from_bytes(&loader).as_ref(), &launched.path));
        let mut can_bring_more =
            paths.is_none() || image.is_some_and(|image| libraries::can_bring_more(&image));
        for library in paths.iter().flatten().filter_map(|path| Original::open(path).ok()) {
            let is_named = self.is_named_exactly(&library);
            match self.decide_library(&library, progress) {
                Decision::Failed(reason) if is_named => return Err(unsuitable(&library.path, reason)),
                _ => can_bring_more |= library.image().is_ok_and(|image| libraries::can_bring_more(&image)),
            }
        }
        match self.check_names() {
            Err(error) if can_bring_more => self.doubt = Some(error.to_string()),
            checked => checked?,
        }
        Ok(())
    }

    /// After [`prepare`](Self::prepare): the error that [`finish`](Self::finish) will give, unless a plugin
    /// or a descendant has the name.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    pub fn program(&mut self, file: File, launched: &Launched, rights: &Rights) -> (Role, Decision) {
        self.programs.insert(launched.name.clone());
        let program = Original::new(file, &launched.path, rights);
        let inode = program.as_ref().ok().map(|program| program.stamp().inode);
        let was_target = inode.is_some_and(|inode| self.targets.contains(&inode));
        let role = launched.role(self.wanted_program.as_deref(), was_target);
        if role != Role::Target {
            return (role, Decision::NotChosen);
        }
        self.targets.extend(inode);
        match program {
            Ok(program) => (role, self.decide_program(&program, &mut |_| {})),
            Err(error) => (role, Decision::Failed(format!("it cannot be read ({error})"))),
        }
    }

    pub fn library(&mut self, file: File, path: &Path, rights: &Rights) -> Decision {
        match Original::new(file, path, rights) {
            Ok(library) => self.decide_library(&library, &mut |_| {}),
            Err(error) => Decision::Failed(format!("it cannot be read ({error})")),
        }
    }

    /// After the run. The error is a name that matched nothing.
    pub fn finish(mut self, chooser: &Chooser) -> Result<Vec<Notice>, InstrumentError> {
        self.checklist.absorb(&chooser.checklist);
        self.notices.extend(chooser.notices.iter().cloned());
        let displaced = self
            .dotnet_variables()
            .1
            .filter(|_| chooser.has_chosen_any.is_some() && !self.targets.is_empty());
        self.notices.extend(displaced.map(Notice::warning));
        if let Some(name) = self.wanted_program.clone().filter(|_| self.targets.is_empty()) {
            return Err(InstrumentError::NoProgram { programs: likest_first(&name, &self.programs), name });
        }
        self.check_names()?;
        let notices = self.copier.cache.notice().into_iter().chain(self.notices.iter().cloned());
        // Where .NET ran without the profiler, the collector knows why.
        let is_explained = chooser.has_chosen_any.unwrap_or(self.has_dotnet);
        Ok(notices.chain(self.why_no_probes().filter(|_| !is_explained).map(Notice::warning)).collect())
    }

    fn target_of(&self, command: &[OsString]) -> Option<Launched> {
        let is_target =
            |launched: &Launched| launched.role(self.wanted_program.as_deref(), false) == Role::Target;
        let mut launched = command::resolve(command)?;
        if launched.is_rustup() && launched.name != "rustup" {
            // Asking rustup takes a while, so first see whether the answer could matter.
            let tool = Launched { path: Path::new("/").join(&launched.name), ..launched.clone() };
            launched = is_target(&tool).then(|| command::behind_rustup(&launched))??;
        }
        is_target(&launched).then_some(launched)
    }

    fn check_names(&self) -> Result<(), InstrumentError> {
        self.checklist.check_modules()?;
        self.checklist.check_rules(&self.copier.rules)
    }

    fn is_named_exactly(&mut self, library: &Original) -> bool {
        self.checklist.tick_modules(&ModuleNames::of(library)).iter().any(|wanted| !wanted.contains('*'))
    }

    fn decide_program(&mut self, program: &Original, progress: &mut dyn FnMut(&str)) -> Decision {
        self.recall(program).unwrap_or_else(|| {
            self.checklist.tick_modules(&ModuleNames::of(program));
            let decision = match program.privilege() {
                Some(reason) => Decision::Failed(reason.into()),
                None if dotnet::is_launcher(program) => Decision::NotChosen,
                None => self.instrument(program, progress),
            };
            self.decisions.insert(program.stamp(), decision.clone());
            decision
        })
    }

    fn decide_library(&mut self, library: &Original, progress: &mut dyn FnMut(&str)) -> Decision {
        self.recall(library).unwrap_or_else(|| {
            // The loader tries files that are not libraries for this machine, and passes over them.
            let Ok(image) = library.image() else { return Decision::NotChosen };
            let names = ModuleNames::of(library);
            self.has_dotnet |= names.usual() == "libcoreclr.so";
            let is_systems = library.is_system_library() || dotnet::is_its_library(library);
            self.checklist.note_library(&names);
            let named_by = self.checklist.tick_modules(&names);
            let decision = match names.untouchable() {
                Some(reason) if self.is_named_exactly(library) => Decision::Failed(reason.into()),
                Some(_) => Decision::NotChosen,
                None if is_systems && named_by.is_empty() && !Account::is_in(&image) => Decision::NotChosen,
                None => self.instrument(library, progress),
            };
            self.decisions.insert(library.stamp(), decision.clone());
            decision
        })
    }

    /// The user may have emptied the cache meanwhile.
    fn recall(&self, original: &Original) -> Option<Decision> {
        let decision = self.decisions.get(&original.stamp())?;
        (!matches!(decision, Decision::Copy(copy) if !copy.exists())).then(|| decision.clone())
    }

    fn instrument(&mut self, original: &Original, progress: &mut dyn FnMut(&str)) -> Decision {
        if let Some(image) = original.image().ok().filter(Account::is_in) {
            return match Account::read(&image) {
                Some(_) => self.keep_own_probes(original),
                None => Decision::Failed(
                    "another version of Vesper instrumented it (vesper instrument --undo restores it)".into(),
                ),
            };
        }
        match self.copier.copy(original, progress) {
            Ok(copied) => {
                self.checklist.tick_rules(original, &copied.matched);
                copied.copy.map_or(Decision::NotChosen, Decision::Copy)
            }
            Err(reason) => Decision::Failed(reason.to_string()),
        }
    }

    fn keep_own_probes(&mut self, original: &Original) -> Decision {
        let rules = &self.copier.rules;
        if !rules.is_default() {
            let names =
                original.rights.lend(|| original.names().map(|names| names.all())).unwrap_or_default();
            let matched = rules.rules.iter().map(|rule| names.iter().any(|name| rule.spec.matches(name)));
            self.checklist.tick_rules(original, &matched.collect::<Vec<_>>());
            self.notices.push(Notice::warning(format!(
                "{0} was instrumented on disk, so it kept its own choice of functions. To choose others, first \
                 run vesper instrument --undo {0}.",
                original.real_path.display()
            )));
        }
        Decision::AlreadyInstrumented
    }

    fn why_no_probes(&self) -> Option<String> {
        if self.programs.is_empty()
            || self.decisions.values().any(|decision| *decision != Decision::NotChosen)
        {
            None
        } else if self.targets.is_empty() {
            let programs = listed(&Vec::from_iter(self.programs.iter().cloned()));
            Some(format!(
                "Only launchers and build tools ran ({programs}), and those get no probes. To instrument one, name \
                 it with --program."
            ))
        } else {
            Some(
                "No function was selected: each is small or excluded. Add --include-small, or exclude fewer."
                    .into(),
            )
        }
    }
}

/// Why a program cannot run with probes, if its file shows that: a phrase that can follow "because".
pub fn why_unsuitable(program: &Path) -> Option<String> {
    let program = Original::open(program).ok()?;
    let refusal = || {
        Refusal::of(&program.read().ok()?).filter(|_| !program.image().is_ok_and(|it| Account::is_in(&it)))
    };
    program.privilege().map(String::from).or_else(|| Some(refusal()?.to_string()))
}
