//! A folder to build programs in, and to run them with and without the auditor.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;
use vesper_protocol::message::{ASK_ABOUT_LIBRARIES, Kind};

use crate::copies;
use crate::mock::{Mock, Question, Reply};

pub struct Bench {
    pub folder: PathBuf,
    mock: Mock,
    _folder: TempDir,
}

pub struct Run {
    /// Such as `program: copy`.
    pub modules: Vec<String>,
    pub output: String,
    pub questions: Vec<Question>,
}

impl Run {
    pub fn bodies(&self, kind: Kind) -> Vec<&str> {
        self.questions.iter().filter(|it| it.kind == kind).map(|it| it.body.as_str()).collect()
    }

    /// The last name in each path that was reported, and a telling part of the reason.
    #[track_caller]
    pub fn assert_unused(&self, expected: &[(&str, &str)]) {
        let unused = self.bodies(Kind::CopyUnused);
        let matches = |(body, (name, reason)): (&&str, &(&str, &str))| {
            body.split_once('\0')
                .is_some_and(|(path, phrase)| path.ends_with(name) && phrase.contains(reason))
        };
        assert!(unused.len() == expected.len() && unused.iter().zip(expected).all(matches), "{unused:?}");
    }
}

/// Gives each file in the folder a copy that is named for its contents, and wants to hear of their libraries.
pub fn usual_reply(folder: &Path, question: &Question) -> Reply {
    if !question.file.starts_with(folder) {
        return Some((0, PathBuf::new()));
    }
    let original = fs::read(&question.contents).unwrap();
    let mut hasher = DefaultHasher::new();
    original.hash(&mut hasher);
    let path = folder.join(format!("copies/{:x}", hasher.finish()));
    if !path.exists() {
        fs::write(&path, copies::make(&original, None)).unwrap();
    }
    Some((ASK_ABOUT_LIBRARIES, path))
}

impl Bench {
    pub fn new() -> Bench {
        Bench::replying(usual_reply)
    }

    pub fn replying(reply: impl Fn(&Path, &Question) -> Reply + Send + Sync + 'static) -> Bench {
        let temporary = TempDir::new().unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        for name in ["installed", "copies"] {
            fs::create_dir(folder.join(name)).unwrap();
        }
        let auditor = folder.join("installed/libvesper-audit.so");
        fs::write(&auditor, vesper_embedded::AUDITOR).unwrap();
        vesper_instrumenter::prepare_auditor(&auditor).unwrap();
        let own = folder.clone();
        let mock = Mock::start(&folder, move |question| reply(&own, question));
        Bench { folder, mock, _folder: temporary }
    }

    /// Runs a shell command, in which `$CC` is the compiler and `$SOURCES` the test programs' folder.
    #[track_caller]
    pub fn build(&self, script: &str) {
        let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/programs/loading");
        let output =
            self.shell(script).env("CC", "gcc -O1 -pthread").env("SOURCES", sources).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Runs a shell command both ways, and fails if the program can tell them apart.
    #[track_caller]
    pub fn compare(&self, script: &str) -> Run {
        let plain = self.shell(script).output().unwrap();
        let (auditor, runtime) =
            (self.folder.join("installed/libvesper-audit.so"), self.folder.join("libvesper.so"));
        let variables = vesper_instrumenter::environment(&auditor, &runtime, &self.mock.variable, |_| None);
        let audited = self.shell(script).envs(variables).output().unwrap();

        let ((_, expected), (modules, output)) = (split(&plain), split(&audited));
        assert_eq!(output, expected);
        Run { modules, output, questions: self.mock.take_questions() }
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-ec", script])
            .current_dir(&self.folder)
            .env_remove("LD_LIBRARY_PATH")
            .stdin(Stdio::null());
        command
    }
}

fn split(output: &Output) -> (Vec<String>, String) {
    let text = String::from_utf8_lossy(&output.stdout);
    let (modules, rest): (Vec<_>, Vec<_>) = text
        .lines()
        .map(String::from)
        .partition(|line| line.ends_with(": copy") || line.ends_with(": original"));
    (modules, format!("{}\n{}{}", rest.join("\n"), String::from_utf8_lossy(&output.stderr), output.status))
}
