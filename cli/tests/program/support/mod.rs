//! Runs the program in a scratch folder.

pub mod api;
pub mod link;
pub mod s3;
pub mod server;
pub mod tables;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const DELIVERIES: &str = include_str!("../../../../examples/deliveries.csv");

/// A folder that starts with `deliveries.csv`. Command lines are split at spaces.
pub struct Scratch {
    folder: TempDir,
    /// The whole environment of its commands.
    pub variables: Vec<(&'static str, String)>,
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self { folder: TempDir::new().unwrap(), variables: Vec::new() };
        scratch.write("deliveries.csv", DELIVERIES);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn files(&self) -> BTreeSet<PathBuf> {
        fs::read_dir(self.path("")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// At any depth, in order.
    pub fn files_under(&self, folder: &str) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.path(folder)).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_arcwright"));
        command.args(line.split_whitespace()).current_dir(self.path("")).env_clear().envs(self.variables.clone());
        command
    }

    pub fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        succeeded(line, self.output(line))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Checks the exit status, that the message has all these words, and that no file was left behind.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &[&str]) -> String {
        let (before, output) = (self.files(), self.output(line));
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{line}: {words:?} are not all in: {message}");
        assert!(output.stdout.is_empty() && !message.contains("panicked"), "{line}: {message}");
        assert_eq!(self.files(), before, "{line}");
        message
    }

    /// Runs `learn`, and returns its report with the text of its model's file.
    #[track_caller]
    pub fn learn(&self, arguments: &str) -> Learned {
        let file = format!("model-{}.json", fastrand::u64(..));
        let report = self.json(&format!("learn {arguments} -o {file}"));
        Learned { report, model: self.read(&file) }
    }
}

#[track_caller]
pub fn succeeded(line: &str, output: Output) -> String {
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub struct Learned {
    pub report: Value,
    pub model: String,
}

impl Learned {
    pub fn number(&self, key: &str) -> u64 {
        self.report[key].as_u64().unwrap()
    }

    /// The same arcs, tables and score, to the bit.
    #[track_caller]
    pub fn assert_equals(&self, expected: &Self) {
        for key in ["score", "arcs", "steps", "rows"] {
            assert_eq!(self.report[key], expected.report[key], "{key}");
        }
        assert!(self.model == expected.model, "the models' files differ");
    }
}

/// Each as `parent->child`.
pub fn arcs(report: &Value) -> BTreeSet<String> {
    let name = |arc: &Value, end: &str| arc[end].as_str().unwrap().to_owned();
    report["arcs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|arc| format!("{}->{}", name(arc, "parent"), name(arc, "child")))
        .collect()
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(90), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(15));
    }
}
