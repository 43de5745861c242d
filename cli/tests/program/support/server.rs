//! Servers as child processes, on free loopback ports.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::Value;

use super::{Scratch, wait_for};

/// Killed when dropped.
pub struct Server {
    pub process: Child,
    pub address: String,
    log: PathBuf,
}

impl Server {
    /// `line` is a role and its flags. Without `--listen` it gets a free port.
    pub fn start(scratch: &Scratch, line: &str) -> Self {
        let log = scratch.path(&format!("server-{}.log", fastrand::u64(..)));
        fs::create_dir_all(scratch.path("tmp")).unwrap();
        let mut command = scratch.command(line);
        command.env("ARCWRIGHT_LISTEN", "127.0.0.1:0").env("TMPDIR", scratch.path("tmp"));
        let process = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut server = Self { process, address: String::new(), log };
        server.address = wait_for("a server to listen", || {
            assert!(server.process.try_wait().unwrap().is_none(), "{line}: {}", server.log());
            Some(server.log().split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The flag that sends a command here.
    pub fn flag(&self) -> String {
        format!("--server {}", self.url())
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn worker(&self, scratch: &Scratch, flags: &str) -> Self {
        Self::start(scratch, &format!("worker --coordinator {} --threads 1 {flags}", self.url()))
    }

    /// All of "jobs", "datasets", "models" or "workers".
    pub fn list(&self, scratch: &Scratch, what: &str) -> Vec<Value> {
        scratch.json(&format!("{what} list {}", self.flag()))[what].as_array().unwrap().clone()
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.process.id())]).status().unwrap().success()
        );
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
        if std::thread::panicking() {
            eprintln!("The log of {}:\n{}", self.address, fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}
