//! A small program with a library of its own, in the home of the user who runs Vesper.

use std::fs;
use std::ops::Deref;

use crate::support::{Finished, Scratch, finish};

pub const OUTPUT: &str = "build 1: 161\n";

pub struct Shop(Scratch);

impl Deref for Shop {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Shop {
    pub fn new() -> Shop {
        let shop = Shop(Scratch::new());
        for source in ["shop.c", "tax.c", "plugin.c"] {
            fs::copy(Scratch::source(&format!("selecting/{source}")), shop.path(source)).unwrap();
        }
        shop.shell("mkdir tmp; gcc -O2 -shared -fPIC tax.c -o libtax.so.1.0 -Wl,-soname,libtax.so.1");
        shop.shell("ln -s libtax.so.1.0 libtax.so.1");
        shop.build("");
        shop
    }

    pub fn build(&self, flags: &str) {
        self.shell(&format!("gcc -O2 {flags} shop.c -o shop libtax.so.1 -lm -ldl -Wl,-rpath,'$ORIGIN'"));
    }

    /// Runs a script as the user. `vesper` is the binary under test, and `record` its instrumenting method.
    pub fn try_shell(&self, script: &str) -> Finished {
        let functions = r#"umask 022; vesper() { "$HOME/.vesper" "$@"; }; record() { vesper record --method instrument "$@"; }"#;
        let mut shell = self.command("/bin/sh");
        shell.env_remove("LD_LIBRARY_PATH");
        let temporary = Some(self.path("tmp")).filter(|folder| folder.exists()).unwrap_or(self.path(""));
        shell.env("TMPDIR", temporary).env("PATH", "/usr/bin:/bin");
        let finished = finish(shell.args(["-ec", &format!("{functions}\n{script}")]));
        // The summary wraps its lines.
        Finished { stderr: finished.stderr.split_whitespace().collect::<Vec<_>>().join(" "), ..finished }
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> Finished {
        self.try_shell(script).success()
    }

    /// The script must end with this status and say this, and the program must not have run.
    #[track_caller]
    pub fn refuses(&self, script: &str, code: i32, words: &str) {
        let Finished { code: status, stdout, stderr } = self.try_shell(script);
        assert!(status == Some(code) && stderr.contains(words), "{script}: {status:?}, {stderr}");
        assert!(!stdout.contains("build "), "{script}: {stdout}");
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Of these functions, in the newest profile. Zero for one that has no row.
    pub fn calls<const N: usize>(&self, functions: [&str; N]) -> [u64; N] {
        let report = self.report("functions", &[]);
        let rows_of = |function| report.rows().iter().filter(move |row| row["function"] == function);
        functions.map(|function| rows_of(function).map(|row| row["calls"].as_u64().unwrap()).sum())
    }
}
