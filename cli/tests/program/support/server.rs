//! Servers as child processes, on free loopback ports.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::Value;

use super::{Scratch, wait_for};

/// Below the range that the system hands out, so that it stays free while a server restarts.
pub fn free_port() -> u16 {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let first = 10_000 + (std::process::id() % 200) as u16 * 100;
    let mut ports = std::iter::repeat_with(|| first + TRIED.fetch_add(1, Ordering::Relaxed));
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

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
        // Each server gets a store of its own, unless the test says otherwise.
        command.env("HOME", log.with_extension("home")).envs(scratch.variables.clone());
        let process = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut server = Self { process, address: String::new(), log };
        server.address = wait_for("a server to listen", || {
            assert!(server.process.try_wait().unwrap().is_none(), "{line}: {}", server.log());
            Some(server.log().split_once("listening on ")?.1.split_once(['\n', '"'])?.0.to_owned())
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

    #[cfg(target_os = "linux")]
    pub fn resident_mebibytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() >> 10
    }

    /// The processor time used, in hundredths of a second.
    #[cfg(target_os = "linux")]
    pub fn processor_ticks(&self) -> u64 {
        let fields = fs::read_to_string(format!("/proc/{}/stat", self.process.id())).unwrap();
        fields.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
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
