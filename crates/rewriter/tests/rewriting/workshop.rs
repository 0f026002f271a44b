use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use object::{Object, ObjectSymbol};
use tempfile::TempDir;
use vesper_rewriter::{Account, Choice, Plan, Rewritten, Survey};

/// The keys under which `counting_runtime.c` counts its faults.
const FAULTS: [(u64, &str); 3] = [(1, "left open"), (2, "never entered"), (3, "wrong frame")];
/// Those for the results of `unwinding.h`, and for inserted calls.
const EVENTS: [(u64, &str); 5] =
    [(4, "whole"), (5, "cut"), (6, "other root"), (7, "differs"), (8, "control")];
/// Added to an import's key where the unwinder finds that it has just returned.
const RETURNED: u64 = 1 << 32;

/// A private folder that holds the counting runtime.
pub struct Workshop {
    folder: TempDir,
}

/// An instrumented file, and the names of the original's functions.
pub struct Instrumented {
    pub path: PathBuf,
    pub account: Account,
    pub names: HashMap<u64, String>,
}

/// By name. An import's starts with `@`.
#[derive(Debug)]
pub struct Counts(pub BTreeMap<String, u64>);

pub fn source(name: &str) -> String {
    format!("{}/../../tests/programs/rewriting/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn rewrite_all(bytes: &[u8], runtime: Option<&Path>) -> Rewritten {
    let survey = Survey::of(bytes).unwrap();
    let choices = vec![Choice::Probe; survey.functions().len()];
    survey
        .rewrite(&Plan {
            insertions: &[],
            choices: &choices,
            seed: bytes.len() as u64 * 0x9e37_79b9,
            runtime,
        })
        .unwrap()
}

pub fn function_names(bytes: &[u8]) -> HashMap<u64, String> {
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(bytes).unwrap();
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let functions =
        symbols.filter(|symbol| symbol.kind() == object::SymbolKind::Text && symbol.is_definition());
    functions.map(|symbol| (symbol.address(), symbol.name().unwrap().to_owned())).collect()
}

impl Workshop {
    pub fn new() -> Workshop {
        let workshop = Workshop { folder: TempDir::new().unwrap() };
        let sources = ["counting_runtime.c", "counting_probes.s"];
        workshop.build("gcc -shared -fPIC -mgeneral-regs-only", &sources, "runtime.so");
        workshop.tool("chmod go-w . runtime.so");
        workshop
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Another process makes the file: a descriptor open for writing here could leak into a parallel test's
    /// fork, and make the file busy.
    pub fn write(&self, name: &str, bytes: &[u8]) -> PathBuf {
        fs::write(self.path("staged"), bytes).unwrap();
        self.tool(&format!("install -D staged {name}"));
        self.path(name)
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).stdin(Stdio::null()).env("COUNTS", self.path("counts"));
        command.env_remove("VESPER_RUNTIME");
        command
    }

    /// Runs words that are separated by spaces, and gives the output.
    #[track_caller]
    pub fn tool(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        succeed(self.command(words.next().unwrap()).args(words))
    }

    /// With `-O2`, unless `compiler` and its flags say otherwise.
    #[track_caller]
    pub fn build(&self, compiler: &str, sources: &[&str], output: &str) -> PathBuf {
        let mut words = compiler.split_whitespace();
        let mut command = self.command(words.next().unwrap());
        command.args((!compiler.starts_with("rustc")).then_some("-O2"));
        succeed(command.args(sources.iter().map(|name| source(name))).args(words).args(["-o", output]));
        self.path(output)
    }

    /// Probes every function.
    pub fn instrument(&self, original: &Path, output: &str) -> Instrumented {
        let bytes = fs::read(original).unwrap();
        let Rewritten { bytes: rewritten, account } = rewrite_all(&bytes, None);
        Instrumented { path: self.write(output, &rewritten), account, names: function_names(&bytes) }
    }

    /// Runs it with the runtime, and counts from zero.
    pub fn record(&self, command: &mut Command) -> Output {
        fs::write(self.path("counts"), []).unwrap();
        command.env("VESPER_RUNTIME", self.path("runtime.so")).output().unwrap()
    }

    /// The instrumented program must do as the original does, with and without the runtime.
    #[track_caller]
    pub fn compare(&self, original: &Path, instrumented: &Instrumented, arguments: &[&str]) -> Counts {
        let outcome = |output: Output| (output.status, String::from_utf8_lossy(&output.stdout).into_owned());
        let expected = outcome(self.command(original).args(arguments).output().unwrap());
        assert!(expected.0.code().is_some() && !expected.1.is_empty(), "{original:?}: {expected:?}");
        let command = || self.command(&instrumented.path);
        assert_eq!(outcome(command().args(arguments).output().unwrap()), expected, "{original:?}, alone");
        assert_eq!(outcome(self.record(command().args(arguments))), expected, "{original:?}, recorded");
        self.counts(instrumented)
    }

    /// Builds, instruments and compares.
    #[track_caller]
    pub fn check(&self, compiler: &str, sources: &[&str]) -> (Instrumented, Counts) {
        println!("{compiler}");
        let original = self.build(compiler, sources, "original");
        let instrumented = self.instrument(&original, "instrumented");
        let counts = self.compare(&original, &instrumented, &[]);
        (instrumented, counts)
    }

    pub fn counts(&self, of: &Instrumented) -> Counts {
        let table = fs::read(self.path("counts")).unwrap_or_default();
        let words: Vec<u64> = table.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
        let by_key: HashMap<u64, u64> =
            words.as_chunks().0.iter().map(|&[key, count]| (key, count)).collect();
        let name = |address| of.names.get(address).cloned().unwrap_or_else(|| format!("{address:#x}"));
        let imports = of.account.imports.iter().map(|import| format!("@{}", import.symbol.escape_ascii()));
        let keys = (u64::from(of.account.first_key)..).zip(of.account.probed.iter().map(name).chain(imports));
        let keys = keys.flat_map(|(key, name)| [(key + RETURNED, format!("{name} returned")), (key, name)]);
        let keys = keys.chain(FAULTS.into_iter().chain(EVENTS).map(|(key, name)| (key, name.to_owned())));
        Counts(keys.filter_map(|(key, name)| Some((name, *by_key.get(&key)?))).collect())
    }
}

impl Instrumented {
    pub fn unprobed(&self) -> BTreeMap<&str, &str> {
        let name = |address| self.names.get(address).map_or("?", String::as_str);
        self.account
            .unprobed
            .iter()
            .map(|function| (name(&function.address), function.reason.as_str()))
            .collect()
    }
}

impl Counts {
    /// A compiler's clone, such as `f.isra.0`, counts for `f`.
    pub fn of(&self, name: &str) -> u64 {
        self.0.iter().filter(|(found, _)| found.split('.').next() == Some(name)).map(|(_, count)| count).sum()
    }

    #[track_caller]
    pub fn expect(&self, expected: &[(&str, u64)]) -> &Counts {
        let found: Vec<_> = expected.iter().map(|&(name, _)| (name, self.of(name))).collect();
        assert_eq!(found, expected);
        self
    }

    /// Every frame was closed by its own `leave` or by a `resume` that named its function's frame.
    #[track_caller]
    pub fn expect_balance(&self) {
        self.expect(&FAULTS.map(|(_, fault)| (fault, 0)));
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
